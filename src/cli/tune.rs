//! `spmv-tune tune`: searches for the fastest graph.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::Exit;
use super::help::examples;
use super::options::{DeviceArgs, ProblemArgs};
use super::output::{Json, Sink, check_outputs, note};
use super::source::ReadArgs;
use super::tuning::Tuning;
use crate::backend::DeviceKind;
use crate::cache::Cache;
use crate::plan::Plan;
use crate::planner::{Injection, Planner, Task};
use crate::report::{Report, Summary};
use crate::search::Strategies;

#[derive(Debug, clap::Args)]
#[command(after_help = examples(&[
    ("Search for up to 10 s, and keep the winner", "tune A.mtx --plan A.plan.json"),
    ("Tune for the pattern alone, so that the values may change later", "tune A.mtx --values changing --budget 2s"),
    ("Tune for products with 32 vectors at once", "tune A.mtx --vectors 32 --precision f32"),
    ("Give a script the whole report", "tune A.mtx --json A.json"),
]))]
pub struct Args {
    /// The matrix: a file, `-` for standard input, or a name such as suitesparse:HB/bcsstk16
    matrix: PathBuf,
    /// Write the winning plan, for `run`, `bench` and `export`
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    #[command(flatten)]
    json: Json,
    #[command(flatten)]
    search: SearchArgs,
}

/// How to search, whichever matrix it is.
#[derive(Debug, clap::Args)]
pub struct SearchArgs {
    /// How long the search may take, such as 500ms, 10s or 2m; it ends sooner when nothing left is likely to win
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = duration, conflicts_with = "exhaustive")]
    budget: Duration,
    /// Time every graph of a small strategy file, such as thorough; an interrupted run resumes from the cache
    #[arg(long)]
    exhaustive: bool,
    /// A built-in strategy file or your own [default: default, or vectors for several; on a CPU, cpu]
    #[arg(long, value_name = "NAME|FILE")]
    strategies: Option<PathBuf>,
    /// Neither read nor write the cache of plans and kernels
    #[arg(long)]
    no_cache: bool,
    #[command(flatten)]
    timing: TimingArgs,
}

/// What `tune` and `bench` share.
#[derive(Debug, clap::Args)]
pub struct TimingArgs {
    #[command(flatten)]
    problem: ProblemArgs,
    /// Fixes the test vectors, and the order of candidates that look alike
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// For tests: a failure for every graph or baseline whose text holds TEXT
    #[arg(long, value_name = "KIND=TEXT", hide = true)]
    inject: Vec<Injection>,
    /// For tests: prepare candidates in the background on a CPU too
    #[arg(long, hide = true)]
    overlap: bool,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    read: ReadArgs,
}

impl SearchArgs {
    pub fn device(&self) -> DeviceArgs {
        self.timing.device
    }

    pub fn tuning(self) -> Result<Tuning> {
        let strategies = self.strategies.as_deref().map(Strategies::load).transpose()?;
        let task = Task::Search { strategies, budget: (!self.exhaustive).then_some(self.budget) };
        Ok(self.timing.tuning(task, !self.no_cache))
    }
}

impl TimingArgs {
    /// Takes a plan's options, except where the command line says otherwise.
    pub fn follow(&mut self, plan: &Plan) {
        self.read.follow(plan);
        self.problem.follow(plan);
    }

    pub fn tuning(self, task: Task, use_cache: bool) -> Tuning {
        let Self { problem, seed, inject: injections, overlap, device, read } = self;
        let planner = Planner {
            task,
            device: device.device,
            threads: device.threads.count(),
            seed,
            cache_folder: Cache::default_folder().filter(|_| use_cache).map(Into::into),
            with_anatomy: true,
            overlap,
            injections,
        };
        Tuning { planner, demands: problem.demands(read.stored()), read }
    }
}

/// A time with its unit. A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).map_err(|error| error.to_string()),
        Err(_) => humantime::parse_duration(text).map_err(|error| format!("{error}; write a time as 500ms, 10s or 2m")),
    }
}

pub fn run(args: Args) -> Result<Exit> {
    let plan = args.plan.clone().map(Sink::File);
    check_outputs(plan.iter().chain(args.json.sink()), args.search.strategies.iter().chain([&args.matrix]))?;
    let report = args.search.tuning()?.run(&args.matrix)?;
    // Neither result is lost because the other could not be written.
    let saved = plan.map_or(Ok(()), |file| file.write_json(&report.plan));
    let next_steps = next_steps(&report, &args.matrix, args.plan.as_deref().filter(|_| saved.is_ok()));
    let delivered = deliver(&report, next_steps, &args.json);
    saved.and(delivered)
}

fn next_steps(report: &Report, matrix: &Path, plan: Option<&Path>) -> Vec<String> {
    if report.speedup.is_some_and(|speedup| speedup <= 1.0) {
        return Vec::new();
    }
    let Some(plan) = plan else {
        return vec!["Add --plan FILE to save the winner for your program.".into()];
    };
    let (matrix, plan) = (matrix.to_string_lossy(), plan.to_string_lossy());
    let command = match report.device.kind {
        DeviceKind::Cuda => ["spmv-tune", "export", &matrix, "--plan", &plan, "--out", "kernel"],
        DeviceKind::Cpu => ["spmv-tune", "run", &matrix, "--plan", &plan, "--y", "y.txt"],
    };
    let command = shlex::try_join(command).expect("no argument holds a zero byte");
    // A string of JSON is one of Python too.
    vec![format!("In Python: spmv_tune.Operator(a, plan={})", json!(plan)), format!("In a shell: {command}")]
}

pub fn deliver(report: &Report, next_steps: Vec<String>, json: &Json) -> Result<Exit> {
    let delivered = json.deliver(report, Summary::new(report).with_next_steps(next_steps));
    for warning in &report.warnings {
        note(format_args!("warning: {warning}"));
    }
    delivered.map(|()| if report.interrupted { Exit::Interrupted } else { Exit::Done })
}
