//! A slice, which is one warp's work: 32 lanes by some steps. One lane of one step is a *position*, and position
//! `step · 32 + lane` lies next to its neighbour lane's.

use std::ops::Range;

use super::run::{Entries, Run};

/// The lanes of a warp, and so of a slice.
pub const LANES: usize = 32;

/// A few numbers from each of so many slices are worth handing to another thread.
pub const SLICES_PER_CHUNK: usize = 1 << 12;

/// The column of a position that holds no entry.
pub const MASKED: u32 = u32::MAX;

/// How the runs of a slice take its positions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mapping {
    /// Each run has this many adjacent lanes, which take its entries in turn.
    Lanes(usize),
    /// Runs follow one another through `steps` × 32 positions, each taking a multiple of `align`. They go step after
    /// step if `strided`, and otherwise lane after lane.
    Segmented { steps: u32, align: u32, strided: bool },
}

impl Mapping {
    pub fn steps(self, runs: &[Run]) -> usize {
        match self {
            Self::Lanes(lanes) => runs.iter().map(|run| run.len as usize).max().unwrap_or(0).div_ceil(lanes),
            Self::Segmented { steps, .. } => steps as usize,
        }
    }
}

/// The positions that a run takes in a segmented slice. An empty row takes a masked one, to have an end.
pub fn extent(run: &Run, align: u32) -> u32 {
    run.len.max(1).next_multiple_of(align)
}

#[derive(Clone, Copy)]
pub struct Slice<'a> {
    pub entries: &'a Entries<'a>,
    /// The columns of its whole part, or of its task's staged x.
    pub frame: &'a Range<u32>,
    pub mapping: Mapping,
    pub runs: &'a [Run],
}

impl Slice<'_> {
    /// The steps that it has as the graph maps it.
    pub fn steps(&self) -> usize {
        self.mapping.steps(self.runs)
    }

    /// From its least column to one past its greatest.
    pub fn span(&self) -> Range<u32> {
        self.entries.span(self.runs)
    }

    /// Where each of its entries, or cells, lies in the matrix.
    pub fn origins(&self) -> impl Iterator<Item = usize> {
        self.runs.iter().flat_map(Run::entries).map(|entry| self.entries.origin(entry))
    }

    /// Puts every entry where the graph maps it.
    pub fn fill(&self, grid: &mut Grid) {
        match self.mapping {
            Mapping::Lanes(lanes) => {
                let shift = lanes.ilog2();
                for (run, first) in self.runs.iter().zip((0..).step_by(lanes)) {
                    grid.put_run(self, run, |k| (k >> shift) * LANES + first + (k & (lanes - 1)));
                }
            }
            Mapping::Segmented { strided: true, .. } => {
                self.for_each_segment(|run, ranks| grid.put_run(self, run, |k| ranks.start as usize + k));
            }
            Mapping::Segmented { .. } => self.for_each_segment(|run, ranks| {
                grid.put_run(self, run, |k| self.position_of(ranks.start + k as u32));
            }),
        }
    }

    /// Calls `visit` with each run of a segmented slice and its *ranks*, which count positions as the runs take them.
    pub fn for_each_segment(&self, mut visit: impl FnMut(&Run, Range<u32>)) {
        let align = if let Mapping::Segmented { align, .. } = self.mapping { align } else { 1 };
        let mut start = 0;
        for run in self.runs {
            let end = start + extent(run, align);
            visit(run, start..end);
            start = end;
        }
    }

    pub fn position_of(&self, rank: u32) -> usize {
        match self.mapping {
            Mapping::Segmented { steps, strided: false, .. } => (rank % steps * LANES as u32 + rank / steps) as usize,
            _ => rank as usize,
        }
    }
}

/// One of a column codec's ways to store a slice. A branch's slices of one codec and form make one walk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Form {
    /// Only orders the walks of a branch, the lowest first. Codecs may have the same.
    pub priority: u8,
    /// The bytes of a code.
    pub width: u8,
}

/// A slice that a column codec has accepted, with what that codec found out about it.
#[derive(Clone)]
pub struct Accepted<'a> {
    pub slice: Slice<'a>,
    pub form: Form,
    pub steps: usize,
    /// The column that its codes count from.
    pub base: u32,
    /// Any further numbers that the codec's encoder needs: at most one for each lane.
    pub notes: Box<[u32]>,
}

impl<'a> Accepted<'a> {
    pub fn new(slice: Slice<'a>, form: Form) -> Self {
        Self { slice, form, steps: slice.steps(), base: 0, notes: Box::default() }
    }

    /// A column counted from the base. A masked one has all bits set, which is the largest code in any width.
    pub fn offset(&self, col: u32) -> u32 {
        if col == MASKED { MASKED } else { col - self.base }
    }
}

/// A slice written out: the column of each position, or [`MASKED`], and where in the matrix its entry lies.
#[derive(Default)]
pub struct Grid {
    pub cols: Vec<u32>,
    origins: Vec<usize>,
}

impl Grid {
    pub const BYTES_PER_STEP: usize = LANES * (size_of::<u32>() + size_of::<usize>());

    /// Masks all positions of `steps` steps.
    pub fn clear(&mut self, steps: usize) {
        self.cols.clear();
        self.cols.resize(steps * LANES, MASKED);
        self.origins.resize(steps * LANES, 0);
    }

    /// Writes a slice out as the graph maps it.
    pub fn load(&mut self, slice: &Slice) {
        self.clear(slice.steps());
        slice.fill(self);
    }

    pub fn put(&mut self, slice: &Slice, position: usize, entry: usize) {
        self.cols[position] = slice.entries.cols[entry];
        self.origins[position] = slice.entries.origin(entry);
    }

    /// Puts entry `k` of a run at `position(k)`.
    #[inline]
    fn put_run(&mut self, slice: &Slice, run: &Run, position: impl Fn(usize) -> usize) {
        // Taken out of the loop, whose stores might otherwise be thought to change them.
        let (cols, entries) = (&mut self.cols[..], slice.entries);
        let origins = &mut self.origins[..cols.len()];
        for (k, (entry, &col)) in run.entries().zip(entries.cols_of(run)).enumerate() {
            let position = position(k);
            (cols[position], origins[position]) = (col, entries.origin(entry));
        }
    }

    /// The columns of each step.
    pub fn steps(&self) -> impl ExactSizeIterator<Item = &[u32]> {
        self.cols.chunks_exact(LANES)
    }

    /// Each position that is not masked, with its origin.
    pub fn origins(&self) -> impl Iterator<Item = (usize, usize)> {
        let positions = self.cols.iter().zip(&self.origins).enumerate();
        positions.filter(|(_, (col, _))| **col != MASKED).map(|(position, (_, &origin))| (position, origin))
    }
}
