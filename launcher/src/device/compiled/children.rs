//! Runs one child for each program, several at a time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use super::chip::{Chip, is_not_loaded};
use super::job::{Job, Reply};
use crate::ui::error::{Error, Result};

const PATIENCE: Duration = Duration::from_secs(60);

/// Its output goes to files, since a driver can say more than a pipe holds.
struct Running {
    index: usize,
    child: Child,
    started: Instant,
    stdout: File,
    stderr: File,
}

/// Jobs start in order. `take` gets each one's place and its reply, which for a job that is an error is that error.
pub fn compile(
    jobs: impl IntoIterator<Item = std::result::Result<Job, String>>,
    chip: Option<&Chip>,
    take: &mut dyn FnMut(usize, Reply),
) -> Result<()> {
    let limit = std::thread::available_parallelism().map_or(1, usize::from);
    let (mut jobs, mut running) = (jobs.into_iter().enumerate(), Vec::new());
    let mut run = || -> io::Result<()> {
        let scratch = tempfile::tempdir()?;
        loop {
            while running.len() < limit
                && let Some((index, job)) = jobs.next()
            {
                match job {
                    Ok(job) => {
                        let mut command = Command::new(std::env::current_exe()?);
                        chip.map(|chip| chip.select(&mut command, scratch.path())).transpose()?;
                        running.push(Running::start(index, &job, command)?);
                    }
                    Err(reason) => take(index, Err(reason)),
                }
            }
            if running.is_empty() {
                return Ok(());
            }
            std::thread::sleep(Duration::from_millis(1));
            running.retain_mut(|child| child.poll().map(|reply| take(child.index, reply)).is_none());
        }
    };
    run().map_err(|error| {
        Error::new(format!("cannot start the compiler: {error}"), "check that TMPDIR can be written to, and has space")
    })
}

impl Running {
    fn start(index: usize, job: &Job, mut command: Command) -> io::Result<Self> {
        let (mut stdin, stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
        stdin.write_all(&serde_json::to_vec(job)?)?;
        stdin.rewind()?;
        command.arg("internal-compile").stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        Ok(Self { index, child: command.spawn()?, started: Instant::now(), stdout, stderr })
    }

    /// `None` while it runs.
    fn poll(&mut self) -> Option<Reply> {
        match self.child.try_wait() {
            Ok(None) if self.started.elapsed() < PATIENCE => None,
            Ok(None) => Some(Err(format!("the compiler did not finish in {} s", PATIENCE.as_secs()))),
            Ok(Some(status)) => Some(self.reply(status)),
            Err(error) => Some(Err(error.to_string())),
        }
    }

    fn reply(&self, status: ExitStatus) -> Reply {
        // The loader only warns of this, and the child then gets whichever driver is at hand.
        if let Some(complaint) = lines(&self.stderr).find(|line| is_not_loaded(line)) {
            return Err(complaint);
        }
        lines(&self.stdout).find_map(|line| serde_json::from_str(&line).ok()).unwrap_or_else(|| {
            let ending = status.signal().map_or(status.to_string(), |signal| format!("signal {signal}"));
            let last = lines(&self.stderr).filter(|line| !line.is_empty() && !line.starts_with("DRM_")).last();
            Err(format!("the driver crashed ({ending}){}", last.map(|line| format!(": {line}")).unwrap_or_default()))
        })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn lines(mut file: &File) -> impl Iterator<Item = String> {
    let _ = file.rewind();
    BufReader::new(file).split(b'\n').map_while(io::Result::ok).map(|line| String::from_utf8_lossy(&line).into_owned())
}
