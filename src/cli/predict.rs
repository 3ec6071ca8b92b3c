//! `spmv-tune predict`: a plan with no search and no timing.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::Exit;
use super::help::examples;
use super::options::{DeviceArgs, ProblemArgs};
use super::output::{Json, Sink, check_outputs};
use super::source::{ReadArgs, Source};
use crate::backend::Device;
use crate::cache::Cache;
use crate::matrix::{Matrix, Scalar, dispatch};
use crate::plan::{Plan, Target};
use crate::planner::Planner;
use crate::report::{plain, shortened};

#[derive(Debug, clap::Args)]
#[command(after_help = examples(&[
    ("Get a plan at once", "predict A.mtx --plan A.plan.json"),
    ("Print one for 8 vectors and any values", "predict A.mtx --vectors 8 --values changing --json -"),
]))]
pub struct Args {
    /// The matrix: a file, `-` for standard input, or a name such as suitesparse:HB/bcsstk16
    matrix: PathBuf,
    /// Write the plan, for `run`, `bench` and `export`
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    #[command(flatten)]
    json: Json,
    #[command(flatten)]
    problem: ProblemArgs,
    /// Predict even if the cache holds the winner of a search
    #[arg(long)]
    no_cache: bool,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    read: ReadArgs,
}

pub fn run(args: Args) -> Result<Exit> {
    let file = args.plan.clone().map(Sink::File);
    check_outputs(file.iter().chain(args.json.sink()), [&args.matrix])?;
    args.device.threads.install()?;
    let machine = args.device.open()?;
    let Source { name, matrix, .. } = args.read.read(&args.matrix)?;
    let (plan, kernel) = dispatch!(&matrix, matrix => predict(&args, machine.device(), matrix, name))?;
    if let Some(file) = file {
        file.write_json(&plan)?;
    }
    args.json.deliver(&plan, summary(&plan, &kernel))?;
    Ok(Exit::Done)
}

fn predict<T: Scalar>(args: &Args, device: &Device, matrix: &Matrix<T>, name: String) -> Result<(Plan, String)> {
    let demands = args.problem.demands(args.read.stored());
    let cache_folder = Cache::default_folder().filter(|_| !args.no_cache).map(Into::into);
    let planner = Planner { cache_folder, ..Planner::new(args.device.device, Duration::ZERO) };
    let target = Target { vectors: demands.vectors, deterministic: demands.deterministic, ..Target::new(matrix) };
    Ok(planner.predict(device, &target, demands.problem::<T>(args.read.transpose), name)?)
}

fn summary(plan: &Plan, kernel: &str) -> String {
    let (matrix, device) = (plain(&plan.tuned_for.matrix), plain(&plan.tuned_for.device));
    let origin = if plan.predicted {
        "A prediction: nothing was timed, and `tune` may find a faster graph."
    } else {
        "The winner of an earlier search, from the cache."
    };
    let graph = shortened(&plan.graph, 100);
    format!("{origin}\n{kernel}\n\n{matrix}, {}, on {device}\n{graph}", plan.precision)
}
