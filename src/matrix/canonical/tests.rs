//! Callers' arrays in every format and index type, against a map from places to values.

use std::collections::BTreeMap;

use itertools::Itertools;
use num_complex::Complex32;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::IndexType::*;
use super::*;
use crate::matrix::{Matrix, Scalar};

/// Integers of one type, in words so that they are aligned.
struct Integers {
    words: Vec<u64>,
    length: usize,
    kind: IndexType,
}

impl Integers {
    fn new(integers: &[i64], kind: IndexType) -> Self {
        let mut bytes = Vec::new();
        for &integer in integers {
            match kind.bytes() {
                1 => bytes.extend((integer as i8).to_ne_bytes()),
                2 => bytes.extend((integer as i16).to_ne_bytes()),
                4 => bytes.extend((integer as i32).to_ne_bytes()),
                _ => bytes.extend(integer.to_ne_bytes()),
            }
        }
        Self { words: bytemuck::pod_collect_to_vec(&bytes), length: bytes.len(), kind }
    }

    fn raw(&self) -> RawIndices<'_> {
        RawIndices { bytes: &bytemuck::cast_slice(&self.words)[..self.length], kind: self.kind }
    }
}

fn convert<T: Scalar>(
    (rows, cols): (usize, usize),
    format: Format,
    base: u8,
    [first, second]: [(&[i64], IndexType); 2],
    values: &[T],
) -> Result<(Matrix<T>, EntryOrder), Malformed> {
    let (first, second) = (Integers::new(first.0, first.1), Integers::new(second.0, second.1));
    Structure { rows, cols, format, base, first: first.raw(), second: second.raw() }.matrix(values.into())
}

/// Converts `count` random entries, and compares matrix and order with those of a `BTreeMap`.
fn check_random(rng: &mut Xoshiro256PlusPlus, shape: (usize, usize), count: usize, kinds: &[IndexType]) {
    let mut places = (0..count).map(|_| (rng.random_range(0..shape.0), rng.random_range(0..shape.1))).collect_vec();
    if rng.random() {
        places = places.into_iter().unique().collect();
    }
    if rng.random() {
        places.sort();
    }
    let (format, base) = (*[Format::Csr, Format::Csc, Format::Coo].choose(rng).unwrap(), rng.random_range(0..2));
    let outer = |place: &(usize, usize)| if format == Format::Csc { place.1 } else { place.0 };
    let inner = |place: &(usize, usize)| if format == Format::Csc { place.0 } else { place.1 };
    let first = if format == Format::Coo {
        places.iter().map(outer).collect_vec()
    } else {
        places.sort_by_key(outer);
        (0..=outer(&shape)).map(|index| places.partition_point(|place| outer(place) < index)).collect()
    };
    let based = |indices: Vec<usize>| indices.into_iter().map(|index| index as i64 + i64::from(base)).collect_vec();
    let (first, second) = (based(first), based(places.iter().map(inner).collect()));
    let values = places.iter().map(|_| rng.random_range(-3..4) as f32 / 10.0).collect_vec();
    let arrays = [(&first[..], *kinds.choose(rng).unwrap()), (&second[..], *kinds.choose(rng).unwrap())];
    let (matrix, order) = convert(shape, format, base, arrays, &values).unwrap();

    let mut expected = BTreeMap::<_, Vec<u32>>::new();
    for (position, &place) in (0..).zip(&places) {
        expected.entry(place).or_default().push(position);
    }
    let sum = |sources: &[u32]| sources.iter().map(|&source| f64::from(values[source as usize])).sum::<f64>() as f32;
    assert_eq!((matrix.rows(), matrix.cols()), shape);
    assert!(matrix.entries().eq(expected.iter().map(|(&(row, col), sources)| (row, col, sum(sources)))));
    assert_eq!(order.canonical_values(values.into()), matrix.values());

    let sources = expected.values().flatten().copied().collect_vec();
    let mut starts = vec![0];
    for sources in expected.values() {
        starts.push(starts[starts.len() - 1] + sources.len());
    }
    if expected.len() < places.len() {
        assert_eq!(order, EntryOrder::Summed { starts, sources });
    } else if sources.is_sorted() {
        assert_eq!(order, EntryOrder::Same);
    } else {
        assert_eq!(order, EntryOrder::Permuted(sources));
    }
}

#[test]
fn any_arrays_give_the_matrix_and_order_of_the_reference() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    for threads in [1, 3] {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            for _ in 0..300 {
                let (shape, count) = ((rng.random_range(1..14), rng.random_range(1..14)), rng.random_range(0..100));
                check_random(&mut rng, shape, count, &[I8, I16, I32, I64, U8, U16, U32, U64]);
            }
            for shape in [(20_000, 50), (3, 30_000)] {
                check_random(&mut rng, shape, 35_000, &[I32, U16, I64]);
            }
        });
    }
}

#[test]
fn a_fault_is_seen_where_two_chunks_meet() {
    let (edge, count) = (1 << 14, 20_000);
    let values = vec![1.0; count];
    let one_row = |columns: &[i64]| {
        convert((1, count), Format::Csr, 0, [(&[0, count as i64], I32), (columns, I32)], &values).unwrap()
    };
    let mut indices = (0..=count as i64).collect_vec();
    assert_eq!(one_row(&indices[..count]).1, EntryOrder::Same);
    indices[edge] -= 1;
    assert_eq!(one_row(&indices[..count]).0.get(0, edge - 1), Some(2.0));
    indices[edge] -= 1;
    let error = convert((count, 1), Format::Csr, 0, [(&indices, I32), (&vec![0; count], I32)], &values).unwrap_err();
    assert_eq!(error.to_string(), "the offset at position 16384 is 16382, after 16383; offsets must not fall");
}

#[test]
fn a_matrix_may_have_no_rows_columns_or_entries() {
    for (shape, format, first) in
        [((0, 3), Format::Csr, &[1][..]), ((0, 2), Format::Csc, &[1, 1, 1]), ((4, 0), Format::Coo, &[])]
    {
        let (matrix, order) = convert::<f64>(shape, format, 1, [(first, I64), (&[], I64)], &[]).unwrap();
        assert_eq!(((matrix.rows(), matrix.cols()), matrix.nnz(), order), (shape, 0, EntryOrder::Same));
    }
}

#[test]
fn duplicates_are_summed_before_rounding() {
    let zeros = vec![0; 100_000];
    let (matrix, _) = convert((1, 1), Format::Coo, 0, [(&zeros, U8), (&zeros, U8)], &[0.1_f32; 100_000]).unwrap();
    assert_eq!(matrix.values(), [10_000.0]);
}

#[test]
fn bad_arrays_are_refused_with_the_position() {
    type Indices = &'static [i64];
    let cases: [(Format, u8, Indices, Indices, &str); 12] = [
        (Format::Csr, 2, &[2, 3, 4], &[2, 2], "the index base is 2"),
        (Format::Csr, 0, &[0, 2], &[0, 1], "there are 2 offsets for 2 rows"),
        (Format::Csc, 0, &[0, 1, 2], &[0, 1], "there are 3 offsets for 3 columns"),
        (Format::Csr, 0, &[0, 1, 2], &[0], "there are 1 column indices for 2 values"),
        (Format::Coo, 0, &[0, 1, 1], &[0, 1], "there are 3 row indices for 2 values"),
        (Format::Csr, 1, &[0, 1, 2], &[1, 1], "the first offset is 0"),
        (Format::Csr, 1, &[1, 2, 2], &[1, 1], "the last offset is 2; with 2 values and indices from 1 it must be 3"),
        (Format::Csr, 0, &[0, 9, 2], &[0, 1], "the offset at position 2 is 2, after 9"),
        (Format::Csr, 0, &[0, -1, 2], &[0, 1], "the offset at position 1 is -1, after 0"),
        (Format::Csr, 0, &[0, 1, 2], &[0, 1 << 32], "the column index at position 1 is 4294967296, outside"),
        (Format::Csc, 1, &[1, 2, 3, 3], &[0, 3], "the row index at position 0 is 0, outside"),
        (Format::Coo, 0, &[0, -1], &[0, 1], "the row index at position 1 is -1, outside the matrix, whose 2 rows"),
    ];
    for (format, base, first, second, expected) in cases {
        let error = convert((2, 3), format, base, [(first, I64), (second, I64)], &[1.0, 2.0]).unwrap_err();
        assert!(error.to_string().starts_with(expected) && !error.is_out_of_memory(), "{error}");
    }
    let one = |shape, col, kind| convert(shape, Format::Coo, 0, [(&[0], I8), (&[col], kind)], &[1.0]).unwrap_err();
    assert!(matches!(one((1, 1 << 31), 0, I8), Malformed::TooLarge { .. }));
    assert!(matches!(one((1, 300), -1, I8), Malformed::Index { found: -1, .. }));
    assert!(matches!(one((1, 300), -1, U64), Malformed::Index { found: 0xffff_ffff_ffff_ffff, .. }));

    let words = [0_u32; 2];
    for range in [1..5, 0..5] {
        let odd = RawIndices { bytes: &bytemuck::cast_slice(&words)[range], kind: U32 };
        let error = Structure { rows: 1, cols: 1, format: Format::Coo, base: 0, first: odd, second: odd }
            .matrix(vec![1.0].into());
        assert!(matches!(error, Err(Malformed::Misaligned { bytes: 4, .. })));
    }
}

#[test]
fn a_value_or_a_sum_that_is_not_finite_is_refused_with_its_place() {
    fn message<T: Scalar>(base: u8, rows: [i64; 2], values: [T; 2]) -> String {
        let cols = [base.into(); 2];
        convert((6, 1), Format::Coo, base, [(&rows, I32), (&cols, I32)], &values).unwrap_err().to_string()
    }
    assert_eq!(message(0, [2, 5], [1.0, f64::INFINITY]), "entry (5, 0) is inf; every value must be finite");
    assert!(message(0, [5, 5], [f32::MIN; 2]).starts_with("entry (5, 0) is -inf"));
    assert!(message(1, [6, 2], [Complex32::new(1.0, f32::NAN), Complex32::ONE]).starts_with("entry (6, 1) is NaN"));
}
