//! Compiled kernels on the device, and their launch.

use std::ffi::{CString, c_int, c_void};
use std::ptr;

use super::api::{self, CUfunction_attribute};
use super::driver::{Context, Owned, cuda};
use crate::backend::DeviceError;
use crate::codegen::Launch;

pub(super) struct Module(Owned<api::CUmodule>);

impl Module {
    pub fn load(context: &Context, cubin: &[u8]) -> Result<Self, DeviceError> {
        let mut raw = ptr::null_mut();
        // SAFETY: a cubin is a whole ELF image, which holds its own length. The handle is then ours.
        unsafe {
            cuda!(context, cuModuleLoadData(&mut raw, cubin.as_ptr().cast()))?;
            Ok(Self(Owned::new(context, raw, api::cuModuleUnload)))
        }
    }

    /// Finds a launch's kernel, and opts in to its shared memory where that passes the default of 48 KiB.
    pub fn kernel(&self, launch: &Launch) -> Result<Kernel, DeviceError> {
        use CUfunction_attribute::{
            CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES as SHARED,
            CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK as THREADS,
        };
        let Launch { ref kernel, grid, block, shared_bytes } = *launch;
        let (context, name) =
            (&self.0.context, CString::new(kernel.as_str()).expect("a kernel's name is an identifier"));
        let (mut function, mut threads, mut allowed) = (ptr::null_mut(), 0, 0);
        // SAFETY: the module is alive, and each call writes one value.
        unsafe {
            cuda!(context, cuModuleGetFunction(&mut function, self.0.raw, name.as_ptr()))?;
            cuda!(context, cuFuncGetAttribute(&mut threads, THREADS, function))?;
            cuda!(context, cuFuncGetAttribute(&mut allowed, SHARED, function))?;
            if shared_bytes > allowed as usize {
                cuda!(context, cuFuncSetAttribute(function, SHARED, shared_bytes as c_int))?;
            }
        }
        if block > threads as u32 {
            return Err(DeviceError::Unfit(format!(
                "the kernel's registers allow {threads} threads a block, not {block}"
            )));
        }
        Ok(Kernel { context: context.clone(), function, grid, block, shared_bytes: shared_bytes as u32 })
    }
}

/// A kernel with the sizes of its launch.
pub(super) struct Kernel {
    context: Context,
    function: api::CUfunction,
    grid: u32,
    block: u32,
    shared_bytes: u32,
}

// SAFETY: a function belongs to its module, not to a thread.
unsafe impl Send for Kernel {}

impl Kernel {
    /// The most panels that one launch can take.
    pub fn most_panels(&self) -> usize {
        (i32::MAX as u32 / self.grid) as usize
    }

    /// # Safety
    /// The module and `stream` are alive. `arguments` point to the kernel's parameters, and the memory that
    /// those name is as large as the kernel expects, and lives until it has run.
    pub unsafe fn launch(&self, stream: api::CUstream, arguments: &[*const c_void]) -> Result<(), DeviceError> {
        unsafe { self.launch_panels(stream, 1, arguments) }
    }

    /// Launches a grid for each panel.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch).
    pub unsafe fn launch_panels(
        &self,
        stream: api::CUstream,
        panels: u32,
        arguments: &[*const c_void],
    ) -> Result<(), DeviceError> {
        let Self { function, grid, block, shared_bytes, .. } = *self;
        // The driver only reads them.
        let (pointers, extra) = (arguments.as_ptr().cast_mut().cast(), ptr::null_mut());
        unsafe {
            cuda!(
                self.context,
                cuLaunchKernel(function, grid * panels, 1, 1, block, 1, 1, shared_bytes, stream, pointers, extra)
            )
        }
    }
}

/// An argument as [`Kernel::launch`] takes it.
pub(super) fn address_of<A>(argument: &A) -> *const c_void {
    ptr::from_ref(argument).cast()
}
