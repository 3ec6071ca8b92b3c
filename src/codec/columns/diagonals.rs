//! `diagonals(fill=80,shared)`: a step is one diagonal, with a lane mask.

use std::ops::Range;
use std::{array, fmt};

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::adjacent::{Adjacent, Fill, decode_head, encode_head};
use super::interface::{ColumnCodec, StoredColumns};
use crate::codec::syntax::Syntax;
use crate::codec::{
    Accepted, Arguments, Array, CudaType, Data, Form, Grid, LANES, Refusal, Slice, Table, Writer, memory,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Diagonals {
    fill: Fill,
    /// Slices with the same diagonals and masks store them once.
    pub(super) shared: bool,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum DiagonalColumns {
    /// Like [`Adjacent`], but step `k` of slice `s` has the head `k + shift[s]`, and its columns count from `base[s]`.
    /// Both sums wrap.
    Shared { heads: Array, shift: Table, base: Table },
    #[serde(untagged)]
    Own(Adjacent),
}

impl Syntax for Diagonals {
    const NAME: &str = "diagonals";
    const STORES: &str = "diagonals";

    fn parse<A: Arguments>(arguments: &mut A) -> Result<Self, A::Error> {
        Ok(Self { fill: arguments.optional("fill")?.map_or(Fill::DEFAULT, Fill), shared: arguments.flag("shared") })
    }

    #[cfg(test)]
    fn random(rng: &mut rand::rngs::StdRng) -> Self {
        Self { fill: Fill::random(rng), shared: rand::RngExt::random(rng) }
    }
}

impl fmt::Display for Diagonals {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "diagonals(fill={}{})", self.fill.0, if self.shared { ",shared" } else { "" })
    }
}

impl ColumnCodec for Diagonals {
    type Stored = DiagonalColumns;

    fn check(&self, lanes_per_row: Option<usize>) -> Result<(), String> {
        self.fill.check()?;
        if lanes_per_row != Some(1) {
            return Err("it needs one lane a row: warp-rows(32) or thread-row".into());
        }
        Ok(())
    }

    fn least_bytes(&self) -> usize {
        0
    }

    fn accept<'a>(&self, slice: Slice<'a>, _: &mut Grid) -> Option<Accepted<'a>> {
        let steps = arrange(&slice, self.fill.most_steps(&slice), |_, _| {})?;
        Some(Accepted { steps, ..Accepted::new(slice, Form { priority: 0, width: 0 }) })
    }

    fn fill(slice: &Slice, grid: &mut Grid) {
        let steps = grid.steps().len();
        arrange(slice, steps, |position, entry| grid.put(slice, position, entry));
    }

    fn encode(&self, writer: &mut Writer) -> Result<DiagonalColumns, Refusal> {
        if self.shared { encode_shared(writer) } else { Adjacent::encode(writer).map(DiagonalColumns::Own) }
    }
}

/// Gives each diagonal its own step, and counts the steps, unless there are more than `most`.
/// `put` gets each position and its entry.
fn arrange(slice: &Slice, most: usize, mut put: impl FnMut(usize, usize)) -> Option<usize> {
    const NONE_LEFT: u32 = u32::MAX;
    let cols = &*slice.entries.cols;
    // Entries lie on one diagonal if their columns less their lanes are equal. Adding 32 keeps that positive.
    let next_diagonal = |lane: usize, rest: &Range<usize>| {
        if rest.is_empty() { NONE_LEFT } else { cols[rest.start] + (LANES - lane) as u32 }
    };
    let mut rests: [_; LANES] = array::from_fn(|lane| slice.runs.get(lane).map_or(0..0, |run| run.entries()));
    let mut diagonals: [u32; LANES] = array::from_fn(|lane| next_diagonal(lane, &rests[lane]));
    for step in 0..=most {
        let least = diagonals.iter().copied().min().unwrap_or(NONE_LEFT);
        if least == NONE_LEFT {
            return Some(step);
        }
        for (lane, (diagonal, rest)) in diagonals.iter_mut().zip(&mut rests).enumerate() {
            if *diagonal == least {
                put(step * LANES + lane, rest.start);
                rest.start += 1;
                *diagonal = next_diagonal(lane, rest);
            }
        }
    }
    None
}

/// Counts each slice's heads from its first row, and stores those that are then equal once.
fn encode_shared(writer: &mut Writer) -> Result<DiagonalColumns, Refusal> {
    let slices = writer.slices;
    let base = |accepted: &Accepted| accepted.slice.runs[0].row;
    let own_heads = slices.map_grids(size_of::<u64>(), |slice, grid| {
        grid.steps().map(|cols| encode_head(cols, base(slice))).collect_vec()
    })?;
    let _heads = memory::reserve_growing::<u64>(slices.steps())?;
    let _firsts = memory::reserve_growing::<(&[u64], u32)>(own_heads.len())?;
    let (mut heads, mut firsts) = (Vec::new(), FxHashMap::default());
    let mut shifts = Vec::with_capacity(own_heads.len());
    for (own, &start) in own_heads.iter().zip(&slices.starts) {
        let first = firsts.entry(&own[..]).or_insert_with(|| {
            heads.extend_from_slice(own);
            (heads.len() - own.len()) as u32
        });
        shifts.push(first.wrapping_sub(start));
    }
    Ok(DiagonalColumns::Shared {
        heads: writer.data.collect(heads.into_iter())?,
        shift: Table::fit(&shifts, writer.data)?,
        base: writer.add_table(|index| base(&slices.accepted[index]))?,
    })
}

impl StoredColumns for DiagonalColumns {
    fn decode(&self, data: &Data, slice: usize, step: usize) -> [u32; LANES] {
        match self {
            Self::Shared { heads, shift, base } => {
                let head = shift.at(data, slice).wrapping_add(step as u32);
                decode_head(data.get(*heads)[head as usize], base.at(data, slice))
            }
            Self::Own(adjacent) => adjacent.decode(data, slice, step),
        }
    }

    fn cuda_type(&self) -> CudaType<'_> {
        match self {
            Self::Shared { heads, shift, base } => {
                CudaType::new("SharedCols").array("u64", *heads).table(shift).table(base)
            }
            Self::Own(adjacent) => adjacent.cuda_type(),
        }
    }

    fn describe(&self) -> String {
        match self {
            Self::Shared { .. } => "adjacent, shared".into(),
            Self::Own(adjacent) => adjacent.describe(),
        }
    }
}
