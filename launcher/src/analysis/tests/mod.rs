//! The analysis, on captures whose truth is known because they are made up.

mod costs;
mod findings;
mod records;
mod scale;
mod simulated;
pub mod simulator;

use fips_shim::wire::{
    self, Builtin, ContextInfo, ContextKey, FrameKey, Method, Nanos, ProgramId, ProgramInfo, ProgramKey,
};
use fips_shim::wire::{Kind, Record, Role, ScopeKey, Span};

use super::rows::{ProgramRow, Report};
use super::{Selection, Survey};
use crate::capture::{Appender, Capture, End, Entry, Source, Start, Writer};

const SOURCE: Source = Source(0);
const CONTEXT: ContextKey = ContextKey(1);
/// Scope N is called `sN`.
const SCOPES: u32 = 4;

pub fn nanos(millis: f64) -> Nanos {
    Nanos((millis * 1e6).round() as u64)
}

/// The game's own program that is labelled `pN`.
pub fn program(number: u32) -> ProgramKey {
    ProgramKey(Builtin::ALL.len() as u32 + number)
}

/// Calls with one program and one scope, and what they take together.
#[derive(Clone, Copy, Default)]
pub struct Work {
    pub program: ProgramKey,
    pub scope: u32,
    pub calls: u32,
    pub ms: f64,
    /// How many spans they are timed in.
    pub spans: u32,
}

pub fn work(program: ProgramKey, ms: f64) -> Work {
    Work { program, scope: 0, calls: 1, ms, spans: 1 }
}

/// A frame as the shim would tell it.
#[derive(Clone, Default)]
pub struct Made {
    pub ms: f64,
    pub work: Vec<Work>,
    /// How long after the frame's start the GPU began on it.
    pub lag_ms: f64,
    pub compile_ms: f64,
    pub is_software: bool,
    /// Whether it has spans though its role is not to be timed.
    pub is_watched: bool,
    /// Its key, context and times are filled in.
    pub end: wire::Frame,
}

/// A `weight` of 0 leaves it untimed.
pub fn frame(ms: f64, weight: u32, work: &[Work]) -> Made {
    let role = if weight > 0 { Role::Timed { weight } } else { Role::Counted };
    Made { ms, work: work.to_vec(), end: wire::Frame { role, presents: 1, ..Default::default() }, ..Made::default() }
}

pub fn drawing(ms: f64, weight: u32, busy_ms: f64) -> Made {
    frame(ms, weight, &[work(program(0), busy_ms)])
}

/// Writes the capture of a process with one context.
pub struct Recording<W> {
    writer: Writer,
    appender: Appender<W>,
    programs: u32,
    frames: u64,
    now: Nanos,
    last_tick: Nanos,
}

impl<W: std::io::Write + std::io::Seek> Recording<W> {
    pub fn new(out: W, start: Start) -> Self {
        let (writer, programs, frames, now, last_tick) = Default::default();
        let mut recording = Self { writer, appender: Appender::new(out).unwrap(), programs, frames, now, last_tick };
        recording.add(Entry::Start(Start { command: vec!["game".into()], ..start }));
        recording.add(Entry::Opened { source: SOURCE, pid: 7 });
        let [api, binding, vendor, renderer, version] = ["gl", "egl", "Nobody", "Simulated", "4.6"].map(str::to_owned);
        let (key, clock, counters) = (CONTEXT, Method::Timestamp, None);
        recording.send(Record::Process("game"));
        recording.send(Record::Context(ContextInfo { key, api, binding, vendor, renderer, version, clock, counters }));
        for key in (1..=SCOPES).map(ScopeKey) {
            recording.send(Record::Scope {
                key,
                parent: ScopeKey::ROOT,
                name: &format!("s{}", key.0),
                inferred: false,
            });
        }
        recording
    }

    pub fn add(&mut self, entry: Entry) {
        self.writer.add(&entry).into_iter().for_each(|chunk| self.appender.append(&chunk));
    }

    pub fn send(&mut self, record: Record) {
        self.add(Entry::Record(SOURCE, record));
    }

    pub fn play(&mut self, made: &Made) {
        while made.work.iter().any(|work| work.program >= program(self.programs)) {
            let (key, id, kind) = (program(self.programs), ProgramId(1 + u64::from(self.programs)), Kind::Graphics);
            let (shaders, inputs, compile, derived_label) = Default::default();
            self.send(Record::Program(ProgramInfo { key, id, kind, shaders, inputs, compile, derived_label }));
            self.send(Record::Label { program: key, text: &format!("p{}", self.programs) });
            self.programs += 1;
        }
        let (frame, context, start) = (FrameKey(self.frames), CONTEXT, self.now);
        (self.frames, self.now) = (self.frames + 1, start + nanos(made.ms));
        let is_timed = made.end.role.is_timed() || made.is_watched;
        let scopes = made.work.iter().filter(|work| work.scope > 0).map(|work| (ScopeKey(work.scope), work.calls));
        let programs = made.work.iter().map(|work| (work.program, work.calls)).collect();
        let timed = made.work.iter().filter(|_| is_timed).map(|work| work.calls).sum();
        if made.compile_ms > 0.0 {
            self.send(Record::Compile { frame, duration: nanos(made.compile_ms) });
        }
        self.send(Record::Calls { frame, context, programs, scopes: scopes.collect(), timed });
        self.send(Record::Frame(wire::Frame { key: frame, context, start, end: self.now, ..made.end }));
        if is_timed {
            self.send(Record::Spans { frame, context, spans: spans(made, start + nanos(made.lag_ms)).into() });
        }
        // As often as fips looks at the rings, and saves what it has.
        if self.now - self.last_tick >= nanos(250.0) {
            self.last_tick = self.now;
            self.add(Entry::Tick(self.now));
            self.writer.flush().into_iter().for_each(|chunk| self.appender.append(&chunk));
        }
    }

    pub fn finish(mut self) {
        self.add(Entry::Closed(SOURCE));
        self.add(Entry::End(End { exit: Some(0), ..End::default() }));
        self.writer.flush().into_iter().for_each(|chunk| self.appender.append(&chunk));
    }
}

fn spans(made: &Made, mut next: Nanos) -> Vec<Span> {
    let method = if made.is_software { Method::Fence } else { Method::Timestamp };
    let span = |work: &Work| {
        let (duration, calls) = (nanos(work.ms / f64::from(work.spans)), work.calls / work.spans);
        let (scope, call, wait) =
            (ScopeKey(work.scope), Default::default(), Nanos(duration.0 * u64::from(made.is_software)));
        next += duration;
        Span { program: work.program, scope, calls, call, start: next - duration, duration, wait, method }
    };
    made.work.iter().flat_map(|work| (0..work.spans).map(move |_| work)).map(span).collect()
}

pub fn record(start: Start, fill: impl FnOnce(&mut Recording<&mut std::io::Cursor<Vec<u8>>>)) -> Vec<u8> {
    let mut file = std::io::Cursor::default();
    let mut recording = Recording::new(&mut file, start);
    fill(&mut recording);
    recording.finish();
    file.into_inner()
}

pub fn capture_of(frames: impl IntoIterator<Item = Made>) -> Vec<u8> {
    record(Start::default(), |recording| frames.into_iter().for_each(|made| recording.play(&made)))
}

pub fn analyse(bytes: Vec<u8>, selection: &Selection) -> Report {
    let mut capture = Capture::of_bytes(bytes).unwrap();
    let survey = Survey::of(&mut capture, None).unwrap();
    survey.analyse(&mut capture, selection, &mut |_, _, _| {}).unwrap().report
}

pub fn run(frames: u64, make: impl FnMut(u64) -> Made) -> Report {
    analyse(capture_of((0..frames).map(make)), &Selection::default())
}

#[track_caller]
pub fn row<'a>(report: &'a Report, label: &str) -> &'a ProgramRow {
    report.programs.iter().find(|row| row.label == label).unwrap()
}
