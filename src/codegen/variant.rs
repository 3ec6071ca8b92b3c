//! How the kernels of one layout take the vectors of one product.

use serde::Serialize;

use super::program::Argument;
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
    /// Whether the product reads a row-major copy of a column-major X.
    pub transposed: bool,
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
        Self {
            order: None,
            spread: 1,
            width: 1,
            load: 1,
            passes: false,
            transposed: false,
            stages_x: true,
            unroll,
            resident,
        }
    }

    /// For at least one vector, if X and Y start at multiples of [`WIDEST_LOAD_BYTES`]. A panel is narrowed until a
    /// block needs at most `shared_bytes`.
    pub fn new(outline: &Outline, schedule: &Schedule, vectors: Vectors, shared_bytes: usize) -> Self {
        if vectors.is_one() {
            return Self::one(schedule);
        }
        let Panels { spread, width, passes, transposed } = schedule.panels;
        let transposed = transposed && vectors.order() == Order::Column;
        // The vectors as the product reads them.
        let read = if transposed { Vectors::new(vectors.count(), Order::Row) } else { vectors };
        let (count, run) = (vectors.count(), longest_run(outline, read));
        let spread = spread.map_or_else(|| default_spread(outline, schedule, read), |spread| spread as usize);
        let mut variant = Self {
            order: Some(vectors.order()),
            spread,
            width: width.map_or_else(|| default_width(outline, count, spread, run), |width| width as usize),
            passes,
            transposed,
            ..Self::one(schedule)
        };
        while variant.shared_memory(outline, schedule).most_bytes() > shared_bytes && variant.shrink() {}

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
        if self.transposed { self } else { Self { load: 1, ..self } }
    }

    /// What the addresses of X and Y, their leading dimensions and their count must be multiples of, in numbers.
    pub fn alignment(&self) -> usize {
        if self.transposed { 1 } else { self.load }
    }

    /// The vectors of one panel.
    pub fn panel(&self) -> usize {
        self.spread * self.width
    }

    pub(super) fn arguments(&self) -> &'static [Argument] {
        if self.order.is_some() { &Argument::SEVERAL } else { &Argument::PRODUCT }
    }

    /// What one panel's slots and their counters take of scratch.
    pub(super) fn slot_bytes(&self, outline: &Outline) -> usize {
        let sum_bytes = self.panel() * outline.cell * outline.scalar.bytes();
        match (&outline.slots, &outline.summed) {
            (Some(slots), _) => slots.count * (sum_bytes + self.spread * size_of::<u32>()),
            (None, Some(rows)) => rows.slots * sum_bytes,
            (None, None) => 0,
        }
    }

    pub(super) fn shared_memory(&self, outline: &Outline, schedule: &Schedule) -> SharedMemory {
        SharedMemory::new(outline, schedule, self.panel(), self.stages_x)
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
fn default_spread(outline: &Outline, schedule: &Schedule, vectors: Vectors) -> usize {
    let lanes = outline.walks().map(|walk| match walk.fold {
        // It has a walk for every number of lanes.
        Fold::Lanes { .. } if schedule.precompiled => Some(1),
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

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::*;
    use crate::testing::samples::Sample;

    fn variant(graph: &str, vectors: Vectors, shared_bytes: usize) -> Variant {
        let Sample { layout, graph, .. } = Sample::<f32>::new(graph.parse().unwrap(), 4);
        Variant::new(&layout.outline, &graph.schedule, vectors, shared_bytes)
    }

    #[test]
    fn lanes_are_spread_over_a_row_of_x_where_the_layout_allows() {
        let shape = |graph, count, order| {
            let Variant { spread, width, load, .. } = variant(graph, Vectors::new(count, order), usize::MAX);
            [spread, width, load]
        };
        assert_eq!(shape("input > compress", 32, Order::Row), [8, 4, 4]);
        assert_eq!(shape("input > compress", 33, Order::Row), [8, 3, 1]);
        assert_eq!(shape("input > compress", 6, Order::Row), [2, 4, 2]);
        assert_eq!(shape("input > compress", 32, Order::Column), [1, 8, 1]);
        assert_eq!(shape("input > compress > thread-nnz(4)", 32, Order::Row), [1, 8, 4]);
        assert_eq!(shape("input > compress > fused(spread=2,width=6)", 32, Order::Row), [2, 6, 2]);
    }

    #[test]
    fn no_panel_has_a_single_vector_while_shared_memory_lasts() {
        let graphs = ["input > compress", "input > dense(8) > compress", "input > compress > thread-nnz(4)"];
        for (graph, count, order) in iproduct!(graphs, [2, 3, 5, 17, 1023], [Order::Row, Order::Column]) {
            assert!(variant(graph, Vectors::new(count, order), usize::MAX).panel() > 1, "{graph}, {count}, {order}");
        }
    }

    #[test]
    fn with_little_shared_memory_x_leaves_it_before_the_panel_narrows() {
        let graph = "input > compress > block-rows(64) > stage-x(128) > col-order(64) > thread-nnz(2)";
        let fitted = |shared_bytes| {
            let Variant { stages_x, width, .. } = variant(graph, Vectors::new(8, Order::Row), shared_bytes);
            (stages_x, width)
        };
        assert_eq!([8192, 4096, 1536].map(fitted), [(true, 8), (false, 8), (false, 4)]);
    }
}
