//! What a tuning job is asked to do.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Injection;
use crate::backend::CacheMode;
use crate::graph::Graph;
use crate::plan::{Plan, Values};
use crate::search::Strategies;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Options {
    pub task: Task,
    pub values: Values,
    pub cache: CacheMode,
    /// Keeps only graphs whose y is the same, bit for bit, on every run.
    pub deterministic: bool,
    pub seed: u64,
    /// Where plans and kernels are kept between runs.
    #[serde(skip)]
    pub cache_folder: Option<PathBuf>,
    /// For tests: prepares candidates in the background on a CPU too, which spoils its times.
    pub overlap: bool,
    pub injections: Vec<Injection>,
}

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
