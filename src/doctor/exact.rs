//! Products of small integers, which every order of summation must give exactly.

use num_complex::Complex64;

use super::matrices::integers;
use crate::backend::{CacheMode, Executable, Product, Testbed};
use crate::matrix::{Matrix, Scalar, Vectors};
use crate::measure::{Failure, Wrong};

/// Two X, with their products.
pub struct Exact<T> {
    x: [Vec<T>; 2],
    y: [Vec<T>; 2],
}

impl<T: Scalar> Exact<T> {
    /// The vectors have no gaps.
    pub fn new(matrix: &Matrix<T>, vectors: Vectors) -> Self {
        let x = [1, 2].map(|seed| integers(matrix.cols() * vectors.count(), 2, seed));
        let zeros = vec![T::zero(); matrix.rows() * vectors.count()];
        Self { y: x.each_ref().map(|x| product(matrix, vectors, T::one(), x, T::zero(), zeros.clone())), x }
    }

    /// One plain product, and then another with the second X: as it is timed, if `timed`.
    pub fn products(&self, testbed: &dyn Testbed<T>, product: &mut dyn Product, timed: bool) -> Result<(), Failure> {
        for (round, (x, y)) in self.x.iter().zip(&self.y).enumerate() {
            testbed.set_x(x)?;
            testbed.poison_y()?;
            if round == 1 && timed { product.time(1, 1, CacheMode::Hot).map(drop) } else { product.apply() }?;
            let mut got = vec![T::zero(); y.len()];
            testbed.read_y(&mut got)?;
            compare(&got, y)?;
        }
        Ok(())
    }
}

/// One product with an α and a β, as an operator runs it.
pub fn check_apply<T: Scalar>(
    executable: &mut Executable<T>,
    matrix: &Matrix<T>,
    vectors: Vectors,
) -> Result<(), Failure> {
    let (alpha, beta) = (T::narrow(Complex64::new(2.0, -1.0)), T::narrow(Complex64::new(-3.0, 1.0)));
    let x = integers(vectors.x_strides(matrix.cols()).span, 2, 2);
    let mut y = integers(vectors.y_strides(matrix.rows()).span, 9, 3);
    let want = product(matrix, vectors, alpha, &x, beta, y.clone());
    executable.apply(vectors, alpha, &x, beta, &mut y)?;
    compare(&y, &want)
}

/// α·A·X + β·Y, with Y's gaps as they were.
fn product<T: Scalar>(matrix: &Matrix<T>, vectors: Vectors, alpha: T, x: &[T], beta: T, mut y: Vec<T>) -> Vec<T> {
    let (x_strides, y_strides) = (vectors.x_strides(matrix.cols()), vectors.y_strides(matrix.rows()));
    for vector in 0..vectors.count() {
        let one_x = Vec::from_iter((0..matrix.cols()).map(|col| x[x_strides.index(col, vector)]));
        for (row, sum) in matrix.product(&one_x).into_iter().enumerate() {
            let y = &mut y[y_strides.index(row, vector)];
            *y = alpha * sum + beta * *y;
        }
    }
    y
}

fn compare<T: Scalar>(y: &[T], want: &[T]) -> Result<(), Failure> {
    match y.iter().zip(want).position(|(got, want)| got != want) {
        Some(place) => Err(Wrong::new(place, y[place], want[place]).into()),
        None => Ok(()),
    }
}
