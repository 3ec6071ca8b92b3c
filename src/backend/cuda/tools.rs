//! The kernels of `tools.cu`, and the probes of the device that are made of them.

use super::Gpu;
use super::memory::{Buffer, Copier};
use super::module::{Module, address_of};
use super::stream::Stream;
use crate::backend::DeviceError;
use crate::codegen::Launch;
use crate::matrix::{Precision, ScalarKind};

const BLOCK: u32 = 256;
/// Few enough that all blocks are resident together on any GPU, and enough to fill its memory's queues.
const BLOCKS_PER_MULTIPROCESSOR: u32 = 4;

pub(super) struct Tools {
    module: Module,
    grid: u32,
}

pub(super) fn source(scalar: ScalarKind, wide: bool) -> String {
    let index = if wide { "long long" } else { "int" };
    let real = match Precision::from(scalar) {
        Precision::F32 => "float",
        Precision::F64 => "double",
    };
    let parts = if scalar.is_complex() { 2 } else { 1 };
    format!(
        "using INDEX = {index};\nusing REAL = {real};\nconstexpr int PARTS = {parts};\n{}",
        include_str!("tools.cu")
    )
}

impl Tools {
    pub fn new(gpu: &Gpu, scalar: ScalarKind, wide: bool) -> Result<Self, DeviceError> {
        let module = Module::load(&gpu.context, &gpu.nvrtc.compile(&source(scalar, wide))?)?;
        Ok(Self { module, grid: gpu.device.multiprocessors as u32 * BLOCKS_PER_MULTIPROCESSOR })
    }

    /// # Safety
    /// `arguments` are the kernel's, and the arrays among them are whole and live until it has run.
    pub unsafe fn launch<const N: usize>(
        &self,
        stream: &Stream,
        kernel: &str,
        arguments: [u64; N],
    ) -> Result<(), DeviceError> {
        let launch = Launch { kernel: kernel.into(), grid: self.grid, block: BLOCK, shared_bytes: 0 };
        unsafe { self.module.kernel(&launch)?.launch(stream.raw(), &arguments.each_ref().map(address_of)) }
    }

    /// Enqueues `passes` reads of a whole buffer.
    pub fn read(&self, stream: &Stream, buffer: &Buffer, passes: usize) -> Result<(), DeviceError> {
        // SAFETY: the count is the buffer's own, and freeing a buffer waits for the device.
        unsafe { self.launch(stream, "read_all", [buffer.address(), buffer.bytes() as u64 / 16, passes as u64]) }
    }

    /// The share of the next 10 ms for which the GPU works for other processes.
    pub fn share_lost(&self, copier: &Copier) -> Result<f64, DeviceError> {
        const DURATION_NS: u64 = 10_000_000;
        /// The clock ticks at least every 33 µs, and a time slice lasts about 2 ms.
        const JUMP_NS: u64 = 100_000;
        let (result, mut lost) = (Buffer::new(copier.context(), 8)?, [0_u64]);
        let kernel =
            self.module.kernel(&Launch { kernel: "watch_clock".into(), grid: 1, block: 1, shared_bytes: 0 })?;
        // SAFETY: the kernel writes one 64-bit number.
        unsafe {
            kernel.launch(copier.stream.raw(), &[result.address(), DURATION_NS, JUMP_NS].each_ref().map(address_of))
        }?;
        copier.read(&result, &mut lost)?;
        Ok((lost[0] as f64 / DURATION_NS as f64).min(1.0))
    }
}
