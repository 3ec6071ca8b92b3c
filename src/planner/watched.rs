//! A product to which any failure during its run is attributed, even when it runs in turns with others.

use std::time::{Duration, Instant};

use super::events::{Monitor, Suspects};
use super::inject::InjectedFault;
use crate::backend::{CacheMode, DeviceError, Product};

pub struct Watched<'a> {
    product: &'a mut dyn Product,
    monitor: Monitor<'a>,
    suspect: Suspects,
    limit: Duration,
    fault: Option<InjectedFault>,
    /// The time spent in the product's own calls so far.
    pub own_time: Duration,
}

impl<'a> Watched<'a> {
    /// The product has hung if one call takes longer than `limit`.
    pub fn new(
        product: &'a mut dyn Product,
        monitor: Monitor<'a>,
        suspect: Suspects,
        limit: Duration,
        fault: Option<InjectedFault>,
    ) -> Self {
        Self { product, monitor, suspect, limit, fault, own_time: Duration::ZERO }
    }

    fn call<R>(&mut self, call: impl FnOnce(&mut dyn Product) -> R) -> R {
        self.monitor.watch(self.suspect.clone(), self.limit);
        let start = Instant::now();
        let result = call(self.product);
        self.own_time += start.elapsed();
        result
    }
}

impl Product for Watched<'_> {
    fn apply(&mut self) -> Result<(), DeviceError> {
        let fault = self.fault;
        self.call(|product| fault.and_then(InjectedFault::instead_of_product).unwrap_or_else(|| product.apply()))
    }

    fn time(&mut self, products: usize, samples: usize, cache: CacheMode) -> Result<Vec<f64>, DeviceError> {
        self.call(|product| product.time(products, samples, cache))
    }

    fn slow_time_us(&self) -> Option<f64> {
        self.product.slow_time_us()
    }

    fn relocate(&mut self) -> Result<usize, DeviceError> {
        if self.fault == Some(InjectedFault::LateFault) {
            self.fault = Some(InjectedFault::Fault);
        }
        self.call(|product| product.relocate())
    }
}
