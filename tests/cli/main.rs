//! Tests that run the real binary, with a module for each topic.

mod cache;
mod graphs;
mod inspect;
mod products;
mod recovery;
mod tune;

use assert_cmd::Command;

/// The binary, with no cache of the user's in reach. A test of the cache sets `SPMV_TUNE_CACHE` itself.
fn spmv_tune() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_spmv-tune"));
    command.env("SPMV_TUNE_CACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/cache"));
    command
}

#[test]
fn an_unknown_command_is_a_bad_argument() {
    spmv_tune().arg("polish").assert().code(2).stdout("");
}
