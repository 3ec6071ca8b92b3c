//! The nodes of a graph. The shape of these types is the grammar.

use crate::codec::LANES;
use crate::codec::columns::ColCodec;
use crate::codec::values::ValCodec;

/// A whole graph, from `input` to its schedule.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Graph {
    /// `dense(b)`: entries become masked b×b cells, and every later node counts cells.
    pub dense: Option<u32>,
    pub part: Part,
    pub schedule: Schedule,
}

/// A set of rows, or of pieces of rows, that is divided further or given its own procedure.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Part {
    /// `cluster`: orders the rows so that neighbours share columns.
    pub cluster: bool,
    pub sort: Option<Sort>,
    pub then: PartStep,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum PartStep {
    RowDiv(Classes, Branches<Part>),
    ColDiv(Stripes, Branches<Part>),
    Compress(Compressed),
}

/// What follows `compress`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Compressed {
    pub pad: Option<Pad>,
    pub block: Option<Block>,
    pub body: Body,
}

/// How the rows of one thread block, or of a part with no block node, are given to warps and lanes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Body {
    pub sort: Option<Sort>,
    pub then: BodyStep,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum BodyStep {
    RowDiv(Classes, Branches<Body>),
    Leaf(Leaf),
}

/// The end of a branch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Leaf {
    pub warp: Option<Warp>,
    pub thread: Option<Thread>,
    pub storage: Storage,
}

/// `{0: …, 2: …}`. The keys rise from 0, and a branch takes every class or kind from its key up to the next.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Branches<T>(pub Vec<(u32, T)>);

impl<T> Branches<T> {
    /// The branch that takes a length class or a kind of stripe.
    pub fn of(&self, class: u32) -> &T {
        &self.0[self.0.partition_point(|&(key, _)| key <= class) - 1].1
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|(_, branch)| branch)
    }
}

/// `sort(step=1,window=8192)`: a coarse, stable sort by length, longest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sort {
    pub step: u32,
    /// Sorts only within runs of this many rows, which keeps x local.
    pub window: Option<u32>,
}

/// `row-div(lowest=8,highest=256,rate=2)`: length classes start at 0, `lowest`, `lowest·rate`… and `highest`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Classes {
    pub lowest: u32,
    pub highest: u32,
    pub rate: u32,
}

/// The strategies of `col-div`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stripes {
    /// `col-div(width=n)`: stripes of n columns, all of kind 0.
    Width(u32),
    /// `col-div(entries=n)`: a stripe takes columns until it has n entries. All are of kind 0.
    Entries(u32),
    /// `col-div(count=n)`: at most n stripes of about equal entries, all of kind 0.
    Count(u32),
    /// `col-div(hot=n,stripes=k)`: k stripes of the n most used columns each (kind 0), and the rest (kind 1).
    Hot { columns: u32, stripes: u32 },
}

/// `pad(multiple=4,length=2)`: masked rows of `length` entries, until the row count is a multiple.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pad {
    pub multiple: u32,
    pub length: u32,
}

/// The work of one thread block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block {
    pub cut: BlockCut,
    /// `stage-x(n)`: the block copies its x to shared memory, and is split until it touches at most n columns.
    pub stage_x: Option<u32>,
    pub scatter: Option<Scatter>,
}

/// The block keeps the sums of at most `rows` rows in shared memory, and any lane may add to any of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scatter {
    /// `col-order(n)`: it reads its entries by column. If `deterministic`, no two lanes add to one sum at a time.
    ColOrder { rows: u32, deterministic: bool },
    /// `mirror(n)`: it stores an entry and its equal across the diagonal once or, if `hermitian`, its conjugate.
    Mirror { rows: u32, hermitian: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BlockCut {
    /// `block-rows(n)`
    Rows(u32),
    /// `block-nnz(n)`
    Nnz(u32),
    /// `block-cols(n)`
    Cols(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Warp {
    /// `warp-rows(n)`
    Rows(u32),
    /// `warp-cols(n)`
    Cols(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Thread {
    /// `thread-row`
    Row,
    /// `thread-cols(n)`
    Cols(u32),
    /// `thread-nnz(4)`, `thread-nnz(4,strided,whole)`
    Nnz {
        entries: u32,
        /// A lane's entries lie 32 apart, not side by side.
        strided: bool,
        /// A slice ends early rather than cut a row that would fit the next one.
        whole: bool,
    },
}

/// How a branch's columns and values are stored. All come back bit for bit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Storage {
    /// Each slice takes the first of these that accepts it, or else 32-bit columns.
    pub cols: Vec<ColCodec>,
    /// With none, values are stored as they are.
    pub vals: Option<ValCodec>,
    /// `even-steps`: every slice is padded to the longest, so that its place follows from its number.
    pub even_steps: bool,
}

/// How the work reaches the device: `fused(block=256,unroll=4)`, `streams(…)` or `queue(…)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Schedule {
    pub kind: ScheduleKind,
    /// Threads in a block.
    pub block: u32,
    /// Steps that a lane loads before it uses the first.
    pub unroll: u32,
    /// Blocks that must fit one multiprocessor together, which caps the registers of a thread.
    pub resident: Option<u32>,
    /// Keeps the compiler from mixing the phases of a round, which costs registers and hides more latency.
    pub phased: bool,
    pub load: Load,
    /// `keep=20`: this percentage of a streamed matrix stays in L2 from one product to the next.
    pub keep: Option<u32>,
    /// `store=cached|stream`: the same as `load`, for y.
    pub store: Load,
    pub join: Join,
    pub tiles: TileSequence,
    pub panels: Panels,
    /// The kernel reads the matrix's sizes at run time, so that one compile serves every matrix.
    pub precompiled: bool,
}

/// How a kernel takes several vectors: in panels of `spread` × `width`. What is not set follows from their number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Panels {
    /// Adjacent lanes that share an entry, each with vectors of its own.
    pub spread: Option<u32>,
    /// The vectors of one lane.
    pub width: Option<u32>,
    /// One panel goes through the whole matrix before the next starts.
    pub passes: bool,
    /// A first launch copies a column-major X to row-major order.
    pub transposed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ScheduleKind {
    /// A kernel for each procedure, on concurrent streams.
    Streams,
    /// One launch. With `grid=n`, at most n blocks stride over the tasks.
    /// With `turns=n`, the procedures take n turns, and so move through x and y together.
    Fused { grid: Option<u32>, turns: Option<u32> },
    /// At most `grid` persistent blocks drain a queue for each procedure, from the first or, `staggered`, their own.
    Queue { grid: u32, staggered: bool },
}

impl ScheduleKind {
    pub fn turns(self) -> Option<u32> {
        if let Self::Fused { turns, .. } = self { turns } else { None }
    }
}

/// `load=cached|stream`: whether the matrix should stay in the caches between products.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Load {
    #[default]
    Cached,
    Stream,
}

/// `join=slots|atomics|launch`: how a row that several blocks write is put together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Join {
    /// Each writer fills a slot, and the last to arrive adds them in a fixed order.
    #[default]
    Slots,
    /// Writers add to y, after a launch that prepares those rows.
    Atomics,
    /// Each writer fills a slot, and a second launch adds them in a fixed order.
    Launch,
}

/// `tiles=cut|row|morton`: the order of a procedure's blocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum TileSequence {
    /// As they were cut: stripe after stripe.
    #[default]
    Cut,
    Row,
    Morton,
}

impl Default for Schedule {
    fn default() -> Self {
        Self {
            kind: ScheduleKind::Fused { grid: None, turns: None },
            block: 256,
            unroll: 4,
            resident: None,
            phased: false,
            load: Load::default(),
            keep: None,
            store: Load::default(),
            join: Join::default(),
            tiles: TileSequence::default(),
            panels: Panels::default(),
            precompiled: false,
        }
    }
}

impl Schedule {
    /// Without the panels, which a search chose for its own vectors and which may suit others badly.
    #[must_use]
    pub fn for_other_vectors(self) -> Self {
        Self { panels: Panels::default(), ..self }
    }

    /// The warps of one block.
    pub fn warps(&self) -> usize {
        self.block as usize / LANES
    }
}
