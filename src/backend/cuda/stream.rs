//! Streams, events and captured graphs.

use std::ptr;
use std::sync::Mutex;

use super::api::{self, CUevent_flags, CUstream_flags, CUstreamCaptureMode};
use super::driver::{Context, Owned, cuda};
use crate::backend::DeviceError;

/// A stream that does not wait for the default one.
pub(super) struct Stream(Owned<api::CUstream>);

impl Stream {
    pub fn new(context: &Context) -> Result<Self, DeviceError> {
        let mut raw = ptr::null_mut();
        // SAFETY: the driver writes one handle, which is then ours.
        unsafe {
            cuda!(context, cuStreamCreate(&mut raw, CUstream_flags::CU_STREAM_NON_BLOCKING as u32))?;
            Ok(Self(Owned::new(context, raw, api::cuStreamDestroy_v2)))
        }
    }

    pub fn raw(&self) -> api::CUstream {
        self.0.raw
    }

    pub fn context(&self) -> &Context {
        &self.0.context
    }

    pub fn synchronize(&self) -> Result<(), DeviceError> {
        // SAFETY: the stream is alive.
        unsafe { cuda!(self.context(), cuStreamSynchronize(self.raw())) }
    }

    /// Records, without running it, what `enqueue` puts on this stream.
    pub fn capture(&self, enqueue: impl FnOnce() -> Result<(), DeviceError>) -> Result<Recording, DeviceError> {
        let (context, mode) = (self.context(), CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED);
        let (mut graph, mut raw) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the stream is alive, and each handle is ours once the call that writes it has succeeded.
        unsafe {
            cuda!(context, cuStreamBeginCapture_v2(self.raw(), mode))?;
            let enqueued = enqueue();
            // The capture must end even after a failure, or the stream would stay unusable.
            let ended = cuda!(context, cuStreamEndCapture(self.raw(), &mut graph));
            let ended = ended.map(|()| Owned::new(context, graph, api::cuGraphDestroy));
            let graph = enqueued.and(ended)?;
            cuda!(context, cuGraphInstantiateWithFlags(&mut raw, graph.raw, 0))?;
            Ok(Recording(Owned::new(context, raw, api::cuGraphExecDestroy)))
        }
    }
}

/// A CUDA graph, ready to launch.
pub(super) struct Recording(Owned<api::CUgraphExec>);

impl Recording {
    /// # Safety
    /// All that the recorded work uses is still alive.
    pub unsafe fn launch(&self, stream: &Stream) -> Result<(), DeviceError> {
        unsafe { cuda!(self.0.context, cuGraphLaunch(self.0.raw, stream.raw())) }
    }
}

pub(super) struct Event(Owned<api::CUevent>);

impl Event {
    /// An event that notes the time.
    pub fn timed(context: &Context) -> Result<Self, DeviceError> {
        Self::new(context, CUevent_flags::CU_EVENT_DEFAULT)
    }

    /// An event that only orders streams.
    pub fn untimed(context: &Context) -> Result<Self, DeviceError> {
        Self::new(context, CUevent_flags::CU_EVENT_DISABLE_TIMING)
    }

    fn new(context: &Context, flags: CUevent_flags) -> Result<Self, DeviceError> {
        let mut raw = ptr::null_mut();
        // SAFETY: the driver writes one handle, which is then ours.
        unsafe {
            cuda!(context, cuEventCreate(&mut raw, flags as u32))?;
            Ok(Self(Owned::new(context, raw, api::cuEventDestroy_v2)))
        }
    }

    /// # Safety
    /// `stream` is a live stream of this event's context.
    pub unsafe fn record(&self, stream: api::CUstream) -> Result<(), DeviceError> {
        unsafe { cuda!(self.0.context, cuEventRecord(self.0.raw, stream)) }
    }

    /// Makes later work on `stream` wait for the last recording.
    ///
    /// # Safety
    /// `stream` is a live stream of this event's context.
    pub unsafe fn make_wait(&self, stream: api::CUstream) -> Result<(), DeviceError> {
        unsafe { cuda!(self.0.context, cuStreamWaitEvent(stream, self.0.raw, 0)) }
    }

    /// Waits for the last recording.
    pub fn synchronize(&self) -> Result<(), DeviceError> {
        // SAFETY: the event is alive.
        unsafe { cuda!(self.0.context, cuEventSynchronize(self.0.raw)) }
    }

    /// The microseconds from this event to a later one. Both must have happened.
    pub fn until(&self, later: &Self) -> Result<f64, DeviceError> {
        let mut milliseconds = 0.0;
        // SAFETY: both events are alive, and the driver writes one number.
        unsafe { cuda!(self.0.context, cuEventElapsedTime(&mut milliseconds, self.0.raw, later.0.raw)) }?;
        Ok(1e3 * f64::from(milliseconds))
    }
}

/// # Safety
/// `stream` is a live stream of this context.
pub(super) unsafe fn is_capturing(context: &Context, stream: api::CUstream) -> Result<bool, DeviceError> {
    let mut status = 0;
    unsafe { cuda!(context, cuStreamIsCapturing(stream, &mut status)) }?;
    Ok(status != 0)
}

/// Runs work on any streams in the order in which it was enqueued, with no wait on the host.
pub(super) struct Sequence {
    /// The end of the work so far.
    last: Event,
    /// The ID of the stream that it was recorded on. Unlike a handle, an ID never comes to stand for another stream.
    last_stream: Mutex<Option<u64>>,
}

impl Sequence {
    pub fn new(context: &Context) -> Result<Self, DeviceError> {
        Ok(Self { last: Event::untimed(context)?, last_stream: Mutex::default() })
    }

    /// Has what `enqueue` puts on `stream` follow the work so far. Work that is captured does not run now, and so has
    /// no place in the order.
    ///
    /// # Safety
    /// `stream` is a live stream of this context.
    pub unsafe fn append(
        &self,
        stream: api::CUstream,
        enqueue: impl FnOnce() -> Result<(), DeviceError>,
    ) -> Result<(), DeviceError> {
        let context = &self.last.0.context;
        context.enter(|| unsafe {
            if is_capturing(context, stream)? {
                return enqueue();
            }
            let mut id = 0;
            cuda!(context, cuStreamGetId(stream, &mut id))?;
            let mut last_stream = self.last_stream.lock().expect("no holder of this lock panics");
            // A stream keeps its own order, and the wait would cost an H100's host 0.4 µs.
            if *last_stream != Some(id) {
                self.last.make_wait(stream)?;
            }
            enqueue()?;
            self.last.record(stream)?;
            *last_stream = Some(id);
            Ok(())
        })
    }

    /// Has later work on one of our own streams follow the work so far.
    pub fn precede(&self, stream: &Stream) -> Result<(), DeviceError> {
        // SAFETY: the stream is alive.
        unsafe { self.last.make_wait(stream.raw()) }
    }

    /// Waits for the work so far, before what it uses is freed.
    pub fn finish(&self) {
        // SAFETY: the event is alive.
        self.last.0.context.clean_up(|| unsafe { api::cuEventSynchronize(self.last.0.raw) });
    }
}
