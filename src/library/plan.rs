//! What a search leaves behind: its plan and its report.

use std::path::Path;

use super::Error;
use crate::matrix::Vectors;
use crate::{files, json, plan, report};

/// The result of tuning, without the matrix: the same small JSON file that `spmv-tune tune --plan` writes.
///
/// On another matrix or device it still gives the right y, and the operator [notes](super::Operator::notes) it.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan(pub(super) plan::Plan);

impl Plan {
    /// Reads a plan, or takes it from a report. One of a newer format than this release knows is refused.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        plan::Plan::load(path.as_ref()).map(Self).map_err(|error| Error::Plan(error.to_string()))
    }

    /// Like [`load`](Self::load), from a file's text.
    pub fn from_json(text: &str) -> Result<Self, Error> {
        plan::Plan::parse(text).map(Self).map_err(|error| Error::Plan(format!("the plan: {error}")))
    }

    /// Writes the plan, replacing the file atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        files::replace(path, self.to_json() + "\n")
            .map_err(|error| Error::Plan(format!("cannot write {}: {error}", path.display())))
    }

    /// The text of its file.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(&self.0).expect("a plan is plain data")
    }

    /// The execution graph, in its one-line text form.
    pub fn graph(&self) -> String {
        self.0.graph.to_string()
    }

    /// Whether its graph was predicted, as by [`Operator::quick`](super::Operator::quick), and has won no search.
    pub fn is_predicted(&self) -> bool {
        self.0.predicted
    }

    /// The vectors that it was tuned for.
    pub fn vectors(&self) -> Vectors {
        self.0.vectors()
    }
}

/// What a search found: the report that `spmv-tune tune --json` writes.
#[derive(Clone, Debug, PartialEq)]
pub struct Report(pub(super) report::Report);

impl Report {
    /// Reads a report from its text. One of a newer format than this release knows is refused.
    #[doc(hidden)]
    pub fn from_json(text: &str) -> Result<Self, Error> {
        let report = json::parse(text, report::SCHEMA_VERSION);
        report.map(Self).map_err(|error| Error::Input(format!("the report: {error}")))
    }

    /// The whole report.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(&self.0).expect("a report is plain data")
    }

    /// The page that `spmv-tune report --html` writes. It needs the feature `cli`.
    #[cfg(feature = "cli")]
    #[doc(hidden)]
    pub fn to_html(&self) -> Result<String, Error> {
        report::page::of_matrix(&self.0).map_err(|error| Error::Input(format!("cannot draw the report: {error}")))
    }
}
