//! The running program, and all that it has started.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};

use libc::c_int;

use super::{Executable, platform};
use crate::error::{CANNOT_RUN, Error, Result};

pub struct Child {
    pid: u32,
    status: Option<ExitStatus>,
}

impl Child {
    /// It stays in fips's process group, so that the terminal treats it as it would without fips.
    pub fn spawn(program: &Executable, command: &mut Command) -> Result<Self> {
        platform::adopt_orphans();
        let child = command.spawn().map_err(|error| {
            let (path, hint) = (program.path.display(), "check that it runs without fips");
            if error.kind() == io::ErrorKind::NotFound {
                Error::new(format!("{path} needs an interpreter or loader that is not installed"), hint)
            } else {
                Error::new(format!("cannot run {path}: {error}"), hint)
            }
            .with_status(CANNOT_RUN)
        })?;
        Ok(Self { pid: child.id(), status: None })
    }

    /// The status as a shell gives it, once the program has ended.
    pub fn exit(&mut self) -> Option<i32> {
        let mut status = 0;
        // SAFETY: `status` is a valid place for the result. Adopted orphans are reaped here too.
        while let pid @ 1.. = unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) } {
            if pid as u32 == self.pid {
                self.status = Some(ExitStatus::from_raw(status));
            }
        }
        self.status.and_then(|status| status.code().or(status.signal().map(|signal| 128 + signal)))
    }

    /// Signals every process of the run, since a wrapper script seldom passes a signal on. `rendering` are the ids of
    /// the processes with rings, for a system that cannot list descendants.
    pub fn signal_all(&self, signal: c_int, rendering: &[u32]) {
        let mut pids = platform::descendants(rendering);
        if self.status.is_none() && !pids.contains(&self.pid) {
            pids.push(self.pid);
        }
        for pid in pids.into_iter().filter_map(|pid| libc::pid_t::try_from(pid).ok()).filter(|&pid| pid > 1) {
            // SAFETY: sending a signal touches no memory.
            unsafe { libc::kill(pid, signal) };
        }
    }
}
