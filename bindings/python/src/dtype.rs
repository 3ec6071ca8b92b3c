//! An array's number type, and where it lies.

use num_complex::{Complex32, Complex64};
use spmv_tune::Number;

/// A number type. Its number indexes the tables of each library's types.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dtype {
    F32,
    F64,
    C32,
    C64,
}

impl Dtype {
    /// As NumPy, CuPy and PyTorch all call them.
    pub const NAMES: [&str; 4] = ["float32", "float64", "complex64", "complex128"];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    pub fn bytes(self) -> usize {
        [4, 8, 8, 16][self as usize]
    }

    pub fn is_complex(self) -> bool {
        matches!(self, Self::C32 | Self::C64)
    }

    /// A GPU loads a complex number whole, and a CPU by its halves.
    pub fn alignment(self, place: Place) -> usize {
        if self.is_complex() && place == Place::Host { self.bytes() / 2 } else { self.bytes() }
    }
}

/// Where an array lies or an operator runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Host,
    Gpu(usize),
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Host => f.write_str("cpu"),
            Self::Gpu(number) => write!(f, "cuda:{number}"),
        }
    }
}

pub trait Scalar: Number + numpy::Element {
    const DTYPE: Dtype;

    /// A real type takes the real part.
    fn from_python(number: Complex64) -> Self;
}

macro_rules! scalars {
    ($($type:ty: $dtype:ident, |$number:ident| $narrowed:expr;)*) => {$(
        impl Scalar for $type {
            const DTYPE: Dtype = Dtype::$dtype;

            fn from_python($number: Complex64) -> Self {
                $narrowed
            }
        }
    )*};
}
scalars! {
    f32: F32, |number| number.re as f32;
    f64: F64, |number| number.re;
    Complex32: C32, |number| Complex32::new(number.re as f32, number.im as f32);
    Complex64: C64, |number| number;
}
