//! The SIMD loops. They give what [`super::plain::sum`] gives, for the slices that they accept.

use std::array;

use bytemuck::{Pod, Zeroable};
use pulp::Simd;

use super::operands::{Adjacent, Bytes, Coded, Constant, Gather, Values};
use super::plan::Job;
use super::vector::{Isa, Vectors};
use crate::graph::LANES;
use crate::layout::{Array, Cols, Data, Fold, Narrow, Vals, Walk};
use crate::matrix::Scalar;

/// Compiles a loop as a function of its own, with the instructions of `vectors` enabled.
macro_rules! with_features {
    ($vectors:ident, $loop:expr) => {
        $vectors.0.vectorize(
            #[inline(always)]
            move || $loop,
        )
    };
}

/// How the loops read one walk.
pub struct Loop<T> {
    isa: Isa,
    side: usize,
    values: Reader<T>,
}

enum Reader<T> {
    Plain(Array),
    Constant(T),
    Bytes {
        table: Box<[T; 256]>,
        codes: Array,
    },
    /// Each slice's values are first decoded into scratch.
    Decoded,
}

/// What one call works on.
pub struct Slice<'a, T> {
    pub data: &'a Data,
    pub walk: &'a Walk,
    pub job: &'a Job,
    pub x: &'a [T],
    pub keeps: &'a [u32],
}

impl<T: Scalar> Loop<T> {
    /// None if the walk has no loop.
    pub fn new(isa: Isa, walk: &Walk, side: usize, data: &Data) -> Option<Self> {
        let mut padding = [T::zero()];
        let values = match walk.vals {
            Vals::Plain { values } => Reader::Plain(values),
            Vals::Constant { .. } => {
                walk.vals.read(data, 0, &mut padding);
                if side == 1 { Reader::Constant(padding[0]) } else { Reader::Decoded }
            }
            Vals::Dictionary { table, codes } => {
                let table = data.get::<T>(table);
                padding[0] = table[0];
                let table = Box::new(array::from_fn(|code| table.get(code).copied().unwrap_or_default()));
                if side == 1 && codes.width == 1 {
                    Reader::Bytes { table, codes: codes.array }
                } else {
                    Reader::Decoded
                }
            }
            Vals::Narrow { narrow: Narrow::I8, values } if side == 1 => {
                let table = Box::new(array::from_fn(|code| T::from_real((code as i8).into())));
                Reader::Bytes { table, codes: values }
            }
            Vals::Narrow { .. } => Reader::Decoded,
        };
        let holes_are_zero = walk.holes.is_none() || padding[0].is_zero();
        let cells_suit =
            matches!((&walk.fold, &walk.cols), (Fold::Lanes { .. }, Cols::Offsets { .. } | Cols::Stepped { .. }));
        (side == 1 || (cells_suit && holes_are_zero)).then_some(Self { isa, side, values })
    }

    /// Sums a slice, or gives false. `scratch` is for values.
    ///
    /// # Safety
    /// The job, its walk and the length of its x are those of one [`super::plan::Plan`].
    #[inline]
    pub unsafe fn sum(&self, slice: &Slice<T>, scratch: &mut Vec<T>, sums: &mut [T]) -> bool {
        if !slice.job.inside {
            return false;
        }
        let out = sums.as_chunks_mut().0;
        match self.isa {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512(simd) => self.choose_values(Vectors::new(simd), slice, scratch, out),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2(simd) => self.choose_values(Vectors::new(simd), slice, scratch, out),
            #[cfg(target_arch = "aarch64")]
            Isa::Neon(simd) => self.choose_values(Vectors::new(simd), slice, scratch, out),
            Isa::Plain => return false,
        }
        // A hole's 0 was multiplied, perhaps by an Inf that must not reach its row.
        !(slice.walk.holes.is_some() && sums.iter().fold(false, |any, sum| any | sum.widen().is_nan()))
    }

    #[inline]
    fn choose_values<S: Simd>(
        &self,
        vectors: Vectors<S, T>,
        slice: &Slice<T>,
        scratch: &mut Vec<T>,
        out: &mut [[T; LANES]],
    ) {
        let per_step = self.side * self.side;
        let values = match self.values {
            Reader::Plain(values) => slice.items(values, per_step),
            Reader::Constant(value) => return entries(vectors, slice, Constant(value), out),
            Reader::Bytes { ref table, codes } => {
                return entries(vectors, slice, Bytes { table, codes: slice.items(codes, 1) }, out);
            }
            Reader::Decoded => {
                let (steps, per_step) = (&slice.job.steps, per_step * LANES);
                scratch.resize(scratch.len().max(steps.len() * per_step), T::zero());
                let values = &mut scratch[..steps.len() * per_step];
                slice.walk.vals.read(slice.data, steps.start as usize * per_step, values);
                values.as_chunks().0
            }
        };
        match slice.code_bytes() {
            _ if self.side == 1 => entries(vectors, slice, values, out),
            1 => with_features!(vectors, cells(vectors, slice, slice.coded::<u8>(self.side), values, out)),
            2 => with_features!(vectors, cells(vectors, slice, slice.coded::<u16>(self.side), values, out)),
            _ => with_features!(vectors, cells(vectors, slice, slice.coded::<u32>(self.side), values, out)),
        }
    }
}

impl<'a, T: Scalar> Slice<'a, T> {
    /// Its part of an array that has `per_step` items for each step.
    #[inline(always)]
    fn items<I: Pod>(&self, array: Array, per_step: usize) -> &'a [I] {
        &self.data.get(array)[self.job.steps.start as usize * per_step..self.job.steps.end as usize * per_step]
    }

    /// The bytes of a column's code.
    #[inline(always)]
    fn code_bytes(&self) -> usize {
        if let Cols::Offsets { codes, .. } = self.walk.cols { codes.width } else { 1 }
    }

    #[inline(always)]
    fn coded<C: Pod>(&self, stride: usize) -> Coded<'a, T, C> {
        let (codes, bases) = match self.walk.cols {
            Cols::Offsets { codes, .. } => (codes.array, &[][..]),
            Cols::Stepped { bases, codes } => (codes, self.items(bases, 1)),
            Cols::Adjacent { .. } => unreachable!("adjacent columns have no codes"),
        };
        let x = self.x.get(self.job.base as usize * stride..).unwrap_or_default();
        Coded { x, codes: self.items(codes, 1), bases, stride }
    }
}

#[inline(always)]
fn entries<S: Simd, T: Scalar>(
    vectors: Vectors<S, T>,
    slice: &Slice<T>,
    values: impl Values<T>,
    out: &mut [[T; LANES]],
) {
    match (&slice.walk.cols, slice.code_bytes()) {
        (&Cols::Adjacent { heads }, _) => {
            let x = Adjacent { x: slice.x, heads: slice.items(heads, 1) };
            with_features!(vectors, accumulate(vectors, slice, x, values, out));
        }
        (_, 1) => with_features!(vectors, accumulate(vectors, slice, slice.coded::<u8>(1), values, out)),
        (_, 2) => with_features!(vectors, accumulate(vectors, slice, slice.coded::<u16>(1), values, out)),
        _ => with_features!(vectors, accumulate(vectors, slice, slice.coded::<u32>(1), values, out)),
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
    // SAFETY: `Loop::sum` has seen that the job lies inside x, and the plan has counted its full steps.
    unsafe {
        if step < job.full as usize { x.step(vectors, step, true, put) } else { x.step(vectors, step, false, put) }
    }
}

/// The loop over entries. All 32 sums stay in registers.
#[inline(always)]
fn accumulate<S: Simd, T: Scalar>(
    vectors: Vectors<S, T>,
    &Slice { job, keeps, .. }: &Slice<T>,
    x: impl Gather<T>,
    values: impl Values<T>,
    out: &mut [[T; LANES]],
) {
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

/// The loop over cells. It gathers a step's x once, and then reads the values in their order.
#[inline(always)]
fn cells<S: Simd, T: Scalar, C: Pod + Into<u32>>(
    vectors: Vectors<S, T>,
    slice: &Slice<T>,
    x: Coded<T, C>,
    values: &[[T; LANES]],
    out: &mut [[T; LANES]],
) {
    let (side, mut gathered) = (x.stride, [[T::zero(); LANES]; 8]);
    out.fill([T::zero(); LANES]);
    for (step, values) in values.chunks_exact(side * side).enumerate() {
        for (j, gathered) in gathered[..side].iter_mut().enumerate() {
            let x = Coded { x: x.x.get(j..).unwrap_or_default(), ..x };
            gather(
                vectors,
                slice.job,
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
