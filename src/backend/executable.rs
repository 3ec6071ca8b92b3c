//! A layout loaded on a device. What a search times is what an operator runs.

use super::{Compiler, DeviceError, cpu, cuda};
use crate::layout::{Origins, Outline};
use crate::matrix::{Scalar, Vectors};

pub enum Executable<T> {
    Cuda(Box<cuda::Executable<T>>),
    Cpu(Box<cpu::Executable<T>>),
}

impl<T: Scalar> Executable<T> {
    pub fn outline(&self) -> &Outline {
        match self {
            Self::Cuda(executable) => executable.outline(),
            Self::Cpu(executable) => executable.outline(),
        }
    }

    /// Compiles and allocates what products with these vectors need, unless it has done so before.
    pub fn prepare(&mut self, vectors: Vectors) -> Result<(), DeviceError> {
        match self {
            Self::Cuda(executable) => executable.prepare(vectors),
            Self::Cpu(executable) => executable.prepare(vectors),
        }
    }

    /// Y = α·A·X + β·Y on the host, for at least one vector. Each slice is as long as its span, and no leading
    /// dimension is too small. When β is 0, Y is not read. Its gaps are never written.
    pub fn apply(&mut self, vectors: Vectors, alpha: T, x: &[T], beta: T, y: &mut [T]) -> Result<(), DeviceError> {
        match self {
            Self::Cuda(executable) => executable.apply(vectors, alpha, x, beta, y),
            Self::Cpu(executable) => executable.apply(vectors, alpha, x, beta, y),
        }
    }

    /// Says where each packed value will come from in an update, and whether it is conjugated on the way.
    pub fn set_origins(&mut self, compiler: &Compiler, origins: Origins, conjugate: bool) -> Result<(), DeviceError> {
        match self {
            Self::Cuda(executable) => executable.set_origins(compiler, origins, conjugate),
            Self::Cpu(executable) => {
                executable.set_origins(origins, conjugate);
                Ok(())
            }
        }
    }

    /// Takes new values from the host: all that the origins name. Panics unless the origins are set.
    pub fn update(&mut self, values: &[T]) -> Result<(), DeviceError> {
        match self {
            Self::Cuda(executable) => executable.update(values),
            Self::Cpu(executable) => executable.update(values),
        }
    }

    /// Reads back what an [`update`](Self::update) would have to give to change nothing.
    pub fn read_values(&self, values: &mut [T]) -> Result<(), DeviceError> {
        match self {
            Self::Cuda(executable) => executable.read_values(values),
            Self::Cpu(executable) => {
                executable.read_values(values);
                Ok(())
            }
        }
    }
}
