//! The game's own monitors. The hardware serves one user at a time, so fips has none while the game has any.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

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
    pub fn note(&mut self, space: Space, names: &[u32], exist: bool) {
        let names = names.iter().filter(|&&name| name != 0).map(|&name| (space, name));
        self.change(|held| if exist { held.extend(names) } else { names.for_each(|name| _ = held.remove(&name)) });
    }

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
