//! Every baseline gives the exact product.

use std::sync::Arc;

use super::*;
use crate::backend::{CacheMode, Device, DeviceError, Testbed};
use crate::graph::Graph;
use crate::matrix::{Scalar, Vectors};
use crate::testing::samples::{Sample, for_each_scalar};
use crate::testing::{first_difference, skip};

/// Gives the reason if the baseline cannot run.
fn assert_baseline_right<T: Scalar>(name: &str, seed: u64) -> Result<(), DeviceError> {
    let Sample { matrix, x, mut y, .. } = Sample::<T>::new(Graph::default(), seed);
    let cpu = CpuTestbed::new(&Arc::default(), &Device { multiprocessors: 3, ..device() }, &matrix, Vectors::ONE)?;
    cpu.set_x(&x)?;
    cpu.poison_y()?;
    assert_eq!(cpu.baseline(name)?.time(2, 3, CacheMode::Hot)?.len(), 3);
    cpu.read_y(&mut y)?;
    assert_eq!(first_difference(&y, &matrix.product(&x)), None, "{name} on matrix {seed}");
    Ok(())
}

#[test]
fn the_built_in_baselines_give_the_product() {
    for (name, seed) in itertools::iproduct!(["csr-threaded", "sprs"], 0..24) {
        assert_baseline_right::<f64>(name, seed).unwrap();
    }
}

#[test]
fn mkl_gives_the_product() {
    fn test<T: Scalar>(quarter: u64) {
        assert_baseline_right::<T>("mkl", 4 + quarter).unwrap();
    }
    match assert_baseline_right::<f64>("mkl", 4) {
        Err(DeviceError::Unfit(why)) if cfg!(target_arch = "x86_64") => skip(&format!("MKL ({why})")),
        Err(DeviceError::Unfit(_)) => {} // MKL is made for x86-64 only.
        outcome => {
            outcome.unwrap();
            for_each_scalar!(test);
            let (matrix, threads) = (Sample::<f64>::new(Graph::default(), 4).matrix, device().multiprocessors + 1);
            let _mkl = mkl::Mkl::new(&matrix, threads).unwrap();
            assert_eq!(mkl::threads(), threads, "in its dynamic mode MKL would stop at the number of cores");
        }
    }
}
