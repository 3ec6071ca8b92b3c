//! One matrix on the host: its vectors, its candidates and its baselines.

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::{Arc, MutexGuard};

use super::Executable;
use super::csr::ThreadedCsr;
use super::host::Sweep;
use super::mkl::Mkl;
use super::pool::{self, Cores, Pool};
use super::timed::Timed;
use crate::backend::{self, Candidate, Compiled, Device, DeviceError, Product, Testbed, get_or_make};
use crate::host::check_memory;
use crate::matrix::{Matrix, Scalar, Vectors};

pub struct CpuTestbed<'a, T> {
    device: Device,
    matrix: &'a Matrix<T>,
    /// They have no gaps.
    pub(super) vectors: Vectors,
    pub(super) x: RefCell<Vec<T>>,
    pub(super) y: RefCell<Vec<T>>,
    pub(super) cores: Arc<Cores>,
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
    pub(super) fn hand_cores_to(&self, mkl: bool) {
        if self.mkl_ran_last.replace(mkl) != mkl {
            std::thread::sleep(3 * pool::SPIN);
        }
    }

    pub(super) fn evict(&self) -> Result<(), DeviceError> {
        self.hand_cores_to(false);
        get_or_make(&self.evictor, || Sweep::evicting(&self.device))?.read(&*self.pool()?);
        Ok(())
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
        Ok(Timed::new(self, Executable::new(&self.cores, &self.device, compiled)?))
    }

    fn baselines(&self) -> Vec<&'static str> {
        if self.vectors.is_one() { vec!["mkl", "csr-threaded", "sprs"] } else { vec!["mkl", "csr-threaded"] }
    }

    fn baseline(&self, name: &str) -> Result<Box<dyn Product + '_>, DeviceError> {
        let threads = self.device.multiprocessors;
        Ok(match name {
            "mkl" => Timed::new(self, Mkl::new(self.matrix, self.vectors, threads)?),
            "csr-threaded" => Timed::new(self, ThreadedCsr::new(self.matrix, self.vectors, threads)),
            "sprs" if self.vectors.is_one() => Timed::new(self, self.matrix),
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
