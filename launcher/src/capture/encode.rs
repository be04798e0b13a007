//! Entries to bytes. What comes in every frame is written in columns of small differences, which compress well.

use fips_shim::wire::{Builtin, Frame, FrameKey, InFlight, Nanos, ProgramInfo, ProgramKey, Record, Span};
use serde::Serialize;

use super::stacks::Sample;
use super::{Entry, FIRST_PROGRAM_KEY, Previous, kind};

/// The entries of one chunk.
#[derive(Default)]
pub struct Encoder {
    pub bytes: Vec<u8>,
    body: Vec<u8>,
    previous: Previous,
}

fn put(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn saved(key: ProgramKey) -> u32 {
    key.0.checked_sub(Builtin::ALL.len() as u32).map_or(key.0, |index| index.saturating_add(FIRST_PROGRAM_KEY))
}

impl Encoder {
    /// Records that only steer the run, such as those of experiments, are left out.
    pub fn add(&mut self, entry: &Entry) {
        self.body.clear();
        if let Some(kind) = self.entry(entry) {
            put(&mut self.bytes, kind);
            put(&mut self.bytes, self.body.len() as u64);
            self.bytes.extend_from_slice(&self.body);
        }
    }

    fn entry(&mut self, entry: &Entry) -> Option<u64> {
        Some(match entry {
            Entry::Start(start) => serde_json::to_writer(&mut self.body, start).ok().map(|()| kind::START)?,
            Entry::End(end) => serde_json::to_writer(&mut self.body, end).ok().map(|()| kind::END)?,
            Entry::Tick(now) => self.plain(kind::TICK, now),
            Entry::Opened { source, pid } => self.plain(kind::OPENED, &(source, pid)),
            Entry::Overdue(source, in_flight) => {
                let work = match *in_flight {
                    InFlight::Nothing => None,
                    InFlight::Unknown => Some(None),
                    InFlight::Program(key) => Some(Some(saved(key))),
                };
                self.plain(kind::OVERDUE, &(source, work))
            }
            Entry::Closed(source) => self.plain(kind::CLOSED, source),
            Entry::Dropped(records) => self.plain(kind::DROPPED, records),
            Entry::Warning(text) | Entry::Record(_, Record::Warning(text)) => self.plain(kind::WARNING, text),
            Entry::Attachment { name, bytes } => self.with_bytes(kind::ATTACHMENT, name, bytes),
            Entry::Definitions(definitions) => self.plain(kind::DEFINITIONS, definitions),
            Entry::Samples(source, samples) => {
                self.plain(kind::SAMPLES, &(source, samples.len()));
                self.samples(samples);
                kind::SAMPLES
            }
            Entry::Resources(definitions) => self.plain(kind::RESOURCES, definitions),
            Entry::Memory(source, changes) => self.plain(kind::MEMORY, &(source, changes)),
            Entry::Cut(cut) => self.plain(kind::CUT, cut),
            Entry::Record(source, record) => {
                self.number(source.0);
                self.record(record)?
            }
        })
    }

    fn record(&mut self, record: &Record) -> Option<u64> {
        Some(match record {
            Record::Process(name) => self.plain(kind::PROCESS, name),
            Record::Context(info) => self.plain(kind::CONTEXT, info),
            Record::Extensions(names) => self.plain(kind::EXTENSIONS, names),
            Record::Shader { hash, stage, language, code } => {
                self.with_bytes(kind::SHADER, &(hash, stage, language), code)
            }
            Record::Specialisation { program, shader, choices } => {
                self.plain(kind::SPECIALISATION, &(program, shader, choices))
            }
            Record::Program(info) => {
                self.plain(kind::PROGRAM, &ProgramInfo { key: ProgramKey(saved(info.key)), ..info.clone() })
            }
            Record::Label { program, text } => self.plain(kind::LABEL, &(saved(*program), text)),
            Record::Scope { key, parent, name, inferred } => self.plain(kind::SCOPE, &(key, parent, name, inferred)),
            Record::CallName { key, name } => self.plain(kind::CALL_NAME, &(key, name)),
            Record::Counter(info) => self.plain(kind::COUNTER, info),
            Record::Compile { frame, duration } => self.of_frame(*frame).plain(kind::COMPILE, duration),
            // In microseconds. The last digit is noise, and would double what this adds to a capture.
            Record::Ran { frame, time } => self.of_frame(*frame).plain(kind::RAN, &((time.0 / 5_000).div_ceil(2) * 10)),
            Record::RefreshWait { frame, duration } => self.of_frame(*frame).plain(kind::REFRESH_WAIT, duration),
            Record::Untimed { frame, calls } => self.of_frame(*frame).plain(kind::UNTIMED, calls),
            Record::Lost { frame, samples, calls, reason } => {
                self.of_frame(*frame).plain(kind::LOST, &(samples, calls, reason))
            }
            Record::Busy { frame, start, duration } => {
                self.of_frame(*frame).moment(*start);
                self.plain(kind::BUSY, duration)
            }
            Record::Calls { frame, context, programs, scopes, timed } => {
                self.of_frame(*frame).plain(kind::CALLS, &(context, timed));
                self.counts(0, programs.iter().map(|&(key, calls)| (saved(key), calls)).collect());
                self.counts(1, scopes.iter().map(|&(key, calls)| (key.0, calls)).collect());
                kind::CALLS
            }
            Record::Spans { frame, context, spans } => {
                self.of_frame(*frame).plain(kind::SPANS, &(context, spans.len()));
                self.spans(spans);
                kind::SPANS
            }
            Record::Frame(frame) => self.frame(frame),
            Record::Stages { frame, samples } => {
                self.of_frame(*frame).number(samples.len() as u64);
                self.keys(samples.iter().map(|sample| saved(sample.program)));
                samples.iter().for_each(|sample| _ = self.plain(0, &(sample.stage, sample.measure)));
                samples.iter().for_each(|sample| self.number(sample.calls));
                samples.iter().for_each(|sample| self.amount(sample.value));
                kind::STAGES
            }
            Record::Counters { frame, samples } => {
                self.of_frame(*frame).number(samples.len() as u64);
                self.keys(samples.iter().map(|sample| saved(sample.program)));
                self.keys(samples.iter().map(|sample| sample.counter.0));
                samples.iter().for_each(|sample| self.number(sample.calls));
                samples.iter().for_each(|sample| self.amount(sample.value));
                samples.iter().for_each(|sample| self.amount(sample.weight));
                kind::COUNTERS
            }
            _ => return None,
        })
    }

    fn counts(&mut self, list: usize, mut counts: Vec<(u32, u32)>) {
        counts.sort_unstable();
        self.number(counts.len() as u64);
        self.keys(counts.iter().map(|count| count.0));
        for (key, calls) in counts {
            let before = std::mem::replace(self.previous.calls(list, key), calls);
            self.difference(before.into(), calls.into());
        }
    }

    fn spans(&mut self, spans: &[Span]) {
        self.keys(spans.iter().map(|span| saved(span.program)));
        self.keys(spans.iter().map(|span| span.scope.0));
        spans.iter().for_each(|span| _ = self.plain(0, &(span.call, span.method)));
        spans.iter().for_each(|span| self.number(span.calls));
        spans.iter().for_each(|span| self.number(span.duration.0));
        spans.iter().for_each(|span| self.number(span.wait.0));
        for span in spans {
            self.moment(span.start);
            self.previous.time = span.start.0.wrapping_add(span.duration.0);
        }
    }

    fn samples(&mut self, samples: &[Sample]) {
        samples.iter().for_each(|sample| _ = self.plain(0, &(sample.thread, sample.state, sample.holds_lock)));
        samples.iter().for_each(|sample| self.number(sample.weight.0 / Sample::UNIT));
        samples.iter().for_each(|sample| _ = self.plain(0, &sample.stack));
        samples.iter().map(|sample| sample.at.0 / Sample::UNIT).fold(0, |before, at| {
            self.difference(before, at);
            at
        });
    }

    fn frame(&mut self, frame: &Frame) -> u64 {
        let &Frame { context, role, ended_by, is_provisional, presents, present, overhead, backlog, .. } = frame;
        self.of_frame(frame.key).moment(frame.start);
        self.moment(frame.end);
        let offsets =
            [frame.first_call, frame.last_wait].map(|at| at.map(|at| at.0.wrapping_sub(frame.start.0) as i64));
        let flags = (context, role, ended_by, is_provisional, presents);
        self.plain(kind::FRAME, &(flags, overhead, backlog, frame.waited, frame.cpu, present, offsets))
    }

    fn of_frame(&mut self, frame: FrameKey) -> &mut Self {
        let before = std::mem::replace(&mut self.previous.frame, frame.0);
        self.difference(before, frame.0);
        self
    }

    fn moment(&mut self, time: Nanos) {
        let before = std::mem::replace(&mut self.previous.time, time.0);
        self.difference(before, time.0);
    }

    fn keys(&mut self, keys: impl Iterator<Item = u32>) {
        keys.fold(0, |before, key| {
            self.difference(before, key.into());
            key.into()
        });
    }

    /// A whole number is exact. Any other keeps seven digits.
    fn amount(&mut self, value: f64) {
        if value.fract() == 0.0 && (0.0..1e18).contains(&value) {
            self.number((value as u64) << 1);
        } else {
            self.number(1u8);
            self.body.extend((value as f32).to_le_bytes());
        }
    }

    fn difference(&mut self, from: u64, to: u64) {
        let difference = to.wrapping_sub(from) as i64;
        self.number((difference << 1 ^ difference >> 63) as u64);
    }

    fn number(&mut self, number: impl Into<u64>) {
        put(&mut self.body, number.into());
    }

    fn with_bytes(&mut self, kind: u64, head: &impl Serialize, bytes: &[u8]) -> u64 {
        self.plain(kind, &(head, bytes.len()));
        self.body.extend_from_slice(bytes);
        kind
    }

    fn plain(&mut self, kind: u64, value: &impl Serialize) -> u64 {
        // Only sequences of unknown length fail to encode, and entries hold none.
        self.body = postcard::to_extend(value, std::mem::take(&mut self.body)).unwrap_or_default();
        kind
    }
}
