//! Descriptors: small integers that say where things are. One that follows a formula takes no memory and no load.

use std::ops::Range;

use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

use super::data::{Data, NUMBERS_PER_CHUNK, Uints, width_of};
use super::memory::{reserve_items, split};
use super::refusal::Refusal;
use crate::pages;

/// A `u32` for each index.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Table {
    /// `base + (i % period) · inner + (i / period) · outer`, wrapping: constant, linear or periodic.
    /// The last index may be an exception, given as `(index, value)`, since a last piece is often short.
    Formula { base: u32, period: u32, inner: u32, outer: u32, last: Option<(u32, u32)> },
    /// `base` plus an offset of the narrowest type.
    Stored { base: u32, offsets: Uints },
}

/// A `u32` for each item of each group. A [`Table`] of starts says which items a group has.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum List {
    /// Item `k` of group `g` is `base[g] + k · stride`.
    Strided { base: Table, stride: u32 },
    /// A group's first item is `head[g]`, its last is `tail[g]`, and those between are 0.
    Ends { head: Table, tail: Table },
    /// Item `k` of group `g` is `base[g] + offsets[starts[g] + k]`.
    Offsets { base: Table, offsets: Table },
}

/// Where each of some groups starts, and where the last ends. `what` names the items if there are too many.
pub fn starts_of(counts: impl ExactSizeIterator<Item = usize>, what: &'static str) -> Result<Vec<u32>, Refusal> {
    let _reserved = reserve_items::<u32>(counts.len() + 1)?;
    let (mut starts, mut end) = (Vec::with_capacity(counts.len() + 1), 0);
    starts.push(0);
    for count in counts {
        end += count;
        starts.push(i32::try_from(end).map_err(|_| Refusal::TooMany { what })?.cast_unsigned());
    }
    Ok(starts)
}

/// The least value, and how far above it the greatest lies.
fn span(values: &[u32]) -> (u32, u32) {
    let (none, widen) = ((u32::MAX, 0), |a: (u32, u32), b: (u32, u32)| (a.0.min(b.0), a.1.max(b.1)));
    let ends_of = |chunk: &[u32]| chunk.iter().map(|&value| (value, value)).fold(none, widen);
    let (least, greatest) = values.par_chunks(NUMBERS_PER_CHUNK).map(ends_of).reduce(|| none, widen);
    (least.min(greatest), greatest.saturating_sub(least))
}

impl Table {
    pub fn fit(values: &[u32], data: &mut Data) -> Result<Self, Refusal> {
        if data.has_plain_tables {
            return Ok(Self::Stored { base: 0, offsets: Uints::new(size_of::<u32>(), values, 0, data)? });
        }
        if let Some(formula) = Self::formula(values) {
            return Ok(formula);
        }
        let (base, spread) = span(values);
        let offsets = Uints::new(width_of(spread.into()), values, base, data)?;
        Ok(Self::Stored { base, offsets })
    }

    fn formula(values: &[u32]) -> Option<Self> {
        let Some((&last, rest @ &[base, ..])) = values.split_last() else {
            let base = values.first().copied().unwrap_or(0);
            return Some(Self::Formula { base, period: 1, inner: 0, outer: 0, last: None });
        };
        let slope = values[1].wrapping_sub(base);
        let bend = (0u32..).zip(rest).find(|&(i, &value)| value != base.wrapping_add(i.wrapping_mul(slope)));
        let (period, inner, outer) = bend.map_or((1, 0, slope), |(i, value)| (i, slope, value.wrapping_sub(base)));
        let at = |i| periodic(base, period, inner, outer, i);
        let end = rest.len() as u32;
        let last = (at(end) != last).then_some((end, last));
        (0..).zip(rest).all(|(i, &value)| value == at(i)).then_some(Self::Formula { base, period, inner, outer, last })
    }

    pub fn at(&self, data: &Data, index: usize) -> u32 {
        match *self {
            Self::Formula { last: Some((end, value)), .. } if index == end as usize => value,
            Self::Formula { base, period, inner, outer, .. } => periodic(base, period, inner, outer, index as u32),
            Self::Stored { base, offsets } => base + offsets.at(data, index) as u32,
        }
    }

    /// Reads a table of starts: from entry `index` to the next.
    pub fn range(&self, data: &Data, index: usize) -> Range<usize> {
        self.at(data, index) as usize..self.at(data, index + 1) as usize
    }
}

fn periodic(base: u32, period: u32, inner: u32, outer: u32, i: u32) -> u32 {
    base.wrapping_add((i % period).wrapping_mul(inner)).wrapping_add((i / period).wrapping_mul(outer))
}

impl List {
    /// `item` gives an item by its group and its place there.
    pub fn fit(starts: &[u32], item: impl Fn(usize, usize) -> u32 + Sync, data: &mut Data) -> Result<Self, Refusal> {
        let (count, item) = (starts.len() - 1, &item);
        // No form holds more than four numbers for a group at once.
        let _groups = reserve_items::<[u32; 4]>(count)?;
        let groups = || (0..count).into_par_iter();
        let items = |group: usize| (0..(starts[group + 1] - starts[group]) as usize).map(move |k| item(group, k));
        let firsts = || groups().map(|group| items(group).next().unwrap_or(0)).collect::<Vec<_>>();

        let strides = |group| items(group).tuple_windows().map(|(a, b): (u32, u32)| b.wrapping_sub(a));
        let stride = (0..count).find_map(|group| strides(group).next()).unwrap_or(0);
        let is_allowed = !data.has_plain_tables || stride <= 1;
        if is_allowed && groups().all(|group| strides(group).all(|other| other == stride)) {
            return Ok(Self::Strided { base: Table::fit(&firsts(), data)?, stride });
        }

        let between_ends = |group| items(group).skip(1).rev().skip(1);
        if !data.has_plain_tables && groups().all(|group| between_ends(group).all(|item| item == 0)) {
            let lasts: Vec<_> = groups().map(|group| items(group).next_back().unwrap_or(0)).collect();
            return Ok(Self::Ends { head: Table::fit(&firsts(), data)?, tail: Table::fit(&lasts, data)? });
        }

        let mut bases = vec![0; count];
        if !data.has_plain_tables {
            let spans: Vec<_> = groups().map(|group| items(group).minmax().into_option()).collect();
            let widest = spans.iter().flatten().map(|(least, most)| most - least).max().unwrap_or(0);
            let ends = spans.iter().flatten().flat_map(|&(least, most)| [least, most]);
            let whole = ends.minmax().into_option().map_or(0, |(least, most)| most - least);
            // A base for each group costs a load, so it is used only if it makes the offsets narrower.
            if width_of(widest.into()) < width_of(whole.into()) {
                bases = spans.iter().map(|span| span.map_or(0, |(least, _)| least)).collect();
            }
        }
        let reserved = (reserve_items::<u32>(starts[count] as usize)?, reserve_items::<&[u32]>(count)?);
        let mut offsets = pages::zeroed(starts[count] as usize);
        let places = split(&mut offsets, starts.windows(2).map(|ends| (ends[1] - ends[0]) as usize));
        places.into_par_iter().zip(&bases).enumerate().for_each(|(group, (places, base))| {
            for (place, item) in places.iter_mut().zip(items(group)) {
                *place = item - base;
            }
        });
        drop(reserved);
        Ok(Self::Offsets { base: Table::fit(&bases, data)?, offsets: Table::fit(&offsets, data)? })
    }

    /// The items of one group.
    pub fn of<'a>(&'a self, data: &'a Data, starts: &Table, group: usize) -> impl Iterator<Item = u32> + use<'a> {
        let items = starts.range(data, group);
        let (Self::Strided { base, .. } | Self::Ends { head: base, .. } | Self::Offsets { base, .. }) = self;
        let base = base.at(data, group);
        items.clone().map(move |item| match self {
            Self::Strided { stride, .. } => base.wrapping_add(stride.wrapping_mul((item - items.start) as u32)),
            Self::Ends { .. } if item == items.start => base,
            Self::Ends { tail, .. } if item + 1 == items.end => tail.at(data, group),
            Self::Ends { .. } => 0,
            Self::Offsets { offsets, .. } => base + offsets.at(data, item),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The bytes that a table of these values takes, after checking that it gives them back.
    fn table_bytes(values: &[u32]) -> usize {
        let mut data = Data::default();
        let table = Table::fit(values, &mut data).unwrap();
        assert_eq!((0..values.len()).map(|i| table.at(&data, i)).collect_vec(), values);
        data.bytes()
    }

    #[test]
    fn constant_linear_and_periodic_tables_take_no_memory() {
        let formulas: [&[u32]; 6] =
            [&[], &[7, 7, 7, 7], &[9, 6, 3, 0], &[0, 32, 64, 96, 100], &[0, 0, 0, 1, 1, 1, 2], &[5, 6, 7, 5, 6, 7, 5]];
        assert_eq!(formulas.map(table_bytes), [0; 6]);
    }

    #[test]
    fn other_tables_take_the_narrowest_type() {
        assert_eq!(table_bytes(&[1000, 1255, 1003, 1001, 1001]), 5);
        assert_eq!(table_bytes(&[1000, 1256, 1003, 1001, 1001]), 10);
        assert_eq!(table_bytes(&[0, 65536, 3, 1, 1]), 20);
    }

    #[test]
    fn a_list_takes_the_cheapest_form_that_gives_it_back() {
        let fit = |items: [u32; 7]| {
            let (mut data, starts) = (Data::default(), [0, 4, 4, 7]);
            let (list, starts) = (
                List::fit(&starts, |group, k| items[starts[group] as usize + k], &mut data).unwrap(),
                Table::fit(&starts, &mut data).unwrap(),
            );
            assert_eq!((0..3).flat_map(|group| list.of(&data, &starts, group)).collect_vec(), items);
            list
        };
        assert!(matches!(fit([3, 4, 5, 6, 90, 91, 92]), List::Strided { stride: 1, .. }));
        assert!(matches!(fit([11, 0, 0, 19, 27, 0, 0]), List::Ends { .. }));
        let List::Offsets { offsets: Table::Stored { offsets, .. }, .. } = fit([3, 9, 4, 1, 70_009, 70_000, 70_002])
        else {
            panic!("irregular items are stored");
        };
        assert_eq!(offsets.width, 1);
    }
}
