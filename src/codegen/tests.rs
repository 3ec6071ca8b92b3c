//! The generated CUDA gives the right y on the host, and NVRTC compiles it.

use itertools::Itertools;
use rayon::prelude::*;

use super::*;
use crate::layout::Data;
use crate::matrix::{Matrix, Scalar, near_ties};
use crate::testing;
use crate::testing::emulator::{self, Case};
use crate::testing::samples::{Sample, for_each_scalar, seeds};

fn assert_right_on_the_host<T: Scalar>(samples: impl Iterator<Item = Sample<T>>) {
    samples.collect_vec().par_chunks(6).for_each(|samples| {
        let programs = samples.iter().map(Sample::program).collect_vec();
        let cases = samples.iter().zip(&programs).map(|(sample, program)| {
            let Sample { ref layout, ref matrix, vectors, ref x, ref y, alpha, beta, .. } = *sample;
            let leading = [vectors.x_strides(matrix.cols()).leading, vectors.y_strides(matrix.rows()).leading];
            Case { program, data: &layout.data, count: vectors.count(), leading, x, y, alpha, beta }
        });
        for (sample, y) in samples.iter().zip(emulator::emulate(&cases.collect_vec())) {
            sample.assert_is_product(&y.unwrap_or_else(|fault| panic!("{fault}\n{sample}")));
        }
    });
}

#[test]
fn the_cuda_of_a_random_graph_gives_the_product() {
    fn test<T: Scalar>(quarter: u64) {
        assert_right_on_the_host(Sample::<T>::random(seeds(144), quarter));
    }
    if emulator::available() {
        for_each_scalar!(test);
    }
}

#[test]
fn the_cuda_of_a_named_format_gives_the_product() {
    if emulator::available() {
        assert_right_on_the_host(Sample::<f64>::named([1, 5].into_iter()));
    }
}

#[test]
fn the_cuda_of_a_random_graph_gives_the_product_with_several_vectors() {
    fn test<T: Scalar>(quarter: u64) {
        assert_right_on_the_host(Sample::<T>::random_several(seeds(96), quarter));
    }
    if emulator::available() {
        for_each_scalar!(test);
    }
}

#[test]
fn the_cuda_of_a_named_format_gives_the_product_with_several_vectors() {
    if emulator::available() {
        let samples = Sample::<f32>::named([4, 1].into_iter()).zip(0..);
        assert_right_on_the_host(samples.map(|(sample, seed)| sample.with_random_vectors(seed)));
    }
}

#[test]
fn the_precompiled_cuda_of_a_random_graph_gives_the_product() {
    fn test<T: Scalar>(quarter: u64) {
        assert_right_on_the_host(Sample::<T>::random_precompiled(seeds(48), quarter));
    }
    if emulator::available() {
        for_each_scalar!(test);
    }
}

#[test]
fn a_precompiled_source_is_known_before_any_matrix() {
    let text = "input > dense(3) > sort > row-div(lowest=4,highest=64) {0: compress > diagonals > cols16, \
        1: compress > warp-rows(2), 3: compress > warp-cols(64) > cols16} > fused(precompiled)";
    let graphs: [Graph; 1] = [text.parse().unwrap()];
    let known = precompiled_sources(ScalarKind::F64, None, &graphs);
    for seed in 0..12 {
        let sample = Sample::<f64>::new(graphs[0].clone(), seed);
        let origins = Origins::new(&sample.graph, &sample.layout.outline, sample.matrix.pattern(), false).unwrap();
        let programs = [sample.program(), emit_update(&origins, ScalarKind::F64, false, true)];
        assert!(programs.iter().map(|program| &program.source).eq(&known), "{sample}");
    }
}

#[test]
fn a_layout_too_large_for_headers_gets_a_kernel_of_its_own() {
    let mut sample = Sample::<f64>::new("input > sort > compress > fused(precompiled)".parse().unwrap(), 13);
    assert!(!sample.program().sizes.is_empty());
    sample.layout.outline.headers = None;
    assert!(sample.program().sizes.is_empty());
    if emulator::available() {
        assert_right_on_the_host([sample].into_iter());
    }
}

#[test]
fn a_precompiled_kernel_finds_rows_that_lie_a_constant_step_apart() {
    let graph: Graph = "input > row-div(lowest=2,highest=2) {0: compress} > fused(precompiled)".parse().unwrap();
    let entries = (0..200).flat_map(|row| (0..=row % 2).map(move |col| (row, row + col, row as f64)));
    if emulator::available() {
        assert_right_on_the_host([Sample::of(graph, Matrix::from_triplets((200, 201), entries))].into_iter());
    }
}

#[test]
fn nvrtc_compiles_random_graphs_for_old_and_new_architectures() {
    fn test<T: Scalar>(quarter: u64) {
        let compilers = [75, 90, 120].into_iter().filter_map(testing::nvrtc).collect_vec();
        let samples = Sample::<T>::random(seeds(28), quarter).chain(Sample::random_several(seeds(16), quarter));
        let samples = samples.chain(Sample::random_precompiled(seeds(4), quarter));
        for (sample, nvrtc) in samples.zip(compilers.iter().cycle()) {
            let cubin = nvrtc.compile(&sample.program().source).unwrap_or_else(|log| panic!("{log}\n{sample}"));
            assert!(cubin.starts_with(b"\x7fELF"));
        }
    }
    if testing::nvrtc(90).is_some() {
        for_each_scalar!(test);
    }
}

/// Each stored type, with a random graph and with two that keep their values in it.
fn stored_samples<T: Scalar>(quarter: u64) -> impl Iterator<Item = Sample<T>> {
    let plain =
        ["input > compress > fused(load=stream,keep=50)", "input > dense(2) > compress > fused(phased,precompiled)"];
    let plain = itertools::iproduct!(plain, Sample::<T>::stored_types());
    let plain = plain.map(|(graph, stored)| Sample::new(graph.parse().unwrap(), 13).rounded_to(stored));
    plain.chain(Sample::random_stored(seeds(12), quarter))
}

#[test]
fn the_cuda_for_stored_values_gives_the_product() {
    fn test<T: Scalar>(quarter: u64) {
        assert_right_on_the_host(stored_samples::<T>(quarter));
    }
    if emulator::available() {
        for_each_scalar!(test);
    }
}

#[test]
fn nvrtc_compiles_products_and_updates_of_stored_values() {
    fn test<T: Scalar>(quarter: u64) {
        let Some(nvrtc) = testing::nvrtc([75, 90][quarter as usize % 2]) else { return };
        for sample in stored_samples::<T>(quarter).take(Sample::<T>::stored_types().count()) {
            let origins = Origins::new(&sample.graph, &sample.layout.outline, sample.matrix.pattern(), false).unwrap();
            for program in [sample.program(), emit_update(&origins, T::KIND, true, quarter < 2)] {
                nvrtc.compile(&program.source).unwrap_or_else(|log| panic!("{log}\n{sample}"));
            }
        }
    }
    for_each_scalar!(test);
}

#[test]
fn the_cuda_of_an_update_rounds_as_the_host_does() {
    const COUNT: usize = 2048;
    fn test<T: Scalar>(quarter: u64) {
        for stored in Sample::<T>::stored_types() {
            let (values, bytes) = (near_ties::<T>(stored, COUNT), COUNT * stored.bytes(T::KIND));
            let array = Data::default().add_with::<u8>(bytes, |_| ()).unwrap();
            let origins = Origins { arrays: vec![array], entries: (1..=COUNT as u32).collect(), stored: Some(stored) };
            let (program, mut data) = (emit_update(&origins, T::KIND, false, quarter < 2), Data::default());
            data.collect(origins.entries.iter().copied()).unwrap();
            let y = vec![T::zero(); bytes / size_of::<T>()];
            let case = Case::one_vector(&program, &data, T::zero(), &values, T::zero(), &y);
            let [packed, _] = emulator::emulate_twice(&[case]).remove(0).unwrap();
            let mut kept = vec![T::zero(); COUNT];
            origins.scatter(bytemuck::cast_slice(&packed), false, &mut kept);
            for (value, kept) in values.into_iter().zip(kept) {
                assert_eq!(kept, stored.round(value), "{value:?} to {stored}");
            }
        }
    }
    if emulator::available() {
        for_each_scalar!(test);
    }
}
