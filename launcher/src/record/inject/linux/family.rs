//! The processes that descend from this one.

use std::fs;

use crate::record::inject::process::Process;

/// A game whose wrapper has exited then stays a descendant, and can still be ended.
pub fn adopt_orphans() {
    // SAFETY: this request takes one integer, and changes only who reaps orphans.
    unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1 as libc::c_ulong) };
}

/// Parents come first, so that a script is ended before it can start its next command. The ids in rings are of no use
/// here: a process in a container has its own.
pub fn descendants(_rendering: &[u32]) -> Vec<u32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let parents: Vec<(u32, u32)> = pids.filter_map(|pid| Some((pid, Process(pid).parent()?))).collect();
    let (mut family, mut next) = (vec![std::process::id()], 0);
    while let Some(&parent) = family.get(next).filter(|_| next <= parents.len()) {
        family.extend(parents.iter().filter(|process| process.1 == parent).map(|process| process.0));
        next += 1;
    }
    family.split_off(1)
}
