//! From rows of sums to rows of Y, in either order.

use std::ops::Range;

use bytemuck::Zeroable;
use pulp::{Simd, WithSimd};

use crate::backend::cpu::multiplier::registers::{Isa, Registers, read, write};
use crate::backend::cpu::rows::Rows;
use crate::matrix::{Scalar, Strides};

#[derive(Clone, Copy)]
pub struct Output<'a, T> {
    pub isa: Isa,
    pub y: Rows<'a, T>,
    pub strides: Strides,
    /// The number of vectors, and the length of a row of sums.
    pub count: usize,
    pub padded: usize,
    pub alpha: T,
    pub beta: T,
}

impl<T: Scalar> Output<'_, T> {
    /// The same, for rows that hold β·Y already.
    pub fn adding(self) -> Self {
        Self { beta: T::one(), ..self }
    }

    fn is_by_rows(&self) -> bool {
        self.strides.vector == 1
    }

    /// Sets some rows to β·Y.
    ///
    /// # Safety
    /// No other thread touches the rows.
    pub unsafe fn scale(&self, rows: Range<usize>) {
        let Self { y, strides, count, beta, .. } = *self;
        let scale = |first: usize, len: usize| {
            // SAFETY: the numbers lie in these rows.
            let numbers = unsafe { y.part(first..first + len) };
            if beta.is_zero() {
                numbers.fill(T::zero());
            } else {
                for number in numbers {
                    *number *= beta;
                }
            }
        };
        if !self.is_by_rows() {
            for vector in 0..count {
                scale(strides.index(rows.start, vector), rows.len());
            }
        } else if strides.row == count {
            scale(rows.start * count, rows.len() * count);
        } else {
            for row in rows {
                scale(row * strides.row, count);
            }
        }
    }

    /// Sets each row to α·sums + β·Y. `outputs` gives its number, and that of its row in `sums`.
    ///
    /// # Safety
    /// No other thread touches the rows.
    pub unsafe fn write(&self, outputs: impl Iterator<Item = (u32, u32)> + Clone, sums: &[T]) {
        self.isa.vectorize(Write { output: self, outputs, sums });
    }
}

/// Whoever runs it vouches that no other thread touches the rows.
struct Write<'a, T, I> {
    output: &'a Output<'a, T>,
    outputs: I,
    sums: &'a [T],
}

impl<T: Scalar, I: Iterator<Item = (u32, u32)> + Clone> WithSimd for Write<'_, T, I> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (Self { output, outputs, sums }, registers) = (self, Registers::<S, T>::new(simd));
        let Output { y, strides, count, padded, alpha, beta, .. } = *output;
        let reads = !beta.is_zero();

        let in_registers = if output.is_by_rows() { count / Registers::<S, T>::WIDTH } else { 0 };
        let len = in_registers * Registers::<S, T>::WIDTH;
        if len > 0 {
            let (alpha, beta) = (registers.splat(alpha), registers.splat(beta));
            for (row, sum) in outputs.clone() {
                let (first, sums) = (row as usize * strides.row, &sums[sum as usize * padded..][..len]);
                // SAFETY: the numbers lie in one of the rows.
                let y = unsafe { y.part(first..first + len) };
                for v in 0..in_registers {
                    let zero = Zeroable::zeroed();
                    let old = if reads { registers.mul_add(beta, read(y, v), zero) } else { zero };
                    write(y, v, registers.mul_add(alpha, read(sums, v), old));
                }
            }
        }
        for vector in len..count {
            for (row, sum) in outputs.clone() {
                let (at, sum) = (strides.index(row as usize, vector), sums[sum as usize * padded + vector]);
                // SAFETY: likewise.
                let y = unsafe { &mut y.part(at..at + 1)[0] };
                *y = if reads { alpha * sum + beta * *y } else { alpha * sum };
            }
        }
    }
}
