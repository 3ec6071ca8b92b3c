//! `cols16`: 16 bits from a base for each slice.

use super::interface::ColumnCodec;
use super::offsets::Offsets;
use crate::codec::syntax::node_without_arguments;
use crate::codec::{Accepted, Grid, Refusal, Slice, Writer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cols16;

node_without_arguments!(Cols16, "cols16", stores "16-bit column indices");

impl ColumnCodec for Cols16 {
    type Stored = Offsets;

    fn least_bytes(&self) -> usize {
        2
    }

    fn accept<'a>(&self, slice: Slice<'a>, _: &mut Grid) -> Option<Accepted<'a>> {
        // The part's first column is the best base: it is the same for all its slices, so it takes no load.
        Offsets::accept(slice, 2, slice.frame.clone()).or_else(|| Offsets::accept(slice, 2, slice.span()))
    }

    fn encode(&self, writer: &mut Writer) -> Result<Offsets, Refusal> {
        Offsets::encode(writer)
    }
}
