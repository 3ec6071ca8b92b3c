//! From a matrix and a [`Problem`] to a plan: out of the cache, by a prediction, or by a search.
//!
//! A search is a [`Job`](job::Job), which runs in this process or in a worker. Either way it only sends events, and the
//! calling thread passes them on to an [`Observer`].

mod benchmarker;
mod budget;
mod builder;
mod cached;
mod checkpoint;
mod error;
mod evaluator;
mod events;
mod guess;
mod inject;
mod job;
mod memory;
mod observer;
mod preparer;
mod process;
mod pruning;
mod reporting;
mod shortlist;
mod task;
mod tracker;
mod trial_log;
mod variables;
mod watched;

use std::ffi::OsString;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use error::{PlannerError, PlannerErrorKind};
pub use events::Cancel;
pub use guess::{most_predicted_bytes, precompile};
pub use inject::Injection;
pub use observer::{Interrupt, Observer, Progress};
pub use process::{Input, WorkerCommand, serve_if_worker};
pub use task::Task;
pub use variables::{limits_of, variables};

use crate::backend::{CacheMode, Compiler, DeviceChoice, Executable, Machine};
use crate::cache::Cache;
use crate::matrix::{Matrix, Scalar, StoredType, Vectors};
use crate::plan::{Problem, Values};
use crate::report::Report;
use checkpoint::Checkpoint;
use events::Monitor;
use job::Job;
use tracker::Tracker;

/// The longest that the calling thread waits for an event before it calls the observer.
pub const TICK: Duration = Duration::from_millis(50);

/// How plans are found, whichever matrix they are for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Planner {
    pub task: Task,
    pub device: DeviceChoice,
    /// With none, one for each core.
    pub threads: Option<usize>,
    pub seed: u64,
    /// Where plans and kernels are kept between runs. It is no `PathBuf`, which serde would need to be UTF-8.
    pub cache_folder: Option<OsString>,
    /// Whether the report gets its [`Anatomy`](crate::report::Anatomy), which takes another pass over the matrix.
    pub with_anatomy: bool,
    /// For tests: prepares candidates in the background on a CPU too, which spoils its times.
    pub overlap: bool,
    pub injections: Vec<Injection>,
}

/// The part of a [`Problem`] that can be chosen before the matrix is read.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Demands {
    pub stored: Option<StoredType>,
    pub values: Values,
    pub vectors: Vectors,
    pub deterministic: bool,
    pub cache: CacheMode,
}

impl Demands {
    pub fn problem<T: Scalar>(self, transpose: bool) -> Problem {
        let Self { stored, values, vectors, deterministic, cache } = self;
        let vectors = if vectors.is_one() { Vectors::ONE } else { vectors };
        let stored = stored.and_then(|stored| stored.under(T::KIND.into()));
        Problem { scalar: T::KIND, stored, values, vectors, transpose, deterministic, cache }
    }
}

/// How a matrix was come by, for the report.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Provenance {
    pub name: String,
    pub assumed: Vec<String>,
    pub transpose: bool,
    pub read_time: Duration,
}

impl Planner {
    /// A search of the device's own strategies, with no cache.
    pub fn new(device: DeviceChoice, budget: Duration) -> Self {
        Self {
            task: Task::Search { strategies: None, budget: Some(budget) },
            device,
            threads: None,
            seed: 0,
            cache_folder: None,
            with_anatomy: false,
            overlap: false,
            injections: Vec::new(),
        }
    }

    /// Does the task in this process, on a thread of `pool`, and gives the winner still loaded. It holds the values
    /// that it was [timed](Values::timed) with. After a kernel's fault, all CUDA calls of the process fail.
    pub fn run_here<T: Scalar>(
        &self,
        pool: &rayon::ThreadPool,
        machine: &Machine,
        matrix: &Matrix<T>,
        (problem, provenance): (Problem, Provenance),
        observer: &mut dyn Observer,
    ) -> Result<(Report, Executable<T>), PlannerError> {
        let (mut tracker, cancel, mut outcome) = (Tracker::new(self, observer), Cancel::default(), None);
        let (sender, events) = mpsc::channel();
        let followed = pool.in_place_scope(|scope| {
            scope.spawn(|_| {
                let sender = sender;
                let monitor = Monitor { listener: &|event| drop(sender.send(event)), cancel: &cancel };
                let (checkpoint, compiler) = (Checkpoint::default(), machine.compiler());
                let job = Job { planner: self, machine, compiler, problem, provenance, monitor, checkpoint };
                // The scope waits for any candidate that is still being packed or compiled.
                outcome = Some(std::thread::scope(|threads| job.run(matrix.clone(), threads)));
            });
            tracker.follow(&events, &cancel)
        });
        followed?;
        outcome.expect("the job has ended")
    }

    /// Does the task in a worker process, and in another whenever one is lost.
    pub fn run_in_worker(
        &self,
        worker: &WorkerCommand,
        input: Input,
        demands: Demands,
        observer: &mut dyn Observer,
    ) -> Result<Report, PlannerError> {
        process::supervise(self, worker, input, demands, Tracker::new(self, observer))
    }

    pub fn cache(&self) -> Option<Arc<Cache>> {
        self.cache_folder.as_ref().map(|folder| Arc::new(Cache::new(folder.into())))
    }

    /// The machine's compiler, with this planner's cache of kernels.
    pub fn compiler(&self, machine: &Machine) -> Compiler {
        let mut compiler = machine.compiler();
        compiler.cache = self.cache().map(|cache| cache as _);
        compiler
    }
}
