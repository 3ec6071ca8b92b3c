//! Runs: the pieces of rows that every division cuts, orders or groups.

use std::borrow::Cow;
use std::ops::Range;

use rayon::prelude::*;

use super::memory::reserve_items;
use super::refusal::Refusal;
use crate::pages;

/// Consecutive [`Entries`] of one row. Their columns rise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::Zeroable)]
pub struct Run {
    pub row: u32,
    pub len: u32,
    start: usize,
}

/// So many runs are worth handing to another thread.
pub const RUNS_PER_CHUNK: usize = 1 << 15;

/// The `start` of a run that takes room but holds nothing.
const PADDING: usize = usize::MAX;

impl Run {
    pub fn new(row: u32, entries: Range<usize>) -> Self {
        Self { row, len: entries.len() as u32, start: entries.start }
    }

    /// A run for each row.
    pub fn rows(offsets: &[usize]) -> Result<Vec<Self>, Refusal> {
        let _reserved = reserve_items::<Self>(offsets.len())?;
        let rows = offsets.par_windows(2).with_min_len(RUNS_PER_CHUNK).enumerate();
        Ok(pages::collect(rows.map(|(row, ends)| Self::new(row as u32, ends[0]..ends[1]))))
    }

    /// A masked row. It borrows a neighbour's number, which keeps the table of rows narrow.
    pub fn padding(row: u32, len: u32) -> Self {
        Self { row, len, start: PADDING }
    }

    pub fn is_padding(&self) -> bool {
        self.start == PADDING
    }

    pub fn entries(&self) -> Range<usize> {
        if self.is_padding() { 0..0 } else { self.start..self.start + self.len as usize }
    }

    /// Cuts off the first `len` entries, or all if there are fewer.
    pub fn take(&mut self, len: u32) -> Self {
        let front = Self { len: len.min(self.len), ..*self };
        self.len -= front.len;
        self.start = self.start.saturating_add(front.len as usize);
        front
    }
}

/// The entries that runs point into: the matrix's own, or a copy that a node has reordered or renumbered.
#[derive(Debug)]
pub struct Entries<'a> {
    pub cols: Cow<'a, [u32]>,
    /// Where each entry of a copy lies in the matrix.
    origins: Option<Vec<usize>>,
}

impl<'a> Entries<'a> {
    pub fn new(cols: impl Into<Cow<'a, [u32]>>) -> Self {
        Self { cols: cols.into(), origins: None }
    }

    pub fn copy(cols: Vec<u32>, origins: Vec<usize>) -> Self {
        Self { cols: cols.into(), origins: Some(origins) }
    }

    pub fn origin(&self, entry: usize) -> usize {
        self.origins.as_ref().map_or(entry, |origins| origins[entry])
    }

    pub fn cols_of(&self, run: &Run) -> &[u32] {
        &self.cols[run.entries()]
    }

    /// Like [`Self::span`], for the runs of a whole part.
    pub fn wide_span(&self, runs: &[Run]) -> Range<u32> {
        let spans = runs.par_chunks(RUNS_PER_CHUNK).map(|runs| self.span(runs)).filter(|span| !span.is_empty());
        spans.reduce_with(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0)
    }

    /// From the least column of these runs to one past the greatest.
    pub fn span(&self, runs: &[Run]) -> Range<u32> {
        let ends = runs.iter().map(|run| self.cols_of(run)).filter_map(|cols| Some((*cols.first()?, *cols.last()?)));
        ends.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).map_or(0..0, |(least, greatest)| least..greatest + 1)
    }
}

/// The length of some runs together, with their padding.
pub fn total_len(runs: &[Run]) -> usize {
    runs.iter().map(|run| run.len as usize).sum()
}

/// Points each run at its place in a copy that holds these runs' entries, one run after another.
pub fn repoint(runs: &mut [Run]) {
    let mut start = 0;
    for run in runs.iter_mut().filter(|run| !run.is_padding()) {
        run.start = start;
        start += run.len as usize;
    }
}

#[cfg(test)]
pub fn of_lengths(lengths: &[u32]) -> Vec<Run> {
    let mut runs: Vec<Run> = (0..).zip(lengths).map(|(row, &len)| Run { row, len, start: 0 }).collect();
    repoint(&mut runs);
    runs
}
