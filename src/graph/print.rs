//! A graph, or any node of it, to its one canonical text.

use std::fmt::{Display, Formatter, Result};

use itertools::{Itertools, chain};

use super::nodes::*;

/// Stands for a branch with no node.
pub const EMPTY_BRANCH: &str = "plain";

pub const LOADS: &[(&str, Load)] = &[("cached", Load::Cached), ("stream", Load::Stream)];
pub const JOINS: &[(&str, Join)] = &[("slots", Join::Slots), ("atomics", Join::Atomics), ("launch", Join::Launch)];
pub const TILE_SEQUENCES: &[(&str, TileSequence)] =
    &[("cut", TileSequence::Cut), ("row", TileSequence::Row), ("morton", TileSequence::Morton)];

/// Writes the nodes that are there, with `>` between them.
fn write_chain(f: &mut Formatter, nodes: impl IntoIterator<Item = String>) -> Result {
    write!(f, "{}", nodes.into_iter().filter(|node| !node.is_empty()).format(" > "))
}

fn text(node: Option<impl Display>) -> String {
    node.map_or_else(String::new, |node| node.to_string())
}

fn counted(name: &str, count: Option<u32>) -> String {
    text(count.map(|count| format!("{name}({count})")))
}

fn knob(name: &str, value: Option<impl Display>) -> String {
    text(value.map(|value| format!(",{name}={value}")))
}

fn flag(name: &str, set: bool) -> String {
    text(set.then(|| format!(",{name}")))
}

fn choice<T: Default + PartialEq>(name: &str, choices: &[(&str, T)], chosen: T) -> String {
    knob(name, choices.iter().find(|choice| choice.1 == chosen && chosen != T::default()).map(|choice| choice.0))
}

impl Display for Graph {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write_chain(f, ["input".into(), counted("dense", self.dense), self.part.to_string(), self.schedule.to_string()])
    }
}

impl Display for Part {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let then = match &self.then {
            PartStep::RowDiv(classes, branches) => format!("{classes} {branches}"),
            PartStep::ColDiv(stripes, branches) => format!("{stripes} {branches}"),
            PartStep::Compress(compressed) => compressed.to_string(),
        };
        write_chain(f, [text(self.cluster.then_some("cluster")), text(self.sort), then])
    }
}

impl Display for Compressed {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write_chain(f, ["compress".into(), text(self.pad), text(self.block), self.body.to_string()])
    }
}

impl Display for Body {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let then = match &self.then {
            BodyStep::RowDiv(classes, branches) => format!("{classes} {branches}"),
            BodyStep::Leaf(leaf) => leaf.to_string(),
        };
        write_chain(f, [text(self.sort), then])
    }
}

impl Display for Leaf {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write_chain(f, [text(self.warp), text(self.thread), self.storage.to_string()])
    }
}

impl<T: Display> Display for Branches<T> {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let branches = self.0.iter().format_with(", ", |(key, branch), write| {
            let branch = branch.to_string();
            write(&format_args!("{key}: {}", if branch.is_empty() { EMPTY_BRANCH } else { &branch }))
        });
        write!(f, "{{{branches}}}")
    }
}

impl Display for Sort {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write!(f, "sort(step={}{})", self.step, knob("window", self.window))
    }
}

impl Display for Classes {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write!(f, "row-div(lowest={},highest={},rate={})", self.lowest, self.highest, self.rate)
    }
}

impl Display for Stripes {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Self::Width(width) => write!(f, "col-div(width={width})"),
            Self::Entries(entries) => write!(f, "col-div(entries={entries})"),
            Self::Count(count) => write!(f, "col-div(count={count})"),
            Self::Hot { columns, stripes } => write!(f, "col-div(hot={columns},stripes={stripes})"),
        }
    }
}

impl Display for Pad {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write!(f, "pad(multiple={},length={})", self.multiple, self.length)
    }
}

impl Display for Block {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write_chain(f, [self.cut.to_string(), counted("stage-x", self.stage_x), text(self.scatter)])
    }
}

impl Display for Scatter {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match *self {
            Self::ColOrder { rows, deterministic } => {
                write!(f, "col-order({rows}{})", flag("deterministic", deterministic))
            }
            Self::Mirror { rows, hermitian } => write!(f, "mirror({rows}{})", flag("hermitian", hermitian)),
        }
    }
}

impl Display for BlockCut {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Self::Rows(rows) => write!(f, "block-rows({rows})"),
            Self::Nnz(entries) => write!(f, "block-nnz({entries})"),
            Self::Cols(entries) => write!(f, "block-cols({entries})"),
        }
    }
}

impl Display for Warp {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Self::Rows(rows) => write!(f, "warp-rows({rows})"),
            Self::Cols(entries) => write!(f, "warp-cols({entries})"),
        }
    }
}

impl Display for Thread {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match *self {
            Self::Row => write!(f, "thread-row"),
            Self::Cols(entries) => write!(f, "thread-cols({entries})"),
            Self::Nnz { entries, strided, whole } => {
                write!(f, "thread-nnz({entries}{}{})", flag("strided", strided), flag("whole", whole))
            }
        }
    }
}

impl Display for Storage {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let rest = [text(self.vals), text(self.even_steps.then_some("even-steps"))];
        write_chain(f, chain(self.cols.iter().map(ToString::to_string), rest))
    }
}

impl Display for Schedule {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let (name, grid, turns, staggered) = match self.kind {
            ScheduleKind::Streams => ("streams", None, None, false),
            ScheduleKind::Fused { grid, turns } => ("fused", grid, turns, false),
            ScheduleKind::Queue { grid, staggered } => ("queue", Some(grid), None, staggered),
        };
        let knobs = [
            knob("grid", grid),
            knob("turns", turns),
            flag("staggered", staggered),
            knob("resident", self.resident),
            flag("phased", self.phased),
            choice("load", LOADS, self.load),
            knob("keep", self.keep),
            choice("store", LOADS, self.store),
            choice("join", JOINS, self.join),
            choice("tiles", TILE_SEQUENCES, self.tiles),
            knob("spread", self.panels.spread),
            knob("width", self.panels.width),
            flag("passes", self.panels.passes),
            flag("transposed", self.panels.transposed),
            flag("precompiled", self.precompiled),
        ];
        write!(f, "{name}(block={},unroll={}{})", self.block, self.unroll, knobs.concat())
    }
}
