//! A layout's shape to CUDA source and its launches. It never sees the contents of an array.

mod program;

pub use program::{Launch, Program};
