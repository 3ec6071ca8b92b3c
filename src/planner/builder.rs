//! The queue of candidates to prepare: beside the timing on a GPU, and between timings on a CPU.

use std::collections::VecDeque;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::thread::{self, Scope};
use std::time::Duration;

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::preparer::{Built, Packed, Preparer};
use crate::graph::Graph;
use crate::matrix::Scalar;

/// Each takes up to 50 MB of the gigabyte that a job may have whatever its matrix.
const MOST_COMPILERS: usize = 12;

/// Graphs that share a layout.
struct Request {
    graphs: Vec<Graph>,
    /// That layout, if it is still at hand.
    packed: Option<Packed>,
    /// Whether they must run if they can, however poor they look.
    required: bool,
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
    preparer: Preparer<T>,
    /// With none, all is done in the foreground.
    pools: Option<Pools>,
    results: mpsc::Sender<(Graph, Built)>,
    /// The bytes that the layouts being made may take.
    packing: AtomicUsize,
}

impl<T: Scalar> Builder<T> {
    pub fn new(preparer: Preparer<T>, pools: Option<Pools>) -> Self {
        let (sender, results) = mpsc::channel();
        let shared = Shared { preparer, pools, results: sender, packing: 0.into() };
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
        let is_tight = building_baselines && !self.has_memory(2 * self.shared.preparer.memory.packing_bytes(None));
        self.waiting.is_empty() && (self.begun == 0 || self.begun <= cores && !is_tight)
    }

    fn has_memory(&self, bytes: usize) -> bool {
        let Shared { preparer, packing, .. } = &*self.shared;
        preparer.memory.allows(preparer.held_bytes() + packing.load(Relaxed) + bytes)
    }

    /// From now on, a layout that reads this many bytes is pruned.
    pub fn prune_from(&self, bytes: usize) {
        self.shared.preparer.pruned_bytes.store(bytes, Relaxed);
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
            let bytes = if packed.is_some() { 0 } else { self.shared.preparer.memory.packing_bytes(graphs.first()) };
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
        self.shared.preparer.paused.store(true, Relaxed);
        self.kept = None;
    }

    pub fn resume(&self) {
        self.shared.preparer.paused.store(false, Relaxed);
    }
}

impl<T> Drop for Builder<T> {
    fn drop(&mut self) {
        self.shared.preparer.paused.store(true, Relaxed);
    }
}

impl<T: Scalar> Shared<T> {
    fn build(self: Arc<Self>, Request { graphs, packed, required }: Request, reserved: usize) {
        let packed = packed.map_or_else(|| self.preparer.guarded(|| self.preparer.pack(&graphs[0], required)), Ok);
        self.packing.fetch_sub(reserved, Relaxed);
        for graph in graphs {
            let (shared, packed) = (self.clone(), packed.clone());
            run_on(self.pools.as_ref().map(|pools| &pools.compilers), move || {
                let preparer = &shared.preparer;
                let built = packed.and_then(|packed| preparer.guarded(|| preparer.compile(&graph, packed, required)));
                // The receiver is dropped once the time is up.
                let _ = shared.results.send((graph, built));
            });
        }
    }
}

fn run_on(pool: Option<&ThreadPool>, job: impl FnOnce() + Send + 'static) {
    match pool {
        Some(pool) => pool.spawn_fifo(job),
        None => job(),
    }
}
