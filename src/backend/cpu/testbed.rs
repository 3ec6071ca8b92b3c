//! One matrix on the host: its vectors, and the timing of its candidates and baselines.

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::{Arc, MutexGuard};
use std::time::{Duration, Instant};

use super::Executable;
use super::csr::ThreadedCsr;
use super::host::Sweep;
use super::mkl::Mkl;
use super::pool::{self, Cores, Pool};
use crate::backend::{self, CacheMode, Candidate, Compiled, Device, DeviceError, Product, Testbed};
use crate::host::check_memory;
use crate::matrix::{Matrix, Scalar, Vectors};

/// The cores and their caches take about this long to get up to speed on a product.
const WARM_UP: Duration = Duration::from_millis(1);
/// A product that takes this long has warmed up within a small part of itself.
const SLOW: Duration = Duration::from_millis(20);

pub struct CpuTestbed<'a, T> {
    device: Device,
    matrix: &'a Matrix<T>,
    /// They have no gaps.
    vectors: Vectors,
    x: RefCell<Vec<T>>,
    y: RefCell<Vec<T>>,
    cores: Arc<Cores>,
    evictor: OnceCell<Sweep>,
    /// Whether MKL's threads ran last, or ours.
    mkl_ran_last: Cell<bool>,
}

impl<'a, T: Scalar> CpuTestbed<'a, T> {
    pub fn new(
        cores: &Arc<Cores>,
        device: &Device,
        matrix: &'a Matrix<T>,
        vectors: Vectors,
    ) -> Result<Self, DeviceError> {
        let (x_len, y_len) = (matrix.cols() * vectors.count(), matrix.rows() * vectors.count());
        check_memory((x_len + y_len) * size_of::<T>())?;
        Ok(Self {
            device: device.clone(),
            matrix,
            vectors,
            x: RefCell::new(vec![T::zero(); x_len]),
            y: RefCell::new(vec![T::zero(); y_len]),
            cores: cores.clone(),
            evictor: OnceCell::new(),
            mkl_ran_last: Cell::new(false),
        })
    }

    fn pool(&self) -> Result<MutexGuard<'_, Pool>, DeviceError> {
        self.cores.pool(self.device.multiprocessors)
    }

    /// When the other library's threads ran last, waits until they have stopped spinning.
    fn hand_cores_to(&self, mkl: bool) {
        if self.mkl_ran_last.replace(mkl) != mkl {
            std::thread::sleep(3 * pool::SPIN);
        }
    }

    fn evict(&self) -> Result<(), DeviceError> {
        self.hand_cores_to(false);
        let evictor = match self.evictor.get() {
            Some(evictor) => evictor,
            None => {
                let evictor = Sweep::evicting(&self.device)?;
                self.evictor.get_or_init(|| evictor)
            }
        };
        evictor.read(&*self.pool()?);
        Ok(())
    }

    fn timed<M>(&self, method: M) -> Box<Timed<'_, T, M>> {
        Box::new(Timed { testbed: self, method, last_time: Duration::ZERO })
    }
}

impl<T: Scalar> Testbed<T> for CpuTestbed<'_, T> {
    fn set_x(&self, x: &[T]) -> Result<(), DeviceError> {
        self.x.borrow_mut().copy_from_slice(x);
        Ok(())
    }

    fn poison_y(&self) -> Result<(), DeviceError> {
        self.y.borrow_mut().fill(T::from_real(f64::NAN));
        Ok(())
    }

    fn read_y(&self, y: &mut [T]) -> Result<(), DeviceError> {
        y.copy_from_slice(&self.y.borrow());
        Ok(())
    }

    fn set_multiples(&self, multiples: &backend::Multiples, x: &[T]) -> Result<(), DeviceError> {
        multiples.expand(x, &mut self.x.borrow_mut());
        Ok(())
    }

    fn read_farthest(&self, multiples: &backend::Multiples, want: &[T], y: &mut [T]) -> Result<(), DeviceError> {
        multiples.farthest(&self.y.borrow(), want, y);
        Ok(())
    }

    fn load(&self, compiled: &Compiled) -> Result<Box<dyn Candidate<T> + '_>, DeviceError> {
        Ok(self.timed(Executable::new(&self.cores, &self.device, compiled)?))
    }

    fn baselines(&self) -> Vec<&'static str> {
        if self.vectors.is_one() { vec!["mkl", "csr-threaded", "sprs"] } else { vec!["mkl", "csr-threaded"] }
    }

    fn baseline(&self, name: &str) -> Result<Box<dyn Product + '_>, DeviceError> {
        let threads = self.device.multiprocessors;
        Ok(match name {
            "mkl" => self.timed(Mkl::new(self.matrix, self.vectors, threads)?),
            "csr-threaded" => self.timed(ThreadedCsr::new(self.matrix, self.vectors, threads)),
            "sprs" if self.vectors.is_one() => self.timed(self.matrix),
            _ => return Err(DeviceError::Unfit(format!("the CPU has no baseline {name}"))),
        })
    }

    /// Clocks change, and a core may be shared with another program or virtual machine.
    fn drifts(&self) -> bool {
        true
    }

    fn bandwidth(&self, bytes: usize) -> Result<f64, DeviceError> {
        self.hand_cores_to(false);
        Ok(Sweep::new(bytes)?.bandwidth(&*self.pool()?))
    }
}

/// A way to compute Y = A·X on the host.
trait Method<T> {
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
struct Timed<'a, T, M> {
    testbed: &'a CpuTestbed<'a, T>,
    method: M,
    /// That of the last `apply`.
    last_time: Duration,
}

impl<T: Scalar, M: Method<T>> Timed<'_, T, M> {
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
