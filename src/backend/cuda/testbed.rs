//! One matrix on a GPU: its vectors, its candidates and its baselines.

use std::cell::{OnceCell, RefCell};
use std::sync::{Arc, Weak};

use cudarc::cusparse::sys::cusparseSpMVAlg_t::{
    CUSPARSE_SPMV_BSR_ALG1, CUSPARSE_SPMV_COO_ALG1, CUSPARSE_SPMV_CSR_ALG1, CUSPARSE_SPMV_CSR_ALG2,
    CUSPARSE_SPMV_SELL_ALG1,
};

use super::baselines::{self, BASELINES, MIXED_BASELINES, Variant};
use super::cusparse::{Cusparse, Handle, Routine, Spmv};
use super::formats::{Converter, DeviceMatrix, needs_wide_indices};
use super::memory::Buffer;
use super::stream::Stream;
use super::timed::Timed;
use super::timer::Timer;
use super::tools::Tools;
use super::{Executable, Gpu};
use crate::backend::{CacheMode, Candidate, Compiled, DeviceError, Product, Testbed};
use crate::layout::Layout;
use crate::matrix::{Matrix, Scalar, ScalarKind, Symmetry, Vectors};

/// Any byte but 0, which some memory moves faster, and 0xff, which `read_all` looks for.
const FILLER: u8 = 0x5a;

pub struct GpuTestbed<'a, T> {
    matrix: &'a Matrix<T>,
    /// The last layout to be loaded, with its copy.
    last_layout: RefCell<Option<(Weak<Layout>, Arc<Buffer>)>>,
    tools: OnceCell<Tools>,
    handle: OnceCell<Handle>,
    csr: OnceCell<DeviceMatrix>,
    /// The same with `f32` values, for the mixed baselines.
    mixed_csr: OnceCell<DeviceMatrix>,
    symmetry: OnceCell<Option<Symmetry>>,
    /// Reading this takes all else out of L2.
    evictor: OnceCell<Buffer>,
    pub(super) vectors: Vectors,
    pub(super) x: Buffer,
    pub(super) y: Buffer,
    /// Its stream must outlive the handle, so it comes last.
    gpu: Arc<Gpu>,
}

fn get_or_make<V>(cell: &OnceCell<V>, make: impl FnOnce() -> Result<V, DeviceError>) -> Result<&V, DeviceError> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}

impl<'a, T: Scalar> GpuTestbed<'a, T> {
    pub fn new(gpu: &Arc<Gpu>, matrix: &'a Matrix<T>, vectors: Vectors) -> Result<Self, DeviceError> {
        Ok(Self {
            matrix,
            last_layout: RefCell::default(),
            tools: OnceCell::new(),
            handle: OnceCell::new(),
            csr: OnceCell::new(),
            mixed_csr: OnceCell::new(),
            symmetry: OnceCell::new(),
            evictor: OnceCell::new(),
            vectors,
            x: Buffer::new(&gpu.context, matrix.cols() * vectors.count() * size_of::<T>())?,
            y: Buffer::new(&gpu.context, matrix.rows() * vectors.count() * size_of::<T>())?,
            gpu: gpu.clone(),
        })
    }

    pub(super) fn stream(&self) -> &Stream {
        &self.gpu.copier.stream
    }

    fn tools(&self) -> Result<&Tools, DeviceError> {
        get_or_make(&self.tools, || Tools::new(&self.gpu, size_of::<T>(), needs_wide_indices(self.matrix.pattern())))
    }

    fn copy_of(&self, layout: &Arc<Layout>) -> Result<Arc<Buffer>, DeviceError> {
        let kept = self.last_layout.take().filter(|(last, _)| last.as_ptr() == Arc::as_ptr(layout));
        let data = match kept {
            Some((_, data)) => data,
            None => Arc::new(self.gpu.copier.upload_data(&layout.data)?),
        };
        self.last_layout.replace(Some((Arc::downgrade(layout), data.clone())));
        Ok(data)
    }

    /// Whether much of a working set stays in L2. How much depends on its addresses, and has moved a time by 10%.
    fn is_near_l2(&self, bytes: usize) -> bool {
        bytes <= 2 * self.gpu.device.l2_bytes
    }

    /// The symmetry by which one triangle stands for the matrix, if it has one.
    fn symmetry(&self) -> Option<Symmetry> {
        let wanted = [Symmetry::Symmetric, Symmetry::Hermitian];
        *self.symmetry.get_or_init(|| wanted.into_iter().find(|&symmetry| self.matrix.has_symmetry(symmetry)))
    }

    fn mixed_baselines(&self) -> &'static [(&'static str, Variant)] {
        if T::KIND == ScalarKind::F64 && self.matrix.stored().is_some() { &MIXED_BASELINES } else { &[] }
    }

    /// How cuSPARSE is called for a variant, if this version can and the matrix suits it.
    fn routine(&self, library: &Cusparse, variant: Variant) -> Result<Routine, DeviceError> {
        let plain = |algorithm, preprocess| Routine::Plain { algorithm, preprocess };
        let routine = match variant {
            Variant::Csr1 => plain(CUSPARSE_SPMV_CSR_ALG1, false),
            Variant::Csr1Preprocessed => plain(CUSPARSE_SPMV_CSR_ALG1, true),
            Variant::Csr2 => plain(CUSPARSE_SPMV_CSR_ALG2, library.can_preprocess()),
            Variant::Coo => plain(CUSPARSE_SPMV_COO_ALG1, false),
            Variant::SlicedEll(_) => plain(CUSPARSE_SPMV_SELL_ALG1, false),
            Variant::Bsr => plain(CUSPARSE_SPMV_BSR_ALG1, false),
            Variant::SpmvOp(algorithm) => Routine::Op { algorithm },
            Variant::Triangle => match self.symmetry() {
                Some(symmetry) => Routine::Triangle { hermitian: symmetry == Symmetry::Hermitian },
                None => return Err(DeviceError::Unfit("the matrix is not symmetric".into())),
            },
        };
        library.check_support(routine, T::KIND)?;
        Ok(routine)
    }

    /// Builds a baseline from a copy of the matrix as CSR.
    fn spmv(&self, library: &Arc<Cusparse>, variant: Variant, csr: &DeviceMatrix) -> Result<Spmv<'_, T>, DeviceError> {
        let handle = get_or_make(&self.handle, || Handle::new(library, self.stream()))?;
        let (copier, pattern) = (&self.gpu.copier, self.matrix.pattern());
        let convert = || self.tools().map(|tools| Converter { copier, tools, pattern, csr });
        let matrix = match variant {
            Variant::Csr1 | Variant::Csr1Preprocessed | Variant::Csr2 | Variant::SpmvOp(_) => csr.clone(),
            Variant::Coo => convert()?.coo()?,
            Variant::SlicedEll(height) => convert()?.sliced_ell(height)?,
            Variant::Bsr => convert()?.bsr()?,
            Variant::Triangle => convert()?.lower_triangle()?,
        };
        Spmv::new(handle, matrix, self.routine(library, variant)?, [&self.x, &self.y])
    }

    pub(super) fn record(
        &self,
        products: usize,
        cache: CacheMode,
        product: &dyn Fn() -> Result<(), DeviceError>,
    ) -> Result<Timer, DeviceError> {
        let stream = self.stream();
        if cache == CacheMode::Hot {
            return Timer::record(stream, products, product, None);
        }
        let tools = self.tools()?;
        let evictor = get_or_make(&self.evictor, || {
            let evictor = Buffer::filled(stream, 4 * self.gpu.device.l2_bytes, FILLER)?;
            // A kernel is loaded on its first use, which should not fall within a capture.
            tools.read(stream, &evictor, 1).map(|()| evictor)
        })?;
        Timer::record(stream, products, product, Some(&|| tools.read(stream, evictor, 1)))
    }
}

impl<T: Scalar> Testbed<T> for GpuTestbed<'_, T> {
    fn set_x(&self, x: &[T]) -> Result<(), DeviceError> {
        self.gpu.copier.write(&self.x, [(0, bytemuck::cast_slice(x))])
    }

    fn poison_y(&self) -> Result<(), DeviceError> {
        self.y.fill(self.stream(), 0xff)
    }

    fn read_y(&self, y: &mut [T]) -> Result<(), DeviceError> {
        self.gpu.copier.read(&self.y, y)
    }

    fn load(&self, compiled: &Compiled) -> Result<Box<dyn Candidate<T> + '_>, DeviceError> {
        let executable = Executable::with_data(&self.gpu, compiled, self.copy_of(&compiled.layout)?)?;
        let make_copy = self.is_near_l2(compiled.layout.data.bytes()).then(|| {
            let compiled = compiled.clone();
            move || Executable::new(&self.gpu, &compiled)
        });
        Ok(Box::new(Timed::new(self, executable, make_copy)))
    }

    fn baselines(&self) -> Vec<&'static str> {
        BASELINES.iter().chain(self.mixed_baselines()).map(|&(name, _)| name).collect()
    }

    fn baseline(&self, name: &str) -> Result<Box<dyn Product + '_>, DeviceError> {
        let unfit = |why: &str| DeviceError::Unfit(why.into());
        let find = |list: &[(&str, Variant)]| list.iter().find(|(known, _)| *known == name).map(|found| found.1);
        let mixed = find(self.mixed_baselines());
        let variant = mixed.or(find(&BASELINES)).ok_or_else(|| unfit("no such baseline"))?;
        let library = self.gpu.cusparse.as_ref().map_err(|why| unfit(why))?;
        if self.matrix.nnz() == 0 {
            return Err(unfit("the matrix has no entries"));
        }
        // Before anything is converted for it.
        self.routine(library, variant)?;
        let upload = || DeviceMatrix::csr(&self.gpu.copier, self.matrix);
        let narrow = |csr: &DeviceMatrix| csr.with_singles(&self.gpu.copier, self.matrix);
        let mut csr = get_or_make(&self.csr, upload)?;
        if mixed.is_some() {
            csr = get_or_make(&self.mixed_csr, || narrow(csr))?;
        }
        let spmv = self.spmv(library, variant, csr)?;
        let make_copy = move || {
            let copy = if mixed.is_some() { narrow(&upload()?)? } else { upload()? };
            self.spmv(library, variant, &copy)
        };
        let bytes = self.matrix.nnz() * (csr.scalar.bytes() + size_of::<u32>());
        Ok(Box::new(Timed::new(self, spmv, self.is_near_l2(bytes).then_some(make_copy))))
    }

    fn bandwidth(&self, bytes: usize) -> Result<f64, DeviceError> {
        // Less would not keep every multiprocessor busy, and more would say nothing new.
        let (l2, stream, tools) = (self.gpu.device.l2_bytes, self.stream(), self.tools()?);
        let buffer = Buffer::filled(stream, bytes.clamp(l2 / 4, 16 * l2).next_multiple_of(16), FILLER)?;
        // One launch reads it many times, so that the launch itself does not count.
        let passes = (16 * l2).div_ceil(buffer.bytes());
        tools.read(stream, &buffer, 1)?;
        let timer = Timer::record(stream, 1, &|| tools.read(stream, &buffer, passes), None)?;
        // SAFETY: the buffer and the tools outlive the timer.
        let fastest_us = unsafe { timer.time(stream, 3) }?.into_iter().fold(f64::INFINITY, f64::min);
        Ok((passes * buffer.bytes()) as f64 / fastest_us * 1e6)
    }

    fn contention(&self) -> Option<String> {
        let lost = self.tools().and_then(|tools| tools.share_lost(&self.gpu.copier)).ok()?;
        (lost > 0.1).then(|| format!("another process has the GPU for {:.0}% of the time", 100.0 * lost))
    }

    fn newer_baselines(&self) -> Option<String> {
        baselines::in_newer_versions(self.gpu.cusparse.as_ref().ok()?.version, T::KIND, self.symmetry())
    }
}
