//! A layout's outline to CUDA source and its launches. It never sees the contents of an array.

mod precompiled;
mod primitives;
mod program;
mod shared;
mod specialized;
mod templates;
#[cfg(test)]
mod tests;
mod update;
mod variant;

pub use program::{Argument, Launch, Program};
pub use update::emit_update;
pub use variant::{Variant, WIDEST_LOAD_BYTES};

use crate::graph::{Graph, Schedule};
use crate::layout::{Origins, Outline};
use crate::matrix::{ScalarKind, StoredType};

/// Generates a program of a layout. `schedule` is that of the graph that made it, or one that shares its layouts.
pub fn emit(outline: &Outline, schedule: &Schedule, variant: &Variant) -> Program {
    let precompiled = schedule.precompiled.then(|| precompiled::emit(outline, schedule, variant));
    precompiled.flatten().unwrap_or_else(|| specialized::emit(outline, schedule, variant))
}

/// The sources that these `precompiled` graphs have on any matrix, for one vector and for new values.
pub fn precompiled_sources(scalar: ScalarKind, stored: Option<StoredType>, graphs: &[Graph]) -> Vec<String> {
    let product = |graph: &Graph| {
        let cell = graph.dense.map_or(1, |side| side as usize);
        precompiled::source(scalar, stored, cell, &graph.schedule, &Variant::one(&graph.schedule))
    };
    let update = emit_update(&Origins { arrays: Vec::new(), entries: Vec::new(), stored }, scalar, false, true);
    graphs.iter().map(product).chain([update.source]).collect()
}
