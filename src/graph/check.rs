//! What the grammar cannot say: the range of each number, and which nodes make no sense together.

use std::fmt::Display;
use std::ops::RangeInclusive;

use itertools::Itertools;

use super::error::{GraphError, MAX_DEPTH};
use super::nodes::*;
use crate::codec::LANES;

const MAX_BRANCHES: usize = 256;
const COUNT: RangeInclusive<u32> = 1..=i32::MAX as u32;

type Checked = Result<(), GraphError>;

fn ensure(holds: bool, node: impl Display, cause: impl Display) -> Checked {
    if holds { Ok(()) } else { Err(GraphError::at(node, cause)) }
}

/// Checks a number, if it is there.
fn within(node: impl Display, what: &str, value: impl Into<Option<u32>>, range: RangeInclusive<u32>) -> Checked {
    let holds = value.into().is_none_or(|value| range.contains(&value));
    ensure(holds, node, format_args!("{what} must be from {} to {}", range.start(), range.end()))
}

impl Graph {
    /// Refuses a graph that has no meaning. A graph that was parsed has passed this.
    pub fn check(&self) -> Checked {
        within("dense", "the side of a cell", self.dense, 2..=8)?;
        part(&self.part, 0)?;
        let branches = self.leaves().len();
        ensure(self.dense.is_none() || !self.has_mirror(), "mirror", "it cannot stand under `dense`")?;
        if branches > MAX_BRANCHES {
            return Err(GraphError(format!("the graph has {branches} branches; the most is {MAX_BRANCHES}")));
        }
        let is_spread = self.schedule.panels.spread.is_some_and(|spread| spread > 1);
        let cause = "with spread above 1, no thread-cols, thread-nnz, col-order or mirror may stand in the graph";
        ensure(!is_spread || self.rows_have_own_lanes(), self.schedule, cause)?;
        if self.schedule.precompiled {
            precompiled(self)?;
        }
        schedule(&self.schedule)
    }
}

fn part(this: &Part, depth: usize) -> Checked {
    if let Some(node) = this.sort {
        sort(node)?;
    }
    let branches = match &this.then {
        PartStep::RowDiv(classes, branches) => {
            row_div(*classes, branches, depth)?;
            branches
        }
        PartStep::ColDiv(stripes, branches) => {
            col_div(*stripes, branches, depth)?;
            branches
        }
        PartStep::Compress(compressed) => {
            if let Some(node) = compressed.pad {
                pad(node)?;
            }
            if let Some(node) = compressed.block {
                block(node)?;
            }
            return body(&compressed.body, compressed.block, depth);
        }
    };
    branches.iter().try_for_each(|branch| part(branch, depth + 1))
}

fn body(this: &Body, block: Option<Block>, depth: usize) -> Checked {
    if let Some(node) = this.sort {
        sort(node)?;
    }
    match &this.then {
        BodyStep::RowDiv(classes, branches) => {
            row_div(*classes, branches, depth)?;
            branches.iter().try_for_each(|branch| body(branch, block, depth + 1))
        }
        BodyStep::Leaf(this) => leaf(this, block),
    }
}

fn sort(node: Sort) -> Checked {
    within(node, "step", node.step, COUNT)?;
    within(node, "window", node.window, COUNT)
}

fn row_div<T>(node: Classes, branches: &Branches<T>, depth: usize) -> Checked {
    within(node, "lowest", node.lowest, COUNT)?;
    within(node, "highest", node.highest, node.lowest..=*COUNT.end())?;
    within(node, "rate", node.rate, 2..=*COUNT.end())?;
    keys(node, branches, node.least_lengths().len() as u32, depth)
}

fn col_div<T>(node: Stripes, branches: &Branches<T>, depth: usize) -> Checked {
    let kinds = match node {
        Stripes::Width(count) | Stripes::Entries(count) | Stripes::Count(count) => {
            within(node, "its size", count, COUNT)?;
            1
        }
        Stripes::Hot { columns, stripes } => {
            within(node, "hot", columns, COUNT)?;
            within(node, "stripes", stripes, 1..=1024)?;
            2
        }
    };
    keys(node, branches, kinds, depth)
}

fn keys<T>(node: impl Display, branches: &Branches<T>, classes: u32, depth: usize) -> Checked {
    if depth == MAX_DEPTH {
        return Err(GraphError::too_deep(node));
    }
    let keys = branches.0.iter().map(|branch| branch.0).collect_vec();
    let rise = keys.first() == Some(&0) && keys.is_sorted_by(|a, b| a < b);
    ensure(rise, &node, "the numbers of its branches must rise from 0")?;
    let (last, most) = (keys[keys.len() - 1], classes - 1);
    ensure(last <= most, node, format_args!("it has no branch {last}; the last that it can have is {most}"))
}

fn pad(node: Pad) -> Checked {
    within(node, "multiple", node.multiple, 1..=65536)?;
    within(node, "length", node.length, 1..=65536)
}

fn block(node: Block) -> Checked {
    let (BlockCut::Rows(count) | BlockCut::Nnz(count) | BlockCut::Cols(count)) = node.cut;
    within(node.cut, "its size", count, COUNT)?;
    within("stage-x", "its size", node.stage_x, 1..=65535)?;
    match node.scatter {
        Some(Scatter::ColOrder { rows, .. }) => within("col-order", "its size", rows, 1..=65535),
        Some(Scatter::Mirror { rows, .. }) => {
            ensure(node.stage_x.is_some(), "mirror", "it needs stage-x before it")?;
            within("mirror", "its size", rows, 1..=65535)
        }
        None => Ok(()),
    }
}

pub fn leaf(this: &Leaf, block: Option<Block>) -> Checked {
    let block_cols = block.is_some_and(Block::holds_one_row);
    if let Some(node @ (Warp::Rows(count) | Warp::Cols(count))) = this.warp {
        within(node, "its size", count, COUNT)?;
    }
    if let Some(node @ Warp::Rows(rows)) = this.warp {
        ensure(!block_cols, node, "a block of block-cols holds one row; here may stand warp-cols or no warp node")?;
        let shares_lanes = this.thread.is_some() || (rows.is_power_of_two() && rows as usize <= LANES);
        ensure(shares_lanes, node, "with no thread node after it, its size must be 1, 2, 4, 8, 16 or 32")?;
    }
    match this.thread {
        Some(Thread::Row) => ensure(
            !block_cols && !matches!(this.warp, Some(Warp::Cols(_))),
            Thread::Row,
            "a -cols node above it cuts rows; here may stand thread-cols, thread-nnz or no thread node",
        )?,
        Some(node @ (Thread::Cols(entries) | Thread::Nnz { entries, .. })) => {
            within(node, "its size", entries, 1..=1024)?
        }
        None => {}
    }
    match block.and_then(|block| block.scatter) {
        Some(Scatter::ColOrder { deterministic: false, .. }) => {
            let splits_entries = matches!(this.thread, Some(Thread::Nnz { .. }));
            ensure(splits_entries, "col-order", "every branch after it needs thread-nnz")?;
        }
        Some(node @ Scatter::ColOrder { deterministic: true, .. }) => {
            let is_strided = this.warp.is_none() && matches!(this.thread, Some(Thread::Nnz { strided: true, .. }));
            ensure(is_strided, node, "every branch after it needs thread-nnz(n,strided), and no warp node")?;
        }
        Some(Scatter::Mirror { .. }) => {
            ensure(this.lanes_per_row(block).is_some(), "mirror", "no thread-cols or thread-nnz may follow it")?;
        }
        None => {}
    }
    codecs(&this.storage, this.lanes_per_row(block))
}

fn codecs(storage: &Storage, lanes_per_row: Option<usize>) -> Checked {
    for (index, node) in storage.cols.iter().enumerate() {
        let repeated = storage.cols[..index].iter().any(|&earlier| node.repeats(earlier));
        ensure(!repeated, node, "it stands twice in one branch")?;
        node.check(lanes_per_row).map_err(|cause| GraphError::at(node, cause))?;
    }
    if let Some(node) = storage.vals {
        node.check().map_err(|cause| GraphError::at(node, cause))?;
    }
    Ok(())
}

/// A precompiled kernel holds a few walks, and has no other.
fn precompiled(graph: &Graph) -> Checked {
    const CAUSE: &str = "a precompiled kernel does not have it";
    let Schedule { kind, keep, join, panels, .. } = graph.schedule;
    let is_fused = matches!(kind, ScheduleKind::Fused { grid: None, .. });
    let is_plain = is_fused && keep.is_none() && join == Join::Slots && !panels.transposed;
    ensure(is_plain, graph.schedule, "precompiled needs `fused`, with no grid, keep, join or transposed")?;
    ensure(!graph.part.has_col_div_or_pad(), graph.schedule, "precompiled allows neither col-div nor pad")?;
    for (block, Leaf { thread, storage, .. }) in graph.leaves() {
        if let Some(node) = block {
            return Err(GraphError::at(node.cut, CAUSE));
        }
        if let Some(node @ (Thread::Cols(_) | Thread::Nnz { .. })) = thread {
            return Err(GraphError::at(node, CAUSE));
        }
        storage.cols.iter().try_for_each(|node| ensure(node.is_precompiled(), node, CAUSE))?;
        if let Some(node) = storage.vals {
            return Err(GraphError::at(node, CAUSE));
        }
    }
    Ok(())
}

fn schedule(node: &Schedule) -> Checked {
    within(node, "block", node.block, 32..=1024)?;
    ensure(node.block.is_multiple_of(32), node, "block must be a multiple of 32")?;
    within(node, "unroll", node.unroll, 1..=32)?;
    within(node, "resident", node.resident, 1..=32)?;
    within(node, "keep", node.keep, 1..=100)?;
    ensure(node.keep.is_none() || node.load == Load::Stream, node, "keep needs load=stream")?;
    let Panels { spread, width, .. } = node.panels;
    let divides_warp = spread.is_none_or(|spread| (LANES as u32).is_multiple_of(spread));
    ensure(divides_warp, node, "spread must be 1, 2, 4, 8, 16 or 32")?;
    within(node, "width", width, 1..=32)?;
    match node.kind {
        ScheduleKind::Fused { grid, turns } => {
            within(node, "grid", grid, COUNT)?;
            within(node, "turns", turns, 1..=65536)
        }
        ScheduleKind::Queue { grid, .. } => within(node, "grid", grid, COUNT),
        ScheduleKind::Streams => Ok(()),
    }
}
