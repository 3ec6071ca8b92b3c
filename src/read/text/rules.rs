//! Lines to entries, for every text form.

use num_complex::Complex64;

use super::column::Column;
use super::decimal;
use super::fields::{BLANKS, Dialect, Fields};
use super::mark::Mark;
use crate::matrix::canonical::Triplets;
use crate::matrix::{MAX_DIMENSION, Scalar, Symmetry};
use crate::read::entries::bounds::check_index;
use crate::read::entries::range::ValueRange;
use crate::read::error::{Axis, Cause, Quote, Result};

/// After this many lines in a row that are not plain, the rest of a chunk is not expected to be.
const TRIES: u32 = 16;

/// What a form's lines hold besides entries and the usual comments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Plain,
    /// `# name:` begins another variable, and is no comment.
    Octave,
    /// A line that begins with `c` is a comment.
    Dimacs,
}

impl Syntax {
    #[inline(always)]
    pub fn is_own_comment(self, line: &[u8]) -> bool {
        self == Self::Dimacs && line.iter().find(|byte| !b" \t".contains(byte)) == Some(&b'c')
    }
}

/// What the lines of one file must look like.
pub struct Rules {
    pub dialect: Dialect,
    pub columns: Vec<Column>,
    /// How many entries a line holds, each with all the columns.
    pub per_line: usize,
    /// Whether a line starts with a name, before its entries.
    pub has_line_names: bool,
    /// The least index there may be.
    pub base: u32,
    /// The shape, if it and the base are known before the entries are.
    pub shape: Option<(usize, usize)>,
    pub symmetry: Symmetry,
    pub range: ValueRange,
    pub syntax: Syntax,
    /// Reading stops soon after more entries than this.
    pub most: u64,
}

/// What some lines showed besides their entries. Lines count from the first of them.
#[derive(Default)]
pub struct Findings {
    pub lines: u64,
    /// The first line with a value that became 0 in the number type.
    pub underflow: Option<u64>,
    pub mark: Option<Mark>,
}

impl Rules {
    pub fn new(dialect: Dialect, columns: Vec<Column>, range: ValueRange) -> Self {
        let (symmetry, syntax) = (Symmetry::General, Syntax::Plain);
        Self {
            dialect,
            columns,
            per_line: 1,
            has_line_names: false,
            base: 0,
            shape: None,
            symmetry,
            range,
            syntax,
            most: u64::MAX,
        }
    }

    pub fn has_indices(&self) -> bool {
        self.columns.contains(&Column::Row)
    }

    /// Adds the entries of whole lines to `entries`, with their indices as written.
    pub fn parse<T: Scalar>(&self, text: &[u8], entries: &mut Triplets<T>) -> Result<Findings> {
        let mark = Mark::find(text, self.dialect, &self.columns, |line| self.syntax.is_own_comment(line));
        let mut fields = Dialect { mark: mark.as_ref().map(|mark| mark.byte), ..self.dialect }.split(text);
        let (has_indices, mut lines, mut underflow) = (self.has_indices(), 0, None);
        let has_points = mark.as_ref().is_none_or(|mark| mark.byte == b'.');
        let mut tries = if has_points { TRIES } else { 0 };
        while !fields.is_done() {
            if tries > 0 {
                let before = entries.values.len();
                fields.advance(match self.columns[..] {
                    [Column::Row, Column::Col, Column::Real] => self.plain_lines::<T, true>(fields.rest(), entries),
                    [Column::Row, Column::Col] | [Column::Row, Column::Col, Column::Rest] => {
                        self.plain_lines::<T, false>(fields.rest(), entries)
                    }
                    _ => 0,
                });
                lines += (entries.values.len() - before) as u64;
                tries = if entries.values.len() > before { TRIES } else { tries - 1 };
            }
            lines += 1;
            if fields.has_content() && !self.syntax.is_own_comment(fields.rest()) {
                if self.has_line_names {
                    fields.next();
                }
                for _ in 0..self.per_line {
                    let (row, col, wide) = self.entry(&mut fields).map_err(|cause| cause.at(lines))?;
                    let value: T = self.range.convert(wide).map_err(|cause| cause.at(lines))?;
                    if self.range.underflows(wide) {
                        underflow.get_or_insert(lines);
                    }
                    if has_indices { entries.push(row, col, value) } else { entries.values.push(value) }
                }
                self.end(&mut fields).map_err(|cause| cause.at(lines))?;
            } else if self.syntax == Syntax::Octave && fields.rest().starts_with(b"# name:") {
                return Err(Cause::SecondVariable.at(lines));
            }
            fields.next_line();
        }
        Ok(Findings { lines, underflow, mark })
    }

    /// The fast path: takes lines for as long as they hold a sound entry in plain decimals. Gives their length in bytes.
    #[inline(never)]
    fn plain_lines<T: Scalar, const HAS_VALUE: bool>(&self, text: &[u8], entries: &mut Triplets<T>) -> usize {
        let separator = match text.iter().find(|byte| !byte.is_ascii_digit()) {
            Some(b'\t') if self.dialect.separator == BLANKS => b'\t',
            _ => self.dialect.separator,
        };
        let (rows, cols) = self.shape.unwrap_or((MAX_DIMENSION, MAX_DIMENSION));
        let fits = |index: u64, count: usize| index.wrapping_sub(self.base.into()) < count as u64;
        let mut rest = text;
        // No plain number is too large or too small for f32, and each may stand on any diagonal but a skew one.
        while let Some(((row, col, value), length)) = decimal::entry(rest, separator, HAS_VALUE)
            && fits(row, rows)
            && fits(col, cols)
            && (self.symmetry != Symmetry::Skew || row != col)
        {
            entries.push(row as u32, col as u32, T::from_real(value));
            rest = &rest[length..];
        }
        text.len() - rest.len()
    }

    #[inline(always)]
    fn entry(&self, fields: &mut Fields) -> Result<(u32, u32, Complex64), Cause> {
        // A vector's entry lies in the first column. A value with no index at all is taken to be off the diagonal.
        let (mut row, mut col, mut value) = (self.base + 1, self.base, Complex64::ONE);
        for &column in &self.columns {
            match column {
                Column::Row => row = check_index(fields.index("row")?, Axis::Row, self.base, self.shape)?,
                Column::Col => col = check_index(fields.index("column")?, Axis::Col, self.base, self.shape)?,
                Column::Real => value.re = fields.real("value")?,
                Column::Imag => value.im = fields.real("imaginary part")?,
                Column::Complex => value = fields.complex()?,
                Column::Keyword(word) => fields.keyword(word)?,
                Column::Ignored => drop(fields.next()),
                Column::Rest => fields.skip_fields(),
            }
        }
        if self.symmetry != Symmetry::General && row == col && !self.symmetry.agree(value, value) {
            return Err(Cause::BadDiagonal(self.symmetry.name()));
        }
        Ok((row, col, value))
    }

    #[inline(always)]
    fn end(&self, fields: &mut Fields) -> Result<(), Cause> {
        if !fields.is_at_line_end()
            && let Some(found) = fields.find(|field| !field.is_empty())
        {
            return Err(Cause::Extra { found: Quote::new(found), last: self.columns[self.columns.len() - 1].name() });
        }
        Ok(())
    }
}
