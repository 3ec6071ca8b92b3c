//! Which row of Y each of a job's sums belongs to, as they come, a slice or a step at a time.

use super::output::{Output, RowsOfY};
use crate::backend::cpu::multiplier::job::{Job, Target, Work};
use crate::codec::LANES;
use crate::matrix::Scalar;

/// Those of a slice of the largest cells.
const MOST_SUMS: usize = 8 * LANES;

/// One thread's way to Y. The assignment gives it the rows of its jobs for its own.
pub struct Delivery<'a, T> {
    output: Output<'a, T>,
    /// The room that is left for the rows of [`Target::Later`].
    later: &'a mut [T],
    /// For the outputs at hand, their rows in Y and among the sums. With lists, the loops over Y need no branches.
    rows: [u32; MOST_SUMS],
    picks: [u32; MOST_SUMS],
}

/// How many of a job's sums and outputs have been delivered.
pub struct Progress<'a> {
    job: &'a Job,
    work: Work<'a>,
    sums: u32,
    outputs: u32,
}

impl<'a> Progress<'a> {
    pub fn new(job: &'a Job, work: Work<'a>) -> Self {
        Self { job, work, sums: 0, outputs: 0 }
    }
}

impl<'a, T: Scalar> Delivery<'a, T> {
    pub fn new(output: Output<'a, T>, later: &'a mut [T]) -> Self {
        Self { output, later, rows: [0; MOST_SUMS], picks: [0; MOST_SUMS] }
    }

    /// The rows of the job's next 32 sums, if each is an output that can be written in whole registers. They then
    /// count as delivered.
    #[inline(always)]
    pub fn take_rows(&mut self, progress: &mut Progress) -> Option<RowsOfY<'_, T>> {
        let Progress { job, work, outputs: first, .. } = *progress;
        let all_are_outputs = work.picks.is_empty() && job.outputs - first >= LANES as u32;
        if !all_are_outputs || job.target == Target::Later || !self.output.takes_registers() {
            return None;
        }
        list_rows(progress, &mut self.rows[..LANES]);
        progress.sums += LANES as u32;
        progress.outputs += LANES as u32;
        // SAFETY: it takes registers, and the rows are this thread's.
        Some(unsafe { self.output_of(job).rows(self.rows.first_chunk().expect("it has more")) })
    }

    /// Sends on the outputs among the job's next `count` sums.
    pub fn deliver(&mut self, sums: &[T], count: usize, progress: &mut Progress) {
        let Progress { job, work, sums: first_sum, outputs: first } = *progress;
        let (output, end_sum) = (self.output_of(job), first_sum + count as u32);
        let outputs = match work.picks {
            [] => (job.outputs.min(end_sum) - first) as usize,
            picks => picks[first as usize..].partition_point(|&pick| pick < end_sum),
        };
        let (rows, picks) = (&mut self.rows[..outputs], &mut self.picks[..outputs]);
        if work.picks.is_empty() {
            count_from(0, picks);
        } else {
            for (pick, in_job) in picks.iter_mut().zip(&work.picks[first as usize..]) {
                *pick = in_job - first_sum;
            }
        }

        if job.target == Target::Later {
            for &mut pick in picks {
                let later = self.later.split_off_mut(..output.padded).expect("sized for the thread");
                later.copy_from_slice(&sums[pick as usize * output.padded..][..output.padded]);
            }
        } else {
            list_rows(progress, rows);
            // SAFETY: the rows are this thread's.
            unsafe { output.write(rows.iter().copied().zip(picks.iter().copied()), sums) };
        }
        (progress.sums, progress.outputs) = (end_sum, first + outputs as u32);
    }

    #[inline(always)]
    fn output_of(&self, job: &Job) -> Output<'a, T> {
        if job.target == Target::Store { self.output } else { self.output.adding() }
    }
}

/// The rows of a job's next outputs.
#[inline(always)]
fn list_rows(&Progress { job, work, outputs: first, .. }: &Progress, rows: &mut [u32]) {
    match job.first_row {
        Some(first_row) => count_from(first_row + first, rows),
        None => rows.copy_from_slice(&work.rows[first as usize..][..rows.len()]),
    }
}

#[inline(always)]
fn count_from(first: u32, numbers: &mut [u32]) {
    for (offset, number) in numbers.iter_mut().enumerate() {
        *number = first + offset as u32;
    }
}
