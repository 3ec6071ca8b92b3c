//! Ctrl-C and SIGTERM as requests. SIGHUP is left as it is, for `nohup`.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM};

/// A signal that comes sooner than this after the first is its echo, as `timeout` sends one.
const ECHO: Duration = Duration::from_millis(500);

/// A flag that the signals set, in place of ending the process.
pub fn catch() -> &'static AtomicBool {
    static FLAG: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
        let flag = Arc::default();
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, Arc::clone(&flag)).expect("both signals may be caught");
        }
        flag
    });
    &FLAG
}

/// What the signals so far ask of every job of this process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Urgency {
    Calm,
    /// Report the best so far.
    Finish,
    Quit,
}

impl Urgency {
    /// Signals are caught from the first call on.
    pub fn now() -> Self {
        static STATE: Mutex<(Urgency, Option<Instant>)> = Mutex::new((Urgency::Calm, None));
        let (urgency, first) = &mut *STATE.lock().expect("no holder of this lock panics");
        if catch().swap(false, Ordering::Relaxed) {
            *urgency = if first.get_or_insert_with(Instant::now).elapsed() > ECHO { Self::Quit } else { Self::Finish };
        }
        *urgency
    }
}
