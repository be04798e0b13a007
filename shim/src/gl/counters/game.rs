//! The game's own monitors. The hardware serves one user at a time, so fips has none while the game has any.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::gl::arguments::Array;
use crate::gl::context::Context;

/// How many contexts have monitors of the game's.
static USERS: AtomicUsize = AtomicUsize::new(0);

/// Each extension has names of its own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Space {
    Amd,
    Intel,
}

#[derive(Default)]
pub struct GameMonitors(HashSet<(Space, u32)>);

pub fn has_monitors() -> bool {
    USERS.load(Relaxed) > 0
}

impl GameMonitors {
    fn change(&mut self, change: impl FnOnce(&mut HashSet<(Space, u32)>)) {
        let had_none = self.0.is_empty();
        change(&mut self.0);
        match (had_none, self.0.is_empty()) {
            (true, false) => _ = USERS.fetch_add(1, Relaxed),
            (false, true) => _ = USERS.fetch_sub(1, Relaxed),
            _ => {}
        }
    }
}

impl Drop for GameMonitors {
    fn drop(&mut self) {
        self.change(HashSet::clear);
    }
}

impl Context {
    /// The game is about to make or name a monitor, and must find none of fips's.
    pub(super) fn yield_monitors(&mut self) {
        self.close_span();
        if self.timer.monitors.as_ref().is_some_and(|monitors| monitors.has_results_to_read()) {
            self.collect_all();
        }
        if let Some(monitors) = &mut self.timer.monitors {
            monitors.release();
        }
    }

    /// The game has made these monitors, or is about to delete them.
    pub(super) fn note_monitors(&mut self, space: Space, names: Array, exist: bool) {
        self.yield_monitors();
        let Some(monitors) = &mut self.timer.monitors else { return };
        // SAFETY: they are monitor names.
        let names = unsafe { names.as_slice::<u32>() }.iter().filter(|&&name| name != 0).map(|&name| (space, name));
        monitors
            .game
            .change(|held| if exist { held.extend(names) } else { names.for_each(|name| _ = held.remove(&name)) });
        if has_monitors() {
            self.recorder
                .warn("the game made performance monitors of its own; fips reads no counters while they exist");
        }
    }
}
