//! What can be read off a graph.

use std::iter::successors;

use itertools::chain;

use super::nodes::*;
use crate::codec::LANES;

impl Graph {
    /// The end of every branch, in the order of the text, each with the block node above it.
    pub fn leaves(&self) -> Vec<(Option<Block>, &Leaf)> {
        self.part.leaves()
    }

    /// This graph without the knobs that only change the kernel. Graphs that differ in no more share a layout.
    pub fn layout_key(&self) -> Self {
        let (Schedule { kind, block, join, tiles, precompiled, .. }, plain) = (self.schedule, Schedule::default());
        let block = if self.leaves().iter().any(|(block, _)| block.is_some()) { block } else { plain.block };
        // The turns of a precompiled kernel are the order of its layout's headers.
        let kind = if precompiled { kind } else { plain.kind };
        Self { schedule: Schedule { kind, block, join, tiles, precompiled, ..plain }, ..self.clone() }
    }

    /// Whether it has a value codec or `mirror`, so that its layout does not suit other values in the same pattern.
    pub fn uses_values(&self) -> bool {
        self.has_mirror() || self.leaves().iter().any(|(_, leaf)| leaf.storage.vals.is_some())
    }

    pub(super) fn has_mirror(&self) -> bool {
        self.scatters().iter().any(|scatter| matches!(scatter, Scatter::Mirror { .. }))
    }

    /// Whether every row is summed by lanes that have no other, which lets lanes be spread over vectors.
    pub(super) fn rows_have_own_lanes(&self) -> bool {
        self.scatters().is_empty() && self.leaves().iter().all(|&(block, leaf)| leaf.lanes_per_row(block).is_some())
    }

    /// The `col-order` or `mirror` above each leaf that has one.
    pub fn scatters(&self) -> Vec<Scatter> {
        self.leaves().into_iter().filter_map(|(block, _)| block?.scatter).collect()
    }
}

impl Part {
    pub(super) fn has_col_div_or_pad(&self) -> bool {
        match &self.then {
            PartStep::RowDiv(_, branches) => branches.iter().any(Self::has_col_div_or_pad),
            PartStep::ColDiv(..) => true,
            PartStep::Compress(compressed) => compressed.pad.is_some(),
        }
    }

    fn leaves(&self) -> Vec<(Option<Block>, &Leaf)> {
        match &self.then {
            PartStep::RowDiv(_, branches) | PartStep::ColDiv(_, branches) => {
                branches.iter().flat_map(Self::leaves).collect()
            }
            PartStep::Compress(part) => part.body.leaves().into_iter().map(|leaf| (part.block, leaf)).collect(),
        }
    }
}

impl Body {
    fn leaves(&self) -> Vec<&Leaf> {
        match &self.then {
            BodyStep::RowDiv(_, branches) => branches.iter().flat_map(Self::leaves).collect(),
            BodyStep::Leaf(leaf) => vec![leaf],
        }
    }
}

impl Leaf {
    /// The lanes that each row has to itself, unless rows follow one another through the lanes.
    pub fn lanes_per_row(&self, block: Option<Block>) -> Option<usize> {
        match (self.warp, self.thread) {
            (_, Some(Thread::Row)) => Some(1),
            (_, Some(Thread::Cols(_) | Thread::Nnz { .. })) => None,
            (Some(Warp::Rows(rows)), None) => Some(LANES / rows as usize),
            (Some(Warp::Cols(_)), None) => Some(LANES),
            (None, None) => Some(if block.is_some_and(Block::holds_one_row) { LANES } else { 1 }),
        }
    }
}

impl Block {
    pub fn holds_one_row(self) -> bool {
        matches!(self.cut, BlockCut::Cols(_))
    }
}

impl Scatter {
    pub fn rows(self) -> u32 {
        let (Self::ColOrder { rows, .. } | Self::Mirror { rows, .. }) = self;
        rows
    }
}

impl Classes {
    /// The least length of each class.
    pub fn least_lengths(self) -> Vec<u32> {
        let between = successors(Some(self.lowest), |length| length.checked_mul(self.rate));
        chain!([0], between.take_while(|&length| length < self.highest), [self.highest]).collect()
    }
}
