//! Turns steps into terms: for each lane a value, and its row of X.

use std::array;
use std::hint::select_unpredictable;
use std::ops::Range;

use num_traits::Bounded;
use pulp::{Simd, WithSimd};

use super::input::{InPlace, Input};
use crate::backend::cpu::multiplier::job::{Extent, Job, offsets_of};
use crate::backend::cpu::multiplier::registers::Isa;
use crate::codec::values::Vals;
use crate::codec::{Data, LANES, MASKED, Uints};
use crate::layout::{SliceView, Walk};
use crate::matrix::{Scalar, Symmetry};

/// So many steps are taken at a time, so that they stay in L1 while the loop passes over them.
pub const MOST_STEPS: usize = 32;

/// Some steps of a slice. Each lane's value multiplies a row of X.
pub struct Terms<'a, T, R> {
    pub rows: R,
    pub values: &'a [[T; LANES]],
    /// The live lanes of the last steps, in which no lane starts again. The steps before them need no masks.
    pub masks: &'a [u32],
}

/// Finds the row of X for each lane of some steps.
pub trait RowsOfX<T>: Copy {
    type Column: Copy;

    fn steps(&self) -> &[[Self::Column; LANES]];

    /// For a lane that is live.
    fn row(self, column: Self::Column) -> *const T;

    /// For any lane. One that is masked gets zeroes.
    fn row_or_zeroes(self, column: Self::Column) -> *const T;
}

type Addresses<T> = [*const T; LANES];
pub type Decoded<'a, T> = Terms<'a, T, &'a [Addresses<T>]>;

impl<T> RowsOfX<T> for &[Addresses<T>] {
    type Column = *const T;

    #[inline(always)]
    fn steps(&self) -> &[Addresses<T>] {
        self
    }

    #[inline(always)]
    fn row(self, address: *const T) -> *const T {
        address
    }

    #[inline(always)]
    fn row_or_zeroes(self, address: *const T) -> *const T {
        address
    }
}

/// Columns as offsets from a slice's base. The largest code is masked.
#[derive(Clone, Copy)]
pub struct Coded<'a, T, C> {
    x: InPlace<T>,
    codes: &'a [[C; LANES]],
}

impl<T: Scalar, C: Copy + Bounded + Eq + Into<u32>> RowsOfX<T> for Coded<'_, T, C> {
    type Column = C;

    #[inline(always)]
    fn steps(&self) -> &[[C; LANES]] {
        self.codes
    }

    #[inline(always)]
    fn row(self, code: C) -> *const T {
        self.x.row(code.into())
    }

    #[inline(always)]
    fn row_or_zeroes(self, code: C) -> *const T {
        select_unpredictable(code == C::max_value(), self.x.zeroes, self.row(code))
    }
}

/// One slice of a job.
#[derive(Clone, Copy)]
pub struct JobSlice<'a> {
    pub view: SliceView<'a>,
    pub first_step: usize,
    pub extent: Extent,
    /// The live lanes of each step that is not full.
    pub masks: &'a [u32],
    /// Under `stage-x`, the columns that its own stand for. X is not copied: a row fills a cache line by itself.
    pub stage: Option<&'a [u32]>,
}

impl JobSlice<'_> {
    pub fn steps(&self) -> Range<usize> {
        self.first_step..self.first_step + self.extent.steps as usize
    }

    fn unstaged(&self, col: u32) -> u32 {
        match self.stage {
            Some(stage) => stage.get(col as usize).copied().unwrap_or(MASKED),
            None => col,
        }
    }
}

/// A walk's columns, if the loop can read them as they are.
#[derive(Clone, Copy)]
pub enum Codes<'a> {
    Short(&'a [[u16; LANES]]),
    Long(&'a [[u32; LANES]]),
    Other,
}

pub struct Decoder<'a, T> {
    isa: Isa,
    input: Input<'a, T>,
    addresses: [Addresses<T>; MOST_STEPS],
    values: [[T; LANES]; MOST_STEPS],
}

impl<'a, T: Scalar> Decoder<'a, T> {
    pub fn new(isa: Isa, input: Input<'a, T>) -> Self {
        let addresses = [[input.row(MASKED); LANES]; MOST_STEPS];
        Self { isa, input, addresses, values: [[T::zero(); LANES]; MOST_STEPS] }
    }

    pub fn codes<'d>(&self, data: &'d Data, walk: &Walk, job: &Job) -> Codes<'d> {
        if job.stage.is_some() || !self.input.has_in_place(job.end_col) {
            return Codes::Other;
        }
        match offsets_of(&walk.cols).map(|offsets| offsets.codes) {
            Some(Uints { width: 2, array }) => Codes::Short(data.get(array)),
            Some(Uints { width: 4, array }) => Codes::Long(data.get(array)),
            _ => Codes::Other,
        }
    }

    /// The terms of at most [`MOST_STEPS`] steps of entries.
    #[inline]
    pub fn entries<'s>(&'s mut self, slice: &JobSlice<'s>, steps: Range<usize>) -> Decoded<'s, T> {
        for (number, step) in steps.clone().enumerate() {
            self.locate(number, slice.view.cols(step).map(|col| slice.unstaged(col)));
        }
        self.with_values(slice, steps)
    }

    /// The same with no decoding, for a slice whose lanes each stay in one row. `codes` are its walk's.
    #[inline(always)]
    pub fn coded<'s, C>(
        &'s mut self,
        slice: &JobSlice<'s>,
        codes: &'s [[C; LANES]],
        steps: Range<usize>,
    ) -> Terms<'s, T, Coded<'s, T, C>> {
        let first_masked = slice.first_step + slice.extent.full as usize;
        let masks = &slice.masks[steps.start.saturating_sub(first_masked)..steps.end.saturating_sub(first_masked)];
        let rows = Coded { x: self.input.starting_at(slice.extent.base), codes: &codes[steps.clone()] };
        Terms { rows, values: values(slice, steps, &mut self.values), masks }
    }

    /// The terms of row `i` of one step's cells. The rows must be asked for in order.
    pub fn cells<'s>(&'s mut self, slice: &JobSlice<'s>, cells: &Cells, i: usize) -> Decoded<'s, T> {
        let &Cells { step, side, ref cols, ref masks } = cells;
        // With no holes, all rows of a cell take the same rows of X.
        if i == 0 || slice.view.walk.holes.is_some() {
            for j in 0..side {
                let has_entry = |lane: usize| masks[lane] >> (i * side + j) & 1 == 1;
                self.locate(j, array::from_fn(|lane| if has_entry(lane) { cols[lane] + j as u32 } else { MASKED }));
            }
        }
        let first = (step * side + i) * side;
        self.with_values(slice, first..first + side)
    }

    /// Under `mirror`, the terms of one step's entries.
    pub fn mirrored<'s>(&'s mut self, slice: &JobSlice<'s>, step: usize) -> Decoded<'s, T> {
        self.locate(
            0,
            slice.view.cols(step).map(|code| if code == MASKED { MASKED } else { slice.unstaged(code / 2) }),
        );
        self.with_values(slice, step..step + 1)
    }

    /// The terms of their mirror images. `rows` has each lane's row, in the task's numbers.
    pub fn images(&mut self, slice: &JobSlice, step: usize, rows: &[usize], symmetry: Symmetry) -> Decoded<'_, T> {
        let codes = slice.view.cols(step);
        let has_image = |lane: usize| codes[lane] != MASKED && codes[lane] % 2 == 1;
        self.locate(0, array::from_fn(|lane| if has_image(lane) { slice.unstaged(rows[lane] as u32) } else { MASKED }));
        slice.view.walk.vals.decode(slice.view.data, step * LANES, &mut self.values[0]);
        self.values[0] = self.values[0].map(|value| symmetry.mirror(value));
        Terms { rows: &self.addresses[..1], values: &self.values[..1], masks: &[] }
    }

    fn locate(&mut self, number: usize, cols: [u32; LANES]) {
        self.isa.vectorize(Locate { input: &self.input, cols: &cols, addresses: &mut self.addresses[number] });
    }

    /// Pairs the first addresses with some of the walk's groups of 32 values.
    fn with_values<'s>(&'s mut self, slice: &JobSlice<'s>, groups: Range<usize>) -> Decoded<'s, T> {
        Terms { rows: &self.addresses[..groups.len()], values: values(slice, groups, &mut self.values), masks: &[] }
    }
}

/// Some of a walk's groups of 32 values, in place or else decoded into `scratch`.
#[inline(always)]
fn values<'a, T: Scalar>(
    slice: &JobSlice<'a>,
    groups: Range<usize>,
    scratch: &'a mut [[T; LANES]],
) -> &'a [[T; LANES]] {
    let SliceView { data, walk, .. } = slice.view;
    match &walk.vals {
        Vals::Plain(plain) if plain.stored.is_none() => &data.get(plain.values)[groups],
        vals => {
            let values = &mut scratch[..groups.len()];
            vals.decode(data, groups.start * LANES, values.as_flattened_mut());
            values
        }
    }
}

/// One step under `dense`.
pub struct Cells {
    step: usize,
    side: usize,
    /// Each cell's first column, and which of its places hold an entry. A masked lane has none.
    cols: [u32; LANES],
    masks: [u64; LANES],
}

impl Cells {
    pub fn new(slice: &JobSlice, step: usize, side: usize) -> Self {
        let cols = slice.view.cols(step).map(|col| slice.unstaged(col));
        let masks = array::from_fn(|lane| if cols[lane] == MASKED { 0 } else { slice.view.cell_mask(step, lane) });
        Self { step, side, cols: cols.map(|col| col.wrapping_mul(side as u32)), masks }
    }
}

/// Finds the rows of X for one step.
struct Locate<'a, T> {
    input: &'a Input<'a, T>,
    cols: &'a [u32; LANES],
    addresses: &'a mut Addresses<T>,
}

impl<T: Scalar> WithSimd for Locate<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let input = *self.input;
        for (address, &col) in self.addresses.iter_mut().zip(self.cols) {
            *address = input.row(col);
        }
    }
}
