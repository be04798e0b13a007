//! Estimates what the frame would gain from a faster program.
//!
//! That cannot be measured, as none of the game's calls may be left out. What is measured is how much longer the frame
//! gets when each of the program's calls is made twice. Work that is taken away never saves more than the same work costs
//! when it is added, nor more than its own time, so the smaller of the two is taken. Added work also fills time in which
//! the GPU was idle, so where the GPU does not set the pace there is a figure only if that figure is "no gain".

use crate::analysis::explained::Percent;
use crate::analysis::rows::{Bound, Report, RunInfo};
use crate::analysis::studied::Studied;

const VSYNC: &str = "vsync sets the frame rate, so a gain cannot be estimated; turn it off to get one";
pub const TOO_BRIEF: &str = "its time cannot be told from the cost of timing it";
const CPU: &str = "the CPU sets the frame rate, so there may be no gain";

#[derive(Clone, Copy, Debug)]
pub struct Gain {
    /// The frame that all of a run's gains start from.
    pub frame_ms: f64,
    /// The change in the frame without the program.
    pub whole: Percent,
    /// The most by which the program may get slower, in percent, with the same effect on the frame.
    holds_up_to: f64,
}

/// Whether the driver's work is done on the game's own cores, or is waited for.
pub fn is_fenced(run: &RunInfo) -> bool {
    run.contexts.iter().filter(|context| context.calls > 0).all(|context| ["fence", "cpu"].contains(&&*context.clock))
}

impl Gain {
    /// `added` is the change in the frame with each call made twice. The program's time in a frame follows, with half its
    /// interval. The error says why there is no estimate.
    pub fn of(added: Percent, [own_ms, error_pct]: [Option<f64>; 2], report: &Report) -> Result<Self, &'static str> {
        let (studied, run) = (Studied::of(report), &report.run);
        let frame_ms = studied.frame_ms().ok_or("the run has no frame rate")?;
        // Programs that overlap can add up to more than the frame.
        let share = own_ms.map(|ms| 100.0 * ms / frame_ms.max(studied.busy_ms().unwrap_or_default()));
        // However exact its time, its effect on the frame is known no better than `added`, if that is known at all.
        let frame_error = if added.low > 0.0 { (added.high - added.low) / 2.0 / added.value } else { 0.0 };
        let error = frame_error.max(error_pct.unwrap_or_default() / 100.0);
        // A time of 0 was lost in the cost of timing.
        let own = share.filter(|&share| share > 0.0 && error > 0.0);
        let own = own.map(|value| Percent { value, low: value * (1.0 - error).max(0.0), high: value * (1.0 + error) });
        let hidden_by_noise = own.filter(|own| added.low <= 0.0 && own.value <= added.high);
        let (cost, holds_up_to) = match studied.bound() {
            Some(Bound::Gpu) if hidden_by_noise.is_some() => (hidden_by_noise.unwrap_or(added), f64::INFINITY),
            _ if added.low <= 0.0 => (Percent { value: 0.0, low: added.low, high: added.high.max(0.0) }, 100.0),
            Some(Bound::Cap) => (Percent::exactly(0.0), 0.0),
            Some(Bound::Vsync) => return Err(VSYNC),
            Some(Bound::Cpu) if !is_fenced(run) => return Err(CPU),
            _ if own.is_none() && added.high >= 100.0 => return Err(TOO_BRIEF),
            _ => (own.filter(|own| own.value < added.value).unwrap_or(added), f64::INFINITY),
        };
        let [value, low, high] = [cost.value, cost.high, cost.low].map(|part| 0.0 - part.min(100.0));
        Ok(Self { frame_ms, whole: Percent { value, low, high }, holds_up_to })
    }

    /// The change in the frame for this change in the program's time. A part never gains more than the whole.
    pub fn of_change(&self, change: Percent) -> Option<Percent> {
        let cost = Percent::exactly(0.0).minus(self.whole);
        let part = change.times(cost);
        let (value, low) = (part.value.max(self.whole.value), part.low.max(self.whole.low));
        (change.value <= self.holds_up_to).then_some(Percent { value, low, ..part })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::analysis::rows::{ContextRow, Findings, Spread};

    fn near(value: f64, margin: f64) -> Percent {
        Percent { value, low: value - margin, high: value + margin }
    }

    /// For a program that takes 4 ms of a frame's 10, on a GPU.
    fn gain(added: Percent, bound: Bound) -> Result<Gain, &'static str> {
        let run = RunInfo {
            frame_ms: Some(Spread { mean: 10.0, p50: 10.0, p95: 10.0, p99: 10.0, max: 10.0 }),
            contexts: vec![ContextRow { calls: 1, clock: "timestamp".into(), ..ContextRow::default() }],
            findings: Findings { bound: Some(bound), ..Findings::default() },
            ..RunInfo::default()
        };
        Gain::of(added, [Some(4.0), Some(5.0)], &Report { run, ..Report::default() })
    }

    #[test]
    fn a_program_gains_no_more_than_its_own_time_nor_than_it_costs_to_add() {
        let whole = |added| gain(near(added, 2.0), Bound::Gpu).unwrap().whole.value;
        assert_eq!([90.0, 25.0, 1.0].map(whole), [-40.0, -25.0, 0.0]);
        let in_noise = |bound| gain(near(10.0, 50.0), bound).unwrap().whole.value;
        assert_eq!([Bound::Gpu, Bound::Cpu].map(in_noise), [-40.0, 0.0]);
    }

    #[test]
    fn a_game_that_the_gpu_does_not_hold_back_is_promised_nothing() {
        let whole = |bound| gain(near(30.0, 2.0), bound).map(|gain| gain.whole.value);
        assert_eq!([Bound::Cap, Bound::Vsync, Bound::Cpu].map(whole), [Ok(0.0), Err(VSYNC), Err(CPU)]);
        let slower = near(50.0, 2.0);
        assert_eq!(gain(near(30.0, 2.0), Bound::Cap).unwrap().of_change(slower), None);
        assert!(gain(near(0.0, 2.0), Bound::Vsync).unwrap().of_change(slower).unwrap().is_noise());
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_part_never_gains_more_than_its_whole(added in -5.0..150.0, change in -100.0..0.0, margin in 0.0..20.0) {
            let gain = gain(near(added, margin), Bound::Gpu).unwrap();
            let part = gain.of_change(near(change, margin)).unwrap();
            prop_assert!(part.value >= gain.whole.value && part.low >= gain.whole.low);
            prop_assert!(part.low <= part.value && part.value <= part.high);
            prop_assert!(part.is_noise() || !gain.whole.is_noise());
        }
    }
}
