//! Reading as f32: when values are rounded, and what is said of the file's own precision.

use std::cell::Cell;

use num_complex::Complex32;

use super::archives::zip;
use super::round_trip::{npy_file, npy_integers};
use super::{vector_from_bytes, *};
use crate::matrix::{Precision, Scalar};
use crate::read;

fn single() -> Options {
    Options { precision: Precision::F32, ..Options::default() }
}

/// A 1 × 1 matrix in COO form.
fn npz(values: &[impl Scalar]) -> Vec<u8> {
    let format = [&npy_integers([0])[..], b"coo"].concat();
    let (shape, zeros, data) = (npy_integers([1, 1]), npy_integers(vec![0; values.len()]), npy_file(values));
    zip(&[
        ("format.npy", &format),
        ("shape.npy", &shape),
        ("data.npy", &data),
        ("row.npy", &zeros),
        ("col.npy", &zeros),
    ])
}

#[test]
fn duplicates_are_summed_before_rounding() {
    // f32 cannot tell 100,000,001 from 100,000,000.
    let entries = "1 1 100000001.0\n1 1 -1e8\n";
    let one: AnyMatrix = Matrix::from_triplets((1, 1), [(0, 0, 1.0_f32)]).into();
    let files = [
        format!("{GENERAL}1 1 2\n{entries}").into_bytes(),
        format!("row col value\n1 1 0.5\n1 1 -0.5\n{entries}").into_bytes(),
        format!("# name: A\n# type: sparse matrix\n# nnz: 2\n# rows: 1\n# columns: 1\n{entries}").into_bytes(),
        format!("{GENERAL}1 1 10000\n{}", "1 1 0.0001\n".repeat(10_000)).into_bytes(),
        npz(&[100_000_001.0, -1e8]),
        "0 0 0 0\n0 0 100000001\n0 0 -1e8\n".into(),
        "p sp 1 2\na 1 1 100000001\na 1 1 -100000000\n".into(),
        "Title\n3 1 1 1\nIUA 1 1 2 0\n(2I2) (2I2) (2I11)\n1 3\n1 1\n100000001 -100000000\n".into(),
        format!("{GENERAL}%%AMGX diagonal\n1 1 1\n1 1 100000001\n-1e8\n").into_bytes(),
        [
            [1_211_216, 1, 1, 2, 2, 0, 0].map(i32::to_be_bytes).concat(),
            [100_000_001.0, -1e8].map(f64::to_be_bytes).concat(),
        ]
        .concat(),
    ];
    for (index, file) in files.iter().enumerate() {
        assert_eq!(read(file, single()), one, "file {index}");
    }
    assert_eq!(vector_from_bytes::<f32>(&files[0], 1).unwrap(), [1.0]);

    let file = "%%MatrixMarket matrix coordinate complex hermitian\n2 2 3\n2 1 0 100000001\n2 1 0 -1e8\n1 2 0 -1\n";
    let expected = Matrix::from_triplets((2, 2), [(1, 0, Complex32::I), (0, 1, -Complex32::I)]);
    assert_eq!(read(file, single()), expected.into());
    assert_refused(format!("{GENERAL}1 1 2\n1 1 3e38\n1 1 3e38\n"), single(), "duplicate entries add up");
}

#[test]
fn a_second_reading_gives_the_same_notes_and_no_more_progress() {
    let text = format!("{GENERAL}1 2 3\n1 1 1\n1 2 1e-60\n1 1 2\n");
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, &text).unwrap();
    let reported = Cell::new(0);
    let (_, notes) = read::matrix(file.path(), &single(), &|bytes| reported.set(reported.get() + bytes)).unwrap();
    assert_eq!(reported.get(), text.len() as u64);
    assert_eq!(
        notes,
        ["values too small for f32 became 0, the first on line 4", "summed duplicate entries, which leaves 1 fewer"]
    );
}

#[test]
fn an_f32_file_that_is_read_as_f64_gets_a_note() {
    let notes = |file: Vec<u8>, options| matrix_from_bytes(&file, &options).unwrap().1.concat();
    assert!(notes(npz(&[1.0_f32]), Options::default()).contains("`--precision f32`"));
    assert!(notes(npz(&[Complex32::I]), Options::default()).contains("`--precision f32`"));
    assert_eq!(notes(npz(&[1.0_f32]), single()), "");
    assert_eq!(notes(npz(&[1.0_f64]), Options::default()), "");
    assert_eq!(notes(npz(&[1e-60]), single()), "values too small for f32 became 0, the first being data[0]");
}
