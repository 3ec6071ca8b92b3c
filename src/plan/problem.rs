//! What a plan is for, apart from the matrix and the device.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::backend::CacheMode;
use crate::matrix::{Matrix, Scalar, ScalarKind, StoredType, Vectors, fill_random};

/// All that changes which graph is the best for a matrix on a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    /// The type of the values and the vectors.
    pub scalar: ScalarKind,
    /// A narrower type that the values are rounded to.
    pub stored: Option<StoredType>,
    pub values: Values,
    /// They have no gaps, and a single one is [`Vectors::ONE`].
    pub vectors: Vectors,
    /// Whether the matrix at hand is the transpose of the user's.
    pub transpose: bool,
    /// Whether y must be the same, bit for bit, on every run.
    pub deterministic: bool,
    pub cache: CacheMode,
}

/// Which values a graph is tuned for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Values {
    /// The file's own, which the winner may exploit. Also called `fixed`
    #[default]
    #[cfg_attr(feature = "cli", value(alias = "fixed"))]
    File,
    /// Any: the pattern is timed with random values. Also called `changing`
    #[cfg_attr(feature = "cli", value(alias = "changing"))]
    Random,
}

impl Values {
    /// The matrix with the values that it is timed with. Random ones are rounded as its own were.
    pub fn timed<T: Scalar>(self, mut matrix: Matrix<T>) -> Matrix<T> {
        if self == Self::Random {
            let stored = matrix.stored();
            fill_random(matrix.values_mut(), 0);
            matrix.round_to(stored).expect("no random value is larger than 1");
        }
        matrix
    }

    /// Names all that a plan depends on: the whole matrix, or its pattern alone.
    pub fn fingerprint<T: Scalar>(self, matrix: &Matrix<T>) -> String {
        match self {
            Self::File => matrix.fingerprint().to_string(),
            Self::Random => matrix.pattern().fingerprint().to_string(),
        }
    }
}

impl fmt::Display for Values {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::File => "file",
            Self::Random => "random",
        })
    }
}
