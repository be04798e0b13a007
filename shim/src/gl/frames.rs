//! Which frame a context's work belongs to.
//!
//! A context that presents has frames of its own. One that does not, such as a loader's, works for the *lead*: the
//! open frame of whichever context presented last.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::context::Context;
use crate::record::{ContextKey, Frame, FrameKey, Nanos, ProgramKey, Record};
use crate::recorder::{PerProcess, Recorder, Sampler};

/// A context that lets others present this often has become a helper, as after a splash screen.
const STALE_AFTER_FRAMES: u64 = 64;
/// Until a context is this old it keeps its records, in case they turn out to be its own first frame's.
const FIRST_FRAME_PATIENCE: Nanos = Nanos::from_millis(50);

/// A frame's key above two flags, so that it changes as one.
#[derive(Clone, Copy, PartialEq)]
struct Lead(u64);

impl Lead {
    const TIMED: u64 = 1;
    /// No context will end it, until one presents for the first time.
    const UNCLAIMED: u64 = 2;

    fn new(key: FrameKey, timed: bool, flags: u64) -> Self {
        Self(key.0 << 2 | flags | if timed { Self::TIMED } else { 0 })
    }

    fn unclaimed(recorder: &Recorder) -> Self {
        Self::new(recorder.next_frame(), recorder.wants_timings(), Self::UNCLAIMED)
    }

    fn key(self) -> FrameKey {
        FrameKey(self.0 >> 2)
    }
}

pub struct Frames {
    pub key: FrameKey,
    weight: u32,
    start: Nanos,
    pub presents: bool,
    /// Whether records have gone out under `key`.
    pub has_sent: bool,
    first_new_program: ProgramKey,
    sampler: Sampler,
    /// Time spent reading results, which the next timed frame is charged with when pacing.
    reading: Nanos,
    unbilled_reading: Nanos,
    lead: &'static AtomicU64,
}

impl Frames {
    pub fn new(recorder: &Recorder, context: ContextKey) -> Self {
        static LEAD: PerProcess<AtomicU64> = PerProcess::new();
        let lead = LEAD.get_or_init(|| AtomicU64::new(Lead::unclaimed(recorder).0));
        let sampler = Sampler::new(recorder.settings.every, context.0.into()).after_timed_frame();
        let (key, first_new_program, reading, unbilled_reading) = Default::default();
        let mut frames = Self {
            key,
            weight: 0,
            start: Nanos::now(),
            presents: false,
            has_sent: false,
            first_new_program,
            sampler,
            reading,
            unbilled_reading,
            lead,
        };
        frames.join(frames.lead());
        frames
    }

    pub fn is_timed(&self) -> bool {
        self.weight > 0
    }

    pub fn may_send(&self) -> bool {
        self.lead().0 & Lead::UNCLAIMED != 0 || Nanos::now() - self.start > FIRST_FRAME_PATIENCE
    }

    fn lead(&self) -> Lead {
        Lead(self.lead.load(Relaxed))
    }

    fn join(&mut self, lead: Lead) {
        (self.key, self.weight, self.has_sent) = (lead.key(), (lead.0 & Lead::TIMED) as u32, false);
    }

    /// Whether this context's first present ends the frame that it has been working for.
    fn claim(&self) -> bool {
        let unclaimed = Lead::new(self.key, self.is_timed(), Lead::UNCLAIMED);
        self.lead.compare_exchange(unclaimed.0, unclaimed.0 & !Lead::UNCLAIMED, Relaxed, Relaxed).is_ok()
    }

    pub fn retire(&self, recorder: &Recorder) {
        if self.presents && self.lead().key() == self.key {
            self.lead.store(Lead::unclaimed(recorder).0, Relaxed);
        }
    }
}

impl Context {
    #[inline]
    pub(super) fn follow_lead(&mut self) {
        if !self.frames.presents && self.frames.lead().key() != self.frames.key {
            self.close_span();
            self.send_counts();
            self.timer.collect(&self.gl, None);
            self.frames.join(self.frames.lead());
            self.scopes.begin_frame();
            self.timer.begin_frame(&self.gl, self.frames.is_timed());
        }
    }

    pub(super) fn give_up_stale_lead(&mut self) {
        if self.frames.presents && self.frames.lead().key().0 > self.frames.key.0 + STALE_AFTER_FRAMES {
            self.interrupt();
            self.frames.presents = false;
        }
    }

    /// The present call that began at `present_start` has returned.
    pub fn end_frame(&mut self, present_start: Nanos) {
        let (end, recorder) = (Nanos::now(), self.recorder);
        self.interrupt();
        if !self.frames.presents && !self.frames.claim() {
            // The frame that it worked for is another context's, so this present gets one of its own.
            let own = recorder.next_frame();
            if self.frames.has_sent {
                self.send_counts();
            } else {
                self.timer.move_results(self.frames.key, own);
            }
            self.frames.key = own;
        }
        self.send_counts();
        let frames = &mut self.frames;
        let (present, probing) = (Some(end - present_start), self.timer.take_probing_time());
        // A frame must not stand for others if probes disturbed it, or if a driver may have compiled a new program in it.
        let is_typical =
            frames.weight <= 1 || probing == Nanos::ZERO && frames.first_new_program == recorder.next_program();
        let (key, start, weight) = (frames.key, frames.start, if is_typical { frames.weight } else { 1 });
        let reading = std::mem::take(&mut frames.reading);
        recorder.send(&Record::Frame(Frame { key, context: self.key, start, end, weight, present, probing, reading }));
        if frames.presents {
            let billed = if weight > 0 { std::mem::take(&mut frames.unbilled_reading) } else { Nanos::ZERO };
            frames.sampler.end_frame(end - start - reading - probing + billed, weight > 0);
        }

        if self.timer.has_results_to_read() {
            if self.is_ending {
                self.timer.drain(&self.gl)
            } else {
                self.timer.collect(&self.gl, Some(key))
            }
            frames.reading = Nanos::now() - end;
            frames.unbilled_reading += frames.reading;
        }

        let weight = frames.sampler.begin_frame();
        frames.weight = if weight > 0 && recorder.wants_timings() { weight } else { 0 };
        if frames.is_timed() {
            frames.first_new_program = recorder.next_program();
        }
        (frames.key, frames.start, frames.presents) = (recorder.next_frame(), end, true);
        frames.lead.store(Lead::new(frames.key, frames.is_timed(), 0).0, Relaxed);
        self.scopes.begin_frame();
        self.timer.begin_frame(&self.gl, frames.is_timed());
    }
}
