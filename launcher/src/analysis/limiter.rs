//! Finds out whether something holds the frames to a rate: a limiter or vsync.
//!
//! Under either, frames that do more work take no longer. Steady work on the CPU can give as even a rate, but there the
//! work of drawing still adds to it.

use fips_shim::wire::Nanos;

use super::frame::Frame;

const MAX_CYCLES: usize = 2_048;
const MIN_CYCLES: usize = 9;
/// This part of the time must go in frames that are within `STEADY` of the median.
const MAJORITY: f64 = 0.6;
const STEADY: f64 = 0.1;
/// With less of a frame to spare, or fewer milliseconds, it is not waiting.
const MIN_SPARE: f64 = 0.05;
const MIN_WAIT: f64 = 0.5;
/// Where the work never varies, only such a rate speaks for a limiter.
const REFRESH_RATES: [u16; 17] = [30, 50, 60, 72, 75, 85, 90, 100, 120, 144, 160, 165, 170, 175, 180, 240, 360];

/// From one frame's first call to the next one's, in milliseconds. The wait can be anywhere after the drawing.
#[derive(Clone, Copy)]
struct Cycle {
    period: f64,
    /// Until the end of the present call.
    presented: f64,
    /// Until the game had finished waiting for the GPU; or else all but the present call.
    drawn: f64,
}

#[derive(Default)]
pub struct Limiter {
    /// Spread evenly over the run: one in 2 to the power of `halvings`.
    cycles: Vec<Cycle>,
    halvings: u32,
    seen: u64,
    /// The last frame's number and first call.
    last: Option<(u64, Nanos, Cycle)>,
}

/// In milliseconds.
pub struct Limit {
    pub period: f64,
    /// From the lower quartile of the periods to the upper.
    pub spread: f64,
    pub is_refresh_rate: bool,
    /// The time from a frame's first call until it waits, with and without the present call.
    pub until_wait: f64,
    pub drawn: f64,
}

fn quantile(values: impl Iterator<Item = f64>, share: f64) -> f64 {
    crate::stats::quantile(values, share).unwrap_or(0.0)
}

impl Limiter {
    pub fn add(&mut self, frame: &Frame) {
        let Some(duration) = frame.duration else { return };
        let first = frame.first_call.unwrap_or(frame.start);
        if let Some((_, before, cycle)) = self.last.filter(|last| last.0 + 1 == frame.number) {
            if self.seen.trailing_zeros() >= self.halvings {
                self.cycles.push(Cycle { period: (first - before).as_millis(), ..cycle });
            }
            self.seen += 1;
            if self.cycles.len() == MAX_CYCLES {
                (self.cycles, self.halvings) = (self.cycles.iter().copied().step_by(2).collect(), self.halvings + 1);
            }
        }
        let presented = frame.start + duration - first;
        let drawn = frame.last_wait.map_or(presented - frame.present.unwrap_or_default(), |wait| wait - first);
        self.last = Some((
            frame.number,
            first,
            Cycle { period: 0.0, presented: presented.as_millis(), drawn: drawn.as_millis() },
        ));
    }

    pub fn limit(&self) -> Option<Limit> {
        let median = |figure: fn(&Cycle) -> f64| quantile(self.cycles.iter().map(figure), 0.5);
        let period = (self.cycles.len() >= MIN_CYCLES).then(|| median(|cycle| cycle.period))?;
        let periods = || self.cycles.iter().map(|cycle| cycle.period);
        let steady: f64 = periods().filter(|other| (other / period - 1.0).abs() <= STEADY).sum();
        if steady <= MAJORITY * periods().sum::<f64>() {
            return None;
        }
        let spread = quantile(periods(), 0.75) - quantile(periods(), 0.25);
        let works: [fn(&Cycle) -> f64; 2] = [|cycle| cycle.presented, |cycle| cycle.drawn];
        let flat = |&work: &fn(&Cycle) -> f64| {
            let until_wait = median(work);
            (self.adds_to_period(work, spread) == Some(false) && period - until_wait > MIN_WAIT.max(MIN_SPARE * period))
                .then_some(until_wait)
        };
        let is_refresh_rate = REFRESH_RATES.iter().any(|&rate| (period * f64::from(rate) / 1e3 - 1.0).abs() < 0.01);
        let is_likely = is_refresh_rate && spread < 0.05 * period && self.adds_to_period(works[1], spread).is_none();
        let drawn = median(works[1]);
        let until_wait = works.iter().find_map(flat).or(is_likely.then_some(drawn))?;
        Some(Limit { period, spread, is_refresh_rate, until_wait, drawn })
    }

    /// Sets the frames with the most work against those with the least: a third of them, or if noise hides the answer
    /// there, fewer that differ more.
    fn adds_to_period(&self, work: fn(&Cycle) -> f64, spread: f64) -> Option<bool> {
        let mut cycles = self.cycles.clone();
        cycles.sort_by(|a, b| work(a).total_cmp(&work(b)));
        let judge = |count: usize| {
            let rise = |figure: fn(&Cycle) -> f64| {
                quantile(cycles.iter().rev().take(count).map(figure), 0.5)
                    - quantile(cycles.iter().take(count).map(figure), 0.5)
            };
            // Twice the standard error of a difference between two medians, from the quartiles.
            let margin = 2.6 * spread / (count as f64).sqrt();
            let excess = rise(|cycle| cycle.period) - rise(work) / 2.0;
            (rise(work) > 2.0 * margin && excess.abs() > margin).then_some(excess > 0.0)
        };
        [3, 10, 30].map(|parts| (cycles.len() / parts).max(MIN_CYCLES / 3)).into_iter().find_map(judge)
    }
}
