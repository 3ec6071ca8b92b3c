//! Where in the matrix the entries of each branch lie.

use std::collections::BTreeMap;

use itertools::Itertools;
use rayon::prelude::*;

use super::{Part, Placement, Run, Task};
use crate::matrix::Pattern;

/// Where a run lies.
type Home<'a> = (&'a Part<'a>, &'a Task<'a>);

impl Placement<'_> {
    /// For the path of each branch, how many of its entries fall in each pixel of a picture of `pattern`, line by line.
    pub fn census(&self, pattern: Pattern, height: usize, width: usize) -> BTreeMap<Vec<u32>, Vec<u64>> {
        let parts = self.parts.iter().filter_map(|part| Some((part.path.as_ref()?, part)));
        let tasks = parts.flat_map(|(path, part)| part.tasks.iter().map(move |task| (path, (part, task))));
        let batches = tasks.flat_map(|(path, home @ (_, task))| {
            task.batches.iter().map(move |batch| ([&path[..], &batch.path].concat(), (home, &batch.runs)))
        });
        let shrink = |at: usize, from: usize, to: usize| ((at as f64 + 0.5) * (to as f64 / from as f64)) as usize;
        let blank = || vec![0; height * width];
        let count = |mut pixels: Vec<u64>, (home, run): (Home, &Run)| {
            self.for_each_entry(home, run, |row, entry| {
                let col = pattern.columns[entry] as usize;
                pixels[shrink(row, pattern.rows(), height) * width + shrink(col, pattern.cols, width)] += 1;
            });
            pixels
        };
        let branch = |batches: Vec<(Home, &Vec<Run>)>| {
            let pieces = batches.into_iter().flat_map(|(home, runs)| runs.chunks(256).map(move |runs| (home, runs)));
            let pieces = pieces.collect_vec();
            let shares = pieces.par_chunks(pieces.len().div_ceil(rayon::current_num_threads()).max(1));
            let counts = shares.map(|share| {
                share.iter().flat_map(|&(home, runs)| runs.iter().map(move |run| (home, run))).fold(blank(), count)
            });
            counts.reduce(blank, |a, b| a.into_iter().zip(b).map(|(a, b)| a + b).collect())
        };
        batches.into_group_map().into_par_iter().map(|(path, batches)| (path, branch(batches))).collect()
    }

    /// Calls `visit` with the row of each entry of a run, and its place in the matrix.
    fn for_each_entry(&self, (part, task): Home, run: &Run, mut visit: impl FnMut(usize, usize)) {
        // Under `col-order` a run has the number of its row's sum.
        let row = if part.is_scattered() { task.merges[run.row as usize].row } else { run.row } as usize;
        for origin in run.entries().map(|entry| task.entries.origin(entry)) {
            match &self.cells {
                None => visit(row, origin),
                Some(cells) => {
                    cells.for_each(origin, |place, entry| visit(row * cells.side + place / cells.side, entry))
                }
            }
        }
    }
}
