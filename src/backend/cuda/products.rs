//! The programs of one packed matrix: one for each variant that its products have needed.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use super::Gpu;
use super::api::CUstream;
use super::memory::Buffer;
use super::program::{LoadedProgram, Operands};
use crate::backend::{Compiled, Compiler, DeviceError};
use crate::codegen::{Variant, WIDEST_LOAD_BYTES, emit};
use crate::graph::Schedule;
use crate::layout::Outline;
use crate::matrix::{Scalar, Vectors};

/// Whether X and Y start where the widest loads can.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Alignment {
    Wide,
    Scalar,
}

impl Alignment {
    pub fn of(x: u64, y: u64) -> Self {
        if (x | y).is_multiple_of(WIDEST_LOAD_BYTES as u64) { Self::Wide } else { Self::Scalar }
    }
}

pub struct Products {
    pub outline: Outline,
    pub data: Arc<Buffer>,
    pub schedule: Schedule,
    tuned_for: Vectors,
    /// The variants of the products of several vectors so far.
    variants: HashMap<Vectors, Variant>,
    programs: HashMap<Variant, LoadedProgram>,
    compiler: Compiler,
    gpu: Arc<Gpu>,
}

impl Products {
    /// Ready for the vectors that it was compiled for, at wide alignment. `data` is a copy of the layout's arrays.
    pub fn new(gpu: &Arc<Gpu>, compiled: &Compiled, data: Arc<Buffer>) -> Result<Self, DeviceError> {
        let Compiled { ref layout, schedule, vectors, .. } = *compiled;
        let (variant, binary) = compiled.binary()?;
        let mut products = Self {
            outline: layout.outline.clone(),
            programs: HashMap::from([(variant, LoadedProgram::new(gpu, binary, data.clone())?)]),
            data,
            schedule,
            tuned_for: vectors,
            variants: HashMap::new(),
            compiler: compiled.compiler.clone(),
            gpu: gpu.clone(),
        };
        products.prepare(vectors, Alignment::Wide)?;
        Ok(products)
    }

    /// Whether [`prepare`](Self::prepare) would neither compile nor allocate.
    pub fn is_prepared(&mut self, vectors: Vectors, alignment: Alignment) -> bool {
        self.choose(vectors);
        self.programs.get(&self.variant(vectors, alignment)).is_some_and(|program| program.has_room(vectors.count()))
    }

    /// Compiles and allocates what a product needs, unless that was done before.
    pub fn prepare(&mut self, vectors: Vectors, alignment: Alignment) -> Result<(), DeviceError> {
        self.choose(vectors);
        let variant = self.variant(vectors, alignment);
        let program = match self.programs.entry(variant) {
            Entry::Occupied(loaded) => loaded.into_mut(),
            Entry::Vacant(place) => {
                let binary = self.compiler.binary(&self.gpu, emit(&self.outline, &self.schedule, &variant))?;
                place.insert(LoadedProgram::new(&self.gpu, &binary, self.data.clone())?)
            }
        };
        program.reserve(vectors.count())
    }

    /// Finds the variant of some vectors, once.
    fn choose(&mut self, vectors: Vectors) {
        if vectors.is_one() || self.variants.contains_key(&vectors) {
            return;
        }
        let is_tuned = Vectors::new(vectors.count(), vectors.order()) == self.tuned_for;
        let schedule = if is_tuned { self.schedule } else { self.schedule.for_other_vectors() };
        let shared_bytes = self.gpu.device.shared_bytes_per_block;
        self.variants.insert(vectors, Variant::new(&self.outline, &schedule, vectors, shared_bytes));
    }

    fn variant(&self, vectors: Vectors, alignment: Alignment) -> Variant {
        match alignment {
            _ if vectors.is_one() => Variant::one(&self.schedule),
            Alignment::Wide => self.variants[&vectors],
            Alignment::Scalar => self.variants[&vectors].unaligned(),
        }
    }

    /// Panics unless the product was prepared.
    ///
    /// # Safety
    /// As for [`LoadedProgram::launch`].
    pub unsafe fn launch<T: Scalar>(
        &self,
        stream: CUstream,
        vectors: Vectors,
        alpha: T,
        x: u64,
        beta: T,
        y: u64,
    ) -> Result<(), DeviceError> {
        let strides = [vectors.x_strides(self.outline.cols), vectors.y_strides(self.outline.rows)];
        let operands = Operands {
            alpha,
            x,
            beta,
            y,
            count: vectors.count(),
            leading: strides.map(|strides| strides.leading as u32),
        };
        unsafe { self.programs[&self.variant(vectors, Alignment::of(x, y))].launch(stream, &operands) }
    }
}
