//! The one description of how a product is launched. Back ends, tests and exports only replay it.

use serde::{Deserialize, Serialize};

/// A cache line.
pub const LINE_BYTES: usize = 128;

/// CUDA source and the launches that compute y = α·A·x + β·y with it.
///
/// Every kernel is `extern "C"`. When β is 0, y is not read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Program {
    /// One self-contained C++17 translation unit: it includes no header.
    pub source: String,
    /// What each of its kernels takes, in order.
    pub arguments: Vec<Argument>,
    /// The words of [`Argument::Sizes`]. There are none if the sizes are in the source.
    pub sizes: Vec<u32>,
    /// The vectors of one panel. The grids and the scratch below are those of one panel, and a product multiplies
    /// them by the number of panels that covers its vectors.
    pub panel: usize,
    /// The size of `scratch`. It is zeroed once, and every product leaves it ready for the next.
    pub scratch_bytes: usize,
    /// A stage starts when the one before has ended. The launches of one stage may run at the same time.
    pub stages: Vec<Vec<Launch>>,
}

/// One argument of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Argument {
    /// The buffer that holds the layout's arrays.
    Data,
    /// A buffer of [`Program::scratch_bytes`].
    Scratch,
    X,
    Y,
    Alpha,
    Beta,
    /// How many vectors X and Y have, and their leading dimensions, in numbers.
    Vectors,
    XLeading,
    YLeading,
    /// A structure that holds [`Program::sizes`].
    Sizes,
}

impl Argument {
    /// The arguments of a product, in the order of the fields of `Args` in `kernels/`.
    pub const PRODUCT: [Self; 6] = [Self::Data, Self::Scratch, Self::X, Self::Y, Self::Alpha, Self::Beta];
    /// Those of a product with several vectors.
    pub const SEVERAL: [Self; 9] = [
        Self::Data,
        Self::Scratch,
        Self::X,
        Self::Y,
        Self::Alpha,
        Self::Beta,
        Self::Vectors,
        Self::XLeading,
        Self::YLeading,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Data => "data",
            Self::Scratch => "scratch",
            Self::X => "x",
            Self::Y => "y",
            Self::Alpha => "alpha",
            Self::Beta => "beta",
            Self::Vectors => "vectors",
            Self::XLeading => "x_leading",
            Self::YLeading => "y_leading",
            Self::Sizes => "sizes",
        }
    }

    /// Its C type, in a source that defines `Scalar`.
    pub fn c_type(self) -> &'static str {
        match self {
            Self::Data => "const char* __restrict__",
            Self::Scratch => "char*",
            Self::X => "const Scalar* __restrict__",
            Self::Y => "Scalar*",
            Self::Alpha | Self::Beta => "Scalar",
            Self::Vectors => "int",
            Self::XLeading | Self::YLeading => "unsigned",
            Self::Sizes => "const __grid_constant__ Sizes",
        }
    }

    /// Its C declaration as a parameter.
    pub fn declaration(self) -> String {
        format!("{} {}", self.c_type(), self.name())
    }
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
