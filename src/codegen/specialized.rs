//! A program for one layout.
//!
//! The matrix's sizes and offsets are constants in the source. That costs a compile for each layout, and buys kernels
//! that wait for no descriptor but those that follow no formula: on a small matrix every dependent load shows.

use serde::Serialize;

use super::primitives::Primitives;
use super::program::{LINE_BYTES, Launch, Program};
use super::shared::SharedMemory;
use super::templates::render;
use super::variant::{Variant, WIDEST_LOAD_BYTES};
use crate::codec::{CudaType, LANES};
use crate::graph::{Schedule, ScheduleKind};
use crate::layout::{Outline, Procedure};

/// All that the template reads.
#[derive(Serialize)]
struct Source<'a> {
    outline: &'a Outline,
    /// The column and value codecs of each walk of each procedure.
    codecs: Vec<Vec<[CudaType<'a>; 2]>>,
    primitives: String,
    /// The name and the declaration of each argument.
    arguments: Vec<&'static str>,
    parameters: Vec<String>,
    variant: &'a Variant,
    shared: &'a SharedMemory,
    scratch_bytes: usize,
    queues: Option<Queues>,
    transpose: Option<Launch>,
    prepare: Option<Launch>,
    kernels: Vec<Kernel>,
    add_slots: Option<Launch>,
}

#[derive(Serialize)]
struct Queues {
    /// Where the heads start in scratch.
    heads_at: usize,
    staggered: bool,
}

#[derive(Serialize)]
struct Kernel {
    launch: Launch,
    procedures: Vec<usize>,
    turns: usize,
}

pub fn emit<'a>(outline: &'a Outline, schedule: &Schedule, variant: &Variant) -> Program {
    let slot_bytes = variant.slot_bytes(outline);
    let queues = match schedule.kind {
        ScheduleKind::Queue { staggered, .. } => Some(Queues { heads_at: slot_bytes, staggered }),
        ScheduleKind::Streams | ScheduleKind::Fused { .. } => None,
    };
    let head_bytes = queues.as_ref().map_or(0, |_| (2 * outline.procedures.len() + 1) * size_of::<u32>());
    let copy_bytes = if variant.transposed { outline.cols * variant.panel() * outline.scalar.bytes() } else { 0 };
    // The copy of X comes last. It starts at a cache line, and so does the next panel's scratch.
    let alignment = if variant.transposed { LINE_BYTES } else { WIDEST_LOAD_BYTES };
    let copy_at = (slot_bytes + head_bytes).next_multiple_of(alignment);
    let scratch_bytes = copy_at + copy_bytes.next_multiple_of(alignment);
    let shared = variant.shared_memory(outline, schedule);
    let arguments = variant.arguments();
    let mut primitives = Primitives::new(outline.scalar, outline.stored().is_some(), outline.cell, schedule, variant);
    primitives.overhangs = [outline.rows, outline.cols].map(|length| !length.is_multiple_of(outline.cell));
    (primitives.sums_at, primitives.copy_at) = (shared.sums_at, copy_at);

    let codecs_of = |procedure: &'a Procedure| {
        procedure.walks().into_iter().map(|walk| [walk.cols.cuda_type(), walk.vals.cuda_type()]).collect()
    };
    let plain_launch = |kernel: &str, teams: usize| Launch {
        kernel: kernel.to_owned(),
        grid: (teams * variant.spread).div_ceil(schedule.block as usize) as u32,
        block: schedule.block,
        shared_bytes: 0,
    };
    let source = Source {
        outline,
        codecs: outline.procedures.iter().map(codecs_of).collect(),
        primitives: primitives.source(),
        arguments: arguments.iter().map(|argument| argument.name()).collect(),
        parameters: arguments.iter().map(|argument| argument.declaration()).collect(),
        variant,
        shared: &shared,
        scratch_bytes,
        queues,
        transpose: (copy_bytes > 0).then(|| plain_launch("spmv_transpose", outline.cols)),
        prepare: outline.prepared.as_ref().map(|rows| plain_launch("spmv_prepare", rows.count)),
        kernels: kernels(outline, schedule, &shared.bytes),
        add_slots: outline
            .summed
            .as_ref()
            .map(|rows| plain_launch("spmv_add_slots", rows.count + (LANES / variant.spread - 1) * rows.long)),
    };
    let text = render("program", &source);
    let products = source.kernels.into_iter().map(|kernel| kernel.launch).collect();
    let stages =
        [Vec::from_iter(source.transpose), Vec::from_iter(source.prepare), products, Vec::from_iter(source.add_slots)];
    let stages = stages.into_iter().filter(|stage| !stage.is_empty()).collect();
    Program {
        source: text,
        arguments: arguments.into(),
        sizes: Vec::new(),
        panel: variant.panel(),
        scratch_bytes,
        stages,
    }
}

/// The kernels that run the tasks: one for each procedure under `streams`, and otherwise one for all.
fn kernels(outline: &Outline, schedule: &Schedule, shared_bytes: &[usize]) -> Vec<Kernel> {
    let all = Vec::from_iter(0..outline.procedures.len());
    let (per_kernel, most_blocks, turns) = match schedule.kind {
        ScheduleKind::Streams => (1, None, None),
        ScheduleKind::Fused { grid, turns } => (usize::MAX, grid, turns),
        ScheduleKind::Queue { grid, .. } => (usize::MAX, Some(grid), None),
    };
    let turns = turns.filter(|_| all.len() > 1).unwrap_or(1) as usize;
    let kernel = |(number, procedures): (usize, &[usize])| {
        let tasks = procedures.iter().map(|&p| outline.procedures[p].tasks(schedule.warps()).next_multiple_of(turns));
        let tasks = tasks.sum::<usize>() as u32;
        let launch = Launch {
            kernel: format!("spmv_{number}"),
            grid: most_blocks.map_or(tasks, |most| most.min(tasks)),
            block: schedule.block,
            shared_bytes: procedures.iter().map(|&p| shared_bytes[p]).max().unwrap_or(0),
        };
        Kernel { launch, procedures: procedures.to_vec(), turns }
    };
    all.chunks(per_kernel).enumerate().map(kernel).collect()
}
