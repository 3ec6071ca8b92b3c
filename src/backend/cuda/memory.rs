//! Device memory, and copies to and from it at the speed of the bus.

use std::ffi::c_void;
use std::sync::Mutex;
use std::{iter, ptr, thread};

use bytemuck::Pod;

use super::api::{self, CUresult};
use super::driver::{Context, Driver, Owned, check, cuda};
use super::pinned::{self, PIECE};
use super::stream::{Event, Stream};
use crate::backend::DeviceError;
use crate::layout::Data;

/// A copy up to this size goes through the driver's own staging.
const SMALL: usize = 2 * PIECE;
/// One core copies about 8 GB/s to pinned memory, and half as much to new pages. PCIe 5 carries about 55.
const MOST_THREADS: usize = 12;

/// Bytes on the device, aligned to 256.
pub struct Buffer {
    memory: Owned<api::CUdeviceptr>,
    bytes: usize,
}

impl Buffer {
    pub(super) fn new(context: &Context, bytes: usize) -> Result<Self, DeviceError> {
        let mut raw = 0;
        // SAFETY: the driver writes one address, which is then ours. It refuses a size of 0.
        context.enter(|| unsafe {
            let status = api::cuMemAlloc_v2(&mut raw, bytes.max(1));
            if status.is(CUresult::CUDA_ERROR_OUT_OF_MEMORY) {
                return Err(DeviceError::OutOfMemory { needed: bytes, free: context.free_bytes()? });
            }
            check("cuMemAlloc", status)?;
            Ok(Self { memory: Owned::new(context, raw, api::cuMemFree_v2), bytes })
        })
    }

    pub(super) fn filled(stream: &Stream, bytes: usize, byte: u8) -> Result<Self, DeviceError> {
        let buffer = Self::new(stream.context(), bytes)?;
        buffer.fill(stream, byte)?;
        Ok(buffer)
    }

    pub(super) fn fill(&self, stream: &Stream, byte: u8) -> Result<(), DeviceError> {
        if self.bytes == 0 {
            return Ok(());
        }
        // SAFETY: the range is this buffer's.
        unsafe { cuda!(stream.context(), cuMemsetD8Async(self.address(), byte, self.bytes, stream.raw())) }
    }

    pub fn address(&self) -> u64 {
        self.memory.raw
    }

    /// The address as libraries take it.
    pub fn pointer(&self) -> *mut c_void {
        ptr::without_provenance_mut(self.address() as usize)
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

/// A stream with the means to copy. A copy starts after the stream's earlier work, and has ended on return.
pub struct Copier {
    pub(super) stream: Stream,
    threads: usize,
}

impl Copier {
    /// Large copies will use at most as many threads as the rayon pool that this is called in.
    pub(super) fn new(context: &Context) -> Result<Self, DeviceError> {
        Ok(Self { stream: Stream::new(context)?, threads: rayon::current_num_threads().min(MOST_THREADS) })
    }

    /// For the primary context of the GPU with this number.
    pub fn of_gpu(number: usize) -> Result<Self, DeviceError> {
        Self::new(&Context::retain(Driver::start()?.card(number)?)?)
    }

    pub(super) fn context(&self) -> &Context {
        self.stream.context()
    }

    /// A new buffer that holds `items`.
    pub fn upload<T: Pod>(&self, items: &[T]) -> Result<Buffer, DeviceError> {
        let buffer = Buffer::new(self.context(), size_of_val(items))?;
        self.write(&buffer, [(0, bytemuck::cast_slice(items))])?;
        Ok(buffer)
    }

    /// A new buffer that holds a layout's arrays.
    pub fn upload_data(&self, data: &Data) -> Result<Buffer, DeviceError> {
        let buffer = Buffer::new(self.context(), data.bytes())?;
        self.write(&buffer, data.segments())?;
        Ok(buffer)
    }

    /// Copies each segment to its offset in `buffer`.
    pub fn write<'a>(
        &self,
        buffer: &Buffer,
        segments: impl IntoIterator<Item = (usize, &'a [u8])>,
    ) -> Result<(), DeviceError> {
        let mut pieces = Vec::new();
        for (offset, bytes) in segments {
            assert!(offset + bytes.len() <= buffer.bytes, "a copy must stay inside its buffer");
            pieces.extend((buffer.address() + offset as u64..).step_by(PIECE).zip(bytes.chunks(PIECE)));
        }
        let send = |to: u64, from: &[u8]| {
            // SAFETY: the range was checked, and `from` outlives the copy, which is awaited.
            unsafe {
                cuda!(self.context(), cuMemcpyHtoDAsync_v2(to, from.as_ptr().cast(), from.len(), self.stream.raw()))
            }
        };
        let bytes = pieces.iter().map(|(_, bytes)| bytes.len()).sum();
        if bytes <= SMALL {
            let sent = pieces.into_iter().try_for_each(|(to, from)| send(to, from));
            return sent.and(self.stream.synchronize());
        }
        self.in_parallel(bytes, pieces.into_iter(), |(to, from), pinned, event| {
            let pinned = &mut pinned[..from.len()];
            pinned.copy_from_slice(from);
            send(to, pinned)?;
            self.wait(event)
        })
    }

    /// Copies the start of `buffer` to `items`.
    pub fn read<T: Pod>(&self, buffer: &Buffer, items: &mut [T]) -> Result<(), DeviceError> {
        assert!(size_of_val(items) <= buffer.bytes, "a copy must stay inside its buffer");
        // SAFETY: the range was checked.
        unsafe { self.read_address(buffer.address(), bytemuck::cast_slice_mut(items)) }
    }

    /// # Safety
    /// So many bytes lie at `address`.
    pub unsafe fn read_address(&self, address: u64, bytes: &mut [u8]) -> Result<(), DeviceError> {
        let fetch = |from: u64, to: &mut [u8]| {
            // SAFETY: the range exists, and `to` outlives the copy, which is awaited.
            unsafe {
                cuda!(self.context(), cuMemcpyDtoHAsync_v2(to.as_mut_ptr().cast(), from, to.len(), self.stream.raw()))
            }
        };
        if bytes.len() <= SMALL {
            if !bytes.is_empty() {
                fetch(address, bytes)?;
            }
            return self.stream.synchronize();
        }
        let (count, pieces) = (bytes.len(), (address..).step_by(PIECE).zip(bytes.chunks_mut(PIECE)));
        self.in_parallel(count, pieces, |(from, to), pinned, event| {
            let pinned = &mut pinned[..to.len()];
            fetch(from, pinned)?;
            self.wait(event)?;
            to.copy_from_slice(pinned);
            Ok(())
        })
    }

    /// Waits for the stream's work so far, and not for what other threads add meanwhile.
    fn wait(&self, event: &Event) -> Result<(), DeviceError> {
        // SAFETY: the stream is alive.
        unsafe { event.record(self.stream.raw()) }?;
        event.synchronize()
    }

    /// Deals the pieces, of so many `bytes` together, to threads that each have a pinned buffer and an event. They are
    /// not the pool's, which may all be busy packing other candidates.
    fn in_parallel<P>(
        &self,
        bytes: usize,
        pieces: impl Iterator<Item = P> + Send,
        copy: impl Fn(P, &mut [u8], &Event) -> Result<(), DeviceError> + Sync,
    ) -> Result<(), DeviceError> {
        let pieces = Mutex::new(pieces);
        let next = || pieces.lock().expect("no copy panics").next();
        let drain = || {
            let event = Event::untimed(self.context())?;
            pinned::with_buffer(self.context(), |pinned| {
                iter::from_fn(next).try_for_each(|piece| copy(piece, pinned, &event))
            })
        };
        thread::scope(|scope| {
            let others: Vec<_> = (1..self.threads.min(bytes.div_ceil(PIECE))).map(|_| scope.spawn(drain)).collect();
            drain()?;
            others.into_iter().try_for_each(|thread| thread.join().expect("no copy panics"))
        })
    }
}

/// Waits for the work so far on a caller's stream.
///
/// # Safety
/// It is a live stream of the primary context of the GPU with this number.
pub unsafe fn synchronize(number: usize, stream: *mut c_void) -> Result<(), DeviceError> {
    let context = Context::retain(Driver::start()?.card(number)?)?;
    unsafe { cuda!(context, cuStreamSynchronize(stream.cast())) }
}
