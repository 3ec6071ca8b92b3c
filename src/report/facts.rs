//! What each branch of a graph holds of one matrix, and how it is stored and summed.

use itertools::{Itertools, chain};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::layout::{Fold, Outline, Outputs, Procedure, Route, Walk};

/// The reductions under `col-order`.
pub const SCATTERED: [&str; 2] = ["shared atomics", "shared sums, step by step"];

/// The slices of one branch that are stored alike.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Facts {
    /// The class or kind taken at each division. The rows that no branch writes have none.
    pub path: Option<Vec<u32>>,
    /// Rows, or pieces of rows.
    pub rows: usize,
    /// Under `dense`, cells.
    pub entries: usize,
    pub padding: usize,
    pub bytes: usize,
    pub columns: String,
    pub values: String,
    pub reduction: Vec<String>,
}

impl Facts {
    /// In the order of their paths.
    pub fn all(outline: &Outline) -> Vec<Self> {
        let walks = outline.procedures.iter().flat_map(|at| at.walks().into_iter().map(move |walk| Self::of(walk, at)));
        walks.sorted_by_key(|facts| facts.path.clone()).collect()
    }

    fn of(walk: &Walk, procedure: &Procedure) -> Self {
        let summary = &walk.summary;
        Self {
            path: summary.path(),
            rows: summary.runs,
            entries: summary.entries,
            padding: summary.padding(),
            bytes: summary.bytes,
            columns: walk.cols.describe(),
            values: walk.vals.describe(),
            reduction: reduction(walk, procedure),
        }
    }
}

/// The stages that a walk's products go through, from the lane outwards.
fn reduction(walk: &Walk, procedure: &Procedure) -> Vec<String> {
    let takes = |outputs: &Outputs, route: Route| outputs.has_kind_of(route);
    let first = match walk.fold {
        Fold::Lanes { lanes: 1, .. } => "lane",
        Fold::Lanes { .. } => "shuffle",
        Fold::Scan { .. } => "segmented scan",
        Fold::Scatter { deterministic: false, .. } => SCATTERED[0],
        Fold::Scatter { deterministic: true, .. } => SCATTERED[1],
        Fold::Mirror { .. } => "shared atomics, for both rows of a pair",
    };
    let own = walk.fold.outputs();
    let shared = own.is_some_and(|outputs| takes(outputs, Route::Shared(0)));
    let of_block = match procedure {
        Procedure::Blocks(blocks) if shared || own.is_none() => blocks.sums.as_ref().map(|sums| &sums.outputs),
        _ => None,
    };
    let leaves_by = |route| chain(own, of_block).any(|outputs| takes(outputs, route));
    let later = [(shared, "shared memory"), (leaves_by(Route::Slot(0)), "slots"), (leaves_by(Route::Add), "atomics")];
    chain([first], later.into_iter().filter_map(|(used, stage)| used.then_some(stage))).map(String::from).collect()
}
