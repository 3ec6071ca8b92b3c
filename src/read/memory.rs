//! Asks before taking much memory, so that too large an input gets a message and not an abort or the OOM killer.

use super::error::{Cause, Result};
use crate::host;

/// Less than this is taken without asking. A fuzzer gets no more, or it would spend its time on empty rows.
pub const TRIFLE: usize = if cfg!(fuzzing) { 1 << 20 } else { 32 << 20 };

/// Fails unless `bytes` more are available.
pub fn ensure(bytes: usize, what: impl FnOnce() -> String) -> Result<()> {
    if is_available(bytes) { Ok(()) } else { Err(Cause::Memory { what: what(), bytes: bytes as u64 }.into()) }
}

/// Whether `bytes` more are to be had from the machine, its control group and the process's own limits.
pub fn is_available(bytes: usize) -> bool {
    let is_granted = || {
        let mut probe = Vec::<u8>::new();
        let granted = probe.try_reserve_exact(bytes.saturating_add(TRIFLE)).is_ok();
        std::hint::black_box(probe);
        granted
    };
    bytes < TRIFLE || !cfg!(fuzzing) && bytes <= host::free_bytes() && is_granted()
}

/// Makes room for `more` items. The room grows with the items that have really come, up to the `declared` number.
pub fn grow<T>(items: &mut Vec<T>, more: usize, declared: usize) -> Result<()> {
    let needed = items.len() + more;
    if needed > items.capacity() {
        let room = (8 * needed).min(declared).max(needed);
        ensure(room * size_of::<T>(), || "its contents".into())?;
        items.reserve_exact(room - items.len());
    }
    Ok(())
}
