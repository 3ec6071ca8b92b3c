//! What can be tested of the CUDA back end with no GPU. `doctor --check` tests the rest.

use super::*;
use crate::codegen::Launch;
use crate::matrix::ScalarKind;
use crate::testing;

#[test]
fn nvrtc_compiles_the_tools_for_every_index_and_value_type() {
    let Some(nvrtc) = testing::nvrtc(90) else { return };
    for (scalar, wide) in ScalarKind::ALL.into_iter().zip([false, true, false, false]) {
        assert!(nvrtc.compile(&tools::source(scalar, wide)).unwrap().starts_with(b"\x7fELF"));
    }
}

#[test]
fn nvrtc_gives_the_line_and_the_cause_of_an_error() {
    let Some(nvrtc) = testing::nvrtc(80) else { return };
    let Err(DeviceError::Compile(log)) = nvrtc.compile("\n__global__ void k() { nonsense; }") else { panic!() };
    assert!(log.contains("spmv.cu(2)") && log.contains("nonsense"), "{log}");
}

#[test]
fn nvrtc_is_refused_for_an_unknown_architecture_or_an_older_driver() {
    if testing::nvrtc(90).is_some() {
        assert!(Nvrtc::find(11, None).err().unwrap().contains("does not know sm_11"));
        assert!(Nvrtc::find(90, Some(libraries::Version(11, 8, None))).err().unwrap().contains("too new"));
    }
}

#[test]
fn a_launch_past_the_shared_memory_does_not_fit() {
    let device = Device { shared_bytes_per_block: 1000, ..Device::default() };
    let program = |shared_bytes| Program {
        source: String::new(),
        arguments: Vec::new(),
        sizes: Vec::new(),
        panel: 1,
        scratch_bytes: 0,
        stages: vec![vec![Launch { kernel: "spmv".into(), grid: 1, block: 32, shared_bytes }]],
    };
    assert_eq!(fits(&program(1000), &device), Ok(()));
    assert!(matches!(fits(&program(1001), &device), Err(DeviceError::Unfit(why)) if why.contains("1001")));
}
