//! The command line. Each command is a file with its `Args` and `fn run(Args) -> anyhow::Result<Exit>`.

mod exit;
mod output;
mod source;

use std::process::ExitCode;

use clap::Parser;

use exit::Exit;

/// Finds the fastest kernel for y = A·x on your matrix and your device
#[derive(Debug, Parser)]
#[command(name = "spmv-tune", version, arg_required_else_help = true)]
enum Command {}

impl Command {
    fn run(self) -> anyhow::Result<Exit> {
        match self {}
    }
}

/// Runs `spmv-tune` on the arguments of this process.
pub fn command_line() -> ExitCode {
    Command::parse().run().unwrap_or_else(|error| Exit::explain(&error)).into()
}
