//! A packed matrix on a GPU, for any vectors and streams.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::cast_slice;

use super::Gpu;
use super::memory::{Buffer, Copier};
use super::program::LoadedProgram;
use crate::backend::{Compiled, Compiler, DeviceError};
use crate::codegen::emit_update;
use crate::host::check_memory;
use crate::layout::{Array, Origins, Outline};
use crate::matrix::{Scalar, Vectors};

pub struct Executable<T> {
    pub outline: Outline,
    product: LoadedProgram,
    update: Option<Update>,
    /// Copies of a host's x and y, made on first use.
    vectors: Option<[Buffer; 2]>,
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
        let (outline, product) = (compiled.layout.outline.clone(), LoadedProgram::new(gpu, compiled.binary()?, data)?);
        Ok(Self { outline, product, update: None, vectors: None, gpu: gpu.clone(), _scalar: PhantomData })
    }

    /// Room for so many numbers on the same GPU.
    pub fn allocate(&self, len: usize) -> Result<Buffer, DeviceError> {
        Buffer::new(&self.gpu.context, len * size_of::<T>())
    }

    pub fn prepare(&mut self, vectors: Vectors) -> Result<(), DeviceError> {
        if vectors.is_one() { Ok(()) } else { Err(DeviceError::Unfit("the GPU takes one vector".into())) }
    }

    /// One product of vectors on the host, which have the matrix's lengths. It follows any that was enqueued.
    pub fn apply(&mut self, vectors: Vectors, alpha: T, x: &[T], beta: T, y: &mut [T]) -> Result<(), DeviceError> {
        self.prepare(vectors)?;
        let vectors = match self.vectors.take() {
            Some(vectors) => vectors,
            None => [self.allocate(x.len())?, self.allocate(y.len())?],
        };
        let ([device_x, device_y], copier) = (self.vectors.insert(vectors), &self.gpu.copier);
        copier.write(device_x, [(0, cast_slice(x))])?;
        if !beta.is_zero() {
            copier.write(device_y, [(0, cast_slice(y))])?;
        }
        // SAFETY: the vectors are whole, and the copy below waits for the product.
        unsafe { self.product.launch(copier.stream.raw(), alpha, device_x.address(), beta, device_y.address()) }?;
        copier.read(device_y, y)
    }

    /// # Safety
    /// As for [`LoadedProgram::launch`].
    pub unsafe fn enqueue(
        &self,
        stream: *mut c_void,
        _: Vectors,
        alpha: T,
        x: u64,
        beta: T,
        y: u64,
    ) -> Result<(), DeviceError> {
        unsafe { self.product.launch(stream.cast(), alpha, x, beta, y) }
    }

    /// Later calls reuse the first one's program and memory, so that a captured update stays valid.
    pub fn set_origins(&mut self, compiler: &Compiler, origins: Origins, conjugate: bool) -> Result<(), DeviceError> {
        if let Some(update) = &self.update {
            return self.copier()?.write(&update.program.data, [(0, cast_slice(&origins.entries))]);
        }
        let binary = compiler.binary(|| emit_update(&origins, T::KIND, conjugate))?;
        let data = Arc::new(self.gpu.copier.upload(&origins.entries)?);
        let program = LoadedProgram::new(&self.gpu, &binary.expect("the compiler is this GPU's"), data)?;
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
        unsafe { program.launch(stream.cast(), T::zero(), values, T::zero(), self.product.data.address()) }
    }

    pub fn read_values(&self, values: &mut [T]) -> Result<(), DeviceError> {
        let Update { program, arrays, conjugate } = self.update.as_ref().expect("the origins are set");
        check_memory(self.product.data.bytes() + program.data.bytes())?;
        let mut data = vec![0_u8; self.product.data.bytes()];
        let mut entries = vec![0_u32; program.data.bytes() / size_of::<u32>()];
        self.copier()?.read(&self.product.data, &mut data)?;
        self.copier()?.read(&program.data, &mut entries)?;
        Origins { arrays: arrays.clone(), entries, stored: self.outline.stored() }.scatter(&data, *conjugate, values);
        Ok(())
    }

    /// For copies that follow the products and updates so far.
    fn copier(&self) -> Result<&Copier, DeviceError> {
        self.gpu.sequence.precede(&self.gpu.copier.stream)?;
        Ok(&self.gpu.copier)
    }
}
