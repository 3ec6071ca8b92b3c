//! Packs and compiles one candidate, or says why it will not be timed.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::inject::{InjectedFault, Injection, fault_of};
use super::memory::Memory;
use crate::backend::{Compiled, Compiler, DeviceError};
use crate::cache::SHORT_OF_MEMORY;
use crate::graph::{Graph, Schedule};
use crate::layout::{self, Layout, Refusal};
use crate::matrix::{Matrix, Scalar};
use crate::panics::catch_panic;
use crate::plan::Problem;
use crate::report::Status;

/// A search skips a layout with more than this much padding for each entry.
const MOST_PADDING: usize = 4;
/// Padding that is always allowed: a tiny matrix cannot fill its slices.
const FREE_PADDING: usize = 4096;

#[derive(Clone)]
pub struct Packed {
    pub layout: Arc<Layout>,
    pub took: Duration,
}

/// Why a graph will not be timed.
#[derive(Clone)]
pub enum Rejection {
    Because(Status, String),
    /// It reads at least this many bytes, which takes too long.
    Pruned(usize),
    SameAs(Box<Graph>),
}

pub type Built = Result<(Compiled, Packed), Rejection>;

/// What tells one candidate from another once it is packed.
#[derive(PartialEq, Eq, Hash)]
struct Identity {
    layout: blake3::Hash,
    /// All that `unroll` decides: the rounds of each walk.
    rounds: Vec<usize>,
    launch: Schedule,
}

impl Identity {
    fn new(layout: &Layout, schedule: Schedule) -> Self {
        let rounds = layout.outline.walks().map(|walk| walk.longest.div_ceil(schedule.unroll as usize)).collect();
        Self { layout: layout.identity(), rounds, launch: Schedule { unroll: 0, ..schedule } }
    }
}

pub struct Preparer<T> {
    matrix: Matrix<T>,
    compiler: Compiler,
    problem: Problem,
    injections: Vec<Injection>,
    pub memory: Memory,
    /// A layout that reads this many bytes is pruned.
    pub pruned_bytes: AtomicUsize,
    pub paused: AtomicBool,
    layouts: Mutex<Vec<Weak<Layout>>>,
    /// The first graph to give each candidate.
    originals: Mutex<FxHashMap<Identity, Graph>>,
}

impl<T: Scalar> Preparer<T> {
    pub fn new(
        matrix: &Matrix<T>,
        compiler: Compiler,
        memory: Memory,
        problem: Problem,
        injections: &[Injection],
    ) -> Self {
        Self {
            matrix: matrix.clone(),
            compiler,
            problem,
            injections: injections.to_vec(),
            memory,
            pruned_bytes: usize::MAX.into(),
            paused: false.into(),
            layouts: Mutex::default(),
            originals: Mutex::default(),
        }
    }

    /// The bytes of the layouts that it has packed and that are still in use.
    pub fn held_bytes(&self) -> usize {
        let mut layouts = self.layouts.lock().expect("no holder of this lock panics");
        layouts.retain(|layout| layout.strong_count() > 0);
        layouts.iter().filter_map(Weak::upgrade).map(|layout| layout.data.bytes()).sum()
    }

    /// A `required` graph is packed however poor it looks.
    pub fn pack(&self, graph: &Graph, required: bool) -> Result<Packed, Rejection> {
        let start = Instant::now();
        let refused = |refusal| match refusal {
            Refusal::TooLarge { needed, .. } if !required && self.memory.would_allow_layout(needed) => {
                skipped(format_args!("{SHORT_OF_MEMORY}: {refusal}"))
            }
            refusal => skipped(refusal),
        };
        let placement = layout::place(graph, &self.matrix).map_err(refused)?;
        let (entries, least_bytes) = (self.matrix.nnz(), placement.least_bytes(T::KIND, self.matrix.stored_bytes()));
        // An empty row takes a place in every layout, so that is not held against one.
        let padding = placement.positions().saturating_sub(entries);
        if !required && padding > MOST_PADDING * entries + self.matrix.rows() + FREE_PADDING {
            return Err(skipped(format_args!("its padding, {padding}, is over {MOST_PADDING} times its entries")));
        }
        if !required && least_bytes >= self.pruned_bytes.load(Relaxed) {
            return Err(Rejection::Pruned(least_bytes));
        }
        let max_bytes = self.memory.largest_layout(required);
        let layout = Arc::new(self.guarded(|| layout::pack(&placement, &self.matrix, max_bytes).map_err(refused))?);
        self.layouts.lock().expect("no holder of this lock panics").push(Arc::downgrade(&layout));
        let took = start.elapsed();
        // It is hashed here, where the packers' threads share the work.
        layout.identity();
        Ok(Packed { layout, took })
    }

    /// Compiles a candidate, unless it breaks a rule or repeats another.
    pub fn compile(&self, graph: &Graph, packed: Packed, required: bool) -> Built {
        if self.problem.deterministic && !packed.layout.outline.is_deterministic() {
            return Err(skipped("the order of its sums may differ between runs"));
        }
        let identity = Identity::new(&packed.layout, graph.schedule);
        let mut originals = self.originals.lock().expect("no holder of this lock panics");
        let original = originals.entry(identity).or_insert_with(|| graph.clone()).clone();
        drop(originals);
        if original != *graph && !required {
            return Err(Rejection::SameAs(original.into()));
        }
        let layout = packed.layout.clone();
        let compiled = match fault_of(graph, &self.injections) {
            Some(InjectedFault::Panic) => panic!("injected"),
            Some(InjectedFault::Compile) => Err(DeviceError::Compile("injected".into())),
            Some(InjectedFault::OutOfBounds) => {
                self.compiler.compile_out_of_bounds(layout, &graph.schedule, self.problem.vectors)
            }
            _ => self.compiler.compile(layout, &graph.schedule, self.problem.vectors),
        };
        Ok((compiled?, packed))
    }

    /// Runs a step unless the search is paused. A panic costs only its own candidates.
    pub fn guarded<R>(&self, step: impl FnOnce() -> Result<R, Rejection>) -> Result<R, Rejection> {
        if self.paused.load(Relaxed) {
            return Err(skipped("the search had ended"));
        }
        catch_panic(step)
            .map_err(|message| Rejection::Because(Status::Failed, format!("preparing it panicked: {message}")))?
    }
}

impl From<DeviceError> for Rejection {
    fn from(error: DeviceError) -> Self {
        let status = if matches!(error, DeviceError::Unfit(_)) { Status::Skipped } else { Status::Failed };
        Self::Because(status, error.to_string())
    }
}

fn skipped(reason: impl ToString) -> Rejection {
    Rejection::Because(Status::Skipped, reason.to_string())
}
