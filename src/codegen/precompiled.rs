//! A program whose source serves any matrix: the sizes are an argument, as `kernels/precompiled.cuh` declares them.

use itertools::{chain, iproduct};
use serde::Serialize;

use super::primitives::Primitives;
use super::program::{Argument, LINE_BYTES, Launch, Program};
use super::templates::render;
use super::variant::Variant;
use crate::codec::columns::{Cols, DiagonalColumns};
use crate::codec::values::Vals;
use crate::codec::{LANES, List, Table, width_of};
use crate::graph::Schedule;
use crate::layout::{Array, Fold, Outline, Procedure, Walk};
use crate::matrix::{ScalarKind, StoredType};

/// A kernel's arguments take at most 4 KiB.
pub const MOST_PARTS: usize = 16;
const PART_WORDS: usize = 44;
const NO_ARRAY: u32 = u32::MAX;
const NO_INDEX: u32 = u32::MAX;
const NO_TABLE: [u32; 5] = [0, 0, NO_ARRAY, NO_INDEX, 0];
const KERNEL: &str = "spmv_precompiled";

/// How a walk of the kernel finds its columns.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ColumnKind {
    /// Of so many bytes.
    Offsets(usize),
    Adjacent,
}

/// How a walk of the kernel adds up its rows.
#[derive(Clone, Copy, PartialEq, Eq)]
enum FoldKind {
    Lanes(usize),
    /// Fewer than a warp's.
    AnyLanes,
}

#[derive(Serialize)]
struct Source<'a> {
    primitives: String,
    header: &'static str,
    most_parts: usize,
    kernel: &'static str,
    variant: &'a Variant,
    arguments: Vec<&'static str>,
    parameters: Vec<String>,
    /// CUDA types: of all walks, and of each one's columns and fold.
    vals: String,
    holes: String,
    walks: Vec<[String; 2]>,
}

/// Gives nothing if the layout has more parts than the arguments have room for.
pub fn emit(outline: &Outline, schedule: &Schedule, variant: &Variant) -> Option<Program> {
    if outline.procedures.len() > MOST_PARTS {
        return None;
    }
    let (mut grid, mut ends, mut parts) = (0, Vec::new(), Vec::new());
    for procedure in &outline.procedures {
        let Procedure::Slices(walk) = procedure else { unreachable!("a precompiled graph has no block node") };
        parts.extend(part(walk, grid, variant));
        grid += procedure.tasks(schedule.warps()) as u32;
        ends.push(grid);
    }
    ends.resize(MOST_PARTS, grid);
    parts.resize(MOST_PARTS * PART_WORDS, 0);

    let scratch_lines = variant.slot_bytes(outline).div_ceil(LINE_BYTES);
    let (slots, first_slots, writers) = match &outline.slots {
        Some(slots) => (slots.count, table(&slots.first), table(&slots.writers)),
        None => (0, NO_TABLE, NO_TABLE),
    };
    let sizes = [outline.rows as u32, outline.cols as u32, grid, scratch_lines as u32, slots as u32];
    let launch = Launch { kernel: KERNEL.to_owned(), grid, block: schedule.block, shared_bytes: 0 };
    Some(Program {
        source: source(outline.scalar, outline.stored(), outline.cell, schedule, variant),
        arguments: arguments(variant),
        sizes: chain!(sizes, first_slots, writers, ends, parts).collect(),
        panel: variant.panel(),
        scratch_bytes: scratch_lines * LINE_BYTES,
        stages: Vec::from_iter((grid > 0).then(|| vec![launch])),
    })
}

pub fn source(
    scalar: ScalarKind,
    stored: Option<StoredType>,
    cell: usize,
    schedule: &Schedule,
    variant: &Variant,
) -> String {
    let vals = match stored {
        Some(stored) => format!("RoundedVals<{stored:?}, AnyArray<u{}, &Part::vals>>", 8 * stored.bytes(scalar)),
        None => "PlainVals<AnyArray<Scalar, &Part::vals>>".to_owned(),
    };
    let mask_bits = 8 * width_of(u64::MAX >> (64 - cell * cell));
    let cuda_types = |(cols, fold)| {
        let cols = match cols {
            ColumnKind::Offsets(bytes) => format!("AnyOffsets<u{}>", 8 * bytes),
            ColumnKind::Adjacent => "AnyAdjacent".to_owned(),
        };
        let fold = match fold {
            FoldKind::Lanes(lanes) => {
                let name = if variant.spread > 1 { "TeamFold" } else { "LaneFold" };
                format!("{name}<{lanes}, {}>", if lanes == LANES { "CutRows" } else { "WholeRows" })
            }
            FoldKind::AnyLanes => "AnyLaneFold".to_owned(),
        };
        [cols, fold]
    };
    let source = Source {
        primitives: Primitives::new(scalar, stored.is_some(), cell, schedule, variant).source(),
        header: include_str!("../../kernels/precompiled.cuh"),
        most_parts: MOST_PARTS,
        kernel: KERNEL,
        variant,
        arguments: arguments(variant).into_iter().map(Argument::name).collect(),
        parameters: arguments(variant).into_iter().map(Argument::declaration).collect(),
        vals,
        holes: if cell > 1 { format!("AnyHoles<u{mask_bits}>") } else { "NoHoles".to_owned() },
        walks: walks(variant).into_iter().map(cuda_types).collect(),
    };
    render("precompiled", &source)
}

fn arguments(variant: &Variant) -> Vec<Argument> {
    [variant.arguments(), &[Argument::Sizes]].concat()
}

/// The walks of the kernel. A team keeps a sum for each of its rows, so it must know their number.
fn walks(variant: &Variant) -> Vec<(ColumnKind, FoldKind)> {
    let folds = match variant.spread {
        1 => vec![FoldKind::AnyLanes, FoldKind::Lanes(LANES)],
        _ => (0..=LANES.ilog2()).map(|power| FoldKind::Lanes(1 << power)).collect(),
    };
    chain(iproduct!([2, 4].map(ColumnKind::Offsets), folds), [(ColumnKind::Adjacent, FoldKind::Lanes(1))]).collect()
}

/// The words of a `Part`.
fn part(walk: &Walk, first_block: u32, variant: &Variant) -> Vec<u32> {
    let (column_kind, cols, first_cols) = match &walk.cols {
        Cols::Plain(offsets) | Cols::Cols16(offsets) => {
            (ColumnKind::Offsets(offsets.codes.width), offsets.codes.array, table(&offsets.base))
        }
        Cols::Diagonals(DiagonalColumns::Own(adjacent)) => (ColumnKind::Adjacent, adjacent.heads, NO_TABLE),
        _ => unreachable!("a precompiled graph has no other column codec"),
    };
    let Vals::Plain(vals) = &walk.vals else { unreachable!("a precompiled graph has no value codec") };
    let Fold::Lanes { lanes, ref outputs } = walk.fold else { unreachable!("a precompiled graph has no other fold") };
    let number_of = |fold_kind| walks(variant).iter().position(|&walk| walk == (column_kind, fold_kind));
    let number =
        number_of(FoldKind::Lanes(lanes)).or_else(|| number_of(FoldKind::AnyLanes)).expect("the kernel has every walk");
    let holes = walk.holes.map_or(NO_ARRAY, |holes| line(holes.array));
    let single = [number as u32, first_block, walk.slices as u32, lanes as u32, line(cols), line(vals.values), holes];
    chain!(single, table(&walk.starts), first_cols, table(&outputs.starts), list(&outputs.rows), list(&outputs.routes))
        .collect()
}

fn line(array: Array) -> u32 {
    (array.offset / LINE_BYTES) as u32
}

fn table(table: &Table) -> [u32; 5] {
    match *table {
        Table::Formula { base, period: 1, outer, last, .. } => {
            let (last, last_item) = last.unwrap_or((NO_INDEX, 0));
            [base, outer, NO_ARRAY, last, last_item]
        }
        Table::Stored { base, offsets } if offsets.bits() == 32 => [base, 0, line(offsets.array), NO_INDEX, 0],
        _ => unreachable!("a precompiled graph's tables are plain"),
    }
}

fn list(list: &List) -> impl Iterator<Item = u32> {
    match list {
        List::Strided { base, stride } => chain!(table(base), NO_TABLE, [*stride]),
        List::Offsets { base, offsets } => chain!(table(base), table(offsets), [0]),
        List::Ends { .. } => unreachable!("a precompiled graph's lists are plain"),
    }
}
