//! Check, time, stop: one harness for candidates and baselines on every back end.

mod reference;
mod samples;
#[cfg(test)]
mod tests;

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use itertools::Itertools;
pub use reference::{Reference, Wrong};
use samples::{Batch, Rule, Summary, clearly_slower};

use crate::backend::{Backend, CacheMode, DeviceError, Product};
use crate::matrix::{Matrix, Scalar};

/// A race must only order the candidates.
const RACE: Rule = Rule { least: 5, most: 11, precision: 0.005, patience_us: 3e3 };
/// The final figures are reported, and compared between runs.
const FINAL: Rule = Rule { least: 12, most: 60, precision: 0.001, patience_us: 60e3 };
/// How long a batch should last, so that the gap between two batches does not count.
const RACE_BATCH_US: f64 = 400.0;
const FINAL_BATCH_US: f64 = 2000.0;
/// The most products in a batch, with hot caches and with cold ones.
const MOST_HOT: usize = 100;
const MOST_COLD: usize = 10;
/// More than the launch of a batch adds to it.
const LAUNCH_US: f64 = 20.0;
/// The samples that a product takes before it is the next one's turn.
const TURN: usize = 3;
/// A spread past this is not what an undisturbed device gives.
const NOISY: f64 = 0.05;

/// The checked time of one product.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Measurement {
    /// The median over the samples.
    pub time_us: f64,
    /// The interquartile range of the samples, as a share of the median.
    pub spread: f64,
    /// The spread that a product's copies have each by themselves.
    pub unrest: f64,
    pub samples: usize,
    /// The largest error of a row, as a share of its Σ|a·x|.
    pub max_error: f64,
}

impl Measurement {
    fn new(samples: &[f64], max_error: f64) -> Self {
        let Summary { median, spread } = Summary::of(samples);
        Self { time_us: median, spread, unrest: spread, samples: samples.len(), max_error }
    }
}

/// Why a product has no time.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Wrong(#[from] Wrong),
    #[error(transparent)]
    Device(#[from] DeviceError),
}

/// Measures the products of one back end. While it lives, nothing else may set that back end's x.
pub struct Harness<'a, T> {
    backend: &'a dyn Backend<T>,
    cache: CacheMode,
    references: [Reference<'a, T>; 2],
    /// The reference whose x the back end holds.
    current: Cell<usize>,
    y: RefCell<Vec<T>>,
    /// With cold caches, the least time that passed around a product and was not its own.
    eviction_us: Cell<Option<f64>>,
}

impl<'a, T: Scalar> Harness<'a, T> {
    pub fn new(
        backend: &'a dyn Backend<T>,
        matrix: &'a Matrix<T>,
        cache: CacheMode,
        seed: u64,
    ) -> Result<Self, DeviceError> {
        let references = [seed, !seed].map(|seed| Reference::new(matrix, seed));
        backend.set_x(&references[0].x)?;
        let y = RefCell::new(vec![T::zero(); matrix.rows()]);
        Ok(Self { backend, cache, references, current: Cell::new(0), y, eviction_us: Cell::default() })
    }

    /// Checks a product and times it briefly. One that is clearly slower than `rival_us` is let go at once;
    /// any other is checked again afterwards, with another x.
    pub fn race(&self, product: &mut dyn Product, rival_us: Option<f64>) -> Result<Measurement, Failure> {
        let before = self.check(product)?;
        let alone_us = self.time_alone(product)?;
        if rival_us.is_some_and(|rival_us| alone_us > 2.0 * rival_us + LAUNCH_US) {
            return Ok(Measurement::new(&[alone_us], before));
        }
        // A rival's time is steadier than one product's, so close candidates get equal batches.
        let batch = self.batch_for(alone_us.min(rival_us.unwrap_or(f64::INFINITY)), RACE_BATCH_US);
        let mut samples = Vec::new();
        while !RACE.is_met(&samples, batch) {
            samples.extend(product.time(batch.products, if samples.is_empty() { 2 } else { TURN }, self.cache)?);
            if rival_us.is_some_and(|rival_us| clearly_slower(&samples, rival_us)) {
                return Ok(Measurement::new(&samples, before));
            }
        }
        self.change_x()?;
        Ok(Measurement::new(&samples, before.max(self.check(product)?)))
    }

    /// Measures products afresh, [relocated](Product::relocate) and in turns, so that a drift of the device reaches all alike.
    /// All within 4× of the fastest have the same number of products in a batch. The outer error is a fatal one.
    pub fn finals(&self, products: &mut [&mut dyn Product]) -> Result<Vec<Result<Measurement, Failure>>, DeviceError> {
        let mut entries: Vec<_> = products.iter_mut().map(|product| Entry::new(&mut **product)).collect();
        for entry in &mut entries {
            entry.step(|product, tally| {
                tally.copies = product.relocate()?;
                tally.max_error = self.check(product)?;
                tally.alone_us = self.time_alone(product)?;
                Ok(())
            })?;
        }
        let fastest_us =
            entries.iter().flat_map(|entry| &entry.tally).map(|tally| tally.alone_us).fold(f64::MAX, f64::min);
        for tally in entries.iter_mut().flat_map(|entry| &mut entry.tally) {
            tally.batch = self.batch_for(fastest_us.max(tally.alone_us / 4.0), FINAL_BATCH_US);
        }
        while entries.iter().any(Entry::wants_more) {
            for entry in entries.iter_mut().filter(|entry| entry.wants_more()) {
                entry.step(|product, tally| {
                    // The first batch of a turn only takes the caches back from the product before.
                    tally.samples.extend(&product.time(tally.batch.products, 1 + TURN, self.cache)?[1..]);
                    Ok(())
                })?;
            }
        }
        self.change_x()?;
        for entry in &mut entries {
            entry.step(|product, tally| {
                tally.max_error = tally.max_error.max(self.check(product)?);
                Ok(())
            })?;
        }
        Ok(entries.into_iter().map(Entry::finish).collect())
    }

    /// At most about how long [`finals`](Self::finals) times a product of `time_us`.
    pub fn final_time(&self, time_us: f64) -> Duration {
        // For every turn's samples, one batch warms up and another takes the caches back.
        let turns = (TURN + 2) as f64 / TURN as f64;
        let batch = self.batch_for(time_us, FINAL_BATCH_US);
        Duration::from_secs_f64(turns * FINAL.patience_us.max((FINAL.least + 1) as f64 * batch.cost_us(time_us)) / 1e6)
    }

    /// Says why a final measurement may be off, if the device was shared or its times were unsteady.
    pub fn warning(&self, measured: Measurement) -> Option<String> {
        let spread = measured.unrest;
        let noise = || format!("times spread by {:.0}%: the device may be busy or throttled", 100.0 * spread);
        self.backend.contention().or_else(|| (spread > NOISY).then(noise))
    }

    /// The least of a few single products: one also holds any wait for the host, whose cores a search keeps busy.
    fn time_alone(&self, product: &mut dyn Product) -> Result<f64, DeviceError> {
        let start = Instant::now();
        let samples = product.time(1, 3, self.cache)?;
        if self.cache == CacheMode::Cold {
            let untimed_us = (start.elapsed().as_secs_f64() * 1e6 - samples.iter().sum::<f64>()).max(0.0) / 3.0;
            self.eviction_us.update(|least| Some(least.map_or(untimed_us, |least| least.min(untimed_us))));
        }
        Ok(samples.into_iter().fold(f64::INFINITY, f64::min))
    }

    /// Runs one product into a y full of NaN, and gives its largest error.
    fn check(&self, product: &mut dyn Product) -> Result<f64, Failure> {
        let mut y = self.y.borrow_mut();
        self.backend.poison_y()?;
        product.apply()?;
        self.backend.read_y(&mut y)?;
        Ok(self.references[self.current.get()].compare(&y)?)
    }

    fn change_x(&self) -> Result<(), DeviceError> {
        self.current.set(1 - self.current.get());
        self.backend.set_x(&self.references[self.current.get()].x)
    }

    /// The products that fill a batch of about `batch_us`.
    fn batch_for(&self, product_us: f64, batch_us: f64) -> Batch {
        // An eviction takes far longer than a small product, and on a CPU longer than a batch should.
        let cold = |eviction_us: f64| ((2.0 * FINAL_BATCH_US / eviction_us) as usize).clamp(1, MOST_COLD);
        let most = self.eviction_us.get().map_or(MOST_HOT, cold);
        let products = ((batch_us / product_us).ceil() as usize).clamp(1, most);
        Batch { products, eviction_us: self.eviction_us.get().unwrap_or(0.0) }
    }
}

/// A product in the finals, with what is known of it so far.
struct Entry<'a> {
    product: &'a mut dyn Product,
    tally: Result<Tally, Failure>,
}

#[derive(Default)]
struct Tally {
    /// A rough time, from a batch of one.
    alone_us: f64,
    batch: Batch,
    copies: usize,
    samples: Vec<f64>,
    max_error: f64,
}

impl<'a> Entry<'a> {
    fn new(product: &'a mut dyn Product) -> Self {
        Self { product, tally: Ok(Tally::default()) }
    }

    fn wants_more(&self) -> bool {
        self.tally.as_ref().is_ok_and(|tally| !FINAL.is_met(&tally.samples, tally.batch))
    }

    /// Takes a step unless an earlier one failed. Only a fatal error stops the others too.
    fn step(
        &mut self,
        step: impl FnOnce(&mut dyn Product, &mut Tally) -> Result<(), Failure>,
    ) -> Result<(), DeviceError> {
        let Ok(tally) = &mut self.tally else { return Ok(()) };
        match step(self.product, tally) {
            Err(Failure::Device(error)) if error.is_fatal() => return Err(error),
            Err(failure) => self.tally = Err(failure),
            Ok(()) => {}
        }
        Ok(())
    }

    fn finish(self) -> Result<Measurement, Failure> {
        self.tally.map(|Tally { samples, copies, max_error, .. }| {
            let of_copy = |copy| samples.chunks(TURN).skip(copy).step_by(copies).flatten().copied().collect_vec();
            let spreads = (0..copies).map(of_copy).filter(|own| !own.is_empty()).map(|own| Summary::of(&own).spread);
            Measurement { unrest: Summary::of(&spreads.collect_vec()).median, ..Measurement::new(&samples, max_error) }
        })
    }
}
