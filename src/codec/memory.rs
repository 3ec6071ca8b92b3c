//! Checks the host's free memory before placing or packing allocates.
//!
//! The counts are the whole process's, since several layouts may be made at once from the same memory. Nothing counts
//! what is freed: the host's own figure shows that.

use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::refusal::Refusal;
use crate::pages;

/// Small reservations add up to this before they are checked.
const BYTES_PER_CHECK: usize = 32 << 20;
/// What must stay free: the bytes until the next check, and as many for what the allocator adds to them.
const SPARE_BYTES: usize = 2 * BYTES_PER_CHECK;
/// Asking the host takes about a millisecond. While its answer leaves plenty, it is used for this long.
const ANSWER_LASTS: Duration = Duration::from_millis(200);

/// The bytes of all reservations that have not been dropped.
static RESERVED: AtomicUsize = AtomicUsize::new(0);
static SINCE_CHECK: AtomicUsize = AtomicUsize::new(0);
/// When the host was last asked, and half of what was then free, less all that has been reserved since.
static LAST_ANSWER: Mutex<Option<(Instant, usize)>> = Mutex::new(None);

/// Memory that is about to be taken. Keep it until that memory is allocated and written, and the host counts it.
#[must_use]
pub struct Reservation(usize);

pub fn reserve(bytes: usize) -> Result<Reservation, Refusal> {
    // No host has so much, and the sums below cannot overflow.
    let bytes = bytes.min(usize::MAX >> 12);
    let reserved = RESERVED.fetch_add(bytes, Relaxed) + bytes;
    let reservation = Reservation(bytes);
    if SINCE_CHECK.fetch_add(bytes, Relaxed) + bytes >= BYTES_PER_CHECK {
        check(reserved + SPARE_BYTES, SINCE_CHECK.swap(0, Relaxed))?;
    }
    Ok(reservation)
}

fn check(needed: usize, since_check: usize) -> Result<(), Refusal> {
    let last_answer = || LAST_ANSWER.lock().expect("no holder of this lock panics");
    if let Some((asked, left)) = &mut *last_answer() {
        *left = left.saturating_sub(since_check);
        if needed <= *left && asked.elapsed() < ANSWER_LASTS {
            return Ok(());
        }
    }
    let available = crate::host::free_bytes();
    *last_answer() = Some((Instant::now(), (available / 2).saturating_sub(needed)));
    if needed > available { Err(Refusal::TooLarge { needed, available }) } else { Ok(()) }
}

/// Reserves for a vector whose length is known in advance.
pub fn reserve_items<T>(count: usize) -> Result<Reservation, Refusal> {
    reserve(count.saturating_mul(size_of::<T>()))
}

/// Reserves for a vector that grows to at most `count` items. While it doubles, it has both its buffers.
pub fn reserve_growing<T>(count: usize) -> Result<Reservation, Refusal> {
    reserve_items::<T>(count.saturating_mul(3))
}

/// Adds to a vector whose final length is not known, and reserves whenever it must grow.
#[inline]
pub fn push<T>(items: &mut Vec<T>, item: T) -> Result<(), Refusal> {
    if items.len() == items.capacity() {
        let more = items.len().max(1);
        let _reserved = reserve_items::<T>(items.len() + more)?;
        items.reserve_exact(more);
    }
    items.push(item);
    Ok(())
}

/// Joins vectors that were filled in parallel.
pub fn concat<T>(mut pieces: Vec<Vec<T>>) -> Result<Vec<T>, Refusal> {
    if pieces.len() == 1 {
        return Ok(pieces.remove(0));
    }
    let count = pieces.iter().map(Vec::len).sum();
    let _reserved = reserve_items::<T>(count)?;
    let mut all = Vec::with_capacity(count);
    for piece in pieces {
        all.extend(piece);
    }
    Ok(all)
}

/// Like [`concat`], for so many plain items that all threads should copy them.
pub fn par_concat<T: Zeroable + Copy + Send + Sync>(pieces: Vec<Vec<T>>) -> Result<Vec<T>, Refusal> {
    let count = pieces.iter().map(Vec::len).sum();
    let _reserved = reserve_items::<T>(count)?;
    let mut all = pages::zeroed(count);
    let places = split(&mut all, pieces.iter().map(Vec::len));
    places.into_par_iter().zip(pieces).for_each(|(place, piece)| place.copy_from_slice(&piece));
    Ok(all)
}

/// Cuts `items` into pieces of these lengths, for several threads to fill.
pub fn split<T>(mut items: &mut [T], lens: impl Iterator<Item = usize>) -> Vec<&mut [T]> {
    lens.map(|len| items.split_off_mut(..len).expect("the lengths fit the items")).collect()
}

impl Drop for Reservation {
    fn drop(&mut self) {
        RESERVED.fetch_sub(self.0, Relaxed);
    }
}
