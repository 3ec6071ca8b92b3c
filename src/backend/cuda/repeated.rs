//! The baseline that multiplies several vectors one by one.

use std::rc::Rc;

use super::GpuTestbed;
use super::cusparse::Spmv;
use super::dense::Dense;
use super::timed::Work;
use crate::backend::DeviceError;
use crate::matrix::Scalar;

/// One of cuSPARSE's products for each vector. It works on column-major copies of X and Y, and the copying is not timed.
pub(super) struct Repeated<'a, T> {
    /// It refers to the copies, so it is dropped first.
    spmv: Spmv<'a, T>,
    copies: Rc<[Dense; 2]>,
}

impl<'a, T: Scalar> Repeated<'a, T> {
    /// # Safety
    /// `copies` are an X and a Y for the matrix of `spmv`.
    pub unsafe fn new(spmv: Spmv<'a, T>, copies: Rc<[Dense; 2]>) -> Self {
        Self { spmv, copies }
    }

    pub fn enqueue_first(&self, count: usize) -> Result<(), DeviceError> {
        for vector in 0..count.min(self.copies[0].vectors.count()) {
            // SAFETY: as promised to `new`.
            unsafe { self.spmv.set_vectors(self.copies.each_ref().map(|copy| copy.address_of_vector::<T>(vector))) }?;
            self.spmv.enqueue()?;
        }
        Ok(())
    }
}

impl<T: Scalar> Work<T> for Repeated<'_, T> {
    fn enqueue_on(&self, testbed: &GpuTestbed<T>) -> Result<(), DeviceError> {
        self.enqueue_first(testbed.vectors.count())
    }

    fn enqueue_for_check(&self, testbed: &GpuTestbed<T>) -> Result<(), DeviceError> {
        let ([x, y], tools, stream) = (&*self.copies, testbed.tools()?, testbed.stream());
        x.copy_from(tools, stream, &testbed.x)?;
        y.copy_from(tools, stream, &testbed.y)?;
        self.enqueue_on(testbed)?;
        testbed.y.copy_from(tools, stream, y)
    }
}
