//! The tuning job: a matrix and a device to a report. It runs in its caller's process.
//!
//! The [`search`](crate::search) says what to try, the workshop packs and compiles it, and the track checks and times
//! it. A fault of the device ends a job with an error; another process can go on from its [`Journal`].

mod course;
mod inject;
mod journal;
mod lab;
mod logbook;
mod memory;
mod options;
mod roofline;
mod track;
mod workshop;
mod writeup;

use std::sync::Arc;
use std::time::Duration;

pub use inject::Injection;
pub use journal::{Event, Journal, Monitor, Suspects};
pub use options::{Options, Task};

use crate::backend::{DeviceError, Machine};
use crate::cache::Cache;
use crate::matrix::{AnyMatrix, Matrix, Scalar, dispatch};
use crate::plan::Values;
use crate::report::{Anatomy, MatrixInfo, Report, Status, Trial};
use crate::search::{StrategyError, Variables};
use course::Course;
use lab::{DeviceLab, Rules};
use logbook::{Clock, Logbook};
use memory::Memory;
use roofline::Roofline;
use track::Track;
use workshop::Workshop;

#[derive(Debug, thiserror::Error)]
pub enum TuneError {
    #[error("{0}")]
    Device(DeviceError),
    #[error(transparent)]
    Strategies(#[from] StrategyError),
    /// Holds the trial that tells most about it.
    #[error("no graph could be timed: {}\n  in the graph {}", .0.reason.as_deref().unwrap_or_default(), .0.graph)]
    NoWinner(Box<Trial>),
}

impl From<DeviceError> for TuneError {
    fn from(error: DeviceError) -> Self {
        Self::Device(error)
    }
}

/// How a matrix was come by, for the report.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    pub name: String,
    pub assumed: Vec<String>,
    pub transpose: bool,
    pub read_time: Duration,
}

pub struct Job<'a> {
    pub machine: &'a Machine,
    pub options: &'a Options,
    pub origin: Origin,
    pub monitor: Monitor<'a>,
    pub journal: Journal,
    /// Whether the report gets its [`Anatomy`], which takes another pass over the matrix.
    pub with_anatomy: bool,
}

impl Job<'_> {
    pub fn run(self, mut matrix: AnyMatrix) -> Result<Report, TuneError> {
        let clock = Clock::start(self.journal.spent);
        let Origin { name, assumed, .. } = self.origin.clone();
        let (rows, cols, nnz, fingerprint) = (matrix.rows(), matrix.cols(), matrix.nnz(), matrix.fingerprint());
        let info = MatrixInfo { name, rows, cols, nnz, fingerprint: fingerprint.to_string(), assumed };
        self.monitor.tell(Event::Began(info.fingerprint.clone()));
        self.options.values.apply(&mut matrix);
        let variables = Variables::new(&matrix, self.machine.device().into(), self.options.values == Values::File);
        let variables = Variables { deterministic: self.options.deterministic, ..variables };
        let cache = self.options.cache_folder.clone().map(|folder| Arc::new(Cache::new(folder)));
        let report = dispatch!(matrix, a => self.run_on(Arc::new(a), info, variables, cache.as_ref(), clock));
        cache.iter().flat_map(|cache| cache.take_notes()).for_each(|note| self.monitor.note(note));
        report
    }

    fn run_on<T: Scalar>(
        &self,
        matrix: Arc<Matrix<T>>,
        info: MatrixInfo,
        variables: Variables,
        cache: Option<&Arc<Cache>>,
        clock: Clock,
    ) -> Result<Report, TuneError> {
        let Self { machine, options, monitor, .. } = *self;
        let device = machine.device();
        let fingerprint = match options.values {
            Values::File => info.fingerprint.clone(),
            Values::Random => options.values.fingerprint(&matrix),
        };
        let course = Course::new(self, &variables, T::KIND, &fingerprint, cache)?;
        if let Task::Plan(plan) = &options.task {
            plan.mismatch(&matrix, Some(device)).into_iter().for_each(|note| monitor.note(note));
        }

        let memory = Memory::new(&matrix, device, crate::host::free_bytes());
        let compiler = cache.into_iter().fold(machine.compiler(), |compiler, cache| compiler.with_cache(cache.clone()));
        let workshop = Workshop::new(matrix.clone(), compiler, device, memory, options);
        let backend = machine.backend(&matrix)?;
        let track = Track::new(&*backend, &matrix, options, memory.spare_layouts(), monitor)?;
        let budget = if self.journal.must_end { Some(Duration::ZERO) } else { options.task.budget() };
        let rules = Rules { budget, require_all: !matches!(options.task, Task::Search { .. }) };
        let log = Logbook::new(monitor, clock, course.shelf());
        let mut lab = DeviceLab::new(log, track, Roofline::new(&*backend, device), workshop, rules);

        let ending = course.follow(&mut lab, backend.baselines())?;
        let Some((winner, measured)) = lab.conclude()? else {
            // The gravest trial, and the first of those.
            let trials =
                lab.log.trials().min_by_key(|trial| (trial.status != Status::Wrong, trial.status != Status::Failed));
            return Err(TuneError::NoWinner(trials.expect("at least one graph is required").into()));
        };
        let anatomy = self.with_anatomy.then(|| Anatomy::new(&winner.graph, &winner.shape, matrix.pattern())).flatten();
        let facts =
            writeup::Facts { info, variables, fingerprint, strategies: course.strategies(), ending, winner, measured };
        let mut report = Report { anatomy, ..writeup::report(self, &mut lab, facts) };
        course.remember(&report);
        report.tuning_s = clock.elapsed().as_secs_f64();
        Ok(report)
    }
}
