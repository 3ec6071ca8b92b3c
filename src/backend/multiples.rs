//! An X whose vectors are all multiples of one x, so that one reference product checks all of Y.

use rayon::prelude::*;

use crate::matrix::{Order, Scalar, Vectors};

/// How many different factors there are: 1, −1, ½, −½ and so on.
const FACTORS: usize = 32;
/// Fewer numbers than this are not worth a thread.
const CHUNK: usize = 1 << 16;

/// The factor of each vector. It is a power of two, with a sign, and so changes no rounding.
pub struct Multiples {
    vectors: Vectors,
    factors: Vec<f32>,
}

impl Multiples {
    /// Two sets of factors for vectors with no gaps. Any two of 1,024 vectors differ in at least one of the sets.
    pub fn pair(vectors: Vectors) -> [Self; 2] {
        [0, 1].map(|shift| {
            let factor = |vector: usize| {
                let number = (vector + shift * (vector / FACTORS)) % FACTORS;
                let size = 1.0 / (1 << (number / 2)) as f32;
                if number.is_multiple_of(2) { size } else { -size }
            };
            Self { vectors, factors: (0..vectors.count()).map(factor).collect() }
        })
    }

    pub fn factors(&self) -> &[f32] {
        &self.factors
    }

    /// The size of the smallest factor.
    pub fn least(&self) -> f64 {
        self.factors.iter().map(|factor| f64::from(factor.abs())).fold(1.0, f64::min)
    }

    /// Writes the multiples of `x` to `all`.
    pub fn expand<T: Scalar>(&self, x: &[T], all: &mut [T]) {
        let factors: Vec<T> = self.factors.iter().map(|&factor| T::from_real(factor.into())).collect();
        let (outer, inner) = match self.vectors.order() {
            Order::Row => (x, &factors[..]),
            Order::Column => (&factors[..], x),
        };
        let length = inner.len().max(1);
        all.par_chunks_mut(length).zip(outer).with_min_len(CHUNK.div_ceil(length)).for_each(|(line, &scale)| {
            for (number, &other) in line.iter_mut().zip(inner) {
                *number = scale * other;
            }
        });
    }

    /// Divides each vector of `all` by its factor, and gives each row of `y` the quotient that is farthest from `want`.
    /// NaN is farther than any number.
    pub fn farthest<T: Scalar>(&self, all: &[T], want: &[T], y: &mut [T]) {
        let strides = self.vectors.y_strides(y.len());
        let reciprocals: Vec<f64> = self.factors.iter().map(|&factor| 1.0 / f64::from(factor)).collect();
        y.par_iter_mut().enumerate().with_min_len(CHUNK.div_ceil(reciprocals.len())).for_each(|(row, farthest)| {
            let (want, mut largest) = (want[row].widen(), -1.0);
            for (vector, reciprocal) in reciprocals.iter().enumerate() {
                let quotient = all[strides.index(row, vector)].widen() * reciprocal;
                let distance = (quotient - want).l1_norm();
                if distance > largest || distance.is_nan() {
                    (*farthest, largest) = (T::narrow(quotient), distance);
                }
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::matrix::MOST_TUNED_VECTORS;

    #[test]
    fn no_two_vectors_have_the_same_factor_twice() {
        let [first, second] = Multiples::pair(Vectors::new(MOST_TUNED_VECTORS, Order::Row));
        assert!(first.factors.iter().zip(&second.factors).map(|(a, b)| (a.to_bits(), b.to_bits())).all_unique());
    }

    #[test]
    fn one_wrong_number_in_any_vector_comes_out() {
        for (order, wrong) in [Order::Row, Order::Column].into_iter().cartesian_product([0.0, f32::NAN]) {
            let (vectors, x) = (Vectors::new(37, order), [0.7_f32, -3.1, 5.0]);
            let ([multiples, _], mut all, mut y) = (Multiples::pair(vectors), [0.0; 3 * 37], [0.0; 3]);
            for vector in 0..vectors.count() {
                multiples.expand(&x, &mut all);
                all[vectors.y_strides(3).index(1, vector)] = wrong;
                multiples.farthest(&all, &x, &mut y);
                assert!([y[0], y[2]] == [x[0], x[2]] && (y[1] == wrong || y[1].is_nan() && wrong.is_nan()), "{y:?}");
            }
        }
    }
}
