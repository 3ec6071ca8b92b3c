//! Decodes steps into terms: for each lane a value, and the address of its row of X.

use std::array;
use std::ops::Range;

use bytemuck::Pod;
use pulp::{Simd, WithSimd};

use super::input::Input;
use crate::backend::cpu::multiplier::job::{Extent, offsets_of};
use crate::backend::cpu::multiplier::registers::Isa;
use crate::codec::values::Vals;
use crate::codec::{LANES, MASKED};
use crate::layout::SliceView;
use crate::matrix::{Scalar, Symmetry};

/// So many steps are decoded at a time, so that they stay in L1 while the loop passes over them.
pub const MOST_STEPS: usize = 16;

pub type Addresses<T> = [*const T; LANES];
pub type Terms<'a, T> = (&'a [Addresses<T>], &'a [[T; LANES]]);

/// One slice of a job.
#[derive(Clone, Copy)]
pub struct JobSlice<'a> {
    pub view: SliceView<'a>,
    pub first_step: usize,
    pub extent: Extent,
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

    /// The terms of at most [`MOST_STEPS`] steps of entries.
    #[inline]
    pub fn entries<'s>(&'s mut self, slice: &JobSlice<'s>, steps: Range<usize>) -> Terms<'s, T> {
        let (isa, input, addresses) = (self.isa, self.input, &mut self.addresses[..steps.len()]);
        match offsets_of(&slice.view.walk.cols).map(|offsets| offsets.codes) {
            Some(codes) if slice.stage.is_none() && codes.width > 1 => {
                let (data, base) = (slice.view.data, slice.extent.base);
                let full = (slice.first_step + slice.extent.full as usize).saturating_sub(steps.start);
                if codes.width == 2 {
                    let codes = &data.get::<[u16; LANES]>(codes.array)[steps.clone()];
                    isa.vectorize(Locate { input, codes, base, full, addresses });
                } else {
                    let codes = &data.get::<[u32; LANES]>(codes.array)[steps.clone()];
                    isa.vectorize(Locate { input, codes, base, full, addresses });
                }
            }
            _ => {
                for (number, step) in steps.clone().enumerate() {
                    self.locate(number, slice.view.cols(step).map(|col| slice.unstaged(col)));
                }
            }
        }
        self.with_values(slice, steps)
    }

    /// The terms of row `i` of one step's cells. The rows must be asked for in order.
    pub fn cells<'s>(&'s mut self, slice: &JobSlice<'s>, cells: &Cells, i: usize) -> Terms<'s, T> {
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
    pub fn mirrored<'s>(&'s mut self, slice: &JobSlice<'s>, step: usize) -> Terms<'s, T> {
        self.locate(
            0,
            slice.view.cols(step).map(|code| if code == MASKED { MASKED } else { slice.unstaged(code / 2) }),
        );
        self.with_values(slice, step..step + 1)
    }

    /// The terms of their mirror images. `rows` has each lane's row, in the task's numbers.
    pub fn images(&mut self, slice: &JobSlice, step: usize, rows: &[usize], symmetry: Symmetry) -> Terms<'_, T> {
        let codes = slice.view.cols(step);
        let has_image = |lane: usize| codes[lane] != MASKED && codes[lane] % 2 == 1;
        self.locate(0, array::from_fn(|lane| if has_image(lane) { slice.unstaged(rows[lane] as u32) } else { MASKED }));
        slice.view.walk.vals.decode(slice.view.data, step * LANES, &mut self.values[0]);
        self.values[0] = self.values[0].map(|value| symmetry.mirror(value));
        (&self.addresses[..1], &self.values[..1])
    }

    fn locate(&mut self, number: usize, cols: [u32; LANES]) {
        let addresses = &mut self.addresses[number..=number];
        self.isa.vectorize(Locate { input: self.input, codes: &[cols], base: 0, full: 0, addresses });
    }

    /// Pairs the first addresses with some of the walk's groups of 32 values.
    #[inline]
    fn with_values<'s>(&'s mut self, slice: &JobSlice<'s>, groups: Range<usize>) -> Terms<'s, T> {
        let (SliceView { data, walk, .. }, addresses) = (slice.view, &self.addresses[..groups.len()]);
        match &walk.vals {
            Vals::Plain(plain) if plain.stored.is_none() => (addresses, &data.get(plain.values)[groups]),
            vals => {
                let values = &mut self.values[..groups.len()];
                vals.decode(data, groups.start * LANES, values.as_flattened_mut());
                (addresses, values)
            }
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

/// Finds the rows of X for codes that count from `base`. The largest code is masked.
struct Locate<'a, T, C> {
    input: Input<'a, T>,
    codes: &'a [[C; LANES]],
    base: u32,
    /// So many of the first steps have no masked lane.
    full: usize,
    addresses: &'a mut [Addresses<T>],
}

impl<T: Scalar, C: Pod + Into<u32>> WithSimd for Locate<'_, T, C> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { input, codes, base, full, addresses } = self;
        let (full, masked) = (if input.is_all_in_place() { full } else { 0 }, u32::MAX >> (32 - 8 * size_of::<C>()));
        for (number, (addresses, codes)) in addresses.iter_mut().zip(codes).enumerate() {
            let lanes = addresses.iter_mut().zip(codes);
            if number < full {
                for (address, &code) in lanes {
                    *address = input.row_in_place(base + code.into());
                }
            } else {
                for (address, &code) in lanes {
                    *address = input.row(if code.into() == masked { MASKED } else { base + code.into() });
                }
            }
        }
    }
}
