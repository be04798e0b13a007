//! Work that has been committed, until the GPU has run it.

use std::sync::{Arc, Mutex};

use super::recording::{Queue, Recording, Sampling};
use crate::core::submit::encoders::attribute::Finished;
use crate::core::submit::encoders::samples::Pass;
use crate::core::submit::frames::BufferCalls;
use crate::core::submit::overlap::Ticket;
use crate::core::submit::pass::{Interval, Segment};
use crate::core::submit::timeline::Timeline;
use crate::sink::lock;
use crate::wire::Nanos;

type Passes = Vec<(Vec<Segment>, Sampling)>;

pub struct Flight {
    queue: Arc<Queue>,
    timeline: &'static Timeline,
    ticket: Ticket,
    /// `None` once it has landed.
    passes: Mutex<Option<Passes>>,
    waited: bool,
}

impl Flight {
    pub fn begin(queue: Arc<Queue>, timeline: &'static Timeline, recording: Recording) -> Self {
        let Recording { passes, targets, presents, waits, .. } = recording;
        let segments = passes.iter().flat_map(|(segments, _)| segments);
        let work = BufferCalls {
            context: queue.device.context,
            calls: segments.map(|segment| (segment.program.key, segment.scope, segment.calls)).collect(),
            sampled: !passes.iter().any(|(_, sampling)| matches!(sampling, Sampling::Off)),
            counted_apart: false,
        };
        queue.device.note_memory(timeline.sink, timeline.change(|frames| frames.current()));
        let ticket = timeline.change(|frames| frames.commit(work, &targets, &presents, Nanos::now()));
        Self { queue, timeline, ticket, passes: Mutex::new(Some(passes)), waited: waits }
    }

    /// `interval` is `None` if it failed.
    pub fn land(&self, interval: Option<Interval>) {
        let Some(passes) = lock(&self.passes).take() else { return };
        let timing = self.queue.device.attribute(Finished {
            interval,
            queue_free: interval.map_or(Nanos::ZERO, |interval| self.queue.progress.advance(interval)),
            waited: self.waited,
            passes: passes.into_iter().map(|(segments, taken)| Pass { segments, samples: taken.resolve() }).collect(),
            calibration: None,
        });
        self.timeline.change(|frames| frames.complete(self.ticket, timing));
    }
}
