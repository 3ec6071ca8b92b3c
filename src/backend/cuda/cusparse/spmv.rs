//! One of cuSPARSE's products with one vector, set up for one matrix.

use std::ffi::c_int;
use std::ptr;

use super::{Algorithm, Handle, NON_TRANSPOSE, Object, Operands, Raw, data_type};
use crate::backend::DeviceError;
use crate::backend::cuda::formats::DeviceMatrix;
use crate::backend::cuda::memory::Buffer;
use crate::matrix::Scalar;

// These are from the cusparse.h of 12.9.4, which is newer than cudarc's.
const SPMAT_STORAGE: c_int = 2;
const SPMAT_SYMMETRY_TYPE: c_int = 3;
const STORE_LOWER: c_int = 1;
const SYMMETRIC: c_int = 1;
const HERMITIAN: c_int = 2;
const PARAM_BUFFER: c_int = 2;

/// Which of cuSPARSE's functions multiplies.
#[derive(Clone, Copy)]
pub enum Routine {
    /// `cusparseSpMV`.
    Plain { algorithm: Algorithm, preprocess: bool },
    /// `cusparseSpMVOp`, with no epilogue.
    Op { algorithm: c_int },
    /// `cusparseSpMVGeneric`, from the lower triangle.
    Triangle { hermitian: bool },
}

/// A routine with what it has prepared. Fields are dropped in order, so each comes before what it refers to.
enum Setup {
    Plain { algorithm: Algorithm, work: Buffer },
    Op { plan: Object, _descriptor: Object, _work: Buffer },
    Triangle { descriptor: Object, _work: Buffer },
}

/// One routine on one matrix, with descriptors and a work buffer of its own.
pub struct Spmv<'a, T> {
    setup: Setup,
    operands: Operands<'a, T>,
}

/// Calls a function that only newer versions have, with the handle's context current. It must stand in an `unsafe` block.
macro_rules! call_newer {
    ($handle:expr, $function:ident($($argument:expr),*)) => {{
        let function = newer!($handle, $function);
        $handle.call(stringify!($function), |_| function($($argument),*))
    }};
}

/// A function that only newer versions have.
macro_rules! newer {
    ($handle:expr, $function:ident) => {
        $handle.library.newer($handle.library.api.$function, stringify!($function))?
    };
}

impl<'a, T: Scalar> Spmv<'a, T> {
    /// # Safety
    /// x and y are the addresses of vectors for this matrix, which outlive it.
    pub unsafe fn new(
        handle: &'a Handle,
        arrays: DeviceMatrix,
        routine: Routine,
        [x, y]: [u64; 2],
    ) -> Result<Self, DeviceError> {
        let (api, kind) = (&handle.library.api, data_type(T::KIND));
        let vector = |address: u64, len: usize| unsafe {
            let create = |out| (api.cusparseCreateDnVec)(out, len as i64, pointer(address), kind);
            Object::new(&handle.object.context, "cusparseCreateDnVec", create, api.cusparseDestroyDnVec)
        };
        let (x, y) = (vector(x, arrays.cols)?, vector(y, arrays.rows)?);
        let operands = Operands::new(handle, arrays, x, y)?;
        let setup = match routine {
            Routine::Plain { algorithm, preprocess } => operands.set_up_plain(algorithm, preprocess)?,
            Routine::Op { algorithm } => operands.set_up_op(algorithm)?,
            Routine::Triangle { hermitian } => operands.set_up_triangle(hermitian)?,
        };
        Ok(Self { setup, operands })
    }

    /// Gives the products from here on another x and y.
    ///
    /// # Safety
    /// As for [`new`](Self::new).
    pub unsafe fn set_vectors(&self, [x, y]: [u64; 2]) -> Result<(), DeviceError> {
        let (operands, handle) = (&self.operands, self.operands.handle);
        for (vector, address) in [(&operands.x, x), (&operands.y, y)] {
            let set = handle.library.api.cusparseDnVecSetValues;
            handle.call("cusparseDnVecSetValues", |_| unsafe { set(vector.raw, pointer(address)) })?;
        }
        Ok(())
    }

    pub fn enqueue(&self) -> Result<(), DeviceError> {
        let (handle, kind) = (self.operands.handle, data_type(T::KIND));
        let [raw, alpha, a, x, beta, y] = self.operands.pointers();
        // SAFETY: every descriptor and what it points to is alive.
        unsafe {
            match &self.setup {
                Setup::Plain { algorithm, work } => handle.call("cusparseSpMV", |raw| {
                    let multiply = handle.library.api.cusparseSpMV;
                    multiply(raw, NON_TRANSPOSE, alpha, a, x, beta, y, kind, *algorithm, work.pointer())
                }),
                Setup::Op { plan, .. } => call_newer!(handle, cusparseSpMVOp(raw, plan.raw, alpha, beta, x, y, y)),
                Setup::Triangle { descriptor, .. } => {
                    call_newer!(handle, cusparseSpMVGeneric(raw, alpha, a, x, beta, y, y, kind, descriptor.raw))
                }
            }
        }
    }
}

impl<T: Scalar> Operands<'_, T> {
    fn set_up_plain(&self, algorithm: Algorithm, preprocess: bool) -> Result<Setup, DeviceError> {
        let (handle, kind, mut bytes) = (self.handle, data_type(T::KIND), 0);
        let [raw, alpha, a, x, beta, y] = self.pointers();
        // SAFETY: every descriptor is alive, and the work buffer has the size that cuSPARSE asked for.
        unsafe {
            handle.call("cusparseSpMV_bufferSize", |raw| {
                let ask = handle.library.api.cusparseSpMV_bufferSize;
                ask(raw, NON_TRANSPOSE, alpha, a, x, beta, y, kind, algorithm, &mut bytes)
            })?;
            let work = self.work_buffer(bytes)?;
            if preprocess {
                let work = work.pointer();
                call_newer!(
                    handle,
                    cusparseSpMV_preprocess(raw, NON_TRANSPOSE, alpha, a, x, beta, y, kind, algorithm, work)
                )?;
            }
            Ok(Setup::Plain { algorithm, work })
        }
    }

    fn set_up_op(&self, algorithm: c_int) -> Result<Setup, DeviceError> {
        let (handle, kind, mut bytes) = (self.handle, data_type(T::KIND), 0);
        let ([raw, _, a, x, _, y], context) = (self.pointers(), &handle.object.context);
        // SAFETY: as in `set_up_plain`. The version was checked, so the signatures are the declared ones.
        unsafe {
            call_newer!(
                handle,
                cusparseSpMVOp_bufferSize(raw, NON_TRANSPOSE, a, x, y, y, kind, algorithm, &mut bytes)
            )?;
            let work = self.work_buffer(bytes)?;

            let create = newer!(handle, cusparseSpMVOp_createDescr);
            let create = |out| create(raw, out, NON_TRANSPOSE, a, x, y, y, kind, algorithm, work.pointer());
            let destroy = newer!(handle, cusparseSpMVOp_destroyDescr);
            let descriptor = Object::new(context, "cusparseSpMVOp_createDescr", create, destroy)?;

            let create = newer!(handle, cusparseSpMVOp_createPlan);
            let create = |out| create(raw, descriptor.raw, out, ptr::null_mut(), 0);
            let destroy = newer!(handle, cusparseSpMVOp_destroyPlan);
            let plan = Object::new(context, "cusparseSpMVOp_createPlan", create, destroy)?;
            Ok(Setup::Op { plan, _descriptor: descriptor, _work: work })
        }
    }

    fn set_up_triangle(&self, hermitian: bool) -> Result<Setup, DeviceError> {
        let (handle, kind, mut bytes) = (self.handle, data_type(T::KIND), 0);
        let [raw, alpha, a, x, beta, y] = self.pointers();
        let symmetry = if hermitian { HERMITIAN } else { SYMMETRIC };
        // SAFETY: as in `set_up_op`. Each setting is passed with its size.
        unsafe {
            for (attribute, value) in [(SPMAT_STORAGE, STORE_LOWER), (SPMAT_SYMMETRY_TYPE, symmetry)] {
                call_newer!(handle, cusparseSpMatSetAttribute(a, attribute, &value, size_of::<c_int>()))?;
            }
            let (create, destroy) =
                (newer!(handle, cusparseSpMV_createDescr), newer!(handle, cusparseSpMV_destroyDescr));
            let descriptor =
                Object::new(&handle.object.context, "cusparseSpMV_createDescr", |out| create(out), destroy)?;
            let own = descriptor.raw;
            call_newer!(handle, cusparseSpMVGeneric_bufferSize(raw, alpha, a, x, beta, y, y, kind, own, &mut bytes))?;
            let work = self.work_buffer(bytes)?;
            let address = work.pointer();
            call_newer!(
                handle,
                cusparseSpMVDescrSetParam(own, PARAM_BUFFER, (&raw const address).cast(), size_of::<Raw>())
            )?;
            call_newer!(handle, cusparseSpMVGeneric_preprocess(raw, alpha, a, x, beta, y, y, kind, own))?;
            Ok(Setup::Triangle { descriptor, _work: work })
        }
    }
}

fn pointer(address: u64) -> Raw {
    ptr::without_provenance_mut(address as usize)
}
