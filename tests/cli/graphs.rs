//! Graphs on the command line: `inspect --graph`, and `run --graph` on what `enumerate` prints.

use rand::prelude::*;
use serde_json::{Value, json};

use crate::spmv_tune;

const GRAPH: &str = "input > sort > row-div(lowest=4,highest=64,rate=16) {0: compress > warp-rows(32) > cols16 > constant, \
    1: col-div(hot=8) {0: compress > thread-nnz(2), 1: compress > warp-rows(4)}, \
    2: compress > block-cols(64)} > fused(block=64)";

/// Rows of 150, 20, 20, 0 and then of 1 to 3 ones.
fn lengths() -> Vec<usize> {
    [150, 20, 20, 0].into_iter().chain((0..60).map(|row| 1 + row % 3)).collect()
}

fn matrix() -> String {
    let row = |(row, length)| (0..length).map(move |k| format!("{row} {}\n", 1 + (7 * k + row) % 200));
    let entries: Vec<String> = (1..).zip(lengths()).flat_map(row).collect();
    format!("%%MatrixMarket matrix coordinate pattern general\n64 200 {}\n{}", entries.len(), entries.concat())
}

fn stdout(arguments: &[&str]) -> String {
    let run = spmv_tune().args(arguments).arg("-").write_stdin(matrix()).assert().success();
    String::from_utf8(run.get_output().stdout.clone()).unwrap()
}

#[test]
fn inspect_shows_a_graph_as_a_tree_and_for_graphviz() {
    insta::assert_snapshot!("tree", stdout(&["inspect", "--graph", GRAPH]));
    insta::assert_snapshot!(
        "dot",
        stdout(&["inspect", "--graph", "input > compress > warp-rows(8)", "--format", "dot"])
    );
}

#[test]
fn inspect_does_not_count_entries_in_column_order_as_rows() {
    let tree = stdout(&["inspect", "--graph", "input > compress > block-nnz(99) > col-order(64) > thread-nnz(1)"]);
    assert!(tree.contains("├─ entries 310, padding"), "{tree}");
}

#[test]
fn inspect_prints_the_cuda_of_a_graph() {
    assert!(stdout(&["inspect", "--graph", GRAPH, "--format", "cuda"]).contains("extern \"C\" __global__"));
}

#[test]
fn the_parts_in_inspects_json_hold_every_entry() {
    let inspection: Value = serde_json::from_str(&stdout(&["inspect", "--graph", GRAPH, "--json", "-"])).unwrap();
    let parts = inspection["layout"]["parts"].as_array().unwrap();
    assert_eq!(inspection["matrix"]["nnz"], parts.iter().map(|part| part["entries"].as_u64().unwrap()).sum::<u64>());
    assert_eq!(parts.last().unwrap()["reduction"], json!(["shuffle", "shared memory", "slots"]));
}

#[test]
fn an_invalid_graph_is_refused_by_its_node() {
    let run = spmv_tune().args(["inspect", "-", "--graph", "input > warp-rows(4)"]).assert().code(2).stdout("");
    assert!(
        String::from_utf8_lossy(&run.get_output().stderr).contains("`warp-rows(4)`: after `input` may stand dense,")
    );
}

#[test]
fn a_sample_of_the_enumerated_graphs_gives_the_product() {
    for strategies in ["classic", "cpu"] {
        let all = stdout(&["enumerate", "--strategies", strategies]);
        for graph in all.lines().sample(&mut StdRng::seed_from_u64(1), 12) {
            let y = stdout(&["run", "--device", "cpu", "--graph", graph]);
            assert!(y.lines().map(|sum| sum.parse::<f64>().unwrap() as usize).eq(lengths()), "{graph}");
        }
    }
}
