//! Where the time of making an operator goes.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use indexmap::IndexMap;

/// Times phases that follow one another, on whichever threads.
pub struct Stopwatch(Mutex<Laps>);

struct Laps {
    last: Instant,
    phases: IndexMap<&'static str, Duration>,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self(Mutex::new(Laps { last: Instant::now(), phases: IndexMap::new() }))
    }

    /// Adds the time since the last lap to this phase.
    pub fn lap(&self, phase: &'static str) {
        let (mut laps, now) = (self.0.lock().expect("no holder of this lock panics"), Instant::now());
        let elapsed = now - std::mem::replace(&mut laps.last, now);
        *laps.phases.entry(phase).or_default() += elapsed;
    }

    /// Each phase with its time, in the order of their first laps.
    pub fn phases(self) -> Vec<(&'static str, Duration)> {
        self.0.into_inner().expect("no holder of this lock panics").phases.into_iter().collect()
    }
}
