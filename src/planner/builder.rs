//! Packs and compiles candidates: beside the timing on a GPU, and between timings on a CPU.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, Weak, mpsc};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};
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
/// Each takes up to 50 MB of the gigabyte that a job may have whatever its matrix.
const MOST_COMPILERS: usize = 12;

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

/// Graphs that share a layout.
struct Request {
    graphs: Vec<Graph>,
    /// That layout, if it is still at hand.
    packed: Option<Packed>,
    /// Whether they must run if they can, however poor they look.
    required: bool,
}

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

/// Threads for work in the background. Packing and compiling have pools of their own, so that neither waits for the
/// other or holds up a check.
pub struct Pools {
    packers: ThreadPool,
    compilers: ThreadPool,
}

impl Pools {
    /// The threads end within `scope`. Gives none if they cannot be started.
    pub fn new<'scope>(scope: &'scope Scope<'scope, '_>) -> Option<Self> {
        let pool = |threads: usize| {
            let spawn =
                |thread: rayon::ThreadBuilder| thread::Builder::new().spawn_scoped(scope, || thread.run()).map(drop);
            ThreadPoolBuilder::new().num_threads(threads.max(1)).spawn_handler(spawn).build().ok()
        };
        // One core is left to the thread that times.
        let threads = rayon::current_num_threads();
        Some(Self { packers: pool(threads)?, compilers: pool(MOST_COMPILERS.min(threads - 1))? })
    }
}

pub struct Builder<T> {
    shared: Arc<Shared<T>>,
    results: mpsc::Receiver<(Graph, Built)>,
    /// Requests that wait for memory.
    waiting: VecDeque<Request>,
    /// Graphs that have been begun and not taken.
    begun: usize,
    /// The best candidate's layout, under its key, for the graphs that differ from it only in the launch.
    kept: Option<(Graph, Packed)>,
}

struct Shared<T> {
    matrix: Matrix<T>,
    compiler: Compiler,
    problem: Problem,
    injections: Vec<Injection>,
    memory: Memory,
    /// With none, all is done in the foreground.
    pools: Option<Pools>,
    results: mpsc::Sender<(Graph, Built)>,
    pruned_bytes: AtomicUsize,
    /// The bytes that the layouts being made may take.
    packing: AtomicUsize,
    layouts: Mutex<Vec<Weak<Layout>>>,
    /// The first graph to give each candidate.
    originals: Mutex<FxHashMap<Identity, Graph>>,
    paused: AtomicBool,
}

impl<T: Scalar> Builder<T> {
    pub fn new(
        matrix: &Matrix<T>,
        compiler: Compiler,
        pools: Option<Pools>,
        memory: Memory,
        problem: Problem,
        injections: &[Injection],
    ) -> Self {
        let (sender, results) = mpsc::channel();
        let shared = Shared {
            matrix: matrix.clone(),
            compiler,
            problem,
            injections: injections.to_vec(),
            memory,
            pools,
            results: sender,
            pruned_bytes: usize::MAX.into(),
            packing: 0.into(),
            layouts: Mutex::default(),
            originals: Mutex::default(),
            paused: false.into(),
        };
        Self { shared: Arc::new(shared), results, waiting: VecDeque::new(), begun: 0, kept: None }
    }

    /// Whether work goes on in the background. If not, [`submit`](Self::submit) does it all.
    pub fn is_concurrent(&self) -> bool {
        self.shared.pools.is_some()
    }

    /// Whether there is a core for another request, and none waits for memory.
    pub fn has_room(&self, building_baselines: bool) -> bool {
        let cores = self.shared.pools.as_ref().map_or(0, |pools| pools.compilers.current_num_threads());
        // A baseline is built on the spot, so it cannot wait its turn.
        let is_tight = building_baselines && !self.has_memory(2 * self.shared.memory.packing_bytes(None));
        self.waiting.is_empty() && (self.begun == 0 || self.begun <= cores && !is_tight)
    }

    fn has_memory(&self, bytes: usize) -> bool {
        let mut layouts = self.shared.layouts.lock().expect("no holder of this lock panics");
        layouts.retain(|layout| layout.strong_count() > 0);
        let held: usize = layouts.iter().filter_map(Weak::upgrade).map(|layout| layout.data.bytes()).sum();
        self.shared.memory.allows(held + self.shared.packing.load(Relaxed) + bytes)
    }

    /// From now on, a layout that reads this many bytes is pruned.
    pub fn prune_from(&self, bytes: usize) {
        self.shared.pruned_bytes.store(bytes, Relaxed);
    }

    /// Keeps a graph's layout for later requests, in place of the one before.
    pub fn keep_layout(&mut self, graph: &Graph, packed: Packed) {
        self.kept = Some((graph.layout_key(), packed));
    }

    /// Starts on graphs that share a layout. If they are `required`, they are built however poor they look.
    pub fn submit(&mut self, graphs: Vec<Graph>, required: bool) {
        let key = graphs[0].layout_key();
        let packed = self.kept.as_ref().filter(|(kept, _)| *kept == key).map(|(_, packed)| packed.clone());
        self.waiting.push_back(Request { graphs, packed, required });
        self.begin();
    }

    /// The next graph that is done, if one is within `patience`.
    pub fn take(&mut self, patience: Duration) -> Option<(Graph, Built)> {
        self.begin();
        let result = self.results.recv_timeout(patience).ok()?;
        self.begun -= 1;
        Some(result)
    }

    /// Begins the waiting requests for which there is memory. One at a time is always allowed.
    fn begin(&mut self) {
        while let Some(Request { graphs, packed, .. }) = self.waiting.front() {
            let bytes = if packed.is_some() { 0 } else { self.shared.memory.packing_bytes(graphs.first()) };
            if self.begun > 0 && bytes > 0 && !self.has_memory(bytes) {
                return;
            }
            let (shared, request) = (self.shared.clone(), self.waiting.pop_front().expect("it has a front"));
            self.begun += request.graphs.len();
            shared.packing.fetch_add(bytes, Relaxed);
            run_on(self.shared.pools.as_ref().map(|pools| &pools.packers), move || shared.build(request, bytes));
        }
    }

    /// Turns down every step that has not begun, and frees the kept layout. What is running ends by itself.
    pub fn pause(&mut self) {
        self.shared.paused.store(true, Relaxed);
        self.kept = None;
    }

    pub fn resume(&self) {
        self.shared.paused.store(false, Relaxed);
    }
}

impl<T> Drop for Builder<T> {
    fn drop(&mut self) {
        self.shared.paused.store(true, Relaxed);
    }
}

impl<T: Scalar> Shared<T> {
    fn build(self: Arc<Self>, Request { graphs, packed, required }: Request, reserved: usize) {
        let packed = packed.map_or_else(|| self.guarded(|| self.pack(&graphs[0], required)), Ok);
        self.packing.fetch_sub(reserved, Relaxed);
        for graph in graphs {
            let (shared, packed) = (self.clone(), packed.clone());
            run_on(self.pools.as_ref().map(|pools| &pools.compilers), move || {
                let built = packed.and_then(|packed| shared.guarded(|| shared.compile(&graph, packed, required)));
                // The receiver is dropped once the time is up.
                let _ = shared.results.send((graph, built));
            });
        }
    }

    fn pack(&self, graph: &Graph, required: bool) -> Result<Packed, Rejection> {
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
    fn compile(&self, graph: &Graph, packed: Packed, required: bool) -> Built {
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

    /// Runs a step unless the builder is paused. A panic costs only its own candidates.
    fn guarded<R>(&self, step: impl FnOnce() -> Result<R, Rejection>) -> Result<R, Rejection> {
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

fn run_on(pool: Option<&ThreadPool>, job: impl FnOnce() + Send + 'static) {
    match pool {
        Some(pool) => pool.spawn_fifo(job),
        None => job(),
    }
}
