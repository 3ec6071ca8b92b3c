//! A program whose source serves any matrix. It reads the layout's headers, and takes a few sizes as an argument.

use itertools::{chain, iproduct};
use serde::Serialize;

use super::primitives::Primitives;
use super::program::{Argument, LINE_BYTES, Launch, Program};
use super::templates::render;
use super::variant::Variant;
use crate::codec::{Array, LANES, Table, width_of};
use crate::graph::Schedule;
use crate::layout::{ColumnKind, Outline};
use crate::matrix::{ScalarKind, StoredType};

const KERNEL: &str = "spmv_precompiled";

#[derive(Serialize)]
struct Source<'a> {
    primitives: String,
    definitions: &'static str,
    kernel: &'static str,
    variant: &'a Variant,
    arguments: Vec<&'static str>,
    parameters: Vec<String>,
    /// CUDA types that all walks share.
    vals: String,
    holes: String,
    walks: Vec<AnyWalk>,
}

/// The arguments of an `AnyWalk`. A slice goes to the first with its kind of columns and enough lanes.
#[derive(Serialize)]
struct AnyWalk {
    column_kind: u8,
    most_lanes: usize,
    cols: &'static str,
    fold: String,
}

/// Gives nothing if the layout has no headers.
pub fn emit(outline: &Outline, schedule: &Schedule, variant: &Variant) -> Option<Program> {
    let headers = outline.headers?;
    let grid = headers.slices.div_ceil(schedule.warps());
    let scratch_lines = variant.slot_bytes(outline).div_ceil(LINE_BYTES);
    let slots = outline.slots.as_ref();
    let slots =
        slots.map_or([0; 3], |slots| [slots.count, place_of_table(&slots.first), place_of_table(&slots.writers)]);
    // `Sizes` of `kernels/precompiled.cuh`.
    let sizes = chain([outline.rows, outline.cols, headers.slices, place(headers.array), grid, scratch_lines], slots);
    let launch = Launch { kernel: KERNEL.to_owned(), grid: grid as u32, block: schedule.block, shared_bytes: 0 };
    Some(Program {
        source: source(outline.scalar, outline.stored(), outline.cell, schedule, variant),
        arguments: arguments(variant),
        sizes: sizes.map(|size| size as u32).collect(),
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
        Some(stored) => format!("RoundedVals<{stored:?}, AnyArray<u{}, &Header::vals>>", 8 * stored.bytes(scalar)),
        None => "PlainVals<AnyArray<Scalar, &Header::vals>>".to_owned(),
    };
    let mask_bits = 8 * width_of(u64::MAX >> (64 - cell * cell));
    let source = Source {
        primitives: Primitives::new(scalar, stored.is_some(), cell, schedule, variant).source(),
        definitions: include_str!("../../kernels/precompiled.cuh"),
        kernel: KERNEL,
        variant,
        arguments: arguments(variant).into_iter().map(Argument::name).collect(),
        parameters: arguments(variant).into_iter().map(Argument::declaration).collect(),
        vals,
        holes: if cell > 1 { format!("AnyHoles<u{mask_bits}>") } else { "NoHoles".to_owned() },
        walks: walks(variant.spread > 1),
    };
    render("precompiled", &source)
}

fn arguments(variant: &Variant) -> Vec<Argument> {
    [variant.arguments(), &[Argument::Sizes]].concat()
}

/// A team keeps a sum for each of its rows, so it needs a walk for each number of lanes.
fn walks(has_teams: bool) -> Vec<AnyWalk> {
    let fold = |lanes| {
        let name = if has_teams { "TeamFold" } else { "LaneFold" };
        (lanes, format!("{name}<{lanes}, {}>", if lanes == LANES { "CutRows" } else { "WholeRows" }))
    };
    let folds = if has_teams {
        (0..=LANES.ilog2()).map(|power| fold(1 << power)).collect()
    } else {
        vec![(LANES / 2, "AnyLaneFold".to_owned()), fold(LANES)]
    };
    let offsets = [(ColumnKind::Offsets16, "AnyOffsets<u16>"), (ColumnKind::Offsets32, "AnyOffsets<u32>")];
    let all = chain(iproduct!(offsets, folds), [((ColumnKind::Adjacent, "AnyAdjacent"), fold(1))]);
    all.map(|((kind, cols), (most_lanes, fold))| AnyWalk { column_kind: kind as u8, most_lanes, cols, fold }).collect()
}

fn place(array: Array) -> usize {
    array.offset / size_of::<u32>()
}

fn place_of_table(table: &Table) -> usize {
    let Table::Stored { offsets, .. } = table else { unreachable!("a precompiled graph's tables are plain") };
    place(offsets.array)
}
