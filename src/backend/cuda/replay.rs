//! A [`Program`] on the device: its launches, in their order, on any stream.

use std::iter;
use std::sync::Arc;

use bytemuck::bytes_of;
use cudarc::driver::sys::CUstream;

use super::driver::Context;
use super::memory::{Buffer, Queue};
use super::module::{Module, Prepared};
use super::stream::{Event, Stream};
use crate::backend::DeviceError;
use crate::codegen::Program;
use crate::matrix::Scalar;

/// A GPU has eight hardware queues by default, so more streams would add no concurrency.
const MOST_STREAMS: usize = 8;

/// A program with its compiled source.
#[derive(Clone)]
pub struct Binary {
    pub program: Program,
    pub cubin: Vec<u8>,
}

pub(super) struct Replay {
    context: Context,
    stages: Vec<Vec<Prepared>>,
    data: Arc<Buffer>,
    scratch: Buffer,
    fork: Event,
    /// The streams beside the caller's, each with the event that joins it back.
    sides: Vec<(Stream, Event)>,
    _module: Module,
}

impl Replay {
    /// `data` holds the arrays of the layout that the program was emitted for.
    pub fn new(queue: &Queue, binary: &Binary, data: Arc<Buffer>) -> Result<Self, DeviceError> {
        let (context, program) = (queue.context(), &binary.program);
        let module = Module::load(context, &binary.cubin)?;
        let stages = program.stages.iter().map(|stage| stage.iter().map(|launch| module.prepare(launch)).collect());
        let widest = program.stages.iter().map(Vec::len).max().unwrap_or(0).min(MOST_STREAMS);
        let sides = (1..widest).map(|_| Ok((Stream::new(context)?, Event::untimed(context)?)));
        let replay = Self {
            context: context.clone(),
            stages: stages.collect::<Result<_, _>>()?,
            data,
            scratch: Buffer::filled(&queue.stream, program.scratch_bytes, 0)?,
            fork: Event::untimed(context)?,
            sides: sides.collect::<Result<_, DeviceError>>()?,
            _module: module,
        };
        // The first product may come on another stream.
        queue.stream.synchronize()?;
        Ok(replay)
    }

    /// Enqueues y = α·A·x + β·y. It neither allocates nor waits, so `stream` may be capturing.
    ///
    /// # Safety
    /// `T` is the program's scalar. `x` and `y` are the addresses of two whole vectors that live until the product has
    /// run. `stream` is a live stream of this context, and no other product of this replay runs at the same time.
    pub unsafe fn launch<T: Scalar>(
        &self,
        stream: CUstream,
        alpha: T,
        x: u64,
        beta: T,
        y: u64,
    ) -> Result<(), DeviceError> {
        let addresses = [self.data.address(), self.scratch.address(), x, y];
        let [data, scratch, x, y] = addresses.each_ref().map(bytes_of);
        let arguments = [data, scratch, x, y, bytes_of(&alpha), bytes_of(&beta)];
        for stage in &self.stages {
            let sides = &self.sides[..self.sides.len().min(stage.len().saturating_sub(1))];
            let streams = iter::once(stream).chain(sides.iter().map(|(side, _)| side.raw()));
            unsafe {
                if !sides.is_empty() {
                    self.fork.record(stream)?;
                }
                sides.iter().try_for_each(|(side, _)| self.fork.hold(side.raw()))?;
                stage.iter().zip(streams.cycle()).try_for_each(|(kernel, on)| kernel.launch(on, arguments))?;
                sides.iter().try_for_each(|(side, join)| join.record(side.raw()).and_then(|()| join.hold(stream)))?;
            }
        }
        Ok(())
    }
}

impl Drop for Replay {
    /// A product may still be running on a stream that is not ours.
    fn drop(&mut self) {
        let _ = self.context.synchronize();
    }
}
