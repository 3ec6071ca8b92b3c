//! Vectors in each form.

use std::path::Path;

use num_complex::Complex32;
use proptest::prelude::*;

use super::{GENERAL, vector_from_bytes};
use crate::matrix::{Order, Scalar, Vectors};
use crate::read::{vectors_from_bytes, write_vectors};

fn read_back<T: Scalar>(vector: &[T], name: &str) -> Vec<T> {
    let mut file = Vec::new();
    write_vectors(&mut file, Path::new(name), vector, Vectors::ONE).unwrap();
    vector_from_bytes(&file, vector.len()).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::with_cases(64) })]

    #[test]
    fn a_written_vector_reads_back_exactly(
        reals in prop::collection::vec(prop::num::f64::INFINITE | prop::num::f64::NORMAL | prop::num::f64::SUBNORMAL, 0..9),
        complex in prop::collection::vec(any::<(f32, f32)>().prop_map(|(re, im)| Complex32::new(re, im)), 0..9),
        name in prop::sample::select(&["y", "y.mtx", "y.NPY"]),
    ) {
        prop_assert_eq!(read_back(&reals, name), reals);
        prop_assert_eq!(read_back(&complex, name), complex);
    }
}

#[test]
fn a_vector_is_the_same_however_it_was_saved() {
    let sparse = format!("{GENERAL}1 3 3\n1 3 3\n1 1 1.5\n1 2 -2\n");
    let files: [&[u8]; 10] = [
        b"1.5,-2,3\n",
        b"  1.50000000      -2.00000000       3.00000000\n",
        b"\"x\"\n\"1\" 1.5\n\"2\" -2\n\"3\" 3\n",
        b"x\n1 1.5\n2 -2\n3 3\n",
        b"# x\r\n1.5\r\n\r\n-2\r\n3",
        b"x\n1,5\n-2\n3\n",
        b",0\n0,1.5\n1,-2\n2,3\n",
        b"\"\";\"x\"\n\"1\";1,5\n\"2\";-2\n\"3\";3\n",
        sparse.as_bytes(),
        include_bytes!("../../../tests/inputs/x_big_endian.npy"),
    ];
    for file in files {
        assert_eq!(vector_from_bytes::<f64>(file, 3).unwrap(), [1.5, -2.0, 3.0], "{}", file.escape_ascii());
    }
}

#[test]
fn a_corrupt_npy_header_gets_one_plain_line() {
    for header in
        ["{'descr': '<f8', \"\x01}", "{'descr': '<f8', 'fortran_order': False, 'shape': (9999999999, 9999999999)}"]
    {
        let file = [b"\x93NUMPY\x01\0", &[header.len() as u8, 0][..], header.as_bytes()].concat();
        let message = vector_from_bytes::<f64>(&file, 3).unwrap_err().to_string();
        assert_eq!(message, ": the NumPy header is corrupt, or not that of a plain array");
    }
}

#[test]
fn a_wrong_vector_is_refused() {
    let files = [
        ("1\n2\n3\n", "the vector has 3 numbers, and the matrix has 4 columns"),
        ("1 2\n3 4\n", ":1: the line has 2 numbers"),
        ("0\n1.0\n2.0\n3.0\n4.0\n", ":1: the vector has 5 numbers, and the matrix has 4 columns; if this `0` is"),
        ("1\n2\n1,250\n4\n", ":3: the comma in `1,250` may be"),
        ("1\n2\nthree\n4\n", ":3: `three` is not a number"),
        ("i,x\n0,1\n1,2\n2,3\n3,4\n", ":2: `0,1` may be two numbers"),
        ("%%MatrixMarket matrix array real general\n2 2\n1\n2\n3\n4\n", "a 2 × 2 array"),
        ("%%MatrixMarket matrix array complex general\n4 1\n", "the vector is complex"),
    ];
    for (file, expected) in files {
        let message = vector_from_bytes::<f64>(file.as_bytes(), 4).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn written_vectors_read_back_in_either_order() {
    fn assert_reads_back<T: Scalar + PartialEq>(number: impl Fn(f32) -> T) {
        let orders = [(Order::Row, [1.0, 2.0, 3.0, 4.0, 5.0, 0.1]), (Order::Column, [1.0, 4.0, 2.0, 5.0, 3.0, 0.1])];
        for (name, written, read) in itertools::iproduct!(["y", "y.mtx", "y.npy"], orders, orders) {
            let mut file = Vec::new();
            write_vectors(&mut file, Path::new(name), &written.1.map(&number), Vectors::new(3, written.0)).unwrap();
            let found: Vec<T> = vectors_from_bytes(&file, 2, Vectors::new(3, read.0)).unwrap();
            assert_eq!(found, read.1.map(&number), "{name}");
        }
    }
    assert_reads_back(f64::from);
    assert_reads_back(|re| Complex32::new(re, 7.0 - re));
}

#[test]
fn several_vectors_are_the_same_however_they_were_saved() {
    let sparse = format!("{GENERAL}2 2 3\n1 1 1.5\n1 2 -2\n2 1 -2\n");
    let files = [
        "1.5,-2\n-2,0\n",
        ",a,b\n0,1.5,-2\n1,-2,0\n",
        ",0,1\n0,1.5,-2\n1,-2,0\n",
        ";a;b\n0;1,5;-2\n1;-2;0\n",
        "\"a\" \"b\"\n\"1\" 1.5 -2\n\"2\" -2 0\n",
        "a;b\r\n1,5;-2\r\n-2;0\r\n",
        "# saved by NumPy\n1.5e+00 -2e+00\n-2e+00 0e+00\n",
        "# name: X\n# type: matrix\n# rows: 2\n# columns: 2\n 1.5 -2\n -2 0\n",
        "%%MatrixMarket matrix array real symmetric\n2 2\n1.5\n-2\n0\n",
        &sparse,
    ];
    for file in files {
        let found = vectors_from_bytes::<f64>(file.as_bytes(), 2, Vectors::new(2, Order::Row));
        assert_eq!(found.unwrap(), [1.5, -2.0, -2.0, 0.0], "{file}");
    }
}

#[test]
fn a_frames_index_is_not_taken_for_a_vector() {
    assert!(vectors_from_bytes::<f64>(b",a\n0,10\n1,20\n", 2, Vectors::new(2, Order::Row)).is_err());
}

#[test]
fn vectors_of_the_wrong_shape_are_refused() {
    let files = [
        ("1 2\n3 4\n5 6\n", ":1: the line has 2 numbers, and needs one for each of the 3 vectors"),
        ("1 2 3\n4 5\n", ":2: "),
        ("1 2 3\n4 5 6 7\n", ":2: "),
        ("1 2 3\n", "the shape of X is (1, 3), and 3 vectors for a matrix of 2 columns need (2, 3)"),
        ("%%MatrixMarket matrix array real general\n3 2\n1\n2\n3\n4\n5\n6\n", "the shape of X is (3, 2)"),
        ("1+2i 2 3\n4 5 6\n", "is complex"),
    ];
    for (file, expected) in files {
        let found = vectors_from_bytes::<f64>(file.as_bytes(), 2, Vectors::new(3, Order::Row));
        let message = found.unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
