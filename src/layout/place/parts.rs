//! What placing makes: parts, their tasks, and the groups of slices in those.

use std::ops::{Deref, Range};
use std::sync::Arc;

use rayon::prelude::*;

use crate::codec::memory::reserve_items;
use crate::codec::run::{Entries, Run};
use crate::codec::{Cells, LANES, Mapping, Refusal};
use crate::graph::{self, Scatter, Schedule, Storage};
use crate::layout::route::Route;
use crate::matrix::ScalarKind;

/// Where every entry of a pattern goes. It holds no value.
#[derive(Debug)]
pub struct Placement<'a> {
    pub(in crate::layout) cells: Option<Cells<'a>>,
    pub(in crate::layout) parts: Vec<Part<'a>>,
    pub(in crate::layout) joins: Joins,
    pub(in crate::layout) schedule: Schedule,
}

/// All that reaches one `compress` by the same classes and kinds.
#[derive(Debug)]
pub struct Part<'a> {
    /// The class or kind taken at each division. The rows that no branch writes have none.
    pub path: Option<Vec<u32>>,
    pub block: Option<graph::Block>,
    /// With no block node, one for each stripe: its slices are shared out later.
    pub tasks: Vec<Task<'a>>,
}

impl Part<'_> {
    pub fn scatter(&self) -> Option<Scatter> {
        self.block?.scatter
    }

    /// Whether all its entries add to sums in shared memory. Its runs then have the numbers of those in place of rows.
    pub fn is_scattered(&self) -> bool {
        self.scatter().is_some()
    }
}

#[derive(Debug)]
pub struct Task<'a> {
    pub entries: Arc<Entries<'a>>,
    /// The columns of the compressed part, or of the staged x.
    pub frame: Range<u32>,
    pub staged: Vec<u32>,
    pub groups: Vec<SliceGroup<'a>>,
    pub merges: Vec<Merge>,
    /// Its least row and column, if the tasks are to be reordered.
    pub corner: (u32, u32),
}

/// Runs on their way through the divisions.
pub struct Piece<'a> {
    pub entries: Arc<Entries<'a>>,
    pub runs: Vec<Run>,
}

impl Piece<'_> {
    pub fn with(&self, runs: Vec<Run>) -> Self {
        Self { entries: Arc::clone(&self.entries), runs }
    }
}

/// The slices that one leaf makes of one block, or of one chunk of a part with no block node.
#[derive(Debug)]
pub struct SliceGroup<'a> {
    /// The class taken at each division within the block.
    pub path: Vec<u32>,
    pub storage: &'a Storage,
    pub mapping: Mapping,
    pub runs: SharedRuns,
    /// The first run of each slice.
    pub starts: Vec<usize>,
    /// Where each run's sum goes. It is empty while all have their [first routes](Self::route).
    pub routes: Vec<Route>,
}

impl SliceGroup<'_> {
    /// The runs of each slice, by their indices.
    pub fn slices(&self) -> impl Iterator<Item = Range<usize>> {
        (0..self.starts.len()).map(|index| self.slice(index))
    }

    pub fn slice(&self, index: usize) -> Range<usize> {
        self.starts[index]..self.starts.get(index + 1).copied().unwrap_or(self.runs.len())
    }

    /// The route of `run`, which has this `index`. At first its sum is stored, or dropped if it is padding.
    /// In a scattered part, routes mean nothing.
    #[inline]
    pub fn route(&self, index: usize, run: &Run) -> Route {
        match self.routes.get(index) {
            Some(&route) => route,
            None if run.is_padding() => Route::Drop,
            None => Route::Store,
        }
    }

    pub fn set_route(&mut self, index: usize, route: Route) -> Result<(), Refusal> {
        self.list_routes()?;
        self.routes[index] = route;
        Ok(())
    }

    /// Fills [`routes`](Self::routes), unless that was done.
    pub fn list_routes(&mut self) -> Result<(), Refusal> {
        if self.routes.is_empty() {
            let _reserved = reserve_items::<Route>(self.runs.len())?;
            self.routes = self.runs.iter().enumerate().map(|(index, run)| self.route(index, run)).collect();
        }
        Ok(())
    }
}

/// Some of a vector of runs. Groups that cut no run share their part's vector, which may have one for every row.
#[derive(Clone, Debug)]
pub struct SharedRuns {
    all: Arc<Vec<Run>>,
    range: Range<usize>,
}

impl SharedRuns {
    pub fn new(runs: Vec<Run>) -> Self {
        Self { range: 0..runs.len(), all: Arc::new(runs) }
    }

    /// Pieces of `size` runs, and the rest.
    pub fn split(&self, size: usize) -> impl IndexedParallelIterator<Item = Self> {
        self.range
            .clone()
            .into_par_iter()
            .step_by(size)
            .map(move |start| Self { all: Arc::clone(&self.all), range: start..self.range.end.min(start + size) })
    }
}

impl Deref for SharedRuns {
    type Target = [Run];

    fn deref(&self) -> &[Run] {
        &self.all[self.range.clone()]
    }
}

/// A row whose partial sums meet in a block's shared memory.
#[derive(Clone, Copy, Debug)]
pub struct Merge {
    pub row: u32,
    pub sums: u32,
    pub route: Route,
}

/// What the rows with writers in several tasks need.
#[derive(Debug, Default)]
pub struct Joins {
    /// The rows that are added to atomically.
    pub prepared: Vec<u32>,
    /// For each slot, the first slot of its row.
    pub first_slots: Vec<u32>,
    /// For each slot, the number of its row's slots.
    pub writers: Vec<u32>,
    /// The rows whose slots a second launch adds: first those with many slots, of which there are `long_summed`.
    pub summed: Vec<u32>,
    pub long_summed: usize,
    /// The first slot of each of those, and the end of the last.
    pub summed_starts: Vec<u32>,
}

impl Placement<'_> {
    /// The side of a cell.
    pub(in crate::layout) fn cell(&self) -> usize {
        self.cells.as_ref().map_or(1, |cells| cells.side)
    }

    /// Entries and padding, before any codec adds its own. A cell counts as all of its places.
    pub fn positions(&self) -> usize {
        self.sum_over_positions(|_| self.cell().pow(2))
    }

    /// The packed columns and values take at least this, if a value with no codec takes `plain_bytes`.
    pub fn least_bytes(&self, scalar: ScalarKind, plain_bytes: usize) -> usize {
        self.sum_over_positions(|storage| {
            let col = storage.cols.iter().map(|codec| codec.least_bytes()).min().unwrap_or(size_of::<u32>());
            let value = storage.vals.map_or(plain_bytes, |codec| codec.least_bytes(scalar));
            col + value * self.cell().pow(2)
        })
    }

    fn sum_over_positions(&self, each: impl Fn(&Storage) -> usize + Sync) -> usize {
        let groups = self.parts.par_iter().flat_map(|part| &part.tasks).flat_map(|task| &task.groups);
        let steps =
            |group: &SliceGroup| -> usize { group.slices().map(|runs| group.mapping.steps(&group.runs[runs])).sum() };
        groups.map(|group| steps(group) * LANES * each(group.storage)).sum()
    }
}
