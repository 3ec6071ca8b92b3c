//! A or its adjoint: tuned or taken from a plan, packed, and loaded.

use std::borrow::Cow;
use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::{Error, Number, Op, Options, Plan};
use crate::backend::{CacheMode, Machine, Resident};
use crate::codegen::emit_update;
use crate::graph::Graph;
use crate::layout::{self, Origins, Shape};
use crate::matrix::Matrix;
use crate::plan::{self, Blueprint, Values, conjugated};
use crate::tune::{self, Event, Job, Journal, Monitor, Origin, Task};

pub(super) struct Side<T> {
    pub plan: Plan,
    pub shape: Shape,
    pub resident: Resident<T>,
    op: Op,
    /// The plan's graph, or the default one that took its place.
    graph: Graph,
}

impl<T: Number> Side<T> {
    pub fn new(
        machine: &Machine,
        a: &Matrix<T>,
        op: Op,
        options: &Options,
        notes: &mut Vec<String>,
    ) -> Result<Self, Error> {
        let (matrix, given) = match op {
            Op::Plain => (Cow::Borrowed(a), &options.plan),
            Op::Adjoint => (Cow::Owned(a.transpose()), &options.adjoint_plan),
        };
        let plan = given.clone().map_or_else(|| tuned(machine, &matrix, op, options, notes).map(Plan), Ok)?;
        let packed = if op == Op::Adjoint { conjugated(&matrix) } else { Cow::Borrowed(&*matrix) };
        let build = |graph: &Graph| {
            let (shape, resident) = load(machine, graph, &packed)?;
            if options.deterministic && !shape.is_deterministic() {
                return Err(Error::Unsupported("it is not deterministic".into()));
            }
            Ok(Self { plan: plan.clone(), shape, resident, op, graph: graph.clone() })
        };
        Blueprint::Plan(plan.0.clone()).build(&matrix, Some(machine.device()), |note| notes.push(note), build)
    }

    /// Has a GPU take its updates in a caller's `order` of the entries of `a`.
    pub fn set_order(&mut self, a: &Matrix<T>, order: &[u32]) -> Result<(), Error> {
        let Resident::Cuda(resident) = &mut self.resident else { return Ok(()) };
        let adjoint = self.op == Op::Adjoint;
        let origins = Origins::new(&self.graph, &self.shape, a.pattern(), adjoint).map_err(Error::refusal)?;
        let program = emit_update(&origins.arrays, T::KIND, adjoint);
        resident.set_origins(program, &origins.in_order(order)).map_err(Error::device)
    }

    /// Packs the matrix again, which is how the CPU takes new values.
    pub fn repack(&mut self, machine: &Machine, a: &Matrix<T>) -> Result<(), Error> {
        (self.shape, self.resident) = match self.op {
            Op::Plain => load(machine, &self.graph, a),
            Op::Adjoint => load(machine, &self.graph, &conjugated(&a.transpose())),
        }?;
        Ok(())
    }
}

fn load<T: Number>(machine: &Machine, graph: &Graph, matrix: &Matrix<T>) -> Result<(Shape, Resident<T>), Error> {
    let layout = layout::build(graph, matrix, crate::host::free_bytes()).map_err(Error::refusal)?;
    let compiled = machine.compiler().compile(Arc::new(layout), &graph.schedule).map_err(Error::device)?;
    Ok((compiled.layout.shape.clone(), machine.resident(&compiled).map_err(Error::device)?))
}

fn tuned<T: Number>(
    machine: &Machine,
    matrix: &Matrix<T>,
    op: Op,
    options: &Options,
    notes: &mut Vec<String>,
) -> Result<plan::Plan, Error> {
    let options = tune::Options {
        task: Task::Search { strategies: None, budget: Some(options.budget) },
        values: if options.any_values { Values::Random } else { Values::File },
        cache: CacheMode::Hot,
        deterministic: options.deterministic,
        overlap: false,
        seed: 0,
        cache_folder: None,
        injections: Vec::new(),
    };
    let notes = RefCell::new(notes);
    let listener = |event| {
        if let Event::Note(note) = event {
            notes.borrow_mut().push(note);
        }
    };
    let name = format!("{} × {}", matrix.rows(), matrix.cols());
    let origin = Origin { name, transpose: op == Op::Adjoint, ..Origin::default() };
    let monitor = Monitor { listener: &listener, stop: &AtomicBool::new(false) };
    let job = Job { machine, options: &options, origin, monitor, journal: Journal::default(), with_anatomy: false };
    let report = job.run(T::erase(matrix.clone())).map_err(Error::tuning)?;
    notes.borrow_mut().extend(report.warnings);
    Ok(report.plan)
}
