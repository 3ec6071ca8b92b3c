//! The SIMD loops over rows of sums. Each of the 32 lanes has a row, with one sum for each vector.

use bytemuck::Zeroable;
use pulp::{Simd, WithSimd};

use super::terms::Addresses;
use crate::backend::cpu::multiplier::registers::Registers;
use crate::codec::LANES;
use crate::matrix::Scalar;

/// Adds up each lane's terms. Whoever runs it vouches that a row as long as those of `sums` lies at every address.
pub struct Accumulate<'a, T> {
    pub addresses: &'a [Addresses<T>],
    pub values: &'a [[T; LANES]],
    pub sums: &'a mut [T],
    /// Whether the sums start from 0, or from what they hold.
    pub from_zero: bool,
}

impl<T: Scalar> WithSimd for Accumulate<'_, T> {
    type Output = ();

    /// Eight registers of sums hide the latency of an addition, and leave AVX2 enough for the operands.
    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let registers = Registers::<S, T>::new(simd);
        let (row, mut first) = (self.sums.len() / LANES / Registers::<S, T>::WIDTH, 0);
        while first < row {
            first += match row - first {
                8.. => self.add::<S, 1, 8>(registers, row, first),
                4.. => self.add::<S, 2, 4>(registers, row, first),
                2.. => self.add::<S, 4, 2>(registers, row, first),
                _ => self.add::<S, 8, 1>(registers, row, first),
            };
        }
    }
}

impl<T: Scalar> Accumulate<'_, T> {
    /// Takes `GROUP` lanes at a time, and of each row's `row` registers `WIDTH` from the `first` on. Gives `WIDTH`.
    #[inline(always)]
    fn add<S: Simd, const GROUP: usize, const WIDTH: usize>(
        &mut self,
        registers: Registers<S, T>,
        row: usize,
        first: usize,
    ) -> usize {
        let all_sums = self.sums.as_mut_ptr().cast::<S::u32s>();
        for group in 0..LANES / GROUP {
            // SAFETY: each of the 32 rows of sums has these registers.
            let place =
                |lane: usize| unsafe { all_sums.add((group * GROUP + lane) * row + first).cast::<[S::u32s; WIDTH]>() };
            let mut sums = [[S::u32s::zeroed(); WIDTH]; GROUP];
            if !self.from_zero {
                for (lane, sums) in sums.iter_mut().enumerate() {
                    // SAFETY: any bits are a register.
                    *sums = unsafe { place(lane).read_unaligned() };
                }
            }
            for (addresses, values) in self.addresses.iter().zip(self.values) {
                for (lane, sums) in sums.iter_mut().enumerate() {
                    let value = registers.splat(values[group * GROUP + lane]);
                    let x = addresses[group * GROUP + lane].cast::<S::u32s>();
                    for (v, sum) in sums.iter_mut().enumerate() {
                        // SAFETY: the row at the address has these registers too.
                        *sum = registers.mul_add(value, unsafe { x.add(first + v).read_unaligned() }, *sum);
                    }
                }
            }
            for (lane, sums) in sums.into_iter().enumerate() {
                // SAFETY: any bits are scalars.
                unsafe { place(lane).write_unaligned(sums) };
            }
        }
        WIDTH
    }
}

/// Leaves the sum of each `lanes` neighbouring rows at the front.
pub struct JoinLanes<'a, T> {
    pub sums: &'a mut [T],
    pub lanes: usize,
}

impl<T: Scalar> WithSimd for JoinLanes<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (registers, sums) = (Registers::<S, T>::new(simd), bytemuck::cast_slice_mut::<T, S::u32s>(self.sums));
        let row = sums.len() / LANES;
        for output in 0..LANES / self.lanes {
            for v in 0..row {
                let first = output * self.lanes * row + v;
                let mut sum = sums[first];
                for lane in 1..self.lanes {
                    sum = registers.add(sum, sums[first + lane * row]);
                }
                sums[output * row + v] = sum;
            }
        }
    }
}
