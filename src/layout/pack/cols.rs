//! The column codecs. Each may decline a slice, and may deal its entries to other steps.

use std::array;

use super::grid::{Grid, Slice};
use super::streams::{Streams, Uint};
use crate::graph::{ColCodec, LANES};
use crate::layout::{Cols, MASKED, Refusal, Table};

/// How a slice's columns are stored. Slices of one form make one walk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    Diagonals,
    Bitmap,
    Stepped,
    Offsets { width: usize },
}

/// A slice that a codec has accepted.
#[derive(Clone, Copy)]
pub struct Coded<'a> {
    pub slice: Slice<'a>,
    pub form: Form,
    pub steps: usize,
    base: u32,
}

impl<'a> Coded<'a> {
    /// Gives a slice to the first of `codecs` that accepts it, or else 32-bit columns. `grid` is scratch.
    pub fn choose(slice: Slice<'a>, codecs: &[ColCodec], grid: &mut Grid) -> Self {
        let plain = Self { slice, form: Form::Offsets { width: 4 }, steps: slice.deal.steps(slice.runs), base: 0 };
        let most_steps = |fill: u32| plain.steps * 100 / fill as usize;
        let offsets = |width: usize, span: std::ops::Range<u32>| {
            (span.len() < 1 << (8 * width)).then_some(Self { form: Form::Offsets { width }, base: span.start, ..plain })
        };
        // The part's own corner is the best base: it is the same for all its slices, so it takes no load.
        let from_corner = |width| offsets(width, slice.task.frame.clone());
        let accept = |codec: &ColCodec| match *codec {
            ColCodec::Bits16 => from_corner(2).or_else(|| offsets(2, slice.task.entries.span(slice.runs))),
            ColCodec::Bits8 => from_corner(1).or_else(|| {
                plain.fill(grid, plain.steps);
                let near = |cols: &[u32]| cols.iter().all(within(least(cols), u8::MAX.into()));
                grid.steps().all(near).then_some(Self { form: Form::Stepped, ..plain })
            }),
            ColCodec::Diagonals { fill } => diagonals(&slice, most_steps(fill), |_, _| {}).map(|steps| Self {
                form: Form::Diagonals,
                steps,
                ..plain
            }),
            ColCodec::Bitmap { fill } => Some(bitmap(&slice, |_, _| {}))
                .filter(|&steps| steps <= most_steps(fill))
                .map(|steps| Self { form: Form::Bitmap, steps, ..plain }),
        };
        codecs.iter().find_map(accept).unwrap_or(plain)
    }

    /// Spells the slice out in `steps` steps.
    pub fn fill(&self, grid: &mut Grid, steps: usize) {
        grid.clear(steps);
        let put = |slot, entry| grid.put(&self.slice, slot, entry);
        match self.form {
            Form::Diagonals => _ = diagonals(&self.slice, steps, put),
            Form::Bitmap => _ = bitmap(&self.slice, put),
            Form::Stepped | Form::Offsets { .. } => self.slice.deal(put),
        }
    }
}

fn least(cols: &[u32]) -> u32 {
    cols.iter().copied().min().unwrap_or(0)
}

fn within(base: u32, codes: u32) -> impl Fn(&u32) -> bool {
    move |&col| col == MASKED || col - base < codes
}

/// Gives each diagonal of a slice of one lane a row its own step. Gives up past `most` steps.
fn diagonals(slice: &Slice, most: usize, mut put: impl FnMut(usize, usize)) -> Option<usize> {
    let cols = &*slice.task.entries.cols;
    let mut lanes: [_; LANES] = array::from_fn(|lane| slice.runs.get(lane).map_or(0..0, |run| run.entries()));
    let next = |lane: usize, rest: &std::ops::Range<usize>| {
        if rest.is_empty() { u32::MAX } else { cols[rest.start] + (LANES - lane) as u32 }
    };
    let mut heads: [u32; LANES] = array::from_fn(|lane| next(lane, &lanes[lane]));
    for step in 0..=most {
        let diagonal = least(&heads);
        if diagonal == u32::MAX {
            return Some(step);
        }
        for (lane, (head, rest)) in heads.iter_mut().zip(&mut lanes).enumerate().filter(|(_, at)| *at.0 == diagonal) {
            put(step * LANES + lane, rest.start);
            rest.start += 1;
            *head = next(lane, rest);
        }
    }
    None
}

/// Gives each stretch of 32 columns in a slice of one row its own step.
fn bitmap(slice: &Slice, mut put: impl FnMut(usize, usize)) -> usize {
    let (mut steps, mut end) = (0, 0);
    for entry in slice.runs[0].entries() {
        let col = slice.task.entries.cols[entry] as usize;
        if col >= end {
            (steps, end) = (steps + 1, col + LANES);
        }
        put(steps * LANES + col - end, entry);
    }
    steps
}

struct Offsets;

impl Uint for Offsets {
    fn write(&self, slice: &Coded, grid: &Grid, mut put: impl FnMut(usize, u64)) {
        for (slot, &col) in grid.cols.iter().enumerate() {
            put(slot, if col == MASKED { MASKED } else { col - slice.base }.into());
        }
    }
}

/// The first lane's column and the lane mask of a step whose columns are adjacent.
fn head(cols: &[u32]) -> u64 {
    let live = (0u32..).zip(cols).filter(|&(_, &col)| col != MASKED);
    live.fold(0, |head, (lane, col)| head | u64::from(col.wrapping_sub(lane)) | 1 << (32 + lane))
}

/// Adds the column arrays of a walk whose slices all have the same form.
pub fn encode(slices: &[Coded], streams: &mut Streams) -> Result<Cols, Refusal> {
    Ok(match slices[0].form {
        Form::Offsets { width } => Cols::Offsets {
            base: Table::fit(&slices.iter().map(|slice| slice.base).collect::<Vec<_>>(), streams.data),
            codes: streams.add_uints(width, LANES, Offsets)?,
        },
        Form::Stepped => Cols::Stepped {
            bases: streams.add(1, |_, grid, out| out.iter_mut().zip(grid.steps()).for_each(|(b, c)| *b = least(c)))?,
            codes: streams.add(1, |_, grid, out: &mut [[u8; LANES]]| {
                for (codes, cols) in out.iter_mut().zip(grid.steps()) {
                    let base = least(cols);
                    *codes =
                        array::from_fn(|lane| if cols[lane] == MASKED { u8::MAX } else { (cols[lane] - base) as u8 });
                }
            })?,
        },
        Form::Diagonals | Form::Bitmap => Cols::Adjacent {
            heads: streams.add(1, |_, grid, out| out.iter_mut().zip(grid.steps()).for_each(|(h, c)| *h = head(c)))?,
        },
    })
}
