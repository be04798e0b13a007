//! The launcher's signals, as events that wake its loop.

use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use libc::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXFSZ, c_int};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use super::sentinel::Sentinel;

const STOPS: [c_int; 4] = [SIGINT, SIGTERM, SIGHUP, SIGQUIT];
/// `SIGCHLD` only wakes the loop, and `SIGXFSZ` becomes a failed write.
const HANDLED: [c_int; 7] = [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGCHLD, SIGXFSZ];
/// `timeout` signals the process first, and its group a moment later.
const GROUP_DELAY: Duration = Duration::from_millis(50);

pub enum Event {
    /// The user wants the run to end. `game_got_it` if the signal went to fips's whole process group.
    Stop {
        signal: c_int,
        game_got_it: bool,
    },
    TogglePause,
    ToggleOverlay,
}

pub struct Signals {
    delivery: SignalDelivery<UnixStream, WithRawSiginfo>,
    /// Those that fips was started with ignored, as under `nohup`. The game must find them so as well.
    ignored: Vec<c_int>,
    wake: Arc<UnixStream>,
    sentinel: Option<Sentinel>,
}

impl Signals {
    pub fn install(has_overlay: bool) -> io::Result<Self> {
        let handled = HANDLED.into_iter().chain(has_overlay.then_some(SIGUSR2));
        let ignored = handled.clone().filter(|&signal| is_ignored(signal)).collect();
        let (read, write) = UnixStream::pair()?;
        let wake = Arc::new(write.try_clone()?);
        let delivery = SignalDelivery::with_pipe(read, write, WithRawSiginfo, handled)?;
        Ok(Self { delivery, ignored, wake, sentinel: Sentinel::start().ok() })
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
        let mut pending: Vec<_> = self.delivery.pending().collect();
        let mut group_got_it = None;
        if pending.iter().any(|info| STOPS.contains(&info.si_signo)) {
            group_got_it = self.group_was_signalled();
            // What has come meanwhile is part of the same request.
            pending.extend(self.delivery.pending());
        }
        let event = |info: libc::siginfo_t| match info.si_signo {
            SIGUSR1 => Some(Event::TogglePause),
            SIGUSR2 => Some(Event::ToggleOverlay),
            SIGCHLD | SIGXFSZ => None,
            signal => {
                // SAFETY: the field is plain data. Linux leaves it 0 in a signal from the terminal.
                let from_terminal = unsafe { info.si_pid() } == 0 && signal != SIGHUP;
                let game_got_it = group_got_it.unwrap_or(from_terminal);
                let is_ignored = self.ignored.contains(&signal) && (signal == SIGHUP || game_got_it);
                (!is_ignored).then_some(Event::Stop { signal, game_got_it })
            }
        };
        pending.into_iter().filter_map(event).collect()
    }

    /// `None` on a system with no shell.
    fn group_was_signalled(&mut self) -> Option<bool> {
        let sentinel = self.sentinel.as_mut()?;
        std::thread::sleep(GROUP_DELAY);
        let was_signalled = sentinel.was_signalled();
        if was_signalled {
            self.sentinel = Sentinel::start().ok();
        }
        Some(was_signalled)
    }
}

fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and with no new action the call only reads.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
