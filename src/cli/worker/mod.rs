//! Runs a tuning job in a process of its own, since a kernel's fault ruins CUDA for its whole process.
//!
//! The worker is this program under a hidden command. It reads the matrix itself, so that only one process holds it.
//! Its standard output is a socket: a [`Brief`] and perhaps a [`STOP`] go down it, and [`Message`]s come up, one a line.

mod feed;
mod progress;
mod serve;
mod supervise;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGINT, SIGTERM};

pub use serve::{Args, run};
pub use supervise::{Failure, supervise};

use super::options::DeviceArgs;
use super::source::ReadArgs;
use crate::report::Report;
use crate::tune::{Event, Journal, Options};

const STOP: &str = "stop";

/// What a command wants of a worker.
#[derive(Debug, Serialize, Deserialize)]
pub struct Order {
    pub read: ReadArgs,
    pub device: DeviceArgs,
    pub options: Options,
    pub use_cache: bool,
}

#[derive(Debug, Serialize, Deserialize)]
struct Brief {
    order: Order,
    /// The matrix's name, whatever path the worker reads it by.
    name: String,
    /// What the workers before this one got done, if there were any.
    journal: Option<Journal>,
}

#[derive(Debug, Serialize, Deserialize)]
enum Message {
    Event(Event),
    Done(Box<Report>),
    /// The device is lost to this process, and another may go on.
    Lost(String),
    Failed(Failure),
}

/// A flag that Ctrl-C and SIGTERM set, in place of ending the process. SIGHUP is left as it is, for `nohup`.
fn catch_signals() -> &'static AtomicBool {
    static FLAG: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
        let flag = Arc::default();
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, Arc::clone(&flag)).expect("both signals may be caught");
        }
        flag
    });
    &FLAG
}
