//! A graph with no search: a model picks one from a small menu, which is a strategy file.
//!
//! `benches/train.py` makes each menu's model from the times that `spmv-tune time-menu` measures.

mod model;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use itertools::{Itertools, iproduct};

use crate::backend::DeviceKind;
use crate::graph::{Graph, Schedule};
use crate::search::{CompiledStrategies, Recipe, Space, Strategies, Variables};
use model::Model;

/// A built-in strategy file, and the model that picks from it.
struct Predictor {
    strategies: CompiledStrategies,
    model: Model,
}

static GPU: LazyLock<Predictor> =
    LazyLock::new(|| Predictor::new("quick", include_str!("../../strategies/models/quick.json")));
static GPU_VECTORS: LazyLock<Predictor> =
    LazyLock::new(|| Predictor::new("quick-vectors", include_str!("../../strategies/models/quick-vectors.json")));
static CPU: LazyLock<Predictor> =
    LazyLock::new(|| Predictor::new("quick-cpu", include_str!("../../strategies/models/quick-cpu.json")));

impl Predictor {
    fn new(menu: &str, model: &str) -> Self {
        let model = Model::parse(model).expect("a built-in model is valid");
        let strategies = Strategies::built_in(menu).expect("a menu is built in").compile();
        Self { strategies: strategies.expect("a built-in strategy file is valid"), model }
    }
}

/// A graph for each kernel that the GPU's menu has for one vector: its parameters `side` and `kernel` name them all.
pub fn kernels() -> Vec<Graph> {
    let mut texts = Vec::new();
    for shape in &GPU.strategies.shapes {
        let values = |wanted| shape.parameters().filter(move |&(name, _)| name == wanted).flat_map(|(_, it)| it.iter());
        let mut starts = values("side").map(|side| format!("input > dense({})", side.label)).collect_vec();
        if starts.is_empty() {
            starts.push("input".into());
        }
        for (kernel, start) in iproduct!(values("kernel"), &starts) {
            texts.push(format!("{start} > compress > fused({},precompiled)", kernel.label));
        }
    }
    texts.iter().unique().map(|text| text.parse().expect("a menu's kernels are valid")).collect()
}

/// The graphs that a prediction chooses among, for one matrix on one device.
pub struct Menu {
    space: Space,
    /// The choices that the menu offers this matrix, the best first.
    ranking: Vec<Recipe>,
}

impl Menu {
    pub fn new(kind: DeviceKind, variables: &Variables) -> Self {
        let Predictor { strategies, model } = match kind {
            DeviceKind::Cuda if variables.vectors.is_none() => &*GPU,
            DeviceKind::Cuda => &*GPU_VECTORS,
            DeviceKind::Cpu => &*CPU,
        };
        let space = Space::of_built_in(strategies.clone(), variables);
        let ranking = model.ranked(space.recipes().expect("a built-in strategy file is valid"), variables);
        Self { space, ranking }
    }

    /// All choices, the best first. Several may give the same graph.
    pub fn choices(&self) -> impl Iterator<Item = (&Recipe, Graph)> {
        self.ranking.iter().filter_map(|recipe| Some((recipe, self.space.follow(recipe)?.graph)))
    }

    /// The graphs to build until one applies: for each layout, the best.
    pub fn best_first(&self) -> impl Iterator<Item = Graph> {
        self.choices().map(|(_, graph)| graph).unique_by(Graph::layout_key)
    }

    /// The best graph, as a search would compile it.
    pub fn for_search(&self) -> Option<Graph> {
        let best = self.best_first().next()?;
        Some(Graph { schedule: Schedule { precompiled: false, ..best.schedule }, ..best })
    }
}
