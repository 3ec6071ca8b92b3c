//! Failures on demand, to test that a search survives each kind.

use std::str::FromStr;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::backend::{CacheMode, DeviceError, Product};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
pub enum Mishap {
    /// Preparing it panics.
    Panic,
    /// It does not compile.
    Compile,
    /// The device has no memory for it.
    Memory,
    /// It leaves y unwritten.
    Wrong,
    /// It reports a lost device.
    Fault,
    /// It ends the process.
    Crash,
    /// It never ends.
    Hang,
    /// On a GPU, its kernel really writes out of bounds.
    OutOfBounds,
}

/// `KIND=TEXT`: the mishap befalls every graph or baseline whose text holds `TEXT`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Injection {
    mishap: Mishap,
    text: String,
}

impl FromStr for Injection {
    type Err = String;

    fn from_str(argument: &str) -> Result<Self, String> {
        let (kind, text) = argument.split_once('=').ok_or("expected KIND=TEXT")?;
        Ok(Self { mishap: ValueEnum::from_str(kind, false)?, text: text.into() })
    }
}

pub fn mishap_of(victim: &impl ToString, injections: &[Injection]) -> Option<Mishap> {
    injections.iter().find(|injection| victim.to_string().contains(&injection.text)).map(|injection| injection.mishap)
}

/// The product, or in its place one that meets with its mishap.
pub fn afflict<'a>(product: Box<dyn Product + 'a>, mishap: Option<Mishap>) -> Box<dyn Product + 'a> {
    match mishap {
        None | Some(Mishap::OutOfBounds) => product,
        Some(mishap) => Box::new(mishap),
    }
}

impl Product for Mishap {
    fn apply(&mut self) -> Result<(), DeviceError> {
        match self {
            Self::Memory => Err(DeviceError::OutOfMemory { needed: usize::MAX, free: 0 }),
            Self::Fault => Err(DeviceError::Fault("injected".into())),
            Self::Crash => std::process::abort(),
            Self::Hang => loop {
                std::thread::park();
            },
            _ => Ok(()),
        }
    }

    fn time(&mut self, _: usize, _: usize, _: CacheMode) -> Result<Vec<f64>, DeviceError> {
        Err(DeviceError::Call("an injected failure has no time".into()))
    }
}
