//! Turns finished command buffers and frames into records.

use crate::metal::attribute::BufferTimes;
use crate::metal::frames::{BufferCalls, Outlet};
use crate::record::{Frame, FrameKey, Method, Record};
use crate::recorder::{Recorder, Tally};

/// Keeps a record well below the size of the smallest ring.
const ITEMS_PER_RECORD: usize = 512;

const SHARED_TIME: &str = "some Metal pipelines or debug groups share an encoder or command buffer that could only be \
    timed whole; its time is split by call count and marked estimate-by-calls. To measure a pipeline exactly, give it \
    an encoder of its own";

pub struct RingOutlet {
    recorder: &'static Recorder,
    tally: Tally,
    has_warned: bool,
}

impl RingOutlet {
    pub fn new(recorder: &'static Recorder) -> Self {
        Self { recorder, tally: Tally::default(), has_warned: false }
    }
}

impl Outlet for RingOutlet {
    fn next_frame(&mut self) -> FrameKey {
        self.recorder.next_frame()
    }

    fn wants_timings(&self) -> bool {
        self.recorder.wants_timings()
    }

    fn send_work(&mut self, frame: FrameKey, work: &BufferCalls, timing: &BufferTimes, timed: bool) {
        let (recorder, context) = (self.recorder, work.context);
        work.calls.iter().for_each(|&(program, scope, calls)| self.tally.add(program, scope, calls));
        self.tally.send(recorder, frame, context);
        if let Some(busy) = timing.busy {
            recorder.send(&Record::Busy { frame, start: busy.start, duration: busy.duration() });
        }
        if !timed {
            return;
        }
        let spans =
            timing.spans.chunks(ITEMS_PER_RECORD).map(|spans| Record::Spans { frame, context, spans: spans.into() });
        let stages =
            timing.stages.chunks(ITEMS_PER_RECORD).map(|samples| Record::Stages { frame, samples: samples.into() });
        let counters =
            timing.counters.chunks(ITEMS_PER_RECORD).map(|samples| Record::Counters { frame, samples: samples.into() });
        let lost = timing.lost.iter().map(|&(reason, samples, calls)| Record::Lost { frame, samples, calls, reason });
        lost.chain(stages).chain(counters).chain(spans).for_each(|record| _ = recorder.send(&record));
        if !self.has_warned && timing.spans.iter().any(|span| span.method == Method::Estimate) {
            self.has_warned = true;
            recorder.warn(SHARED_TIME);
        }
    }

    fn send_frame(&mut self, frame: Frame) {
        self.recorder.send(&Record::Frame(frame));
    }
}
