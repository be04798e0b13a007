//! The little that the timeline needs of each frame, and of each program the spells in which it was in use.

use std::ops::Range;

use fips_shim::wire::{Builtin, Kind, Loss, Nanos, Role};

use super::cuts::{MIN_FRAMES, lasts};
use crate::analysis::frame::Frame;
use crate::analysis::software;

/// A process that has used less than one part in this many of a core has done no work. Its sound may still be playing.
const IDLE_CPU: u64 = 4;

/// A run has millions, so what need not be exact is in milliseconds and short.
#[derive(Clone, Copy, Default)]
pub struct Sketch {
    /// Without the time that fips itself took.
    pub length: Nanos,
    pub has_length: bool,
    pub role: Role,
    pub context: u32,
    /// Whether it is a context's first, or its context was lost.
    pub is_start: bool,
    /// Whether the game neither worked in it nor waited for work. A long present call is no sign of work, as a window that
    /// is hidden holds that up too.
    pub was_quiet: bool,
    has_first_use: bool,
    pub is_software: bool,
    /// Of textures.
    pub uploads: u32,
    pub spans: u32,
    compile: f32,
    pub backlog: f32,
    /// The GPU time of as much of it as was timed.
    pub busy: f32,
    /// The most that one program took beyond what its last timed calls did.
    pub surge: f32,
    /// If it was timed whole: how long after its end the GPU was done with it.
    pub lag: Option<f32>,
}

impl Sketch {
    pub fn of(frame: &Frame) -> Self {
        let (length, work) = (frame.length().unwrap_or_default(), &frame.work);
        let millis = |time: Nanos| time.as_millis() as f32;
        let lag = frame.timing.as_ref().map(|timing| {
            let last = timing.spans.last().filter(|span| span.method.places_spans());
            let end = frame.start + frame.duration.unwrap_or_default();
            millis(last.map_or(Nanos::ZERO, |span| span.start + span.duration - end))
        });
        let uploads = [Builtin::TextureUpload, Builtin::MipmapGeneration].map(|class| work.calls_of(class.into()));
        let is_small = |time: Nanos| time.0 < length.0 / IDLE_CPU;
        Self {
            length,
            has_length: frame.duration.is_some(),
            role: frame.role,
            context: frame.context,
            is_start: frame.is_first || work.losses.contains_key(&Loss::ContextLost),
            was_quiet: frame.cpu.is_some_and(is_small)
                && is_small(frame.waited)
                && frame.times().is_none_or(|times| is_small(times.busy)),
            has_first_use: work.first_uses.iter().any(|index| index.builtin().is_none()),
            is_software: frame.times().is_some_and(software::has_drawn),
            uploads: u32::try_from(uploads[0].saturating_add(uploads[1])).unwrap_or(u32::MAX),
            spans: frame.times().map_or(0, |times| times.spans.len() as u32),
            compile: millis(work.compile),
            backlog: millis(frame.backlog),
            busy: frame.times().map_or(0.0, |times| millis(times.busy)),
            surge: 0.0,
            lag,
        }
    }

    pub fn prepares_shaders(&self) -> bool {
        self.has_first_use || f64::from(self.compile) > self.length.as_millis() / 4.0
    }
}

/// One process's frames.
#[derive(Default)]
pub struct Sketches {
    pub frames: Vec<Sketch>,
    /// By program.
    current: Vec<Spell>,
    /// By program: the milliseconds and the calls of its last timed frame.
    last_timed: Vec<Option<(f32, f32)>>,
    ended: Vec<Range<u32>>,
}

/// Frames in which one program was used, with no lasting gap.
#[derive(Clone, Copy, Default)]
struct Spell {
    first: u32,
    end: u32,
    uses: u32,
    last_start: Nanos,
}

impl Spell {
    /// Rare work says nothing of the scene.
    fn if_regular(self) -> Option<Range<u32>> {
        let (uses, length) = (self.uses as usize, (self.end - self.first) as usize);
        (uses >= MIN_FRAMES && uses * MIN_FRAMES >= length).then_some(self.first..self.end)
    }
}

impl Sketches {
    pub fn add(&mut self, frame: &Frame) {
        let at = self.frames.len() as u32;
        let surge = self.surge(frame);
        self.frames.push(Sketch { surge, ..Sketch::of(frame) });
        for &(index, _) in &frame.work.program_calls {
            // Every scene clears and uploads.
            if index.builtin().is_some_and(|builtin| builtin.kind() == Kind::Operation) {
                continue;
            }
            let spell = index.slot(&mut self.current);
            if spell.uses == 0 || lasts((at - spell.end) as usize, frame.start - spell.last_start, at as usize) {
                self.ended.extend(spell.if_regular());
                (spell.first, spell.uses) = (at, 0);
            }
            (spell.end, spell.uses, spell.last_start) = (at + 1, spell.uses + 1, frame.start);
        }
    }

    fn surge(&mut self, frame: &Frame) -> f32 {
        let surges = frame.times().into_iter().flat_map(|times| &times.programs).filter_map(|(index, timed)| {
            let (ms, calls) = (timed.time.as_millis() as f32, timed.calls as f32);
            let (last_ms, last_calls) = index.slot(&mut self.last_timed).replace((ms, calls))?;
            // Fewer calls may still cover as many pixels.
            Some(ms - last_ms * (calls / last_calls).max(1.0))
        });
        surges.fold(0.0, f32::max)
    }

    /// Frees what only a process that still runs needs.
    pub fn close(&mut self) {
        self.last_timed = Vec::new();
        self.ended.extend(std::mem::take(&mut self.current).into_iter().filter_map(Spell::if_regular));
    }

    pub(super) fn spells(&self) -> impl Iterator<Item = Range<usize>> {
        let all = self.ended.iter().cloned().chain(self.current.iter().filter_map(|spell| spell.if_regular()));
        all.map(|frames| frames.start as usize..frames.end as usize)
    }
}
