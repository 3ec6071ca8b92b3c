//! Strategy files: the shapes of graph that a search may try, and the values of their parameters.

mod compile;
mod file;
mod jinja;
mod limits;
#[cfg(test)]
mod tests;

use std::path::Path;

pub use compile::{CompiledStrategies, GraphShape, Parameter, Step};
use itertools::Itertools;
pub use jinja::{Formula, Jinja, Scope, drop_empty_nodes};
pub use limits::{Allowance, MAX_STEPS, STEPS_PER_GRAPH};
use serde::{Deserialize, Serialize};

use crate::backend::DeviceKind;
use crate::json::{self, JsonError};
use crate::matrix::Vectors;

const SCHEMA_VERSION: u32 = 1;

/// The name and text of each built-in file.
pub const BUILT_IN: &[(&str, &str)] = &[
    ("default", include_str!("../../../strategies/default.json")),
    ("vectors", include_str!("../../../strategies/vectors.json")),
    ("thorough", include_str!("../../../strategies/thorough.json")),
    ("classic", include_str!("../../../strategies/classic.json")),
    ("cpu", include_str!("../../../strategies/cpu.json")),
    ("quick", include_str!("../../../strategies/quick.json")),
    ("quick-vectors", include_str!("../../../strategies/quick-vectors.json")),
    ("quick-cpu", include_str!("../../../strategies/quick-cpu.json")),
];

fn built_in_names() -> String {
    BUILT_IN.iter().map(|(name, _)| name).join(", ")
}

/// What is wrong with one field of a strategy file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {cause}")]
pub struct FieldError {
    pub field: String,
    pub cause: String,
}

#[derive(Debug, thiserror::Error)]
pub enum StrategyError {
    #[error("there is no strategy file {0:?}; the built-in ones are {names}", names = built_in_names())]
    Missing(String),
    #[error("the strategy file {0} is larger than {max} MiB; list fewer shapes or values", max = limits::MAX_FILE_BYTES >> 20)]
    TooLarge(String),
    #[error("the strategy file {0}: {1}")]
    Json(String, JsonError),
    #[error("the strategy file {0}: {1}")]
    Field(String, FieldError),
}

/// A strategy file, as text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Strategies {
    /// A built-in name, or a path.
    pub name: String,
    pub text: String,
}

impl Strategies {
    pub fn built_in(name: &str) -> Option<Self> {
        let &(name, text) = BUILT_IN.iter().find(|(known, _)| *known == name)?;
        Some(Self { name: name.into(), text: text.into() })
    }

    /// What a device searches unless told otherwise.
    pub fn for_device(kind: DeviceKind, vectors: Vectors) -> Self {
        let name = match kind {
            DeviceKind::Cuda if vectors.is_one() => "default",
            DeviceKind::Cuda => "vectors",
            DeviceKind::Cpu => "cpu",
        };
        Self::built_in(name).expect("it is built in")
    }

    /// A built-in file by its name, or else the file at that path, which is checked as far as it can be with no matrix.
    pub fn load(name: &Path) -> Result<Self, StrategyError> {
        if let Some(built_in) = name.to_str().and_then(Self::built_in) {
            return Ok(built_in);
        }
        let (path, name) = (name, name.display().to_string());
        if !path.exists() {
            return Err(StrategyError::Missing(name));
        }
        let text = json::read_text(path).map_err(|error| StrategyError::Json(name.clone(), error))?;
        let strategies = Self { name, text };
        strategies.compile()?;
        Ok(strategies)
    }

    pub fn is_built_in(&self) -> bool {
        BUILT_IN.contains(&(&self.name, &self.text))
    }

    pub fn compile(&self) -> Result<CompiledStrategies, StrategyError> {
        if self.text.len() > limits::MAX_FILE_BYTES {
            return Err(StrategyError::TooLarge(self.name.clone()));
        }
        let file = json::parse(&self.text, SCHEMA_VERSION);
        let file = file.map_err(|error| StrategyError::Json(self.name.clone(), error))?;
        compile::compile(&file).map_err(|error| self.error(error))
    }

    pub fn error(&self, error: FieldError) -> StrategyError {
        StrategyError::Field(self.name.clone(), error)
    }
}
