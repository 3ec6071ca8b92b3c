use itertools::Itertools;

use super::*;

const EVERY_KIND: &str = "input > dense(3) > sort(step=1,window=8192) > row-div(lowest=9,highest=257,rate=2) \
    {0: compress > warp-rows(32) > diagonals(fill=80) > cols16 > dictionary > even-steps, \
    1: compress > thread-nnz(4,strided,whole), 6: compress > block-cols(4096)} \
    > fused(block=256,unroll=4,grid=264,resident=2,load=stream,join=atomics,tiles=morton)";

fn canonical(text: &str) -> String {
    text.parse::<Graph>().unwrap().to_string()
}

#[test]
fn canonical_text_prints_as_it_was_written() {
    assert_eq!(canonical(EVERY_KIND), EVERY_KIND);
}

#[test]
fn blanks_are_free_and_omitted_arguments_take_defaults() {
    assert_eq!(
        canonical(
            " input>sort >col-div ( hot = 9 ){0:compress>row-div(highest=4,lowest=2){0:plain,\n2:diagonals()}}>queue\r\n"
        ),
        "input > sort(step=1) > col-div(hot=9,stripes=1) {0: compress > row-div(lowest=2,highest=4,rate=2) \
         {0: plain, 2: diagonals(fill=80)}} > queue(block=256,unroll=4,grid=256)"
    );
    assert_eq!(canonical("input > compress"), "input > compress > fused(block=256,unroll=4)");
}

#[test]
fn every_graph_parses_back_from_its_text_and_its_json() {
    for graph in (0..500).map(Graph::random).chain([Graph::default()]) {
        assert_eq!(graph.to_string().parse(), Ok(graph.clone()));
        assert_eq!(serde_json::to_value(&graph).unwrap(), graph.to_string());
        assert_eq!(serde_json::from_value::<Graph>(graph.to_string().into()).unwrap(), graph);
    }
}

#[test]
fn a_text_that_lost_a_character_is_refused_or_is_a_graph() {
    for lost in 0..EVERY_KIND.len() {
        for text in [EVERY_KIND[..lost].to_owned(), format!("{}{}", &EVERY_KIND[..lost], &EVERY_KIND[lost + 1..])] {
            if let Ok(graph) = text.parse::<Graph>() {
                assert_eq!(graph.to_string().parse(), Ok(graph));
            }
        }
    }
}

#[test]
fn classes_start_at_zero_the_powers_and_the_highest() {
    assert_eq!(Classes { lowest: 2, highest: 20, rate: 4 }.least_lengths(), [0, 2, 8, 20]);
    assert_eq!(Classes { lowest: 5, highest: 5, rate: 2 }.least_lengths(), [0, 5]);
    assert_eq!(Classes { lowest: 1 << 30, highest: (1 << 31) - 1, rate: 8 }.least_lengths().len(), 3);
}

#[test]
fn a_refusal_names_the_node_and_what_may_stand_there() {
    let after_input = [
        "→ compress",
        "",
        "> warp-rows(32)",
        "> sort",
        "> dense(9) > compress",
        "> sort(stpe=2) > compress",
        "> sort(step=1,step=2) > compress",
        "> sort(window=0) > compress",
        "> row-div(lowest=4) {0: compress}",
        "> row-div(lowest=4,highest=2) {0: compress}",
        "> row-div(lowest=2,highest=4,rate=1) {0: compress}",
        "> row-div(lowest=2,highest=4)",
        "> row-div(lowest=2,highest=4) {1: compress}",
        "> row-div(lowest=2,highest=4) {0: compress, 3: compress}",
        "> row-div(lowest=2,highest=4) {0: compress > fused}",
        "> col-div(width=4,hot=2) {0: compress}",
        "> col-div(width=4) {0: compress, 1: compress}",
        "> col-div(width=4) {0: compress",
        "> compress(1)",
        "> compress {0: plain}",
        "> compress > stage-x(8)",
        "> compress > warp-rows",
        "> compress > warp-rows(-1)",
        "> compress > warp-rows(3)",
        "> compress > block-rows(2147483648)",
        "> compress > block-rows(8) > stage-x(65536)",
        "> compress > block-rows(8) > col-order(8)",
        "> compress > block-cols(8) > warp-rows(1)",
        "> compress > block-cols(8) > diagonals",
        "> compress > warp-cols(8) > thread-row",
        "> compress > thread-nnz(1025)",
        "> compress > thread-row > warp-rows(4)",
        "> compress > bitmap",
        "> compress > diagonals(fill=101)",
        "> compress > cols8 > cols16 > cols8",
        "> compress > fused(block=48)",
        "> compress > fused(load=fast)",
        "> compress > streams(grid=2)",
        "> compress > fused > fused",
    ];
    let refusal = |rest: &&str| format!("input {rest}\n    {}", format!("input {rest}").parse::<Graph>().unwrap_err());
    insta::assert_snapshot!(after_input.iter().map(refusal).join("\n"));
}

#[test]
fn too_many_branches_and_too_deep_a_nest_are_refused() {
    let nest = |depth| format!("input > {}compress{}", "col-div(width=4) {0: ".repeat(depth), "}".repeat(depth));
    assert!(nest(8).parse::<Graph>().is_ok());
    assert!(nest(100_000).parse::<Graph>().unwrap_err().to_string().contains("at most 8 deep"));

    let fan = |count, branch: &str| {
        let branches = (0..count).map(|key| format!("{key}: {branch}")).join(", ");
        format!("row-div(lowest=1,highest=1000000) {{{branches}}}")
    };
    let parse = |count| format!("input > {}", fan(count, &fan(16, "compress"))).parse::<Graph>();
    assert!(parse(16).is_ok());
    assert_eq!(parse(17).unwrap_err().to_string(), "the graph has 272 branches; the most is 256");
}

#[test]
fn the_branches_that_no_row_takes_are_not_described() {
    let graph = "input > row-div(lowest=4,highest=64) {0: compress > block-rows(64) > row-div(lowest=2,highest=2) \
        {0: thread-row, 1: warp-rows(8) > cols8}, 2: compress > warp-cols(64) > cols16}";
    let graph: Graph = graph.parse().unwrap();
    assert_eq!(graph.describe_along(&[vec![1, 0]]), "It gives a row one lane, and runs as one kernel.");
    assert_eq!(
        graph.describe_along(&[vec![4]]),
        "It cuts long rows across warps, stores 16-bit column indices, and runs as one kernel."
    );
    assert_eq!(graph.describe_along(&[vec![0, 0], vec![0, 1], vec![2]]), graph.describe());
}

#[test]
fn a_graph_says_what_it_does_and_whether_it_uses_values() {
    assert_eq!(
        Graph::default().describe(),
        "It sorts rows by length, gives a row 1 to 32 lanes by its length, cuts long rows across warps, \
         and runs as one kernel."
    );
    assert!(!Graph::default().uses_values());
    assert!(EVERY_KIND.parse::<Graph>().unwrap().uses_values());
}
