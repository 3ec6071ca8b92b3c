//! How an operator is made: what it is tuned for and how, or the plans that save the tuning.

use std::ffi::OsString;
use std::fmt;
use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::{Error, Plan};
use crate::backend::DeviceChoice;
use crate::cache::Cache;
use crate::matrix::{Order, StoredType, Vectors};
use crate::plan::Values;
use crate::planner::{Cancel, Demands, Planner, Progress, Task, WorkerCommand};

/// The choices of [`Operator::new`](super::Operator::new). By default it tunes A alone, for its own values, for at
/// most ten seconds, on the first GPU or else the CPU. It does so in this process, and writes nothing to disk.
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(super) planner: Planner,
    pub(super) demands: Demands,
    /// Those that were asked for. They go into the demands once the plan is known.
    pub(super) vectors: Option<Vectors>,
    pub(super) plan: Option<Plan>,
    pub(super) adjoint: bool,
    pub(super) adjoint_plan: Option<Plan>,
    pub(super) keep_matrix: bool,
    pub(super) worker: Option<WorkerCommand>,
    pub(super) progress: Option<Arc<Callback>>,
    pub(super) cancel: Cancel,
}

type OnProgress = dyn Fn(&Progress) + Send + Sync;

/// A panic leaves options as they were, so they stay safe to use across `catch_unwind`.
pub(super) struct Callback(pub AssertUnwindSafe<Box<OnProgress>>);

impl fmt::Debug for Callback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Callback")
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            planner: Planner::new(DeviceChoice::Auto, Duration::from_secs(10)),
            demands: Demands::default(),
            vectors: None,
            plan: None,
            adjoint: false,
            adjoint_plan: None,
            keep_matrix: false,
            worker: None,
            progress: None,
            cancel: Cancel::default(),
        }
    }
}

impl Options {
    /// Where products run. For arrays on a GPU, `Auto` takes that one.
    pub fn device(mut self, device: DeviceChoice) -> Self {
        self.planner.device = device;
        self
    }

    /// The threads for packing, compiling and products on the CPU. With 0, the default, there are as many as in the
    /// rayon pool that the caller runs in, or else one for each core.
    pub fn threads(mut self, threads: usize) -> Self {
        self.planner.threads = Some(threads).filter(|&threads| threads > 0);
        self
    }

    /// How long to search, for A and for its adjoint each. However short, one sound graph is checked and timed.
    pub fn budget(mut self, budget: Duration) -> Self {
        self.planner.task = Task::Search { strategies: None, budget: Some(budget) };
        self
    }

    /// Takes this plan for A, and does not tune.
    pub fn plan(self, plan: Plan) -> Self {
        Self { plan: Some(plan), ..self }
    }

    /// Also prepares the adjoint. It is tuned separately, unless the values are fixed and A equals it.
    pub fn adjoint(self, adjoint: bool) -> Self {
        Self { adjoint, ..self }
    }

    /// Also packs the adjoint, by this plan.
    pub fn adjoint_plan(self, plan: Plan) -> Self {
        Self { adjoint: true, adjoint_plan: Some(plan), ..self }
    }

    /// Tunes for the pattern alone, as `--values random` does, so that the operator takes
    /// [new values](super::Operator::update).
    pub fn any_values(mut self, any_values: bool) -> Self {
        self.demands.values = if any_values { Values::Random } else { Values::File };
        self
    }

    /// Tunes for products with so many vectors, from 1 to 1,024. Any other number, and the other order, still work.
    /// By default it is one vector, or those that the [plan](Self::plan) for A was tuned for.
    pub fn vectors(mut self, count: usize, order: Order) -> Self {
        self.vectors = Some(Vectors::new(count, order));
        self
    }

    /// Allows only graphs whose y is the same, bit for bit, on every run. That holds for given plans too.
    pub fn deterministic(mut self, deterministic: bool) -> Self {
        self.demands.deterministic = deterministic;
        self
    }

    /// Rounds the values to a narrower type, and keeps them in it. Vectors and sums keep their precision. With none,
    /// the default, they are rounded only if the [plan](Self::plan) for A was tuned so.
    ///
    /// A value that is too large for the type is refused, in an [update](super::Operator::update) too. In an update
    /// [from the device](super::Operator::enqueue_update), which cannot wait for an answer, it becomes infinite.
    ///
    /// ```
    /// use spmv_tune::{Arrays, Op, Operator, Options, StoredType};
    ///
    /// let (rows, columns): (&[i32], &[i32]) = (&[0, 0], &[0, 1]);
    /// let a = Arrays::coo((1, 2), rows, columns, &[2049.0, 0.5]);
    /// let mut a = Operator::quick(a, &Options::default().stored(StoredType::F16))?;
    ///
    /// let mut y = [0.0];
    /// a.apply(Op::Plain, 1.0, &[1.0, 1.0], 0.0, &mut y)?;
    /// assert_eq!(y, [2048.5]);
    /// # Ok::<(), spmv_tune::Error>(())
    /// ```
    pub fn stored(mut self, stored: impl Into<Option<StoredType>>) -> Self {
        self.demands.stored = stored.into();
        self
    }

    /// Keeps a copy of the matrix on the host, for [`prepare`](super::Operator::prepare) and
    /// [`to_csr`](super::Operator::to_csr). An operator that takes new values always does.
    pub fn keep_matrix(self, keep_matrix: bool) -> Self {
        Self { keep_matrix, ..self }
    }

    /// Uses the plans and kernels that the command keeps on disk, and adds to them.
    pub fn use_cache(mut self, use_cache: bool) -> Self {
        self.planner.cache_folder = Cache::default_folder().filter(|_| use_cache).map(OsString::from);
        self
    }

    /// Like [`use_cache`](Self::use_cache), with a cache in this folder.
    pub fn cache_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.planner.cache_folder = Some(folder.into().into());
        self
    }

    /// Keeps the [report](super::Operator::report) of each search.
    pub fn report(mut self, report: bool) -> Self {
        self.planner.with_anatomy = report;
        self
    }

    /// Calls `progress` during a search, about twenty times a second, on the thread that makes the operator.
    pub fn progress(self, progress: impl Fn(&Progress) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Arc::new(Callback(AssertUnwindSafe(Box::new(progress))))), ..self }
    }

    /// Lets a clone of `cancel` end the search.
    pub fn cancel(self, cancel: Cancel) -> Self {
        Self { cancel, ..self }
    }

    /// Searches in a worker process, so that a candidate that faults, crashes or hangs costs only itself.
    ///
    /// `program` is `spmv-tune`, or any program of the same release that calls
    /// [`serve_if_worker`](crate::serve_if_worker) when it is started with these arguments.
    pub fn worker(self, program: impl Into<OsString>, arguments: &[&str]) -> Self {
        let arguments = arguments.iter().map(OsString::from).collect();
        Self { worker: Some(WorkerCommand { program: program.into(), arguments }), ..self }
    }

    /// For tests: the command's `--inject KIND=TEXT`.
    #[doc(hidden)]
    pub fn inject(mut self, injection: &str) -> Result<Self, Error> {
        self.planner.injections.push(injection.parse().map_err(Error::Input)?);
        Ok(self)
    }
}
