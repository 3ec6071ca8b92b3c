//! Graphs that between them use every node, reduction, codec and schedule.

use self::Numbers::*;

/// The values that a graph's codec needs. All are integers, so that every sum is exact.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numbers {
    /// A few small ones.
    Few,
    /// All the same.
    Equal,
    /// A few small ones, equal across the diagonal.
    Mirrored,
    /// A few small ones, conjugated across the diagonal.
    Conjugated,
    /// Real, and no larger than this.
    Real(u32),
}

impl Numbers {
    /// Whether `f32` sums them exactly, in rows of a million entries too.
    pub fn suit_f32(self) -> bool {
        !matches!(self, Real(1000..))
    }
}

pub const GRAPHS: [(&str, Numbers); 49] = [
    // Lanes and shuffles.
    ("input > compress > fused", Few),
    ("input > sort(step=2) > compress > pad(multiple=48,length=2) > warp-rows(4) > cols16 > fused(unroll=1)", Few),
    ("input > sort(window=64) > compress > warp-rows(20) > thread-row > cols8 > constant > fused(grid=3)", Equal),
    ("input > compress > warp-cols(96) > dictionary > fused(block=64,load=stream)", Few),
    ("input > compress > warp-cols(128) > thread-cols(4) > even-steps > fused(join=atomics,resident=2,phased)", Few),
    ("input > compress > thread-cols(3) > narrow > queue(grid=5,block=128,load=stream,keep=50)", Real(100)),
    // Segmented scans.
    ("input > compress > thread-nnz(3) > cols16 > dictionary > fused", Real(200)),
    ("input > compress > thread-nnz(4,strided) > narrow > fused(join=atomics,load=stream)", Real(500)),
    (
        "input > compress > thread-nnz(8,strided,whole) > cols8 > cols16 > fused(unroll=8,grid=40,load=stream,keep=1)",
        Few,
    ),
    ("input > compress > warp-rows(7) > thread-nnz(2,whole) > narrow > streams(block=96)", Real(100_000)),
    // Columns that need no array.
    (
        "input > row-div(lowest=64,highest=64) {0: compress > diagonals(fill=30), 1: compress > warp-cols(256)} > fused",
        Few,
    ),
    ("input > compress > warp-cols(160) > bitmap(fill=20) > cols16 > constant > streams", Equal),
    (
        "input > row-div(lowest=64,highest=64) {0: compress > diagonals(fill=30,shared) > symmetric, \
         1: compress > warp-cols(256) > symmetric} > fused(turns=5)",
        Mirrored,
    ),
    ("input > sort(window=256) > compress > warp-rows(16) > twins > cols16 > fused(unroll=3)", Few),
    // Windows of columns, and a table of values in shared memory.
    (
        "input > compress > thread-nnz(4,strided) > windows(8,bits=8) > windows(4) > dictionary(staged) > fused(turns=3,grid=7)",
        Few,
    ),
    ("input > compress > thread-nnz(6) > windows(32) > fused(phased,load=stream,keep=30,store=stream)", Few),
    (
        "input > compress > block-nnz(900) > stage-x(300) > warp-cols(64) > windows(32,bits=8) > dictionary(staged) > queue(grid=3)",
        Few,
    ),
    // Blocks, and their sums in shared memory.
    ("input > compress > block-rows(50) > warp-rows(8) > fused(block=128)", Few),
    ("input > compress > block-nnz(700) > thread-nnz(4) > fused", Few),
    ("input > compress > block-cols(1000) > warp-cols(64) > fused(join=atomics)", Few),
    ("input > compress > block-cols(4096) > thread-cols(4) > fused(block=1024)", Few),
    (
        "input > compress > block-nnz(2000) > sort > row-div(lowest=8,highest=64,rate=8) \
         {0: warp-rows(32), 1: warp-rows(2) > cols16, 2: warp-cols(128)} > queue(grid=7)",
        Few,
    ),
    ("input > compress > block-nnz(3000) > col-order(100) > thread-nnz(4,strided) > fused", Few),
    // Stripes, and x in shared memory, there also past the 48 KiB that need no opting in.
    (
        "input > col-div(width=1000) {0: compress > block-nnz(900) > stage-x(300) > warp-rows(4)} > fused(tiles=row)",
        Few,
    ),
    (
        "input > col-div(entries=9000) {0: compress > block-rows(200) > stage-x(512) > col-order(64) > thread-nnz(2) \
         > dictionary} > queue(grid=4,tiles=morton,join=atomics)",
        Few,
    ),
    ("input > compress > block-nnz(100000) > stage-x(9000) > thread-nnz(8,strided) > cols16 > fused(block=512)", Few),
    (
        "input > col-div(hot=64,stripes=2) {0: compress > block-nnz(2000) > stage-x(64) > warp-rows(16) > cols8, \
         1: compress > thread-nnz(4,strided)} > streams",
        Few,
    ),
    // Cells.
    ("input > dense(3) > compress > warp-rows(8) > cols16 > fused(unroll=2)", Few),
    ("input > dense(2) > compress > thread-nnz(2,strided) > dictionary > fused(join=atomics,unroll=2)", Few),
    ("input > dense(5) > compress > block-nnz(300) > stage-x(100) > warp-cols(64) > fused(block=64,unroll=1)", Few),
    ("input > dense(3) > compress > warp-rows(4) > symmetric > fused(unroll=1)", Mirrored),
    // Several procedures under each schedule.
    (
        "input > sort(window=512) > row-div(lowest=4,highest=256,rate=8) {0: compress > warp-rows(32), \
         1: compress > warp-rows(8), 2: compress > warp-rows(1), 3: compress > warp-cols(256)} > streams(join=atomics)",
        Few,
    ),
    (
        "input > row-div(lowest=8,highest=200,rate=25) {0: compress > block-nnz(512) > thread-nnz(2), \
         1: compress > warp-rows(1), 2: compress > block-cols(2048)} > fused(grid=9)",
        Few,
    ),
    (
        "input > row-div(lowest=8,highest=200,rate=25) {0: compress > thread-row, 1: compress > warp-rows(2), \
         2: compress > block-cols(2048)} > queue(grid=300,staggered)",
        Few,
    ),
    (
        "input > col-div(count=3) {0: row-div(lowest=6,highest=6) {0: compress > even-steps, \
         1: compress > thread-cols(8)}} > queue(grid=2,block=32)",
        Few,
    ),
    (
        "input > row-div(lowest=1,highest=512) {0: compress, 1: compress, 2: compress, 3: compress > warp-rows(16), \
         4: compress > warp-rows(8), 5: compress > warp-rows(4), 6: compress > warp-rows(2), 7: compress > warp-rows(1), \
         8: compress > warp-rows(1), 9: compress > warp-cols(128), 10: compress > warp-cols(512)} > streams(unroll=1)",
        Few,
    ),
    // Codes of any width.
    ("input > compress > warp-rows(8) > cols(5) > cols(13) > cols(21) > fused(load=stream)", Few),
    ("input > dense(2) > compress > thread-nnz(2) > cols(17) > fused(unroll=2,phased)", Few),
    ("input > compress > warp-cols(96) > cols(19) > fused(load=stream,keep=40)", Few),
    // Clusters, and pairs that are stored once.
    (
        "input > cluster > compress > block-nnz(3000) > stage-x(4000) > sort > warp-rows(16) > cols(12) > fused(load=stream)",
        Few,
    ),
    (
        "input > cluster > compress > block-nnz(3000) > stage-x(2000) > mirror(500) > sort > row-div(lowest=32,highest=32) \
         {0: warp-rows(16) > cols16, 1: warp-cols(128) > cols(13)} > fused",
        Mirrored,
    ),
    (
        "input > compress > block-rows(200) > stage-x(900) > mirror(200,hermitian) > warp-rows(4) > fused(grid=2)",
        Conjugated,
    ),
    // Sums in a fixed order.
    (
        "input > row-div(lowest=64,highest=64) {0: compress > block-nnz(3000) > col-order(600,deterministic) \
         > thread-nnz(3,strided) > cols16, 1: compress > warp-cols(64)} > fused(block=128,join=launch)",
        Few,
    ),
    ("input > col-div(count=20) {0: compress > block-nnz(900) > warp-rows(8)} > streams(join=launch)", Few),
    ("input > dense(3) > compress > thread-nnz(2,strided) > queue(grid=5,unroll=1,join=launch)", Few),
    // Every walk of a precompiled kernel, with offsets of 16 and of 32 bits.
    (
        "input > sort(window=256) > row-div(lowest=5,highest=320,rate=4) {0: compress > diagonals(fill=30) > cols16, \
         1: compress > warp-rows(8) > cols16, 2: compress > warp-rows(2) > cols16, \
         4: compress > warp-cols(128) > cols16} > fused(load=stream,precompiled)",
        Few,
    ),
    (
        "input > row-div(lowest=5,highest=320,rate=4) {0: compress > warp-rows(16), 1: compress > warp-rows(1), \
         3: compress > warp-cols(64)} > fused(turns=3,load=stream,precompiled)",
        Few,
    ),
    ("input > dense(3) > compress > warp-cols(32) > cols16 > fused(block=128,unroll=2,precompiled)", Few),
    ("input > compress > warp-cols(96) > cols16 > even-steps > fused(load=stream,precompiled)", Few),
];
