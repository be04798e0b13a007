//! Turns the GPU's ticks into host time.

use crate::wire::Nanos;

/// The clocks drift apart. But reading both is slow, and heats some Intel GPUs, so a settled line is kept for this long.
const LIFETIME: Nanos = Nanos::from_millis(1_000);

/// Both clocks at one moment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pair {
    pub host: Nanos,
    pub ticks: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Calibration {
    /// For a clock whose rate is known: the bits that it has. The rate of any other is measured.
    mask: Option<u64>,
    older: Pair,
    newer: Pair,
    /// Nanoseconds to a tick.
    slope: Option<f64>,
    /// When the clocks were last read again for samples that did not fit, to no effect.
    #[cfg_attr(not(any(target_os = "macos", metal_double)), allow(dead_code))]
    read_in_vain: Option<Nanos>,
}

/// The counter may have wrapped between the two. `to` is seldom the earlier, so only an eighth of a turn counts as that.
pub fn ticks_between(from: u64, to: u64, mask: u64) -> i128 {
    i128::from(to.wrapping_sub(from).wrapping_add(mask / 8) & mask) - i128::from(mask / 8)
}

impl Calibration {
    /// `period` is in nanoseconds to a tick.
    pub fn of_known_rate(first: Pair, period: f64, mask: u64) -> Self {
        Self { mask: Some(mask), older: first, newer: first, slope: Some(period), read_in_vain: None }
    }

    /// Extrapolates by at most the interval between the two readings.
    pub fn reaches(&self, moment: Nanos) -> bool {
        if self.mask.is_some() {
            return moment <= self.newer.host + LIFETIME;
        }
        self.is_line() && moment <= self.newer.host + self.length().min(LIFETIME)
    }

    pub fn host_time(&self, ticks: u64) -> Option<Nanos> {
        // Only the difference passes through a float, so precision does not depend on the uptime.
        let unwrapped = |mask| ticks_between(self.newer.ticks, ticks, mask);
        let offset =
            self.mask.map_or(i128::from(ticks) - i128::from(self.newer.ticks), unwrapped) as f64 * self.slope?;
        self.newer.host.0.checked_add_signed(offset.round() as i64).map(Nanos)
    }

    fn length(&self) -> Nanos {
        self.newer.host - self.older.host
    }

    fn is_line(&self) -> bool {
        self.older.host < self.newer.host && self.older.ticks < self.newer.ticks
    }
}

/// Metal does not say at what rate its clock runs.
#[cfg(any(target_os = "macos", metal_double, test))]
impl Calibration {
    /// A rate that differs from the last by more than this shows that the GPU's clock stopped, or started again from zero.
    const MAX_RATE_CHANGE: f64 = 0.01;

    pub fn new(first: Pair) -> Self {
        Self { mask: None, older: first, newer: first, slope: None, read_in_vain: None }
    }

    pub fn add(&mut self, pair: Pair) {
        let was_line = self.is_line();
        // Rates drift, so an old pair is not kept for long.
        if self.length() >= LIFETIME || !was_line {
            self.older = self.newer;
        }
        self.newer = pair;
        let slope = self.is_line().then(|| self.length().0 as f64 / (pair.ticks - self.older.ticks) as f64);
        let agrees = |known: f64| slope.is_some_and(|slope| (slope / known - 1.0).abs() <= Self::MAX_RATE_CHANGE);
        if was_line && !self.slope.is_some_and(agrees) {
            // The old rate holds from here, until the next pair measures it anew.
            self.older = pair;
        } else {
            self.slope = slope.or(self.slope);
        }
    }

    /// Whether samples that do not fit are worth reading the clocks again for. They may be the ones at fault.
    pub fn is_in_doubt(&self, moment: Nanos) -> bool {
        self.read_in_vain.is_none_or(|last| moment >= last + LIFETIME)
    }

    pub fn note_read_in_vain(&mut self) {
        self.read_in_vain = Some(self.newer.host);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        /// Intel's clock ticks 12 times in a microsecond.
        #[test]
        fn ticks_become_host_time_at_any_uptime(uptime in 0..1u64 << 55, origin in 0..1u64 << 62, micros in 0..2_000_000u64) {
            let at = |micros: u64| Pair { host: Nanos(uptime + micros * 1_000), ticks: origin + micros * 12 };
            let mut calibration = Calibration::new(at(0));
            calibration.add(at(1_000_000));
            prop_assert_eq!(calibration.host_time(at(micros).ticks), Some(at(micros).host));
        }
    }

    #[test]
    fn a_long_run_reads_the_clocks_about_once_a_second() {
        let at = |millis: u64| Pair { host: Nanos::from_millis(millis), ticks: millis };
        let mut calibration = Calibration::new(at(0));
        let mut readings = 0;
        for millis in (10..100_000).step_by(10) {
            if !calibration.reaches(at(millis).host) {
                calibration.add(at(millis));
                readings += 1;
            }
        }
        assert!((95..110).contains(&readings), "{readings}");
    }

    #[test]
    fn a_known_rate_outlasts_a_clock_that_stops_or_starts_again() {
        let at = |millis, ticks| Pair { host: Nanos::from_millis(millis), ticks };
        for ticks in [500, 2_500] {
            let mut calibration = Calibration::new(at(0, 0));
            [at(1_000, 2_000), at(1_500, ticks)].into_iter().for_each(|pair| calibration.add(pair));
            assert_eq!(calibration.host_time(ticks - 20), Some(Nanos::from_millis(1_490)));
            // A rate that has really changed is taken up by the next reading.
            calibration.add(at(1_600, ticks + 100));
            assert_eq!(calibration.host_time(ticks + 90), Some(Nanos::from_millis(1_590)));
        }
    }

    #[test]
    fn a_clock_of_unknown_rate_that_starts_again_gives_no_time_until_it_is_read_anew() {
        let mut calibration = Calibration::new(Pair { host: Nanos(100), ticks: 5_000 });
        calibration.add(Pair { host: Nanos(200), ticks: 10 });
        assert_eq!(calibration.host_time(20), None);
        assert!(!calibration.reaches(Nanos(200)));
        calibration.add(Pair { host: Nanos(300), ticks: 110 });
        assert_eq!(calibration.host_time(60), Some(Nanos(250)));
    }
}
