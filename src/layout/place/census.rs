//! Where in the matrix the entries of each branch lie.

use std::collections::BTreeMap;

use itertools::Itertools;
use rayon::prelude::*;

use super::{Entries, Placement, Run};
use crate::matrix::Pattern;

impl Placement<'_> {
    /// For the path of each branch, how many of its entries fall in each pixel of a picture of `pattern`, line by line.
    pub fn census(&self, pattern: Pattern, height: usize, width: usize) -> BTreeMap<Vec<u32>, Vec<u64>> {
        let tasks = self.parts.iter().filter_map(|part| Some((part.path.as_ref()?, &part.tasks)));
        let tasks = tasks.flat_map(|(path, tasks)| tasks.iter().map(move |task| (path, task)));
        let batches = tasks.flat_map(|(path, task)| {
            task.batches.iter().map(move |batch| ([&path[..], &batch.path].concat(), (&*task.entries, &batch.runs)))
        });
        let shrink = |at: usize, from: usize, to: usize| ((at as f64 + 0.5) * (to as f64 / from as f64)) as usize;
        let blank = || vec![0; height * width];
        let count = |mut pixels: Vec<u64>, (entries, run): (&Entries, &Run)| {
            self.for_each_entry(entries, run, |row, entry| {
                let col = pattern.columns[entry] as usize;
                pixels[shrink(row, pattern.rows(), height) * width + shrink(col, pattern.cols, width)] += 1;
            });
            pixels
        };
        let branch = |batches: Vec<(&Entries, &Vec<Run>)>| {
            let pieces =
                batches.into_iter().flat_map(|(entries, runs)| runs.chunks(256).map(move |runs| (entries, runs)));
            let pieces = pieces.collect_vec();
            let shares = pieces.par_chunks(pieces.len().div_ceil(rayon::current_num_threads()).max(1));
            let counts = shares.map(|share| {
                share
                    .iter()
                    .flat_map(|&(entries, runs)| runs.iter().map(move |run| (entries, run)))
                    .fold(blank(), count)
            });
            counts.reduce(blank, |a, b| a.into_iter().zip(b).map(|(a, b)| a + b).collect())
        };
        batches.into_group_map().into_par_iter().map(|(path, batches)| (path, branch(batches))).collect()
    }

    /// Calls `visit` with the row of each entry of a run, and its place in the matrix.
    fn for_each_entry(&self, entries: &Entries, run: &Run, mut visit: impl FnMut(usize, usize)) {
        let row = run.row as usize;
        for origin in run.entries().map(|entry| entries.origin(entry)) {
            match &self.cells {
                None => visit(row, origin),
                Some(cells) => {
                    cells.for_each(origin, |place, entry| visit(row * cells.side + place / cells.side, entry))
                }
            }
        }
    }
}
