//! Ends the program: politely at first, and by force if it stays.
//!
//! The processes that render are asked first. Their wrappers may pass a signal on, which would give the game two, and
//! a container may kill the game when it ends itself.

use std::time::{Duration, Instant};

use libc::{SIGHUP, SIGKILL, SIGTERM, c_int};
use signal_hook::low_level::signal_name;

use crate::record::inject::Child;
use crate::ui::text::{notice, printable};

/// A game that has let the grace pass after another signal gets at most this long after `SIGTERM`.
const LAST_CHANCE: Duration = Duration::from_secs(5);
/// How long wrappers have to clear up by themselves, once the game has gone.
const AFTER_GAME: Duration = Duration::from_secs(1);
/// A process that survives even `SIGKILL` is not waited for.
const AFTER_KILL: Duration = Duration::from_secs(2);
/// Tools such as `timeout` send one request twice, to the process and to its group.
const SAME_REQUEST: Duration = Duration::from_millis(100);
const ANNOUNCE_AFTER: Duration = Duration::from_secs(1);

pub struct Ending {
    grace: Duration,
    should_announce: bool,
    stage: Option<Stage>,
    /// When the user first asked.
    requested: Option<Instant>,
    is_impatient: bool,
}

struct Stage {
    signal: c_int,
    since: Instant,
    allowed: Duration,
    /// When a process that renders was last seen.
    game_seen: Option<Instant>,
    has_reached_all: bool,
}

impl Stage {
    fn new(signal: c_int, allowed: Duration) -> Self {
        Self { signal, since: Instant::now(), allowed, game_seen: None, has_reached_all: false }
    }
}

impl Ending {
    pub fn new(grace: Duration, is_quiet: bool) -> Self {
        Self { grace, should_announce: !is_quiet, stage: None, requested: None, is_impatient: false }
    }

    pub fn has_begun(&self) -> bool {
        self.stage.is_some()
    }

    pub fn begin(&mut self, signal: c_int) {
        self.stage.get_or_insert(Stage::new(signal, self.grace));
    }

    /// The user's second request kills. A closing terminal can send several hangups, and asks for no such thing.
    pub fn request(&mut self, signal: c_int, now: Instant) {
        self.begin(signal);
        let first = *self.requested.get_or_insert(now);
        self.is_impatient |= signal != SIGHUP && now - first > SAME_REQUEST;
    }

    /// Sends the signals that are due. Returns a warning if that was by force.
    pub fn advance(&mut self, child: &mut Child, rendering: &[u32]) -> Option<String> {
        let warning = self.escalate(|| child.name(rendering));
        let stage = self.stage.as_mut()?;
        if stage.signal == SIGKILL {
            child.signal_all(SIGKILL, rendering);
            return warning;
        }
        let spares_helpers = stage.since.elapsed() < LAST_CHANCE.min(stage.allowed / 2);
        if child.signal_renderers(stage.signal, rendering, spares_helpers) {
            stage.game_seen = Some(Instant::now());
        } else if !stage.has_reached_all && stage.game_seen.is_none_or(|seen| seen.elapsed() > AFTER_GAME) {
            stage.has_reached_all = true;
            child.signal_all(stage.signal, rendering);
            return warning;
        }
        let is_asked = stage.has_reached_all || !rendering.is_empty();
        if is_asked && stage.since.elapsed() > ANNOUNCE_AFTER && std::mem::take(&mut self.should_announce) {
            notice(format_args!(
                "fips: waiting up to {} s for {} to end; press Ctrl-C {} to kill it",
                self.grace.as_secs_f64(),
                printable(&child.name(rendering)),
                if self.requested.is_some() { "again" } else { "twice" }
            ));
        }
        warning
    }

    fn escalate(&mut self, name: impl Fn() -> String) -> Option<String> {
        let stage = self.stage.as_mut().filter(|stage| stage.signal != SIGKILL)?;
        if self.is_impatient {
            *stage = Stage::new(SIGKILL, AFTER_KILL);
            return Some(format!("{} was killed at the second request to stop, and may not have saved", name()));
        }
        // A wrapper that has not been asked yet cannot be late.
        if stage.since.elapsed() <= stage.allowed || stage.game_seen.is_none() && !stage.has_reached_all {
            return None;
        }
        let (signal, waited) = (signal_name(stage.signal).unwrap_or("the signal"), stage.allowed.as_secs_f64());
        let (next, what) = match stage.signal {
            SIGTERM => (Stage::new(SIGKILL, AFTER_KILL), "was killed"),
            _ => (Stage::new(SIGTERM, self.grace.min(LAST_CHANCE)), "was sent SIGTERM"),
        };
        *stage = next;
        Some(format!(
            "{} {what}, as it had not ended {waited} s after {signal}; if it needs longer to save, raise --grace",
            name()
        ))
    }

    /// The program and the game have gone. What they have left is asked to end too, and is not waited for.
    pub fn finish(&self, child: &mut Child) {
        if let Some(stage) = self.stage.as_ref().filter(|stage| !stage.has_reached_all) {
            child.signal_all(stage.signal, &[]);
        }
    }

    pub fn is_hopeless(&self) -> bool {
        self.stage.as_ref().is_some_and(|stage| stage.signal == SIGKILL && stage.since.elapsed() > stage.allowed)
    }
}
