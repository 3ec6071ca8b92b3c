//! The two SIMD loops. Each is compiled for every pair of operands and every instruction set.
//!
//! Whoever runs one vouches that its slices lie inside x. They are types, not closures, since the compiler may leave
//! a closure out of line, where it has no vector instructions.

use std::hint::black_box;

use bytemuck::Zeroable;
use pulp::{Simd, WithSimd};

use super::job::{Extent, Work};
use super::operands::{Code, Coded, Gather, InCells, Step, ValueReader};
use super::registers::Registers;
use crate::graph::LANES;
use crate::matrix::Scalar;

/// The loop over entries. All 32 sums of a slice stay in registers.
pub struct Entries<'a, T, X, V> {
    pub work: &'a Work<'a>,
    pub x: X,
    pub values: V,
    pub out: &'a mut [[T; LANES]],
}

impl<T: Scalar, X: Gather<T>, V: ValueReader<T>> WithSimd for Entries<'_, T, X, V> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (Self { work: &Work { extents, mut masks, keeps, .. }, x, values, out }, registers) =
            (self, Registers::new(simd));
        let mut first = 0;
        for (slice, extent) in extents.iter().enumerate() {
            let sums = &mut [S::u32s::zeroed(); LANES][..Registers::<S, T>::COUNT];
            for step in extent.steps(first) {
                gather(
                    registers,
                    x,
                    step,
                    &mut masks,
                    #[inline(always)]
                    |v, x| sums[v] = registers.mul_add(values.register(registers, step.number, v), x, sums[v]),
                );
                if let Some(&mask) = keeps.get(step.number) {
                    registers.store_all(&mut out[step.number], sums);
                    for (v, sum) in sums.iter_mut().enumerate() {
                        *sum = registers.keep(*sum, v, mask);
                    }
                }
            }
            if keeps.is_empty() {
                registers.store_all(&mut out[slice], sums);
            }
            first += extent.steps as usize;
        }
    }
}

/// The loop over cells. It gathers a step's x once, and then reads the values in their order.
pub struct Cells<'a, T, C> {
    pub work: &'a Work<'a>,
    pub side: usize,
    pub cols: Coded<'a, T, C>,
    pub values: &'a [[T; LANES]],
    pub out: &'a mut [[T; LANES]],
}

impl<T: Scalar, C: Code> WithSimd for Cells<'_, T, C> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (Self { work: &Work { extents, mut masks, .. }, side, cols, values, out }, registers) =
            (self, Registers::new(simd));
        let (mut first, mut gathered) = (0, [[T::zero(); LANES]; 8]);
        // If the compiler knew that the side is at most 8, it would unroll both loops over it.
        let gathered = black_box(&mut gathered[..side]);
        out.fill([T::zero(); LANES]);
        for (extent, out) in extents.iter().zip(out.chunks_exact_mut(side)) {
            for step in extent.steps(first) {
                let from = masks;
                for (j, gathered) in gathered.iter_mut().enumerate() {
                    masks = from;
                    gather(
                        registers,
                        InCells { cols, side, j },
                        step,
                        &mut masks,
                        #[inline(always)]
                        |v, x| registers.store(gathered, v, x),
                    );
                }
                for (i, out) in out.iter_mut().enumerate() {
                    add_products(registers, &values[(step.number * side + i) * side..][..side], gathered, out);
                }
            }
            first += extent.steps as usize;
        }
    }
}

#[inline(always)]
fn add_products<S: Simd, T: Scalar>(
    registers: Registers<S, T>,
    values: &[[T; LANES]],
    x: &[[T; LANES]],
    out: &mut [T; LANES],
) {
    let sums = &mut [S::u32s::zeroed(); LANES][..Registers::<S, T>::COUNT];
    for (v, sum) in sums.iter_mut().enumerate() {
        *sum = registers.load(out, v);
    }
    for (values, x) in values.iter().zip(x) {
        for (v, sum) in sums.iter_mut().enumerate() {
            *sum = registers.mul_add(registers.load(values, v), registers.load(x, v), *sum);
        }
    }
    registers.store_all(out, sums);
}

/// Calls `put` with each register of a step's x. Unless the step is full, it takes a mask, and zeroes the other lanes.
#[inline(always)]
fn gather<S: Simd, T: Scalar>(
    registers: Registers<S, T>,
    x: impl Gather<T>,
    step: Step,
    masks: &mut &[u32],
    mut put: impl FnMut(usize, S::u32s),
) {
    if step.full {
        // SAFETY: the slice lies inside x.
        return unsafe { x.step(registers, step, put) };
    }
    match *masks.split_off_first().expect("the lists are this job's") {
        0 => {
            for v in 0..Registers::<S, T>::COUNT {
                put(v, Zeroable::zeroed());
            }
        }
        // SAFETY: likewise, and a lane is live.
        mask => unsafe {
            x.step(
                registers,
                step,
                #[inline(always)]
                |v, x| put(v, registers.keep(x, v, mask)),
            )
        },
    }
}

impl Extent {
    #[inline(always)]
    fn steps(self, first: usize) -> impl Iterator<Item = Step> {
        (0..self.steps).map(move |k| Step { number: first + k as usize, base: self.base as usize, full: k < self.full })
    }
}
