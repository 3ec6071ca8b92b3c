//! The timing of a candidate or a baseline on a testbed's vectors.

use std::time::{Duration, Instant};

use super::Executable;
use super::csr::ThreadedCsr;
use super::mkl::Mkl;
use super::pool::Cores;
use super::testbed::CpuTestbed;
use crate::backend::{self, CacheMode, Candidate, DeviceError, Product};
use crate::matrix::{Matrix, Scalar, Vectors};

/// The cores and their caches take about this long to get up to speed on a product.
const WARM_UP: Duration = Duration::from_millis(1);
/// A product that takes this long has warmed up within a small part of itself.
const SLOW: Duration = Duration::from_millis(20);

/// A way to compute Y = A·X on the host.
pub trait Method<T> {
    const IS_MKL: bool = false;

    fn product(&mut self, cores: &Cores, vectors: Vectors, x: &[T], y: &mut [T]) -> Result<(), DeviceError>;

    /// How many of the machine's threads it uses.
    fn threads(&self) -> usize {
        1
    }
}

impl<T: Scalar> Method<T> for Executable<T> {
    fn product(&mut self, _: &Cores, vectors: Vectors, x: &[T], y: &mut [T]) -> Result<(), DeviceError> {
        self.apply(vectors, T::one(), x, T::zero(), y)
    }

    fn threads(&self) -> usize {
        Executable::threads(self)
    }
}

impl<T: Scalar> Method<T> for ThreadedCsr<'_, T> {
    fn product(&mut self, cores: &Cores, _: Vectors, x: &[T], y: &mut [T]) -> Result<(), DeviceError> {
        self.multiply(&*cores.pool(self.threads())?, x, y);
        Ok(())
    }

    fn threads(&self) -> usize {
        ThreadedCsr::threads(self)
    }
}

impl<T: Scalar> Method<T> for Mkl<'_, T> {
    const IS_MKL: bool = true;

    fn product(&mut self, _: &Cores, _: Vectors, x: &[T], y: &mut [T]) -> Result<(), DeviceError> {
        self.multiply(x, y)
    }
}

/// The product of `sprs`, on one thread.
impl<T: Scalar> Method<T> for &Matrix<T> {
    fn product(&mut self, _: &Cores, _: Vectors, x: &[T], y: &mut [T]) -> Result<(), DeviceError> {
        y.fill(T::zero());
        sprs::prod::mul_acc_mat_vec_csr(self.csr(), x, y);
        Ok(())
    }
}

/// A method on the testbed's vectors.
pub struct Timed<'a, T, M> {
    testbed: &'a CpuTestbed<'a, T>,
    method: M,
    /// That of the last `apply`.
    last_time: Duration,
}

impl<'a, T: Scalar, M: Method<T>> Timed<'a, T, M> {
    pub fn new(testbed: &'a CpuTestbed<'a, T>, method: M) -> Box<Self> {
        Box::new(Self { testbed, method, last_time: Duration::ZERO })
    }

    fn time_products(&mut self, products: usize) -> Result<Duration, DeviceError> {
        let (testbed, threads) = (self.testbed, self.method.threads());
        testbed.hand_cores_to(M::IS_MKL);
        // Has its threads spinning, as they are between the products of a solver.
        testbed.cores.pool(threads)?.run_on_each(threads, &|_| {});
        let (x, mut y) = (testbed.x.borrow(), testbed.y.borrow_mut());
        let start = Instant::now();
        for _ in 0..products {
            self.method.product(&testbed.cores, testbed.vectors, &x, &mut y)?;
        }
        Ok(start.elapsed())
    }

    fn sample(&mut self, products: usize, cache: CacheMode) -> Result<Duration, DeviceError> {
        if cache == CacheMode::Hot {
            return self.time_products(products);
        }
        let mut time = Duration::ZERO;
        for _ in 0..products {
            self.testbed.evict()?;
            time += self.time_products(1)?;
        }
        Ok(time)
    }
}

impl<T: Scalar, M: Method<T>> Product for Timed<'_, T, M> {
    fn apply(&mut self) -> Result<(), DeviceError> {
        self.last_time = self.time_products(1)?;
        Ok(())
    }

    fn time(&mut self, products: usize, samples: usize, cache: CacheMode) -> Result<Vec<f64>, DeviceError> {
        self.testbed.hand_cores_to(M::IS_MKL);
        if cache == CacheMode::Hot && self.last_time < SLOW {
            let start = Instant::now();
            while start.elapsed() < WARM_UP {
                self.time_products(1)?;
            }
        }
        (0..samples).map(|_| Ok(self.sample(products, cache)?.as_secs_f64() * 1e6 / products as f64)).collect()
    }

    fn slow_time_us(&self) -> Option<f64> {
        (self.last_time >= SLOW).then_some(self.last_time.as_secs_f64() * 1e6)
    }
}

impl<T: Scalar> Candidate<T> for Timed<'_, T, Executable<T>> {
    fn into_executable(self: Box<Self>) -> backend::Executable<T> {
        backend::Executable::Cpu(Box::new(self.method))
    }
}
