//! A [`Program`] on the device: its launches, in their order, on any stream.

use std::ptr;
use std::sync::Arc;

use super::Gpu;
use super::api::CUstream;
use super::memory::Buffer;
use super::module::{Kernel, Module, address_of};
use super::stream::{Event, Stream};
use crate::backend::DeviceError;
use crate::codegen::{Argument, Program};
use crate::matrix::Scalar;

/// A GPU has eight hardware queues by default, so more streams would add no concurrency.
const MOST_STREAMS: usize = 8;
/// Room for any program's arguments, so that a launch does not allocate.
const MOST_ARGUMENTS: usize = 16;

/// A program with its compiled source.
#[derive(Clone)]
pub struct Binary {
    pub program: Program,
    pub cubin: Vec<u8>,
}

/// What a launch takes from its caller.
#[derive(Clone, Copy)]
pub(super) struct Operands<T> {
    pub alpha: T,
    pub x: u64,
    pub beta: T,
    pub y: u64,
    /// How many vectors X and Y have, and their leading dimensions.
    pub count: usize,
    pub leading: [u32; 2],
}

pub(super) struct LoadedProgram {
    gpu: Arc<Gpu>,
    arguments: Vec<Argument>,
    sizes: Vec<u32>,
    stages: Vec<Vec<Kernel>>,
    pub data: Arc<Buffer>,
    /// The vectors of one panel, and its scratch in bytes.
    panel: usize,
    scratch_bytes: usize,
    /// The last has room for `panels`. A captured product may still use an earlier one.
    scratches: Vec<Buffer>,
    panels: usize,
    fork: Event,
    /// The streams beside the caller's, each with the event that joins it back.
    extra_streams: Vec<(Stream, Event)>,
    _module: Module,
}

impl LoadedProgram {
    /// `data` holds the arrays of the layout that the program was emitted for. [`reserve`](Self::reserve) must follow.
    pub fn new(gpu: &Arc<Gpu>, binary: &Binary, data: Arc<Buffer>) -> Result<Self, DeviceError> {
        let (context, program) = (&gpu.context, &binary.program);
        assert!(program.arguments.len() <= MOST_ARGUMENTS);
        let module = Module::load(context, &binary.cubin)?;
        let stages = program.stages.iter().map(|stage| stage.iter().map(|launch| module.kernel(launch)).collect());
        let widest = program.stages.iter().map(Vec::len).max().unwrap_or(0).min(MOST_STREAMS);
        let extra_streams = (1..widest).map(|_| Ok((Stream::new(context)?, Event::untimed(context)?)));
        Ok(Self {
            gpu: gpu.clone(),
            arguments: program.arguments.clone(),
            sizes: program.sizes.clone(),
            stages: stages.collect::<Result<_, _>>()?,
            data,
            panel: program.panel,
            scratch_bytes: program.scratch_bytes,
            scratches: Vec::new(),
            panels: 0,
            fork: Event::untimed(context)?,
            extra_streams: extra_streams.collect::<Result<_, DeviceError>>()?,
            _module: module,
        })
    }

    pub fn has_room(&self, count: usize) -> bool {
        count.div_ceil(self.panel) <= self.panels
    }

    /// Makes room for products with so many vectors.
    pub fn reserve(&mut self, count: usize) -> Result<(), DeviceError> {
        if self.has_room(count) {
            return Ok(());
        }
        let needed = count.div_ceil(self.panel);
        let most =
            self.stages.iter().flatten().map(Kernel::most_panels).fold(i32::MAX as usize / self.panel, usize::min);
        if needed > most {
            return Err(DeviceError::Unfit(format!(
                "one launch takes at most {} vectors, not {count}",
                most * self.panel
            )));
        }
        let stream = &self.gpu.copier.stream;
        let allocate = |panels: usize| Buffer::filled(stream, panels * self.scratch_bytes, 0).map(|it| (it, panels));
        // Doubling keeps the earlier ones together smaller than the last.
        let (scratch, panels) = allocate(needed.max(2 * self.panels).min(most)).or_else(|_| allocate(needed))?;
        self.scratches.push(scratch);
        self.panels = panels;
        // The first product may come on another stream.
        stream.synchronize()
    }

    /// Enqueues Y = α·A·X + β·Y after the GPU's other programs. It neither allocates nor waits, so `stream` may be
    /// capturing. Panics unless room was reserved for the vectors.
    ///
    /// # Safety
    /// `T` is the program's scalar, and the operands suit its variant. X and Y are whole, and live until the product
    /// has run. `stream` is a live stream of this context. No captured product of this program runs at the same time.
    pub unsafe fn launch<T: Scalar>(&self, stream: CUstream, operands: &Operands<T>) -> Result<(), DeviceError> {
        let panels = operands.count.div_ceil(self.panel);
        assert!((1..=self.panels).contains(&panels), "room is reserved");
        let (data, scratch) = (self.data.address(), self.scratches[self.scratches.len() - 1].address());
        let count = operands.count as i32;
        let mut arguments = [ptr::null(); MOST_ARGUMENTS];
        for (pointer, argument) in arguments.iter_mut().zip(&self.arguments) {
            *pointer = match argument {
                Argument::Data => address_of(&data),
                Argument::Scratch => address_of(&scratch),
                Argument::X => address_of(&operands.x),
                Argument::Y => address_of(&operands.y),
                Argument::Alpha => address_of(&operands.alpha),
                Argument::Beta => address_of(&operands.beta),
                Argument::Vectors => address_of(&count),
                Argument::XLeading => address_of(&operands.leading[0]),
                Argument::YLeading => address_of(&operands.leading[1]),
                Argument::Sizes => self.sizes.as_ptr().cast(),
            };
        }
        unsafe {
            self.gpu.sequence.append(stream, || {
                self.stages.iter().try_for_each(|stage| self.launch_stage(stream, stage, panels as u32, &arguments))
            })
        }
    }

    /// Spreads a stage's kernels over `stream` and the extra streams, which then join `stream` again.
    unsafe fn launch_stage(
        &self,
        stream: CUstream,
        stage: &[Kernel],
        panels: u32,
        arguments: &[*const std::ffi::c_void],
    ) -> Result<(), DeviceError> {
        let extra = &self.extra_streams[..self.extra_streams.len().min(stage.len().saturating_sub(1))];
        let streams = std::iter::once(stream).chain(extra.iter().map(|(extra, _)| extra.raw()));
        unsafe {
            if !extra.is_empty() {
                self.fork.record(stream)?;
            }
            for (extra, _) in extra {
                self.fork.make_wait(extra.raw())?;
            }
            for (kernel, stream) in stage.iter().zip(streams.cycle()) {
                kernel.launch_panels(stream, panels, arguments)?;
            }
            for (extra, join) in extra {
                join.record(extra.raw())?;
                join.make_wait(stream)?;
            }
        }
        Ok(())
    }
}

impl Drop for LoadedProgram {
    /// A product may still be running on a stream that is not ours.
    fn drop(&mut self) {
        self.gpu.sequence.finish();
    }
}
