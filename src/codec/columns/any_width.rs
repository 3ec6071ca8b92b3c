//! `cols(20)`: so many bits from a base for each slice.

use std::ops::Range;
use std::{array, fmt};

use serde::Serialize;

use super::interface::{ColumnCodec, StoredColumns};
use crate::codec::syntax::Syntax;
use crate::codec::{
    Accepted, Arguments, Array, CudaType, Data, Form, Grid, LANES, MASKED, Refusal, Slice, Table, Writer,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AnyWidth {
    bits: u32,
}

/// A code for each position, counted from its slice's base. The largest code is masked.
///
/// Code `i` has the bits from `i · bits` on of an array of `u32`, the lowest first. A step so takes `bits` words.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename = "bits")]
pub struct BitColumns {
    base: Table,
    bits: u32,
    words: Array,
}

impl Syntax for AnyWidth {
    const NAME: &str = "cols";
    const STORES: &str = "column indices in fewer bits";

    fn parse<A: Arguments>(arguments: &mut A) -> Result<Self, A::Error> {
        Ok(Self { bits: arguments.count()? })
    }

    #[cfg(test)]
    fn random(rng: &mut rand::rngs::StdRng) -> Self {
        Self { bits: rand::RngExt::random_range(rng, 1..32) }
    }
}

impl fmt::Display for AnyWidth {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "cols({})", self.bits)
    }
}

impl ColumnCodec for AnyWidth {
    type Stored = BitColumns;

    fn check(&self, _: Option<usize>) -> Result<(), String> {
        if (1..32).contains(&self.bits) { Ok(()) } else { Err("its bits must be from 1 to 31".into()) }
    }

    fn repeats(&self, earlier: &Self) -> bool {
        self == earlier
    }

    fn least_bytes(&self) -> usize {
        self.bits as usize / 8
    }

    fn accept<'a>(&self, slice: Slice<'a>, _: &mut Grid) -> Option<Accepted<'a>> {
        let fits = |span: &Range<u32>| span.len() <= largest_code(self.bits) as usize;
        // The part's first column is the best base: it is the same for all its slices, so it takes no load.
        let span = if fits(slice.frame) { slice.frame.clone() } else { slice.span() };
        let form = Form { priority: 5, width: self.bits.div_ceil(8) as u8 };
        fits(&span).then(|| Accepted { base: span.start, ..Accepted::new(slice, form) })
    }

    fn encode(&self, writer: &mut Writer) -> Result<BitColumns, Refusal> {
        let (slices, bits) = (writer.slices, self.bits);
        let base = writer.add_table(|index| slices.accepted[index].base)?;
        let words = writer.add(bits as usize, move |slice, grid, words| {
            for (position, &col) in grid.cols.iter().enumerate() {
                put_code(words, bits, position, slice.offset(col));
            }
        })?;
        Ok(BitColumns { base, bits, words })
    }
}

impl StoredColumns for BitColumns {
    fn decode(&self, data: &Data, slice: usize, step: usize) -> [u32; LANES] {
        let (base, words) = (self.base.at(data, slice), data.get(self.words));
        let codes = array::from_fn(|lane| code_at(words, self.bits, step * LANES + lane));
        codes.map(|code| if code == largest_code(self.bits) { MASKED } else { base + code })
    }

    fn cuda_type(&self) -> CudaType<'_> {
        CudaType::new("BitCols").table(&self.base).text(self.bits).array("u32", self.words)
    }

    fn describe(&self) -> String {
        format!("{}-bit", self.bits)
    }
}

fn largest_code(bits: u32) -> u32 {
    u32::MAX >> (u32::BITS - bits)
}

/// Writes the low `bits` of `code` into words that are still zero there.
fn put_code(words: &mut [u32], bits: u32, index: usize, code: u32) {
    let first = index * bits as usize;
    let shifted = u64::from(code & largest_code(bits)) << (first % 32);
    words[first / 32] |= shifted as u32;
    if shifted >> 32 != 0 {
        words[first / 32 + 1] |= (shifted >> 32) as u32;
    }
}

fn code_at(words: &[u32], bits: u32, index: usize) -> u32 {
    let first = index * bits as usize;
    let (low, high) = (words[first / 32], words.get(first / 32 + 1).copied().unwrap_or(0));
    ((u64::from(high) << 32 | u64::from(low)) >> (first % 32)) as u32 & largest_code(bits)
}

#[test]
fn codes_of_every_width_come_back() {
    for bits in 1..32 {
        let code = |index: usize| (index as u32).wrapping_mul(0x9e37_79b9) & largest_code(bits);
        let mut words = vec![0; 2 * bits as usize];
        for index in 0..64 {
            put_code(&mut words, bits, index, code(index));
        }
        assert!((0..64).all(|index| code_at(&words, bits, index) == code(index)), "{bits} bits");
    }
}
