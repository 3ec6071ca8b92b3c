//! Matrix Market files: a banner, a size line, and entries or a dense array.

use super::Options;
use super::body::{Column, Rules};
use super::entries::{Entries, Extent, Piece, check_shape};
use super::error::{Cause, Quote, Result};
use super::fields::Dialect;
use super::text::Text;
use super::{csr, number};
use crate::matrix::{Scalar, Symmetry};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Banner {
    is_dense: bool,
    /// The columns that follow the indices.
    field: &'static [Column],
    symmetry: Option<Symmetry>,
}

const PATTERN: &[Column] = &[Column::Rest];
const REAL: &[Column] = &[Column::Real];
const COMPLEX: &[Column] = &[Column::Real, Column::Imag];

impl Banner {
    /// `None` if the line is not meant as a banner.
    pub fn parse(line: &[u8]) -> Option<Result<Self, Cause>> {
        let line = line.trim_ascii_start();
        line.windows(6).take(32).find(|start| start.eq_ignore_ascii_case(b"matrix"))?;
        let line = String::from_utf8_lossy(line).to_lowercase();
        let words = line.split(|c: char| c.is_whitespace() || ",;\"%#".contains(c));
        let words: Vec<_> = words.filter(|word| !word.is_empty()).skip_while(|word| word.starts_with('\x1b')).collect();
        let (name, words) = words.split_first()?;
        let format = words.iter().position(|word| matches!(*word, "coordinate" | "array"));
        if name.ends_with("matrixmarket") {
            // Any other comment may begin with the word too.
            return (line.starts_with("%%m") || format.is_some()).then(|| Self::from_words(words));
        }
        // A misspelt name must not turn the banner into a comment, which would lose its symmetry.
        let format = format.filter(|&at| at < 3 && line.starts_with("%%"))?;
        Self::from_words(&words[format..]).ok().map(Ok)
    }

    fn from_words(words: &[&str]) -> Result<Self, Cause> {
        let (mut is_dense, mut field, mut symmetry) = (None, None, None);
        for word in words.iter().take(4) {
            match *word {
                "matrix" => {}
                "coordinate" => is_dense = Some(false),
                "array" => is_dense = Some(true),
                "real" | "double" | "float" | "integer" | "unsigned-integer" => field = Some(REAL),
                "complex" => field = Some(COMPLEX),
                "pattern" => field = Some(PATTERN),
                "general" | "unsymmetric" | "asymmetric" => symmetry = Some(Symmetry::General),
                "symmetric" => symmetry = Some(Symmetry::Symmetric),
                "skew-symmetric" | "skew" => symmetry = Some(Symmetry::Skew),
                "hermitian" => symmetry = Some(Symmetry::Hermitian),
                _ => return Err(Cause::UnknownWord(Quote::new(word))),
            }
        }
        match (is_dense, field) {
            (None, _) => Err(Cause::BannerLacks("coordinate or array")),
            (_, None) => Err(Cause::BannerLacks("real, integer, complex or pattern")),
            (Some(true), Some(PATTERN)) => Err(Cause::BannerLacks("real, integer or complex for an array")),
            (Some(is_dense), Some(field)) => Ok(Self { is_dense, field, symmetry }),
        }
    }

    pub fn is_complex(self) -> bool {
        self.field == COMPLEX
    }

    /// Reads what follows the banner. With `finite`, NaN and Inf are refused.
    pub fn read<T: Scalar>(
        self,
        text: &mut Text,
        options: &Options,
        finite: bool,
        notes: &mut Vec<String>,
    ) -> Result<Entries<T>> {
        let symmetry = self.symmetry.unwrap_or_else(|| {
            notes.push("the banner names no symmetry; took the matrix as general".into());
            Symmetry::General
        });
        let line = text.peek_content()?.ok_or(Cause::NoSizeLine)?.to_vec();
        let size_line = text.line_number();
        let (stated, declared) = self.size(&line, symmetry).map_err(|cause| cause.at(size_line))?;
        let shape = options.shape.unwrap_or(stated);
        text.skip();

        // One value a line has no separator of its own to show.
        let first = text.peek_content()?.filter(|_| !self.is_dense).unwrap_or(&line).to_vec();
        let dialect = Dialect::of(&first).with_mark_of(text.preview());
        if self.field == PATTERN && text.preview().next().is_some_and(|line| dialect.split(line).count() > 2) {
            notes.push("the banner says pattern; ignored what follows the indices".into());
        }
        let indices: &[_] = if self.is_dense { &[] } else { &[Column::Row, Column::Col] };
        let base = if self.is_dense { 0 } else { options.index_base.unwrap_or(1).into() };
        let rules = Rules::new(dialect, [indices, self.field].concat());
        let mut body =
            Rules { base, shape: Some(shape), symmetry, finite, most: declared, ..rules }.read(text, notes)?;
        if body.count < declared {
            return Err(Cause::Truncated { declared, found: body.count }.at(size_line));
        } else if body.count > declared {
            return Err(Cause::Surplus(declared).at(size_line));
        }
        if self.is_dense {
            csr::ensure_room::<T>(stated, declared as usize)?;
            place(&mut body.pieces, stated, symmetry)?;
            Extent::of(&body.pieces).map_or(Ok(()), |extent| extent.check(0, shape))?;
        }
        Ok(Entries { pieces: body.pieces, base, shape, symmetry })
    }

    /// The shape, and how many entries are to follow.
    fn size(self, line: &[u8], symmetry: Symmetry) -> Result<((usize, usize), u64), Cause> {
        let numbers: Option<Vec<u64>> = Dialect::of(line).split(line).take(4).map(number::whole).collect();
        let ((rows, cols), entries) = match (self.is_dense, numbers.as_deref()) {
            (false, Some(&[rows, cols, entries])) => (check_shape(rows, cols)?, Some(entries)),
            (true, Some(&[rows, cols])) => (check_shape(rows, cols)?, None),
            (false, _) => return Err(Cause::BadSizeLine { expected: "rows cols entries", found: Quote::new(line) }),
            (true, _) => return Err(Cause::BadSizeLine { expected: "rows cols", found: Quote::new(line) }),
        };
        let stored = match symmetry {
            Symmetry::General => rows * cols,
            _ if rows != cols => return Err(Cause::NotSquare(symmetry.name(), rows, cols)),
            Symmetry::Skew => rows * rows.saturating_sub(1) / 2,
            Symmetry::Symmetric | Symmetry::Hermitian => rows * (rows + 1) / 2,
        };
        Ok(((rows, cols), entries.unwrap_or(stored as u64)))
    }
}

/// Gives an array's values their indices: column by column, and only the lower triangle unless it is general.
fn place<T: Scalar>(pieces: &mut [Piece<T>], (rows, cols): (usize, usize), symmetry: Symmetry) -> Result<(), Cause> {
    let top = |col| match symmetry {
        Symmetry::General => 0,
        Symmetry::Skew => col + 1,
        Symmetry::Symmetric | Symmetry::Hermitian => col,
    };
    let mut places = (0..cols as u32).flat_map(|col| (top(col)..rows as u32).map(move |row| (row, col)));
    for piece in pieces {
        (piece.rows, piece.cols) = places.by_ref().take(piece.values.len()).unzip();
        let mut entries = itertools::izip!(&piece.rows, &piece.cols, &piece.values);
        if symmetry == Symmetry::Hermitian
            && entries.any(|(row, col, &value)| row == col && !symmetry.agree(value, value))
        {
            return Err(Cause::BadDiagonal(symmetry.name()));
        }
    }
    Ok(())
}
