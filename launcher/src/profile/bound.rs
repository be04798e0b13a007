//! Says what set the run's pace: the GPU, the CPU or vsync.

use fips_shim::wire::{Method, Nanos};

use super::histogram::Histogram;
use super::rows::{Bound, Findings};
use super::{Class, Frame};

const REFRESH_RATES: [f64; 13] = [30.0, 50.0, 60.0, 72.0, 75.0, 85.0, 90.0, 100.0, 120.0, 144.0, 165.0, 240.0, 360.0];
const MIN_FRAMES: u64 = 10;
const MIN_MEASURED: u64 = 3;
/// The part of the run's time that must agree.
const MAJORITY: f64 = 0.6;

#[derive(Default)]
pub(super) struct Evidence {
    lengths: Histogram,
    /// The length and the number of the frames since the last measured one.
    stretch: (Nanos, u64),
    /// Time in present calls, and the length of the frames that gave one.
    present: (f64, f64),
    measured_frames: u64,
    /// The time that the measured frames stand for, and its parts.
    time: f64,
    busy: f64,
    gpu_bound: f64,
    cpu_bound: f64,
}

impl Evidence {
    pub fn add(&mut self, frame: &Frame) {
        let Some(own) = frame.length().filter(|&length| length > Nanos::ZERO) else { return };
        self.stretch = (self.stretch.0 + own, self.stretch.1 + 1);
        let is_sample = frame.class == Class::Slowed;
        if !is_sample {
            self.lengths.add(own, 1);
            if let Some(present) = frame.present {
                self.present = (self.present.0 + present.0 as f64, self.present.1 + own.0 as f64);
            }
        }
        let Some(timing) = &frame.timing else { return };
        // A sample's own length misleads: timing slows it, and it may wait for work that earlier frames left queued.
        let (stretch, frames) = std::mem::take(&mut self.stretch);
        let length = if is_sample { Nanos(stretch.0 / frames) } else { own };
        let part = |time: Nanos| (time.0 as f64 / length.0 as f64).min(1.0);
        let (busy, time) = (part(timing.busy), timing.weighted(length));
        // Fences make the CPU and the GPU take turns, so that neither can fill a frame.
        let takes_turns = timing.spans.first().is_some_and(|span| span.method == Method::Fence);
        self.measured_frames += 1;
        self.time += time;
        self.busy += busy * time;
        if busy >= if takes_turns { 0.7 } else { 0.85 } {
            self.gpu_bound += time;
        } else if busy <= if takes_turns { 0.4 } else { 0.7 } && part(frame.present.unwrap_or_default()) <= 0.3 {
            self.cpu_bound += time;
        }
    }

    /// The refresh rate that most frames keep to.
    fn steady_rate(&self) -> Option<f64> {
        let [low, middle, high] = [25, 50, 75].map(|percent| self.lengths.percentile(percent).map(Nanos::as_millis));
        let (spread, middle) = (high? - low?, middle?);
        REFRESH_RATES.into_iter().find(|rate| (middle * rate / 1e3 - 1.0).abs() < 0.01 && spread < 0.05 * middle)
    }

    /// Leaves the hitches to the caller.
    pub fn findings(&self) -> Findings {
        if self.lengths.weight() < MIN_FRAMES || self.measured_frames < MIN_MEASURED {
            return Findings::default();
        }
        let busy = 100.0 * self.busy / self.time;
        let present = (self.present.1 > 0.0).then(|| 100.0 * self.present.0 / self.present.1);
        let (gpu_bound, cpu_bound) = (self.gpu_bound / self.time, self.cpu_bound / self.time);
        let is_busy = format!("The GPU is busy for {busy:.0}% of a frame");
        let (bound, reason) = match (self.steady_rate(), present) {
            _ if gpu_bound >= MAJORITY => (Some(Bound::Gpu), format!("{is_busy}, so less GPU work means more frames.")),
            (Some(rate), Some(present @ 25.0..)) => (
                Some(Bound::Vsync),
                format!("Frames keep to {rate} Hz and wait {present:.0}% of their time to be presented. {is_busy}."),
            ),
            (Some(rate), _) => {
                (Some(Bound::Cap), format!("Frames keep to {rate} Hz, through vsync or a frame limiter. {is_busy}."))
            }
            _ if cpu_bound >= MAJORITY => {
                (Some(Bound::Cpu), format!("{is_busy}, and waits while the game or its driver works or sleeps."))
            }
            (_, Some(present @ 10.0..)) => (None, format!("{is_busy}, and the present call takes {present:.0}%.")),
            _ => (None, format!("{is_busy}.")),
        };
        Findings { bound, reason, gpu_busy_pct: Some(busy), present_pct: present, ..Findings::default() }
    }
}
