//! The one path from lines to entries, for every text form, in parallel.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver};

use itertools::Itertools;
use num_complex::Complex64;

use super::entries::{Piece, check_index, narrow};
use super::error::{Axis, Cause, Quote, Result};
use super::fields::{Dialect, Fields};
use super::memory;
use super::text::{LONGEST_PAUSE, Text};
use crate::matrix::{Scalar, Symmetry};

/// A file's count of its entries is believed once one in this many has come.
const EARNEST: u64 = 64;

/// What a field of a line means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    Row,
    Col,
    Real,
    Imag,
    Ignored,
    /// Any number of fields up to the end of the line, ignored.
    Rest,
}

impl Column {
    pub fn name(self) -> &'static str {
        match self {
            Self::Row => "row",
            Self::Col => "column",
            Self::Real => "value",
            Self::Imag => "imaginary part",
            Self::Ignored | Self::Rest => "ignored field",
        }
    }
}

/// What the lines of one file must look like.
pub struct Rules {
    pub dialect: Dialect,
    pub columns: Vec<Column>,
    /// The least index there may be.
    pub base: u32,
    /// The shape, if it and the base are known before the entries are.
    pub shape: Option<(usize, usize)>,
    pub symmetry: Symmetry,
    /// Whether NaN and Inf are refused.
    pub finite: bool,
    /// Reading stops soon after more entries than this.
    pub most: u64,
}

/// The entries of some lines, with their indices as written.
pub struct Body<T> {
    pub pieces: Vec<Piece<T>>,
    pub count: u64,
    lines: u64,
    /// The first line with a value that became 0 in `T`.
    underflow: Option<u64>,
}

impl Rules {
    pub fn new(dialect: Dialect, columns: Vec<Column>) -> Self {
        Self { dialect, columns, base: 0, shape: None, symmetry: Symmetry::General, finite: true, most: u64::MAX }
    }

    /// Parses the rest of `text`.
    pub fn read<T: Scalar>(&self, text: &mut Text, notes: &mut Vec<String>) -> Result<Body<T>> {
        let mut body = Body { pieces: Vec::new(), count: 0, lines: text.line_number() - 1, underflow: None };
        let (mut pause, mut asked) = (0, 0);
        let mut may_join = self.symmetry == Symmetry::General && self.columns.contains(&Column::Row);
        // This thread reads and unpacks, a few chunks ahead of the pool that parses, and takes the results in order.
        rayon::in_place_scope(|scope| {
            let chunks = std::iter::from_fn(|| text.chunk().transpose()).fuse().take_while_inclusive(Result::is_ok);
            let mut tasks = chunks.map(|chunk| {
                let (sender, task) = mpsc::sync_channel(1);
                scope.spawn(move |_| drop(sender.send(chunk.and_then(|chunk| Ok((chunk.len(), self.parse(&chunk)?))))));
                task
            });
            let mut ahead: VecDeque<_> = tasks.by_ref().take(2 * rayon::current_num_threads().min(64) + 4).collect();
            while let Some(task) = ahead.pop_front().filter(|_| body.count <= self.most) {
                let (bytes, more) = wait_for(&task).map_err(|error| error.after(body.lines))?;
                pause = if more.count == 0 { pause + bytes } else { 0 };
                body.append(more);
                if may_join && (self.most / EARNEST..self.most).contains(&body.count) {
                    body.join_if_sorted(self.most as usize);
                    may_join = false;
                }
                if pause > LONGEST_PAUSE {
                    return Err(Cause::LongPause.at(body.lines));
                }
                // Whatever has been read must still fit a second time, as CSR.
                let bytes = body.count as usize * (size_of::<u32>() + size_of::<T>());
                if bytes > asked + memory::TRIFLE {
                    memory::ensure(bytes, || format!("assembling just the first {} entries", body.count))?;
                    asked = bytes;
                }
                ahead.extend(tasks.next());
            }
            Ok(())
        })?;
        if self.dialect.mark == Some(b',') {
            notes.push("took the comma as the decimal mark".into());
        }
        notes.extend(body.underflow.map(|line| format!("values too small for f32 became 0, the first on line {line}")));
        Ok(body)
    }

    /// Parses whole lines, which it counts from 1.
    pub fn parse<T: Scalar>(&self, chunk: &[u8]) -> Result<Body<T>> {
        let has_indices = self.columns.contains(&Column::Row);
        let mut piece = Piece::with_capacity(memchr::memchr_iter(b'\n', chunk).count() + 1, has_indices);
        let (mut fields, mut lines, mut underflow) = (self.dialect.split(chunk), 0, None);
        while !fields.is_done() {
            lines += 1;
            if fields.has_content() {
                let (row, col, wide) = self.entry(&mut fields).map_err(|cause| cause.at(lines))?;
                let value: T = narrow(wide, self.finite).map_err(|cause| cause.at(lines))?;
                if T::KIND.epsilon() > f64::EPSILON && value.is_zero() && wide != Complex64::ZERO {
                    underflow.get_or_insert(lines);
                }
                if has_indices {
                    piece.rows.push(row);
                    piece.cols.push(col);
                }
                piece.values.push(value);
            }
            fields.next_line();
        }
        let count = piece.values.len() as u64;
        Ok(Body { pieces: if count == 0 { Vec::new() } else { vec![piece.shrunk()] }, count, lines, underflow })
    }

    #[inline(always)]
    fn entry(&self, fields: &mut Fields) -> Result<(u32, u32, Complex64), Cause> {
        let (mut row, mut col, mut value) = (0, 1, Complex64::ONE);
        for &column in &self.columns {
            match column {
                Column::Row => row = check_index(fields.index("row")?, Axis::Row, self.base, self.shape)?,
                Column::Col => col = check_index(fields.index("column")?, Axis::Col, self.base, self.shape)?,
                Column::Real => value.re = fields.real("value")?,
                Column::Imag => value.im = fields.real("imaginary part")?,
                Column::Ignored => drop(fields.next()),
                Column::Rest => fields.for_each(drop),
            }
        }
        if !fields.is_at_line_end()
            && let Some(found) = fields.find(|field| !field.is_empty())
        {
            return Err(Cause::Extra { found: Quote::new(found), last: self.columns[self.columns.len() - 1].name() });
        }
        if self.symmetry != Symmetry::General && row == col && !self.symmetry.agree(value, value) {
            return Err(Cause::BadDiagonal(self.symmetry.name()));
        }
        Ok((row, col, value))
    }
}

impl<T: Scalar> Body<T> {
    fn append(&mut self, more: Self) {
        self.underflow = self.underflow.or(more.underflow.map(|line| self.lines + line));
        for piece in more.pieces {
            match self.pieces.last_mut() {
                Some(last) if last.room() >= piece.values.len() => last.extend(&piece),
                _ => self.pieces.push(piece),
            }
        }
        self.count += more.count;
        self.lines += more.lines;
    }

    /// If the entries have come row by row, makes them one piece with room for `all`, which can become CSR in place.
    fn join_if_sorted(&mut self, all: usize) {
        let bytes = all.saturating_mul(2 * size_of::<u32>() + size_of::<T>());
        if self.pieces.iter().flat_map(|piece| &piece.rows).is_sorted() && memory::is_available(bytes) {
            let mut whole = Piece::with_capacity(all, true);
            self.pieces.drain(..).for_each(|piece| whole.extend(&piece));
            self.pieces.push(whole);
        }
    }
}

/// Waits for a task's result. A thread of the pool works meanwhile, since it may be the only one.
fn wait_for<T>(task: &Receiver<T>) -> T {
    loop {
        match task.try_recv() {
            Ok(result) => return result,
            Err(_) if rayon::yield_now() == Some(rayon::Yield::Executed) => {}
            Err(_) => return task.recv().expect("a task ends only after sending"),
        }
    }
}
