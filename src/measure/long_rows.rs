//! A check for rows so long that their rounding bound is as large as one of their terms.
//!
//! x is chosen so that every term of one row is +1 or −1. Partial sums are then whole numbers, which take no rounding
//! in any order, so one lost entry shows in a row of any length.

use itertools::Itertools;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::Wrong;
use crate::matrix::{Matrix, Scalar};

/// Each row costs a product, so only this many are checked.
const MOST_ROWS: usize = 8;

/// The rows whose [bound](super::Reference::bound) is over a quarter of a usual term.
fn all<T: Scalar>(matrix: &Matrix<T>) -> impl Iterator<Item = usize> {
    let (pattern, too_long) = (matrix.pattern(), (1.0 / (32.0 * T::KIND.epsilon())) as usize);
    let rows = if pattern.nnz() < too_long { 0 } else { pattern.rows() };
    (0..rows).filter(move |&row| pattern.row(row).len() >= too_long)
}

/// The longest of the rows that need this check.
pub fn find<T: Scalar>(matrix: &Matrix<T>) -> Vec<usize> {
    all(matrix).k_largest_by_key(MOST_ROWS, |&row| matrix.pattern().row(row).len()).collect()
}

/// Says so if more rows need this check than get it.
pub fn left_out<T: Scalar>(matrix: &Matrix<T>) -> Option<String> {
    let count = all(matrix).count();
    (count > MOST_ROWS).then(|| {
        format!("{count} rows are so long that rounding could hide one lost entry; the longest {MOST_ROWS} were checked for that")
    })
}

pub struct UnitTerms<T> {
    row: usize,
    pub x: Vec<T>,
    /// Only the number of this row is known.
    pub y: Vec<T>,
}

impl<T: Scalar> UnitTerms<T> {
    pub fn new(matrix: &Matrix<T>, row: usize) -> Self {
        let (mut x, mut sum) = (vec![T::zero(); matrix.cols()], 0.0);
        let mut rng = SmallRng::seed_from_u64(row as u64);
        for (col, value) in matrix.row(row) {
            // The others have no reciprocal, or one that could overflow in another row.
            if (1e-15..1e15).contains(&value.widen().l1_norm()) {
                let sign = if rng.random() { 1.0 } else { -1.0 };
                x[col] = T::narrow(sign / value.widen());
                sum += sign;
            }
        }
        let mut y = vec![T::zero(); matrix.rows()];
        y[row] = T::from_real(sum);
        Self { row, x, y }
    }

    pub fn compare(&self, y: &[T]) -> Result<(), Wrong> {
        let error = (y[self.row].widen() - self.y[self.row].widen()).l1_norm();
        if error < 0.5 { Ok(()) } else { Err(Wrong::new(self.row, y[self.row], self.y[self.row])) }
    }
}

#[cfg(test)]
mod tests {
    use num_complex::Complex32;

    use super::*;
    use crate::matrix::fill_random;

    fn assert_sees_one_lost_entry<T: Scalar>(entries: usize) {
        let mut values = vec![T::zero(); entries];
        fill_random(&mut values, 1);
        let a = Matrix::from_csr((2, entries), vec![0, 0, entries], (0..entries as u32).collect(), values);
        assert_eq!(find(&a), [1]);
        let check = UnitTerms::new(&a, 1);
        let mut y = a.product(&check.x);
        assert_eq!(check.compare(&y), Ok(()));
        y[1] -= a.values()[7] * check.x[7];
        assert_eq!(check.compare(&y).unwrap_err().row, 1);
    }

    #[test]
    fn a_serial_sum_of_millions_passes_and_one_lost_entry_does_not() {
        assert_sees_one_lost_entry::<f32>(3_000_000);
        assert_sees_one_lost_entry::<Complex32>(1_000_000);
    }

    #[test]
    fn a_warning_counts_the_long_rows_if_some_are_not_checked() {
        let warning = |rows: usize| {
            let (len, offsets) = (1 << 18, (0..=rows).map(|row| row << 18).collect());
            let columns = (0..rows).flat_map(|_| 0..len as u32).collect();
            left_out(&Matrix::from_csr((rows, len), offsets, columns, vec![1f32; rows * len]))
        };
        assert_eq!(warning(MOST_ROWS), None);
        assert!(warning(MOST_ROWS + 1).unwrap().starts_with("9 rows"));
    }
}
