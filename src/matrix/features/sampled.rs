//! The features that are taken from a fixed sample of a large matrix.

use std::ops::Range;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::rows::{GROUP, bandwidth, ends, ratio};
use crate::matrix::{Matrix, Pattern, Scalar, Symmetry};

/// About how many entries a sampled feature looks at before a search.
const SAMPLE: usize = 1 << 18;
/// The ends of a row cost little to look at, so at least so many groups show theirs.
const LEAST_SPANS: usize = 32;

/// One index from each of `count` equal stretches of `0..all`, placed irregularly so as to follow no period of the matrix.
fn sample(all: usize, count: usize, salt: usize) -> impl IndexedParallelIterator<Item = usize> {
    let count = count.min(all);
    (0..count).into_par_iter().map(move |i| {
        let (start, end) = (i * all / count, (i + 1) * all / count);
        start + ((2 * i + salt).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 24) % (end - start)
    })
}

/// Some groups of a matrix's rows.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    a: Pattern<'a>,
    /// About how many entries the groups hold together.
    entries: usize,
    least_groups: usize,
    /// Only the first so many entries of a row are looked at.
    row_entries: usize,
    largest_cell: usize,
}

impl<'a> Sample<'a> {
    pub fn large(a: Pattern<'a>) -> Self {
        Self { a, entries: SAMPLE, least_groups: 4, row_entries: usize::MAX, largest_cell: 8 }
    }

    /// Its cost stays small beside that of packing the matrix, however long the rows are.
    pub fn small(a: Pattern<'a>) -> Self {
        // A row that is cut after 72 entries ends with a whole cell of any of these sides.
        Self { a, entries: (a.nnz() / 512).clamp(1 << 11, 1 << 15), least_groups: 6, row_entries: 72, largest_cell: 4 }
    }

    fn groups(self, height: usize) -> impl ParallelIterator<Item = Range<usize>> {
        let (rows, groups) = (self.a.rows(), self.a.rows().div_ceil(height));
        let count = (groups * self.entries / self.a.nnz().max(1)).min(self.entries / height).max(self.least_groups);
        sample(groups, count, 0).map(move |group| group * height..rows.min((group + 1) * height))
    }

    fn columns(self, row: usize) -> &'a [u32] {
        let columns = &self.a.columns[self.a.row(row)];
        &columns[..columns.len().min(self.row_entries)]
    }

    pub fn bandwidth(self) -> usize {
        bandwidth(self.a, Self { least_groups: LEAST_SPANS, ..self }.groups(GROUP).flatten_iter())
    }

    pub fn local_share(self) -> f64 {
        let span = |rows: Range<usize>| Itertools::minmax(rows.flat_map(|row| ends(self.a, row))).into_option();
        let spans = Self { least_groups: LEAST_SPANS, ..self }.groups(GROUP).filter_map(span);
        ratio_of_sums(spans.map(|(low, high)| (usize::from(high - low < 1 << 16), 1)))
    }

    pub fn twin_share(self) -> f64 {
        let is_twin =
            |&row: &usize| row > 0 && !self.columns(row).is_empty() && self.columns(row) == self.columns(row - 1);
        ratio_of_sums(self.groups(GROUP).map(|rows| (rows.clone().filter(is_twin).count(), rows.len())))
    }

    /// For each group of `height` rows, what `count` makes of the sorted `key(row, column)` of its entries.
    fn count_keys<R: Send>(
        self,
        height: usize,
        key: impl Fn(u32, u32) -> u32 + Send + Sync,
        count: impl Fn(&[u32]) -> R + Send + Sync,
    ) -> Vec<R> {
        let of_group = move |keys: &mut Vec<u32>, rows: Range<usize>| {
            keys.clear();
            for row in rows {
                keys.extend(self.columns(row).iter().map(|&col| key(row as u32, col)));
            }
            keys.sort(); // merges the rows' sorted runs
            count(keys)
        };
        self.groups(height).map_init(Vec::new, of_group).collect()
    }

    /// The features `stretches` and `line_entries`.
    pub fn locality(self) -> (f64, f64) {
        let count = |columns: &[u32]| [columns.len(), different(columns, 4096), different(columns, 16)];
        let [entries, stretches, lines] = sums(self.count_keys(GROUP, |_, col| col, count));
        let group_entries = ratio(self.a.nnz(), self.a.rows()) * GROUP.min(self.a.rows()) as f64;
        (group_entries / ratio(entries, stretches).max(1.0), ratio(entries, lines))
    }

    /// The features `diagonal_fill` and `diagonal_share`.
    pub fn diagonals(self) -> (f64, f64) {
        let count = |keys: &[u32]| {
            let (entries, diagonals) = (keys.len(), different(keys, 1));
            [entries, diagonals, if 2 * entries >= GROUP * diagonals { entries } else { 0 }]
        };
        let [entries, diagonals, along] = sums(self.count_keys(GROUP, |row, col| col.wrapping_sub(row), count));
        (ratio(entries, diagonals) / GROUP as f64, ratio(along, entries))
    }

    /// The features `cell` and `cell_fill`.
    pub fn best_cell(self, value_bytes: usize) -> (usize, f64) {
        let bytes_per_entry = |(side, fill): (usize, f64)| (value_bytes as f64 + ratio(4, side * side)) / fill;
        let fill = |side: usize| {
            let count = |keys: &[u32]| [keys.len(), different(keys, 1)];
            let [entries, cells] = sums(self.count_keys(side, |_, col| col / side as u32, count));
            ratio(entries, cells) / (side * side) as f64
        };
        let cells = (2..=self.largest_cell).map(|side| (side, fill(side)));
        cells.fold((1, 1.0), |best, cell| if bytes_per_entry(cell) < bytes_per_entry(best) { cell } else { best })
    }
}

/// How many stretches of `width` numbers the sorted keys fall into.
#[inline]
fn different(keys: &[u32], width: u32) -> usize {
    keys.windows(2).filter(|pair| pair[0] / width != pair[1] / width).count() + usize::from(!keys.is_empty())
}

fn sums<const N: usize>(counts: Vec<[usize; N]>) -> [usize; N] {
    std::array::from_fn(|at| counts.iter().map(|counts| counts[at]).sum())
}

/// The sum of the first numbers over that of the second.
fn ratio_of_sums(pairs: impl ParallelIterator<Item = (usize, usize)>) -> f64 {
    let (first, second) = pairs.reduce(|| (0, 0), |a, b| (a.0 + b.0, a.1 + b.1));
    ratio(first, second)
}

/// Picks the hot columns from one sample and counts them in another. Counting them in the first would overstate their share.
pub fn hot_share(a: Pattern) -> f64 {
    let columns = |salt| sample(a.nnz(), 2 * SAMPLE, salt).map(|entry| a.columns[entry]);
    let mut seen: Vec<u32> = columns(0).collect();
    seen.par_sort_unstable();
    let mut uses: Vec<&[u32]> = seen.chunk_by(|a, b| a == b).collect();
    uses.par_sort_by_key(|uses| std::cmp::Reverse(uses.len()));
    let hot: FxHashSet<u32> = uses.iter().take(a.cols.div_ceil(100)).map(|uses| uses[0]).collect();
    ratio(columns(1).filter(|col| hot.contains(col)).count(), seen.len())
}

pub fn mirrored_share<T: Scalar>(matrix: &Matrix<T>, symmetry: Symmetry) -> f64 {
    let (a, count) = (matrix.pattern(), matrix.nnz().min(SAMPLE / 64));
    let is_mirrored = |&entry: &usize| {
        matrix.get(a.columns[entry] as usize, a.row_of(entry)) == Some(symmetry.mirror(matrix.values()[entry]))
    };
    ratio(sample(a.nnz(), count, 0).filter(is_mirrored).count(), count)
}

pub fn neighbour_overlap(a: Pattern) -> f64 {
    /// Only so many of a row's columns are looked at.
    const MOST: usize = 64;
    if a.rows() != a.cols {
        return 0.0;
    }
    let columns = |row: usize| a.columns[a.row(row)].iter().take(MOST);
    let count = |row: usize| {
        let mut reached: Vec<u32> = columns(row).flat_map(|&col| columns(col as usize)).copied().collect();
        reached.sort_unstable();
        (reached.windows(2).filter(|pair| pair[0] == pair[1]).count(), reached.len())
    };
    ratio_of_sums(sample(a.rows(), SAMPLE / (MOST * MOST), 0).map(count))
}
