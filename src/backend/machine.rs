//! Opening a device, and compiling for it.

use std::sync::Arc;

use super::{Backend, Device, DeviceChoice, DeviceError};
use crate::graph::Schedule;
use crate::matrix::{Matrix, Scalar};

/// Holds the place of `layout::Layout`.
pub struct Layout {
    pub data: crate::layout::Data,
}

/// An open device. Opening a GPU takes a quarter of a second, and may happen on another thread than its use.
#[derive(Clone)]
pub struct Machine {
    device: Device,
    note: Option<String>,
}

impl Machine {
    pub fn open(choice: DeviceChoice) -> Result<Self, DeviceError> {
        match choice {
            DeviceChoice::Cuda(_) => Err(DeviceError::Missing("this build has no CUDA back end".into())),
            DeviceChoice::Auto | DeviceChoice::Cpu => Ok(Self { device: Device::default(), note: None }),
        }
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    /// What `auto` chose, and why.
    pub fn note(&self) -> Option<&str> {
        self.note.as_deref()
    }

    pub fn compiler(&self) -> Compiler {
        Compiler { cache: None }
    }

    pub fn backend<'a, T: Scalar>(&self, _matrix: &'a Matrix<T>) -> Result<Box<dyn Backend<T> + 'a>, DeviceError> {
        Err(DeviceError::Missing("this build has no CPU back end".into()))
    }
}

/// Keeps compiled kernels between runs. A key covers the source, the architecture and the compiler's version.
pub trait KernelCache: Send + Sync {
    fn get(&self, key: &blake3::Hash) -> Option<Vec<u8>>;

    fn put(&self, key: &blake3::Hash, kernel: &[u8]);
}

/// Turns layouts into what a back end loads, on any number of threads at once.
#[derive(Clone)]
pub struct Compiler {
    cache: Option<Arc<dyn KernelCache>>,
}

impl Compiler {
    pub fn with_cache(self, cache: Arc<dyn KernelCache>) -> Self {
        Self { cache: Some(cache) }
    }

    pub fn compile(&self, layout: Arc<Layout>, schedule: &Schedule) -> Result<Compiled, DeviceError> {
        Ok(Compiled { layout, schedule: *schedule })
    }
}

/// A candidate that is ready to load.
#[derive(Clone)]
pub struct Compiled {
    pub layout: Arc<Layout>,
    pub schedule: Schedule,
}
