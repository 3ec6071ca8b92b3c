//! `spmv-tune inspect`: what a matrix is like, with nothing run.

mod graph;
mod plots;

use std::fmt::{self, Display};
use std::path::PathBuf;

use anyhow::Result;
use indicatif::{HumanBytes, HumanCount};
use serde::Serialize;

use super::Exit;
use super::help::examples;
use super::options::{Threads, VectorArgs};
use super::output::{Json, check_outputs};
use super::source::{ReadArgs, Source};
use crate::graph::Graph;
use crate::layout;
use crate::matrix::{Features, MANY_VALUES, Rounding, ScalarKind, StoredType, Symmetry, dispatch};
use crate::report::{MatrixInfo, plain};
use graph::{Applied, Format};
use plots::{Histogram, Spy};

const SCHEMA_VERSION: u32 = 1;

#[derive(Debug, clap::Args)]
#[command(after_help = examples(&[
    ("Describe and draw a matrix", "inspect A.mtx"),
    ("Print the CUDA that a graph gives for it", "inspect A.mtx --graph 'input > compress > warp-rows(4)' --format cuda"),
]))]
pub struct Args {
    /// The matrix: a file, `-` for standard input, or a name such as suitesparse:HB/bcsstk16
    matrix: PathBuf,
    /// Show what this graph makes of the matrix
    #[arg(long, value_name = "TEXT")]
    graph: Option<Graph>,
    /// How to show the graph
    #[arg(long, value_enum, default_value_t, requires = "graph")]
    format: Format,
    #[command(flatten)]
    vectors: VectorArgs,
    #[command(flatten)]
    json: Json,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    read: ReadArgs,
}

#[derive(Serialize)]
struct Inspection {
    schema_version: u32,
    matrix: MatrixInfo,
    scalar: ScalarKind,
    /// If there is one, all else is of the rounded matrix.
    #[serde(skip_serializing_if = "Option::is_none")]
    stored: Option<StoredType>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rounding: Option<Rounding>,
    /// A symmetry as Matrix Market names it, or `structural` if only the pattern is symmetric.
    symmetry: &'static str,
    /// How many diagonals hold an entry.
    diagonals: usize,
    features: Features,
    read_s: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    layout: Option<Applied>,
}

pub fn run(args: Args) -> Result<Exit> {
    args.threads.install()?;
    check_outputs(args.json.sink(), [&args.matrix])?;
    let source = args.read.read(&args.matrix)?;
    let mut inspection = Inspection::of(&source);
    let text = match &args.graph {
        None => format!("{inspection}\n{}", Spy(source.matrix.pattern())),
        Some(graph) => {
            let layout = dispatch!(&source.matrix, matrix => layout::build(graph, matrix, crate::host::free_bytes()))?;
            inspection.layout.insert(Applied::new(graph, &layout)).render(&layout, args.vectors.vectors(), args.format)
        }
    };
    args.json.deliver(&inspection, text)?;
    Ok(Exit::Done)
}

impl Inspection {
    fn of(Source { name, matrix, assumed, read_time, rounding }: &Source) -> Self {
        Self {
            schema_version: SCHEMA_VERSION,
            matrix: MatrixInfo {
                name: name.clone(),
                rows: matrix.rows(),
                cols: matrix.cols(),
                nnz: matrix.nnz(),
                fingerprint: matrix.fingerprint().to_string(),
                assumed: assumed.clone(),
            },
            scalar: matrix.kind(),
            stored: matrix.stored(),
            rounding: *rounding,
            symmetry: match dispatch!(matrix, a => a.symmetry()) {
                None => "general",
                Some(Symmetry::General) => "structural",
                Some(symmetry) => symmetry.name(),
            },
            diagonals: matrix.pattern().diagonals(),
            features: matrix.features(),
            read_s: read_time.as_secs_f64(),
            layout: None,
        }
    }
}

impl Display for Inspection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let a = &self.features;
        let count = |count: usize| HumanCount(count as u64);
        let percent = |share: f64| format!("{:.0}%", 100.0 * share);
        let mut line = |label: &str, fact: &dyn Display| writeln!(f, "{label:<11}{fact}");

        let (rows, cols, nnz) = (count(a.rows), count(a.cols), count(a.nnz));
        let csr = HumanBytes((a.nnz * (4 + self.scalar.bytes()) + 4 * (a.rows + 1)) as u64);
        line("matrix", &format_args!("{}: {rows} × {cols}, {nnz} entries, {csr} as CSR", plain(&self.matrix.name)))?;
        let symmetry = match self.symmetry {
            "general" => "none",
            "structural" => "the pattern is symmetric, the values are not",
            symmetry => symmetry,
        };
        line("symmetry", &symmetry)?;
        let scalar = match self.scalar {
            ScalarKind::F32 => "f32",
            ScalarKind::F64 => "f64",
            ScalarKind::C32 => "complex f32",
            ScalarKind::C64 => "complex f64",
        };
        let over = if a.distinct_values == MANY_VALUES { "over " } else { "" };
        let distinct = count(a.distinct_values.min(MANY_VALUES - 1));
        let narrow = if a.narrow_values == 1 { ", all exact in f32" } else { "" };
        let stored = self.stored.map(|stored| format!(" stored as {stored}")).unwrap_or_default();
        line("values", &format_args!("{scalar}{stored}, {over}{distinct} distinct{narrow}"))?;
        let (mean, deviation) = (a.mean_row, a.mean_row * a.row_spread);
        let (longest, empty) = (count(a.longest_row), count(a.empty_rows));
        line("rows", &format_args!("{mean:.1} ± {deviation:.1} entries, the longest {longest}; {empty} empty"))?;
        if a.nnz > 0 {
            let (local, hot) = (percent(a.local_share), percent(a.hot_share));
            line("columns", &format_args!("the most used 1% hold {hot} of the entries"))?;
            line(
                "bandwidth",
                &format_args!("{}; {local} of 32-row groups span under 65,536 columns", count(a.bandwidth)),
            )?;
            let (diagonals, fill) = (count(self.diagonals), percent(a.diagonal_fill));
            line("diagonals", &format_args!("{diagonals} in use; 32-row groups fill {fill} of those they touch"))?;
            match a.cell {
                1 => line("blocks", &"no dense cells worth storing")?,
                side => line("blocks", &format_args!("{side} × {side} cells, {} full", percent(a.cell_fill)))?,
            }
        }
        write!(f, "\n{}", Histogram(&a.row_histogram))
    }
}
