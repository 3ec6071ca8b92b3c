//! How much memory the host can still give.

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// The bytes that the machine, its control group and the process's own limit can still give.
pub fn free_bytes() -> usize {
    let Ok(mut system) = System::new() else { return usize::MAX };
    system.refresh_memory();
    // A job under Slurm has a control group of its own. Its page cache can be evicted, so only its pages count as used.
    let group = sysinfo::get_current_pid().ok().and_then(|pid| {
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, ProcessRefreshKind::nothing());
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
