//! Seeded random values that are the same on any machine and any number of threads.

use num_complex::Complex64;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use super::Scalar;

/// Each run of this many values has a generator of its own.
const RUN: usize = 1 << 16;

/// Overwrites `values` with numbers whose parts are uniform in (-1, 1).
pub fn fill_random<T: Scalar>(values: &mut [T], seed: u64) {
    let first: u64 = Xoshiro256PlusPlus::seed_from_u64(seed).random();
    values.par_chunks_mut(RUN).enumerate().for_each(|(run, values)| {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(first.wrapping_add(run as u64));
        let mut part = || 2.0 * rng.random::<f64>() - 1.0;
        values.fill_with(|| T::narrow(Complex64::new(part(), if T::KIND.is_complex() { part() } else { 0.0 })));
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_fixes_the_values_and_runs_do_not_repeat() {
        let [a, again, b] = [1, 1, 2].map(|seed| {
            let mut values = vec![0.0; 2 * RUN];
            fill_random::<f64>(&mut values, seed);
            values
        });
        assert!(a == again && a[..RUN] != a[RUN..] && a[RUN..] != b[..RUN]);
        assert!(a.iter().all(|value| value.abs() <= 1.0));
    }
}
