//! A real device as the search's [`Lab`]: it hands graphs to the workshop and the track, and keeps the budget.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::journal::Suspects;
use super::logbook::Logbook;
use super::roofline::Roofline;
use super::track::{Entrant, Raced, Track};
use super::workshop::{Order, Packed, Prepared, Rejection, Workshop};
use crate::backend::DeviceError;
use crate::graph::Graph;
use crate::matrix::Scalar;
use crate::measure::Measurement;
use crate::report::{Status, Trial};
use crate::search::{Answer, Attempt, Lab};

/// How often a wait looks at the clock and for a signal.
const TICK: Duration = Duration::from_millis(20);
/// Packing or compiling has hung if nothing at all comes of it for this long.
const STALL: Duration = Duration::from_secs(600);
/// The semifinal is left out if the job would then take this many times its budget.
const GRACE: f64 = 1.05;

pub struct DeviceLab<'a, T> {
    pub log: Logbook<'a>,
    pub track: Track<'a, T>,
    pub roofline: Roofline<'a, T>,
    workshop: Workshop<T>,
    rules: Rules,
    /// The baselines that have yet to run. They run while the first candidates are prepared.
    pub baselines: Vec<&'static str>,
    under_way: Vec<Flight>,
    /// Graphs whose times the search has asked for and not yet been given, and whether each is new.
    answers: VecDeque<(Graph, bool)>,
    /// The leader's layout, for its neighbours that differ only in the launch.
    kept: Option<(Graph, Packed)>,
    /// The size from which layouts are pruned, and the time that it takes to read.
    hopeless: Option<(usize, f64)>,
    /// About how long a candidate takes to prepare, and to race.
    preparing: Duration,
    racing: Duration,
}

#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// With a budget, candidates are also pruned.
    pub budget: Option<Duration>,
    /// Whether every graph is [`require`](DeviceLab::require)d.
    pub require_all: bool,
}

struct Flight {
    graph: Graph,
    since: Instant,
    required: bool,
}

impl<'a, T: Scalar> DeviceLab<'a, T> {
    pub fn new(
        log: Logbook<'a>,
        track: Track<'a, T>,
        roofline: Roofline<'a, T>,
        workshop: Workshop<T>,
        rules: Rules,
    ) -> Self {
        let (baselines, under_way, answers) = Default::default();
        let (preparing, racing) = Default::default();
        Self {
            log,
            track,
            roofline,
            workshop,
            rules,
            baselines,
            under_way,
            answers,
            kept: None,
            hopeless: None,
            preparing,
            racing,
        }
    }

    /// Starts a graph that is timed in full, whatever is known of it and however late it is.
    pub fn require(&mut self, graph: Graph) {
        self.log.open(Attempt { graph: graph.clone(), recipe: None });
        self.submit(vec![graph], true);
    }

    /// Waits for the baselines and the required graphs; after a signal, only until one graph has a time.
    pub fn settle(&mut self) -> Result<(), DeviceError> {
        self.race_baselines()?;
        self.wait_while(|lab| {
            let satisfied = lab.log.monitor.is_stopped() && lab.track.leader().is_some();
            !satisfied && lab.under_way.iter().any(|flight| flight.required)
        })
    }

    /// Picks the winner and measures it. If none is loaded, it falls back on what else has, or may get, a time.
    pub fn conclude(&mut self) -> Result<Option<(Entrant, Measurement)>, DeviceError> {
        if self.log.monitor.is_stopped() {
            // A second signal may follow.
            self.log.save();
        }
        loop {
            self.settle()?;
            self.wait_while(|lab| lab.track.leader().is_none() && !lab.under_way.is_empty())?;
            if self.track.leader().is_none() {
                let Some(graph) = self.log.ranking().next().map(|trial| trial.graph.clone()) else { return Ok(None) };
                self.require(graph);
                continue;
            }
            self.workshop.pause(true);
            self.kept = None;
            let end = self.log.elapsed() + self.closing_time();
            if !self.log.monitor.is_stopped()
                && self.rules.budget.is_none_or(|budget| end.div_duration_f64(budget) < GRACE)
            {
                for (graph, raced) in self.track.semifinal()? {
                    self.record(graph, raced, true);
                }
            }
            match self.track.finals()? {
                Some((winner, Ok(measured))) => return Ok(Some((winner, measured))),
                Some((loser, failed)) => self.record(loser.graph, failed, true),
                None => {}
            }
            self.workshop.pause(false);
        }
    }

    fn submit(&mut self, graphs: Vec<Graph>, required: bool) {
        let key = graphs[0].layout_key();
        let packed = self.kept.as_ref().filter(|(kept, _)| *kept == key).map(|(_, packed)| packed.clone());
        let since = Instant::now();
        self.under_way.extend(graphs.iter().map(|graph| Flight { graph: graph.clone(), since, required }));
        self.watch_workshop();
        self.workshop.submit(Order { graphs, packed, required });
        self.log.monitor.rest();
        if !self.workshop.is_concurrent() {
            // Work in the foreground cannot be given up, so the budget allows for the slowest.
            self.preparing = self.preparing.max(since.elapsed());
        }
    }

    fn watch_workshop(&self) {
        let suspects = self.under_way.iter().map(|flight| flight.graph.clone()).collect();
        self.log.monitor.watch(Suspects::Graphs(suspects), STALL);
    }

    fn race_baselines(&mut self) -> Result<(), DeviceError> {
        std::mem::take(&mut self.baselines).into_iter().try_for_each(|name| self.track.race_baseline(name))
    }

    /// Races what the workshop brings, for as long as `more` holds.
    fn wait_while(&mut self, more: impl Fn(&Self) -> bool) -> Result<(), DeviceError> {
        let mut watched = false;
        while more(self) {
            match self.workshop.take(TICK) {
                Some((graph, prepared)) => {
                    self.receive(graph, prepared)?;
                    watched = false;
                }
                None if !std::mem::replace(&mut watched, true) => self.watch_workshop(),
                None => {}
            }
        }
        self.log.monitor.rest();
        Ok(())
    }

    fn receive(&mut self, graph: Graph, prepared: Prepared) -> Result<(), DeviceError> {
        let at = self.under_way.iter().position(|flight| flight.graph == graph).expect("only what was ordered comes");
        let flight = self.under_way.swap_remove(at);
        let (compiled, packed) = match prepared {
            Ok(ready) => ready,
            Err(rejection) => {
                self.record(graph, Err(rejection), false);
                return Ok(());
            }
        };
        if self.workshop.is_concurrent() {
            self.preparing = (3 * self.preparing + flight.since.elapsed()) / 4;
        }
        let start = Instant::now();
        let raced = self.track.race(&graph, &compiled, &packed, flight.required)?;
        self.racing = start.elapsed().max(self.racing / 2);
        if let Some((leader, time_us)) = self.track.leader().filter(|(leader, _)| leader.graph == graph) {
            self.kept = Some((graph.layout_key(), packed));
            if self.rules.budget.is_some() && self.has_time_for(self.preparing) {
                self.hopeless = self.roofline.hopeless(leader.layout_bytes, time_us);
                self.workshop.prune_from(self.hopeless.map_or(usize::MAX, |(bytes, _)| bytes));
            }
        }
        self.record(graph, raced, false);
        Ok(())
    }

    /// A second measurement, `again`, keeps the moment of the first.
    fn record(&mut self, graph: Graph, raced: Raced, again: bool) {
        let trial = match raced {
            Ok(measured) => Trial::timed(graph, measured.time_us),
            Err(Rejection::Because(status, reason)) => Trial::dropped(graph, status, reason),
            Err(Rejection::SameAs(first)) => {
                let reason = "another candidate has the same layout and launch";
                Trial { same_as: Some(*first), ..Trial::dropped(graph, Status::Skipped, reason) }
            }
            Err(Rejection::Pruned(bytes)) => {
                let reason = format!("reading its {bytes} bytes takes longer than the best so far");
                let bound_us = self.hopeless.map(|(least, time_us)| time_us * bytes as f64 / least as f64);
                Trial { bound_us, ..Trial::dropped(graph, Status::Pruned, reason) }
            }
        };
        self.answers.push_back((trial.graph.clone(), trial.same_as.is_none()));
        self.log.close(trial, again);
    }

    /// About how long the finals and the report will take. The report places the winner once more, for its picture.
    fn closing_time(&self) -> Duration {
        self.track.closing_time() + self.track.leader().map_or(Duration::ZERO, |(leader, _)| leader.pack_time)
    }

    /// Whether work that takes this long, and its race, would leave time for the finals.
    fn has_time_for(&self, work: Duration) -> bool {
        let end = self.log.elapsed() + work + self.racing + self.closing_time();
        !self.log.monitor.is_stopped() && self.rules.budget.is_none_or(|budget| end < budget)
    }

    /// The first answer that is whole: the twin of a graph that is still under way has to wait for it.
    fn next_answer(&self) -> Option<(usize, f64)> {
        self.answers.iter().enumerate().find_map(|(at, (graph, _))| Some((at, self.log.time_us(graph)?)))
    }
}

impl<T: Scalar> Lab for DeviceLab<'_, T> {
    type Error = DeviceError;

    fn has_room(&self) -> bool {
        // However late it is, graphs are tried one by one until there is a leader.
        let is_empty_handed = self.track.leader().is_none() && self.under_way.is_empty();
        self.next_answer().is_none()
            && (is_empty_handed || self.has_time_for(self.preparing))
            && self.workshop.has_room(!self.baselines.is_empty())
    }

    fn start(&mut self, batch: Vec<Attempt>) {
        let graphs = batch.iter().map(|attempt| attempt.graph.clone()).collect_vec();
        batch.into_iter().for_each(|attempt| self.log.open(attempt));
        let waiting = graphs.into_iter().filter(|graph| self.under_way.iter().all(|flight| flight.graph != *graph));
        let (known, new): (Vec<_>, Vec<_>) = waiting.partition(|graph| self.log.trial(graph).is_some());
        self.answers.extend(known.into_iter().map(|graph| (graph, false)));
        if !new.is_empty() {
            self.submit(new, self.rules.require_all);
        }
    }

    fn finish(&mut self) -> Result<Option<Answer>, DeviceError> {
        if self.next_answer().is_none() {
            self.race_baselines()?;
            self.wait_while(|lab| {
                let may_wait = lab.track.leader().is_none() || lab.has_time_for(Duration::ZERO);
                may_wait && lab.next_answer().is_none() && !lab.under_way.is_empty()
            })?;
        }
        Ok(self.next_answer().and_then(|(at, time_us)| {
            let (graph, is_new) = self.answers.remove(at)?;
            Some(Answer { graph, time_us, is_new })
        }))
    }
}
