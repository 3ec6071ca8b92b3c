//! Y = α·A·X + β·Y for several vectors, from the same jobs as for one.
//!
//! Here a register runs across the vectors, and not across the lanes. A few steps at a time become *terms*: for each
//! lane a value, and the row of X that it multiplies. So one loop serves every codec and fold.

mod delivery;
mod input;
mod output;
mod sums;
mod terms;
#[cfg(test)]
mod tests;
mod walker;

use std::sync::Mutex;

use bytemuck::{Pod, Zeroable};

use self::input::{Input, transpose};
use self::output::Output;
use self::walker::Walker;
use super::assignment::Assignment;
use super::mirror::SUMS_PER_STEP;
use super::registers::Isa;
use crate::backend::cpu::pool::Pool;
use crate::backend::cpu::rows::Rows;
use crate::codec::LANES;
use crate::codec::memory::reserve_items;
use crate::layout::{Layout, Outline, Refusal};
use crate::matrix::{Order, Scalar, Vectors};

/// A pass over the matrix takes so many bytes of each row of X, so that no buffer grows with the number of vectors.
/// A row-major X is read best in long rows. A column-major one is copied, which is quickest if the copy is small.
const ROW_BYTES_PER_PASS: usize = 4096;
const COLUMN_BYTES_PER_PASS: usize = 512;

/// What a product of several vectors needs beside its layout. Its buffers only grow.
pub struct Several {
    isa: Isa,
    /// One pass's X in row order, if the caller's is not.
    transposed: Buffer,
    /// See [`Input::new`].
    last_rows: Buffer,
    /// For each thread.
    scratch: Vec<Mutex<Scratch>>,
}

/// Both hold rows of sums, each padded to whole registers.
#[derive(Default)]
#[repr(align(128))]
struct Scratch {
    sums: Buffer,
    later: Buffer,
}

/// The operands of Y = α·A·X + β·Y. Each slice is as long as its span.
pub struct Operands<'a, T> {
    pub vectors: Vectors,
    pub alpha: T,
    pub x: &'a [T],
    pub beta: T,
    pub y: &'a mut [T],
}

impl Several {
    pub fn new(isa: Isa, threads: usize) -> Self {
        let scratch = (0..threads).map(|_| Mutex::default()).collect();
        Self { isa, transposed: Buffer::default(), last_rows: Buffer::default(), scratch }
    }

    /// Allocates all that a product with these vectors needs.
    pub fn prepare<T: Scalar>(
        &mut self,
        outline: &Outline,
        assignment: &Assignment,
        vectors: Vectors,
    ) -> Result<(), Refusal> {
        let (count, width) =
            (vectors.count().min(vectors_per_pass::<T>(vectors.order())), self.isa.register_width::<T>());
        let padded = count.next_multiple_of(width);
        if vectors.order() == Order::Column {
            self.transposed.grow::<T>(outline.cols * count)?;
        }
        self.last_rows.grow::<T>(width * padded)?;
        for (own, scratch) in assignment.threads.iter().zip(&mut self.scratch) {
            let scratch = scratch.get_mut().expect("no product panicked");
            scratch.sums.grow::<T>(SUMS_PER_STEP.max(outline.cell * LANES) * padded)?;
            scratch.later.grow::<T>(own.later.len() * padded)?;
        }
        Ok(())
    }

    /// The vectors must have been prepared. When β is 0, Y is not read.
    pub fn multiply<T: Scalar>(&mut self, layout: &Layout, assignment: &Assignment, pool: &Pool, all: Operands<T>) {
        let Operands { vectors, alpha, x, beta, y } = all;
        let (rows, cols, threads) = (layout.outline.rows, layout.outline.cols, assignment.threads.len());
        let (x_strides, y_strides) = (vectors.x_strides(cols), vectors.y_strides(rows));
        assert_eq!((x.len(), y.len()), (x_strides.span, y_strides.span));

        for first in (0..vectors.count()).step_by(vectors_per_pass::<T>(vectors.order())) {
            let count = vectors_per_pass::<T>(vectors.order()).min(vectors.count() - first);
            let padded = count.next_multiple_of(self.isa.register_width::<T>());
            // With no rows, X or Y has no numbers at all.
            let x = x.get(x_strides.index(0, first)..).unwrap_or_default();
            let y = Rows::new(y.get_mut(y_strides.index(0, first)..).unwrap_or_default());
            let (x, stride) = match vectors.order() {
                Order::Row => (x, x_strides.row),
                Order::Column => {
                    let transposed = &mut self.transposed.items()[..cols * count];
                    transpose(pool, threads, x, x_strides.vector, count, transposed);
                    (&*transposed, count)
                }
            };
            let input = Input::new(x, cols, stride, count, padded, self.last_rows.items());
            let output = Output { isa: self.isa, y, strides: y_strides, count, padded, alpha, beta };
            pass(layout, assignment, pool, &mut self.scratch, input, output);
        }
    }
}

fn vectors_per_pass<T>(order: Order) -> usize {
    let bytes = match order {
        Order::Row => ROW_BYTES_PER_PASS,
        Order::Column => COLUMN_BYTES_PER_PASS,
    };
    bytes / size_of::<T>()
}

/// Reads the matrix once.
fn pass<T: Scalar>(
    layout: &Layout,
    assignment: &Assignment,
    pool: &Pool,
    scratch: &mut [Mutex<Scratch>],
    input: Input<T>,
    output: Output<T>,
) {
    pool.run(assignment.threads.len(), &|thread| {
        let own = &assignment.threads[thread];
        let Scratch { sums, later } = &mut *scratch[thread].lock().expect("no product panicked");
        for rows in &own.prepared {
            // SAFETY: the rows are this thread's.
            unsafe { output.scale(rows.clone()) };
        }
        Walker::new(layout, input, output, sums.items(), later.items()).run(assignment, own);
    });
    for (own, scratch) in assignment.threads.iter().zip(scratch) {
        // Reading the scratch of a thread that has left no sums would cost a cache miss.
        if own.later.is_empty() {
            continue;
        }
        let later = scratch.get_mut().expect("no product panicked").later.items();
        // SAFETY: all other threads have ended.
        unsafe { output.adding().write(own.later.iter().copied().zip(0..), later) };
    }
}

/// Memory for any scalar. It starts on a cache line, so that no register spans two.
#[derive(Default)]
struct Buffer(Vec<Line>);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u64; 8]);

impl Buffer {
    /// Makes room for `count` items. It may lose those that it has.
    fn grow<T>(&mut self, count: usize) -> Result<(), Refusal> {
        let lines = count.div_ceil(size_of::<Line>() / size_of::<T>());
        if lines > self.0.len() {
            let _reserved = reserve_items::<Line>(lines)?;
            self.0 = vec![Line::zeroed(); lines];
        }
        Ok(())
    }

    fn items<T: Pod>(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}
