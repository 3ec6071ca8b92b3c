//! Plans and reports.

use std::path::PathBuf;

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use spmv_tune::Report;

use crate::error::detached;

/// The result of tuning, without the matrix: the file that `spmv-tune tune --plan` writes. It is made from JSON text.
#[pyclass(frozen, eq, module = "spmv_tune")]
#[derive(PartialEq)]
pub struct Plan(pub spmv_tune::Plan);

#[pymethods]
impl Plan {
    #[new]
    fn new(py: Python, json: &str) -> PyResult<Self> {
        detached(py, || spmv_tune::Plan::from_json(json)).map(Self)
    }

    /// Reads a plan's file, or takes the plan from a report's.
    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        // Python's own error tells a missing file from a forbidden one, and names it.
        py.import("os")?.call_method1("stat", (&path,))?;
        detached(py, || spmv_tune::Plan::load(path)).map(Self)
    }

    /// Writes the plan, replacing the file atomically.
    fn save(&self, path: PathBuf) -> PyResult<()> {
        self.0.save(path).map_err(|error| PyOSError::new_err(error.to_string()))
    }

    /// The text of its file.
    fn to_json(&self) -> String {
        self.0.to_json()
    }

    /// The execution graph, in its one-line text form.
    #[getter]
    fn graph(&self) -> String {
        self.0.graph()
    }

    /// Whether its graph was predicted, and has won no search.
    #[getter]
    fn predicted(&self) -> bool {
        self.0.is_predicted()
    }

    /// The number of vectors that it was tuned for.
    #[getter]
    fn vectors(&self) -> usize {
        self.0.vectors().count()
    }

    /// Their order: "row" or "column".
    #[getter]
    fn order(&self) -> String {
        self.0.vectors().order().to_string()
    }

    fn __getnewargs__(&self) -> (String,) {
        (self.0.to_json(),)
    }

    fn __repr__(&self) -> String {
        format!("<Plan {}>", self.0.graph())
    }
}

/// The HTML page of a report.
#[pyfunction]
pub fn report_page(py: Python, json: &str) -> PyResult<String> {
    detached(py, || Report::from_json(json)?.to_html())
}
