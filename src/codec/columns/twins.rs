//! `twins`: lanes that have the same column in every step store it once, as the rows of one node of a mesh do.

use std::array;

use serde::Serialize;

use super::interface::{ColumnCodec, StoredColumns};
use crate::codec::syntax::node_without_arguments;
use crate::codec::{
    Accepted, Array, CudaType, Data, Form, Grid, LANES, MASKED, Refusal, Slice, Table, Uints, Writer, memory, starts_of,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Twins;

node_without_arguments!(Twins, "twins", stores "equal rows' columns once");

/// Codes that count from their slice's base, of which the largest is masked. Slice `s` has only `counts[s]` codes a
/// step, and a `u8` for each lane that picks one. Those of step `k` start at `k · counts[s] + shift[s]`, wrapping.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename = "twins")]
pub struct TwinColumns {
    base: Table,
    counts: Table,
    shift: Table,
    picks: Array,
    codes: Uints,
}

impl ColumnCodec for Twins {
    type Stored = TwinColumns;

    fn least_bytes(&self) -> usize {
        0
    }

    fn accept<'a>(&self, slice: Slice<'a>, grid: &mut Grid) -> Option<Accepted<'a>> {
        grid.load(&slice);
        // The codes that it saves must outweigh its picks and its descriptors.
        let saved = (LANES - distinct_lanes(grid).0.len()) * grid.steps().len();
        if saved <= LANES {
            return None;
        }
        let span = slice.span();
        let (base, width) = if span.len() < 1 << 16 { (span.start, 2) } else { (0, 4) };
        Some(Accepted { base, ..Accepted::new(slice, Form { priority: 4, width }) })
    }

    fn encode(&self, writer: &mut Writer) -> Result<TwinColumns, Refusal> {
        struct Encoded {
            count: u32,
            picks: [u8; LANES],
            codes: Vec<u32>,
        }
        let slices = writer.slices;
        let encoded = slices.map_grids(LANES * size_of::<u32>(), |slice, grid| {
            let (lanes, picks) = distinct_lanes(grid);
            let mut codes = Vec::with_capacity(grid.steps().len() * lanes.len());
            for cols in grid.steps() {
                codes.extend(lanes.iter().map(|&lane| slice.offset(cols[lane])));
            }
            Encoded { count: lanes.len() as u32, picks, codes }
        })?;
        let firsts = starts_of(encoded.iter().map(|slice| slice.codes.len()), "columns of twins")?;
        let base = writer.add_table(|s| slices.accepted[s].base)?;
        let counts = writer.add_table(|s| encoded[s].count)?;
        let shift = writer.add_table(|s| firsts[s].wrapping_sub(slices.starts[s].wrapping_mul(encoded[s].count)))?;
        let picks = writer.data.collect(encoded.iter().map(|slice| slice.picks))?;
        let codes = memory::concat(encoded.into_iter().map(|slice| slice.codes).collect())?;
        let codes = Uints::new(slices.width(), &codes, 0, writer.data)?;
        Ok(TwinColumns { base, counts, shift, picks, codes })
    }
}

/// The lanes that have no twin before them and, for every lane, which of those it equals.
fn distinct_lanes(grid: &Grid) -> (Vec<usize>, [u8; LANES]) {
    let mut distinct = Vec::new();
    let picks = array::from_fn(|lane| {
        let twin = distinct.iter().rposition(|&other| grid.steps().all(|cols| cols[other] == cols[lane]));
        if twin.is_none() {
            distinct.push(lane);
        }
        twin.unwrap_or(distinct.len() - 1) as u8
    });
    (distinct, picks)
}

impl StoredColumns for TwinColumns {
    fn decode(&self, data: &Data, slice: usize, step: usize) -> [u32; LANES] {
        let [base, count, shift] = [&self.base, &self.counts, &self.shift].map(|table| table.at(data, slice));
        let first = (step as u32).wrapping_mul(count).wrapping_add(shift) as usize;
        let masked = u32::MAX >> (32 - self.codes.bits());
        data.get::<[u8; LANES]>(self.picks)[slice].map(|pick| {
            let code = self.codes.at(data, first + usize::from(pick)) as u32;
            if code == masked { MASKED } else { base + code }
        })
    }

    fn cuda_type(&self) -> CudaType<'_> {
        let tables = CudaType::new("TwinCols").table(&self.base).table(&self.counts).table(&self.shift);
        tables.array("u8", self.picks).uints(self.codes)
    }

    fn describe(&self) -> String {
        format!("{}-bit for twins", self.codes.bits())
    }
}
