//! One of the two products that an export can hold.

use crate::codegen::{Program, Variant, emit};
use crate::graph::{Graph, Schedule};
use crate::layout::{Layout, Origins, Outline};
use crate::matrix::Vectors;

/// A or its adjoint, packed.
pub struct Direction {
    /// `product` or `adjoint`.
    pub name: &'static str,
    pub graph: Graph,
    pub layout: Layout,
    /// For one vector.
    pub program: Program,
    /// For several, if they were asked for: the tuned program and, unless that takes any X and Y, one that does.
    pub vector_programs: Vec<VectorProgram>,
    pub update: Option<(Origins, Program)>,
    /// For the self-check: an x, its y, and each row's rounding bound. With several vectors, the factor of each
    /// follows.
    pub sample: Vec<u8>,
}

pub struct VectorProgram {
    pub program: Program,
    /// The count, the leading dimensions and the addresses must be multiples of this many numbers.
    pub alignment: usize,
    /// The most panels of one launch.
    pub panels: usize,
}

impl VectorProgram {
    pub fn new(outline: &Outline, schedule: &Schedule, variant: &Variant, vectors: Vectors) -> Self {
        let program = emit(outline, schedule, variant);
        let that_fit = program.stages.iter().flatten().map(|launch| (i32::MAX as u32 / launch.grid) as usize);
        let panels = that_fit.fold(vectors.count().div_ceil(program.panel), usize::min);
        Self { program, alignment: variant.alignment(), panels }
    }
}

impl Direction {
    pub fn product_programs(&self) -> impl Iterator<Item = &Program> {
        std::iter::once(&self.program).chain(self.vector_programs.iter().map(|several| &several.program))
    }
}
