//! `--vectors` and `--order`, in every command.

use std::fs;

use serde_json::{Value, json};

use super::tune::{Desk, parse, statuses};

const MATRIX: &str = "%%MatrixMarket matrix coordinate real general\n3 2 3\n1 1 2\n3 1 -1\n3 2 0.5\n";

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("s.mtx", MATRIX);
    desk.write("x.txt", "1 2 3\n10 20 30\n");
    desk
}

fn named(file: &Value) -> Value {
    json!([file["schema_version"], file["vectors"], file["order"]])
}

#[test]
fn a_search_checks_and_counts_every_vector() {
    let desk = desk();
    for order in ["row", "column"] {
        let (report, notes) = desk.report(&format!("tune a.mtx --vectors 37 --order {order} --strategies six.json"));
        assert!(!statuses(&report).contains("wrong") && !statuses(&report).contains("failed"), "{notes}");
        assert!(report["speedup"].as_f64().unwrap() > 0.0, "{}", report["baselines_skipped"]);
        assert_eq!(report["variables"]["row_major"], order == "row");
        let [gflops, time_us] = ["gflops", "time_us"].map(|field| report["best"][field].as_f64().unwrap());
        assert_eq!((gflops * time_us * 1e3).round(), 2.0 * 37.0 * report["matrix"]["nnz"].as_f64().unwrap());
        assert!(report["best"]["bytes"].as_u64().unwrap() > 2 * 200 * 37 * 8);
    }
}

#[test]
fn a_wrong_product_of_several_vectors_cannot_win() {
    let desk = desk();
    desk.texts("bench a.mtx --vectors 5 --graph input>compress --device cpu --inject wrong=compress", 1);
}

#[test]
fn a_plan_carries_its_vectors_to_every_command() {
    let desk = desk();
    let (report, _) = desk.report("tune s.mtx --vectors 3 --order column --budget 0 --plan p.json");
    desk.write("report.json", &report.to_string());
    super::assert_fits_schema(&desk.0.path().join("report.json"), "report");
    super::assert_fits_schema(&desk.0.path().join("p.json"), "plan");
    let (again, notes) = desk.report("bench s.mtx --plan p.json");
    assert!(!notes.contains("tuned for"), "{notes}");
    desk.texts("export s.mtx --plan p.json --out kernel", 0);
    for file in [report, again, desk.read("p.json"), desk.read("kernel/export.json")] {
        assert_eq!(named(&file), json!([2, 3, "column"]));
    }
    let [y, _] = desk.texts("run s.mtx --plan p.json --x x.txt --device cpu", 0);
    assert_eq!(y, "2.0 4.0 6.0\n0.0 0.0 0.0\n4.0 8.0 12.0\n");

    let (single, notes) = desk.report("bench s.mtx --plan p.json --vectors 1");
    assert!(notes.contains("tuned for 3 column-major vectors"), "{notes}");
    assert_eq!(named(&single), json!([1, null, null]));

    let [screen, _] = desk.texts("report report.json --html page.html", 0);
    for text in [screen, fs::read_to_string(desk.0.path().join("page.html")).unwrap()] {
        assert!(text.contains("3 column-major vectors"), "{text}");
    }
}

#[test]
fn inspect_the_report_and_the_export_show_the_same_kernel() {
    let desk = desk();
    let options = "a.mtx --graph input>compress --vectors 8";
    let [source, _] = desk.texts(&format!("inspect {options} --format cuda"), 0);
    desk.texts(&format!("export {options} --out kernel"), 0);
    let exported = fs::read_to_string(desk.0.path().join("kernel/kernels/product_vectors.cu")).unwrap();
    assert!(source.trim_end() == exported.trim_end() && exported.contains("ROW_MAJOR = true"));
    assert!(desk.report(&format!("bench {options}")).0["anatomy"]["source"] == exported);
}

#[test]
fn run_gives_the_same_product_in_either_order_and_any_form() {
    let desk = desk();
    for (order, file) in [("row", "y.npy"), ("column", "y.npy"), ("row", "y.mtx"), ("column", "y.txt")] {
        desk.texts(&format!("run s.mtx --device cpu --vectors 3 --order {order} --x x.txt --y {file}"), 0);
        let [back, _] = desk.texts(&format!("run s.mtx --device cpu --vectors 3 --transpose --x {file}"), 0);
        assert_eq!(back, "0.0 0.0 0.0\n2.0 4.0 6.0\n", "{order} {file}");
    }
    assert_eq!(desk.texts("run s.mtx --device cpu --vectors 2", 0)[0], "2.0 2.0\n0.0 0.0\n-0.5 -0.5\n");
}

#[test]
fn a_wrong_number_of_vectors_is_refused() {
    let desk = desk();
    for (line, expected) in [
        ("tune s.mtx --vectors 0", "1..=1024"),
        ("tune s.mtx --vectors 1025", "1..=1024"),
        ("tune s.mtx --vectors 2 --order diagonal", "row, column"),
        ("run s.mtx --x x.txt", "give --vectors"),
        ("run s.mtx --x x.txt --vectors 4", "x.txt:1: the line has 3 numbers"),
        ("run s.mtx --x x.txt --vectors 3 --transpose", "need (3, 3)"),
    ] {
        let [_, error] = desk.texts(&format!("{line} --device cpu"), 2);
        assert!(error.contains(expected), "{line}: {error}");
    }
}

#[test]
fn the_cache_tells_vectors_apart_and_one_has_no_order() {
    let desk = desk();
    let is_cached =
        |options: &str| desk.report(&format!("tune s.mtx --strategies six.json {options}")).0["cached"] == true;
    let options =
        ["--vectors 1", "--order column", "--vectors 2", "--vectors 2 --order column", "--vectors 2 --order row"];
    assert_eq!(options.map(is_cached), [false, true, false, false, true]);
}

#[test]
fn a_strategy_file_sees_the_vectors() {
    let desk = desk();
    desk.space("own.json", "thread-cols({{ n * vectors if row_major else n }})", json!([3]));
    for (options, expected) in [("--vectors 1", "(3)"), ("--vectors 5", "(15)"), ("--vectors 5 --order column", "(3)")]
    {
        let [graphs, _] = desk.texts(&format!("enumerate a.mtx --device cpu --strategies own.json {options}"), 0);
        assert!(graphs.contains(&format!("thread-cols{expected}")), "{options}: {graphs}");
    }
}

#[test]
fn batch_report_and_compare_tell_vectors_apart() {
    let desk = desk();
    let batch = |options: &str| desk.texts(&format!("batch s.mtx --device cpu --budget 0 {options}"), 0)[1].clone();
    batch("--out all/one");
    batch("--out all/four --vectors 4");
    assert!(!batch("--out all/four --vectors 4 --order column").contains("done already"));
    assert!(batch("--out all/four --vectors 4 --order column").contains("done already"));

    let (all, _) = parse(&desk.run("report all --json -"), 0);
    let groups = all["groups"].as_array().unwrap();
    assert_eq!(Vec::from_iter(groups.iter().map(|group| &group["vectors"])), [&json!(4), &Value::Null]);
    let [csv, _] = desk.texts("report all --csv -", 0);
    assert!(csv.contains(",stored,vectors,order,") && csv.contains(",,4,column,") && csv.contains(",,1,,"), "{csv}");
    assert!(desk.texts("compare all/one all/four", 2)[1].contains("4 column-major vectors"));
}
