//! Opening a device.

use std::sync::Arc;

use super::cpu::{self, Cores, CpuTestbed};
use super::cuda::{self, Driver, Gpu, GpuTestbed};
use super::{Compiled, Compiler, Device, DeviceChoice, DeviceError, Executable, Testbed};
use crate::matrix::{Matrix, Scalar, Vectors};

/// An open device. Opening a GPU takes a quarter of a second, and may happen on another thread than its use.
///
/// The executables of one machine run one after another.
#[derive(Clone)]
pub struct Machine {
    device: Device,
    backend: Backend,
    note: Option<String>,
}

#[derive(Clone)]
enum Backend {
    Cuda(Arc<Gpu>),
    Cpu(Arc<Cores>),
}

impl Machine {
    /// Products on a CPU, and copies to a GPU, will use as many threads as the rayon pool that this is called in.
    pub fn open(choice: DeviceChoice) -> Result<Self, DeviceError> {
        match choice {
            DeviceChoice::Cpu => Ok(Self::cpu()),
            DeviceChoice::AnyCuda => Self::gpu(0),
            DeviceChoice::Cuda(number) => Self::gpu(number),
            DeviceChoice::Auto => Ok(match Self::gpu(0) {
                Ok(gpu) => Self { note: Some(format!("using cuda:0, {}: the first GPU", gpu.device.name)), ..gpu },
                Err(why) => Self { note: Some(format!("using the CPU: {why}")), ..Self::cpu() },
            }),
        }
    }

    /// Starts the driver, which makes a later [`open`](Self::open) quicker, and counts its GPUs. None is touched.
    pub fn count_gpus() -> Result<usize, DeviceError> {
        Ok(Driver::start()?.cards()?.len())
    }

    fn cpu() -> Self {
        Self { device: cpu::device(), backend: Backend::Cpu(Arc::default()), note: None }
    }

    fn gpu(number: usize) -> Result<Self, DeviceError> {
        let gpu = Gpu::open(number)?;
        Ok(Self { device: gpu.device.clone(), backend: Backend::Cuda(Arc::new(gpu)), note: None })
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The choice that opens this very device.
    pub fn choice(&self) -> DeviceChoice {
        match &self.backend {
            Backend::Cuda(gpu) => DeviceChoice::Cuda(gpu.number),
            Backend::Cpu(_) => DeviceChoice::Cpu,
        }
    }

    /// What `auto` chose, and why.
    pub fn note(&self) -> Option<&str> {
        self.note.as_deref()
    }

    pub fn compiler(&self) -> Compiler {
        match &self.backend {
            Backend::Cuda(gpu) => Compiler::new(Some(gpu.clone())),
            Backend::Cpu(_) => Compiler::new(None),
        }
    }

    pub fn load<T: Scalar>(&self, compiled: &Compiled) -> Result<Executable<T>, DeviceError> {
        Ok(match &self.backend {
            Backend::Cuda(gpu) => Executable::Cuda(Box::new(cuda::Executable::new(gpu, compiled)?)),
            Backend::Cpu(cores) => Executable::Cpu(Box::new(cpu::Executable::new(cores, &self.device, compiled)?)),
        })
    }

    pub fn testbed<'a, T: Scalar>(
        &self,
        matrix: &'a Matrix<T>,
        vectors: Vectors,
    ) -> Result<Box<dyn Testbed<T> + 'a>, DeviceError> {
        match &self.backend {
            Backend::Cuda(gpu) => Ok(Box::new(GpuTestbed::new(gpu, matrix, vectors)?)),
            Backend::Cpu(cores) => Ok(Box::new(CpuTestbed::new(cores, &self.device, matrix, vectors)?)),
        }
    }
}
