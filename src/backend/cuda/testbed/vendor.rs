//! Builds cuSPARSE's baselines on a testbed.

use std::rc::Rc;
use std::sync::Arc;

use cudarc::cusparse::sys::cusparseSpMMAlg_t::CUSPARSE_SPMM_BSR_ALG1;
use cudarc::cusparse::sys::cusparseSpMVAlg_t::{
    CUSPARSE_SPMV_BSR_ALG1, CUSPARSE_SPMV_COO_ALG1, CUSPARSE_SPMV_CSR_ALG1, CUSPARSE_SPMV_CSR_ALG2,
    CUSPARSE_SPMV_SELL_ALG1,
};

use super::{GpuTestbed, get_or_make};
use crate::backend::cuda::baselines::{BASELINES, MIXED_BASELINES, SPMM_BASELINES, SpmmVariant, Variant};
use crate::backend::cuda::cusparse::{Cusparse, Handle, Routine, Spmm, Spmv};
use crate::backend::cuda::dense::Dense;
use crate::backend::cuda::formats::{Converter, DeviceMatrix};
use crate::backend::cuda::repeated::Repeated;
use crate::backend::cuda::timed::{Timed, Work};
use crate::backend::{CacheMode, DeviceError, Product};
use crate::matrix::{Scalar, ScalarKind, Symmetry};

/// The products for one vector are ranked by their time for at most this many.
const RANKING_VECTORS: usize = 8;

/// A variant of the product with one vector, and whether its matrix is in `f32` under `f64`.
type SpmvChoice = (Variant, bool);

impl<T: Scalar> GpuTestbed<'_, T> {
    pub(super) fn baseline_names(&self) -> Vec<&'static str> {
        if self.vectors.is_one() {
            self.spmv_choices().map(|(name, _)| name).collect()
        } else {
            SPMM_BASELINES.iter().map(|&(name, _)| name).collect()
        }
    }

    pub(super) fn build_baseline(&self, name: &str) -> Result<Box<dyn Product + '_>, DeviceError> {
        let unknown = || DeviceError::Unfit("no such baseline".into());
        self.library()?;
        if self.matrix.nnz() == 0 {
            return Err(DeviceError::Unfit("the matrix has no entries".into()));
        }
        if self.vectors.is_one() {
            let (_, (variant, mixed)) = self.spmv_choices().find(|(known, _)| *known == name).ok_or_else(unknown)?;
            // Before anything is uploaded for it.
            self.routine(self.library()?, variant)?;
            // SAFETY: the testbed's vectors outlive its products.
            return self.timed(mixed, move |csr| unsafe { self.spmv(variant, csr, [&self.x, &self.y]) });
        }
        let spmm = move |arrays, algorithm| Spmm::new(self.handle()?, arrays, algorithm, [&self.x, &self.y]);
        match SPMM_BASELINES.iter().find(|(known, _)| *known == name).ok_or_else(unknown)?.1 {
            SpmmVariant::Csr(algorithm) => self.timed(false, move |csr| spmm(csr.clone(), algorithm)),
            SpmmVariant::Coo(algorithm) => self.timed(false, move |csr| spmm(self.converter(csr)?.coo()?, algorithm)),
            SpmmVariant::Bsr => self.timed(false, move |csr| spmm(self.converter(csr)?.bsr()?, CUSPARSE_SPMM_BSR_ALG1)),
            SpmmVariant::BySpmv => {
                let stream = self.stream();
                let copies = Rc::new([self.x.column_major::<T>(stream)?, self.y.column_major::<T>(stream)?]);
                let (variant, mixed) = self.fastest_spmv(&copies)?;
                self.timed(mixed, move |csr| self.repeated(variant, csr, &copies))
            }
        }
    }

    /// A baseline that `make` builds from a copy of the matrix as CSR.
    fn timed<'s, W: Work<T> + 's>(
        &'s self,
        mixed: bool,
        make: impl Fn(&DeviceMatrix) -> Result<W, DeviceError> + 's,
    ) -> Result<Box<dyn Product + 's>, DeviceError> {
        let csr = self.shared_csr(mixed)?;
        let work = make(csr)?;
        let make_copy = move || {
            let copy = DeviceMatrix::csr(&self.gpu.copier, self.matrix)?;
            make(&if mixed { copy.with_singles(&self.gpu.copier, self.matrix)? } else { copy })
        };
        let bytes = self.matrix.nnz() * (csr.scalar.bytes() + size_of::<u32>());
        Ok(Box::new(Timed::new(self, work, self.is_near_l2(bytes).then_some(make_copy))))
    }

    fn shared_csr(&self, mixed: bool) -> Result<&DeviceMatrix, DeviceError> {
        let csr = get_or_make(&self.csr, || DeviceMatrix::csr(&self.gpu.copier, self.matrix))?;
        if mixed { get_or_make(&self.mixed_csr, || csr.with_singles(&self.gpu.copier, self.matrix)) } else { Ok(csr) }
    }

    fn library(&self) -> Result<&Arc<Cusparse>, DeviceError> {
        self.gpu.cusparse.as_ref().map_err(|why| DeviceError::Unfit(why.clone()))
    }

    fn handle(&self) -> Result<&Handle, DeviceError> {
        get_or_make(&self.handle, || Handle::new(self.library()?, self.stream()))
    }

    fn converter<'c>(&'c self, csr: &'c DeviceMatrix) -> Result<Converter<'c>, DeviceError> {
        Ok(Converter { copier: &self.gpu.copier, tools: self.tools()?, pattern: self.matrix.pattern(), csr })
    }

    /// The symmetry by which one triangle stands for the matrix, if it has one.
    pub(super) fn symmetry(&self) -> Option<Symmetry> {
        let wanted = [Symmetry::Symmetric, Symmetry::Hermitian];
        *self.symmetry.get_or_init(|| wanted.into_iter().find(|&symmetry| self.matrix.has_symmetry(symmetry)))
    }

    fn spmv_choices(&self) -> impl Iterator<Item = (&'static str, SpmvChoice)> {
        let has_mixed = T::KIND == ScalarKind::F64 && self.matrix.stored().is_some();
        let plain = BASELINES.into_iter().map(|(name, variant)| (name, (variant, false)));
        let mixed = MIXED_BASELINES.into_iter().map(|(name, variant)| (name, (variant, true)));
        plain.chain(mixed.filter(move |_| has_mixed))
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

    /// The product of the first vector of `x`.
    ///
    /// # Safety
    /// `x` and `y` are column-major, fit the matrix, and outlive the result.
    unsafe fn spmv(
        &self,
        variant: Variant,
        csr: &DeviceMatrix,
        [x, y]: [&Dense; 2],
    ) -> Result<Spmv<'_, T>, DeviceError> {
        let routine = self.routine(self.library()?, variant)?;
        let matrix = match variant {
            Variant::Csr1 | Variant::Csr1Preprocessed | Variant::Csr2 | Variant::SpmvOp(_) => csr.clone(),
            Variant::Coo => self.converter(csr)?.coo()?,
            Variant::SlicedEll(height) => self.converter(csr)?.sliced_ell(height)?,
            Variant::Bsr => self.converter(csr)?.bsr()?,
            Variant::Triangle => self.converter(csr)?.lower_triangle()?,
        };
        unsafe { Spmv::new(self.handle()?, matrix, routine, [x.buffer.address(), y.buffer.address()]) }
    }

    /// `copies` are column-major ones of X and Y.
    fn repeated(
        &self,
        variant: Variant,
        csr: &DeviceMatrix,
        copies: &Rc<[Dense; 2]>,
    ) -> Result<Repeated<'_, T>, DeviceError> {
        // SAFETY: the copies fit the matrix, and the result keeps them.
        unsafe { Ok(Repeated::new(self.spmv(variant, csr, copies.each_ref())?, copies.clone())) }
    }

    fn fastest_spmv(&self, copies: &Rc<[Dense; 2]>) -> Result<SpmvChoice, DeviceError> {
        let time_us = |(variant, mixed): SpmvChoice| {
            let repeated = self.repeated(variant, self.shared_csr(mixed)?, copies)?;
            // A kernel is loaded on its first use, which should not fall within a capture.
            repeated.enqueue_first(1)?;
            let timer = self.record(1, CacheMode::Hot, &|| repeated.enqueue_first(RANKING_VECTORS))?;
            // SAFETY: the product outlives the timer.
            let samples = unsafe { timer.time(self.stream(), 3) }?;
            Ok::<_, DeviceError>(samples.into_iter().fold(f64::INFINITY, f64::min))
        };
        let mut times = Vec::new();
        for (_, choice) in self.spmv_choices() {
            match time_us(choice) {
                Ok(time_us) => times.push((time_us, choice)),
                Err(error) if error.is_fatal() => return Err(error),
                Err(_) => {}
            }
        }
        let fastest = times.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, choice)| choice);
        fastest.ok_or_else(|| DeviceError::Unfit("no product with one vector could run".into()))
    }
}
