//! `spmv-tune run`: one product.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::Exit;
use super::help::examples;
use super::options::{DeviceArgs, VectorArgs};
use super::output::{Sink, check_outputs, note};
use super::source::ReadArgs;
use crate::backend::Machine;
use crate::graph::Graph;
use crate::host::check_memory;
use crate::matrix::{Matrix, Scalar, dispatch};
use crate::plan::{PlanOrGraph, Target};
use crate::read;

#[derive(Debug, clap::Args)]
#[command(after_help = examples(&[
    ("Multiply by a vector of ones", "run A.mtx --y sums.txt"),
    ("Multiply by a given x, with a tuned plan", "run A.mtx --plan A.plan.json --x x.txt --y y.npy"),
    ("Multiply by 8 vectors of ones at once; --x would give a column for each", "run A.mtx --vectors 8 --y Y.npy"),
]))]
pub struct Args {
    /// The matrix: a file, `-` for standard input, or a name such as suitesparse:HB/bcsstk16
    matrix: PathBuf,
    /// Use the graph of a plan or a report
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Use this graph [default: one that suits any matrix]
    #[arg(long, value_name = "TEXT", conflicts_with = "plan")]
    graph: Option<Graph>,
    /// What to multiply, with a column for each vector: text with a row a line, .mtx or .npy [default: ones]
    #[arg(long, value_name = "FILE")]
    x: Option<PathBuf>,
    /// Where the product goes: as .mtx or .npy if the name says so, and otherwise as text
    #[arg(long, value_name = "FILE|-", default_value = "-")]
    y: Sink,
    #[command(flatten)]
    vectors: VectorArgs,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    read: ReadArgs,
}

pub fn run(mut args: Args) -> Result<Exit> {
    let both_piped = args.matrix == Path::new("-") && args.x.as_ref() == Some(&args.matrix);
    ensure!(!both_piped, "the matrix and x cannot both come from standard input");
    // y may replace x, which is how a product is repeated.
    check_outputs([&args.y], args.plan.iter().chain([&args.matrix]))?;
    args.device.threads.install()?;
    let plan_or_graph = PlanOrGraph::new(args.plan.as_deref(), args.graph.take())?;
    if let PlanOrGraph::Plan(plan) = &plan_or_graph {
        args.read.follow(plan);
        args.vectors.follow(plan);
    }
    let machine = args.device.open()?;
    dispatch!(&args.read.read(&args.matrix)?.matrix, matrix => multiply(&args, &plan_or_graph, &machine, matrix))?;
    Ok(Exit::Done)
}

fn multiply<T: Scalar>(args: &Args, plan_or_graph: &PlanOrGraph, machine: &Machine, matrix: &Matrix<T>) -> Result<()> {
    let vectors = args.vectors.vectors();
    let (x_len, y_len) = (matrix.cols() * vectors.count(), matrix.rows() * vectors.count());
    // An X that is read in the other order is there twice for a moment.
    check_memory((x_len + y_len.max(x_len)) * size_of::<T>())?;
    let x = match &args.x {
        Some(path) => read::vectors(path, matrix.cols(), vectors)?,
        None => vec![T::one(); x_len],
    };
    let mut y = vec![T::zero(); y_len];
    let note = |why| note(format_args!("note: {why}"));
    let target = Target { vectors, ..Target::new(matrix) };
    let (_, mut executable) = plan_or_graph.load(&target, machine, &machine.compiler(), note)?;
    executable.apply(vectors, T::one(), &x, T::zero(), &mut y)?;
    let name = match &args.y {
        Sink::File(path) => path,
        Sink::Stdout => Path::new("-"),
    };
    args.y.write(|out| read::write_vectors(out, name, &y, vectors))
}
