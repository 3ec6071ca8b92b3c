//! Several vectors as the columns of a dense matrix: a row a line, Matrix Market, what Octave saves, or NumPy's `.npy`.

use num_complex::Complex64;

use super::entries::range::ValueRange;
use super::error::{Cause, Result};
use super::npy::Array;
use super::options::Options;
use super::text::body::Body;
use super::text::column::Column;
use super::text::declared::{Arrangement, Declared};
use super::text::fields::Dialect;
use super::text::lines::Text;
use super::text::number;
use super::text::rules::Rules;
use super::unpack::Content;
use super::vector::{Head, SPARSE_FILE, check_kind, has_index};
use crate::matrix::{Order, Scalar, Symmetry, Vectors};

/// Gives the numbers in the order of `vectors`, whichever the file has.
pub fn parse<T: Scalar>(content: Content, rows: usize, vectors: Vectors) -> Result<Vec<T>> {
    let shape = (rows, vectors.count());
    let (numbers, order) = match content {
        Content::Npz(_) => return Err(SPARSE_FILE.into()),
        Content::Npy(input) => {
            let array = Array::open(input)?;
            check_kind::<T>(array.is_complex())?;
            check_shape(&array.shape, shape)?;
            let order = if array.is_column_major { Order::Column } else { Order::Row };
            (array.values(ValueRange::of_vector::<T>())?.0, order)
        }
        Content::Plain(input) => from_text(&mut Text::open(input, &|| None)?, shape)?,
    };
    if order == vectors.order() {
        return Ok(numbers);
    }
    let (lines, length) = if order == Order::Row { shape } else { (shape.1, shape.0) };
    Ok((0..numbers.len()).map(|at| numbers[at % lines * length + at / lines]).collect())
}

fn from_text<T: Scalar>(text: &mut Text, shape: (usize, usize)) -> Result<(Vec<T>, Order)> {
    match Head::read(text, shape.0)? {
        Head::Declared(head) => declared(&head, text, shape),
        Head::Table(above) => Ok((table(above.last_title().unwrap_or_default(), text, shape)?, Order::Row)),
        Head::Empty => Ok((Vec::new(), Order::Row)),
    }
}

fn declared<T: Scalar>(head: &Declared, text: &mut Text, shape: (usize, usize)) -> Result<(Vec<T>, Order)> {
    check_kind::<T>(head.is_complex())?;
    check_shape(&[head.shape.0 as u64, head.shape.1 as u64], shape)?;
    let (options, range, notes) = (&Options::default(), ValueRange::of_vector::<T>(), &mut Vec::new());
    match (head.arrangement, head.symmetry) {
        (Arrangement::ByRows, Symmetry::General) => {
            Ok((head.read(text, options, range, notes)?.list.values, Order::Row))
        }
        (Arrangement::ByColumns, Symmetry::General) => {
            Ok((head.read(text, options, range, notes)?.list.values, Order::Column))
        }
        _ => {
            // The widest type, so that duplicates are summed before they are rounded.
            let csr = head.read::<Complex64>(text, options, range, notes)?.sort(false)?.finish(notes)?;
            let mut numbers = vec![T::zero(); shape.0 * shape.1];
            for (row, col, value) in csr.into_matrix().entries() {
                numbers[row * shape.1 + col] = range.convert(value)?;
            }
            Ok((numbers, Order::Row))
        }
    }
}

fn table<T: Scalar>(title: &[u8], text: &mut Text, (rows, count): (usize, usize)) -> Result<Vec<T>> {
    let first = text.preview().next().unwrap_or_default();
    let dialect = Dialect::of(first);
    let has_line_names = has_index::<T>(title, first, dialect, count);
    let width = dialect.split(first).skip(has_line_names.into()).filter(|field| !field.is_empty()).count();
    let is_joined = text.preview().take(100).flat_map(|line| dialect.split(line)).any(number::is_complex);
    check_kind::<T>(is_joined)?;
    let columns = if is_joined {
        vec![Column::Complex]
    } else if T::KIND.is_complex() && width == 2 * count {
        vec![Column::Real, Column::Imag]
    } else {
        vec![Column::Real]
    };
    if width != columns.len() * count {
        return Err(Cause::WrongWidth { found: width, expected: count }.at(text.line_number()));
    }
    // Reading a little further than is needed lets the message give the shape.
    let most = (rows * count) as u64 + (1 << 20);
    let rules =
        Rules { per_line: count, has_line_names, most, ..Rules::new(dialect, columns, ValueRange::of_vector::<T>()) };
    let Body { list, count: found, .. } = Body::read(text, &rules, &mut Vec::new())?;
    if found > most {
        return Err(Cause::LongVector(rows).into());
    }
    check_shape(&[found / count as u64, count as u64], (rows, count))?;
    Ok(list.values)
}

fn check_shape(found: &[u64], (rows, count): (usize, usize)) -> Result<(), Cause> {
    if found == [rows as u64, count as u64] {
        return Ok(());
    }
    Err(Cause::WrongShape { found: itertools::join(found, ", "), rows, count })
}
