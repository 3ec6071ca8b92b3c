//! The packed arrays of a layout, addressed as one buffer.

use bytemuck::Pod;
use rayon::prelude::*;
use serde::Serialize;

use super::memory::{Reservation, reserve};
use super::refusal::Refusal;
use crate::pages;

/// Every array starts on a cache line, so that a step of 32 lanes touches as few lines as it can.
const ALIGNMENT: usize = 128;
/// A plain pass over so many numbers is worth handing to another thread.
pub(super) const NUMBERS_PER_CHUNK: usize = 1 << 16;

/// One array of a [`Data`]. Arrays compare in the order in which they were added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Array {
    #[serde(skip)]
    index: usize,
    /// Where the array starts in the device's buffer, in bytes.
    pub offset: usize,
    pub bytes: usize,
}

/// An array of unsigned integers of `width` bytes.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Uints {
    pub width: usize,
    pub array: Array,
}

/// The arrays stay apart on the host, so that adding one never moves the others.
#[derive(Clone, Debug)]
pub struct Data {
    /// Each with its contents, in words, which are aligned for any scalar.
    arrays: Vec<(Array, Vec<u64>)>,
    max_bytes: usize,
    /// Whether every table is stored in 32 bits, and every list too unless its items are equal or consecutive. A
    /// precompiled kernel reads no other.
    pub has_plain_tables: bool,
}

impl Default for Data {
    fn default() -> Self {
        Self::with_limit(usize::MAX)
    }
}

impl Data {
    /// It refuses any array that would take it past `max_bytes`.
    pub fn with_limit(max_bytes: usize) -> Self {
        Self { arrays: Vec::new(), max_bytes, has_plain_tables: false }
    }

    /// The size of the device's buffer.
    pub fn bytes(&self) -> usize {
        self.arrays.last().map_or(0, |(last, _)| last.offset + last.bytes)
    }

    /// Where the next array will start.
    pub fn next_offset(&self) -> usize {
        self.bytes().next_multiple_of(ALIGNMENT)
    }

    /// Each array with its offset in the device's buffer. The gaps between them are never read.
    pub fn segments(&self) -> impl Iterator<Item = (usize, &[u8])> {
        self.arrays.iter().map(|&(array, _)| (array.offset, self.get(array)))
    }

    pub fn get<T: Pod>(&self, array: Array) -> &[T] {
        let bytes: &[u8] = bytemuck::cast_slice(&self.arrays[array.index].1);
        bytemuck::cast_slice(&bytes[..array.bytes])
    }

    /// Some arrays, in the order in which they were added.
    pub fn get_several_mut<T: Pod>(&mut self, arrays: &[Array]) -> impl Iterator<Item = &mut [T]> {
        self.arrays.iter_mut().filter(|(array, _)| arrays.contains(array)).map(|(array, words)| {
            let bytes: &mut [u8] = bytemuck::cast_slice_mut(words);
            bytemuck::cast_slice_mut(&mut bytes[..array.bytes])
        })
    }

    /// Adds an array of these items.
    pub fn collect<T: Pod>(&mut self, items: impl ExactSizeIterator<Item = T>) -> Result<Array, Refusal> {
        self.add_with(items.len(), |places| {
            for (place, item) in places.iter_mut().zip(items) {
                *place = item;
            }
        })
    }

    /// Adds an array of what `convert` makes of each item.
    pub fn map<I: Copy + Sync, T: Pod + Send>(
        &mut self,
        items: &[I],
        convert: impl Fn(I) -> T + Sync,
    ) -> Result<Array, Refusal> {
        self.add_with(items.len(), |places| {
            let pairs = places.par_iter_mut().zip(items).with_min_len(NUMBERS_PER_CHUNK);
            pairs.for_each(|(place, &item)| *place = convert(item));
        })
    }

    /// Adds an array of `count` items, which `fill` gets zeroed.
    pub fn add_with<T: Pod>(&mut self, count: usize, fill: impl FnOnce(&mut [T])) -> Result<Array, Refusal> {
        let array = self.declare(count * size_of::<T>())?;
        let (mut contents, _reserved) = self.allocate(&[array])?;
        fill(bytemuck::cast_slice_mut(contents.remove(0)));
        Ok(array)
    }

    /// Gives an array its place in the buffer. It cannot be read before [`Self::allocate`].
    pub(super) fn declare(&mut self, bytes: usize) -> Result<Array, Refusal> {
        let array = Array { index: self.arrays.len(), offset: self.next_offset(), bytes };
        let needed = array.offset + bytes;
        if needed > self.max_bytes {
            return Err(Refusal::TooLarge { needed, available: self.max_bytes });
        }
        self.arrays.push((array, Vec::new()));
        Ok(array)
    }

    /// The zeroed bytes of some arrays, in the order in which they were declared.
    pub(super) fn allocate(&mut self, arrays: &[Array]) -> Result<(Vec<&mut [u8]>, Reservation), Refusal> {
        let reserved = reserve(arrays.iter().map(|array| array.bytes).sum())?;
        for array in arrays {
            self.arrays[array.index].1 = pages::zeroed(array.bytes.div_ceil(size_of::<u64>()));
        }
        Ok((self.get_several_mut(arrays).collect(), reserved))
    }
}

/// The bytes of the narrowest unsigned type that holds `largest`.
pub fn width_of(largest: u64) -> usize {
    (u64::BITS - largest.leading_zeros()).div_ceil(8).next_power_of_two() as usize
}

impl Uints {
    /// Stores the low `width` bytes, which is 1, 2 or 4, of each item less `base`.
    pub fn new(width: usize, items: &[u32], base: u32, data: &mut Data) -> Result<Self, Refusal> {
        let array = match width {
            1 => data.map(items, |item| (item - base) as u8),
            2 => data.map(items, |item| (item - base) as u16),
            _ => data.map(items, |item| item - base),
        }?;
        Ok(Self { width, array })
    }

    pub fn bits(self) -> usize {
        8 * self.width
    }

    pub fn at(&self, data: &Data, index: usize) -> u64 {
        match self.width {
            1 => data.get::<u8>(self.array)[index].into(),
            2 => data.get::<u16>(self.array)[index].into(),
            4 => data.get::<u32>(self.array)[index].into(),
            _ => data.get::<u64>(self.array)[index],
        }
    }
}
