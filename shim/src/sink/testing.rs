//! A sink with a real ring, for unit tests.

use super::Sink;
use crate::wire::control::Control;
use crate::wire::settings::{Every, Settings, StageMethod};
use crate::wire::{Record, ring};

pub struct TestSink {
    pub sink: &'static Sink,
    reader: ring::Reader,
}

impl TestSink {
    pub fn new(every: Every) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("test.ring");
        let (frame_end, per_draw, clock, counters, counter_rules, verbose) = Default::default();
        let (pictures, overlay, experiments, binaries) = Default::default();
        let settings = Settings {
            every,
            frame_end,
            per_draw,
            clock,
            stages: StageMethod::Auto,
            counters,
            counter_rules,
            verbose,
            pictures,
            overlay,
            experiments,
            binaries,
        };
        let ring = ring::Writer::create(&path, 4 << 20).unwrap();
        let control = Box::leak(Box::new(Control::create(folder.path(), &settings).unwrap()));
        let sink = Sink::new(settings, control, folder.path(), ring);
        Self { sink: Box::leak(Box::new(sink)), reader: ring::Reader::open(&path).unwrap() }
    }

    /// What `pick` takes from the records sent since the last call.
    pub fn records<T>(&mut self, mut pick: impl FnMut(Record) -> Option<T>) -> Vec<T> {
        let mut picked = Vec::new();
        self.reader.drain(|message| picked.extend(pick(Record::decode(message).unwrap()))).unwrap();
        picked
    }
}
