//! The driver's functions, with cudarc's types.
//!
//! cudarc's own functions try `libcuda.so` first, which is also the name of a toolkit's stub. They return an enum, too,
//! so a code that a newer driver has added is undefined behaviour.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::sync::LazyLock;

pub use cudarc::driver::sys::{
    CUcontext, CUdevice, CUdevice_attribute, CUdeviceptr, CUevent, CUevent_flags, CUfunction, CUfunction_attribute,
    CUgraph, CUgraphExec, CUmodule, CUpointer_attribute, CUresult, CUstream, CUstream_flags, CUstreamCaptureMode,
};
use libloading::Library;

// SAFETY: it is NVIDIA's driver, whose initialisers any CUDA program runs.
static DRIVER: LazyLock<Option<Library>> = LazyLock::new(|| unsafe { Library::new("libcuda.so.1") }.ok());

/// A `CUresult` that may be any number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Status(pub c_int);

impl From<CUresult> for Status {
    fn from(known: CUresult) -> Self {
        Self(known as c_int)
    }
}

impl Status {
    pub fn is(self, known: CUresult) -> bool {
        self == known.into()
    }
}

pub fn is_installed() -> bool {
    DRIVER.is_some()
}

/// Declares functions that are looked up at their first call. A missing one returns `CUDA_ERROR_NOT_FOUND`.
macro_rules! driver_functions {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {$(
        #[allow(non_snake_case, clippy::too_many_arguments)]
        pub unsafe fn $name($($argument: $type),*) -> Status {
            // SAFETY: the signature is that of cuda.h, and the library is never unloaded.
            static FUNCTION: LazyLock<Option<unsafe extern "C" fn($($type),*) -> Status>> =
                LazyLock::new(|| Some(*unsafe { DRIVER.as_ref()?.get(stringify!($name)) }.ok()?));
            match *FUNCTION {
                Some(function) => unsafe { function($($argument),*) },
                None => CUresult::CUDA_ERROR_NOT_FOUND.into(),
            }
        }
    )*};
}

driver_functions! {
    cuInit(flags: c_uint);
    cuDriverGetVersion(version: *mut c_int);
    cuGetErrorName(status: Status, name: *mut *const c_char);

    cuDeviceGetCount(count: *mut c_int);
    cuDeviceGet(device: *mut CUdevice, number: c_int);
    cuDeviceGetName(name: *mut c_char, len: c_int, device: CUdevice);
    cuDeviceGetAttribute(value: *mut c_int, attribute: CUdevice_attribute, device: CUdevice);
    cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice);
    cuDevicePrimaryCtxRelease_v2(device: CUdevice);
    cuCtxGetCurrent(context: *mut CUcontext);
    cuCtxPushCurrent_v2(context: CUcontext);
    cuCtxPopCurrent_v2(context: *mut CUcontext);

    cuMemGetInfo_v2(free: *mut usize, total: *mut usize);
    cuMemAlloc_v2(address: *mut CUdeviceptr, bytes: usize);
    cuMemFree_v2(address: CUdeviceptr);
    cuMemHostRegister_v2(pointer: *mut c_void, bytes: usize, flags: c_uint);
    cuMemsetD8Async(address: CUdeviceptr, byte: u8, bytes: usize, stream: CUstream);
    cuMemcpyHtoDAsync_v2(to: CUdeviceptr, from: *const c_void, bytes: usize, stream: CUstream);
    cuMemcpyDtoHAsync_v2(to: *mut c_void, from: CUdeviceptr, bytes: usize, stream: CUstream);
    cuPointerGetAttribute(value: *mut c_void, attribute: CUpointer_attribute, address: CUdeviceptr);
    cuPointerGetAttributes(count: c_uint, attributes: *mut CUpointer_attribute, values: *mut *mut c_void, address: CUdeviceptr);

    cuModuleLoadData(module: *mut CUmodule, image: *const c_void);
    cuModuleUnload(module: CUmodule);
    cuModuleGetFunction(function: *mut CUfunction, module: CUmodule, name: *const c_char);
    cuFuncGetAttribute(value: *mut c_int, attribute: CUfunction_attribute, function: CUfunction);
    cuFuncSetAttribute(function: CUfunction, attribute: CUfunction_attribute, value: c_int);
    cuLaunchKernel(
        function: CUfunction, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint, block_x: c_uint, block_y: c_uint,
        block_z: c_uint, shared_bytes: c_uint, stream: CUstream, arguments: *mut *mut c_void, extra: *mut *mut c_void
    );

    cuStreamCreate(stream: *mut CUstream, flags: c_uint);
    cuStreamDestroy_v2(stream: CUstream);
    cuStreamGetId(stream: CUstream, id: *mut u64);
    cuStreamSynchronize(stream: CUstream);
    cuStreamWaitEvent(stream: CUstream, event: CUevent, flags: c_uint);
    cuEventCreate(event: *mut CUevent, flags: c_uint);
    cuEventDestroy_v2(event: CUevent);
    cuEventRecord(event: CUevent, stream: CUstream);
    cuEventSynchronize(event: CUevent);
    cuEventElapsedTime(milliseconds: *mut f32, start: CUevent, end: CUevent);

    cuStreamIsCapturing(stream: CUstream, status: *mut c_int);
    cuStreamBeginCapture_v2(stream: CUstream, mode: CUstreamCaptureMode);
    cuStreamEndCapture(stream: CUstream, graph: *mut CUgraph);
    cuThreadExchangeStreamCaptureMode(mode: *mut c_int);
    cuGraphDestroy(graph: CUgraph);
    cuGraphInstantiateWithFlags(executable: *mut CUgraphExec, graph: CUgraph, flags: u64);
    cuGraphLaunch(executable: CUgraphExec, stream: CUstream);
    cuGraphExecDestroy(executable: CUgraphExec);
}
