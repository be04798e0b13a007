//! One frame's results, until they are sent.

use super::Sink;
use crate::wire::{ContextKey, CounterSample, FrameKey, Loss, Record, Span, StageSample};

/// Keeps a record well below the size of the smallest ring.
const ITEMS_PER_RECORD: usize = 1_024;

#[derive(Debug, Default)]
pub struct Batch {
    pub spans: Vec<Span>,
    pub stages: Vec<StageSample>,
    pub counters: Vec<CounterSample>,
    /// The reason, the number of samples, and the calls that got no span.
    losses: Vec<(Loss, u32, u32)>,
}

impl Batch {
    /// `calls` is 0 where a coarser span stands in for the samples.
    pub fn lose(&mut self, reason: Loss, samples: u32, calls: u32) {
        match self.losses.iter_mut().find(|loss| loss.0 == reason) {
            Some(loss) => *loss = (reason, loss.1.saturating_add(samples), loss.2.saturating_add(calls)),
            None => self.losses.push((reason, samples, calls)),
        }
    }

    #[cfg(test)]
    pub fn lost_calls(&self) -> u32 {
        self.losses.iter().map(|loss| loss.2).sum()
    }

    /// Leaves it empty. Spans go last, since the launcher is done with a frame once it has them.
    pub fn send(&mut self, sink: &Sink, frame: FrameKey, context: ContextKey) {
        for samples in self.stages.chunks(ITEMS_PER_RECORD) {
            sink.send(&Record::Stages { frame, samples: samples.into() });
        }
        for samples in self.counters.chunks(ITEMS_PER_RECORD) {
            sink.send(&Record::Counters { frame, samples: samples.into() });
        }
        for (reason, samples, calls) in self.losses.drain(..) {
            sink.send(&Record::Lost { frame, samples, calls, reason });
        }
        for spans in self.spans.chunks(ITEMS_PER_RECORD) {
            sink.send(&Record::Spans { frame, context, spans: spans.into() });
        }
        self.stages.clear();
        self.counters.clear();
        self.spans.clear();
    }
}
