//! `spmv_tune._native`: the library's operator for Python, and all that a single product costs the host.
//!
//! It takes arrays only as a kernel can read them. The Python package converts any others.

mod block;
mod build;
mod dtype;
mod engine;
mod entries;
mod error;
mod libraries;
mod matrix;
mod operand;
mod operator;
mod plan;

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        build::build,
        command_line,
        matrix::read,
        operand::stream_handle,
        operator::Operator,
        plan::{Plan, report_page},
        serve_if_worker, set_python_folders,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

#[pyfunction]
fn set_python_folders(packages: Vec<PathBuf>, prefixes: Vec<PathBuf>) {
    spmv_tune::set_python_folders(packages, prefixes);
}

#[pyfunction]
fn serve_if_worker(py: Python) {
    py.detach(spmv_tune::serve_if_worker);
}

/// Runs the command, and gives its exit code.
#[pyfunction]
fn command_line(py: Python, arguments: Vec<OsString>, worker: (OsString, Vec<OsString>)) -> PyResult<u8> {
    error::detached(py, || Ok(spmv_tune::hosted_command_line(arguments, worker.0, worker.1)))
}
