//! A capture's entries in, whole frames out. The same code serves a run that is going on and one that is replayed.
//!
//! Every entry is checked: it comes from memory that the game can overwrite, or from somebody else's file.

mod cutter;
mod definitions;
mod memory;
mod open_frame;
mod process;
mod stream;
mod window;

use std::collections::BTreeMap;

use fips_shim::wire::{Nanos, ProgramKey, Record, limits};

pub use cutter::Rule;
pub use process::{Hang, Process};

use super::catalog::Catalog;
use super::frame::Frame;
use super::programs::ProgramIndex;
use crate::capture::{Cut, End, Entry, Source, Start};
use definitions::Code;
use stream::Stream;

/// A game that is only kept running for the results of its last frames is kept for this long.
const LAST_PATIENCE: Nanos = Nanos::from_millis(1_000);
const MAX_PROCESSES: usize = 65_536;
/// Spans, counts and samples in all the frames that are not yet whole. Further records are dropped.
const MAX_HELD: usize = 4 << 20;

/// Is given each frame in the window once it is whole, in its process's order.
pub type Sink<'a> = &'a mut dyn FnMut(Frame, &Catalog);

#[derive(Default)]
pub struct Collector {
    pub catalog: Catalog,
    pub start: Start,
    pub end: Option<End>,
    pub cut: Option<Cut>,
    pub processes: Vec<Process>,
    /// What ends the frames of each process, where an earlier pass has shown that.
    rules: Vec<Rule>,
    streams: BTreeMap<Source, Stream>,
    /// The latest process with each id.
    by_pid: BTreeMap<u32, usize>,
    code: Code,
    now: Nanos,
    held: usize,
}

impl Collector {
    /// For a run that is going on, or a first pass. Processes past the end of `rules` follow `other`.
    pub fn new(rules: Vec<Rule>, other: Rule) -> Self {
        Self { rules: [rules, vec![other]].concat(), ..Self::default() }
    }

    /// For a pass that needs only figures.
    pub fn without_code(self) -> Self {
        Self { code: Code::ignored(), ..self }
    }

    pub fn take(&mut self, entry: Entry, sink: Sink) {
        match entry {
            Entry::Start(start) => (self.now, self.start) = (start.origin, start),
            Entry::Tick(now) => self.tick(now, sink),
            Entry::Opened { source, pid } => _ = self.open(source, pid),
            Entry::Record(_, Record::Warning(text)) | Entry::Warning(text) => self.catalog.warn(text),
            Entry::Record(source, record) => _ = self.take_record(source, record, sink),
            Entry::Overdue(source, in_flight) => {
                if let Some(stream) = self.streams.get_mut(&source) {
                    self.processes[stream.process].note_hang(self.now, stream.note_in_flight(in_flight));
                }
            }
            Entry::Closed(source) => self.close(source, sink),
            Entry::Dropped(records) => {
                self.catalog.dropped_records = self.catalog.dropped_records.saturating_add(records)
            }
            Entry::Attachment { name, bytes } if self.code.make_room(bytes.len()) => {
                self.catalog.attachments.insert(name.to_owned(), bytes.to_vec());
            }
            Entry::Attachment { .. } => {}
            Entry::Definitions(new) if self.code.make_room(0) => self.catalog.code.define(new),
            Entry::Definitions(_) => {}
            Entry::Samples(source, samples) => _ = self.streams.get_mut(&source).map(|it| it.add_samples(samples)),
            Entry::Resources(new) if self.code.make_room(0) => self.catalog.resources.define(new),
            Entry::Resources(_) => {}
            Entry::Memory(source, changes) => _ = self.streams.get_mut(&source).map(|it| it.add_memory(changes)),
            Entry::Cut(cut) => self.cut = Some(cut),
            Entry::End(end) => self.end = Some(end),
        }
    }

    /// Takes in all that is left, however incomplete.
    pub fn finish(&mut self, sink: Sink) {
        while let Some(&source) = self.streams.keys().next() {
            self.close(source, sink);
        }
        for process in &mut self.processes {
            process.finish(&mut self.catalog, sink);
        }
    }

    /// The one with the most GPU time.
    pub fn main(&self) -> Option<usize> {
        (0..self.processes.len()).rev().max_by_key(|&index| self.processes[index].rank())
    }

    /// Whether no process that is still running has more.
    pub fn leads(&self, process: usize) -> bool {
        let rank = |index: usize| (self.processes[index].rank(), std::cmp::Reverse(index));
        self.streams.values().all(|stream| rank(stream.process) <= rank(process))
    }

    /// From 0 to 1, if the run has a limit.
    pub fn progress(&self, now: Nanos) -> Option<f64> {
        let Some(main) = self.main() else { return window::Window::new(&self.start).progress(0, now) };
        let waiting: u64 = self.streams_of(main).map(Stream::frames_waiting).sum();
        self.processes[main].window.progress(waiting, now)
    }

    /// Whether the last frame that `--frames` or `--duration` allows has all the results that it will get.
    pub fn has_reached_limit(&self, now: Nanos) -> bool {
        let is_done = |main: usize| {
            self.processes[main].window.is_over()
                || self.streams_of(main).all(|stream| stream.is_settled_since(now - LAST_PATIENCE))
        };
        self.progress(now) >= Some(1.0) && self.main().is_none_or(is_done)
    }

    pub fn program_of(&self, source: Source, key: ProgramKey) -> Option<ProgramIndex> {
        Some(self.streams.get(&source)?.definitions.program(key))
    }

    pub fn process_of(&self, source: Source) -> Option<usize> {
        Some(self.streams.get(&source)?.process)
    }

    fn streams_of(&self, process: usize) -> impl Iterator<Item = &Stream> {
        self.streams.values().filter(move |stream| stream.process == process)
    }

    fn open(&mut self, source: Source, pid: u32) -> Option<()> {
        if self.streams.len() >= limits::CONTEXTS || self.processes.len() >= MAX_PROCESSES {
            self.catalog
                .warn("more than 1,024 processes rendered at once, or 65,536 in all; the rest are not measured");
            return None;
        }
        // After `exec`, a process has its old id and a new ring. In containers, two that run at once may have one id.
        let earlier = self.by_pid.get(&pid).copied().filter(|&index| self.streams_of(index).next().is_none());
        let process = earlier.unwrap_or_else(|| {
            let (index, rules) = (self.processes.len(), &self.rules);
            let rule = rules.get(index).or(rules.last()).copied().unwrap_or_default();
            self.processes.push(Process::new(index, pid, &self.start, rule));
            index
        });
        self.by_pid.insert(pid, process);
        self.streams.entry(source).or_insert_with(|| Stream::new(process, pid));
        Some(())
    }

    fn take_record(&mut self, source: Source, record: Record, sink: Sink) -> Option<()> {
        if !self.streams.contains_key(&source) {
            // The chunk that opened it is lost.
            self.open(source, 0)?;
        }
        let stream = self.streams.get_mut(&source)?;
        let process = &mut self.processes[stream.process];
        match &record {
            Record::Process(name) => process.name = limits::clip(name, limits::LABEL_BYTES).to_owned(),
            Record::Frame(frame) => process.note_frame(frame.end, self.now),
            _ if self.held > MAX_HELD => {
                self.catalog.warn("too many results were awaited at once, so some records were dropped");
                self.catalog.dropped_records += 1;
                return None;
            }
            _ => {}
        }
        let before = stream.held;
        stream.take(record, self.now, &mut self.catalog, &mut self.code);
        while let Some(frame) = stream.overflow() {
            process.add(frame, &mut self.catalog, sink);
        }
        self.held = self.held + stream.held - before;
        Some(())
    }

    fn tick(&mut self, now: Nanos, sink: Sink) {
        self.now = now;
        let is_crowded = self.held > MAX_HELD / 2;
        for stream in self.streams.values_mut() {
            self.held -= stream.held;
            while let Some(frame) = stream.due_frame(now, is_crowded) {
                self.processes[stream.process].add(frame, &mut self.catalog, sink);
            }
            self.held += stream.held;
        }
    }

    fn close(&mut self, source: Source, sink: Sink) {
        let Some(stream) = self.streams.remove(&source) else { return };
        self.held -= stream.held;
        let process = &mut self.processes[stream.process];
        stream.into_frames().for_each(|frame| process.add(frame, &mut self.catalog, sink));
        process.close(&mut self.catalog, sink);
    }
}
