//! The ways to store columns and values. Each codec is one file in [`columns`] or [`values`].
//!
//! The other files hold what codecs work with: the slices that they are given, and the arrays that they write.

mod cells;
pub mod columns;
mod cuda;
mod data;
pub mod memory;
mod refusal;
pub mod run;
mod slice;
mod syntax;
mod table;
pub mod values;
mod writer;

pub use cells::{Cells, for_each_entry};
pub use cuda::CudaType;
pub use data::{Array, Data, Uints, width_of};
pub use refusal::Refusal;
pub use slice::{Accepted, Form, Grid, LANES, MASKED, Mapping, SLICES_PER_CHUNK, Slice, extent};
pub use syntax::Arguments;
pub use table::{List, Table, starts_of};
pub use writer::{UintEncoder, WalkSlices, Writer};
