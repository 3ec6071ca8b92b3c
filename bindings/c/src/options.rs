//! A caller's options.

use std::ffi::c_char;
use std::time::Duration;

use spmv_tune::{DeviceChoice, Error, Plan, StoredType};

use crate::arguments::{check_reserved, invalid, path, size, unknown};
use crate::types::{self, Order, SPMV_TUNE_BF16, SPMV_TUNE_F16, SPMV_TUNE_F32, Type};

/// Where an operator runs: `SPMV_TUNE_DEVICE_OF_ARRAYS`, `SPMV_TUNE_CPU` or `SPMV_TUNE_CUDA`. Its vectors and its new
/// values lie there too.
pub type Device = i32;
/// The CPU for arrays on the host, and otherwise the GPU that holds them.
pub const SPMV_TUNE_DEVICE_OF_ARRAYS: Device = 0;
pub const SPMV_TUNE_CPU: Device = 1;
/// The GPU with the number `gpu`.
pub const SPMV_TUNE_CUDA: Device = 2;

/// How an operator is made. A switch is on if it is not 0.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Options {
    /// The seconds to search for, for A and for its adjoint each. By default there is no search.
    pub budget: f64,
    /// The path of a plan for A, from `spmv_tune_save_plan` or `spmv-tune tune --plan`. It replaces A's search.
    pub plan: *const c_char,
    /// The same for the adjoint. It turns `adjoint` on.
    pub adjoint_plan: *const c_char,
    /// The `spmv-tune` program of this release, as a path or as a name in `PATH`. A search then runs in a worker
    /// process, where a candidate that faults costs only itself. By default it runs in this process.
    pub worker: *const c_char,
    pub device: Device,
    /// For `SPMV_TUNE_CUDA`, as `cudaSetDevice` counts.
    pub gpu: i32,
    /// For packing, compiling and products on the CPU. By default there is one for each core.
    pub threads: i32,
    /// Switch: allows `SPMV_TUNE_ADJOINT`.
    pub adjoint: i32,
    /// Switch: allows `SPMV_TUNE_TRANSPOSE`. That of a complex matrix gets no search, and keeps a copy on the host.
    pub transpose: i32,
    /// Switch: tunes for the pattern alone, which allows `spmv_tune_update`.
    pub changing_values: i32,
    /// Switch: allows only kernels that give the same bits on every run.
    pub deterministic: i32,
    /// Switch: uses the plans and kernels that the command keeps on disk, and adds to them.
    pub use_cache: i32,
    /// `SPMV_TUNE_F32`, `SPMV_TUNE_F16` or `SPMV_TUNE_BF16` rounds the values to that type. Vectors and sums keep theirs.
    pub stored: Type,
    /// The number of vectors to be fast for, up to 1024. By default it is the plan's, or 1. Any other still works.
    pub vectors: i32,
    /// How those vectors lie.
    pub order: Order,
    /// For later releases. It must be zero.
    pub reserved: [i64; 10],
}

impl Options {
    pub(crate) fn searches(&self) -> bool {
        self.budget > 0.0
    }

    /// # Safety
    /// The strings are null or terminated.
    pub(crate) unsafe fn resolve(&self, arrays_on_gpu: bool) -> Result<spmv_tune::Options, Error> {
        check_reserved(&self.reserved, "the spmv_tune_options")?;
        let budget = Duration::try_from_secs_f64(self.budget)
            .map_err(|_| invalid(format!("budget is {}; it must be a number of seconds, or 0", self.budget)))?;
        let mut options = spmv_tune::Options::default()
            .budget(budget)
            .device(self.device(arrays_on_gpu)?)
            .threads(size(self.threads, "threads")?)
            .adjoint(self.adjoint != 0)
            .any_values(self.changing_values != 0)
            .deterministic(self.deterministic != 0)
            .use_cache(self.use_cache != 0)
            .stored(self.stored()?);
        let order = types::order(self.order)?;
        if self.vectors != 0 {
            options = options.vectors(size(self.vectors, "vectors")?, order);
        }
        if let Some(plan) = unsafe { path(self.plan) } {
            options = options.plan(Plan::load(plan)?);
        }
        if let Some(plan) = unsafe { path(self.adjoint_plan) } {
            options = options.adjoint_plan(Plan::load(plan)?);
        }
        if let Some(program) = unsafe { path(self.worker) } {
            options = options.worker(program, &[]);
        }
        Ok(options)
    }

    fn device(&self, arrays_on_gpu: bool) -> Result<DeviceChoice, Error> {
        match self.device {
            SPMV_TUNE_CUDA => Ok(DeviceChoice::Cuda(size(self.gpu, "gpu")?)),
            _ if self.gpu != 0 => Err(invalid(format!("gpu is {}, but device is not SPMV_TUNE_CUDA", self.gpu))),
            SPMV_TUNE_DEVICE_OF_ARRAYS if arrays_on_gpu => Ok(DeviceChoice::Auto),
            SPMV_TUNE_DEVICE_OF_ARRAYS | SPMV_TUNE_CPU => Ok(DeviceChoice::Cpu),
            other => Err(unknown("device", other, "SPMV_TUNE_DEVICE_OF_ARRAYS, SPMV_TUNE_CPU or SPMV_TUNE_CUDA")),
        }
    }

    fn stored(&self) -> Result<Option<StoredType>, Error> {
        match self.stored {
            0 => Ok(None),
            SPMV_TUNE_F32 => Ok(Some(StoredType::F32)),
            SPMV_TUNE_F16 => Ok(Some(StoredType::F16)),
            SPMV_TUNE_BF16 => Ok(Some(StoredType::Bf16)),
            other => Err(unknown("stored", other, "0, SPMV_TUNE_F32, SPMV_TUNE_F16 or SPMV_TUNE_BF16")),
        }
    }
}
