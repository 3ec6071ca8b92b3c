//! One thread's jobs. It sums a slice or a step at a time, and sends those sums on while they are in L1.

use super::delivery::{Delivery, Progress};
use super::input::Input;
use super::output::Output;
use super::sums::{Accumulate, JoinLanes};
use super::terms::{Cells, Codes, Decoded, Decoder, JobSlice, MOST_STEPS};
use crate::backend::cpu::multiplier::assignment::{Assignment, ThreadWork};
use crate::backend::cpu::multiplier::mirror::SUMS_PER_STEP;
use crate::backend::cpu::multiplier::registers::Isa;
use crate::codec::LANES;
use crate::layout::{Fold, Layout, SliceView};
use crate::matrix::{Scalar, Symmetry};

pub struct Walker<'a, T> {
    layout: &'a Layout,
    isa: Isa,
    decoder: Decoder<'a, T>,
    delivery: Delivery<'a, T>,
    /// A row of `padded` numbers for each sum that one vector would have, in the same order.
    sums: &'a mut [T],
    padded: usize,
}

impl<'a, T: Scalar> Walker<'a, T> {
    pub fn new(
        layout: &'a Layout,
        input: Input<'a, T>,
        output: Output<'a, T>,
        sums: &'a mut [T],
        later: &'a mut [T],
    ) -> Self {
        let Output { isa, padded, .. } = output;
        Self { layout, isa, decoder: Decoder::new(isa, input), delivery: Delivery::new(output, later), sums, padded }
    }

    /// `own` is one of the assignment's threads, and no other thread runs it.
    pub fn run(&mut self, assignment: &Assignment, own: &ThreadWork) {
        let (data, side, mut rest) = (&self.layout.data, self.layout.outline.cell, own.lists.work());
        for job in &own.jobs {
            let walk = &assignment.walks[job.walk as usize];
            let work = rest.take(job, walk, side);
            let stage = job.stage.map(|number| &own.stages[number as usize][..]);
            let (codes, mut progress) = (self.decoder.codes(data, walk, job), Progress::new(job, work));
            let (mut first_step, mut masks) = (job.steps.start as usize, work.masks);
            for (index, &extent) in job.slices.clone().zip(work.extents) {
                let view = SliceView { data, walk, index: index as usize, task: None };
                let masks = masks.split_off(..(extent.steps - extent.full) as usize).expect("the lists are this job's");
                let slice = JobSlice { view, first_step, extent, masks, stage };
                match walk.fold {
                    Fold::Lanes { lanes, .. } if side == 1 => self.fold_entries(&slice, codes, lanes, &mut progress),
                    Fold::Lanes { lanes, .. } => self.fold_cells(&slice, lanes, &mut progress),
                    Fold::Scan { .. } | Fold::Scatter { .. } => {
                        self.fold_steps(&slice, &work.keeps[first_step - job.steps.start as usize..], &mut progress);
                    }
                    Fold::Mirror { hermitian, .. } => self.fold_mirror(&slice, hermitian, &mut progress),
                }
                first_step += extent.steps as usize;
            }
        }
    }

    /// Each lane stays in one row.
    #[inline(always)]
    fn fold_entries(&mut self, slice: &JobSlice, codes: Codes, lanes: usize, progress: &mut Progress) {
        let (isa, decoder, all_steps) = (self.isa, &mut self.decoder, slice.steps());
        let (sums, y) = (&mut self.sums[..LANES * self.padded], self.delivery.take_rows(progress));
        // A slice with no steps still has its sums, which are 0.
        for chunk in 0..all_steps.len().div_ceil(MOST_STEPS).max(1) {
            let first = all_steps.start + chunk * MOST_STEPS;
            let steps = first..all_steps.end.min(first + MOST_STEPS);
            let (from_zero, y) = (chunk == 0, y.as_ref().filter(|_| steps.end == all_steps.end));
            match codes {
                Codes::Short(codes) => {
                    isa.vectorize(Accumulate { terms: decoder.coded(slice, codes, steps), sums, from_zero, y })
                }
                Codes::Long(codes) => {
                    isa.vectorize(Accumulate { terms: decoder.coded(slice, codes, steps), sums, from_zero, y })
                }
                Codes::Other => isa.vectorize(Accumulate { terms: decoder.entries(slice, steps), sums, from_zero, y }),
            }
        }
        if y.is_none() {
            self.join_and_deliver(lanes, progress);
        }
    }

    /// Each lane stays in one row of cells.
    fn fold_cells(&mut self, slice: &JobSlice, lanes: usize, progress: &mut Progress) {
        if slice.extent.steps == 0 {
            self.sums[..self.layout.outline.cell * LANES * self.padded].fill(T::zero());
        }
        for step in slice.steps() {
            self.add_step(slice, step);
        }
        self.join_and_deliver(lanes, progress);
    }

    /// A lane's row may end at any step. `keeps` starts with those of the slice.
    fn fold_steps(&mut self, slice: &JobSlice, keeps: &[u32], progress: &mut Progress) {
        let count = self.layout.outline.cell * LANES;
        for (step, keep) in slice.steps().zip(keeps) {
            self.add_step(slice, step);
            self.delivery.deliver(self.sums, count, progress);
            for (sum, sums) in self.sums.chunks_exact_mut(self.padded).take(count).enumerate() {
                if keep >> (sum % LANES) & 1 == 0 {
                    sums.fill(T::zero());
                }
            }
        }
    }

    /// Each product is a sum of its own.
    fn fold_mirror(&mut self, slice: &JobSlice, hermitian: bool, progress: &mut Progress) {
        let symmetry = if hermitian { Symmetry::Hermitian } else { Symmetry::Symmetric };
        let (isa, len, rows) = (self.isa, LANES * self.padded, slice.view.owners());
        for step in slice.steps() {
            accumulate(isa, self.decoder.mirrored(slice, step), &mut self.sums[..len], true);
            accumulate(isa, self.decoder.images(slice, step, &rows, symmetry), &mut self.sums[len..2 * len], true);
            self.delivery.deliver(self.sums, SUMS_PER_STEP, progress);
        }
    }

    /// Adds a step to the sums, which start from 0 at a slice's first.
    fn add_step(&mut self, slice: &JobSlice, step: usize) {
        let (isa, side, len) = (self.isa, self.layout.outline.cell, LANES * self.padded);
        let from_zero = step == slice.first_step;
        if side == 1 {
            return accumulate(isa, self.decoder.entries(slice, step..step + 1), &mut self.sums[..len], from_zero);
        }
        let cells = Cells::new(slice, step, side);
        for (i, sums) in self.sums.chunks_exact_mut(len).take(side).enumerate() {
            accumulate(isa, self.decoder.cells(slice, &cells, i), sums, from_zero);
        }
    }

    /// Ends a slice whose rows have `lanes` lanes each.
    fn join_and_deliver(&mut self, lanes: usize, progress: &mut Progress) {
        let side = self.layout.outline.cell;
        if lanes > 1 {
            for sums in self.sums.chunks_exact_mut(LANES * self.padded).take(side) {
                self.isa.vectorize(JoinLanes { sums, lanes });
            }
        }
        self.delivery.deliver(self.sums, side * LANES, progress);
    }
}

#[inline]
fn accumulate<T: Scalar>(isa: Isa, terms: Decoded<T>, sums: &mut [T], from_zero: bool) {
    isa.vectorize(Accumulate { terms, sums, from_zero, y: None });
}
