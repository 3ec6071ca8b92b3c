//! The progress bar, with the best so far. It is drawn only on a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::cli::output::note;
use crate::report::{Status, microseconds};
use crate::tune::Event;

pub struct Progress<'a> {
    /// Where notes go, in a job that has no bar of its own.
    notes: Option<&'a dyn Fn(&str)>,
    bar: ProgressBar,
    /// The bar shows the share of the budget that is spent or, with none, of the candidates.
    budget: Option<Duration>,
    tried: u64,
    best_us: f64,
    rival_us: f64,
}

impl<'a> Progress<'a> {
    pub fn hidden(notes: &'a dyn Fn(&str)) -> Self {
        Self { notes: Some(notes), ..Self::new(None) }
    }

    pub fn new(budget: Option<Duration>) -> Self {
        let style =
            ProgressStyle::with_template("tuning {elapsed:>3} {bar:24} {wide_msg}").expect("the template is valid");
        let length = budget.map(|budget| budget.as_millis() as u64);
        let bar = ProgressBar::with_draw_target(length, ProgressDrawTarget::hidden());
        let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear).with_message("timing the baselines");
        Self { notes: None, bar, budget, tried: 0, best_us: f64::INFINITY, rival_us: f64::INFINITY }
    }

    pub fn show(&mut self, event: &Event) {
        match event {
            Event::Began(_) if self.tried == 0 && self.notes.is_none() => {
                self.bar.reset_elapsed();
                self.bar.set_draw_target(ProgressDrawTarget::stderr());
            }
            Event::Note(text) => self.note(text),
            Event::Planned(count) => self.bar.set_length(self.tried + *count as u64),
            Event::Baseline(baseline) => self.rival_us = self.rival_us.min(baseline.time_us),
            Event::Trial(trial) => {
                self.tried += 1;
                self.best_us = self.best_us.min(trial.time_us.unwrap_or(f64::INFINITY));
                let wrong = if trial.status == Status::Wrong { ", the last one WRONG" } else { "" };
                let best = self.best_us.is_finite().then(|| format!("; best {}", microseconds(self.best_us)));
                let speedup = Some(self.rival_us / self.best_us).filter(|speedup| speedup.is_normal());
                let speedup = speedup.map(|speedup| format!(", {speedup:.2}× the fastest baseline"));
                let (best, speedup) = (best.unwrap_or_default(), speedup.unwrap_or_default());
                self.bar.set_message(format!("{} tried{wrong}{best}{speedup}", self.tried));
            }
            Event::Began(_) | Event::Watch { .. } => {}
        }
    }

    pub fn tick(&self, spent: Duration) {
        self.bar.set_position(if self.budget.is_some() { spent.as_millis() as u64 } else { self.tried });
    }

    pub fn note(&self, text: impl std::fmt::Display) {
        match self.notes {
            Some(notes) => notes(&text.to_string()),
            None => self.bar.suspend(|| note(format_args!("note: {text}"))),
        }
    }
}
