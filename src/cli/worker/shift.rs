//! A job's turn on a device that others wait for, and its time limit.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

/// Dropping it hands the device on.
pub struct Shift<'a> {
    device: &'a Mutex<()>,
    turn: Option<MutexGuard<'a, ()>>,
    limit: Duration,
    start: Instant,
}

impl<'a> Shift<'a> {
    pub fn new(device: &'a Mutex<()>, limit: Duration) -> Self {
        Self { device, turn: None, limit, start: Instant::now() }
    }

    /// The wait does not count against the limit.
    pub fn wait_for_turn(&mut self) {
        let since = Instant::now();
        self.turn.get_or_insert_with(|| self.device.lock().unwrap_or_else(PoisonError::into_inner));
        self.start += since.elapsed();
    }

    pub fn check(&self) -> Result<()> {
        let (doing, limit) =
            (if self.turn.is_some() { "tuned" } else { "read" }, humantime::format_duration(self.limit));
        ensure!(self.start.elapsed() < self.limit, "it was still being {doing} after {limit}; raise --timeout");
        Ok(())
    }
}
