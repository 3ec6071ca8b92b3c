//! `spmv-tune enumerate`: the graphs of a search space, with nothing run.

use std::path::PathBuf;

use anyhow::Result;
use indexmap::IndexMap;

use super::Exit;
use super::help::examples;
use super::options::{Threads, VectorArgs};
use super::output::{note, print};
use super::source::ReadArgs;
use crate::backend::{DeviceChoice, DeviceKind, Machine};
use crate::matrix::{Features, Matrix, Scalar, dispatch};
use crate::plan::Values;
use crate::planner::{Demands, limits_of, variables};
use crate::search::{Limits, Omission, Space, Strategies, Variables};

#[derive(Debug, clap::Args)]
#[command(after_help = examples(&[
    ("Count the graphs of a search space", "enumerate A.mtx --strategies classic | wc -l"),
    ("See where the search starts", "enumerate A.mtx --first-guesses"),
]))]
pub struct Args {
    /// The matrix: a file, `-` for standard input, or a name such as suitesparse:HB/bcsstk16
    matrix: PathBuf,
    /// A built-in strategy file or your own [default: default, or vectors for several; with `--device cpu`, cpu]
    #[arg(long, value_name = "NAME|FILE")]
    strategies: Option<PathBuf>,
    /// The device whose sizes the graphs follow; `auto` takes the first GPU, or else an H100's sizes
    #[arg(long, value_name = "auto|cuda|cuda:N|cpu", default_value = "auto")]
    device: DeviceChoice,
    /// Which values the graphs are for
    #[arg(long, default_value = "file")]
    values: Values,
    #[command(flatten)]
    vectors: VectorArgs,
    /// List only the graph that a search tries first in each shape
    #[arg(long)]
    first_guesses: bool,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    read: ReadArgs,
}

fn variables_of<T: Scalar>(matrix: Matrix<T>, demands: Demands, limits: Limits) -> Variables {
    let matrix = demands.values.timed(matrix);
    variables(&matrix, Features::of(&matrix), demands.problem::<T>(false), limits)
}

pub fn run(args: Args) -> Result<Exit> {
    args.threads.install()?;
    let kind = if args.device == DeviceChoice::Cpu { DeviceKind::Cpu } else { DeviceKind::Cuda };
    let strategies = match &args.strategies {
        Some(name) => Strategies::load(name)?,
        None => Strategies::for_device(kind, args.vectors.vectors()),
    };
    let machine = Machine::open(args.device)?;
    let limits = if machine.device().kind == kind {
        limits_of(machine.device())
    } else {
        note("note: there is no GPU to ask, so sizes that follow from the device are an H100's");
        Limits::default()
    };
    let demands = Demands { values: args.values, vectors: args.vectors.vectors(), ..Demands::default() };
    let variables = dispatch!(args.read.read(&args.matrix)?.matrix, a => variables_of(a, demands, limits));
    let space = Space::new(&strategies, &variables)?;
    if args.first_guesses {
        for guess in (0..space.shapes()).filter_map(|shape| space.first_guess(shape)) {
            print(guess.graph)?;
        }
        return Ok(Exit::Done);
    }
    let mut errors = IndexMap::new();
    for candidate in space.enumerate() {
        match candidate {
            Ok(candidate) => print(candidate.graph)?,
            Err(Omission::Invalid(error)) => errors.entry(error.field).or_insert((0_u64, error.cause)).0 += 1,
            Err(Omission::GaveUp(error)) => return Err(strategies.error(error).into()),
        }
    }
    for (field, (count, cause)) in errors {
        note(format_args!("note: {field}: {count} combinations make no graph and are left out. The first: {cause}"));
    }
    Ok(Exit::Done)
}
