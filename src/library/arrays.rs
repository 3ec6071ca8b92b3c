//! A caller's matrix, as the arrays that it lies in.

use std::borrow::Cow;
use std::ffi::c_void;
use std::marker::PhantomData;

use bytemuck::Pod;

use super::{Error, Number};
use crate::backend::cuda::{self, Copier, Driver};
use crate::host::check_memory;
use crate::matrix::Matrix;
use crate::matrix::canonical::{EntryOrder, Format, IndexType, RawIndices, Structure};
use crate::pages;
use crate::stopwatch::Stopwatch;

/// A borrowed array, on the host or on a GPU. A slice becomes one by `into()`.
#[derive(Clone, Copy, Debug)]
pub struct Array<'a, E> {
    memory: Memory<'a>,
    _items: PhantomData<&'a [E]>,
}

#[derive(Clone, Copy, Debug)]
enum Memory<'a> {
    Host(&'a [u8]),
    Device { address: u64, bytes: usize },
}

impl<'a, E: Pod, S: AsRef<[E]> + ?Sized> From<&'a S> for Array<'a, E> {
    fn from(items: &'a S) -> Self {
        Self { memory: Memory::Host(bytemuck::cast_slice(items.as_ref())), _items: PhantomData }
    }
}

impl<E: Pod> Array<'_, E> {
    /// The `len` items that start at a `CUdeviceptr`.
    ///
    /// # Safety
    /// They belong to the primary context of their GPU, and live for as long as this does.
    pub unsafe fn on_device(address: u64, len: usize) -> Self {
        Self { memory: Memory::Device { address, bytes: len.saturating_mul(size_of::<E>()) }, _items: PhantomData }
    }
}

/// A borrowed array of integers of any width. A slice or an [`Array`] becomes one by `into()`.
#[derive(Clone, Copy, Debug)]
pub struct Indices<'a> {
    memory: Memory<'a>,
    kind: IndexType,
}

macro_rules! indices {
    ($($type:ty: $kind:ident),*) => {$(
        impl<'a> From<Array<'a, $type>> for Indices<'a> {
            fn from(array: Array<'a, $type>) -> Self {
                debug_assert_eq!(size_of::<$type>(), IndexType::$kind.bytes());
                Self { memory: array.memory, kind: IndexType::$kind }
            }
        }

        impl<'a> From<&'a [$type]> for Indices<'a> {
            fn from(items: &'a [$type]) -> Self {
                Array::<$type>::from(items).into()
            }
        }
    )*};
}
indices!(i8: I8, i16: I16, i32: I32, i64: I64, isize: I64, u8: U8, u16: U16, u32: U32, u64: U64, usize: U64);

/// A sparse matrix in a caller's own arrays, which are only read. Entries may come in any order, and duplicates are
/// summed. Every value must be finite.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Arrays<'a, T> {
    shape: (usize, usize),
    format: Format,
    base: u8,
    first: Indices<'a>,
    second: Indices<'a>,
    values: Array<'a, T>,
    /// A `CUstream`, as a number so that the arrays can be sent to another thread.
    stream: usize,
}

impl<'a, T: Number> Arrays<'a, T> {
    /// Row `r` holds the entries `offsets[r]..offsets[r + 1]`.
    pub fn csr(
        shape: (usize, usize),
        offsets: impl Into<Indices<'a>>,
        columns: impl Into<Indices<'a>>,
        values: impl Into<Array<'a, T>>,
    ) -> Self {
        Self::new(shape, Format::Csr, offsets.into(), columns.into(), values.into())
    }

    /// Column `c` holds the entries `offsets[c]..offsets[c + 1]`.
    pub fn csc(
        shape: (usize, usize),
        offsets: impl Into<Indices<'a>>,
        rows: impl Into<Indices<'a>>,
        values: impl Into<Array<'a, T>>,
    ) -> Self {
        Self::new(shape, Format::Csc, offsets.into(), rows.into(), values.into())
    }

    /// Each entry has its row and its column.
    pub fn coo(
        shape: (usize, usize),
        rows: impl Into<Indices<'a>>,
        columns: impl Into<Indices<'a>>,
        values: impl Into<Array<'a, T>>,
    ) -> Self {
        Self::new(shape, Format::Coo, rows.into(), columns.into(), values.into())
    }

    fn new(
        shape: (usize, usize),
        format: Format,
        first: Indices<'a>,
        second: Indices<'a>,
        values: Array<'a, T>,
    ) -> Self {
        Self { shape, format, base: 0, first, second, values, stream: 0 }
    }

    /// Indices and offsets count from 1, as in Fortran.
    pub fn one_based(self) -> Self {
        Self { base: 1, ..self }
    }

    /// Arrays on a GPU are read after the work so far on this `CUstream`, and not that on the default stream.
    ///
    /// # Safety
    /// It is a live stream of that GPU's primary context.
    pub unsafe fn stream(self, stream: *mut c_void) -> Self {
        Self { stream: stream.expose_provenance(), ..self }
    }

    fn memories(&self) -> [Memory<'a>; 3] {
        [self.first.memory, self.second.memory, self.values.memory]
    }

    /// The number of the GPU that holds the arrays, if one does.
    pub(super) fn gpu(&self) -> Result<Option<usize>, Error> {
        let mut found = None;
        for memory in self.memories() {
            let Memory::Device { address, bytes: 1.. } = memory else { continue };
            let number = Driver::start().map_err(Error::device)?.gpu_of(address);
            let number = number.map_err(|why| Error::Input(format!("{address:#x} is no address on a GPU ({why})")))?;
            if found.replace(number).is_some_and(|other| other != number) {
                return Err(Error::Input("the matrix's arrays lie on different GPUs".into()));
            }
        }
        Ok(found)
    }

    /// Waits for the work that writes arrays on a GPU. It is for the caller's thread, which a stream may belong to.
    pub(super) fn wait(&self) -> Result<(), Error> {
        let Some(gpu) = self.gpu()? else { return Ok(()) };
        // SAFETY: as was promised to `stream`.
        unsafe { cuda::synchronize(gpu, std::ptr::with_exposed_provenance_mut(self.stream)) }.map_err(Error::device)
    }

    /// The canonical matrix, and where its entries lie among the caller's values. It runs on the current rayon pool,
    /// after [`wait`](Self::wait).
    pub(super) fn canonical(&self, stopwatch: &Stopwatch) -> Result<(Matrix<T>, EntryOrder), Error> {
        let copier = self.gpu()?.map(Copier::of_gpu).transpose().map_err(Error::device)?;
        // Words are aligned for any type of index.
        let first: Vec<u64> = self.first.memory.download(copier.as_ref())?;
        let second: Vec<u64> = self.second.memory.download(copier.as_ref())?;
        let values = match self.values.memory {
            Memory::Host(bytes) => Cow::Borrowed(bytemuck::cast_slice(bytes)),
            on_gpu => Cow::Owned(on_gpu.download(copier.as_ref())?),
        };
        stopwatch.lap("download");
        let structure = Structure {
            rows: self.shape.0,
            cols: self.shape.1,
            format: self.format,
            base: self.base,
            first: self.first.on_host(&first),
            second: self.second.on_host(&second),
        };
        structure.matrix(values).map_err(Error::malformed)
    }
}

impl Memory<'_> {
    /// A copy of the bytes if they lie on a GPU, and otherwise nothing. There is a `copier` if any array has bytes there.
    fn download<E: Pod + Send>(self, copier: Option<&Copier>) -> Result<Vec<E>, Error> {
        let (Self::Device { address, bytes }, Some(copier)) = (self, copier) else { return Ok(Vec::new()) };
        check_memory(bytes).map_err(|error| Error::Input(error.to_string()))?;
        let mut copy = pages::zeroed(bytes.div_ceil(size_of::<E>()));
        // SAFETY: as was promised to `on_device`.
        unsafe { copier.read_address(address, &mut bytemuck::cast_slice_mut(&mut copy)[..bytes]) }
            .map_err(Error::device)?;
        Ok(copy)
    }
}

impl Indices<'_> {
    /// `copy` is what [`Memory::download`] gave.
    fn on_host<'a>(&'a self, copy: &'a [u64]) -> RawIndices<'a> {
        let bytes = match self.memory {
            Memory::Host(bytes) => bytes,
            Memory::Device { bytes, .. } => &bytemuck::cast_slice(copy)[..bytes],
        };
        RawIndices { bytes, kind: self.kind }
    }
}
