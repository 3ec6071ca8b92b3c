//! What a block keeps in shared memory, and where.

use serde::Serialize;

use crate::graph::{Schedule, ScheduleKind};
use crate::layout::{Array, Outline, Procedure};

/// Under `queue`, shared memory starts with the block's task. This keeps what follows aligned for any load.
const TICKET_BYTES: usize = 16;
/// A staged value is repeated across all banks of shared memory.
const BANKS_BYTES: usize = 128;

#[derive(Serialize)]
pub struct SharedMemory {
    dictionary: Option<Dictionary>,
    /// Where the partial sums start.
    pub sums_at: usize,
    /// For each procedure: where its staged x starts, which for several vectors is after a row of zeros, and where all ends.
    staged_at: Vec<usize>,
    pub bytes: Vec<usize>,
}

/// A table of `count` values, and where its copy starts.
#[derive(Serialize)]
struct Dictionary {
    table: Array,
    count: usize,
    at: usize,
}

impl SharedMemory {
    /// For a panel of so many vectors. Unless it `stages_x`, `stage-x` copies only the numbers of the columns.
    pub fn new(outline: &Outline, schedule: &Schedule, panel: usize, stages_x: bool) -> Self {
        let at = if matches!(schedule.kind, ScheduleKind::Queue { .. }) { TICKET_BYTES } else { 0 };
        let dictionary =
            outline.staged_table().map(|table| Dictionary { table, count: table.bytes / outline.scalar.bytes(), at });
        let sums_at = at + dictionary.as_ref().map_or(0, |dictionary| dictionary.count * BANKS_BYTES);
        let sum_bytes = panel * outline.cell * outline.scalar.bytes();
        let column_bytes = if stages_x { sum_bytes } else { size_of::<u32>() };
        let places = |procedure| {
            let (sums, staged) = most_kept(procedure);
            let zero_rows = usize::from(panel > 1 && stages_x && stages(procedure));
            let staged_at = sums_at + (sums + zero_rows) * sum_bytes;
            (staged_at, staged_at + staged * column_bytes)
        };
        let (staged_at, bytes) = outline.procedures.iter().map(places).unzip();
        Self { dictionary, sums_at, staged_at, bytes }
    }

    pub fn most_bytes(&self) -> usize {
        self.bytes.iter().copied().max().unwrap_or(0)
    }
}

/// The most partial sums, and the most staged columns, that a task keeps.
fn most_kept(procedure: &Procedure) -> (usize, usize) {
    match procedure {
        Procedure::Slices(_) => (0, 0),
        Procedure::Blocks(blocks) => {
            (blocks.sums.as_ref().map_or(0, |sums| sums.most), blocks.stage.as_ref().map_or(0, |stage| stage.most))
        }
    }
}

fn stages(procedure: &Procedure) -> bool {
    matches!(procedure, Procedure::Blocks(blocks) if blocks.stage.is_some())
}
