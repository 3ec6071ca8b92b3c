//! Checks and times the products of one testbed: briefly in a search, and in turns for the report.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::long_rows::{self, UnitTerms};
use super::samples::{Rule, SampleSize, Statistics, clearly_slower};
use super::{Disturbance, Failure, Measurement, Reference, Wrong};
use crate::backend::{CacheMode, DeviceError, Multiples, Product, Testbed};
use crate::host::check_memory;
use crate::matrix::{Matrix, Precision, Scalar, Vectors};

/// A brief measurement must only order the candidates.
const BRIEF: Rule = Rule { least: 5, most: 11, precision: 0.005, patience_us: 3e3, longest_us: 40e3 };
/// The final figures are reported, and compared between runs.
const FINAL: Rule = Rule { least: 12, most: 60, precision: 0.001, patience_us: 60e3, longest_us: 150e3 };
/// How long a sample should last, so that the gap between two samples does not count.
const BRIEF_SAMPLE_US: f64 = 400.0;
const FINAL_SAMPLE_US: f64 = 2000.0;
/// The most products in a sample, with hot caches and with cold ones.
const MOST_HOT: usize = 100;
const MOST_COLD: usize = 10;
/// More than the launch of a sample adds to it.
const LAUNCH_US: f64 = 20.0;
/// The samples that a product takes before it is the next one's turn.
const TURN: usize = 3;
/// A spread past this is not what an undisturbed device gives.
pub(super) const NOISY: f64 = 0.05;
/// A device whose speed drifts is often noisy, and its times in turns still compare up to this spread.
const TOO_NOISY_IF_DRIFTING: f64 = 0.5;

/// Measures the products of one testbed. While it lives, nothing else may set that testbed's x.
pub struct Harness<'a, T> {
    testbed: &'a dyn Testbed<T>,
    matrix: &'a Matrix<T>,
    cache: CacheMode,
    references: [Reference<'a, T>; 2],
    /// With several vectors, what makes an X of each reference's x.
    multiples: Option<[Multiples; 2]>,
    /// The reference whose x the testbed holds.
    current: Cell<usize>,
    long_rows: Vec<usize>,
    y: RefCell<Vec<T>>,
    /// With cold caches, the least time that passed around a product and was not its own.
    eviction_us: Cell<Option<f64>>,
}

impl<'a, T: Scalar> Harness<'a, T> {
    pub fn new(
        testbed: &'a dyn Testbed<T>,
        matrix: &'a Matrix<T>,
        vectors: Vectors,
        cache: CacheMode,
        seed: u64,
    ) -> Result<Self, DeviceError> {
        check_memory(Self::bytes(matrix))?;
        let multiples = (!vectors.is_one()).then(|| Multiples::pair(vectors));
        let least_factor = multiples.iter().flatten().map(Multiples::least).fold(1.0, f64::min);
        let references = [seed, !seed].map(|seed| Reference::new(matrix, seed).scaled_down_to(least_factor));
        let harness = Self {
            testbed,
            matrix,
            cache,
            references,
            multiples,
            current: Cell::new(0),
            long_rows: long_rows::find(matrix),
            y: RefCell::new(vec![T::zero(); matrix.rows()]),
            eviction_us: Cell::default(),
        };
        harness.set_x(&harness.references[0].x)?;
        Ok(harness)
    }

    /// What one takes of the host's memory.
    pub fn bytes(matrix: &Matrix<T>) -> usize {
        2 * Reference::bytes(matrix) + matrix.rows() * size_of::<T>()
    }

    /// Checks a product and times it briefly. One that is clearly slower than `best_us` is let go at once;
    /// any other is checked again afterwards, with another x.
    pub fn measure_briefly(&self, product: &mut dyn Product, best_us: Option<f64>) -> Result<Measurement, Failure> {
        let before = self.check(product)?;
        let alone_us = self.time_alone(product)?;
        if best_us.is_some_and(|best_us| alone_us > 2.0 * best_us + LAUNCH_US) {
            return Ok(Measurement::new(&[alone_us], before));
        }
        if let Some(first_us) = very_slow_time_us(product) {
            self.change_x()?;
            let max_error = before.max(self.check(product)?);
            return Ok(Measurement::new(&[product.slow_time_us().unwrap_or(first_us)], max_error));
        }
        // The best time is steadier than one product's, so close candidates get equal samples.
        let size = self.sample_size(alone_us.min(best_us.unwrap_or(f64::INFINITY)), BRIEF_SAMPLE_US);
        let mut samples = Vec::new();
        while !BRIEF.is_met(&samples, size) {
            let count = match product.slow_time_us() {
                Some(_) => 1,
                None if samples.is_empty() => 2,
                None => TURN,
            };
            samples.extend(product.time(size.products, count, self.cache)?);
            if best_us.is_some_and(|best_us| clearly_slower(&samples, best_us)) {
                return Ok(Measurement::new(&samples, before));
            }
        }
        self.change_x()?;
        Ok(Measurement::new(&samples, before.max(self.check(product)?)))
    }

    /// Measures products afresh, [relocated](Product::relocate) and in turns, so that a drift of the device reaches all
    /// alike. All within 4× of the fastest have the same number of products in a sample. The outer error is a fatal one.
    pub fn measure_in_turns(
        &self,
        products: &mut [&mut dyn Product],
    ) -> Result<Vec<Result<Measurement, Failure>>, DeviceError> {
        let mut runs = products.iter_mut().map(|product| InTurns::new(&mut **product)).collect_vec();
        for run in &mut runs {
            run.step(|product, tally| {
                tally.copies = product.relocate()?;
                tally.max_error = self.check(product)?;
                tally.alone_us = self.time_alone(product)?;
                tally.checks_are_samples = very_slow_time_us(product).is_some();
                Ok(())
            })?;
        }
        let fastest_us = runs.iter().flat_map(|run| &run.tally).map(|tally| tally.alone_us).fold(f64::MAX, f64::min);
        for tally in runs.iter_mut().flat_map(|run| &mut run.tally) {
            tally.size = self.sample_size(fastest_us.max(tally.alone_us / 4.0), FINAL_SAMPLE_US);
        }
        while runs.iter().any(InTurns::wants_more) {
            for run in runs.iter_mut().filter(|run| run.wants_more()) {
                run.step(|product, tally| {
                    if tally.checks_are_samples {
                        tally.samples.push(tally.alone_us);
                        tally.samples.extend(product.time(1, 1, self.cache)?);
                        return Ok(());
                    }
                    // The first sample of a turn only takes the caches back from the product before.
                    let discarded = usize::from(product.slow_time_us().is_none());
                    tally
                        .samples
                        .extend(&product.time(tally.size.products, discarded + TURN, self.cache)?[discarded..]);
                    Ok(())
                })?;
            }
        }
        for &row in &self.long_rows {
            let terms = UnitTerms::new(self.matrix, row);
            self.set_x(&terms.x)?;
            for run in &mut runs {
                run.step(|product, _| self.compare(product, &terms.y, |y| terms.compare(y)))?;
            }
        }
        self.change_x()?;
        for run in &mut runs {
            run.step(|product, tally| {
                tally.max_error = tally.max_error.max(self.check(product)?);
                if tally.checks_are_samples {
                    tally.samples.extend(product.slow_time_us());
                }
                Ok(())
            })?;
        }
        Ok(runs.into_iter().map(InTurns::finish).collect())
    }

    /// At most about how long [`measure_in_turns`](Self::measure_in_turns) takes for a product of `time_us`, if one
    /// check takes `check_time` beside its product.
    pub fn final_time(&self, time_us: f64, check_time: Duration) -> Duration {
        let sample_us = self.sample_size(time_us, FINAL_SAMPLE_US).cost_us(time_us);
        let turn_us = TURN as f64 * sample_us;
        let timing_us = if turn_us >= FINAL.longest_us {
            // A device that times its checks takes one more sample, and any other a turn.
            if self.testbed.drifts() { sample_us } else { turn_us }
        } else {
            let kept_us = ((FINAL.least + 1) as f64 * sample_us).clamp(FINAL.patience_us, FINAL.longest_us + turn_us);
            // For every turn's samples, one more warms up and another takes the caches back.
            kept_us * (TURN + 2) as f64 / TURN as f64
        };
        let checks = 2 + self.long_rows.len() as u32;
        Duration::from_secs_f64(timing_us / 1e6) + checks * (check_time + Duration::from_secs_f64(time_us / 1e6))
    }

    /// Says so if the device was shared, or its times were unsteady, while this was measured.
    pub fn disturbance(&self, measured: Measurement) -> Option<Disturbance> {
        if let Some(warning) = self.testbed.contention() {
            return Some(Disturbance { warning, is_severe: true });
        }
        let spread = measured.spread_within_copy;
        (spread > NOISY).then(|| Disturbance {
            warning: format!("times spread by {:.0}%: the device may be busy or throttled", 100.0 * spread),
            is_severe: !self.testbed.drifts() || spread > TOO_NOISY_IF_DRIFTING,
        })
    }

    /// Says so if a lost entry could go unseen in some long rows.
    pub fn weakly_checked_rows(&self) -> Option<String> {
        long_rows::left_out(self.matrix)
    }

    /// Says so if some rows could not be checked.
    pub fn unchecked_rows(&self) -> Option<String> {
        let count = self.references.iter().map(Reference::unchecked_rows).min().filter(|&count| count > 0)?;
        let precision = Precision::from(T::KIND);
        Some(format!(
            "{count} of the {} rows could not be checked: their sums can overflow {precision} even where no number of x \
             is over 1",
            self.matrix.rows()
        ))
    }

    /// The least of a few single products: one also holds any wait for the host, whose cores a search keeps busy.
    fn time_alone(&self, product: &mut dyn Product) -> Result<f64, DeviceError> {
        if let Some(time_us) = product.slow_time_us() {
            return Ok(time_us);
        }
        let start = Instant::now();
        let samples = product.time(1, 3, self.cache)?;
        if self.cache == CacheMode::Cold {
            let untimed_us = (start.elapsed().as_secs_f64() * 1e6 - samples.iter().sum::<f64>()).max(0.0) / 3.0;
            self.eviction_us.update(|least| Some(least.map_or(untimed_us, |least| least.min(untimed_us))));
        }
        Ok(samples.into_iter().fold(f64::INFINITY, f64::min))
    }

    /// Compares one product with the reference, and gives its largest error.
    fn check(&self, product: &mut dyn Product) -> Result<f64, Failure> {
        let reference = &self.references[self.current.get()];
        self.compare(product, &reference.y, |y| reference.compare(y))
    }

    /// Runs one product into a y full of NaN. Of several vectors, `judge` gets the numbers that are farthest from `want`.
    fn compare<R>(
        &self,
        product: &mut dyn Product,
        want: &[T],
        judge: impl FnOnce(&[T]) -> Result<R, Wrong>,
    ) -> Result<R, Failure> {
        let mut y = self.y.borrow_mut();
        self.testbed.poison_y()?;
        product.apply()?;
        match &self.multiples {
            Some(multiples) => self.testbed.read_farthest(&multiples[self.current.get()], want, &mut y)?,
            None => self.testbed.read_y(&mut y)?,
        }
        Ok(judge(&y)?)
    }

    fn change_x(&self) -> Result<(), DeviceError> {
        self.current.set(1 - self.current.get());
        self.set_x(&self.references[self.current.get()].x)
    }

    fn set_x(&self, x: &[T]) -> Result<(), DeviceError> {
        match &self.multiples {
            Some(multiples) => self.testbed.set_multiples(&multiples[self.current.get()], x),
            None => self.testbed.set_x(x),
        }
    }

    /// The products that fill a sample of about `sample_us`.
    fn sample_size(&self, product_us: f64, sample_us: f64) -> SampleSize {
        // An eviction takes far longer than a small product, and on a CPU longer than a sample should.
        let cold = |eviction_us: f64| ((2.0 * FINAL_SAMPLE_US / eviction_us) as usize).clamp(1, MOST_COLD);
        let most = self.eviction_us.get().map_or(MOST_HOT, cold);
        let products = ((sample_us / product_us).ceil() as usize).clamp(1, most);
        SampleSize { products, eviction_us: self.eviction_us.get().unwrap_or(0.0) }
    }
}

/// The time of the product's last check, if one turn of such products would fill a final measurement.
fn very_slow_time_us(product: &dyn Product) -> Option<f64> {
    product.slow_time_us().filter(|time_us| TURN as f64 * time_us >= FINAL.longest_us)
}

/// A product that is measured in turns, with what is known of it so far.
struct InTurns<'a> {
    product: &'a mut dyn Product,
    tally: Result<Tally, Failure>,
}

#[derive(Default)]
struct Tally {
    /// A rough time, from a single product.
    alone_us: f64,
    size: SampleSize,
    /// Whether it is so slow that its two checks stand for two of its three samples.
    checks_are_samples: bool,
    copies: usize,
    samples: Vec<f64>,
    max_error: f64,
}

impl<'a> InTurns<'a> {
    fn new(product: &'a mut dyn Product) -> Self {
        Self { product, tally: Ok(Tally::default()) }
    }

    fn wants_more(&self) -> bool {
        self.tally.as_ref().is_ok_and(|tally| {
            if tally.checks_are_samples { tally.samples.is_empty() } else { !FINAL.is_met(&tally.samples, tally.size) }
        })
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
        let Tally { samples, copies, max_error, .. } = self.tally?;
        let of_copy = |copy| samples.chunks(TURN).skip(copy).step_by(copies).flatten().copied().collect_vec();
        let spreads = (0..copies).map(of_copy).filter(|own| !own.is_empty()).map(|own| Statistics::of(&own).spread);
        let spread_within_copy = Statistics::of(&spreads.collect_vec()).median;
        Ok(Measurement { spread_within_copy, ..Measurement::new(&samples, max_error) })
    }
}
