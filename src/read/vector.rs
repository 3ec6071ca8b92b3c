//! Dense vectors: one number a line or all on one, Matrix Market, what Octave saves, or NumPy's `.npy`.

use num_complex::Complex64;

use super::entries::range::ValueRange;
use super::error::{Cause, Quote, Result};
use super::foreign;
use super::forms::{market, octave};
use super::npy::Array;
use super::options::Options;
use super::text::body::Body;
use super::text::column::Column;
use super::text::declared::{Arrangement, Declared};
use super::text::fields::{BLANKS, Dialect};
use super::text::lines::Text;
use super::text::number;
use super::text::preamble::Preamble;
use super::text::rules::Rules;
use super::unpack::Content;
use crate::matrix::Scalar;

pub const SPARSE_FILE: Cause = Cause::Foreign("a SciPy sparse matrix; save a vector with `numpy.save`");

pub fn parse<T: Scalar>(content: Content, length: usize) -> Result<Vec<T>> {
    match content {
        Content::Npz(_) => Err(SPARSE_FILE.into()),
        Content::Npy(input) => {
            let array = Array::open(input)?;
            check_kind::<T>(array.is_complex())?;
            check_shape(&array.shape, length)?;
            Ok(array.values(ValueRange::of_vector::<T>())?.0)
        }
        Content::Plain(input) => from_text(&mut Text::open(input, &|| None)?, length),
    }
}

/// What stands above the numbers of a text file.
pub enum Head {
    Declared(Declared),
    Table(Preamble),
    /// The file has no numbers, and needs none.
    Empty,
}

impl Head {
    /// `length` is that of a vector.
    pub fn read(text: &mut Text, length: usize) -> Result<Self> {
        foreign::check_opening(text.opening())?;
        let above = Preamble::read(text, market::is_banner)?;
        if let Some(header) = market::Header::read(text, &mut Vec::new())? {
            return Ok(Self::Declared(header.declared));
        }
        if let Some(variable) = octave::declared(&above, text.line_number())? {
            return Ok(Self::Declared(variable));
        }
        match above.expect_numbers() {
            Ok(()) => Ok(Self::Table(above)),
            Err(error) if length == 0 && error.is_empty() => Ok(Self::Empty),
            Err(error) => Err(error),
        }
    }
}

fn from_text<T: Scalar>(text: &mut Text, length: usize) -> Result<Vec<T>> {
    match Head::read(text, length)? {
        Head::Declared(head) => declared(&head, text, length),
        Head::Table(above) => table(&above, text, length),
        Head::Empty => Ok(Vec::new()),
    }
}

fn declared<T: Scalar>(head: &Declared, text: &mut Text, length: usize) -> Result<Vec<T>> {
    check_kind::<T>(head.is_complex())?;
    check_shape(&[head.shape.0 as u64, head.shape.1 as u64], length)?;
    let (options, range, notes) = (&Options::default(), ValueRange::of_vector::<T>(), &mut Vec::new());
    if matches!(head.arrangement, Arrangement::ByColumns | Arrangement::ByRows) && length > 1 {
        return Ok(head.read(text, options, range, notes)?.list.values);
    }
    // The widest type, so that duplicates are summed before they are rounded.
    let csr = head.read::<Complex64>(text, options, range, notes)?.sort(false)?.finish(notes)?;
    let mut vector = vec![T::zero(); length];
    for (row, col, value) in csr.into_matrix().entries() {
        // One of the two indices is 0.
        vector[row + col] = range.convert(value)?;
    }
    Ok(vector)
}

fn table<T: Scalar>(above: &Preamble, text: &mut Text, length: usize) -> Result<Vec<T>> {
    let title = above.last_title().unwrap_or_default();
    let first = text.preview().next().unwrap_or_default();
    let mut dialect = Dialect::of(first);
    // Alone on its line, `2,5` is one number, unless the file shows that its commas separate.
    let commas_separate = |line: &[u8]| {
        let commas = memchr::memchr_iter(b',', line).count();
        line.contains(&b'.') || line.contains(&b'(') || line.ends_with(b",") || commas > 1
    };
    if dialect.separator == b',' && !title.starts_with(b",") && !text.preview().take(1000).any(commas_separate) {
        if title.contains(&b',') || T::KIND.is_complex() {
            return Err(Cause::AmbiguousComma(Quote::new(first)).at(text.line_number()));
        }
        dialect.separator = BLANKS;
    }
    let width = dialect.split(first).count();
    let has_index = has_index::<T>(title, first, dialect, 1);
    let is_row = !has_index && width == length && text.preview().nth(1).is_none();
    let is_joined = text.preview().take(100).flat_map(|line| dialect.split(line)).any(number::is_complex);
    check_kind::<T>(is_joined)?;
    let mut columns = match width - usize::from(has_index) {
        _ if is_joined => vec![Column::Complex],
        2 if T::KIND.is_complex() && !is_row => vec![Column::Real, Column::Imag],
        _ => vec![Column::Real],
    };
    if has_index {
        columns.insert(0, Column::Ignored);
    }
    if width > columns.len() && !is_row {
        return Err(Cause::WideVector(width).at(text.line_number()));
    }
    let may_be_title = (title.is_empty() && first == b"0").then(|| text.line_number());
    // Reading a little further than is needed lets the message give the length.
    let (most, per_line) = (2 * length as u64 + (1 << 20), if is_row { width } else { 1 });
    let rules = Rules { per_line, most, ..Rules::new(dialect, columns, ValueRange::of_vector::<T>()) };
    let Body { mut list, count, .. } = Body::read(text, &rules, &mut Vec::new())?;
    if count > most {
        return Err(Cause::LongVector(length).into());
    }
    if let Some(line) = may_be_title
        && count == length as u64 + 1
    {
        return Err(Cause::TitledVector(count, length).at(line));
    }
    check_shape(&[count], length)?;
    list.values.shrink_to_fit();
    Ok(list.values)
}

/// Whether the first column of a table of `count` vectors names the rows, as pandas and R write it.
pub fn has_index<T: Scalar>(title: &[u8], first: &[u8], dialect: Dialect, count: usize) -> bool {
    let width = dialect.split(first).count();
    // R leaves out the title of its row names, and quotes them or counts them from 1.
    let is_named = width == count + 1
        && dialect.split(title).count() == count
        && (first.starts_with(b"\"1\"") || first.starts_with(b"1 ") && !T::KIND.is_complex());
    width > 1 && (is_named || matches!(title, [b',' | b';' | b'\t', ..] | [b'"', b'"', ..]))
}

pub fn check_kind<T: Scalar>(is_complex: bool) -> Result<(), Cause> {
    if is_complex && !T::KIND.is_complex() { Err(Cause::ComplexVector) } else { Ok(()) }
}

fn check_shape(shape: &[u64], expected: usize) -> Result<(), Cause> {
    if shape.iter().filter(|&&size| size != 1).count() > 1 {
        return Err(Cause::NotAVector(itertools::join(shape, " × ")));
    }
    let found = shape.iter().product();
    if found == expected as u64 { Ok(()) } else { Err(Cause::WrongLength { found, expected }) }
}
