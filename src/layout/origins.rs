//! Where each packed value came from, so that new values for the same pattern are one gather.

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};

use bytemuck::Pod;
use rayon::prelude::*;

use super::identity::Identity;
use super::outline::Outline;
use super::pack::walks_of;
use super::packed::Layout;
use super::place::{Placement, place_pattern};
use crate::codec::memory::{reserve, reserve_items};
use crate::codec::values::Vals;
use crate::codec::{Array, LANES, Refusal, for_each_entry};
use crate::graph::Graph;
use crate::matrix::{Pattern, Scalar, ScalarKind, StoredType};
use crate::pages;

/// For each packed value of a layout, 1 + the index of its entry in a CSR matrix, or 0 for padding.
#[derive(Clone, Debug)]
pub struct Origins {
    /// The layout's arrays of values. `entries` runs through them in this order.
    pub arrays: Vec<Array>,
    pub entries: Vec<u32>,
    /// The type that new values are rounded to.
    pub stored: Option<StoredType>,
}

/// A caller's CSR arrays that are not the operator's pattern.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OtherPattern {
    #[error("it has {found} row offsets and columns, not {expected}", found = show(*found), expected = show(*expected))]
    Size { found: [usize; 2], expected: [usize; 2] },
    #[error("row {0} has other entries")]
    Row(usize),
}

fn show([offsets, columns]: [usize; 2]) -> String {
    format!("{offsets} + {columns}")
}

impl Origins {
    /// `outline` is what `graph` made of a matrix with this pattern or, if `transposed`, of its transpose. The graph
    /// must not use the values.
    pub fn new(graph: &Graph, outline: &Outline, pattern: Pattern, transposed: bool) -> Result<Self, Refusal> {
        Self::check_count(pattern.nnz())?;
        if !transposed {
            return Self::of_placement(&place_pattern(graph, pattern)?, outline, None);
        }
        let reserved = reserve(pattern.cols * size_of::<usize>() + pattern.nnz() * size_of::<[u32; 2]>())?;
        let (transposed, ranks) = (pattern.transposed(|entry| entry as u32), OnceLock::new());
        drop(reserved);
        let placed = Pattern { cluster_ranks: Some(&ranks), ..transposed.pattern() };
        Self::of_placement(&place_pattern(graph, placed)?, outline, Some(&transposed.values))
    }

    /// Fails if a matrix has too many entries for origins.
    pub fn check_count(nnz: usize) -> Result<(), Refusal> {
        i32::try_from(nnz).map(drop).map_err(|_| Refusal::TooMany { what: "values to update" })
    }

    /// Writes each entry's index where packing wrote its value. That is its own, unless there are `indices`.
    /// [`check_count`](Self::check_count) must have passed.
    pub fn of_placement(placement: &Placement, outline: &Outline, indices: Option<&[u32]>) -> Result<Self, Refusal> {
        let index = |entry: usize| indices.map_or(entry as u32, |indices| indices[entry]);
        let arrays = Vec::from_iter(value_arrays(outline));
        let stored = outline.stored();
        let len_of = |array: &Array| array.bytes / value_bytes(outline.scalar, stored);
        let len = arrays.iter().map(len_of).sum();
        let _reserved = reserve_items::<u32>(len)?;
        let mut entries = pages::zeroed(len);

        // The outline lists its walks as they are launched, but they are made in the order of their arrays.
        let mut rest = &mut entries[..];
        let mut outs = BTreeMap::new();
        for array in &arrays {
            outs.insert(array, rest.split_off_mut(..len_of(array)).expect("sized for all arrays"));
        }
        let (cells, per_step) = (placement.cells.as_ref(), LANES * outline.cell.pow(2));
        for part in &placement.parts {
            for walk in walks_of(part)? {
                let (_, out) = outs.pop_first().expect("the outline is this graph's");
                assert_eq!(out.len(), walk.slices.steps() * per_step, "the outline is this graph's");
                walk.slices.write_to(out, per_step, |_, grid, out| {
                    for_each_entry(grid, cells, |at, entry| out[at] = index(entry) + 1);
                })?;
            }
        }
        Ok(Self { arrays, entries, stored })
    }

    /// Writes new values, one for each entry, into the layout whose origins these are.
    ///
    /// It uses the caller's threads: `run` must call the function that it gets with each number below `threads`.
    pub fn gather<T: Scalar>(
        &self,
        values: &[T],
        conjugate: bool,
        layout: &mut Layout,
        threads: usize,
        run: impl FnOnce(&(dyn Fn(usize) + Sync)),
    ) {
        assert_eq!(layout.outline.scalar, T::KIND);
        assert!(value_arrays(&layout.outline).eq(self.arrays.iter().copied()), "the origins of another layout");
        layout.identity = Identity::default();
        let value = |entry: usize| conjugate_if(conjugate, values[entry]);
        match (self.stored, self.value_bytes(T::KIND)) {
            (None, _) => self.write(layout, threads, run, value),
            (Some(stored), 2) => self.write(layout, threads, run, |entry| stored.bits_of(value(entry)) as u16),
            (Some(stored), 4) => self.write(layout, threads, run, |entry| stored.bits_of(value(entry)) as u32),
            (Some(stored), _) => self.write(layout, threads, run, |entry| stored.bits_of(value(entry))),
        }
    }

    /// Writes `item(entry)` wherever an entry was packed.
    fn write<I: Pod + Send>(
        &self,
        layout: &mut Layout,
        threads: usize,
        run: impl FnOnce(&(dyn Fn(usize) + Sync)),
        item: impl Fn(usize) -> I + Sync,
    ) {
        // `get_several_mut` gives arrays in the order in which they were added.
        let origins: BTreeMap<Array, &[u32]> = self.by_array(size_of::<I>()).collect();
        let mut by_thread = Vec::from_iter((0..threads).map(|_| Vec::new()));
        for (packed, origins) in layout.data.get_several_mut::<I>(&self.arrays).zip(origins.into_values()) {
            let size = origins.len().div_ceil(threads).max(1);
            for (pieces, piece) in by_thread.iter_mut().zip(packed.chunks_mut(size).zip(origins.chunks(size))) {
                pieces.push(piece);
            }
        }
        let by_thread = Vec::from_iter(by_thread.into_iter().map(Mutex::new));
        run(&|thread| {
            for (packed, origins) in by_thread[thread].lock().expect("each is locked once").iter_mut() {
                for (place, &origin) in packed.iter_mut().zip(*origins) {
                    if let Some(entry) = origin.checked_sub(1) {
                        *place = item(entry as usize);
                    }
                }
            }
        });
    }

    /// The inverse of [`Self::gather`]: reads each entry's value from a copy of the layout's whole buffer, as a device
    /// holds it. The copy may have any alignment.
    pub fn scatter<T: Scalar>(&self, buffer: &[u8], conjugate: bool, values: &mut [T]) {
        let value_of = |bytes: &[u8]| match self.stored {
            None => bytemuck::pod_read_unaligned(bytes),
            Some(stored) => {
                let mut word = [0; size_of::<u64>()];
                word[..bytes.len()].copy_from_slice(bytes);
                stored.value_of(u64::from_le_bytes(word))
            }
        };
        let value_bytes = self.value_bytes(T::KIND);
        for (array, origins) in self.by_array(value_bytes) {
            let packed = buffer[array.offset..][..array.bytes].chunks_exact(value_bytes);
            for (bytes, &origin) in packed.zip(origins) {
                if let Some(entry) = origin.checked_sub(1) {
                    values[entry as usize] = conjugate_if(conjugate, value_of(bytes));
                }
            }
        }
    }

    /// The size of one packed value.
    pub fn value_bytes(&self, scalar: ScalarKind) -> usize {
        value_bytes(scalar, self.stored)
    }

    /// Each array of values, with its origins.
    fn by_array(&self, value_bytes: usize) -> impl Iterator<Item = (Array, &[u32])> {
        let mut rest = &self.entries[..];
        self.arrays.iter().map(move |&array| {
            (array, rest.split_off(..array.bytes / value_bytes).expect("an origin for each packed value"))
        })
    }

    /// The same origins, counted as in a caller's own arrays. `indices` comes from [`entry_indices`].
    pub fn renumbered(&self, indices: &[u32]) -> Vec<u32> {
        self.entries.par_iter().map(|&origin| if origin == 0 { 0 } else { indices[origin as usize - 1] + 1 }).collect()
    }
}

fn value_bytes(scalar: ScalarKind, stored: Option<StoredType>) -> usize {
    stored.map_or(scalar.bytes(), |stored| stored.bytes(scalar))
}

fn conjugate_if<T: Scalar>(conjugate: bool, value: T) -> T {
    if conjugate && T::KIND.is_complex() { T::narrow(value.widen().conj()) } else { value }
}

fn value_arrays(outline: &Outline) -> impl Iterator<Item = Array> {
    outline.walks().map(|walk| match &walk.vals {
        Vals::Plain(plain) => plain.values,
        _ => panic!("coded values have no origins"),
    })
}

/// For each entry of `pattern`, its index in a caller's CSR arrays, whose rows need not be sorted.
pub fn entry_indices<O, C>(pattern: Pattern, offsets: &[O], columns: &[C]) -> Result<Vec<u32>, OtherPattern>
where
    O: Copy + TryInto<usize>,
    C: Copy + TryInto<usize>,
{
    let (found, expected) = ([offsets.len(), columns.len()], [pattern.offsets.len(), pattern.nnz()]);
    if found != expected {
        return Err(OtherPattern::Size { found, expected });
    }
    if let Some(end) = (0..offsets.len()).find(|&at| offsets[at].try_into().ok() != Some(pattern.offsets[at])) {
        return Err(OtherPattern::Row(end.saturating_sub(1)));
    }
    let column = |&entry: &u32| columns[entry as usize].try_into().ok();
    let mut indices: Vec<u32> = (0..pattern.nnz() as u32).collect();
    for row in 0..pattern.rows() {
        let (entries, sorted) = (&mut indices[pattern.row(row)], &pattern.columns[pattern.row(row)]);
        entries.sort_unstable_by_key(column);
        if !entries.iter().map(column).eq(sorted.iter().map(|&column| Some(column as usize))) {
            return Err(OtherPattern::Row(row));
        }
    }
    Ok(indices)
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use num_complex::Complex64;

    use super::*;
    use crate::layout::build;
    use crate::matrix::Matrix;

    fn matrix() -> Matrix<f64> {
        Matrix::from_triplets((3, 4), [(0, 1, 10.0), (0, 3, 20.0), (2, 0, 30.0), (2, 1, 40.0), (2, 2, 50.0)])
    }

    #[test]
    fn gathering_by_the_origins_gives_the_packed_values() {
        let a = matrix();
        let graphs = [Graph::default(), "input > dense(2) > compress > thread-nnz(2)".parse().unwrap()];
        for (graph, transposed) in itertools::iproduct!(&graphs, [false, true]) {
            let layout = build(graph, &if transposed { a.transpose() } else { a.clone() }, usize::MAX).unwrap();
            let origins = Origins::new(graph, &layout.outline, a.pattern(), transposed).unwrap();
            let packed = origins.arrays.iter().flat_map(|&array| layout.data.get::<f64>(array)).copied();
            assert!(packed.eq(origins.entries.iter().map(|&entry| 10.0 * f64::from(entry))), "{graph}");
        }
    }

    #[test]
    fn new_values_go_into_a_layout_and_come_back() {
        let with_values = |re: f64, im: f64| {
            let entries = matrix().entries().map(|(i, j, v)| (i, j, Complex64::new(re * v, im * v))).collect_vec();
            Matrix::from_triplets((3, 4), entries)
        };
        let (old, new, conjugated) = (with_values(1.0, 2.0), with_values(3.0, 4.0), with_values(3.0, -4.0));
        let graph = "input > dense(2) > compress > thread-nnz(2)".parse().unwrap();
        let mut layout = build(&graph, &old.transpose(), usize::MAX).unwrap();
        let origins = Origins::new(&graph, &layout.outline, old.pattern(), true).unwrap();
        let expected = build(&graph, &conjugated.transpose(), usize::MAX).unwrap();
        assert_ne!(layout.identity(), expected.identity());
        origins.gather(new.values(), true, &mut layout, 3, |work| (0..3).into_par_iter().for_each(work));
        assert_eq!(layout.identity(), expected.identity());

        let mut buffer = vec![0; layout.data.bytes()];
        for (offset, array) in layout.data.segments() {
            buffer[offset..][..array.len()].copy_from_slice(array);
        }
        let mut values = vec![Complex64::ZERO; new.nnz()];
        origins.scatter(&buffer, true, &mut values);
        assert_eq!(values, new.values());
    }

    #[test]
    fn shuffled_rows_are_the_same_pattern_and_nothing_else_is() {
        let order = |offsets: &[i32], columns: &[i32]| entry_indices(matrix().pattern(), offsets, columns);
        assert_eq!(order(&[0, 2, 2, 5], &[3, 1, 2, 0, 1]), Ok(vec![1, 0, 3, 4, 2]));
        assert_eq!(order(&[0, 2, 2, 5], &[3, 1, 2, 0, 0]), Err(OtherPattern::Row(2)));
        assert_eq!(order(&[0, 2, 2, 5], &[3, -1, 2, 0, 1]), Err(OtherPattern::Row(0)));
        assert_eq!(order(&[0, 2, 3, 5], &[1, 3, 0, 1, 2]), Err(OtherPattern::Row(1)));
        assert!(matches!(order(&[0, 2, 5], &[1, 3, 0, 1, 2]), Err(OtherPattern::Size { .. })));
    }
}
