//! The GPU architectures that every kernel must compile for.

use std::fmt;

#[derive(Clone, Copy, Debug)]
pub struct Architecture {
    /// 90 for `sm_90`.
    pub number: u32,
    /// The most shared memory that a block can opt in to.
    pub shared_bytes: usize,
}

/// Turing to Blackwell. From Ampere on, the system keeps 1 KiB of a multiprocessor's shared memory for each block.
pub const ARCHITECTURES: [Architecture; 7] =
    [sm(75, 64), sm(80, 163), sm(86, 99), sm(89, 99), sm(90, 227), sm(100, 227), sm(120, 99)];

/// What a block can have on any of them.
pub const LEAST_SHARED_BYTES: usize = ARCHITECTURES[0].shared_bytes;

const fn sm(number: u32, shared_kib: usize) -> Architecture {
    Architecture { number, shared_bytes: shared_kib << 10 }
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "sm_{}", self.number)
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use rayon::prelude::*;

    use super::super::libraries::Version;
    use super::super::{Nvrtc, tools};
    use super::*;
    use crate::codegen::emit_update;
    use crate::layout::Origins;
    use crate::matrix::{Order, Scalar, ScalarKind, StoredType, Vectors};
    use crate::testing;
    use crate::testing::samples::Sample;

    const FIRST_WITH_BLACKWELL: Version = Version(12, 8, None);

    fn source<T: Scalar>(graph: &str) -> String {
        Sample::<T>::new(graph.parse().unwrap(), 5).program().source
    }

    /// Between them these use every intrinsic, both joins, and launch bounds that no multiprocessor can meet.
    fn sources() -> [String; 8] {
        let origins = |stored| Origins { arrays: Vec::new(), entries: Vec::new(), stored };
        let halves = Sample::<f32>::new("input > compress".parse().unwrap(), 5).rounded_to(StoredType::F16);
        let spread = "input > compress > warp-cols(2) > fused(store=stream,spread=4,width=4)".parse().unwrap();
        let several = Sample::<f32>::new(spread, 5).with_vectors(Vectors::new(32, Order::Row));
        let ordered = "compress > block-nnz(400) > stage-x(64) > col-order(64) > thread-nnz(4,strided) > dictionary";
        [
            source::<f64>(&format!(
                "input > col-div(width=99) {{0: {ordered}}} > streams(join=atomics,load=stream,keep=9,store=stream)"
            )),
            source::<f32>("input > compress > warp-cols(2) > narrow > fused(block=1024,resident=32,phased)"),
            source::<num_complex::Complex64>("input > dense(2) > compress > thread-nnz(2) > cols8 > fused(unroll=2)"),
            halves.program().source,
            several.program().source,
            emit_update(&origins(None), ScalarKind::C32, true, false).source,
            emit_update(&origins(Some(StoredType::F16)), ScalarKind::C64, true, false).source,
            tools::source(crate::matrix::ScalarKind::F64, true),
        ]
    }

    /// `SPMV_TUNE_NVRTC=12.0` also demands that version, so that no other copy on the machine stands in for it.
    #[test]
    fn nvrtc_compiles_for_every_architecture() {
        let Some(Nvrtc { version, .. }) = testing::nvrtc(90) else { return };
        if let Ok(wanted) = std::env::var("SPMV_TUNE_NVRTC") {
            assert!(format!("{version}.").starts_with(&format!("{wanted}.")), "NVRTC {version} was found");
        }
        let known = ARCHITECTURES.iter().filter(|it| it.number < 100 || version >= FIRST_WITH_BLACKWELL);
        let sources = sources();
        known.collect_vec().par_iter().for_each(|architecture| {
            let nvrtc = Nvrtc::find(architecture.number, None).unwrap();
            assert_eq!(nvrtc.version, version, "{architecture} took another NVRTC");
            for source in &sources {
                assert!(
                    nvrtc.compile(source).unwrap_or_else(|log| panic!("{architecture}: {log}")).starts_with(b"\x7fELF")
                );
            }
        });
    }
}
