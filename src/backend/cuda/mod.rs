//! The CUDA back end. The driver, NVRTC and cuSPARSE are loaded at run time, so one binary starts anywhere.

mod api;
mod architectures;
mod baselines;
mod cusparse;
mod dense;
mod driver;
mod executable;
mod formats;
mod libraries;
mod memory;
mod module;
mod nvrtc;
mod pinned;
mod products;
mod program;
mod repeated;
mod stream;
mod testbed;
#[cfg(test)]
mod tests;
mod timed;
mod timer;
mod tools;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use api::CUdevice_attribute::*;
pub use architectures::{ARCHITECTURES, LEAST_SHARED_BYTES};
pub use cusparse::Cusparse;
use driver::Context;
pub use driver::Driver;
pub use executable::Executable;
pub use libraries::install_command;
pub use memory::{Buffer, Copier, synchronize};
pub use nvrtc::Nvrtc;
pub use program::Binary;
use stream::Sequence;
pub use testbed::GpuTestbed;

use super::{Device, DeviceError, DeviceKind};
use crate::codegen::Program;

/// An open GPU, with the libraries that suit it.
pub struct Gpu {
    pub device: Device,
    pub number: usize,
    pub nvrtc: Arc<Nvrtc>,
    context: Context,
    /// Its stream also runs what is timed, and the products of vectors on the host.
    copier: Copier,
    /// Orders all our programs, whichever streams they are enqueued on.
    sequence: Sequence,
    /// Only the baselines need it. Holds the reason if it is missing.
    cusparse: Result<Arc<Cusparse>, String>,
}

#[derive(Clone)]
struct Libraries {
    nvrtc: Arc<Nvrtc>,
    cusparse: Result<Arc<Cusparse>, String>,
}

impl Libraries {
    /// They are never unloaded, and finding them may start Python, so a process does that once for each architecture.
    fn for_gpu(driver: Driver, architecture: u32) -> Result<Self, DeviceError> {
        static FOUND: Mutex<BTreeMap<u32, Libraries>> = Mutex::new(BTreeMap::new());
        let mut found = FOUND.lock().expect("no holder of this lock panics");
        if let Some(libraries) = found.get(&architecture) {
            return Ok(libraries.clone());
        }
        let with_remedy = |why| format!("{why}; install it with: {}", install_command(driver.version, architecture));
        let nvrtc =
            Nvrtc::find(architecture, Some(driver.version)).map_err(with_remedy).map_err(DeviceError::Missing)?;
        let cusparse = Cusparse::find(Some((driver.version, architecture))).map(Arc::new).map_err(with_remedy);
        Ok(found.entry(architecture).or_insert(Self { nvrtc: Arc::new(nvrtc), cusparse }).clone())
    }
}

impl Gpu {
    pub fn open(number: usize) -> Result<Self, DeviceError> {
        let driver = Driver::start()?;
        let card = driver.card(number)?;
        let architecture = card.architecture()?;
        let Libraries { nvrtc, cusparse } = Libraries::for_gpu(driver, architecture)?;
        let context =
            Context::retain(card).map_err(|why| DeviceError::Missing(format!("cuda:{number} does not open: {why}")))?;
        let device = Device {
            kind: DeviceKind::Cuda,
            name: card.name()?,
            architecture: format!("sm_{architecture}"),
            driver: Some(driver.version.to_string()),
            nvrtc: Some(nvrtc.version.to_string()),
            cusparse: cusparse.as_ref().ok().map(|library| library.version.to_string()),
            multiprocessors: card.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            threads_per_multiprocessor: card.attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
            l2_bytes: card.attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?,
            shared_bytes_per_block: card.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
            shared_bytes_per_multiprocessor: card
                .attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)?,
            free_bytes: context.free_bytes()?,
        };
        let (copier, sequence) = (Copier::new(&context)?, Sequence::new(&context)?);
        Ok(Self { device, number, nvrtc, context, copier, sequence, cusparse })
    }

    /// Fails if a program's launches could not run here.
    pub fn check_limits(&self, program: &Program) -> Result<(), DeviceError> {
        fits(program, &self.device)
    }
}

fn fits(program: &Program, device: &Device) -> Result<(), DeviceError> {
    for launch in program.stages.iter().flatten() {
        let limits = [
            ("bytes of shared memory a block", launch.shared_bytes, device.shared_bytes_per_block),
            ("threads a block", launch.block as usize, 1024),
            ("blocks", launch.grid as usize, i32::MAX as usize),
        ];
        if let Some((what, needed, most)) = limits.into_iter().find(|(_, needed, most)| needed > most) {
            return Err(DeviceError::Unfit(format!("it needs {needed} {what}, and the device allows {most}")));
        }
    }
    Ok(())
}
