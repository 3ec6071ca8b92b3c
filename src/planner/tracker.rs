//! Follows a job's events on the calling thread: it keeps the progress and the checkpoint, and saves the trials.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::checkpoint::Checkpoint;
use super::events::{Cancel, Event, Suspects};
use super::{Interrupt, Observer, Planner, PlannerError, PlannerErrorKind, Progress, TICK};
use crate::cache::{Cache, Entry};
use crate::report::Status;

/// How often the trials are saved, so that a killed search loses little.
const SAVE_EVERY: Duration = Duration::from_secs(15);

pub struct Tracker<'a> {
    pub observer: &'a mut dyn Observer,
    pub checkpoint: Checkpoint,
    progress: Progress,
    /// When the first job had the matrix, and its fingerprint.
    began: Option<(Instant, String)>,
    cache: Option<Arc<Cache>>,
    entry: Option<Entry>,
    saved: Instant,
}

impl<'a> Tracker<'a> {
    pub fn new(planner: &Planner, observer: &'a mut dyn Observer) -> Self {
        Self {
            observer,
            checkpoint: Checkpoint::default(),
            progress: Progress { budget: planner.task.budget(), ..Progress::default() },
            began: None,
            cache: planner.cache(),
            entry: None,
            saved: Instant::now(),
        }
    }

    /// Follows a job in this process to its end, and passes any interrupt on to it.
    pub fn follow(&mut self, events: &Receiver<Event>, cancel: &Cancel) -> Result<(), PlannerError> {
        loop {
            if self.poll().inspect_err(|_| cancel.cancel())? == Interrupt::Finish {
                cancel.finish();
            }
            match events.recv_timeout(TICK) {
                Ok(event) => self.record(event)?,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
            }
        }
    }

    /// Shows the observer the progress, and asks it whether to go on. Before an error, the trials are saved.
    pub fn poll(&mut self) -> Result<Interrupt, PlannerError> {
        self.progress.elapsed = self.spent();
        let outcome = match self.observer.poll(&self.progress) {
            Ok(Interrupt::Cancel) => Err(PlannerError::cancelled()),
            outcome => outcome,
        };
        if outcome.is_err() || self.saved.elapsed() > SAVE_EVERY {
            self.save_trials();
        }
        outcome
    }

    pub fn record(&mut self, event: Event) -> Result<(), PlannerError> {
        let least = |so_far: Option<f64>, new: f64| Some(so_far.map_or(new, |so_far| so_far.min(new)));
        let progress = &mut self.progress;
        match event {
            Event::Read(bytes) => progress.read_bytes = bytes,
            Event::Began(fingerprint) => {
                progress.has_begun = true;
                let (_, first) = self.began.get_or_insert_with(|| (Instant::now(), fingerprint.clone()));
                if *first != fingerprint {
                    let message = "the matrix's file changed while it was being tuned";
                    return Err(PlannerError::new(PlannerErrorKind::Input, message));
                }
            }
            Event::Searching(key) => self.entry = self.cache.clone().map(|cache| Entry::with_key(cache, key)),
            Event::Note(note) => self.observer.note(note),
            Event::Watch { .. } => {}
            Event::Planned(count) => progress.planned = Some(progress.tried + count),
            Event::Baseline(baseline) => progress.baseline_us = least(progress.baseline_us, baseline.time_us),
            Event::Trial(trial) => {
                progress.tried += 1;
                progress.last_was_wrong = trial.status == Status::Wrong;
                if let Some(time_us) = trial.time_us {
                    progress.best_us = least(progress.best_us, time_us);
                }
                self.checkpoint.add_trial(*trial);
            }
        }
        Ok(())
    }

    /// Enters the loss of a worker in the checkpoint, and says whether another should take over.
    pub fn recover(&mut self, suspects: Suspects, reason: &str) -> bool {
        let spent = self.spent();
        self.began.is_some() && self.checkpoint.add_loss(suspects, reason, spent)
    }

    fn spent(&self) -> Duration {
        self.began.as_ref().map_or(Duration::ZERO, |(start, _)| start.elapsed())
    }

    /// Adds the trials so far to those in the cache, for a later search to go on from.
    fn save_trials(&mut self) {
        if let Some(entry) = &self.entry {
            let latest_first = entry.trials().into_iter().chain(self.checkpoint.trials.clone()).rev();
            let mut trials = latest_first.unique_by(|trial| trial.graph.clone()).collect_vec();
            trials.reverse();
            entry.save_trials(trials);
        }
        self.saved = Instant::now();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::DeviceChoice;

    struct Silent;

    impl Observer for Silent {
        fn note(&mut self, _: String) {}

        fn poll(&mut self, _: &Progress) -> Result<Interrupt, PlannerError> {
            Ok(Interrupt::None)
        }
    }

    #[test]
    fn a_worker_that_is_lost_with_no_suspect_is_replaced_twice_once_tuning_has_begun() {
        let recoveries = |began| {
            let mut observer = Silent;
            let mut tracker = Tracker { began, ..Tracker::new(&Planner::new(DeviceChoice::Cpu, TICK), &mut observer) };
            (0..24).take_while(|_| tracker.recover(Suspects::Nobody, "killed")).count()
        };
        assert_eq!([None, Some((Instant::now(), String::new()))].map(recoveries), [0, 2]);
    }
}
