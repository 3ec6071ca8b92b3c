use itertools::iproduct;

use super::model::Node;
use super::*;
use crate::matrix::{Features, Order, Vectors};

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
fn every_matrix_gets_a_graph_of_its_menu() {
    for (kind, vectors, _) in menus() {
        for variables in matrices(vectors) {
            let menu = Menu::new(kind, &variables);
            let best = menu.best_first().next().unwrap();
            assert!(menu.choices().iter().any(|(_, graph)| *graph == best), "{best} for {variables:?}");
        }
    }
}

#[test]
fn every_choice_for_one_vector_has_a_kernel_that_is_compiled_at_first_use() {
    let kernels = kernels();
    for variables in matrices(Vectors::ONE) {
        for (_, graph) in Menu::new(DeviceKind::Cuda, &variables).choices() {
            assert!(kernels.iter().any(|it| (it.dense, it.schedule) == (graph.dense, graph.schedule)), "{graph}");
        }
    }
}

/// A menu that was edited without training its model again would otherwise fall back on its rules unnoticed.
#[test]
fn every_model_asks_about_its_own_inputs_and_names_choices_of_its_menu() {
    for (_, _, Predictor { strategies, model }) in menus() {
        let is_offered = |recipe: &Recipe| {
            let shape = strategies.shapes.iter().find(|shape| shape.name == recipe.shape).unwrap();
            shape.parameters().count() == recipe.parameters.len()
                && shape
                    .parameters()
                    .all(|(name, choices)| choices.iter().any(|it| it.label == recipe.parameters[name]))
        };
        let mut nodes = vec![&model.tree];
        while let Some(node) = nodes.pop() {
            match node {
                Node::Ranking(ranking) => assert_eq!(ranking.iter().find(|recipe| !is_offered(recipe)), None),
                Node::Question { input, then, otherwise, .. } => {
                    assert!(model.inputs.contains_key(input), "{input}");
                    nodes.extend([&**then, &**otherwise]);
                }
            }
        }
    }
}

#[test]
fn a_tree_is_followed_by_sizes_relative_to_the_device() {
    let model = Model::parse(
        r#"{"schema_version": 1, "inputs": {"work": "nnz / multiprocessors"},
            "tree": {"if": "work", "below": 2.5, "then": ["a; lane=2; kernel=block=64", "b"], "else": ["c"]}}"#,
    );
    let model = model.unwrap();
    let ranking = |multiprocessors| {
        let mut variables = Variables { features: Features { nnz: 10, ..Features::default() }, ..Variables::default() };
        variables.limits.multiprocessors = multiprocessors;
        model.ranking(&variables).iter().join(" | ")
    };
    assert_eq!([ranking(5), ranking(4)], ["a; lane=2; kernel=block=64 | b", "c"]);
}
