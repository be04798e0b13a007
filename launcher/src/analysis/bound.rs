//! Says what set the pace of play: a limiter or vsync, the GPU, or the CPU.

use fips_shim::wire::{Loss, Method, Nanos, Role};

use super::histogram::Histogram;
use super::limiter::{Limit, Limiter};
use super::rows::{Bound, Findings};
use super::{Class, Frame};
use crate::ui::figures::figure;

const MIN_FRAMES: u64 = 10;
const MIN_MEASURED: u64 = 3;
const RECENT: Nanos = Nanos::from_millis(2_000);
/// A GPU that is this busy holds the rate, unless something else is shown to.
const FULL_PCT: f64 = 85.0;
/// A GPU with time to spare lowers its clock until it is nearly this busy.
const SATURATED_PCT: f64 = 97.0;

const LOWER_CLOCK: &str =
    " A GPU with time to spare may lower its clock, so lift the limit to see what the work costs at full speed.";

#[derive(Default)]
pub(super) struct Evidence {
    limiter: Limiter,
    frames: u64,
    /// Of each frame that was timed whole.
    busy: Histogram,
    has_unseen_work: bool,
    /// Its times leave out what other processes took, and its frames do not, so the two cannot be set side by side.
    has_cpu_clock: bool,
    is_queued: bool,
    /// Time in present calls, and the length of the frames that gave one.
    present: (f64, f64),
    /// A software renderer shares its cores with the game, and fences make the two take turns.
    takes_turns: bool,
}

impl Evidence {
    pub fn add(&mut self, frame: &Frame) {
        let Some(length) = frame.length().filter(|&length| length > Nanos::ZERO) else { return };
        self.frames += 1;
        // On a GPU, a timed frame and those after it are out of step with their work.
        self.is_queued |= frame.role == Role::Trailing;
        if !(self.is_queued && frame.class == Class::Slowed) {
            self.limiter.add(frame);
        }
        if let Some(present) = frame.present.filter(|_| frame.class != Class::Slowed) {
            self.present = (self.present.0 + present.0 as f64, self.present.1 + length.0 as f64);
        }
        if let Some(timing) = &frame.timing {
            self.busy.add(timing.busy, 1);
            self.has_cpu_clock |= timing.spans.first().is_some_and(|span| span.method == Method::Cpu);
            let is_fenced = !timing.spans.is_empty() && timing.spans.iter().all(|span| span.method == Method::Fence);
            self.takes_turns |=
                is_fenced && frame.class != Class::Slowed || timing.spans.iter().any(|span| span.wait > Nanos::ZERO);
        }
        self.has_unseen_work |= frame.work.losses.contains_key(&Loss::UnseenWork);
    }

    fn is_enough(&self) -> bool {
        self.frames >= MIN_FRAMES && self.busy.weight() >= MIN_MEASURED
    }

    /// Whether a steady rate is the limit's doing, and not that of a GPU with steady work.
    fn is_held_by(&self, limit: &Limit, busy_pct: f64) -> bool {
        let quartile = |percent| self.busy.percentile(percent).unwrap_or_default().as_millis();
        let work_varies = quartile(75) - quartile(25) > 4.0 * limit.spread + 0.02 * limit.period;
        busy_pct < FULL_PCT || !self.takes_turns && busy_pct < SATURATED_PCT && (limit.is_refresh_rate || work_varies)
    }

    /// Takes the two means that the report gives, so that it cannot disagree with them. Leaves the hitches to the caller.
    pub fn findings(&self, busy_ms: f64, frame_ms: f64) -> Findings {
        if !self.is_enough() || self.has_unseen_work || self.has_cpu_clock {
            return Findings::default();
        }
        let busy = 100.0 * busy_ms / frame_ms;
        let present_pct = (self.present.1 > 0.0).then(|| 100.0 * self.present.0 / self.present.1);
        // A software renderer draws inside the present call, and that is not waiting.
        let waiting = present_pct.unwrap_or(0.0) - if self.takes_turns { busy } else { 0.0 };
        let is_busy = format!("The GPU is busy for {busy:.0}% of a frame");
        let findings = Findings { gpu_busy_pct: Some(busy), present_pct, ..Findings::default() };
        if let Some(limit) = self.limiter.limit().filter(|limit| self.is_held_by(limit, busy)) {
            let mut findings = held(findings, &limit, waiting >= 25.0, busy_ms, &is_busy);
            findings.reason += if self.takes_turns { "" } else { LOWER_CLOCK };
            return findings;
        }
        let (high, low) = if self.takes_turns { (70.0, 40.0) } else { (FULL_PCT, 70.0) };
        let (bound, reason) = match present_pct {
            _ if busy >= high => (Some(Bound::Gpu), format!("{is_busy}, so less GPU work means more frames.")),
            _ if busy <= low && waiting <= 30.0 => {
                (Some(Bound::Cpu), format!("{is_busy}, and waits while the game or its driver works or sleeps."))
            }
            Some(present @ 10.0..) => (None, format!("{is_busy}, and the present call takes {present:.0}%.")),
            _ => (None, format!("{is_busy}.")),
        };
        Findings { bound, reason, ..findings }
    }
}

/// What has set the pace in the last seconds.
#[derive(Default)]
pub struct RecentBound {
    /// The newer takes the older's place once it has enough to go by.
    older: Evidence,
    newer: Evidence,
    newer_since: Nanos,
}

impl RecentBound {
    pub fn add(&mut self, frame: &Frame) {
        if frame.class == Class::Loading {
            return;
        }
        if frame.start - self.newer_since >= RECENT && self.newer.is_enough() {
            (self.older, self.newer_since) = (std::mem::take(&mut self.newer), frame.start);
        }
        self.older.add(frame);
        self.newer.add(frame);
    }

    pub fn findings(&self, busy_ms: f64, frame_ms: f64) -> Findings {
        self.older.findings(busy_ms, frame_ms)
    }
}

fn held(findings: Findings, limit: &Limit, waits_in_present: bool, busy_ms: f64, is_busy: &str) -> Findings {
    let (bound, how, work) = if waits_in_present {
        (Bound::Vsync, "and wait to be presented", limit.drawn)
    } else {
        (Bound::Cap, "by a frame limiter", limit.until_wait)
    };
    let (fps, work) = (1e3 / limit.period, work.max(busy_ms));
    let headroom_pct = Some(100.0 * (1.0 - work / limit.period)).filter(|&headroom| headroom >= 1.0);
    let headroom = headroom_pct.map(|headroom| {
        let [work, period] = [work, limit.period].map(|ms| figure(Some(ms)));
        format!(" Drawing takes {work} ms of each {period}, which leaves up to {headroom:.0}% headroom.")
    });
    let reason = format!("Frames are held at about {fps:.0} fps {how}. {is_busy}.{}", headroom.unwrap_or_default());
    Findings { bound: Some(bound), reason, limit_fps: Some(fps), headroom_pct, ..findings }
}
