//! X as the loop reads it: row by row, in whole registers.

use std::marker::PhantomData;

use crate::backend::cpu::pool::Pool;
use crate::backend::cpu::rows::Rows;
use crate::codec::MASKED;
use crate::matrix::Scalar;

/// So many rows of X are transposed together, which keeps them in L1.
const ROWS_PER_TILE: usize = 32;

/// Gives the address of any row of X. From each, whole registers can be read: what follows the row's own numbers
/// ends up in sums that are never used.
#[derive(Clone, Copy)]
pub struct Input<'a, T> {
    x: *const T,
    /// SIMD multiplies numbers of 32 bits in one instruction.
    stride_bytes: u32,
    /// So many rows are read in place. The last register of any later one would overhang X.
    in_place: u32,
    /// Padded copies of those later rows, and then a row of zeroes.
    copies: *const T,
    copied: u32,
    padded: u32,
    borrowed: PhantomData<&'a [T]>,
}

// SAFETY: it stands for two shared slices.
unsafe impl<T: Sync> Sync for Input<'_, T> {}

impl<'a, T: Scalar> Input<'a, T> {
    /// X has `rows` rows of `count` numbers, `stride` apart, and `padded` are read of each. `scratch` has room for as
    /// many padded rows as a register has numbers.
    pub fn new(x: &'a [T], rows: usize, stride: usize, count: usize, padded: usize, scratch: &'a mut [T]) -> Self {
        let in_place = (0..rows).rfind(|row| row * stride + padded <= x.len()).map_or(0, |last| last + 1);
        let copies = &mut scratch[..(rows - in_place + 1) * padded];
        copies.fill(T::zero());
        for (row, copy) in (in_place..rows).zip(copies.chunks_exact_mut(padded)) {
            copy[..count].copy_from_slice(&x[row * stride..][..count]);
        }
        Self {
            x: x.as_ptr(),
            stride_bytes: u32::try_from(stride * size_of::<T>()).expect("the leading dimension was checked"),
            in_place: in_place as u32,
            copies: copies.as_ptr(),
            copied: (rows - in_place) as u32,
            padded: padded as u32,
            borrowed: PhantomData,
        }
    }

    /// Whether so many of the first rows are read in place.
    pub fn has_in_place(&self, rows: u32) -> bool {
        rows <= self.in_place
    }

    /// The rows from `first` on.
    #[inline(always)]
    pub fn starting_at(&self, first: u32) -> InPlace<T> {
        InPlace { x: self.row_in_place(first), stride_bytes: self.stride_bytes as usize, zeroes: self.row(MASKED) }
    }

    /// Any row that X lacks, such as that of a masked lane, is 0.
    #[inline(always)]
    pub fn row(&self, row: u32) -> *const T {
        let copy = self.copies.wrapping_add((row.wrapping_sub(self.in_place).min(self.copied) * self.padded) as usize);
        std::hint::select_unpredictable(row < self.in_place, self.row_in_place(row), copy)
    }

    #[inline(always)]
    fn row_in_place(&self, row: u32) -> *const T {
        self.x.wrapping_byte_add(row as usize * self.stride_bytes as usize)
    }
}

/// Rows of X that are read in place.
#[derive(Clone, Copy)]
pub struct InPlace<T> {
    x: *const T,
    stride_bytes: usize,
    pub zeroes: *const T,
}

impl<T> InPlace<T> {
    #[inline(always)]
    pub fn row(self, row: u32) -> *const T {
        self.x.wrapping_byte_add(row as usize * self.stride_bytes)
    }
}

/// Copies `count` vectors, which start `stride` apart, to `rows`, in row order.
pub fn transpose<T: Scalar>(pool: &Pool, threads: usize, x: &[T], stride: usize, count: usize, rows: &mut [T]) {
    let (len, rows) = (rows.len() / count, Rows::new(rows));
    pool.run(threads, &|thread| {
        let (first, end) = (len * thread / threads, len * (thread + 1) / threads);
        // SAFETY: no two threads have the same row.
        let own = unsafe { rows.part(first * count..end * count) };
        for (tile, first) in own.chunks_mut(ROWS_PER_TILE * count).zip((first..).step_by(ROWS_PER_TILE)) {
            for vector in 0..count {
                for (row, &number) in tile.chunks_exact_mut(count).zip(&x[vector * stride + first..]) {
                    row[vector] = number;
                }
            }
        }
    });
}
