//! The program that gives a packed matrix new values.

use serde::Serialize;

use super::program::{Argument, Launch, Program};
use super::templates::{SCALAR_HEADER, STORED_HEADER, render};
use crate::layout::Origins;
use crate::matrix::ScalarKind;

const BLOCK: u32 = 256;
/// Enough threads to fill any GPU several times over. They stride over what is left.
const MOST_BLOCKS: usize = 1 << 13;
/// The arrays that a precompiled update has room for among its arguments.
const MOST_ARRAYS: usize = 16;

#[derive(Serialize)]
struct Source {
    scalar_header: &'static str,
    scalar: ScalarKind,
    conjugate: bool,
    rounded: Option<Rounded>,
    parameters: Vec<String>,
    /// If the arrays are an argument, the most that there can be.
    most_arrays: Option<usize>,
    arrays: Vec<Gather>,
    launch: Launch,
}

/// The names in `header` of a stored type, and of the integer that holds one value.
#[derive(Serialize)]
struct Rounded {
    header: &'static str,
    part: String,
    item: String,
}

/// One array of values: its first origin, and its place and length in the layout, in values.
#[derive(Serialize)]
struct Gather {
    first: usize,
    at: usize,
    count: usize,
}

/// Generates a program whose `data` is a layout's origins, whose x is the new values, and whose y is the layout's own
/// data. It ignores α and β. If `precompiled`, its source serves any layout of up to `MOST_ARRAYS` walks.
pub fn emit_update(origins: &Origins, scalar: ScalarKind, conjugate: bool, precompiled: bool) -> Program {
    let (mut gathers, mut first) = (Vec::new(), 0);
    let value_bytes = origins.value_bytes(scalar);
    for array in &origins.arrays {
        let count = array.bytes / value_bytes;
        gathers.push(Gather { first, at: array.offset / value_bytes, count });
        first += count;
    }
    let longest = gathers.iter().map(|gather| gather.count).max().unwrap_or(0);
    let grid = longest.div_ceil(BLOCK as usize).clamp(1, MOST_BLOCKS) as u32;
    let most_arrays = (precompiled && gathers.len() <= MOST_ARRAYS).then_some(MOST_ARRAYS);
    let arguments = Vec::from_iter(Argument::PRODUCT.into_iter().chain(most_arrays.map(|_| Argument::Sizes)));
    let filled = gathers.iter().filter(|gather| gather.count > 0);
    let mut sizes =
        Vec::from_iter(filled.flat_map(|gather| [gather.first, gather.at, gather.count].map(|size| size as u64)));
    sizes.resize(most_arrays.map_or(0, |most| 3 * (most + 1)), 0);
    let source = Source {
        scalar_header: SCALAR_HEADER,
        scalar,
        conjugate: conjugate && scalar.is_complex(),
        rounded: origins.stored.map(|stored| Rounded {
            header: STORED_HEADER,
            part: format!("{stored:?}"),
            item: format!("u{}", 8 * value_bytes),
        }),
        parameters: arguments.iter().copied().map(parameter).collect(),
        most_arrays,
        arrays: gathers,
        launch: Launch { kernel: "spmv_update".to_owned(), grid, block: BLOCK, shared_bytes: 0 },
    };
    Program {
        source: render("update", &source),
        arguments,
        sizes: bytemuck::cast_slice(&sizes).to_vec(),
        panel: 1,
        scratch_bytes: 0,
        stages: vec![vec![source.launch]],
    }
}

/// An update leaves the arguments that it ignores unnamed, and nothing else points into its y.
fn parameter(argument: Argument) -> String {
    match argument {
        Argument::Data | Argument::X | Argument::Sizes => argument.declaration(),
        Argument::Y => format!("{} __restrict__ {}", argument.c_type(), argument.name()),
        _ => argument.c_type().to_owned(),
    }
}
