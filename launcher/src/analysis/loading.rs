//! What per-frame figures leave out: the frames of loading, and each program's first use.

use std::collections::BTreeMap;

use fips_shim::wire::Nanos;

use super::estimate::Cost;
use super::rows::{Loading, LoadingStretch};
use super::{Class, Frame, ProgramIndex, Programs, ScopeIndex};
use crate::ui::text::fit;

const MAX_STRETCHES: usize = 64;
/// A cause is named if it makes up one part in this many of a stretch.
const SMALLEST_PART: u64 = 4;

/// A program's first use in each process, unless that was in a context's first frame.
pub struct FirstUse {
    pub uses: f64,
    pub calls: f64,
    pub cost: Cost,
    /// The part of its time that fell in frames of play, and so is in no ledger.
    pub in_play: f64,
    pub position: u64,
    pub scope: ScopeIndex,
}

#[derive(Default)]
pub struct LoadingLog {
    pub first_uses: BTreeMap<ProgramIndex, FirstUse>,
    frames: u64,
    length: Nanos,
    /// The latest and the longest, in order.
    stretches: Vec<Stretch>,
}

#[derive(Clone, Copy)]
struct Stretch {
    first_frame: u64,
    frames: u64,
    start: Nanos,
    length: Nanos,
    compile: Nanos,
    first_uses: (usize, Nanos),
    /// The first use that took longest.
    slowest: Option<(Nanos, ProgramIndex)>,
}

impl LoadingLog {
    /// Returns the programs whose first use was timed in it, in order.
    pub fn add(&mut self, frame: &Frame, position: u64) -> Vec<ProgramIndex> {
        let timed = |index: &ProgramIndex| Some((*index, frame.times()?.programs.get(index)?));
        let first_uses: Vec<_> = frame.work.first_uses.iter().filter_map(timed).collect();
        for &(index, timed) in first_uses.iter().filter(|_| !frame.is_first) {
            let new =
                FirstUse { uses: 0.0, calls: 0.0, cost: Cost::default(), in_play: 0.0, position, scope: timed.scope };
            let (first, sample) = (self.first_uses.entry(index).or_insert(new), timed.sample());
            (first.uses, first.calls) = (first.uses + 1.0, first.calls + sample.calls);
            first.cost += sample.cost;
            first.in_play += if frame.class == Class::Loading { 0.0 } else { sample.cost.value };
        }
        if frame.class == Class::Loading {
            let length = frame.length().unwrap_or_default();
            (self.frames, self.length) = (self.frames + 1, self.length + length);
            let stretch = self.stretch_of(frame);
            (stretch.frames, stretch.length) = (stretch.frames + 1, stretch.length + length);
            stretch.compile += frame.work.compile;
            for &(index, timed) in &first_uses {
                stretch.first_uses = (stretch.first_uses.0 + 1, stretch.first_uses.1 + timed.time);
                stretch.slowest = stretch.slowest.max(Some((timed.time, index)));
            }
        }
        first_uses.into_iter().map(|(index, _)| index).collect()
    }

    fn stretch_of(&mut self, frame: &Frame) -> &mut Stretch {
        if self.stretches.last().is_none_or(|last| last.first_frame + last.frames != frame.number) {
            let shortest = (0..self.stretches.len()).min_by_key(|&index| self.stretches[index].length);
            if let Some(index) = shortest.filter(|_| self.stretches.len() == MAX_STRETCHES) {
                self.stretches.remove(index);
            }
            let (frames, length, compile, first_uses, slowest) = Default::default();
            let (first_frame, start) = (frame.number, frame.start);
            self.stretches.push(Stretch { first_frame, frames, start, length, compile, first_uses, slowest });
        }
        self.stretches.last_mut().expect("there is one by now")
    }

    pub fn row(&self, programs: &Programs) -> Loading {
        let row = |stretch: &Stretch| LoadingStretch {
            first_frame: stretch.first_frame,
            frames: stretch.frames,
            start_ms: stretch.start.as_millis(),
            ms: stretch.length.as_millis(),
            cause: stretch.cause(programs),
            program: stretch.slowest.map(|(_, index)| programs.id(index).to_owned()),
        };
        Loading {
            frames: self.frames,
            ms: self.length.as_millis(),
            stretches: self.stretches.iter().map(row).collect(),
        }
    }
}

impl Stretch {
    fn cause(&self, programs: &Programs) -> String {
        let matters = |time: Nanos| time > Nanos::ZERO && time.0 >= self.length.0 / SMALLEST_PART;
        let (count, time) = self.first_uses;
        let first_uses = self.slowest.filter(|_| matters(time)).map(|(_, index)| {
            let others = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
            format!(
                "the first use of \"{}\"{others} took {:.1} ms",
                fit(&programs.label(index).0, 36),
                time.as_millis()
            )
        });
        let compile = matters(self.compile)
            .then(|| format!("compiling and linking shaders took {:.1} ms", self.compile.as_millis()));
        Vec::from_iter(first_uses.into_iter().chain(compile)).join("; ")
    }
}
