//! Runs a compiler, a validator or a decompiler, for a limited time.

use std::io::{self, Read, Seek};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const MAX_BYTES: u64 = 4 << 20;

/// Whether it succeeded in time, and what it wrote: only its output, or with `wants_errors` both streams.
pub fn run(command: &mut Command, wait: Duration, wants_errors: bool) -> io::Result<(bool, String)> {
    let (mut output, mut bytes) = (tempfile::tempfile()?, Vec::new());
    let errors = if wants_errors { output.try_clone()?.into() } else { Stdio::null() };
    let mut child = command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(errors).spawn()?;
    let started = Instant::now();
    while child.try_wait()?.is_none() && started.elapsed() < wait {
        std::thread::sleep(Duration::from_millis(1));
    }
    let _ = child.kill();
    let has_succeeded = child.wait()?.success();
    output.rewind().and_then(|()| output.take(MAX_BYTES).read_to_end(&mut bytes))?;
    Ok((has_succeeded, String::from_utf8_lossy(&bytes).into_owned()))
}
