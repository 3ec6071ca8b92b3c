//! A layout and its schedule to what a machine loads: on a GPU, a compiled program.

use std::sync::Arc;

use itertools::Itertools;

use super::DeviceError;
use super::cuda::{Binary, Gpu, Nvrtc};
use crate::codegen::{Program, Variant, emit};
use crate::graph::Schedule;
use crate::layout::Layout;
use crate::matrix::Vectors;

/// Keeps compiled kernels between runs. A key covers the source, the architecture and the compiler's version.
pub trait KernelCache: Send + Sync {
    fn get(&self, key: &blake3::Hash) -> Option<Vec<u8>>;

    fn put(&self, key: &blake3::Hash, kernel: &[u8]);
}

/// Runs NVRTC somewhere else than on the calling thread.
pub trait CompileService: Send + Sync {
    /// Gives what `nvrtc` would.
    fn compile(&self, nvrtc: &Nvrtc, source: &str) -> Result<Vec<u8>, DeviceError>;
}

/// Works on any number of threads at once.
#[derive(Clone)]
pub struct Compiler {
    /// With none, products run on the host, and there is nothing to compile.
    gpu: Option<Arc<Gpu>>,
    pub service: Option<Arc<dyn CompileService>>,
    pub cache: Option<Arc<dyn KernelCache>>,
}

impl Compiler {
    pub(super) fn new(gpu: Option<Arc<Gpu>>) -> Self {
        Self { gpu, service: None, cache: None }
    }

    pub fn compile(&self, layout: Arc<Layout>, schedule: &Schedule, vectors: Vectors) -> Result<Compiled, DeviceError> {
        self.compile_edited(layout, schedule, vectors, |program| program)
    }

    /// Like [`compile`](Self::compile), but on a GPU every kernel writes a terabyte past y, to test recovery.
    pub fn compile_out_of_bounds(
        &self,
        layout: Arc<Layout>,
        schedule: &Schedule,
        vectors: Vectors,
    ) -> Result<Compiled, DeviceError> {
        self.compile_edited(layout, schedule, vectors, |program| {
            let names = program.stages.iter().flatten().map(|launch| &launch.kernel).unique();
            let kernel = |name| {
                format!("extern \"C\" __global__ void {name}(char*, char*, char*, char* y) {{ y[1ull << 40] = 0; }}\n")
            };
            Program { source: names.map(kernel).collect(), ..program }
        })
    }

    fn compile_edited(
        &self,
        layout: Arc<Layout>,
        schedule: &Schedule,
        vectors: Vectors,
        edit: impl FnOnce(Program) -> Program,
    ) -> Result<Compiled, DeviceError> {
        let mut binary = None;
        if let Some(gpu) = &self.gpu {
            let variant = Variant::new(&layout.outline, schedule, vectors, gpu.device.shared_bytes_per_block);
            binary = Some((variant, self.binary(gpu, edit(emit(&layout.outline, schedule, &variant)))?));
        }
        // An executable outlives the search that the service works for.
        let compiler = Self { service: None, ..self.clone() };
        Ok(Compiled { layout, schedule: *schedule, vectors, compiler, binary })
    }

    /// Compiles a program, unless its launches could not run on the GPU.
    pub(super) fn binary(&self, gpu: &Gpu, program: Program) -> Result<Binary, DeviceError> {
        let nvrtc = &gpu.nvrtc;
        gpu.check_limits(&program)?;
        let key = blake3::hash(format!("{} {}\n{}", nvrtc.version, nvrtc.architecture, program.source).as_bytes());
        if let Some(cubin) = self.cache.as_ref().and_then(|cache| cache.get(&key)) {
            return Ok(Binary { program, cubin });
        }
        let cubin = match &self.service {
            Some(service) => service.compile(nvrtc, &program.source)?,
            None => nvrtc.compile(&program.source)?,
        };
        if let Some(cache) = &self.cache {
            cache.put(&key, &cubin);
        }
        Ok(Binary { program, cubin })
    }
}

/// A layout that is ready to load.
#[derive(Clone)]
pub struct Compiled {
    pub layout: Arc<Layout>,
    pub schedule: Schedule,
    /// Those that it will mostly be used with. They have no gaps.
    pub vectors: Vectors,
    /// For the programs of other vectors.
    pub(super) compiler: Compiler,
    /// The CPU needs none.
    binary: Option<(Variant, Binary)>,
}

impl Compiled {
    pub(super) fn binary(&self) -> Result<(Variant, &Binary), DeviceError> {
        let binary = self.binary.as_ref().map(|(variant, binary)| (*variant, binary));
        binary.ok_or_else(|| DeviceError::Unfit("it was not compiled for a GPU".into()))
    }
}
