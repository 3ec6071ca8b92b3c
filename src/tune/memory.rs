//! Shares out the host's memory, to keep a job within six times the matrix's CSR bytes and a gigabyte.

use crate::backend::{Device, DeviceKind};
use crate::matrix::{Matrix, Scalar};

/// The part of the gigabyte that the CUDA libraries leave.
const SPARE: usize = 300 << 20;

#[derive(Clone, Copy, Debug)]
pub struct Memory {
    /// What layouts may take together, with the work of making them.
    allowance: usize,
    /// About what it takes to make one layout.
    per_pack: usize,
    /// The most that the host and the device both have.
    available: usize,
}

impl Memory {
    pub fn new<T: Scalar>(matrix: &Matrix<T>, device: &Device, host_bytes: usize) -> Self {
        let (rows, scalar) = (matrix.rows(), size_of::<T>());
        let csr = matrix.nnz() * (scalar + 4) + rows * 4;
        // The checks keep two x, three y and two rows of scales.
        let vectors = 2 * matrix.cols() * scalar + rows * (3 * scalar + 16);
        let allowance = (5 * csr + SPARE).saturating_sub(vectors + rows * 4).min(host_bytes);
        let available = if device.kind == DeviceKind::Cpu { host_bytes } else { host_bytes.min(device.free_bytes) };
        Self { allowance, per_pack: csr + csr / 4 + 32 * rows + 1, available }
    }

    /// Whether `packs` layouts can be made at once, beside finished ones of `held` bytes.
    pub fn allows(&self, held: usize, packs: usize) -> bool {
        held + packs * self.per_pack <= self.allowance
    }

    /// How many layouts can be kept while another is made.
    pub fn spare_layouts(&self) -> usize {
        (self.allowance / self.per_pack).saturating_sub(1)
    }

    /// A graph that the user asked for may take all there is.
    pub fn largest_layout(&self, required: bool) -> usize {
        if required { self.available } else { self.available.min((self.allowance / 2).max(self.per_pack)) }
    }
}

#[test]
fn a_host_that_is_short_of_memory_packs_one_layout_at_a_time() {
    let matrix = Matrix::from_triplets((1000, 1000), (0..1000).map(|row| (row, row, 1.0)));
    let device = Device::default();
    let (ample, short) = (Memory::new(&matrix, &device, 1 << 40), Memory::new(&matrix, &device, 80_000));
    assert!(ample.allows(1 << 20, 64) && !ample.allows(SPARE, 2));
    assert!(short.allows(0, 1) && !short.allows(0, 2));
    assert_eq!((short.spare_layouts(), short.largest_layout(true)), (0, 80_000));
}
