//! What a product must give, and how far rounding may take it from there.

use num_complex::Complex64;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use crate::matrix::{Matrix, Precision, Scalar};

/// The numbers of x that come from one generator, so that x does not depend on the number of threads.
const CHUNK: usize = 1 << 14;

/// The first row of a product that is not within its bound.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("wrong result: y[{row}] is {got}, not {want}")]
pub struct Wrong {
    pub row: usize,
    pub got: String,
    pub want: String,
}

impl Wrong {
    pub fn new<T: Scalar>(row: usize, got: T, want: T) -> Self {
        let show = |number: T| if T::KIND.is_complex() { number.widen().to_string() } else { format!("{number:?}") };
        Self { row, got: show(got), want: show(want) }
    }
}

/// A random x with its product, summed row by row in `f64`.
pub struct Reference<'a, T> {
    matrix: &'a Matrix<T>,
    pub x: Vec<T>,
    pub y: Vec<T>,
    /// Σ|a·x| of each row.
    scales: Vec<f64>,
    /// √Σ|a·x|² of each row, as a share of its Σ|a·x|.
    norms: Vec<f32>,
    /// The least factor by which x is scaled for a product, and y scaled back.
    least_factor: f64,
}

impl<'a, T: Scalar> Reference<'a, T> {
    pub fn new(matrix: &'a Matrix<T>, seed: u64) -> Self {
        let x = random_vector::<T>(matrix.cols(), seed);
        let sum_row = |row| {
            let (mut sum, mut scale, mut squares) = (Complex64::ZERO, 0.0, 0.0);
            for (col, value) in matrix.row(row) {
                let term = value.widen() * x[col].widen();
                (sum, scale, squares) = (sum + term, scale + term.l1_norm(), squares + term.l1_norm().powi(2));
            }
            // Near the ends of f64's range the squares overflow or vanish, and Σ|a·x| has to do.
            let norm = if (1e-100..1e100).contains(&scale) { squares.sqrt() / scale } else { 1.0 };
            (T::narrow(sum), (scale, norm as f32))
        };
        let (y, (scales, norms)) = (0..matrix.rows()).into_par_iter().with_min_len(256).map(sum_row).unzip();
        Self { matrix, x, y, scales, norms, least_factor: 1.0 }
    }

    /// Allows for products with x times a factor as small as this, whose terms become subnormal sooner.
    pub fn scaled_down_to(self, least_factor: f64) -> Self {
        Self { least_factor, ..self }
    }

    /// What one takes of the host's memory.
    pub fn bytes(matrix: &Matrix<T>) -> usize {
        matrix.cols() * size_of::<T>() + matrix.rows() * (size_of::<T>() + size_of::<f64>() + size_of::<f32>())
    }

    /// How many rows are so large that any result stands.
    pub fn unchecked_rows(&self) -> usize {
        self.scales.iter().filter(|&&scale| scale > largest::<T>()).count()
    }

    /// The largest error of a row as a share of its Σ|a·x|, if every row is within its bound.
    pub fn compare(&self, y: &[T]) -> Result<f64, Wrong> {
        let error = |row| self.error(row, y[row]).unwrap_or(f64::INFINITY);
        // A short y is compared here: the pool's threads may all be busy packing other candidates.
        let worst = match y.len() {
            ..=0x4_0000 => (0..y.len()).map(error).fold(0.0, f64::max),
            _ => (0..y.len()).into_par_iter().with_min_len(CHUNK).map(error).reduce(|| 0.0, f64::max),
        };
        match worst.is_infinite().then(|| (0..y.len()).find(|&row| error(row).is_infinite())).flatten() {
            Some(row) => Err(Wrong::new(row, y[row], self.y[row])),
            None => Ok(worst),
        }
    }

    /// A row of n entries may be off by 4·(1 + √n)·ε·min(Σ|a·x|, 2·√Σ|a·x|²), and by what n flushed subnormals lose.
    ///
    /// The worst case, n·ε·Σ|a·x|, would let lost entries through. But n roundings add up like a random walk (Higham and
    /// Mary, 2019), and since the signs of x are random, a partial sum in any order is about √Σ|a·x|² in size.
    pub fn bound(&self, row: usize) -> f64 {
        let tiny = match Precision::from(T::KIND) {
            Precision::F32 => f32::MIN_POSITIVE.into(),
            Precision::F64 => f64::MIN_POSITIVE,
        };
        let (entries, scale) = (self.matrix.pattern().row(row).len() as f64, self.scales[row]);
        // Whether a row this large overflows depends on the order of its sum, so any result stands.
        if scale > largest::<T>() {
            return f64::INFINITY;
        }
        let partial_sum = scale * f64::from(2.0 * self.norms[row]).min(1.0);
        4.0 * ((1.0 + entries.sqrt()) * T::KIND.epsilon() * partial_sum + entries * tiny / self.least_factor)
    }

    fn error(&self, row: usize, got: T) -> Option<f64> {
        if got == self.y[row] {
            return Some(0.0);
        }
        let error = (got.widen() - self.y[row].widen()).l1_norm();
        match self.bound(row) {
            f64::INFINITY => Some(0.0),
            bound => (error <= bound).then(|| error / self.scales[row].max(bound)),
        }
    }
}

fn largest<T: Scalar>() -> f64 {
    match Precision::from(T::KIND) {
        Precision::F32 => f32::MAX.into(),
        Precision::F64 => f64::MAX,
    }
}

/// Numbers of either sign between ½ and 1 in size: none is so small that it would hide a lost entry.
fn random_vector<T: Scalar>(len: usize, seed: u64) -> Vec<T> {
    let mut x = vec![T::zero(); len];
    x.par_chunks_mut(CHUNK).zip(0..u32::MAX).for_each(|(chunk, number)| {
        let mut rng = SmallRng::seed_from_u64(seed.rotate_left(32) ^ u64::from(number));
        let mut draw = || {
            let offset: f64 = rng.random_range(-0.5..0.5);
            offset + 0.5_f64.copysign(offset)
        };
        chunk.fill_with(|| T::narrow(Complex64::new(draw(), draw())));
    });
    x
}

#[cfg(test)]
mod tests {
    use super::*;

    fn one_long_row<T: Scalar>(entries: usize) -> Matrix<T> {
        Matrix::from_triplets((2, entries), (0..entries).map(|col| (0, col, T::from_real(1.0 + col as f64 / 7e4))))
    }

    #[test]
    fn rounding_passes_and_one_lost_entry_in_ten_thousand_does_not() {
        let a = one_long_row::<f32>(10_000);
        let reference = Reference::new(&a, 1);
        let mut y = a.product(&reference.x);
        assert!(reference.compare(&y).unwrap() < 1e-6);
        y[0] -= a.values()[9_999] * reference.x[9_999];
        assert_eq!(reference.compare(&y).unwrap_err().row, 0);
    }

    #[test]
    fn a_row_of_200_000_may_be_summed_in_any_order_and_may_lose_no_entry() {
        let a = one_long_row::<f32>(200_000);
        for seed in 0..8 {
            let reference = Reference::new(&a, seed);
            let terms: Vec<f32> = a.row(0).map(|(col, value)| value * reference.x[col]).collect();
            let by_lanes = (0..32).map(|lane| terms[lane..].iter().step_by(32).sum::<f32>()).sum();
            for sum in [terms.iter().sum(), terms.iter().rev().sum(), by_lanes] {
                assert!(reference.compare(&[sum, 0.0]).is_ok());
                assert!(reference.compare(&[sum - terms[199_999], 0.0]).is_err());
            }
        }
    }

    #[test]
    fn an_empty_row_must_be_written_with_zero() {
        let a = one_long_row::<Complex64>(3);
        let reference = Reference::new(&a, 2);
        for stray in [f64::NAN, 1e-300] {
            let y = [a.product(&reference.x)[0], Complex64::new(0.0, stray)];
            assert_eq!(reference.compare(&y).unwrap_err().row, 1);
        }
    }

    #[test]
    fn a_flushed_subnormal_and_an_overflow_are_not_wrong() {
        let huge = (0..4).map(|col| (1, col, f32::MAX));
        let a = Matrix::from_triplets((2, 4), huge.chain([(0, 0, 1e-40)]));
        assert!(Reference::new(&a, 3).compare(&[0.0, f32::INFINITY]).is_ok());
        assert_eq!(Reference::new(&a, 3).unchecked_rows(), 1);
    }
}
