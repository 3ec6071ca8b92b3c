//! A candidate or a baseline on a GPU's testbed. They differ only in how one product is enqueued.

use super::cusparse::{Spmm, Spmv};
use super::timer::Timer;
use super::{Executable, GpuTestbed};
use crate::backend::{self, CacheMode, Candidate, DeviceError, Product};
use crate::matrix::Scalar;

/// How many copies a relocated product has.
const COPIES: usize = 6;

/// Makes the same work with arrays of its own.
type MakeCopy<'a, W> = Box<dyn Fn() -> Result<W, DeviceError> + 'a>;

pub(super) struct Timed<'a, T, W> {
    /// The one whose turn it is comes first.
    copies: Vec<Instance<W>>,
    make_copy: Option<MakeCopy<'a, W>>,
    testbed: &'a GpuTestbed<'a, T>,
}

struct Instance<W> {
    /// The last one used, with what it was recorded for. It refers to `work`, so it is dropped first.
    timer: Option<((usize, CacheMode), Timer)>,
    work: W,
}

impl<'a, T, W> Timed<'a, T, W> {
    /// With no `make_copy`, the product stays where it is.
    pub fn new(
        testbed: &'a GpuTestbed<'a, T>,
        work: W,
        make_copy: Option<impl Fn() -> Result<W, DeviceError> + 'a>,
    ) -> Self {
        let make_copy = make_copy.map(|make_copy| Box::new(make_copy) as _);
        Self { copies: vec![Instance { timer: None, work }], make_copy, testbed }
    }
}

pub(super) trait Work<T> {
    fn enqueue_on(&self, testbed: &GpuTestbed<T>) -> Result<(), DeviceError>;

    /// The same, with any untimed steps that it takes to use the testbed's own x and y.
    fn enqueue_for_check(&self, testbed: &GpuTestbed<T>) -> Result<(), DeviceError> {
        self.enqueue_on(testbed)
    }
}

impl<T: Scalar> Work<T> for Spmm<'_, T> {
    fn enqueue_on(&self, _: &GpuTestbed<T>) -> Result<(), DeviceError> {
        self.enqueue()
    }
}

impl<T: Scalar> Work<T> for Spmv<'_, T> {
    fn enqueue_on(&self, _: &GpuTestbed<T>) -> Result<(), DeviceError> {
        self.enqueue()
    }
}

impl<T: Scalar> Work<T> for Executable<T> {
    fn enqueue_on(&self, testbed: &GpuTestbed<T>) -> Result<(), DeviceError> {
        let (stream, x, y) = (testbed.stream().raw().cast(), testbed.x.buffer.address(), testbed.y.buffer.address());
        // SAFETY: it was loaded for this matrix, whose vectors these are, and all runs on one stream.
        unsafe { self.enqueue(stream, testbed.vectors, T::one(), x, T::zero(), y) }
    }
}

impl<T: Scalar, W: Work<T>> Product for Timed<'_, T, W> {
    fn apply(&mut self) -> Result<(), DeviceError> {
        self.copies[0].work.enqueue_for_check(self.testbed)
    }

    fn time(&mut self, products: usize, samples: usize, cache: CacheMode) -> Result<Vec<f64>, DeviceError> {
        self.copies.rotate_left(1);
        let Instance { timer: last, work } = &mut self.copies[0];
        let timer = match last.take() {
            Some((recorded, timer)) if recorded == (products, cache) => timer,
            _ => self.testbed.record(products, cache, &|| work.enqueue_on(self.testbed))?,
        };
        let (_, timer) = last.insert(((products, cache), timer));
        // SAFETY: the recording uses only `work` and what the testbed holds.
        unsafe { timer.time(self.testbed.stream(), samples) }
    }

    fn relocate(&mut self) -> Result<usize, DeviceError> {
        let Some(make_copy) = &self.make_copy else { return Ok(1) };
        // The old copies live until the new ones are made, which therefore lie elsewhere.
        match (0..COPIES).map(|_| make_copy().map(|work| Instance { timer: None, work })).collect() {
            Ok(copies) => self.copies = copies,
            Err(error) if error.is_fatal() => return Err(error),
            // With no room for more, the copies at hand must do.
            Err(_) => {}
        }
        Ok(self.copies.len())
    }
}

impl<T: Scalar> Candidate<T> for Timed<'_, T, Executable<T>> {
    fn into_executable(mut self: Box<Self>) -> backend::Executable<T> {
        backend::Executable::Cuda(Box::new(self.copies.swap_remove(0).work))
    }
}
