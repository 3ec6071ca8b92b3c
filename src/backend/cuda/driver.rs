//! The CUDA driver: starting it, its contexts, and the one way in which it is called.

use std::ffi::{CStr, c_int};
use std::sync::Arc;
use std::{fmt, ptr};

use super::api::{self, CUdevice_attribute, CUresult, CUstreamCaptureMode, Status};
use super::libraries::Version;
use crate::backend::DeviceError;

/// Calls the driver with a context current, and checks the result. It must stand in an `unsafe` block.
macro_rules! cuda {
    ($context:expr, $function:ident($($argument:expr),*)) => {
        $context.enter(|| {
            $crate::backend::cuda::driver::check(stringify!($function), $crate::backend::cuda::api::$function($($argument),*))
        })
    };
}
pub(super) use cuda;

/// The errors that stick to a context: after one, every call in the process fails.
const FAULTS: [CUresult; 16] = {
    use CUresult::*;
    [
        CUDA_ERROR_ILLEGAL_ADDRESS,
        CUDA_ERROR_MISALIGNED_ADDRESS,
        CUDA_ERROR_INVALID_ADDRESS_SPACE,
        CUDA_ERROR_ILLEGAL_INSTRUCTION,
        CUDA_ERROR_INVALID_PC,
        CUDA_ERROR_HARDWARE_STACK_ERROR,
        CUDA_ERROR_ASSERT,
        CUDA_ERROR_LAUNCH_FAILED,
        CUDA_ERROR_LAUNCH_TIMEOUT,
        CUDA_ERROR_TENSOR_MEMORY_LEAK,
        CUDA_ERROR_ECC_UNCORRECTABLE,
        CUDA_ERROR_CONTAINED,
        CUDA_ERROR_MPS_CLIENT_TERMINATED,
        CUDA_ERROR_EXTERNAL_DEVICE,
        CUDA_ERROR_CONTEXT_IS_DESTROYED,
        CUDA_ERROR_UNKNOWN,
    ]
};

pub(super) fn check(call: &str, status: impl Into<Status>) -> Result<(), DeviceError> {
    let status = status.into();
    if status.is(CUresult::CUDA_SUCCESS) {
        return Ok(());
    }
    let text = format!("{call}: {status}");
    if FAULTS.iter().any(|&fault| status.is(fault)) {
        Err(DeviceError::Fault(text))
    } else if status.is(CUresult::CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES) {
        Err(DeviceError::Unfit(text))
    } else {
        Err(DeviceError::Call(text))
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut name = ptr::null();
        // SAFETY: the driver writes the address of a static string, or leaves it null.
        unsafe {
            api::cuGetErrorName(*self, &mut name);
            if name.is_null() {
                write!(f, "error {}", self.0)
            } else {
                f.write_str(&CStr::from_ptr(name).to_string_lossy())
            }
        }
    }
}

/// A driver that has started.
#[derive(Clone, Copy, Debug)]
pub struct Driver {
    /// The newest CUDA that it supports.
    pub version: Version,
}

/// A GPU as the driver numbers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Card(api::CUdevice);

impl Driver {
    pub fn start() -> Result<Self, DeviceError> {
        let missing = |why: String| Err(DeviceError::Missing(why));
        if !api::is_installed() {
            return missing("no NVIDIA driver was found (libcuda.so.1)".into());
        }
        // SAFETY: it takes only flags.
        let started = unsafe { api::cuInit(0) };
        if started.is(CUresult::CUDA_ERROR_NO_DEVICE) {
            return missing("the NVIDIA driver sees no GPU".into());
        } else if started.is(CUresult::CUDA_ERROR_STUB_LIBRARY) {
            return missing("libcuda.so.1 is a toolkit's stub; take `stubs` out of LD_LIBRARY_PATH".into());
        } else if !started.is(CUresult::CUDA_SUCCESS) {
            return missing(format!("the NVIDIA driver does not start: {started}"));
        }
        let mut number = 0;
        // SAFETY: the driver writes one integer.
        check("cuDriverGetVersion", unsafe { api::cuDriverGetVersion(&mut number) })?;
        let version = Version(number / 1000, number % 1000 / 10, None);
        if version.0 < 12 {
            return missing(format!("the NVIDIA driver supports CUDA {version}; update it to release 525 or later"));
        }
        Ok(Self { version })
    }

    pub fn cards(self) -> Result<Vec<Card>, DeviceError> {
        let mut count = 0;
        // SAFETY: the driver writes one integer.
        check("cuDeviceGetCount", unsafe { api::cuDeviceGetCount(&mut count) })?;
        let card = |number| {
            let mut device = 0;
            // SAFETY: the driver writes one integer.
            check("cuDeviceGet", unsafe { api::cuDeviceGet(&mut device, number) }).map(|()| Card(device))
        };
        (0..count).map(card).collect()
    }

    /// The GPU with this number.
    pub fn card(self, number: usize) -> Result<Card, DeviceError> {
        let cards = self.cards()?;
        let unknown = || format!("there is no cuda:{number}: the driver sees {} GPU(s), counted from 0", cards.len());
        cards.get(number).copied().ok_or_else(|| DeviceError::Missing(unknown()))
    }

    /// The number of the GPU whose memory holds an address.
    pub fn gpu_of(self, address: u64) -> Result<usize, DeviceError> {
        let (mut number, ordinal): (c_int, _) = (0, api::CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
        // SAFETY: the driver writes one integer, and does not follow the address.
        check("cuPointerGetAttribute", unsafe {
            api::cuPointerGetAttribute((&raw mut number).cast(), ordinal, address)
        })?;
        Ok(number as usize)
    }
}

impl Card {
    pub fn name(self) -> Result<String, DeviceError> {
        let mut name = [0_u8; 256];
        // SAFETY: the driver writes at most 255 bytes.
        check("cuDeviceGetName", unsafe { api::cuDeviceGetName(name.as_mut_ptr().cast(), 255, self.0) })?;
        Ok(CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned())
    }

    /// The compute capability as one number: 90 for `sm_90`.
    pub fn architecture(self) -> Result<u32, DeviceError> {
        let major = self.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = self.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        Ok((10 * major + minor) as u32)
    }

    pub(super) fn attribute(self, attribute: CUdevice_attribute) -> Result<usize, DeviceError> {
        let mut value: c_int = 0;
        // SAFETY: the driver writes one integer.
        check("cuDeviceGetAttribute", unsafe { api::cuDeviceGetAttribute(&mut value, attribute, self.0) })?;
        Ok(value as usize)
    }
}

/// A card's primary context: the one that the CUDA runtime, cuSPARSE, `cust` and cudarc use too.
#[derive(Clone)]
pub(super) struct Context(Arc<Retained>);

struct Retained(Card, api::CUcontext);

// SAFETY: a context may be current on any number of threads.
unsafe impl Send for Retained {}
unsafe impl Sync for Retained {}

impl Drop for Retained {
    fn drop(&mut self) {
        // SAFETY: this is the release of our own retain, after all that was made in the context.
        unsafe { api::cuDevicePrimaryCtxRelease_v2(self.0.0) };
    }
}

impl Context {
    pub fn retain(card: Card) -> Result<Self, DeviceError> {
        let mut raw = ptr::null_mut();
        // SAFETY: the driver writes one handle.
        check("cuDevicePrimaryCtxRetain", unsafe { api::cuDevicePrimaryCtxRetain(&mut raw, card.0) })?;
        Ok(Self(Arc::new(Retained(card, raw))))
    }

    pub fn card(&self) -> Card {
        self.0.0
    }

    /// Runs `work` with this context current, and gives the thread its own back.
    pub fn enter<R>(&self, work: impl FnOnce() -> Result<R, DeviceError>) -> Result<R, DeviceError> {
        let mut current = ptr::null_mut();
        // SAFETY: the driver writes one handle. If it does not, the context is pushed.
        unsafe { api::cuCtxGetCurrent(&mut current) };
        if current == self.0.1 {
            return work();
        }
        // SAFETY: the context is retained.
        check("cuCtxPushCurrent", unsafe { api::cuCtxPushCurrent_v2(self.0.1) })?;
        let result = work();
        // SAFETY: the driver writes one handle.
        let popped = check("cuCtxPopCurrent", unsafe { api::cuCtxPopCurrent_v2(&mut ptr::null_mut()) });
        result.and_then(|value| popped.map(|()| value))
    }

    pub fn free_bytes(&self) -> Result<usize, DeviceError> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: the driver writes two sizes.
        unsafe { cuda!(self, cuMemGetInfo_v2(&mut free, &mut total)) }?;
        Ok(free)
    }

    /// Like [`enter`](Self::enter), for cleaning up. A garbage collector may do that while its program captures a
    /// graph, and by default a capture fails at any wait or free, even one that has nothing to do with it.
    pub fn clean_up(&self, work: impl FnOnce() -> Status) {
        let mut mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED as c_int;
        // It fails only after a fault, which the call that met it has reported.
        let _ = self.enter(|| {
            // SAFETY: the driver swaps one integer.
            unsafe { api::cuThreadExchangeStreamCaptureMode(&mut mode) };
            work();
            // SAFETY: as above.
            unsafe { api::cuThreadExchangeStreamCaptureMode(&mut mode) };
            Ok(())
        });
    }
}

/// A handle of the driver's, which keeps its context alive and is freed when dropped.
pub(super) struct Owned<H: Copy> {
    pub context: Context,
    pub raw: H,
    free: unsafe fn(H) -> Status,
}

// SAFETY: the driver's handles belong to a context, not to a thread, and its functions are thread-safe.
unsafe impl<H: Copy> Send for Owned<H> {}
unsafe impl<H: Copy> Sync for Owned<H> {}

impl<H: Copy> Owned<H> {
    /// # Safety
    /// `raw` was made in `context`, nothing else frees it, and `free` is the function that does.
    pub unsafe fn new(context: &Context, raw: H, free: unsafe fn(H) -> Status) -> Self {
        Self { context: context.clone(), raw, free }
    }
}

impl<H: Copy> Drop for Owned<H> {
    fn drop(&mut self) {
        // SAFETY: as promised to `new`.
        self.context.clean_up(|| unsafe { (self.free)(self.raw) });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_error_that_sticks_to_the_context_is_fatal() {
        let fatal = |result: CUresult| check("cuLaunchKernel", result).unwrap_err().is_fatal();
        assert!(fatal(CUresult::CUDA_ERROR_ILLEGAL_ADDRESS) && fatal(CUresult::CUDA_ERROR_MISALIGNED_ADDRESS));
        assert!(!fatal(CUresult::CUDA_ERROR_INVALID_VALUE) && !fatal(CUresult::CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES));
    }
}
