//! The one description of how a product is launched. Back ends, tests and exports only replay it.

use serde::{Deserialize, Serialize};

/// CUDA source and the launches that compute y = α·A·x + β·y with it.
///
/// Every kernel is `extern "C"` and takes the same arguments:
/// `(const char* data, char* scratch, const Scalar* x, Scalar* y, Scalar alpha, Scalar beta)`.
/// `data` holds the layout's arrays. When β is 0, y is not read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Program {
    /// One self-contained C++17 translation unit: it includes no header.
    pub source: String,
    /// The size of `scratch`. It is zeroed once, and every product leaves it ready for the next.
    pub scratch_bytes: usize,
    /// A stage starts when the one before has ended. The launches of one stage may run at the same time.
    pub stages: Vec<Vec<Launch>>,
}

/// One kernel launch, with a one-dimensional grid that is never empty.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch {
    pub kernel: String,
    pub grid: u32,
    pub block: u32,
    /// Dynamic shared memory. The kernels have no static shared memory.
    pub shared_bytes: usize,
}
