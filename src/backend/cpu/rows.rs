//! A y that several threads write, each its own rows.

use std::marker::PhantomData;
use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Rows<'a, T> {
    start: *mut T,
    len: usize,
    borrowed: PhantomData<&'a ()>,
}

// SAFETY: it stands for a `&mut [T]`, of which each thread takes other parts.
unsafe impl<T: Send> Sync for Rows<'_, T> {}

impl<'a, T> Rows<'a, T> {
    pub fn new(y: &'a mut [T]) -> Self {
        Self { start: y.as_mut_ptr(), len: y.len(), borrowed: PhantomData }
    }

    /// # Safety
    /// Nothing else touches these rows while the result is in use.
    #[inline(always)]
    pub unsafe fn part(self, rows: Range<usize>) -> &'a mut [T] {
        assert!(rows.start <= rows.end && rows.end <= self.len);
        // SAFETY: the rows lie inside y, and the caller vouches for the rest.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(rows.start), rows.end - rows.start) }
    }
}
