//! A matrix as a file lists it: entries in any order, perhaps repeated, perhaps only one triangle.

use itertools::izip;
use num_complex::Complex64;
use rayon::prelude::*;

use super::csr::{self, View};
use super::error::{Axis, Cause, Result};
use crate::matrix::{MAX_DIMENSION, Matrix, Scalar, Symmetry};

/// The most entries in a view. In assembly, a thread passes over the views that lie outside its rows.
const VIEW: usize = 1 << 14;

/// Some entries, as three arrays.
pub struct Piece<T> {
    pub rows: Vec<u32>,
    pub cols: Vec<u32>,
    pub values: Vec<T>,
}

impl<T: Copy> Piece<T> {
    pub fn with_capacity(entries: usize, has_indices: bool) -> Self {
        let indices = || Vec::with_capacity(if has_indices { entries } else { 0 });
        Self { rows: indices(), cols: indices(), values: Vec::with_capacity(entries) }
    }

    pub fn shrunk(mut self) -> Self {
        self.rows.shrink_to_fit();
        self.cols.shrink_to_fit();
        self.values.shrink_to_fit();
        self
    }

    /// How many more entries fit without moving the arrays.
    pub fn room(&self) -> usize {
        self.values.capacity() - self.values.len()
    }

    pub fn extend(&mut self, more: &Self) {
        self.rows.extend(&more.rows);
        self.cols.extend(&more.cols);
        self.values.extend(&more.values);
    }

    fn views(&self, base: u32) -> impl Iterator<Item = View<'_, T>> + Clone {
        let parts = izip!(self.rows.chunks(VIEW), self.cols.chunks(VIEW), self.values.chunks(VIEW));
        parts.map(move |(rows, cols, values)| View { rows, cols, values, base, mirror: None })
    }
}

impl<T> FromIterator<(u32, u32, T)> for Piece<T> {
    fn from_iter<I: IntoIterator<Item = (u32, u32, T)>>(entries: I) -> Self {
        let (rows, cols, values) = entries.into_iter().collect();
        Self { rows, cols, values }
    }
}

pub struct Entries<T> {
    pub pieces: Vec<Piece<T>>,
    /// Every index lies in `base..base + size`.
    pub base: u32,
    pub shape: (usize, usize),
    pub symmetry: Symmetry,
}

impl<T: Scalar> Entries<T> {
    pub fn into_matrix(mut self, transpose: bool, notes: &mut Vec<String>) -> Result<Matrix<T>> {
        if self.symmetry != Symmetry::General && self.shape.0 != self.shape.1 {
            return Err(Cause::NotSquare(self.symmetry.name(), self.shape.0, self.shape.1).into());
        }
        if transpose {
            self.shape = (self.shape.1, self.shape.0);
            self.pieces.iter_mut().for_each(|piece| std::mem::swap(&mut piece.rows, &mut piece.cols));
        }
        if self.symmetry == Symmetry::General
            && self.pieces.len() == 1
            && let Some(Piece { rows, cols, values }) = self.pieces.pop_if(|piece| piece.rows.is_sorted())
        {
            return csr::compress(self.shape, self.base, rows, cols, values, notes);
        }
        let any = |test: fn((&u32, &u32)) -> bool| {
            self.symmetry != Symmetry::General
                && self.pieces.par_iter().any(|piece| piece.rows.iter().zip(&piece.cols).any(test))
        };
        let stored = self.pieces.iter().flat_map(|piece| piece.views(self.base));
        let mirrored = stored.clone().map(|view| view.mirrored(self.symmetry));
        // The left triangle goes first, so that a sorted file gives sorted rows.
        let views = match (any(|(row, col)| row > col), any(|(row, col)| row < col)) {
            (false, false) => stored.collect(),
            (true, false) => stored.chain(mirrored).collect(),
            (false, true) => mirrored.chain(stored).collect(),
            (true, true) => return self.complete(stored.collect(), notes),
        };
        csr::assemble(self.shape, views, notes)
    }

    /// With entries in both triangles, mirrors only those whose image is not there already.
    fn complete<'a>(&'a self, mut stored: Vec<View<'a, T>>, notes: &mut Vec<String>) -> Result<Matrix<T>> {
        let name = self.symmetry.name();
        notes
            .push(format!("the matrix is {name} but both triangles have entries; mirrored only those with no partner"));
        let a = csr::assemble(self.shape, stored.clone(), notes)?;
        let image = |(row, col, value): (usize, usize, T)| match a.csr().get(col, row) {
            None => Some(Ok((col as u32, row as u32, self.symmetry.mirror(value)))),
            Some(&partner) if self.symmetry.agree(value, partner) => None,
            Some(_) => Some(Err(Cause::TrianglesDiffer(name, row + self.base as usize, col + self.base as usize))),
        };
        let missing: Piece<T> = a.entries().filter_map(image).collect::<Result<_, _>>()?;
        if missing.values.is_empty() {
            return Ok(a);
        }
        drop(a);
        let views = stored.drain(..).chain(missing.views(0)).collect();
        csr::assemble(self.shape, views, &mut Vec::new())
    }
}

/// The least and the greatest index of some entries.
#[derive(Clone, Copy)]
pub struct Extent {
    pub least: u32,
    pub last_row: u32,
    pub last_col: u32,
}

impl Extent {
    /// `None` if there are no entries.
    pub fn of<T: Scalar>(pieces: &[Piece<T>]) -> Option<Self> {
        let of_piece = |piece: &Piece<T>| {
            let (rows, cols) = (csr::span(&piece.rows)?, csr::span(&piece.cols)?);
            Some(Self { least: rows.0.min(cols.0), last_row: rows.1, last_col: cols.1 })
        };
        pieces.par_iter().filter_map(of_piece).reduce_with(|a, b| Self {
            least: a.least.min(b.least),
            last_row: a.last_row.max(b.last_row),
            last_col: a.last_col.max(b.last_col),
        })
    }

    pub fn check(self, base: u32, shape: (usize, usize)) -> Result<(), Cause> {
        check_index(self.least.into(), Axis::Row, base, None)?;
        check_index(self.last_row.into(), Axis::Row, base, Some(shape))?;
        check_index(self.last_col.into(), Axis::Col, base, Some(shape)).map(drop)
    }
}

pub fn check_shape(rows: u64, cols: u64) -> Result<(usize, usize), Cause> {
    let check =
        |size, axis| if size < MAX_DIMENSION as u64 { Ok(size as usize) } else { Err(Cause::TooLarge(size, axis)) };
    Ok((check(rows, Axis::Row)?, check(cols, Axis::Col)?))
}

#[inline]
pub fn check_index(index: u64, axis: Axis, base: u32, shape: Option<(usize, usize)>) -> Result<u32, Cause> {
    let count = shape.map_or(MAX_DIMENSION, |(rows, cols)| if axis == Axis::Row { rows } else { cols });
    match shape {
        _ if index.wrapping_sub(base.into()) < count as u64 => Ok(index as u32),
        _ if index < base.into() => Err(Cause::IndexZero),
        Some(_) => Err(Cause::Outside { axis, index, count, base }),
        None => Err(Cause::HugeIndex(axis, index)),
    }
}

/// The nearest `T`. A finite value must stay so, and with `finite` every value must be.
#[inline]
pub fn narrow<T: Scalar>(wide: Complex64, finite: bool) -> Result<T, Cause> {
    let value = T::narrow(wide);
    match wide {
        _ if value.widen().is_finite() => Ok(value),
        _ if wide.is_finite() => {
            Err(Cause::TooLargeForF32(if wide.re.abs() > wide.im.abs() { wide.re } else { wide.im }))
        }
        _ if finite => Err(Cause::NotFinite(if wide.re.is_finite() { wide.im } else { wide.re })),
        _ => Ok(value),
    }
}
