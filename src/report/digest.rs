//! The few fields of a stored report that a collection needs, so that thousands of them take little time and memory.

use std::fmt::{self, Display};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Baseline, SCHEMA_VERSION, Stamp};
use crate::backend::{CacheMode, DeviceKind};
use crate::json::{self, JsonError};
use crate::matrix::{Order, Precision, StoredType};
use crate::plan::{Values, named_vectors};

/// A matrix's figures, or why it has none.
pub type Outcome = Result<Digest, String>;

#[derive(Clone, Debug, Deserialize)]
pub struct Digest {
    #[serde(default)]
    pub version: String,
    pub matrix: Matrix,
    pub device: Device,
    pub precision: Precision,
    pub stored: Option<StoredType>,
    pub values: Values,
    pub cache: CacheMode,
    pub transpose: bool,
    pub vectors: Option<usize>,
    pub order: Option<Order>,
    pub best: Best,
    pub baselines: Vec<Baseline>,
    pub cached: bool,
    pub interrupted: bool,
    pub tuning_s: f64,
    #[serde(default)]
    pub warnings: Vec<String>,
    pub batch: Option<Stamp>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Matrix {
    pub name: String,
    pub rows: u64,
    pub cols: u64,
    pub nnz: u64,
    pub fingerprint: String,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Device {
    pub kind: DeviceKind,
    pub name: String,
    pub multiprocessors: usize,
    pub driver: Option<String>,
    pub nvrtc: Option<String>,
    pub cusparse: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Best {
    pub graph: String,
    pub time_us: f64,
    pub spread: f64,
    pub gflops: f64,
    pub bandwidth_share: Option<f64>,
    pub uses_values: bool,
}

/// What must be equal for two times to be compared or averaged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Setting {
    pub device_kind: DeviceKind,
    pub precision: Precision,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stored: Option<StoredType>,
    pub values: Values,
    pub cache: CacheMode,
    pub transpose: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vectors: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order: Option<Order>,
}

impl Digest {
    pub fn read(path: &Path) -> Result<Option<Outcome>, JsonError> {
        Self::of(&json::document(&json::read_text(path)?)?)
    }

    /// Digests a report, or the record of a failure. Gives `None` for JSON of any other kind.
    pub fn of(document: &Value) -> Result<Option<Outcome>, JsonError> {
        if let Some(error) = document["error"].as_str().filter(|_| document.get("schema_version").is_some()) {
            return Ok(Some(Err(error.into())));
        }
        if ["best", "baselines"].iter().all(|field| document.get(field).is_none()) {
            return Ok(None);
        }
        let digest: Self = json::decode(document, SCHEMA_VERSION)?;
        Ok(Some(if digest.best.time_us > 0.0 { Ok(digest) } else { Err("its time is not above zero".into()) }))
    }

    pub fn setting(&self) -> Setting {
        let Self { precision, stored, values, cache, transpose, vectors, order, .. } = *self;
        Setting { device_kind: self.device.kind, precision, stored, values, cache, transpose, vectors, order }
    }

    pub fn fastest_baseline(&self) -> Option<&Baseline> {
        self.baselines.iter().min_by(|a, b| a.time_us.total_cmp(&b.time_us))
    }

    /// A damaged report may give a ratio that has no logarithm, and so would spoil every mean.
    pub fn speedup(&self) -> Option<f64> {
        let speedup = self.fastest_baseline()?.time_us / self.best.time_us;
        (speedup.is_normal() && speedup > 0.0).then_some(speedup)
    }
}

impl Device {
    /// Whether times on the two compare. Their libraries may differ.
    pub fn is_like(&self, other: &Self) -> bool {
        (self.kind, &self.name, self.multiprocessors) == (other.kind, &other.name, other.multiprocessors)
    }
}

impl Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.kind {
            DeviceKind::Cuda => f.write_str(&self.name),
            DeviceKind::Cpu => write!(f, "{} (threads: {})", self.name, self.multiprocessors),
        }
    }
}

impl Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let kind = if self.device_kind == DeviceKind::Cuda { "GPU" } else { "CPU" };
        let values = if self.values == Values::File { "the file's" } else { "random" };
        let cache = if self.cache == CacheMode::Hot { "hot" } else { "cold" };
        let transposed = if self.transpose { ", transposed" } else { "" };
        let stored = self.stored.map(|stored| format!(" stored as {stored}")).unwrap_or_default();
        write!(f, "{kind}, {}, {values} values{stored}, {cache} caches{transposed}", self.precision)?;
        if self.vectors.is_some() {
            write!(f, ", {}", named_vectors(self.vectors, self.order))?;
        }
        Ok(())
    }
}
