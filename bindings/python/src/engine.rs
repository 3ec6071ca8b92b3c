//! One interface to the library's operators of all four number types.

use std::ptr::{NonNull, with_exposed_provenance_mut};

use num_complex::Complex64;
use pyo3::prelude::*;
use spmv_tune::{DeviceVector, Error, Op, Operator, Plan, Report, Vectors};

use crate::dtype::Scalar;
use crate::matrix::{Csr, to_numpy};

/// `len` aligned numbers of an operator's type, one after the other. They may include the gaps of a block.
#[derive(Clone, Copy)]
pub struct Span {
    pub address: usize,
    pub len: usize,
}

impl Span {
    /// An empty array may have a null address, which no slice may.
    fn on_host<T>(self) -> *mut [T] {
        let start =
            if self.len == 0 { NonNull::dangling().as_ptr() } else { with_exposed_provenance_mut(self.address) };
        std::ptr::slice_from_raw_parts_mut(start, self.len)
    }

    fn on_gpu(self) -> DeviceVector {
        DeviceVector::new(self.address as u64, self.len)
    }
}

/// Where the spans of a call lie: on the host, or on the operator's GPU, for work on this `CUstream`.
#[derive(Clone, Copy)]
pub enum Queue {
    Host,
    Stream(usize),
}

/// The operands of Y = α·A·X + β·Y.
pub struct Product {
    pub vectors: Vectors,
    pub alpha: Complex64,
    pub x: Span,
    pub beta: Complex64,
    pub y: Span,
}

/// A matrix that was copied with the GIL released, and becomes NumPy's arrays once that is held again.
pub type CopiedCsr = Box<dyn for<'py> FnOnce(Python<'py>) -> Csr<'py> + Send>;

pub trait Engine: Send {
    /// # Safety
    /// The spans are live memory where `queue` says, and on the host they do not overlap. A stream is one of the operator's GPU.
    unsafe fn apply(&mut self, op: Op, product: Product, queue: Queue) -> Result<(), Error>;

    /// # Safety
    /// As for [`apply`](Self::apply).
    unsafe fn update(&mut self, values: Span, queue: Queue) -> Result<(), Error>;

    /// Gives the notes that it has added.
    fn prepare(&mut self, op: Op) -> Result<Vec<String>, Error>;

    fn prepare_vectors(&mut self, op: Op, vectors: Vectors) -> Result<(), Error>;

    fn plan(&self, op: Op) -> Option<Plan>;

    fn report(&self, op: Op) -> Option<String>;

    fn to_csr(&self) -> Result<CopiedCsr, Error>;
}

impl<T: Scalar> Engine for Operator<T> {
    unsafe fn apply(&mut self, op: Op, product: Product, queue: Queue) -> Result<(), Error> {
        let Product { vectors, x, y, .. } = product;
        let (alpha, beta) = (T::from_python(product.alpha), T::from_python(product.beta));
        // SAFETY: as the caller has promised.
        unsafe {
            match queue {
                Queue::Host => self.apply_vectors(op, vectors, alpha, &*x.on_host(), beta, &mut *y.on_host()),
                Queue::Stream(stream) => self.enqueue_vectors(
                    op,
                    vectors,
                    alpha,
                    x.on_gpu(),
                    beta,
                    y.on_gpu(),
                    with_exposed_provenance_mut(stream),
                ),
            }
        }
    }

    unsafe fn update(&mut self, values: Span, queue: Queue) -> Result<(), Error> {
        // SAFETY: as the caller has promised.
        unsafe {
            match queue {
                Queue::Host => Operator::update(self, &*values.on_host()),
                Queue::Stream(stream) => self.enqueue_update(values.on_gpu(), with_exposed_provenance_mut(stream)),
            }
        }
    }

    fn prepare(&mut self, op: Op) -> Result<Vec<String>, Error> {
        let known = self.notes().len();
        Operator::prepare(self, op)?;
        Ok(self.notes()[known..].to_vec())
    }

    fn prepare_vectors(&mut self, op: Op, vectors: Vectors) -> Result<(), Error> {
        Operator::prepare_vectors(self, op, vectors)
    }

    fn plan(&self, op: Op) -> Option<Plan> {
        Operator::plan(self, op).ok().cloned()
    }

    fn report(&self, op: Op) -> Option<String> {
        Operator::report(self, op).map(Report::to_json)
    }

    fn to_csr(&self) -> Result<CopiedCsr, Error> {
        let matrix = Operator::to_csr(self)?;
        Ok(Box::new(|py| to_numpy(py, matrix)))
    }
}
