//! Turns a device's timestamps into host time, and checks them.

use crate::core::calibration::Pair;
use crate::wire::Nanos;

/// The clocks drift apart, so they are read together this often.
const LIFETIME: Nanos = Nanos::from_millis(1_000);
/// How far the two clocks may disagree without a sample being wrong.
const SLACK: Nanos = Nanos::from_millis(1);

pub struct Clock {
    /// Nanoseconds to a tick.
    period: f64,
    anchor: Option<Pair>,
    read_at: Option<Nanos>,
}

/// The counter may have wrapped between the two.
fn ticks_between(from: u64, to: u64, bits: u32) -> i64 {
    ((to.wrapping_sub(from) << (64 - bits)) as i64) >> (64 - bits)
}

impl Clock {
    pub fn new(period: f32) -> Self {
        Self { period: period.into(), anchor: None, read_at: None }
    }

    /// `read` gives the device's clock as it is now, if the driver can.
    pub fn keep_calibrated(&mut self, read: impl FnOnce() -> Option<u64>) {
        let before = Nanos::now();
        if self.read_at.is_none_or(|last| before - last > LIFETIME)
            && let Some(ticks) = read()
            && Nanos::now() - before < SLACK
        {
            (self.anchor, self.read_at) = (Some(Pair { host: before, ticks }), Some(before));
        }
    }

    /// The moments of one command buffer's timestamps. `None` if they cannot be true of work that ran between its
    /// submit and now.
    ///
    /// A clock that cannot be read is placed by those bounds alone: as early as no work begins before its submit.
    pub fn place(&mut self, ticks: &[u64], bits: u32, (submitted, now): (Nanos, Nanos)) -> Option<Vec<Nanos>> {
        let first = *ticks.first().filter(|_| ticks.iter().any(|&tick| tick != 0))?;
        let nanos = |from: u64, to: u64| (ticks_between(from, to, bits) as f64 * self.period).round() as i64;
        let offsets: Vec<i64> = ticks.iter().map(|&tick| nanos(first, tick)).collect();
        let (length, passed) = (Nanos(*offsets.last()? as u64), now - submitted);
        if !offsets.is_sorted() || length > passed + Nanos(passed.0 / 64) + SLACK {
            return None;
        }
        let found = self.anchor.map(|anchor| Nanos(anchor.host.0.saturating_add_signed(nanos(anchor.ticks, first))));
        let start = found.unwrap_or(submitted).min(now - length).max(submitted);
        if self.read_at.is_none() {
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
