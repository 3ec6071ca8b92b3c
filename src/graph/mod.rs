//! The execution graph: a kernel and its storage format, as a tree of decisions. It knows no matrix.
//!
//! ```text
//! graph = input [dense] part schedule
//! part  = [sort] ( (row-div | col-div) {part, …}  |  compress [pad] [block] body )
//! block = (block-rows | block-nnz | block-cols) [stage-x] [col-order]
//! body  = [sort] ( row-div {body, …}  |  [warp-rows | warp-cols] [thread-row | thread-cols | thread-nnz] storage )
//! storage = column-codec… [value-codec] [even-steps]
//! ```

mod nodes;

pub use nodes::*;
