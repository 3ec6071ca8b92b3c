//! An autotuner for the sparse matrix-vector product y = A·x.
//!
//! An [`Operator`] tunes a `sprs` matrix, or takes a saved [`Plan`], and multiplies by it: on the first NVIDIA GPU,
//! or else on the CPU.
//!
//! ```
//! use spmv_tune::{Op, Operator, Options};
//!
//! let a = sprs::CsMat::new((2, 3), vec![0, 2, 3], vec![0, 2, 1], vec![1.0, 2.0, 3.0]);
//! let options = Options::default().budget(std::time::Duration::from_millis(100));
//! let mut a = Operator::new(a.view(), &options)?;
//!
//! let mut y = [0.0; 2];
//! a.apply(Op::Plain, 1.0, &[1.0, 10.0, 100.0], 0.0, &mut y)?;
//! assert_eq!(y, [201.0, 30.0]);
//! # Ok::<(), spmv_tune::Error>(())
//! ```
//!
//! [`Operator::tune`] takes a caller's own [`Arrays`], and [`Operator::quick`] does so with no search.
//! [`Operator::enqueue`] takes device vectors and a stream. The feature `cust` adds the same for that crate's types.
//! [`Options`] turn on the disk cache, progress, cancellation, the report and a search in a worker process.

// The shared modules also hold some helpers that only the command calls. The default build still finds unused code.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod backend;
#[cfg(feature = "cli")]
mod batch;
mod cache;
#[cfg(feature = "cli")]
mod cli;
mod codec;
mod codegen;
#[cfg(feature = "cli")]
mod doctor;
#[cfg(feature = "cli")]
mod export;
mod files;
#[cfg(fuzzing)]
pub mod fuzzing;
mod graph;
mod host;
mod json;
mod layout;
mod library;
mod matrix;
mod measure;
mod pages;
mod panics;
mod plan;
mod planner;
mod predict;
mod read;
mod report;
mod search;
mod stopwatch;
#[cfg(feature = "cli")]
mod suitesparse;
#[cfg(test)]
mod testing;

/// The manual's samples run as tests.
#[cfg(doctest)]
#[doc = include_str!("../docs/rust.md")]
struct Manual;

pub use backend::DeviceChoice;
#[doc(hidden)]
pub use backend::set_python_folders;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::{command_line, hosted_command_line};
pub use library::{
    Array, Arrays, DeviceVector, Error, ErrorKind, FileMatrix, Indices, Number, Op, Operator, Options, Plan, Reader,
    Report,
};
pub use matrix::{Order, StoredType, Vectors};
#[doc(hidden)]
pub use panics::catch_panic;
pub use planner::{Cancel, Progress, serve_if_worker};
