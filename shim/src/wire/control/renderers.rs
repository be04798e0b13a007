//! The processes that render, and the faults that they died of.
//!
//! The shim installs no signal handler, and only a parent is told how a process ended. So whoever reaps a process, the
//! shim or the launcher, looks it up here. That may be in a signal handler, so it only uses atomics.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const SLOTS: usize = 256;
const FREE: u64 = 0;

const FAULTS: [(i32, &str); 7] = [
    (libc::SIGILL, "SIGILL"),
    (libc::SIGTRAP, "SIGTRAP"),
    (libc::SIGABRT, "SIGABRT"),
    (libc::SIGBUS, "SIGBUS"),
    (libc::SIGFPE, "SIGFPE"),
    (libc::SIGSEGV, "SIGSEGV"),
    (libc::SIGSYS, "SIGSYS"),
];

/// The name of a signal, if it is one that a process brings upon itself.
pub fn fault_name(signal: i32) -> Option<&'static str> {
    FAULTS.iter().find(|fault| fault.0 == signal).map(|fault| fault.1)
}

/// Each word holds a process's id, its place among the hosts, and the signal of its fault or 0.
#[repr(C)]
pub struct Renderers([AtomicU64; SLOTS]);

fn pack(pid: u32, host: usize, signal: i32) -> u64 {
    u64::from(pid) << 32 | u64::from(host as u16) << 16 | u64::from(signal as u16)
}

fn unpack(word: u64) -> (u32, usize, i32) {
    ((word >> 32) as u32, ((word >> 16) as u16).into(), (word as u16).into())
}

impl Renderers {
    pub fn add(&self, pid: u32, host: usize) {
        // One that rendered before an `exec` has the same id.
        self.note_end(pid, None);
        let _ = self.0.iter().any(|slot| slot.compare_exchange(FREE, pack(pid, host, 0), Relaxed, Relaxed).is_ok());
    }

    /// A process has been reaped. Unless it died of a fault its slot is freed, as its id may be given out again.
    pub fn note_end(&self, pid: u32, signal: Option<i32>) {
        let fault = signal.filter(|&signal| fault_name(signal).is_some());
        for slot in &self.0 {
            let word = slot.load(Relaxed);
            if let (owner @ 1.., host, 0) = unpack(word)
                && owner == pid
            {
                let ended = fault.map_or(FREE, |signal| pack(pid, host, signal));
                let _ = slot.compare_exchange(word, ended, Relaxed, Relaxed);
            }
        }
    }

    /// The host and the signal of each fault.
    pub fn faults(&self) -> impl Iterator<Item = (usize, &'static str)> {
        let slots = self.0.iter().map(|slot| unpack(slot.load(Relaxed)));
        slots.filter_map(|(_, host, signal)| Some((host, fault_name(signal)?)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_fault_of_a_process_that_rendered_is_kept_however_many_have_run() {
        let renderers = Renderers([const { AtomicU64::new(FREE) }; _]);
        for pid in 1..3 * SLOTS as u32 {
            renderers.add(pid, 1);
            renderers.note_end(pid, [None, Some(libc::SIGKILL)][pid as usize % 2]);
            // Its id has gone to a process that does not render.
            renderers.note_end(pid, Some(libc::SIGABRT));
        }
        renderers.add(7, 2);
        renderers.add(7, 3);
        renderers.note_end(7, Some(libc::SIGSEGV));
        renderers.note_end(7, None);
        assert_eq!(Vec::from_iter(renderers.faults()), [(3, "SIGSEGV")]);
    }
}
