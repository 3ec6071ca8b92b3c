//! Which layouts are too large to win: the least time in which a device can read so many bytes.

use rustc_hash::FxHashMap;

use crate::backend::{Device, Testbed};
use crate::matrix::{Matrix, Scalar, Vectors};

/// A layout is pruned only if reading it takes this many times the best time, since both figures are rough.
const MARGIN: f64 = 1.1;

/// What any product moves beside its layout: Y, and the rows of X that an entry names. Single vectors are left out, as
/// too small to be worth the pass over the matrix.
pub fn vector_bytes<T: Scalar>(matrix: &Matrix<T>, vectors: Vectors) -> usize {
    if vectors.is_one() {
        return 0;
    }
    let mut is_used = vec![false; matrix.cols()];
    for &col in matrix.pattern().columns {
        is_used[col as usize] = true;
    }
    (matrix.rows() + is_used.into_iter().filter(|&is_used| is_used).count()) * vectors.count() * size_of::<T>()
}

/// The bandwidth at each working-set size, measured when it is first needed.
pub struct Roofline<'a, T> {
    testbed: &'a dyn Testbed<T>,
    /// Past this size the caches no longer help.
    uncached_bytes: usize,
    bytes_per_us: FxHashMap<usize, Option<f64>>,
    vector_bytes: usize,
    /// The working set from which layouts are pruned, and the time that it takes to read.
    threshold: Option<(usize, f64)>,
}

impl<'a, T: Scalar> Roofline<'a, T> {
    pub fn new(testbed: &'a dyn Testbed<T>, device: &Device, vector_bytes: usize) -> Self {
        let uncached_bytes = (8 * device.l2_bytes).clamp(64 << 20, 1 << 30);
        Self { testbed, uncached_bytes, bytes_per_us: FxHashMap::default(), vector_bytes, threshold: None }
    }

    /// Takes note of a new best candidate, and gives the size from which layouts cannot beat it.
    pub fn prune_for(&mut self, best_bytes: usize, best_us: f64) -> usize {
        self.threshold = self.hopeless(best_bytes + self.vector_bytes, best_us);
        self.threshold.map_or(usize::MAX, |(bytes, _)| bytes - self.vector_bytes)
    }

    /// The least time of a layout that was pruned.
    pub fn bound_us(&self, bytes: usize) -> Option<f64> {
        self.threshold.map(|(least, time_us)| time_us * (bytes + self.vector_bytes) as f64 / least as f64)
    }

    pub fn bytes_per_us(&mut self, bytes: usize) -> Option<f64> {
        let bytes = bytes.clamp(1 << 12, self.uncached_bytes);
        let measure = || self.testbed.bandwidth(bytes).ok().map(|rate| rate / 1e6).filter(|rate| rate.is_normal());
        *self.bytes_per_us.entry(bytes).or_insert_with(measure)
    }

    /// A size that cannot be read in `best_us`, with the time that it takes. No larger one is read sooner.
    fn hopeless(&mut self, best_bytes: usize, best_us: f64) -> Option<(usize, f64)> {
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

#[test]
fn what_fits_the_cache_is_judged_by_the_caches_bandwidth() {
    let matrix = Matrix::from_triplets((1, 1), [(0, 0, 1.0)]);
    let machine = crate::backend::Machine::open(crate::backend::DeviceChoice::Cpu).unwrap();
    let testbed = machine.testbed(&matrix, Vectors::ONE).unwrap();
    // A made-up device: 10,000 bytes a microsecond up to 32 MiB, and 2,000 beyond.
    let rates = (12..=30).map(|power| (1 << power, Some(if power <= 25 { 1e4 } else { 2e3 })));
    let mut roofline = Roofline {
        testbed: &*testbed,
        uncached_bytes: 1 << 30,
        bytes_per_us: rates.collect(),
        vector_bytes: 0,
        threshold: None,
    };
    let mut hopeless_mb =
        |best_bytes, best_us| (roofline.hopeless(best_bytes, best_us).unwrap().0 as f64 / 1e6).round();
    assert_eq!(hopeless_mb(1 << 20, 1000.0), 11.0);
    assert_eq!(hopeless_mb(200 << 20, 200_000.0), 440.0);
    // A layout that is smaller than the best one's is never pruned.
    assert_eq!(hopeless_mb(5_000_000, 1.0), 5.0);

    roofline.vector_bytes = 4_000_000;
    assert_eq!((roofline.prune_for(1 << 20, 1000.0) as f64 / 1e6).round(), 7.0);
    assert_eq!(roofline.bound_us(16_000_000).map(f64::round), Some(2000.0));
}

#[test]
fn rows_of_x_that_no_entry_names_are_not_counted() {
    let matrix = Matrix::from_triplets((2, 100), [(0, 7, 1.0), (1, 7, 1.0), (1, 9, 1.0)]);
    assert_eq!(vector_bytes(&matrix, Vectors::new(10, crate::matrix::Order::Row)), (2 + 2) * 10 * 8);
}
