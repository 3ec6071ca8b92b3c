//! `spmv-tune bench`: checks and times given graphs beside the baselines.

use std::path::PathBuf;

use anyhow::Result;

use super::Exit;
use super::help::examples;
use super::output::{Json, check_outputs};
use super::tune::{TimingArgs, deliver};
use crate::graph::Graph;
use crate::plan::Plan;
use crate::planner::Task;

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("timed").args(["plan", "graph"]).required(true))]
#[command(after_help = examples(&[
    ("Time a plan again, with no search", "bench A.mtx --plan A.plan.json --json new.json"),
    ("Compare two graphs", "bench A.mtx --graph 'input > compress' --graph 'input > sort > compress'"),
]))]
pub struct Args {
    /// The matrix: a file, `-` for standard input, or a name such as suitesparse:HB/bcsstk16
    matrix: PathBuf,
    /// Time the graph of a plan or a report, with its options
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Time this graph; give several to compare them
    #[arg(long, value_name = "TEXT")]
    graph: Vec<Graph>,
    #[command(flatten)]
    json: Json,
    #[command(flatten)]
    timing: TimingArgs,
}

pub fn run(mut args: Args) -> Result<Exit> {
    check_outputs(args.json.sink(), args.plan.iter().chain([&args.matrix]))?;
    let task = match args.plan.as_deref().map(Plan::load).transpose()? {
        Some(plan) => {
            args.timing.follow(&plan);
            Task::Plan(plan.into())
        }
        None => Task::Graphs(args.graph),
    };
    deliver(&args.timing.tuning(task, false).run(&args.matrix)?, Vec::new(), &args.json)
}
