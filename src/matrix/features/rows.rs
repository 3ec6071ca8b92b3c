//! The features that come from the lengths and ends of rows.

use std::ops::Range;

use rayon::prelude::*;

use crate::matrix::Pattern;

/// Rows in a group: one for each lane of a warp.
pub const GROUP: usize = 32;
/// Fewer groups than this are not worth another thread.
const GROUPS_PER_TASK: usize = 1024;

/// What one pass over the lengths of all rows gathers.
#[derive(Default)]
pub struct Lengths {
    pub histogram: [usize; 32],
    pub squares: f64,
    pub longest: usize,
    /// The entries that there would be if every row were as long as the longest of its group.
    pub padded: usize,
}

impl Lengths {
    pub fn of(a: Pattern) -> Self {
        let height = GROUP * GROUPS_PER_TASK;
        let task = |task: usize| {
            let mut lengths = Self::default();
            for first in (task * height..a.rows().min((task + 1) * height)).step_by(GROUP) {
                lengths.add_group(a, first..a.rows().min(first + GROUP));
            }
            lengths
        };
        (0..a.rows().div_ceil(height)).into_par_iter().map(task).reduce(Self::default, Self::merge)
    }

    fn add_group(&mut self, a: Pattern, rows: Range<usize>) {
        let (mut longest, mut squares) = (0, 0);
        for row in rows.clone() {
            let length = a.row(row).len();
            self.histogram[bin(length)] += 1;
            squares += (length * length) as u128;
            longest = longest.max(length);
        }
        self.squares += squares as f64;
        self.longest = self.longest.max(longest);
        self.padded += longest * rows.len();
    }

    fn merge(self, other: Self) -> Self {
        Self {
            histogram: std::array::from_fn(|bin| self.histogram[bin] + other.histogram[bin]),
            squares: self.squares + other.squares,
            longest: self.longest.max(other.longest),
            padded: self.padded + other.padded,
        }
    }
}

pub fn bin(length: usize) -> usize {
    (usize::BITS - length.leading_zeros()) as usize
}

pub fn ratio(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}

/// The first and last column of a row.
pub fn ends(a: Pattern<'_>, row: usize) -> impl Iterator<Item = usize> {
    let columns = &a.columns[a.row(row)];
    columns.first().into_iter().chain(columns.last()).map(|&col| col as usize)
}

/// The greatest distance of an entry of these rows from the main diagonal.
pub fn bandwidth(a: Pattern, rows: impl ParallelIterator<Item = usize>) -> usize {
    rows.map(|row| ends(a, row).map(|col| col.abs_diff(row)).max().unwrap_or(0)).max().unwrap_or(0)
}
