//! Sorts one ring's records into frames, and lets each go when its results have come.

use std::collections::{BTreeMap, HashSet, VecDeque};

use fips_shim::wire::{self, ContextKey, FrameKey, InFlight, Nanos, ProgramKey, Record, ScopeKey, limits};

use super::definitions::{Code, Definitions};
use super::open_frame::{MAX_SAMPLES, OpenFrame};
use crate::analysis::catalog::Catalog;
use crate::analysis::frame::TimedSpan;
use crate::analysis::programs::ProgramIndex;
use crate::capture::memory::Changes;
use crate::capture::stacks::Sample;

/// An ended frame waits this long for work that other contexts did for it.
const LINGER: Nanos = Nanos::from_millis(100);
/// But only while the waiting frames hold no more than this, in the units of [`OpenFrame::size`].
const MAX_LINGERING: usize = 1 << 17;
/// A frame whose results are missing waits for this long, and for this many more frames.
const PATIENCE: (Nanos, usize) = (Nanos::from_millis(3_000), 16);
const MAX_WAITING_FRAMES: usize = 4_096;
/// A process has one unended frame for each context that presents. More are records that came too late.
const MAX_UNENDED_FRAMES: usize = 2 * limits::CONTEXTS;
const MAX_EXTENSIONS: usize = 4_096;

#[derive(Default)]
pub struct Stream {
    /// Its index in the collector.
    pub process: usize,
    /// The sum of its frames' [sizes](OpenFrame::size).
    pub held: usize,
    pid: u32,
    pub definitions: Definitions,
    /// Frames are boxed because they are large, and a map moves its values about.
    frames: BTreeMap<FrameKey, Box<OpenFrame>>,
    /// Those that have ended, in order, each with the moment at which fips learnt of that.
    waiting: VecDeque<(FrameKey, Nanos)>,
    presenting: HashSet<ContextKey>,
    /// By index.
    used: Vec<bool>,
    /// What it was last seen to wait for, since its last frame.
    in_flight: Vec<(ProgramIndex, u64)>,
    /// In order, until their frames are let go.
    samples: VecDeque<Sample>,
    /// For the next frame to end.
    memory: Option<Box<Changes>>,
}

impl Stream {
    pub fn new(process: usize, pid: u32) -> Self {
        Self { process, pid, definitions: Definitions::new(), ..Self::default() }
    }

    /// `now` is the latest tick.
    pub fn take(&mut self, record: Record, now: Nanos, catalog: &mut Catalog, code: &mut Code) {
        let definitions = &mut self.definitions;
        match record {
            Record::Context(info) => definitions.define_context(info, self.pid, catalog),
            Record::Extensions(names) => {
                let room = MAX_EXTENSIONS.saturating_sub(catalog.extensions.len());
                let names = names.split_whitespace().filter(|name| name.len() <= limits::LABEL_BYTES);
                catalog.extensions.extend(names.take(room).map(str::to_owned));
            }
            Record::Shader { hash, stage, language, code: bytes } => code.add(hash, stage, language, bytes),
            Record::Specialisation { program, shader, choices } => code.specialise(program, shader, choices),
            Record::Program(info) => definitions.define_program(info, catalog, code),
            Record::Label { program, text } => definitions.label_program(program, text, catalog),
            Record::Scope { key, parent, name, inferred } => {
                definitions.define_scope(key, parent, name, inferred, catalog)
            }
            Record::CallName { key, name } => definitions.define_call(key, name, catalog),
            Record::Counter(info) => definitions.define_counter(info, catalog),
            Record::OverlayFault => catalog.has_overlay_fault = true,
            Record::Frame(end) => self.end_frame(end, now),
            Record::Calls { frame, context, programs, scopes, timed } => {
                self.add_calls(frame, context, &programs, &scopes, catalog);
                self.edit(frame, |frame, _| frame.awaited_calls += u64::from(timed));
            }
            Record::Process(_) | Record::Warning(_) | Record::Binary { .. } | Record::Picture { .. } => {}
            Record::Observation { .. } => {}
            Record::ShaderParcel { .. } | Record::Memory(_) | Record::MemoryBehind(_) => {}
            Record::RefreshWait { frame, duration } => self.edit(frame, |frame, _| frame.work.refresh_wait += duration),
            Record::Compile { frame, duration } => self.edit(frame, |frame, _| frame.work.compile += duration),
            Record::Ran { frame, time } => self.edit(frame, |frame, _| frame.ran = Some(time)),
            Record::Busy { frame, start, duration } => self.edit(frame, |frame, _| frame.add_busy(start, duration)),
            Record::Lost { frame, samples, calls, reason } => {
                self.edit(frame, |frame, _| frame.add_loss(reason, samples.into(), calls.into()));
            }
            Record::Untimed { frame, calls } => self.edit(frame, |frame, _| frame.excuse(calls.into())),
            Record::Spans { frame, context, spans } => {
                for span in spans.iter() {
                    let pass = &mut catalog.programs.get_mut(definitions.program(span.program)).pass;
                    *pass = pass.or_else(|| catalog.scopes.named(definitions.scope(span.scope)));
                }
                self.edit(frame, |frame, definitions| {
                    for span in spans.iter() {
                        frame.add_span(TimedSpan {
                            context: context.0,
                            program: definitions.program(span.program),
                            scope: definitions.scope(span.scope),
                            call: definitions.call(span.call),
                            start: span.start,
                            duration: span.duration,
                            wait: span.wait.min(span.duration),
                            calls: span.calls,
                            method: span.method,
                        });
                    }
                })
            }
            Record::Stages { frame, samples } => self.edit(frame, |frame, definitions| {
                for sample in samples.iter() {
                    let key = (definitions.program(sample.program), sample.stage, sample.measure);
                    frame.work.samples.stages.entry(key).or_default().add_sample(sample.calls, sample.value, 0.0);
                }
            }),
            Record::Counters { frame, samples } => self.edit(frame, |frame, definitions| {
                for sample in samples.iter() {
                    let Some(counter) = definitions.counter(sample.counter) else { continue };
                    let amount = frame.work.samples.counters.entry((definitions.program(sample.program), counter));
                    amount.or_default().add_sample(sample.calls, sample.value, sample.weight);
                }
            }),
            Record::Steps { frame, steps } => {
                self.edit(frame, |frame, _| frame.aside().into_iter().for_each(|aside| aside.steps = steps.to_vec()))
            }
            Record::Refusal { frame, trial, refusal } => {
                self.edit(frame, |frame, _| _ = frame.aside().map(|aside| aside.refusals.push((trial, refusal))));
            }
            Record::Difference { frame, trial, difference } => {
                self.edit(frame, |frame, _| _ = frame.aside().map(|aside| aside.differences.push((trial, difference))));
            }
        }
    }

    pub fn add_memory(&mut self, changes: Changes) {
        super::memory::join(&mut self.memory, Some(changes.into()));
    }

    /// They come nearly in order.
    pub fn add_samples(&mut self, samples: Vec<Sample>) {
        const MAX_DISORDER: usize = 1_024;
        for sample in samples {
            let later = self.samples.iter().rev().take(MAX_DISORDER).take_while(|other| other.at > sample.at).count();
            self.samples.insert(self.samples.len() - later, sample);
        }
        self.samples.drain(..self.samples.len().saturating_sub(MAX_SAMPLES));
    }

    fn edit(&mut self, key: FrameKey, change: impl FnOnce(&mut OpenFrame, &Definitions)) {
        let mut before = 0;
        let frame = self.frames.entry(key).and_modify(|frame| before = frame.size()).or_default();
        change(frame, &self.definitions);
        self.held = self.held + frame.size() - before;
    }

    fn add_calls(
        &mut self,
        frame: FrameKey,
        context: ContextKey,
        programs: &[(ProgramKey, u32)],
        scopes: &[(ScopeKey, u32)],
        catalog: &mut Catalog,
    ) {
        let (mut used, context_index) = (std::mem::take(&mut self.used), self.definitions.context(context));
        self.edit(frame, |frame, definitions| {
            let (work, mut all) = (&mut frame.work, 0);
            let known = work.program_calls.len();
            work.program_calls.extend(programs.iter().map(|&(key, calls)| (definitions.program(key), calls.into())));
            for &(index, calls) in &work.program_calls[known..] {
                if !std::mem::replace(index.slot(&mut used), true) {
                    work.first_uses.push(index);
                    let program = catalog.programs.get_mut(index);
                    if let Some(context) = context_index.filter(|_| program.api.is_empty()) {
                        program.api.clone_from(&catalog.contexts[context].api);
                    }
                }
                all += index.shown_calls(calls);
            }
            work.calls += all;
            work.context_calls.extend(context_index.map(|index| (index, all)));
            work.scope_calls.extend(scopes.iter().map(|&(key, calls)| (definitions.scope(key), calls.into())));
            frame.context = context.0;
            frame.keep_lists_short();
        });
        self.used = used;
    }

    fn end_frame(&mut self, end: wire::Frame, now: Nanos) {
        if self.frames.get(&end.key).is_some_and(|frame| frame.end.is_some()) {
            return;
        }
        if self.presenting.len() >= limits::CONTEXTS {
            self.presenting.clear();
        }
        let (is_first, in_flight) = (self.presenting.insert(end.context), std::mem::take(&mut self.in_flight));
        self.edit(end.key, |frame, _| (frame.end, frame.is_first, frame.in_flight) = (Some(end), is_first, in_flight));
        if let Some(memory) = self.memory.take() {
            self.edit(end.key, |frame, _| frame.memory = Some(memory));
        }
        self.waiting.push_back((end.key, now));
    }

    /// Notes what the process is waiting for, now that a frame is overdue. Returns the programs that it may be, with
    /// their calls.
    pub fn note_in_flight(&mut self, in_flight: InFlight) -> Vec<(ProgramIndex, u64)> {
        match in_flight {
            InFlight::Nothing => {}
            InFlight::Program(key) => self.in_flight = vec![(self.definitions.program(key), 1)],
            InFlight::Unknown => {
                let open = self.frames.values_mut().next_back().filter(|frame| frame.end.is_none());
                self.in_flight = open.map(|frame| frame.busiest_programs()).unwrap_or_default();
            }
        }
        self.in_flight.clone()
    }

    /// Those that have ended for good, and are waiting for their results.
    pub fn frames_waiting(&self) -> u64 {
        let ends = self.waiting.iter().filter_map(|(key, _)| self.frames.get(key)?.end);
        ends.filter(|end| !end.is_provisional).count() as u64
    }

    /// Whether every frame that has ended since `moment` has its results.
    pub fn is_settled_since(&self, moment: Nanos) -> bool {
        self.waiting.iter().all(|(key, heard)| *heard < moment || self.frames.get(key).is_none_or(|f| f.is_settled()))
    }

    /// The next frame, if it need not wait any longer. With `is_crowded`, none waits that could be whole.
    pub fn due_frame(&mut self, now: Nanos, is_crowded: bool) -> Option<Box<OpenFrame>> {
        let &(key, heard) = self.waiting.front()?;
        let is_due = match self.frames.get(&key).is_none_or(|frame| frame.is_settled()) {
            true => now - heard >= LINGER || is_crowded && self.waiting.len() > 1,
            false => (now - heard >= PATIENCE.0 || is_crowded) && self.waiting.len() > PATIENCE.1,
        };
        is_due.then(|| self.pop_ended())?
    }

    /// A frame that there is no more room for.
    pub fn overflow(&mut self) -> Option<Box<OpenFrame>> {
        let is_whole = |(key, _): &(FrameKey, Nanos)| self.frames.get(key).is_none_or(|frame| frame.is_settled());
        let is_heavy =
            self.held > MAX_LINGERING && self.waiting.len() > 2 && self.waiting.front().is_some_and(is_whole);
        if is_heavy || self.waiting.len() > MAX_WAITING_FRAMES {
            return self.pop_ended();
        }
        (self.frames.len() - self.waiting.len() > MAX_UNENDED_FRAMES).then_some(())?;
        let oldest = *self.frames.iter().find(|(_, frame)| frame.end.is_none())?.0;
        self.remove(oldest)
    }

    /// The ended ones in order, and then the others.
    pub fn into_frames(mut self) -> impl Iterator<Item = Box<OpenFrame>> {
        std::iter::from_fn(move || self.pop_ended().or_else(|| Some(self.frames.pop_first()?.1)))
    }

    fn pop_ended(&mut self) -> Option<Box<OpenFrame>> {
        let (key, _) = self.waiting.pop_front()?;
        let mut frame = self.remove(key)?;
        let wire::Frame { start, end, .. } = frame.end.unwrap_or_default();
        let over = self.samples.iter().take_while(|sample| sample.at < end).count();
        frame.stacks.extend(self.samples.drain(..over).filter(|sample| sample.at >= start));
        Some(frame)
    }

    fn remove(&mut self, key: FrameKey) -> Option<Box<OpenFrame>> {
        self.frames.remove(&key).inspect(|frame| self.held -= frame.size())
    }
}
