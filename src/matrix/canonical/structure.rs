//! A caller's CSR, CSC or COO arrays, checked and copied into a canonical matrix.
//!
//! The indices are sorted together with their positions and without their values, so that code is compiled once for
//! each index type, once for each scalar, and never for a pair.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;

use super::csr::{CsrArrays, expand_offsets};
use super::entry_order::EntryOrder;
use super::indices::RawIndices;
use super::malformed::Malformed;
use super::memory;
use super::triplets::Triplets;
use crate::matrix::{MAX_DIMENSION, Matrix, Scalar};
use crate::pages;

/// Arrays are copied in chunks of this many items, and each chunk is checked while it is in the cache.
const CHUNK: usize = 1 << 14;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    Csr,
    Csc,
    Coo,
}

/// Where a caller's entries lie. They may be in any order, and may repeat a place.
#[derive(Clone, Copy, Debug)]
pub struct Structure<'a> {
    pub rows: usize,
    pub cols: usize,
    pub format: Format,
    /// 0 or 1, for offsets too.
    pub base: u8,
    /// The offsets, or for COO the rows.
    pub first: RawIndices<'a>,
    /// The columns, or for CSC the rows.
    pub second: RawIndices<'a>,
}

/// The rows or the columns: what a message calls one, and how many there are.
#[derive(Clone, Copy)]
struct Dimension {
    name: &'static str,
    count: usize,
}

impl Structure<'_> {
    /// The canonical matrix with these values, and where each of its entries came from. Stored zeros stay entries.
    /// It runs on the current rayon pool.
    pub fn matrix<T: Scalar>(&self, values: Cow<[T]>) -> Result<(Matrix<T>, EntryOrder), Malformed> {
        let (pattern, order) = self.canonical_pattern(values.len())?;
        let nnz = pattern.columns.len();
        if order != EntryOrder::Same || matches!(values, Cow::Borrowed(_)) {
            memory::ensure(nnz * size_of::<T>(), || format!("a copy of {nnz} values"))?;
        }
        let (values, not_finite) = match order.canonical_values(values) {
            Cow::Borrowed(values) => copy_values(values),
            Cow::Owned(values) => {
                let chunks = values.par_chunks(CHUNK).enumerate();
                let not_finite = chunks.find_map_first(|(index, chunk)| Some(index * CHUNK + first_not_finite(chunk)?));
                (values, not_finite)
            }
        };
        if let Some(entry) = not_finite {
            let (base, value) = (usize::from(self.base), values[entry].widen());
            return Err(Malformed::NotFinite {
                row: pattern.pattern().row_of(entry) + base,
                col: pattern.columns[entry] as usize + base,
                value: if value.re.is_finite() { value.im } else { value.re },
            });
        }
        Ok((Matrix::from_checked(self.cols, pattern.offsets.into(), pattern.columns.into(), values.into()), order))
    }

    /// The canonical offsets and columns of `count` entries, with no values.
    fn canonical_pattern(&self, count: usize) -> Result<(CsrArrays<u32>, EntryOrder), Malformed> {
        let shape = (self.rows, self.cols);
        let rows = Dimension { name: "row", count: self.rows };
        let cols = Dimension { name: "column", count: self.cols };
        self.check_sizes(rows, cols, count)?;
        let bytes = (self.rows + 1) * size_of::<usize>() + count * size_of::<u32>();
        memory::ensure(bytes, || format!("a {} × {} matrix of {count} entries", self.rows, self.cols))?;

        let mut csr = match self.format {
            Format::Csr => {
                let offsets = self.offsets(rows, count)?;
                let (columns, is_canonical) = self.csr_columns(&offsets, cols)?;
                if is_canonical {
                    return Ok((CsrArrays { shape, offsets, columns, values: Vec::new() }, EntryOrder::Same));
                }
                CsrArrays { shape, offsets, columns, values: positions(count)? }
            }
            Format::Csc => {
                let offsets = self.offsets(cols, count)?;
                let mut columns = Vec::with_capacity(count);
                expand_offsets(&offsets, &mut columns);
                drop(offsets);
                let rows = self.indices(self.second, rows, count, &|_, _| ())?;
                Triplets { rows, cols: columns, values: positions(count)? }.group_by_row(shape)?
            }
            Format::Coo => {
                let rows = self.indices(self.first, rows, count, &|_, _| ())?;
                let cols = self.indices(self.second, cols, count, &|_, _| ())?;
                Triplets { rows, cols, values: positions(count)? }.group_by_row(shape)?
            }
        };
        let order = EntryOrder::by_sorting(&mut csr)?;
        Ok((csr, order))
    }

    fn check_sizes(&self, rows: Dimension, cols: Dimension, values: usize) -> Result<(), Malformed> {
        if self.rows.max(self.cols) >= MAX_DIMENSION {
            return Err(Malformed::TooLarge { rows: self.rows, cols: self.cols });
        }
        if self.base > 1 {
            return Err(Malformed::Base(self.base));
        }
        let check_indices = |indices: RawIndices, array| {
            let found = indices.checked_len(array)?;
            if found == values { Ok(()) } else { Err(Malformed::IndexCount { array, found, values }) }
        };
        let check_offsets = |Dimension { name, count }| {
            let found = self.first.checked_len("offsets")?;
            if found == count + 1 { Ok(()) } else { Err(Malformed::OffsetCount { axis: name, found, count }) }
        };
        match self.format {
            Format::Csr => check_offsets(rows)?,
            Format::Csc => check_offsets(cols)?,
            Format::Coo => check_indices(self.first, "row indices")?,
        }
        check_indices(self.second, if self.format == Format::Csc { "row indices" } else { "column indices" })
    }

    /// The offsets, counted from 0.
    fn offsets(&self, outer: Dimension, values: usize) -> Result<Vec<usize>, Malformed> {
        let (given, base) = (self.first, self.base);
        if given.get(0) != base.into() {
            return Err(Malformed::FirstOffset { found: given.get(0), base });
        }
        if given.get(outer.count) != values as i128 + i128::from(base) {
            return Err(Malformed::LastOffset { found: given.get(outer.count), values, base });
        }
        memory::ensure((outer.count + 1) * size_of::<usize>(), || format!("{} offsets", outer.count + 1))?;
        let mut offsets = pages::zeroed(outer.count + 1);
        let all_rise = offsets.par_chunks_mut(CHUNK).enumerate().all(|(index, chunk): (usize, &mut [usize])| {
            let start = index * CHUNK;
            let continues = start == 0 || given.get(start - 1) <= given.get(start);
            given.copy_checked(start, base, values + 1, chunk).is_none() && continues && chunk.is_sorted()
        });
        if all_rise {
            return Ok(offsets);
        }
        let position = (1..=outer.count).find(|&position| given.get(position) < given.get(position - 1));
        let position = position.expect("both ends are right, so an offset beyond them means a fall somewhere");
        Err(Malformed::FallingOffset { position, found: given.get(position), previous: given.get(position - 1) })
    }

    /// The columns of CSR, and whether they rise within every row.
    fn csr_columns(&self, offsets: &[usize], cols: Dimension) -> Result<(Vec<u32>, bool), Malformed> {
        let is_canonical = AtomicBool::new(true);
        let check = |start: usize, chunk: &[u32]| {
            let end = start + chunk.len();
            let first_row = offsets.partition_point(|&offset| offset <= start) - 1;
            let continues = offsets[first_row] == start || self.second.get(start - 1) < self.second.get(start);
            // Counting needs no loop for each row. Every fall must be at the start of one.
            let falls = chunk.iter().zip(&chunk[1..]).filter(|(before, col)| before >= col).count();
            let later_rows = offsets[first_row + 1..].windows(2).take_while(|ends| ends[0] < end);
            let starts = later_rows.filter(|ends| ends[0] < ends[1]).map(|ends| ends[0] - start);
            if !continues || starts.filter(|&at| chunk[at - 1] >= chunk[at]).count() < falls {
                is_canonical.store(false, Ordering::Relaxed);
            }
        };
        let columns = self.indices(self.second, cols, offsets[self.rows], &check)?;
        Ok((columns, is_canonical.into_inner()))
    }

    /// The indices, counted from 0. `inspect` sees each chunk of them, after its position.
    fn indices(
        &self,
        given: RawIndices,
        Dimension { name, count }: Dimension,
        length: usize,
        inspect: &(dyn Fn(usize, &[u32]) + Sync),
    ) -> Result<Vec<u32>, Malformed> {
        memory::ensure(length * size_of::<u32>(), || format!("a copy of {length} indices"))?;
        let mut indices = pages::zeroed(length);
        let outside = indices.par_chunks_mut(CHUNK).enumerate().find_map_first(|(index, chunk)| {
            let outside = given.copy_checked(index * CHUNK, self.base, count, chunk);
            inspect(index * CHUNK, chunk);
            outside
        });
        match outside {
            Some(position) => {
                Err(Malformed::Index { axis: name, position, found: given.get(position), count, base: self.base })
            }
            None => Ok(indices),
        }
    }
}

/// `0..count`, to be sorted along with the indices.
fn positions(count: usize) -> Result<Vec<u32>, Malformed> {
    let end = u32::try_from(count).map_err(|_| Malformed::TooManyToSort(count))?;
    memory::ensure(count * size_of::<u32>(), || format!("sorting {count} entries"))?;
    Ok(pages::collect((0..end).into_par_iter().with_min_len(CHUNK)))
}

/// A copy, and the position of the first value that is not finite. If there is one, the copy may end soon after it.
fn copy_values<T: Scalar>(values: &[T]) -> (Vec<T>, Option<usize>) {
    let mut copy = pages::zeroed(values.len());
    let chunks = copy.par_chunks_mut(CHUNK).zip(values.par_chunks(CHUNK));
    let not_finite = chunks.enumerate().find_map_first(|(index, (copy, values))| {
        copy.copy_from_slice(values);
        Some(index * CHUNK + first_not_finite(copy)?)
    });
    (copy, not_finite)
}

fn first_not_finite<T: Scalar>(values: &[T]) -> Option<usize> {
    let is_finite = |value: &T| value.widen().is_finite();
    // This loop has no early exit, so that it is vectorized.
    let all_finite = values.iter().fold(true, |all, value| all & is_finite(value));
    if all_finite { None } else { values.iter().position(|value| !is_finite(value)) }
}
