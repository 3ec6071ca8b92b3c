//! Canonical CSR from entries in any order: each row's columns rise, and duplicates are summed.
//!
//! [`Structure`] takes a caller's borrowed arrays. The reader owns its arrays, and has them sorted in place as
//! [`Triplets`] and [`CsrArrays`].

mod csr;
mod entry_order;
mod indices;
mod malformed;
pub mod memory;
mod structure;
#[cfg(test)]
mod tests;
mod transpose;
mod triplets;

pub use csr::{CsrArrays, expand_offsets};
pub use entry_order::EntryOrder;
pub use indices::{IndexType, RawIndices};
pub use malformed::Malformed;
pub use structure::{Format, Structure};
pub use triplets::{Triangle, Triplets};
