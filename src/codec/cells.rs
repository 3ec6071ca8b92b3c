//! `dense`: the matrix as a smaller one of masked square cells.

use std::ops::Range;

use itertools::Itertools;
use rayon::prelude::*;

use super::memory::{par_concat, reserve_growing, reserve_items};
use super::refusal::Refusal;
use super::slice::{Grid, LANES};
use crate::matrix::Pattern;
use crate::pages;

/// The rows of cells that one thread finds at a time.
const ROWS_PER_CHUNK: usize = 1 << 8;

/// Which entries each cell holds.
#[derive(Debug)]
pub struct Cells<'a> {
    pub side: usize,
    /// Bit `i · side + j` says that a cell has entry (i, j).
    pub masks: Vec<u64>,
    /// The row of each cell, counted in cells.
    rows: Vec<u32>,
    /// For each of a cell's `side` rows, how many of that row's entries lie left of the cell.
    skips: Vec<u32>,
    pattern: Pattern<'a>,
}

/// The cells of some rows, as in [`Cells`].
#[derive(Default)]
struct Found {
    masks: Vec<u64>,
    rows: Vec<u32>,
    cols: Vec<u32>,
    skips: Vec<u32>,
}

impl Found {
    /// Adds the cells of one row of cells, by merging its rows. `rests` is scratch.
    fn add_row(&mut self, pattern: Pattern, side: usize, row: usize, rests: &mut Vec<Range<usize>>) {
        let (top, columns) = (row * side, pattern.columns);
        rests.clear();
        // The last row of cells may overhang the matrix.
        rests.extend((top..top + side).map(|row| if row < pattern.rows() { pattern.row(row) } else { 0..0 }));
        while let Some(least) = rests.iter().filter(|rest| rest.start < rest.end).map(|it| columns[it.start]).min() {
            let (col, mut mask) = (least / side as u32, 0);
            let left = col as usize * side;
            for (i, rest) in rests.iter_mut().enumerate() {
                self.skips.push(rest.start.saturating_sub(pattern.offsets[pattern.rows().min(top + i)]) as u32);
                while rest.start < rest.end && (columns[rest.start] as usize) < left + side {
                    mask |= 1 << (i * side + columns[rest.start] as usize - left);
                    rest.start += 1;
                }
            }
            self.masks.push(mask);
            self.rows.push(row as u32);
            self.cols.push(col);
        }
    }
}

impl<'a> Cells<'a> {
    /// The cells that hold any entry, with their own row offsets and columns.
    pub fn of(pattern: Pattern<'a>, side: usize) -> Result<(Self, Vec<usize>, Vec<u32>), Refusal> {
        let count = pattern.rows().div_ceil(side);
        let chunks = (0..count).into_par_iter().step_by(ROWS_PER_CHUNK).map(|first| {
            let end = count.min(first + ROWS_PER_CHUNK);
            let entries = pattern.offsets[pattern.rows().min(end * side)] - pattern.offsets[first * side];
            let _reserved = reserve_growing::<u32>(entries * (4 + side))?;
            let (mut found, mut rests) = (Found::default(), Vec::new());
            for row in first..end {
                found.add_row(pattern, side, row, &mut rests);
            }
            Ok((found.masks, found.rows, found.cols, found.skips))
        });
        let (masks, rows, cols, skips) = chunks.collect::<Result<Vec<_>, Refusal>>()?.into_iter().multiunzip();
        let (masks, rows, cols, skips) = (par_concat(masks)?, par_concat(rows)?, par_concat(cols)?, par_concat(skips)?);
        let _reserved = reserve_items::<usize>(count + 1)?;
        let start_of = |row: u32| rows.partition_point(|&other| other < row);
        let offsets = pages::collect((0..count as u32 + 1).into_par_iter().map(start_of));
        Ok((Self { side, masks, rows, skips, pattern }, offsets, cols))
    }

    /// The mask of a cell with no hole.
    pub fn full(&self) -> u64 {
        u64::MAX >> (64 - self.side * self.side)
    }

    /// Calls `visit` with the place in the cell, `i · side + j`, and the place in the matrix of each entry.
    pub fn for_each(&self, cell: usize, mut visit: impl FnMut(usize, usize)) {
        let (side, mask) = (self.side, self.masks[cell]);
        // Rows that overhang the matrix have no entries.
        let starts = &self.pattern.offsets[self.rows[cell] as usize * side..];
        for (i, (&start, &skip)) in starts.iter().zip(&self.skips[cell * side..][..side]).enumerate() {
            let present = (i * side..(i + 1) * side).filter(|place| mask >> place & 1 == 1);
            for (place, entry) in present.zip(start + skip as usize..) {
                visit(place, entry);
            }
        }
    }
}

/// Calls `put` with each entry of a slice: its index among the slice's packed values, and its index in the matrix.
pub fn for_each_entry(grid: &Grid, cells: Option<&Cells>, mut put: impl FnMut(usize, usize)) {
    let Some(cells) = cells else {
        for (position, entry) in grid.origins() {
            put(position, entry);
        }
        return;
    };
    let per_step = LANES * cells.side.pow(2);
    for (position, cell) in grid.origins() {
        let first = position / LANES * per_step + position % LANES;
        cells.for_each(cell, |place, entry| put(first + place * LANES, entry));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_keep_their_holes_and_may_overhang_the_matrix() {
        let pattern = Pattern::new(5, &[0, 3, 5, 6], &[0, 1, 4, 0, 1, 3]);
        let (cells, offsets, cols) = Cells::of(pattern, 2).unwrap();
        assert_eq!((offsets, cols), (vec![0, 2, 3], vec![0, 2, 1]));
        assert_eq!(cells.masks, [cells.full(), 0b0001, 0b0010]);
        let mut entries = Vec::new();
        (0..3).for_each(|cell| cells.for_each(cell, |place, entry| entries.push((place, entry))));
        assert_eq!(entries, [(0, 0), (1, 1), (2, 3), (3, 4), (0, 2), (1, 5)]);
    }
}
