//! One interface to the library's operators of all four number types, on either kind of device.

use std::ffi::c_void;

use spmv_tune::{DeviceChoice, DeviceVector, Error, Number, Op, Operator, Plan};

use crate::arguments::{check_len, host_array, invalid, required};
use crate::types::Vectors;

/// The pointers of Y = α·A·X + β·Y.
pub struct Operands {
    pub alpha: *const c_void,
    pub x: *const c_void,
    pub beta: *const c_void,
    pub y: *mut c_void,
}

pub trait Engine: Send {
    /// # Safety
    /// The operands are whole and of the operator's type, and X, Y and the stream are those of its device.
    unsafe fn apply(&mut self, op: Op, vectors: &Vectors, operands: Operands, stream: *mut c_void)
    -> Result<(), Error>;

    fn prepare_vectors(&mut self, op: Op, vectors: &Vectors) -> Result<(), Error>;

    /// # Safety
    /// As for [`apply`](Self::apply).
    unsafe fn update(&mut self, values: *const c_void, count: usize, stream: *mut c_void) -> Result<(), Error>;

    fn plan(&self, op: Op) -> Result<&Plan, Error>;
}

impl<T: Number> Engine for Operator<T> {
    unsafe fn apply(
        &mut self,
        op: Op,
        vectors: &Vectors,
        Operands { alpha, x, beta, y }: Operands,
        stream: *mut c_void,
    ) -> Result<(), Error> {
        check_prepared(self, op)?;
        let (vectors, [x_len, y_len]) = vectors.resolve(operand_rows(self, op))?;
        // SAFETY: as the caller has promised. The two slices are made only if they are apart.
        unsafe {
            let (alpha, beta) = (*required(alpha.cast::<T>(), "alpha")?, *required(beta.cast::<T>(), "beta")?);
            if self.device() != DeviceChoice::Cpu {
                let (x, y) = (device_vector::<T>(x, x_len, "x")?, device_vector::<T>(y, y_len, "y")?);
                return self.enqueue_vectors(op, vectors, alpha, x, beta, y, stream);
            }
            let (x, y) = (host_array::<T>(x, x_len, "x")?, host_array::<T>(y, y_len, "y")?);
            if overlap(x, y) {
                return Err(invalid("x and y overlap"));
            }
            self.apply_vectors(op, vectors, alpha, &*x, beta, &mut *y)
        }
    }

    fn prepare_vectors(&mut self, op: Op, vectors: &Vectors) -> Result<(), Error> {
        check_prepared(self, op)?;
        let (vectors, _) = vectors.resolve(operand_rows(self, op))?;
        Operator::prepare_vectors(self, op, vectors)
    }

    unsafe fn update(&mut self, values: *const c_void, count: usize, stream: *mut c_void) -> Result<(), Error> {
        if !self.takes_updates() {
            return Err(Error::Unsupported(
                "the operator takes no new values; make it with the option `changing_values`, and with no plan that was \
                 tuned without it"
                    .into(),
            ));
        }
        // SAFETY: as the caller has promised.
        unsafe {
            match self.device() {
                DeviceChoice::Cpu => Operator::update(self, &*host_array(values, count, "values")?),
                _ => self.enqueue_update(device_vector::<T>(values, count, "values")?, stream),
            }
        }
    }

    fn plan(&self, op: Op) -> Result<&Plan, Error> {
        check_prepared(self, op)?;
        Operator::plan(self, op)
    }
}

/// The library's own message names Rust's functions.
fn check_prepared<T: Number>(operator: &Operator<T>, op: Op) -> Result<(), Error> {
    if operator.is_prepared(op) {
        return Ok(());
    }
    let name = if op == Op::Transpose { "transpose" } else { "adjoint" };
    Err(Error::Unsupported(format!("the operator has no {name}; make it with the option `{name}`")))
}

/// The rows of X and of Y.
fn operand_rows<T: Number>(operator: &Operator<T>, op: Op) -> [usize; 2] {
    let (rows, cols) = operator.shape();
    if op == Op::Plain { [cols, rows] } else { [rows, cols] }
}

fn device_vector<T>(start: *const c_void, len: usize, name: &str) -> Result<DeviceVector, Error> {
    check_len::<T>(len, name)?;
    Ok(DeviceVector::new(start.addr() as u64, len))
}

/// Gaps count too, since a slice covers them.
fn overlap<T>(x: *mut [T], y: *mut [T]) -> bool {
    let end = |array: *mut [T]| array.addr().saturating_add(array.len() * size_of::<T>());
    x.addr().max(y.addr()) < end(x).min(end(y))
}
