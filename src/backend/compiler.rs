//! A layout and its schedule to what a machine loads: on a GPU, a compiled program.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};
use std::thread;

use itertools::Itertools;

use super::DeviceError;
use super::cuda::{Binary, Gpu, Nvrtc};
use crate::codegen::{Program, Variant, emit, precompiled_sources};
use crate::graph::{Graph, Schedule};
use crate::layout::Layout;
use crate::matrix::{ScalarKind, StoredType, Vectors};

/// Empty until its kernel is compiled. Whoever compiles it holds the lock.
type KernelPlace = Arc<Mutex<Option<Vec<u8>>>>;

/// The precompiled kernels that this process has used, by the cache's keys.
static PRECOMPILED: LazyLock<Mutex<HashMap<blake3::Hash, KernelPlace>>> = LazyLock::new(Mutex::default);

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

    /// Compiles the kernels that these `precompiled` graphs have on any matrix, side by side, unless they are at hand.
    pub fn precompile(
        &self,
        scalar: ScalarKind,
        stored: Option<StoredType>,
        graphs: &[Graph],
    ) -> Result<(), DeviceError> {
        let Some(gpu) = &self.gpu else { return Ok(()) };
        let sources = precompiled_sources(scalar, stored, graphs);
        thread::scope(|scope| {
            let start = |source| scope.spawn(move || self.precompiled_cubin(&gpu.nvrtc, source));
            let compiles = sources.iter().map(String::as_str).unique().map(start).collect_vec();
            compiles.into_iter().try_for_each(|compile| compile.join().expect("no compile panics").map(drop))
        })
    }

    /// Compiles a program, unless its launches could not run on the GPU.
    pub(super) fn binary(&self, gpu: &Gpu, program: Program) -> Result<Binary, DeviceError> {
        gpu.check_limits(&program)?;
        let cubin = if program.sizes.is_empty() {
            self.cubin(&gpu.nvrtc, &program.source)?
        } else {
            self.precompiled_cubin(&gpu.nvrtc, &program.source)?
        };
        Ok(Binary { program, cubin })
    }

    fn precompiled_cubin(&self, nvrtc: &Nvrtc, source: &str) -> Result<Vec<u8>, DeviceError> {
        let place = PRECOMPILED.lock().expect("no holder panics").entry(key(nvrtc, source)).or_default().clone();
        let mut cubin = place.lock().expect("no compile panics");
        match &*cubin {
            Some(cubin) => Ok(cubin.clone()),
            None => Ok(cubin.insert(self.cubin(nvrtc, source)?).clone()),
        }
    }

    fn cubin(&self, nvrtc: &Nvrtc, source: &str) -> Result<Vec<u8>, DeviceError> {
        let key = key(nvrtc, source);
        if let Some(cubin) = self.cache.as_ref().and_then(|cache| cache.get(&key)) {
            return Ok(cubin);
        }
        let cubin = match &self.service {
            Some(service) => service.compile(nvrtc, source)?,
            None => nvrtc.compile(source)?,
        };
        if let Some(cache) = &self.cache {
            cache.put(&key, &cubin);
        }
        Ok(cubin)
    }
}

fn key(nvrtc: &Nvrtc, source: &str) -> blake3::Hash {
    blake3::hash(format!("{} {}\n{source}", nvrtc.version, nvrtc.architecture).as_bytes())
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
