//! Vectors to a file that reads back exactly.

use std::io::{self, Write};
use std::path::Path;

use itertools::iproduct;

use super::npy;
use crate::matrix::{Scalar, Vectors};

/// Writes vectors that have no gaps: as `.npy` or `.mtx` if `name` ends so, and else as text with a row a line.
pub fn write_vectors<T: Scalar>(out: impl Write, name: &Path, numbers: &[T], vectors: Vectors) -> io::Result<()> {
    let mut out = io::BufWriter::new(out);
    let (rows, count) = (numbers.len() / vectors.count(), vectors.count());
    let strides = vectors.y_strides(rows);
    let ends_in = |extension| name.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension));
    if ends_in("npy") {
        npy::write(&mut out, numbers, vectors)?;
    } else if ends_in("mtx") {
        let field = if T::KIND.is_complex() { "complex" } else { "real" };
        writeln!(out, "%%MatrixMarket matrix array {field} general\n{rows} {count}")?;
        for (vector, row) in iproduct!(0..count, 0..rows) {
            write_number(&mut out, numbers[strides.index(row, vector)], '\n')?;
        }
    } else {
        for (row, vector) in iproduct!(0..rows, 0..count) {
            write_number(&mut out, numbers[strides.index(row, vector)], if vector + 1 < count { ' ' } else { '\n' })?;
        }
    }
    out.flush()
}

fn write_number<T: Scalar>(out: &mut impl Write, number: T, end: char) -> io::Result<()> {
    let wide = number.widen();
    if T::KIND.is_complex() {
        write!(out, "{:?} {:?}{end}", wide.re, wide.im)
    } else {
        write!(out, "{:?}{end}", wide.re)
    }
}
