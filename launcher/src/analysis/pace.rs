//! The frame-time summary, kept clear of what fips itself adds to frames.

use fips_shim::wire::{Nanos, Role};

use super::Frame;
use super::histogram::Histogram;
use super::rows::Spread;
use super::series::Telling;

/// With fewer untimed frames than this, the summary uses the timed ones too.
const ENOUGH_UNTIMED: u64 = 20;
/// A swap chain holds a game back before it is this many frames ahead of the GPU.
const MAX_FRAMES_AHEAD: u64 = 4;
/// No queue is this long, so the two clocks differ.
const MAX_LAG: Nanos = Nanos::from_millis(600_000);
/// The overhead is given only if its standard error is below this many points, or below half of it.
const MAX_ERROR_PCT: f64 = 1.0;

#[derive(Default)]
pub struct Pace {
    /// These count only if there are no others.
    loading: Histogram,
    unprobed: Histogram,
    untimed: Histogram,
    /// The frames that `unprobed` lacks though their work is in the programs' times: their number, and their GPU time.
    probed: (u64, Nanos),
    present: (Nanos, u64),
    /// The length of the last untimed frame, and the number and total length of the frames since.
    last_untimed: Option<f64>,
    since: (f64, f64),
    /// Over runs of timed frames between two untimed ones: how much longer they took than those two, and their frames.
    added: Scatter,
    compared_frames: f64,
    timed_frames: u64,
    /// Repeating draws and reading results, which fips times directly.
    overhead: Nanos,
    /// Time that timed frames spent on neither their own GPU work nor the game's usual work.
    backlog: f64,
    /// The GPU time of the frames that were timed whole, and the weight of those that the game had left far behind.
    busy: Histogram,
    queued: u64,
    /// Whether a software renderer has been seen to go on with a frame after its end.
    has_spilled: bool,
}

#[derive(Default)]
struct Scatter {
    count: f64,
    sum: f64,
    squares: f64,
}

impl Scatter {
    fn add(&mut self, value: f64) {
        *self = Self { count: self.count + 1.0, sum: self.sum + value, squares: self.squares + value * value };
    }

    /// A single value may be all error.
    fn mean_and_error(&self) -> Option<(f64, f64)> {
        let mean = (self.count > 0.0).then(|| self.sum / self.count)?;
        let variance = (self.squares - self.sum * mean).max(0.0) / (self.count - 1.0);
        Some((mean, if self.count > 1.0 { (variance / self.count).sqrt() } else { mean.abs() }))
    }
}

impl Pace {
    pub fn add_loading(&mut self, frame: &Frame) {
        if let Some(length) = frame.length() {
            self.loading.add(length, 1);
        }
    }

    pub fn add(&mut self, frame: &Frame) {
        let Some(duration) = frame.length() else { return };
        self.overhead += frame.overhead;
        if !matches!(frame.role, Role::Probe | Role::Counters) {
            self.unprobed.add(duration, 1);
        } else if let Some(timing) = &frame.timing {
            self.probed = (self.probed.0 + 1, self.probed.1 + timing.busy);
        }
        if frame.is_timed() {
            self.timed_frames += 1;
        } else {
            self.untimed.add(duration, 1);
        }
        if let Some(present) = frame.present {
            self.present = (self.present.0 + present, self.present.1 + 1);
        }
        if let (Some(timing), Some(before), 0.0) = (&frame.timing, self.last_untimed, self.since.0) {
            self.backlog += ((duration - timing.busy - timing.busy).0 as f64 - 2.0 * before).max(0.0);
        }
        if let Some(timing) = &frame.timing {
            self.busy.add(timing.busy, timing.weight);
            let done =
                timing.spans.last().filter(|span| span.method.places_spans()).map(|span| span.start + span.duration);
            let lag = done.map_or(Nanos::ZERO, |done| done - frame.start - duration);
            self.queued +=
                if lag.0 / MAX_FRAMES_AHEAD > duration.0 && lag < MAX_LAG { u64::from(timing.weight) } else { 0 };
        }
        let last_span = frame.times().and_then(|times| times.spans.last()).filter(|span| span.wait > Nanos::ZERO);
        self.has_spilled |=
            last_span.is_some_and(|span| span.start + span.duration > frame.start + frame.duration.unwrap_or_default());
        self.compare(duration.0 as f64, frame.is_timed());
    }

    /// Neighbours are compared, because the scene and the machine both change over a run.
    fn compare(&mut self, length: f64, is_timed: bool) {
        let (frames, sum) = self.since;
        if is_timed {
            self.since = (frames + 1.0, sum + length);
            return;
        }
        if let Some(before) = self.last_untimed.filter(|_| frames > 0.0) {
            self.added.add(sum - frames * (before + length) / 2.0);
            self.compared_frames += frames;
        }
        (self.last_untimed, self.since) = (Some(length), (0.0, 0.0));
    }

    /// A game that never waits for the GPU only queues its untimed frames, and the next timed one waits for them all.
    fn untimed_frames_are_telling(&self) -> bool {
        self.untimed.weight() >= ENOUGH_UNTIMED && self.backlog < self.untimed.sum() / 2.0
    }

    pub fn telling(&self) -> Telling {
        if self.untimed_frames_are_telling() { Telling::Untimed } else { Telling::Unprobed }
    }

    /// Whether the game queued frames faster than the GPU drew them, so that their lengths are not the run's pace.
    pub fn runs_ahead(&self) -> bool {
        let mean = |frames: &Histogram| frames.sum() / frames.weight() as f64;
        self.queued > 0 && 4 * self.queued >= self.busy.weight() && mean(&self.busy) > mean(&self.unprobed)
    }

    /// Whether a run that is too short for [`Self::runs_ahead`] to tell has left some of this much work a frame undone.
    pub fn has_left_work(&self, busy_ms: f64) -> bool {
        self.has_spilled
            && !self.untimed_frames_are_telling()
            && self.spread().is_some_and(|spread| busy_ms > 1.01 * spread.mean)
    }

    pub fn spread(&self) -> Option<Spread> {
        self.spread_if(self.runs_ahead())
    }

    pub fn spread_if(&self, runs_ahead: bool) -> Option<Spread> {
        let best = if self.untimed_frames_are_telling() { &self.untimed } else { &self.unprobed };
        let best = if runs_ahead && self.busy.weight() > 0 { &self.busy } else { best };
        let frames = [best, &self.loading].into_iter().find(|frames| frames.weight() > 0)?;
        let (count, (probed, work)) = (frames.weight() as f64, self.probed);
        let mean = frames.sum() / count;
        // Frames with probes count as usual ones, unless their work alone took longer than that.
        let with_probed = (frames.sum() + work.0 as f64) / (count + probed as f64);
        Some(Spread {
            mean: if std::ptr::eq(frames, &self.unprobed) { mean.max(with_probed) } else { mean } / 1e6,
            p50: frames.percentile(50)?.as_millis(),
            p95: frames.percentile(95)?.as_millis(),
            p99: frames.percentile(99)?.as_millis(),
            max: frames.max()?.as_millis(),
        })
    }

    /// The mean length of a frame that fips left alone, if there are enough of them.
    fn untimed_millis(&self) -> Option<f64> {
        self.untimed_frames_are_telling().then(|| self.untimed.sum() / self.untimed.weight() as f64 / 1e6)
    }

    pub fn timed_frames(&self) -> u64 {
        self.timed_frames
    }

    pub fn present(&self) -> Option<Nanos> {
        self.present.0.0.checked_div(self.present.1).map(Nanos)
    }

    /// `None` also where a frame that loads a level is among the few that were compared, and outweighs the rest.
    pub fn overhead_pct(&self) -> Option<f64> {
        let point = 1e6 * self.untimed_millis()? * (self.untimed.weight() + self.timed_frames) as f64 / 100.0;
        let (added, error) = self.added.mean_and_error()?;
        let runs = self.added.count * self.timed_frames as f64 / self.compared_frames;
        // While the game waits for the GPU or the display anyway, fips's own time adds nothing.
        let overhead = (added * runs + self.overhead.0 as f64).max(0.0) / point;
        (error * runs / point < MAX_ERROR_PCT.max(overhead / 2.0)).then_some(overhead)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn role(is_timed: bool) -> Role {
        if is_timed { Role::Timed { weight: 1 } } else { Role::Counted }
    }

    #[test]
    fn a_wait_that_later_frames_get_back_is_no_overhead() {
        let (mut router, mut pace) = (crate::analysis::Router::default(), Pace::default());
        for number in 0..1_000 {
            // A timed frame waits 10 ms for the one before it and costs 2 ms. The next frame, or the one after, is free.
            let is_timed = number % 20 == 10;
            let millis = if is_timed { 22 } else { 10 * u64::from(![11, 32].contains(&(number % 40))) };
            let (duration, backlog) = (Some(Nanos::from_millis(millis)), Nanos::from_millis(10 * u64::from(is_timed)));
            router.push(Frame { duration, backlog, role: role(is_timed), ..Frame::default() });
            pace.add(&router.pop(true).unwrap());
        }
        assert!((pace.overhead_pct().unwrap() - 1.0).abs() < 0.01, "{:?}", pace.overhead_pct());
        assert_eq!(pace.spread().unwrap().mean, 10.0);
    }

    #[test]
    fn frames_that_were_only_queued_do_not_make_the_rate() {
        let mut pace = Pace::default();
        for number in 1..=1_000 {
            let was_timed = number % 10 == 0;
            let timing =
                was_timed.then(|| crate::analysis::FrameTimes { busy: Nanos::from_millis(10), ..Default::default() });
            let duration = Some(Nanos::from_millis(if was_timed { 91 } else { 1 }));
            pace.add(&Frame { duration, role: role(was_timed), timing, ..Frame::default() });
        }
        assert_eq!((pace.spread().unwrap().mean, pace.overhead_pct()), (10.0, None));
    }

    #[test]
    fn timed_frames_count_as_overhead_and_not_as_frame_time() {
        let mut pace = Pace::default();
        for number in 1..=1_000 {
            let was_timed = number % 10 == 5;
            let millis = 10 + 5 * u64::from(was_timed);
            pace.add(&Frame { duration: Some(Nanos::from_millis(millis)), role: role(was_timed), ..Frame::default() });
        }
        let spread = pace.spread().unwrap();
        assert_eq!((spread.mean, spread.p99), (10.0, 10.0));
        assert!((pace.overhead_pct().unwrap() - 5.0).abs() < 1e-9);
    }

    #[test]
    fn the_mean_frame_holds_the_work_of_frames_with_probes() {
        for (probed_work, mean) in [(4, 10.0), (30, 12.0)] {
            let mut pace = Pace::default();
            for number in 0..20 {
                let (role, work) = if number % 10 == 1 { (Role::Probe, probed_work) } else { (role(true), 10) };
                let busy = Nanos::from_millis(work);
                let timing = Some(crate::analysis::FrameTimes { busy, weight: 1, ..Default::default() });
                pace.add(&Frame { duration: Some(busy), role, timing, ..Frame::default() });
            }
            assert_eq!(pace.spread().unwrap().mean, mean);
        }
    }

    #[test]
    fn a_loading_frame_among_few_comparisons_leaves_the_overhead_absent() {
        for loading in [40, 41] {
            let mut pace = Pace::default();
            for number in 0..600 {
                let was_timed = number % 80 == 40;
                let millis = if number == loading { 3_000 } else { 25 + 15 * u64::from(was_timed) };
                pace.add(&Frame {
                    duration: Some(Nanos::from_millis(millis)),
                    role: role(was_timed),
                    ..Frame::default()
                });
            }
            assert_eq!(pace.overhead_pct(), None, "{loading}");
        }
    }

    #[test]
    fn probes_and_reading_count_as_overhead_wherever_they_fall() {
        let mut pace = Pace::default();
        for number in 0..1_000 {
            let was_timed = number < 4 || number == 500;
            let probing = Nanos::from_millis(if number == 2 { 70 } else { 0 });
            let reading = Nanos::from_millis(if number == 501 { 30 } else { 0 });
            let duration = Some(Nanos::from_millis(10) + probing + reading);
            pace.add(&Frame { duration, role: role(was_timed), overhead: probing + reading, ..Frame::default() });
        }
        assert_eq!(pace.spread().unwrap().max, 10.0);
        assert!((pace.overhead_pct().unwrap() - 1.0).abs() < 1e-9);
    }
}
