//! The public library: a tuned matrix as an operator for a solver.

mod arrays;
mod build;
mod device;
mod direction;
mod error;
mod number;
mod operands;
mod options;
mod plan;
mod reader;
#[cfg(test)]
mod tests;
mod update;

use std::time::Duration;

pub use arrays::{Array, Arrays, Indices};
pub use device::DeviceVector;
use direction::Direction;
pub use error::{Error, ErrorKind};
pub use number::Number;
pub use options::Options;
pub use plan::{Plan, Report};
pub use reader::{FileMatrix, Reader};
use update::ValueOrder;

use crate::backend::{DeviceChoice, Executable, Machine};
use crate::matrix::{Matrix, Vectors};

/// Which matrix a product takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Op {
    /// A.
    Plain,
    /// The transpose of A, conjugated if it is complex. It must have been [asked for](Options::adjoint), or
    /// [prepared](Operator::prepare).
    Adjoint,
    /// The transpose of A, never conjugated. For a real matrix it is the adjoint; for a complex one it must have been
    /// [prepared](Operator::prepare).
    Transpose,
}

impl Op {
    /// One name for the operations that are the same in this type.
    fn canonical<T: Number>(self) -> Self {
        if self == Self::Transpose && !T::KIND.is_complex() { Self::Adjoint } else { self }
    }

    fn conjugates<T: Number>(self) -> bool {
        self == Self::Adjoint && T::KIND.is_complex()
    }
}

/// A matrix, packed for its tuned kernel and held on a device.
pub struct Operator<T: Number> {
    /// A comes first.
    directions: Vec<Direction<T>>,
    /// For each [`Op`] that is prepared.
    routes: [Option<Route>; 3],
    nnz: usize,
    /// Its values are those that the operator was made with.
    matrix: Option<Matrix<T>>,
    /// Why the operator takes no new values, unless it does.
    why_fixed: Option<&'static str>,
    /// None until the order of new values is known.
    value_order: Option<ValueOrder<T>>,
    notes: Vec<String>,
    phases: Vec<(&'static str, Duration)>,
    machine: Machine,
    options: Options,
}

/// Which direction serves an [`Op`]. That of a symmetric matrix serves two.
struct Route {
    direction: usize,
    plan: Plan,
}

impl<T: Number> Operator<T> {
    /// The rows and columns of A.
    pub fn shape(&self) -> (usize, usize) {
        let outline = self.directions[0].executable.outline();
        (outline.rows, outline.cols)
    }

    /// The entries of A, with duplicates counted once.
    pub fn nnz(&self) -> usize {
        self.nnz
    }

    /// Whether it takes [new values](Self::update). A given plan may rule that out, whatever the options ask for.
    pub fn takes_updates(&self) -> bool {
        self.why_fixed.is_none()
    }

    /// Whether new values come in the order of [`to_csr`](Self::to_csr)'s, as they do for sorted CSR arrays.
    #[doc(hidden)]
    pub fn takes_sorted_updates(&self) -> bool {
        matches!(self.value_order, Some(ValueOrder::Same))
    }

    /// Where it runs: `Cpu`, or `Cuda` with the GPU's number.
    pub fn device(&self) -> DeviceChoice {
        self.machine.choice()
    }

    /// Whether products with this matrix can run.
    pub fn is_prepared(&self, op: Op) -> bool {
        self.route(op).is_ok()
    }

    /// The plan of A or of its adjoint, to [save](Plan::save) for a later run.
    pub fn plan(&self, op: Op) -> Result<&Plan, Error> {
        Ok(&self.route(op)?.plan)
    }

    /// The report of the search for A or for its adjoint, if there was one and the report was
    /// [asked for](Options::report).
    pub fn report(&self, op: Op) -> Option<&Report> {
        self.directions[self.route(op).ok()?.direction].report.as_ref()
    }

    /// What a person may want to know: which device `Auto` chose, or that a plan was tuned for something else.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Where the time of making it went. The phases' names are for a person to read, and may change.
    #[doc(hidden)]
    pub fn setup_times(&self) -> &[(&'static str, Duration)] {
        &self.phases
    }

    /// Computes y = α·A·x + β·y for vectors on the host. When β is 0, y is not read.
    ///
    /// On a GPU each call copies the vectors there and back; [`enqueue`](Self::enqueue) does not.
    pub fn apply(&mut self, op: Op, alpha: T, x: &[T], beta: T, y: &mut [T]) -> Result<(), Error> {
        self.apply_vectors(op, Vectors::ONE, alpha, x, beta, y)
    }

    /// Computes Y = α·A·X + β·Y for any number of vectors on the host. When β is 0, Y is not read.
    ///
    /// With [leading dimensions](Vectors::leading), the slices may go on past their last numbers, and the gaps in Y
    /// stay as they are.
    ///
    /// ```
    /// use spmv_tune::{Arrays, Op, Operator, Options, Order, Vectors};
    ///
    /// let (rows, columns): (&[i32], &[i32]) = (&[0, 0], &[0, 1]);
    /// let a = Arrays::coo((1, 2), rows, columns, &[1.0, 10.0]);
    /// let mut a = Operator::quick(a, &Options::default().vectors(3, Order::Row))?;
    ///
    /// let (x, mut y) = ([1.0, 2.0, 3.0, 4.0, 5.0, 6.0], [0.0; 3]);
    /// a.apply_vectors(Op::Plain, Vectors::new(3, Order::Row), 1.0, &x, 0.0, &mut y)?;
    /// assert_eq!(y, [41.0, 52.0, 63.0]);
    /// # Ok::<(), spmv_tune::Error>(())
    /// ```
    pub fn apply_vectors(
        &mut self,
        op: Op,
        vectors: Vectors,
        alpha: T,
        x: &[T],
        beta: T,
        y: &mut [T],
    ) -> Result<(), Error> {
        let executable = self.executable(op)?;
        let [x_strides, y_strides] = operands::check(executable.outline(), vectors, x.len(), y.len())?;
        if vectors.count() == 0 {
            return Ok(());
        }
        executable.apply(vectors, alpha, &x[..x_strides.span], beta, &mut y[..y_strides.span]).map_err(Error::device)
    }

    /// Compiles and allocates now what the first product with these vectors otherwise would, so that a CUDA graph can
    /// capture that product.
    pub fn prepare_vectors(&mut self, op: Op, vectors: Vectors) -> Result<(), Error> {
        let executable = self.executable(op)?;
        operands::strides(executable.outline(), vectors)?;
        if vectors.count() == 0 {
            return Ok(());
        }
        executable.prepare(vectors).map_err(Error::device)
    }

    fn route(&self, op: Op) -> Result<&Route, Error> {
        let op = op.canonical::<T>();
        self.routes[op as usize].as_ref().ok_or_else(|| {
            Error::Unsupported(match op {
                Op::Transpose => "the operator has no transpose; prepare one first".into(),
                _ => "the operator has no adjoint; ask for one in its options".into(),
            })
        })
    }

    fn executable(&mut self, op: Op) -> Result<&mut Executable<T>, Error> {
        let direction = self.route(op)?.direction;
        Ok(&mut self.directions[direction].executable)
    }
}

impl<T: Number> std::fmt::Debug for Operator<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let device = &self.machine.device().name;
        f.debug_struct("Operator").field("shape", &self.shape()).field("device", device).finish_non_exhaustive()
    }
}
