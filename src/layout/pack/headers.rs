//! A header for each slice, from which a precompiled kernel learns all that a specialized one has in its source.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use itertools::iproduct;
use rayon::prelude::*;

use crate::codec::columns::{Cols, DiagonalColumns};
use crate::codec::memory::{reserve_items, split};
use crate::codec::values::Vals;
use crate::codec::{Array, Data, LANES, List, Refusal, SLICES_PER_CHUNK, Table};
use crate::layout::outline::{ColumnKind, Fold, Headers, Procedure, Walk};
use crate::layout::route::Route;
use crate::pages;

const WORD_BYTES: usize = size_of::<u32>();
const NO_PLACE: u32 = u32::MAX;
/// A turn takes a multiple of so many slices from a walk, so that the warps of a block mostly share their x.
const SLICES_TOGETHER: usize = 8;

/// `Header` of `kernels/precompiled.cuh`. A place counts 32-bit words from the start of the layout.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    /// The places of the slice's first step.
    cols: u32,
    vals: u32,
    holes: u32,
    steps: u32,
    /// The column that its offsets count from.
    first_col: u32,
    /// The place of its rows if it `lists_rows`, and otherwise the first of them.
    row: u32,
    /// That of its first output. If it has several, each is `Route::Store`.
    route: u32,
    column_kind: u8,
    /// Of one row.
    lanes: u8,
    outputs: u8,
    lists_rows: u8,
}

/// Adds the headers of all slices, in the order in which they are to run. Gives none for a layout too large for their
/// places.
pub fn encode(procedures: &[Procedure], turns: usize, data: &mut Data) -> Result<Option<Headers>, Refusal> {
    if data.next_offset() / WORD_BYTES >= NO_PLACE as usize {
        return Ok(None);
    }
    let shares = in_turns(procedures.iter().flat_map(Procedure::walks).collect(), turns);
    let slices = shares.iter().map(|(_, slices)| slices.len()).sum();
    let _reserved = reserve_items::<Header>(slices)?;
    let mut headers = pages::zeroed(slices);
    let places = split(&mut headers, shares.iter().map(|(_, slices)| slices.len()));
    places.into_par_iter().zip(shares).for_each(|(places, (walk, slices))| {
        let pairs = places.par_iter_mut().zip(slices).with_min_len(SLICES_PER_CHUNK);
        pairs.for_each(|(place, slice)| *place = header(walk, slice, data));
    });
    Ok(Some(Headers { slices, array: data.map(&headers, |header| header)? }))
}

/// Each walk's slices of each turn. Those of cut rows all come first, since they are the longest.
fn in_turns(walks: Vec<&Walk>, turns: usize) -> Vec<(&Walk, Range<usize>)> {
    let has_cut_rows = |walk: &&Walk| walk.fold.outputs().is_some_and(|outputs| outputs.has_kind_of(Route::Slot(0)));
    let (cut, whole): (Vec<_>, Vec<_>) = walks.into_iter().partition(has_cut_rows);
    let mut shares = Vec::from_iter(cut.into_iter().map(|walk| (walk, 0..walk.slices)));
    for (turn, &walk) in iproduct!(0..turns, &whole) {
        let start = |turn: usize| (walk.slices * turn / turns).next_multiple_of(SLICES_TOGETHER).min(walk.slices);
        if start(turn) < start(turn + 1) {
            shares.push((walk, start(turn)..start(turn + 1)));
        }
    }
    shares
}

fn header(walk: &Walk, slice: usize, data: &Data) -> Header {
    let steps = walk.starts.range(data, slice);
    let all_steps = walk.starts.at(data, walk.slices) as usize;
    let first_step = |array: Array| place(array, steps.start * array.bytes.checked_div(all_steps).unwrap_or(0));
    let (column_kind, cols, first_col) = match &walk.cols {
        Cols::Plain(offsets) | Cols::Cols16(offsets) => {
            let kind = if offsets.codes.width == 2 { ColumnKind::Offsets16 } else { ColumnKind::Offsets32 };
            (kind, offsets.codes.array, offsets.base.at(data, slice))
        }
        Cols::Diagonals(DiagonalColumns::Own(adjacent)) => (ColumnKind::Adjacent, adjacent.heads, 0),
        _ => unreachable!("a precompiled graph has no other column codec"),
    };
    let Vals::Plain(vals) = &walk.vals else { unreachable!("a precompiled graph has no value codec") };
    let Fold::Lanes { lanes, outputs } = &walk.fold else { unreachable!("a precompiled graph has no other fold") };
    let own_outputs = outputs.starts.range(data, slice);
    let first_of = |list: &List| list.of(data, &outputs.starts, slice).next().expect("a slice has an output");
    let listed_rows = match outputs.rows {
        List::Offsets { offsets: Table::Stored { offsets, .. }, .. } if *lanes < LANES => Some(offsets.array),
        _ => None,
    };
    Header {
        cols: first_step(cols),
        vals: first_step(vals.values),
        holes: walk.holes.map_or(NO_PLACE, |holes| first_step(holes.array)),
        steps: steps.len() as u32,
        first_col,
        row: listed_rows.map_or_else(|| first_of(&outputs.rows), |rows| place(rows, own_outputs.start * WORD_BYTES)),
        route: first_of(&outputs.routes),
        column_kind: column_kind as u8,
        lanes: *lanes as u8,
        outputs: own_outputs.len() as u8,
        lists_rows: listed_rows.is_some().into(),
    }
}

/// The place of what lies so many bytes into an array.
fn place(array: Array, bytes: usize) -> u32 {
    ((array.offset + bytes) / WORD_BYTES) as u32
}
