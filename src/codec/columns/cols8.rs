//! `cols8`: 8 bits from the part's first column, or else from a base for each step.

use std::array;

use serde::Serialize;

use super::interface::{ColumnCodec, StoredColumns};
use super::offsets::{Offsets, decode_step};
use crate::codec::syntax::node_without_arguments;
use crate::codec::{Accepted, Array, CudaType, Data, Form, Grid, LANES, MASKED, Refusal, Slice, Writer};

const STEPPED: Form = Form { priority: 2, width: 1 };

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cols8;

node_without_arguments!(Cols8, "cols8", stores "8-bit column indices");

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ByteColumns {
    /// A `u8` for each position, counted from its step's `u32` base. 255 is masked.
    Stepped { bases: Array, codes: Array },
    #[serde(untagged)]
    Offsets(Offsets),
}

impl ColumnCodec for Cols8 {
    type Stored = ByteColumns;

    fn least_bytes(&self) -> usize {
        1
    }

    fn accept<'a>(&self, slice: Slice<'a>, grid: &mut Grid) -> Option<Accepted<'a>> {
        if let Some(accepted) = Offsets::accept(slice, 1, slice.frame.clone()) {
            return Some(accepted);
        }
        let fits = |cols: &[u32]| {
            let base = least(cols);
            cols.iter().all(|&col| col == MASKED || col - base < u8::MAX.into())
        };
        grid.load(&slice);
        grid.steps().all(fits).then(|| Accepted::new(slice, STEPPED))
    }

    fn encode(&self, writer: &mut Writer) -> Result<ByteColumns, Refusal> {
        if writer.slices.accepted[0].form != STEPPED {
            return Offsets::encode(writer).map(ByteColumns::Offsets);
        }
        let bases = writer.add(1, |_, grid, out| {
            for (base, cols) in out.iter_mut().zip(grid.steps()) {
                *base = least(cols);
            }
        })?;
        let codes = writer.add(1, |_, grid, out: &mut [[u8; LANES]]| {
            for (codes, cols) in out.iter_mut().zip(grid.steps()) {
                let base = least(cols);
                *codes = array::from_fn(|lane| if cols[lane] == MASKED { u8::MAX } else { (cols[lane] - base) as u8 });
            }
        })?;
        Ok(ByteColumns::Stepped { bases, codes })
    }
}

fn least(cols: &[u32]) -> u32 {
    cols.iter().copied().min().unwrap_or(0)
}

impl StoredColumns for ByteColumns {
    fn decode(&self, data: &Data, slice: usize, step: usize) -> [u32; LANES] {
        match self {
            Self::Stepped { bases, codes } => decode_step::<u8>(data, *codes, step, data.get(*bases)[step]),
            Self::Offsets(offsets) => offsets.decode(data, slice, step),
        }
    }

    fn cuda_type(&self) -> CudaType<'_> {
        match self {
            Self::Stepped { bases, codes } => CudaType::new("SteppedCols").array("u32", *bases).array("u8", *codes),
            Self::Offsets(offsets) => offsets.cuda_type(),
        }
    }

    fn describe(&self) -> String {
        "8-bit".into()
    }
}
