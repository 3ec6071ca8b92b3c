//! The exit codes, and which error gets which.

use std::io;
use std::process::ExitCode;

use super::output::note;

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    CheckFailed = 1,
    BadInput = 2,
    DeviceFailed = 3,
    Interrupted = 130,
}

impl Exit {
    /// Tells the user of an error, and picks its code.
    pub fn explain(error: &anyhow::Error) -> Self {
        let closed_pipe = |cause: &io::Error| cause.kind() == io::ErrorKind::BrokenPipe;
        if error.downcast_ref().is_some_and(closed_pipe) {
            return Self::Done;
        }
        note(format_args!("error: {error:#}"));
        Self::BadInput
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}
