//! The functions of the C library. The comments of public items become those of `spmv_tune.h`.

#![expect(clippy::missing_safety_doc, reason = "each comment is written for C, and says what its pointers must be")]

mod arguments;
mod csr;
mod engine;
mod handle;
mod options;
mod status;
mod types;

use std::ffi::{c_char, c_void};
use std::ptr;

use arguments::{invalid, required};
pub use csr::*;
pub use handle::Handle;
pub use options::*;
pub use status::*;
pub use types::*;

/// Makes an operator for the matrix `a`, which it copies. `options` may be NULL. On failure `*op` is NULL.
///
/// With a budget it searches for the fastest kernel, and with a plan it follows that. With neither it times nothing,
/// and takes the cache's plan, if the cache is on and has one, or else a predicted one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spmv_tune_create(op: *mut *mut Handle, a: *const Csr, options: *const Options) -> Status {
    status::of(|| unsafe {
        arguments::write(op, "op", ptr::null_mut())?;
        let options = if options.is_null() { Options::default() } else { *required(options, "options")? };
        let handle = Handle::new(required(a, "a")?, &options)?;
        arguments::write(op, "op", Box::into_raw(Box::new(handle)))
    })
}

/// Waits for the operator's work on a GPU, ends its threads and frees it. NULL is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spmv_tune_destroy(op: *mut Handle) {
    status::of(|| {
        if !op.is_null() {
            drop(unsafe { Box::from_raw(op) });
        }
        Ok(())
    });
}

/// Computes y = alpha*A*x + beta*y, or the same with A's adjoint or transpose. When beta is 0, y is not read.
///
/// All four are of the matrix's value type. `alpha` and `beta` are on the host. `x` and `y` are where the operator runs,
/// and do not overlap. On a GPU the product is enqueued on `stream`, a `cudaStream_t`, with no allocation and no wait,
/// so a CUDA graph can capture it. The CPU ignores `stream`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spmv_tune_apply(
    op: *mut Handle,
    operation: Operation,
    alpha: *const c_void,
    x: *const c_void,
    beta: *const c_void,
    y: *mut c_void,
    stream: *mut c_void,
) -> Status {
    let one = Vectors { count: 1, ..Vectors::default() };
    unsafe { spmv_tune_apply_vectors(op, operation, &one, alpha, x, beta, y, stream) }
}

/// Like `spmv_tune_apply`, for Y = alpha*A*X + beta*Y. The gaps that a leading dimension leaves in Y are not written.
///
/// Unless the operator was made or prepared for these vectors, the first call may compile and allocate.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spmv_tune_apply_vectors(
    op: *mut Handle,
    operation: Operation,
    vectors: *const Vectors,
    alpha: *const c_void,
    x: *const c_void,
    beta: *const c_void,
    y: *mut c_void,
    stream: *mut c_void,
) -> Status {
    status::of(|| unsafe {
        let operands = engine::Operands { alpha, x, beta, y };
        required(op, "op")?.engine().apply(types::op(operation)?, required(vectors, "vectors")?, operands, stream)
    })
}

/// Compiles and allocates now what the first product with these vectors otherwise would.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spmv_tune_prepare_vectors(
    op: *mut Handle,
    operation: Operation,
    vectors: *const Vectors,
) -> Status {
    status::of(|| unsafe {
        required(op, "op")?.engine().prepare_vectors(types::op(operation)?, required(vectors, "vectors")?)
    })
}

/// Gives A, its adjoint and its transpose new values. The operator must have been made with `changing_values`.
///
/// `values` is where the operator runs, and has the length and the order of the array that it was made from. On a GPU
/// the update is enqueued on `stream` as a product is, and the array must live until it has run.
/// Unlike the first values, they are not checked to be finite.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spmv_tune_update(op: *mut Handle, values: *const c_void, stream: *mut c_void) -> Status {
    status::of(|| unsafe {
        let handle = required(op, "op")?;
        handle.engine().update(values, handle.entries, stream)
    })
}

/// Writes the plan of an operation to a file, for `plan` or `adjoint_plan` in a later run.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spmv_tune_save_plan(op: *const Handle, operation: Operation, path: *const c_char) -> Status {
    status::of(|| unsafe {
        let path = arguments::path(path).ok_or_else(|| invalid("path is NULL"))?;
        required(op, "op")?.engine().plan(types::op(operation)?)?.save(path)
    })
}

/// The graph of A's plan, as one line of text that lives as long as the operator. For NULL it is empty.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spmv_tune_graph(op: *const Handle) -> *const c_char {
    unsafe { op.as_ref() }.map_or(c"", |handle| &handle.graph).as_ptr()
}

/// What a person may want to know of how the operator was made, such as that its plan was tuned for another matrix.
/// Each note is a line. The text lives as long as the operator. For NULL it is empty.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spmv_tune_notes(op: *const Handle) -> *const c_char {
    unsafe { op.as_ref() }.map_or(c"", |handle| &handle.notes).as_ptr()
}

/// Why this thread's last failed call failed. The text lasts until its next failure, and its wording may change.
#[unsafe(no_mangle)]
pub extern "C" fn spmv_tune_last_error() -> *const c_char {
    status::last_error()
}

/// The library's release, such as "0.2.0".
#[unsafe(no_mangle)]
pub extern "C" fn spmv_tune_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
