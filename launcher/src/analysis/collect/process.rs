//! One process's frames: cut, numbered and held to the window.

use fips_shim::wire::{self, FrameEnd, Nanos};

use super::Sink;
use super::cutter::{Cutter, Rule};
use super::memory::Carry;
use super::open_frame::{MAX_SPANS, OpenFrame};
use super::window::Window;
use crate::analysis::catalog::Catalog;
use crate::analysis::frame::{Counts, Frame};
use crate::analysis::programs::ProgramIndex;
use crate::capture::Start;

/// fips hears of a frame within this long, unless it is the game's clock that is behind.
const MAX_DELAY: Nanos = Nanos::from_millis(500);

pub struct Process {
    pub pid: u32,
    pub name: String,
    pub window: Window,
    /// Those in the window.
    pub frames: u64,
    pub measured_frames: u64,
    pub has_times: bool,
    /// Roughly, from its timed frames: without first frames, which hold loading, and in those.
    pub gpu_time: [Nanos; 2],
    pub calls: u64,
    pub hang: Option<Hang>,
    index: usize,
    origin: Nanos,
    cutter: Cutter,
    memory: Carry,
    /// Work in the window that is in no frame.
    loose: OpenFrame,
    /// When its last frame ended, and when fips learnt of that.
    last_frame: Option<(Nanos, Nanos)>,
}

/// The wait for a frame that has not come.
#[derive(Clone)]
pub struct Hang {
    /// From the start of the run.
    pub start: Nanos,
    pub length: Nanos,
    pub in_flight: Vec<(ProgramIndex, u64)>,
}

impl Process {
    pub(super) fn new(index: usize, pid: u32, start: &Start, rule: Rule) -> Self {
        let (name, frames, measured_frames, has_times, gpu_time, calls, hang, loose, last_frame) = Default::default();
        let (window, origin, cutter) = (Window::new(start), start.origin, Cutter::new(rule));
        Self {
            pid,
            name,
            window,
            frames,
            measured_frames,
            has_times,
            gpu_time,
            calls,
            hang,
            index,
            origin,
            cutter,
            memory: Carry::default(),
            loose,
            last_frame,
        }
    }

    pub fn best_rule(&self) -> Rule {
        self.cutter.best_rule()
    }

    pub fn loose_work(&self) -> &Counts {
        &self.loose.work
    }

    /// The greatest is the main one.
    pub(super) fn rank(&self) -> (Nanos, Nanos, u64, u64) {
        (self.gpu_time[0], self.gpu_time[1], self.calls, self.window.frames_seen())
    }

    pub(super) fn note_frame(&mut self, end: Nanos, now: Nanos) {
        (self.last_frame, self.hang) = (Some((end, now)), None);
    }

    pub(super) fn note_hang(&mut self, now: Nanos, in_flight: Vec<(ProgramIndex, u64)>) {
        let hang = |(end, heard): (Nanos, Nanos)| Hang {
            start: end - self.origin,
            length: now - end.max(heard - MAX_DELAY),
            in_flight,
        };
        self.hang = self.last_frame.map(hang);
    }

    pub(super) fn add(&mut self, frame: Box<OpenFrame>, catalog: &mut Catalog, sink: Sink) {
        if frame.end.is_none() {
            return self.add_loose(*frame);
        }
        let mut cutter = std::mem::take(&mut self.cutter);
        cutter.add(frame, &mut |whole| self.add_whole(*whole, catalog, sink));
        self.cutter = cutter;
    }

    /// One of its rings has ended.
    pub(super) fn close(&mut self, catalog: &mut Catalog, sink: Sink) {
        let mut cutter = std::mem::take(&mut self.cutter);
        let rest = cutter.finish(&mut |whole| self.add_whole(*whole, catalog, sink));
        self.cutter = cutter;
        rest.into_iter().for_each(|rest| self.add_loose(*rest));
        self.memory = Carry::default();
    }

    /// If nothing has ended a frame, all its work is one.
    pub(super) fn finish(&mut self, catalog: &mut Catalog, sink: Sink) {
        if self.window.frames_seen() > 0 || self.loose.work.calls == 0 {
            return count_calls(&self.loose.work, catalog);
        }
        let whole = std::mem::take(&mut self.loose);
        if let Some(number) = self.window.admit(&wire::Frame { ended_by: FrameEnd::Auto, ..wire::Frame::default() }) {
            self.hand_on(Frame { number, ..whole.into_whole_run(self.origin) }, catalog, sink);
        }
    }

    fn add_loose(&mut self, frame: OpenFrame) {
        if self.window.is_open() {
            self.loose.merge(frame);
            // Only a process with no frames has a use for their times.
            if self.window.frames_seen() > 0 {
                self.loose.forget_times();
            }
        }
    }

    fn add_whole(&mut self, mut frame: OpenFrame, catalog: &mut Catalog, sink: Sink) {
        let changes = frame.memory.take();
        let Some(number) = frame.end.and_then(|end| self.window.admit(&end)) else { return self.memory.skip(changes) };
        let memory = self.memory.next(changes);
        if frame.work.calls > MAX_SPANS as u64 {
            catalog.warn("a frame has more than 1,048,576 calls; draws.csv can list only that many of them");
        }
        if let Some(frame) = frame.into_frame(self.origin) {
            self.hand_on(Frame { number, is_first: frame.is_first || number == 0, memory, ..frame }, catalog, sink);
        }
    }

    fn hand_on(&mut self, frame: Frame, catalog: &mut Catalog, sink: Sink) {
        count_calls(&frame.work, catalog);
        (self.frames, self.calls) = (self.frames + 1, self.calls.saturating_add(frame.work.calls));
        self.measured_frames += u64::from(frame.timing.is_some());
        self.has_times |= frame.times().is_some();
        if let Some(timing) = &frame.timing {
            self.gpu_time[usize::from(frame.is_first)] += Nanos(timing.weighted(timing.busy) as u64);
        }
        sink(Frame { process: self.index, pid: self.pid, ..frame }, catalog);
    }
}

fn count_calls(work: &Counts, catalog: &mut Catalog) {
    for &(context, calls) in &work.context_calls {
        catalog.contexts[context].calls = catalog.contexts[context].calls.saturating_add(calls);
    }
}
