//! A rough measure of how much slower the machine has become, for when no program shows that frame by frame.

use super::input::{SavedRun, Side};
use crate::stats::median;
use crate::stats::robust::{deviation, percent, weighted_median};

/// How far the fixed workload may be from what the game met a moment earlier. This and the next are logarithms.
const SLACK: f64 = 0.2;
/// The same for the median of many readings, and for programs that ran at another time in the run.
const LEAST_SLACK: f64 = 0.07;
/// A machine that seems to have become faster makes every program look slower, so this part of that is doubted.
const DOUBTED_GAIN: f64 = 0.75;

/// The logarithms of the workload's times on one side.
#[derive(Clone, Copy)]
pub struct Reading {
    /// By the clock that other processes cannot move, if there is one.
    speed: f64,
    /// By a clock like the run's own.
    as_timed: f64,
}

#[derive(Clone, Copy)]
pub struct Benchmark {
    pub log: f64,
    pub slack: f64,
    /// How many unchanged programs it comes from; 0 for the fixed workload.
    pub programs: usize,
}

impl Reading {
    pub fn of(side: &Side) -> Option<Self> {
        let has_cpu_clock = side.has_cpu_clock();
        let of_run = |run: &SavedRun| {
            let machine = run.info.as_ref()?.machine.as_ref()?;
            let speed = machine.cpu_ms.unwrap_or(machine.wall_ms).ln();
            let as_timed = if has_cpu_clock { speed } else { machine.wall_ms.ln() };
            (speed.is_finite() && as_timed.is_finite()).then_some(Self { speed, as_timed })
        };
        Self::typical(&Vec::from_iter(side.runs.iter().filter_map(of_run)))
    }

    pub fn typical(readings: &[Self]) -> Option<Self> {
        let middle = |of: fn(&Self) -> f64| median(readings.iter().map(of));
        Some(Self { speed: middle(|reading| reading.speed)?, as_timed: middle(|reading| reading.as_timed)? })
    }
}

impl Benchmark {
    pub fn of([base, new]: [&Side; 2]) -> Option<Self> {
        Some(Self::between(Reading::of(base)?, Reading::of(new)?, base.runs.len().min(new.runs.len())))
    }

    /// Each reading is the median of at least `count`.
    pub fn between(base: Reading, new: Reading, count: usize) -> Self {
        let log = new.speed - base.speed;
        // A crowded machine may have slowed the game as it did the workload, or not at all.
        let crowding = (new.as_timed - base.as_timed - log).max(0.0);
        let slack = (SLACK / (count as f64).sqrt()).max(LEAST_SLACK) + crowding + DOUBTED_GAIN * (-log).max(0.0);
        Self { log, slack, programs: 0 }
    }

    /// Takes the logarithm of each one's change, with its weight.
    pub fn by_programs(changes: &[(f64, f64)]) -> Option<Self> {
        let log = weighted_median(changes.iter().copied())?;
        let spread = deviation(changes.iter().map(|&(log, _)| log).collect());
        Some(Self { log, slack: LEAST_SLACK.max(2.0 * spread) + log.abs() / 2.0, programs: changes.len() })
    }

    /// Whether the workload slowed about as much as everything did. One that slowed far more only shows an unsteady machine.
    pub fn explains(&self, log: f64, threshold_pct: f64) -> bool {
        percent(log - self.log) <= threshold_pct && self.log - log <= SLACK
    }
}
