//! Which graphs a job tries: those that it was given, the cache's winner, or a search that goes on from the cache.

use std::sync::Arc;

use itertools::Itertools;

use super::lab::DeviceLab;
use super::{Event, Job, Task, TuneError};
use crate::backend::{Device, DeviceError};
use crate::cache::{Cache, Shelf, Winner};
use crate::graph::Graph;
use crate::matrix::{Scalar, ScalarKind};
use crate::report::{Report, SkippedBaseline, Status};
use crate::search::{Attempt, Guided, Space, Strategies, Variables, try_all};

/// The winners of this many similar matrices seed a search.
const HINTS: usize = 3;
/// An exhaustive search counts its graphs up to this many, for the progress bar.
const COUNTED: usize = 20_000;

#[derive(Clone, Copy, Debug)]
pub struct Ending {
    pub cached: bool,
    pub complete: bool,
}

pub struct Course<'a> {
    job: &'a Job<'a>,
    search: Option<(Strategies, Space)>,
    shelf: Option<Shelf>,
}

impl<'a> Course<'a> {
    pub fn new(
        job: &'a Job<'a>,
        variables: &Variables,
        scalar: ScalarKind,
        fingerprint: &str,
        cache: Option<&Arc<Cache>>,
    ) -> Result<Self, TuneError> {
        let Task::Search { strategies, .. } = &job.options.task else {
            return Ok(Self { job, search: None, shelf: None });
        };
        let device = Device { free_bytes: 0, ..job.machine.device().clone() };
        let strategies = strategies.clone().unwrap_or_else(|| Strategies::default_for(device.kind));
        let space = Space::new(&strategies, variables)?;
        if !strategies.is_built_in() && job.journal.spent.is_zero() {
            space.faults().for_each(|fault| job.monitor.note(format!("some combinations are left out: {fault}")));
        }
        let options = (scalar, job.options.values, job.options.cache, job.options.deterministic);
        let setting = (env!("CARGO_PKG_VERSION"), device, options, &strategies.text);
        let shelf = cache.map(|cache| Shelf::new(cache.clone(), &setting, fingerprint, &variables.features));
        Ok(Self { job, search: Some((strategies, space)), shelf })
    }

    pub fn shelf(&self) -> Option<&Shelf> {
        self.shelf.as_ref()
    }

    pub fn strategies(&self) -> Option<String> {
        self.search.as_ref().map(|(strategies, _)| strategies.name.clone())
    }

    pub fn follow<T: Scalar>(
        &self,
        lab: &mut DeviceLab<T>,
        mut baselines: Vec<&'static str>,
    ) -> Result<Ending, DeviceError> {
        let journal = &self.job.journal;
        baselines.retain(|name| journal.lost_baselines.iter().all(|lost| lost.name != *name));
        lab.track.skipped.clone_from(&journal.lost_baselines);
        lab.baselines = baselines;
        let complete = match (&self.job.options.task, &self.search) {
            (Task::Graphs(graphs), _) => self.time_each(graphs, lab)?,
            (Task::Plan(plan), _) => self.time_plan(&plan.graph, lab)?,
            (Task::Search { .. }, search) => {
                if let Some(winner) = self.recall(lab)? {
                    return Ok(Ending { cached: true, complete: winner.complete });
                }
                self.search(&search.as_ref().expect("a search has a space").1, lab)?
            }
        };
        Ok(Ending { cached: false, complete })
    }

    /// Keeps a search's result for the next run.
    pub fn remember(&self, report: &Report) {
        if let Some(shelf) = self.shelf.as_ref().filter(|_| !report.cached) {
            shelf.save(report);
        }
    }

    fn time_each<T: Scalar>(&self, graphs: &[Graph], lab: &mut DeviceLab<T>) -> Result<bool, DeviceError> {
        let attempts = graphs.iter().unique().map(|graph| Attempt { graph: graph.clone(), recipe: None }).collect_vec();
        self.job.monitor.tell(Event::Planned(attempts.len()));
        attempts.iter().for_each(|attempt| lab.log.open(attempt.clone()));
        lab.log.adopt(self.job.journal.trials.clone());
        let fastest = lab.log.ranking().next().map(|trial| trial.graph.clone());
        let first = fastest.or(graphs.first().filter(|graph| lab.log.trial(graph).is_none()).cloned());
        first.into_iter().for_each(|graph| lab.require(graph));
        try_all(attempts.into_iter(), lab)
    }

    fn time_plan<T: Scalar>(&self, graph: &Graph, lab: &mut DeviceLab<T>) -> Result<bool, DeviceError> {
        self.time_each(std::slice::from_ref(graph), lab)?;
        lab.settle()?;
        if let Some(reason) =
            lab.log.trial(graph).filter(|trial| trial.status == Status::Skipped).and_then(|trial| trial.reason.clone())
        {
            self.job.monitor.note(format!("the plan's graph does not apply ({reason}), so the default graph is timed"));
            self.require_default(lab);
        }
        Ok(true)
    }

    /// Times the cache's winner beside the baseline that was fastest then, if its search was as long as this one.
    fn recall<T: Scalar>(&self, lab: &mut DeviceLab<T>) -> Result<Option<Winner>, DeviceError> {
        let winner = self.shelf.as_ref().filter(|_| self.job.journal.trials.is_empty()).and_then(Shelf::winner);
        let Some(winner) = winner.filter(|winner| winner.serves(self.job.options.task.budget())) else {
            return Ok(None);
        };
        let (fastest, others) = lab.baselines.iter().partition(|&&name| Some(name) == winner.baseline.as_deref());
        lab.baselines = fastest;
        lab.log.open(Attempt { graph: winner.graph.clone(), recipe: winner.recipe.clone() });
        lab.require(winner.graph.clone());
        lab.settle()?;
        let holds = lab.track.leader().is_some();
        if holds && !lab.track.baselines.is_empty() {
            let reason = "it was not the fastest when the cached plan was tuned";
            lab.track
                .skipped
                .extend(others.iter().map(|&name| SkippedBaseline { name: name.into(), reason: reason.into() }));
        } else {
            lab.baselines = others;
        }
        Ok(holds.then_some(winner))
    }

    fn search<T: Scalar>(&self, space: &Space, lab: &mut DeviceLab<T>) -> Result<bool, DeviceError> {
        let Job { options, monitor, journal, .. } = self.job;
        let mut earlier = self.shelf.iter().flat_map(Shelf::trials).collect_vec();
        earlier.retain(|trial| lab.log.trial(&trial.graph).is_none());
        if !earlier.is_empty() && journal.spent.is_zero() {
            monitor.note(format!("going on from {} candidates in the cache", earlier.len()));
        }
        lab.log.adopt(earlier.into_iter().chain(journal.trials.clone()));
        let leader = lab.log.ranking().next().cloned();
        match &leader {
            Some(leader) => lab.require(leader.graph.clone()),
            None => self.require_default(lab),
        }
        let Some(budget) = options.task.budget() else {
            let attempts = || {
                space
                    .enumerate()
                    .flatten()
                    .map(|new| Attempt { recipe: Some(space.recipe(&new.point)), graph: new.graph })
            };
            let head = attempts().take(COUNTED).collect_vec();
            if head.len() < COUNTED {
                monitor.tell(Event::Planned(head.iter().filter(|new| lab.log.trial(&new.graph).is_none()).count()));
                return try_all(head.into_iter(), lab);
            }
            return try_all(attempts(), lab);
        };
        let similar = self.shelf.iter().flat_map(|shelf| shelf.similar(HINTS));
        let hints = leader.and_then(|leader| leader.recipe).into_iter().chain(similar).collect_vec();
        Guided::new(space, &hints, budget, options.seed).run(lab)
    }

    fn require_default<T: Scalar>(&self, lab: &mut DeviceLab<T>) {
        if lab.log.trial(&Graph::default()).is_none() {
            lab.require(Graph::default());
        }
    }
}
