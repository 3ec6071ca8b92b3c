//! The map from a caller's values to those of the canonical matrix, which new values of the same pattern follow too.

use std::borrow::Cow;

use rayon::prelude::*;

use super::csr::{CsrArrays, sum};
use super::memory::{self, OutOfMemory};
use crate::matrix::Scalar;
use crate::pages;

/// Fewer values than this are not worth a thread.
const LEAST_PER_THREAD: usize = 1 << 14;

/// Where each entry of the canonical matrix lies among the caller's values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EntryOrder {
    Same,
    /// Entry `e` is the caller's value `sources[e]`.
    Permuted(Vec<u32>),
    /// Entry `e` is the sum of the values at `sources[starts[e]..starts[e + 1]]`, which rise.
    Summed {
        starts: Vec<usize>,
        sources: Vec<u32>,
    },
}

impl EntryOrder {
    /// Sorts CSR whose values are positions in the caller's arrays. Leaves it the canonical pattern and no values.
    pub(super) fn by_sorting(csr: &mut CsrArrays<u32>) -> Result<Self, OutOfMemory> {
        let duplicates = csr.sort_rows()?;
        let sources = std::mem::take(&mut csr.values);
        if duplicates == 0 {
            return Ok(if sources.is_sorted() { Self::Same } else { Self::Permuted(sources) });
        }
        let nnz = sources.len() - duplicates;
        memory::ensure((nnz + 1) * size_of::<usize>(), || format!("summing {} entries", sources.len()))?;
        let mut starts = Vec::with_capacity(nnz + 1);
        let mut row_start = 0;
        for end in &mut csr.offsets[1..] {
            let mut previous = None;
            for entry in row_start..*end {
                let col = csr.columns[entry];
                if previous != Some(col) {
                    csr.columns[starts.len()] = col;
                    starts.push(entry);
                }
                previous = Some(col);
            }
            row_start = std::mem::replace(end, starts.len());
        }
        csr.columns.truncate(nnz);
        starts.push(sources.len());
        Ok(Self::Summed { starts, sources })
    }

    /// The values in canonical order. Duplicates are added in the caller's order, in double precision, and rounded
    /// once. There must be as many values as there were at first. It runs on the current rayon pool.
    pub fn canonical_values<'a, T: Scalar>(&self, values: Cow<'a, [T]>) -> Cow<'a, [T]> {
        let value_at = |&source: &u32| values[source as usize];
        match self {
            Self::Same => values,
            Self::Permuted(sources) => {
                Cow::Owned(pages::collect(sources.par_iter().with_min_len(LEAST_PER_THREAD).map(value_at)))
            }
            Self::Summed { starts, sources } => {
                let entries = starts.par_windows(2).with_min_len(LEAST_PER_THREAD);
                Cow::Owned(entries.map(|ends| sum(sources[ends[0]..ends[1]].iter().map(value_at))).collect())
            }
        }
    }
}
