//! What the fixed workload, which fips times after a run, says of the machine.

use super::input::Side;
use super::judge::REPEATED;
use crate::stats::drift::Bounds;
use crate::stats::median;

/// How far the workload may be from what the game met a moment earlier, as a logarithm. Repeated runs halve it.
const SLACK: f64 = 0.2;

/// The logarithms of its time: by the clock that other processes cannot move, if there is one, and by the run's own.
pub type Reading = [f64; 2];

pub fn readings(side: &Side) -> Vec<Reading> {
    let has_cpu_clock = side.has_cpu_clock();
    let machines = side.runs.iter().filter_map(|run| run.info.as_ref()?.machine.as_ref());
    let readings = machines.map(|machine| {
        let speed = machine.cpu_ms.unwrap_or(machine.wall_ms);
        [speed, if has_cpu_clock { speed } else { machine.wall_ms }].map(f64::ln)
    });
    readings.filter(|reading| reading.iter().all(|log| log.is_finite())).collect()
}

/// `None` unless both sides have a reading. `max_drift` is a logarithm.
pub fn bounds([base, new]: [&[Reading]; 2], max_drift: f64) -> Option<Bounds> {
    let change = |clock: usize| {
        let [base, new] = [base, new].map(|side| median(side.iter().map(|reading| reading[clock])));
        Some((new? - base?).clamp(-max_drift, max_drift))
    };
    let (speed, as_timed) = (change(0)?, change(1)?);
    // The game may have felt all of that change, or none.
    let (low, high) = (speed.min(as_timed).min(0.0), speed.max(as_timed).max(0.0));
    let slack = if base.len().min(new.len()) >= REPEATED { SLACK / 2.0 } else { SLACK };
    Some(Bounds { likeliest: speed, low, high, slack: slack.min(max_drift - high) })
}
