//! The two operands of the SIMD loops: a reader for each column codec, and one for each value codec.

use std::array;
use std::hint::select_unpredictable;

use bytemuck::Pod;
use pulp::Simd;

use super::vector::Vectors;
use crate::graph::LANES;
use crate::matrix::Scalar;

/// Reads the x that the lanes of a slice need.
pub trait Gather<T>: Copy {
    /// Calls `put` with each register of a step. A masked lane gets 0.
    ///
    /// # Safety
    /// Every column that is not masked lies inside x, and with `full`, none is masked.
    unsafe fn step<S: Simd>(self, vectors: Vectors<S, T>, step: usize, full: bool, put: impl FnMut(usize, S::u32s));
}

/// A code for each slot, counted from the slice's base and perhaps from the step's.
#[derive(Clone, Copy)]
pub struct Coded<'a, T, C> {
    pub x: &'a [T],
    pub codes: &'a [[C; LANES]],
    pub bases: &'a [u32],
    /// From one column to the next in x: the side of a cell.
    pub stride: usize,
}

impl<T: Scalar, C: Pod + Into<u32>> Gather<T> for Coded<'_, T, C> {
    // Scalar loads beat the gather instruction on AMD's cores, and on Intel's with the microcode against Downfall.
    #[inline(always)]
    unsafe fn step<S: Simd>(
        self,
        vectors: Vectors<S, T>,
        step: usize,
        full: bool,
        mut put: impl FnMut(usize, S::u32s),
    ) {
        let base = if size_of::<C>() == 1 { self.bases.get(step).map_or(0, |&base| base as usize) } else { 0 };
        let (x, codes, zero) = (self.x.as_ptr().wrapping_add(base * self.stride), &self.codes[step], T::zero());
        let masked = u32::MAX >> (32 - 8 * size_of::<C>());
        for v in 0..Vectors::<S, T>::COUNT {
            let register = vectors.gather(v, |lane| {
                let code: u32 = codes[lane].into();
                let place = x.wrapping_add(code as usize * self.stride);
                // SAFETY: the caller vouches for the column.
                unsafe { *if full { place } else { select_unpredictable(code == masked, &raw const zero, place) } }
            });
            put(v, register);
        }
    }
}

/// Steps of adjacent columns, which need no gather.
#[derive(Clone, Copy)]
pub struct Adjacent<'a, T> {
    pub x: &'a [T],
    pub heads: &'a [u64],
}

impl<T: Scalar> Gather<T> for Adjacent<'_, T> {
    #[inline(always)]
    unsafe fn step<S: Simd>(
        self,
        vectors: Vectors<S, T>,
        step: usize,
        full: bool,
        mut put: impl FnMut(usize, S::u32s),
    ) {
        let (first, mask) = (self.heads[step] as u32, (self.heads[step] >> 32) as u32);
        let edge;
        let window = match self.x.get(first as usize..).and_then(<[T]>::first_chunk) {
            Some(window) => window,
            None => {
                edge = overhanging(self.x, first);
                &edge
            }
        };
        for v in 0..Vectors::<S, T>::COUNT {
            let register = vectors.load(window, v);
            put(v, if full { register } else { vectors.keep(register, v, mask) });
        }
    }
}

#[cold]
#[inline(never)]
fn overhanging<T: Scalar>(x: &[T], first: u32) -> [T; LANES] {
    array::from_fn(|lane| x.get(first.wrapping_add(lane as u32) as usize).copied().unwrap_or_default())
}

/// Reads the values of a slice.
pub trait Values<T>: Copy {
    fn register<S: Simd>(self, vectors: Vectors<S, T>, step: usize, v: usize) -> S::u32s;
}

impl<T: Scalar> Values<T> for &[[T; LANES]] {
    #[inline(always)]
    fn register<S: Simd>(self, vectors: Vectors<S, T>, step: usize, v: usize) -> S::u32s {
        vectors.load(&self[step], v)
    }
}

#[derive(Clone, Copy)]
pub struct Constant<T>(pub T);

impl<T: Scalar> Values<T> for Constant<T> {
    #[inline(always)]
    fn register<S: Simd>(self, vectors: Vectors<S, T>, _: usize, v: usize) -> S::u32s {
        vectors.gather(v, |_| self.0)
    }
}

/// A byte for each value, and a table that has all 256 entries.
#[derive(Clone, Copy)]
pub struct Bytes<'a, T> {
    pub table: &'a [T; 256],
    pub codes: &'a [[u8; LANES]],
}

impl<T: Scalar> Values<T> for Bytes<'_, T> {
    #[inline(always)]
    fn register<S: Simd>(self, vectors: Vectors<S, T>, step: usize, v: usize) -> S::u32s {
        let codes = &self.codes[step];
        vectors.gather(v, |lane| self.table[usize::from(codes[lane])])
    }
}
