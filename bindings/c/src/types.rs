//! Number types, operations and the layout of several vectors. They are integers, since C may pass any value for an enum.

use spmv_tune::{Error, Op};

use crate::arguments::{check_reserved, size, unknown};

/// The type of an array's items: one of `SPMV_TUNE_I32` to `SPMV_TUNE_BF16`, below.
pub type Type = i32;
pub const SPMV_TUNE_I32: Type = 1;
pub const SPMV_TUNE_I64: Type = 2;
pub const SPMV_TUNE_F32: Type = 3;
pub const SPMV_TUNE_F64: Type = 4;
/// Two floats, as in `float _Complex`, `std::complex<float>` and `cuFloatComplex`.
pub const SPMV_TUNE_C32: Type = 5;
/// Two doubles.
pub const SPMV_TUNE_C64: Type = 6;
/// Only for `stored`.
pub const SPMV_TUNE_F16: Type = 7;
/// Only for `stored`.
pub const SPMV_TUNE_BF16: Type = 8;

/// Which matrix a product takes: `SPMV_TUNE_PLAIN`, `SPMV_TUNE_ADJOINT` or `SPMV_TUNE_TRANSPOSE`.
pub type Operation = i32;
/// A.
pub const SPMV_TUNE_PLAIN: Operation = 0;
/// The transpose of A, conjugated if it is complex. It needs the option `adjoint`.
pub const SPMV_TUNE_ADJOINT: Operation = 1;
/// The transpose of A, never conjugated. It needs the option `transpose`. For a real matrix the two are the same.
pub const SPMV_TUNE_TRANSPOSE: Operation = 2;

/// How the dense matrices X and Y lie in memory: `SPMV_TUNE_ROW_MAJOR` or `SPMV_TUNE_COLUMN_MAJOR`. Each of their
/// columns is one vector.
pub type Order = i32;
/// Row after row, as in C.
pub const SPMV_TUNE_ROW_MAJOR: Order = 0;
/// Vector after vector, as in Fortran.
pub const SPMV_TUNE_COLUMN_MAJOR: Order = 1;

/// The X and Y of a product with several vectors.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Vectors {
    /// How many vectors each has. With 0, a product does nothing.
    pub count: i32,
    pub order: Order,
    /// The numbers from one row of X to the next if the order is by row, and otherwise from one vector to the next.
    /// By default there are no gaps.
    pub x_leading: i64,
    /// The same for Y.
    pub y_leading: i64,
    /// For later releases. It must be zero.
    pub reserved: [i64; 2],
}

pub(crate) fn op(operation: Operation) -> Result<Op, Error> {
    match operation {
        SPMV_TUNE_PLAIN => Ok(Op::Plain),
        SPMV_TUNE_ADJOINT => Ok(Op::Adjoint),
        SPMV_TUNE_TRANSPOSE => Ok(Op::Transpose),
        _ => Err(unknown("operation", operation, "SPMV_TUNE_PLAIN, SPMV_TUNE_ADJOINT or SPMV_TUNE_TRANSPOSE")),
    }
}

pub(crate) fn order(order: Order) -> Result<spmv_tune::Order, Error> {
    match order {
        SPMV_TUNE_ROW_MAJOR => Ok(spmv_tune::Order::Row),
        SPMV_TUNE_COLUMN_MAJOR => Ok(spmv_tune::Order::Column),
        _ => Err(unknown("order", order, "SPMV_TUNE_ROW_MAJOR or SPMV_TUNE_COLUMN_MAJOR")),
    }
}

impl Vectors {
    /// The library's form, and how many numbers X and Y span if they have so many rows.
    pub(crate) fn resolve(&self, [x_rows, y_rows]: [usize; 2]) -> Result<(spmv_tune::Vectors, [usize; 2]), Error> {
        check_reserved(&self.reserved, "the spmv_tune_vectors")?;
        let (count, order) = (size(self.count, "count")?, order(self.order)?);
        let leading = |given, name, rows| match size(given, name)? {
            0 if order == spmv_tune::Order::Row => Ok::<_, Error>(count),
            0 => Ok(rows),
            leading => Ok(leading),
        };
        let mut vectors = spmv_tune::Vectors::new(count, order);
        if self.x_leading != 0 || self.y_leading != 0 {
            vectors = vectors
                .leading(leading(self.x_leading, "x_leading", x_rows)?, leading(self.y_leading, "y_leading", y_rows)?);
        }
        Ok((vectors, vectors.spans([x_rows, y_rows])))
    }
}
