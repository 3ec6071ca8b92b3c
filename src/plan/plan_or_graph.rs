//! The one path from a plan, or a bare graph, to a layout and on to an executable.

use std::sync::Arc;

use super::{Plan, Values};
use crate::backend::{Compiler, Device, DeviceError, DeviceKind, Executable, Machine};
use crate::graph::Graph;
use crate::layout::{self, Layout, Origins, Outline, Placement, Refusal};
use crate::matrix::{Matrix, Scalar, Vectors};
use crate::stopwatch::Stopwatch;

#[derive(Clone, Debug)]
pub enum PlanOrGraph {
    /// Gives way to the default graph where it cannot be built.
    Plan(Plan),
    /// Is built as it is, or not at all.
    Graph(Graph),
}

/// What is to be built.
pub struct Target<'a, T> {
    /// The matrix as a search sees it: for an adjoint, the transpose.
    pub matrix: &'a Matrix<T>,
    /// Whether its values are conjugated before they are packed.
    pub conjugate: bool,
    /// The vectors that the kernel is compiled for at once. Others get theirs on first use.
    pub vectors: Vectors,
    /// A plan may ask for this too.
    pub deterministic: bool,
    /// The most that the layout may take.
    pub max_bytes: usize,
    /// With some, the executable is loaded with its origins, which saves placing the matrix again.
    pub updates: Option<Updates<'a>>,
    pub stopwatch: Option<&'a Stopwatch>,
}

/// How new values will come.
#[derive(Clone, Copy)]
pub struct Updates<'a> {
    /// The index of each entry among them, unless that is the entry's own.
    pub indices: Option<&'a [u32]>,
}

#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    #[error(transparent)]
    Refusal(#[from] Refusal),
    #[error("it is not deterministic")]
    NotDeterministic,
    #[error(transparent)]
    Device(#[from] DeviceError),
}

impl BuildError {
    pub fn is_out_of_memory(&self) -> bool {
        use DeviceError::{OutOfHostMemory, OutOfMemory};
        matches!(self, Self::Refusal(Refusal::TooLarge { .. }) | Self::Device(OutOfMemory { .. } | OutOfHostMemory(_)))
    }
}

impl<'a, T: Scalar> Target<'a, T> {
    /// The matrix as it is, for one vector, in whatever memory is free.
    pub fn new(matrix: &'a Matrix<T>) -> Self {
        Self {
            matrix,
            conjugate: false,
            vectors: Vectors::ONE,
            deterministic: false,
            max_bytes: crate::host::free_bytes(),
            updates: None,
            stopwatch: None,
        }
    }

    fn lap(&self, phase: &'static str) {
        if let Some(stopwatch) = self.stopwatch {
            stopwatch.lap(phase);
        }
    }
}

impl PlanOrGraph {
    /// The plan in a file, or else the graph, or else the default graph.
    #[cfg(feature = "cli")]
    pub fn new(plan: Option<&std::path::Path>, graph: Option<Graph>) -> Result<Self, super::PlanError> {
        match plan {
            Some(path) => Plan::load(path).map(Self::Plan),
            None => Ok(Self::Graph(graph.unwrap_or_default())),
        }
    }

    /// Packs, compiles and loads the matrix. Gives the graph that was used. `note` is as for [`build`](Self::build).
    pub fn load<T: Scalar>(
        &self,
        target: &Target<T>,
        machine: &Machine,
        compiler: &Compiler,
        note: impl FnMut(String),
    ) -> Result<(Graph, Executable<T>), BuildError> {
        if target.updates.is_some() {
            Origins::check_count(target.matrix.nnz())?;
        }
        let target = Target { max_bytes: target.max_bytes.min(machine.device().free_bytes), ..*target };
        self.build_placed(&target, Some(machine.device()), note, |graph, placement, layout| {
            let compiled = compiler.compile(Arc::new(layout), &graph.schedule, target.vectors)?;
            target.lap("kernel");
            let Some(Updates { indices }) = target.updates else {
                let executable = machine.load(&compiled)?;
                drop(compiled);
                target.lap("load");
                return Ok(executable);
            };
            // Loading mostly waits for the driver and the bus.
            let find_origins = |outline: &Outline| Origins::of_placement(placement, outline, indices);
            let (executable, origins) =
                rayon::join(|| machine.load(&compiled), || find_origins(&compiled.layout.outline));
            drop(compiled);
            target.lap("load");
            let mut executable = executable?;
            // Where they found no memory, a GPU's host has now freed its copy of the arrays.
            let origins = origins.or_else(|_| find_origins(executable.outline()))?;
            executable.set_origins(compiler, origins, target.conjugate)?;
            target.lap("origins");
            Ok(executable)
        })
    }

    /// Packs the matrix and gives the layout to `finish`. Gives the graph that was used. With no `device`, it is for an
    /// export to any GPU.
    ///
    /// `note` is told of a plan that was tuned for something else, and of one whose graph had to give way.
    pub fn build<T: Scalar, R>(
        &self,
        target: &Target<T>,
        device: Option<&Device>,
        note: impl FnMut(String),
        finish: impl Fn(&Graph, Layout) -> Result<R, DeviceError>,
    ) -> Result<(Graph, R), BuildError> {
        self.build_placed(target, device, note, |graph, _, layout| Ok(finish(graph, layout)?))
    }

    fn build_placed<T: Scalar, R>(
        &self,
        target: &Target<T>,
        device: Option<&Device>,
        mut note: impl FnMut(String),
        finish: impl Fn(&Graph, &Placement, Layout) -> Result<R, BuildError>,
    ) -> Result<(Graph, R), BuildError> {
        let matrix = if target.conjugate { target.matrix.conjugate() } else { target.matrix.clone() };
        let deterministic = target.deterministic || matches!(self, Self::Plan(plan) if plan.deterministic);
        let build = |graph: &Graph| {
            target.lap("plan");
            let placement = layout::place_within_limit(graph, &matrix)?;
            target.lap("place");
            let layout = layout::pack(&placement, &matrix, target.max_bytes)?;
            target.lap("pack");
            if deterministic && !layout.outline.is_deterministic() {
                return Err(BuildError::NotDeterministic);
            }
            Ok((graph.clone(), finish(graph, &placement, layout)?))
        };
        let plan = match self {
            Self::Graph(graph) => return build(graph),
            Self::Plan(plan) => plan,
        };
        if let Some(mismatch) = plan.mismatch(target.matrix, target.vectors, device) {
            note(mismatch);
        }
        if device.is_none() && plan.tuned_for.device_kind == DeviceKind::Cpu {
            let cpu = &plan.tuned_for.device;
            note(format!(
                "the plan was tuned for a CPU ({cpu:?}), not a GPU; tuning on a GPU may give a faster kernel"
            ));
        }
        let mut graph = plan.graph.clone();
        if plan.vectors() != target.vectors {
            graph.schedule = graph.schedule.for_other_vectors();
        }
        let error = match build(&graph) {
            Ok(built) => return Ok(built),
            Err(BuildError::Device(error)) if !error.is_past_a_limit() => return Err(error.into()),
            Err(error) if plan.graph == Graph::default() => return Err(error),
            Err(error) => error,
        };
        let trouble = if error.is_out_of_memory() { "needs more memory than is free" } else { "does not apply here" };
        note(format!("the plan's graph {trouble} ({error}); the default graph takes its place"));
        build(&Graph::default())
    }

    /// Why what is built from this cannot take new values, if it cannot. A plan for fixed values takes new ones only
    /// when they are `asked` for, and its graph does not use the old ones.
    pub fn fixes_values(&self, asked: bool) -> Option<&'static str> {
        match self {
            Self::Plan(plan) if plan.values == Values::File && (!asked || plan.graph.uses_values()) => {
                Some("its plan was tuned for the matrix's own values; tune it with `--values random`")
            }
            Self::Plan(Plan { graph, .. }) | Self::Graph(graph) => graph
                .uses_values()
                .then_some("its graph has a value codec or `mirror`, which holds for one set of values only"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::matrix::Order;

    fn plan(graph: &str, deterministic: bool) -> PlanOrGraph {
        let stored = Plan::parse(include_str!("../../tests/formats/plan-1.json")).unwrap();
        PlanOrGraph::Plan(Plan { graph: graph.parse().unwrap(), deterministic, values: Values::File, ..stored })
    }

    /// The last note, or the error, when the plan's own graph meets with `trouble` on the device.
    fn outcome(plan: &PlanOrGraph, trouble: Option<DeviceError>) -> Result<String, BuildError> {
        let (matrix, mut last) = (Matrix::from_triplets((1, 999), (0..999).map(|col| (0, col, 1.0))), String::new());
        let finish = |graph: &Graph, _| trouble.clone().filter(|_| *graph != Graph::default()).map_or(Ok(()), Err);
        plan.build(&Target::new(&matrix), None, |note| last = note, finish)?;
        Ok(last)
    }

    #[test]
    fn a_lack_of_memory_is_named_and_a_failed_device_is_not_hidden() {
        let plain = plan("input > compress", false);
        let short = outcome(&plain, Some(DeviceError::OutOfMemory { needed: 2, free: 1 })).unwrap();
        assert!(short.contains("more memory") && !short.contains("does not apply"), "{short}");
        assert!(outcome(&plain, Some(DeviceError::Unfit("too wide".into()))).unwrap().contains("does not apply"));
        assert!(matches!(outcome(&plain, Some(DeviceError::Fault("lost".into()))), Err(BuildError::Device(_))));
    }

    #[test]
    fn a_plans_panels_are_for_its_own_vectors_only() {
        let PlanOrGraph::Plan(plain) = plan("input > compress > fused(spread=8,width=4)", false) else { panic!() };
        let tuned = PlanOrGraph::Plan(Plan { vectors: Some(32), order: Some(Order::Row), ..plain });
        let matrix = Matrix::from_triplets((1, 1), [(0, 0, 1.0)]);
        let spread = |count, order| {
            let target = Target { vectors: Vectors::new(count, order), ..Target::new(&matrix) };
            tuned.build(&target, None, drop, |_, _| Ok(())).unwrap().0.schedule.panels.spread
        };
        assert_eq!([spread(32, Order::Row), spread(2, Order::Row), spread(32, Order::Column)], [Some(8), None, None]);
    }

    #[test]
    fn a_deterministic_plan_stays_so_on_another_matrix() {
        let atomics = "input > compress > warp-cols(32) > fused(join=atomics)";
        assert!(outcome(&plan(atomics, true), None).unwrap().contains("not deterministic"));
        assert!(!outcome(&plan(atomics, false), None).unwrap().contains("default graph"));
    }

    #[test]
    fn a_plan_for_fixed_values_takes_new_ones_on_request_unless_it_codes_them() {
        let takes = |graph, asked| plan(graph, false).fixes_values(asked).is_none();
        assert!(takes("input > compress", true));
        assert!(!takes("input > compress", false) && !takes("input > compress > constant", true));
    }
}
