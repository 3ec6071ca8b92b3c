//! The library's operator, for any thread.

use std::sync::Mutex;

use num_complex::Complex64;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyComplex, PyFloat, PyInt, PyType};
use spmv_tune::{DeviceChoice, Error, Op, Order, Vectors};

use crate::block::{Axis, Block, common_vectors, parse_order};
use crate::dtype::{Dtype, Place, Scalar};
use crate::engine::{Engine, Product, Span};
use crate::error::detached;
use crate::matrix::Csr;
use crate::operand::{Operand, Shape};
use crate::plan::Plan;

/// Python names each by its index here.
const OPS: [Op; 3] = [Op::Plain, Op::Transpose, Op::Adjoint];

#[pyclass(frozen, module = "spmv_tune._native")]
pub struct Operator {
    /// It is locked only with the GIL released, so that the two cannot wait for each other.
    engine: Mutex<Box<dyn Engine>>,
    dtype: Dtype,
    place: Place,
    #[pyo3(get)]
    shape: (usize, usize),
    #[pyo3(get)]
    nnz: usize,
    #[pyo3(get)]
    takes_updates: bool,
    #[pyo3(get)]
    takes_sorted_updates: bool,
    /// For each phase of making it.
    #[pyo3(get)]
    setup_seconds: Vec<(&'static str, f64)>,
}

impl Operator {
    pub fn new<T: Scalar>(operator: spmv_tune::Operator<T>) -> Self {
        Self {
            dtype: T::DTYPE,
            place: if let DeviceChoice::Cuda(number) = operator.device() { Place::Gpu(number) } else { Place::Host },
            shape: operator.shape(),
            nnz: operator.nnz(),
            takes_updates: operator.takes_updates(),
            takes_sorted_updates: operator.takes_sorted_updates(),
            setup_seconds: operator.setup_times().iter().map(|(phase, time)| (*phase, time.as_secs_f64())).collect(),
            engine: Mutex::new(Box::new(operator)),
        }
    }

    fn with_engine<R: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&mut dyn Engine) -> Result<R, Error> + Send,
    ) -> PyResult<R> {
        detached(py, || work(self.engine.lock().expect("an earlier call panicked").as_mut()))
    }

    /// The lengths of x and of y.
    fn lengths(&self, op: Op) -> (usize, usize) {
        let (rows, cols) = self.shape;
        if op == Op::Plain { (cols, rows) } else { (rows, cols) }
    }

    /// An operator on a GPU copies arrays from the host.
    fn reaches(&self, place: Place) -> bool {
        place == self.place || place == Place::Host
    }

    /// α or β. An array is refused: reading it might wait for a GPU, or lose a gradient.
    fn scale(&self, name: &str, number: &Bound<PyAny>) -> PyResult<Complex64> {
        static NUMBER: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        let py = number.py();
        if number.is_exact_instance_of::<PyInt>() || number.is_instance_of::<PyFloat>() {
            return Ok(number.extract::<f64>()?.into());
        }
        if !number.is_instance(NUMBER.import(py, "numbers", "Number")?)? {
            return Err(PyTypeError::new_err(format!("{name} must be a number, not {}", number.get_type().name()?)));
        }
        let complex = py.get_type::<PyComplex>().call1((number,))?.cast_into::<PyComplex>()?;
        if complex.imag() != 0.0 && !self.dtype.is_complex() {
            return Err(PyTypeError::new_err(format!("{name} must be real, as the operator is")));
        }
        Ok(Complex64::new(complex.real(), complex.imag()))
    }
}

#[pymethods]
impl Operator {
    #[getter]
    fn device(&self) -> String {
        self.place.to_string()
    }

    /// Y = α·A·X + β·Y, in place. Does nothing and gives `False` if x or y is of an unknown library.
    fn apply(
        &self,
        op: usize,
        x: &Bound<PyAny>,
        y: &Bound<PyAny>,
        alpha: &Bound<PyAny>,
        beta: &Bound<PyAny>,
        stream: Option<&Bound<PyAny>>,
    ) -> PyResult<bool> {
        let (py, op, dtype) = (x.py(), OPS[op], self.dtype);
        let (Some(x), Some(y)) = (Operand::new(x, dtype)?, Operand::new(y, dtype)?) else { return Ok(false) };
        let (x_len, y_len) = self.lengths(op);
        let x_block = x.checked("x", dtype, x_len, None, self.place)?;
        let y_block = y.checked("y", dtype, y_len, Some(x_block.vectors.len), self.place)?;
        let Some((vectors, [x_span, y_span])) = common_vectors(x_block, y_block) else {
            return Err(PyValueError::new_err("x and y must both have contiguous rows, or both contiguous columns"));
        };
        // On a GPU the library checks this, and lets one lie in the other's gaps. Slices on the host cannot.
        let end = |operand: &Operand, span: usize| operand.address + span * dtype.bytes();
        if self.place == Place::Host && x.address.max(y.address) < end(&x, x_span).min(end(&y, y_span)) {
            return Err(PyValueError::new_err("x and y overlap, or one lies in the gaps of the other"));
        }
        let product = Product {
            vectors,
            alpha: self.scale("alpha", alpha)?,
            x: Span { address: x.address, len: x_span },
            beta: self.scale("beta", beta)?,
            y: Span { address: y.address, len: y_span },
        };
        let queue = y.queue(stream)?;
        y.begin_write()?;
        // SAFETY: the spans were checked, and the caller's references keep them alive. On a GPU, their library frees
        // them in the order of its stream.
        self.with_engine(py, |engine| unsafe { engine.apply(op, product, queue) })?;
        Ok(true)
    }

    /// A·x as a new array of x's library, in x's order. With `by_rows`, the vectors are the rows of x and of the result.
    ///
    /// Gives `None` unless a kernel can take x as it is.
    fn multiply<'py>(&self, op: usize, x: &Bound<'py, PyAny>, by_rows: bool) -> PyResult<Option<Bound<'py, PyAny>>> {
        let (py, op, dtype) = (x.py(), OPS[op], self.dtype);
        let Some(x) = Operand::new(x, dtype)?.filter(|x| x.is_readable(dtype) && self.reaches(x.place)) else {
            return Ok(None);
        };
        let as_block = |shape: Shape| match shape {
            Shape::Two(..) if by_rows => shape.block().map(Block::transposed),
            _ => shape.block(),
        };
        let (x_len, y_len) = self.lengths(op);
        let Some(x_block) = as_block(x.shape).filter(|block| block.rows.len == x_len) else { return Ok(None) };
        // Gaps are not worth copying to a GPU, and a single vector is quicker to copy than to read with a stride.
        let takes_gaps = x.place == self.place && x_block.vectors.len > 1;
        let suits = |&order: &Order| takes_gaps || x_block.extent(order).is_some_and(|it| !it.has_gaps);
        let Some(order) = x_block.orders().find(suits) else { return Ok(None) };

        let shape = if by_rows { (x_block.vectors.len, y_len) } else { (y_len, x_block.vectors.len) };
        let result = match x.shape {
            // PyTorch takes a microsecond less for a number than for a tuple of one.
            Shape::One(_) => x.new_empty(PyInt::new(py, y_len).into_any(), dtype)?,
            _ if by_rows == (order == Order::Row) => x.new_empty_by_columns(shape, dtype)?,
            _ => x.new_empty(shape.into_pyobject(py)?.into_any(), dtype)?,
        };
        let Some(y) = Operand::new(&result, dtype)?.filter(|y| y.is_readable(dtype) && y.place == x.place) else {
            return Ok(None);
        };
        let common = as_block(y.shape).and_then(|y_block| common_vectors(x_block, y_block));
        let Some((vectors, [x_span, y_span])) = common else { return Ok(None) };
        let product = Product {
            vectors,
            alpha: Complex64::ONE,
            x: Span { address: x.address, len: x_span },
            beta: Complex64::ZERO,
            y: Span { address: y.address, len: y_span },
        };
        let queue = x.queue(None)?;
        // SAFETY: as in `apply`, and y is new.
        self.with_engine(py, |engine| unsafe { engine.apply(op, product, queue) })?;
        Ok(Some(result))
    }

    /// Takes new values. Does nothing and gives `False` unless a kernel can take them as they are.
    fn update(&self, values: &Bound<PyAny>) -> PyResult<bool> {
        let array = Operand::new(values, self.dtype)?;
        let Some(array) = array.filter(|array| array.is_readable(self.dtype) && self.reaches(array.place)) else {
            return Ok(false);
        };
        let Shape::One(Axis { len, stride: Some(1) }) = array.shape else { return Ok(false) };
        let (span, queue) = (Span { address: array.address, len }, array.queue(None)?);
        // SAFETY: as in `apply`. The library checks the length.
        self.with_engine(values.py(), |engine| unsafe { engine.update(span, queue) })?;
        Ok(true)
    }

    /// Compiles and allocates for products with these vectors. `leading` is for X and for Y.
    fn prepare_vectors(
        &self,
        py: Python,
        op: usize,
        count: usize,
        order: &str,
        leading: Option<(usize, usize)>,
    ) -> PyResult<()> {
        let vectors = Vectors::new(count, parse_order(order)?);
        let vectors = leading.map_or(vectors, |(x, y)| vectors.leading(x, y));
        self.with_engine(py, |engine| engine.prepare_vectors(OPS[op], vectors))
    }

    /// Makes the transpose or the adjoint ready, and gives any notes on it.
    fn prepare(&self, py: Python, op: usize) -> PyResult<Vec<String>> {
        self.with_engine(py, |engine| engine.prepare(OPS[op]))
    }

    /// Gives `None` for what is not prepared.
    fn plan(&self, py: Python, op: usize) -> PyResult<Option<Plan>> {
        self.with_engine(py, |engine| Ok(engine.plan(OPS[op]).map(Plan)))
    }

    /// The JSON text, if there was a search.
    fn report(&self, py: Python, op: usize) -> PyResult<Option<String>> {
        self.with_engine(py, |engine| Ok(engine.report(OPS[op])))
    }

    fn to_csr<'py>(&self, py: Python<'py>) -> PyResult<Csr<'py>> {
        Ok(self.with_engine(py, |engine| engine.to_csr())?(py))
    }
}
