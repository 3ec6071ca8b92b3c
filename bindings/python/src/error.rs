//! The library's errors and panics as Python's exceptions.

use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use spmv_tune::{Error, ErrorKind, catch_panic};

/// Calls the library with the GIL released.
///
/// PyO3 would raise a panic as a `BaseException`, which `except Exception` lets through.
pub fn detached<R: Send>(py: Python, work: impl FnOnce() -> Result<R, Error> + Send) -> PyResult<R> {
    match py.detach(|| catch_panic(work)) {
        Ok(result) => result.map_err(exception),
        Err(message) => Err(PyRuntimeError::new_err(format!("a bug in spmv-tune: {message}"))),
    }
}

fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error.kind() {
        ErrorKind::Input | ErrorKind::Plan | ErrorKind::Unsupported => PyValueError::new_err(message),
        ErrorKind::OutOfMemory => PyMemoryError::new_err(message),
        _ => PyRuntimeError::new_err(message),
    }
}
