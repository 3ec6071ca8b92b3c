//! Derives the reduction: counts each row's writers, within a block and then over the whole layout.

use std::sync::atomic::{AtomicU32, Ordering};

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::parts::{Joins, Merge, Part, SliceGroup, Task};
use crate::codec::memory::{push, reserve_growing, reserve_items, split};
use crate::codec::run::{RUNS_PER_CHUNK, Run};
use crate::codec::{Refusal, starts_of};
use crate::graph::Join;
use crate::layout::route::Route;
use crate::pages;

/// Under `join=launch`, a row with more slots gets a whole warp to add them.
const MOST_SLOTS_FOR_A_THREAD: u32 = 16;

/// Sends the pieces of each row that a task has cut through shared memory, as far as `room` sums go.
pub fn merge_pieces(task: &mut Task, room: usize) -> Result<(), Refusal> {
    let mut used = 0;
    for group in &mut task.groups {
        let (runs, mut first) = (group.runs.clone(), 0);
        for pieces in runs.chunk_by(|a, b| a.row == b.row && a.is_padding() == b.is_padding()) {
            if pieces.len() > 1 && !pieces[0].is_padding() && used + pieces.len() <= room {
                for k in 0..pieces.len() {
                    group.set_route(first + k, Route::Shared((used + k) as u32))?;
                }
                push(&mut task.merges, Merge { row: pieces[0].row, sums: pieces.len() as u32, route: Route::Store })?;
                used += pieces.len();
            }
            first += pieces.len();
        }
    }
    Ok(())
}

/// `col-order`: gives each row of a block one sum in shared memory, and renumbers its run to that sum.
pub fn number_sums(runs: &mut [Run]) -> Result<Vec<Merge>, Refusal> {
    let _reserved = reserve_growing::<Merge>(runs.len())?;
    let mut rows: Vec<&mut u32> = runs.iter_mut().filter(|run| !run.is_padding()).map(|run| &mut run.row).collect();
    rows.sort_unstable();
    let mut merges = Vec::with_capacity(rows.len());
    for (sum, row) in (0..).zip(rows) {
        merges.push(Merge { row: *row, sums: 1, route: Route::Store });
        *row = sum;
    }
    Ok(merges)
}

/// Leaves a store to each row's only writer, and joins the writers of any other row.
/// It also gives an empty run for each row that has no writer.
pub fn join(parts: &mut [Part], rows: usize, join: Join) -> Result<(Joins, Vec<Run>), Refusal> {
    let writers = count_writers(parts, rows)?;
    let unwritten = rows_with(&writers, |writers| writers == 0, |row| Run::new(row, 0..0))?;
    let joined = rows_with(&writers, |writers| writers > 1, |row| row)?;
    let joins = match join {
        _ if joined.is_empty() => Joins::default(),
        Join::Atomics => {
            reroute(parts, &writers, |_| Route::Add)?;
            Joins { prepared: joined, ..Joins::default() }
        }
        Join::Slots => join_by_last_writer(parts, &writers, &joined)?,
        Join::Launch => join_by_launch(parts, &writers, joined)?,
    };
    Ok((joins, unwritten))
}

fn join_by_last_writer(parts: &mut [Part], writers: &[u32], joined: &[u32]) -> Result<Joins, Refusal> {
    let starts = give_slots(parts, writers, joined)?;
    let slots = starts[joined.len()] as usize;
    let _reserved = reserve_items::<u32>(2 * slots)?;
    let mut joins =
        Joins { first_slots: Vec::with_capacity(slots), writers: Vec::with_capacity(slots), ..Joins::default() };
    for (&first, &end) in starts.iter().zip(&starts[1..]) {
        joins.first_slots.resize(end as usize, first);
        joins.writers.resize(end as usize, end - first);
    }
    Ok(joins)
}

fn join_by_launch(parts: &mut [Part], writers: &[u32], mut joined: Vec<u32>) -> Result<Joins, Refusal> {
    let is_short = |row: &u32| writers[*row as usize] <= MOST_SLOTS_FOR_A_THREAD;
    let reserved = reserve_items::<u32>(joined.len())?;
    joined.sort_by_key(is_short);
    drop(reserved);
    let summed_starts = give_slots(parts, writers, &joined)?;
    let long_summed = joined.partition_point(|row| !is_short(row));
    Ok(Joins { summed: joined, long_summed, summed_starts, ..Joins::default() })
}

/// Gives each writer of the `joined` rows a slot. Gives each row's first slot, and the end of the last.
fn give_slots(parts: &mut [Part], writers: &[u32], joined: &[u32]) -> Result<Vec<u32>, Refusal> {
    let starts = starts_of(joined.iter().map(|&row| writers[row as usize] as usize), "partial sums")?;
    if starts[joined.len()] as usize > Route::MOST_SLOTS {
        return Err(Refusal::TooMany { what: "partial sums" });
    }
    let _reserved = reserve_items::<u32>(writers.len())?;
    let mut next_slot = pages::zeroed(writers.len());
    for (&row, &first) in joined.iter().zip(&starts) {
        next_slot[row as usize] = first;
    }
    reroute(parts, writers, |row| {
        next_slot[row] += 1;
        Route::Slot(next_slot[row] - 1)
    })?;
    Ok(starts)
}

/// An item for each row that has a `wanted` number of writers.
fn rows_with<I: Zeroable + Copy + Send>(
    writers: &[u32],
    wanted: impl Fn(u32) -> bool + Sync,
    item: impl Fn(u32) -> I + Sync,
) -> Result<Vec<I>, Refusal> {
    let count_in = |chunk: &[u32]| chunk.iter().filter(|&&writers| wanted(writers)).count();
    let counts: Vec<usize> = writers.par_chunks(RUNS_PER_CHUNK).map(count_in).collect();
    let _reserved = reserve_items::<I>(counts.iter().sum())?;
    let mut items = pages::zeroed(counts.iter().sum());
    let chunks = writers.par_chunks(RUNS_PER_CHUNK).zip(split(&mut items, counts.into_iter()));
    chunks.enumerate().for_each(|(number, (chunk, places))| {
        let rows = (number * RUNS_PER_CHUNK..).zip(chunk).filter(|&(_, &writers)| wanted(writers));
        for (place, (row, _)) in places.iter_mut().zip(rows) {
            *place = item(row as u32);
        }
    });
    Ok(items)
}

fn count_writers(parts: &[Part], rows: usize) -> Result<Vec<u32>, Refusal> {
    let _reserved = reserve_items::<u32>(rows)?;
    let writers = pages::collect((0..rows).into_par_iter().with_min_len(RUNS_PER_CHUNK).map(|_| AtomicU32::new(0)));
    let count = |row: u32| writers[row as usize].fetch_add(1, Ordering::Relaxed);
    parts.par_iter().for_each(|part| {
        part.tasks.par_iter().for_each(|task| {
            for merge in &task.merges {
                count(merge.row);
            }
            if part.is_scattered() {
                return;
            }
            task.groups.par_iter().for_each(|group| {
                for (index, run) in group.runs.iter().enumerate() {
                    if group.route(index, run) == Route::Store {
                        count(run.row);
                    }
                }
            });
        });
    });
    Ok(writers.into_iter().map(AtomicU32::into_inner).collect())
}

/// Gives a new route, always in the same order, to every sum that would be stored in a row with several writers.
fn reroute(parts: &mut [Part], writers: &[u32], mut route_to: impl FnMut(usize) -> Route) -> Result<(), Refusal> {
    for part in parts {
        // Finding those sums is most of the work, and needs no order.
        let scattered = part.is_scattered();
        let find = |task: &mut Task| {
            let groups = if scattered { &mut [] } else { &mut task.groups[..] };
            groups.par_iter_mut().map(|group| stores_to_join(group, writers)).collect()
        };
        let found: Vec<Vec<Vec<(usize, u32)>>> = part.tasks.par_iter_mut().map(find).collect::<Result<_, _>>()?;
        for (task, found) in part.tasks.iter_mut().zip(found) {
            for (group, stores) in task.groups.iter_mut().zip(found) {
                for (index, row) in stores {
                    group.routes[index] = route_to(row as usize);
                }
            }
            for merge in task.merges.iter_mut().filter(|merge| writers[merge.row as usize] > 1) {
                merge.route = route_to(merge.row as usize);
            }
        }
    }
    Ok(())
}

/// The index and the row of each run that would be stored in a row with several writers. If the group has one, its
/// routes are listed on return.
fn stores_to_join(group: &mut SliceGroup, writers: &[u32]) -> Result<Vec<(usize, u32)>, Refusal> {
    let mut stores = Vec::new();
    for (index, run) in group.runs.iter().enumerate() {
        if writers[run.row as usize] > 1 && group.route(index, run) == Route::Store {
            push(&mut stores, (index, run.row))?;
        }
    }
    if !stores.is_empty() {
        group.list_routes()?;
    }
    Ok(stores)
}
