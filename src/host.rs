//! What the host gives a job: memory and threads.

use std::io;

use rayon::{ThreadBuilder, ThreadPool, ThreadPoolBuilder};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// Less than this is taken without asking, which takes longer than filling it. A fuzzer gets no more, or it would spend
/// its time on empty rows.
const SMALL_BYTES: usize = if cfg!(fuzzing) { 1 << 20 } else { 32 << 20 };

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("out of memory: {needed} bytes are needed and {free} are free")]
pub struct OutOfMemory {
    pub needed: usize,
    pub free: usize,
}

/// Calls `work` with a pool of so many threads, which have all ended on return. With no number, the pool is as large
/// as the one that the caller runs in, or else has a thread for each core.
///
/// Rayon's global pool will not do in another program: it hangs after `fork`, and keeps a library from being unloaded.
pub fn with_pool<R>(threads: Option<usize>, work: impl FnOnce(&ThreadPool) -> R) -> io::Result<R> {
    let callers = rayon::current_thread_index().map(|_| rayon::current_num_threads());
    let pool = ThreadPoolBuilder::new().num_threads(threads.or(callers).unwrap_or(0));
    pool.build_scoped(ThreadBuilder::run, work).map_err(io::Error::other)
}

/// Fails if allocating so many bytes would abort the process.
pub fn check_memory(needed: usize) -> Result<(), OutOfMemory> {
    if is_available(needed) { Ok(()) } else { Err(OutOfMemory { needed, free: free_bytes() }) }
}

/// Whether `bytes` more are to be had from the machine, its control group and the process's own limits.
pub fn is_available(bytes: usize) -> bool {
    if bytes < SMALL_BYTES {
        return true;
    }
    if cfg!(fuzzing) || bytes > free_bytes() {
        return false;
    }
    // The allocator also knows of limits that `free_bytes` does not, such as strict overcommit.
    let mut probe = Vec::<u8>::new();
    let is_granted = probe.try_reserve_exact(bytes.saturating_add(SMALL_BYTES)).is_ok();
    std::hint::black_box(probe);
    is_granted
}

/// The bytes that the machine, its control group and the process's own limit can still give.
pub fn free_bytes() -> usize {
    let Ok(mut system) = System::new() else { return usize::MAX };
    system.refresh_memory();
    // A job under Slurm has a control group of its own. Its page cache can be evicted, so only its pages count as used.
    let group = sysinfo::get_current_pid().ok().and_then(|pid| {
        system.refresh_processes_specifics(
            ProcessesToUpdate::Some(&[pid]),
            false,
            ProcessRefreshKind::nothing().without_tasks(),
        );
        system.process(pid)?.cgroup_limits()
    });
    let in_group = group.map_or(u64::MAX, |group| group.total_memory.saturating_sub(group.rss));
    system.available_memory().min(in_group).min(address_space_left().unwrap_or(u64::MAX)) as usize
}

/// What is left under `ulimit -v`, if Linux enforces one.
fn address_space_left() -> Option<u64> {
    let number = |file: &str, label: &str| -> Option<u64> {
        std::fs::read_to_string(file).ok()?.split_once(label)?.1.split_whitespace().next()?.parse().ok()
    };
    let limit = number("/proc/self/limits", "Max address space")?;
    Some(limit.saturating_sub(number("/proc/self/status", "VmSize:")? << 10))
}
