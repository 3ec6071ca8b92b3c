//! The CPU back end. It runs the GPU's layouts: a slice of 32 lanes is a run of SIMD registers.

mod csr;
mod executable;
mod host;
mod mkl;
mod multiplier;
mod pool;
mod rows;
mod testbed;
#[cfg(test)]
mod tests;
mod timed;

pub use executable::Executable;
pub use host::device;
pub use pool::Cores;
pub use testbed::CpuTestbed;
