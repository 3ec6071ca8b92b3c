//! The cuSPARSE library: finding it, and its handles and descriptors.

mod spmm;
mod spmv;

use std::ffi::{c_int, c_void};
use std::path::PathBuf;
use std::ptr;
use std::sync::Arc;

use cudarc::cusparse::sys::{
    cudaDataType as DataType, cusparseIndexBase_t as Base, cusparseIndexType_t as IndexType,
    cusparseOperation_t as Operation, cusparseOrder_t as Order, cusparseSpMMAlg_t, cusparseSpMVAlg_t as Algorithm,
    libraryPropertyType,
};

pub(super) use self::spmm::Spmm;
pub(super) use self::spmv::{Routine, Spmv};
use super::driver::Context;
use super::formats::{DeviceMatrix, Format};
use super::libraries::{Version, Wanted, functions};
use super::memory::Buffer;
use super::stream::Stream;
use crate::backend::DeviceError;
use crate::matrix::{Scalar, ScalarKind};

/// CUDA 12 and 13 both ship a cuSPARSE 12.
const WANTED: Wanted = Wanted { title: "cuSPARSE", files: &["libcusparse.so.12"], wheel: "cusparse" };
const FIRST_OF_CUDA_13: Version = Version(12, 6, None);
/// Earlier versions describe a BSR matrix, but do not multiply a vector by it.
const FIRST_WITH_BSR_SPMV: Version = Version(12, 6, Some(3));
/// Earlier versions have experimental forms of it, which take other arguments under the same names.
pub(super) const FIRST_WITH_SPMV_OP: Version = Version(12, 8, Some(1));
pub(super) const FIRST_WITH_SYMMETRIC_SPMV: Version = Version(12, 9, Some(4));
const NON_TRANSPOSE: Operation = Operation::CUSPARSE_OPERATION_NON_TRANSPOSE;

/// A handle, a descriptor or an address on the device.
type Raw = *mut c_void;

functions!(Api {
    cusparseGetProperty(libraryPropertyType, *mut c_int);
    cusparseCreate(*mut Raw);
    cusparseDestroy(Raw);
    cusparseSetStream(Raw, Raw);
    cusparseCreateDnVec(*mut Raw, i64, Raw, DataType);
    cusparseDnVecSetValues(Raw, Raw);
    cusparseDestroyDnVec(Raw);
    cusparseCreateDnMat(*mut Raw, i64, i64, i64, Raw, DataType, Order);
    cusparseDestroyDnMat(Raw);
    cusparseCreateCsr(*mut Raw, i64, i64, i64, Raw, Raw, Raw, IndexType, IndexType, Base, DataType);
    cusparseCreateCoo(*mut Raw, i64, i64, i64, Raw, Raw, Raw, IndexType, Base, DataType);
    cusparseDestroySpMat(Raw);
    cusparseSpMV_bufferSize(Raw, Operation, Raw, Raw, Raw, Raw, Raw, DataType, Algorithm, *mut usize);
    cusparseSpMV(Raw, Operation, Raw, Raw, Raw, Raw, Raw, DataType, Algorithm, Raw);
    cusparseSpMM_bufferSize(Raw, Operation, Operation, Raw, Raw, Raw, Raw, Raw, DataType, cusparseSpMMAlg_t, *mut usize);
    cusparseSpMM_preprocess(Raw, Operation, Operation, Raw, Raw, Raw, Raw, Raw, DataType, cusparseSpMMAlg_t, Raw);
    cusparseSpMM(Raw, Operation, Operation, Raw, Raw, Raw, Raw, Raw, DataType, cusparseSpMMAlg_t, Raw);
} newer {
    cusparseSpMV_preprocess(Raw, Operation, Raw, Raw, Raw, Raw, Raw, DataType, Algorithm, Raw);
    cusparseCreateSlicedEll(*mut Raw, i64, i64, i64, i64, i64, Raw, Raw, Raw, IndexType, IndexType, Base, DataType);
    cusparseCreateBsr(*mut Raw, i64, i64, i64, i64, i64, Raw, Raw, Raw, IndexType, IndexType, Base, DataType, Order);

    cusparseSpMVOp_bufferSize(Raw, Operation, Raw, Raw, Raw, Raw, DataType, c_int, *mut usize);
    cusparseSpMVOp_createDescr(Raw, *mut Raw, Operation, Raw, Raw, Raw, Raw, DataType, c_int, Raw);
    cusparseSpMVOp_destroyDescr(Raw);
    cusparseSpMVOp_createPlan(Raw, Raw, *mut Raw, Raw, usize);
    cusparseSpMVOp_destroyPlan(Raw);
    cusparseSpMVOp(Raw, Raw, Raw, Raw, Raw, Raw, Raw);

    cusparseSpMatSetAttribute(Raw, c_int, *const c_int, usize);
    cusparseSpMV_createDescr(*mut Raw);
    cusparseSpMV_destroyDescr(Raw);
    cusparseSpMVDescrSetParam(Raw, c_int, *const c_void, usize);
    cusparseSpMVGeneric_bufferSize(Raw, Raw, Raw, Raw, Raw, Raw, Raw, DataType, Raw, *mut usize);
    cusparseSpMVGeneric_preprocess(Raw, Raw, Raw, Raw, Raw, Raw, Raw, DataType, Raw);
    cusparseSpMVGeneric(Raw, Raw, Raw, Raw, Raw, Raw, Raw, DataType, Raw);
});

pub struct Cusparse {
    api: Api,
    pub path: PathBuf,
    pub version: Version,
}

impl Cusparse {
    /// Finds a cuSPARSE that works with the driver and the GPU's architecture, if those are known.
    pub fn find(target: Option<(Version, u32)>) -> Result<Self, String> {
        WANTED.find(|path, library| {
            use libraryPropertyType::{MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL};
            let api = Api::bind(library)?;
            let [major, minor, patch] = [MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL].map(|property| {
                let mut value = 0;
                // SAFETY: it writes one integer.
                let status = unsafe { (api.cusparseGetProperty)(property, &mut value) };
                check("cusparseGetProperty", status).map(|()| value).map_err(|error| error.to_string())
            });
            let version = Version(major?, minor?, Some(patch?));
            if version >= FIRST_OF_CUDA_13
                && target.is_some_and(|(driver, architecture)| driver.0 < 13 || architecture < 75)
            {
                return Err(format!("version {version} belongs to CUDA 13, which is too new for this driver or GPU"));
            }
            Ok(Self { api, path: path.into(), version })
        })
    }

    pub(super) fn can_preprocess(&self) -> bool {
        self.api.cusparseSpMV_preprocess.is_some()
    }

    /// Fails unless this version has a routine for this type.
    pub(super) fn check_support(&self, routine: Routine, scalar: ScalarKind) -> Result<(), DeviceError> {
        let first = match routine {
            Routine::Plain { .. } => return Ok(()),
            Routine::Op { .. } if scalar.is_complex() => {
                return Err(DeviceError::Unfit("cusparseSpMVOp takes no complex matrix".into()));
            }
            Routine::Op { .. } => FIRST_WITH_SPMV_OP,
            Routine::Triangle { .. } => FIRST_WITH_SYMMETRIC_SPMV,
        };
        if self.version < first {
            return Err(DeviceError::Unfit(format!(
                "it takes cuSPARSE {first} or later, and this is {}",
                self.version
            )));
        }
        Ok(())
    }

    fn newer<F>(&self, function: Option<F>, what: &str) -> Result<F, DeviceError> {
        function.ok_or_else(|| DeviceError::Unfit(format!("cuSPARSE {} has no {what}", self.version)))
    }
}

fn check(call: &str, status: c_int) -> Result<(), DeviceError> {
    match status {
        0 => Ok(()),
        2 => Err(DeviceError::Call(format!("{call}: out of memory"))),
        4 => Err(DeviceError::Unfit(format!("{call}: not supported on this GPU"))),
        8 | 10 => Err(DeviceError::Unfit(format!("{call}: not supported"))),
        _ => Err(DeviceError::Call(format!("{call}: status {status}"))),
    }
}

/// A handle or a descriptor, destroyed when dropped.
struct Object {
    context: Context,
    raw: Raw,
    destroy: unsafe extern "C" fn(Raw) -> c_int,
}

impl Object {
    /// # Safety
    /// `create` writes an object that `destroy` destroys.
    unsafe fn new(
        context: &Context,
        what: &str,
        create: impl FnOnce(*mut Raw) -> c_int,
        destroy: unsafe extern "C" fn(Raw) -> c_int,
    ) -> Result<Self, DeviceError> {
        let mut raw = ptr::null_mut();
        context.enter(|| check(what, create(&mut raw)))?;
        Ok(Self { context: context.clone(), raw, destroy })
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        // SAFETY: as promised to `new`.
        let _ = self.context.enter(|| check("destroy", unsafe { (self.destroy)(self.raw) }));
    }
}

/// The library at work on one stream.
pub(super) struct Handle {
    library: Arc<Cusparse>,
    object: Object,
}

impl Handle {
    /// The stream must outlive every product of this handle.
    pub fn new(library: &Arc<Cusparse>, stream: &Stream) -> Result<Self, DeviceError> {
        let (api, context) = (&library.api, stream.context());
        // SAFETY: the stream is of the context that is current.
        unsafe {
            let object = Object::new(context, "cusparseCreate", |out| (api.cusparseCreate)(out), api.cusparseDestroy)?;
            context.enter(|| check("cusparseSetStream", (api.cusparseSetStream)(object.raw, stream.raw().cast())))?;
            Ok(Self { library: library.clone(), object })
        }
    }

    /// Makes a call in the handle's context, and checks its status.
    fn call(&self, name: &str, call: impl FnOnce(Raw) -> c_int) -> Result<(), DeviceError> {
        self.object.context.enter(|| check(name, call(self.object.raw)))
    }

    /// # Safety
    /// The arrays outlive the descriptor.
    unsafe fn describe(&self, matrix: &DeviceMatrix, kind: DataType) -> Result<Object, DeviceError> {
        let (library, api, context) = (&self.library, &self.library.api, &self.object.context);
        let [rows, cols, nnz] = [matrix.rows, matrix.cols, matrix.entries].map(|size| size as i64);
        let [starts, columns, values] = [&matrix.starts, &matrix.columns, &matrix.values].map(|array| array.pointer());
        let index = if matrix.wide { IndexType::CUSPARSE_INDEX_64I } else { IndexType::CUSPARSE_INDEX_32I };
        let base = Base::CUSPARSE_INDEX_BASE_ZERO;
        unsafe {
            let new =
                |what, create: &dyn Fn(*mut Raw) -> c_int| Object::new(context, what, create, api.cusparseDestroySpMat);
            match matrix.format {
                Format::Csr => new("cusparseCreateCsr", &|out| {
                    (api.cusparseCreateCsr)(out, rows, cols, nnz, starts, columns, values, index, index, base, kind)
                }),
                Format::Coo => new("cusparseCreateCoo", &|out| {
                    (api.cusparseCreateCoo)(out, rows, cols, nnz, starts, columns, values, index, base, kind)
                }),
                Format::SlicedEll { height, slots } => {
                    let create = library.newer(api.cusparseCreateSlicedEll, "sliced ELL")?;
                    let (height, slots) = (height as i64, slots as i64);
                    new("cusparseCreateSlicedEll", &|out| {
                        create(out, rows, cols, nnz, slots, height, starts, columns, values, index, index, base, kind)
                    })
                }
                Format::Bsr { side } => {
                    let create = api.cusparseCreateBsr.filter(|_| library.version >= FIRST_WITH_BSR_SPMV);
                    let create = library.newer(create, "BSR product")?;
                    let (b, order) = (side as i64, Order::CUSPARSE_ORDER_ROW);
                    let (rows, cols) = (rows / b, cols / b);
                    new("cusparseCreateBsr", &|out| {
                        create(out, rows, cols, nnz, b, b, starts, columns, values, index, index, base, kind, order)
                    })
                }
            }
        }
    }
}

/// cuSPARSE reads α and β as CUDA's vector types, which are aligned to their size.
#[repr(C, align(16))]
struct Aligned<T>(T);

/// What every routine takes.
struct Operands<'a, T> {
    matrix: Object,
    x: Object,
    y: Object,
    /// α and β, which cuSPARSE reads before a call returns.
    scales: [Aligned<T>; 2],
    handle: &'a Handle,
    _arrays: DeviceMatrix,
}

impl<'a, T: Scalar> Operands<'a, T> {
    /// `x` and `y` describe vectors or dense matrices.
    fn new(handle: &'a Handle, arrays: DeviceMatrix, x: Object, y: Object) -> Result<Self, DeviceError> {
        // SAFETY: the arrays are kept below, and dropped after the descriptor.
        let matrix = unsafe { handle.describe(&arrays, data_type(arrays.scalar)) }?;
        Ok(Self { matrix, x, y, scales: [T::one(), T::zero()].map(Aligned), handle, _arrays: arrays })
    }

    /// The handle, α, A, x, β and y.
    fn pointers(&self) -> [Raw; 6] {
        let [alpha, beta] = self.scales.each_ref().map(|number| ptr::from_ref(number).cast_mut().cast());
        [self.handle.object.raw, alpha, self.matrix.raw, self.x.raw, beta, self.y.raw]
    }

    fn work_buffer(&self, bytes: usize) -> Result<Buffer, DeviceError> {
        Buffer::new(&self.handle.object.context, bytes.max(16))
    }
}

fn data_type(scalar: ScalarKind) -> DataType {
    match scalar {
        ScalarKind::F32 => DataType::CUDA_R_32F,
        ScalarKind::F64 => DataType::CUDA_R_64F,
        ScalarKind::C32 => DataType::CUDA_C_32F,
        ScalarKind::C64 => DataType::CUDA_C_64F,
    }
}
