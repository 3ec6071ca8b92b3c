//! What a layout looks like, without the contents of its arrays: all that a kernel is generated from.
//!
//! A *slice* is one warp's work: 32 lanes × some steps. A *position* is one lane of one step. Arrays are stored step by
//! step, so that neighbouring lanes read neighbouring items. Under `dense(b)`, rows and columns count cells of b×b entries.

use serde::Serialize;

use super::route::Route;
use crate::codec::columns::Cols;
use crate::codec::values::Vals;
use crate::codec::{Array, Data, List, Table, Uints};
use crate::matrix::{ScalarKind, StoredType};

#[derive(Clone, Debug, Serialize)]
pub struct Outline {
    pub scalar: ScalarKind,
    /// The matrix's own rows and columns, not cells.
    pub rows: usize,
    pub cols: usize,
    /// The side of a cell: 1 unless the graph is `dense`.
    pub cell: usize,
    /// Those with the longest tasks come first, so that no long task starts last.
    pub procedures: Vec<Procedure>,
    pub slots: Option<Slots>,
    pub prepared: Option<PreparedRows>,
    pub summed: Option<SummedRows>,
    /// Only for a precompiled kernel.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub headers: Option<Headers>,
}

/// The tasks of one part of the graph. A task is one thread block's work.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[expect(clippy::large_enum_variant, reason = "a layout has only a few, and both kinds are large")]
pub enum Procedure {
    /// A part with no block node: a task is one slice for each warp.
    Slices(Walk),
    Blocks(Blocks),
}

#[derive(Clone, Debug, Serialize)]
pub struct Blocks {
    pub tasks: usize,
    pub shares: Vec<Share>,
    pub stage: Option<Stage>,
    pub sums: Option<Sums>,
}

/// A walk, divided among tasks: task `t` takes the slices `starts[t]..starts[t + 1]`.
#[derive(Clone, Debug, Serialize)]
pub struct Share {
    pub starts: Table,
    pub walk: Walk,
}

/// The columns whose x each task copies to shared memory. Its walks' columns count within that copy.
#[derive(Clone, Debug, Serialize)]
pub struct Stage {
    pub starts: Table,
    pub cols: List,
    /// The most columns of any task.
    pub most: usize,
}

/// Partial sums in shared memory, which each task adds up and sends on when its walks have ended.
#[derive(Clone, Debug, Serialize)]
pub struct Sums {
    /// A group for each task.
    pub outputs: Outputs,
    /// Output `o` adds the sums `starts[o]..starts[o + 1]`. A task counts its own from its first output's start.
    pub starts: Table,
    /// The most sums of any task.
    pub most: usize,
    /// The lanes that share the adding of one output.
    pub lanes: usize,
    /// Whether the walks add to the sums, which must then start at zero, or store each once.
    pub scattered: bool,
}

/// Slices that are stored and folded alike.
#[derive(Clone, Debug, Serialize)]
pub struct Walk {
    pub slices: usize,
    /// Slice `s` has the steps `starts[s]..starts[s + 1]`.
    pub starts: Table,
    /// The most steps of any slice.
    pub longest: usize,
    pub cols: Cols,
    pub vals: Vals,
    /// Under `dense`, unless all cells are full: for each position, bit `i · b + j` says that the cell has entry (i, j).
    pub holes: Option<Uints>,
    pub fold: Fold,
    #[serde(skip)]
    pub summary: Summary,
}

/// What a walk holds, for people to read.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// The class or kind taken at each division on the way to the part, and then within its blocks.
    pub part: Vec<u32>,
    pub body: Vec<u32>,
    /// The rows that no branch writes and that get a plain 0 have a walk of their own.
    pub only_zeroes: bool,
    /// Rows, or pieces of rows.
    pub runs: usize,
    /// Positions that hold an entry or a cell, and all positions.
    pub entries: usize,
    pub positions: usize,
    pub bytes: usize,
}

/// How the products of a slice become sums of rows. Its outputs have a group for each slice.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Fold {
    /// Output `k` is the sum of the lanes `k · lanes..(k + 1) · lanes`.
    Lanes { lanes: usize, outputs: Outputs },
    /// Rows follow one another through the positions: step after step if `strided`, else lane after lane.
    /// `ends` has a `u32` for each step, whose bit `l` says that an output ends in lane `l`.
    /// No scan has to look further than `reach` lanes.
    Scan { strided: bool, reach: usize, ends: Array, outputs: Outputs },
    /// Each position adds to the shared sum that its `u16` names. The largest is masked.
    /// If `deterministic`, no two positions that a block takes in the same step name the same sum.
    Scatter { sums: Array, deterministic: bool },
    /// Each group of `lanes` lanes adds to the shared sum that `sums` names, whose row has its x under the same number.
    /// A column is twice its staged number, plus 1 if the entry also stands across the diagonal, conjugated if
    /// `hermitian`. It then adds to that column's sum too.
    Mirror { lanes: usize, starts: Table, sums: List, hermitian: bool },
}

/// Where sums go: group `g` has `starts[g + 1] - starts[g]` outputs, each with a row and a [`Route`].
#[derive(Clone, Debug, Serialize)]
pub struct Outputs {
    pub starts: Table,
    pub rows: List,
    pub routes: List,
    /// Bit `k` is set if a route of [`Route::kind`] `k` occurs.
    pub kinds: u32,
}

/// Partial sums in global memory. The row of slot `s` has the slots `first[s]..first[s] + writers[s]`.
#[derive(Clone, Debug, Serialize)]
pub struct Slots {
    pub count: usize,
    pub first: Table,
    pub writers: Table,
}

/// The rows that are set to β·y before a product, since their writers only add.
#[derive(Clone, Debug, Serialize)]
pub struct PreparedRows {
    pub count: usize,
    pub rows: Table,
}

/// The rows whose slots a second launch adds. Row `rows[i]` has the slots `starts[i]..starts[i + 1]`.
#[derive(Clone, Debug, Serialize)]
pub struct SummedRows {
    pub count: usize,
    /// So many of the first have enough slots for a warp.
    pub long: usize,
    pub slots: usize,
    pub rows: Table,
    pub starts: Table,
}

/// An array with a header for each slice of every procedure.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Headers {
    pub slices: usize,
    pub array: Array,
}

/// How a header says that its slice stores its columns.
#[derive(Clone, Copy)]
pub enum ColumnKind {
    Offsets16,
    Offsets32,
    Adjacent,
}

impl Outline {
    /// The branches of the graph that some rows take.
    pub fn paths(&self) -> Vec<Vec<u32>> {
        self.walks().filter_map(|walk| walk.summary.path()).collect()
    }

    pub fn walks(&self) -> impl Iterator<Item = &Walk> {
        self.procedures.iter().flat_map(Procedure::walks)
    }

    /// The type of the values that have no codec, if there are any and they were rounded.
    pub fn stored(&self) -> Option<StoredType> {
        self.walks().find_map(|walk| if let Vals::Plain(plain) = &walk.vals { plain.stored } else { None })
    }

    /// Whether y is the same, bit for bit, on every run: it is unless sums are added atomically.
    pub fn is_deterministic(&self) -> bool {
        let is_atomic =
            |walk: &Walk| matches!(walk.fold, Fold::Scatter { deterministic: false, .. } | Fold::Mirror { .. });
        self.prepared.is_none() && !self.walks().any(is_atomic)
    }

    /// The table of values that every block copies to shared memory.
    pub fn staged_table(&self) -> Option<Array> {
        self.walks().find_map(|walk| walk.vals.staged_table())
    }

    /// Whether the layout holds for the matrix's own values only.
    pub fn uses_values(&self) -> bool {
        self.walks().any(|walk| !matches!(walk.vals, Vals::Plain(_)) || matches!(walk.fold, Fold::Mirror { .. }))
    }
}

impl Procedure {
    pub fn walks(&self) -> Vec<&Walk> {
        match self {
            Self::Slices(walk) => vec![walk],
            Self::Blocks(blocks) => blocks.shares.iter().map(|share| &share.walk).collect(),
        }
    }

    /// How many tasks it has, in blocks of `warps` warps.
    pub fn tasks(&self, warps: usize) -> usize {
        match self {
            Self::Slices(walk) => walk.slices.div_ceil(warps),
            Self::Blocks(blocks) => blocks.tasks,
        }
    }
}

impl Fold {
    /// It has none if it adds to its task's sums.
    pub fn outputs(&self) -> Option<&Outputs> {
        match self {
            Self::Lanes { outputs, .. } | Self::Scan { outputs, .. } => Some(outputs),
            Self::Scatter { .. } | Self::Mirror { .. } => None,
        }
    }
}

impl Outputs {
    /// Whether any output has a route of the same kind as this one.
    pub fn has_kind_of(&self, route: Route) -> bool {
        self.kinds >> route.kind() & 1 == 1
    }

    /// The row and route of each output of a group.
    pub fn of<'a>(&'a self, data: &'a Data, group: usize) -> impl Iterator<Item = (usize, Route)> + 'a {
        let rows = self.rows.of(data, &self.starts, group);
        let routes = self.routes.of(data, &self.starts, group);
        rows.zip(routes).map(|(row, route)| (row as usize, Route::decode(route)))
    }
}

impl Summary {
    /// The class or kind taken at each division of the graph, unless the walk belongs to no branch.
    pub fn path(&self) -> Option<Vec<u32>> {
        (!self.only_zeroes).then(|| [&self.part[..], &self.body].concat())
    }

    pub fn padding(&self) -> usize {
        self.positions - self.entries
    }
}
