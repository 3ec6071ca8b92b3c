//! A report as one screen of text: the verdict, the kernel, what to run next, and then the details.

use std::fmt::{self, Display, Formatter};

use indicatif::{DecimalBytes, HumanCount};
use itertools::Itertools;

use super::{Baseline, Report, Status, Trial, microseconds, plain, shortened};
use crate::backend::{CacheMode, DeviceKind};
use crate::plan::{Values, named_vectors};

const RUNNERS_UP: usize = 3;
const LABEL_WIDTH: usize = 11;
const TEXT_WIDTH: usize = 88;
/// What a program runs if nobody has chosen an algorithm for it. For several vectors, the faster of the two counts.
const PLAIN_CSR: [&str; 4] = ["cusparse-csr-alg1", "cusparse-spmm-csr-alg1", "cusparse-spmm-csr-alg2", "csr-threaded"];

pub struct Summary<'a> {
    report: &'a Report,
    next_steps: Vec<String>,
}

fn line(f: &mut Formatter, label: &str, text: impl Display) -> fmt::Result {
    writeln!(f, "{label:<LABEL_WIDTH$}{}", printable(text))
}

/// Like [`line`], on as many lines as it takes.
fn prose(f: &mut Formatter, label: &str, text: impl Display) -> fmt::Result {
    let options = textwrap::Options::new(TEXT_WIDTH).word_splitter(textwrap::WordSplitter::NoHyphenation);
    lines(f, label, textwrap::wrap(&printable(text), options))
}

fn lines(f: &mut Formatter, label: &str, texts: impl IntoIterator<Item: Display>) -> fmt::Result {
    for (place, text) in texts.into_iter().enumerate() {
        line(f, if place == 0 { label } else { "" }, text)?;
    }
    Ok(())
}

/// A stored report may hold any text, and a terminal would obey its control characters.
fn printable(text: impl Display) -> String {
    text.to_string().replace('\n', " ").replace(char::is_control, "?")
}

impl Display for Summary<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.verdict(f)?;
        self.kernel(f)?;
        lines(f, "Next", &self.next_steps)?;
        writeln!(f)?;
        self.setting(f)?;
        self.winner(f)?;
        if self.report.strategies.is_some() { self.runners_up(f) } else { self.graphs(f) }?;
        self.effort(f)
    }
}

impl<'a> Summary<'a> {
    pub fn new(report: &'a Report) -> Self {
        Self { report, next_steps: Vec::new() }
    }

    /// A line for each thing that the user may run next.
    pub fn with_next_steps(self, next_steps: Vec<String>) -> Self {
        Self { next_steps, ..self }
    }

    fn verdict(&self, f: &mut Formatter) -> fmt::Result {
        let Report { best, baselines, baselines_skipped, pays_off_after, strategies, cached, .. } = self.report;
        let Some(fastest) = baselines.first() else {
            let reason = baselines_skipped.first().map_or("", |skipped| &skipped.reason);
            return prose(f, "Speedup", format_args!("Unknown, as no baseline could run: {reason}"));
        };
        let over = |what: &str, baseline: &Baseline| {
            let (speedup, time) = (baseline.time_us / best.time_us, microseconds(baseline.time_us));
            format!("{speedup:.2}× over {what}, {} ({time})", baseline.name)
        };
        line(f, "Speedup", over("the fastest baseline", fastest))?;
        let plain_csr = baselines.iter().find(|baseline| PLAIN_CSR.contains(&baseline.name.as_str()));
        if let Some(plain_csr) = plain_csr.filter(|baseline| *baseline != fastest) {
            line(f, "", over("plain CSR", plain_csr))?;
        }
        match pays_off_after {
            None => line(f, "", format_args!("The baseline wins: use {} for this matrix.", in_words(&fastest.name))),
            Some(_) if strategies.is_none() || *cached => Ok(()),
            Some(count) => line(
                f,
                "",
                format_args!("After {} products, that has saved as long as the search took.", HumanCount(*count)),
            ),
        }
    }

    fn kernel(&self, f: &mut Formatter) -> fmt::Result {
        let Report { best, precision, stored, rounding, values, .. } = self.report;
        prose(f, "Kernel", &best.description)?;
        let storage = match stored.zip(*rounding) {
            Some((stored, rounding)) => {
                format!("The values are stored as {stored}: {rounding}. Sums are in {precision}.")
            }
            None => {
                format!("Every {precision} value is kept exactly. Only the order of a row's sum differs from CSR's.")
            }
        };
        prose(f, "Accuracy", storage)?;
        if !best.deterministic {
            prose(f, "", "That order may change between runs, and y's last bits with it. --deterministic fixes it.")?;
        }
        let tuned_for = match values {
            Values::Random => "Any values in this pattern.",
            Values::File if best.uses_values => {
                "These values, which the storage exploits. If they will change, use --values changing."
            }
            Values::File => "These values. To update them in place, tune with --values changing.",
        };
        prose(f, "Tuned for", tuned_for)
    }

    fn setting(&self, f: &mut Formatter) -> fmt::Result {
        let Report { matrix, device, precision, .. } = self.report;
        let [rows, cols, nnz] = [matrix.rows, matrix.cols, matrix.nnz].map(|count| HumanCount(count as u64));
        let options = [
            (self.report.transpose, ", transposed"),
            (self.report.values == Values::Random, ", random values"),
            (self.report.cache == CacheMode::Cold, ", cold caches"),
        ];
        let options = options.iter().filter(|(holds, _)| *holds).map(|(_, words)| words).join("");
        let name = plain(&matrix.name);
        line(f, "Matrix", format_args!("{name}: {rows} × {cols}, {nnz} entries, {precision}{options}"))?;
        if self.report.vectors.is_some() {
            line(f, "Product", format_args!("with {}", named_vectors(self.report.vectors, self.report.order)))?;
        }
        let detail = match (device.kind, &device.cusparse) {
            (DeviceKind::Cpu, _) => format!("CPU, threads: {}", device.multiprocessors),
            (DeviceKind::Cuda, Some(version)) => format!("GPU, cuSPARSE {version}"),
            (DeviceKind::Cuda, None) => "GPU".into(),
        };
        line(f, "Device", format_args!("{} ({detail})", device.name))
    }

    fn winner(&self, f: &mut Formatter) -> fmt::Result {
        let best = &self.report.best;
        let (time, bytes) = (microseconds(best.time_us), DecimalBytes(best.bytes as u64));
        let rates = format!("{:.1} GFLOP/s, {bytes} at {:.0} GB/s", best.gflops, best.gb_per_s);
        let share = best.bandwidth_share.map(|share| format!(", {:.0}% of the bandwidth", 100.0 * share));
        line(f, "Time", format_args!("{time} ± {:.1}%: {rates}{}", 50.0 * best.spread, share.unwrap_or_default()))?;
        line(f, "Graph", shortened(&best.graph, TEXT_WIDTH))
    }

    /// The fastest of each other shape, against the winner's time among the candidates: the final one is measured apart.
    fn runners_up(&self, f: &mut Formatter) -> fmt::Result {
        let Report { candidates, best, .. } = self.report;
        let timed = || candidates.iter().filter_map(|trial| Some((trial.time_us?, trial)));
        let Some(winner @ (winner_us, _)) = timed().find(|(_, trial)| trial.graph == best.graph) else { return Ok(()) };
        let ranked = [winner].into_iter().chain(timed().sorted_by(|a, b| a.0.total_cmp(&b.0)));
        let leaders = ranked.unique_by(|(_, trial)| trial.recipe.as_ref().map(|recipe| &recipe.shape));
        let row = |(time_us, trial): (f64, &Trial)| {
            let gap = match time_us / winner_us {
                ..1.005 => "about level".into(),
                ratio => format!("{:.0}% slower", 100.0 * (ratio - 1.0)),
            };
            let shape = trial.recipe.as_ref().map(|recipe| format!("the shape `{}`", recipe.shape));
            format!("{gap:>11}: {}", shape.as_deref().unwrap_or("the default graph"))
        };
        lines(f, "Runners-up", leaders.skip(1).take(RUNNERS_UP).map(row))
    }

    /// Every graph that `bench` was given, in that order, if there were several.
    fn graphs(&self, f: &mut Formatter) -> fmt::Result {
        let candidates = &self.report.candidates;
        for (place, trial) in candidates.iter().filter(|_| candidates.len() > 1).enumerate() {
            let time = trial.time_us.map_or_else(|| word(trial.status).into(), microseconds);
            let graph = shortened(&trial.graph, TEXT_WIDTH - 11);
            line(f, if place == 0 { "Graphs" } else { "" }, format_args!("{time:>9}  {graph}"))?;
            if let Some(reason) = &trial.reason {
                line(f, "", format_args!("{:11}{reason}", ""))?;
            }
        }
        Ok(())
    }

    fn effort(&self, f: &mut Formatter) -> fmt::Result {
        let Report { candidates, tuning_s, read_s, .. } = self.report;
        let counts = candidates.iter().map(|trial| trial.status).sorted().dedup_with_count();
        let counts = counts.map(|(count, status)| format!("{count} {}", word(status))).join(", ");
        let counts = format!("of the candidates, {counts}");
        let outcome = match self.report {
            Report { cached: true, .. } => "the plan came from the cache, and was timed afresh".into(),
            Report { interrupted: true, .. } => format!("{counts}; interrupted"),
            Report { complete: false, budget_s: None, .. } => format!("{counts}; it ended early"),
            Report { complete: false, .. } => format!("{counts}; a larger --budget would try more"),
            _ => counts,
        };
        write!(f, "{:<LABEL_WIDTH$}{tuning_s:.1} s, after {read_s:.1} s of reading; {outcome}", "Took")
    }
}

/// A baseline as a user would look for it.
fn in_words(baseline: &str) -> &str {
    match baseline {
        "sprs" => "a plain CSR product on one thread",
        "csr-threaded" => "a plain CSR product on several threads",
        name => name,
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
