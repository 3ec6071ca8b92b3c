//! A layout to something that runs, on a GPU or on the host, and the baselines that it must beat.
//!
//! A [`Machine`] is an open device. Its [`Compiler`] works on any thread, and what that gives is loaded as an
//! [`Executable`]. To time executables and baselines, a [`Testbed`] holds one matrix's x and y.

mod compiler;
mod cpu;
pub mod cuda;
mod device;
mod error;
mod executable;
mod machine;
mod multiples;
mod python;

use std::cell::OnceCell;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use compiler::{CompileService, Compiled, Compiler, KernelCache};
pub use device::{Device, DeviceChoice, DeviceKind};
pub use error::DeviceError;
pub use executable::Executable;
pub use machine::Machine;
pub use multiples::Multiples;
pub use python::set_python_folders;

use crate::matrix::Scalar;

/// What the caches hold when a timed product starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum CacheMode {
    /// Whatever the product before left there, as in a solver.
    #[default]
    Hot,
    /// Nothing of the matrix or the vectors.
    Cold,
}

/// One matrix on a device, with the x and y that all its timed products share. Each may hold several vectors.
pub trait Testbed<T: Scalar> {
    fn set_x(&self, x: &[T]) -> Result<(), DeviceError>;

    /// Fills y with NaN, so that a row that nothing writes shows.
    fn poison_y(&self) -> Result<(), DeviceError>;

    /// Waits for the products so far, and copies y out.
    fn read_y(&self, y: &mut [T]) -> Result<(), DeviceError>;

    /// Sets X to the [multiples](Multiples::expand) of one `x`.
    fn set_multiples(&self, multiples: &Multiples, x: &[T]) -> Result<(), DeviceError>;

    /// Like [`read_y`](Self::read_y), but copies out only the [farthest](Multiples::farthest) number of each row.
    fn read_farthest(&self, multiples: &Multiples, want: &[T], y: &mut [T]) -> Result<(), DeviceError>;

    /// Makes a candidate ready to run. Candidates in a row that share one `Arc<Layout>` share its copy on the device.
    fn load(&self, compiled: &Compiled) -> Result<Box<dyn Candidate<T> + '_>, DeviceError>;

    /// The names of the baselines.
    fn baselines(&self) -> Vec<&'static str>;

    /// Builds one baseline. An error that is not fatal is the reason to skip it.
    fn baseline(&self, name: &str) -> Result<Box<dyn Product + '_>, DeviceError>;

    /// Measures the bytes a second at which the device reads a working set of this size, again and again.
    fn bandwidth(&self, bytes: usize) -> Result<f64, DeviceError>;

    /// Whether its speed changes from one moment to the next, so that only times taken in turns compare closely.
    fn drifts(&self) -> bool {
        false
    }

    /// Signs that something else is using the device, as a sentence.
    fn contention(&self) -> Option<String> {
        None
    }

    /// Says so if a newer version of the vendor's library would bring a further baseline for this matrix.
    fn newer_baselines(&self) -> Option<String> {
        None
    }
}

/// A way to compute y = A·x on its testbed's vectors.
pub trait Product {
    fn apply(&mut self) -> Result<(), DeviceError>;

    /// Takes `samples` samples, each the microseconds per product of `products` back-to-back products.
    /// Evicting the caches is not counted.
    fn time(&mut self, products: usize, samples: usize, cache: CacheMode) -> Result<Vec<f64>, DeviceError>;

    /// The time of the last [`apply`](Self::apply), if that was so long that a product needs no warming up.
    fn slow_time_us(&self) -> Option<f64> {
        None
    }

    /// If its time depends on where its arrays happen to lie, moves to a few fresh copies of them, which later calls
    /// of [`time`](Self::time) take in turn. Gives their number.
    fn relocate(&mut self) -> Result<usize, DeviceError> {
        Ok(1)
    }
}

/// An [`Executable`] on a testbed.
pub trait Candidate<T>: Product {
    /// Takes it off the testbed, for use with a caller's own vectors.
    fn into_executable(self: Box<Self>) -> Executable<T>;
}

fn get_or_make<V, E>(cell: &OnceCell<V>, make: impl FnOnce() -> Result<V, E>) -> Result<&V, E> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}
