//! Packs and compiles candidates, beside the timing on a GPU and between timings on a CPU.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, Weak, mpsc};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};
use rustc_hash::FxHashMap;

use super::Options;
use super::inject::{Mishap, mishap_of};
use super::memory::Memory;
use crate::backend::{Compiled, Compiler, Device, DeviceError, DeviceKind};
use crate::graph::{Graph, Schedule};
use crate::layout::{self, Layout};
use crate::matrix::{Matrix, Scalar};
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

pub type Prepared = Result<(Compiled, Packed), Rejection>;

/// Graphs that share a layout.
pub struct Order {
    pub graphs: Vec<Graph>,
    /// That layout, if it is still at hand.
    pub packed: Option<Packed>,
    /// Whether they must run if they can, however poor they look.
    pub required: bool,
}

/// What tells one candidate from another once it is packed.
#[derive(PartialEq, Eq, Hash)]
struct Kernel {
    layout: blake3::Hash,
    /// All that `unroll` decides: the rounds of each walk.
    rounds: Vec<usize>,
    launch: Schedule,
}

impl Kernel {
    fn new(layout: &Layout, schedule: Schedule) -> Self {
        let rounds = layout.shape.walks().map(|walk| walk.longest.div_ceil(schedule.unroll as usize)).collect();
        Self { layout: layout.identity(), rounds, launch: Schedule { unroll: 0, ..schedule } }
    }
}

pub struct Workshop<T> {
    shared: Arc<Shared<T>>,
    results: mpsc::Receiver<(Graph, Prepared)>,
    /// Orders that wait for memory.
    waiting: VecDeque<Order>,
    /// Graphs that have been begun and not taken.
    begun: usize,
}

struct Shared<T> {
    matrix: Arc<Matrix<T>>,
    compiler: Compiler,
    options: Options,
    memory: Memory,
    /// Packing and compiling have pools of their own, so that neither waits for the other or holds up a check.
    pools: Option<(ThreadPool, ThreadPool)>,
    results: mpsc::Sender<(Graph, Prepared)>,
    hopeless_bytes: AtomicUsize,
    /// The bytes that the layouts being made may take.
    packing: AtomicUsize,
    layouts: Mutex<Vec<Weak<Layout>>>,
    /// The first graph to give each kernel.
    firsts: Mutex<FxHashMap<Kernel, Graph>>,
    paused: AtomicBool,
}

impl<T: Scalar> Workshop<T> {
    pub fn new(matrix: Arc<Matrix<T>>, compiler: Compiler, device: &Device, memory: Memory, options: &Options) -> Self {
        let pool = |threads: usize| ThreadPoolBuilder::new().num_threads(threads.max(1)).build().ok();
        // One core is left to the thread that times.
        let threads = rayon::current_num_threads();
        let pools = (device.kind == DeviceKind::Cuda || options.overlap)
            .then(|| pool(threads).zip(pool(MOST_COMPILERS.min(threads - 1))))
            .flatten();
        let (sender, results) = mpsc::channel();
        let shared = Shared {
            matrix,
            compiler,
            options: options.clone(),
            memory,
            pools,
            results: sender,
            hopeless_bytes: usize::MAX.into(),
            packing: 0.into(),
            layouts: Mutex::default(),
            firsts: Mutex::default(),
            paused: false.into(),
        };
        Self { shared: Arc::new(shared), results, waiting: VecDeque::new(), begun: 0 }
    }

    /// Whether work goes on in the background. If not, [`submit`](Self::submit) does it all.
    pub fn is_concurrent(&self) -> bool {
        self.shared.pools.is_some()
    }

    /// Whether there is a core for another order, and none waits for memory.
    pub fn has_room(&self, building_baselines: bool) -> bool {
        let cores = self.shared.pools.as_ref().map_or(0, |(_, compilers)| compilers.current_num_threads());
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
        self.shared.hopeless_bytes.store(bytes, Relaxed);
    }

    pub fn submit(&mut self, order: Order) {
        self.waiting.push_back(order);
        self.begin();
    }

    pub fn take(&mut self, patience: Duration) -> Option<(Graph, Prepared)> {
        self.begin();
        self.results.recv_timeout(patience).ok().inspect(|_| self.begun -= 1)
    }

    /// Begins the waiting orders for which there is memory. One at a time is always allowed.
    fn begin(&mut self) {
        while let Some(order) = self.waiting.front() {
            let bytes = if order.packed.is_some() { 0 } else { self.shared.memory.packing_bytes(order.graphs.first()) };
            if self.begun > 0 && bytes > 0 && !self.has_memory(bytes) {
                return;
            }
            let (shared, order) = (self.shared.clone(), self.waiting.pop_front().expect("it has a front"));
            self.begun += order.graphs.len();
            shared.packing.fetch_add(bytes, Relaxed);
            run_on(self.shared.pools.as_ref().map(|(packers, _)| packers), move || shared.fulfil(order, bytes));
        }
    }

    /// While paused, it turns down every step that has not begun. What is running ends by itself.
    pub fn pause(&self, paused: bool) {
        self.shared.paused.store(paused, Relaxed);
    }
}

impl<T> Drop for Workshop<T> {
    fn drop(&mut self) {
        self.shared.paused.store(true, Relaxed);
    }
}

impl<T: Scalar> Shared<T> {
    fn fulfil(self: Arc<Self>, Order { graphs, packed, required }: Order, reserved: usize) {
        let packed = packed.map_or_else(|| self.guarded(|| self.pack(&graphs[0], required)), Ok);
        self.packing.fetch_sub(reserved, Relaxed);
        for graph in graphs {
            let (shared, packed) = (self.clone(), packed.clone());
            run_on(self.pools.as_ref().map(|(_, compilers)| compilers), move || {
                let prepared = packed.and_then(|packed| shared.guarded(|| shared.compile(&graph, packed, required)));
                // Nobody listens once the time is up.
                let _ = shared.results.send((graph, prepared));
            });
        }
    }

    fn pack(&self, graph: &Graph, required: bool) -> Result<Packed, Rejection> {
        let start = Instant::now();
        let placement = layout::place(graph, self.matrix.pattern()).map_err(skipped)?;
        let (entries, least_bytes) = (self.matrix.nnz(), placement.least_bytes(T::KIND));
        // An empty row takes a slot in every layout, so that is not held against one.
        let padding = placement.slots().saturating_sub(entries);
        if !required && padding > MOST_PADDING * entries + self.matrix.rows() + FREE_PADDING {
            return Err(skipped(format_args!("its padding, {padding}, is over {MOST_PADDING} times its entries")));
        }
        if !required && least_bytes >= self.hopeless_bytes.load(Relaxed) {
            return Err(Rejection::Pruned(least_bytes));
        }
        let layout = self.guarded(|| {
            layout::pack(&placement, &self.matrix, self.memory.largest_layout(required)).map_err(skipped)
        })?;
        let layout = Arc::new(layout);
        self.layouts.lock().expect("no holder of this lock panics").push(Arc::downgrade(&layout));
        Ok(Packed { layout, took: start.elapsed() })
    }

    fn compile(&self, graph: &Graph, packed: Packed, required: bool) -> Prepared {
        if self.options.deterministic && !packed.layout.shape.is_deterministic() {
            return Err(skipped("the order of its sums may differ between runs"));
        }
        let key = Kernel::new(&packed.layout, graph.schedule);
        let first = self
            .firsts
            .lock()
            .expect("no holder of this lock panics")
            .entry(key)
            .or_insert_with(|| graph.clone())
            .clone();
        if first != *graph && !required {
            return Err(Rejection::SameAs(first.into()));
        }
        let compiled = match mishap_of(graph, &self.options.injections) {
            Some(Mishap::Panic) => panic!("injected"),
            Some(Mishap::Compile) => Err(DeviceError::Compile("injected".into())),
            Some(Mishap::OutOfBounds) => self.compiler.compile_stray(packed.layout.clone(), &graph.schedule),
            _ => self.compiler.compile(packed.layout.clone(), &graph.schedule),
        };
        Ok((compiled?, packed))
    }

    /// Runs a step unless the workshop is paused. A panic costs only its own candidates.
    fn guarded<R>(&self, step: impl FnOnce() -> Result<R, Rejection>) -> Result<R, Rejection> {
        if self.paused.load(Relaxed) {
            return Err(skipped("the search had ended"));
        }
        catch_unwind(AssertUnwindSafe(step)).unwrap_or_else(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            Err(Rejection::Because(Status::Failed, format!("preparing it panicked: {}", message.unwrap_or("?"))))
        })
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
