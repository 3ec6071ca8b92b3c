//! Packing: a placement and the matrix's values become arrays and the outline that describes them.

mod folds;
mod headers;
mod holes;
mod walks;

use std::cmp::Reverse;
use std::sync::OnceLock;

use itertools::Itertools;
use rayon::prelude::*;

use self::walks::UnpackedWalk;
pub(super) use self::walks::walks_of;
use super::identity::Identity;
use super::outline::{Blocks, Outline, PreparedRows, Procedure, Share, Slots, Stage, Summary, SummedRows, Sums, Walk};
use super::packed::Layout;
use super::place::{Joins, Part, Placement, Task};
use crate::codec::columns::Cols;
use crate::codec::memory::reserve_growing;
use crate::codec::values::{Source, Vals};
use crate::codec::{Array, Cells, Data, LANES, List, Refusal, SLICES_PER_CHUNK, Table, Writer, starts_of};
use crate::matrix::{Matrix, Scalar};

/// Packs the matrix whose pattern was placed, into arrays of at most `max_bytes` together.
pub fn pack<T: Scalar>(placement: &Placement, matrix: &Matrix<T>, max_bytes: usize) -> Result<Layout, Refusal> {
    let (cells, mut data) = (placement.cells.as_ref(), Data::with_limit(max_bytes));
    data.has_plain_tables = placement.schedule.precompiled;
    let mut packer = Packer { matrix, cells, data, staged_table: OnceLock::new() };
    let mut procedures = Vec::new();
    for part in &placement.parts {
        procedures.extend(packer.part(part)?);
    }
    procedures.sort_by_cached_key(|procedure| {
        let positions: usize = procedure.walks().iter().map(|walk| walk.summary.positions).sum();
        Reverse(match procedure {
            // Rounded first, so that the block's size cannot reorder them: `Graph::layout_key` leaves it out.
            Procedure::Slices(walk) => positions / walk.slices * placement.schedule.warps(),
            Procedure::Blocks(blocks) => positions / blocks.tasks,
        })
    });
    let mut data = packer.data;
    let (slots, prepared) = joins(&placement.joins, &mut data)?;
    let summed = summed_rows(&placement.joins, &mut data)?;
    let mut headers = None;
    if placement.schedule.precompiled {
        headers = headers::encode(&procedures, placement.schedule.kind.turns().unwrap_or(1) as usize, &mut data)?;
    }
    let (scalar, rows, cols, cell) = (T::KIND, matrix.rows(), matrix.cols(), placement.cell());
    let outline = Outline { scalar, rows, cols, cell, procedures, slots, prepared, summed, headers };
    Ok(Layout { outline, data, identity: Identity::default() })
}

struct Packer<'a, T> {
    matrix: &'a Matrix<T>,
    cells: Option<&'a Cells<'a>>,
    data: Data,
    staged_table: OnceLock<Array>,
}

impl<T: Scalar> Packer<'_, T> {
    fn part(&mut self, part: &Part) -> Result<Vec<Procedure>, Refusal> {
        let Some(block) = part.block else {
            return walks_of(part)?.into_iter().map(|walk| self.walk(part, &walk).map(Procedure::Slices)).collect();
        };
        let mut walks = Vec::new();
        for walk in walks_of(part)? {
            let before = |task| walk.homes.partition_point(|home| home.task < task);
            let counts = (0..part.tasks.len()).map(|task| before(task + 1) - before(task));
            walks.push((starts_of(counts, "slices")?, self.walk(part, &walk)?));
        }
        let data = &mut self.data;
        // The longest rows come first, so that the short ones fill the warps that end early.
        let mut shares = Vec::new();
        for (starts, walk) in walks.into_iter().rev() {
            shares.push(Share { starts: Table::fit(&starts, data)?, walk });
        }
        let stage = if block.stage_x.is_some() { Some(stage(&part.tasks, data)?) } else { None };
        let sums = sums(&part.tasks, part.is_scattered(), data)?;
        Ok(vec![Procedure::Blocks(Blocks { tasks: part.tasks.len(), shares, stage, sums })])
    }

    fn walk(&mut self, part: &Part, walk: &UnpackedWalk) -> Result<Walk, Refusal> {
        let (slices, bytes_before) = (&walk.slices, self.data.bytes());
        let path = part.path.clone().unwrap_or_default();
        let name = match path.iter().chain(walk.path).join(".") {
            path if path.is_empty() => "the matrix".to_owned(),
            path => format!("part {path}"),
        };
        let source = Source { matrix: self.matrix, cells: self.cells, part: &name, staged_table: &self.staged_table };

        let mut writer = Writer::new(&mut self.data, slices);
        let cols = Cols::encode(walk.codec, &mut writer)?;
        let vals = Vals::encode(walk.storage.vals, source, &mut writer)?;
        let holes = holes::encode(self.cells, &mut writer)?;
        let fold = folds::encode(&walk.homes, part.scatter(), &mut writer)?;
        writer.finish()?;

        let starts = Table::fit(&slices.starts, &mut self.data)?;
        let runs = || slices.accepted.par_iter().with_min_len(SLICES_PER_CHUNK).map(|accepted| accepted.slice.runs);
        let summary = Summary {
            part: path,
            body: walk.path.to_vec(),
            only_zeroes: part.path.is_none(),
            runs: runs().map(<[_]>::len).sum(),
            entries: runs().flatten_iter().map(|run| run.entries().len()).sum(),
            positions: slices.steps() * LANES,
            bytes: self.data.bytes() - bytes_before,
        };
        Ok(Walk { slices: slices.accepted.len(), starts, longest: slices.longest, cols, vals, holes, fold, summary })
    }
}

fn stage(tasks: &[Task], data: &mut Data) -> Result<Stage, Refusal> {
    let counts = || tasks.iter().map(|task| task.staged.len());
    let starts = starts_of(counts(), "staged columns")?;
    let cols = List::fit(&starts, |task, k| tasks[task].staged[k], data)?;
    Ok(Stage { starts: Table::fit(&starts, data)?, cols, most: counts().max().unwrap_or(0) })
}

fn sums(tasks: &[Task], scattered: bool, data: &mut Data) -> Result<Option<Sums>, Refusal> {
    let reserved = reserve_growing::<u32>(tasks.iter().map(|task| task.merges.len()).sum())?;
    let counts = tasks.iter().flat_map(|task| &task.merges).map(|merge| merge.sums).collect_vec();
    drop(reserved);
    let Some(&longest) = counts.iter().max() else { return Ok(None) };
    let in_task = |task: &Task| task.merges.iter().map(|merge| merge.sums as usize).sum();
    let output = |task: usize, k: usize| (tasks[task].merges[k].row, tasks[task].merges[k].route);
    Ok(Some(Sums {
        outputs: folds::outputs(tasks.iter().map(|task| task.merges.len()), output, data)?,
        starts: Table::fit(&starts_of(counts.iter().map(|&count| count as usize), "partial sums")?, data)?,
        most: tasks.iter().map(in_task).max().unwrap_or(0),
        lanes: (longest as usize).next_power_of_two().min(LANES),
        scattered,
    }))
}

fn joins(joins: &Joins, data: &mut Data) -> Result<(Option<Slots>, Option<PreparedRows>), Refusal> {
    let (first, writers) = (Table::fit(&joins.first_slots, data)?, Table::fit(&joins.writers, data)?);
    let slots = Slots { count: joins.writers.len(), first, writers };
    let prepared = PreparedRows { count: joins.prepared.len(), rows: Table::fit(&joins.prepared, data)? };
    Ok(((slots.count > 0).then_some(slots), (prepared.count > 0).then_some(prepared)))
}

fn summed_rows(joins: &Joins, data: &mut Data) -> Result<Option<SummedRows>, Refusal> {
    let Some(&slots) = joins.summed_starts.last() else { return Ok(None) };
    Ok(Some(SummedRows {
        count: joins.summed.len(),
        long: joins.long_summed,
        slots: slots as usize,
        rows: Table::fit(&joins.summed, data)?,
        starts: Table::fit(&joins.summed_starts, data)?,
    }))
}
