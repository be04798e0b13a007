//! Bytes to entries: the reverse of `encode`, for bytes that may hold anything.

use fips_shim::wire::{
    Builtin, CounterKey, CounterSample, Frame, FrameKey, InFlight, Nanos, ProgramInfo, ProgramKey, Record, ScopeKey,
    Span, StageSample,
};
use serde::Deserialize;

use super::stacks::Sample;
use super::{Entry, FIRST_PROGRAM_KEY, Previous, Source, kind};

/// No ring holds a longer list.
const MAX_LIST: u64 = 1 << 20;

/// The entries of one chunk. `None` stands for one that this fips cannot read.
pub fn entries(mut chunk: &[u8]) -> impl Iterator<Item = Option<Entry<'_>>> {
    let mut previous = Previous::default();
    std::iter::from_fn(move || {
        let (kind, length) = (take_number(&mut chunk)?, take_number(&mut chunk)?);
        let bytes = chunk.split_off(..usize::try_from(length).ok()?)?;
        Some(Decoder { bytes, previous: &mut previous }.entry(kind))
    })
}

#[inline]
fn take_number(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

/// The lowest bit is the sign.
#[inline]
fn unfold(folded: u64) -> u64 {
    folded >> 1 ^ (folded & 1).wrapping_neg()
}

fn program(saved: u32) -> ProgramKey {
    match saved.checked_sub(FIRST_PROGRAM_KEY) {
        Some(index) => ProgramKey(index + Builtin::ALL.len() as u32),
        None => Builtin::ALL.get(saved as usize).unwrap_or(&Builtin::Unattributed).key(),
    }
}

struct Decoder<'a, 'b> {
    bytes: &'a [u8],
    previous: &'b mut Previous,
}

impl<'a> Decoder<'a, '_> {
    fn entry(&mut self, kind: u64) -> Option<Entry<'a>> {
        Some(match kind {
            kind::START => Entry::Start(serde_json::from_slice(self.bytes).ok()?),
            kind::END => Entry::End(serde_json::from_slice(self.bytes).ok()?),
            kind::TICK => Entry::Tick(self.plain()?),
            kind::OPENED => Entry::Opened { source: self.plain()?, pid: self.plain()? },
            kind::OVERDUE => {
                let (source, work): (Source, Option<Option<u32>>) = self.plain()?;
                let known = |key: Option<u32>| key.map_or(InFlight::Unknown, |key| InFlight::Program(program(key)));
                Entry::Overdue(source, work.map_or(InFlight::Nothing, known))
            }
            kind::CLOSED => Entry::Closed(self.plain()?),
            kind::DROPPED => Entry::Dropped(self.plain()?),
            kind::WARNING => Entry::Warning(self.plain()?),
            kind::ATTACHMENT => Entry::Attachment { name: self.plain()?, bytes: self.plain()? },
            kind::DEFINITIONS => Entry::Definitions(self.plain()?),
            kind::SAMPLES => Entry::Samples(self.plain()?, self.samples()?),
            kind::RESOURCES => Entry::Resources(self.plain()?),
            kind::MEMORY => Entry::Memory(self.plain()?, self.plain()?),
            kind::CUT => Entry::Cut(self.plain()?),
            _ => Entry::Record(self.plain()?, self.record(kind)?),
        })
    }

    fn record(&mut self, kind: u64) -> Option<Record<'a>> {
        Some(match kind {
            kind::PROCESS => Record::Process(self.plain()?),
            kind::CONTEXT => Record::Context(self.plain()?),
            kind::EXTENSIONS => Record::Extensions(self.plain()?),
            kind::SHADER => {
                let (hash, stage, language, code) = self.plain()?;
                Record::Shader { hash, stage, language, code }
            }
            kind::SPECIALISATION => {
                Record::Specialisation { program: self.plain()?, shader: self.plain()?, choices: self.plain()? }
            }
            kind::PROGRAM => {
                let info: ProgramInfo = self.plain()?;
                Record::Program(ProgramInfo { key: program(info.key.0), ..info })
            }
            kind::LABEL => Record::Label { program: program(self.plain()?), text: self.plain()? },
            kind::SCOPE => {
                let (key, parent, name, inferred) = self.plain()?;
                Record::Scope { key, parent, name, inferred }
            }
            kind::CALL_NAME => Record::CallName { key: self.plain()?, name: self.plain()? },
            kind::COUNTER => Record::Counter(self.plain()?),
            kind::COMPILE => Record::Compile { frame: self.frame_key()?, duration: self.plain()? },
            kind::RAN => {
                Record::Ran { frame: self.frame_key()?, time: Nanos(self.plain::<u64>()?.saturating_mul(1_000)) }
            }
            kind::REFRESH_WAIT => Record::RefreshWait { frame: self.frame_key()?, duration: self.plain()? },
            kind::UNTIMED => Record::Untimed { frame: self.frame_key()?, calls: self.plain()? },
            kind::LOST => {
                let (frame, (samples, calls, reason)) = (self.frame_key()?, self.plain()?);
                Record::Lost { frame, samples, calls, reason }
            }
            kind::BUSY => Record::Busy { frame: self.frame_key()?, start: self.moment()?, duration: self.plain()? },
            kind::CALLS => {
                let (frame, (context, timed)) = (self.frame_key()?, self.plain()?);
                let (programs, scopes) = (self.counts(0, program)?.into(), self.counts(1, ScopeKey)?.into());
                Record::Calls { frame, context, programs, scopes, timed }
            }
            kind::SPANS => {
                Record::Spans { frame: self.frame_key()?, context: self.plain()?, spans: self.spans()?.into() }
            }
            kind::FRAME => Record::Frame(self.frame()?),
            kind::STAGES => Record::Stages { frame: self.frame_key()?, samples: self.stages()?.into() },
            kind::COUNTERS => Record::Counters { frame: self.frame_key()?, samples: self.counters()?.into() },
            _ => return None,
        })
    }

    fn counts<K>(&mut self, list: usize, key_of: impl Fn(u32) -> K) -> Option<Vec<(K, u32)>> {
        let length = self.length()?;
        let (keys, differences) = (self.keys(length)?, self.differences(length)?);
        let count = |(key, difference)| {
            let calls = self.previous.calls(list, key);
            *calls = calls.wrapping_add(difference);
            (key_of(key), *calls)
        };
        Some(keys.into_iter().zip(differences).map(count).collect())
    }

    fn spans(&mut self) -> Option<Vec<Span>> {
        let length = self.length()?;
        let (programs, scopes) = (self.keys(length)?, self.keys(length)?);
        let mut spans = Vec::new();
        for (key, scope) in programs.into_iter().zip(scopes) {
            let ((call, method), (calls, start, duration, wait)) = (self.plain()?, Default::default());
            spans.push(Span {
                program: program(key),
                scope: ScopeKey(scope),
                calls,
                call,
                start,
                duration,
                wait,
                method,
            });
        }
        self.column(&mut spans, |span, calls| span.calls = calls as u32)?;
        self.column(&mut spans, |span, nanos| span.duration = Nanos(nanos))?;
        self.column(&mut spans, |span, nanos| span.wait = Nanos(nanos))?;
        for span in &mut spans {
            span.start = self.moment()?;
            self.previous.time = span.start.0.wrapping_add(span.duration.0);
        }
        Some(spans)
    }

    fn stages(&mut self) -> Option<Vec<StageSample>> {
        let (length, mut samples) = (self.length()?, Vec::new());
        for key in self.keys(length)? {
            let (stage, measure) = self.plain()?;
            samples.push(StageSample { program: program(key), stage, measure, calls: 0, value: 0.0 });
        }
        self.column(&mut samples, |sample, calls| sample.calls = calls as u32)?;
        samples.iter_mut().try_for_each(|sample| self.amount().map(|value| sample.value = value))?;
        Some(samples)
    }

    fn counters(&mut self) -> Option<Vec<CounterSample>> {
        let length = self.length()?;
        let sample = |(key, counter)| {
            let (calls, value, weight) = Default::default();
            CounterSample { program: program(key), counter: CounterKey(counter), calls, value, weight }
        };
        let mut samples: Vec<_> = self.keys(length)?.into_iter().zip(self.keys(length)?).map(sample).collect();
        self.column(&mut samples, |sample, calls| sample.calls = calls as u32)?;
        samples.iter_mut().try_for_each(|sample| self.amount().map(|value| sample.value = value))?;
        samples.iter_mut().try_for_each(|sample| self.amount().map(|weight| sample.weight = weight))?;
        Some(samples)
    }

    fn samples(&mut self) -> Option<Vec<Sample>> {
        let (mut samples, mut at) = (Vec::new(), 0);
        for _ in 0..self.length()? {
            let (thread, state, holds_lock) = self.plain()?;
            samples.push(Sample { thread, state, holds_lock, ..Sample::default() });
        }
        self.column(&mut samples, |sample, units| sample.weight = Nanos(units.saturating_mul(Sample::UNIT)))?;
        samples.iter_mut().try_for_each(|sample| self.plain().map(|stack| sample.stack = stack))?;
        for sample in &mut samples {
            at = self.added_to(at)?;
            sample.at = Nanos(at.saturating_mul(Sample::UNIT));
        }
        Some(samples)
    }

    fn frame(&mut self) -> Option<Frame> {
        let (key, start, end) = (self.frame_key()?, self.moment()?, self.moment()?);
        let (context, role, ended_by, is_provisional, presents) = self.plain()?;
        let (overhead, backlog, waited, cpu, present) = self.plain()?;
        let offsets: [Option<i64>; 2] = self.plain()?;
        let [first_call, last_wait] = offsets.map(|offset| Some(Nanos(start.0.wrapping_add_signed(offset?))));
        let frame = Frame { key, context, start, end, role, ended_by, is_provisional, presents, ..Frame::default() };
        Some(Frame { first_call, last_wait, present, overhead, backlog, waited, cpu, ..frame })
    }

    fn frame_key(&mut self) -> Option<FrameKey> {
        self.previous.frame = self.added_to(self.previous.frame)?;
        Some(FrameKey(self.previous.frame))
    }

    fn moment(&mut self) -> Option<Nanos> {
        self.previous.time = self.added_to(self.previous.time)?;
        Some(Nanos(self.previous.time))
    }

    /// Each item takes at least a byte, so a false length allocates nothing.
    fn length(&mut self) -> Option<usize> {
        let length = take_number(&mut self.bytes)?;
        (length <= MAX_LIST.min(self.bytes.len() as u64)).then_some(length as usize)
    }

    fn keys(&mut self, length: usize) -> Option<Vec<u32>> {
        let (mut keys, mut sum) = (self.differences(length)?, 0u32);
        for key in &mut keys {
            sum = sum.wrapping_add(*key);
            *key = sum;
        }
        Some(keys)
    }

    /// Most of a long run's numbers are these, and nearly always each takes one byte.
    fn differences(&mut self, length: usize) -> Option<Vec<u32>> {
        const RUN: usize = 32;
        let mut differences = Vec::with_capacity(length);
        while differences.len() < length {
            let (short, rest) = self.bytes.split_at_checked(RUN.min(length - differences.len()))?;
            if short.is_ascii() {
                differences.extend(short.iter().map(|&folded| unfold(folded.into()) as u32));
                self.bytes = rest;
            } else {
                for _ in short {
                    differences.push(self.added_to(0)? as u32);
                }
            }
        }
        Some(differences)
    }

    fn column<T>(&mut self, rows: &mut [T], set: impl Fn(&mut T, u64)) -> Option<()> {
        rows.iter_mut().try_for_each(|row| take_number(&mut self.bytes).map(|number| set(row, number)))
    }

    fn amount(&mut self) -> Option<f64> {
        match take_number(&mut self.bytes)? {
            1 => self.plain::<f32>().map(f64::from),
            whole => Some((whole >> 1) as f64),
        }
    }

    #[inline]
    fn added_to(&mut self, before: u64) -> Option<u64> {
        Some(before.wrapping_add(unfold(take_number(&mut self.bytes)?)))
    }

    fn plain<T: Deserialize<'a>>(&mut self) -> Option<T> {
        let value;
        (value, self.bytes) = postcard::take_from_bytes(self.bytes).ok()?;
        Some(value)
    }
}
