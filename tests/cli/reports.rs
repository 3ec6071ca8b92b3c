//! `compare` and `report`, mostly on edited copies of a stored report.

use std::fs;
use std::process::Command;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::batch::texts;
use crate::tune::{Desk, parse};
use crate::{assert_fits_schema, skip};

const AWKWARD: [&str; 4] = ["<script>x</script>", "=1+1", "a,\"b\"", "x|*y*"];

/// Stores a report whose baseline takes 30 µs, after setting each field that a JSON pointer names.
fn store(desk: &Desk, name: &str, time_us: f64, edits: &[(&str, Value)]) {
    let mut report: Value = serde_json::from_str(include_str!("../formats/report-1.json")).unwrap();
    report["baselines"] = json!([{"name": "csr", "time_us": 30.0, "spread": 0.0}]);
    let plain = [("/best/time_us", json!(time_us)), ("/best/spread", json!(0.0)), ("/best/uses_values", json!(false))];
    for (field, value) in plain.iter().chain(edits) {
        *report.pointer_mut(field).unwrap() = value.clone();
    }
    let file = desk.0.path().join(format!("{name}.json"));
    fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, report.to_string())).unwrap();
}

fn column(table: &Value, field: &str) -> String {
    table["matrices"].as_array().unwrap().iter().map(|row| row[field].to_string().replace('"', "")).join(" ")
}

#[test]
fn a_matrix_is_slower_only_past_both_the_threshold_and_the_noise() {
    let desk = Desk::new();
    store(&desk, "old", 10.0, &[]);
    let cases = [
        (10.4, 0.0, "5%", "same"),
        (12.0, 0.01, "5%", "slower"),
        (12.0, 0.5, "5%", "same"),
        (12.0, 0.0, "25", "same"),
        (8.0, 0.0, "5%", "faster"),
    ];
    for (time_us, spread, threshold, verdict) in cases {
        store(&desk, "new", time_us, &[("/best/spread", json!(spread))]);
        let output = desk.run(&format!("compare old.json new.json --threshold {threshold} --json -"));
        assert_eq!(column(&parse(&output, (verdict == "slower").into()).0, "verdict"), verdict);
    }
    for bad in ["new.json --threshold 0.05", "six.json", "a.mtx", "gone"] {
        texts(&desk.run(&format!("compare old.json {bad}")), 2);
    }
}

#[test]
fn a_failed_or_missing_matrix_fails_a_comparison_and_a_new_one_does_not() {
    let desk = Desk::new();
    for name in ["old/HB/a", "new/HB/a", "new/added"] {
        store(&desk, name, 10.0, &[]);
    }
    assert_eq!(column(&parse(&desk.run("compare old new --json -"), 0).0, "verdict"), "same new");
    assert_eq!(column(&parse(&desk.run("compare new old --json -"), 1).0, "verdict"), "missing same");
    for broken in [r#"{"schema_version": 1, "error": "no memory", "path": "a.mtx"}"#, "{"] {
        desk.write("new/HB/a.json", broken);
        assert_eq!(column(&parse(&desk.run("compare old new --json -"), 1).0, "verdict"), "failed new");
    }
}

#[test]
fn two_gpu_models_are_compared_by_their_speedups() {
    let desk = Desk::new();
    let gpu = |name, rival_us| {
        [("/device/kind", json!("cuda")), ("/device/name", json!(name)), ("/baselines/0/time_us", json!(rival_us))]
    };
    store(&desk, "old", 10.0, &gpu("H100", 30.0));
    for (time_us, rival_us, code) in [(20.0, 60.0, 0), (6.0, 15.0, 1)] {
        store(&desk, "new", time_us, &gpu("A100", rival_us));
        let [table, _] = texts(&desk.run("compare old.json new.json"), code);
        assert!(table.contains("was H100 and is A100") && table.contains("3.00×"), "{table}");
    }
}

#[test]
fn other_settings_are_neither_compared_nor_averaged() {
    let desk = Desk::new();
    store(&desk, "all/a", 15.0, &[]);
    store(&desk, "all/b", 3.75, &[]);
    store(&desk, "all/c", 1.0, &[("/best/uses_values", json!(true))]);
    let others = [
        ("/device/kind", json!("cuda")),
        ("/precision", json!("f32")),
        ("/values", json!("random")),
        ("/cache", json!("cold")),
        ("/transpose", json!(true)),
    ];
    for (number, edit) in others.into_iter().enumerate() {
        store(&desk, &format!("all/other{number}"), 10.0, &[edit]);
        assert_eq!(texts(&desk.run(&format!("compare all/a.json all/other{number}.json")), 2)[0], "");
    }
    let (summary, _) = parse(&desk.run("report all --json -"), 0);
    let mean = |which: &str| summary["groups"][0][which]["speedup"].as_f64().unwrap();
    assert_eq!(summary["groups"].as_array().unwrap().len(), 6);
    assert!((mean("any_values") - 4.0).abs() < 1e-9 && (mean("uses_values") - 30.0).abs() < 1e-9, "{summary}");
}

#[test]
fn names_stay_text_in_csv_markdown_and_html() {
    let desk = Desk::new();
    for name in AWKWARD {
        store(&desk, &format!("all/{name}"), 10.0, &[("/matrix/name", json!(name))]);
    }
    let [csv, _] = texts(&desk.run("report all --csv -"), 0);
    let names = csv::Reader::from_reader(csv.as_bytes()).into_records().map(|row| row.unwrap()[0].to_owned());
    assert_eq!(names.collect_vec(), ["<script>x</script>", "'=1+1", "a,\"b\"", "x|*y*"]);
    let [markdown, _] = texts(&desk.run("compare all all --markdown -"), 0);
    assert!(
        markdown.contains("| &lt;script&gt;x&lt;/script&gt; |") && markdown.contains(r"| x\|\*y\* |"),
        "{markdown}"
    );
    for path in ["all", "all/<script>x</script>.json"] {
        let [page, _] = texts(&desk.run(&format!("report {path} --html -")), 0);
        assert!(page.contains("&lt;script&gt;x") && !page.contains("<script>x"));
    }
}

#[test]
fn a_real_report_fits_its_schema_and_has_every_section_on_its_page() {
    let desk = Desk::new();
    let graph = "input>row-div(lowest=8,highest=8){0:compress,1:compress>warp-rows(4)}";
    texts(&desk.run(&format!("bench a.mtx --graph {graph} --device cpu --json a.json")), 0);
    assert_fits_schema(&desk.0.path().join("a.json"), "report");
    let [page, _] = texts(&desk.run("report a.json --html -"), 0);
    for part in [
        r#"<path class="part0""#,
        r#"<path class="part1""#,
        "16–31",
        "<code>warp-rows(4)",
        ">floor<",
        "<circle",
        "__global__",
    ] {
        assert!(page.contains(part), "{part}");
    }
    assert!(!page.contains("src=") && !page.contains("href="));
    texts(&desk.run("report a.json --json ./a.json"), 2);
}

#[test]
fn in_a_browser_a_click_sorts_the_table() {
    if Command::new("chromium").arg("--version").output().is_err() {
        return skip("Chromium");
    }
    let desk = Desk::new();
    for (name, time_us) in AWKWARD.into_iter().zip([20.0, 1500.0, 3.0, 100.0]) {
        store(&desk, &format!("all/{name}"), time_us, &[]);
    }
    let [page, _] = texts(&desk.run("report all --html -"), 0);
    let clicks = r#"<script>
        const time = [...document.querySelectorAll("th button")].find(title => title.textContent == "Time");
        const click = () => (time.click(), [...document.querySelectorAll("td:first-child")].map(cell => cell.textContent));
        document.documentElement.textContent = JSON.stringify([click(), click()]);
    </script>"#;
    desk.write("page.html", &(page + clicks));
    let options = "120 chromium --headless --no-sandbox --disable-gpu --disable-dev-shm-usage --disable-quic --no-first-run \
        --disable-background-networking --disable-component-update --disable-sync --user-data-dir=profile --dump-dom page.html";
    let [dom, _] = texts(&Command::new("timeout").args(options.split(' ')).current_dir(&desk.0).output().unwrap(), 0);
    let orders = dom[dom.find("[[").unwrap()..dom.rfind("</html>").unwrap()].replace("&lt;", "<").replace("&gt;", ">");
    let expected = [[2, 0, 3, 1], [1, 3, 0, 2]].map(|order| order.map(|at| AWKWARD[at]));
    assert_eq!(serde_json::from_str::<Value>(&orders).unwrap(), json!(expected));
}

#[test]
fn no_output_replaces_a_report_that_is_being_read() {
    let desk = Desk::new();
    store(&desk, "all/a", 10.0, &[]);
    let before = desk.read("all/a.json");
    for line in ["report all --csv", "compare all all --markdown", "compare all/a.json all/a.json --json"] {
        assert!(texts(&desk.run(&format!("{line} all/a.json")), 2)[1].contains("would replace"), "{line}");
    }
    assert_eq!(desk.read("all/a.json"), before);
    (0..2).for_each(|_| _ = texts(&desk.run("report all --json all/summary.json"), 0));
}

#[test]
fn a_report_may_come_from_a_pipe_and_serves_as_a_plan() {
    let desk = Desk::new();
    store(&desk, "a", 10.0, &[]);
    let report = desk.read("a.json");
    for line in ["report - --html a.html", "report /dev/stdin --html a.html", "compare a.json -"] {
        assert_cmd::Command::from_std(desk.command(line)).write_stdin(report.to_string()).assert().success();
    }
    assert_eq!(desk.report("bench a.mtx --plan a.json").0["best"]["graph"], report["best"]["graph"]);
}

#[test]
fn a_runner_up_is_held_against_the_winners_own_race_and_never_looks_faster() {
    let desk = Desk::new();
    let trial = |shape: &str, time_us: f64| {
        let recipe = json!({"shape": shape, "parameters": {}});
        json!({"graph": format!("input > compress > {shape}"), "status": "ok", "time_us": time_us, "recipe": recipe})
    };
    let trials = json!([trial("thread-row", 10.0), trial("warp-rows(2)", 9.9), trial("warp-rows(4)", 11.0)]);
    store(&desk, "a", 12.0, &[("/best/graph", trials[0]["graph"].clone()), ("/candidates", trials)]);
    let [screen, _] = texts(&desk.run("report a.json"), 0);
    assert!(
        screen.contains("about level: the shape `warp-rows(2)`")
            && screen.contains("10% slower: the shape `warp-rows(4)`"),
        "{screen}"
    );
}

#[test]
fn the_floor_counts_the_values_and_the_vectors_and_no_index() {
    let desk = Desk::new();
    let sizes = [
        ("/matrix/nnz", 800_000),
        ("/matrix/rows", 100_000),
        ("/matrix/cols", 100_000),
        ("/variables/scalar_bytes", 8),
    ];
    let rates = [("/best/gb_per_s", json!(500.0)), ("/best/bandwidth_share", json!(0.25))];
    store(&desk, "a", 24.0, &sizes.map(|(field, size)| (field, json!(size))).into_iter().chain(rates).collect_vec());
    let [page, _] = texts(&desk.run("report a.json --html -"), 0);
    assert!(page.lines().any(|line| line.contains(">floor<") && line.contains(">4.00 µs<")));
}

#[test]
fn every_rendering_keeps_the_warning_of_noisy_times() {
    let desk = Desk::new();
    store(&desk, "all/a", 10.0, &[("/warnings", json!(["times spread by 90%"]))]);
    for line in [
        "report all",
        "report all --csv -",
        "report all --json -",
        "report all --html -",
        "report all/a.json",
        "compare all all",
    ] {
        assert!(texts(&desk.run(line), 0).concat().contains("times spread by 90%"), "{line}");
    }
}

#[test]
fn different_versions_of_cusparse_get_a_note_and_times_still_compare() {
    let desk = Desk::new();
    for (name, version) in [("mixed/a", "12.5.8"), ("mixed/b", "12.9.4"), ("same/a", "12.9.4"), ("same/b", "12.9.4")] {
        let device = json!({"kind": "cuda", "name": "H100", "multiprocessors": 132, "cusparse": version});
        store(&desk, name, 10.0, &[("/device", device), ("/warnings", json!([]))]);
    }
    for line in ["report mixed", "report mixed --html -"] {
        assert!(texts(&desk.run(line), 0)[0].contains("different versions of cuSPARSE: 12.5.8, 12.9.4"), "{line}");
    }
    assert!(!texts(&desk.run("report same"), 0)[0].contains("different"));
    let (comparison, _) = parse(&desk.run("compare mixed same --json -"), 0);
    let note = "cuSPARSE was 12.5.8 and is 12.9.4, so the speedups are over different baselines";
    assert_eq!((&comparison["notes"], column(&comparison, "measure")), (&json!([note]), "time_us time_us".into()));
}

#[test]
fn the_overall_mean_spans_both_kinds_of_winner() {
    let desk = Desk::new();
    store(&desk, "all/a", 15.0, &[]);
    store(&desk, "all/b", 3.75, &[("/best/uses_values", json!(true))]);
    let overall = &parse(&desk.run("report all --json -"), 0).0["groups"][0]["overall"];
    assert!((overall["speedup"].as_f64().unwrap() - 4.0).abs() < 1e-9 && overall["matrices"] == 2, "{overall}");
    assert!(
        texts(&desk.run("report all"), 0)[0].contains("4.00× over the fastest baseline (geometric mean of 2 in all")
    );
}

#[test]
fn the_csv_ends_with_the_versions_and_a_column_for_each_baseline_of_any_report() {
    let desk = Desk::new();
    let device = json!({"kind": "cuda", "name": "H100", "multiprocessors": 132, "driver": "13.0", "nvrtc": "13.5", "cusparse": "12.9.4"});
    store(&desk, "all/a", 10.0, &[("/version", json!("0.1.0"))]);
    store(&desk, "all/b", 10.0, &[("/device", device), ("/baselines/0/name", json!("brand-new"))]);
    desk.write("all/c.json", "{");
    let [csv, _] = texts(&desk.run("report all --csv -"), 0);
    let ends = [
        ",tuning_s,error,warnings,version,driver,nvrtc,cusparse,stored,vectors,order,baseline_brand-new_us,baseline_csr_us",
        ",0.1.0,,,,,1,,,30.0",
        ",13.0,13.5,12.9.4,,1,,30.0,",
        ",,,,,,,,",
    ];
    assert!(csv.lines().zip_eq(ends).all(|(line, end)| line.ends_with(end)), "{csv}");
}

#[test]
fn the_chart_has_a_named_bar_for_each_speedup_with_the_greatest_first() {
    let desk = Desk::new();
    for (name, time_us) in [("slow", 60.0), ("a<b>&\u{1}", 7.5), ("fast", 15.0)] {
        store(&desk, &format!("all/{name}"), time_us, &[]);
    }
    store(&desk, "all/alone", 1.0, &[("/baselines", json!([]))]);
    let [svg, _] = texts(&desk.run("report all --svg -"), 0);
    let labels = svg.split(r#"text-anchor="end">"#).skip(1).map(|rest| rest.split('<').next().unwrap()).join(" ");
    assert_eq!(labels, "a&lt;b&gt;&amp;? 4.00× fast 2.00× slow 0.50×");
    // Each bar is `M start y H end v…`.
    let length = |bar: &str| {
        let numbers = bar.split(['M', ' ', 'H', 'v']).filter_map(|word| word.parse::<f64>().ok()).collect_vec();
        numbers[2] - numbers[0]
    };
    let [four, two, half] = svg.lines().filter(|line| line.contains("v11H")).map(length).collect_array().unwrap();
    assert!(two > 50.0 && (four - 2.0 * two).abs() < 0.5 && (half + two).abs() < 0.5, "{svg}");
    assert!(texts(&desk.run("report all/alone.json --svg a.svg"), 2)[1].contains("nothing to chart"));
}
