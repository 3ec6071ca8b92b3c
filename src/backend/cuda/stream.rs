//! Streams, events and captured graphs.

use std::ptr;

use cudarc::driver::sys::{self, CUevent_flags, CUstream_flags, CUstreamCaptureMode};

use super::driver::{Context, Owned, check, cuda};
use crate::backend::DeviceError;

/// A stream that does not wait for the default one.
pub(super) struct Stream(Owned<sys::CUstream>);

impl Stream {
    pub fn new(context: &Context) -> Result<Self, DeviceError> {
        let mut raw = ptr::null_mut();
        // SAFETY: the driver writes one handle, which is then ours.
        unsafe {
            cuda!(context, cuStreamCreate(&mut raw, CUstream_flags::CU_STREAM_NON_BLOCKING as u32))?;
            Ok(Self(Owned::new(context, raw, sys::cuStreamDestroy_v2)))
        }
    }

    pub fn raw(&self) -> sys::CUstream {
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
            let ended = ended.map(|()| Owned::new(context, graph, sys::cuGraphDestroy));
            let graph = enqueued.and(ended)?;
            cuda!(context, cuGraphInstantiateWithFlags(&mut raw, graph.raw, 0))?;
            Ok(Recording(Owned::new(context, raw, sys::cuGraphExecDestroy)))
        }
    }
}

/// A CUDA graph, ready to launch.
pub(super) struct Recording(Owned<sys::CUgraphExec>);

impl Recording {
    /// # Safety
    /// All that the recorded work uses is still alive.
    pub unsafe fn launch(&self, stream: &Stream) -> Result<(), DeviceError> {
        unsafe { cuda!(self.0.context, cuGraphLaunch(self.0.raw, stream.raw())) }
    }
}

pub(super) struct Event(Owned<sys::CUevent>);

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
            Ok(Self(Owned::new(context, raw, sys::cuEventDestroy_v2)))
        }
    }

    /// # Safety
    /// `stream` is a live stream of this event's context.
    pub unsafe fn record(&self, stream: sys::CUstream) -> Result<(), DeviceError> {
        unsafe { cuda!(self.0.context, cuEventRecord(self.0.raw, stream)) }
    }

    /// Makes later work on `stream` wait for the last recording.
    ///
    /// # Safety
    /// `stream` is a live stream of this event's context.
    pub unsafe fn hold(&self, stream: sys::CUstream) -> Result<(), DeviceError> {
        unsafe { cuda!(self.0.context, cuStreamWaitEvent(stream, self.0.raw, 0)) }
    }

    /// The microseconds from this event to a later one. Both must have happened.
    pub fn until(&self, later: &Self) -> Result<f64, DeviceError> {
        type Elapsed = unsafe extern "C" fn(*mut f32, sys::CUevent, sys::CUevent) -> sys::CUresult;
        let mut milliseconds = 0.0;
        // SAFETY: both events are alive, and the signature is the header's.
        self.0.context.enter(|| unsafe {
            // cudarc binds only this function's `_v2`, which drivers before CUDA 12.8 lack.
            let elapsed = sys::culib().get::<Elapsed>("cuEventElapsedTime");
            let elapsed = elapsed.map_err(|error| DeviceError::Missing(error.to_string()))?;
            check("cuEventElapsedTime", elapsed(&mut milliseconds, self.0.raw, later.0.raw))
        })?;
        Ok(1e3 * f64::from(milliseconds))
    }
}
