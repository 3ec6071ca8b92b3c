//! One task on one matrix, from the matrix in memory to the report. It runs in its caller's process.
//!
//! The [`search`](crate::search) says what to try, the builder packs and compiles it, and the benchmarker checks and
//! times it. A fault of the device ends a job with an error; another process can go on from its [`Checkpoint`].

use std::thread::Scope;
use std::time::Duration;

use super::benchmarker::Benchmarker;
use super::budget::{Budget, Clock};
use super::builder::{Builder, Pools};
use super::checkpoint::Checkpoint;
use super::evaluator::{DeviceEvaluator, Pending};
use super::events::{Event, Monitor};
use super::inject::is_noisy;
use super::memory::Memory;
use super::preparer::Preparer;
use super::pruning::{self, Roofline};
use super::reporting::Findings;
use super::task::{self, Search};
use super::trial_log::TrialLog;
use super::{Planner, PlannerError, Provenance, Task, cached, limits_of, variables};
use crate::backend::{Compiler, DeviceKind, Executable, Machine, Testbed};
use crate::matrix::{Features, Matrix, Scalar};
use crate::measure::Harness;
use crate::plan::{Problem, Values};
use crate::predict::Menu;
use crate::report::{MatrixInfo, Report};
use crate::search::{Space, Strategies};

pub struct Job<'a> {
    pub planner: &'a Planner,
    pub machine: &'a Machine,
    pub compiler: Compiler,
    pub problem: Problem,
    pub provenance: Provenance,
    pub monitor: Monitor<'a>,
    pub checkpoint: Checkpoint,
}

impl Job<'_> {
    /// Candidates may still be packed and compiled on threads of `scope` when this returns.
    pub fn run<'scope, T: Scalar>(
        mut self,
        mut matrix: Matrix<T>,
        scope: &'scope Scope<'scope, '_>,
    ) -> Result<(Report, Executable<T>), PlannerError> {
        let clock = Clock::start(self.checkpoint.spent);
        let Self { planner, machine, problem, monitor, .. } = self;
        let device = machine.device();
        let info = self.describe(&matrix);
        monitor.tell(Event::Began(info.fingerprint.clone()));
        let rounding = matrix.round_to(problem.stored).map_err(|overflow| overflow.before(problem.transpose))?;
        let matrix = problem.values.timed(matrix);
        let fingerprint = match problem.values {
            Values::File if problem.stored.is_none() => info.fingerprint.clone(),
            values => values.fingerprint(&matrix),
        };
        let variables = variables(&matrix, Features::of(&matrix), problem, limits_of(device));
        let cache = planner.cache();
        self.compiler.cache = cache.clone().map(|cache| cache as _);

        let testbed = self.machine.testbed(&matrix, problem.vectors)?;
        let mut evaluator = self.evaluator(&*testbed, &matrix, clock, scope)?;
        let (mut strategies_name, mut entry, mut earlier) = (None, None, None);
        let ending = match &planner.task {
            Task::Graphs(graphs) => task::time_graphs(graphs, &self.checkpoint, &mut evaluator)?,
            Task::Plan(plan) => {
                if let Some(mismatch) = plan.mismatch(&matrix, problem.vectors, Some(device)) {
                    monitor.note(mismatch);
                }
                task::time_plan(&plan.graph, &self.checkpoint, &mut evaluator)?
            }
            Task::Search { strategies, budget } => {
                let own = Strategies::for_device(device.kind, problem.vectors);
                let strategies = strategies.clone().unwrap_or_else(|| own.clone());
                // Whoever names other strategies wants no graph from outside them.
                let predicted = (strategies == own).then(|| Menu::new(device.kind, &variables).for_search()).flatten();
                let space = Space::new(&strategies, &variables)?;
                if !strategies.is_built_in() && self.checkpoint.is_start() {
                    for error in space.errors() {
                        monitor.note(format!("some combinations are left out: {error}"));
                    }
                }
                entry = cache.clone().map(|cache| cached::entry(cache, problem, device, &strategies, &fingerprint));
                earlier = entry.as_ref().and_then(|entry| entry.winner());
                strategies_name = Some(strategies.name);
                let (features, checkpoint, seed) = (&variables.features, &self.checkpoint, planner.seed);
                let (entry, cached) = (entry.as_ref(), earlier.as_ref());
                Search { space, features, predicted, budget: *budget, seed, checkpoint, entry, cached }
                    .run(&mut evaluator)?
            }
        };

        let winner = evaluator.choose_winner()?;
        let disturbance = evaluator.benchmarker.harness.disturbance(winner.measured);
        let is_severe = disturbance.as_ref().is_some_and(|disturbance| disturbance.is_severe);
        let disturbed = is_noisy(&winner.graph, &self.planner.injections).unwrap_or(is_severe);
        let findings = Findings {
            info,
            rounding,
            variables,
            fingerprint,
            strategies: strategies_name,
            ending,
            disturbance,
            clock,
        };
        let mut report = findings.report(&self, &matrix, &winner, &mut evaluator, &*testbed);
        if let Some(entry) = entry.filter(|_| !ending.cached) {
            cached::save(&entry, earlier.as_ref(), problem, &report, disturbed);
        }
        for note in cache.iter().flat_map(|cache| cache.take_notes()) {
            monitor.note(note);
        }
        report.tuning_s = clock.elapsed().as_secs_f64();
        Ok((report, winner.executable))
    }

    fn describe<T: Scalar>(&self, matrix: &Matrix<T>) -> MatrixInfo {
        let Provenance { name, assumed, .. } = self.provenance.clone();
        let (rows, cols, nnz) = (matrix.rows(), matrix.cols(), matrix.nnz());
        MatrixInfo { name, rows, cols, nnz, fingerprint: matrix.fingerprint().to_string(), assumed }
    }

    fn evaluator<'e, 'scope, T: Scalar>(
        &'e self,
        testbed: &'e dyn Testbed<T>,
        matrix: &'e Matrix<T>,
        clock: Clock,
        scope: &'scope Scope<'scope, '_>,
    ) -> Result<DeviceEvaluator<'e, T>, PlannerError> {
        let Self { planner, machine, problem, monitor, .. } = *self;
        let device = machine.device();
        let host_bytes = crate::host::free_bytes().saturating_sub(Harness::bytes(matrix));
        let memory = Memory::new(matrix, problem.vectors, device, host_bytes);
        // On a CPU, work in the background would spoil the times.
        let pools = if device.kind == DeviceKind::Cuda || planner.overlap { Pools::new(scope) } else { None };
        let injections = &planner.injections;
        let builder = Builder::new(Preparer::new(matrix, self.compiler.clone(), memory, problem, injections), pools);
        let harness = Harness::new(testbed, matrix, problem.vectors, problem.cache, planner.seed)?;
        let mut benchmarker =
            Benchmarker::new(testbed, harness, matrix, problem.vectors, memory.spare_layouts(), monitor, injections);

        let lost = &self.checkpoint.lost_baselines;
        benchmarker.skipped.clone_from(lost);
        let mut waiting_baselines = testbed.baselines();
        waiting_baselines.retain(|name| lost.iter().all(|lost| lost.name != *name));
        let limit = if self.checkpoint.must_end() { Some(Duration::ZERO) } else { planner.task.budget() };
        Ok(DeviceEvaluator {
            monitor,
            log: TrialLog::new(monitor, clock),
            benchmarker,
            roofline: Roofline::new(testbed, device, pruning::vector_bytes(matrix, problem.vectors)),
            builder,
            budget: Budget::new(clock, limit),
            require_all: !matches!(planner.task, Task::Search { .. }),
            waiting_baselines,
            pending: Pending::default(),
        })
    }
}
