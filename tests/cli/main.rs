//! Tests that run the real binary, with a module for each topic.

mod batch;
mod cache;
mod damaged;
mod driver;
mod exports;
mod fetch;
mod forms;
mod graphs;
mod help;
mod imports;
mod inspect;
mod library;
mod memory;
mod predict;
mod products;
mod recovery;
mod reports;
mod server;
mod stored;
mod tune;
mod vectors;

use std::io::Write;
use std::path::Path;

use assert_cmd::Command;

/// The binary, with no cache of the user's in reach. A test of the cache sets `SPMV_TUNE_CACHE` itself.
fn spmv_tune() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_spmv-tune"));
    command.env("SPMV_TUNE_CACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/cache"));
    command
}

/// Reports the running test as skipped for want of a tool. Under `CI=true` it fails instead.
fn skip(missing: &str) {
    let thread = std::thread::current();
    let test = thread.name().unwrap_or("a test");
    assert!(std::env::var("CI").as_deref() != Ok("true"), "{test} needs {missing}");
    // The harness would swallow `eprintln!`.
    std::io::stderr().write_all(format!("skipped {test}: it needs {missing}\n").as_bytes()).unwrap();
}

/// Checks a file against one of the published schemas.
fn assert_fits_schema(file: &Path, schema: &str) {
    if Command::new("python3").args(["-c", "import jsonschema"]).ok().is_err() {
        return skip("Python's jsonschema");
    }
    let check = "import json, jsonschema, sys; jsonschema.validate(*(json.load(open(f, 'rb')) for f in sys.argv[1:]))";
    let schema = format!("{}/docs/schemas/{schema}.json", env!("CARGO_MANIFEST_DIR"));
    Command::new("python3").args(["-c", check]).arg(file).arg(schema).assert().success();
}

#[test]
fn an_unknown_command_is_a_bad_argument() {
    spmv_tune().arg("polish").assert().code(2).stdout("");
}
