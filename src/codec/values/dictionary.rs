//! `dictionary`: 8- or 16-bit codes into a table of the distinct values.

use std::fmt;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::interface::{StoredValues, ValueCodec};
use super::source::{Source, bits, decode_each, is_finite};
use crate::codec::syntax::Syntax;
use crate::codec::{Accepted, Arguments, Array, CudaType, Data, Grid, Refusal, UintEncoder, Uints, Writer, width_of};
use crate::matrix::{Scalar, ScalarKind};

/// What 16-bit codes can name.
const MOST_DISTINCT: usize = 1 << 16;
/// What 8-bit codes can name. A staged table takes 128 bytes of shared memory for each.
const MOST_STAGED: usize = 1 << 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dictionary {
    /// One table serves the whole matrix, and each block copies it to shared memory.
    staged: bool,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename = "dictionary")]
pub struct DictionaryValues {
    pub table: Array,
    pub codes: Uints,
    staged: bool,
}

impl Syntax for Dictionary {
    const NAME: &str = "dictionary";
    const STORES: &str = "a short code for each distinct value";

    fn parse<A: Arguments>(arguments: &mut A) -> Result<Self, A::Error> {
        Ok(Self { staged: arguments.flag("staged") })
    }

    #[cfg(test)]
    fn random(rng: &mut rand::rngs::StdRng) -> Self {
        Self { staged: rand::RngExt::random_bool(rng, 0.3) }
    }
}

impl fmt::Display for Dictionary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if self.staged { "dictionary(staged)" } else { "dictionary" })
    }
}

impl ValueCodec for Dictionary {
    type Stored = DictionaryValues;

    fn least_bytes(&self, _: ScalarKind) -> usize {
        1
    }

    fn encode<'a, T: Scalar>(
        &self,
        source: Source<'a, T>,
        writer: &mut Writer<'a>,
    ) -> Result<DictionaryValues, Refusal> {
        let table = if !self.staged {
            add_table(source.distinct(writer.slices, MOST_DISTINCT), MOST_DISTINCT, source.part, writer.data)?
        } else if let Some(&table) = source.staged_table.get() {
            table
        } else {
            let table = add_table(source.matrix.distinct_values(MOST_STAGED), MOST_STAGED, "the matrix", writer.data)?;
            *source.staged_table.get_or_init(|| table)
        };
        let values = writer.data.get::<T>(table);
        let width = width_of(values.len() as u64 - 1);
        let encoder = CodeEncoder { source, codes: values.iter().copied().map(bits).zip(0..=u16::MAX).collect() };
        Ok(DictionaryValues { table, codes: writer.add_uints(width, source.per_step(), encoder)?, staged: self.staged })
    }

    #[cfg(test)]
    fn limit_samples(&self, samples: &mut super::interface::SampleValues) {
        if self.staged {
            samples.most_distinct = samples.most_distinct.min(251);
        }
    }
}

/// `distinct` is none if `part` has more than `most` distinct values.
fn add_table<T: Scalar>(distinct: Option<Vec<T>>, most: usize, part: &str, data: &mut Data) -> Result<Array, Refusal> {
    let Some(mut distinct) = distinct.filter(|values| values.iter().all(is_finite)) else {
        let why = format!("`dictionary` holds at most {most} values, all finite, and {part} has others");
        return Err(Refusal::Unsuited(why));
    };
    // Padding has code 0, which must name something.
    if distinct.is_empty() {
        distinct.push(T::zero());
    }
    data.collect(distinct.into_iter())
}

struct CodeEncoder<'a, T> {
    source: Source<'a, T>,
    codes: FxHashMap<(u64, u64), u16>,
}

impl<T: Scalar> UintEncoder for CodeEncoder<'_, T> {
    fn write(&self, _: &Accepted, grid: &Grid, mut put: impl FnMut(usize, u64)) {
        self.source.for_each_value(grid, |index, value| put(index, self.codes[&bits(value)].into()));
    }
}

impl StoredValues for DictionaryValues {
    fn decode<T: Scalar>(&self, data: &Data, first: usize, out: &mut [T]) {
        let (table, codes) = (data.get::<T>(self.table), self.codes.array);
        match self.codes.width {
            1 => decode_each(data.get::<u8>(codes), first, out, |code| table[usize::from(code)]),
            _ => decode_each(data.get::<u16>(codes), first, out, |code| table[usize::from(code)]),
        }
    }

    fn cuda_type(&self) -> CudaType<'_> {
        let name = CudaType::new("DictionaryVals");
        let with_table = if self.staged { name.text("Dictionary") } else { name.array("Scalar", self.table) };
        with_table.uints(self.codes)
    }

    fn describe(&self) -> String {
        format!("{}-bit coded", self.codes.bits())
    }

    fn staged_table(&self) -> Option<Array> {
        self.staged.then_some(self.table)
    }
}
