//! The transpose of a pattern. Each thread takes a band of columns, and finds that band in every row by bisection.

use std::ops::Range;

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::csr::{CsrArrays, bands, take_front};
use crate::matrix::Pattern;
use crate::pages;

impl Pattern<'_> {
    /// Its rows are sorted. `value` gives each entry's value, from its index in this pattern.
    pub fn transposed<V: Zeroable + Copy + Send>(&self, value: impl Fn(usize) -> V + Sync) -> CsrArrays<V> {
        // `offsets[col + 1]` holds the column's length, then its start, and once the column is filled its end.
        let mut offsets: Vec<usize> = pages::zeroed(self.cols + 1);
        let width = self.cols.div_ceil(rayon::current_num_threads()).max(1);
        offsets[1..].par_chunks_mut(width).enumerate().for_each(|(index, lengths)| {
            self.for_each_in(index * width..index * width + lengths.len(), |_, col, _| lengths[col] += 1);
        });
        let mut end = 0;
        for offset in &mut offsets {
            end += std::mem::replace(offset, end);
        }

        let (mut rows, mut values) = (pages::zeroed(self.nnz()), pages::zeroed(self.nnz()));
        let (mut starts, mut rows_left, mut values_left) = (&mut offsets[1..], &mut rows[..], &mut values[..]);
        let mut jobs = Vec::new();
        for band in bands(starts, self.nnz()) {
            let places = (take_front(&mut rows_left, band.entries), take_front(&mut values_left, band.entries));
            jobs.push((take_front(&mut starts, band.rows.len()), band.rows, places));
        }
        jobs.into_par_iter().for_each(|(cursors, cols, (rows, values))| {
            let first = cursors[0];
            self.for_each_in(cols, |row, col, entry| {
                let place = cursors[col] - first;
                (rows[place], values[place]) = (row as u32, value(entry));
                cursors[col] += 1;
            });
        });
        CsrArrays { shape: (self.cols, self.rows()), offsets, columns: rows, values }
    }

    /// Calls `visit` with the row, the column and the index of each entry in `cols`, which it counts from the first.
    fn for_each_in(&self, cols: Range<usize>, mut visit: impl FnMut(usize, usize, usize)) {
        for row in 0..self.rows() {
            let entries = self.row(row);
            let own = &self.columns[entries.clone()];
            // In a banded matrix this passes over most rows.
            let (Some(&least), Some(&greatest)) = (own.first(), own.last()) else { continue };
            if least as usize >= cols.end || (greatest as usize) < cols.start {
                continue;
            }
            let skipped = own.partition_point(|&col| (col as usize) < cols.start);
            let inside = own[skipped..].iter().map(|&col| col as usize).take_while(|&col| col < cols.end);
            for (entry, col) in (entries.start + skipped..).zip(inside) {
                visit(row, col - cols.start, entry);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use crate::host::with_pool;
    use crate::matrix::Matrix;

    #[test]
    fn any_number_of_threads_gives_the_transpose() {
        for (rows, cols, threads) in iproduct!([0, 1, 9, 70], [0, 1, 5, 90], [1, 3, 16]) {
            let places = iproduct!(0..rows, 0..cols).filter(|&(i, j)| i % 7 != 3 && (j == 2 || (i * j + i) % 5 == 0));
            let entries = places.map(|(i, j)| (i, j, (100 * i + j) as f64));
            let a = Matrix::from_triplets((rows, cols), entries.clone());
            let found = with_pool(Some(threads), |pool| pool.install(|| a.transpose())).unwrap();
            assert_eq!(found, Matrix::from_triplets((cols, rows), entries.map(|(i, j, value)| (j, i, value))));
        }
    }
}
