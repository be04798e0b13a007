//! The launcher's signals, as events that wake its loop.

use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use libc::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGXFSZ, c_int};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

/// `SIGCHLD` only wakes the loop, and `SIGXFSZ` becomes a failed write.
const HANDLED: [c_int; 7] = [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGCHLD, SIGXFSZ];

pub enum Event {
    /// The user wants the run to end. The terminal sends its signals to the game too; a process sends them to fips alone.
    Stop {
        signal: c_int,
        game_got_it: bool,
    },
    TogglePause,
}

pub struct Signals {
    delivery: SignalDelivery<UnixStream, WithRawSiginfo>,
    /// Those that fips was started with ignored, as under `nohup`. The game must find them so as well.
    ignored: Vec<c_int>,
    wake: Arc<UnixStream>,
}

impl Signals {
    pub fn install() -> io::Result<Self> {
        let ignored = HANDLED.into_iter().filter(|&signal| is_ignored(signal)).collect();
        let (read, write) = UnixStream::pair()?;
        let wake = Arc::new(write.try_clone()?);
        Ok(Self { delivery: SignalDelivery::with_pipe(read, write, WithRawSiginfo, HANDLED)?, ignored, wake })
    }

    /// Calling it, from any thread, ends [`Self::wait`].
    pub fn waker(&self) -> impl Fn() + Clone + Send + 'static {
        let wake = self.wake.clone();
        move || _ = (&*wake).write(&[0])
    }

    pub fn restore_in(&self, command: &mut Command) {
        let ignored = self.ignored.clone();
        let restore = move || {
            // SAFETY: ignoring a signal runs no code of ours.
            ignored.iter().for_each(|&signal| _ = unsafe { libc::signal(signal, libc::SIG_IGN) });
            Ok(())
        };
        // SAFETY: the closure allocates nothing, and `signal` is safe after `fork`. Having one also makes the standard
        // library use `execvp`, which runs a script with no "#!" line as a shell would.
        unsafe { command.pre_exec(restore) };
    }

    /// Sleeps until a signal comes or it is woken, or for `timeout`.
    pub fn wait(&mut self, timeout: Duration) -> Vec<Event> {
        let wakeups = self.delivery.get_read_mut();
        let end = Instant::now() + timeout;
        // A signal that matters leaves a byte to read. Others, such as `SIGCONT`, only interrupt.
        while wakeups.set_read_timeout(Some((end - Instant::now()).max(Duration::from_millis(1)))).is_ok()
            && wakeups.read(&mut [0; 64]).is_err_and(|error| error.kind() == ErrorKind::Interrupted)
        {}
        let event = |info: libc::siginfo_t| {
            // SAFETY: the field is plain data, and the kernel leaves it 0 in a signal from the terminal.
            let from_process = unsafe { info.si_pid() } != 0;
            match info.si_signo {
                SIGUSR1 => Some(Event::TogglePause),
                SIGCHLD | SIGXFSZ => None,
                signal if self.ignored.contains(&signal) && (signal == SIGHUP || !from_process) => None,
                signal => Some(Event::Stop { signal, game_got_it: !from_process && signal != SIGHUP }),
            }
        };
        self.delivery.pending().filter_map(event).collect()
    }
}

fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and with no new action the call only reads.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
