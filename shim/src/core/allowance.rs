//! How much of the game's time some work of fips's may take.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::wire::Nanos;

pub struct Allowance {
    born: Nanos,
    opening: Nanos,
    one_part_in: u64,
    spent: AtomicU64,
}

impl Allowance {
    /// `opening` at once, so that a short run gets its figures, and then one part in `one_part_in` of the time.
    pub fn new(opening: Nanos, one_part_in: u64) -> Self {
        Self { born: Nanos::now(), opening, one_part_in, spent: AtomicU64::new(0) }
    }

    pub fn spend(&self, time: Nanos) {
        self.spent.fetch_add(time.0, Relaxed);
    }

    pub fn is_overdrawn(&self) -> bool {
        Nanos(self.spent.load(Relaxed)) > self.opening + Nanos((Nanos::now() - self.born).0 / self.one_part_in)
    }
}
