//! The two operands of the SIMD loops: a reader for each column codec, and one for each value codec.

use std::array;
use std::hint::black_box;

use bytemuck::Pod;
use num_traits::Bounded;
use pulp::Simd;

use super::registers::{Registers, read};
use crate::graph::LANES;
use crate::matrix::Scalar;

/// One step of a job.
#[derive(Clone, Copy)]
pub struct Step {
    pub number: usize,
    /// The column that its slice's codes count from.
    pub base: usize,
    /// Whether no lane is masked.
    pub full: bool,
}

/// Reads the x that the lanes of a step need.
pub trait Gather<T>: Copy {
    /// Calls `put` with each register. A masked lane gets any element of x.
    ///
    /// # Safety
    /// The step has a lane that is not masked, and the columns of all such lanes lie inside x.
    unsafe fn step<S: Simd>(self, registers: Registers<S, T>, step: Step, put: impl FnMut(usize, S::u32s));
}

pub trait Code: Pod + Bounded + Eq {}
impl<C: Pod + Bounded + Eq> Code for C {}

/// Gathers are bound by their loads, so codes are cut from words. On Zen 3 this takes 0.28 ns an entry, a load for
/// each code 0.36, and the gather instruction 0.54.
#[inline(always)]
fn code<C: Code>(codes: &[C; LANES], lane: usize) -> usize {
    let (bits, per_word) = (8 * size_of::<C>(), 8 / size_of::<C>());
    (u64::from_le(read(codes, lane / per_word)) >> (lane % per_word * bits) & u64::MAX >> (64 - bits)) as usize
}

/// A code for each position, counted from the slice's base or from the step's.
#[derive(Clone, Copy)]
pub struct Coded<'a, T, C> {
    pub x: &'a [T],
    pub codes: &'a [[C; LANES]],
    pub bases: &'a [u32],
}

impl<T: Scalar, C: Code> Gather<T> for Coded<'_, T, C> {
    #[inline(always)]
    unsafe fn step<S: Simd>(self, registers: Registers<S, T>, step: Step, put: impl FnMut(usize, S::u32s)) {
        // SAFETY: the contract is the same.
        unsafe { InCells { cols: self, side: 1, j: 0 }.step(registers, step, put) }
    }
}

/// Column `j` of each lane's cell.
#[derive(Clone, Copy)]
pub struct InCells<'a, T, C> {
    pub cols: Coded<'a, T, C>,
    pub side: usize,
    pub j: usize,
}

impl<T: Scalar, C: Code> Gather<T> for InCells<'_, T, C> {
    #[inline(always)]
    unsafe fn step<S: Simd>(self, registers: Registers<S, T>, step: Step, mut put: impl FnMut(usize, S::u32s)) {
        let Self { cols: Coded { x, codes, bases }, side, j } = self;
        let base = bases.get(step.number).filter(|_| size_of::<C>() == 1).map_or(step.base, |&base| base as usize);
        let x = x.as_ptr().wrapping_add(base * side + j);
        let mut unmasked;
        let codes = if step.full {
            &codes[step.number]
        } else {
            unmasked = codes[step.number];
            for code in &mut unmasked {
                *code = if *code == C::max_value() { C::zeroed() } else { *code };
            }
            // Reading them back is quicker than what the compiler would do to get them out of a register.
            black_box(&unmasked)
        };
        for v in 0..Registers::<S, T>::COUNT {
            // SAFETY: the caller vouches for the columns, and the base is at most any of them.
            put(v, registers.gather(v, |lane| unsafe { *x.add(code(codes, lane) * side) }));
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
    unsafe fn step<S: Simd>(self, registers: Registers<S, T>, step: Step, mut put: impl FnMut(usize, S::u32s)) {
        let edge;
        let first = self.heads[step.number] as u32;
        let window = match self.x.get(first as usize..).and_then(<[T]>::first_chunk) {
            Some(window) => window,
            None => {
                edge = overhanging(self.x, first);
                &edge
            }
        };
        for v in 0..Registers::<S, T>::COUNT {
            put(v, registers.load(window, v));
        }
    }
}

#[cold]
#[inline(never)]
fn overhanging<T: Scalar>(x: &[T], first: u32) -> [T; LANES] {
    array::from_fn(|lane| x.get(first.wrapping_add(lane as u32) as usize).copied().unwrap_or_default())
}

/// Reads the values of a slice.
pub trait ValueReader<T>: Copy {
    fn register<S: Simd>(self, registers: Registers<S, T>, step: usize, v: usize) -> S::u32s;
}

impl<T: Scalar> ValueReader<T> for &[[T; LANES]] {
    #[inline(always)]
    fn register<S: Simd>(self, registers: Registers<S, T>, step: usize, v: usize) -> S::u32s {
        registers.load(&self[step], v)
    }
}

/// Real values that were rounded to `f32`.
#[derive(Clone, Copy)]
pub struct Singles<'a>(pub &'a [[f32; LANES]]);

impl<T: Scalar> ValueReader<T> for Singles<'_> {
    #[inline(always)]
    fn register<S: Simd>(self, registers: Registers<S, T>, step: usize, v: usize) -> S::u32s {
        let singles = &self.0[step];
        registers.gather(v, |lane| T::from_real(singles[lane].into()))
    }
}

#[derive(Clone, Copy)]
pub struct Constant<T>(pub T);

impl<T: Scalar> ValueReader<T> for Constant<T> {
    #[inline(always)]
    fn register<S: Simd>(self, registers: Registers<S, T>, _: usize, _: usize) -> S::u32s {
        registers.splat(self.0)
    }
}

/// A byte for each value, and a table that has all 256 entries.
#[derive(Clone, Copy)]
pub struct Bytes<'a, T> {
    pub table: &'a [T; 256],
    pub codes: &'a [[u8; LANES]],
}

impl<T: Scalar> ValueReader<T> for Bytes<'_, T> {
    #[inline(always)]
    fn register<S: Simd>(self, registers: Registers<S, T>, step: usize, v: usize) -> S::u32s {
        let codes = &self.codes[step];
        registers.gather(v, |lane| self.table[code(codes, lane)])
    }
}
