//! `spmv-tune export`: a folder that works without spmv-tune.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use super::Exit;
use super::help::examples;
use super::options::{Threads, VectorArgs};
use super::output::{note, print};
use super::source::ReadArgs;
use crate::export::{Prefix, Request, export};
use crate::graph::Graph;
use crate::matrix::dispatch;
use crate::plan::{Plan, PlanOrGraph, Values};

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("source").args(["plan", "graph"]).required(true))]
#[command(after_help = examples(&[
    ("Export a tuned plan", "export A.mtx --plan A.plan.json --out kernel"),
    ("Add the transpose, and start every symbol with heat_spmv", "export A.mtx --plan A.plan.json --adjoint --prefix heat --out heat"),
]))]
pub struct Args {
    /// The matrix: a file, `-` for standard input, or a name such as suitesparse:HB/bcsstk16
    matrix: PathBuf,
    /// Export the graph of a plan or a report
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Export this graph
    #[arg(long, value_name = "TEXT")]
    graph: Option<Graph>,
    /// The folder to write. The files of an earlier export there are replaced or removed
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Start symbols and file names with NAME_spmv and not spmv, so that two exports can be in one program
    #[arg(long, value_name = "NAME")]
    prefix: Option<Prefix>,
    /// Also export the transpose, conjugated if complex, with the default graph
    #[arg(long, group = "adjoint_source")]
    adjoint: bool,
    /// Like --adjoint, with the graph of a plan that `tune --transpose --plan` wrote
    #[arg(long, value_name = "FILE", group = "adjoint_source")]
    adjoint_plan: Option<PathBuf>,
    /// Like --adjoint, with this graph
    #[arg(long, value_name = "TEXT", group = "adjoint_source")]
    adjoint_graph: Option<Graph>,
    /// With `changing`, the export starts with the file's values and takes new ones later [default: the plan's, or fixed]
    #[arg(long)]
    values: Option<Values>,
    #[command(flatten)]
    vectors: VectorArgs,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    read: ReadArgs,
}

pub fn run(mut args: Args) -> Result<Exit> {
    args.threads.install()?;
    let product = PlanOrGraph::new(args.plan.as_deref(), args.graph)?;
    let wants_adjoint = args.adjoint || args.adjoint_plan.is_some() || args.adjoint_graph.is_some();
    let adjoint =
        wants_adjoint.then(|| PlanOrGraph::new(args.adjoint_plan.as_deref(), args.adjoint_graph)).transpose()?;
    if let PlanOrGraph::Plan(plan) = &product {
        args.read.follow(plan);
        args.vectors.follow(plan);
    }
    if let Some(PlanOrGraph::Plan(Plan { transpose, .. })) = adjoint {
        let remedy = if args.read.transpose { "without" } else { "with" };
        ensure!(
            transpose != args.read.transpose,
            "--adjoint-plan is for the matrix itself; tune it {remedy} --transpose"
        );
    }
    let fixed_values = fixed_values(args.values, &product, adjoint.as_ref())?;

    let source = args.read.read(&args.matrix)?;
    let (title, prefix, max_bytes) = (&source.name, args.prefix, crate::host::free_bytes());
    let request = Request { title, prefix, product, adjoint, vectors: args.vectors.vectors(), fixed_values, max_bytes };
    dispatch!(&source.matrix, matrix => export(matrix, &request, &args.out, |why| note(format_args!("note: {why}"))))?;
    print(format_args!("wrote {}; its README.md says how to check and use it", args.out.display()))?;
    Ok(Exit::Done)
}

/// Why the export will take no new values, unless it will.
fn fixed_values(
    asked: Option<Values>,
    product: &PlanOrGraph,
    adjoint: Option<&PlanOrGraph>,
) -> Result<Option<&'static str>> {
    let wants_new = asked == Some(Values::Random);
    let obstacle = product.fixes_values(wants_new).or(adjoint.and_then(|adjoint| adjoint.fixes_values(wants_new)));
    match (asked, product, obstacle) {
        (Some(Values::Random), _, Some(why)) => bail!("this export could not take new values: {why}"),
        (Some(Values::File), ..) | (None, PlanOrGraph::Graph(_), None) => {
            Ok(Some("it was not exported with `--values random`"))
        }
        _ => Ok(obstacle),
    }
}
