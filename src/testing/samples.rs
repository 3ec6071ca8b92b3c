//! Seeded products whose sums are exact: a graph, an awkward matrix that it applies to, and the right answer.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;

use itertools::iproduct;
use num_complex::Complex64;
use rand::prelude::*;

use crate::codec::values::SampleValues;
use crate::codegen::{Program, Variant, emit};
use crate::graph::{Graph, Scatter};
use crate::layout::{self, Layout};
use crate::matrix::{Matrix, Order, Scalar, Symmetry, Vectors};

const CLASSES: &str = "sort > row-div(lowest=2,highest=64) {0: warp-rows(32), 1: warp-rows(16), 2: warp-rows(8), \
    3: warp-rows(4), 4: warp-rows(2), 5: warp-rows(1), 6: warp-cols(64)}";

/// The formats that have names, as graphs.
const NAMED: [&str; 15] = [
    "compress > thread-row",
    "compress > warp-rows(4)",
    "sort(window=64) > compress > warp-rows(32) > thread-row",
    "row-div(lowest=8,highest=32,rate=4) {0: compress > block-nnz(256) > thread-nnz(2), 1: compress > warp-rows(1), \
        2: compress > block-cols(128)}",
    "compress > CLASSES",
    "dense(3) > compress > CLASSES",
    "compress > warp-rows(32) > diagonals",
    "compress > thread-nnz(4,strided)",
    "col-div(entries=200) {0: compress > block-nnz(150) > stage-x(64) > CLASSES}",
    "col-div(hot=16,stripes=2) {0: compress > block-nnz(150) > stage-x(16) > CLASSES, 1: compress > CLASSES}",
    "compress > block-nnz(400) > col-order(64) > thread-nnz(4,strided)",
    "compress > warp-rows(1) > bitmap",
    "cluster > compress > block-nnz(900) > stage-x(256) > CLASSES",
    "cluster > compress > block-nnz(900) > stage-x(256) > mirror(256) > CLASSES",
    "compress > block-nnz(400) > col-order(64,deterministic) > thread-nnz(2,strided) > fused(block=64)",
];

const FAMILIES: u64 = 12;
/// So little shared memory that the small blocks of a sample often have no room for all vectors.
const SHARED_BYTES: usize = 2048;

pub struct Sample<T> {
    seed: u64,
    pub graph: Graph,
    pub matrix: Matrix<T>,
    pub layout: Layout,
    pub vectors: Vectors,
    /// Its gaps are NaN.
    pub x: Vec<T>,
    /// Y before the product. It is NaN where β is 0, but not in its gaps.
    pub y: Vec<T>,
    pub alpha: T,
    pub beta: T,
}

/// The seeds of a test that tries `count` of them. `SPMV_TUNE_SEEDS=FIRST..END` tries others.
pub fn seeds(count: u64) -> Range<u64> {
    let Ok(text) = std::env::var("SPMV_TUNE_SEEDS") else { return 0..count };
    let (first, end) = text.split_once("..").expect("SPMV_TUNE_SEEDS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

/// Calls a generic function with each scalar type and a number for it.
macro_rules! for_each_scalar {
    ($test:ident) => {{
        $test::<f64>(0);
        $test::<f32>(1);
        $test::<num_complex::Complex64>(2);
        $test::<num_complex::Complex32>(3);
    }};
}
pub(crate) use for_each_scalar;

impl<T: Scalar> Sample<T> {
    /// A quarter of the seeds, those that belong to one of the four scalar types, each with a random graph.
    pub fn random(seeds: Range<u64>, quarter: u64) -> impl Iterator<Item = Self> {
        seeds.filter(move |seed| seed % 4 == quarter).map(|seed| Self::new(Graph::random(seed), seed / 4))
    }

    /// Like [`random`](Self::random), with random vectors. Every other graph spreads its lanes over them.
    pub fn random_several(seeds: Range<u64>, quarter: u64) -> impl Iterator<Item = Self> {
        seeds.filter(move |seed| seed % 4 == quarter).map(|seed| {
            let graph = if seed / 4 % 2 == 0 { Graph::random(seed) } else { Graph::random_spread(seed) };
            Self::new(graph, seed / 8).with_random_vectors(seed)
        })
    }

    /// Like [`random`](Self::random), with precompiled graphs. One in three has random vectors.
    pub fn random_precompiled(seeds: Range<u64>, quarter: u64) -> impl Iterator<Item = Self> {
        seeds.filter(move |seed| seed % 4 == quarter).map(|seed| {
            let sample = Self::new(Graph::random_precompiled(seed), seed / 4);
            if seed % 3 == 0 { sample.with_random_vectors(seed) } else { sample }
        })
    }

    /// Each named format, and the default graph, on the matrices of these seeds.
    pub fn named(seeds: impl Iterator<Item = u64> + Clone) -> impl Iterator<Item = Self> {
        let graphs = NAMED.map(|text| format!("input > {}", text.replace("CLASSES", CLASSES)).parse().unwrap());
        iproduct!(graphs.into_iter().chain([Graph::default()]), seeds).map(|(graph, seed)| Self::new(graph, seed))
    }

    /// Twelve seeds in a row give every family of matrices. Every other dozen has values that fit a byte.
    pub fn new(graph: Graph, seed: u64) -> Self {
        let rng = &mut StdRng::seed_from_u64(seed);
        let ((rows, cols), places) = pattern(seed % FAMILIES, rng);
        let values = values::<T>(&graph, (seed / FAMILIES).is_multiple_of(2), rng);
        // Most entries equal those across the diagonal, or are their conjugates if the graph looks for that.
        let is_hermitian = graph.scatters().iter().any(|node| matches!(node, Scatter::Mirror { hermitian: true, .. }))
            && graph.leaves().iter().all(|(_, leaf)| leaf.storage.vals.is_none());
        let mut value = |row: usize, col: usize| {
            if rng.random_bool(0.02) {
                return *values.choose(rng).unwrap();
            }
            let upper = values[(row.min(col) * 389 + row.max(col) * 31) % values.len()];
            if is_hermitian && row > col { Symmetry::Hermitian.mirror(upper) } else { upper }
        };
        let triplets = places.into_iter().map(|(row, col)| (row, col, value(row, col)));
        let matrix = Matrix::from_triplets((rows, cols), triplets);
        Self::with_matrix(graph, matrix, seed, rng)
    }

    /// Its values must be small integers, so that the product is exact.
    pub fn of(graph: Graph, matrix: Matrix<T>) -> Self {
        Self::with_matrix(graph, matrix, 0, &mut StdRng::seed_from_u64(0))
    }

    fn with_matrix(graph: Graph, matrix: Matrix<T>, seed: u64, rng: &mut StdRng) -> Self {
        let (rows, cols) = (matrix.rows(), matrix.cols());
        let layout = layout::build(&graph, &matrix, 1 << 30).unwrap_or_else(|why| panic!("{graph}: {why}"));

        let mut x: Vec<T> = (0..cols).map(|_| integer(3, rng)).collect();
        for col in [0, cols - 1, rng.random_range(0..cols)] {
            if rng.random_bool(0.2) {
                x[col] = T::from_real(f64::INFINITY);
            }
        }
        let (alpha, beta) = if rng.random() { (T::one(), T::zero()) } else { (integer(2, rng), integer(2, rng)) };
        let y = (0..rows).map(|_| if beta.is_zero() { T::from_real(f64::NAN) } else { integer(9, rng) }).collect();
        Self { seed, graph, matrix, layout, vectors: Vectors::ONE, x, y, alpha, beta }
    }

    pub fn with_random_vectors(self, seed: u64) -> Self {
        let rng = &mut StdRng::seed_from_u64(seed);
        let count = *[1, 2, 3, 4, 6, 7, 8, 12, 16, 20, 33, 64].choose(rng).unwrap();
        let vectors = Vectors::new(count, if rng.random_bool(0.7) { Order::Row } else { Order::Column });
        let gaps = *[[0, 0], [0, 0], [4, 8], [2, 0], [1, 3]].choose(rng).unwrap();
        let (x, y) = (vectors.x_strides(self.matrix.cols()), vectors.y_strides(self.matrix.rows()));
        self.with_vectors(if gaps == [0, 0] {
            vectors
        } else {
            vectors.leading(x.leading + gaps[0], y.leading + gaps[1])
        })
    }

    /// The same product for these vectors, of which the first is the one that it had.
    pub fn with_vectors(self, vectors: Vectors) -> Self {
        let (rng, nan) = (&mut StdRng::seed_from_u64(self.seed), T::from_real(f64::NAN));
        let (x_strides, y_strides) = (vectors.x_strides(self.x.len()), vectors.y_strides(self.y.len()));
        let (mut x, mut y) = (vec![nan; x_strides.span], vec![T::from_real(77.0); y_strides.span]);
        for (col, vector) in iproduct!(0..self.x.len(), 0..vectors.count()) {
            x[x_strides.index(col, vector)] = if vector == 0 { self.x[col] } else { integer(3, rng) };
        }
        for (row, vector) in iproduct!(0..self.y.len(), 0..vectors.count()) {
            let is_kept = vector == 0 || self.beta.is_zero();
            y[y_strides.index(row, vector)] = if is_kept { self.y[row] } else { integer(9, rng) };
        }
        Self { vectors, x, y, ..self }
    }

    pub fn program(&self) -> Program {
        let (outline, schedule) = (&self.layout.outline, &self.graph.schedule);
        let shared_bytes = if self.seed.is_multiple_of(2) { SHARED_BYTES } else { usize::MAX };
        emit(outline, schedule, &Variant::new(outline, schedule, self.vectors, shared_bytes))
    }

    /// Y's gaps must be as they were.
    #[track_caller]
    pub fn assert_is_product(&self, found: &[T]) {
        let (rows, cols) = (self.matrix.rows(), self.matrix.cols());
        let (x_strides, y_strides) = (self.vectors.x_strides(cols), self.vectors.y_strides(rows));
        let mut expected = self.y.clone();
        for vector in 0..self.vectors.count() {
            let x = Vec::from_iter((0..cols).map(|col| self.x[x_strides.index(col, vector)]));
            for (row, sum) in self.matrix.product(&x).into_iter().enumerate() {
                let y = &mut expected[y_strides.index(row, vector)];
                *y = self.alpha * sum + if self.beta.is_zero() { T::zero() } else { self.beta * *y };
            }
        }
        if let Some(difference) = super::first_difference(found, &expected) {
            panic!("{difference}\n{self}");
        }
    }
}

impl<T: Scalar> fmt::Display for Sample<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (rows, cols, nnz) = (self.matrix.rows(), self.matrix.cols(), self.matrix.nnz());
        writeln!(f, "matrix {}: {rows}×{cols}, {nnz} entries of {:?}", self.seed, T::KIND)?;
        if let Some(stored) = self.matrix.stored() {
            writeln!(f, "stored as {stored}")?;
        }
        write!(f, "α = {:?}, β = {:?}, {:?}, {}", self.alpha, self.beta, self.vectors, self.graph)
    }
}

/// Its parts are whole, not 0, and at most `most` in size.
fn integer<T: Scalar>(most: i32, rng: &mut StdRng) -> T {
    let mut part = || f64::from(rng.random_range(1..=most) * if rng.random() { 1 } else { -1 });
    T::narrow(Complex64::new(part(), part()))
}

/// What a matrix draws its values from, such that the graph's value codecs apply.
fn values<T: Scalar>(graph: &Graph, few: bool, rng: &mut StdRng) -> Vec<T> {
    let mut limits = SampleValues { most_distinct: 997, only_real: false };
    for codec in graph.leaves().iter().filter_map(|(_, leaf)| leaf.storage.vals) {
        codec.limit_samples(&mut limits);
    }
    let most = if few { 5 } else { 400 };
    let unit = if size_of::<T>() > 4 && !few && rng.random() { 0.5 } else { 1.0 };
    let real = |value: T| if limits.only_real { T::from_real(unit * value.widen().re) } else { value };
    (0..limits.most_distinct).map(|_| real(integer(most, rng))).collect()
}

type Places = BTreeSet<(usize, usize)>;

fn pattern(family: u64, rng: &mut StdRng) -> ((usize, usize), Places) {
    let mut size = || *[2, 5, 31, 32, 33, 64, 70, 100, 129].choose(rng).unwrap();
    let (rows, cols) = (size(), size());
    let scatter = |shape: (usize, usize), rng: &mut StdRng, length: fn(usize, &mut StdRng) -> usize| {
        let mut places = Places::new();
        for row in 0..shape.0 {
            places.extend((0..length(row, rng)).map(|_| (row, rng.random_range(0..shape.1))));
        }
        (shape, places)
    };
    let near = |shape: (usize, usize), fill: f64, rng: &mut StdRng, holds: &dyn Fn(usize, usize) -> bool| {
        (shape, iproduct!(0..shape.0, 0..shape.1).filter(|&(i, j)| holds(i, j) && rng.random_bool(fill)).collect())
    };
    match family {
        0 => scatter((rows, cols), rng, |_, rng| rng.random_range(0..9)),
        // Lengths by a power law.
        1 => scatter((rows, 700), rng, |_, rng| 400 / rng.random_range(1..30_usize).pow(2)),
        // Mostly empty, margins too.
        2 => scatter((3 * rows, cols), rng, |row, rng| if row % 50 / 9 == 1 { rng.random_range(0..20) } else { 0 }),
        // Wide, with rows whose columns are too far apart for 16 bits and rows whose columns are not.
        3 => {
            let (_, far) = scatter((rows, 70_000), rng, |row, _| if row < 9 { 12 } else { 0 });
            let (_, close) = scatter((rows, 3_000), rng, |_, rng| rng.random_range(0..6));
            ((rows, 70_000), far.into_iter().chain(close.into_iter().map(|(i, j)| (i, j + 66_000))).collect())
        }
        // A stencil, and a ragged band.
        4 => near((rows + 260, rows + 260), 1.0, rng, &|i, j| [0, 1, 17].contains(&i.abs_diff(j))),
        5 => near((rows + 40, cols + 300), 0.85, rng, &|i, j| i.abs_diff(j) < 3 || j == i + 290),
        // Full cells of every side up to 4, and stretches of adjacent columns.
        6 => near((48, 72), 1.0, rng, &|i, j| (i / 12 + j / 12) % 3 == 0),
        7 => near((rows.min(9), 400), 0.95, rng, &|i, j| (j + 31 * i) % 200 < 90),
        8 => near((1, 9 * cols), 0.8, rng, &|_, _| true),
        9 => near((rows, 1), 0.8, rng, &|_, _| true),
        10 => near((rows.min(33), cols.min(33)), if rng.random() { 0.0 } else { 1.0 }, rng, &|_, _| true),
        // An arrow: one long row and one much used column.
        _ => near((rows, 3 * cols), 1.0, rng, &|i, j| i == 1 || j == 2 || i == j),
    }
}
