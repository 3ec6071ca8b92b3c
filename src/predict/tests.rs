use std::collections::HashSet;

use itertools::iproduct;

use super::model::settings_of;
use super::*;
use crate::codegen::precompiled_sources;
use crate::matrix::{Features, Order, ScalarKind, Vectors};

/// Each device with each number of vectors that has a menu of its own.
fn menus() -> [(DeviceKind, Vectors, &'static Predictor); 4] {
    let several = Vectors::new(8, Order::Row);
    [
        (DeviceKind::Cuda, Vectors::ONE, &GPU),
        (DeviceKind::Cuda, several, &GPU_VECTORS),
        (DeviceKind::Cpu, Vectors::ONE, &CPU),
        (DeviceKind::Cpu, several, &CPU),
    ]
}

/// Matrices from the empty to the huge, each as a regular mesh and as a graph with long rows.
fn matrices(vectors: Vectors) -> impl Iterator<Item = Variables> {
    let sizes =
        [(0, 0), (1, 1), (5000, 90_000), (40, 1 << 20), (1 << 20, 1 << 22), (1 << 18, 1 << 26), (1 << 30, 1 << 33)];
    iproduct!(sizes, [1, 2, 3]).map(move |((rows, nnz), cell): ((usize, usize), usize)| {
        let mean_row = nnz as f64 / rows.max(1) as f64;
        let size = Features { rows, cols: rows.max(2 * mean_row as usize), nnz, mean_row, cell, ..Features::default() };
        let features = match cell {
            1 => Features { longest_row: size.cols, row_spread: 5.0, slice_fill: 0.2, stretches: 99.0, ..size },
            _ => Features { longest_row: mean_row as usize, slice_fill: 1.0, diagonal_fill: 0.9, ..size },
        };
        Variables { features, scalar_bytes: 8, ..Variables::default() }.with_vectors(vectors)
    })
}

#[test]
fn every_matrix_is_offered_choices_and_each_gives_a_graph() {
    for (kind, vectors, _) in menus() {
        for variables in matrices(vectors) {
            let menu = Menu::new(kind, &variables);
            assert!(!menu.ranking.is_empty(), "{variables:?}");
            assert_eq!(menu.choices().count(), menu.ranking.len(), "{variables:?}");
        }
    }
}

#[test]
fn every_choice_for_one_vector_has_a_kernel_that_is_compiled_at_first_use() {
    let (known, mut seen) = (precompiled_sources(ScalarKind::F64, None, &kernels()), HashSet::new());
    for variables in matrices(Vectors::ONE) {
        for (_, graph) in Menu::new(DeviceKind::Cuda, &variables).choices() {
            let sources = |graph: &Graph| precompiled_sources(ScalarKind::F64, None, std::slice::from_ref(graph));
            if seen.insert((graph.dense, graph.schedule)) {
                assert!(sources(&graph).iter().all(|source| known.contains(source)), "{graph}");
            }
        }
    }
}

/// A menu that was edited without training its model again would otherwise go unnoticed.
#[test]
fn every_rule_names_a_shape_and_settings_of_its_menu() {
    for (_, _, Predictor { strategies, model }) in menus() {
        let mut settings = Vec::new();
        for (name, values) in strategies.shapes.iter().flat_map(|shape| shape.parameters()) {
            settings.extend(values.iter().flat_map(|value| settings_of(&choice("", name, &value.label))));
        }
        for rule in &model.rules {
            assert!(rule.shape.iter().all(|name| strategies.shapes.iter().any(|shape| shape.name == *name)));
            assert_eq!(rule.settings.iter().find(|setting| !settings.contains(setting)), None);
        }
    }
}

fn choice(shape: &str, parameter: &str, value: &str) -> Recipe {
    Recipe { shape: shape.into(), parameters: [(parameter.into(), value.into())].into() }
}

#[test]
fn the_rules_that_hold_add_up_by_sizes_relative_to_the_device() {
    let model = Model::parse(
        r#"{"schema_version": 1, "inputs": {"work": "nnz / multiprocessors"}, "rules": [
            {"shape": "a", "score": 1},
            {"settings": ["unroll=4", "unroll=8"], "if": "work < 2.5 and work >= 1", "score": 2},
            {"shape": "b", "settings": ["unroll=2"], "score": -0.5}]}"#,
    );
    let model = model.unwrap();
    let ranking = |multiprocessors| {
        let mut variables = Variables { features: Features { nnz: 10, ..Features::default() }, ..Variables::default() };
        variables.limits.multiprocessors = multiprocessors;
        let choices = [("b", "x,unroll=2"), ("b", "x,unroll=4"), ("a", "x,unroll=2")];
        model.ranked(choices.map(|(shape, kernel)| choice(shape, "k", kernel)).into(), &variables).iter().join(" | ")
    };
    assert_eq!(ranking(5), "b; k=x,unroll=4 | a; k=x,unroll=2 | b; k=x,unroll=2");
    assert_eq!(ranking(4), "a; k=x,unroll=2 | b; k=x,unroll=4 | b; k=x,unroll=2");
}
