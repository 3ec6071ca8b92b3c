//! Lowering: the graph's divisions cut, order and group runs until each lies in a slice of a task.

mod blocks;
mod cluster;
mod col_order;
mod join;
mod mirror;
mod padding;
mod parts;
mod pixels;
mod slices;
mod strategy;
mod stripes;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use self::mirror::Mirrored;
use self::padding::Padding;
use self::parts::Piece;
pub use self::parts::Placement;
pub(super) use self::parts::{Joins, Part, SliceGroup, Task};
use self::slices::Slicer;
use crate::codec::memory::{concat, reserve_growing};
use crate::codec::run::{Entries, Run};
use crate::codec::{Cells, Refusal};
use crate::graph::{self, Compressed, Graph, Leaf, PartStep, Scatter, Storage, TileSequence};
use crate::matrix::{Matrix, Pattern, Scalar, Symmetry};

/// The scalars of shared memory in which a block may join the rows that it has cut. Any more rows are joined like
/// those of several blocks, so that no graph asks for more shared memory than it names.
const SHARED_SCALARS: usize = 2048;

/// The leaf of the rows that no branch writes.
static ZEROES: Leaf =
    Leaf { warp: None, thread: None, storage: Storage { cols: Vec::new(), vals: None, even_steps: false } };

/// Whether the values of two entries have this symmetry.
type AreMirrored<'a> = &'a (dyn Fn(Symmetry, usize, usize) -> bool + Sync);

/// What every division may need.
struct Context<'a> {
    graph: &'a Graph,
    pattern: Pattern<'a>,
    are_mirrored: AreMirrored<'a>,
    padding: Padding,
}

pub fn place<'a, T: Scalar>(graph: &'a Graph, matrix: &'a Matrix<T>) -> Result<Placement<'a>, Refusal> {
    let values = matrix.values();
    place_with(graph, matrix.pattern(), &|symmetry, entry, across| values[entry] == symmetry.mirror(values[across]))
}

/// As [`place`] would if no two values were equal, so that `mirror` keeps every entry.
pub fn place_pattern<'a>(graph: &'a Graph, pattern: Pattern<'a>) -> Result<Placement<'a>, Refusal> {
    place_with(graph, pattern, &|_, _, _| false)
}

fn place_with<'a>(graph: &'a Graph, pattern: Pattern<'a>, are_mirrored: AreMirrored) -> Result<Placement<'a>, Refusal> {
    let (cells, entries, runs) = match graph.dense {
        None => (None, Entries::new(pattern.columns), Run::rows(pattern.offsets)?),
        Some(side) => {
            let (cells, offsets, cols) = Cells::of(pattern, side as usize)?;
            (Some(cells), Entries::new(cols), Run::rows(&offsets)?)
        }
    };
    let (rows, entries, warps) = (runs.len(), Arc::new(entries), graph.schedule.warps());
    let padding = Padding::new(pattern.nnz());
    let context = Context { graph, pattern, are_mirrored, padding };
    let divided = divide(&context, &graph.part, Piece { entries: Arc::clone(&entries), runs }, Vec::new())?;
    let mut parts = unite(divided, graph.schedule.tiles)?;
    let (joins, unwritten) = join::join(&mut parts, rows, graph.schedule.join)?;

    let groups =
        Slicer { entries: &entries, block: None, warps, padding: &context.padding }.leaf(&ZEROES, unwritten, &[])?;
    if !groups.is_empty() {
        let (staged, merges) = (Vec::new(), Vec::new());
        let task = Task { entries, frame: 0..0, staged, groups, merges, corner: (0, 0) };
        parts.push(Part { path: None, block: None, tasks: vec![task] });
    }
    Ok(Placement { cells, parts, joins, schedule: graph.schedule })
}

fn divide<'a>(
    context: &Context,
    node: &'a graph::Part,
    mut piece: Piece<'a>,
    path: Vec<u32>,
) -> Result<Vec<Part<'a>>, Refusal> {
    if node.cluster {
        cluster::sort(&mut piece.runs, context.pattern, context.graph.dense.unwrap_or(1) as usize)?;
    }
    if let Some(sort) = node.sort {
        strategy::sort(&mut piece.runs, sort)?;
    }
    let (pieces, branches) = match &node.then {
        PartStep::Compress(node) => {
            strategy::compress(&mut piece.runs);
            if let Some(pad) = node.pad {
                let before = piece.runs.len();
                strategy::pad(&mut piece.runs, pad)?;
                context.padding.add((piece.runs.len() - before) * pad.length as usize)?;
            }
            return Ok(vec![Part { path: Some(path), block: node.block, tasks: tasks(context, node, piece)? }]);
        }
        PartStep::ColDiv(stripes, branches) => (stripes::col_div(piece, *stripes)?, branches),
        PartStep::RowDiv(classes, branches) => {
            let classes = strategy::row_div(std::mem::take(&mut piece.runs), *classes)?;
            (classes.into_iter().map(|(class, runs)| (class, piece.with(runs))).collect(), branches)
        }
    };
    let follow = |(key, piece)| divide(context, branches.of(key), piece, [&path[..], &[key]].concat());
    let _reserved = reserve_growing::<(Vec<Part>, Part)>(pieces.len())?;
    concat(pieces.into_par_iter().map(follow).collect::<Result<_, _>>()?)
}

fn tasks<'a>(context: &Context, node: &'a Compressed, mut piece: Piece<'a>) -> Result<Vec<Task<'a>>, Refusal> {
    // `compress` may have dropped nearly all of a long vector.
    if piece.runs.len() < piece.runs.capacity() / 4 {
        piece.runs.shrink_to_fit();
    }
    let frame = piece.entries.wide_span(&piece.runs);
    let blocks = match node.block {
        Some(block) => blocks::cut(piece, block)?,
        None => vec![(piece, Vec::new())],
    };
    let task = |(piece, staged)| task(context, node, piece, staged, frame.clone());
    let _reserved = reserve_growing::<Task>(blocks.len())?;
    let mut tasks: Vec<Task> = blocks.into_par_iter().map(task).collect::<Result<_, Refusal>>()?;
    tasks.retain(|task| !task.groups.is_empty());
    Ok(tasks)
}

/// The work of one block. `frame` holds the columns of its whole part.
fn task<'a>(
    context: &Context,
    node: &'a Compressed,
    mut piece: Piece<'a>,
    mut staged: Vec<u32>,
    mut frame: Range<u32>,
) -> Result<Task<'a>, Refusal> {
    let (graph, scatter) = (context.graph, node.block.and_then(|block| block.scatter));
    let mut corner = (0, 0);
    if graph.schedule.tiles != TileSequence::Cut {
        let top = piece.runs.iter().map(|run| run.row).min().unwrap_or(0);
        corner = (top, staged.first().copied().unwrap_or_else(|| piece.entries.span(&piece.runs).start));
    }
    if !staged.is_empty() {
        frame = 0..staged.len() as u32;
    }
    let mut merges = Vec::new();
    match scatter {
        Some(Scatter::ColOrder { .. }) => merges = join::number_sums(&mut piece.runs)?,
        Some(Scatter::Mirror { hermitian, .. }) => {
            let symmetry = if hermitian { Symmetry::Hermitian } else { Symmetry::Symmetric };
            let are_pair = |entry, across| (context.are_mirrored)(symmetry, entry, across);
            Mirrored { piece, staged, merges } = mirror::mirror(piece, &staged, context.pattern.cols, are_pair)?;
            frame = 0..2 * staged.len() as u32;
        }
        None => {}
    }
    let Piece { entries, runs } = piece;
    let slicer =
        Slicer { entries: &entries, block: node.block, warps: graph.schedule.warps(), padding: &context.padding };
    let groups = slicer.body(&node.body, runs, Vec::new())?;
    let mut task = Task { entries, frame, staged, groups, merges, corner };
    if node.block.is_some() && scatter.is_none() {
        join::merge_pieces(&mut task, SHARED_SCALARS / graph.dense.unwrap_or(1) as usize)?;
    }
    Ok(task)
}

/// Makes one part of the stripes that took the same path, and orders its tasks.
fn unite(divided: Vec<Part>, sequence: TileSequence) -> Result<Vec<Part>, Refusal> {
    let _reserved = reserve_growing::<Task>(divided.iter().map(|part| part.tasks.len()).sum())?;
    let mut parts = BTreeMap::new();
    for Part { path, block, tasks } in divided.into_iter().filter(|part| !part.tasks.is_empty()) {
        parts.entry(path.clone()).or_insert(Part { path, block, tasks: Vec::new() }).tasks.extend(tasks);
    }
    for part in parts.values_mut() {
        match sequence {
            TileSequence::Cut => {}
            TileSequence::Row => part.tasks.sort_by_key(|task| task.corner),
            TileSequence::Morton => part.tasks.sort_by_cached_key(|task| blocks::morton(task.corner.0, task.corner.1)),
        }
    }
    Ok(parts.into_values().collect())
}
