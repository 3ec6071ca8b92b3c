//! What a strategy file sees of a matrix, a problem and a device.

use crate::backend::Device;
use crate::matrix::{Features, Matrix, Scalar};
use crate::plan::{Problem, Values};
use crate::search::{Limits, Variables};

pub fn limits_of(device: &Device) -> Limits {
    let Device { multiprocessors, shared_bytes_per_block: shared_bytes, l2_bytes, .. } = *device;
    Limits { multiprocessors, resident_threads: device.threads_per_multiprocessor, shared_bytes, l2_bytes }
}

pub fn variables<T: Scalar>(matrix: &Matrix<T>, features: Features, problem: Problem, limits: Limits) -> Variables {
    Variables {
        features,
        limits,
        scalar_bytes: size_of::<T>(),
        stored_bytes: matrix.stored().map(|stored| stored.bytes(T::KIND)),
        exploit_values: problem.values == Values::File,
        deterministic: problem.deterministic,
        ..Variables::default()
    }
    .with_vectors(problem.vectors)
}
