//! `predict`, and the times that its models are trained on.

use serde_json::{Value, json};

use crate::assert_fits_schema;
use crate::tune::{Desk, candidates};

fn predict(desk: &Desk, options: &str) -> Value {
    let line = format!("predict a.mtx --device cpu --json - {options}");
    serde_json::from_str(&desk.texts(line.trim_end(), 0)[0]).unwrap()
}

#[test]
fn a_prediction_says_what_it_is_even_after_it_was_timed_and_is_not_cached() {
    let desk = Desk::new();
    let [screen, _] = desk.texts("predict a.mtx --device cpu --plan p.json", 0);
    let plan = desk.read("p.json");
    assert!(screen.starts_with("A prediction") && screen.contains(&plan["graph"].as_str().unwrap()[..40]), "{screen}");
    assert_eq!((&plan["predicted"], &plan["schema_version"]), (&json!(true), &json!(2)));
    assert_fits_schema(&desk.0.path().join("p.json"), "plan");
    assert_eq!(desk.report("bench a.mtx --plan p.json").0["plan"], plan);
    let (searched, _) = desk.report("tune a.mtx --budget 0s");
    assert_eq!((&searched["cached"], &searched["plan"]["predicted"]), (&json!(false), &Value::Null));
}

#[test]
fn a_cached_winner_takes_the_place_of_the_prediction_for_its_own_options_only() {
    let desk = Desk::new();
    let (searched, _) = desk.report("tune a.mtx --strategies six.json");
    assert_eq!(predict(&desk, ""), searched["plan"]);
    for other in ["--no-cache", "--precision f32", "--vectors 4", "--values changing", "--transpose", "--stored f16"] {
        assert_eq!(predict(&desk, other)["predicted"], true, "{other}");
    }
}

#[test]
fn a_real_winner_is_not_taken_for_a_complex_matrix_of_its_pattern() {
    let desk = Desk::new();
    desk.write("a.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 1\n2 1 2\n");
    let (searched, _) = desk.report("tune a.mtx --values changing --budget 0s");
    assert_eq!(predict(&desk, "--values changing"), searched["plan"]);
    desk.write("a.mtx", "%%MatrixMarket matrix coordinate complex general\n2 2 2\n1 1 1 3\n2 1 2 4\n");
    assert_eq!(predict(&desk, "--values changing")["predicted"], true);
}

#[test]
fn a_predicted_plan_holds_its_options_and_passes_the_check() {
    let desk = Desk::new();
    let plan = predict(&desk, "--plan p.json --vectors 3 --order column --stored f16 --transpose --deterministic");
    let options = ["vectors", "order", "stored", "transpose", "deterministic"].map(|name| plan[name].clone());
    assert_eq!(json!(options), json!([3, "column", "f16", true, true]));
    let (report, notes) = desk.report("bench a.mtx --plan p.json");
    assert!(report["best"]["graph"] == plan["graph"] && !notes.contains("predicted for"), "{notes}");
}

#[test]
fn the_search_tries_the_prediction_unless_it_was_given_other_strategies() {
    let desk = Desk::new();
    let predicted = predict(&desk, "")["graph"].clone();
    let tries = |line| candidates(&desk.report(line).0).iter().any(|trial| trial["graph"] == predicted);
    assert!(tries("tune a.mtx --budget 5s --no-cache"));
    assert!(!tries("tune a.mtx --strategies six.json --no-cache"));
}

#[test]
fn the_menu_is_timed_with_a_baseline() {
    let [line, _] = Desk::new().texts("time-menu a.mtx --device cpu --baseline sprs --first-guess", 0);
    let line: Value = serde_json::from_str(&line).unwrap();
    for name in ["baseline", "first guess", "slices; window=1024; long=16"] {
        assert!(line["times_us"][name].as_f64().unwrap() > 0.0, "{name} in {line}");
    }
}
