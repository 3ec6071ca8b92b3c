//! A job is a few adjacent slices of one walk, with their descriptors decoded. One call sums them all.

use std::ops::Range;

use itertools::{Either, iproduct};

use super::mirror;
use crate::codec::columns::{ByteColumns, Cols, Offsets};
use crate::codec::{LANES, MASKED};
use crate::layout::{Data, Fold, Outline, Route, SliceView, Walk};

/// A job grows until it has this many steps or slices, which spreads the cost of a call and keeps its sums in L1.
const MOST_STEPS: usize = 64;
const MOST_SLICES: usize = 16;

#[derive(Clone)]
pub struct Job {
    pub walk: u32,
    pub slices: Range<u32>,
    pub steps: Range<u32>,
    pub masks: u32,
    pub outputs: u32,
    /// The first row, if the others follow it. Otherwise they are listed.
    pub first_row: Option<u32>,
    /// Which of its thread's copies of x it reads, under `stage-x`.
    pub stage: Option<u32>,
    pub target: Target,
    /// Whether all its cells lie inside x. The SIMD loops rely on it.
    pub inside: bool,
    /// All its columns are less.
    pub end_col: u32,
}

/// Where a job's sums go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    /// Nothing else writes its rows.
    Store,
    /// Its thread has prepared its rows.
    Add,
    /// Another thread writes one of its rows. The caller adds these sums when all threads have ended.
    Later,
}

/// The steps of one slice.
#[derive(Clone, Copy)]
pub struct Extent {
    pub steps: u32,
    /// So many of the first have no masked lane.
    pub full: u32,
    pub base: u32,
}

/// The lists of one or more jobs, in their order.
#[derive(Default)]
pub struct Lists {
    extents: Vec<Extent>,
    /// The live lanes of each step that is not full.
    masks: Vec<u32>,
    /// Where rows change within a lane: for each step, the lanes whose row goes on in the next.
    keeps: Vec<u32>,
    /// Where each output is among a job's sums, unless they are simply the first.
    picks: Vec<u32>,
    rows: Vec<u32>,
}

/// An index into each of the [`Lists`], in the order of their fields.
#[derive(Clone, Copy)]
pub struct ListStarts([u32; 5]);

/// What a walker needs to sum one job.
pub struct Call<'a, T> {
    pub data: &'a Data,
    pub walk: &'a Walk,
    pub job: &'a Job,
    pub work: Work<'a>,
    pub x: &'a [T],
}

/// A borrowed part of [`Lists`].
#[derive(Clone, Copy)]
pub struct Work<'a> {
    pub extents: &'a [Extent],
    pub masks: &'a [u32],
    pub keeps: &'a [u32],
    pub picks: &'a [u32],
    pub rows: &'a [u32],
}

fn has_keeps(walk: &Walk) -> bool {
    matches!(walk.fold, Fold::Scan { .. } | Fold::Scatter { .. })
}

/// The sums that some slices of a walk leave, which have these `steps` together.
fn sums_of(walk: &Walk, side: usize, slices: usize, steps: usize) -> usize {
    match walk.fold {
        Fold::Lanes { .. } => side * LANES * slices,
        Fold::Scan { .. } | Fold::Scatter { .. } => side * LANES * steps,
        Fold::Mirror { .. } => mirror::SUMS_PER_STEP * steps,
    }
}

fn has_picks(walk: &Walk, side: usize) -> bool {
    match &walk.fold {
        Fold::Lanes { lanes: 1, outputs } => side > 1 || outputs.has_kind_of(Route::Drop),
        _ => true,
    }
}

/// The columns of a walk, if they count from a base for each slice.
#[inline(always)]
pub fn offsets_of(cols: &Cols) -> Option<&Offsets> {
    match cols {
        Cols::Plain(offsets) | Cols::Cols16(offsets) | Cols::Cols8(ByteColumns::Offsets(offsets)) => Some(offsets),
        _ => None,
    }
}

impl Job {
    /// The job of one slice, whose part it adds to `lists`. `walk` numbers the slice's walk.
    pub fn new(outline: &Outline, view: &SliceView, walk: usize, lists: &mut Lists) -> Self {
        let (steps, side, data) = (view.steps(), outline.cell, view.data);
        let (rows_before, has_picks) = (lists.rows.len(), has_picks(view.walk, side));
        let target = for_each_output(view, side, &mut lists.keeps, |pick, cell_row| {
            // The last row of cells may overhang the matrix.
            for (i, row) in (cell_row * side..outline.rows).take(side).enumerate() {
                lists.rows.push(row as u32);
                if has_picks {
                    lists.picks.push((pick + i * LANES) as u32);
                }
            }
        });
        let rows = &lists.rows[rows_before..];
        let outputs = rows.len() as u32;
        let first_row = rows.first().copied().filter(|&first| rows.iter().copied().eq(first..first + outputs));
        if first_row.is_some() {
            lists.rows.truncate(rows_before);
        }

        let stage = view.task.and_then(|(blocks, task)| Some(blocks.stage.as_ref()?.starts.range(data, task)));
        let whole_cells = stage.map_or(outline.cols / side, |stage| stage.len()) as u32;
        let (mut masks, mut end_col) = (0, 0);
        for cols in steps.clone().map(|step| view.cols(step)) {
            if masks > 0 || cols.contains(&MASKED) {
                lists.masks.push((0..).zip(cols).map(|(lane, col): (u32, _)| u32::from(col != MASKED) << lane).sum());
                masks += 1;
            }
            end_col = cols.iter().fold(end_col, |end, &col| end.max(if col == MASKED { 0 } else { col + 1 }));
        }
        let base = offsets_of(&view.walk.cols).map_or(0, |offsets| offsets.base.at(data, view.index));
        lists.extents.push(Extent { steps: steps.len() as u32, full: steps.len() as u32 - masks, base });
        Self {
            walk: walk as u32,
            slices: view.index as u32..view.index as u32 + 1,
            steps: steps.start as u32..steps.end as u32,
            masks,
            outputs,
            first_row,
            stage: None,
            target,
            inside: end_col <= whole_cells,
            end_col,
        }
    }

    /// The most that [`Self::new`] allocates for a slice, with lists that grow by doubling.
    pub fn most_bytes(view: &SliceView, side: usize) -> usize {
        let steps = view.steps().len();
        let outputs = sums_of(view.walk, side, 1, steps);
        3 * (size_of::<Extent>() + (steps + outputs) * size_of::<[u32; 2]>())
    }

    /// The row of each output. `listed` starts with its part of the list of rows.
    pub fn rows(&self, listed: &[u32]) -> impl Iterator<Item = u32> {
        match self.first_row {
            Some(first) => Either::Left(first..first + self.outputs),
            None => Either::Right(listed[..self.outputs as usize].iter().copied()),
        }
    }

    /// How many sums its slices leave.
    pub fn sums(&self, walk: &Walk, side: usize) -> usize {
        sums_of(walk, side, self.slices.len(), self.steps.len())
    }

    /// Takes in the job that follows, if it can, and gives the number of sums that come before that one's.
    pub fn absorb(&mut self, next: &Self, walk: &Walk, side: usize) -> Option<u32> {
        let sums = self.sums(walk, side) as u32;
        let traits = |job: &Self| (job.walk, job.stage, job.target, job.inside);
        let rows_follow = next.first_row == self.first_row.map(|first| first + self.outputs);
        let follows = next.slices.start == self.slices.end && rows_follow;
        let has_room = self.steps.len() < MOST_STEPS && self.slices.len() < MOST_SLICES;
        // Without picks, the outputs are the first sums, so no unused sum may lie between the two jobs'.
        let has_gap = !has_picks(walk, side) && self.outputs != sums;
        if traits(self) != traits(next) || !follows || !has_room || has_gap {
            return None;
        }
        (self.slices.end, self.steps.end) = (next.slices.end, next.steps.end);
        self.end_col = self.end_col.max(next.end_col);
        self.masks += next.masks;
        self.outputs += next.outputs;
        Some(sums)
    }

    fn lists_rows(&self) -> bool {
        self.first_row.is_none() && self.target != Target::Later
    }
}

/// Calls `put` with the pick and the row of cells of each output of a slice, and adds the slice's `keeps`.
/// It gives [`Target::Store`] if each output is the only one of its row.
///
/// Where lanes span rows, no sum crosses lanes: each piece of a row within one lane is an output of its own.
fn for_each_output(view: &SliceView, side: usize, keeps: &mut Vec<u32>, mut put: impl FnMut(usize, usize)) -> Target {
    let outputs = view.outputs();
    let mut pieces = 0;
    let mut put = |pick: usize, output: usize| {
        if let Some(&(row, route)) = outputs.get(output)
            && route != Route::Drop
        {
            put(pick, row);
            pieces += 1;
        }
    };
    if has_keeps(view.walk) {
        let (owners, steps, first) = (view.owners(), view.steps().len(), keeps.len());
        keeps.resize(first + steps, 0);
        for (step, lane) in iproduct!(0..steps, 0..LANES) {
            let position = step * LANES + lane;
            if owners.get(position + LANES) == Some(&owners[position]) {
                keeps[first + step] |= 1 << lane;
            } else {
                put(step * side * LANES + lane, owners[position]);
            }
        }
    } else if matches!(view.walk.fold, Fold::Mirror { .. }) {
        mirror::for_each_output(view, put);
    } else {
        for output in 0..outputs.len() {
            put(output, output);
        }
    }
    // The routes are then those of the whole task, whose slices all add to its rows.
    if view.walk.fold.outputs().is_none() {
        return Target::Add;
    }
    // Every output that is not dropped has a piece, so this also says that none has another route or a second piece.
    let stores = outputs.iter().filter(|&&(_, route)| route == Route::Store).count();
    if pieces == stores { Target::Store } else { Target::Add }
}

impl Lists {
    /// Adds the lists of a job whose sums follow `sums_before` others.
    pub fn append(&mut self, job: &Job, work: Work, sums_before: u32) {
        self.extents.extend(work.extents);
        self.masks.extend(work.masks);
        self.keeps.extend(work.keeps);
        self.picks.extend(work.picks.iter().map(|pick| sums_before + pick));
        if job.lists_rows() {
            self.rows.extend(work.rows);
        }
    }

    pub fn bytes(&self) -> usize {
        let numbers = self.masks.len() + self.keeps.len() + self.picks.len() + self.rows.len();
        size_of_val(&self.extents[..]) + numbers * size_of::<u32>()
    }

    /// Where the next job's part will start.
    pub fn ends(&self) -> ListStarts {
        let lens = [self.extents.len(), self.masks.len(), self.keeps.len(), self.picks.len(), self.rows.len()];
        ListStarts(lens.map(|len| len as u32))
    }

    pub fn work_from(&self, starts: ListStarts) -> Work<'_> {
        let [extents, masks, keeps, picks, rows] = starts.0.map(|start| start as usize);
        Work {
            extents: &self.extents[extents..],
            masks: &self.masks[masks..],
            keeps: &self.keeps[keeps..],
            picks: &self.picks[picks..],
            rows: &self.rows[rows..],
        }
    }

    pub fn work(&self) -> Work<'_> {
        Work { extents: &self.extents, masks: &self.masks, keeps: &self.keeps, picks: &self.picks, rows: &self.rows }
    }
}

impl Work<'_> {
    /// Splits off the part of the next job.
    #[inline]
    pub fn take(&mut self, job: &Job, walk: &Walk, side: usize) -> Self {
        fn take<'a, I>(list: &mut &'a [I], count: usize, listed: bool) -> &'a [I] {
            list.split_off(..if listed { count } else { 0 }).expect("the lists are this job's")
        }
        Self {
            extents: take(&mut self.extents, job.slices.len(), true),
            masks: take(&mut self.masks, job.masks as usize, true),
            keeps: take(&mut self.keeps, job.steps.len(), has_keeps(walk)),
            picks: take(&mut self.picks, job.outputs as usize, has_picks(walk, side)),
            rows: take(&mut self.rows, job.outputs as usize, job.lists_rows()),
        }
    }
}
