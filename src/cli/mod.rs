//! The command line. Each command is a file with its `Args` and `fn run(Args) -> anyhow::Result<Exit>`.

mod doctor;
mod enumerate;
mod exit;
mod options;
mod output;
mod run;
mod source;
mod strategies;

use std::process::ExitCode;

use clap::Parser;

use exit::Exit;

/// Finds the fastest kernel for y = A·x on your matrix and your device
#[derive(Debug, Parser)]
#[command(name = "spmv-tune", version, arg_required_else_help = true)]
enum Command {
    /// Compute one product y = A·x
    Run(run::Args),
    /// List the graphs that a search could try on a matrix, one a line
    Enumerate(enumerate::Args),
    /// List the built-in strategy files, or print one to copy and edit
    Strategies(strategies::Args),
    /// Say what was found of CUDA, and test the kernels on this machine
    Doctor(doctor::Args),
}

impl Command {
    fn run(self) -> anyhow::Result<Exit> {
        match self {
            Self::Run(args) => run::run(args),
            Self::Enumerate(args) => enumerate::run(args),
            Self::Strategies(args) => strategies::run(args),
            Self::Doctor(args) => doctor::run(args),
        }
    }
}

/// Runs `spmv-tune` on the arguments of this process.
pub fn command_line() -> ExitCode {
    Command::parse().run().unwrap_or_else(|error| Exit::explain(&error)).into()
}
