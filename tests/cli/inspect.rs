//! `inspect`, and reading as the command line does it.

use std::process::Command;

use serde_json::{Value, json};

use crate::spmv_tune;

#[test]
fn a_sample_is_described_and_drawn() {
    let run = spmv_tune().args(["inspect", "matrices/stencil.mtx"]).assert().success().stderr("");
    insta::assert_snapshot!(String::from_utf8_lossy(&run.get_output().stdout));
}

#[test]
fn a_pipe_gives_json_alone_and_its_assumptions_on_stderr() -> anyhow::Result<()> {
    let mut command = spmv_tune();
    command.args(["inspect", "-", "--json", "-", "--transpose", "--shape", "2x5"]).write_stdin("0,1,2.5\n1,3,4\n");
    let output = command.assert().success().get_output().clone();
    let found: Value = serde_json::from_slice(&output.stdout)?;
    let matrix = &found["matrix"];
    assert_eq!(json!([matrix["name"], matrix["rows"], matrix["cols"], matrix["nnz"]]), json!(["stdin", 5, 2, 2]));
    assert_eq!(json!([found["schema_version"], found["diagonals"], found["symmetry"]]), json!([1, 2, "general"]));
    assert!(String::from_utf8(output.stderr)?.contains("note: stdin: counted indices from 0"));
    Ok(())
}

#[test]
fn a_matrix_with_no_entries_is_described() {
    for file in ["tests/inputs/zero_by_zero.mtx", "tests/inputs/no_entries.mtx"] {
        spmv_tune().args(["inspect", file]).assert().success();
    }
}

#[test]
fn a_bad_file_gets_file_line_and_cause() {
    let message = "error: tests/inputs/row_5_of_4.mtx:5: row 5 is outside the matrix, whose 4 rows count from 1\n";
    spmv_tune().args(["inspect", "tests/inputs/row_5_of_4.mtx"]).assert().code(2).stdout("").stderr(message);
}

#[test]
#[cfg(target_os = "linux")]
fn a_matrix_past_the_memory_limit_gets_the_amount_needed() {
    let mut capped = Command::new("sh");
    capped.args(["-c", r#"ulimit -v 2000000 && exec "$0" inspect - --threads 2"#, env!("CARGO_BIN_EXE_spmv-tune")]);
    let run = assert_cmd::Command::from_std(capped).write_stdin("1 1 0.5\n1000000000 2 0.5\n").assert().code(2);
    let message = String::from_utf8_lossy(&run.get_output().stderr);
    assert!(message.contains("would need 14.90 GiB of memory"), "{message}");
}
