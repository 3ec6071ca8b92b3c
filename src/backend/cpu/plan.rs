//! Deals a layout's slices to threads, once, so that a product reads no descriptor and needs no atomics.
//!
//! Columns and values stay where the layout packed them. Its routes serve thousands of GPU blocks that run in any
//! order; a few threads that each keep one order need less, so the joins are derived afresh.

use std::ops::Range;

use itertools::{Itertools, iproduct};
use rayon::prelude::*;

use crate::graph::LANES;
use crate::layout::{Cols, Data, Fold, Layout, MASKED, Procedure, SliceView, Walk};

/// A thread works through all parts in one band of rows before the next, while that band's x is in its cache.
const BAND_ROWS: u32 = 1 << 14;

pub struct Plan {
    pub walks: Vec<Walk>,
    pub shares: Vec<Share>,
}

/// One thread's work. Its jobs take their items from the other lists in turn.
#[derive(Default)]
pub struct Share {
    /// Rows that it sets to β·y first, since they are only added to.
    pub prepared: Vec<Range<usize>>,
    pub jobs: Vec<Job>,
    pub stages: Vec<Vec<u32>>,
    pub keeps: Vec<u32>,
    pub picks: Vec<u32>,
    pub rows: Vec<u32>,
    /// The rows of its [`Target::Later`] sums.
    pub later: Vec<u32>,
}

/// One slice.
pub struct Job {
    pub walk: u32,
    pub slice: u32,
    pub steps: Range<u32>,
    /// So many of its first steps have no masked lane.
    pub full: u32,
    pub base: u32,
    pub outputs: u32,
    /// The first row, if the others follow it. Otherwise they are listed.
    pub run: Option<u32>,
    pub source: Source,
    pub target: Target,
    /// Whether all its cells lie inside x. The SIMD loops rely on it.
    pub inside: bool,
}

/// Where a job finds x.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    X,
    NextStage,
    SameStage,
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

/// A slice, decoded.
struct Draft<'a> {
    view: SliceView<'a>,
    job: Job,
    procedure: usize,
    /// Where rows change within a lane: for each step, the lanes whose row goes on in the next.
    keeps: Vec<u32>,
    /// Where each output is among the running sums, unless they are simply the first.
    picks: Vec<u32>,
    rows: Vec<u32>,
}

impl Plan {
    /// Uses at most `threads` threads.
    pub fn new(layout: &Layout, threads: usize) -> Self {
        let Layout { shape, data, .. } = layout;
        let walks = shape.walks().collect_vec();
        let mut drafts = Vec::new();
        for (number, procedure) in shape.procedures.iter().enumerate() {
            let first = shape.procedures[..number].iter().flat_map(Procedure::walks).count();
            let walk = |view: &SliceView| (first..).find(|&walk| std::ptr::eq(walks[walk], view.walk)).expect("listed");
            drafts
                .par_extend(procedure.slices(data).into_par_iter().map(|at| Draft::new(layout, at, number, walk(&at))));
        }
        let threads = threads.min(drafts.len()).max(1);
        let dealt = deal(&drafts, threads, shape.cell);

        let mut writers = vec![0u8; shape.rows];
        for &row in drafts.iter().flat_map(|draft| &draft.rows) {
            writers[row as usize] = writers[row as usize].saturating_add(1);
        }
        let mut owners = writers.iter().map(|&writers| (writers == 0).then_some(0)).collect_vec();
        let mut shares = (0..threads).map(|_| Share::default()).collect_vec();
        let mut staged = vec![None; threads];
        for (_, (mut draft, thread)) in
            bands(&drafts).into_iter().zip(drafts.into_iter().zip(dealt)).sorted_by_key(|at| at.0)
        {
            if draft.rows.iter().any(|&row| writers[row as usize] > 1) {
                let claim = |&row: &u32| *owners[row as usize].get_or_insert(thread) == thread;
                let all_own = draft.rows.iter().map(claim).fold(true, |all, own| all & own);
                draft.job.target = if all_own { Target::Add } else { Target::Later };
            }
            shares[usize::from(thread)].push(draft, &mut staged[usize::from(thread)], data);
        }
        let mut start = 0;
        for rows in owners.chunk_by(|a, b| a == b) {
            if let Some(thread) = rows[0] {
                shares[usize::from(thread)].prepared.push(start..start + rows.len());
            }
            start += rows.len();
        }
        Self { walks: walks.into_iter().cloned().collect(), shares }
    }
}

/// The thread of each slice. Threads get equal work and neighbouring rows, so that they share few lines of y.
fn deal(drafts: &[Draft], threads: usize, side: usize) -> Vec<u16> {
    let cost = |draft: &Draft| (draft.job.steps.len() * side * side + 1) * LANES + 2 * draft.rows.len();
    let (all, mut before) = (drafts.iter().map(cost).sum::<usize>(), 0);
    let mut dealt = vec![0; drafts.len()];
    for (index, draft) in drafts.iter().enumerate().sorted_by_cached_key(|(_, draft)| draft.middle_row()) {
        dealt[index] = ((before + cost(draft) / 2) * threads / all) as u16;
        before += cost(draft);
    }
    dealt
}

/// The band in which each slice runs. It never falls within a procedure, whose arrays are best read in order.
fn bands(drafts: &[Draft]) -> Vec<u32> {
    let mut bands = Vec::with_capacity(drafts.len());
    for procedure in drafts.chunk_by(|a, b| a.procedure == b.procedure) {
        let mut band = 0;
        for task in procedure.chunk_by(|a, b| a.task().is_some() && a.task() == b.task()) {
            band = band.max(task[0].middle_row() / BAND_ROWS);
            bands.extend(task.iter().map(|_| band));
        }
    }
    bands
}

impl Share {
    /// `staged` is the task whose x the thread will have staged by then.
    fn push(&mut self, draft: Draft, staged: &mut Option<(usize, usize)>, data: &Data) {
        let (task, Draft { view, mut job, keeps, picks, rows, .. }) = (draft.task(), draft);
        if let Some((stage, number)) = view.task.and_then(|(blocks, task)| Some((blocks.stage.as_ref()?, task))) {
            job.source = if std::mem::replace(staged, task) == task { Source::SameStage } else { Source::NextStage };
            self.stages.extend((job.source == Source::NextStage).then(|| stage.of(data, number).collect()));
        }
        match (job.target, job.run) {
            (Target::Later, _) => self.later.extend(rows),
            (_, None) => self.rows.extend(rows),
            (_, Some(_)) => {}
        }
        self.keeps.extend(keeps);
        self.picks.extend(picks);
        self.jobs.push(job);
    }
}

impl<'a> Draft<'a> {
    fn new(Layout { shape, data, .. }: &Layout, view: SliceView<'a>, procedure: usize, walk: usize) -> Self {
        let (steps, side) = (view.steps(), shape.cell);
        let (keeps, outputs) = outputs(&view, side);
        let in_cell = |((pick, row), i)| ((pick + i * LANES) as u32, (row * side + i) as u32);
        let outputs = iproduct!(outputs, 0..side).map(in_cell).filter(|&(_, row)| (row as usize) < shape.rows);
        let (mut picks, rows): (Vec<u32>, Vec<u32>) = outputs.unzip();
        if !needs_picks(view.walk, side) {
            picks = Vec::new();
        }

        let stage = view.task.and_then(|(blocks, task)| Some(blocks.stage.as_ref()?.starts.range(data, task)));
        let whole_cells = stage.map_or(shape.cols / side, |stage| stage.len()) as u32;
        let (mut full, mut inside) = (0, true);
        for (number, cols) in (0..).zip(steps.clone().map(|step| view.cols(step))) {
            full += u32::from(full == number && !cols.contains(&MASKED));
            inside &= cols.iter().fold(true, |all, &col| all & (col < whole_cells || col == MASKED));
        }
        let job = Job {
            walk: walk as u32,
            slice: view.index as u32,
            steps: steps.start as u32..steps.end as u32,
            full,
            base: if let Cols::Offsets { base, .. } = &view.walk.cols { base.at(data, view.index) } else { 0 },
            outputs: rows.len() as u32,
            run: rows.first().copied().filter(|&first| rows.iter().copied().eq((first..).take(rows.len()))),
            source: Source::X,
            target: Target::Store,
            inside,
        };
        Self { view, job, procedure, keeps, picks, rows }
    }

    fn middle_row(&self) -> u32 {
        self.rows.get(self.rows.len() / 2).copied().unwrap_or(0)
    }

    fn task(&self) -> Option<(usize, usize)> {
        self.view.task.map(|(_, task)| (self.procedure, task))
    }
}

pub fn needs_picks(walk: &Walk, side: usize) -> bool {
    side > 1 || !matches!(walk.fold, Fold::Lanes { .. })
}

/// A slice's keeps, and the pick and the row of cells of each output.
///
/// Where lanes span rows, no sum crosses lanes: each piece of a row within one lane is an output of its own.
fn outputs(view: &SliceView, side: usize) -> (Vec<u32>, Vec<(usize, usize)>) {
    let rows = view.outputs().into_iter().map(|(row, _)| row).collect_vec();
    if let Fold::Lanes { .. } = view.walk.fold {
        return (Vec::new(), rows.into_iter().enumerate().collect());
    }
    let (owners, mut keeps, mut outputs) = (view.owners(), vec![0; view.steps().len()], Vec::new());
    for (step, lane) in iproduct!(0..keeps.len(), 0..LANES) {
        let slot = step * LANES + lane;
        if owners.get(slot + LANES) == Some(&owners[slot]) {
            keeps[step] |= 1 << lane;
        } else if let Some(&row) = rows.get(owners[slot]) {
            outputs.push((step * side * LANES + lane, row));
        }
    }
    (keeps, outputs)
}
