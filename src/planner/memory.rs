//! Shares out the host's memory, to keep a job within six times the matrix's CSR bytes and a gigabyte, beside
//! the X and Y of a CPU.

use crate::backend::{Device, DeviceKind};
use crate::graph::{Block, Graph, Scatter};
use crate::matrix::{Matrix, Scalar, Vectors};
use crate::measure::Harness;

/// The part of the gigabyte that the CUDA libraries and the compilers leave.
const SPARE: usize = 64 << 20;

#[derive(Clone, Copy, Debug)]
pub struct Memory {
    /// What layouts may take together, with the work of making them.
    allowance: usize,
    /// The same, if enough memory were free.
    wanted: usize,
    /// About what it takes to make a layout that moves no entry.
    per_pack: usize,
    entries: usize,
    /// The most that the host and the device both have.
    available: usize,
}

impl Memory {
    /// `host_bytes` are free on the host, and X and Y have yet to take their share of the device.
    pub fn new<T: Scalar>(matrix: &Matrix<T>, vectors: Vectors, device: &Device, host_bytes: usize) -> Self {
        let (rows, entries, scalar) = (matrix.rows(), matrix.nnz(), size_of::<T>());
        let csr = entries * (scalar + 4) + rows * 4;
        let wanted = (5 * csr + SPARE).saturating_sub(Harness::bytes(matrix) + rows * 4);
        let vector_bytes = (rows + matrix.cols()) * vectors.count() * scalar;
        let (host_bytes, device_bytes) = match device.kind {
            DeviceKind::Cpu => (host_bytes.saturating_sub(vector_bytes), usize::MAX),
            DeviceKind::Cuda => (host_bytes, device.free_bytes.saturating_sub(vector_bytes)),
        };
        let (allowance, available) = (wanted.min(host_bytes), host_bytes.min(device_bytes));
        Self { wanted, allowance, per_pack: csr + csr / 8 + 32 * rows + 1, entries, available }
    }

    /// About what it takes to make a graph's layout, or with none a baseline.
    pub fn packing_bytes(&self, graph: Option<&Graph>) -> usize {
        let blocks = graph.iter().flat_map(|graph| graph.leaves()).filter_map(|(block, _)| block);
        // `col-order` makes a run of each entry. `stage-x` copies each, most often after `col-div` has cut the rows.
        let is_by_column = |block: Block| matches!(block.scatter, Some(Scatter::ColOrder { .. }));
        let each = blocks.map(|block| if is_by_column(block) { 18 } else { 0 } + block.stage_x.map_or(0, |_| 24));
        self.per_pack + self.entries * each.max().unwrap_or(0)
    }

    pub fn allows(&self, bytes: usize) -> bool {
        bytes <= self.allowance
    }

    /// How many layouts can be kept while another is made.
    pub fn spare_layouts(&self) -> usize {
        (self.allowance / self.per_pack).saturating_sub(1)
    }

    /// A graph that the user asked for may take all there is.
    pub fn largest_layout(&self, required: bool) -> usize {
        if required { self.available } else { self.available.min((self.allowance / 2).max(self.per_pack)) }
    }

    /// Whether a search would take a layout of this size if enough memory were free.
    pub fn would_allow_layout(&self, bytes: usize) -> bool {
        bytes <= (self.wanted / 2).max(self.per_pack)
    }
}

#[test]
fn a_host_that_is_short_of_memory_packs_one_layout_at_a_time() {
    let matrix = Matrix::from_triplets((1000, 1000), (0..1000).map(|row| (row, row, 1.0)));
    let [ample, short] = [1 << 40, 96_000].map(|bytes| Memory::new(&matrix, Vectors::ONE, &Device::default(), bytes));
    let [plain, by_column] = ["", "> block-rows(9) > col-order(9) > thread-nnz(1)"]
        .map(|nodes| short.packing_bytes(Some(&format!("input > compress {nodes}").parse().unwrap())));
    assert!(ample.allows(64 * plain) && !ample.allows(SPARE + 2 * plain));
    assert!(short.allows(plain) && !short.allows(2 * plain) && by_column > plain);
    assert_eq!((short.spare_layouts(), short.largest_layout(true)), (0, 80_000));
    assert!(short.would_allow_layout(2 * short.largest_layout(false)));
    assert!(!ample.would_allow_layout(2 * ample.largest_layout(false)));
}

#[test]
fn x_and_y_leave_less_of_a_gpu_to_the_layout() {
    let matrix = Matrix::from_triplets((1000, 1000), (0..1000).map(|row| (row, row, 1.0)));
    let gpu = Device { kind: DeviceKind::Cuda, free_bytes: 2_000_000, ..Device::default() };
    let vectors = Vectors::new(100, crate::matrix::Order::Row);
    assert_eq!(Memory::new(&matrix, vectors, &gpu, 1 << 40).largest_layout(true), 400_000);
}
