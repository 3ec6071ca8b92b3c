//! Puts a job's findings into its report.

use itertools::Itertools;

use super::Job;
use super::course::Ending;
use super::lab::DeviceLab;
use super::track::Entrant;
use crate::backend::CacheMode;
use crate::matrix::{Precision, Scalar};
use crate::measure::Measurement;
use crate::plan::{self, Plan, TunedFor};
use crate::report::{self, Best, MatrixInfo, Report, Status, Trial};
use crate::search::Variables;

/// No clock tells shorter times apart, and the rates of an empty product must stay finite.
const INSTANT_US: f64 = 1e-3;

pub struct Facts {
    pub info: MatrixInfo,
    pub variables: Variables,
    /// Of what the plan depends on.
    pub fingerprint: String,
    pub strategies: Option<String>,
    pub ending: Ending,
    pub winner: Entrant,
    pub measured: Measurement,
}

pub fn report<T: Scalar>(job: &Job, lab: &mut DeviceLab<T>, facts: Facts) -> Report {
    let (options, device) = (job.options, job.machine.device());
    let best = best(&facts, options.cache, lab);
    let candidates = lab.log.trials().collect_vec();
    let rival_us = lab.track.baselines.first().map(|rival| rival.time_us);
    let saving_s = rival_us.map(|rival_us| (rival_us - best.time_us) / 1e6).filter(|&saving_s| saving_s > 0.0);
    let tuning_s = lab.log.elapsed().as_secs_f64();
    let version = env!("CARGO_PKG_VERSION").to_owned();
    let plan = Plan {
        schema_version: plan::SCHEMA_VERSION,
        graph: best.graph.clone(),
        precision: if T::KIND.epsilon() == f64::EPSILON { Precision::F64 } else { Precision::F32 },
        values: options.values,
        transpose: job.origin.transpose,
        deterministic: options.deterministic,
        cache: options.cache,
        tuned_for: TunedFor {
            matrix: facts.info.name.clone(),
            fingerprint: facts.fingerprint,
            device_kind: device.kind,
            device: device.name.clone(),
            version: version.clone(),
        },
    };
    Report {
        schema_version: report::SCHEMA_VERSION,
        version,
        matrix: facts.info,
        device: device.clone(),
        precision: plan.precision,
        values: plan.values,
        transpose: plan.transpose,
        cache: plan.cache,
        deterministic: plan.deterministic,
        seed: options.seed,
        budget_s: options.task.budget().map(|budget| budget.as_secs_f64()),
        strategies: facts.strategies,
        baselines: lab.track.baselines.clone(),
        baselines_skipped: lab.track.skipped.clone(),
        speedup: rival_us.map(|rival_us| rival_us / best.time_us),
        pays_off_after: saving_s.map(|saving_s| (tuning_s / saving_s).ceil() as u64),
        best,
        cached: facts.ending.cached,
        complete: facts.ending.complete,
        interrupted: job.monitor.is_stopped(),
        tuning_s,
        read_s: job.origin.read_time.as_secs_f64(),
        warnings: lab.track.warning(facts.measured).into_iter().chain(alarms(&candidates)).collect(),
        plan,
        variables: facts.variables,
        candidates,
        anatomy: None,
        batch: None,
    }
}

fn best<T: Scalar>(facts: &Facts, cache: CacheMode, lab: &mut DeviceLab<T>) -> Best {
    let Facts { info, winner, measured, .. } = facts;
    let time_us = measured.time_us.max(INSTANT_US);
    let bytes = winner.layout_bytes + (info.rows + info.cols) * size_of::<T>();
    let flops = info.nnz as f64 * if T::KIND.is_complex() { 8.0 } else { 2.0 };
    let bandwidth = lab.roofline.bytes_per_us(if cache == CacheMode::Cold { usize::MAX } else { bytes });
    Best {
        graph: winner.graph.clone(),
        description: winner.graph.describe(),
        time_us,
        spread: measured.spread,
        gflops: flops / time_us / 1e3,
        max_error: measured.max_error,
        bytes,
        gb_per_s: bytes as f64 / time_us / 1e3,
        bandwidth_share: bandwidth.map(|bandwidth| bytes as f64 / time_us / bandwidth),
        pack_s: winner.pack_time.as_secs_f64(),
        deterministic: winner.shape.is_deterministic(),
        uses_values: winner.shape.uses_values(),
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
