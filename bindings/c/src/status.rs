//! The library's errors and panics as status codes, with a message for each thread.

use std::cell::Cell;
use std::ffi::c_char;

use spmv_tune::{Error, ErrorKind, catch_panic};

/// How a call ended: `SPMV_TUNE_OK`, or one of the failures that follow it below. `spmv_tune_last_error` says more.
pub type Status = i32;
pub const SPMV_TUNE_OK: Status = 0;
/// A pointer, a field or the matrix is not what the call needs.
pub const SPMV_TUNE_BAD_ARGUMENT: Status = 1;
/// A plan cannot be read or written.
pub const SPMV_TUNE_BAD_PLAN: Status = 2;
/// The operator was not made for this: it has no adjoint, or takes no new values.
pub const SPMV_TUNE_UNSUPPORTED: Status = 3;
/// The host or the GPU lacks the memory.
pub const SPMV_TUNE_OUT_OF_MEMORY: Status = 4;
/// The GPU, NVRTC or the worker is missing, or failed.
pub const SPMV_TUNE_DEVICE_ERROR: Status = 5;
/// A bug in spmv-tune. The operator can only be destroyed.
pub const SPMV_TUNE_INTERNAL_ERROR: Status = 6;

/// With its terminator. A longer message is cut.
const MESSAGE_BYTES: usize = 1024;

thread_local! {
    /// An array needs no destructor, so it still works for a call from `atexit` or from a thread's own destructors.
    static MESSAGE: Cell<[u8; MESSAGE_BYTES]> = const { Cell::new([0; MESSAGE_BYTES]) };
}

/// Runs the body of a C function.
pub(crate) fn of(work: impl FnOnce() -> Result<(), Error>) -> Status {
    let (status, message) = match catch_panic(work) {
        Ok(Ok(())) => return SPMV_TUNE_OK,
        Ok(Err(error)) => (code(error.kind()), error.to_string()),
        Err(message) => (SPMV_TUNE_INTERNAL_ERROR, format!("a bug in spmv-tune: {message}")),
    };
    let len = message.floor_char_boundary(MESSAGE_BYTES - 1);
    let mut bytes = [0; MESSAGE_BYTES];
    bytes[..len].copy_from_slice(&message.as_bytes()[..len]);
    MESSAGE.set(bytes);
    status
}

fn code(kind: ErrorKind) -> Status {
    match kind {
        ErrorKind::Input => SPMV_TUNE_BAD_ARGUMENT,
        ErrorKind::Plan => SPMV_TUNE_BAD_PLAN,
        ErrorKind::Unsupported => SPMV_TUNE_UNSUPPORTED,
        ErrorKind::OutOfMemory => SPMV_TUNE_OUT_OF_MEMORY,
        _ => SPMV_TUNE_DEVICE_ERROR,
    }
}

pub(crate) fn last_error() -> *const c_char {
    MESSAGE.with(|message| message.as_ptr().cast_const().cast())
}
