//! A few numbers that say which kernels are likely to suit a matrix.
//!
//! Row statistics and value counts are exact. Whatever needs sorting is taken from a fixed sample on large matrices.

mod distinct;
mod rows;
mod sampled;

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::rows::{Lengths, bin, ratio};
use self::sampled::Sample;
use super::{Matrix, Pattern, Scalar, Symmetry};

/// One more than a 16-bit dictionary holds.
pub const MANY_VALUES: usize = (1 << 16) + 1;

/// Every field but the histogram is one number, so that a strategy file can use it as a variable.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Features {
    pub rows: usize,
    pub cols: usize,
    pub nnz: usize,
    pub empty_rows: usize,
    pub mean_row: f64,
    pub longest_row: usize,
    /// The standard deviation of the row lengths over their mean.
    pub row_spread: f64,
    /// The entries over what there would be if every row were as long as the longest of its 32-row group.
    #[serde(default)]
    pub slice_fill: f64,
    /// How many rows have 0, 1, 2–3, 4–7… entries, up to the longest row.
    pub row_histogram: Vec<usize>,
    /// The greatest distance of an entry from the main diagonal.
    pub bandwidth: usize,
    /// The share of 32-row groups whose columns span less than 65,536.
    pub local_share: f64,
    /// How many stretches of 4,096 columns a 32-row group touches, on average.
    #[serde(default)]
    pub stretches: f64,
    /// How many entries of a 32-row group share one stretch of 16 columns, and so a cache line of x, on average.
    #[serde(default)]
    pub line_entries: f64,
    /// How full the diagonals are that a 32-row group touches: 1 for a band, 1/32 for scattered entries.
    pub diagonal_fill: f64,
    /// The share of the entries that lie in 32-row groups whose diagonals are at least half full.
    #[serde(default)]
    pub diagonal_share: f64,
    /// The share of the rows that have entries, and the same columns as the row before.
    #[serde(default)]
    pub twin_share: f64,
    /// The side of the dense cells, up to 8, that store the matrix in the fewest bytes; 1 if none saves any.
    pub cell: usize,
    /// How full those cells are.
    pub cell_fill: f64,
    /// The share of the entries that lie in the 1% most used columns.
    pub hot_share: f64,
    /// How many different values there are, counting no further than 65,537.
    pub distinct_values: usize,
    /// 1 if the values are double precision and a real f32 holds each exactly, else 0.
    pub narrow_values: u8,
    /// The share of the entries that equal the entry across the diagonal.
    #[serde(default)]
    pub mirrored_share: f64,
    /// The share of the entries that are the conjugate of the entry across the diagonal.
    #[serde(default)]
    pub conjugate_share: f64,
    /// Of the entries in the rows that one row's columns name, the share that repeat a column: over 0.3 in a mesh in any
    /// numbering, and near 0 in a random graph. It is 0 unless the matrix is square.
    #[serde(default)]
    pub neighbour_overlap: f64,
}

impl Features {
    pub fn of<T: Scalar>(matrix: &Matrix<T>) -> Self {
        let is_single = |value: &T| {
            let wide = value.widen();
            f64::from(wide.re as f32) == wide.re && wide.im.to_bits() == 0
        };
        let is_wide = T::KIND.epsilon() == f64::EPSILON && matrix.stored_bytes() > size_of::<f32>();
        let narrow = is_wide && matrix.values().par_iter().all(is_single);
        let a = matrix.pattern();
        Self {
            bandwidth: rows::bandwidth(a, (0..a.rows()).into_par_iter()),
            hot_share: sampled::hot_share(a),
            neighbour_overlap: sampled::neighbour_overlap(a),
            distinct_values: distinct_values(matrix.values()),
            narrow_values: narrow.into(),
            mirrored_share: sampled::mirrored_share(matrix, Symmetry::Symmetric),
            conjugate_share: sampled::mirrored_share(matrix, Symmetry::Hermitian),
            ..Self::of_groups(a, Sample::large(a), matrix.stored_bytes())
        }
    }

    /// For a prediction: from the row lengths and a small sample. `distinct_values` is 1 or [`MANY_VALUES`], and the
    /// other features of the values are 0, as are `hot_share` and `neighbour_overlap`.
    pub fn rough<T: Scalar>(matrix: &Matrix<T>) -> Self {
        let (a, values) = (matrix.pattern(), matrix.values());
        let is_first = |value: &T| bytemuck::bytes_of(value) == bytemuck::bytes_of(&values[0]);
        let is_constant = values.par_chunks(1 << 16).all(|values| values.iter().all(is_first));
        Self {
            bandwidth: Sample::small(a).bandwidth(),
            distinct_values: if is_constant { values.len().min(1) } else { MANY_VALUES },
            ..Self::of_groups(a, Sample::small(a), matrix.stored_bytes())
        }
    }

    fn of_groups(a: Pattern, sample: Sample, value_bytes: usize) -> Self {
        let lengths = Lengths::of(a);
        let mean_row = ratio(a.nnz(), a.rows());
        let variance = lengths.squares / a.rows().max(1) as f64 - mean_row * mean_row;
        let (stretches, line_entries) = sample.locality();
        let (diagonal_fill, diagonal_share) = sample.diagonals();
        let (cell, cell_fill) = sample.best_cell(value_bytes);
        Self {
            rows: a.rows(),
            cols: a.cols,
            nnz: a.nnz(),
            empty_rows: lengths.histogram[0],
            mean_row,
            longest_row: lengths.longest,
            row_spread: if variance > 0.0 { variance.sqrt() / mean_row } else { 0.0 },
            slice_fill: ratio(a.nnz(), lengths.padded),
            row_histogram: lengths.histogram[..=bin(lengths.longest)].to_vec(),
            local_share: sample.local_share(),
            stretches,
            line_entries,
            diagonal_fill,
            diagonal_share,
            twin_share: sample.twin_share(),
            cell,
            cell_fill,
            ..Self::default()
        }
    }
}

impl Pattern<'_> {
    /// How many diagonals hold an entry.
    pub fn diagonals(&self) -> usize {
        let used: Vec<AtomicU64> = (0..(self.rows() + self.cols).div_ceil(64)).map(|_| 0.into()).collect();
        (0..self.rows()).into_par_iter().for_each(|row| {
            for &col in &self.columns[self.row(row)] {
                let diagonal = self.rows() - row + col as usize;
                let (word, bit) = (&used[diagonal / 64], 1 << (diagonal % 64));
                // Threads that only read a word do not fight over it.
                if word.load(Relaxed) & bit == 0 {
                    word.fetch_or(bit, Relaxed);
                }
            }
        });
        used.iter().map(|word| word.load(Relaxed).count_ones() as usize).sum()
    }
}

fn distinct_values<T: Scalar>(values: &[T]) -> usize {
    distinct::distinct(values, MANY_VALUES - 1).map_or(MANY_VALUES, |distinct| distinct.len())
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;
    use num_complex::Complex64;

    use super::*;

    #[test]
    fn dense_cells_on_the_diagonal_are_found() {
        let cells = iproduct!(0..64, 0..3, 0..3).map(|(cell, i, j)| (3 * cell + i, 3 * cell + j, (i + j) as f64));
        let f = Features::of(&Matrix::from_triplets((192, 192), cells));
        assert_eq!((f.cell, f.cell_fill, f.bandwidth, f.row_spread), (3, 1.0, 2, 0.0));
        assert_eq!((f.distinct_values, f.narrow_values, f.diagonal_fill), (5, 1, 0.6));
        assert_eq!((f.stretches, f.twin_share, f.neighbour_overlap), (1.0, 2.0 / 3.0, 2.0 / 3.0));
        assert_eq!((f.row_histogram, f.mirrored_share), (vec![0, 0, 192], 1.0));
    }

    #[test]
    fn a_hot_column_and_a_far_one_are_found() {
        let entries = (0..64).map(|row| (row, 0, 0.1)).chain([(0, 99_999, 0.1)]);
        let f = Features::of(&Matrix::from_triplets((65, 100_000), entries));
        assert_eq!((f.hot_share, f.local_share, f.empty_rows, f.longest_row), (1.0, 0.5, 1, 2));
        assert_eq!((f.cell, f.distinct_values, f.narrow_values, f.mirrored_share), (1, 1, 0, 1.0 / 65.0));
    }

    #[test]
    fn a_small_sample_finds_what_a_large_one_does() {
        let cells = iproduct!(0..3000, 0..40, 0..3, 0..3);
        let entries = cells.map(|(node, k, i, j)| (3 * node + i, 3 * (node + 20 * k) + j, 2.0));
        let matrix = Matrix::from_triplets((9000, 12_000), entries);
        let (rough, exact) = (Features::rough(&matrix), Features::of(&matrix));
        for f in [&rough, &exact] {
            assert_eq!((f.cell, f.cell_fill, f.slice_fill, f.local_share, f.distinct_values), (3, 1.0, 1.0, 1.0, 1));
        }
        assert_eq!(rough.bandwidth, exact.bandwidth);
        assert!((rough.diagonal_fill - exact.diagonal_fill).abs() < 0.02, "{rough:?} {exact:?}");
        assert!((rough.line_entries / exact.line_entries - 1.0).abs() < 0.1, "{rough:?} {exact:?}");
    }

    #[test]
    fn rough_features_see_one_long_row_and_one_other_value() {
        let entries = (0..64).map(|row| (row, 0, 0.0)).chain([(63, 1, -0.0), (63, 2, 0.0)]);
        let f = Features::rough(&Matrix::from_triplets((64, 3), entries));
        assert_eq!((f.longest_row, f.slice_fill, f.distinct_values), (3, 66.0 / 128.0, MANY_VALUES));
    }

    #[test]
    fn complex_values_are_narrow_only_if_they_are_real() {
        let narrow = |im| Features::of(&Matrix::from_triplets((1, 1), [(0, 0, Complex64::new(1.0, im))])).narrow_values;
        assert_eq!([0.0, 2.0].map(narrow), [1, 0]);
    }

    #[test]
    fn rows_along_diagonals_are_found_among_others() {
        let scattered = (0..64).map(|row| (row, row * row, 1.0));
        let band = iproduct!(64..96, 0..6).map(|(row, k)| (row, row + 100 * k, 1.0));
        assert_eq!(Features::of(&Matrix::from_triplets((96, 4096), scattered.chain(band))).diagonal_share, 0.75);
    }

    #[test]
    fn a_hermitian_pair_is_conjugate_and_not_equal() {
        let pair = [(0, 1, Complex64::new(1.0, 2.0)), (1, 0, Complex64::new(1.0, -2.0))];
        let f = Features::of(&Matrix::from_triplets((2, 2), pair));
        assert_eq!((f.mirrored_share, f.conjugate_share), (0.0, 1.0));
    }

    #[test]
    fn values_are_counted_only_so_far() {
        let values: Vec<f64> = (0..100_000).map(f64::from).collect();
        assert_eq!(distinct_values(&values), MANY_VALUES);
        assert_eq!(distinct_values(&values[..1 << 16]), 1 << 16);
    }

    #[test]
    fn an_empty_matrix_has_finite_features() {
        let empty = Matrix::<f32>::from_triplets((0, 0), []);
        let f = Features::of(&empty);
        assert_eq!(f, Features::rough(&empty));
        assert_eq!(f, Features { row_histogram: vec![0], cell: 1, cell_fill: 1.0, ..Features::default() });
    }
}
