//! `spmv-tune report`: stored reports as text, CSV, JSON or a page.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Exit;
use super::output::{Json, Sink, check_outputs, deliver_all};
use crate::json;
use crate::report::collection::{Collection, LoadError};
use crate::report::{Report, SCHEMA_VERSION, Summary, page};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A report, or a folder of them
    path: PathBuf,
    /// Write one page that needs no other file and no network
    #[arg(long, value_name = "FILE|-")]
    html: Option<Sink>,
    /// Write a row for each matrix
    #[arg(long, value_name = "FILE|-")]
    csv: Option<Sink>,
    #[command(flatten)]
    json: Json,
}

pub fn run(args: Args) -> Result<Exit> {
    let collection = Collection::load(&args.path)?;
    let is_single = !args.path.is_dir() && collection.tuned().next().is_some();
    let single = is_single.then(|| json::read::<Report>(&args.path, SCHEMA_VERSION)).transpose();
    let single = single.map_err(|why| LoadError::Unreadable(args.path.clone(), why))?;

    let mut renderings = Vec::new();
    if let Some(sink) = args.html {
        let page =
            single.as_ref().map_or_else(|| page::of_collection(&collection, &title(&args.path)), page::of_matrix);
        renderings.push((sink, page?));
    }
    if let Some(sink) = args.csv {
        renderings.push((sink, collection.csv()?));
    }
    check_outputs(renderings.iter().map(|(sink, _)| sink).chain(args.json.sink()), [&args.path])?;
    let text = single.as_ref().map_or_else(|| collection.to_string(), |report| Summary(report).to_string());
    deliver_all(renderings, &args.json, &collection.json(), text)?;
    Ok(Exit::Done)
}

fn title(path: &Path) -> String {
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into()
}
