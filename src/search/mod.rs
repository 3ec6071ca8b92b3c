//! Strategy files to candidates, and which to try next. It knows no device and no cache.

mod climber;
mod guided;
#[cfg(test)]
mod replay;
mod space;
mod strategy;
mod variables;

use indexmap::IndexMap;
use itertools::Itertools;

pub use guided::Guided;
pub use space::{Recipe, Space};
pub use strategy::{BUILT_IN, Strategies, StrategyError};
pub use variables::{Limits, Variables};

use crate::graph::Graph;

/// How far [`try_all`] looks ahead for graphs that share a layout.
const LOOKAHEAD: usize = 4096;

/// A graph to time, and where in the space it lies.
#[derive(Clone, Debug)]
pub struct Attempt {
    pub graph: Graph,
    pub recipe: Option<Recipe>,
}

/// What came of an attempt.
#[derive(Clone, Debug)]
pub struct Answer {
    pub graph: Graph,
    /// A lower bound if it was pruned, and infinite if it has no time.
    pub time_us: f64,
    /// False if it was looked up: an earlier run has tried the graph, or another graph gives the same kernel.
    pub is_new: bool,
}

/// Where times come from: a device, or a recording of one. Several attempts may be under way at once.
pub trait Lab {
    type Error;

    /// Whether another batch should start now.
    fn has_room(&self) -> bool;

    /// Starts graphs that have the same [`Graph::layout_key`].
    fn start(&mut self, batch: Vec<Attempt>);

    /// Waits for an answer. Gives `None` when no time is left, or nothing is under way.
    fn finish(&mut self) -> Result<Option<Answer>, Self::Error>;
}

/// Times every one of some different graphs, and says whether it got to the end.
pub fn try_all<L: Lab>(attempts: impl Iterator<Item = Attempt>, lab: &mut L) -> Result<bool, L::Error> {
    let stretches = attempts.chunks(LOOKAHEAD);
    let batches = stretches.into_iter().flat_map(|stretch| {
        let mut batches = IndexMap::<Graph, Vec<Attempt>>::new();
        stretch.for_each(|attempt| batches.entry(attempt.graph.layout_key()).or_default().push(attempt));
        batches.into_values()
    });
    let mut batches = batches.peekable();
    let mut awaited = rustc_hash::FxHashSet::default();
    loop {
        while let Some(batch) = batches.next_if(|_| lab.has_room()) {
            awaited.extend(batch.iter().map(|attempt| attempt.graph.clone()));
            lab.start(batch);
        }
        if awaited.is_empty() && batches.peek().is_none() {
            return Ok(true);
        }
        let Some(answer) = lab.finish()? else { return Ok(false) };
        awaited.remove(&answer.graph);
    }
}
