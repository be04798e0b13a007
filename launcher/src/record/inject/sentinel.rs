//! Tells a signal to fips alone from one to its whole process group, which the game has then had too.
//!
//! A terminal signals its foreground group, and so do `kill %1` and `timeout`. Nothing in the signal says so: on macOS
//! even the terminal's has a sender. So an idle shell stays in the group, and fips sees whether it has been hit.
#![forbid(unsafe_code)]

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::time::Duration;

/// It answers each line, and ends with its input. The trap keeps `SIGQUIT` from leaving a core file.
const SCRIPT: &str = "trap exit HUP INT QUIT TERM; while read -r _; do echo; done";
const MAX_WAIT: Duration = Duration::from_secs(5);

pub struct Sentinel(UnixStream);

impl Sentinel {
    pub fn start() -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(MAX_WAIT))?;
        let mut shell = Command::new("/bin/sh");
        // An empty environment would make it look like a process of the game's that is just starting.
        shell.args(["-c", SCRIPT]).env_clear().env("LC_ALL", "C").current_dir("/").stderr(Stdio::null());
        shell.stdin(OwnedFd::from(theirs.try_clone()?)).stdout(OwnedFd::from(theirs)).spawn()?;
        Ok(Self(ours))
    }

    /// It cannot answer with a signal pending, so this does not depend on which process ran first.
    pub fn was_signalled(&mut self) -> bool {
        let answer = self.0.write_all(b"\n").and_then(|()| self.0.read_exact(&mut [0]));
        answer.is_err_and(|error| error.kind() != ErrorKind::WouldBlock)
    }
}
