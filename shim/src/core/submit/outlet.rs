//! Turns finished command buffers and frames into records.

use super::frames::{BufferCalls, Outlet};
use super::times::BufferTimes;
use crate::sink::{Demand, Sink, Tally};
use crate::wire::{Builtin, Frame, FrameKey, InFlight, Method, Nanos, Record, ScopeKey};

pub struct RingOutlet {
    sink: &'static Sink,
    tally: Tally,
    /// Shown when a time is first split by call count.
    estimate_warning: Option<&'static str>,
}

impl RingOutlet {
    pub fn new(sink: &'static Sink, estimate_warning: &'static str) -> Self {
        Self { sink, tally: Tally::default(), estimate_warning: Some(estimate_warning) }
    }
}

impl Outlet for RingOutlet {
    fn next_frame(&mut self) -> FrameKey {
        self.sink.next_frame()
    }

    fn demand(&self) -> Demand {
        self.sink.demand()
    }

    fn send_calls(&mut self, frame: FrameKey, work: &BufferCalls, timed: bool) {
        for &(program, scope, calls) in &work.calls {
            // A barrier's time is its scope's, but it is none of its calls.
            self.tally.add(program, if program == Builtin::Barrier.key() { ScopeKey::ROOT } else { scope }, calls);
        }
        self.tally.timed = if timed || work.counted_apart { work.total() } else { 0 };
        self.tally.send(self.sink, frame, work.context);
    }

    fn send_results(&mut self, frame: FrameKey, work: &BufferCalls, timing: &mut BufferTimes, timed: bool) {
        let (sink, context) = (self.sink, work.context);
        if work.counted_apart {
            timing.batch.send(sink, frame, context);
            sink.send(&Record::Untimed { frame, calls: work.total() });
        }
        if !timed {
            return;
        }
        // The buffer's start and end count towards the frame's extent, but what lies between may be waiting.
        let bounds = timing.interval.into_iter().flat_map(|all| [(all.start, Nanos::ZERO), (all.end, Nanos::ZERO)]);
        for (start, duration) in bounds.chain(timing.unnamed.iter().map(|work| (work.start, work.duration()))) {
            sink.send(&Record::Busy { frame, start, duration });
        }
        let is_estimated = |_: &mut &str| timing.batch.spans.iter().any(|span| span.method == Method::Estimate);
        if let Some(warning) = self.estimate_warning.take_if(is_estimated) {
            sink.warn(warning);
        }
        timing.batch.send(sink, frame, context);
    }

    fn set_in_flight(&mut self, in_flight: InFlight) {
        self.sink.set_in_flight(in_flight);
    }

    fn warn(&mut self, text: &str) {
        self.sink.warn(text);
    }

    fn send_frame(&mut self, frame: Frame) {
        self.sink.send(&Record::Frame(frame));
    }
}
