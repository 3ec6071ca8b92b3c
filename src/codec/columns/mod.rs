//! The column codecs. Each may decline a slice, which then goes to the next in its branch, or else gets 32-bit columns.

mod adjacent;
mod any_width;
mod bitmap;
mod cols16;
mod cols8;
mod diagonals;
mod interface;
mod offsets;
mod twins;
mod windows;

use serde::Serialize;

pub use self::cols8::ByteColumns;
pub use self::diagonals::DiagonalColumns;
use self::interface::{ColumnCodec, StoredColumns};
pub use self::offsets::Offsets;
use super::syntax::{Syntax, node_enum};
use super::{Accepted, Arguments, CudaType, Data, Grid, LANES, Refusal, Slice, Writer};

/// Declares the enums of the nodes and of what they store. Each method passes its call on to the variant.
macro_rules! column_codecs {
    ($($module:ident::$codec:ident,)*) => {
        node_enum! {
            /// Any [`ColumnCodec`].
            ColCodec: $($module::$codec),*
        }

        /// Any [`StoredColumns`].
        #[derive(Clone, Debug, Serialize)]
        #[serde(untagged)]
        pub enum Cols {
            /// No codec took the slices.
            Plain(Offsets),
            $($codec(<$module::$codec as ColumnCodec>::Stored)),*
        }

        impl ColCodec {
            pub fn check(self, lanes_per_row: Option<usize>) -> Result<(), String> {
                match self {
                    $(Self::$codec(codec) => codec.check(lanes_per_row)),*
                }
            }

            pub fn repeats(self, earlier: Self) -> bool {
                match (self, earlier) {
                    $((Self::$codec(codec), Self::$codec(earlier)) => codec.repeats(&earlier),)*
                    _ => false,
                }
            }

            pub fn least_bytes(self) -> usize {
                match self {
                    $(Self::$codec(codec) => codec.least_bytes()),*
                }
            }

            fn accept<'a>(self, slice: Slice<'a>, grid: &mut Grid) -> Option<Accepted<'a>> {
                match self {
                    $(Self::$codec(codec) => codec.accept(slice, grid)),*
                }
            }
        }

        /// The function that puts a slice's entries where `codec` wants them.
        pub fn fill_of(codec: Option<ColCodec>) -> fn(&Slice, &mut Grid) {
            match codec {
                None => |slice, grid| slice.fill(grid),
                $(Some(ColCodec::$codec(_)) => $module::$codec::fill),*
            }
        }

        impl Cols {
            pub fn encode(codec: Option<ColCodec>, writer: &mut Writer) -> Result<Self, Refusal> {
                match codec {
                    None => Offsets::encode(writer).map(Self::Plain),
                    $(Some(ColCodec::$codec(codec)) => codec.encode(writer).map(Self::$codec)),*
                }
            }

            pub fn decode(&self, data: &Data, slice: usize, step: usize) -> [u32; LANES] {
                match self {
                    Self::Plain(stored) => stored.decode(data, slice, step),
                    $(Self::$codec(stored) => stored.decode(data, slice, step)),*
                }
            }

            pub fn cuda_type(&self) -> CudaType<'_> {
                match self {
                    Self::Plain(stored) => stored.cuda_type(),
                    $(Self::$codec(stored) => stored.cuda_type()),*
                }
            }

            pub fn describe(&self) -> String {
                match self {
                    Self::Plain(stored) => stored.describe(),
                    $(Self::$codec(stored) => stored.describe()),*
                }
            }
        }
    };
}

impl ColCodec {
    /// Whether a precompiled kernel can decode it.
    pub fn is_precompiled(self) -> bool {
        matches!(self, Self::Cols16(_) | Self::Diagonals(diagonals::Diagonals { shared: false, .. }))
    }
}

column_codecs! {
    cols16::Cols16,
    cols8::Cols8,
    windows::Windows,
    twins::Twins,
    diagonals::Diagonals,
    bitmap::Bitmap,
    any_width::AnyWidth,
}

/// Gives a slice to the first of `codecs` that accepts it, and says which that is. `grid` is scratch.
pub fn offer<'a>(slice: Slice<'a>, codecs: &[ColCodec], grid: &mut Grid) -> (Option<usize>, Accepted<'a>) {
    for (index, codec) in codecs.iter().enumerate() {
        if let Some(accepted) = codec.accept(slice, grid) {
            return (Some(index), accepted);
        }
    }
    (None, Accepted::new(slice, Offsets::form(size_of::<u32>() as u8)))
}
