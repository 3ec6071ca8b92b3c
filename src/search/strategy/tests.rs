//! Strategy files as users write them, right and wrong.

use itertools::Itertools;
use serde_json::{Value, json};

use super::*;
use crate::matrix::Features;
use crate::search::space::Omission;
use crate::search::{Space, Variables};

fn variables(rows: usize, nnz: usize) -> Variables {
    let mean_row = nnz as f64 / rows.max(1) as f64;
    let features = Features { rows, cols: rows, nnz, mean_row, cell: 1, distinct_values: 9, ..Features::default() };
    Variables { features, scalar_bytes: 8, exploit_values: true, ..Variables::default() }
}

fn space(mut file: Value) -> Result<Space, StrategyError> {
    file["schema_version"] = 1.into();
    Space::new(&Strategies { name: "mine.json".into(), text: file.to_string() }, &variables(1000, 5000))
}

fn graphs(space: &Space) -> Vec<String> {
    let middle = |text: String| text["input > compress > ".len()..].split(" > fused").next().unwrap().to_owned();
    space.enumerate().map(|candidate| middle(candidate.unwrap().graph.to_string())).collect()
}

#[test]
fn values_follow_from_the_matrix_and_from_each_other_and_twins_count_once() {
    let space = space(json!({
        "define": {"row": "pow2(mean_row)"},
        "fragments": {"lanes(n)": "thread-nnz({{ n * scale }})"},
        "parameters": {"scale": [1, {"value": 2, "when": "entries < 8"}], "unused": [1, 2]},
        "shapes": [
            {"name": "never", "when": "rows < 10", "graph": "input > compress > thread-row"},
            {"name": "a", "graph": ["input > compress >", "{{ warp }} > {{ lanes(entries) }}"],
             "parameters": {"warp": ["", "warp-rows({{ nnz / 1000 }})"], "entries": [1, 2, "{{ row }}"]}}]
    }));
    let lanes = [1, 2, 4, 8].map(|entries| format!("thread-nnz({entries})"));
    let warps = lanes.iter().map(|lanes| format!("warp-rows(5) > {lanes}")).collect_vec();
    assert_eq!(graphs(&space.unwrap()), [lanes.to_vec(), warps].concat());
}

#[test]
fn the_first_guess_is_the_first_preferred_value_and_a_neighbour_repairs_what_it_rules_out() {
    let space = space(json!({"shapes": [
        {"name": "late", "graph": "input > compress"},
        {"name": "a", "prefer": "nnz > 10", "graph": "input > compress > warp-rows({{ r }}) > thread-cols({{ c }})", "parameters": {
            "r": [1, {"value": 2, "prefer": "rows < 5"}, {"value": 4, "prefer": true}, {"value": 8, "prefer": true}],
            "c": [3, {"value": 5, "when": "r == 4", "prefer": true}]}}]}))
    .unwrap();
    let guess = space.first_guess(0).unwrap().point;
    assert_eq!(guess.choices, [2, 1]);
    let neighbour = space.vary(&guess, &[(0, 3)]).unwrap().point;
    assert_eq!(neighbour.choices, [3, 0]);
    assert!(space.vary(&neighbour, &[(1, 1)]).is_none());
    assert_eq!(space.follow(&space.recipe(&neighbour)).unwrap().point, neighbour);
}

#[test]
fn a_space_of_a_trillion_graphs_starts_at_once() {
    let many = (1..=1000).collect_vec();
    let graph = "input > sort(step={{ a }},window={{ b }}) > compress > block-rows({{ c }}) > thread-nnz({{ d }})";
    let shape = json!({"name": "vast", "graph": graph, "parameters": {"a": many, "b": many, "c": many, "d": many}});
    assert_eq!(space(json!({"shapes": [shape]})).unwrap().enumerate().take(3).flatten().count(), 3);
}

#[test]
fn a_mistake_is_named_with_its_field() {
    let shape =
        |graph: &str, parameters: Value| json!({"shapes": [{"name": "a", "graph": graph, "parameters": parameters}]});
    let rows = "input > compress > warp-rows({{ r }})";
    let mistakes = [
        (json!({"shapes": []}), "shapes: list at least one shape"),
        (json!({"shape": []}), "unknown field `shape`"),
        (shape(rows, json!({"r": 4})), "shapes[0].parameters.r: invalid type"),
        (shape(rows, json!({"r": []})), "shapes[0].parameters.r: list at least one value"),
        (shape(rows, json!({"r": [1, {"value": 2, "if": true}]})), "shapes[0].parameters.r[1]: expected a number"),
        (shape(rows, json!({"r": [{"value": 2, "when": "nzz > 1"}]})), "r[0].when: `nzz` is not defined"),
        (shape(rows, json!({"r": [{"value": 2, "when": "{{ nnz }}"}]})), "r[0].when: write this expression without"),
        (shape(rows, json!({"r": ["{{ 1 + }}"]})), "shapes[0].parameters.r[0]: syntax error"),
        (shape(rows, json!({"r": ["{{ r }}"]})), "`r` needs itself"),
        (shape(rows, json!({"r": [1], "s": [1]})), "parameters.s: the graph does not use this parameter"),
        (shape("input > compress > warp-row(4)", json!({})), "shapes[0].graph: `warp-row(4)`"),
    ];
    for (file, expected) in mistakes {
        let message = space(file).unwrap_err().to_string();
        assert!(message.contains("mine.json") && message.contains(expected), "{message}\nlacks\n{expected}");
    }
}

fn one_shape(graph: &str) -> Value {
    json!({"shapes": [{"name": "a", "graph": format!("input > compress > {graph}")}]})
}

/// A test's thread has 2 MiB of stack, as the threads of a search have.
#[test]
fn a_chain_of_operators_fits_the_stack_up_to_the_limit_and_is_refused_past_it() {
    let chains: [fn(usize) -> String; 8] = [
        |n| format!("{{{{ rows{} }}}}", "+0".repeat(n)),
        |n| format!("{{{{ {}1 }}}}", "-".repeat(n)),
        |n| format!("{{{{ 1 if {}0 else 1 }}}}", "not ".repeat(n)),
        |n| format!("{{{{ 1{} }}}}", "|abs".repeat(n)),
        |n| format!("{{{{ 1{} }}}}", " or 1".repeat(n)),
        |n| format!("{{{{ {}1 }}}}", "2 if 0 else ".repeat(n)),
        |n| format!("{{{{ '1'{} }}}}", "[0]".repeat(n)),
        |n| format!("{{% if 0 %}}{}{{% else %}}1{{% endif %}}", "{% elif 0 %}".repeat(n / 3)),
    ];
    for chain in chains {
        let tried = |length| space(one_shape(&format!("warp-rows({})", chain(length)))).map_err(|why| why.to_string());
        if let Err(message) = tried(limits::MAX_OPERATORS - 10) {
            assert!(!message.contains("operators and brackets"), "{message}");
        }
        assert!(tried(50_000).unwrap_err().contains("500 operators"), "{}", chain(3));
    }
}

#[test]
fn a_file_past_a_limit_is_refused_with_that_limit() {
    let shapes = |count| (0..count).map(|n| json!({"name": format!("{n}"), "graph": "input > compress"})).collect_vec();
    let with = |field: &str, value: Value| {
        let mut file = one_shape("warp-rows({{ d0 }})");
        file[field] = value;
        file
    };
    let chain = |length: usize| {
        let links = (1..length).map(|n| (format!("d{}", n - 1), format!("d{n}")));
        with("define", links.chain([(format!("d{}", length - 1), "1".into())]).collect())
    };
    let macros = (0..300).map(|n| (format!("f{n}(x)"), "1")).collect();
    let mut repeated = with("parameters", json!({"d0": vec!["{{ long(1) }}"; 100]}));
    repeated["fragments"] = json!({"long(x)": " ".repeat(100_000)});
    let slow = "{% for n in range(15000) %}{% endfor %}1";
    let refusals = [
        (json!({"shapes": shapes(100_000)}), "larger than 1 MiB"),
        (json!({"shapes": shapes(257)}), "at most 256 shapes"),
        (chain(257), "may use 256 definitions"),
        (with("fragments", macros), "256 fragments with arguments"),
        (with("parameters", json!({"d0": vec![1; 10_001]})), "10000 values"),
        (repeated, "over 4 MiB"),
        (with("parameters", json!({"d0": vec![slow; 1000]})), "5000000 steps"),
    ];
    for (file, expected) in refusals {
        let message = space(file).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}\nlacks\n{expected}");
    }
    assert!(space(chain(256)).is_ok() && space(json!({"shapes": shapes(256)})).is_ok());
}

#[test]
fn an_enumeration_gives_up_on_a_trillion_combinations_that_make_one_graph() {
    let names = (0..12).map(|n| format!("p{n}")).collect_vec();
    let mut file = one_shape(&format!("warp-rows({{{{ 1 + 0 * ({}) }}}})", names.join(" + ")));
    file["parameters"] = names.into_iter().map(|name| (name, (0..10).collect_vec())).collect();
    let found = space(file).unwrap().enumerate().collect_vec();
    assert!(matches!(found[..], [Ok(_), Err(Omission::GaveUp(_))]), "{found:?}");
}

#[test]
fn a_copy_of_a_built_in_file_is_within_the_limits() {
    for (name, text) in BUILT_IN {
        let copy = Strategies { name: "mine.json".into(), text: (*text).into() };
        assert_eq!(Space::new(&copy, &variables(5000, 90_000)).unwrap().errors().next(), None, "{name}");
    }
}

#[test]
fn a_name_of_the_file_hides_a_variable() {
    let shape =
        json!({"name": "a", "graph": "input > compress > warp-rows({{ rows }})", "parameters": {"rows": [2, 4]}});
    assert_eq!(graphs(&space(json!({"shapes": [shape]})).unwrap()), ["warp-rows(2)", "warp-rows(4)"]);
}

#[test]
fn graphs_that_depend_on_values_are_left_out_when_they_may_not() {
    let shape =
        json!({"name": "a", "graph": "input > compress > thread-row > {{ v }}", "parameters": {"v": ["narrow", ""]}});
    let text = json!({"schema_version": 1, "shapes": [shape]}).to_string();
    let variables = Variables { exploit_values: false, ..variables(10, 10) };
    let space = Space::new(&Strategies { name: "mine.json".into(), text }, &variables).unwrap();
    assert_eq!(graphs(&space), ["thread-row"]);
    assert_eq!(space.first_guess(0).unwrap().point.choices, [1]);
}

#[test]
fn every_built_in_shape_has_a_first_guess_and_valid_graphs_on_matrices_of_any_size() {
    for ((name, _), (rows, nnz)) in
        BUILT_IN.iter().cartesian_product([(0, 0), (1, 1), (5000, 90_000), (1 << 30, 1 << 33)])
    {
        let space = Space::new(&Strategies::built_in(name).unwrap(), &variables(rows, nnz)).unwrap();
        assert!(space.shapes() > 0, "{name} has no shape for {nnz} entries");
        for shape in 0..space.shapes() {
            assert!(space.first_guess(shape).is_some(), "{name}: shape {shape} has no first guess for {nnz} entries");
        }
        assert_eq!(space.enumerate().take(100).find_map(Result::err), None, "{name} on {nnz} entries");
    }
}

#[test]
fn the_classic_space_uses_every_classic_node_and_no_other() {
    let space = Space::new(&Strategies::built_in("classic").unwrap(), &variables(5000, 90_000)).unwrap();
    let graphs = space.enumerate().map(|candidate| candidate.unwrap().graph.to_string()).collect_vec();
    assert!((500..3000).contains(&graphs.len()), "{} graphs", graphs.len());
    let nodes = graphs.iter().flat_map(|graph| graph.split(' ')).filter_map(|word| word.split(['(', ',', '}']).next());
    let nodes = nodes.filter(|node| node.starts_with(char::is_alphabetic)).unique().sorted().join(" ");
    let classic = "block-cols block-nnz block-rows col-div compress fused input pad queue row-div sort streams \
                   thread-cols thread-nnz thread-row warp-cols warp-rows";
    assert_eq!(nodes, classic);
}

#[test]
fn the_manual_has_a_working_example_and_names_every_variable() {
    let manual = include_str!("../../../docs/strategies.md");
    let text = manual.split("```json").nth(1).unwrap().split("```").next().unwrap().to_owned();
    let mut variables = variables(1000, 5000);
    variables.features.longest_row = 100;
    let space = Space::new(&Strategies { name: "example".into(), text }, &variables).unwrap();
    assert_eq!(space.enumerate().flatten().count(), 3 * 2 * (3 + 1));
    assert_eq!(Variables::names().iter().find(|name| !manual.contains(&format!("`{name}`"))), None);
}
