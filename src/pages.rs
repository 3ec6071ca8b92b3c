//! Long vectors whose memory is cheap to touch for the first time.

use bytemuck::Zeroable;
use rayon::prelude::*;

/// From this size on, an allocator takes a block straight from the system, whose pages need no clearing.
const FRESH_BYTES: usize = 32 << 20;
/// Clearing fewer is not worth a thread.
const BYTES_PER_THREAD: usize = 128 << 10;

/// An empty vector with room for `len` items. A large one asks for huge pages, as NumPy's arrays do: a fault for every
/// 4 KiB takes longer than packing those bytes.
pub fn with_room<T>(len: usize) -> Vec<T> {
    let items = Vec::with_capacity(len);
    ask_for_huge_pages(&items);
    items
}

/// Like [`with_room`], but full of zeroes. It runs on the current rayon pool.
pub fn zeroed<T: Zeroable + Copy + Send>(len: usize) -> Vec<T> {
    if len.saturating_mul(size_of::<T>()) >= FRESH_BYTES {
        let items = bytemuck::zeroed_vec(len);
        ask_for_huge_pages(&items);
        return items;
    }
    // The allocator would clear these on one thread, and meet all their page faults there.
    let per_thread = BYTES_PER_THREAD / size_of::<T>();
    collect(rayon::iter::repeat_n(T::zeroed(), len).with_min_len(per_thread))
}

/// Collects into a vector from [`with_room`].
pub fn collect<T: Send>(items: impl IndexedParallelIterator<Item = T>) -> Vec<T> {
    let mut all = with_room(items.len());
    items.collect_into_vec(&mut all);
    all
}

#[cfg(target_os = "linux")]
fn ask_for_huge_pages<T>(items: &Vec<T>) {
    const HUGE_PAGE_BYTES: usize = 2 << 20;
    let (start, bytes) = (items.as_ptr().cast::<u8>(), items.capacity() * size_of::<T>());
    let skipped = start.align_offset(HUGE_PAGE_BYTES);
    let whole_pages = bytes.saturating_sub(skipped) / HUGE_PAGE_BYTES;
    if whole_pages > 0 {
        let first = start.wrapping_add(skipped).cast_mut();
        // SAFETY: the pages lie in the vector, and the advice changes no byte. A kernel may ignore it.
        unsafe { libc::madvise(first.cast(), whole_pages * HUGE_PAGE_BYTES, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn ask_for_huge_pages<T>(_: &Vec<T>) {}
