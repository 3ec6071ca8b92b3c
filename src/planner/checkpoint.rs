//! What a new worker needs in order to go on where a lost one stopped.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::events::Suspects;
use crate::report::{SkippedBaseline, Status, Trial};

/// When this many workers in a row are lost with no candidate timed, the search ends with what it has.
const MOST_LOSSES: usize = 24;
/// A loss with no suspect counts as this many, since the next worker can leave nothing out.
const UNEXPLAINED: usize = 8;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Checkpoint {
    /// A later trial of a graph replaces an earlier one.
    pub trials: Vec<Trial>,
    pub lost_baselines: Vec<SkippedBaseline>,
    /// The tuning time that is gone.
    pub spent: Duration,
    /// The workers that were lost since a new candidate was last timed.
    losses: usize,
}

impl Checkpoint {
    /// Whether no worker came before.
    pub fn is_start(&self) -> bool {
        self.spent.is_zero()
    }

    /// Whether so many workers were lost that the next only measures the best so far.
    pub fn must_end(&self) -> bool {
        self.losses >= MOST_LOSSES
    }

    pub fn add_trial(&mut self, trial: Trial) {
        let is_new = || self.trials.iter().all(|old| old.graph != trial.graph);
        if self.losses > 0 && !self.must_end() && trial.status == Status::Ok && is_new() {
            self.losses = 0;
        }
        self.trials.push(trial);
    }

    /// Records the suspects as failed, so that the next worker leaves them out. Says whether there should be a next.
    pub fn add_loss(&mut self, suspects: Suspects, reason: &str, spent: Duration) -> bool {
        if self.must_end() {
            return false;
        }
        self.spent = spent;
        self.losses += if matches!(suspects, Suspects::Nobody) { UNEXPLAINED } else { 1 };
        match suspects {
            Suspects::Nobody => {}
            Suspects::Baseline(name) => self.lost_baselines.push(SkippedBaseline { name, reason: reason.into() }),
            Suspects::Graphs(graphs) => {
                let at_s = Some(spent.as_secs_f64());
                let failed = |graph| Trial { at_s, ..Trial::dropped(graph, Status::Failed, reason) };
                self.trials.extend(graphs.into_iter().map(failed));
            }
        }
        !self.must_end() || self.trials.iter().any(|trial| trial.status == Status::Ok)
    }
}
