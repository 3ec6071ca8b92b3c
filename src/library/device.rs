//! Products and updates on a caller's own device buffers and streams.

use std::ffi::c_void;

use super::{Error, Number, Op, Operator, operands};
use crate::backend::{Executable, cuda};
use crate::matrix::Vectors;

/// A vector, or the numbers of several, in a GPU's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeviceVector {
    address: u64,
    len: usize,
}

impl DeviceVector {
    /// The `len` numbers that start at a `CUdeviceptr`.
    pub fn new(address: u64, len: usize) -> Self {
        Self { address, len }
    }

    /// Its address, if its numbers lie as a kernel needs them to.
    fn aligned<T>(self) -> Result<u64, Error> {
        let size = size_of::<T>() as u64;
        if self.len > 0 && (self.address == 0 || !self.address.is_multiple_of(size)) {
            return Err(Error::Input(format!("the address {:#x} is null or not a multiple of {size}", self.address)));
        }
        Ok(self.address)
    }
}

pub(super) fn on_gpu<T>(executable: &mut Executable<T>) -> Result<&mut cuda::Executable<T>, Error> {
    match executable {
        Executable::Cuda(executable) => Ok(executable),
        Executable::Cpu(_) => Err(Error::Unsupported("the operator is on the CPU, and takes no device vectors".into())),
    }
}

impl<T: Number> Operator<T> {
    /// Enqueues y = α·A·x + β·y on a `CUstream` or `cudaStream_t`. When β is 0, y is not read.
    ///
    /// It neither allocates nor waits, so a CUDA graph can capture it. An operator's products and updates run in the
    /// order in which they were enqueued, whichever streams they are on. To an operator that was tuned for several
    /// vectors, one is like any other number: see [`enqueue_vectors`](Self::enqueue_vectors).
    ///
    /// # Safety
    /// The stream and the vectors belong to the primary context of the operator's GPU, which is the one that the CUDA
    /// runtime, cudarc and `cust` use. They live until the product has run, and nothing else touches y or writes x
    /// meanwhile. A captured graph runs at no time when other work of this operator does, since it has one
    /// scratch buffer, and not once the operator is being dropped.
    pub unsafe fn enqueue(
        &mut self,
        op: Op,
        alpha: T,
        x: DeviceVector,
        beta: T,
        y: DeviceVector,
        stream: *mut c_void,
    ) -> Result<(), Error> {
        unsafe { self.enqueue_vectors(op, Vectors::ONE, alpha, x, beta, y, stream) }
    }

    /// Like [`enqueue`](Self::enqueue), for any number of vectors, as [`apply_vectors`](Self::apply_vectors) takes them.
    ///
    /// The first call with some vectors may compile and allocate, and then fails if the stream is capturing. It does neither if they
    /// were [prepared](Self::prepare_vectors), or if the operator was tuned for them, and X and Y have no gaps and start
    /// at multiples of 16 bytes.
    ///
    /// # Safety
    /// As for [`enqueue`](Self::enqueue).
    #[expect(clippy::too_many_arguments, reason = "they are those of BLAS")]
    pub unsafe fn enqueue_vectors(
        &mut self,
        op: Op,
        vectors: Vectors,
        alpha: T,
        x: DeviceVector,
        beta: T,
        y: DeviceVector,
        stream: *mut c_void,
    ) -> Result<(), Error> {
        let executable = self.executable(op)?;
        let [x_strides, y_strides] = operands::check(executable.outline(), vectors, x.len, y.len)?;
        let (x, y, size) = (x.aligned::<T>()?, y.aligned::<T>()?, size_of::<T>() as u64);
        if operands::overlap((x / size, x_strides), (y / size, y_strides)) {
            return Err(Error::Input("x and y overlap".into()));
        }
        let executable = on_gpu(executable)?;
        if vectors.count() == 0 {
            return Ok(());
        }
        // SAFETY: the caller promises the stream.
        if !unsafe { executable.prepare_for(stream, vectors, x, y) }.map_err(Error::device)? {
            return Err(Error::Unsupported(format!(
                "the first such product with {vectors} compiles or allocates, and cannot be captured; \
                 prepare it, or run it once, before the capture"
            )));
        }
        // SAFETY: the lengths were checked, and the caller promises the rest.
        unsafe { executable.enqueue(stream, vectors, alpha, x, beta, y) }.map_err(Error::device)
    }

    /// Enqueues an [`update`](Self::update) from values on the device. A CUDA graph can capture it.
    ///
    /// # Safety
    /// As for [`enqueue`](Self::enqueue).
    pub unsafe fn enqueue_update(&mut self, values: DeviceVector, stream: *mut c_void) -> Result<(), Error> {
        self.check_update(values.len)?;
        // SAFETY: the caller promises the rest.
        unsafe { self.enqueue_values(values.aligned::<T>()?, stream) }
    }
}

#[cfg(feature = "cust")]
mod with_cust {
    use cust::memory::{DeviceCopy, DeviceSlice};
    use cust::stream::Stream;

    use super::*;

    fn vector<T: DeviceCopy>(slice: &DeviceSlice<T>) -> DeviceVector {
        DeviceVector::new(slice.as_device_ptr().as_raw(), slice.len())
    }

    impl<T: Number + DeviceCopy> Operator<T> {
        /// [`enqueue`](Self::enqueue) for `cust`'s buffers and streams.
        ///
        /// # Safety
        /// As for [`enqueue`](Self::enqueue): like any launch, the product outlasts the borrows.
        pub unsafe fn enqueue_cust(
            &mut self,
            op: Op,
            alpha: T,
            x: &DeviceSlice<T>,
            beta: T,
            y: &mut DeviceSlice<T>,
            stream: &Stream,
        ) -> Result<(), Error> {
            unsafe { self.enqueue(op, alpha, vector(x), beta, vector(y), stream.as_inner().cast()) }
        }

        /// [`enqueue_update`](Self::enqueue_update) for `cust`'s buffers and streams.
        ///
        /// # Safety
        /// As for [`enqueue`](Self::enqueue).
        pub unsafe fn enqueue_update_cust(&mut self, values: &DeviceSlice<T>, stream: &Stream) -> Result<(), Error> {
            unsafe { self.enqueue_update(vector(values), stream.as_inner().cast()) }
        }
    }
}
