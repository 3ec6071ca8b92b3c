//! A search outlives its candidates' failures, and a signal does not lose it.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::json;

use crate::tune::{Desk, candidates, matrix, parse, statuses};

const ALL_SIX: &str = "--exhaustive --strategies six.json";

#[test]
fn a_candidate_that_fails_in_the_worker_costs_only_itself() {
    let mishaps = "--inject panic=cols(3) --inject compile=cols(5) --inject memory=cols(7) --inject wrong=cols(9)";
    for mode in ["--threads 1", "--threads 4 --overlap"] {
        let (report, notes) = Desk::new().report(&format!("tune a.mtx {ALL_SIX} {mishaps} {mode}"));
        assert_eq!(statuses(&report), "ok failed failed failed wrong ok ok");
        assert!(notes.contains("WRONG RESULT") && !notes.contains("new worker"), "{notes}");
    }
}

#[test]
fn a_new_worker_takes_over_after_a_fault_a_crash_and_a_hang_even_on_a_pipe() {
    let desk = Desk::new();
    let mishaps = "--inject fault=cols(5) --inject crash=cols(9) --inject hang=cols(11) --inject fault=sprs";
    let mut command = desk.command(&format!("tune - {ALL_SIX} {mishaps} --device cpu --json -"));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(matrix(200).as_bytes()).unwrap();
    let (report, notes) = parse(&child.wait_with_output().unwrap(), 0);
    assert_eq!(statuses(&report), "ok ok failed ok failed failed ok");
    for (at, cause) in [(2, "faulted"), (4, "died"), (5, "hung")] {
        let trial = &candidates(&report)[at];
        assert!(trial["reason"].as_str().unwrap().contains(cause) && trial["recipe"]["shape"] == "only", "{trial}");
    }
    assert!(report["baselines_skipped"].to_string().contains("faulted"));
    assert_eq!((notes.matches("a new worker").count(), &report["complete"]), (4, &json!(true)));
}

#[test]
fn with_no_graph_left_the_exit_code_tells_a_wrong_result_from_a_failed_device() {
    let desk = Desk::new();
    for (mishap, code) in [("wrong", 1), ("fault", 3)] {
        let output = desk.run(&format!("bench a.mtx --graph input>compress --device cpu --inject {mishap}=input"));
        assert_eq!((output.status.code(), output.stdout.len()), (Some(code), 0), "{mishap}");
    }
}

#[test]
fn a_signal_reports_and_saves_the_best_so_far_and_the_next_run_resumes() {
    for signal in ["INT", "TERM"] {
        let desk = Desk::new();
        desk.space("long.json", "block-rows({{ n }}) > thread-cols({{ n }})", json!((1..=1000).collect::<Vec<_>>()));
        // The note on the lost worker shows that the search is under way.
        let line = "tune a.mtx --strategies long.json --device cpu --plan p.json --json - --inject fault=cols(4)";
        let mut command = desk.command(&format!("{line} --exhaustive"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut notes = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        assert!(notes.any(|note| note.contains("a new worker")));
        Command::new("sh").arg("-c").arg(format!("kill -{signal} {}", child.id())).status().unwrap();
        let (report, _) = parse(&child.wait_with_output().unwrap(), 130);
        assert!(report["complete"] == false && report["interrupted"] == true && desk.read("p.json") == report["plan"]);

        let (resumed, notes) = parse(&desk.run(&format!("{line} --budget 0s")), 0);
        assert!(resumed["cached"] == false && notes.contains("going on") && candidates(&resumed).len() >= 4, "{notes}");
    }
}

#[test]
fn faults_without_end_do_not_lose_what_was_timed_before() {
    let desk = Desk::new();
    let nodes = (1..=40).map(|n| format!("thread-{}({n})", if n <= 2 { "cols" } else { "nnz" }));
    desk.space("many.json", "{{ n }}", json!(nodes.collect::<Vec<_>>()));
    let (report, notes) = desk.report("tune a.mtx --strategies many.json --exhaustive --inject fault=thread-nnz");
    assert_eq!(statuses(&report), format!("ok ok ok{}", " failed".repeat(24)));
    assert_eq!((notes.matches("a new worker").count(), &report["complete"]), (24, &json!(false)));
    let (resumed, _) = desk.report("tune a.mtx --strategies many.json --exhaustive");
    assert_eq!((statuses(&resumed).matches("ok").count(), &resumed["cached"]), (41, &json!(false)));
}

#[test]
fn if_the_default_graph_fails_others_are_tried_past_the_budget_until_one_has_a_time() {
    for mishap in ["compile", "fault"] {
        let mishaps = format!("--inject {mishap}=warp-cols --inject compile=thread-cols(3)");
        let (report, _) = Desk::new().report(&format!("tune a.mtx --strategies six.json --budget 0s {mishaps}"));
        assert_eq!(statuses(&report), "failed failed ok");
    }
}
