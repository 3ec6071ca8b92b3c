//! What can be wrong with a file, each with its remedy.

use std::{fmt, io};

use super::limits::{LONGEST_GAP, LONGEST_LINE};
use crate::matrix::MAX_DIMENSION;
use crate::matrix::canonical::memory::OutOfMemory;

pub type Result<T, E = ReadError> = std::result::Result<T, E>;

/// Prints as `file:line: cause`.
#[derive(Debug, thiserror::Error)]
pub struct ReadError {
    /// The file, after the archives that hold it.
    file: String,
    line: Option<u64>,
    cause: Box<Cause>,
}

impl ReadError {
    /// Names the file, or one more archive around it.
    pub(super) fn within(self, name: impl fmt::Display) -> Self {
        let file = if self.file.is_empty() { name.to_string() } else { format!("{name}: {}", self.file) };
        Self { file, ..self }
    }

    /// Moves an error that was counted from the start of a chunk down by the lines before it.
    pub(super) fn after(self, lines: u64) -> Self {
        Self { line: self.line.map(|line| line + lines), ..self }
    }

    pub(super) fn is_empty(&self) -> bool {
        matches!(*self.cause, Cause::Empty)
    }

    pub(super) fn is_bad_index(&self) -> bool {
        matches!(*self.cause, Cause::Outside { .. } | Cause::IndexZero)
    }

    /// Keeps the place, and gives a cause that explains more.
    pub(super) fn with_cause(self, cause: Cause) -> Self {
        Self { cause: cause.into(), ..self }
    }

    /// Whether it would be futile, or slow, to look further in the same archive.
    pub(super) fn is_final(&self) -> bool {
        use Cause::*;
        matches!(*self.cause, Io(_) | Damaged(_) | TooDeep | LongLine | LongGap | Memory(_))
    }
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.file, self.cause),
            None => write!(f, "{}: {}", self.file, self.cause),
        }
    }
}

impl From<Cause> for ReadError {
    fn from(cause: Cause) -> Self {
        Self { file: String::new(), line: None, cause: cause.into() }
    }
}

impl From<OutOfMemory> for ReadError {
    fn from(error: OutOfMemory) -> Self {
        Cause::Memory(error).into()
    }
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        // What the system did not report, a decoder did.
        if error.raw_os_error().is_some() { Cause::Io(error) } else { Cause::Damaged(error) }.into()
    }
}

impl From<zip::result::ZipError> for ReadError {
    fn from(error: zip::result::ZipError) -> Self {
        match error {
            zip::result::ZipError::UnsupportedArchive(why) => Cause::UnsupportedZip(why).into(),
            other => io::Error::from(other).into(),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    // Files and archives
    #[error("{0}")]
    Io(io::Error),
    #[error("the data is truncated or corrupt ({}); get a complete copy", Quote::new(_0.to_string()).0)]
    Damaged(io::Error),
    #[error("this zip file cannot be opened ({0}); unpack it first")]
    UnsupportedZip(&'static str),
    #[error("the archive holds no file that looks like a matrix")]
    NoMember,
    #[error("the archive holds both {0} and {1}; unpack the one you want")]
    TwoMembers(Quote, Quote),
    #[error("the file is empty, or holds only blanks and comments")]
    Empty,
    #[error("this is {0}")]
    Foreign(&'static str),
    /// What only one form can get wrong.
    #[error("this {form} file {why}")]
    BadForm { form: &'static str, why: String },

    // Limits
    #[error("archives are nested more than two deep; unpack the outer one")]
    TooDeep,
    #[error("the line is longer than the limit of {} MiB", LONGEST_LINE >> 20)]
    LongLine,
    #[error("blank lines and comments run on for more than the limit of {} MiB", LONGEST_GAP >> 20)]
    LongGap,
    #[error("{0} {1}s are too many; the limit is {max}", max = MAX_DIMENSION - 1)]
    TooLarge(u64, Axis),
    #[error(transparent)]
    Memory(#[from] OutOfMemory),

    // Headers
    #[error("the Matrix Market banner has the unknown word {0}")]
    UnknownWord(Quote),
    #[error("the Matrix Market banner says both {0} and {1}; remove the word that is wrong")]
    BannerConflict(Quote, Quote),
    #[error("the Matrix Market banner must say {0}")]
    BannerLacks(&'static str),
    #[error("expected the size line `{expected}`, found {found}")]
    BadSizeLine { expected: &'static str, found: Quote },
    #[error("the file ends before its size line; get a complete copy")]
    NoSizeLine,
    #[error("expected lines of numbers, such as `row column value`, found {0}")]
    NoNumbers(Quote),
    #[error(
        "{0} looks like an entry with a word in place of a number; correct the line, or remove it if it is a title"
    )]
    BadFirstEntry(Quote),
    #[error("the comment {0} gives the matrix's size, but {1}; correct or remove the comment")]
    AgainstComment(Quote, Box<Cause>),
    #[error("the comment {0} counts the entries, but only {1} follow; get a complete copy")]
    FewerThanComment(Quote, u64),
    #[error(
        "column {0} has no title that explains it; title the columns row, col, value (or real, imag), and remove any \
         other, such as line numbers; if the table is the matrix itself, save it as Matrix Market"
    )]
    Unexplained(usize),
    #[error(
        "these lines may be entries (row, column, value) or the rows of a dense matrix; for entries, pass \
         `--index-base 0` or `--index-base 1`; save a dense matrix as a sparse one or as Matrix Market"
    )]
    MaybeDense,
    #[error(
        "this looks like a METIS graph, in which each line lists the neighbours of one vertex; write each pair of a \
         vertex and a neighbour on a line of its own, or pass `--size-line yes` if the lines are entries already"
    )]
    MaybeMetis,
    #[error(
        "`0,1,2` may be an entry or a data frame's column titles; remove titles, or pass `--size-line no` to read the \
         line as an entry"
    )]
    MaybeTitles,
    #[error("Octave's type {0} cannot be read; save `sparse(double(A))` instead")]
    OctaveType(Quote),
    #[error("the file holds more than one of Octave's variables; save only the one that you want")]
    SecondVariable,
    #[error(
        "this may be a size line, since every index fits it, but it declares {declared} entries and {found} follow; \
         if the file is complete, pass `--size-line yes`, or `--size-line no` to read the line as an entry"
    )]
    MaybeSizeLine { declared: u64, found: u64 },
    #[error("the size line declares {declared} entries but only {found} follow; get a complete copy")]
    Truncated { declared: u64, found: u64 },
    #[error("the size line declares {0} entries but more follow; correct it")]
    Surplus(u64),

    // Entries
    #[error("the {0} is missing; the line is incomplete, or has another separator than the first")]
    Missing(&'static str),
    #[error("{found} follows the {last}, where the line should end")]
    Extra { found: Quote, last: &'static str },
    #[error("expected a line that begins with `{expected}`, found {found}")]
    WrongKeyword { expected: &'static str, found: Quote },
    #[error("the line has {found} numbers, where the file's format and sizes call for {expected}")]
    TooFewFields { expected: usize, found: usize },
    #[error("Fortran would scale {0} by the file's format, and C would not; give it a decimal point and an exponent")]
    FortranScales(Quote),
    #[error("{0} is not a number")]
    NotANumber(Quote),
    #[error("{0} has a {1} where other numbers have a decimal {2}; use one decimal mark and no thousands separator")]
    MixedMarks(Quote, &'static str, &'static str),
    #[error(
        "the {1} in {0} may be a decimal mark or a thousands separator, and no other number shows which; save the file \
         with no thousands separator, and with more or fewer than three decimals"
    )]
    AmbiguousMark(Quote, &'static str),
    #[error("{0} is not an index, which is a whole number and not negative")]
    NotAnIndex(Quote),
    #[error("found index 0 where indices are 1-based; if they count from 0, pass `--index-base 0`")]
    IndexZero,
    #[error("{axis} {index} is outside the matrix, whose {count} {axis}s count from {base}")]
    Outside { axis: Axis, index: u64, count: usize, base: u32 },
    #[error("{0} {1} is past the limit of {max} {0}s; number the {0}s consecutively", max = MAX_DIMENSION - 1)]
    HugeIndex(Axis, u64),
    #[error("a value is {0}; every value of a matrix must be finite")]
    NotFinite(f64),
    #[error("the value {0:e} is too large for f32; use `--precision f64`")]
    TooLargeForF32(f64),
    #[error("duplicate entries add up to a value that is too large for the number type")]
    SumOverflows,

    // Symmetry
    #[error("a {0} matrix must be square, and this one is {1} × {2}")]
    NotSquare(&'static str, usize, usize),
    #[error("a {0} matrix cannot have this value on its diagonal; if the value is right, call the matrix general")]
    BadDiagonal(&'static str),
    #[error(
        "both triangles are stored, and ({1}, {2}) and ({2}, {1}) are not {0}; if they are right, call the matrix general"
    )]
    TrianglesDiffer(&'static str, usize, usize),

    // NumPy and SciPy
    #[error("the NumPy header is corrupt, or not that of a plain array")]
    BadNpyHeader,
    #[error("the NumPy array does not hold plain {0}")]
    BadDtype(&'static str),
    #[error("this is not a sparse matrix from `scipy.sparse.save_npz`: {0}")]
    BadNpz(String),

    // Vectors
    #[error("the vector has {found} numbers, and the matrix has {expected} columns")]
    WrongLength { found: u64, expected: usize },
    #[error("the vector has {0} numbers, and the matrix has {1} columns; if this `0` is a column's title, remove it")]
    TitledVector(u64, usize),
    #[error("the vector has more numbers than the matrix has columns ({0})")]
    LongVector(usize),
    #[error("this is a {0} array, not a vector; for several vectors, give --vectors")]
    NotAVector(String),
    #[error(
        "the line has {0} numbers; a vector has all on one line or one a line, or two if the matrix is complex; for \
         several vectors, give --vectors"
    )]
    WideVector(usize),
    #[error("the shape of X is ({found}), and {count} vectors for a matrix of {rows} columns need ({rows}, {count})")]
    WrongShape { found: String, rows: usize, count: usize },
    #[error("the line has {found} numbers, and needs one for each of the {expected} vectors")]
    WrongWidth { found: usize, expected: usize },
    #[error("{0} may be two numbers or one with a decimal comma; use a decimal point, and a blank between numbers")]
    AmbiguousComma(Quote),
    #[error("the vector is complex and the matrix is real")]
    ComplexVector,
}

impl Cause {
    pub fn at(self, line: u64) -> ReadError {
        ReadError { line: Some(line), ..self.into() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    Row,
    Col,
}

impl fmt::Display for Axis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Row { "row" } else { "column" })
    }
}

/// A piece of a file as a message shows it: short, in quotes, and with no control codes.
#[derive(Clone, Debug)]
pub struct Quote(String);

impl Quote {
    pub fn new(text: impl AsRef<[u8]>) -> Self {
        const LONGEST: usize = 60;
        let text = text.as_ref().trim_ascii();
        let shown = String::from_utf8_lossy(&text[..text.len().min(LONGEST)]).replace('\t', " ");
        Self(shown.replace(char::is_control, "\u{fffd}") + if text.len() > LONGEST { "…" } else { "" })
    }
}

impl fmt::Display for Quote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.0)
    }
}
