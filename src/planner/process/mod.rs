//! Work in other processes: a search in a worker, since a kernel's fault makes all later CUDA calls of its process fail, and that
//! worker's compiles in further ones.
//!
//! All are started from one [`WorkerCommand`], and are told their role over a [`Channel`](channel::Channel).

mod channel;
mod child;
mod compilers;
mod supervisor;
mod worker;

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

pub use child::WorkerCommand;
pub use supervisor::{Input, supervise};

use super::checkpoint::Checkpoint;
use super::events::Event;
use super::{Demands, Planner, PlannerError, Provenance};
use crate::read;
use crate::report::Report;

/// The first message to a child.
#[derive(Serialize, Deserialize)]
enum Role {
    Worker(Box<Assignment>),
    /// With the NVRTC at this path.
    Compiler {
        library: OsString,
        architecture: u32,
    },
}

#[derive(Clone, Serialize, Deserialize)]
struct Assignment {
    planner: Planner,
    demands: Demands,
    source: Source,
    /// What the workers before this one got done.
    checkpoint: Checkpoint,
    /// Whether the worker must keep off the device until it is told [`ToWorker::DeviceIsFree`].
    shares_device: bool,
    /// For its compilers.
    command: WorkerCommand,
}

/// Where a worker gets its matrix.
#[derive(Clone, Serialize, Deserialize)]
enum Source {
    File {
        path: OsString,
        options: read::Options,
    },
    /// The descriptor of a [`SharedMatrix`](crate::matrix::SharedMatrix) follows the assignment.
    SharedMemory(Provenance),
}

#[derive(Serialize, Deserialize)]
enum ToWorker {
    DeviceIsFree,
    /// Report the best so far.
    Finish,
}

#[derive(Serialize, Deserialize)]
enum FromWorker {
    /// The matrix is read, and the worker waits for the device.
    Ready,
    Event(Event),
    Done(Result<Box<Report>, PlannerError>),
}

/// Turns this process into a worker if it was started as one, and then never returns.
///
/// A program that names itself in [`Options::worker`](crate::Options::worker) calls this first in `main`.
pub fn serve_if_worker() {
    let Some(channel) = child::channel_to_parent() else { return };
    let served = channel.and_then(|channel| match channel.receive()? {
        Role::Worker(assignment) => worker::serve(channel, *assignment),
        Role::Compiler { library, architecture } => compilers::serve(channel, library.as_ref(), architecture),
    });
    child::exit_at_once(i32::from(served.is_err()))
}
