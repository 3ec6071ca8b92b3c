//! The device's side of a job: it measures baselines and candidates, and keeps the fastest loaded.

use std::time::{Duration, Instant};

use itertools::Itertools;

use super::events::{Event, Monitor, Suspects};
use super::inject::{Injection, fault_of};
use super::preparer::{Packed, Rejection};
use super::shortlist::{Admission, DRIFT, Listed, Shortlist};
use super::watched::Watched;
use crate::backend::{Candidate, Compiled, DeviceError, Executable, Product, Testbed};
use crate::graph::Graph;
use crate::matrix::{Matrix, Scalar, Vectors};
use crate::measure::{Failure, Harness, Measurement};
use crate::report::{Baseline, SkippedBaseline, Status};

/// A candidate has hung if measuring it takes this long, and 30 times as long as a baseline took on top.
const HANG: Duration = Duration::from_secs(4);

/// A candidate on the device, with what the report says of it besides its time.
pub struct LoadedCandidate<'a, T> {
    pub graph: Graph,
    pub layout_bytes: usize,
    pub pack_time: Duration,
    product: Box<dyn Candidate<T> + 'a>,
}

struct LoadedBaseline<'a> {
    name: String,
    product: Box<dyn Product + 'a>,
}

/// The candidate that has won, off the testbed.
pub struct Winner<T> {
    pub graph: Graph,
    pub layout_bytes: usize,
    pub pack_time: Duration,
    pub measured: Measurement,
    pub executable: Executable<T>,
}

/// A time, or why there is none. A fatal error is neither.
pub type Outcome = Result<Measurement, Rejection>;

pub struct Benchmarker<'a, T> {
    testbed: &'a dyn Testbed<T>,
    pub harness: Harness<'a, T>,
    watcher: Watcher<'a>,
    candidates: Shortlist<LoadedCandidate<'a, T>>,
    loaded_baselines: Shortlist<LoadedBaseline<'a>>,
    pub baselines: Vec<Baseline>,
    pub skipped: Vec<SkippedBaseline>,
    /// With several vectors, the slower baselines would take much of the budget if they were timed in full.
    lets_baselines_go: bool,
    /// Baselines load libraries and convert the matrix, so they get longer than a candidate.
    baseline_limit: Duration,
    hang_limit: Duration,
    /// About what one check takes beside its product.
    check_time: Option<Duration>,
}

impl<'a, T: Scalar> Benchmarker<'a, T> {
    /// At most `spare_layouts` candidates stay loaded, and as many baselines.
    pub fn new(
        testbed: &'a dyn Testbed<T>,
        harness: Harness<'a, T>,
        matrix: &Matrix<T>,
        vectors: Vectors,
        spare_layouts: usize,
        monitor: Monitor<'a>,
        injections: &'a [Injection],
    ) -> Self {
        let (of_candidates, of_baselines) = if testbed.drifts() {
            (Admission::DRIFTING, Admission::DRIFTING_BASELINES)
        } else {
            (Admission::STEADY, Admission::STEADY)
        };
        let size = (matrix.nnz() + (matrix.rows() + matrix.cols()) * vectors.count()) as u64;
        Self {
            testbed,
            harness,
            watcher: Watcher { monitor, injections },
            candidates: Shortlist::new(of_candidates.at_most(spare_layouts)),
            loaded_baselines: Shortlist::new(of_baselines.at_most(spare_layouts)),
            baselines: Vec::new(),
            skipped: Vec::new(),
            lets_baselines_go: !vectors.is_one(),
            baseline_limit: 30 * HANG + Duration::from_micros(size),
            hang_limit: HANG + Duration::from_nanos(20 * size),
            check_time: None,
        }
    }

    /// The fastest candidate so far.
    pub fn best(&self) -> Option<&Listed<LoadedCandidate<'a, T>>> {
        self.candidates.entries.first()
    }

    pub fn measure_baseline(&mut self, name: &str) -> Result<(), DeviceError> {
        self.watcher.monitor.watch(Suspects::Baseline(name.into()), self.baseline_limit);
        match self.try_baseline(name) {
            Ok(()) => {}
            Err(Failure::Device(error)) if error.is_fatal() => return Err(error),
            Err(failure) => self.skipped.push(SkippedBaseline { name: name.into(), reason: failure.to_string() }),
        }
        self.watcher.monitor.end_watch();
        Ok(())
    }

    fn try_baseline(&mut self, name: &str) -> Result<(), Failure> {
        let mut baseline = LoadedBaseline { name: name.into(), product: self.testbed.baseline(name)? };
        let best_us = self.loaded_baselines.times_us().next().filter(|_| self.lets_baselines_go);
        let (mut watched, start) = (self.watcher.baseline(&mut baseline, self.baseline_limit), Instant::now());
        let Measurement { time_us, spread, .. } = self.harness.measure_briefly(&mut watched, best_us)?;
        let (took, check_time) = (start.elapsed(), (start.elapsed().saturating_sub(watched.own_time)) / 2);
        self.check_time = Some(self.check_time.map_or(check_time, |least| least.min(check_time)));
        self.hang_limit = self.hang_limit.max(HANG + 30 * took);
        self.baselines.push(Baseline { name: name.into(), time_us, spread });
        self.watcher.monitor.tell(Event::Baseline(Baseline { name: name.into(), time_us, spread }));
        self.loaded_baselines.offer(baseline, time_us);
        Ok(())
    }

    /// Unless it is measured `in_full`, a candidate that is clearly behind the best is let go after two samples.
    pub fn measure_candidate(
        &mut self,
        graph: &Graph,
        compiled: &Compiled,
        packed: &Packed,
        in_full: bool,
    ) -> Result<Outcome, DeviceError> {
        self.watcher.monitor.watch(Suspects::Graphs(vec![graph.clone()]), self.hang_limit);
        let outcome = outcome_of(self.try_candidate(graph, compiled, packed, in_full))?;
        self.watcher.monitor.end_watch();
        Ok(outcome)
    }

    fn try_candidate(
        &mut self,
        graph: &Graph,
        compiled: &Compiled,
        packed: &Packed,
        in_full: bool,
    ) -> Result<Measurement, Failure> {
        let mut loaded = self.testbed.load(compiled);
        if matches!(loaded, Err(DeviceError::OutOfMemory { .. })) {
            self.candidates.entries.truncate(1);
            self.loaded_baselines.entries.truncate(1);
            loaded = self.testbed.load(compiled);
        }
        let (layout_bytes, pack_time) = (packed.layout.data.bytes(), packed.took);
        let mut candidate = LoadedCandidate { graph: graph.clone(), layout_bytes, pack_time, product: loaded? };
        let best_us = if in_full { None } else { self.best().map(|best| best.time_us) };
        let measured =
            self.harness.measure_briefly(&mut self.watcher.candidate(&mut candidate, self.hang_limit), best_us)?;
        self.candidates.offer(candidate, measured.time_us);
        Ok(measured)
    }

    /// About how long [`measure_shortlist`](Self::measure_shortlist) will take.
    pub fn shortlist_time(&self) -> Duration {
        if self.candidates.entries.len() < 2 { Duration::ZERO } else { self.time_in_turns(self.candidates.times_us()) }
    }

    /// About how long [`measure_best`](Self::measure_best) will take.
    pub fn final_time(&self) -> Duration {
        self.time_in_turns(self.candidates.times_us().take(1).chain(self.loaded_baselines.times_us()))
    }

    fn time_in_turns(&self, times_us: impl Iterator<Item = f64>) -> Duration {
        times_us.map(|time_us| self.harness.final_time(time_us, self.check_time.unwrap_or_default())).sum()
    }

    /// Times the close candidates again and in turns, since the least of many rough times flatters.
    pub fn measure_shortlist(&mut self) -> Result<Vec<(Graph, Outcome)>, DeviceError> {
        if self.candidates.entries.len() < 2 {
            return Ok(Vec::new());
        }
        let limit = self.hang_limit + 10 * self.shortlist_time();
        let mut candidates = self.candidates.entries.drain(..).map(|listed| listed.item).collect_vec();
        let watched = candidates.iter_mut().map(|candidate| self.watcher.candidate(candidate, limit)).collect();
        let results = self.watcher.measure_in_turns(&self.harness, watched)?;
        let mut outcomes = Vec::new();
        for (candidate, result) in candidates.into_iter().zip(results) {
            outcomes.push((candidate.graph.clone(), outcome_of(result.clone())?));
            if let Ok(measured) = result {
                self.candidates.offer(candidate, measured.time_us);
            }
        }
        Ok(outcomes)
    }

    /// Measures the best candidate afresh, in turns with the fastest baselines, and takes it off the shortlist. If it
    /// fails now, the inner error says why. Panics if there is none.
    pub fn measure_best(&mut self) -> Result<Result<Winner<T>, (Graph, Rejection)>, DeviceError> {
        let limit = self.hang_limit + 10 * self.final_time();
        let mut best = self.candidates.entries.remove(0).item;
        let baselines = self.loaded_baselines.entries.iter_mut();
        let mut watched = baselines.map(|listed| self.watcher.baseline(&mut listed.item, limit)).collect_vec();
        watched.push(self.watcher.candidate(&mut best, limit));
        let mut results = self.watcher.measure_in_turns(&self.harness, watched)?;
        let own = results.pop().expect("the best ran last");
        let baselines_spread = spread_of_close(&results.iter().flatten().copied().collect_vec());
        for (listed, result) in self.loaded_baselines.entries.iter().zip(results) {
            let name = listed.item.name.clone();
            self.baselines.retain(|baseline| baseline.name != name);
            match result {
                Ok(Measurement { time_us, spread, .. }) => self.baselines.push(Baseline { name, time_us, spread }),
                Err(failure) => self.skipped.push(SkippedBaseline { name, reason: failure.to_string() }),
            }
        }
        self.baselines.sort_by(|a, b| a.time_us.total_cmp(&b.time_us));
        let LoadedCandidate { graph, layout_bytes, pack_time, product } = best;
        Ok(match outcome_of(own)? {
            Ok(measured) => {
                // The best ran in turns with the baselines, so what disturbed one of them may have disturbed it.
                let spread_within_copy = measured.spread_within_copy.max(baselines_spread);
                let (measured, executable) =
                    (Measurement { spread_within_copy, ..measured }, product.into_executable());
                Ok(Winner { graph, layout_bytes, pack_time, measured, executable })
            }
            Err(rejection) => Err((graph, rejection)),
        })
    }
}

/// The largest spread among the baselines that could be the fastest. The others do not touch the speedup.
fn spread_of_close(baselines: &[Measurement]) -> f64 {
    let least_us = baselines.iter().map(|it| it.time_us).fold(f64::INFINITY, f64::min);
    let close = baselines.iter().filter(|it| it.time_us <= DRIFT * least_us);
    close.map(|it| it.spread_within_copy).fold(0.0, f64::max)
}

/// Tells the failures that cost one candidate from those that cost the device.
fn outcome_of(result: Result<Measurement, Failure>) -> Result<Outcome, DeviceError> {
    match result {
        Ok(measured) => Ok(Ok(measured)),
        Err(Failure::Wrong(wrong)) => Ok(Err(Rejection::Because(Status::Wrong, wrong.to_string()))),
        Err(Failure::Device(error)) if error.is_fatal() => Err(error),
        Err(Failure::Device(error)) => Ok(Err(error.into())),
    }
}

/// Makes [`Watched`] products.
struct Watcher<'a> {
    monitor: Monitor<'a>,
    injections: &'a [Injection],
}

impl Watcher<'_> {
    fn baseline<'w>(&'w self, baseline: &'w mut LoadedBaseline, limit: Duration) -> Watched<'w> {
        let fault = fault_of(&baseline.name, self.injections);
        Watched::new(&mut *baseline.product, self.monitor, Suspects::Baseline(baseline.name.clone()), limit, fault)
    }

    fn candidate<'w, T>(&'w self, candidate: &'w mut LoadedCandidate<T>, limit: Duration) -> Watched<'w> {
        let (fault, suspects) = (fault_of(&candidate.graph, self.injections), vec![candidate.graph.clone()]);
        Watched::new(&mut *candidate.product, self.monitor, Suspects::Graphs(suspects), limit, fault)
    }

    fn measure_in_turns<T: Scalar>(
        &self,
        harness: &Harness<T>,
        mut products: Vec<Watched>,
    ) -> Result<Vec<Result<Measurement, Failure>>, DeviceError> {
        let results =
            harness.measure_in_turns(&mut products.iter_mut().map(|it| it as &mut dyn Product).collect_vec())?;
        self.monitor.end_watch();
        Ok(results)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_baseline_far_behind_does_not_make_a_search_disturbed() {
        let timed =
            |time_us, spread| Measurement { time_us, spread, spread_within_copy: spread, samples: 9, max_error: 0.0 };
        assert_eq!(spread_of_close(&[timed(400.0, 0.7), timed(100.0, 0.01), timed(120.0, 0.04)]), 0.04);
        assert_eq!(spread_of_close(&[]), 0.0);
    }
}
