//! Sorts one process's records into its frames.

use std::collections::{BTreeMap, HashSet};

use fips_shim::wire::{self, ContextKey, FrameKey, InFlight, Nanos, ProgramKey, Record, ScopeKey, limits};

use super::Shared;
use super::definitions::Definitions;
use super::open_frame::{MAX_SPANS, OpenFrame};
use super::provisional::Provisional;
use crate::analysis::{Frame, Profile, ProgramIndex, TimedSpan};

/// A process has one unended frame for each context that presents. More are records that came too late.
const MAX_UNENDED_FRAMES: usize = 2 * limits::CONTEXTS;
const MAX_EXTENSIONS: usize = 4_096;
const WARNING_BYTES: usize = 1_024;

pub struct Process {
    pub pid: u32,
    definitions: Definitions,
    /// Frames are boxed because they are large, and a map moves its values about.
    unended: BTreeMap<FrameKey, Box<OpenFrame>>,
    /// `None` for a frame outside the window, whose late records are to be ignored.
    ended: BTreeMap<FrameKey, Option<Box<OpenFrame>>>,
    presenting: HashSet<ContextKey>,
    /// By index.
    used: Vec<bool>,
    provisional: Provisional,
    /// What it was last seen to wait for, since its last frame.
    in_flight: Option<ProgramIndex>,
    /// The frames in the window that have ended since [`Self::take_ended`].
    newly_ended: Vec<FrameKey>,
}

impl Process {
    pub fn new(pid: u32) -> Self {
        let (unended, ended, presenting, used, provisional, in_flight, newly_ended) = Default::default();
        Self {
            pid,
            definitions: Definitions::new(),
            unended,
            ended,
            presenting,
            used,
            provisional,
            in_flight,
            newly_ended,
        }
    }

    pub fn take_ended(&mut self) -> Vec<FrameKey> {
        std::mem::take(&mut self.newly_ended)
    }

    pub fn take(&mut self, record: Record, run: &mut Shared) -> Option<()> {
        match record {
            Record::Frame(frame) => self.take_end(frame, run),
            Record::Context(info) => self.definitions.define_context(info, self.pid, run),
            Record::Extensions(names) => {
                let room = MAX_EXTENSIONS.saturating_sub(run.profile.extensions.len());
                run.profile.extensions.extend(names.split_whitespace().take(room).map(str::to_owned));
            }
            Record::Shader { hash, stage, language, code } => {
                run.shaders.add(hash, stage, language, code, &mut run.profile);
            }
            Record::Specialisation { program, shader, choices } => run.shaders.specialise(program, shader, choices),
            Record::Program(info) => self.definitions.define_program(info, run),
            Record::Label { program, text } => self.definitions.label_program(program, text, run),
            Record::Scope { key, parent, name, inferred } => {
                self.definitions.define_scope(key, parent, name, inferred, run)
            }
            Record::CallName { key, name } => self.definitions.define_call(key, name, run),
            Record::Counter(info) => self.definitions.define_counter(info, run),
            Record::Warning(text) => run.profile.warn(limits::clip(text, WARNING_BYTES)),
            Record::Binary { sources, shaders, label } => run.shaders.remember_binary(sources, &shaders, label),
            Record::Picture { program, parcel } => run.pictures.push((self.definitions.program(program), parcel)),
            Record::Steps { frame, steps } => self.frame(frame, run)?.0.aside()?.steps = steps.into_owned(),
            Record::Refusal { frame, trial, refusal } => {
                self.frame(frame, run)?.0.aside()?.refusals.push((trial, refusal))
            }
            Record::Difference { frame, trial, difference } => {
                self.frame(frame, run)?.0.aside()?.differences.push((trial, difference));
            }
            Record::Compile { frame, duration } => self.frame(frame, run)?.0.work.compile += duration,
            Record::Busy { frame, start, duration } => self.frame(frame, run)?.0.add_busy(start, duration),
            Record::Lost { frame, samples, calls, reason } => {
                self.frame(frame, run)?.0.add_loss(reason, samples.into(), calls.into());
            }
            Record::Untimed { frame, calls } => self.frame(frame, run)?.0.excuse(calls.into()),
            Record::Calls { frame, context, programs, scopes, timed } => {
                self.add_calls(frame, context, &programs, &scopes, run)?.awaited_calls += u64::from(timed)
            }
            Record::Spans { frame, context, spans } => {
                let (frame, definitions) = self.frame(frame, run)?;
                for span in spans.iter() {
                    let timed = TimedSpan {
                        context: context.0,
                        program: definitions.program(span.program),
                        scope: definitions.scope(span.scope),
                        call: definitions.call(span.call),
                        start: span.start - run.window.origin,
                        duration: span.duration,
                        wait: span.wait.min(span.duration),
                        calls: span.calls,
                        method: span.method,
                    };
                    frame.add_span(timed, span.start);
                }
            }
            Record::Stages { frame, samples } => {
                let (frame, definitions) = self.frame(frame, run)?;
                for sample in samples.iter() {
                    let key = (definitions.program(sample.program), sample.stage, sample.measure);
                    frame.work.samples.stages.entry(key).or_default().add_sample(sample.calls, sample.value, 0.0);
                }
            }
            Record::Counters { frame, samples } => {
                let (frame, definitions) = self.frame(frame, run)?;
                for sample in samples.iter() {
                    let Some(counter) = definitions.counter(sample.counter) else { continue };
                    let amount = frame.work.samples.counters.entry((definitions.program(sample.program), counter));
                    amount.or_default().add_sample(sample.calls, sample.value, sample.weight);
                }
            }
        }
        Some(())
    }

    fn frame(&mut self, key: FrameKey, run: &mut Shared) -> Option<(&mut OpenFrame, &Definitions)> {
        let key = self.provisional.final_key(key);
        if self.provisional.holds(key) {
            return Some((self.provisional.frame(key)?, &self.definitions));
        }
        if self.ended.contains_key(&key) {
            return Some((self.ended.get_mut(&key)?.as_deref_mut()?, &self.definitions));
        }
        if self.unended.len() >= MAX_UNENDED_FRAMES && !self.unended.contains_key(&key) {
            let (_, oldest) = self.unended.pop_first()?;
            self.give_up_on(*oldest, run);
        }
        let frame = self.unended.entry(key).or_insert_with(|| OpenFrame::new(self.pid, run.window.is_open()).into());
        Some((frame, &self.definitions))
    }

    fn add_calls(
        &mut self,
        frame: FrameKey,
        context: ContextKey,
        programs: &[(ProgramKey, u32)],
        scopes: &[(ScopeKey, u32)],
        run: &mut Shared,
    ) -> Option<&mut OpenFrame> {
        let mut first_uses = Vec::new();
        for index in programs.iter().map(|&(key, _)| self.definitions.program(key)) {
            self.used.resize(self.used.len().max(index.as_usize() + 1), false);
            first_uses.extend((!std::mem::replace(&mut self.used[index.as_usize()], true)).then_some(index));
        }
        let (frame, definitions) = self.frame(frame, run)?;
        frame.work.first_uses.append(&mut first_uses);
        let calls: u64 = programs.iter().map(|&(_, calls)| u64::from(calls)).sum();
        let (work, context_index) = (&mut frame.work, definitions.context(context));
        frame.context = context.0;
        work.calls += calls;
        work.context_calls.extend(context_index.map(|index| (index, calls)));
        work.scope_calls.extend(scopes.iter().map(|&(key, calls)| (definitions.scope(key), calls.into())));
        work.program_calls.extend(programs.iter().map(|&(key, calls)| {
            let index = definitions.program(key);
            let program = run.profile.programs.get_mut(index);
            if let Some(context) = context_index.filter(|_| program.api.is_empty()) {
                program.api.clone_from(&run.profile.contexts[context].api);
            }
            (index, calls.into())
        }));
        frame.keep_lists_short();
        Some(frame)
    }

    fn take_end(&mut self, mut end: wire::Frame, run: &mut Shared) {
        if self.ended.contains_key(&end.key) {
            return;
        }
        let mut open =
            self.unended.remove(&end.key).unwrap_or_else(|| OpenFrame::new(self.pid, run.window.is_open()).into());
        run.last_frame = Some((end.end, Nanos::now()));
        run.profile.stalls.open = None;
        if end.is_provisional && !self.provisional.is_trusted {
            self.provisional.hold(end, open);
            return self.trust_provisional_frames(run, false);
        }
        self.provisional.merge_into(&mut end, &mut open);
        self.end_frame(end, open, run);
    }

    /// Takes the frames that it has held back for real, if it has become clear that the game does not present.
    pub fn trust_provisional_frames(&mut self, run: &mut Shared, has_ended: bool) {
        for (end, open) in self.provisional.release(has_ended, run.window.has_presents()) {
            self.end_frame(end, open, run);
        }
    }

    /// Notes what the process is waiting for, now that a frame is overdue.
    pub fn note_in_flight(&mut self, in_flight: InFlight, profile: &Profile) -> Option<ProgramIndex> {
        self.in_flight = match in_flight {
            InFlight::Nothing => self.in_flight,
            InFlight::Program(key) => Some(self.definitions.program(key)),
            InFlight::Unknown => {
                // Of all that the frame holds, one that has never done as much is the likeliest.
                let cost = |&(index, calls): &(ProgramIndex, u64)| {
                    (profile.usual_cost(index, calls).unwrap_or(f64::MAX) as u64, calls)
                };
                let open = self.unended.values().next_back().into_iter().flat_map(|frame| &frame.work.program_calls);
                open.copied().max_by_key(cost).map(|(index, _)| index)
            }
        };
        self.in_flight
    }

    fn end_frame(&mut self, end: wire::Frame, mut open: Box<OpenFrame>, run: &mut Shared) -> Option<()> {
        let in_flight = self.in_flight.take();
        if self.presenting.len() >= limits::CONTEXTS {
            self.presenting.clear();
        }
        let is_first = self.presenting.insert(end.context);
        let Some(number) = run.window.admit(&end) else {
            self.ended.insert(end.key, None);
            if self.ended.len() > super::MAX_WAITING_FRAMES + MAX_UNENDED_FRAMES {
                let oldest = *self.ended.iter().find(|(_, frame)| frame.is_none())?.0;
                self.ended.remove(&oldest);
            }
            return None;
        };
        let frame = Frame {
            number,
            pid: self.pid,
            context: end.context.0,
            start: end.start - run.window.origin,
            duration: Some(end.end - end.start),
            present: end.present,
            is_first,
            role: end.role,
            overhead: end.overhead,
            backlog: end.backlog,
            first_call: end.first_call.map(|time| time - run.window.origin),
            last_wait: end.last_wait.map(|time| time - run.window.origin),
            in_flight,
            ..Frame::default()
        };
        if open.work.calls > MAX_SPANS as u64 {
            run.profile.warn("a frame has more than 1,048,576 calls; draws.csv can list only that many of them");
        }
        open.end = Some(frame);
        self.ended.insert(end.key, Some(open));
        self.newly_ended.push(end.key);
        Some(())
    }

    pub fn is_settled(&self, key: FrameKey) -> bool {
        self.ended.get(&key).and_then(Option::as_deref).is_none_or(OpenFrame::is_settled)
    }

    pub fn finish_frame(&mut self, key: FrameKey) -> Option<Frame> {
        self.ended.remove(&key)??.into_frame()
    }

    pub fn retire(mut self, run: &mut Shared) {
        for frame in self.provisional.abandon().chain(std::mem::take(&mut self.unended).into_values()) {
            self.give_up_on(*frame, run);
        }
    }

    fn give_up_on(&self, frame: OpenFrame, run: &mut Shared) {
        match (frame.counts, self.presenting.is_empty()) {
            (true, true) => run.unpresented.merge(frame),
            (true, false) => run.profile.add_calls(&frame.work),
            (false, _) => {}
        }
    }
}
