//! A graph applied to a matrix: where every entry goes, and the packed arrays.

mod data;

pub use data::{Array, Data};
