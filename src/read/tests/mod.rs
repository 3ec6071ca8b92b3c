//! Tests of the reader as a whole.

mod archives;
mod cases;
mod imports;
mod libraries;
mod misreads;
mod orders;
mod precision;
mod programs;
mod round_trip;
mod rules;
mod vectors;

use super::{Options, matrix_from_bytes};
use crate::matrix::{AnyMatrix, Matrix, Scalar, Vectors};

const GENERAL: &str = "%%MatrixMarket matrix coordinate real general\n";

fn real(shape: (usize, usize), entries: &[(usize, usize, f64)]) -> AnyMatrix {
    Matrix::from_triplets(shape, entries.iter().copied()).into()
}

#[track_caller]
fn read(file: impl AsRef<[u8]>, options: Options) -> AnyMatrix {
    matrix_from_bytes(file.as_ref(), &options).unwrap_or_else(|error| panic!("{error}")).0
}

#[track_caller]
fn assert_refused(file: impl AsRef<[u8]>, options: Options, expected: &str) {
    let message = matrix_from_bytes(file.as_ref(), &options).expect_err(expected).to_string();
    assert!(message.contains(expected), "expected `{expected}` in: {message}");
}

fn vector_from_bytes<T: Scalar>(bytes: &[u8], length: usize) -> super::error::Result<Vec<T>> {
    super::vectors_from_bytes(bytes, length, Vectors::ONE)
}
