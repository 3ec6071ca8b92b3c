//! Which graphs a job tries: those that it was given, the cache's winner, or a search that goes on from the cache.

use std::cell::Cell;
use std::time::Duration;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::PlannerError;
use super::checkpoint::Checkpoint;
use super::evaluator::DeviceEvaluator;
use super::events::Event;
use crate::cache::{Entry, Winner};
use crate::graph::Graph;
use crate::matrix::{Features, Scalar};
use crate::plan::Plan;
use crate::report::{SkippedBaseline, Status, Trial};
use crate::search::{Attempt, Guided, Omission, Space, Strategies, try_all};

/// The winners of this many similar matrices seed a search.
const HINTS: usize = 3;
/// An exhaustive search counts its graphs up to this many, for the progress bar.
const COUNTED: usize = 20_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Task {
    /// Searches a strategy file, by default the device's own. With no budget, it times every graph.
    Search { strategies: Option<Strategies>, budget: Option<Duration> },
    /// Times these graphs.
    Graphs(Vec<Graph>),
    /// Times a plan's graph, or the default graph if that does not apply.
    Plan(Box<Plan>),
}

impl Task {
    pub fn budget(&self) -> Option<Duration> {
        match self {
            Self::Search { budget, .. } => *budget,
            Self::Graphs(_) | Self::Plan(_) => None,
        }
    }
}

/// How a task ended.
#[derive(Clone, Copy, Debug)]
pub struct Ending {
    pub cached: bool,
    pub complete: bool,
}

pub fn time_graphs<T: Scalar>(
    graphs: &[Graph],
    checkpoint: &Checkpoint,
    evaluator: &mut DeviceEvaluator<T>,
) -> Result<Ending, PlannerError> {
    let attempts = graphs.iter().unique().map(|graph| Attempt { graph: graph.clone(), recipe: None }).collect_vec();
    evaluator.monitor.tell(Event::Planned(attempts.len()));
    for attempt in &attempts {
        evaluator.log.open(attempt.clone());
    }
    evaluator.log.adopt(checkpoint.trials.clone());
    let untried = graphs.first().filter(|graph| evaluator.log.trial(graph).is_none());
    if let Some(first) = evaluator.log.fastest().map(|trial| &trial.graph).or(untried).cloned() {
        evaluator.require(first);
    }
    Ok(Ending { cached: false, complete: try_all(attempts.into_iter(), evaluator)? })
}

pub fn time_plan<T: Scalar>(
    graph: &Graph,
    checkpoint: &Checkpoint,
    evaluator: &mut DeviceEvaluator<T>,
) -> Result<Ending, PlannerError> {
    time_graphs(std::slice::from_ref(graph), checkpoint, evaluator)?;
    evaluator.wait_for_required()?;
    if let Some(Trial { status: Status::Skipped, reason: Some(reason), .. }) = evaluator.log.trial(graph) {
        evaluator.monitor.note(format!("the plan's graph cannot run here ({reason}), so the default graph is timed"));
        require_default(evaluator);
    }
    Ok(Ending { cached: false, complete: true })
}

fn require_default<T: Scalar>(evaluator: &mut DeviceEvaluator<T>) {
    if evaluator.log.trial(&Graph::default()).is_none() {
        evaluator.require(Graph::default());
    }
}

pub struct Search<'a> {
    pub space: Space,
    pub features: &'a Features,
    /// A further first guess.
    pub predicted: Option<Graph>,
    pub budget: Option<Duration>,
    pub seed: u64,
    pub checkpoint: &'a Checkpoint,
    /// The matrix's entry in the cache, and the winner that this holds.
    pub entry: Option<&'a Entry>,
    pub cached: Option<&'a Winner>,
}

impl Search<'_> {
    pub fn run<T: Scalar>(&self, evaluator: &mut DeviceEvaluator<T>) -> Result<Ending, PlannerError> {
        if let Some(winner) = self.cached
            && winner.serves(self.budget)
            && self.checkpoint.trials.is_empty()
            && time_cached(winner, evaluator)?
        {
            return Ok(Ending { cached: true, complete: winner.complete });
        }
        self.adopt_earlier_trials(evaluator);
        let fastest = evaluator.log.fastest().cloned();
        match &fastest {
            Some(fastest) => evaluator.require(fastest.graph.clone()),
            None => require_default(evaluator),
        }
        let complete = match self.budget {
            None => self.try_every_graph(evaluator)?,
            Some(budget) => {
                let similar = self.entry.map_or(Vec::new(), |entry| entry.similar(self.features, HINTS));
                let hints = fastest.and_then(|fastest| fastest.recipe).into_iter().chain(similar).collect_vec();
                Guided::new(&self.space, &hints, budget, self.seed)
                    .with_prediction(self.predicted.clone())
                    .run(evaluator)?
            }
        };
        Ok(Ending { cached: false, complete })
    }

    /// Takes over what the cache and the workers before this one have found.
    fn adopt_earlier_trials<T: Scalar>(&self, evaluator: &mut DeviceEvaluator<T>) {
        let mut earlier = Vec::new();
        if let Some(entry) = self.entry {
            evaluator.monitor.tell(Event::Searching(entry.key().into()));
            earlier = entry.trials();
        }
        // The winner counts even if the file of trials is gone, since the next winner inherits its budget.
        if let Some(won) = self.cached.filter(|won| earlier.iter().all(|trial| trial.graph != won.graph)) {
            earlier.push(Trial { recipe: won.recipe.clone(), ..Trial::timed(won.graph.clone(), won.time_us) });
        }
        earlier.retain(|trial| evaluator.log.trial(&trial.graph).is_none());
        if !earlier.is_empty() && self.checkpoint.is_start() {
            evaluator.monitor.note(format!(
                "the search in the cache was shorter, cut short or disturbed; going on from {} of its candidates",
                earlier.len()
            ));
        }
        evaluator.log.adopt(earlier.into_iter().chain(self.checkpoint.trials.clone()));
    }

    fn try_every_graph<T: Scalar>(&self, evaluator: &mut DeviceEvaluator<T>) -> Result<bool, PlannerError> {
        let (monitor, gave_up) = (evaluator.monitor, Cell::new(false));
        let mut attempts = self.space.enumerate().fuse().filter_map(|candidate| match candidate {
            Ok(new) => Some(Attempt { recipe: Some(self.space.recipe(&new.point)), graph: new.graph }),
            Err(Omission::Invalid(_)) => None,
            Err(Omission::GaveUp(why)) => {
                monitor.note(why);
                gave_up.set(true);
                None
            }
        });
        let first = attempts.by_ref().take(COUNTED).collect_vec();
        if first.len() < COUNTED {
            let untried = first.iter().filter(|attempt| evaluator.log.trial(&attempt.graph).is_none());
            evaluator.monitor.tell(Event::Planned(untried.count()));
        }
        Ok(try_all(first.into_iter().chain(attempts), evaluator)? && !gave_up.get())
    }
}

/// Times the cache's winner beside the baseline that was the fastest then, and beside any that was not known then.
/// Says whether the winner still runs.
fn time_cached<T: Scalar>(winner: &Winner, evaluator: &mut DeviceEvaluator<T>) -> Result<bool, PlannerError> {
    let has_lost =
        |name: &str| Some(name) != winner.baseline.as_deref() && winner.baselines.iter().any(|it| it == name);
    let (slower, others): (Vec<_>, _) = evaluator.waiting_baselines.iter().partition(|name| has_lost(name));
    evaluator.waiting_baselines = others;
    evaluator.log.open(Attempt { graph: winner.graph.clone(), recipe: winner.recipe.clone() });
    evaluator.require(winner.graph.clone());
    evaluator.wait_for_required()?;
    if evaluator.has_best() && !evaluator.benchmarker.baselines.is_empty() {
        let reason = "it was not the fastest when the cached plan was tuned";
        let skipped = |name: &&str| SkippedBaseline { name: (*name).into(), reason: reason.into() };
        evaluator.benchmarker.skipped.extend(slower.iter().map(skipped));
    } else {
        evaluator.waiting_baselines = slower;
    }
    Ok(evaluator.has_best())
}
