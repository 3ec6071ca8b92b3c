//! The command line. Each command is a file with its `Args` and `fn run(Args) -> anyhow::Result<Exit>`.

mod batch;
mod bench;
mod cache;
mod compare;
mod completions;
mod doctor;
mod enumerate;
mod exit;
mod export;
mod fetch;
mod help;
mod inspect;
mod options;
mod output;
mod predict;
mod progress;
mod report;
mod run;
mod signals;
mod source;
mod strategies;
mod time_menu;
mod tune;
mod tuning;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::planner::WorkerCommand;
use exit::Exit;
use help::examples;

/// Finds the fastest kernel for y = A·x on your matrix and your device
#[derive(Debug, Parser)]
#[command(name = "spmv-tune", version, arg_required_else_help = true)]
#[command(after_help = examples(&[
    ("Tune a matrix, and keep the winner", "tune A.mtx --plan A.plan.json"),
    ("Take the winner to C, C++ or Python", "export A.mtx --plan A.plan.json --out kernel"),
    ("See the options and examples of a command", "tune --help"),
]))]
enum Command {
    /// Search for the fastest graph, and time it beside the baselines
    Tune(tune::Args),
    /// Give a plan at once, with no search and no timing
    Predict(predict::Args),
    /// Check and time a plan or some graphs beside the baselines
    Bench(bench::Args),
    /// Compute one product y = A·x
    Run(run::Args),
    /// Show what a matrix is like: its shape, symmetry, row lengths and structure
    Inspect(inspect::Args),
    /// Write a kernel and its packed matrix to a folder, for C, C++ and Python
    Export(Box<export::Args>),
    /// Download matrices of the SuiteSparse collection, by name or by size and kind
    Fetch(fetch::Args),
    /// Tune many matrices, with a report for each; run it again to do only what is left
    Batch(batch::Args),
    /// Sum up a report or a folder of them, also as CSV, JSON or one HTML page
    Report(report::Args),
    /// Compare two reports, or two folders of them, and fail if a matrix got slower
    Compare(compare::Args),
    /// List the graphs that a search could try on a matrix, one a line
    Enumerate(enumerate::Args),
    /// List the built-in strategy files, or print one to copy and edit
    Strategies(strategies::Args),
    /// List or clear the cache of plans and kernels
    Cache(cache::Args),
    /// Say what was found of CUDA, and test the kernels on this machine
    Doctor(doctor::Args),
    /// Print the script that completes commands and options in a shell
    Completions(completions::Args),
    /// For benches/train_times.py: time every graph that a prediction chooses among
    #[command(hide = true)]
    TimeMenu(time_menu::Args),
}

impl Command {
    fn run(self) -> anyhow::Result<Exit> {
        match self {
            Self::Tune(args) => tune::run(args),
            Self::Predict(args) => predict::run(args),
            Self::TimeMenu(args) => time_menu::run(args),
            Self::Bench(args) => bench::run(args),
            Self::Fetch(args) => fetch::run(args),
            Self::Batch(args) => batch::run(args),
            Self::Report(args) => report::run(args),
            Self::Compare(args) => compare::run(args),
            Self::Run(args) => run::run(args),
            Self::Inspect(args) => inspect::run(args),
            Self::Export(args) => export::run(*args),
            Self::Enumerate(args) => enumerate::run(args),
            Self::Strategies(args) => strategies::run(args),
            Self::Cache(args) => cache::run(args),
            Self::Doctor(args) => doctor::run(args),
            Self::Completions(args) => completions::run(args, Self::command()),
        }
    }
}

/// Runs `spmv-tune` on the arguments of this process.
pub fn command_line() -> ExitCode {
    crate::serve_if_worker();
    Command::parse().run().unwrap_or_else(|error| Exit::explain(&error)).into()
}

/// Runs `spmv-tune` as the whole work of another program's process, such as Python's, and gives the exit code.
/// `arguments` start with the command's name. The worker is as for [`Options::worker`](crate::Options::worker).
pub fn hosted_command_line(arguments: Vec<OsString>, worker: OsString, worker_arguments: Vec<OsString>) -> u8 {
    tuning::HOSTED_WORKER.get_or_init(|| WorkerCommand { program: worker, arguments: worker_arguments });
    Command::parse_from(arguments).run().unwrap_or_else(|error| Exit::explain(&error)) as u8
}
