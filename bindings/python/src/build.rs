//! Making an operator, with or without a search.

use std::ffi::OsString;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use num_complex::{Complex32, Complex64};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use spmv_tune::{Cancel, Options, Progress, StoredType};

use crate::block::parse_order;
use crate::dtype::{Dtype, Scalar};
use crate::entries::Entries;
use crate::error::detached;
use crate::operator::Operator;
use crate::plan::Plan;

/// `Settings` of `_settings.py`.
#[derive(FromPyObject)]
pub struct Settings {
    device: String,
    changing: bool,
    vectors: Option<usize>,
    order: Option<String>,
    adjoint: bool,
    deterministic: bool,
    stored: Option<String>,
    threads: usize,
    use_cache: bool,
    plan: Option<Py<Plan>>,
    adjoint_plan: Option<Py<Plan>>,
}

impl Settings {
    fn options(&self) -> PyResult<Options> {
        let device = self.device.parse().map_err(|why| PyValueError::new_err(format!("`{}`: {why}", self.device)))?;
        let stored = self.stored.as_deref().map(str::parse::<StoredType>).transpose().map_err(PyValueError::new_err)?;
        let order = self.order.as_deref().map(parse_order).transpose()?;
        let mut options = Options::default()
            .device(device)
            .any_values(self.changing)
            .vectors(self.vectors.unwrap_or(1), order.unwrap_or_default())
            .adjoint(self.adjoint)
            .deterministic(self.deterministic)
            .stored(stored)
            .threads(self.threads)
            .use_cache(self.use_cache)
            .keep_matrix(true);
        if let Some(plan) = &self.plan {
            options = options.plan(plan.get().0.clone());
        }
        if let Some(plan) = &self.adjoint_plan {
            options = options.adjoint_plan(plan.get().0.clone());
        }
        Ok(options)
    }
}

/// `Search` of `_search.py`.
#[derive(FromPyObject)]
pub struct Search {
    budget: f64,
    worker: (OsString, Vec<String>),
    show_progress: Py<PyAny>,
    injections: Vec<String>,
}

impl Search {
    /// `interruption` gets the exception that ends the search: that of a signal's handler, or of showing the progress.
    fn add_to(self, options: Options, interruption: Arc<OnceLock<PyErr>>) -> PyResult<Options> {
        let budget = Duration::try_from_secs_f64(self.budget).map_err(|why| PyValueError::new_err(why.to_string()))?;
        let (program, arguments) = self.worker;
        let cancel = Cancel::default();
        let mut options = options
            .budget(budget)
            .report(true)
            .worker(program, &arguments.iter().map(String::as_str).collect::<Vec<_>>())
            .cancel(cancel.clone());
        for injection in &self.injections {
            options = options.inject(injection).map_err(|error| PyValueError::new_err(error.to_string()))?;
        }
        Ok(options.progress(move |progress: &Progress| {
            let state = (progress.elapsed.as_secs_f64(), progress.tried, progress.best_us, progress.baseline_us);
            let shown =
                Python::attach(|py| py.check_signals().and_then(|()| self.show_progress.call1(py, state).map(drop)));
            if let Err(exception) = shown {
                interruption.get_or_init(|| exception);
                cancel.cancel();
            }
        }))
    }
}

/// Gives the operator, and the notes on it.
#[pyfunction]
pub fn build(py: Python, a: Entries, settings: Settings, search: Option<Search>) -> PyResult<(Operator, Vec<String>)> {
    let (mut options, interruption, searches) = (settings.options()?, Arc::new(OnceLock::new()), search.is_some());
    if let Some(search) = search {
        options = search.add_to(options, Arc::clone(&interruption))?;
    }
    let built = match a.dtype()? {
        Dtype::F32 => build_typed::<f32>(py, &a, &options, searches),
        Dtype::F64 => build_typed::<f64>(py, &a, &options, searches),
        Dtype::C32 => build_typed::<Complex32>(py, &a, &options, searches),
        Dtype::C64 => build_typed::<Complex64>(py, &a, &options, searches),
    };
    match interruption.get() {
        Some(exception) => Err(exception.clone_ref(py)),
        None => built,
    }
}

fn build_typed<T: Scalar>(
    py: Python,
    a: &Entries,
    options: &Options,
    searches: bool,
) -> PyResult<(Operator, Vec<String>)> {
    let make = if searches { spmv_tune::Operator::<T>::tune } else { spmv_tune::Operator::quick };
    let operator = a.with_arrays(|arrays| detached(py, || make(arrays, options)))?;
    let notes = operator.notes().to_vec();
    Ok((Operator::new(operator), notes))
}
