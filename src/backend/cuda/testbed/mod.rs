//! One matrix on a GPU, with its vectors and its candidates.

mod vendor;

use std::cell::{OnceCell, RefCell};
use std::sync::{Arc, Weak};

use super::baselines;
use super::cusparse::Handle;
use super::dense::Dense;
use super::formats::{DeviceMatrix, needs_wide_indices};
use super::memory::Buffer;
use super::stream::Stream;
use super::timed::Timed;
use super::timer::Timer;
use super::tools::Tools;
use super::{Executable, Gpu};
use crate::backend::{CacheMode, Candidate, Compiled, DeviceError, Multiples, Product, Testbed, get_or_make};
use crate::layout::Layout;
use crate::matrix::{Matrix, Scalar, Symmetry, Vectors};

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
    pub(super) x: Dense,
    pub(super) y: Dense,
    /// Its stream must outlive the handle, so it comes last.
    gpu: Arc<Gpu>,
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
            x: Dense::new::<T>(&gpu.context, matrix.cols(), vectors)?,
            y: Dense::new::<T>(&gpu.context, matrix.rows(), vectors)?,
            gpu: gpu.clone(),
        })
    }

    pub(super) fn stream(&self) -> &Stream {
        &self.gpu.copier.stream
    }

    pub(super) fn tools(&self) -> Result<&Tools, DeviceError> {
        get_or_make(&self.tools, || Tools::new(&self.gpu, T::KIND, needs_wide_indices(self.matrix.pattern())))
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
        self.gpu.copier.write(&self.x.buffer, [(0, bytemuck::cast_slice(x))])
    }

    fn poison_y(&self) -> Result<(), DeviceError> {
        self.y.buffer.fill(self.stream(), 0xff)
    }

    fn read_y(&self, y: &mut [T]) -> Result<(), DeviceError> {
        self.gpu.copier.read(&self.y.buffer, y)
    }

    fn set_multiples(&self, multiples: &Multiples, x: &[T]) -> Result<(), DeviceError> {
        self.x.expand(self.tools()?, &self.gpu.copier, multiples, x)
    }

    fn read_farthest(&self, multiples: &Multiples, want: &[T], y: &mut [T]) -> Result<(), DeviceError> {
        self.y.farthest(self.tools()?, &self.gpu.copier, multiples, want, y)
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
        self.baseline_names()
    }

    fn baseline(&self, name: &str) -> Result<Box<dyn Product + '_>, DeviceError> {
        self.build_baseline(name)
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
