//! Picks the SIMD loop for a job. It gives what [`super::plain::sum`] gives.
//!
//! A codec need not be named here. Its columns then go to the plain walker, and its values are decoded before the loop.

use std::array;

use bytemuck::Pod;
use pulp::Simd;

use super::job::{Call, offsets_of};
use super::loops::{Cells, Entries};
use super::operands::{Adjacent, Bytes, Coded, Constant, Singles, ValueReader};
use super::registers::Isa;
use crate::codec::columns::{ByteColumns, Cols, DiagonalColumns};
use crate::codec::values::{NarrowType, Vals};
use crate::codec::{Array, Data, LANES, Uints};
use crate::layout::{Fold, Walk};
use crate::matrix::{Scalar, StoredType};

/// How the loops read one walk.
pub struct Loop<T> {
    isa: Isa,
    side: usize,
    columns: ColumnSource,
    values: ValueSource<T>,
}

#[derive(Clone, Copy)]
enum ColumnSource {
    /// Codes that count from their slice's base or, if there are `step_bases`, from their step's.
    Coded {
        codes: Uints,
        step_bases: Option<Array>,
    },
    Adjacent {
        heads: Array,
    },
}

enum ValueSource<T> {
    Plain(Array),
    Singles(Array),
    Constant(T),
    Bytes {
        table: Box<[T; 256]>,
        codes: Array,
    },
    /// Each job's values are first decoded into scratch.
    Decoded,
}

impl ColumnSource {
    fn of(cols: &Cols) -> Option<Self> {
        match cols {
            &Cols::Cols8(ByteColumns::Stepped { bases, codes }) => {
                Some(Self::Coded { codes: Uints { width: 1, array: codes }, step_bases: Some(bases) })
            }
            Cols::Diagonals(DiagonalColumns::Own(adjacent)) | Cols::Bitmap(adjacent) => {
                Some(Self::Adjacent { heads: adjacent.heads })
            }
            _ => offsets_of(cols).map(|offsets| Self::Coded { codes: offsets.codes, step_bases: None }),
        }
    }
}

impl<T: Scalar> ValueSource<T> {
    fn of(vals: &Vals, side: usize, data: &Data) -> Self {
        match vals {
            Vals::Plain(plain) if plain.stored.is_none() => Self::Plain(plain.values),
            Vals::Plain(plain) if plain.stored == Some(StoredType::F32) && side == 1 && !T::KIND.is_complex() => {
                Self::Singles(plain.values)
            }
            Vals::Constant(constant) if side == 1 => Self::Constant(constant.value()),
            Vals::Dictionary(dictionary) if side == 1 && dictionary.codes.width == 1 => {
                let table = data.get::<T>(dictionary.table);
                let table = Box::new(array::from_fn(|code| table.get(code).copied().unwrap_or_default()));
                Self::Bytes { table, codes: dictionary.codes.array }
            }
            Vals::Narrow(narrow) if side == 1 && narrow.narrow == NarrowType::I8 => {
                let table = Box::new(array::from_fn(|code| T::from_real((code as i8).into())));
                Self::Bytes { table, codes: narrow.values }
            }
            _ => Self::Decoded,
        }
    }
}

/// Whether a hole in a cell is known to decode to 0. The loop over cells reads no masks.
fn holes_are_zero<T: Scalar>(vals: &Vals, data: &Data) -> bool {
    match vals {
        Vals::Plain(_) | Vals::Narrow(_) => true,
        Vals::Constant(constant) => constant.value::<T>().is_zero(),
        Vals::Dictionary(dictionary) => data.get::<T>(dictionary.table)[0].is_zero(),
        _ => false,
    }
}

impl<T: Scalar> Loop<T> {
    /// None if the walk has no loop.
    pub fn new(isa: Isa, walk: &Walk, side: usize, data: &Data) -> Option<Self> {
        if matches!(walk.fold, Fold::Mirror { .. }) {
            return None;
        }
        let columns = ColumnSource::of(&walk.cols)?;
        let suits_cells = matches!((columns, &walk.fold), (ColumnSource::Coded { .. }, Fold::Lanes { .. }))
            && (walk.holes.is_none() || holes_are_zero::<T>(&walk.vals, data));
        (side == 1 || suits_cells).then(|| Self { isa, side, columns, values: ValueSource::of(&walk.vals, side, data) })
    }

    /// Whether it needs scratch for all values of a job.
    pub fn decodes_values(&self) -> bool {
        matches!(self.values, ValueSource::Decoded)
    }

    /// Sums a job, or gives false. `scratch` is for values.
    ///
    /// # Safety
    /// The job, its walk and the length of its x are those of one [`super::assignment::Assignment`].
    #[inline]
    pub unsafe fn sum(&self, call: &Call<T>, scratch: &mut Vec<T>, sums: &mut [T]) -> bool {
        if !call.job.inside {
            return false;
        }
        let out = sums.as_chunks_mut().0;
        match self.isa {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512(simd) => self.choose_values(simd, call, scratch, out),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2(simd) => self.choose_values(simd, call, scratch, out),
            #[cfg(target_arch = "aarch64")]
            Isa::Neon(simd) => self.choose_values(simd, call, scratch, out),
            Isa::Plain => return false,
            #[cfg(test)]
            Isa::Wide => self.choose_values(pulp::Scalar512b, call, scratch, out),
        }
        // A hole's 0 was multiplied, perhaps by an Inf that must not reach its row.
        !(call.walk.holes.is_some() && sums.iter().fold(false, |any, sum| any | sum.widen().is_nan()))
    }

    #[inline]
    fn choose_values<S: Simd>(&self, simd: S, call: &Call<T>, scratch: &mut Vec<T>, out: &mut [[T; LANES]]) {
        let per_step = self.side * self.side;
        let values = match self.values {
            ValueSource::Plain(values) => call.items(values, per_step),
            ValueSource::Singles(values) => return self.entries(simd, call, Singles(call.items(values, 1)), out),
            ValueSource::Constant(value) => return self.entries(simd, call, Constant(value), out),
            ValueSource::Bytes { ref table, codes } => {
                return self.entries(simd, call, Bytes { table, codes: call.items(codes, 1) }, out);
            }
            ValueSource::Decoded => {
                let (steps, per_step) = (&call.job.steps, per_step * LANES);
                scratch.resize(scratch.len().max(steps.len() * per_step), T::zero());
                let values = &mut scratch[..steps.len() * per_step];
                call.walk.vals.decode(call.data, steps.start as usize * per_step, values);
                values.as_chunks().0
            }
        };
        let (work, side) = (&call.work, self.side);
        match self.columns {
            ColumnSource::Coded { codes, step_bases } if side > 1 => match codes.width {
                1 => simd.vectorize(Cells { work, side, cols: call.coded::<u8>(codes, step_bases), values, out }),
                2 => simd.vectorize(Cells { work, side, cols: call.coded::<u16>(codes, step_bases), values, out }),
                _ => simd.vectorize(Cells { work, side, cols: call.coded::<u32>(codes, step_bases), values, out }),
            },
            _ => self.entries(simd, call, values, out),
        }
    }

    #[inline(always)]
    fn entries<S: Simd>(&self, simd: S, call: &Call<T>, values: impl ValueReader<T>, out: &mut [[T; LANES]]) {
        let work = &call.work;
        match self.columns {
            ColumnSource::Adjacent { heads } => {
                let x = Adjacent { x: call.x, heads: call.items(heads, 1) };
                simd.vectorize(Entries { work, x, values, out });
            }
            ColumnSource::Coded { codes, step_bases } => match codes.width {
                1 => simd.vectorize(Entries { work, x: call.coded::<u8>(codes, step_bases), values, out }),
                2 => simd.vectorize(Entries { work, x: call.coded::<u16>(codes, step_bases), values, out }),
                _ => simd.vectorize(Entries { work, x: call.coded::<u32>(codes, step_bases), values, out }),
            },
        }
    }
}

impl<'a, T: Scalar> Call<'a, T> {
    /// Its part of an array that has `per_step` items for each step.
    #[inline(always)]
    fn items<I: Pod>(&self, array: Array, per_step: usize) -> &'a [I] {
        &self.data.get(array)[self.job.steps.start as usize * per_step..self.job.steps.end as usize * per_step]
    }

    #[inline(always)]
    fn coded<C: Pod>(&self, codes: Uints, step_bases: Option<Array>) -> Coded<'a, T, C> {
        let bases = step_bases.map_or(&[][..], |bases| self.items(bases, 1));
        Coded { x: self.x, codes: self.items(codes.array, 1), bases }
    }
}
