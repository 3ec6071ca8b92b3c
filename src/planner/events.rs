//! What a job tells the outside as it goes, and how the outside stops it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Interrupt, PlannerError};
use crate::graph::Graph;
use crate::report::{Baseline, Trial};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Event {
    /// So many bytes of the matrix's file have been read.
    Read(u64),
    /// The matrix with this fingerprint is in memory, and the clock runs.
    Began(String),
    /// The trials from here on belong in the cache's entry with this key.
    Searching(String),
    Note(String),
    /// If the job dies before it says this again, or takes longer than `limit`, that is attributed to `suspects`.
    Watch {
        suspects: Suspects,
        limit: Duration,
    },
    /// About this many more candidates will be tried.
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

/// Ends a search early, from any thread. Its clones all stand for the same request.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<Requests>);

#[derive(Debug, Default)]
struct Requests {
    finish: AtomicBool,
    cancel: AtomicBool,
}

impl Cancel {
    /// Ends the search as soon as it can, with an error. The cache keeps its trials for a later one.
    pub fn cancel(&self) {
        self.0.cancel.store(true, Relaxed);
    }

    /// Ends the search with the best graph so far, which is still measured.
    pub fn finish(&self) {
        self.0.finish.store(true, Relaxed);
    }

    pub(crate) fn interrupt(&self) -> Interrupt {
        if self.0.cancel.load(Relaxed) {
            Interrupt::Cancel
        } else if self.0.finish.load(Relaxed) {
            Interrupt::Finish
        } else {
            Interrupt::None
        }
    }
}

/// A job's line to whoever runs it.
#[derive(Clone, Copy)]
pub struct Monitor<'a> {
    pub listener: &'a dyn Fn(Event),
    pub cancel: &'a Cancel,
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

    pub fn end_watch(&self) {
        self.watch(Suspects::Nobody, Duration::MAX);
    }

    pub fn is_interrupted(&self) -> bool {
        self.cancel.interrupt() != Interrupt::None
    }

    pub fn fail_if_cancelled(&self) -> Result<(), PlannerError> {
        if self.cancel.interrupt() == Interrupt::Cancel { Err(PlannerError::cancelled()) } else { Ok(()) }
    }
}
