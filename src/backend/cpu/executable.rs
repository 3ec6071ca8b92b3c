//! A layout that is ready to multiply on the host's cores.

use std::sync::Arc;

use super::multiplier::{Isa, Multiplier, Operands};
use super::pool::Cores;
use crate::backend::{Compiled, Device, DeviceError};
use crate::host::OutOfMemory;
use crate::layout::{Origins, Outline, Refusal};
use crate::matrix::{Scalar, Vectors};

pub struct Executable<T> {
    cores: Arc<Cores>,
    multiplier: Multiplier<T>,
    /// With whether new values are conjugated.
    origins: Option<(Origins, bool)>,
}

impl<T: Scalar> Executable<T> {
    pub fn new(cores: &Arc<Cores>, device: &Device, compiled: &Compiled) -> Result<Self, DeviceError> {
        let (layout, threads) = (compiled.layout.clone(), device.multiprocessors);
        let mut multiplier = Multiplier::new(layout, &compiled.schedule, threads, Isa::best()).map_err(refused)?;
        multiplier.prepare(compiled.vectors).map_err(refused)?;
        // The threads start now, so that the first product does not wait for them.
        drop(cores.pool(multiplier.threads())?);
        Ok(Self { cores: cores.clone(), multiplier, origins: None })
    }

    pub fn outline(&self) -> &Outline {
        &self.multiplier.layout().outline
    }

    pub fn threads(&self) -> usize {
        self.multiplier.threads()
    }

    pub fn prepare(&mut self, vectors: Vectors) -> Result<(), DeviceError> {
        self.multiplier.prepare(vectors).map_err(refused)
    }

    pub fn apply(&mut self, vectors: Vectors, alpha: T, x: &[T], beta: T, y: &mut [T]) -> Result<(), DeviceError> {
        self.prepare(vectors)?;
        let pool = self.cores.pool(self.threads())?;
        self.multiplier.multiply(&pool, Operands { vectors, alpha, x, beta, y });
        Ok(())
    }

    pub fn set_origins(&mut self, origins: Origins, conjugate: bool) {
        self.origins = Some((origins, conjugate));
    }

    pub fn update(&mut self, values: &[T]) -> Result<(), DeviceError> {
        let (origins, conjugate) = self.origins.as_ref().expect("the origins are set");
        let pool = self.cores.pool(self.multiplier.threads())?;
        self.multiplier.set_values(&pool, origins, values, *conjugate);
        Ok(())
    }

    pub fn read_values(&self, values: &mut [T]) {
        let (origins, conjugate) = self.origins.as_ref().expect("the origins are set");
        let data = &self.multiplier.layout().data;
        let mut buffer = vec![0; data.bytes()];
        for (offset, array) in data.segments() {
            buffer[offset..][..array.len()].copy_from_slice(array);
        }
        origins.scatter(&buffer, *conjugate, values);
    }
}

fn refused(refusal: Refusal) -> DeviceError {
    match refusal {
        Refusal::TooLarge { needed, available } => OutOfMemory { needed, free: available }.into(),
        refusal => DeviceError::Unfit(refusal.to_string()),
    }
}
