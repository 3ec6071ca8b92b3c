//! A graph applied to a matrix. [`place`] gives every entry a task, a slice, a lane and a step; [`pack`] writes the
//! arrays. Neither sees a device: a size that suits one is a number in the graph.
//!
//! Both ask [`crate::codec::memory`] before they allocate, and refuse a layout that the host has no room to make.

mod decode;
mod identity;
mod origins;
mod outline;
mod pack;
mod packed;
mod place;
mod route;
#[cfg(test)]
mod tests;

pub use decode::SliceView;
pub use origins::{Origins, OtherPattern, entry_indices};
pub use outline::*;
pub use pack::pack;
pub use packed::Layout;
pub use place::{Placement, place, place_pattern};
pub use route::Route;

pub use crate::codec::{Array, Data, Refusal};
use crate::graph::Graph;
use crate::matrix::{Matrix, Scalar};

/// A layout with more padding than these allow together is refused before it takes gigabytes to pack.
const MOST_PADDING_PER_ENTRY: usize = 1024;
const SPARE_PADDING: usize = 1 << 29;

/// Places and packs a matrix, into arrays of at most `max_bytes` together.
pub fn build<T: Scalar>(graph: &Graph, matrix: &Matrix<T>, max_bytes: usize) -> Result<Layout, Refusal> {
    pack(&place_within_limit(graph, matrix)?, matrix, max_bytes)
}

/// Like [`place`], but refuses a placement that is nearly all padding.
pub fn place_within_limit<'a, T: Scalar>(graph: &'a Graph, matrix: &'a Matrix<T>) -> Result<Placement<'a>, Refusal> {
    let (placement, most) = (place(graph, matrix)?, MOST_PADDING_PER_ENTRY * matrix.nnz() + SPARE_PADDING);
    if placement.positions() > matrix.nnz() + most {
        return Err(Refusal::TooMuchPadding { most });
    }
    Ok(placement)
}
