//! A caller's array of NumPy, CuPy or PyTorch, as a kernel sees it.

use numpy::npyffi::NPY_ARRAY_WRITEABLE;
use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyRuntimeError, PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyTuple};

use crate::block::{Axis, Block};
use crate::dtype::{Dtype, Place};
use crate::engine::Queue;
use crate::libraries::{CuPy, NumPy, Torch};

#[derive(Clone, Copy)]
enum Library {
    NumPy,
    CuPy(&'static CuPy),
    Torch(&'static Torch),
}

/// The axes of an array that has one or two.
#[derive(Clone, Copy)]
pub enum Shape {
    One(Axis),
    Two(Axis, Axis),
    Other,
}

impl Shape {
    /// `strides` gives those of both axes, in units of which a number takes `units`.
    fn of<'py>(
        array: &Bound<'py, PyAny>,
        is_contiguous: bool,
        strides: impl FnOnce() -> PyResult<Bound<'py, PyAny>>,
        units: usize,
    ) -> PyResult<Self> {
        let shape = array.getattr(intern!(array.py(), "shape"))?.cast_into::<PyTuple>()?;
        let length = |axis| shape.get_borrowed_item(axis)?.extract::<usize>();
        Ok(match shape.len() {
            1 => Self::one(length(0)?, is_contiguous),
            2 => {
                let (first, second) = strides()?.extract()?;
                Self::two([length(0)?, length(1)?], [first, second], units)
            }
            _ => Self::Other,
        })
    }

    /// A kernel takes no other stride than 1, so it is not worth asking for.
    fn one(len: usize, is_contiguous: bool) -> Self {
        Self::One(Axis { len, stride: is_contiguous.then_some(1) })
    }

    fn two(lens: [usize; 2], strides: [isize; 2], units: usize) -> Self {
        let axis = |at: usize| {
            let whole = usize::try_from(strides[at]).ok().filter(|stride| stride.is_multiple_of(units));
            Axis { len: lens[at], stride: whole.map(|stride| stride / units) }
        };
        Self::Two(axis(0), axis(1))
    }

    /// Its columns as vectors.
    pub fn block(self) -> Option<Block> {
        match self {
            Self::One(rows) => Some(Block { rows, vectors: Axis::adjacent(1) }),
            Self::Two(rows, vectors) => Some(Block { rows, vectors }),
            Self::Other => None,
        }
    }
}

pub struct Operand<'a, 'py> {
    array: &'a Bound<'py, PyAny>,
    library: Library,
    pub address: usize,
    pub shape: Shape,
    pub place: Place,
    /// Whether it holds the operator's type.
    has_dtype: bool,
    /// Whether a conjugation or a negation is still to be applied to its numbers.
    is_pending: bool,
    is_writable: bool,
}

impl<'a, 'py> Operand<'a, 'py> {
    /// Gives nothing for an object of another library.
    pub fn new(array: &'a Bound<'py, PyAny>, dtype: Dtype) -> PyResult<Option<Self>> {
        let py = array.py();
        if let Ok(ndarray) = array.cast_exact::<PyUntypedArray>() {
            return Self::from_numpy(ndarray, dtype).map(Some);
        }
        if let Some(cupy) = CuPy::if_imported(py)?
            && array.get_type().is_subclass(cupy.ndarray.bind(py))?
        {
            return Self::from_cupy(array, cupy, dtype).map(Some);
        }
        if let Some(torch) = Torch::if_imported(py)?
            && array.is_instance(torch.tensor.bind(py))?
        {
            return Self::from_torch(array, torch, dtype).map(Some);
        }
        Ok(None)
    }

    fn from_numpy(array: &'a Bound<'py, PyUntypedArray>, dtype: Dtype) -> PyResult<Self> {
        let py = array.py();
        // SAFETY: it is a live array, and the GIL is held.
        let fields = unsafe { &(*array.as_array_ptr()).fields };
        Ok(Self {
            array: array.as_any(),
            library: Library::NumPy,
            address: fields.data.expose_provenance(),
            shape: match (array.shape(), array.strides()) {
                (&[len], _) => Shape::one(len, array.is_c_contiguous()),
                (&[rows, cols], &[first, second]) => Shape::two([rows, cols], [first, second], dtype.bytes()),
                _ => Shape::Other,
            },
            place: Place::Host,
            has_dtype: is_or_equals(array.dtype().as_any(), NumPy::get(py)?.dtypes.get(py, dtype))?,
            is_pending: false,
            is_writable: fields.flags & NPY_ARRAY_WRITEABLE != 0,
        })
    }

    fn from_cupy(array: &'a Bound<'py, PyAny>, cupy: &'static CuPy, dtype: Dtype) -> PyResult<Self> {
        let py = array.py();
        let memory = array.getattr(intern!(py, "data"))?;
        let is_contiguous = array.getattr(intern!(py, "flags"))?.getattr(intern!(py, "c_contiguous"))?.is_truthy()?;
        Ok(Self {
            array,
            library: Library::CuPy(cupy),
            address: memory.getattr(intern!(py, "ptr"))?.extract()?,
            shape: Shape::of(array, is_contiguous, || array.getattr(intern!(py, "strides")), dtype.bytes())?,
            place: Place::Gpu(memory.getattr(intern!(py, "device_id"))?.extract()?),
            has_dtype: is_or_equals(&array.getattr(intern!(py, "dtype"))?, NumPy::get(py)?.dtypes.get(py, dtype))?,
            is_pending: false,
            is_writable: true,
        })
    }

    fn from_torch(tensor: &'a Bound<'py, PyAny>, torch: &'static Torch, dtype: Dtype) -> PyResult<Self> {
        let py = tensor.py();
        // Only a tensor with no dense storage fails at this.
        let address = tensor.call_method0(intern!(py, "data_ptr"));
        let address =
            address.map_err(|why| PyTypeError::new_err(format!("a vector must be a dense tensor ({why})")))?;
        refuse_gradient(tensor, torch)?;
        let place = if tensor.getattr(intern!(py, "is_cuda"))?.is_truthy()? {
            Place::Gpu(tensor.call_method0(intern!(py, "get_device"))?.extract()?)
        } else if tensor.getattr(intern!(py, "is_cpu"))?.is_truthy()? {
            Place::Host
        } else {
            let device = tensor.getattr("device")?;
            return Err(PyValueError::new_err(format!("a tensor must be on the CPU or on CUDA, not on {device}")));
        };
        let ask = |question| tensor.call_method0(question)?.is_truthy();
        let is_contiguous = ask(intern!(py, "is_contiguous"))?;
        let is_conjugated = dtype.is_complex() && ask(intern!(py, "is_conj"))?;
        Ok(Self {
            array: tensor,
            library: Library::Torch(torch),
            address: address.extract()?,
            shape: Shape::of(tensor, is_contiguous, || tensor.call_method0(intern!(py, "stride")), 1)?,
            place,
            has_dtype: tensor.getattr(intern!(py, "dtype"))?.is(torch.dtypes.get(py, dtype)),
            is_pending: is_conjugated || ask(intern!(py, "is_neg"))?,
            is_writable: true,
        })
    }

    /// Whether a kernel of this type can read its numbers, if they lie in some order.
    pub fn is_readable(&self, dtype: Dtype) -> bool {
        self.has_dtype && !self.is_pending && self.is_aligned(dtype)
    }

    /// A tensor that only stands for data, as in tracing, has the address 0.
    fn is_aligned(&self, dtype: Dtype) -> bool {
        let is_empty = self.shape.block().is_some_and(|block| block.rows.len == 0 || block.vectors.len == 0);
        is_empty || self.address != 0 && self.address.is_multiple_of(dtype.alignment(self.place))
    }

    /// Its vectors, if a kernel in this place can take them, they have this length, and there are `count` of them.
    /// Otherwise the error says what is wrong.
    pub fn checked(&self, name: &str, dtype: Dtype, len: usize, count: Option<usize>, place: Place) -> PyResult<Block> {
        if !self.has_dtype {
            let found = self.array.getattr("dtype")?;
            return Err(PyTypeError::new_err(format!("{name} must hold {}, not {found}", dtype.name())));
        }
        let fits = |block: &Block| block.rows.len == len && count.is_none_or(|count| block.vectors.len == count);
        let Some(block) = self.shape.block().filter(fits) else {
            let wanted = match count {
                None => format!("({len},) or ({len}, k)"),
                Some(1) => format!("({len},)"),
                Some(count) => format!("({len}, {count})"),
            };
            let found = self.array.getattr("shape")?.cast_into::<PyTuple>()?;
            let found = PyTuple::new(found.py(), found.iter())?;
            return Err(PyValueError::new_err(format!("{name} must have the shape {wanted}, not {found}")));
        };
        let fault = if self.place != place {
            format!("is on {}, and the operator is on {place}", self.place)
        } else if self.is_pending {
            "must have no conjugation or negation pending".into()
        } else if block.orders().next().is_none() {
            "must be contiguous, or have two axes, and contiguous rows or columns at rising addresses".into()
        } else if !self.is_aligned(dtype) {
            format!("must lie in memory, at a multiple of {} bytes", dtype.alignment(place))
        } else {
            return Ok(block);
        };
        Err(PyValueError::new_err(format!("{name} {fault}")))
    }

    /// Fails for a read-only array. It increments a tensor's version, so that a backward pass which saved y fails.
    pub fn begin_write(&self) -> PyResult<()> {
        if !self.is_writable {
            return Err(PyValueError::new_err("y is read-only"));
        }
        if let Library::Torch(torch) = self.library {
            torch.increment_versions.call1(self.array.py(), ((self.array,),))?;
        }
        Ok(())
    }

    /// A new contiguous array of the same library and type. CuPy puts it on its current GPU.
    pub fn new_empty(&self, shape: Bound<'py, PyAny>, dtype: Dtype) -> PyResult<Bound<'py, PyAny>> {
        let py = self.array.py();
        let numpy = NumPy::get(py)?;
        match self.library {
            Library::NumPy => numpy.empty.bind(py).call1((shape, numpy.dtypes.get(py, dtype))),
            Library::CuPy(cupy) => cupy.ndarray.bind(py).call1((shape, numpy.dtypes.get(py, dtype))),
            Library::Torch(_) => self.array.call_method1(intern!(py, "new_empty"), (shape,)),
        }
    }

    /// The same with two axes, and contiguous columns.
    pub fn new_empty_by_columns(&self, shape: (usize, usize), dtype: Dtype) -> PyResult<Bound<'py, PyAny>> {
        let py = self.array.py();
        let numpy = NumPy::get(py)?;
        let (dtype, fortran) = (numpy.dtypes.get(py, dtype), intern!(py, "F"));
        match self.library {
            Library::NumPy => numpy.empty.bind(py).call1((shape, dtype, fortran)),
            Library::CuPy(cupy) => cupy.ndarray.bind(py).call1((shape, dtype, py.None(), py.None(), fortran)),
            Library::Torch(_) => self.array.call_method1(intern!(py, "new_empty_strided"), (shape, (1, shape.0))),
        }
    }

    /// Where work on it goes: to the given stream, or else to its library's current one.
    pub fn queue(&self, stream: Option<&Bound<PyAny>>) -> PyResult<Queue> {
        let py = self.array.py();
        let handle = match (self.place, self.library, stream) {
            (Place::Gpu(_), _, Some(stream)) => stream_handle(stream)?,
            (Place::Gpu(gpu), Library::CuPy(cupy), None) => {
                cupy.current_stream.bind(py).call1((gpu,))?.getattr(intern!(py, "ptr"))?.extract()?
            }
            (Place::Gpu(gpu), Library::Torch(torch), None) => {
                torch.core.bind(py).call_method1(intern!(py, "_cuda_getCurrentRawStream"), (gpu,))?.extract()?
            }
            (_, _, Some(_)) => return Err(PyValueError::new_err("a product on the CPU takes no stream")),
            (_, _, None) => return Ok(Queue::Host),
        };
        Ok(Queue::Stream(handle))
    }
}

/// The `CUstream` of a number, of an object with the CUDA stream protocol, or of an older CuPy's or PyTorch's stream.
#[pyfunction]
pub fn stream_handle(stream: &Bound<PyAny>) -> PyResult<usize> {
    let py = stream.py();
    if stream.is_exact_instance_of::<PyInt>() {
        return stream.extract().map_err(|_| PyValueError::new_err(format!("{stream} is no stream's handle")));
    }
    if let Some(protocol) = stream.getattr_opt(intern!(py, "__cuda_stream__"))? {
        return protocol.call0()?.get_item(1)?.extract();
    }
    for name in [intern!(py, "cuda_stream"), intern!(py, "ptr")] {
        if let Some(handle) = stream.getattr_opt(name)? {
            return handle.extract();
        }
    }
    Err(PyTypeError::new_err(format!("stream must be a CUDA stream or its handle, not {}", stream.get_type().name()?)))
}

/// Autograd does not see a kernel's reads and writes, so a gradient through them would silently be lost.
fn refuse_gradient(tensor: &Bound<PyAny>, torch: &Torch) -> PyResult<()> {
    let py = tensor.py();
    let has_gradient =
        tensor.getattr(intern!(py, "requires_grad"))?.is_truthy()? && torch.is_grad_enabled.call0(py)?.is_truthy(py)?;
    let forward_ad = torch.forward_ad.bind(py);
    let has_tangent = forward_ad.getattr(intern!(py, "_current_level"))?.extract::<i64>()? >= 0
        && !forward_ad.call_method1("unpack_dual", (tensor,))?.getattr("tangent")?.is_none();
    if has_gradient || has_tangent {
        return Err(PyRuntimeError::new_err(
            "`apply` and `update` cannot be differentiated, and this tensor needs a gradient; \
             use `A @ x` or spmv_tune.torch.SparseLinear, or detach it",
        ));
    }
    Ok(())
}

/// NumPy's types are nearly always the same object, and comparing two takes longer than asking that.
fn is_or_equals(found: &Bound<PyAny>, wanted: &Bound<PyAny>) -> PyResult<bool> {
    Ok(found.is(wanted) || found.eq(wanted)?)
}
