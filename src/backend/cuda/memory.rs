//! Device memory, and copies to and from it at the speed of the bus.

use std::ffi::c_void;
use std::sync::Mutex;
use std::{ptr, slice, thread};

use bytemuck::Pod;
use cudarc::driver::sys::{self, CUresult};

use super::driver::{Context, Owned, check, cuda};
use super::stream::Stream;
use crate::backend::DeviceError;
use crate::layout::Data;

/// The size of a lane's pinned buffer.
const PIECE: usize = 2 << 20;
/// A copy up to this size goes through the driver's own staging.
const SMALL: usize = 4 * PIECE;
/// One core copies about 8 GB/s to pinned memory, and PCIe 5 carries about 55.
const MOST_LANES: usize = 8;

/// Bytes on the device, aligned to 256.
pub(super) struct Buffer {
    memory: Owned<sys::CUdeviceptr>,
    bytes: usize,
}

impl Buffer {
    pub fn new(context: &Context, bytes: usize) -> Result<Self, DeviceError> {
        let mut raw = 0;
        // SAFETY: the driver writes one address, which is then ours. It refuses a size of 0.
        context.enter(|| unsafe {
            match sys::cuMemAlloc_v2(&mut raw, bytes.max(1)) {
                CUresult::CUDA_ERROR_OUT_OF_MEMORY => {
                    Err(DeviceError::OutOfMemory { needed: bytes, free: context.free_bytes()? })
                }
                result => check("cuMemAlloc", result),
            }?;
            Ok(Self { memory: Owned::new(context, raw, sys::cuMemFree_v2), bytes })
        })
    }

    pub fn filled(stream: &Stream, bytes: usize, byte: u8) -> Result<Self, DeviceError> {
        let buffer = Self::new(stream.context(), bytes)?;
        buffer.fill(stream, byte)?;
        Ok(buffer)
    }

    pub fn fill(&self, stream: &Stream, byte: u8) -> Result<(), DeviceError> {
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
pub(super) struct Queue {
    pub stream: Stream,
    /// Made for the first large copy.
    lanes: Mutex<Vec<Lane>>,
}

/// What one thread needs to copy beside the others.
struct Lane {
    stream: Stream,
    pinned: Owned<*mut c_void>,
}

impl Lane {
    fn new(context: &Context) -> Result<Self, DeviceError> {
        let (stream, mut raw) = (Stream::new(context)?, ptr::null_mut());
        // SAFETY: the driver writes the address of PIECE bytes, which are then ours.
        unsafe {
            cuda!(context, cuMemAllocHost_v2(&mut raw, PIECE))?;
            raw.write_bytes(0, PIECE);
            Ok(Self { stream, pinned: Owned::new(context, raw, sys::cuMemFreeHost) })
        }
    }

    fn parts(&mut self, bytes: usize) -> (&Stream, &mut [u8]) {
        // SAFETY: the bytes are initialised and this lane's alone, and no copy is under way between calls.
        (&self.stream, &mut unsafe { slice::from_raw_parts_mut(self.pinned.raw.cast(), PIECE) }[..bytes])
    }
}

impl Queue {
    pub fn new(context: &Context) -> Result<Self, DeviceError> {
        Ok(Self { stream: Stream::new(context)?, lanes: Mutex::default() })
    }

    pub fn context(&self) -> &Context {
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
        let send = |stream: &Stream, to: u64, from: &[u8]| {
            // SAFETY: the range was checked, and `from` outlives the copy, which is awaited.
            unsafe { cuda!(self.context(), cuMemcpyHtoDAsync_v2(to, from.as_ptr().cast(), from.len(), stream.raw())) }?;
            stream.synchronize()
        };
        if pieces.iter().map(|(_, bytes)| bytes.len()).sum::<usize>() <= SMALL {
            return pieces.into_iter().try_for_each(|(to, from)| send(&self.stream, to, from));
        }
        self.on_lanes(pieces.into_iter(), |lane, (to, from)| {
            let (stream, pinned) = lane.parts(from.len());
            pinned.copy_from_slice(from);
            send(stream, to, pinned)
        })
    }

    /// Copies the start of `buffer` to `items`.
    pub fn read<T: Pod>(&self, buffer: &Buffer, items: &mut [T]) -> Result<(), DeviceError> {
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(items);
        assert!(bytes.len() <= buffer.bytes, "a copy must stay inside its buffer");
        let fetch = |stream: &Stream, from: u64, to: &mut [u8]| {
            // SAFETY: the range was checked, and `to` outlives the copy, which is awaited.
            unsafe {
                cuda!(self.context(), cuMemcpyDtoHAsync_v2(to.as_mut_ptr().cast(), from, to.len(), stream.raw()))
            }?;
            stream.synchronize()
        };
        match bytes.len() {
            0 => self.stream.synchronize(),
            1..=SMALL => fetch(&self.stream, buffer.address(), bytes),
            _ => self.on_lanes((buffer.address()..).step_by(PIECE).zip(bytes.chunks_mut(PIECE)), |lane, (from, to)| {
                let (stream, pinned) = lane.parts(to.len());
                fetch(stream, from, pinned)?;
                to.copy_from_slice(pinned);
                Ok(())
            }),
        }
    }

    /// Deals the pieces to threads of their own: the pool's may all be busy packing other candidates.
    fn on_lanes<P>(
        &self,
        pieces: impl Iterator<Item = P> + Send,
        copy: impl Fn(&mut Lane, P) -> Result<(), DeviceError> + Sync,
    ) -> Result<(), DeviceError> {
        let mut lanes = self.lanes.lock().expect("no copy panics");
        while lanes.len() < rayon::current_num_threads().min(MOST_LANES) {
            lanes.push(Lane::new(self.context())?);
        }
        self.stream.synchronize()?;
        let pieces = Mutex::new(pieces);
        let next = || pieces.lock().expect("no copy panics").next();
        let drain = |lane: &mut Lane| std::iter::from_fn(next).try_for_each(|piece| copy(lane, piece));
        thread::scope(|scope| {
            let threads: Vec<_> = lanes.iter_mut().map(|lane| scope.spawn(|| drain(lane))).collect();
            threads.into_iter().try_for_each(|thread| thread.join().expect("no copy panics"))
        })
    }
}
