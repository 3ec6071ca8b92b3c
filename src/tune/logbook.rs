//! Every trial of a job, in the order in which they were started, and the job's clock.

use std::time::{Duration, Instant};

use indexmap::IndexMap;
use itertools::Itertools;

use super::journal::{Event, Monitor};
use crate::cache::Shelf;
use crate::graph::Graph;
use crate::report::Trial;
use crate::search::{Attempt, Recipe};

/// How often the trials are saved, so that a killed search loses little.
const CHECKPOINT: Duration = Duration::from_secs(15);

#[derive(Default)]
struct Page {
    recipe: Option<Recipe>,
    trial: Option<Trial>,
}

/// The time since tuning began, perhaps in an earlier worker.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    start: Instant,
    before: Duration,
}

impl Clock {
    pub fn start(before: Duration) -> Self {
        Self { start: Instant::now(), before }
    }

    pub fn elapsed(&self) -> Duration {
        self.before + self.start.elapsed()
    }
}

pub struct Logbook<'a> {
    pub monitor: Monitor<'a>,
    clock: Clock,
    pages: IndexMap<Graph, Page>,
    shelf: Option<&'a Shelf>,
    saved: Instant,
}

impl<'a> Logbook<'a> {
    pub fn new(monitor: Monitor<'a>, clock: Clock, shelf: Option<&'a Shelf>) -> Self {
        Self { monitor, clock, pages: IndexMap::new(), shelf, saved: Instant::now() }
    }

    pub fn elapsed(&self) -> Duration {
        self.clock.elapsed()
    }

    /// Takes over the trials of an earlier run or worker. A later one of a graph replaces an earlier.
    pub fn adopt(&mut self, trials: impl IntoIterator<Item = Trial>) {
        for trial in trials {
            self.open(Attempt { graph: trial.graph.clone(), recipe: trial.recipe.clone() });
            self.pages[&trial.graph.clone()].trial = Some(trial.clone());
        }
        // A twin stands for nothing if its first never came back.
        let orphans = self.trials().filter(|twin| self.time_us(&twin.graph).is_none()).collect_vec();
        orphans.iter().for_each(|twin| self.pages[&twin.graph].trial = None);
    }

    pub fn open(&mut self, Attempt { graph, recipe }: Attempt) {
        let page = self.pages.entry(graph).or_default();
        page.recipe = page.recipe.take().or(recipe);
    }

    /// A second measurement, `again`, keeps the moment of the first.
    pub fn close(&mut self, mut trial: Trial, again: bool) {
        let now_s = self.elapsed().as_secs_f64();
        let page = self.pages.entry(trial.graph.clone()).or_default();
        trial.at_s = page.trial.as_ref().filter(|_| again).and_then(|first| first.at_s).or(Some(now_s));
        trial.recipe = page.recipe.clone();
        page.trial = Some(trial.clone());
        self.monitor.tell(Event::Trial(trial.into()));
        if self.saved.elapsed() > CHECKPOINT {
            self.save();
        }
    }

    /// Puts the trials in the cache, for a later run to go on from.
    pub fn save(&mut self) {
        if let Some(shelf) = self.shelf {
            shelf.save_trials(self.trials().collect());
        }
        self.saved = Instant::now();
    }

    pub fn trial(&self, graph: &Graph) -> Option<&Trial> {
        self.pages.get(graph)?.trial.as_ref()
    }

    /// What the search is told of a graph, once that is known.
    pub fn time_us(&self, graph: &Graph) -> Option<f64> {
        let trial = self.trial(graph)?;
        let trial = trial.same_as.as_ref().map_or(Some(trial), |first| self.trial(first))?;
        Some(trial.time_us.or(trial.bound_us).unwrap_or(f64::INFINITY))
    }

    /// The trials that have a time, fastest first.
    pub fn ranking(&self) -> impl Iterator<Item = &Trial> {
        let timed =
            self.pages.values().filter_map(|page| page.trial.as_ref().and_then(|trial| Some((trial.time_us?, trial))));
        timed.sorted_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, trial)| trial)
    }

    pub fn trials(&self) -> impl Iterator<Item = Trial> {
        self.pages.values().filter_map(|page| Some(Trial { recipe: page.recipe.clone(), ..page.trial.clone()? }))
    }
}
