//! Every baseline gives the exact product.

use std::sync::Arc;

use itertools::iproduct;

use super::*;
use crate::backend::{CacheMode, Device, DeviceError, Testbed};
use crate::graph::Graph;
use crate::matrix::{Order, Scalar, Vectors};
use crate::testing::samples::{Sample, for_each_scalar};
use crate::testing::{first_difference, skip};

const ALL_VECTORS: [Vectors; 3] = [Vectors::ONE, Vectors::new(45, Order::Row), Vectors::new(3, Order::Column)];

/// Gives the reason if the baseline cannot run.
fn assert_baseline_right<T: Scalar>(name: &str, vectors: Vectors, seed: u64) -> Result<(), DeviceError> {
    let Sample { matrix, x: mut one, .. } = Sample::<T>::new(Graph::default(), seed);
    let (x_strides, y_strides) = (vectors.x_strides(matrix.cols()), vectors.y_strides(matrix.rows()));
    let (mut x, mut expected) = (vec![T::zero(); x_strides.span], vec![T::zero(); y_strides.span]);
    for vector in 0..vectors.count() {
        for (col, &number) in one.iter().enumerate() {
            x[x_strides.index(col, vector)] = number;
        }
        for (row, sum) in matrix.product(&one).into_iter().enumerate() {
            expected[y_strides.index(row, vector)] = sum;
        }
        one.rotate_left(1);
    }

    let cpu = CpuTestbed::new(&Arc::default(), &Device { multiprocessors: 3, ..device() }, &matrix, vectors)?;
    cpu.set_x(&x)?;
    cpu.poison_y()?;
    assert_eq!(cpu.baseline(name)?.time(2, 3, CacheMode::Hot)?.len(), 3);
    let mut y = vec![T::zero(); expected.len()];
    cpu.read_y(&mut y)?;
    assert_eq!(first_difference(&y, &expected), None, "{name} on matrix {seed}, with {vectors}");
    Ok(())
}

#[test]
fn the_built_in_baselines_give_the_product() {
    for (name, seed) in iproduct!(["csr-threaded", "sprs"], 0..24) {
        assert_baseline_right::<f64>(name, Vectors::ONE, seed).unwrap();
    }
    for (&vectors, seed) in iproduct!(&ALL_VECTORS[1..], 4..12) {
        assert_baseline_right::<f64>("csr-threaded", vectors, seed).unwrap();
    }
}

#[test]
fn mkl_gives_the_product() {
    fn test<T: Scalar>(quarter: u64) {
        for vectors in ALL_VECTORS {
            assert_baseline_right::<T>("mkl", vectors, 4 + quarter).unwrap();
        }
    }
    match assert_baseline_right::<f64>("mkl", Vectors::ONE, 4) {
        Err(DeviceError::Unfit(why)) if cfg!(target_arch = "x86_64") => skip(&format!("MKL ({why})")),
        Err(DeviceError::Unfit(_)) => {} // MKL is made for x86-64 only.
        outcome => {
            outcome.unwrap();
            for_each_scalar!(test);
            let (matrix, threads) = (Sample::<f64>::new(Graph::default(), 4).matrix, device().multiprocessors + 1);
            let _mkl = mkl::Mkl::new(&matrix, Vectors::ONE, threads).unwrap();
            assert_eq!(mkl::threads(), threads, "in its dynamic mode MKL would stop at the number of cores");
        }
    }
}
