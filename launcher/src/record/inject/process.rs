//! What `/proc` says of one process. Where there is none, as on macOS, nothing is known.
#![forbid(unsafe_code)]

use std::fs;
use std::path::PathBuf;

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

#[derive(Clone, Copy, PartialEq)]
pub struct Process(pub u32);

impl Process {
    pub fn path(self, file: &str) -> PathBuf {
        PathBuf::from(format!("/proc/{}/{file}", self.0))
    }

    pub fn read(self, file: &str) -> Option<String> {
        Some(String::from_utf8_lossy(&fs::read(self.path(file)).ok()?).into_owned())
    }

    /// The last word of a line of `status`.
    pub fn status(self, field: &str) -> Option<String> {
        let status = self.read("status")?;
        Some(status.lines().find_map(|line| line.strip_prefix(field))?.split_whitespace().next_back()?.to_owned())
    }

    /// A field of `stat`, counted from the state. The name before them may hold anything, brackets included.
    fn stat(self, index: usize) -> Option<String> {
        Some(self.read("stat")?.rsplit_once(')')?.1.split_whitespace().nth(index)?.to_owned())
    }

    pub fn parent(self) -> Option<u32> {
        self.stat(1)?.parse().ok()
    }

    pub fn group(self) -> Option<u32> {
        self.stat(2)?.parse().ok()
    }

    pub fn name(self) -> Option<String> {
        Some(self.read("comm")?.trim_end().to_owned())
    }

    /// The id that it knows itself by, which differs inside a container.
    pub fn own_id(self) -> u32 {
        self.status("NSpid:").and_then(|id| id.parse().ok()).unwrap_or(self.0)
    }

    /// Whether it is a shell that `signal` would end at once, with no trap to run.
    pub fn is_plain_shell(self, signal: i32) -> bool {
        let caught = self.status("SigCgt:").and_then(|mask| u64::from_str_radix(&mask, 16).ok());
        let is_shell = |path: PathBuf| ["sh", "dash", "bash"].iter().any(|shell| path.ends_with(shell));
        fs::read_link(self.path("exe")).is_ok_and(is_shell) && caught.is_some_and(|mask| mask >> (signal - 1) & 1 == 0)
    }

    /// A sandboxed process hides its file, so then their names decide.
    pub fn runs_same_program_as(self, other: Self) -> bool {
        match [self, other].map(|process| fs::read_link(process.path("exe"))) {
            [Ok(own), Ok(others)] => own == others,
            _ => self.name().is_some() && self.name() == other.name(),
        }
    }

    pub fn is_running(self) -> bool {
        let exists = Pid::from_raw(self.0 as i32).is_some_and(|pid| test_kill_process(pid) != Err(Errno::SRCH));
        exists && self.stat(0).as_deref() != Some("Z")
    }

    /// As it was when the process started.
    pub fn variable(self, name: &str) -> Option<String> {
        let variables = self.read("environ")?;
        variables.split('\0').find_map(|variable| Some(variable.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
    }

    /// The names of the files that it has mapped, without their folders.
    pub fn libraries(self) -> Vec<String> {
        let maps = self.read("maps").unwrap_or_default();
        let mut names: Vec<_> = maps.lines().filter_map(|line| Some(line.rsplit_once('/')?.1.to_owned())).collect();
        names.dedup();
        names
    }
}
