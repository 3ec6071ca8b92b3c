//! A plan with no search: the cache's winner, or else the first predicted graph that applies.

use std::sync::Mutex;

use super::{Planner, cached, limits_of, variables};
use crate::backend::{Compiler, Device, DeviceError, Executable, Machine};
use crate::graph::Graph;
use crate::matrix::{Features, Matrix, Scalar, ScalarKind, StoredType};
use crate::plan::{BuildError, Plan, PlanOrGraph, Problem, Target};
use crate::predict::{self, Menu};

/// A predicted layout that takes more than this many times the bytes of CSR is too padded to be fast.
const MOST_GROWTH: usize = 4;
/// Every one may take this much, since a tiny matrix cannot fill its slices.
const FREE_BYTES: usize = 1 << 20;

/// The most that a predicted layout may take.
pub fn most_predicted_bytes<T: Scalar>(matrix: &Matrix<T>) -> usize {
    MOST_GROWTH * (matrix.nnz() + matrix.rows()) * (size_of::<T>() + size_of::<u32>()) + FREE_BYTES
}

/// Compiles all kernels of the menu for one vector, so that no later matrix waits for one.
pub fn precompile(compiler: &Compiler, device: &Device, problem: Problem) -> Result<(), DeviceError> {
    // Even to find that they are at hand takes long, beside the set-up of a small matrix.
    static DONE: Mutex<Vec<(String, ScalarKind, Option<StoredType>)>> = Mutex::new(Vec::new());
    let done = || DONE.lock().expect("no holder of this lock panics");
    let setting = (device.name.clone(), problem.scalar, problem.stored);
    if problem.vectors.is_one() && !done().contains(&setting) {
        compiler.precompile(problem.scalar, problem.stored, &predict::kernels())?;
        done().push(setting);
    }
    Ok(())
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
        let compiler = self.compiler(machine);
        self.first_that_builds(machine.device(), target, problem, name, |graph, target| {
            // With no cache to keep them, the other kernels would be compiled in every process, and mostly for nothing.
            if graph.schedule.precompiled && compiler.cache.is_some() {
                precompile(&compiler, machine.device(), problem)?;
            }
            PlanOrGraph::Graph(graph).load(target, machine, &compiler, drop)
        })
    }

    /// The plan that [`guess`](Self::guess) would load, and its description. The matrix is packed, to see that the graph applies.
    #[cfg(feature = "cli")]
    pub fn predict<T: Scalar>(
        &self,
        device: &Device,
        target: &Target<T>,
        problem: Problem,
        name: String,
    ) -> Result<(Plan, String), BuildError> {
        let pack = |graph, target: &Target<T>| {
            PlanOrGraph::Graph(graph).build(target, Some(device), drop, |_, layout| Ok(layout.outline.paths()))
        };
        let (plan, paths) = self.first_that_builds(device, target, problem, name, pack)?;
        let description = plan.graph.describe_along(&paths);
        Ok((plan, description))
    }

    fn first_that_builds<T: Scalar, R>(
        &self,
        device: &Device,
        target: &Target<T>,
        problem: Problem,
        name: String,
        build: impl Fn(Graph, &Target<T>) -> Result<(Graph, R), BuildError>,
    ) -> Result<(Plan, R), BuildError> {
        let matrix = target.matrix;
        let menu = || Menu::new(device.kind, &variables(matrix, Features::rough(matrix), problem, limits_of(device)));
        let (menu, fingerprint) = rayon::join(menu, || problem.values.fingerprint(matrix));
        let build = |graph: Graph, max_bytes: usize| {
            let target = Target { max_bytes: max_bytes.min(target.max_bytes), ..*target };
            let (graph, built) = build(graph, &target)?;
            Ok((Plan::new(graph, problem, name.clone(), fingerprint.clone(), device), built))
        };
        let winner = self.cache().and_then(|cache| cached::any_winner(&cache, problem, device, &fingerprint));
        if let Some(winner) = winner
            && let Ok(built) = build(winner.graph, usize::MAX)
        {
            return Ok(built);
        }
        for graph in menu.best_first() {
            match build(graph, most_predicted_bytes(matrix)) {
                Ok((plan, built)) => return Ok((plan.predicted(), built)),
                Err(BuildError::Device(error)) if error.is_fatal() => return Err(error.into()),
                Err(_) => {}
            }
        }
        build(Graph::default(), usize::MAX).map(|(plan, built)| (plan.predicted(), built))
    }
}
