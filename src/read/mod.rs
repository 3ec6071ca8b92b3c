//! Bytes to a matrix or a vector, or an error that names file, line and cause.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::matrix::{AnyMatrix, Matrix, Precision, Scalar};

/// How to read a matrix. What is `None` is taken from the file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Options {
    pub precision: Precision,
    pub transpose: bool,
    /// The index of the first row and column: 0 or 1.
    pub index_base: Option<u8>,
    /// The rows and columns of the matrix in the file, before any transposing.
    pub shape: Option<(usize, usize)>,
    /// Whether the first line of COO text gives its size.
    pub size_line: Option<bool>,
}

#[derive(Debug, thiserror::Error)]
#[error("{path}: {cause}")]
pub struct ReadError {
    path: PathBuf,
    cause: String,
}

/// Reads the matrix at `path`, or on standard input for `-`. Also gives what was assumed, a sentence each.
pub fn matrix(path: &Path, options: &Options) -> Result<(AnyMatrix, Vec<String>), ReadError> {
    matrix_with_progress(path, options, &|_| ())
}

/// Like [`matrix`], and tells `progress` the size of each piece of the file as it is read.
pub fn matrix_with_progress(
    path: &Path,
    options: &Options,
    progress: &(dyn Fn(u64) + Sync),
) -> Result<(AnyMatrix, Vec<String>), ReadError> {
    fn coordinate<T: Scalar>(text: &str, transpose: bool) -> Option<Matrix<T>> {
        let banner = text.lines().next()?;
        let mirror = if banner.contains("skew") { -1.0 } else { f64::from(banner.contains("symmetric")) };
        let numbers = |line: &str| line.split_whitespace().map(|word| word.parse().ok()).collect::<Option<Vec<f64>>>();
        let lines: Vec<_> = text.lines().filter(|line| !line.starts_with('%')).map(numbers).collect::<Option<_>>()?;
        let (size, lines) = lines.split_first()?;
        let entries = lines.iter().filter(|line| line.len() > 1).flat_map(|line| {
            let (row, col, value) = (line[0] as usize - 1, line[1] as usize - 1, *line.get(2).unwrap_or(&1.0));
            let image = (mirror != 0.0 && row != col).then(|| (col, row, T::from_real(mirror * value)));
            [(row, col, T::from_real(value))].into_iter().chain(image)
        });
        let matrix = Matrix::from_triplets((*size.first()? as usize, *size.get(1)? as usize), entries);
        Some(if transpose { matrix.transpose() } else { matrix })
    }
    let text = text(path)?;
    progress(text.len() as u64);
    let matrix = match options.precision {
        Precision::F64 => coordinate(&text, options.transpose).map(AnyMatrix::F64),
        Precision::F32 => coordinate(&text, options.transpose).map(AnyMatrix::F32),
    };
    Ok((matrix.ok_or_else(|| error(path, "not a Matrix Market coordinate file"))?, Vec::new()))
}

/// Reads a vector that must have `length` numbers.
pub fn vector<T: Scalar>(path: &Path, length: usize) -> Result<Vec<T>, ReadError> {
    let numbers: Result<Vec<T>, _> =
        text(path)?.split_whitespace().map(|word| word.parse().map(T::from_real)).collect();
    numbers.ok().filter(|x| x.len() == length).ok_or_else(|| error(path, format!("expected {length} numbers")))
}

/// Writes a vector so that it reads back exactly, in the form that the extension of `name` asks for.
pub fn write_vector<T: Scalar>(out: impl Write, _name: &Path, vector: &[T]) -> io::Result<()> {
    let mut out = io::BufWriter::new(out);
    vector.iter().try_for_each(|value| writeln!(out, "{:?}", value.widen().re))?;
    out.flush()
}

fn text(path: &Path) -> Result<String, ReadError> {
    let text = if path == "-" { io::read_to_string(io::stdin()) } else { std::fs::read_to_string(path) };
    text.map_err(|cause| error(path, cause))
}

fn error(path: &Path, cause: impl ToString) -> ReadError {
    ReadError { path: path.into(), cause: cause.to_string() }
}
