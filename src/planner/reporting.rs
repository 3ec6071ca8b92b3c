//! Puts a job's findings into its report.

use itertools::Itertools;

use super::benchmarker::Winner;
use super::budget::Clock;
use super::evaluator::DeviceEvaluator;
use super::job::Job;
use super::pruning::Roofline;
use super::task::{Ending, Task};
use crate::backend::{CacheMode, Testbed};
use crate::matrix::{Matrix, Rounding, Scalar};
use crate::measure::Disturbance;
use crate::plan::{Plan, Problem};
use crate::report::{Anatomy, Best, MatrixInfo, Report, Status, Trial};
use crate::search::Variables;

/// No clock tells shorter times apart, and the rates of an empty product must stay finite.
const INSTANT_US: f64 = 1e-3;

pub struct Findings {
    pub info: MatrixInfo,
    pub rounding: Option<Rounding>,
    pub variables: Variables,
    /// Of what the plan depends on.
    pub fingerprint: String,
    pub strategies: Option<String>,
    pub ending: Ending,
    pub disturbance: Option<Disturbance>,
    pub clock: Clock,
}

impl Findings {
    pub fn report<T: Scalar>(
        self,
        job: &Job,
        matrix: &Matrix<T>,
        winner: &Winner<T>,
        evaluator: &mut DeviceEvaluator<T>,
        testbed: &dyn Testbed<T>,
    ) -> Report {
        let Job { planner, problem, .. } = *job;
        let device = job.machine.device();
        let mut plan = Plan::new(winner.graph.clone(), problem, self.info.name.clone(), self.fingerprint, device);
        if matches!(&planner.task, Task::Plan(timed) if timed.predicted) {
            plan = plan.predicted();
        }
        let mut anatomy = None;
        if planner.with_anatomy {
            anatomy = Anatomy::new(&plan, winner.executable.outline(), matrix.pattern());
        }
        let best = best(matrix, winner, problem, &mut evaluator.roofline);
        let (benchmarker, candidates) = (&evaluator.benchmarker, evaluator.log.trials().collect_vec());
        let mut warnings = Vec::from_iter(self.disturbance.map(|disturbance| disturbance.warning));
        warnings.extend(benchmarker.harness.unchecked_rows());
        warnings.extend(benchmarker.harness.weakly_checked_rows());
        warnings.extend(alarms(&candidates));
        warnings.extend(testbed.newer_baselines());
        let baseline_us = benchmarker.baselines.first().map(|baseline| baseline.time_us);
        let saving_s = baseline_us.map(|time_us| (time_us - best.time_us) / 1e6).filter(|&saving_s| saving_s > 0.0);
        let tuning_s = self.clock.elapsed().as_secs_f64();
        Report {
            schema_version: plan.schema_version,
            version: plan.tuned_for.version.clone(),
            matrix: self.info,
            device: device.clone(),
            precision: plan.precision,
            stored: plan.stored,
            rounding: self.rounding,
            values: plan.values,
            vectors: plan.vectors,
            order: plan.order,
            transpose: plan.transpose,
            cache: plan.cache,
            deterministic: plan.deterministic,
            seed: planner.seed,
            budget_s: planner.task.budget().map(|budget| budget.as_secs_f64()),
            strategies: self.strategies,
            baselines: benchmarker.baselines.clone(),
            baselines_skipped: benchmarker.skipped.clone(),
            speedup: baseline_us.map(|time_us| time_us / best.time_us),
            pays_off_after: saving_s.map(|saving_s| (tuning_s / saving_s).ceil() as u64),
            best,
            cached: self.ending.cached,
            complete: self.ending.complete,
            interrupted: job.monitor.is_interrupted(),
            tuning_s,
            read_s: job.provenance.read_time.as_secs_f64(),
            warnings,
            plan,
            variables: self.variables,
            candidates,
            anatomy,
            batch: None,
        }
    }
}

fn best<T: Scalar>(matrix: &Matrix<T>, winner: &Winner<T>, problem: Problem, roofline: &mut Roofline<T>) -> Best {
    let (measured, outline) = (winner.measured, winner.executable.outline());
    let time_us = measured.time_us.max(INSTANT_US);
    let vectors = problem.vectors.count();
    let bytes = winner.layout_bytes + (matrix.rows() + matrix.cols()) * vectors * size_of::<T>();
    let flops = (matrix.nnz() * vectors) as f64 * if T::KIND.is_complex() { 8.0 } else { 2.0 };
    let bandwidth = roofline.bytes_per_us(if problem.cache == CacheMode::Cold { usize::MAX } else { bytes });
    Best {
        graph: winner.graph.clone(),
        description: winner.graph.describe_along(&outline.paths()),
        time_us,
        spread: measured.spread,
        gflops: flops / time_us / 1e3,
        max_error: measured.max_error,
        bytes,
        gb_per_s: bytes as f64 / time_us / 1e3,
        bandwidth_share: bandwidth.map(|bandwidth| bytes as f64 / time_us / bandwidth),
        pack_s: winner.pack_time.as_secs_f64(),
        deterministic: outline.is_deterministic(),
        uses_values: outline.uses_values(),
    }
}

/// A warning for the candidates that were wrong, and one for those that failed.
fn alarms(trials: &[Trial]) -> impl Iterator<Item = String> {
    let kinds = [
        (Status::Wrong, "gave a WRONG RESULT and could not win. This is a bug in spmv-tune; please report it"),
        (Status::Failed, "failed, and the search went on"),
    ];
    kinds.into_iter().filter_map(move |(status, what)| {
        let first = trials.iter().find(|trial| trial.status == status)?;
        let (count, reason) = (trials.iter().filter(|trial| trial.status == status).count(), first.reason.as_ref()?);
        Some(format!("{count} of the candidates {what}. The first: {reason:.400}\n  in the graph {}", first.graph))
    })
}
