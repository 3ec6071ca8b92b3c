//! A packed matrix with threads of its own, for a caller's own vectors.

use super::{Isa, Multiplier, Pool};
use crate::backend::{Compiled, Device, DeviceError};
use crate::matrix::Scalar;

pub struct Resident<T> {
    pool: Pool,
    multiplier: Multiplier<T>,
}

impl<T: Scalar> Resident<T> {
    pub fn new(device: &Device, compiled: &Compiled) -> Result<Self, DeviceError> {
        let (layout, threads) = (compiled.layout.clone(), device.multiprocessors);
        let multiplier = Multiplier::new(layout, &compiled.schedule, threads, Isa::best());
        let no_threads = |error| DeviceError::Missing(format!("cannot start the threads: {error}"));
        Ok(Self { pool: Pool::new(multiplier.threads().max(1)).map_err(no_threads)?, multiplier })
    }

    pub fn apply(&mut self, alpha: T, x: &[T], beta: T, y: &mut [T]) {
        self.multiplier.multiply(&self.pool, x, y, alpha, beta);
    }
}
