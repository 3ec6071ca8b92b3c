//! The SIMD loops over rows of sums. Each of the 32 lanes has a row, with one sum for each vector.

use bytemuck::Zeroable;
use pulp::{Simd, WithSimd};

use super::output::RowsOfY;
use super::terms::{RowsOfX, Terms};
use crate::backend::cpu::multiplier::registers::{Registers, prefetch};
use crate::codec::LANES;
use crate::matrix::Scalar;

/// Adds up each lane's terms. Whoever runs it vouches that the rows of X are as long as those of `sums`.
pub struct Accumulate<'a, T, R> {
    pub terms: Terms<'a, T, R>,
    pub sums: &'a mut [T],
    /// Whether the sums start from 0, or from what they hold.
    pub from_zero: bool,
    /// Where the results go, if not back to `sums`.
    pub y: Option<&'a RowsOfY<'a, T>>,
}

impl<T: Scalar, R: RowsOfX<T>> WithSimd for Accumulate<'_, T, R> {
    type Output = ();

    /// Eight registers of sums hide the latency of an addition, and leave AVX2 enough for the operands.
    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let registers = Registers::<S, T>::new(simd);
        let (row, mut first) = (self.sums.len() / LANES / Registers::<S, T>::WIDTH, 0);
        while first < row {
            first += match row - first {
                8.. => self.add::<S, 1, 8>(registers, row, first, (row - first) / 8),
                4.. => self.add::<S, 2, 4>(registers, row, first, 1),
                2.. => self.add::<S, 4, 2>(registers, row, first, 1),
                _ => self.add::<S, 8, 1>(registers, row, first, 1),
            };
        }
    }
}

impl<T: Scalar, R: RowsOfX<T>> Accumulate<'_, T, R> {
    /// Takes `GROUP` lanes at a time. Of each one's `row` registers it takes `runs` times `WIDTH` from the `first` on,
    /// and gives that number.
    #[inline(always)]
    fn add<S: Simd, const GROUP: usize, const WIDTH: usize>(
        &mut self,
        registers: Registers<S, T>,
        row: usize,
        first: usize,
        runs: usize,
    ) -> usize {
        let (all_sums, y) = (self.sums.as_mut_ptr().cast::<S::u32s>(), self.y.copied());
        let mut ahead = Ahead::new(self.terms.values, self.terms.rows.steps());
        for group in (0..LANES / GROUP).map(|group| group * GROUP) {
            let at_group = ahead;
            for first in (0..runs).map(|run| first + run * WIDTH) {
                // SAFETY: each of the 32 rows of sums has these registers.
                let place =
                    |lane: usize| unsafe { all_sums.add((group + lane) * row + first).cast::<[S::u32s; WIDTH]>() };
                let mut sums = [[S::u32s::zeroed(); WIDTH]; GROUP];
                if !self.from_zero {
                    for (lane, sums) in sums.iter_mut().enumerate() {
                        // SAFETY: any bits are a register.
                        *sums = unsafe { place(lane).read_unaligned() };
                    }
                }
                // Every run fetches the same lines.
                ahead = at_group;
                // SAFETY: the rows of X have these registers too.
                unsafe { add_terms(registers, &self.terms, group, first, &mut sums, &mut ahead) };
                if let Some(y) = &y {
                    y.write(registers, group, first, sums);
                    continue;
                }
                for (lane, sums) in sums.into_iter().enumerate() {
                    // SAFETY: any bits are scalars.
                    unsafe { place(lane).write_unaligned(sums) };
                }
            }
        }
        runs * WIDTH
    }
}

/// The arrays of the steps that follow. The groups of lanes read each step's lines at different times, which a
/// processor does not foresee.
#[derive(Clone, Copy)]
struct Ahead<T, C> {
    values: *const T,
    columns: *const C,
}

impl<T, C> Ahead<T, C> {
    #[inline(always)]
    fn new(values: &[[T; LANES]], columns: &[[C; LANES]]) -> Self {
        Self { values: values.as_ptr_range().end.cast(), columns: columns.as_ptr_range().end.cast() }
    }

    #[inline(always)]
    fn fetch(&mut self, positions: usize) {
        prefetch(self.values);
        prefetch(self.columns);
        self.values = self.values.wrapping_add(positions);
        self.columns = self.columns.wrapping_add(positions);
    }
}

/// Adds the terms of the lanes from `group` on, with the registers of their rows of X from the `first` on.
///
/// # Safety
/// The rows have those registers.
#[inline(always)]
unsafe fn add_terms<S: Simd, T: Scalar, R: RowsOfX<T>, const GROUP: usize, const WIDTH: usize>(
    registers: Registers<S, T>,
    &Terms { rows, values, masks }: &Terms<T, R>,
    group: usize,
    first: usize,
    sums: &mut [[S::u32s; WIDTH]; GROUP],
    ahead: &mut Ahead<T, R::Column>,
) {
    let (full_values, last_values) = values.split_at(values.len() - masks.len());
    let (full_columns, last_columns) = rows.steps()[..values.len()].split_at(full_values.len());
    for (columns, values) in full_columns.iter().zip(full_values) {
        ahead.fetch(GROUP);
        for (lane, sums) in (group..).zip(&mut *sums) {
            // SAFETY: the caller's word.
            unsafe { add_term(registers, values[lane], rows.row(columns[lane]), first, sums) };
        }
    }
    for ((columns, values), mask) in last_columns.iter().zip(last_values).zip(masks) {
        if mask >> group & ((1 << GROUP) - 1) == 0 {
            break;
        }
        ahead.fetch(GROUP);
        for (lane, sums) in (group..).zip(&mut *sums) {
            // SAFETY: likewise.
            unsafe { add_term(registers, values[lane], rows.row_or_zeroes(columns[lane]), first, sums) };
        }
    }
}

/// Adds a value times some registers of a row of X, from the `first` on.
///
/// # Safety
/// The row has those registers.
#[inline(always)]
unsafe fn add_term<S: Simd, T: Scalar, const WIDTH: usize>(
    registers: Registers<S, T>,
    value: T,
    x: *const T,
    first: usize,
    sums: &mut [S::u32s; WIDTH],
) {
    let (value, x) = (registers.splat(value), x.cast::<S::u32s>());
    for (v, sum) in sums.iter_mut().enumerate() {
        // SAFETY: the caller's word, and any bits are a register.
        *sum = registers.mul_add(value, unsafe { x.add(first + v).read_unaligned() }, *sum);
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
