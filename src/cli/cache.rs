//! `spmv-tune cache`: lists or clears the cache of plans and kernels.

use anyhow::{Context, Result};
use indicatif::HumanBytes;

use super::Exit;
use super::help::examples;
use super::output::print;
use crate::cache::{Cache, Kind, MAX_BYTES};
use crate::report::{Table, microseconds};

#[derive(Debug, clap::Args)]
#[command(after_help = examples(&[
    ("List what is cached, and where", "cache"),
    ("Remove it all", "cache clear"),
]))]
pub struct Args {
    #[arg(default_value = "list")]
    action: Action,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Action {
    /// Show the cached plans, the last used first
    List,
    /// Remove every cached plan and kernel
    Clear,
}

pub fn run(args: Args) -> Result<Exit> {
    let cache = Cache::new(Cache::default_folder().context("there is no home folder; set SPMV_TUNE_CACHE")?);
    let (items, folder) = (cache.items(), cache.folder().display());
    let [plans, kernels] =
        [Kind::Winner, Kind::Kernel].map(|kind| items.iter().filter(|item| item.kind == kind).count());
    let contents =
        format!("plans: {plans}, kernels: {kernels}, {}", HumanBytes(items.iter().map(|item| item.bytes).sum()));
    if let Action::Clear = args.action {
        cache.trim(0).with_context(|| format!("cannot clear {folder}"))?;
        print(format_args!("Cleared {folder} ({contents})"))?;
        return Ok(Exit::Done);
    }
    print(format_args!("{folder} ({contents} of at most {})", HumanBytes(MAX_BYTES)))?;
    let winners = items.iter().filter_map(|item| cache.peek(item)).map(|winner| {
        let budget = match winner.budget_s {
            None => "exhaustive".into(),
            Some(0.0) => "cut short or disturbed".into(),
            Some(budget_s) => format!("{budget_s} s"),
        };
        let speedup = winner.speedup.map(|speedup| format!("{speedup:.2}×")).unwrap_or_default();
        [winner.matrix, winner.device, winner.options, budget, microseconds(winner.time_us), speedup]
    });
    let table = Table { titles: ["Matrix", "Device", "Options", "Budget", "Time", "Speedup"], rows: winners.collect() };
    if !table.rows.is_empty() {
        print(table)?;
    }
    Ok(Exit::Done)
}
