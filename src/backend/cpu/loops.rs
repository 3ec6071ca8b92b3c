//! The two SIMD loops. Each is compiled for every pair of operands and every instruction set.
//!
//! Whoever runs one vouches that its job lies inside x. They are types, not closures, since the compiler may leave a
//! closure out of line, where it has no vector instructions.

use bytemuck::{Pod, Zeroable};
use pulp::{Simd, WithSimd};

use super::operands::{Coded, Gather, Values};
use super::plan::Job;
use super::vector::Vectors;
use crate::graph::LANES;
use crate::matrix::Scalar;

/// The loop over entries. All 32 sums stay in registers.
pub struct Entries<'a, T, X, V> {
    pub job: &'a Job,
    pub keeps: &'a [u32],
    pub x: X,
    pub values: V,
    pub out: &'a mut [[T; LANES]],
}

impl<T: Scalar, X: Gather<T>, V: Values<T>> WithSimd for Entries<'_, T, X, V> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (Self { job, keeps, x, values, out }, vectors) = (self, Vectors::new(simd));
        let sums = &mut [S::u32s::zeroed(); LANES][..Vectors::<S, T>::COUNT];
        for step in 0..job.steps.len() {
            gather(
                vectors,
                job,
                x,
                step,
                #[inline(always)]
                |v, x| sums[v] = vectors.mul_add(values.register(vectors, step, v), x, sums[v]),
            );
            if let Some(&mask) = keeps.get(step) {
                vectors.store_all(&mut out[step], sums);
                for (v, sum) in sums.iter_mut().enumerate() {
                    *sum = vectors.keep(*sum, v, mask);
                }
            }
        }
        if keeps.is_empty() {
            vectors.store_all(&mut out[0], sums);
        }
    }
}

/// The loop over cells. It gathers a step's x once, and then reads the values in their order.
pub struct Cells<'a, T, C> {
    pub job: &'a Job,
    pub x: Coded<'a, T, C>,
    pub values: &'a [[T; LANES]],
    pub out: &'a mut [[T; LANES]],
}

impl<T: Scalar, C: Pod + Into<u32>> WithSimd for Cells<'_, T, C> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (Self { job, x, values, out }, vectors) = (self, Vectors::new(simd));
        let (side, mut gathered) = (x.stride, [[T::zero(); LANES]; 8]);
        out.fill([T::zero(); LANES]);
        for (step, values) in values.chunks_exact(side * side).enumerate() {
            for (j, gathered) in gathered[..side].iter_mut().enumerate() {
                let x = Coded { x: x.x.get(j..).unwrap_or_default(), ..x };
                gather(
                    vectors,
                    job,
                    x,
                    step,
                    #[inline(always)]
                    |v, x| vectors.store(gathered, v, x),
                );
            }
            for (out, values) in out.iter_mut().zip(values.chunks_exact(side)) {
                let sums = &mut [S::u32s::zeroed(); LANES][..Vectors::<S, T>::COUNT];
                for (v, sum) in sums.iter_mut().enumerate() {
                    *sum = vectors.load(out, v);
                }
                for (values, x) in values.iter().zip(&gathered) {
                    for (v, sum) in sums.iter_mut().enumerate() {
                        *sum = vectors.mul_add(vectors.load(values, v), vectors.load(x, v), *sum);
                    }
                }
                vectors.store_all(out, sums);
            }
        }
    }
}

/// Calls `put` with each register of a step's x.
#[inline(always)]
fn gather<S: Simd, T: Scalar>(
    vectors: Vectors<S, T>,
    job: &Job,
    x: impl Gather<T>,
    step: usize,
    put: impl FnMut(usize, S::u32s),
) {
    // SAFETY: the job lies inside x, and the plan has counted its full steps.
    unsafe {
        if step < job.full as usize { x.step(vectors, step, true, put) } else { x.step(vectors, step, false, put) }
    }
}
