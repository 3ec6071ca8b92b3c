//! `spmv-tune batch`: tunes many matrices, each in a worker process of its own.

mod lease;
mod progress;
mod runner;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::fetch::download_named;
use super::help::examples;
use super::options::DeviceArgs;
use super::output::{note, print};
use super::tune::{SearchArgs, duration};
use super::tuning::Tuning;
use super::{Exit, signals};
use crate::backend::{Device, DeviceChoice, DeviceKind, Machine};
use crate::batch::{self, Folder, Found, Item, Resumed, Shard};
use crate::planner::Interrupt;
use crate::report::collection::Collection;
use crate::report::plain;
use crate::suitesparse;
use progress::BatchProgress;
use runner::Runner;

const TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Debug, clap::Args)]
#[command(args_override_self = true)]
#[command(after_help = examples(&[
    ("Tune every matrix under a folder", "batch matrices --out reports --budget 2s"),
    ("Do the first of four shares, while other machines do the rest", "batch matrices --out reports --budget 2s --shard 0/4"),
]))]
pub struct Args {
    /// Matrices, folders to search for them, and names such as suitesparse:HB/bcsstk16
    #[arg(value_name = "PATH", required_unless_present = "list")]
    paths: Vec<PathBuf>,
    /// Take more paths from a file, one a line
    #[arg(long, value_name = "FILE|-")]
    list: Option<PathBuf>,
    /// The folder for the reports, which all shards share
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Do only share I of N, counted from 0 [default: in a Slurm job array, this task's share]
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// How long one matrix may take to read and tune [default: 10m, or twice the budget]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,
    #[command(flatten)]
    search: SearchArgs,
}

pub fn run(args: Args) -> Result<Exit> {
    let mut items = find(args.paths, args.list.as_deref(), &args.out)?;
    let device_args = args.search.device();
    let tuning = args.search.tuning()?;
    let budget = tuning.planner.task.budget().unwrap_or(TIMEOUT / 2);
    let timeout = args.timeout.unwrap_or(TIMEOUT.max(budget.saturating_mul(2)));
    let (devices, first) = devices(device_args)?;
    let folder = Folder::create(&args.out, &terms(&tuning, &first.name))?;
    if let Some(shard) = args.shard.or_else(Shard::from_slurm) {
        let all = items.len();
        let (index, count) = shard.select(&mut items, budget, &args.out)?;
        note(format_args!("note: shard {index}/{count} has {} of the {all} matrices", items.len()));
    }
    let Resumed { done, to_do, note: why_again } = folder.resume(items, first.cusparse.as_deref())?;
    if let Some(why) = why_again {
        note(format_args!("note: {why}"));
    }
    if !done.is_empty() {
        note(format_args!("note: {} done already, and {} to do", done.len(), to_do.len()));
    }

    let runner = Runner { tuning, timeout, folder, progress: BatchProgress::new(&to_do, budget) };
    let collection = Collection(done.into_iter().chain(runner.tune(&to_do, &devices)?).collect());
    let exit = print(&collection).map_or_else(|error| Exit::explain(&error), |()| Exit::Done);
    if signals::interrupt() != Interrupt::None {
        note("note: interrupted; the same command does what is left");
        return Ok(Exit::Interrupted);
    }
    Ok(if collection.failures().next().is_some() { Exit::CheckFailed } else { exit })
}

/// All that a report depends on besides its matrix. Stored reports hold a hash of this text, so a new setting may
/// appear in it only when it is not at its default.
fn terms(Tuning { planner, demands, read }: &Tuning, model: &str) -> serde_json::Value {
    let mut options = serde_json::json!({
        "task": planner.task,
        "values": demands.values,
        "cache": demands.cache,
        "deterministic": demands.deterministic,
        "seed": planner.seed,
        "overlap": planner.overlap,
        "injections": planner.injections,
    });
    if let Some(stored) = demands.stored {
        options["stored"] = serde_json::json!(stored);
    }
    if !demands.vectors.is_one() {
        options["vectors"] = serde_json::json!([demands.vectors.count(), demands.vectors.order()]);
    }
    serde_json::json!([read.options(), options, { "threads": planner.threads }, model])
}

fn find(mut paths: Vec<PathBuf>, list: Option<&Path>, out: &Path) -> Result<Vec<Item>> {
    for path in paths.iter().filter(|path| suitesparse::name_in(path).is_none()) {
        path.metadata().with_context(|| format!("cannot open {}", path.display()))?;
    }
    if let Some(list) = list {
        let text = crate::json::read_text_or_stdin(list);
        let text = text.map_err(|why| anyhow::anyhow!("cannot read the list {}: {why}", list.display()))?;
        paths.extend(
            text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')).map(PathBuf::from),
        );
    }
    download_named(&mut paths)?;
    let Found { items, left_out } = batch::find(&paths, out, suitesparse::folder().as_deref())?;
    if !left_out.is_empty() {
        let some = left_out.iter().take(3).map(|path| plain(&path.to_string_lossy())).join(", ");
        let rest =
            Some(left_out.len().saturating_sub(3)).filter(|&rest| rest > 0).map(|rest| format!(" and {rest} more"));
        note(format_args!("note: not taken for matrices: {some}{}", rest.unwrap_or_default()));
    }
    ensure!(!items.is_empty(), "there is no matrix in the paths given");
    Ok(items)
}

/// The devices to work on, and the first of them. A device that is missing fails here, not once for each matrix.
fn devices(args: DeviceArgs) -> Result<(Vec<DeviceChoice>, Device)> {
    let device = args.open()?.device().clone();
    let devices = match (device.kind, args.device) {
        (DeviceKind::Cpu, _) => vec![DeviceChoice::Cpu],
        (_, one @ DeviceChoice::Cuda(_)) => vec![one],
        _ => (0..Machine::count_gpus()?).map(DeviceChoice::Cuda).collect(),
    };
    if devices.len() > 1 {
        note(format_args!("note: using all {} GPUs, with one matrix on each", devices.len()));
    }
    Ok((devices, device))
}
