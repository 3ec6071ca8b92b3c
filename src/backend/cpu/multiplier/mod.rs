//! y = α·A·x + β·y from a layout: each thread sums its slices and delivers their sums.

mod assignment;
mod job;
mod loops;
mod mirror;
mod operands;
mod plain;
mod registers;
mod several;
mod simd;
#[cfg(test)]
mod tests;

use std::sync::{Arc, Mutex};

use itertools::Itertools;

use self::assignment::{Assignment, ThreadWork};
use self::job::{Call, Job, Target};
pub use self::registers::Isa;
pub use self::several::Operands;
use self::several::Several;
use self::simd::Loop;
use super::pool::Pool;
use super::rows::Rows;
use crate::codec::LANES;
use crate::codec::memory::reserve_items;
use crate::graph::{Schedule, ScheduleKind};
use crate::layout::{Fold, Layout, Origins, Refusal};
use crate::matrix::{Scalar, Vectors};

/// A layout that is ready to multiply.
pub struct Multiplier<T> {
    layout: Arc<Layout>,
    assignment: Assignment,
    /// For each walk.
    loops: Vec<Option<Loop<T>>>,
    /// For each thread.
    scratch: Vec<Mutex<Scratch<T>>>,
    several: Several,
}

#[repr(align(128))]
struct Scratch<T> {
    staged: Vec<T>,
    values: Vec<T>,
    sums: Vec<T>,
    later: Vec<T>,
}

impl<T: Scalar> Multiplier<T> {
    /// Of the schedule only `grid` counts: the most threads to use.
    pub fn new(layout: Arc<Layout>, schedule: &Schedule, threads: usize, isa: Isa) -> Result<Self, Refusal> {
        assert_eq!(layout.outline.scalar, T::KIND);
        let threads = match schedule.kind {
            ScheduleKind::Fused { grid: Some(grid), .. } | ScheduleKind::Queue { grid, .. } => {
                threads.min(grid as usize)
            }
            ScheduleKind::Fused { grid: None, .. } | ScheduleKind::Streams => threads,
        };
        let (side, assignment) = (layout.outline.cell, Assignment::new(&layout, threads)?);
        let loops = assignment.walks.iter().map(|walk| Loop::new(isa, walk, side, &layout.data)).collect();
        let several = Several::new(isa, assignment.threads.len());
        let mut multiplier = Self { layout, assignment, loops, scratch: Vec::new(), several };
        multiplier.scratch = multiplier.allocate_scratch()?;
        Ok(multiplier)
    }

    /// Gives each thread's buffers all the room that a product will need.
    fn allocate_scratch(&self) -> Result<Vec<Mutex<Scratch<T>>>, Refusal> {
        let side = self.layout.outline.cell;
        let (mut all, mut reserved) = (Vec::new(), Vec::new());
        for work in &self.assignment.threads {
            let (mut sums, mut values) = (0, side * side * LANES);
            for job in &work.jobs {
                sums = sums.max(job.sums(&self.assignment.walks[job.walk as usize], side));
                if self.loops[job.walk as usize].as_ref().is_some_and(Loop::decodes_values) {
                    values = values.max(job.steps.len() * side * side * LANES);
                }
            }
            let staged = side * work.stages.iter().map(Vec::len).max().unwrap_or(0);
            let sizes = [staged, values, sums, work.later.len()];
            reserved.push(reserve_items::<T>(sizes.iter().sum())?);
            let [staged, values, sums, later] = sizes.map(Vec::with_capacity);
            all.push(Mutex::new(Scratch { staged, values, sums, later }));
        }
        Ok(all)
    }

    pub fn threads(&self) -> usize {
        self.assignment.threads.len()
    }

    pub fn layout(&self) -> &Arc<Layout> {
        &self.layout
    }

    /// Takes new values in place. If others hold the layout too, it is copied first, and they keep the old values.
    ///
    /// The jobs and loops stay valid: they name arrays by number, and copy values only of codecs, which have no origins.
    pub fn set_values(&mut self, pool: &Pool, origins: &Origins, values: &[T], conjugate: bool) {
        let threads = self.threads();
        origins.gather(values, conjugate, Arc::make_mut(&mut self.layout), threads, |work| pool.run(threads, work));
    }

    /// Allocates what a product with these vectors needs, unless it has done so before.
    pub fn prepare(&mut self, vectors: Vectors) -> Result<(), Refusal> {
        if vectors.is_one() {
            return Ok(());
        }
        self.several.prepare::<T>(&self.layout.outline, &self.assignment, vectors)
    }

    /// The vectors must have been prepared. When β is 0, Y is not read.
    pub fn multiply(&mut self, pool: &Pool, operands: Operands<T>) {
        if operands.vectors.is_one() {
            self.multiply_one(pool, operands.x, operands.y, operands.alpha, operands.beta);
        } else {
            self.several.multiply(&self.layout, &self.assignment, pool, operands);
        }
    }

    fn multiply_one(&mut self, pool: &Pool, x: &[T], y: &mut [T], alpha: T, beta: T) {
        assert_eq!((y.len(), x.len()), (self.layout.outline.rows, self.layout.outline.cols));
        let rows = Rows::new(y);
        pool.run(self.threads(), &|thread| {
            let mut scratch = self.scratch[thread].lock().expect("no product panicked");
            self.run(&self.assignment.threads[thread], &mut scratch, x, Output { y: &rows, alpha, beta });
        });
        for (own, scratch) in self.assignment.threads.iter().zip(&mut self.scratch) {
            // Reading the scratch of a thread that has left no sums would cost a cache miss.
            if own.later.is_empty() {
                continue;
            }
            for (&row, &sum) in own.later.iter().zip_eq(&scratch.get_mut().expect("no product panicked").later) {
                y[row as usize] += alpha * sum;
            }
        }
    }

    fn run(&self, own: &ThreadWork, scratch: &mut Scratch<T>, x: &[T], output: Output<T>) {
        let (data, side) = (&self.layout.data, self.layout.outline.cell);
        let Scratch { staged, values, sums, later } = scratch;
        let (mut rest, mut last_stage) = (own.lists.work(), None);
        later.clear();
        output.prepare(own);
        for job in &own.jobs {
            if let Some(number) = job.stage
                && job.stage != last_stage
            {
                last_stage = job.stage;
                stage(x, &own.stages[number as usize], side, staged);
            }
            let walk = &self.assignment.walks[job.walk as usize];
            let (work, count) = (rest.take(job, walk, side), job.sums(walk, side));
            let call = Call { data, walk, job, work, x: if job.stage.is_some() { staged } else { x } };
            sums.resize(sums.len().max(count), T::zero());
            let sums = &mut sums[..count];
            // SAFETY: the call comes from one assignment, and `multiply_one` has checked the length of x.
            if !self.loops[job.walk as usize].as_ref().is_some_and(|simd| unsafe { simd.sum(&call, values, sums) }) {
                match walk.fold {
                    Fold::Mirror { hermitian, .. } => {
                        mirror::sum(data, walk, job.slices.clone(), hermitian, call.x, sums)
                    }
                    _ => plain::sum(&call, side, values, sums),
                }
            }
            if let Fold::Lanes { lanes: lanes @ 2.., .. } = walk.fold {
                for sums in sums.as_chunks_mut().0 {
                    join_lanes(sums, lanes);
                }
            }
            match work.picks {
                [] => output.deliver(job, work.rows, sums[..job.outputs as usize].iter().copied(), later),
                picks => output.deliver(job, work.rows, picks.iter().map(|&pick| sums[pick as usize]), later),
            }
        }
    }
}

/// Copies the x of some columns of cells. What overhangs x is 0.
fn stage<T: Scalar>(x: &[T], cols: &[u32], side: usize, staged: &mut Vec<T>) {
    staged.clear();
    if side == 1 {
        return staged.extend(cols.iter().map(|&col| x[col as usize]));
    }
    let cells = cols.iter().flat_map(|&col| col as usize * side..(col as usize + 1) * side);
    staged.extend(cells.map(|col| x.get(col).copied().unwrap_or_default()));
}

/// Leaves the sum of each `lanes` neighbours at the front.
fn join_lanes<T: Scalar>(sums: &mut [T; LANES], lanes: usize) {
    for _ in 0..lanes.ilog2() {
        let pairs: [T; LANES / 2] = std::array::from_fn(|k| sums[2 * k] + sums[2 * k + 1]);
        sums[..LANES / 2].copy_from_slice(&pairs);
    }
}

/// One thread's way to y. The assignment gives it every row that it touches for its own.
#[derive(Clone, Copy)]
struct Output<'a, T> {
    y: &'a Rows<'a, T>,
    alpha: T,
    beta: T,
}

impl<T: Scalar> Output<'_, T> {
    fn prepare(self, own: &ThreadWork) {
        for rows in &own.prepared {
            // SAFETY: the rows are this thread's.
            let y = unsafe { self.y.part(rows.clone()) };
            if self.beta.is_zero() {
                y.fill(T::zero());
            } else {
                for y in y {
                    *y *= self.beta;
                }
            }
        }
    }

    #[inline(always)]
    fn deliver(self, job: &Job, rows: &[u32], sums: impl Iterator<Item = T>, later: &mut Vec<T>) {
        let Self { alpha, beta, .. } = self;
        match job.target {
            Target::Store if beta.is_zero() => self.write(job, rows, sums, |y, sum| *y = alpha * sum),
            Target::Store => self.write(job, rows, sums, |y, sum| *y = alpha * sum + beta * *y),
            Target::Add => self.write(job, rows, sums, |y, sum| *y += alpha * sum),
            Target::Later => later.extend(sums),
        }
    }

    #[inline(always)]
    fn write(self, job: &Job, rows: &[u32], sums: impl Iterator<Item = T>, put: impl Fn(&mut T, T)) {
        let y = *self.y;
        // SAFETY: the rows are this thread's.
        let part = |first: u32, count: u32| unsafe { y.part(first as usize..first as usize + count as usize) };
        match job.first_row {
            Some(first) => {
                for (y, sum) in part(first, job.outputs).iter_mut().zip(sums) {
                    put(y, sum);
                }
            }
            None => {
                for (&row, sum) in rows.iter().zip(sums) {
                    put(&mut part(row, 1)[0], sum);
                }
            }
        }
    }
}
