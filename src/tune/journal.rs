//! What a job tells the outside as it goes, and how another can take over from there.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::graph::Graph;
use crate::report::{Baseline, SkippedBaseline, Status, Trial};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Event {
    /// The matrix with this fingerprint is in memory, and the clock runs.
    Began(String),
    Note(String),
    /// If the job dies before it says this again, or takes longer than `limit`, `suspects` are to blame.
    Watch {
        suspects: Suspects,
        limit: Duration,
    },
    /// About this many candidates will be tried.
    Planned(usize),
    Baseline(Baseline),
    Trial(Box<Trial>),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Suspects {
    #[default]
    Nobody,
    Baseline(String),
    Graphs(Vec<Graph>),
}

/// The results of the jobs that were lost so far.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Journal {
    /// A later trial of a graph replaces an earlier one.
    pub trials: Vec<Trial>,
    pub lost_baselines: Vec<SkippedBaseline>,
    /// The tuning time that is gone.
    pub spent: Duration,
    /// So many were lost that the next only measures the best so far.
    pub must_end: bool,
}

impl Journal {
    /// Records the suspects as failed, so that the next job leaves them out. False if there are none.
    pub fn blame(&mut self, suspects: Suspects, reason: &str) -> bool {
        match suspects {
            Suspects::Nobody => return false,
            Suspects::Baseline(name) => self.lost_baselines.push(SkippedBaseline { name, reason: reason.into() }),
            Suspects::Graphs(graphs) => {
                let at_s = Some(self.spent.as_secs_f64());
                let failed = |graph| Trial { at_s, ..Trial::dropped(graph, Status::Failed, reason) };
                self.trials.extend(graphs.into_iter().map(failed));
            }
        }
        true
    }
}

/// A job's line to whoever runs it.
#[derive(Clone, Copy)]
pub struct Monitor<'a> {
    pub listener: &'a dyn Fn(Event),
    /// Once this is set, the job reports the best that it has.
    pub stop: &'a AtomicBool,
}

impl Monitor<'_> {
    pub fn tell(&self, event: Event) {
        (self.listener)(event);
    }

    pub fn note(&self, note: impl ToString) {
        self.tell(Event::Note(note.to_string()));
    }

    pub fn watch(&self, suspects: Suspects, limit: Duration) {
        self.tell(Event::Watch { suspects, limit });
    }

    /// Ends a [`watch`](Self::watch).
    pub fn rest(&self) {
        self.watch(Suspects::Nobody, Duration::MAX);
    }

    pub fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}
