//! A plan: the small file that keeps a winning graph, and the options that it was tuned with.

mod plan_or_graph;
mod problem;

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

pub use plan_or_graph::{BuildError, PlanOrGraph, Target, Updates};
pub use problem::{Problem, Values};

use crate::backend::cuda::LEAST_SHARED_BYTES;
use crate::backend::{CacheMode, Device, DeviceKind};
use crate::graph::Graph;
use crate::json::{self, JsonError};
use crate::matrix::{MOST_TUNED_VECTORS, Matrix, Order, Precision, Scalar, StoredType, Vectors};

/// The newest version. A plan has the oldest that can hold it, so that an older release reads all that it can follow.
pub const SCHEMA_VERSION: u32 = 2;

/// A graph, and the options that it was tuned with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(title = "spmv-tune plan")]
pub struct Plan {
    /// The version of this format: 2 if it has `predicted`, `stored`, `vectors` or a `precompiled` graph, and otherwise 1.
    pub schema_version: u32,
    pub graph: Graph,
    /// Whether the graph was predicted, and has won no search.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub predicted: bool,
    pub precision: Precision,
    /// The type that the values are rounded to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stored: Option<StoredType>,
    pub values: Values,
    /// How many vectors a product takes, if more than one.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "vector_count")]
    #[schemars(range(min = 1, max = MOST_TUNED_VECTORS))]
    pub vectors: Option<usize>,
    /// How those lie in memory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub order: Option<Order>,
    /// Whether the graph is for the transpose of the matrix in the file.
    pub transpose: bool,
    /// Whether the search kept only graphs that give the same bits on every run.
    pub deterministic: bool,
    pub cache: CacheMode,
    pub tuned_for: TunedFor,
}

fn vector_count<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<usize>, D::Error> {
    match Option::deserialize(deserializer)? {
        Some(count) if !(1..=MOST_TUNED_VECTORS).contains(&count) => {
            Err(D::Error::custom(format_args!("{count} is outside 1..={MOST_TUNED_VECTORS}")))
        }
        count => Ok(count),
    }
}

/// The vectors that a file or a command line names. A single one has no order.
pub fn named_vectors(count: Option<usize>, order: Option<Order>) -> Vectors {
    match count {
        None | Some(1) => Vectors::ONE,
        Some(count) => Vectors::new(count, order.unwrap_or_default()),
    }
}

/// Where a plan won. Anywhere else it is still right, but may be slower than another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TunedFor {
    pub matrix: String,
    /// Of the matrix or, with random values, of its pattern.
    pub fingerprint: String,
    pub device_kind: DeviceKind,
    pub device: String,
    /// Only for several vectors on a GPU: the most shared memory of a block, to which the kernel was fitted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shared_bytes: Option<usize>,
    /// The version of spmv-tune.
    pub version: String,
}

#[derive(Debug, thiserror::Error)]
#[error("the plan {}: {cause}", path.display())]
pub struct PlanError {
    path: PathBuf,
    cause: JsonError,
}

impl Plan {
    /// `matrix` is its name, and `fingerprint` that of [`Values::fingerprint`].
    pub fn new(graph: Graph, problem: Problem, matrix: String, fingerprint: String, device: &Device) -> Self {
        let Problem { scalar, stored, values, vectors, transpose, deterministic, cache } = problem;
        let several = (!vectors.is_one()).then_some(vectors);
        let tuned_for = TunedFor {
            matrix,
            fingerprint,
            device_kind: device.kind,
            device: device.name.clone(),
            shared_bytes: (several.is_some() && device.kind == DeviceKind::Cuda)
                .then_some(device.shared_bytes_per_block),
            version: env!("CARGO_PKG_VERSION").into(),
        };
        Self {
            schema_version: if stored.is_some() || several.is_some() || graph.schedule.precompiled { 2 } else { 1 },
            graph,
            predicted: false,
            precision: scalar.into(),
            stored,
            values,
            vectors: several.map(Vectors::count),
            order: several.map(Vectors::order),
            transpose,
            deterministic,
            cache,
            tuned_for,
        }
    }

    /// The same plan, marked as a prediction.
    #[must_use]
    pub fn predicted(self) -> Self {
        Self { schema_version: 2, predicted: true, ..self }
    }

    pub fn vectors(&self) -> Vectors {
        named_vectors(self.vectors, self.order)
    }

    /// The shared memory that a kernel is fitted to where there is no GPU to ask, so that it is the one that was tuned.
    pub fn shared_bytes(&self) -> usize {
        self.tuned_for.shared_bytes.unwrap_or(LEAST_SHARED_BYTES)
    }

    /// Reads a plan's file, or the plan within a report, which is all that a batch writes.
    pub fn load(path: &Path) -> Result<Self, PlanError> {
        let read = json::read_text(path).and_then(|text| Self::parse(&text));
        read.map_err(|cause| PlanError { path: path.to_owned(), cause })
    }

    /// Like [`load`](Self::load), from the file's text.
    pub fn parse(text: &str) -> Result<Self, JsonError> {
        let document = json::document(text)?;
        json::decode(if document["best"].is_object() { &document["plan"] } else { &document }, SCHEMA_VERSION)
    }

    /// Says so if the plan was tuned for another matrix, stored type, number or order of vectors, or device.
    pub fn mismatch<T: Scalar>(&self, matrix: &Matrix<T>, vectors: Vectors, device: Option<&Device>) -> Option<String> {
        let tuned = &self.tuned_for;
        let mut others = Vec::new();
        // The fingerprint is of the rounded values, so it tells nothing across stored types.
        if self.stored != matrix.stored() {
            others
                .push(self.stored.map_or("values that are not rounded".into(), |it| format!("values stored as {it}")));
        } else if self.values.fingerprint(matrix) != tuned.fingerprint {
            let or_values = if self.values == Values::File { " or other values" } else { "" };
            others.push(format!("another matrix{or_values} ({:?}, {})", tuned.matrix, self.precision));
        }
        if self.vectors() != vectors {
            others.push(self.vectors().to_string());
        }
        if device.is_some_and(|device| device.name != tuned.device) {
            others.push(format!("another device ({:?})", tuned.device));
        }
        let what = others.join(" and ");
        let (made, remedy) = if self.predicted { ("predicted", "a new plan") } else { ("tuned", "tuning again") };
        (!others.is_empty()).then(|| {
            format!("the plan was {made} for {what}; its result is right here too, but {remedy} may be faster")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST_FORMAT: &str = include_str!("../../tests/formats/plan-1.json");

    #[test]
    fn a_plan_of_the_first_format_opens() {
        let plan: Plan = json::parse(FIRST_FORMAT, SCHEMA_VERSION).unwrap();
        assert_eq!((plan.precision, plan.values, plan.graph.schedule.block), (Precision::F32, Values::Random, 128));
    }

    #[test]
    fn a_plan_of_the_second_format_opens_and_tells_its_stored_type_from_others() {
        let plan = Plan::parse(include_str!("../../tests/formats/plan-2.json")).unwrap();
        assert_eq!((plan.precision, plan.stored), (Precision::F64, Some(StoredType::F16)));
        let unrounded = Matrix::from_triplets((1, 1), [(0, 0, 1.0)]);
        assert!(plan.mismatch(&unrounded, Vectors::ONE, None).unwrap().contains("tuned for values stored as f16;"));
    }

    #[test]
    fn a_plan_for_several_vectors_opens_and_tells_them_from_others() {
        let text = include_str!("../../tests/formats/plan-2-vectors.json");
        let (plan, matrix) = (Plan::parse(text).unwrap(), Matrix::from_triplets((1, 1), [(0, 0, 1.0)]));
        assert_eq!(plan.vectors(), Vectors::new(5, Order::Column));
        let names_them =
            |order| plan.mismatch(&matrix, Vectors::new(5, order), None).unwrap().contains("5 column-major");
        assert!(names_them(Order::Row) && !names_them(Order::Column));
        for count in ["0", "1025"] {
            let error = Plan::parse(&text.replace(r#""vectors": 5"#, &format!(r#""vectors": {count}"#))).unwrap_err();
            assert_eq!(error.to_string(), format!("vectors: {count} is outside 1..=1024"));
        }
    }

    #[test]
    fn a_predicted_plan_opens_and_does_not_claim_to_be_tuned() {
        let plan = Plan::parse(include_str!("../../tests/formats/plan-2-predicted.json")).unwrap();
        let other = Matrix::from_triplets((1, 1), [(0, 0, 1.0)]);
        assert!(plan.mismatch(&other, Vectors::ONE, None).unwrap().contains("was predicted for another matrix"));
    }

    #[test]
    fn a_newer_plan_is_refused_before_its_fields_are_read() {
        let error = json::parse::<Plan>(r#"{"schema_version": 3, "graphs": []}"#, SCHEMA_VERSION).unwrap_err();
        assert!(error.to_string().contains("install a newer spmv-tune"), "{error}");
    }

    #[test]
    fn a_plan_for_random_values_suits_any_values_in_its_pattern() {
        let [tuned, revalued, moved] =
            [(0, 1.0), (0, 2.0), (1, 1.0)].map(|(col, value)| Matrix::from_triplets((2, 2), [(0, col, value)]));
        let mut plan: Plan = json::parse(FIRST_FORMAT, SCHEMA_VERSION).unwrap();
        plan.tuned_for.fingerprint = plan.values.fingerprint(&tuned);
        assert_eq!(plan.mismatch(&revalued, Vectors::ONE, None), None);
        assert!(plan.mismatch(&moved, Vectors::ONE, None).unwrap().contains("another matrix"));
        assert!(plan.mismatch(&tuned, Vectors::ONE, Some(&Device::default())).unwrap().contains("another device"));
    }

    #[test]
    fn the_plan_schema_is_current() {
        json::assert_schema_is_current::<Plan>("plan.json");
    }
}
