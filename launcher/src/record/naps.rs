//! How long the launcher sleeps. It shares its cores with the game, and a wake costs as much as 50 frames' records.

use std::time::Duration;

/// By the bytes that the last wake found.
const NAPS: [(usize, Duration); 2] = [(1 << 20, Duration::from_millis(2)), (64 << 10, Duration::from_millis(15))];
/// With a longer one and no bell, a game that loads cached shaders could fill its ring with their sources.
const SHORT_NAP: Duration = Duration::from_millis(50);
const LONG_NAP: Duration = Duration::from_millis(500);

/// `will_be_woken`: whether whatever cannot wait comes with a signal or a ring of the bell.
pub fn nap_after(bytes: usize, will_be_woken: bool) -> Duration {
    if will_be_woken {
        return LONG_NAP;
    }
    NAPS.iter().find(|(least, _)| bytes >= *least).map_or(SHORT_NAP, |&(_, nap)| nap)
}
