//! A plan with no search: the cache's winner, or else the first guess that applies.

use super::{Planner, cached};
use crate::backend::{Device, Executable, Machine};
use crate::graph::Graph;
use crate::matrix::{Features, Matrix, Scalar};
use crate::plan::{BuildError, Plan, PlanOrGraph, Problem, Target, Values};
use crate::search::{Limits, Space, Strategies, Variables};

/// A guess that takes more than this many times the bytes of CSR is too padded to be fast.
const MOST_GROWTH: usize = 4;
/// Every guess may take this much, since a tiny matrix cannot fill its slices.
const FREE_BYTES: usize = 1 << 20;

/// The sizes that a strategy file sees of a device.
pub fn limits_of(device: &Device) -> Limits {
    let Device { multiprocessors, shared_bytes_per_block: shared_bytes, l2_bytes, .. } = *device;
    Limits { multiprocessors, resident_threads: device.threads_per_multiprocessor, shared_bytes, l2_bytes }
}

pub fn variables<T: Scalar>(matrix: &Matrix<T>, problem: Problem, device: &Device) -> Variables {
    Variables {
        features: Features::of(matrix),
        limits: limits_of(device),
        scalar_bytes: size_of::<T>(),
        stored_bytes: matrix.stored().map(|stored| stored.bytes(T::KIND)),
        exploit_values: problem.values == Values::File,
        deterministic: problem.deterministic,
        ..Variables::default()
    }
    .with_vectors(problem.vectors)
}

impl Planner {
    /// Loads the matrix with no search and no timing. `name` is the matrix's name in the plan.
    pub fn guess<T: Scalar>(
        &self,
        machine: &Machine,
        target: &Target<T>,
        problem: Problem,
        name: String,
    ) -> Result<(Plan, Executable<T>), BuildError> {
        let (matrix, device, compiler) = (target.matrix, machine.device(), self.compiler(machine));
        let fingerprint = problem.values.fingerprint(matrix);
        let load = |graph: Graph, max_bytes: usize| {
            let target = Target { max_bytes: max_bytes.min(target.max_bytes), ..*target };
            let (graph, executable) = PlanOrGraph::Graph(graph).load(&target, machine, &compiler, drop)?;
            Ok((Plan::new(graph, problem, name.clone(), fingerprint.clone(), device), executable))
        };
        let winner = self.cache().and_then(|cache| cached::any_winner(&cache, problem, device, &fingerprint));
        if let Some(winner) = winner
            && let Ok(loaded) = load(winner.graph, usize::MAX)
        {
            return Ok(loaded);
        }
        let space =
            Space::new(&Strategies::for_device(device.kind, problem.vectors), &variables(matrix, problem, device));
        let space = space.expect("a built-in strategy file is valid");
        let csr_bytes = (matrix.nnz() + matrix.rows()) * (size_of::<T>() + size_of::<u32>());
        for guess in (0..space.shapes()).filter_map(|shape| space.first_guess(shape)) {
            match load(guess.graph, MOST_GROWTH * csr_bytes + FREE_BYTES) {
                Ok(loaded) => return Ok(loaded),
                Err(BuildError::Device(error)) if error.is_fatal() => return Err(error.into()),
                Err(_) => {}
            }
        }
        load(Graph::default(), usize::MAX)
    }
}
