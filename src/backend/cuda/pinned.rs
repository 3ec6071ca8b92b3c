//! Pinned buffers for copies, which the process keeps: pinning one takes longer than many copies through it.
//!
//! The memory is our own, and is only registered with the driver. So when a context ends or is reset, the buffer stays
//! valid, and is registered again at its next use.

use std::ffi::{c_uint, c_void};
use std::sync::{Mutex, MutexGuard};

use memmap2::MmapMut;

use super::api::{self, CUpointer_attribute};
use super::driver::{Card, Context};
use crate::backend::DeviceError;

static IDLE: Mutex<Vec<(Card, MmapMut)>> = Mutex::new(Vec::new());

fn idle() -> MutexGuard<'static, Vec<(Card, MmapMut)>> {
    IDLE.lock().expect("no holder of this lock panics")
}

/// The size of each buffer.
pub const PIECE: usize = 2 << 20;

/// Lends `work` a buffer. No copy may be under way in it on return.
pub fn with_buffer(
    context: &Context,
    work: impl FnOnce(&mut [u8]) -> Result<(), DeviceError>,
) -> Result<(), DeviceError> {
    let card = context.card();
    let kept = idle().extract_if(.., |(owner, _)| *owner == card).next();
    let mut buffer = match kept {
        Some((_, buffer)) => buffer,
        None => MmapMut::map_anon(PIECE).map_err(|error| DeviceError::Call(format!("mmap: {error}")))?,
    };
    let result = context.enter(|| {
        pin(&mut buffer);
        work(&mut buffer)
    });
    idle().push((card, buffer));
    result
}

/// Registers a buffer with the current context, unless it is so already. If that fails, copies are only slower.
fn pin(buffer: &mut MmapMut) {
    let (start, mut attribute) = (buffer.as_mut_ptr(), CUpointer_attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
    // It stays 0 for memory that the driver does not know.
    let mut memory_type: c_uint = 0;
    let mut place: *mut c_void = (&raw mut memory_type).cast();
    // SAFETY: the driver writes one integer, and the buffer is never unmapped.
    unsafe {
        api::cuPointerGetAttributes(1, &mut attribute, &mut place, start.addr() as u64);
        if memory_type == 0 {
            api::cuMemHostRegister_v2(start.cast(), buffer.len(), 0);
        }
    }
}
