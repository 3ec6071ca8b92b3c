//! `--stored`, in every command.

use serde_json::json;

use super::tune::{Desk, parse};

/// `f16` holds the second value, rounds the first to 2048, and makes the third zero.
const MATRIX: &str = "%%MatrixMarket matrix coordinate real general\n2 3 3\n1 1 2049\n1 3 0.5\n2 2 1e-9\n";

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("r.mtx", MATRIX);
    desk
}

#[test]
fn a_plan_carries_the_stored_type_to_every_command() {
    let desk = desk();
    let (report, _) = desk.report("tune r.mtx --stored f16 --values changing --budget 0 --plan p.json");
    assert_eq!(report["rounding"], json!({"max_absolute": 1.0, "max_relative": 1.0, "zeroed": 1}));
    assert_eq!(report["variables"]["stored_bytes"], 2);
    desk.write("report.json", &report.to_string());
    super::assert_fits_schema(&desk.0.path().join("report.json"), "report");
    let (again, notes) = desk.report("bench r.mtx --plan p.json");
    assert!(!notes.contains("tuned for"), "{notes}");
    desk.texts("export r.mtx --plan p.json --out kernel", 0);
    for file in [report, again, desk.read("p.json"), desk.read("kernel/export.json")] {
        assert_eq!(json!([file["schema_version"], file["stored"]]), json!([2, "f16"]));
    }

    let [y, notes] = desk.texts("run r.mtx --plan p.json --device cpu", 0);
    assert_eq!(Vec::from_iter(y.lines().map(|line| line.parse::<f64>().unwrap())), [2048.5, 0.0]);
    assert!(notes.contains("stored as f16") && notes.contains("1 became zero"), "{notes}");
}

#[test]
fn the_layout_is_smaller_by_the_bytes_that_are_saved() {
    let desk = desk();
    let bytes = |options: &str| {
        let (found, _) = parse(&desk.run(&format!("inspect r.mtx --graph input>compress --json -{options}")), 0);
        found["layout"]["bytes"].as_u64().unwrap()
    };
    let (wide, single, half) = (bytes(""), bytes(" --stored f32"), bytes(" --stored bf16"));
    assert!(wide > single && wide - single == 2 * (single - half), "{wide} {single} {half}");
}

#[test]
fn the_cache_tells_stored_types_apart_and_f32_under_f32_is_none() {
    let desk = desk();
    let tune = |options: &str| {
        let (report, _) =
            desk.report(&format!("tune r.mtx --values changing --strategies six.json --precision f32{options}"));
        json!([report["cached"], report["schema_version"], report.get("stored").is_some()])
    };
    assert_eq!(tune(""), json!([false, 1, false]));
    assert_eq!(tune(" --stored f32"), json!([true, 1, false]));
    assert_eq!(tune(" --stored f16"), json!([false, 2, true]));
    assert_eq!(tune(" --stored bf16"), json!([false, 2, true]));
    assert_eq!(tune(" --stored f16"), json!([true, 2, true]));
}

#[test]
fn batch_report_and_compare_tell_it_apart() {
    let desk = desk();
    let batch = |options: &str| desk.texts(&format!("batch r.mtx --device cpu --budget 0 {options}"), 0)[1].clone();
    batch("--out all/plain");
    batch("--out all/half");
    assert!(!batch("--out all/half --stored f16").contains("done already"));
    assert!(batch("--out all/half --stored f16").contains("done already"));

    let (all, _) = parse(&desk.run("report all --json -"), 0);
    assert_eq!(json!([all["groups"][0]["stored"], all["matrices"][0]["stored"]]), json!(["f16", "f16"]));
    assert_eq!(all["groups"][1].as_object().unwrap().get("stored"), None);
    assert!(desk.texts("compare all/plain all/half", 2)[1].contains("stored as f16"));
}

#[test]
fn a_value_that_would_overflow_is_refused_with_its_place_in_the_file() {
    let desk = desk();
    desk.write("big.mtx", &MATRIX.replace("0.5", "7e4"));
    for command in ["tune --device cpu", "tune --device cpu --transpose", "run --device cpu --transpose", "inspect"] {
        let [_, error] = desk.texts(&format!("{command} big.mtx --stored f16"), 2);
        assert!(error.contains("row 1, column 3") && error.contains("7e4"), "{error}");
    }
}
