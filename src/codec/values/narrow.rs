//! `narrow`: the narrowest type that holds every value exactly.

use bytemuck::Pod;
use serde::Serialize;

use super::interface::{StoredValues, ValueCodec};
use super::source::{Source, bits, decode_each};
use crate::codec::syntax::node_without_arguments;
use crate::codec::{Array, CudaType, Data, Refusal, Writer};
use crate::matrix::{Scalar, ScalarKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Narrow;

node_without_arguments!(Narrow, "narrow", stores "values exactly in a smaller type");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum NarrowType {
    I8,
    I16,
    F32,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename = "narrow")]
pub struct NarrowValues {
    pub narrow: NarrowType,
    pub values: Array,
}

impl ValueCodec for Narrow {
    type Stored = NarrowValues;

    fn least_bytes(&self, _: ScalarKind) -> usize {
        1
    }

    fn encode<'a, T: Scalar>(&self, source: Source<'a, T>, writer: &mut Writer<'a>) -> Result<NarrowValues, Refusal> {
        if let Some(values) = add_if_exact(source, writer, |value| value as i8)? {
            return Ok(NarrowValues { narrow: NarrowType::I8, values });
        }
        if let Some(values) = add_if_exact(source, writer, |value| value as i16)? {
            return Ok(NarrowValues { narrow: NarrowType::I16, values });
        }
        if let Some(values) = add_if_exact(source, writer, |value| value as f32)? {
            return Ok(NarrowValues { narrow: NarrowType::F32, values });
        }
        let why = format!("`narrow` finds no narrower type that holds the values of {} exactly", source.part);
        Err(Refusal::Unsuited(why))
    }

    #[cfg(test)]
    fn limit_samples(&self, samples: &mut super::interface::SampleValues) {
        samples.only_real = true;
    }
}

/// Stores the values as `S`, if that is narrower and holds them all.
fn add_if_exact<'a, T: Scalar, S: Pod + Into<f64>>(
    source: Source<'a, T>,
    writer: &mut Writer<'a>,
    cast: impl Fn(f64) -> S + Sync + 'a,
) -> Result<Option<Array>, Refusal> {
    let store = move |value: T| cast(value.widen().re);
    let is_exact = |value| bits::<f64>(store(value).into()) == bits(value);
    if size_of::<S>() < size_of::<T>() && source.all(writer.slices, is_exact) {
        source.add_array(writer, store).map(Some)
    } else {
        Ok(None)
    }
}

impl StoredValues for NarrowValues {
    fn decode<T: Scalar>(&self, data: &Data, first: usize, out: &mut [T]) {
        fn widen<S: Into<f64>, T: Scalar>(stored: S) -> T {
            T::from_real(stored.into())
        }
        match self.narrow {
            NarrowType::I8 => decode_each(data.get::<i8>(self.values), first, out, widen),
            NarrowType::I16 => decode_each(data.get::<i16>(self.values), first, out, widen),
            NarrowType::F32 => decode_each(data.get::<f32>(self.values), first, out, widen),
        }
    }

    fn cuda_type(&self) -> CudaType<'_> {
        let item = match self.narrow {
            NarrowType::I8 => "signed char",
            NarrowType::I16 => "short",
            NarrowType::F32 => "float",
        };
        CudaType::new("NarrowVals").array(item, self.values)
    }

    fn describe(&self) -> String {
        format!("{:?}", self.narrow).to_lowercase()
    }
}
