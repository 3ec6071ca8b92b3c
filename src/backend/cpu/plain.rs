//! The walker that sums any slice, one entry at a time.

use crate::graph::LANES;
use crate::layout::{MASKED, SliceView};
use crate::matrix::Scalar;

/// Leaves the sum of row `i` of a lane's cells in `sums[i · 32 + lane]`.
///
/// With `keeps`, every step leaves its running sums, one step after another, and a lane starts anew after a step
/// whose mask lacks it. `values` is scratch.
pub fn sum<T: Scalar>(slice: &SliceView, side: usize, x: &[T], keeps: &[u32], values: &mut Vec<T>, sums: &mut [T]) {
    let mut running = [[T::zero(); LANES]; 8];
    let running = &mut running[..side];
    values.resize(values.len().max(side * side * LANES), T::zero());
    let values = &mut values[..side * side * LANES];
    for (number, step) in slice.steps().enumerate() {
        slice.walk.vals.read(slice.data, step * values.len(), values);
        for (lane, col) in slice.cols(step).into_iter().enumerate().filter(|&(_, col)| col != MASKED) {
            let mask = slice.cell_mask(step, lane);
            for (i, running) in running.iter_mut().enumerate() {
                for j in (0..side).filter(|j| mask >> (i * side + j) & 1 == 1) {
                    running[lane] += values[(i * side + j) * LANES + lane] * x[col as usize * side + j];
                }
            }
        }
        if let Some(keep) = keeps.get(number) {
            sums[number * side * LANES..][..side * LANES].copy_from_slice(running.as_flattened());
            for lane in (0..LANES).filter(|lane| keep >> lane & 1 == 0) {
                running.iter_mut().for_each(|running| running[lane] = T::zero());
            }
        }
    }
    if keeps.is_empty() {
        sums[..side * LANES].copy_from_slice(running.as_flattened());
    }
}
