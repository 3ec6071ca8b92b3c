//! The number types of the library, and a caller's matrix as one of ours.

use num_complex::{Complex32, Complex64};
use sprs::{CsMatViewI, SpIndex};

use super::Error;
use crate::matrix::{AnyMatrix, MAX_DIMENSION, Matrix, Scalar};

/// `f32`, `f64`, or a `num_complex::Complex` of either. No other type can implement it.
#[expect(private_bounds, reason = "it seals the trait")]
pub trait Number: Erase {}

pub(super) trait Erase: Scalar {
    fn erase(matrix: Matrix<Self>) -> AnyMatrix;
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Number for $type {}

        impl Erase for $type {
            fn erase(matrix: Matrix<Self>) -> AnyMatrix {
                matrix.into()
            }
        }
    )*};
}
numbers!(f32, f64, Complex32, Complex64);

pub(super) fn matrix_of<T: Number, I: SpIndex, P: SpIndex>(a: CsMatViewI<T, I, P>) -> Result<Matrix<T>, Error> {
    if a.rows().max(a.cols()) >= MAX_DIMENSION {
        return Err(Error::Input(format!("the matrix is {} × {}; both must be below 2³¹", a.rows(), a.cols())));
    }
    if let Some((value, (row, col))) = a.iter().find(|(value, _)| !value.widen().is_finite()) {
        return Err(Error::Input(format!("entry ({row:?}, {col:?}) is {value:?}; every value must be finite")));
    }
    let offsets = a.proper_indptr().iter().map(|offset| offset.index()).collect();
    let indices = a.indices().iter().map(|index| index.index() as u32).collect();
    let stored = Matrix::from_csr((a.outer_dims(), a.inner_dims()), offsets, indices, a.data().to_vec());
    Ok(if a.is_csr() { stored } else { stored.transpose() })
}
