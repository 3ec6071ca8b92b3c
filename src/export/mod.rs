//! A folder that multiplies by one matrix without spmv-tune. It holds the very programs and arrays that are tuned.

mod direction;
mod folder;
mod manifest;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::str::FromStr;

use anyhow::Result;
use bytemuck::cast_slice;
use indicatif::HumanBytes;
use itertools::Itertools;

use crate::backend::Multiples;
use crate::backend::cuda::{ARCHITECTURES, LEAST_SHARED_BYTES};
use crate::codegen::{Variant, emit, emit_update};
use crate::host::check_memory;
use crate::layout::Origins;
use crate::matrix::{Matrix, Scalar, Vectors};
use crate::measure::Reference;
use crate::plan::{Plan, PlanOrGraph, Target};
use direction::{Direction, VectorProgram};

/// What to export.
pub struct Request<'a> {
    /// The matrix's name. It is any text, and reaches no source file.
    pub title: &'a str,
    pub prefix: Option<Prefix>,
    pub product: PlanOrGraph,
    /// For Aᴴ, if it is wanted too.
    pub adjoint: Option<PlanOrGraph>,
    /// With several, there are products for them beside those for one.
    pub vectors: Vectors,
    /// Why the export takes no new values, unless it does.
    pub fixed_values: Option<&'static str>,
    pub max_bytes: usize,
}

/// Starts the names of an export's symbols and files, so that several exports can be in one program.
#[derive(Clone, Debug)]
pub struct Prefix(String);

impl FromStr for Prefix {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let starts_well = text.starts_with(|first: char| first.is_ascii_alphabetic());
        match starts_well && text.len() <= 64 && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            true => Ok(Self(text.into())),
            false => Err("a prefix is a letter followed by at most 63 letters, digits or underscores"),
        }
    }
}

/// Writes the folder `out`. `note` is told of a plan that was tuned for something else, and of GPUs that are too small.
pub fn export<T: Scalar>(matrix: &Matrix<T>, request: &Request, out: &Path, note: impl Fn(String)) -> Result<()> {
    let mut directions = vec![direction(matrix, false, &request.product, request, &note)?];
    if let Some(adjoint) = &request.adjoint {
        directions.push(direction(matrix, true, adjoint, request, &note)?);
    }
    if let Some(warning) = too_much_shared_memory(&directions) {
        note(warning);
    }
    folder::write(out, request, matrix.pattern(), matrix.stored(), &directions)
}

fn direction<T: Scalar>(
    a: &Matrix<T>,
    is_adjoint: bool,
    plan: &PlanOrGraph,
    request: &Request,
    note: impl Fn(String),
) -> Result<Direction> {
    let matrix = if is_adjoint { a.transpose() } else { a.clone() };
    let vectors = request.vectors;
    let target = Target { conjugate: is_adjoint, vectors, max_bytes: request.max_bytes, ..Target::new(&matrix) };
    // An export is compiled for its one matrix in any case.
    let mut plan = plan.clone();
    let (PlanOrGraph::Plan(Plan { graph, .. }) | PlanOrGraph::Graph(graph)) = &mut plan;
    graph.schedule.precompiled = false;
    let (graph, layout) = plan.build(&target, None, note, |_, layout| Ok(layout))?;
    let mut update = None;
    if request.fixed_values.is_none() {
        let origins = Origins::new(&graph, &layout.outline, a.pattern(), is_adjoint)?;
        let program = emit_update(&origins, T::KIND, is_adjoint, false);
        update = Some((origins, program));
    }
    let (outline, schedule) = (&layout.outline, &graph.schedule);
    let program = emit(outline, schedule, &Variant::one(schedule));
    let mut vector_programs = Vec::new();
    if !vectors.is_one() {
        let shared_bytes = if let PlanOrGraph::Plan(plan) = plan { plan.shared_bytes() } else { LEAST_SHARED_BYTES };
        let tuned = Variant::new(outline, schedule, vectors, shared_bytes);
        let variants = [tuned, tuned.unaligned()].into_iter().dedup();
        vector_programs.extend(variants.map(|variant| VectorProgram::new(outline, schedule, &variant, vectors)));
    }
    let (name, multiplied) = if is_adjoint { ("adjoint", matrix.conjugate()) } else { ("product", matrix) };
    Ok(Direction { name, program, vector_programs, graph, layout, update, sample: sample(&multiplied, vectors)? })
}

/// Names the architectures on which a kernel could not start, if there are any.
fn too_much_shared_memory(directions: &[Direction]) -> Option<String> {
    let launches = directions.iter().flat_map(Direction::product_programs).flat_map(|it| it.stages.iter().flatten());
    let needed = launches.map(|launch| launch.shared_bytes).max()?;
    let (small, large): (Vec<_>, Vec<_>) = ARCHITECTURES.into_iter().partition(|it| it.shared_bytes < needed);
    let most = HumanBytes(small.iter().map(|it| it.shared_bytes).max()? as u64);
    let outcome = match large.is_empty() {
        true => format!("will not start: no supported GPU has over {most}. Make `stage-x` or `col-order` smaller"),
        false => format!("starts on {}, but not on {}", large.iter().join(", "), small.iter().join(", ")),
    };
    Some(format!("a kernel needs {} of shared memory a block, so it {outcome}", HumanBytes(needed as u64)))
}

fn sample<T: Scalar>(matrix: &Matrix<T>, vectors: Vectors) -> Result<Vec<u8>> {
    // The reference, the bounds, and the sample that is made of both.
    check_memory(2 * (Reference::bytes(matrix) + matrix.rows() * size_of::<f64>()))?;
    let [_, multiples] = Multiples::pair(vectors);
    let factors = if vectors.is_one() { &[] } else { multiples.factors() };
    let reference = Reference::new(matrix, 0).scaled_down_to(multiples.least());
    let bounds: Vec<f64> = (0..matrix.rows()).map(|row| reference.bound(row)).collect();
    Ok([cast_slice(&reference.x), cast_slice(&reference.y), cast_slice(&bounds), cast_slice(factors)].concat())
}
