//! The least time in which a device can read so many bytes.

use rustc_hash::FxHashMap;

use crate::backend::{Backend, Device};
use crate::matrix::Scalar;

/// A layout is pruned only if reading it takes this many times the best time, since both figures are rough.
const MARGIN: f64 = 1.1;

/// The bandwidth at each working-set size, measured when it is first needed.
pub struct Roofline<'a, T> {
    backend: &'a dyn Backend<T>,
    /// Past this size the caches no longer help.
    uncached_bytes: usize,
    bytes_per_us: FxHashMap<usize, Option<f64>>,
}

impl<'a, T: Scalar> Roofline<'a, T> {
    pub fn new(backend: &'a dyn Backend<T>, device: &Device) -> Self {
        let uncached_bytes = (8 * device.l2_bytes).clamp(64 << 20, 1 << 30);
        Self { backend, uncached_bytes, bytes_per_us: FxHashMap::default() }
    }

    pub fn bytes_per_us(&mut self, bytes: usize) -> Option<f64> {
        let bytes = bytes.clamp(1 << 12, self.uncached_bytes);
        let measure = || self.backend.bandwidth(bytes).ok().map(|rate| rate / 1e6).filter(|rate| rate.is_normal());
        *self.bytes_per_us.entry(bytes).or_insert_with(measure)
    }

    /// A size that cannot be read in `best_us`, with the time that it takes. No larger one is read sooner.
    pub fn hopeless(&mut self, best_bytes: usize, best_us: f64) -> Option<(usize, f64)> {
        let mut bytes = best_bytes.max(1);
        for _ in 0..4 {
            // Few sizes are measured: the powers of two on both sides, of which the faster counts.
            let above = bytes.next_power_of_two();
            let rate = self.bytes_per_us(above / 2)?.max(self.bytes_per_us(above)?);
            let reachable = (MARGIN * best_us * rate) as usize;
            if reachable <= above {
                bytes = bytes.max(reachable);
                return Some((bytes, bytes as f64 / rate));
            }
            bytes = reachable;
        }
        None
    }
}
