//! `spmv-tune report`: stored reports as text, CSV, JSON, a page or a chart.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Exit;
use super::help::examples;
use super::output::{Json, Sink, check_outputs, deliver_all, note};
use crate::report::{Stored, Summary, page, plain};

#[derive(Debug, clap::Args)]
#[command(after_help = examples(&[
    ("Draw one report as a page", "report A.json --html A.html"),
    ("Sum up a batch, with a row for each matrix", "report reports --csv reports.csv"),
    ("Chart the speedups of a batch, for a paper", "report reports --svg speedups.svg"),
]))]
pub struct Args {
    /// A report, a folder of them, or `-` for standard input
    path: PathBuf,
    /// Write one page that needs no other file and no network
    #[arg(long, value_name = "FILE|-")]
    html: Option<Sink>,
    /// Write a row for each matrix
    #[arg(long, value_name = "FILE|-")]
    csv: Option<Sink>,
    /// Write a sorted bar chart of the speedup on each matrix
    #[arg(long, value_name = "FILE|-")]
    svg: Option<Sink>,
    #[command(flatten)]
    json: Json,
}

pub fn run(args: Args) -> Result<Exit> {
    let stored = Stored::load(&args.path)?;
    let outputs = [args.html.as_ref(), args.csv.as_ref(), args.svg.as_ref(), args.json.sink()];
    check_outputs(outputs.into_iter().flatten(), &stored.files)?;
    let (collection, single) = (&stored.collection, stored.report()?);
    let mut renderings = Vec::new();
    if let Some(sink) = args.html {
        let page = single.as_ref().map_or_else(|| page::of_collection(collection, &title(&args.path)), page::of_matrix);
        renderings.push((sink, page?));
    }
    if let Some(sink) = args.csv {
        renderings.push((sink, collection.csv()?));
    }
    if let Some(sink) = args.svg {
        let chart = page::speedups_svg(collection)?;
        renderings.push((sink, chart.context("there is nothing to chart: no report has a baseline's time")?));
    }
    if let Some(report) = &single {
        // As `tune` gives them. A folder's summary lists its own.
        for warning in &report.warnings {
            note(format_args!("warning: {}", plain(warning)));
        }
    }
    let text = single.as_ref().map_or_else(|| collection.to_string(), |report| Summary::new(report).to_string());
    deliver_all(renderings, &args.json, &collection.json(), text)?;
    Ok(Exit::Done)
}

fn title(path: &Path) -> String {
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into()
}
