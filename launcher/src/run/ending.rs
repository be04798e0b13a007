//! Ends the program: politely at first, and by force if it stays.

use std::time::{Duration, Instant};

use libc::{SIGKILL, SIGTERM, c_int};

/// A game that the user interrupts may want to save first.
const AFTER_INTERRUPT: Duration = Duration::from_secs(5);
const AFTER_TERMINATE: Duration = Duration::from_secs(2);
/// A process that survives even `SIGKILL` is not waited for.
const AFTER_KILL: Duration = Duration::from_secs(2);
/// Tools such as `timeout` send one request twice, to the process and to its group.
const SAME_REQUEST: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Ending {
    /// The last signal that the game got, and when.
    sent: Option<(c_int, Instant)>,
}

impl Ending {
    pub fn has_begun(&self) -> bool {
        self.sent.is_some()
    }

    /// Returns the signal to send for a request to stop. A second request kills.
    pub fn request(&mut self, signal: c_int, game_got_it: bool) -> Option<c_int> {
        match self.sent {
            None => self.send(signal).filter(|_| !game_got_it),
            Some((_, when)) if when.elapsed() < SAME_REQUEST => None,
            Some(_) => self.send(SIGKILL),
        }
    }

    /// Returns the next signal, if the last one has had its time.
    pub fn escalate(&mut self) -> Option<c_int> {
        match self.sent? {
            (SIGKILL, _) => Some(SIGKILL),
            (SIGTERM, when) => (when.elapsed() > AFTER_TERMINATE).then(|| self.send(SIGKILL))?,
            (_, when) => (when.elapsed() > AFTER_INTERRUPT).then(|| self.send(SIGTERM))?,
        }
    }

    pub fn is_hopeless(&self) -> bool {
        self.sent.is_some_and(|(signal, when)| signal == SIGKILL && when.elapsed() > AFTER_KILL)
    }

    fn send(&mut self, signal: c_int) -> Option<c_int> {
        self.sent = Some((signal, Instant::now()));
        Some(signal)
    }
}
