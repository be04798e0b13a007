//! Waits for the processes that outlive the program. One may be the game, as a daemon or behind a wrapper that has
//! exited. Or they may be helpers that will never render.

use std::time::{Duration, Instant};

use crate::record::inject::Leftover;
use crate::ui::text::{notice, printable};

/// Without the wait, the run would show nothing.
const BEFORE_ANY_GAME: Duration = Duration::from_secs(30);
/// What rendered may have been a launcher's window. A process with OpenGL loaded is then likely to be the game.
const WITH_OPENGL: Duration = Duration::from_secs(10);
const AFTER_A_GAME: Duration = Duration::from_secs(2);
const ANNOUNCE_AFTER: Duration = Duration::from_secs(1);

pub struct Leftovers {
    should_announce: bool,
    since: Option<Instant>,
    /// The last that was waited for, unless all have ended.
    awaited: Option<String>,
}

impl Leftovers {
    pub fn new(is_quiet: bool) -> Self {
        Self { should_announce: !is_quiet, since: None, awaited: None }
    }

    /// Something runs that is waited for in any case.
    pub fn reset(&mut self) {
        (self.since, self.awaited) = (None, None);
    }

    pub fn are_awaited(&mut self, processes: &[Leftover], has_rendered: bool, now: Instant) -> bool {
        let likeliest = processes.iter().max_by_key(|process| process.has_opengl);
        self.awaited = likeliest.map(|process| process.name.clone());
        let Some(process) = likeliest else { return false };
        let patience = match (has_rendered, process.has_opengl) {
            (false, _) => BEFORE_ANY_GAME,
            (true, true) => WITH_OPENGL,
            (true, false) => AFTER_A_GAME,
        };
        let waited = now - *self.since.get_or_insert(now);
        if patience > AFTER_A_GAME && waited > ANNOUNCE_AFTER && std::mem::take(&mut self.should_announce) {
            notice(format_args!(
                "fips: the program has ended and left {} running; waiting up to {} s for it to render, or for Ctrl-C",
                printable(&process.name),
                patience.as_secs()
            ));
        }
        waited < patience
    }

    /// The name of one that was still running when the wait ended.
    pub fn abandoned(&self) -> Option<&str> {
        self.awaited.as_deref()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds_waited(has_opengl: &[bool], has_rendered: bool) -> Option<u64> {
        let processes = Vec::from_iter(has_opengl.iter().map(|&has_opengl| Leftover { name: "a".into(), has_opengl }));
        let (mut leftovers, start) = (Leftovers::new(true), Instant::now());
        (0..100).find(|&second| !leftovers.are_awaited(&processes, has_rendered, start + Duration::from_secs(second)))
    }

    #[test]
    fn the_wait_is_longer_the_likelier_a_game_is_to_come_and_always_ends() {
        assert_eq!(seconds_waited(&[], false), Some(0));
        assert_eq!(seconds_waited(&[false], true), Some(2));
        assert_eq!(seconds_waited(&[true, false], true), Some(10));
        assert_eq!(seconds_waited(&[false], false), Some(30));
    }
}
