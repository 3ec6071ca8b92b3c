//! Entries to CSR by a parallel counting sort, unless they are in order already.
//!
//! Each thread owns a band of rows and picks its entries from the pieces that reach into it. Nothing is shared, and
//! duplicates are summed in the file's order on any number of threads.

use std::ops::Range;

use itertools::{Itertools, izip};
use rayon::prelude::*;

use super::error::{Cause, Result};
use super::memory;
use crate::matrix::{Matrix, Scalar, Symmetry};

/// Some entries, or their images across the diagonal.
#[derive(Clone, Copy)]
pub struct View<'a, T> {
    pub rows: &'a [u32],
    pub cols: &'a [u32],
    pub values: &'a [T],
    pub base: u32,
    /// Set for images: it changes the values, and the diagonal is left out.
    pub mirror: Option<Symmetry>,
}

impl<T: Scalar> View<'_, T> {
    pub fn mirrored(self, symmetry: Symmetry) -> Self {
        Self { rows: self.cols, cols: self.rows, mirror: Some(symmetry), ..self }
    }

    /// Calls `visit` with each entry in `band`, whose rows it counts from the band's first.
    #[inline]
    fn for_each_in(&self, band: &Range<usize>, mut visit: impl FnMut(usize, u32, T)) {
        let first = band.start + self.base as usize;
        for (&row, &col, &value) in izip!(self.rows, self.cols, self.values) {
            let local = (row as usize).wrapping_sub(first);
            match self.mirror {
                _ if local >= band.len() => {}
                None => visit(local, col - self.base, value),
                Some(symmetry) if row != col => visit(local, col - self.base, symmetry.mirror(value)),
                Some(_) => {}
            }
        }
    }
}

/// The least and the greatest index.
pub fn span(indices: &[u32]) -> Option<(u32, u32)> {
    Some((indices.iter().copied().min()?, indices.iter().copied().max()?))
}

/// Fails unless there is room for a matrix of this size and for its x and y.
pub fn ensure_room<T>((rows, cols): (usize, usize), entries: usize) -> Result<()> {
    let bytes = rows * size_of::<usize>() + entries * size_of::<u32>() + (entries + rows + cols) * size_of::<T>();
    memory::ensure(bytes, || format!("a {rows} × {cols} matrix and its two vectors"))
}

pub fn assemble<T: Scalar>(shape: (usize, usize), views: Vec<View<T>>, notes: &mut Vec<String>) -> Result<Matrix<T>> {
    ensure_room::<T>(shape, views.iter().map(|view| view.values.len()).sum())?;
    let reach = |view: &View<T>| {
        span(view.rows).map_or(0..0, |(low, high)| (low - view.base) as usize..(high - view.base) as usize + 1)
    };
    let reaches: Vec<_> = views.par_iter().map(reach).collect();
    let reaching = |band: Range<usize>| {
        views
            .iter()
            .zip(&reaches)
            .filter(move |(_, reach)| reach.start < band.end && band.start < reach.end)
            .map(|(view, _)| view)
    };

    // `offsets[row + 1]` holds the row's length, then its start, and once it is filled its end.
    let mut offsets = vec![0; shape.0 + 1];
    let height = shape.0.div_ceil(rayon::current_num_threads()).max(1);
    offsets[1..].par_chunks_mut(height).enumerate().for_each(|(index, lengths)| {
        let band = index * height..index * height + lengths.len();
        reaching(band.clone()).for_each(|view| view.for_each_in(&band, |row, _, _| lengths[row] += 1));
    });
    let nnz = offsets.iter_mut().fold(0, |start, length| start + std::mem::replace(length, start));

    let (mut columns, mut values) = (vec![0; nnz], bytemuck::zeroed_vec(nnz));
    let bands = Band::split(&offsets[1..], &mut columns, &mut values);
    let mut rest = &mut offsets[1..];
    let ends: Vec<_> = bands.iter().filter_map(|band| rest.split_off_mut(..band.rows.len())).collect();
    bands.into_par_iter().zip(ends).for_each(|(band, ends)| {
        for view in reaching(band.rows.clone()) {
            view.for_each_in(&band.rows, |row, col, value| {
                let at = ends[row] - band.start;
                (band.columns[at], band.values[at]) = (col, value);
                ends[row] += 1;
            });
        }
    });
    tidy(shape, offsets, columns, values, notes)
}

/// Makes CSR of entries whose `rows` are sorted, in their own arrays.
pub fn compress<T: Scalar>(
    shape: (usize, usize),
    base: u32,
    rows: Vec<u32>,
    mut columns: Vec<u32>,
    values: Vec<T>,
    notes: &mut Vec<String>,
) -> Result<Matrix<T>> {
    ensure_room::<T>(shape, 0)?;
    let mut offsets = vec![0; shape.0 + 1];
    let mark_ends = || rows.into_iter().zip(1..).for_each(|(row, end)| offsets[(row - base) as usize + 1] = end);
    rayon::join(mark_ends, || columns.iter_mut().for_each(|col| *col -= base));
    // An empty row ends where the row before it does.
    let mut last = 0;
    for end in &mut offsets {
        last = last.max(*end);
        *end = last;
    }
    tidy(shape, offsets, columns, values, notes)
}

/// Sorts each row by column and sums its duplicates.
pub fn tidy<T: Scalar>(
    shape: (usize, usize),
    mut offsets: Vec<usize>,
    mut columns: Vec<u32>,
    mut values: Vec<T>,
    notes: &mut Vec<String>,
) -> Result<Matrix<T>> {
    let bands = Band::split(&offsets[..shape.0], &mut columns, &mut values);
    let duplicates: usize = bands.into_par_iter().map(|band| band.sort(&offsets)).sum();
    if duplicates > 0 {
        notes.push(format!("summed duplicate entries, which leaves {duplicates} fewer"));
        let (mut kept, mut start) = (0, 0);
        for end in &mut offsets[1..] {
            for entry in start..*end {
                let (col, value) = (columns[entry], values[entry]);
                if entry > start && col == columns[kept - 1] {
                    values[kept - 1] += value;
                } else {
                    (columns[kept], values[kept]) = (col, value);
                    kept += 1;
                }
            }
            start = std::mem::replace(end, kept);
        }
        columns.truncate(kept);
        values.truncate(kept);
        if !values.par_iter().all(|value| value.widen().is_finite()) {
            return Err(Cause::SumOverflows.into());
        }
    }
    Ok(Matrix::from_csr(shape, offsets, columns, values))
}

/// One thread's rows, and their entries from `start` on.
struct Band<'a, T> {
    rows: Range<usize>,
    start: usize,
    columns: &'a mut [u32],
    values: &'a mut [T],
}

impl<'a, T: Scalar> Band<'a, T> {
    /// Shares out the rows, which begin at `starts`, so that every thread gets about as many entries.
    fn split(starts: &[usize], mut columns: &'a mut [u32], mut values: &'a mut [T]) -> Vec<Self> {
        let (nnz, threads) = (columns.len(), rayon::current_num_threads());
        let cuts = (0..threads).map(|thread| starts.partition_point(|&start| start < nnz * thread / threads));
        let start = |row: usize| starts.get(row).copied().unwrap_or(nnz);
        let band = |(first, end)| {
            let entries = ..start(end) - start(first);
            let (columns, values) = (columns.split_off_mut(entries)?, values.split_off_mut(entries)?);
            Some(Self { rows: first..end, start: start(first), columns, values })
        };
        cuts.chain([starts.len()]).tuple_windows().filter_map(band).collect()
    }

    /// Sorts the rows that need it, and counts the entries that repeat a column.
    fn sort(self, offsets: &[usize]) -> usize {
        let (mut pairs, mut duplicates) = (Vec::new(), 0);
        for row in self.rows {
            let entries = offsets[row] - self.start..offsets[row + 1] - self.start;
            let (columns, values) = (&mut self.columns[entries.clone()], &mut self.values[entries]);
            if !columns.is_sorted_by(|a, b| a < b) {
                pairs.extend(columns.iter().copied().zip(values.iter().copied()));
                pairs.sort_by_key(|&(col, _)| col);
                for (col, value, pair) in izip!(&mut *columns, values, pairs.drain(..)) {
                    (*col, *value) = pair;
                }
                duplicates += columns.windows(2).filter(|pair| pair[0] == pair[1]).count();
            }
        }
        duplicates
    }
}
