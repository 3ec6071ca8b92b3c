//! What a product must give, and how far rounding may take it from there.

use num_complex::Complex64;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use crate::matrix::{Matrix, Scalar, ScalarKind};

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
}

impl<'a, T: Scalar> Reference<'a, T> {
    pub fn new(matrix: &'a Matrix<T>, seed: u64) -> Self {
        let x = random_vector::<T>(matrix.cols(), seed);
        let (y, scales) = (0..matrix.rows())
            .into_par_iter()
            .with_min_len(256)
            .map(|row| {
                let terms = matrix.row(row).map(|(col, value)| value.widen() * x[col].widen());
                let (sum, scale) =
                    terms.fold((Complex64::ZERO, 0.0), |(sum, scale), term| (sum + term, scale + term.l1_norm()));
                (T::narrow(sum), scale)
            })
            .unzip();
        Self { matrix, x, y, scales }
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

    /// A row of n entries may be off by 4·(1 + √n)·ε·Σ|a·x|, and by what n flushed subnormals lose.
    ///
    /// Up to 16 entries that covers the worst case of any order of summation. Past that it is eight deviations of
    /// independent roundings (Higham and Mary, 2019), where the worst case, n·ε, would let lost entries through.
    pub fn bound(&self, row: usize) -> f64 {
        let (tiny, huge) = match T::KIND {
            ScalarKind::F32 | ScalarKind::C32 => (f32::MIN_POSITIVE.into(), f32::MAX.into()),
            ScalarKind::F64 | ScalarKind::C64 => (f64::MIN_POSITIVE, f64::MAX),
        };
        let (entries, scale) = (self.matrix.pattern().row(row).len() as f64, self.scales[row]);
        // Whether a row this large overflows depends on the order of its sum, so any result stands.
        if scale > huge {
            return f64::INFINITY;
        }
        4.0 * ((1.0 + entries.sqrt()) * T::KIND.epsilon() * scale + entries * tiny)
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
    }
}
