//! Bytes to a matrix or a vector, or an error that names file, line and cause.
//!
//! `unpack` finds the content in an archive, `forms` recognizes and parses it, and `entries` makes CSR of what it
//! lists. The forms that are text share `text`. Imports run one way, and no form imports another.
//!
//! The work runs on the current rayon pool.

mod dense;
mod entries;
mod error;
mod foreign;
mod forms;
mod limits;
mod name;
mod npy;
mod options;
#[cfg(test)]
mod tests;
mod text;
mod unpack;
mod vector;
mod write;

use std::cell::Cell;
use std::path::Path;

pub use name::{has_matrix_extension, name};
pub use options::Options;
pub use write::write_vectors;

use crate::matrix::{AnyMatrix, Scalar, Vectors};
use error::Result;
use forms::{Outcome, Rounding};
use text::opening::Opening;

/// Reads the matrix at `path`, or on standard input for `-`. Also gives what was assumed, a sentence each.
/// Tells `progress` the size of each piece of the file as it is read.
pub fn matrix(path: &Path, options: &Options, progress: &dyn Fn(u64)) -> Result<(AnyMatrix, Vec<String>)> {
    let length = path.metadata().ok().filter(|file| path != "-" && file.is_file()).map(|file| file.len());
    let reported = Cell::new(0);
    summed_before_rounding(length.is_some(), &|rounding| {
        let done = Cell::new(0_u64);
        let count = |bytes| {
            done.set(done.get() + bytes);
            // A second reading reports no byte twice.
            let fresh = done.get().saturating_sub(reported.get());
            reported.set(reported.get() + fresh);
            progress(fresh);
        };
        let fraction_read = || length.map(|length| done.get() as f64 / length as f64);
        unpack::path(path, &count, &|content| forms::read(content, &fraction_read, options, rounding))
    })
}

/// Whether these first bytes of a file, decoded if they are text, are the signature of a form.
pub fn has_signature(start: &[u8]) -> bool {
    forms::has_signature(Opening { bytes: start, is_whole_file: false })
}

/// Reads vectors that must have `length` numbers each. Unlike a matrix, they may hold NaN and Inf.
pub fn vectors<T: Scalar>(path: &Path, length: usize, vectors: Vectors) -> Result<Vec<T>> {
    unpack::path(path, &|_| (), &|content| parse_vectors(content, length, vectors))
}

fn parse_vectors<T: Scalar>(content: unpack::Content, length: usize, vectors: Vectors) -> Result<Vec<T>> {
    if vectors.is_one() { vector::parse(content, length) } else { dense::parse(content, length, vectors) }
}

#[cfg(any(test, fuzzing))]
pub fn matrix_from_bytes(bytes: &[u8], options: &Options) -> Result<(AnyMatrix, Vec<String>)> {
    summed_before_rounding(true, &|rounding| {
        unpack::stream(&mut &bytes[..], &|content| forms::read(content, &|| None, options, rounding))
    })
}

#[cfg(any(test, fuzzing))]
pub fn vectors_from_bytes<T: Scalar>(mut bytes: &[u8], length: usize, vectors: Vectors) -> Result<Vec<T>> {
    unpack::stream(&mut bytes, &|content| parse_vectors(content, length, vectors))
}

/// Rounding each value to f32 as it is read saves memory, and is right unless there are duplicates. Those show only
/// at the end, so it is tried only on input that can be read a second time.
fn summed_before_rounding(
    can_read_twice: bool,
    read: &dyn Fn(Rounding) -> Result<Outcome>,
) -> Result<(AnyMatrix, Vec<String>)> {
    let mut rounding = if can_read_twice { Rounding::WhenRead } else { Rounding::AfterSumming };
    loop {
        match read(rounding)? {
            Outcome::Read(matrix, notes) => return Ok((matrix, notes)),
            Outcome::RoundedTooEarly => rounding = Rounding::AfterSumming,
        }
    }
}
