//! The start of every product's source: the primitives in `kernels/`, and the constants that they read.

use serde::Serialize;

use super::templates::{SCALAR_HEADER, STORED_HEADER, render};
use super::variant::Variant;
use crate::graph::{Load, Schedule, ScheduleKind};
use crate::matrix::ScalarKind;

/// The primitives, each after those that it uses.
const HEADERS: [&str; 13] = [
    include_str!("../../kernels/warp.cuh"),
    include_str!("../../kernels/vectors.cuh"),
    include_str!("../../kernels/caches.cuh"),
    include_str!("../../kernels/tables.cuh"),
    include_str!("../../kernels/cols.cuh"),
    include_str!("../../kernels/vals.cuh"),
    include_str!("../../kernels/gather.cuh"),
    include_str!("../../kernels/slots.cuh"),
    include_str!("../../kernels/outputs.cuh"),
    include_str!("../../kernels/folds.cuh"),
    include_str!("../../kernels/teams.cuh"),
    include_str!("../../kernels/walk.cuh"),
    include_str!("../../kernels/tasks.cuh"),
];
const QUEUE_HEADER: &str = include_str!("../../kernels/queue.cuh");

#[derive(Serialize)]
pub struct Primitives<'a> {
    scalar_header: &'static str,
    headers: Vec<&'static str>,
    scalar: ScalarKind,
    cell: usize,
    variant: &'a Variant,
    block: u32,
    phased: bool,
    stream: bool,
    keep: u32,
    stream_y: bool,
    /// Whether the last cells may reach past the rows, and past the columns.
    pub overhangs: [bool; 2],
    /// Where the partial sums start in shared memory, and a transposed X in scratch.
    pub sums_at: usize,
    pub copy_at: usize,
}

impl<'a> Primitives<'a> {
    pub fn new(scalar: ScalarKind, is_rounded: bool, cell: usize, schedule: &Schedule, variant: &'a Variant) -> Self {
        let has_queues = matches!(schedule.kind, ScheduleKind::Queue { .. });
        Self {
            scalar_header: SCALAR_HEADER,
            headers: itertools::chain!(
                HEADERS,
                is_rounded.then_some(STORED_HEADER),
                has_queues.then_some(QUEUE_HEADER)
            )
            .collect(),
            scalar,
            cell,
            variant,
            block: schedule.block,
            phased: schedule.phased,
            stream: schedule.load == Load::Stream,
            keep: schedule.keep.unwrap_or(0),
            stream_y: schedule.store == Load::Stream,
            overhangs: [cell > 1; 2],
            sums_at: 0,
            copy_at: 0,
        }
    }

    pub fn source(&self) -> String {
        render("primitives", self)
    }
}
