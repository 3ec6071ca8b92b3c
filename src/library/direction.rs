//! A, its transpose or its adjoint: planned, packed and loaded.

use std::time::Instant;

use rayon::ThreadPool;

use super::{Error, Number, Op, Options, Plan, Report};
use crate::backend::{Executable, Machine};
use crate::graph::Graph;
use crate::matrix::{Matrix, SharedMatrix};
use crate::plan::{PlanOrGraph, Problem, Target, Updates, Values};
use crate::planner::{Input, Interrupt, Observer, Planner, PlannerError, Progress, Provenance, TICK};
use crate::report;
use crate::stopwatch::Stopwatch;

pub(super) struct Direction<T> {
    pub op: Op,
    pub plan: Plan,
    /// The plan's graph, or the default one that took its place.
    pub graph: Graph,
    pub report: Option<Report>,
    pub executable: Executable<T>,
    /// Whether the executable holds the random values that it was timed with, and still needs the matrix's own.
    pub holds_random_values: bool,
    /// Whether the executable was loaded with its origins.
    pub has_origins: bool,
}

/// Where a direction's plan comes from.
#[derive(Clone, Copy)]
pub(super) enum PlanSource<'a> {
    Given(&'a Plan),
    Search,
    /// The cache, or else a guess.
    Guess,
}

/// Makes the directions of one matrix.
pub(super) struct Maker<'a, T> {
    pub matrix: &'a Matrix<T>,
    pub machine: &'a Machine,
    pub options: &'a Options,
    pub pool: &'a ThreadPool,
    /// For A itself, if their order is known.
    pub updates: Option<Updates<'a>>,
    pub stopwatch: &'a Stopwatch,
    pub notes: &'a mut Vec<String>,
}

impl<T: Number> Maker<'_, T> {
    pub fn make(&mut self, op: Op, source: PlanSource) -> Result<Direction<T>, Error> {
        let Self { matrix, machine, options, pool, updates, stopwatch, .. } = *self;
        let transpose = op != Op::Plain;
        let matrix = if transpose { pool.install(|| matrix.transpose()) } else { matrix.clone() };
        let problem = options.demands.problem::<T>(transpose);
        // A search gets the values as they are, to report how much rounding changes them.
        let mut rounded = matrix.clone();
        pool.install(|| rounded.round_to(problem.stored)).map_err(|it| Error::overflow(it.before(transpose)))?;
        let target = Target {
            conjugate: op.conjugates::<T>(),
            vectors: problem.vectors,
            deterministic: problem.deterministic,
            updates: updates.filter(|_| !transpose),
            stopwatch: Some(stopwatch),
            ..Target::new(&rounded)
        };
        let name = format!("{} × {}", matrix.rows(), matrix.cols());
        let direction = |plan: Plan, graph, executable| Direction {
            op,
            plan,
            graph,
            report: None,
            executable,
            holds_random_values: false,
            has_origins: target.updates.is_some(),
        };
        match source {
            PlanSource::Given(plan) => {
                let (graph, executable) = self.load(PlanOrGraph::Plan(plan.0.clone()), &target)?;
                Ok(direction(plan.clone(), graph, executable))
            }
            PlanSource::Guess => {
                let guessed = pool.install(|| options.planner.guess(machine, &target, problem, name));
                let (plan, executable) = guessed.map_err(Error::build)?;
                Ok(direction(Plan(plan.clone()), plan.graph, executable))
            }
            PlanSource::Search => {
                let (report, winner) = self.search(&matrix, problem, name)?;
                stopwatch.lap("plan");
                self.notes.extend(report.warnings.clone());
                let (plan, is_random) = (Plan(report.plan.clone()), problem.values == Values::Random);
                let found = match winner {
                    // A search sees the transpose, whose own values are not those of a complex adjoint.
                    Some(winner) if is_random || !target.conjugate => Direction {
                        holds_random_values: is_random,
                        has_origins: false,
                        ..direction(plan, report.best.graph.clone(), winner)
                    },
                    _ => {
                        drop(winner);
                        let (graph, executable) = self.load(PlanOrGraph::Graph(report.best.graph.clone()), &target)?;
                        direction(plan, graph, executable)
                    }
                };
                Ok(Direction { report: options.planner.with_anatomy.then_some(Report(report)), ..found })
            }
        }
    }

    fn load(&mut self, plan: PlanOrGraph, target: &Target<T>) -> Result<(Graph, Executable<T>), Error> {
        let (machine, compiler, notes) = (self.machine, self.options.planner.compiler(self.machine), &mut *self.notes);
        self.pool.install(|| plan.load(target, machine, &compiler, |note| notes.push(note))).map_err(Error::build)
    }

    /// A search in this process also gives its winner, loaded.
    fn search(
        &mut self,
        matrix: &Matrix<T>,
        problem: Problem,
        name: String,
    ) -> Result<(report::Report, Option<Executable<T>>), Error> {
        let Self { machine, options, pool, .. } = *self;
        let provenance = Provenance { name, transpose: problem.transpose, ..Provenance::default() };
        let mut observer = Caller { options, notes: self.notes, told: None };
        let Some(worker) = &options.worker else {
            let found = options.planner.run_here(pool, machine, matrix, (problem, provenance), &mut observer);
            return found.map(|(report, winner)| (report, Some(winner))).map_err(Error::planner);
        };
        let threads = Some(pool.current_num_threads());
        let planner = Planner { device: machine.choice(), threads, ..options.planner.clone() };
        let shared = SharedMatrix::new(matrix).map_err(|why| Error::Device(format!("{why}, to share the matrix")))?;
        let report =
            planner.run_in_worker(worker, Input::SharedMemory(shared, provenance), options.demands, &mut observer);
        Ok((report.map_err(Error::planner)?, None))
    }
}

/// The program that asked for a search.
struct Caller<'a> {
    options: &'a Options,
    notes: &'a mut Vec<String>,
    /// When it last heard of the progress, and how many candidates had been tried then.
    told: Option<(Instant, usize)>,
}

impl Observer for Caller<'_> {
    fn note(&mut self, note: String) {
        self.notes.push(note);
    }

    fn poll(&mut self, progress: &Progress) -> Result<Interrupt, PlannerError> {
        if let Some(callback) = &self.options.progress
            && self.told.is_none_or(|(when, tried)| when.elapsed() >= TICK || tried != progress.tried)
        {
            (callback.0)(progress);
            self.told = Some((Instant::now(), progress.tried));
        }
        Ok(self.options.cancel.interrupt())
    }
}
