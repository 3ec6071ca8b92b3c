//! What the self-test tries with several vectors.

use super::graphs::Numbers::{self, *};
use crate::matrix::Order::{Column, Row};
use crate::matrix::{Matrix, Scalar, Vectors};

/// They take turns. Their number has no factor in common with that of the graphs, or of the types.
pub const VECTORS: [Vectors; 7] = [
    Vectors::new(32, Row),
    Vectors::new(4, Row),
    Vectors::new(8, Column),
    Vectors::new(33, Row),
    Vectors::new(6, Row),
    Vectors::new(3, Column),
    Vectors::new(136, Row),
];

/// Teams of each size, with more and fewer lanes than a row has, and with every way of joining a row.
pub const GRAPHS: [(&str, Numbers); 12] = [
    ("input > compress > warp-rows(32) > cols16 > fused(unroll=2,spread=4,width=4,store=stream)", Few),
    ("input > sort > compress > warp-rows(2) > dictionary(staged) > fused(spread=8,width=2,passes,grid=5)", Few),
    ("input > compress > warp-cols(96) > cols(13) > fused(unroll=1,spread=32,width=1)", Few),
    ("input > compress > warp-cols(64) > constant > queue(grid=3,spread=2,width=8,phased)", Equal),
    ("input > compress > warp-cols(32) > windows(8) > streams(join=launch,spread=8,width=4,load=stream)", Few),
    (
        "input > col-div(count=3) {0: compress > warp-rows(8) > narrow} > fused(join=atomics,spread=16,width=3)",
        Real(100),
    ),
    ("input > dense(3) > compress > warp-rows(4) > twins > fused(unroll=1,spread=8,width=2)", Few),
    ("input > compress > block-cols(1000) > warp-cols(64) > fused(block=128,spread=4,width=4,passes)", Few),
    (
        "input > cluster > compress > block-nnz(3000) > stage-x(400) > sort > row-div(lowest=32,highest=32) \
         {0: warp-rows(8) > cols16, 1: warp-cols(128)} > fused(unroll=2,spread=8,width=4)",
        Few,
    ),
    ("input > dense(2) > compress > warp-cols(64) > fused(unroll=2,spread=2,width=4,transposed)", Few),
    // Its X does not fit in shared memory.
    ("input > compress > block-nnz(9000) > stage-x(9000) > warp-rows(4) > fused(unroll=1,spread=16,width=4)", Few),
    ("input > compress > thread-nnz(4) > fused(join=atomics,width=6,transposed)", Few),
];

/// Vectors that an operator was not made for: one alone, and some with gaps in either order.
pub fn others<T: Scalar>(matrix: &Matrix<T>) -> [Vectors; 3] {
    let by_column = Vectors::new(5, Column).leading(matrix.cols() + 1, matrix.rows() + 2);
    [Vectors::ONE, Vectors::new(300, Row).leading(304, 302), by_column]
}
