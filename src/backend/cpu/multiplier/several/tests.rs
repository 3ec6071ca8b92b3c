//! Every graph gives the exact product with any vectors, and leaves Y's gaps alone.

use std::sync::Arc;

use itertools::iproduct;
use rand::prelude::*;

use super::*;
use crate::backend::cpu::multiplier::Multiplier;
use crate::matrix::Strides;
use crate::testing::first_difference;
use crate::testing::samples::{Sample, for_each_scalar, seeds};

/// Around the widths of registers.
const COUNTS: [usize; 11] = [1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 67];

fn draw_vectors<T>(rows: usize, cols: usize, rng: &mut StdRng) -> Vectors {
    let (order, numbers) = (if rng.random() { Order::Row } else { Order::Column }, rows + cols);
    let near_a_pass = vectors_per_pass::<T>(order) + rng.random_range(0..10) - 3;
    let count = if numbers * near_a_pass < 40_000 && rng.random_bool(0.2) {
        near_a_pass
    } else {
        (*COUNTS.choose(rng).unwrap()).min(200_000 / numbers)
    };
    let vectors = Vectors::new(count, order);
    if count > 1 && rng.random() {
        return vectors;
    }
    let (x, y) = (vectors.x_strides(cols).adjacent, vectors.y_strides(rows).adjacent);
    vectors.leading(x + rng.random_range(0..4), y + rng.random_range(0..4))
}

/// Vector `k` is `one` rotated by `k`.
fn rotations<T: Scalar>(one: &[T], count: usize, strides: Strides, gap: T) -> Vec<T> {
    let mut all = vec![gap; strides.span];
    for (row, vector) in iproduct!(0..one.len(), 0..count) {
        all[strides.index(row, vector)] = one[(row + vector) % one.len()];
    }
    all
}

fn assert_right<T: Scalar>(samples: impl Iterator<Item = Sample<T>>) {
    let (pool, all_isas) = (Pool::new(3).unwrap(), Vec::from_iter(Isa::available()));
    for (seed, sample) in (0..).zip(samples) {
        let (rng, &Sample { ref matrix, alpha, beta, .. }) = (&mut StdRng::seed_from_u64(seed), &sample);
        let (layout, isa) = (Arc::new(sample.layout.clone()), *all_isas.choose(rng).unwrap());
        let mut multiplier = Multiplier::new(layout, &sample.graph.schedule, rng.random_range(1..=3), isa).unwrap();
        // The second product finds the buffers as the first has left them.
        for _ in 0..2 {
            let vectors = draw_vectors::<T>(matrix.rows(), matrix.cols(), rng);
            let (x_strides, y_strides) = (vectors.x_strides(matrix.cols()), vectors.y_strides(matrix.rows()));
            let x = rotations(&sample.x, vectors.count(), x_strides, T::from_real(f64::NAN));
            let mut y = rotations(&sample.y, vectors.count(), y_strides, T::from_real(0.25));

            let mut expected = y.clone();
            for vector in 0..vectors.count() {
                let x = Vec::from_iter((0..matrix.cols()).map(|col| x[x_strides.index(col, vector)]));
                for (row, sum) in matrix.product(&x).into_iter().enumerate() {
                    let y = &mut expected[y_strides.index(row, vector)];
                    *y = if beta.is_zero() { alpha * sum } else { alpha * sum + beta * *y };
                }
            }
            multiplier.prepare(vectors).unwrap();
            multiplier.multiply(&pool, Operands { vectors, alpha, x: &x, beta, y: &mut y });
            assert_eq!(first_difference(&y, &expected), None, "{vectors:?}, {}, {sample}", isa.name());
        }
    }
}

#[test]
fn a_random_graph_gives_the_product() {
    fn test<T: Scalar>(quarter: u64) {
        assert_right(Sample::<T>::random(seeds(144), quarter));
    }
    for_each_scalar!(test);
}

#[test]
fn a_named_format_gives_the_product() {
    fn test<T: Scalar>(quarter: u64) {
        assert_right(Sample::<T>::named((quarter..12).step_by(4)));
    }
    for_each_scalar!(test);
}

#[test]
fn stored_values_give_the_product() {
    fn test<T: Scalar>(quarter: u64) {
        assert_right(Sample::<T>::random_stored(seeds(48), quarter));
    }
    for_each_scalar!(test);
}
