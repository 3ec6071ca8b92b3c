//! What a report keeps of its winner, so that it can be drawn without the matrix.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::facts::Facts;
use crate::codegen::{Variant, emit};
use crate::graph::Graph;
use crate::layout::{Outline, place_pattern};
use crate::matrix::Pattern;
use crate::plan::Plan;

/// The pixels along the longer side of a spy plot.
const SIDE: usize = 112;
pub const LETTERS: u8 = 26;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Anatomy {
    /// As `inspect --graph` gives them.
    pub parts: Vec<Facts>,
    pub spy: Spy,
    /// The graph's CUDA source, whichever device was measured.
    pub source: String,
}

/// A small picture of the matrix: a string for each line, a character for each pixel, and a blank where no entry lies.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Spy {
    /// The branches that the letters from `a` on stand for. After `z` they start again.
    pub paths: Vec<Vec<u32>>,
    /// The branch that has most of a pixel's entries.
    pub branch: Vec<String>,
    /// 9 for the fullest pixel, and one less for each halving, down to 1.
    pub shade: Vec<String>,
}

impl Anatomy {
    /// `outline` is that of the plan's graph on `pattern`.
    pub fn new(plan: &Plan, outline: &Outline, pattern: Pattern) -> Option<Self> {
        let schedule = &plan.graph.schedule;
        let variant = Variant::new(outline, schedule, plan.vectors(), plan.shared_bytes());
        let (spy, source) = rayon::join(|| Spy::new(&plan.graph, pattern), || emit(outline, schedule, &variant).source);
        Some(Self { parts: Facts::all(outline), spy: spy?, source })
    }
}

impl Spy {
    fn new(graph: &Graph, pattern: Pattern) -> Option<Self> {
        let longer = pattern.rows().max(pattern.cols).max(1);
        let [height, width] = [pattern.rows(), pattern.cols].map(|side| (side * SIDE / longer).max(SIDE / 4).min(side));
        let (paths, counts): (Vec<_>, Vec<_>) =
            place_pattern(graph, pattern).ok()?.entries_per_pixel(pattern, height, width).into_iter().unzip();
        let totals =
            (0..height * width).map(|pixel| counts.iter().map(|branch| branch[pixel]).sum()).collect::<Vec<u64>>();
        let fullest = totals.iter().copied().max().unwrap_or(0);
        let draw = |mark: &dyn Fn(usize) -> u8| {
            let mark = |pixel: usize| if totals[pixel] == 0 { ' ' } else { mark(pixel).into() };
            (0..height).map(|line| (line * width..(line + 1) * width).map(mark).collect()).collect()
        };
        let owner = |pixel: usize| counts.iter().map(|branch| branch[pixel]).position_max().unwrap_or(0);
        Some(Self {
            paths,
            branch: draw(&|pixel| b'a' + (owner(pixel) % LETTERS as usize) as u8),
            shade: draw(&|pixel| b'9' - (fullest / totals[pixel]).ilog2().min(8) as u8),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::matrix::Matrix;

    #[test]
    fn a_spy_plot_shows_each_entry_in_its_branch_however_the_graph_moves_it() {
        let entries = [(0, 0), (0, 1), (0, 2), (0, 3), (2, 3), (3, 0)];
        let matrix = Matrix::from_triplets((4, 4), entries.map(|(row, col)| (row, col, 1.0)));
        let spy = |graph: &str| Spy::new(&graph.parse().unwrap(), matrix.pattern()).unwrap();
        let divided = spy("input > row-div(lowest=2,highest=4,rate=2) {0: compress}");
        assert_eq!(divided.branch, ["bbbb", "    ", "   a", "a   "]);
        for graph in [
            "input > dense(3) > compress",
            "input > compress > block-rows(2) > stage-x(32)",
            "input > compress > block-rows(2) > col-order(2) > thread-nnz(1)",
        ] {
            assert_eq!(spy(graph).shade, ["9999", "    ", "   9", "9   "], "{graph}");
        }
    }
}
