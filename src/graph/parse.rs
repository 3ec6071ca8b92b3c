//! Text to a graph: one function for each rule of the grammar.

use std::str::FromStr;

use super::cursor::{Chain, Node, Parsed};
use super::error::GraphError;
use super::nodes::*;
use super::print::{EMPTY_BRANCH, JOINS, LOADS, TILE_SEQUENCES};
use super::syntax;
use crate::codec::Arguments;
use crate::codec::columns::ColCodec;
use crate::codec::values::ValCodec;

impl FromStr for Graph {
    type Err = GraphError;

    fn from_str(text: &str) -> Parsed<Self> {
        let graph = Chain::read(syntax::split(text)?, graph)?;
        graph.check()?;
        Ok(graph)
    }
}

fn graph(chain: &mut Chain) -> Parsed<Graph> {
    chain.take("input", |_| Ok(()))?.ok_or_else(|| chain.refusal())?;
    Ok(Graph { dense: chain.take("dense", |node| node.count())?, part: part(chain)?, schedule: schedule(chain)? })
}

fn part(chain: &mut Chain) -> Parsed<Part> {
    let cluster = chain.take("cluster", |_| Ok(()))?.is_some();
    let sort = chain.take("sort", sort)?;
    let division = chain.take_any(&[
        ("row-div", |node| Ok(PartStep::RowDiv(classes(node)?, node.branches(part)?))),
        ("col-div", |node| Ok(PartStep::ColDiv(stripes(node)?, node.branches(part)?))),
    ])?;
    if let Some(then) = division {
        return Ok(Part { cluster, sort, then });
    }
    chain.take("compress", |_| Ok(()))?.ok_or_else(|| chain.refusal())?;
    let pad =
        chain.take("pad", |node| Ok(Pad { multiple: node.required("multiple")?, length: node.required("length")? }))?;
    Ok(Part { cluster, sort, then: PartStep::Compress(Compressed { pad, block: block(chain)?, body: body(chain)? }) })
}

fn sort(node: &mut Node) -> Parsed<Sort> {
    Ok(Sort { step: node.optional("step")?.unwrap_or(1), window: node.optional("window")? })
}

fn classes(node: &mut Node) -> Parsed<Classes> {
    let (lowest, highest) = (node.required("lowest")?, node.required("highest")?);
    Ok(Classes { lowest, highest, rate: node.optional("rate")?.unwrap_or(2) })
}

fn stripes(node: &mut Node) -> Parsed<Stripes> {
    match (node.optional("width")?, node.optional("entries")?, node.optional("count")?, node.optional("hot")?) {
        (Some(width), None, None, None) => Ok(Stripes::Width(width)),
        (None, Some(entries), None, None) => Ok(Stripes::Entries(entries)),
        (None, None, Some(count), None) => Ok(Stripes::Count(count)),
        (None, None, None, Some(columns)) => {
            Ok(Stripes::Hot { columns, stripes: node.optional("stripes")?.unwrap_or(1) })
        }
        _ => Err(node.refusal("it needs exactly one of width=N, entries=N, count=N and hot=N")),
    }
}

fn block(chain: &mut Chain) -> Parsed<Option<Block>> {
    let cut = chain.take_any(&[
        ("block-rows", |node| node.count().map(BlockCut::Rows)),
        ("block-nnz", |node| node.count().map(BlockCut::Nnz)),
        ("block-cols", |node| node.count().map(BlockCut::Cols)),
    ])?;
    let Some(cut) = cut else { return Ok(None) };
    let stage_x = chain.take("stage-x", |node| node.count())?;
    let scatter = chain.take_any(&[
        ("col-order", |node| Ok(Scatter::ColOrder { rows: node.count()?, deterministic: node.flag("deterministic") })),
        ("mirror", |node| Ok(Scatter::Mirror { rows: node.count()?, hermitian: node.flag("hermitian") })),
    ])?;
    Ok(Some(Block { cut, stage_x, scatter }))
}

fn body(chain: &mut Chain) -> Parsed<Body> {
    let sort = chain.take("sort", sort)?;
    let division = chain.take("row-div", |node| Ok(BodyStep::RowDiv(classes(node)?, node.branches(body_branch)?)))?;
    match division {
        Some(then) => Ok(Body { sort, then }),
        None => Ok(Body { sort, then: BodyStep::Leaf(leaf(chain)?) }),
    }
}

fn body_branch(chain: &mut Chain) -> Parsed<Body> {
    if chain.take(EMPTY_BRANCH, |_| Ok(()))?.is_some() {
        return Ok(Body { sort: None, then: BodyStep::Leaf(Leaf::default()) });
    }
    body(chain)
}

fn leaf(chain: &mut Chain) -> Parsed<Leaf> {
    let warp = chain.take_any(&[
        ("warp-rows", |node| node.count().map(Warp::Rows)),
        ("warp-cols", |node| node.count().map(Warp::Cols)),
    ])?;
    let thread = chain.take_any(&[
        ("thread-row", |_| Ok(Thread::Row)),
        ("thread-cols", |node| node.count().map(Thread::Cols)),
        ("thread-nnz", |node| {
            Ok(Thread::Nnz { entries: node.count()?, strided: node.flag("strided"), whole: node.flag("whole") })
        }),
    ])?;
    Ok(Leaf { warp, thread, storage: storage(chain)? })
}

fn storage(chain: &mut Chain) -> Parsed<Storage> {
    let mut cols = Vec::new();
    while let Some(codec) = chain.take_named(ColCodec::NAMES, |name, node| ColCodec::parse(name, node))? {
        cols.push(codec);
    }
    let vals = chain.take_named(ValCodec::NAMES, |name, node| ValCodec::parse(name, node))?;
    Ok(Storage { cols, vals, even_steps: chain.take("even-steps", |_| Ok(()))?.is_some() })
}

fn schedule(chain: &mut Chain) -> Parsed<Schedule> {
    let schedule = chain.take_any(&[
        ("fused", |node| {
            knobs(ScheduleKind::Fused { grid: node.optional("grid")?, turns: node.optional("turns")? }, node)
        }),
        ("streams", |node| knobs(ScheduleKind::Streams, node)),
        ("queue", |node| {
            let grid = node.optional("grid")?.unwrap_or(256);
            knobs(ScheduleKind::Queue { grid, staggered: node.flag("staggered") }, node)
        }),
    ])?;
    Ok(schedule.unwrap_or_default())
}

fn knobs(kind: ScheduleKind, node: &mut Node) -> Parsed<Schedule> {
    let default = Schedule::default();
    Ok(Schedule {
        kind,
        block: node.optional("block")?.unwrap_or(default.block),
        unroll: node.optional("unroll")?.unwrap_or(default.unroll),
        resident: node.optional("resident")?,
        phased: node.flag("phased"),
        load: node.choice("load", LOADS)?,
        keep: node.optional("keep")?,
        store: node.choice("store", LOADS)?,
        join: node.choice("join", JOINS)?,
        tiles: node.choice("tiles", TILE_SEQUENCES)?,
        panels: Panels {
            spread: node.optional("spread")?,
            width: node.optional("width")?,
            passes: node.flag("passes"),
            transposed: node.flag("transposed"),
        },
        precompiled: node.flag("precompiled"),
    })
}
