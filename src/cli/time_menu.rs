//! `spmv-tune time-menu`: the data that a model is trained on, as a line of JSON for each matrix.
//!
//! Unlike `batch`, it takes all matrices in one process, with one baseline and no final measurement. A fault ends it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use anyhow::{Context, Result};
use indexmap::IndexMap;
use itertools::{Itertools, chain};
use rayon::prelude::*;
use serde::Serialize;

use super::Exit;
use super::options::{DeviceArgs, VectorArgs};
use super::output::{note, print};
use super::source::{ReadArgs, Source};
use crate::backend::{CacheMode, Compiled, Compiler, Device, DeviceKind, Machine, Product};
use crate::cache::Cache;
use crate::graph::Graph;
use crate::host::with_pool;
use crate::layout;
use crate::matrix::{Features, Matrix, Scalar, Vectors, dispatch};
use crate::measure::{Failure, Harness, Measurement};
use crate::plan::Values;
use crate::planner::{Demands, limits_of, most_predicted_bytes, precompile, variables};
use crate::predict::Menu;
use crate::search::{Space, Strategies, Variables};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[arg(required = true)]
    matrices: Vec<PathBuf>,
    /// The baseline to time too
    #[arg(long, value_name = "NAME")]
    baseline: String,
    /// Also time the graph that the rules of the search's own strategy file prefer
    #[arg(long)]
    first_guess: bool,
    #[command(flatten)]
    vectors: VectorArgs,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    read: ReadArgs,
}

#[derive(Serialize)]
struct Line {
    matrix: String,
    device: String,
    variables: Variables,
    /// By the name of a choice, or `baseline`, or `first guess`. What could not be packed or timed is left out.
    times_us: IndexMap<String, f64>,
}

/// A matrix whose graphs are packed and compiled, and have yet to be timed.
type Prepared<'a> = Box<dyn FnOnce(&Machine) -> Result<Line> + Send + 'a>;

pub fn run(args: Args) -> Result<Exit> {
    args.device.threads.install()?;
    let machine = args.device.open()?;
    let (device, mut compiler) = (machine.device(), machine.compiler());
    compiler.cache = Cache::default_folder().map(|folder| Arc::new(Cache::new(folder)) as _);
    let prepare_file = |path: &Path| -> Result<Prepared> {
        let Source { name, matrix, .. } = args.read.read(path)?;
        dispatch!(matrix, matrix => prepare(&args, device, &compiler, name, matrix))
    };
    let time = |prepared: Result<Prepared>| print(serde_json::to_string(&prepared?(&machine)?)?);
    if device.kind == DeviceKind::Cpu {
        // Work in the background would spoil the times.
        args.matrices.iter().try_for_each(|path| time(prepare_file(path)))?;
        return Ok(Exit::Done);
    }
    let (sender, receiver) = mpsc::sync_channel(1);
    let (matrices, prepare_file) = (&args.matrices, &prepare_file);
    std::thread::scope(|scope| {
        // It has a pool of its own, so that no check waits for a packer.
        let preparer = scope.spawn(move || {
            with_pool(None, |pool| matrices.iter().all(|path| sender.send(pool.install(|| prepare_file(path))).is_ok()))
        });
        receiver.into_iter().try_for_each(time)?;
        preparer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).context("cannot start the threads")?;
        Ok(Exit::Done)
    })
}

fn prepare<'a, T: Scalar>(
    args: &'a Args,
    device: &Device,
    compiler: &Compiler,
    name: String,
    matrix: Matrix<T>,
) -> Result<Prepared<'a>> {
    let (matrix, vectors) = (Values::Random.timed(matrix), args.vectors.vectors());
    let demands = Demands { stored: args.read.stored(), values: Values::Random, vectors, ..Demands::default() };
    let problem = demands.problem::<T>(false);
    precompile(compiler, device, problem)?;
    let variables_of = |features| variables(&matrix, features, problem, limits_of(device));
    let variables = variables_of(Features::rough(&matrix));
    let menu = Menu::new(device.kind, &variables);
    let mut choices = menu.choices().map(|(recipe, graph)| (recipe.to_string(), graph)).collect_vec();
    if args.first_guess {
        let space = Space::new(&Strategies::for_device(device.kind, vectors), &variables_of(Features::of(&matrix)));
        let guess = space.expect("a built-in strategy file is valid").first_guess(0);
        choices.extend(guess.map(|guess| ("first guess".into(), guess.graph)));
    }
    let built = build(choices.iter().map(|(_, graph)| graph).unique(), &matrix, vectors, compiler);
    let mut line = Line { matrix: name, device: device.name.clone(), variables, times_us: IndexMap::new() };
    Ok(Box::new(move |machine| {
        let (baseline_us, times_us) = measure(args, machine, &matrix, &built).with_context(|| line.matrix.clone())?;
        line.times_us.extend(baseline_us.map(|time_us| ("baseline".into(), time_us)));
        for (name, graph) in choices {
            let time_us = built.get_index_of(&graph).and_then(|at| times_us[at]);
            line.times_us.extend(time_us.map(|time_us| (name, time_us)));
        }
        Ok(line)
    }))
}

/// Those that share a layout come out together, and so share its copy on the device.
fn build<'a, T: Scalar>(
    graphs: impl Iterator<Item = &'a Graph>,
    matrix: &Matrix<T>,
    vectors: Vectors,
    compiler: &Compiler,
) -> IndexMap<Graph, Compiled> {
    let mut groups = IndexMap::<Graph, Vec<&Graph>>::new();
    for graph in graphs {
        groups.entry(graph.layout_key()).or_default().push(graph);
    }
    let build_group = |graphs: Vec<&Graph>| {
        let Ok(layout) = layout::build(graphs[0], matrix, most_predicted_bytes(matrix)) else { return Vec::new() };
        let (layout, mut built) = (Arc::new(layout), Vec::new());
        for graph in graphs {
            match compiler.compile(layout.clone(), &graph.schedule, vectors) {
                Ok(compiled) => built.push((graph.clone(), compiled)),
                Err(error) => note(format_args!("note: {error}\n  in the graph {graph}")),
            }
        }
        built
    };
    let built: Vec<_> = groups.into_values().collect_vec().into_par_iter().flat_map_iter(build_group).collect();
    built.into_iter().collect()
}

/// The baseline's time, and each graph's.
fn measure<T: Scalar>(
    args: &Args,
    machine: &Machine,
    matrix: &Matrix<T>,
    built: &IndexMap<Graph, Compiled>,
) -> Result<(Option<f64>, Vec<Option<f64>>)> {
    let vectors = args.vectors.vectors();
    let testbed = machine.testbed(matrix, vectors)?;
    let harness = Harness::new(&*testbed, matrix, vectors, CacheMode::Hot, 0)?;
    let mut baseline = testbed.baseline(&args.baseline)?;
    let mut candidates: Vec<_> = built.values().map(|compiled| testbed.load(compiled)).try_collect()?;
    let mut products = vec![&mut *baseline as &mut dyn Product];
    products.extend(candidates.iter_mut().map(|candidate| &mut **candidate as &mut dyn Product));
    let results =
        if testbed.drifts() { harness.measure_in_turns(&mut products)? } else { one_by_one(&harness, products) };
    let names = chain([args.baseline.clone()], built.keys().map(Graph::to_string));
    let mut times_us = Vec::new();
    for (name, result) in names.zip(results) {
        match &result {
            Err(Failure::Device(error)) if error.is_fatal() => return Err(error.clone()).context(name),
            Err(failure) => note(format_args!("warning: {failure}\n  in {name}")),
            Ok(_) => {}
        }
        times_us.push(result.ok().map(|measured| measured.time_us));
    }
    Ok((times_us.remove(0), times_us))
}

/// A product that is clearly behind an earlier one gets few samples.
fn one_by_one<T: Scalar>(harness: &Harness<T>, products: Vec<&mut dyn Product>) -> Vec<Result<Measurement, Failure>> {
    let mut results: Vec<Result<Measurement, Failure>> = Vec::new();
    for product in products {
        let best_us = results.iter().flatten().map(|measured| measured.time_us).reduce(f64::min);
        results.push(harness.measure_briefly(product, best_us));
    }
    results
}
