//! The baseline that anyone would write: CSR, with the rows shared out by their entries.

use std::ops::Range;

use pulp::{Simd, WithSimd};

use super::multiplier::Isa;
use super::pool::Pool;
use super::rows::Rows;
use crate::matrix::{Matrix, Order, Scalar, Vectors};

pub struct ThreadedCsr<'a, T> {
    matrix: &'a Matrix<T>,
    /// They have no gaps.
    vectors: Vectors,
    isa: Isa,
    /// The first row of each thread, and the end.
    cuts: Vec<usize>,
}

impl<'a, T: Scalar> ThreadedCsr<'a, T> {
    pub fn new(matrix: &'a Matrix<T>, vectors: Vectors, threads: usize) -> Self {
        // A row counts as much as one of its entries.
        let work = matrix.rows() + matrix.nnz();
        let mut cuts = Vec::new();
        for (row, entries) in matrix.pattern().offsets.iter().enumerate() {
            while cuts.len() <= threads && row + entries >= work * cuts.len() / threads {
                cuts.push(row);
            }
        }
        Self { matrix, vectors, isa: Isa::best(), cuts }
    }

    pub fn threads(&self) -> usize {
        self.cuts.len() - 1
    }

    pub fn multiply(&self, pool: &Pool, x: &[T], y: &mut [T]) {
        let (matrix, count, y) = (self.matrix, self.vectors.count(), Rows::new(y));
        let (pattern, values) = (matrix.pattern(), matrix.values());
        pool.run(self.threads(), &|thread| {
            let rows = self.cuts[thread]..self.cuts[thread + 1];
            if count > 1 && self.vectors.order() == Order::Row {
                // SAFETY: the cuts rise, so no two threads have the same row.
                let y = unsafe { y.part(rows.start * count..rows.end * count) };
                return self.isa.vectorize(RowMajor { matrix, rows, count, x, y });
            }
            for vector in 0..count {
                let (x, first) = (&x[vector * matrix.cols()..][..matrix.cols()], vector * matrix.rows());
                // SAFETY: likewise.
                for (y, row) in unsafe { y.part(first + rows.start..first + rows.end) }.iter_mut().zip(rows.clone()) {
                    *y = dot(&values[pattern.row(row)], &pattern.columns[pattern.row(row)], x);
                }
            }
        });
    }
}

/// Some rows of a product of `count` row-major vectors. It is plain code, which the compiler vectorizes.
struct RowMajor<'a, T> {
    matrix: &'a Matrix<T>,
    rows: Range<usize>,
    count: usize,
    x: &'a [T],
    /// Only those rows.
    y: &'a mut [T],
}

impl<T: Scalar> WithSimd for RowMajor<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { matrix, rows, count, x, y } = self;
        let pattern = matrix.pattern();
        for (y, row) in y.chunks_exact_mut(count).zip(rows) {
            let (values, cols) = (&matrix.values()[pattern.row(row)], &pattern.columns[pattern.row(row)]);
            let mut first = 0;
            while first < count {
                let (x, y) = (x.get(first..).unwrap_or_default(), &mut y[first..]);
                first += match count - first {
                    32.. => dots::<T, 32>(values, cols, x, count, y),
                    8.. => dots::<T, 8>(values, cols, x, count, y),
                    4.. => dots::<T, 4>(values, cols, x, count, y),
                    _ => dots::<T, 1>(values, cols, x, count, y),
                };
            }
        }
    }
}

/// Multiplies a row by the first `COUNT` vectors of X, whose rows are `stride` apart. Gives `COUNT`.
#[inline(always)]
fn dots<T: Scalar, const COUNT: usize>(values: &[T], cols: &[u32], x: &[T], stride: usize, y: &mut [T]) -> usize {
    let mut sums = [T::zero(); COUNT];
    for (&value, &col) in values.iter().zip(cols) {
        for (sum, &x) in sums.iter_mut().zip(&x[col as usize * stride..][..COUNT]) {
            *sum += value * x;
        }
    }
    y[..COUNT].copy_from_slice(&sums);
    COUNT
}

/// Four sums at once hide the latency of an addition.
fn dot<T: Scalar>(values: &[T], cols: &[u32], x: &[T]) -> T {
    let ((values, last_values), (cols, last_cols)) = (values.as_chunks::<4>(), cols.as_chunks::<4>());
    let mut sums = [T::zero(); 4];
    for (values, cols) in values.iter().zip(cols) {
        sums = std::array::from_fn(|k| sums[k] + values[k] * x[cols[k] as usize]);
    }
    let sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    last_values.iter().zip(last_cols).fold(sum, |sum, (&value, &col)| sum + value * x[col as usize])
}
