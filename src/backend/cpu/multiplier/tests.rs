//! Every graph gives the exact product on every instruction set that this processor has.

use super::*;
use crate::graph::Graph;
use crate::testing::samples::{Sample, for_each_scalar, seeds};

fn assert_right<T: Scalar>(samples: impl Iterator<Item = Sample<T>>) {
    let pool = Pool::new(3).unwrap();
    for (number, sample) in samples.enumerate() {
        let layout = Arc::new(sample.layout.clone());
        for (isa, turn) in Isa::available().zip(number..) {
            let mut multiplier =
                Multiplier::new(Arc::clone(&layout), &sample.graph.schedule, 1 + turn % 3, isa).unwrap();
            for _ in 0..2 {
                let mut y = sample.y.clone();
                let Sample { alpha, beta, ref x, .. } = sample;
                multiplier.multiply(&pool, Operands { vectors: Vectors::ONE, alpha, x, beta, y: &mut y });
                sample.assert_is_product(&y);
            }
        }
    }
}

#[test]
fn a_random_graph_gives_the_product() {
    fn test<T: Scalar>(quarter: u64) {
        assert_right(Sample::<T>::random(seeds(288), quarter));
    }
    for_each_scalar!(test);
}

#[test]
fn a_named_format_gives_the_product() {
    assert_right(Sample::<f64>::named(0..12));
}

#[test]
fn every_simd_loop_gives_the_product() {
    fn test<T: Scalar>(quarter: u64) {
        let cols = ["", "> cols16", "> cols8", "> diagonals(fill=1)"];
        let vals = ["", "> constant", "> dictionary", "> narrow"];
        let bodies = ["compress", "dense(2) > compress", "dense(3) > compress", "compress > thread-nnz(3)"];
        let texts =
            itertools::iproduct!(bodies, cols, vals).map(|(body, cols, vals)| format!("input > {body} {cols} {vals}"));
        let graphs = texts.filter_map(|text| text.parse::<Graph>().ok());
        assert_right(graphs.map(|graph| Sample::<T>::new(graph, 5 + 24 * quarter)));
    }
    for_each_scalar!(test);
}

#[test]
fn new_values_give_the_new_product() {
    let pool = Pool::new(2).unwrap();
    for mut sample in Sample::<f64>::named(0..2).filter(|sample| !sample.graph.uses_values()) {
        let Sample { graph, layout, matrix, .. } = &mut sample;
        let origins = Origins::new(graph, &layout.outline, matrix.pattern(), false).unwrap();
        let mut multiplier = Multiplier::new(Arc::new(layout.clone()), &graph.schedule, 2, Isa::best()).unwrap();
        matrix.values_mut().reverse();
        multiplier.set_values(&pool, &origins, matrix.values(), false);
        let mut y = sample.y.clone();
        let Sample { alpha, beta, ref x, .. } = sample;
        multiplier.multiply(&pool, Operands { vectors: Vectors::ONE, alpha, x, beta, y: &mut y });
        sample.assert_is_product(&y);
    }
}

#[test]
fn stored_values_give_the_product() {
    fn test<T: Scalar>(quarter: u64) {
        assert_right(Sample::<T>::random_stored(seeds(144), quarter));
        let named = Sample::<T>::named([13 + quarter].into_iter());
        assert_right(named.zip(Sample::<T>::stored_types().cycle()).map(|(sample, stored)| sample.rounded_to(stored)));
    }
    for_each_scalar!(test);
}
