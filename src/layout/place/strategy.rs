//! The strategies that turn a node's few numbers into cuts, by looking at row lengths alone.

use std::cmp::Reverse;
use std::iter;

use itertools::Itertools;
use rayon::prelude::*;

use crate::codec::memory::{reserve_items, split};
use crate::codec::run::{RUNS_PER_CHUNK, Run};
use crate::codec::{Refusal, extent};
use crate::graph::{Classes, Pad, Sort};
use crate::pages;

/// `sort`: bins of `step` lengths from the shortest up, the longest bin first. Stable.
pub fn sort(runs: &mut [Run], Sort { step, window }: Sort) -> Result<(), Refusal> {
    // A stable sort takes a buffer as long as what it sorts.
    let at_once = window.map_or(runs.len(), |window| runs.len().min(window as usize * rayon::current_num_threads()));
    let _reserved = reserve_items::<Run>(at_once)?;
    let shortest = runs.par_iter().with_min_len(RUNS_PER_CHUNK).map(|run| run.len).min().unwrap_or(0);
    let bin = |run: &Run| Reverse(if step == 1 { run.len } else { (run.len - shortest) / step });
    match window {
        Some(window) => runs.par_chunks_mut(window as usize).for_each(|window| window.sort_by_key(bin)),
        None => runs.par_sort_by_key(bin),
    }
    Ok(())
}

/// `row-div`: the runs of each length class that has any.
pub fn row_div(runs: Vec<Run>, classes: Classes) -> Result<Vec<(u32, Vec<Run>)>, Refusal> {
    let starts = classes.least_lengths();
    let class = |run: &Run| starts.partition_point(|&start| start <= run.len) - 1;
    let count = |runs: &[Run]| {
        let mut counts = vec![0; starts.len()];
        for run in runs {
            counts[class(run)] += 1;
        }
        counts
    };
    let by_chunk: Vec<Vec<usize>> = runs.par_chunks(RUNS_PER_CHUNK).map(count).collect();
    let counts_of = |class: usize| by_chunk.iter().map(move |counts| counts[class]);
    let totals = Vec::from_iter((0..starts.len()).map(|class| counts_of(class).sum::<usize>()));
    if let Ok(only) = totals.iter().positions(|&total| total > 0).exactly_one() {
        return Ok(vec![(only as u32, runs)]);
    }

    let _reserved = reserve_items::<Run>(runs.len())?;
    let mut divided = Vec::from_iter(totals.into_iter().map(pages::zeroed::<Run>));
    // For each chunk, its places in each class.
    let mut places = Vec::from_iter(by_chunk.iter().map(|_| Vec::new()));
    for (class, runs) in divided.iter_mut().enumerate() {
        for (places, own) in places.iter_mut().zip(split(runs, counts_of(class))) {
            places.push(own.iter_mut());
        }
    }
    runs.par_chunks(RUNS_PER_CHUNK).zip(places).for_each(|(runs, mut places)| {
        for run in runs {
            *places[class(run)].next().expect("every run was counted") = *run;
        }
    });
    Ok((0..).zip(divided).filter(|(_, runs)| !runs.is_empty()).collect())
}

/// `compress`: drops the empty rows at both ends.
pub fn compress(runs: &mut Vec<Run>) {
    runs.truncate(runs.iter().rposition(|run| run.len > 0).map_or(0, |last| last + 1));
    runs.drain(..runs.iter().take_while(|run| run.len == 0).count());
}

/// `pad`: adds masked rows until their count is a multiple.
pub fn pad(runs: &mut Vec<Run>, Pad { multiple, length }: Pad) -> Result<(), Refusal> {
    let Some(&last) = runs.last() else { return Ok(()) };
    let count = runs.len().next_multiple_of(multiple as usize);
    let _reserved = reserve_items::<Run>(count)?;
    runs.reserve_exact(count - runs.len());
    runs.resize(count, Run::padding(last.row, length));
    Ok(())
}

/// `block-rows`, `warp-rows` and `thread-row`: the same number of rows for each, and the rest for the last.
pub fn by_rows(runs: &[Run], rows: u32) -> impl Iterator<Item = &[Run]> {
    runs.chunks(rows as usize)
}

/// `block-nnz`: a block takes rows until it has `least` entries, and the last takes the rest.
pub fn block_nnz(runs: &[Run], least: u32) -> impl Iterator<Item = &[Run]> {
    let mut rest = runs;
    iter::from_fn(move || {
        let (mut rows, mut entries) = (0, 0);
        while rows < rest.len() && entries < u64::from(least) {
            entries += u64::from(rest[rows].len);
            rows += 1;
        }
        if rows == 0 { None } else { rest.split_off(..rows) }
    })
}

/// `block-cols`: pieces of `size` entries. A tail shorter than half of that joins the piece before it.
pub fn block_cols(mut run: Run, size: u32) -> impl Iterator<Item = Run> {
    iter::from_fn(move || (run.len > 0).then(|| run.take(if run.len < size + size / 2 { run.len } else { size })))
}

/// `warp-cols`: pieces of `size` entries, and the tail apart.
pub fn warp_cols(mut run: Run, size: u32) -> impl Iterator<Item = Run> {
    iter::from_fn(move || (run.len > 0).then(|| run.take(size)))
}

/// `thread-nnz` and `thread-cols`: lays runs one after another into groups of `capacity` positions. It calls `put`
/// with each piece and whether it opens a group. With `whole`, a run that a group can hold is never cut.
pub fn segment(runs: &[Run], capacity: u32, lane: u32, whole: bool, mut put: impl FnMut(Run, bool)) {
    let mut room = 0;
    for mut run in runs.iter().copied() {
        if whole && (room + 1..=capacity).contains(&extent(&run, lane)) {
            room = 0;
        }
        loop {
            let opens = room == 0;
            if opens {
                room = capacity;
            }
            let piece = run.take(room);
            room -= extent(&piece, lane);
            put(piece, opens);
            if run.len == 0 {
                break;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codec::run::{Entries, of_lengths};

    fn rows(runs: &[Run]) -> Vec<u32> {
        runs.iter().map(|run| run.row).collect()
    }

    fn pieces<I: Iterator<Item = Run>>(lengths: &[u32], cut: impl Fn(Run) -> I) -> Vec<Vec<u32>> {
        of_lengths(lengths).into_iter().map(|run| cut(run).map(|piece| piece.len).collect()).collect()
    }

    /// The `(row, length)` of the pieces in each group.
    fn segmented(lengths: &[u32], capacity: u32, lane: u32, whole: bool) -> Vec<Vec<(u32, u32)>> {
        let mut groups: Vec<Vec<_>> = Vec::new();
        segment(&of_lengths(lengths), capacity, lane, whole, |piece, opens| {
            groups.extend(opens.then(Vec::new));
            groups.last_mut().unwrap().push((piece.row, piece.len));
        });
        groups
    }

    #[test]
    fn sort_is_coarse_stable_and_stays_in_its_window() {
        let sorted = |step, window| {
            let mut runs = of_lengths(&[2, 5, 1, 4, 3]);
            sort(&mut runs, Sort { step, window }).unwrap();
            rows(&runs)
        };
        assert_eq!(sorted(2, None), [1, 3, 4, 0, 2]);
        assert_eq!(sorted(1, Some(2)), [1, 0, 3, 2, 4]);
    }

    #[test]
    fn row_div_joins_the_pieces_of_one_class() {
        let parts =
            row_div(of_lengths(&[40, 20, 19, 8, 7, 2, 1, 3]), Classes { lowest: 2, highest: 20, rate: 4 }).unwrap();
        let parts = parts.iter().map(|(class, runs)| (*class, rows(runs))).collect_vec();
        assert_eq!(parts, [(0, vec![6]), (1, vec![4, 5, 7]), (2, vec![2, 3]), (3, vec![0, 1])]);
    }

    #[test]
    fn compress_finds_the_corner_of_a_part() {
        let mut runs = of_lengths(&[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 0, 1, 0]);
        compress(&mut runs);
        assert_eq!(rows(&runs), [10, 11, 12]);
        assert_eq!(Entries::new(vec![8, 9, 7]).span(&runs), 7..10);
    }

    #[test]
    fn pad_adds_masked_rows() {
        let mut runs = of_lengths(&[3, 1, 4]);
        pad(&mut runs, Pad { multiple: 4, length: 2 }).unwrap();
        assert_eq!(runs.iter().map(|run| run.len).collect_vec(), [3, 1, 4, 2]);
        assert!(runs[3].entries().is_empty());
    }

    #[test]
    fn block_rows_gives_the_last_block_the_rest() {
        assert_eq!(by_rows(&of_lengths(&[1; 10]), 4).map(<[Run]>::len).collect_vec(), [4, 4, 2]);
    }

    #[test]
    fn block_nnz_closes_on_reaching_its_count() {
        assert_eq!(block_nnz(&of_lengths(&[3, 1, 4, 0, 2, 5, 1]), 5).map(<[Run]>::len).collect_vec(), [3, 3, 1]);
    }

    #[test]
    fn block_cols_joins_a_short_tail() {
        let cut = pieces(&[9, 10, 8, 1, 0], |run| block_cols(run, 4));
        assert_eq!(cut, [vec![4, 5], vec![4, 4, 2], vec![4, 4], vec![1], vec![]]);
    }

    #[test]
    fn warp_rows_starts_anew_in_each_block() {
        let runs = of_lengths(&[1; 7]);
        let warps = by_rows(&runs, 5).map(|block| by_rows(block, 2).map(<[Run]>::len).collect_vec());
        assert_eq!(warps.collect_vec(), [vec![2, 2, 1], vec![2]]);
    }

    #[test]
    fn warp_cols_keeps_the_tail_apart() {
        assert_eq!(pieces(&[70, 64, 5, 0], |run| warp_cols(run, 32)), [vec![32, 32, 6], vec![32, 32], vec![5], vec![]]);
    }

    #[test]
    fn thread_cols_gives_each_row_whole_lanes() {
        assert_eq!(of_lengths(&[3, 1, 4]).iter().map(|run| extent(run, 2) / 2).collect_vec(), [2, 1, 2]);
        assert_eq!(segmented(&[3, 1, 4], 8, 2, false), [vec![(0, 3), (1, 1), (2, 2)], vec![(2, 2)]]);
    }

    #[test]
    fn thread_nnz_ignores_rows_unless_they_stay_whole() {
        assert_eq!(segmented(&[3, 1, 4], 3, 1, false), [vec![(0, 3)], vec![(1, 1), (2, 2)], vec![(2, 2)]]);
        assert_eq!(segmented(&[3, 0, 2, 7], 5, 1, true), [vec![(0, 3), (1, 0)], vec![(2, 2), (3, 3)], vec![(3, 4)]]);
    }
}
