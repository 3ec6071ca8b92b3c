//! What a product needs of NumPy, CuPy and PyTorch, looked up once. The last two are used only if the program has
//! imported them.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyString};

use crate::dtype::Dtype;

/// A library's objects for the four number types.
pub struct Dtypes(Vec<Py<PyAny>>);

impl Dtypes {
    fn new<'py>(find: impl Fn(&str) -> PyResult<Bound<'py, PyAny>>) -> PyResult<Self> {
        Dtype::NAMES.iter().map(|name| Ok(find(name)?.unbind())).collect::<PyResult<_>>().map(Self)
    }

    pub fn get<'py>(&self, py: Python<'py>, dtype: Dtype) -> &Bound<'py, PyAny> {
        self.0[dtype as usize].bind(py)
    }
}

pub struct NumPy {
    pub empty: Py<PyAny>,
    /// CuPy has the same.
    pub dtypes: Dtypes,
}

impl NumPy {
    pub fn get(py: Python) -> PyResult<&'static Self> {
        static FOUND: PyOnceLock<NumPy> = PyOnceLock::new();
        FOUND.get_or_try_init(py, || {
            let numpy = py.import("numpy")?;
            let dtypes = Dtypes::new(|name| numpy.call_method1("dtype", (name,)))?;
            Ok(Self { empty: find(&numpy, &["empty"])?, dtypes })
        })
    }
}

pub struct CuPy {
    pub ndarray: Py<PyAny>,
    pub current_stream: Py<PyAny>,
}

impl CuPy {
    pub fn if_imported(py: Python) -> PyResult<Option<&'static Self>> {
        static FOUND: PyOnceLock<CuPy> = PyOnceLock::new();
        once_imported(&FOUND, intern!(py, "cupy"), |cupy| {
            Ok(Self {
                ndarray: find(cupy, &["ndarray"])?,
                current_stream: find(cupy, &["cuda", "get_current_stream"])?,
            })
        })
    }
}

pub struct Torch {
    pub tensor: Py<PyAny>,
    pub dtypes: Dtypes,
    pub is_grad_enabled: Py<PyAny>,
    pub forward_ad: Py<PyAny>,
    pub increment_versions: Py<PyAny>,
    /// `torch._C`. The public wrappers of its functions would make a call far longer.
    pub core: Py<PyAny>,
}

impl Torch {
    pub fn if_imported(py: Python) -> PyResult<Option<&'static Self>> {
        static FOUND: PyOnceLock<Torch> = PyOnceLock::new();
        once_imported(&FOUND, intern!(py, "torch"), |torch| {
            Ok(Self {
                tensor: find(torch, &["Tensor"])?,
                dtypes: Dtypes::new(|name| torch.getattr(name))?,
                is_grad_enabled: find(torch, &["is_grad_enabled"])?,
                forward_ad: find(torch, &["autograd", "forward_ad"])?,
                increment_versions: find(torch, &["_C", "_increment_version"])?,
                core: find(torch, &["_C"])?,
            })
        })
    }
}

fn find(module: &Bound<PyAny>, path: &[&str]) -> PyResult<Py<PyAny>> {
    let mut found = module.clone();
    for name in path {
        found = found.getattr(name)?;
    }
    Ok(found.unbind())
}

fn once_imported<'a, L>(
    found: &'a PyOnceLock<L>,
    name: &Bound<PyString>,
    look_up: impl FnOnce(&Bound<PyAny>) -> PyResult<L>,
) -> PyResult<Option<&'a L>> {
    static MODULES: PyOnceLock<Py<PyDict>> = PyOnceLock::new();
    let py = name.py();
    if let Some(library) = found.get(py) {
        return Ok(Some(library));
    }
    match MODULES.import(py, "sys", "modules")?.get_item(name)? {
        // Importing it again waits for another thread that is still at it.
        Some(module) if !module.is_none() => found.get_or_try_init(py, || look_up(py.import(name)?.as_any())).map(Some),
        _ => Ok(None),
    }
}
