//! `tune`, `bench`, `enumerate` and the cache, on the CPU.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Output, Stdio};

use itertools::Itertools;
use serde_json::{Value, json};
use tempfile::TempDir;

/// A folder with a small uneven matrix `a.mtx`, a space `six.json` of six graphs, and a cache of its own.
pub struct Desk(pub TempDir);

impl Desk {
    pub fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        desk.write("a.mtx", &matrix(200));
        desk.space("six.json", "thread-cols({{ n }})", json!([3, 5, 7, 9, 11, 13]));
        desk
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> Value {
        serde_json::from_slice(&fs::read(self.0.path().join(name)).unwrap()).unwrap()
    }

    /// A strategy file with one shape and one parameter `n`, saved as Notepad would.
    pub fn space(&self, name: &str, nodes: &str, values: Value) {
        let shape =
            json!({"name": "only", "graph": format!("input > compress > {nodes}"), "parameters": {"n": values}});
        self.write(name, &format!("\u{feff}{}\r\n", json!({"schema_version": 1, "shapes": [shape]})));
    }

    /// `line` is split at blanks.
    pub fn command(&self, line: &str) -> std::process::Command {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_spmv-tune"));
        command.current_dir(&self.0).env("SPMV_TUNE_CACHE", "cache").args(line.split(' '));
        command
    }

    pub fn run(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    /// The standard output and error of a command that must end with `code`.
    pub fn texts(&self, line: &str, code: i32) -> [String; 2] {
        let output = self.run(line);
        let texts = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(code), "{line}: {}", texts[1]);
        texts
    }

    /// The report and the notes of a command that must succeed.
    pub fn report(&self, line: &str) -> (Value, String) {
        parse(&self.run(&format!("{line} --device cpu --json - --inject steady=input")), 0)
    }
}

pub fn parse(output: &Output, code: i32) -> (Value, String) {
    let notes = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.code(), Some(code), "{notes}");
    (serde_json::from_slice(&output.stdout).unwrap(), notes)
}

pub fn matrix(rows: usize) -> String {
    let row =
        |row: usize| (0..row * 7 % 23).map(move |k| format!("{} {} {}.5\n", row + 1, (row + 3 * k) % rows + 1, k % 4));
    let entries = (0..rows).flat_map(row).collect_vec();
    format!("%%MatrixMarket matrix coordinate real general\n{rows} {rows} {}\n{}", entries.len(), entries.concat())
}

pub fn candidates(report: &Value) -> &[Value] {
    report["candidates"].as_array().unwrap()
}

pub fn statuses(report: &Value) -> String {
    candidates(report).iter().map(|trial| trial["status"].as_str().unwrap()).join(" ")
}

#[test]
fn a_tuned_plan_is_the_reports_winner_and_bench_takes_its_options() {
    let desk = Desk::new();
    let (report, _) = desk.report("tune a.mtx --budget 2s --precision f32 --values random --transpose --plan p.json");
    let (best, baseline) = (&report["best"], &report["baselines"][0]);
    assert_eq!(report["speedup"], baseline["time_us"].as_f64().unwrap() / best["time_us"].as_f64().unwrap());
    assert_eq!((&report["device"]["kind"], &best["uses_values"]), (&json!("cpu"), &json!(false)));
    assert_eq!((desk.read("p.json"), &report["plan"]["graph"]), (report["plan"].clone(), &best["graph"]));

    let (again, notes) = desk.report("bench a.mtx --plan p.json");
    assert_eq!((&again["plan"], &again["matrix"]), (&report["plan"], &report["matrix"]));
    assert!(!notes.contains("tuned for"), "{notes}");
    desk.write("b.mtx", &matrix(90));
    assert!(desk.report("bench b.mtx --plan p.json").1.contains("tuned for another matrix"));
}

#[test]
fn no_budget_at_all_still_times_the_baselines_and_the_default_graph() {
    let desk = Desk::new();
    let output = desk.run("tune a.mtx --device cpu --budget 0s --json r.json");
    let (report, screen) = (desk.read("r.json"), String::from_utf8(output.stdout).unwrap());
    assert_eq!((statuses(&report), &report["complete"]), ("ok".into(), &json!(false)));
    assert!(report["baselines"].as_array().unwrap().len() >= 2);
    assert!(
        screen.contains("a: 200 × 200") && screen.starts_with("Speedup") && screen.lines().count() < 20,
        "{screen}"
    );
    assert!(!output.stderr.contains(&0x1b));
}

#[test]
fn the_command_that_the_screen_suggests_runs_in_a_shell() {
    let desk = Desk::new();
    // With no baseline that could win, there always is a next step.
    let mut tune =
        desk.command("tune a.mtx --device cpu --budget 0s --inject wrong=sprs --inject wrong=csr --inject wrong=mkl");
    let screen = String::from_utf8(tune.args(["--plan", "it's $a plan"]).output().unwrap().stdout).unwrap();
    let (_, options) = screen.lines().find_map(|line| line.split_once("In a shell: spmv-tune")).expect(&screen);
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", &format!("\"$0\" {options} --device cpu"), env!("CARGO_BIN_EXE_spmv-tune")]);
    assert!(shell.current_dir(&desk.0).status().unwrap().success());
    assert_eq!(fs::read_to_string(desk.0.path().join("y.txt")).unwrap().lines().count(), 200);
    assert!(screen.contains(r#"plan="it's $a plan""#), "{screen}");
}

#[test]
fn a_candidate_that_is_dropped_says_why() {
    let desk = Desk::new();
    let nodes = [
        "thread-row",
        "warp-rows(32)",
        "thread-cols(1024) > even-steps",
        "pad(multiple=9999,length=99)",
        "thread-row > constant",
        "thread-nnz(1) > fused(join=atomics)",
    ];
    desk.space("odd.json", "{{ n }}", json!(nodes));
    let (report, _) =
        desk.report("tune a.mtx --exhaustive --strategies odd.json --deterministic --overlap --threads 4");
    let reasons = candidates(&report).iter().filter_map(|trial| trial["reason"].as_str()).join("\n");
    for reason in ["same layout", "padding", "`constant`", "order of its sums"] {
        assert!(reasons.contains(reason), "{reasons}\nlacks {reason}");
    }
    assert_eq!((candidates(&report).len(), &report["complete"]), (1 + nodes.len(), &json!(true)));
}

#[test]
fn a_mistyped_value_is_noted_with_its_shape() {
    let desk = Desk::new();
    desk.space("typo.json", "{{ n }}", json!(["thread-row", "warp-row(4)"]));
    let (_, notes) = desk.report("tune a.mtx --strategies typo.json --budget 0s");
    assert!(notes.contains("shapes[0].graph: `warp-row(4)`"), "{notes}");
}

#[test]
fn bench_times_each_graph_and_refuses_one_that_does_not_apply() {
    let desk = Desk::new();
    let [fits, unfit] = ["--graph input>compress>warp-rows(4)", "--graph input>compress>constant"];
    let (report, _) = desk.report(&format!("bench a.mtx {unfit} {fits} --graph input>compress>thread-nnz(4)"));
    assert_eq!(statuses(&report), "skipped ok ok");
    let refused = desk.run(&format!("bench a.mtx --device cpu {unfit}"));
    assert_eq!(refused.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&refused.stderr).contains("`constant`"));
}

#[test]
fn a_matrix_with_no_entries_is_tuned() {
    let desk = Desk::new();
    desk.write("empty.mtx", "%%MatrixMarket matrix coordinate real general\n3 2 0\n");
    assert_eq!(desk.report("tune empty.mtx").0["best"]["gflops"], 0.0);
}

#[test]
fn bad_arguments_and_input_are_refused_before_any_search() {
    let desk = Desk::new();
    desk.write("cut.mtx", &matrix(200)[..900]);
    desk.write("newer.json", r#"{"schema_version": 99}"#);
    let mistakes = [
        ("tune none.mtx", "none.mtx"),
        ("tune cut.mtx", "cut.mtx"),
        ("tune a.mtx --budget soon", "500ms"),
        ("tune a.mtx --budget 1s --exhaustive", "--exhaustive"),
        ("tune a.mtx --strategies fast", "thorough"),
        ("tune a.mtx --plan no/such/folder.json", "cannot write"),
        ("bench a.mtx --plan newer.json", "newer spmv-tune"),
        ("bench a.mtx", "--plan <FILE>|--graph <TEXT>"),
    ];
    for (line, cause) in mistakes {
        let output = desk.run(&format!("{line} --device cpu"));
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(2) && message.contains(cause) && output.stdout.is_empty(),
            "{line}: {message}"
        );
    }
    assert_eq!(desk.run("tune a.mtx --device cuda:999").status.code(), Some(3));
}

#[test]
fn enumerate_answers_at_once_and_ends_quietly_when_its_reader_does() {
    let desk = Desk::new();
    desk.space(
        "vast.json",
        "block-rows({{ n }}) > warp-rows({{ n }}) > thread-cols(1)",
        json!((1..9000).collect_vec()),
    );
    let mut command = desk.command("enumerate a.mtx --strategies vast.json --device cpu");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let first = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(
        first.starts_with("input > compress > block-rows(1)") && output.status.success() && output.stderr.is_empty()
    );
}

#[test]
fn a_printed_built_in_file_gives_the_same_graphs_and_a_sample_of_them_is_right() {
    let desk = Desk::new();
    desk.write("copy.json", &String::from_utf8(desk.run("strategies classic").stdout).unwrap());
    let [built_in, copy] =
        ["classic", "copy.json"].map(|name| desk.run(&format!("enumerate a.mtx --strategies {name}")).stdout);
    assert!(built_in == copy);
    let graphs = String::from_utf8(copy).unwrap();
    assert!(graphs.lines().all_unique());
    let product =
        |graph: &str| desk.command("run a.mtx --device cpu --y - --graph").arg(graph).output().unwrap().stdout;
    let row_sums = (0..200).map(|row| (0..row * 7 % 23).map(|k| f64::from(k % 4) + 0.5).sum::<f64>()).collect_vec();
    for graph in graphs.lines().step_by(37) {
        let y: Vec<f64> =
            String::from_utf8(product(graph)).unwrap().lines().map(|line| line.parse().unwrap()).collect();
        assert_eq!(y, row_sums, "{graph}");
    }
}

#[test]
fn rows_that_overflow_the_type_are_reported_as_unchecked() {
    let desk = Desk::new();
    let entries: String = (1..=9).map(|col| format!("1 {col} 3e38\n2 {col} 1\n")).collect();
    desk.write("huge.mtx", &format!("%%MatrixMarket matrix coordinate real general\n2 9 18\n{entries}"));
    let warnings = |precision| {
        desk.report(&format!("tune huge.mtx --budget 0s --precision {precision}")).0["warnings"].to_string()
    };
    assert!(warnings("f32").contains("checked") && !warnings("f64").contains("checked"), "{}", warnings("f32"));
}
