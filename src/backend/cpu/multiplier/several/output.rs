//! From rows of sums to rows of Y, in either order.

use std::ops::Range;

use bytemuck::Zeroable;
use pulp::{Simd, WithSimd};

use crate::backend::cpu::multiplier::registers::{Isa, Registers, read, write};
use crate::backend::cpu::rows::Rows;
use crate::codec::LANES;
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

impl<'a, T: Scalar> Output<'a, T> {
    /// The same, for rows that hold β·Y already.
    pub fn adding(self) -> Self {
        Self { beta: T::one(), ..self }
    }

    fn is_by_rows(&self) -> bool {
        self.strides.vector == 1
    }

    /// Whether each row of Y is a run of whole registers.
    pub fn takes_registers(&self) -> bool {
        self.is_by_rows() && self.count == self.padded
    }

    /// # Safety
    /// It [takes registers](Self::takes_registers), and no other thread touches the rows.
    #[inline(always)]
    pub unsafe fn rows(self, rows: &'a [u32; LANES]) -> RowsOfY<'a, T> {
        RowsOfY { y: self.y, stride: self.strides.row, alpha: self.alpha, beta: self.beta, rows }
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

/// The row of Y for each lane of a slice. Sums go there straight from their registers.
#[derive(Clone, Copy)]
pub struct RowsOfY<'a, T> {
    y: Rows<'a, T>,
    stride: usize,
    alpha: T,
    beta: T,
    rows: &'a [u32; LANES],
}

impl<T: Scalar> RowsOfY<'_, T> {
    /// For the lanes from `group` on, sets the registers from the `first` on to α·sums + β·Y.
    #[inline(always)]
    pub fn write<S: Simd, const GROUP: usize, const WIDTH: usize>(
        &self,
        registers: Registers<S, T>,
        group: usize,
        first: usize,
        sums: [[S::u32s; WIDTH]; GROUP],
    ) {
        let (&Self { y, stride, alpha, beta, rows }, width) = (self, Registers::<S, T>::WIDTH);
        let scales = Scales::new(registers, alpha, beta);
        for (lane, sums) in (group..).zip(sums) {
            let start = rows[lane] as usize * stride + first * width;
            // SAFETY: the numbers lie in one of the rows.
            let y = unsafe { y.part(start..start + WIDTH * width) };
            scales.write(y, 0, sums);
        }
    }
}

/// α and β in registers.
struct Scales<S: Simd, T> {
    registers: Registers<S, T>,
    alpha: S::u32s,
    beta: S::u32s,
    /// Whether Y is read.
    reads: bool,
}

impl<S: Simd, T: Scalar> Scales<S, T> {
    #[inline(always)]
    fn new(registers: Registers<S, T>, alpha: T, beta: T) -> Self {
        Self { registers, alpha: registers.splat(alpha), beta: registers.splat(beta), reads: !beta.is_zero() }
    }

    /// Sets the registers of `y` from the `first` on to α·sums + β·y.
    #[inline(always)]
    fn write<const WIDTH: usize>(&self, y: &mut [T], first: usize, sums: [S::u32s; WIDTH]) {
        let (registers, mut olds) = (self.registers, [Zeroable::zeroed(); WIDTH]);
        if self.reads {
            for (v, old) in (first..).zip(&mut olds) {
                *old = registers.mul_add(self.beta, read(y, v), *old);
            }
        }
        for (v, (sum, old)) in (first..).zip(sums.into_iter().zip(olds)) {
            write(y, v, registers.mul_add(self.alpha, sum, old));
        }
    }

    /// The same for a `y` that is shorter than a register.
    #[inline(always)]
    fn write_partly(&self, y: &mut [T], sum: S::u32s) {
        let (registers, zero) = (self.registers, Zeroable::zeroed());
        let old = if self.reads { registers.mul_add(self.beta, registers.load_partly(y), zero) } else { zero };
        registers.store_partly(y, registers.mul_add(self.alpha, sum, old));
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
        let (Self { output: &output, outputs, sums }, registers) = (self, Registers::<S, T>::new(simd));
        let Output { y, strides, count, padded, alpha, beta, .. } = output;
        if output.is_by_rows() {
            let (scales, whole) = (Scales::new(registers, alpha, beta), count / Registers::<S, T>::WIDTH);
            for (row, sum) in outputs {
                let (start, sums) = (row as usize * strides.row, &sums[sum as usize * padded..][..padded]);
                // SAFETY: it is one of the rows.
                let y = unsafe { y.part(start..start + count) };
                for v in 0..whole {
                    scales.write(y, v, [read(sums, v)]);
                }
                if count < padded {
                    scales.write_partly(&mut y[whole * Registers::<S, T>::WIDTH..], read(sums, whole));
                }
            }
            return;
        }
        let reads = !beta.is_zero();
        for vector in 0..count {
            for (row, sum) in outputs.clone() {
                let (at, sum) = (strides.index(row as usize, vector), sums[sum as usize * padded + vector]);
                // SAFETY: the number lies in one of the rows.
                let y = unsafe { &mut y.part(at..at + 1)[0] };
                *y = if reads { alpha * sum + beta * *y } else { alpha * sum };
            }
        }
    }
}
