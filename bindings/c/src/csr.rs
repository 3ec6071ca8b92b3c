//! A caller's matrix.

use std::ffi::c_void;

use bytemuck::Pod;
use spmv_tune::{Array, Arrays, Error, Indices, Number};

use crate::arguments::{check_len, check_reserved, host_array, invalid, size, unknown};
use crate::types::{SPMV_TUNE_I32, SPMV_TUNE_I64, Type};

/// Where arrays lie: `SPMV_TUNE_HOST_MEMORY` or `SPMV_TUNE_DEVICE_MEMORY`.
pub type Memory = i32;
pub const SPMV_TUNE_HOST_MEMORY: Memory = 0;
/// On a GPU, in its primary context, which the CUDA runtime uses too.
pub const SPMV_TUNE_DEVICE_MEMORY: Memory = 1;

/// A sparse matrix in CSR form. The columns of a row may come in any order, and duplicates are summed.
#[repr(C)]
pub struct Csr {
    /// Below 2^31.
    pub rows: i64,
    /// Below 2^31.
    pub cols: i64,
    /// `rows + 1` integers. Row `r` has the entries from `offsets[r]` up to, but without, `offsets[r + 1]`.
    pub offsets: *const c_void,
    /// The column of each entry.
    pub columns: *const c_void,
    /// The value of each entry. All must be finite.
    pub values: *const c_void,
    /// `SPMV_TUNE_I32`, the default, or `SPMV_TUNE_I64`.
    pub offset_type: Type,
    /// The same choice.
    pub column_type: Type,
    /// `SPMV_TUNE_F64`, the default, `SPMV_TUNE_F32`, `SPMV_TUNE_C32` or `SPMV_TUNE_C64`.
    pub value_type: Type,
    /// 1 if offsets and columns count from 1, as in Fortran.
    pub index_base: i32,
    /// If not 0, A is the transpose of the matrix that this struct describes. That is how to pass CSC arrays.
    pub transposed: i32,
    /// Where the three arrays lie.
    pub memory: Memory,
    /// The length of `columns` and of `values`. Device arrays need it. On the host, the last offset gives it.
    pub entries: i64,
    /// Device arrays are read after the work so far on this `cudaStream_t`.
    pub stream: *mut c_void,
    /// For later releases. It must be zero.
    pub reserved: [i64; 6],
}

impl Csr {
    pub(crate) fn is_on_gpu(&self) -> Result<bool, Error> {
        match self.memory {
            SPMV_TUNE_HOST_MEMORY => Ok(false),
            SPMV_TUNE_DEVICE_MEMORY => Ok(true),
            other => Err(unknown("memory", other, "SPMV_TUNE_HOST_MEMORY or SPMV_TUNE_DEVICE_MEMORY")),
        }
    }

    /// The arrays, whose contents the library checks, and how many values they hold.
    ///
    /// # Safety
    /// The fields are true, and `T` is the value type.
    pub(crate) unsafe fn arrays<T: Number>(&self) -> Result<(Arrays<'_, T>, usize), Error> {
        check_reserved(&self.reserved, "the spmv_tune_csr")?;
        if !matches!(self.index_base, 0 | 1) {
            return Err(unknown("index_base", self.index_base, "0 or 1"));
        }
        // The last offset is read before the library sees the shape.
        let (rows, cols) = (dimension(self.rows, "rows")?, dimension(self.cols, "cols")?);
        // SAFETY: as the caller has promised.
        unsafe {
            let offsets = self.indices(self.offsets, rows + 1, self.offset_type, ["offsets", "offset_type"])?;
            let entries = self.entries(rows)?;
            let columns = self.indices(self.columns, entries, self.column_type, ["columns", "column_type"])?;
            let values = self.array::<T>(self.values, entries, "values")?;
            let mut arrays = match self.transposed {
                0 => Arrays::csr((rows, cols), offsets, columns, values),
                _ => Arrays::csc((cols, rows), offsets, columns, values),
            };
            if self.index_base == 1 {
                arrays = arrays.one_based();
            }
            Ok((arrays.stream(self.stream), entries))
        }
    }

    /// # Safety
    /// The offsets have been checked as an array.
    unsafe fn entries(&self, rows: usize) -> Result<usize, Error> {
        if self.entries != 0 || self.is_on_gpu()? {
            return size(self.entries, "entries");
        }
        let last = match self.offset_type {
            SPMV_TUNE_I64 => unsafe { *self.offsets.cast::<i64>().add(rows) },
            _ => unsafe { *self.offsets.cast::<i32>().add(rows) }.into(),
        };
        usize::try_from(last.saturating_sub(self.index_base.into()))
            .map_err(|_| invalid(format!("the last offset is {last}, below the index base, {}", self.index_base)))
    }

    unsafe fn indices(
        &self,
        start: *const c_void,
        len: usize,
        kind: Type,
        [name, type_name]: [&str; 2],
    ) -> Result<Indices<'_>, Error> {
        match kind {
            0 | SPMV_TUNE_I32 => Ok(unsafe { self.array::<i32>(start, len, name) }?.into()),
            SPMV_TUNE_I64 => Ok(unsafe { self.array::<i64>(start, len, name) }?.into()),
            _ => Err(unknown(type_name, kind, "SPMV_TUNE_I32 or SPMV_TUNE_I64")),
        }
    }

    unsafe fn array<E: Pod>(&self, start: *const c_void, len: usize, name: &str) -> Result<Array<'_, E>, Error> {
        if self.is_on_gpu()? {
            check_len::<E>(len, name)?;
            return Ok(unsafe { Array::on_device(start.addr() as u64, len) });
        }
        Ok(unsafe { &*host_array::<E>(start, len, name)? }.into())
    }
}

fn dimension(value: i64, name: &str) -> Result<usize, Error> {
    match i32::try_from(value) {
        Ok(0..) => Ok(value as usize),
        _ => Err(invalid(format!("{name} is {value}; it must be from 0 to {}", i32::MAX))),
    }
}
