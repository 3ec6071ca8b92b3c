//! How the kernels of one layout take the vectors of one product.

use serde::Serialize;

use super::shared::SharedMemory;
use crate::graph::{Panels, Schedule};
use crate::layout::{Fold, Outline};
use crate::matrix::{Order, Vectors};

/// The widest load of a GPU.
pub const WIDEST_LOAD_BYTES: usize = 16;

/// What a lane holds of X or of sums, in bytes, unless the schedule says otherwise: the vectors of a lane that shares
/// no entries, all its sums, and all its gathers. A block of 1,024 threads has 256 bytes of registers for each.
const ALONE_BYTES: usize = 32;
const SUMS_BYTES: usize = 128;
const GATHERS_BYTES: usize = 128;
/// A team multiplies no more entries in one round, which bounds the size of the code.
const ROUND_ENTRIES: usize = 16;
/// A team of this size loads a whole cache line. A larger one only needs more sums.
const DEFAULT_SPREAD: usize = 8;

/// All that a program's source takes from the vectors. Products that have the same variant share a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Variant {
    /// None for one x and one y, whose kernels take neither a count nor leading dimensions.
    pub order: Option<Order>,
    pub spread: usize,
    pub width: usize,
    /// The adjacent vectors that one instruction loads.
    pub load: usize,
    pub passes: bool,
    /// Whether `stage-x` copies the rows of X to shared memory, or only their numbers.
    pub stages_x: bool,
    /// The schedule's own, unless that was chosen for fewer registers.
    pub unroll: usize,
    pub resident: Option<u32>,
}

impl Variant {
    /// For one vector.
    pub fn one(schedule: &Schedule) -> Self {
        let (unroll, resident) = (schedule.unroll as usize, schedule.resident);
        Self { order: None, spread: 1, width: 1, load: 1, passes: false, stages_x: true, unroll, resident }
    }

    /// For at least one vector, if X and Y start at multiples of [`WIDEST_LOAD_BYTES`]. A panel is narrowed until a
    /// block needs at most `shared_bytes`.
    pub fn new(outline: &Outline, schedule: &Schedule, vectors: Vectors, shared_bytes: usize) -> Self {
        if vectors.is_one() {
            return Self::one(schedule);
        }
        let Panels { spread, width, passes } = schedule.panels;
        let (count, run) = (vectors.count(), longest_run(outline, vectors));
        let spread = spread.map_or_else(|| default_spread(outline, vectors), |spread| spread as usize);
        let mut variant = Self {
            order: Some(vectors.order()),
            spread,
            width: width.map_or_else(|| default_width(outline, count, spread, run), |width| width as usize),
            passes,
            ..Self::one(schedule)
        };
        while SharedMemory::new(outline, schedule, &variant).most_bytes() > shared_bytes && variant.shrink() {}

        variant.load = run.min(1 << variant.width.trailing_zeros());
        if width.is_none() {
            let that_fit = GATHERS_BYTES / (variant.width * outline.cell * outline.scalar.bytes());
            variant.unroll = variant.unroll.min(that_fit).min(ROUND_ENTRIES / variant.spread).max(1);
            variant.resident = None;
        }
        variant
    }

    /// The same for X and Y at any addresses.
    #[must_use]
    pub fn unaligned(self) -> Self {
        Self { load: 1, ..self }
    }

    /// The vectors of one panel.
    pub fn panel(&self) -> usize {
        self.spread * self.width
    }

    /// Takes the least harmful step to less shared memory, if one is left.
    fn shrink(&mut self) -> bool {
        if self.stages_x {
            self.stages_x = false;
        } else if self.width > 1 {
            self.width -= 1;
        } else if self.spread > 1 {
            self.spread /= 2;
        } else {
            return false;
        }
        true
    }
}

/// The most vectors that one aligned load can take from any row.
fn longest_run(outline: &Outline, vectors: Vectors) -> usize {
    if vectors.order() == Order::Column {
        return 1;
    }
    let widest = WIDEST_LOAD_BYTES / outline.scalar.bytes();
    let multiples =
        widest | vectors.count() | vectors.x_strides(outline.cols).row | vectors.y_strides(outline.rows).row;
    1 << multiples.trailing_zeros()
}

/// Enough lanes for a row of X, as far as the layout and the registers allow.
fn default_spread(outline: &Outline, vectors: Vectors) -> usize {
    let lanes = outline.walks().map(|walk| match walk.fold {
        Fold::Lanes { lanes, .. } => Some(lanes),
        Fold::Scan { .. } | Fold::Scatter { .. } | Fold::Mirror { .. } => None,
    });
    let (Some(Some(fewest_lanes)), Order::Row) = (lanes.min(), vectors.order()) else { return 1 };
    let loads = (vectors.count() * outline.scalar.bytes()).div_ceil(WIDEST_LOAD_BYTES);
    let most_rows = (SUMS_BYTES / (outline.cell * WIDEST_LOAD_BYTES)).max(1);
    loads.next_power_of_two().min(DEFAULT_SPREAD).min(fewest_lanes << most_rows.ilog2())
}

/// The least multiple of `run` that needs no more panels than the widest would.
fn default_width(outline: &Outline, count: usize, spread: usize, run: usize) -> usize {
    let bytes = if spread > 1 { WIDEST_LOAD_BYTES } else { ALONE_BYTES.min(SUMS_BYTES / outline.cell) };
    let widest = (bytes / outline.scalar.bytes()).max(1) / run * run;
    let widest = if spread > 1 { widest } else { widest.max(2) };
    count.div_ceil(count.div_ceil(spread * widest) * spread).next_multiple_of(run)
}
