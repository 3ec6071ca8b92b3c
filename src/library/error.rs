//! The library's one error.

use crate::backend::DeviceError;
use crate::layout::{OtherPattern, Refusal};
use crate::tune::TuneError;

/// Why a call failed. Each variant holds a sentence for people, whose wording may change.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A matrix, a vector or a pattern is not what the call needs.
    #[error("{0}")]
    Input(String),
    /// A plan cannot be read or written.
    #[error("{0}")]
    Plan(String),
    /// The operator was not made for this: it has no adjoint, takes no new values, or is not on a GPU.
    #[error("{0}")]
    Unsupported(String),
    /// The device is missing, is out of memory, or failed.
    #[error("{0}")]
    Device(String),
}

// These are not `From`, which would make the inner errors public.
impl Error {
    pub(super) fn device(error: DeviceError) -> Self {
        Self::Device(error.to_string())
    }

    pub(super) fn tuning(error: TuneError) -> Self {
        Self::Device(error.to_string())
    }

    pub(super) fn refusal(refusal: Refusal) -> Self {
        Self::Input(refusal.to_string())
    }

    pub(super) fn pattern(other: OtherPattern) -> Self {
        Self::Input(format!("the pattern is not the operator's: {other}"))
    }
}
