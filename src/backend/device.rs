//! Naming a device, and describing the one that was found.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Which device to work on: `auto`, `cuda`, `cuda:N` or `cpu`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum DeviceChoice {
    /// The first GPU if it can be used, or else the CPU.
    #[default]
    Auto,
    /// The first GPU, and for a batch every GPU. It never falls back.
    AnyCuda,
    /// The GPU with this number. It never falls back.
    Cuda(usize),
    /// The host's cores.
    Cpu,
}

impl FromStr for DeviceChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.to_ascii_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::AnyCuda),
            other => (other.strip_prefix("cuda:").and_then(|number| number.parse().ok()))
                .map(Self::Cuda)
                .ok_or_else(|| "a device is auto, cuda, cuda:N or cpu".into()),
        }
    }
}

impl fmt::Display for DeviceChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::AnyCuda => f.write_str("cuda"),
            Self::Cuda(number) => write!(f, "cuda:{number}"),
            Self::Cpu => f.write_str("cpu"),
        }
    }
}

/// The back end that drives a device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DeviceKind {
    Cuda,
    #[default]
    Cpu,
}

/// What a report says of a device, and the limits that the search sizes its graphs by.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Device {
    pub kind: DeviceKind,
    pub name: String,
    /// `sm_90`, or a CPU's vector instructions.
    pub architecture: String,
    /// The newest CUDA version that the driver supports.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub driver: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nvrtc: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cusparse: Option<String>,
    /// On a CPU, the threads in use.
    pub multiprocessors: usize,
    pub threads_per_multiprocessor: usize,
    pub l2_bytes: usize,
    /// The most shared memory that a block can opt in to.
    pub shared_bytes_per_block: usize,
    pub shared_bytes_per_multiprocessor: usize,
    /// The memory that was free when the device was opened.
    pub free_bytes: usize,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_choice_parses_back_and_a_bad_one_lists_the_forms() {
        for choice in [DeviceChoice::Auto, DeviceChoice::Cpu, DeviceChoice::Cuda(3)] {
            assert_eq!(choice.to_string().parse(), Ok(choice));
        }
        assert_eq!("CUDA".parse(), Ok(DeviceChoice::AnyCuda));
        for bad in ["gpu", "cuda:", "cuda:-1", ""] {
            assert!(bad.parse::<DeviceChoice>().unwrap_err().contains("cuda:N"));
        }
    }
}
