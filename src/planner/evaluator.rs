//! A real device as the search's [`Evaluator`]: it passes graphs to the builder, and what that makes to the benchmarker.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::PlannerError;
use super::benchmarker::{Benchmarker, Outcome, Winner};
use super::budget::Budget;
use super::builder::Builder;
use super::events::{Monitor, Suspects};
use super::preparer::{Built, Rejection};
use super::pruning::Roofline;
use super::trial_log::TrialLog;
use crate::graph::Graph;
use crate::matrix::Scalar;
use crate::report::{Status, Trial};
use crate::search::{Answer, Attempt, Evaluator};

/// How often a wait looks at the clock and for an interrupt.
const TICK: Duration = Duration::from_millis(20);
/// Packing or compiling has hung if nothing at all comes of it for this long.
const STALL: Duration = Duration::from_secs(600);

pub struct DeviceEvaluator<'a, T> {
    pub monitor: Monitor<'a>,
    pub log: TrialLog<'a>,
    pub benchmarker: Benchmarker<'a, T>,
    pub roofline: Roofline<'a, T>,
    pub builder: Builder<T>,
    /// With a limit, candidates are also pruned.
    pub budget: Budget,
    /// Whether every graph is [`require`](Self::require)d.
    pub require_all: bool,
    /// The baselines that have yet to run. They run while the first candidates are built.
    pub waiting_baselines: Vec<&'static str>,
    pub pending: Pending,
}

/// What has been started and not yet answered.
#[derive(Default)]
pub struct Pending {
    building: Vec<Building>,
    /// Graphs whose times the search has asked for and not yet been given, and whether each is new.
    answers: VecDeque<(Graph, bool)>,
}

struct Building {
    graph: Graph,
    since: Instant,
    required: bool,
}

impl<T: Scalar> DeviceEvaluator<'_, T> {
    /// Starts a graph that is timed in full, whatever is known of it and however late it is.
    pub fn require(&mut self, graph: Graph) {
        self.log.open(Attempt { graph: graph.clone(), recipe: None });
        self.submit(vec![graph], true);
    }

    /// Waits for the baselines and the required graphs; after an interrupt, only until one graph has a time.
    pub fn wait_for_required(&mut self) -> Result<(), PlannerError> {
        self.measure_baselines()?;
        self.wait_while(|this| {
            let is_enough = this.monitor.is_interrupted() && this.has_best();
            !is_enough && this.pending.building.iter().any(|building| building.required)
        })
    }

    /// Picks the winner and measures it. If no candidate is loaded, it falls back on what else has, or may get, a time.
    pub fn choose_winner(&mut self) -> Result<Winner<T>, PlannerError> {
        loop {
            self.wait_for_required()?;
            self.wait_while(|this| !this.has_best() && !this.pending.building.is_empty())?;
            if !self.has_best() {
                let Some(fastest) = self.log.fastest() else { return Err(PlannerError::no_winner(self.log.trials())) };
                self.require(fastest.graph.clone());
                continue;
            }
            self.builder.pause();
            if !self.monitor.is_interrupted() && self.budget.allows_at_the_end(self.closing_time()) {
                for (graph, outcome) in self.benchmarker.measure_shortlist()? {
                    self.record(graph, outcome, true);
                }
            }
            if self.has_best() {
                match self.benchmarker.measure_best()? {
                    Ok(winner) => return Ok(winner),
                    Err((graph, rejection)) => self.record(graph, Err(rejection), true),
                }
            }
            self.builder.resume();
        }
    }

    pub fn has_best(&self) -> bool {
        self.benchmarker.best().is_some()
    }

    fn submit(&mut self, graphs: Vec<Graph>, required: bool) {
        let since = Instant::now();
        self.pending.building.extend(graphs.iter().map(|graph| Building { graph: graph.clone(), since, required }));
        self.watch_builder();
        self.builder.submit(graphs, required);
        self.monitor.end_watch();
        if !self.builder.is_concurrent() {
            self.budget.built_in_foreground(since.elapsed());
        }
    }

    fn watch_builder(&self) {
        let suspects = self.pending.building.iter().map(|building| building.graph.clone()).collect();
        self.monitor.watch(Suspects::Graphs(suspects), STALL);
    }

    fn measure_baselines(&mut self) -> Result<(), PlannerError> {
        for name in std::mem::take(&mut self.waiting_baselines) {
            self.monitor.fail_if_cancelled()?;
            self.benchmarker.measure_baseline(name)?;
        }
        self.monitor.fail_if_cancelled()
    }

    /// Measures what the builder brings, for as long as `more` holds.
    fn wait_while(&mut self, more: impl Fn(&Self) -> bool) -> Result<(), PlannerError> {
        let mut is_watching_builder = false;
        while more(self) {
            self.monitor.fail_if_cancelled()?;
            if let Some((graph, built)) = self.builder.take(TICK) {
                self.measure(graph, built)?;
                is_watching_builder = false;
            } else if !is_watching_builder {
                self.watch_builder();
                is_watching_builder = true;
            }
        }
        self.monitor.end_watch();
        Ok(())
    }

    fn measure(&mut self, graph: Graph, built: Built) -> Result<(), PlannerError> {
        let at = self.pending.building.iter().position(|building| building.graph == graph);
        let building = self.pending.building.swap_remove(at.expect("only what was submitted comes"));
        let (compiled, packed) = match built {
            Ok(built) => built,
            Err(rejection) => {
                self.record(graph, Err(rejection), false);
                return Ok(());
            }
        };
        if self.builder.is_concurrent() {
            self.budget.built_in_background(building.since.elapsed());
        }
        let start = Instant::now();
        let outcome = self.benchmarker.measure_candidate(&graph, &compiled, &packed, building.required)?;
        self.budget.measured(start.elapsed());
        if let Some(best) = self.benchmarker.best().filter(|best| best.item.graph == graph) {
            self.builder.keep_layout(&graph, packed);
            if self.budget.is_limited() && self.has_time_for(self.budget.building) {
                self.builder.prune_from(self.roofline.prune_for(best.item.layout_bytes, best.time_us));
            }
        }
        self.record(graph, outcome, false);
        Ok(())
    }

    /// A second measurement, `again`, keeps the moment of the first.
    fn record(&mut self, graph: Graph, outcome: Outcome, again: bool) {
        let trial = match outcome {
            Ok(measured) => Trial::timed(graph, measured.time_us),
            Err(Rejection::Because(status, reason)) => Trial::dropped(graph, status, reason),
            Err(Rejection::SameAs(original)) => {
                let reason = "another candidate has the same layout and launch";
                Trial { same_as: Some(*original), ..Trial::dropped(graph, Status::Skipped, reason) }
            }
            Err(Rejection::Pruned(bytes)) => {
                let reason = format!("reading its {bytes} bytes takes longer than the best so far");
                Trial { bound_us: self.roofline.bound_us(bytes), ..Trial::dropped(graph, Status::Pruned, reason) }
            }
        };
        self.pending.answers.push_back((trial.graph.clone(), trial.same_as.is_none()));
        self.log.close(trial, again);
    }

    /// About how long the last measurements and the report will take. The report places the winner once more, for its
    /// picture.
    fn closing_time(&self) -> Duration {
        let report_time = self.benchmarker.best().map_or(Duration::ZERO, |best| best.item.pack_time);
        self.benchmarker.shortlist_time() + self.benchmarker.final_time() + report_time
    }

    /// Whether work that takes this long, and measuring what it makes, would leave time to close the job.
    fn has_time_for(&self, work: Duration) -> bool {
        !self.monitor.is_interrupted() && self.budget.allows(work + self.closing_time())
    }

    /// The first answer that is whole: the duplicate of a graph that is still being built has to wait for it.
    fn next_answer(&self) -> Option<(usize, f64)> {
        self.pending.answers.iter().enumerate().find_map(|(at, (graph, _))| Some((at, self.log.time_us(graph)?)))
    }
}

impl<T: Scalar> Evaluator for DeviceEvaluator<'_, T> {
    type Error = PlannerError;

    fn has_room(&self) -> bool {
        // However late it is, graphs are tried one by one until one has a time.
        let has_nothing = !self.has_best() && self.pending.building.is_empty();
        self.next_answer().is_none()
            && (has_nothing || self.has_time_for(self.budget.building))
            && self.builder.has_room(!self.waiting_baselines.is_empty())
    }

    fn start(&mut self, attempts: Vec<Attempt>) {
        let graphs = attempts.iter().map(|attempt| attempt.graph.clone()).collect_vec();
        for attempt in attempts {
            self.log.open(attempt);
        }
        let is_building = |graph: &Graph| self.pending.building.iter().any(|building| building.graph == *graph);
        let others = graphs.into_iter().filter(|graph| !is_building(graph));
        let (known, new): (Vec<_>, Vec<_>) = others.partition(|graph| self.log.trial(graph).is_some());
        self.pending.answers.extend(known.into_iter().map(|graph| (graph, false)));
        if !new.is_empty() {
            self.submit(new, self.require_all);
        }
    }

    fn finish(&mut self) -> Result<Option<Answer>, PlannerError> {
        if self.next_answer().is_none() {
            self.measure_baselines()?;
            self.wait_while(|this| {
                let may_wait = !this.has_best() || this.has_time_for(Duration::ZERO);
                may_wait && this.next_answer().is_none() && !this.pending.building.is_empty()
            })?;
        }
        let Some((at, time_us)) = self.next_answer() else { return Ok(None) };
        Ok(self.pending.answers.remove(at).map(|(graph, is_new)| Answer { graph, time_us, is_new }))
    }
}
