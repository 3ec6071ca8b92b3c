//! A sparse matrix in CSR form, and the serial product that every other product is checked against.

mod any;
pub mod canonical;
mod features;
mod fingerprint;
mod random;
mod rounding;
mod scalar;
mod shared;
mod storage;
mod stored;
mod symmetry;
mod vectors;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use num_complex::Complex64;
use rayon::prelude::*;

pub(crate) use any::dispatch;
pub use any::{AnyMatrix, Precision};
pub use features::{Features, MANY_VALUES};
pub use random::fill_random;
pub use rounding::{Overflow, Rounding};
pub use scalar::{Scalar, ScalarKind};
pub use shared::SharedMatrix;
use storage::Storage;
pub use stored::StoredType;
#[cfg(any(test, feature = "cli"))]
pub use stored::near_ties;
pub use symmetry::Symmetry;
pub(crate) use vectors::Strides;
pub use vectors::{MOST_TUNED_VECTORS, Order, Vectors};

/// Rows and columns stay below this, so that an index fits an `i32` and leaves room for marks.
pub const MAX_DIMENSION: usize = 1 << 31;

/// A matrix whose rows hold their columns in rising order, each at most once. A clone shares its arrays.
#[derive(Clone, Debug)]
pub struct Matrix<T> {
    /// The type that the values were rounded to. It holds each of them exactly.
    stored: Option<StoredType>,
    cols: usize,
    offsets: Storage<usize>,
    columns: Storage<u32>,
    values: Storage<T>,
    cluster_ranks: Arc<OnceLock<Vec<u32>>>,
}

/// Where a matrix's entries lie, without their values.
#[derive(Clone, Copy, Debug)]
pub struct Pattern<'a> {
    pub cols: usize,
    /// Row `r` holds the entries `offsets[r]..offsets[r + 1]`.
    pub offsets: &'a [usize],
    pub columns: &'a [u32],
    /// Where a matrix keeps the order of the node `cluster`, so that all its layouts share one.
    pub cluster_ranks: Option<&'a OnceLock<Vec<u32>>>,
}

impl<'a> Pattern<'a> {
    pub fn new(cols: usize, offsets: &'a [usize], columns: &'a [u32]) -> Self {
        Self { cols, offsets, columns, cluster_ranks: None }
    }

    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn nnz(&self) -> usize {
        self.columns.len()
    }

    /// The entries of one row.
    pub fn row(&self, row: usize) -> Range<usize> {
        self.offsets[row]..self.offsets[row + 1]
    }

    /// The row that holds an entry.
    pub fn row_of(&self, entry: usize) -> usize {
        self.offsets.partition_point(|&start| start <= entry) - 1
    }

    fn is_canonical(&self) -> bool {
        let is_sorted = |ends: &[usize]| {
            let Some(columns) = self.columns.get(ends[0]..ends[1]) else { return false };
            columns.is_sorted_by(|a, b| a < b) && columns.last().is_none_or(|&last| (last as usize) < self.cols)
        };
        self.offsets.first() == Some(&0)
            && self.offsets.last() == Some(&self.nnz())
            && self.rows().max(self.cols) < MAX_DIMENSION
            && self.offsets.par_windows(2).with_min_len(1 << 12).all(is_sorted)
    }
}

impl<T: Scalar> Matrix<T> {
    /// Wraps CSR arrays. Panics unless each row's columns rise and lie inside the shape.
    pub fn from_csr(shape: (usize, usize), offsets: Vec<usize>, columns: Vec<u32>, values: Vec<T>) -> Self {
        assert_eq!(offsets.len(), shape.0 + 1);
        Self::from_storage(shape.1, offsets.into(), columns.into(), values.into())
    }

    fn from_storage(cols: usize, offsets: Storage<usize>, columns: Storage<u32>, values: Storage<T>) -> Self {
        let matrix = Self::from_checked(cols, offsets, columns, values);
        assert!(matrix.pattern().is_canonical() && matrix.values.len() == matrix.nnz());
        matrix
    }

    /// The caller has made sure of all that [`from_csr`](Self::from_csr) checks.
    fn from_checked(cols: usize, offsets: Storage<usize>, columns: Storage<u32>, values: Storage<T>) -> Self {
        Self { stored: None, cols, offsets, columns, values, cluster_ranks: Arc::default() }
    }

    /// Builds a small matrix from `(row, column, value)`, summing duplicates.
    #[cfg(test)]
    pub fn from_triplets(shape: (usize, usize), triplets: impl IntoIterator<Item = (usize, usize, T)>) -> Self {
        let mut all = sprs::TriMatI::<T, u32>::new(shape);
        for (row, col, value) in triplets {
            all.add_triplet(row, col, value);
        }
        let (offsets, columns, values) = all.to_csr().into_raw_storage();
        Self::from_csr(shape, offsets, columns, values)
    }

    /// The same pattern with other values, one for each entry.
    pub fn with_values(&self, values: Vec<T>) -> Self {
        assert_eq!(values.len(), self.nnz());
        Self { values: values.into(), stored: None, ..self.clone() }
    }

    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn cols(&self) -> usize {
        self.cols
    }

    pub fn nnz(&self) -> usize {
        self.columns.len()
    }

    /// The same arrays, as `sprs` takes them.
    pub fn csr(&self) -> sprs::CsMatViewI<'_, T, u32, usize> {
        // SAFETY: the structure was checked when the matrix was made.
        unsafe {
            let shape = (self.rows(), self.cols);
            sprs::CsMatViewI::new_unchecked(sprs::CSR, shape, &*self.offsets, &*self.columns, &*self.values)
        }
    }

    pub fn pattern(&self) -> Pattern<'_> {
        Pattern { cluster_ranks: Some(&self.cluster_ranks), ..Pattern::new(self.cols, &self.offsets, &self.columns) }
    }

    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// Copies the values first if a clone shares them.
    pub fn values_mut(&mut self) -> &mut [T] {
        self.stored = None;
        self.values.make_mut()
    }

    /// The value of an entry, if there is one at this place.
    pub fn get(&self, row: usize, col: usize) -> Option<T> {
        let entries = *self.offsets.get(row)?..*self.offsets.get(row + 1)?;
        let found = self.columns[entries.clone()].binary_search(&col.try_into().ok()?).ok()?;
        Some(self.values[entries.start + found])
    }

    /// The columns and values of one row.
    pub fn row(&self, row: usize) -> impl Iterator<Item = (usize, T)> + '_ {
        let entries = self.pattern().row(row);
        let columns = self.columns[entries.clone()].iter().map(|&col| col as usize);
        columns.zip(self.values[entries].iter().copied())
    }

    /// Every `(row, column, value)`, row by row.
    pub fn entries(&self) -> impl Iterator<Item = (usize, usize, T)> + '_ {
        (0..self.rows()).flat_map(|row| self.row(row).map(move |(col, value)| (row, col, value)))
    }

    /// Aᵀ. Complex values are not conjugated.
    pub fn transpose(&self) -> Self {
        let values = self.values();
        Self { stored: self.stored, ..self.pattern().transposed(|entry| values[entry]).into_matrix() }
    }

    /// The complex conjugate, which makes an adjoint of a transpose.
    pub fn conjugate(&self) -> Self {
        if !T::KIND.is_complex() {
            return self.clone();
        }
        // Adding 0 turns −0 into 0, so that a real value stays one for the codecs, which compare bits.
        let values = self.values.par_iter().map(|value| T::narrow(value.widen().conj() + Complex64::ZERO)).collect();
        Self { stored: self.stored, ..self.with_values(values) }
    }

    /// The reference product: one plain loop over the entries.
    pub fn product(&self, x: &[T]) -> Vec<T> {
        (0..self.rows()).map(|row| self.row(row).fold(T::zero(), |sum, (col, value)| sum + value * x[col])).collect()
    }
}

impl<T: Scalar> PartialEq for Matrix<T> {
    fn eq(&self, other: &Self) -> bool {
        self.csr() == other.csr()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn duplicates_are_summed_and_an_empty_row_gives_zero() {
        let a = Matrix::from_triplets((3, 2), [(2, 1, 1.0), (0, 0, 2.0), (2, 1, 3.0), (2, 0, -1.0)]);
        assert_eq!(a.nnz(), 3);
        assert_eq!(a.product(&[10.0, 100.0]), [20.0, 0.0, 390.0]);
    }
}
