//! The running program, and all that it has started.

use std::collections::HashSet;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::sync::Arc;

use fips_shim::wire::control::{Control, Library};
use fips_shim::wire::settings::FOLDER_VARIABLE;
use libc::c_int;

use super::process::Process;
use super::{Executable, platform};
use crate::ui::error::{CANNOT_RUN, Error, Result};

pub struct Child {
    pid: u32,
    status: Option<ExitStatus>,
    signalled: HashSet<(u32, c_int)>,
    /// They are told how each process that the launcher reaps has ended.
    controls: Vec<Arc<Control>>,
}

/// A process that has outlived the program, and has not rendered.
pub struct Leftover {
    pub name: String,
    pub has_opengl: bool,
}

/// A child that has ended. A plain wait would also take from the sampler the news that it has stopped a thread.
#[cfg(target_os = "linux")]
fn ended() -> Option<libc::pid_t> {
    // Such a stop lasts for microseconds, and hides the children behind it.
    for _ in 0..100 {
        // SAFETY: all zeroes is a valid `siginfo_t`, whose process id stays 0 if there is nothing to report.
        let (pid, code) = unsafe {
            let mut info: libc::siginfo_t = std::mem::zeroed();
            libc::waitid(libc::P_ALL, 0, &mut info, libc::WEXITED | libc::WNOHANG | libc::WNOWAIT);
            (info.si_pid(), info.si_code)
        };
        if code != libc::CLD_TRAPPED {
            return (pid > 0).then_some(pid);
        }
        std::thread::sleep(std::time::Duration::from_micros(100));
    }
    None
}

/// Any child, as nothing is sampled here.
#[cfg(not(target_os = "linux"))]
fn ended() -> Option<libc::pid_t> {
    Some(-1)
}

impl Child {
    /// It stays in fips's process group, so that the terminal treats it as it would without fips.
    pub fn spawn(program: &Executable, command: &mut Command, controls: Vec<Arc<Control>>) -> Result<Self> {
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
        Ok(Self { pid: child.id(), status: None, signalled: HashSet::new(), controls })
    }

    /// The status as a shell gives it, once the program has ended.
    pub fn exit(&mut self) -> Option<i32> {
        let mut status = 0;
        // SAFETY: `status` is a valid place for the result. Adopted orphans are reaped here too.
        while let Some(pid @ 1..) = ended().map(|pid| unsafe { libc::waitpid(pid, &mut status, libc::WNOHANG) }) {
            let (pid, status) = (pid as u32, ExitStatus::from_raw(status));
            self.controls.iter().for_each(|control| control.renderers().note_end(pid, status.signal()));
            if pid == self.pid {
                self.status = Some(status);
            }
        }
        self.status.and_then(|status| status.code().or(status.signal().map(|signal| 128 + signal)))
    }

    /// `rendering` are the ids of the processes with rings, for a system that cannot list descendants.
    fn family(&self, rendering: &[u32]) -> Vec<Process> {
        let mut pids = platform::descendants(rendering);
        if self.status.is_none() && !pids.contains(&self.pid) {
            pids.push(self.pid);
        }
        pids.into_iter().map(Process).collect()
    }

    /// The processes that have the rings with these ids.
    pub(super) fn renderers(&self, rendering: &[u32]) -> Vec<Process> {
        self.family(rendering).into_iter().filter(|process| rendering.contains(&process.own_id())).collect()
    }

    /// The launcher's id for the process that has a ring with this one. In containers, two may share it.
    #[cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), allow(dead_code))]
    pub fn renderer_known_as(&self, id: u32) -> Option<u32> {
        if let [only] = self.renderers(&[id])[..] { Some(only.0) } else { None }
    }

    /// The name of a process that renders, or else of the program.
    pub fn name(&self, rendering: &[u32]) -> String {
        let name = self.renderers(rendering).into_iter().chain([Process(self.pid)]).find_map(Process::name);
        name.unwrap_or_else(|| "the program".to_owned())
    }

    /// What the program has left running that could still be measured.
    pub fn leftovers(&self) -> Vec<Leftover> {
        // A process in the middle of `exec` shows no environment, and one that has changed its title shows rubbish.
        let leftover = |process: Process| {
            let libraries = process.libraries();
            let is_ours = process.read("environ").is_none_or(|variables| variables.is_empty())
                || process.variable(FOLDER_VARIABLE).is_some()
                || libraries.iter().any(|name| name.starts_with("libfips."));
            let has_opengl = libraries.iter().any(|name| Library::named(name.as_bytes()) == Some(Library::OpenGl));
            is_ours.then(|| Leftover { name: process.name().unwrap_or_default(), has_opengl })
        };
        self.family(&[]).into_iter().filter_map(leftover).collect()
    }

    /// Notes that fips's process group has had `signal`. A daemon has left that group.
    pub fn note_group_signal(&mut self, signal: c_int, rendering: &[u32]) {
        let own = Process(std::process::id()).group();
        let members = self.family(rendering).into_iter().filter(|process| process.group() == own);
        self.signalled.extend(members.map(|process| (process.0, signal)).collect::<Vec<_>>());
    }

    /// Returns whether there are any. Where only plain scripts lead to one, those go too, before they can start their
    /// next commands: they pass nothing on, and take nothing with them.
    ///
    /// A program that renders in a helper of its own would start that again. With `spares_helpers`, its first process
    /// gets the signal instead.
    pub fn signal_renderers(&mut self, signal: c_int, rendering: &[u32], spares_helpers: bool) -> bool {
        let mut renderers = if rendering.is_empty() { Vec::new() } else { self.renderers(rendering) };
        let parent = |process: &Process| process.parent().filter(|&pid| pid != std::process::id()).map(Process);
        for renderer in renderers.iter_mut().filter(|_| spares_helpers) {
            let own =
                std::iter::successors(parent(renderer), parent).take_while(|it| it.runs_same_program_as(*renderer));
            *renderer = own.last().filter(|first| !rendering.contains(&first.own_id())).unwrap_or(*renderer);
        }
        for renderer in &renderers {
            let wrappers = Vec::from_iter(std::iter::successors(parent(renderer), parent));
            if wrappers.iter().all(|wrapper| wrapper.is_plain_shell(signal)) {
                self.signal(signal, &Vec::from_iter(wrappers.into_iter().rev()));
            }
        }
        self.signal(signal, &renderers);
        !renderers.is_empty()
    }

    /// Signals every process of the run, since a wrapper script seldom passes a signal on.
    pub fn signal_all(&mut self, signal: c_int, rendering: &[u32]) {
        self.signal(signal, &self.family(rendering));
    }

    /// No process gets one signal twice.
    fn signal(&mut self, signal: c_int, processes: &[Process]) {
        let pids = processes.iter().map(|process| process.0).filter(|&pid| self.signalled.insert((pid, signal)));
        for pid in pids.filter_map(|pid| libc::pid_t::try_from(pid).ok()).filter(|&pid| pid > 1) {
            // SAFETY: sending a signal touches no memory.
            unsafe { libc::kill(pid, signal) };
        }
    }
}
