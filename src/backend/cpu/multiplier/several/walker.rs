//! One thread's jobs. It sums a slice or a step at a time, and sends those sums on while they are in L1.

use std::ops::Range;

use super::input::Input;
use super::output::Output;
use super::sums::{Accumulate, JoinLanes};
use super::terms::{Cells, Decoder, JobSlice, MOST_STEPS, Terms};
use crate::backend::cpu::multiplier::assignment::{Assignment, ThreadWork};
use crate::backend::cpu::multiplier::job::{Job, Target, Work};
use crate::backend::cpu::multiplier::mirror::SUMS_PER_STEP;
use crate::backend::cpu::multiplier::registers::Isa;
use crate::codec::LANES;
use crate::layout::{Fold, Layout, SliceView};
use crate::matrix::{Scalar, Symmetry};

/// Those of a slice of the largest cells.
const MOST_SUMS: usize = 8 * LANES;

pub struct Walker<'a, T> {
    layout: &'a Layout,
    decoder: Decoder<'a, T>,
    output: Output<'a, T>,
    /// A row for each sum that one vector would have, in the same order.
    sums: &'a mut [T],
    /// The room that is left for the rows of [`Target::Later`].
    later: &'a mut [T],
    /// For the outputs that are being delivered, their rows in Y and in `sums`.
    rows: [u32; MOST_SUMS],
    picks: [u32; MOST_SUMS],
}

/// How far a job has come.
struct Progress<'a> {
    job: &'a Job,
    work: Work<'a>,
    sums: u32,
    outputs: u32,
}

impl<'a, T: Scalar> Walker<'a, T> {
    pub fn new(
        layout: &'a Layout,
        input: Input<'a, T>,
        output: Output<'a, T>,
        sums: &'a mut [T],
        later: &'a mut [T],
    ) -> Self {
        Self {
            layout,
            decoder: Decoder::new(output.isa, input),
            output,
            sums,
            later,
            rows: [0; MOST_SUMS],
            picks: [0; MOST_SUMS],
        }
    }

    /// `own` is one of the assignment's threads, and no other thread runs it.
    pub fn run(&mut self, assignment: &Assignment, own: &ThreadWork) {
        let (data, mut rest) = (&self.layout.data, own.lists.work());
        for job in &own.jobs {
            let walk = &assignment.walks[job.walk as usize];
            let work = rest.take(job, walk, self.layout.outline.cell);
            let stage = job.stage.map(|number| &own.stages[number as usize][..]);
            let (mut progress, mut first_step) =
                (Progress { job, work, sums: 0, outputs: 0 }, job.steps.start as usize);
            for (index, &extent) in job.slices.clone().zip(work.extents) {
                let view = SliceView { data, walk, index: index as usize, task: None };
                let slice = JobSlice { view, first_step, extent, stage };
                match walk.fold {
                    Fold::Lanes { lanes, .. } => self.fold_lanes(&slice, lanes, &mut progress),
                    Fold::Scan { .. } | Fold::Scatter { .. } => self.fold_steps(&slice, &mut progress),
                    Fold::Mirror { hermitian, .. } => self.fold_mirror(&slice, hermitian, &mut progress),
                }
                first_step += extent.steps as usize;
            }
        }
    }

    /// Each lane stays in one row.
    fn fold_lanes(&mut self, slice: &JobSlice, lanes: usize, progress: &mut Progress) {
        let (side, group) = (self.layout.outline.cell, LANES * self.output.padded);
        if slice.extent.steps == 0 {
            self.sums[..side * group].fill(T::zero());
        }
        self.add_steps(slice, slice.steps());
        if lanes > 1 {
            for sums in self.sums.chunks_exact_mut(group).take(side) {
                self.output.isa.vectorize(JoinLanes { sums, lanes });
            }
        }
        self.deliver(side * LANES, progress);
    }

    /// A lane's row may end at any step.
    fn fold_steps(&mut self, slice: &JobSlice, progress: &mut Progress) {
        let (side, padded) = (self.layout.outline.cell, self.output.padded);
        for step in slice.steps() {
            self.add_steps(slice, step..step + 1);
            self.deliver(side * LANES, progress);
            let keep = progress.work.keeps[step - progress.job.steps.start as usize];
            for (sum, sums) in self.sums.chunks_exact_mut(padded).take(side * LANES).enumerate() {
                if keep >> (sum % LANES) & 1 == 0 {
                    sums.fill(T::zero());
                }
            }
        }
    }

    /// Each product is a sum of its own.
    fn fold_mirror(&mut self, slice: &JobSlice, hermitian: bool, progress: &mut Progress) {
        let symmetry = if hermitian { Symmetry::Hermitian } else { Symmetry::Symmetric };
        let (isa, group, rows) = (self.output.isa, LANES * self.output.padded, slice.view.owners());
        for step in slice.steps() {
            accumulate(isa, self.decoder.mirrored(slice, step), &mut self.sums[..group], true);
            accumulate(isa, self.decoder.images(slice, step, &rows, symmetry), &mut self.sums[group..2 * group], true);
            self.deliver(SUMS_PER_STEP, progress);
        }
    }

    /// Adds some steps to the sums, which start from 0 at a slice's first.
    fn add_steps(&mut self, slice: &JobSlice, steps: Range<usize>) {
        let (isa, side, group) = (self.output.isa, self.layout.outline.cell, LANES * self.output.padded);
        if side == 1 {
            for first in steps.clone().step_by(MOST_STEPS) {
                let terms = self.decoder.entries(slice, first..steps.end.min(first + MOST_STEPS));
                accumulate(isa, terms, &mut self.sums[..group], first == slice.first_step);
            }
            return;
        }
        for step in steps {
            let cells = Cells::new(slice, step, side);
            for (i, sums) in self.sums.chunks_exact_mut(group).take(side).enumerate() {
                accumulate(isa, self.decoder.cells(slice, &cells, i), sums, step == slice.first_step);
            }
        }
    }

    /// Sends on the outputs among the job's next `count` sums.
    fn deliver(&mut self, count: usize, progress: &mut Progress) {
        let Progress { job, work, sums: first_sum, outputs: first } = *progress;
        let end_sum = first_sum + count as u32;
        let end = match work.picks {
            [] => job.outputs.min(end_sum),
            picks => first + picks[first as usize..].partition_point(|&pick| pick < end_sum) as u32,
        };
        (progress.sums, progress.outputs) = (end_sum, end);

        // Both are written out, so that the loop over Y has no branches.
        let outputs = first as usize..end as usize;
        let (rows, picks) = (&mut self.rows[..outputs.len()], &mut self.picks[..outputs.len()]);
        if work.picks.is_empty() {
            count_from(0, picks);
        } else {
            for (pick, in_job) in picks.iter_mut().zip(&work.picks[outputs.clone()]) {
                *pick = in_job - first_sum;
            }
        }
        match job.first_row {
            Some(first_row) => count_from(first_row + first, rows),
            None if job.target == Target::Later => {}
            None => rows.copy_from_slice(&work.rows[outputs]),
        }
        let outputs = rows.iter().copied().zip(picks.iter().copied());
        match job.target {
            // SAFETY: the assignment gives the rows to this thread.
            Target::Store => unsafe { self.output.write(outputs, self.sums) },
            // SAFETY: likewise.
            Target::Add => unsafe { self.output.adding().write(outputs, self.sums) },
            Target::Later => {
                let padded = self.output.padded;
                for &mut pick in picks {
                    let later = self.later.split_off_mut(..padded).expect("sized for the thread");
                    later.copy_from_slice(&self.sums[pick as usize * padded..][..padded]);
                }
            }
        }
    }
}

fn count_from(first: u32, numbers: &mut [u32]) {
    for (offset, number) in numbers.iter_mut().enumerate() {
        *number = first + offset as u32;
    }
}

#[inline]
fn accumulate<T: Scalar>(isa: Isa, (addresses, values): Terms<T>, sums: &mut [T], from_zero: bool) {
    isa.vectorize(Accumulate { addresses, values, sums, from_zero });
}
