//! A matrix on its way from Python.

use std::ptr::with_exposed_provenance_mut;

use numpy::{PyArrayDescr, PyArrayDescrMethods, PyReadonlyArray1, PyUntypedArray};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use spmv_tune::{Array, Arrays, Indices};

use crate::dtype::{Dtype, Scalar};

/// `Entries` or `GpuEntries` of `_matrices.py`.
#[derive(FromPyObject)]
pub struct Entries<'py> {
    shape: (usize, usize),
    format: String,
    first: IndexArray<'py>,
    second: IndexArray<'py>,
    values: Bound<'py, PyAny>,
    #[pyo3(default)]
    stream: usize,
}

#[derive(FromPyObject)]
enum IndexArray<'py> {
    I32(PyReadonlyArray1<'py, i32>),
    I64(PyReadonlyArray1<'py, i64>),
    Gpu(GpuArray<'py>),
}

/// `GpuArray` of `_matrices.py`.
#[derive(FromPyObject)]
struct GpuArray<'py> {
    address: u64,
    size: usize,
    dtype: Bound<'py, PyArrayDescr>,
    #[pyo3(attribute("owner"))]
    _owner: Bound<'py, PyAny>,
}

impl IndexArray<'_> {
    fn indices(&self) -> PyResult<Indices<'_>> {
        // SAFETY: an array on a GPU holds its owner, and its integers are of one of these two types.
        Ok(match *self {
            Self::I32(ref array) => array.as_slice()?.into(),
            Self::I64(ref array) => array.as_slice()?.into(),
            Self::Gpu(GpuArray { address, size, ref dtype, .. }) if dtype.itemsize() == size_of::<i64>() => {
                unsafe { Array::<i64>::on_device(address, size) }.into()
            }
            Self::Gpu(GpuArray { address, size, .. }) => unsafe { Array::<i32>::on_device(address, size) }.into(),
        })
    }
}

impl Entries<'_> {
    pub fn dtype(&self) -> PyResult<Dtype> {
        let name: String = self.values.getattr("dtype")?.getattr("name")?.extract()?;
        let found = [Dtype::F32, Dtype::F64, Dtype::C32, Dtype::C64].into_iter().find(|dtype| dtype.name() == name);
        found.ok_or_else(|| PyTypeError::new_err(format!("no kernel has the matrix's type {name}")))
    }

    /// `T` must be its [`dtype`](Self::dtype).
    pub fn with_arrays<T: Scalar, R>(&self, work: impl FnOnce(Arrays<T>) -> PyResult<R>) -> PyResult<R> {
        let arrays = match self.format.as_str() {
            "csr" => Arrays::csr,
            "csc" => Arrays::csc,
            "coo" => Arrays::coo,
            other => return Err(PyValueError::new_err(format!("`{other}` is not csr, csc or coo"))),
        };
        let on_host: PyReadonlyArray1<T>;
        let values = if self.values.is_instance_of::<PyUntypedArray>() {
            on_host = self.values.extract()?;
            Array::from(on_host.as_slice()?)
        } else {
            let GpuArray { address, size, .. } = self.values.extract()?;
            // SAFETY: `self.values` holds the array's owner.
            unsafe { Array::on_device(address, size) }
        };
        let arrays = arrays(self.shape, self.first.indices()?, self.second.indices()?, values);
        // SAFETY: it is the current stream of the arrays' library.
        work(unsafe { arrays.stream(with_exposed_provenance_mut(self.stream)) })
    }
}
