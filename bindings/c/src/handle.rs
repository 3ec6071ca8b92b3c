//! The operator that a C program holds.

use std::ffi::CString;
use std::sync::{Mutex, MutexGuard};

use num_complex::{Complex32, Complex64};
use spmv_tune::{Error, Number, Op, Operator};

use crate::arguments::unknown;
use crate::engine::Engine;
use crate::types::{SPMV_TUNE_C32, SPMV_TUNE_C64, SPMV_TUNE_F32, SPMV_TUNE_F64};
use crate::{Csr, Options};

/// A matrix, packed for its kernel and held on a device.
pub struct Handle {
    engine: Mutex<Box<dyn Engine>>,
    /// How many values the caller's array has, duplicates included.
    pub(crate) entries: usize,
    pub(crate) graph: CString,
    pub(crate) notes: CString,
}

impl Handle {
    /// # Safety
    /// The fields of both are true.
    pub(crate) unsafe fn new(a: &Csr, options: &Options) -> Result<Self, Error> {
        unsafe {
            match a.value_type {
                SPMV_TUNE_F32 => Self::of::<f32>(a, options, false),
                0 | SPMV_TUNE_F64 => Self::of::<f64>(a, options, false),
                SPMV_TUNE_C32 => Self::of::<Complex32>(a, options, true),
                SPMV_TUNE_C64 => Self::of::<Complex64>(a, options, true),
                other => {
                    Err(unknown("value_type", other, "SPMV_TUNE_F32, SPMV_TUNE_F64, SPMV_TUNE_C32 or SPMV_TUNE_C64"))
                }
            }
        }
    }

    unsafe fn of<T: Number>(a: &Csr, given: &Options, is_complex: bool) -> Result<Self, Error> {
        let (arrays, entries) = unsafe { a.arrays::<T>() }?;
        let lines = a.rows.max(a.cols) as usize;
        check_headroom((entries + lines).saturating_mul(size_of::<T>() + size_of::<usize>()))?;
        let mut options = unsafe { given.resolve(a.is_on_gpu()?) }?;
        let transpose = given.transpose != 0;
        if transpose {
            options = if is_complex { options.keep_matrix(true) } else { options.adjoint(true) };
        }
        let make = if given.searches() { Operator::tune } else { Operator::quick };
        let mut operator = make(arrays, &options)?;
        if transpose {
            operator.prepare(Op::Transpose)?;
        }
        Ok(Self {
            entries,
            graph: c_string(&operator.plan(Op::Plain)?.graph()),
            notes: c_string(&operator.notes().iter().map(|note| format!("{note}\n")).collect::<String>()),
            engine: Mutex::new(Box::new(operator)),
        })
    }

    pub(crate) fn engine(&self) -> MutexGuard<'_, Box<dyn Engine>> {
        self.engine.lock().expect("an earlier call has left this operator unusable")
    }
}

/// The library checks its large allocations, but a small one that fails would abort the caller. So under a limit on the
/// address space, a set-up starts only with room for all its small ones. The probe touches no page.
fn check_headroom(matrix_bytes: usize) -> Result<(), Error> {
    let bytes = matrix_bytes.saturating_mul(4).clamp(32 << 20, 256 << 20);
    let mut probe = Vec::<u8>::new();
    let granted = probe.try_reserve_exact(bytes);
    std::hint::black_box(probe);
    // `Error::kind` knows a lack of memory by these first words.
    granted.map_err(|_| Error::Device(format!("out of memory: a set-up needs at least {bytes} bytes to spare")))
}

/// A note may quote a plan's file, which may hold anything.
fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).expect("no NUL is left")
}
