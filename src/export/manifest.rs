//! `export.json`: all that the templates and the Python module know of an export, and the plan of `matrix.bin`.

use std::borrow::Cow;
use std::io::{self, Write};

use itertools::chain;
use serde::Serialize;

use super::direction::{Direction, VectorProgram};
use super::{Request, too_much_shared_memory};
use crate::codegen::{Argument, Launch, Program};
use crate::graph::Graph;
use crate::matrix::{Order, Pattern, ScalarKind, StoredType};

/// How every stamp starts.
pub const STAMP: &str = "spmv-tune ";

#[derive(Serialize)]
pub struct Manifest<'a> {
    /// 2 if it has `stored` or `vectors`, and otherwise 1.
    schema_version: u32,
    version: &'static str,
    /// Starts every C symbol, and names the library and the Python module.
    pub name: String,
    matrix: &'a str,
    scalar: ScalarKind,
    /// The type that the values were rounded to, and that new ones will be.
    #[serde(skip_serializing_if = "Option::is_none")]
    stored: Option<StoredType>,
    /// How many vectors the `vector_products` were made for, and the one order that they take.
    #[serde(skip_serializing_if = "Option::is_none")]
    vectors: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    order: Option<Order>,
    rows: usize,
    cols: usize,
    nnz: usize,
    /// The text that `matrix.bin` starts with, which ties it to these sources.
    stamp: String,
    #[serde(rename = "sides")]
    directions: Vec<DirectionEntry<'a>>,
    /// Why the export takes no new values. If it does, it has a `pattern`.
    fixed_values: Option<&'static str>,
    pattern: Option<PatternEntry>,
    /// For the README: the GPUs that have too little shared memory, if there are any.
    shared_memory_note: Option<String>,
}

#[derive(Serialize)]
struct DirectionEntry<'a> {
    name: &'static str,
    graph: &'a Graph,
    deterministic: bool,
    rows: usize,
    cols: usize,
    product: ProgramEntry<'a>,
    /// A product takes the first whose alignment it has. They share the arrays of `product`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    vector_products: Vec<VectorEntry<'a>>,
    update: Option<ProgramEntry<'a>>,
}

#[derive(Serialize)]
struct VectorEntry<'a> {
    /// Its grids and its scratch are those of one panel.
    #[serde(flatten)]
    program: ProgramEntry<'a>,
    /// The vectors of a panel.
    panel: usize,
    panels: usize,
    alignment: usize,
}

#[derive(Serialize)]
pub struct ProgramEntry<'a> {
    /// Its source is `kernels/NAME.cu`.
    pub name: String,
    #[serde(skip)]
    pub source: &'a str,
    arguments: &'a [Argument],
    data: Section,
    scratch_bytes: usize,
    stages: &'a [Vec<Launch>],
}

/// Sorted CSR, in 32-bit integers.
#[derive(Serialize)]
struct PatternEntry {
    offsets: Section,
    columns: Section,
}

/// A stretch of `matrix.bin`.
#[derive(Clone, Copy, Serialize)]
struct Section {
    at: usize,
    bytes: usize,
    /// As zlib computes it. The kernels trust their arrays, so damaged ones must not reach them.
    crc32: u32,
}

/// The contents of `matrix.bin`: pieces at rising offsets, with zeros between them.
#[derive(Default)]
pub struct Contents<'a> {
    pieces: Vec<(usize, Cow<'a, [u8]>)>,
    end: usize,
}

impl<'a> Contents<'a> {
    /// Adds a section whose pieces count from its own start.
    fn add<P: Into<Cow<'a, [u8]>>>(&mut self, pieces: impl IntoIterator<Item = (usize, P)>) -> Section {
        let (at, mut crc) = (self.end, flate2::Crc::new());
        for (offset, piece) in pieces {
            let piece = piece.into();
            crc.update(&vec![0; at + offset - self.end]);
            crc.update(&piece);
            self.end = at + offset + piece.len();
            self.pieces.push((at + offset, piece));
        }
        Section { at, bytes: self.end - at, crc32: crc.sum() }
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut end = 0;
        for (at, piece) in &self.pieces {
            out.write_all(&vec![0; at - end])?;
            out.write_all(piece)?;
            end = at + piece.len();
        }
        Ok(())
    }
}

impl<'a> Manifest<'a> {
    pub(super) fn new(
        request: &'a Request,
        pattern: Pattern<'a>,
        stored: Option<StoredType>,
        directions: &'a [Direction],
    ) -> (Self, Contents<'a>) {
        let mut stamp = blake3::Hasher::new();
        for direction in directions {
            stamp.update(direction.layout.identity().as_bytes()).update(&[direction.update.is_some().into()]);
        }
        let (stamp, mut contents) = (format!("{STAMP}{}", stamp.finalize()), Contents::default());
        contents.add([(0, stamp.clone().into_bytes())]);

        let several = (!request.vectors.is_one()).then_some(request.vectors);
        let manifest = Self {
            schema_version: if stored.is_some() || several.is_some() { 2 } else { 1 },
            version: env!("CARGO_PKG_VERSION"),
            name: request.prefix.as_ref().map_or("spmv".into(), |prefix| format!("{}_spmv", prefix.0)),
            matrix: request.title,
            scalar: directions[0].layout.outline.scalar,
            stored,
            vectors: several.map(|vectors| vectors.count()),
            order: several.map(|vectors| vectors.order()),
            rows: pattern.rows(),
            cols: pattern.cols,
            nnz: pattern.nnz(),
            stamp,
            directions: directions.iter().map(|direction| DirectionEntry::new(direction, &mut contents)).collect(),
            fixed_values: request.fixed_values,
            pattern: request.fixed_values.is_none().then(|| {
                let offsets: Vec<u8> = pattern.offsets.iter().flat_map(|&at| (at as u32).to_ne_bytes()).collect();
                let offsets = contents.add([(0, offsets)]);
                PatternEntry { offsets, columns: contents.add([(0, bytemuck::cast_slice(pattern.columns))]) }
            }),
            shared_memory_note: too_much_shared_memory(directions),
        };
        (manifest, contents)
    }

    pub fn programs(&self) -> impl Iterator<Item = &ProgramEntry<'a>> {
        self.directions.iter().flat_map(|direction| {
            let for_vectors = direction.vector_products.iter().map(|entry| &entry.program);
            chain!([&direction.product], for_vectors, &direction.update)
        })
    }
}

impl<'a> DirectionEntry<'a> {
    fn new(direction: &'a Direction, contents: &mut Contents<'a>) -> Self {
        let (name, outline) = (direction.name, &direction.layout.outline);
        let data = contents.add(direction.layout.data.segments());
        let vector_entry = |(several, suffix): (&'a VectorProgram, &str)| VectorEntry {
            program: ProgramEntry::new(format!("{name}_{suffix}"), &several.program, data),
            panel: several.program.panel,
            panels: several.panels,
            alignment: several.alignment,
        };
        Self {
            name,
            graph: &direction.graph,
            deterministic: outline.is_deterministic(),
            rows: outline.rows,
            cols: outline.cols,
            product: ProgramEntry::new(name.into(), &direction.program, data),
            vector_products: direction.vector_programs.iter().zip(["vectors", "unaligned"]).map(vector_entry).collect(),
            update: direction.update.as_ref().map(|(origins, update)| {
                let data = contents.add([(0, bytemuck::cast_slice(&origins.entries))]);
                ProgramEntry::new(format!("{name}_update"), update, data)
            }),
        }
    }
}

impl<'a> ProgramEntry<'a> {
    fn new(name: String, program: &'a Program, data: Section) -> Self {
        let Program { source, arguments, scratch_bytes, stages, .. } = program;
        Self { name, source, arguments, data, scratch_bytes: *scratch_bytes, stages }
    }
}
