//! Intel's MKL as a baseline, if it is found at run time: its inspector-executor product, after optimising.

use std::ffi::{c_int, c_void};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, iter, ptr};

use libloading::Library;

use super::pool::SPIN;
use crate::backend::DeviceError;
use crate::backend::python::prefix_folders;
use crate::matrix::{Matrix, Order, Scalar, ScalarKind, Vectors};

const FILES: [&str; 3] = ["libmkl_rt.so.3", "libmkl_rt.so.2", "libmkl_rt.so"];

const NON_TRANSPOSE: c_int = 10;
const GENERAL: Description = Description { kind: 20, mode: 42, diagonal: 50 };
const BASE_ZERO: c_int = 0;
const ROW_MAJOR: c_int = 101;
const COLUMN_MAJOR: c_int = 102;
/// The interface with 32-bit integers.
const LP64: c_int = 0;
/// So many that MKL holds no optimisation back.
const EXPECTED_PRODUCTS: c_int = 100_000;

#[derive(Clone, Copy)]
#[repr(C)]
struct Description {
    kind: c_int,
    mode: c_int,
    diagonal: c_int,
}

type Handle = *mut c_void;
type Create<T> =
    unsafe extern "C" fn(*mut Handle, c_int, c_int, c_int, *const c_int, *const c_int, *const u32, *const T) -> c_int;
type MvHint = unsafe extern "C" fn(Handle, c_int, Description, c_int) -> c_int;
type MmHint = unsafe extern "C" fn(Handle, c_int, Description, c_int, c_int, c_int) -> c_int;
type Mv<T> = unsafe extern "C" fn(c_int, T, Handle, Description, *const T, T, *mut T) -> c_int;
type Mm<T> =
    unsafe extern "C" fn(c_int, T, Handle, Description, c_int, *const T, c_int, c_int, T, *mut T, c_int) -> c_int;
type OfHandle = unsafe extern "C" fn(Handle) -> c_int;
type Setting = unsafe extern "C" fn(c_int);
type Query = unsafe extern "C" fn() -> c_int;

static MKL: LazyLock<Option<Library>> = LazyLock::new(|| {
    let roots = ["MKLROOT", "CONDA_PREFIX"].into_iter().filter_map(env::var_os);
    let python = iter::once_with(prefix_folders).flatten();
    let mut folders = (roots.filter_map(|root| std::path::absolute(root).ok()).map(|root| root.join("lib")))
        .chain([PathBuf::new()])
        .chain(python.map(|root| root.join("lib")));
    // SAFETY: these are Intel's libraries, whose initialisers any program that uses MKL runs.
    let open = |folder: &Path, file| unsafe { Library::new(folder.join(file).as_os_str()) }.ok();
    folders.find_map(|folder| FILES.iter().find_map(|file| open(&folder, *file)))
});

/// The symbols of the whole process. MKL's OpenMP is among them: the program's own, or else the one that MKL loads.
/// We must not open Intel's ourselves, since a call into it never returns in a program that has LLVM's.
static PROCESS: LazyLock<Library> = LazyLock::new(|| libloading::os::unix::Library::this().into());

/// # Safety
/// `F` is the function's type.
unsafe fn function<F: Copy>(library: &'static Library, name: &str) -> Result<F, DeviceError> {
    // SAFETY: the caller's word, and the library is never unloaded.
    unsafe { library.get(name) }.map(|symbol| *symbol).map_err(|_| DeviceError::Unfit(format!("this MKL lacks {name}")))
}

fn check(call: &str, status: c_int) -> Result<(), DeviceError> {
    if status == 0 { Ok(()) } else { Err(DeviceError::Call(format!("MKL's {call} failed with status {status}"))) }
}

pub struct Mkl<'a, T> {
    matrix: &'a Matrix<T>,
    /// The handle points into these.
    offsets: Vec<c_int>,
    handle: Handle,
    /// They have no gaps.
    vectors: Vectors,
    mv: Mv<T>,
    mm: Mm<T>,
    destroy: OfHandle,
    set_dynamic: Setting,
    /// The mode is the whole program's, so it is put back.
    was_dynamic: c_int,
}

impl<'a, T: Scalar> Mkl<'a, T> {
    pub fn new(matrix: &'a Matrix<T>, vectors: Vectors, threads: usize) -> Result<Self, DeviceError> {
        let missing = || DeviceError::Unfit("libmkl_rt was not found; `python3 -m pip install mkl` adds it".into());
        let mkl = MKL.as_ref().ok_or_else(missing)?;
        if matrix.nnz() == 0 || c_int::try_from(matrix.nnz()).is_err() {
            return Err(DeviceError::Unfit("MKL takes from 1 to 2^31 - 1 entries".into()));
        }
        if c_int::try_from(matrix.rows().max(matrix.cols()) * vectors.count()).is_err() {
            return Err(DeviceError::Unfit("MKL takes at most 2^31 - 1 numbers in X and in Y".into()));
        }
        // MKL may copy the matrix to optimise it, and is not known to survive a lack of memory.
        crate::host::check_memory(matrix.nnz() * (size_of::<T>() + 4) + matrix.rows() * 12)?;
        let letter = match T::KIND {
            ScalarKind::F32 => 's',
            ScalarKind::F64 => 'd',
            ScalarKind::C32 => 'c',
            ScalarKind::C64 => 'z',
        };
        let (pattern, rows, cols) = (matrix.pattern(), matrix.rows() as c_int, matrix.cols() as c_int);
        // SAFETY: the types are those of mkl_spblas.h and mkl_service.h, and the arrays outlive the handle.
        unsafe {
            function::<Setting>(mkl, "MKL_Set_Interface_Layer")?(LP64);
            // This holds for the calling thread alone, which is the search's and not one of the program's.
            function::<Setting>(mkl, "MKL_Set_Num_Threads_Local")?(threads as c_int);
            // Idle threads would spin for 200 ms, while another product is timed. GNU's OpenMP has no such function.
            if let Ok(set_blocktime) = function::<Setting>(&PROCESS, "kmp_set_blocktime") {
                set_blocktime(SPIN.as_millis() as c_int);
            }
            let mut this = Self {
                matrix,
                offsets: pattern.offsets.iter().map(|&offset| offset as c_int).collect(),
                handle: ptr::null_mut(),
                vectors,
                mv: function(mkl, &format!("mkl_sparse_{letter}_mv"))?,
                mm: function(mkl, &format!("mkl_sparse_{letter}_mm"))?,
                destroy: function(mkl, "mkl_sparse_destroy")?,
                set_dynamic: function(mkl, "MKL_Set_Dynamic")?,
                was_dynamic: function::<Query>(mkl, "MKL_Get_Dynamic")?(),
            };
            // In its dynamic mode MKL may take fewer threads than we do.
            (this.set_dynamic)(0);
            let create = function::<Create<T>>(mkl, &format!("mkl_sparse_{letter}_create_csr"))?;
            let (starts, columns, values) = (this.offsets.as_ptr(), pattern.columns.as_ptr(), matrix.values().as_ptr());
            check(
                "create_csr",
                create(&mut this.handle, BASE_ZERO, rows, cols, starts, starts.add(1), columns, values),
            )?;
            if vectors.is_one() {
                let hint = function::<MvHint>(mkl, "mkl_sparse_set_mv_hint")?;
                check("set_mv_hint", hint(this.handle, NON_TRANSPOSE, GENERAL, EXPECTED_PRODUCTS))?;
            } else {
                let hint = function::<MmHint>(mkl, "mkl_sparse_set_mm_hint")?;
                let (order, count) = (order(vectors), vectors.count() as c_int);
                check("set_mm_hint", hint(this.handle, NON_TRANSPOSE, GENERAL, order, count, EXPECTED_PRODUCTS))?;
            }
            check("optimize", function::<OfHandle>(mkl, "mkl_sparse_optimize")?(this.handle))?;
            Ok(this)
        }
    }

    pub fn multiply(&self, x: &[T], y: &mut [T]) -> Result<(), DeviceError> {
        let Self { matrix, handle, vectors, mv, mm, .. } = *self;
        let (x_strides, y_strides) = (vectors.x_strides(matrix.cols()), vectors.y_strides(matrix.rows()));
        assert_eq!((x.len(), y.len()), (x_strides.span, y_strides.span));
        let (alpha, x, beta, y) = (T::one(), x.as_ptr(), T::zero(), y.as_mut_ptr());
        if vectors.is_one() {
            // SAFETY: the handle lives, and the vectors have its sizes.
            return check("mv", unsafe { mv(NON_TRANSPOSE, alpha, handle, GENERAL, x, beta, y) });
        }
        let [count, ldx, ldy] = [vectors.count(), x_strides.leading, y_strides.leading].map(|size| size as c_int);
        // SAFETY: likewise.
        check("mm", unsafe { mm(NON_TRANSPOSE, alpha, handle, GENERAL, order(vectors), x, count, ldx, beta, y, ldy) })
    }
}

fn order(vectors: Vectors) -> c_int {
    match vectors.order() {
        Order::Row => ROW_MAJOR,
        Order::Column => COLUMN_MAJOR,
    }
}

impl<T> Drop for Mkl<'_, T> {
    fn drop(&mut self) {
        if !self.handle.is_null() {
            // SAFETY: the handle came from `create_csr`, and is destroyed once.
            unsafe { (self.destroy)(self.handle) };
        }
        // SAFETY: it takes any integer.
        unsafe { (self.set_dynamic)(self.was_dynamic) };
    }
}

/// The threads that MKL would use for a call from this thread.
#[cfg(test)]
pub fn threads() -> usize {
    // SAFETY: the type is that of mkl_service.h.
    unsafe { function::<Query>(MKL.as_ref().unwrap(), "MKL_Get_Max_Threads").unwrap()() as usize }
}
