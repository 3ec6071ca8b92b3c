//! What a strategy file may know of the matrix, the device and the job.

use std::sync::LazyLock;

use minijinja::Value;
use serde::{Deserialize, Serialize};

use super::strategy::Scope;
use crate::matrix::{Features, Order, Vectors};

/// Every number and truth value here is a variable, under its field's name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Variables {
    #[serde(flatten)]
    pub features: Features,
    #[serde(flatten)]
    pub limits: Limits,
    /// The size of one value.
    pub scalar_bytes: usize,
    /// The size of one value in the stored type, if there is one. If not, the variable equals `scalar_bytes`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stored_bytes: Option<usize>,
    /// How many vectors a product takes, if more than one. If not, the variable is 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vectors: Option<usize>,
    /// Whether those are row-major. For one vector, the variable is true.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub row_major: Option<bool>,
    /// Whether a graph may depend on the matrix's values. If not, graphs with a value codec are left out.
    pub exploit_values: bool,
    /// Whether only graphs that give the same bits on every run may win.
    pub deterministic: bool,
}

/// The sizes of a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Limits {
    /// On a CPU, its threads.
    pub multiprocessors: usize,
    /// The threads that fit one multiprocessor together.
    #[serde(default = "Limits::usual_threads")]
    pub resident_threads: usize,
    /// The most shared memory that one block may have.
    pub shared_bytes: usize,
    /// The last cache before memory.
    pub l2_bytes: usize,
}

impl Limits {
    fn usual_threads() -> usize {
        2048
    }
}

impl Default for Limits {
    /// An H100's, for listing graphs where there is no GPU.
    fn default() -> Self {
        Self {
            multiprocessors: 132,
            resident_threads: Self::usual_threads(),
            shared_bytes: 227 << 10,
            l2_bytes: 50 << 20,
        }
    }
}

impl Variables {
    pub fn with_vectors(self, vectors: Vectors) -> Self {
        let several = (!vectors.is_one()).then_some(vectors);
        let row_major = several.map(|vectors| vectors.order() == Order::Row);
        Self { vectors: several.map(Vectors::count), row_major, ..self }
    }

    pub fn names() -> &'static [String] {
        static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| Variables::default().scope().into_keys().collect());
        &NAMES
    }

    pub fn scope(&self) -> Scope {
        let Ok(serde_json::Value::Object(fields)) = serde_json::to_value(self) else {
            unreachable!("a struct is a JSON object")
        };
        let scalar = |field: serde_json::Value| {
            field.as_bool().map(Value::from).or(field.as_i64().map(Value::from)).or(field.as_f64().map(Value::from))
        };
        let mut scope: Scope = fields.into_iter().filter_map(|(name, field)| Some((name, scalar(field)?))).collect();
        scope.entry("stored_bytes".into()).or_insert(Value::from(self.scalar_bytes));
        scope.entry("vectors".into()).or_insert(Value::from(1));
        scope.entry("row_major".into()).or_insert(Value::from(true));
        scope
    }
}
