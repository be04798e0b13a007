//! Says what set the pace of a scene's usual frames: a limiter or vsync, the GPU, or the CPU.

use fips_shim::wire::{Loss, Method, Nanos, Role};

use super::frame::Frame;
use super::limiter::{Limit, Limiter};
use super::rows::{Bound, Verdict};
use super::software;
use crate::stats::Histogram;

const MIN_FRAMES: u64 = 10;
const MIN_MEASURED: u64 = 3;
/// A GPU that is busier than the first percentage holds the rate, unless something else is shown to. One that is less busy
/// than the second does not.
const BUSY_PCT: (f64, f64) = (85.0, 70.0);
/// A GPU with time to spare lowers its clock until it is nearly this busy.
const SATURATED_PCT: f64 = 97.0;
/// A present call that takes more of the frame than this is waiting for something.
const WAITING_PCT: f64 = 25.0;
/// A thread that waits for each present to be shown is blocked for part of a frame under a limiter too: for the GPU, and
/// then for the next refresh. Only presents that queue up block it for more than this.
const QUEUED_PCT: f64 = 75.0;

#[derive(Default)]
pub(super) struct Evidence {
    limiter: Limiter,
    frames: u64,
    length: Nanos,
    /// Of each frame that was timed whole.
    busy: Histogram,
    has_unseen_work: bool,
    /// Its times leave out what other processes took, and its frames do not, so the two cannot be set side by side.
    has_cpu_clock: bool,
    is_queued: bool,
    /// Time in present calls, and the length of the frames that gave one.
    present: (f64, f64),
    refresh_wait: Nanos,
    takes_turns: bool,
}

impl Evidence {
    pub fn add(&mut self, frame: &Frame) {
        self.has_unseen_work |= frame.work.losses.contains_key(&Loss::UnseenWork);
        let Some(length) = frame.play_length().filter(|_| !frame.standing.is_late) else { return };
        (self.frames, self.length) = (self.frames + 1, self.length + length);
        // A wait is counted where it ends, and may have begun in a hitch.
        self.refresh_wait += frame.work.refresh_wait.min(length + length);
        // On a GPU, a timed frame and those after it are out of step with their work.
        self.is_queued |= frame.role == Role::Trailing;
        if !(self.is_queued && frame.standing.is_slowed) {
            self.limiter.add(frame);
        }
        if let Some(present) = frame.present.filter(|_| !frame.standing.is_slowed) {
            self.present = (self.present.0 + present.0 as f64, self.present.1 + length.0 as f64);
        }
        if let Some(timing) = &frame.timing {
            self.busy.add(timing.busy, 1);
            self.has_cpu_clock |= timing.spans.first().is_some_and(|span| span.method == Method::Cpu);
            self.takes_turns |= software::takes_turns(frame);
        }
    }

    pub fn frame_ms(&self) -> f64 {
        self.length.as_millis() / self.frames as f64
    }

    /// Whether a steady rate is the limit's doing, and not that of a GPU with steady work.
    fn is_held_by(&self, limit: &Limit, busy_pct: f64) -> bool {
        let quartile = |percent| self.busy.percentile(percent).unwrap_or_default().as_millis();
        let work_varies = quartile(75) - quartile(25) > 4.0 * limit.spread + 0.02 * limit.period;
        busy_pct < BUSY_PCT.0 || !self.takes_turns && busy_pct < SATURATED_PCT && (limit.is_refresh_rate || work_varies)
    }

    /// `busy_ms` is the GPU's time in a usual frame.
    pub fn verdict(&self, busy_ms: f64) -> Verdict {
        let is_enough = self.frames >= MIN_FRAMES && self.busy.weight() >= MIN_MEASURED && self.length > Nanos::ZERO;
        if !is_enough || self.has_unseen_work || self.has_cpu_clock {
            return Verdict::default();
        }
        let busy = 100.0 * busy_ms / self.frame_ms();
        let present_pct = (self.present.1 > 0.0).then(|| 100.0 * self.present.0 / self.present.1);
        // A software renderer draws inside the present call, and that is not waiting.
        let is_waiting = present_pct.unwrap_or(0.0) - if self.takes_turns { busy } else { 0.0 } >= WAITING_PCT
            || 100.0 * self.refresh_wait.0 as f64 / self.length.0 as f64 >= QUEUED_PCT;
        let verdict = Verdict { gpu_busy_pct: Some(busy), present_pct, ..Verdict::default() };
        if let Some(limit) = self.limiter.limit().filter(|limit| self.is_held_by(limit, busy)) {
            let (bound, work) = if is_waiting { (Bound::Vsync, limit.drawn) } else { (Bound::Cap, limit.until_wait) };
            let headroom_pct =
                Some(100.0 * (1.0 - work.max(busy_ms) / limit.period)).filter(|&headroom| headroom >= 1.0);
            return Verdict { bound: Some(bound), limit_fps: Some(1e3 / limit.period), headroom_pct, ..verdict };
        }
        let (high, low) = if self.takes_turns { software::BUSY_PCT } else { BUSY_PCT };
        let bound = if busy >= high { Some(Bound::Gpu) } else { (busy <= low && !is_waiting).then_some(Bound::Cpu) };
        Verdict { bound, ..verdict }
    }
}
