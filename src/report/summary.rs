//! A report as one screen of text.

use std::fmt::{self, Display, Formatter};

use indicatif::{DecimalBytes, HumanCount};
use itertools::Itertools;

use super::{Report, Status, Trial, microseconds, plain};
use crate::backend::{CacheMode, DeviceKind};
use crate::plan::{Values, named_vectors};

const RUNNERS_UP: usize = 3;

pub struct Summary<'a>(pub &'a Report);

fn line(f: &mut Formatter, label: &str, text: impl Display) -> fmt::Result {
    // A stored report may hold any text, and a terminal would obey its control characters.
    let text = text.to_string().replace('\n', " ").replace(char::is_control, "?");
    writeln!(f, "{label:<11}{text}")
}

impl Display for Summary<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.setting(f)?;
        writeln!(f)?;
        self.winner(f)?;
        self.verdict(f)?;
        writeln!(f)?;
        if self.0.strategies.is_some() { self.runners_up(f) } else { self.graphs(f) }?;
        self.effort(f)
    }
}

impl Summary<'_> {
    fn setting(&self, f: &mut Formatter) -> fmt::Result {
        let Report { matrix, device, precision, .. } = self.0;
        let [rows, cols, nnz] = [matrix.rows, matrix.cols, matrix.nnz].map(|count| HumanCount(count as u64));
        let options = [
            (self.0.transpose, ", transposed"),
            (self.0.values == Values::Random, ", random values"),
            (self.0.cache == CacheMode::Cold, ", cold caches"),
        ];
        let options = options.iter().filter(|(holds, _)| *holds).map(|(_, words)| words).join("");
        let name = plain(&matrix.name);
        line(f, "Matrix", format_args!("{name}: {rows} × {cols}, {nnz} entries, {precision}{options}"))?;
        if let Some((stored, rounding)) = self.0.stored.zip(self.0.rounding) {
            line(f, "Values", format_args!("stored as {stored}: {rounding}"))?;
        }
        if self.0.vectors.is_some() {
            line(f, "Product", format_args!("with {}", named_vectors(self.0.vectors, self.0.order)))?;
        }
        let detail = match (device.kind, &device.cusparse) {
            (DeviceKind::Cpu, _) => format!("CPU, threads: {}", device.multiprocessors),
            (DeviceKind::Cuda, Some(version)) => format!("GPU, cuSPARSE {version}"),
            (DeviceKind::Cuda, None) => "GPU".into(),
        };
        line(f, "Device", format_args!("{} ({detail})", device.name))
    }

    fn winner(&self, f: &mut Formatter) -> fmt::Result {
        let best = &self.0.best;
        line(f, "Best graph", &best.graph)?;
        line(f, "", &best.description)?;
        if best.uses_values {
            line(f, "", "It leans on this file's values. For a plan that takes any, tune with --values random.")?;
        }
        if !best.deterministic {
            line(f, "", "Its y may differ in the last bits between runs; --deterministic rules that out.")?;
        }
        let (time, bytes) = (microseconds(best.time_us), DecimalBytes(best.bytes as u64));
        let rates = format!("{:.1} GFLOP/s, {bytes} at {:.0} GB/s", best.gflops, best.gb_per_s);
        let share = best.bandwidth_share.map(|share| format!(", {:.0}% of the bandwidth", 100.0 * share));
        line(f, "Time", format_args!("{time} ± {:.1}%: {rates}{}", 50.0 * best.spread, share.unwrap_or_default()))
    }

    fn verdict(&self, f: &mut Formatter) -> fmt::Result {
        let Some((speedup, baseline)) = self.0.speedup.zip(self.0.baselines.first()) else {
            let reason = self.0.baselines_skipped.first().map_or("", |skipped| &skipped.reason);
            return line(f, "Speedup", format_args!("unknown, as no baseline could run: {reason}"));
        };
        let (name, time) = (&baseline.name, microseconds(baseline.time_us));
        line(f, "Speedup", format_args!("{speedup:.2}× over the fastest baseline, {name} ({time})"))?;
        match self.0.pays_off_after {
            None => line(f, "", format_args!("The baseline wins: use {name} for this matrix.")),
            Some(_) if self.0.strategies.is_none() => Ok(()),
            Some(count) => {
                line(f, "", format_args!("The tuning has paid for itself after {} products.", HumanCount(count)))
            }
        }
    }

    /// The fastest of each other shape, against the winner's time among the candidates: the final one is measured apart.
    fn runners_up(&self, f: &mut Formatter) -> fmt::Result {
        let Report { candidates, best, .. } = self.0;
        let timed = || candidates.iter().filter_map(|trial| Some((trial.time_us?, trial)));
        let Some(winner @ (winner_us, _)) = timed().find(|(_, trial)| trial.graph == best.graph) else { return Ok(()) };
        let ranked = [winner].into_iter().chain(timed().sorted_by(|a, b| a.0.total_cmp(&b.0)));
        let leaders = ranked.unique_by(|(_, trial)| trial.recipe.as_ref().map(|recipe| &recipe.shape));
        for (place, (time_us, trial)) in leaders.skip(1).take(RUNNERS_UP).enumerate() {
            let gap = match time_us / winner_us {
                ..1.005 => "about level".into(),
                ratio => format!("{:.0}% slower", 100.0 * (ratio - 1.0)),
            };
            line(f, if place == 0 { "Runners-up" } else { "" }, format_args!("{gap:>11}  {}", name(trial)))?;
        }
        Ok(())
    }

    /// Every graph that `bench` was given, in that order, if there were several.
    fn graphs(&self, f: &mut Formatter) -> fmt::Result {
        let candidates = &self.0.candidates;
        for (place, trial) in candidates.iter().filter(|_| candidates.len() > 1).enumerate() {
            let time = trial.time_us.map_or_else(|| word(trial.status).into(), microseconds);
            line(f, if place == 0 { "Graphs" } else { "" }, format_args!("{time:>9}  {}", trial.graph))?;
            if let Some(reason) = &trial.reason {
                line(f, "", format_args!("{:11}{reason}", ""))?;
            }
        }
        Ok(())
    }

    fn effort(&self, f: &mut Formatter) -> fmt::Result {
        let Report { candidates, tuning_s, read_s, .. } = self.0;
        let counts = candidates.iter().map(|trial| trial.status).sorted().dedup_with_count();
        let counts = counts.map(|(count, status)| format!("{count} {}", word(status))).join(", ");
        let outcome = match self.0 {
            Report { cached: true, .. } => "the plan came from the cache, and was timed afresh".into(),
            Report { interrupted: true, .. } => format!("{counts}; interrupted"),
            Report { complete: false, budget_s: None, .. } => format!("{counts}; it ended early"),
            Report { complete: false, .. } => format!("{counts}; a larger --budget would try more"),
            _ => counts,
        };
        write!(f, "{:<11}{tuning_s:.1} s, after {read_s:.1} s of reading: {outcome}", "Took")
    }
}

fn name(trial: &Trial) -> String {
    let graph = trial.graph.to_string();
    match (&trial.recipe, graph.char_indices().nth(64)) {
        (None, _) => "the default graph".into(),
        (Some(recipe), Some((end, _))) => format!("{}: {}…", recipe.shape, &graph[..end]),
        (Some(recipe), None) => format!("{}: {graph}", recipe.shape),
    }
}

fn word(status: Status) -> &'static str {
    match status {
        Status::Ok => "timed",
        Status::Pruned => "pruned",
        Status::Skipped => "skipped",
        Status::Wrong => "WRONG",
        Status::Failed => "failed",
    }
}
