//! Places a command buffer's timestamps between its submit and now, and checks them.

use crate::core::calibration::{Calibration, Pair, ticks_between};
use crate::wire::Nanos;

/// How far the two clocks may disagree without a sample being wrong.
const SLACK: Nanos = Nanos::from_millis(1);

pub struct Clock {
    /// Nanoseconds to a tick.
    period: f64,
    anchor: Option<Pair>,
    /// Whether the anchor was read from the driver.
    is_read: bool,
}

impl Clock {
    pub fn new(period: f32) -> Self {
        Self { period: period.into(), anchor: None, is_read: false }
    }

    /// Each family of queues has its own number of bits.
    fn calibration(&self, mask: u64) -> Option<Calibration> {
        self.anchor.map(|anchor| Calibration::of_known_rate(anchor, self.period, mask))
    }

    /// `read` gives the device's clock as it is now, if the driver can.
    pub fn keep_calibrated(&mut self, read: impl FnOnce() -> Option<u64>) {
        let before = Nanos::now();
        if !(self.is_read && self.calibration(u64::MAX).is_some_and(|calibration| calibration.reaches(before)))
            && let Some(ticks) = read()
            && Nanos::now() - before < SLACK
        {
            (self.anchor, self.is_read) = (Some(Pair { host: before, ticks }), true);
        }
    }

    /// The moments of one command buffer's timestamps. `None` if they cannot be true of work that ran between its
    /// submit and now.
    ///
    /// A clock that cannot be read is placed by those bounds alone: as early as no work begins before its submit.
    pub fn place(&mut self, ticks: &[u64], bits: u32, (submitted, now): (Nanos, Nanos)) -> Option<Vec<Nanos>> {
        let first = *ticks.first().filter(|_| ticks.iter().any(|&tick| tick != 0))?;
        let mask = u64::MAX >> (64 - bits);
        let nanos = |tick: &u64| (ticks_between(first, *tick, mask) as f64 * self.period).round() as i64;
        let offsets: Vec<i64> = ticks.iter().map(nanos).collect();
        let (length, passed) = (Nanos(*offsets.last()? as u64), now - submitted);
        if !offsets.is_sorted() || length > passed + Nanos(passed.0 / 64) + SLACK {
            return None;
        }
        let found = self.calibration(mask).and_then(|calibration| calibration.host_time(first));
        let start = found.unwrap_or(submitted).min(now - length).max(submitted);
        if !self.is_read {
            self.anchor = Some(Pair { host: start, ticks: first });
        }
        Some(offsets.iter().map(|&offset| start + Nanos(offset as u64)).collect())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn lengths_and_gaps_survive_the_counter_wrapping(bits in 36..=64u32, before_wrap in 0..5_000u64, steps in [1..2_000u64, 1..2_000, 1..2_000]) {
            let (mask, mut clock) = (u64::MAX >> (64 - bits), Clock::new(40.0));
            let offsets = [0, steps[0], steps[0] + steps[1], steps.iter().sum()];
            let ticks = offsets.map(|offset| (mask - before_wrap).wrapping_add(offset) & mask);
            let window = (Nanos::from_millis(7), Nanos::from_millis(8));
            let placed = [&ticks[..2], &ticks[2..]].map(|buffer| clock.place(buffer, bits, window).unwrap()).concat();
            prop_assert_eq!(placed, offsets.map(|offset| window.0 + Nanos(40 * offset)));
        }
    }

    #[test]
    fn timestamps_that_are_zero_reversed_or_longer_than_the_wait_are_refused() {
        for ticks in [[0, 0, 0], [5, 9, 8], [5, 6, 9_000_000]] {
            assert_eq!(Clock::new(1.0).place(&ticks, 64, (Nanos::ZERO, Nanos::from_millis(5))), None, "{ticks:?}");
        }
    }
}
