//! Dense vectors: one number a line, Matrix Market, or NumPy's `.npy`.

use std::io::{self, Write};
use std::path::Path;

use super::Options;
use super::body::{Column, Rules};
use super::error::{Cause, Result};
use super::fields::{BLANKS, Dialect};
use super::head::{Head, Preamble};
use super::market::Banner;
use super::npy::{self, Array};
use super::text::Text;
use super::unpack::Content;
use crate::matrix::Scalar;

pub fn parse<T: Scalar>(content: Content, length: usize) -> Result<Vec<T>> {
    match content {
        Content::Npz(_) => Err(Cause::Foreign("a SciPy sparse matrix; save a vector with `numpy.save`").into()),
        Content::Npy(input) => {
            let array = Array::open(input)?;
            check_kind::<T>(array.is_complex())?;
            check_shape(&array.shape, length)?;
            array.values(false)
        }
        Content::Text(input) => {
            let text = &mut Text::new(input);
            match Head::read(text) {
                Ok(Head::Market(banner)) => market(banner, text, length),
                Ok(Head::Table(above)) => table(&above, text, length),
                Err(error) if length == 0 && error.is_empty() => Ok(Vec::new()),
                Err(error) => Err(error),
            }
        }
    }
}

fn market<T: Scalar>(banner: Banner, text: &mut Text, length: usize) -> Result<Vec<T>> {
    check_kind::<T>(banner.is_complex())?;
    let entries = banner.read::<T>(text, &Options::default(), false, &mut Vec::new())?;
    let (rows, cols) = entries.shape;
    check_shape(&[rows as u64, cols as u64], length)?;
    let mut vector = vec![T::zero(); length];
    for (row, col, value) in entries.into_matrix(false, &mut Vec::new())?.entries() {
        vector[row + col] = value;
    }
    Ok(vector)
}

fn table<T: Scalar>(above: &Preamble, text: &mut Text, length: usize) -> Result<Vec<T>> {
    let title = above.titles.last().map_or(&[][..], |title| title);
    let first = text.preview().next().unwrap_or_default();
    let mut dialect = Dialect::of(first);
    // Alone on its line, `2,5` is one number, unless the file shows that its commas separate.
    let commas_separate = |line: &[u8]| {
        line.contains(&b'.') || line.ends_with(b",") || line.iter().filter(|&&byte| byte == b',').count() > 1
    };
    if dialect.separator == b',' && !title.starts_with(b",") && !text.preview().take(1000).any(commas_separate) {
        if title.contains(&b',') || T::KIND.is_complex() {
            return Err(Cause::AmbiguousComma(super::error::Quote::new(first)).at(text.line_number()));
        }
        dialect.separator = BLANKS;
    }
    let width = dialect.split(first).count();
    let has_index = width > 1 && matches!(title, [b',' | b';' | b'\t', ..] | [b'"', b'"', ..]);
    let columns = match (has_index, width - usize::from(has_index) == 2 && T::KIND.is_complex()) {
        (false, false) => vec![Column::Real],
        (false, true) => vec![Column::Real, Column::Imag],
        (true, false) => vec![Column::Ignored, Column::Real],
        (true, true) => vec![Column::Ignored, Column::Real, Column::Imag],
    };
    if width > columns.len() {
        return Err(Cause::WideVector(width).at(text.line_number()));
    }
    let rules = Rules::new(dialect.with_mark_of(text.preview()), columns);
    // Reading a little further than is needed lets the message give the length.
    let most = 2 * length as u64 + (1 << 20);
    let body = Rules { finite: false, most, ..rules }.read(text, &mut Vec::new())?;
    if body.count > most {
        return Err(Cause::LongVector(length).into());
    }
    check_shape(&[body.count], length)?;
    Ok(body.pieces.into_iter().flat_map(|piece| piece.values).collect())
}

fn check_kind<T: Scalar>(is_complex: bool) -> Result<(), Cause> {
    if is_complex && !T::KIND.is_complex() { Err(Cause::ComplexVector) } else { Ok(()) }
}

fn check_shape(shape: &[u64], expected: usize) -> Result<(), Cause> {
    match shape.iter().product() {
        _ if shape.iter().filter(|&&size| size != 1).count() > 1 => {
            Err(Cause::NotAVector(itertools::join(shape, " × ")))
        }
        found if found != expected as u64 => Err(Cause::WrongLength { found, expected }),
        _ => Ok(()),
    }
}

/// Writes a vector so that it reads back exactly: as `.npy` or `.mtx` if `name` ends so, and else one number a line.
pub fn write_vector<T: Scalar>(out: impl Write, name: &Path, vector: &[T]) -> io::Result<()> {
    let mut out = io::BufWriter::new(out);
    let ends_in = |extension| name.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension));
    if ends_in("npy") {
        npy::write(&mut out, vector)?;
        return out.flush();
    }
    if ends_in("mtx") {
        let field = if T::KIND.is_complex() { "complex" } else { "real" };
        writeln!(out, "%%MatrixMarket matrix array {field} general\n{} 1", vector.len())?;
    }
    for value in vector.iter().map(|value| value.widen()) {
        if T::KIND.is_complex() {
            writeln!(out, "{:?} {:?}", value.re, value.im)
        } else {
            writeln!(out, "{:?}", value.re)
        }?;
    }
    out.flush()
}
