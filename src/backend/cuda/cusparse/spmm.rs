//! cuSPARSE's product with several vectors, set up for one matrix.

use super::{Handle, NON_TRANSPOSE, Object, Operands, Order, cusparseSpMMAlg_t as Algorithm, data_type};
use crate::backend::DeviceError;
use crate::backend::cuda::dense::Dense;
use crate::backend::cuda::formats::DeviceMatrix;
use crate::backend::cuda::memory::Buffer;
use crate::matrix::{self, Scalar};

/// One algorithm on one matrix, preprocessed, with descriptors and a work buffer of its own.
pub struct Spmm<'a, T> {
    algorithm: Algorithm,
    operands: Operands<'a, T>,
    work: Buffer,
}

impl<'a, T: Scalar> Spmm<'a, T> {
    pub(in crate::backend::cuda) fn new(
        handle: &'a Handle,
        arrays: DeviceMatrix,
        algorithm: Algorithm,
        [x, y]: [&'a Dense; 2],
    ) -> Result<Self, DeviceError> {
        let (api, kind, mut bytes) = (&handle.library.api, data_type(T::KIND), 0);
        let operands = Operands::new(handle, arrays, describe::<T>(handle, x)?, describe::<T>(handle, y)?)?;
        let ([_, alpha, a, x, beta, y], op) = (operands.pointers(), NON_TRANSPOSE);
        // SAFETY: every descriptor is alive.
        handle.call("cusparseSpMM_bufferSize", |raw| unsafe {
            (api.cusparseSpMM_bufferSize)(raw, op, op, alpha, a, x, beta, y, kind, algorithm, &mut bytes)
        })?;
        let work = operands.work_buffer(bytes)?;
        // SAFETY: the work buffer has the size that cuSPARSE asked for.
        let preprocessed = handle.call("cusparseSpMM_preprocess", |raw| unsafe {
            (api.cusparseSpMM_preprocess)(raw, op, op, alpha, a, x, beta, y, kind, algorithm, work.pointer())
        });
        match preprocessed {
            // The step is optional, so an algorithm that has none may still multiply.
            Ok(()) | Err(DeviceError::Unfit(_)) => Ok(Self { algorithm, operands, work }),
            Err(error) => Err(error),
        }
    }

    pub fn enqueue(&self) -> Result<(), DeviceError> {
        let (handle, kind, op) = (self.operands.handle, data_type(T::KIND), NON_TRANSPOSE);
        let ([_, alpha, a, x, beta, y], multiply) = (self.operands.pointers(), handle.library.api.cusparseSpMM);
        // SAFETY: every descriptor and what it points to is alive.
        handle.call("cusparseSpMM", |raw| unsafe {
            multiply(raw, op, op, alpha, a, x, beta, y, kind, self.algorithm, self.work.pointer())
        })
    }
}

fn describe<T: Scalar>(handle: &Handle, dense: &Dense) -> Result<Object, DeviceError> {
    let (api, kind) = (&handle.library.api, data_type(T::KIND));
    let [rows, count, leading] = [dense.rows, dense.vectors.count(), dense.strides.leading].map(|size| size as i64);
    let order = match dense.vectors.order() {
        matrix::Order::Row => Order::CUSPARSE_ORDER_ROW,
        matrix::Order::Column => Order::CUSPARSE_ORDER_COL,
    };
    // SAFETY: the descriptor covers exactly the buffer.
    unsafe {
        let create = |out| (api.cusparseCreateDnMat)(out, rows, count, leading, dense.buffer.pointer(), kind, order);
        Object::new(&handle.object.context, "cusparseCreateDnMat", create, api.cusparseDestroyDnMat)
    }
}
