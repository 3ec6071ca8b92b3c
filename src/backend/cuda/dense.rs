//! A testbed's X or Y on the device.

use super::driver::Context;
use super::memory::{Buffer, Copier};
use super::stream::Stream;
use super::tools::Tools;
use crate::backend::{DeviceError, Multiples};
use crate::matrix::{Order, Scalar, Strides, Vectors};

/// A vector that starts at a multiple of this many numbers is aligned as one of its own would be.
const ALIGNMENT: usize = 64;

/// A dense matrix, each of whose columns is a vector. The tools that its methods take are compiled for its type.
pub(super) struct Dense {
    pub buffer: Buffer,
    pub rows: usize,
    pub vectors: Vectors,
    pub strides: Strides,
}

impl Dense {
    pub fn new<T>(context: &Context, rows: usize, vectors: Vectors) -> Result<Self, DeviceError> {
        let strides = vectors.y_strides(rows);
        Ok(Self { buffer: Buffer::new(context, strides.span * size_of::<T>())?, rows, vectors, strides })
    }

    /// One of the same size, full of zeros, whose vectors can each be used alone.
    pub fn column_major<T>(&self, stream: &Stream) -> Result<Self, DeviceError> {
        let leading = self.rows.next_multiple_of(ALIGNMENT);
        let vectors = Vectors::new(self.vectors.count(), Order::Column).leading(leading, leading);
        let dense = Self::new::<T>(stream.context(), self.rows, vectors)?;
        dense.buffer.fill(stream, 0)?;
        Ok(dense)
    }

    pub fn address_of_vector<T>(&self, vector: usize) -> u64 {
        self.buffer.address() + (self.strides.index(0, vector) * size_of::<T>()) as u64
    }

    pub fn copy_from(&self, tools: &Tools, stream: &Stream, from: &Self) -> Result<(), DeviceError> {
        assert_eq!(self.size(), from.size(), "a copy must stay inside its buffer");
        let ([rows, count], [a, b, c], [d, e, f]) = (self.size(), from.place(), self.place());
        // SAFETY: both have that size, and freeing a buffer waits for the device.
        unsafe { tools.launch(stream, "copy_vectors", [rows, count, a, b, c, d, e, f]) }
    }

    /// As [`Multiples::expand`].
    pub fn expand<T: Scalar>(
        &self,
        tools: &Tools,
        copier: &Copier,
        multiples: &Multiples,
        x: &[T],
    ) -> Result<(), DeviceError> {
        self.launch_with_vector("expand", tools, copier, multiples, x).map(drop)
    }

    /// As [`Multiples::farthest`].
    pub fn farthest<T: Scalar>(
        &self,
        tools: &Tools,
        copier: &Copier,
        multiples: &Multiples,
        want: &[T],
        y: &mut [T],
    ) -> Result<(), DeviceError> {
        copier.read(&self.launch_with_vector("farthest", tools, copier, multiples, want)?, y)
    }

    /// Runs a kernel on this matrix and a copy of one vector, and gives that copy.
    fn launch_with_vector<T: Scalar>(
        &self,
        kernel: &str,
        tools: &Tools,
        copier: &Copier,
        multiples: &Multiples,
        vector: &[T],
    ) -> Result<Buffer, DeviceError> {
        let ([rows, count], [address, row_step, vector_step]) = (self.size(), self.place());
        assert_eq!([vector.len() as u64, multiples.factors().len() as u64], [rows, count], "the sizes must agree");
        let (vector, factors) = (copier.upload(vector)?, copier.upload(multiples.factors())?);
        let arguments = [vector.address(), factors.address(), rows, count, address, row_step, vector_step];
        // SAFETY: the sizes agree, and the kernel is awaited.
        unsafe { tools.launch(&copier.stream, kernel, arguments) }?;
        copier.stream.synchronize()?;
        Ok(vector)
    }

    fn size(&self) -> [u64; 2] {
        [self.rows as u64, self.vectors.count() as u64]
    }

    fn place(&self) -> [u64; 3] {
        [self.buffer.address(), self.strides.row as u64, self.strides.vector as u64]
    }
}
