//! Using a plan on any matrix and device.

use std::fmt::Display;

use super::Plan;
use crate::backend::Device;
use crate::graph::Graph;
use crate::matrix::{Matrix, Scalar};

impl Plan {
    /// Calls `build` with this plan's graph and, if that fails, with the default one. `note` hears of either surprise.
    pub fn build<T: Scalar, R, E: Display>(
        &self,
        matrix: &Matrix<T>,
        device: Option<&Device>,
        mut note: impl FnMut(String),
        build: impl Fn(&Graph) -> Result<R, E>,
    ) -> Result<R, E> {
        self.mismatch(matrix, device).into_iter().for_each(&mut note);
        build(&self.graph).or_else(|why| {
            note(format!("the plan's graph does not apply here ({why}); the default graph takes its place"));
            build(&Graph::default())
        })
    }
}
