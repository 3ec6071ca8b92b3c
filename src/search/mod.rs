//! Strategy files to candidates, and which to try next. It knows no device and no cache.

mod climber;
mod guided;
#[cfg(test)]
mod replay;
mod space;
mod strategy;
mod variables;

use indexmap::IndexMap;
use itertools::Itertools;

pub use guided::Guided;
pub use space::Omission;
pub use space::{Recipe, Space};
#[cfg(feature = "cli")]
pub use strategy::BUILT_IN;
pub use strategy::{CompiledStrategies, Strategies, StrategyError};
pub use variables::{Limits, Variables};

use crate::graph::Graph;

/// How far [`try_all`] looks ahead for graphs that share a layout.
const LOOKAHEAD: usize = 4096;

/// A graph to time, and where in the space it lies.
#[derive(Clone, Debug)]
pub struct Attempt {
    pub graph: Graph,
    pub recipe: Option<Recipe>,
}

/// What came of an attempt.
#[derive(Clone, Debug)]
pub struct Answer {
    pub graph: Graph,
    /// A lower bound if it was pruned, and infinite if it has no time.
    pub time_us: f64,
    /// False if it was looked up: an earlier run has tried the graph, or another graph gives the same kernel.
    pub is_new: bool,
}

/// Where times come from: a device, or a recording of one. Several attempts may be under way at once.
pub trait Evaluator {
    type Error;

    /// Whether more attempts should start now.
    fn has_room(&self) -> bool;

    /// Starts graphs that have the same [`Graph::layout_key`].
    fn start(&mut self, attempts: Vec<Attempt>);

    /// Waits for an answer. Gives `None` when no time is left, or nothing is under way.
    fn finish(&mut self) -> Result<Option<Answer>, Self::Error>;
}

/// Times every one of some different graphs, and says whether it got to the end.
pub fn try_all<E: Evaluator>(attempts: impl Iterator<Item = Attempt>, evaluator: &mut E) -> Result<bool, E::Error> {
    let chunks = attempts.chunks(LOOKAHEAD);
    let mut groups = chunks.into_iter().flat_map(group_by_layout).peekable();
    let mut awaited = rustc_hash::FxHashSet::default();
    loop {
        while let Some(group) = groups.next_if(|_| evaluator.has_room()) {
            awaited.extend(group.iter().map(|attempt| attempt.graph.clone()));
            evaluator.start(group);
        }
        if awaited.is_empty() && groups.peek().is_none() {
            return Ok(true);
        }
        let Some(answer) = evaluator.finish()? else { return Ok(false) };
        awaited.remove(&answer.graph);
    }
}

fn group_by_layout(attempts: impl Iterator<Item = Attempt>) -> impl Iterator<Item = Vec<Attempt>> {
    let mut groups = IndexMap::<Graph, Vec<Attempt>>::new();
    for attempt in attempts {
        groups.entry(attempt.graph.layout_key()).or_default().push(attempt);
    }
    groups.into_values()
}
