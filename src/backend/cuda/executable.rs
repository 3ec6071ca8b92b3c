//! A packed matrix on a GPU, for any vectors and streams.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::cast_slice;

use super::Gpu;
use super::memory::{Buffer, Copier};
use super::products::{Alignment, Products};
use super::program::{LoadedProgram, Operands};
use super::stream::is_capturing;
use crate::backend::{Compiled, Compiler, DeviceError};
use crate::codegen::emit_update;
use crate::host::check_memory;
use crate::layout::{Array, Origins, Outline};
use crate::matrix::{Scalar, Vectors};

pub struct Executable<T> {
    products: Products,
    update: Option<Update>,
    /// Copies of a host's X and Y, which are made again when they are too small.
    copies: Option<[Buffer; 2]>,
    gpu: Arc<Gpu>,
    _scalar: PhantomData<T>,
}

/// Gathers new values into the product's data.
struct Update {
    /// Its own data is the origins.
    program: LoadedProgram,
    arrays: Vec<Array>,
    conjugate: bool,
}

impl<T: Scalar> Executable<T> {
    pub fn new(gpu: &Arc<Gpu>, compiled: &Compiled) -> Result<Self, DeviceError> {
        Self::with_data(gpu, compiled, Arc::new(gpu.copier.upload_data(&compiled.layout.data)?))
    }

    /// `data` is a copy of the layout's arrays.
    pub(super) fn with_data(gpu: &Arc<Gpu>, compiled: &Compiled, data: Arc<Buffer>) -> Result<Self, DeviceError> {
        let products = Products::new(gpu, compiled, data)?;
        Ok(Self { products, update: None, copies: None, gpu: gpu.clone(), _scalar: PhantomData })
    }

    pub fn outline(&self) -> &Outline {
        &self.products.outline
    }

    /// Room for so many numbers on the same GPU.
    pub fn allocate(&self, len: usize) -> Result<Buffer, DeviceError> {
        Buffer::new(&self.gpu.context, len * size_of::<T>())
    }

    /// Prepares products with these vectors, wherever X and Y start.
    pub fn prepare(&mut self, vectors: Vectors) -> Result<(), DeviceError> {
        self.products.prepare(vectors, Alignment::Wide)?;
        self.products.prepare(vectors, Alignment::Scalar)
    }

    /// Prepares only what these addresses need, which saves a compile. Gives false, and does nothing, if there is
    /// something to prepare while `stream` is capturing.
    ///
    /// # Safety
    /// `stream` is a live stream of this context.
    pub unsafe fn prepare_for(
        &mut self,
        stream: *mut c_void,
        vectors: Vectors,
        x: u64,
        y: u64,
    ) -> Result<bool, DeviceError> {
        let alignment = Alignment::of(x, y);
        if self.products.is_prepared(vectors, alignment) {
            return Ok(true);
        }
        if unsafe { is_capturing(&self.gpu.context, stream.cast()) }? {
            return Ok(false);
        }
        self.products.prepare(vectors, alignment).map(|()| true)
    }

    /// One product of vectors on the host, each as long as its span. It follows any that was enqueued.
    pub fn apply(&mut self, vectors: Vectors, alpha: T, x: &[T], beta: T, y: &mut [T]) -> Result<(), DeviceError> {
        let has_room =
            |[x_copy, y_copy]: &[Buffer; 2]| x_copy.bytes() >= size_of_val(x) && y_copy.bytes() >= size_of_val(y);
        let copies = match self.copies.take().filter(has_room) {
            Some(copies) => copies,
            None => [self.allocate(x.len())?, self.allocate(y.len())?],
        };
        let ([x_copy, y_copy], copier) = (self.copies.insert(copies), &self.gpu.copier);
        self.products.prepare(vectors, Alignment::of(x_copy.address(), y_copy.address()))?;
        copier.write(x_copy, [(0, cast_slice(x))])?;
        // The copy back covers Y's gaps too.
        if !beta.is_zero() || vectors.has_leading() {
            copier.write(y_copy, [(0, cast_slice(y))])?;
        }
        // SAFETY: the vectors are whole, and the copy below waits for the product.
        unsafe { self.products.launch(copier.stream.raw(), vectors, alpha, x_copy.address(), beta, y_copy.address()) }?;
        copier.read(y_copy, y)
    }

    /// Panics unless the product was prepared, or is the one that was compiled, in memory as the driver allocates it.
    ///
    /// # Safety
    /// As for [`LoadedProgram::launch`].
    pub unsafe fn enqueue(
        &self,
        stream: *mut c_void,
        vectors: Vectors,
        alpha: T,
        x: u64,
        beta: T,
        y: u64,
    ) -> Result<(), DeviceError> {
        unsafe { self.products.launch(stream.cast(), vectors, alpha, x, beta, y) }
    }

    /// Later calls reuse the first one's program and memory, so that a captured update stays valid.
    pub fn set_origins(&mut self, compiler: &Compiler, origins: Origins, conjugate: bool) -> Result<(), DeviceError> {
        if let Some(update) = &self.update {
            return self.copier()?.write(&update.program.data, [(0, cast_slice(&origins.entries))]);
        }
        let binary = compiler
            .binary(&self.gpu, emit_update(&origins, T::KIND, conjugate, self.products.schedule.precompiled))?;
        let data = Arc::new(self.gpu.copier.upload(&origins.entries)?);
        let mut program = LoadedProgram::new(&self.gpu, &binary, data)?;
        program.reserve(1)?;
        self.update = Some(Update { program, arrays: origins.arrays, conjugate });
        Ok(())
    }

    pub fn update(&mut self, values: &[T]) -> Result<(), DeviceError> {
        let (values, stream) = (self.gpu.copier.upload(values)?, &self.gpu.copier.stream);
        // SAFETY: the values are whole, and outlive the wait.
        unsafe { self.enqueue_update(stream.raw().cast(), values.address()) }?;
        stream.synchronize()
    }

    /// Panics unless the origins are set.
    ///
    /// # Safety
    /// As for [`LoadedProgram::launch`], where x has every value that the origins name.
    pub unsafe fn enqueue_update(&self, stream: *mut c_void, values: u64) -> Result<(), DeviceError> {
        let Update { program, .. } = self.update.as_ref().expect("the origins are set");
        let (zero, y) = (T::zero(), self.products.data.address());
        let operands = Operands { alpha: zero, x: values, beta: zero, y, count: 1, leading: [1, 1] };
        unsafe { program.launch(stream.cast(), &operands) }
    }

    pub fn read_values(&self, values: &mut [T]) -> Result<(), DeviceError> {
        let Update { program, arrays, conjugate } = self.update.as_ref().expect("the origins are set");
        check_memory(self.products.data.bytes() + program.data.bytes())?;
        let mut data = vec![0_u8; self.products.data.bytes()];
        let mut entries = vec![0_u32; program.data.bytes() / size_of::<u32>()];
        self.copier()?.read(&self.products.data, &mut data)?;
        self.copier()?.read(&program.data, &mut entries)?;
        Origins { arrays: arrays.clone(), entries, stored: self.outline().stored() }.scatter(&data, *conjugate, values);
        Ok(())
    }

    /// For copies that follow the products and updates so far.
    fn copier(&self) -> Result<&Copier, DeviceError> {
        self.gpu.sequence.precede(&self.gpu.copier.stream)?;
        Ok(&self.gpu.copier)
    }
}
