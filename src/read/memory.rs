//! Asks before taking much memory, so that too large an input gets a message and not an abort or the OOM killer.

use super::error::{Cause, Result};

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
    bytes < TRIFLE || !cfg!(fuzzing) && bytes as u64 <= free() && is_granted()
}

/// The bytes that the machine, its control group and the process's own limit can still give.
pub fn free() -> u64 {
    use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};
    let Ok(mut system) = System::new() else { return u64::MAX };
    system.refresh_memory();
    // A job under Slurm has a control group of its own. Its page cache can be evicted, so only its pages count as used.
    let group = sysinfo::get_current_pid().ok().and_then(|pid| {
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, ProcessRefreshKind::nothing());
        system.process(pid)?.cgroup_limits()
    });
    let in_group = group.map_or(u64::MAX, |group| group.total_memory.saturating_sub(group.rss));
    system.available_memory().min(in_group).min(address_space_left().unwrap_or(u64::MAX))
}

/// What is left under `ulimit -v`, if Linux enforces one.
fn address_space_left() -> Option<u64> {
    let number = |file: &str, label: &str| -> Option<u64> {
        std::fs::read_to_string(file).ok()?.split_once(label)?.1.split_whitespace().next()?.parse().ok()
    };
    let limit = number("/proc/self/limits", "Max address space")?;
    Some(limit.saturating_sub(number("/proc/self/status", "VmSize:")? << 10))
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
