//! Where the threads' time goes in a frame of play: by function, by phase, and as a tree for flame graphs.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;

use fips_shim::wire::{Nanos, Role};

use super::calls::{Calls, FunctionId, Kind, PathId, Site};
use super::code::Code;
use super::difference::Usual;
use crate::analysis::frame::Frame;
use crate::analysis::rows::{CpuFunction, CpuPhase, FunctionRow, MAX_FUNCTIONS, Place};
use crate::capture::stacks::{Owner, State};

/// The longest phases are described, each by its costliest functions.
const MAX_PHASES: usize = 64;
const PHASE_FUNCTIONS: usize = 5;
/// Fewer samples of a phase say too little of it.
const MIN_SAMPLES: u64 = 20;
/// In a part of the run, a path with less than this share of its thread's time is counted in its caller.
const SMALLEST_SHARE: f64 = 0.005;
/// The worst hitches keep their stacks.
const MAX_HITCHES: usize = 200;

/// Milliseconds, by the index of the path on which they were spent, and not in its callees.
pub type Weights = Vec<(u32, f64)>;

#[derive(Default)]
pub struct Flame {
    /// Each with its caller's index, which is lower, and its function's. A thread has no caller.
    pub paths: Vec<(Option<u32>, u32)>,
    /// Each with its owner, or none for a thread or a wait.
    pub functions: Vec<(String, Option<Owner>)>,
    pub all: Weights,
    /// Each with its frames, and how many of those were sampled.
    pub blocks: Vec<(RangeInclusive<u64>, u64, Weights)>,
    pub hitches: Vec<(u64, Weights)>,
}

impl Flame {
    /// The path itself, and then those that lead to it.
    pub fn ancestry(&self, path: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(path), |&path| self.paths[path as usize].0)
    }
}

type Sums = BTreeMap<PathId, f64>;

/// Frames that follow each other.
#[derive(Default)]
struct Part {
    index: usize,
    /// The first and the last.
    span: Option<[u64; 2]>,
    /// Those that its samples stand for.
    frames: u64,
    sums: Sums,
}

#[derive(Default)]
struct OpenPhase {
    part: Part,
    block: Part,
    first_block: usize,
    samples: u64,
    calls: u64,
    length: Nanos,
    /// Of the frames that have a CPU time: that, and their length.
    ran: [Nanos; 2],
    queued: Nanos,
    /// In presents, finishes and readbacks.
    synced: Nanos,
    /// The weight of the samples that come from frames that fips slowed. The game's own work is the same in those, so they
    /// sharpen its functions' shares. They add nothing to its sum.
    borrowed: f64,
}

impl OpenPhase {
    fn count(&mut self, frame: &Frame, length: Nanos) {
        (self.part.frames, self.block.frames) = (self.part.frames + 1, self.block.frames + 1);
        (self.calls, self.length) = (self.calls.saturating_add(frame.work.calls), self.length + length);
        self.synced += frame.present.unwrap_or_default() + frame.waited;
        self.queued += frame.stacks.iter().filter(|it| it.state == State::Queued).map(|it| it.weight).sum();
        if let Some(ran) = frame.ran {
            self.ran = [self.ran[0] + ran.min(length), self.ran[1] + length];
        }
    }
}

pub struct Profile<'a> {
    pub calls: Calls<'a>,
    pub usual: Usual,
    phase: OpenPhase,
    all: Part,
    blocks: Vec<Part>,
    /// With the time that each lost.
    hitches: Vec<(Nanos, Part)>,
    phases: Vec<CpuPhase>,
    /// By thread: how many samples are charged to it, and how many others pass through.
    lines: HashMap<(FunctionId, Site<'a>), [u64; 2]>,
}

impl Part {
    fn reach(&mut self, index: usize, frame: u64) {
        (self.index, self.span) = (index, Some([self.span.map_or(frame, |[first, _]| first), frame]));
    }

    /// Keeps its size bounded.
    fn pruned(self, calls: &Calls) -> Self {
        let (mut totals, mut sums) = (HashMap::<PathId, f64>::new(), Sums::new());
        for (&path, ms) in &self.sums {
            calls.ancestry(path).for_each(|id| *totals.entry(id).or_default() += ms);
        }
        for (&path, ms) in &self.sums {
            let least = SMALLEST_SHARE * calls.ancestry(path).last().map_or(0.0, |root| totals[&root]);
            *sums.entry(calls.ancestry(path).find(|id| totals[id] >= least).unwrap_or(path)).or_default() += ms;
        }
        Self { sums, ..self }
    }
}

impl<'a> Profile<'a> {
    pub fn new(code: &'a Code) -> Self {
        let (usual, phase, all, blocks, hitches, phases, lines) = Default::default();
        Self { calls: Calls::new(code), usual, phase, all, blocks, hitches, phases, lines }
    }

    /// Takes a frame of play. One that was not asked for only shows what is usual.
    pub fn add(&mut self, frame: &Frame, [phase, block]: [usize; 2], is_asked: bool) {
        let Some(length) = frame.duration else { return };
        let (is_slowed, counts) =
            (frame.standing.is_slowed && !frame.standing.is_late, is_asked && frame.role != Role::Paused);
        let is_usual = !frame.standing.is_late && !frame.standing.is_slowed;
        if is_usual {
            self.usual.add_frame(frame);
        }
        if counts {
            self.turn_to([phase, block], frame.number);
        }
        if counts && !is_slowed {
            self.phase.count(frame, length);
        }
        for sample in frame.stacks.iter().filter(|sample| sample.weight > Nanos::ZERO && sample.state != State::Queued)
        {
            let (sites, ms) = (self.calls.sites(sample.stack), sample.weight.as_millis());
            let path = self.calls.path_of(sample, &sites);
            if is_usual && sample.thread == 0 {
                self.usual.add_sample(&self.calls, path, ms);
            }
            if counts && (!is_slowed || self.calls.is_own_work(path)) {
                self.phase.samples += u64::from(sample.thread == 0);
                self.phase.borrowed += if is_slowed { ms } else { 0.0 };
                *self.phase.block.sums.entry(path).or_default() += ms;
                self.add_lines(path, &sites);
            }
        }
    }

    fn add_lines(&mut self, path: PathId, sites: &[Site<'a>]) {
        let (path, mut is_passed) = (*self.calls.path(path), false);
        for &site in sites.iter().rev().filter(|site| self.calls.is_own(site.function)) {
            let is_charged = !is_passed && Some(site.function) == path.charged();
            self.lines.entry((path.thread, site)).or_default()[usize::from(!is_charged)] += 1;
            is_passed |= is_charged;
        }
    }

    fn turn_to(&mut self, [phase, block]: [usize; 2], frame: u64) {
        if phase != self.phase.part.index {
            self.close_phase();
        } else if block != self.phase.block.index {
            self.close_block();
        }
        self.phase.part.index = phase;
        self.phase.block.reach(block, frame);
    }

    /// Keeps the stacks of its own thread, with the extra samples.
    pub fn add_hitch(&mut self, frame: &Frame) {
        let rank = self.hitches.partition_point(|(lost, _)| *lost >= frame.standing.lost());
        if rank < MAX_HITCHES && !frame.stacks.is_empty() {
            let mut part = Part::default();
            part.reach(0, frame.number);
            super::difference::times(frame, &mut self.calls)
                .for_each(|(path, ms)| *part.sums.entry(path).or_default() += ms);
            self.hitches.insert(rank, (frame.standing.lost(), part.pruned(&self.calls)));
            self.hitches.truncate(MAX_HITCHES);
        }
    }

    fn close_block(&mut self) {
        let block = std::mem::take(&mut self.phase.block);
        block.sums.iter().for_each(|(&path, ms)| *self.phase.part.sums.entry(path).or_default() += ms);
        self.blocks.extend(block.span.is_some().then(|| block.pruned(&self.calls)));
    }

    /// Scales the samples of the frame's thread to its clocks.
    fn close_phase(&mut self) {
        self.close_block();
        let (mut open, calls) = (std::mem::take(&mut self.phase), &self.calls);
        let is_running = |path: PathId| calls.path(path).state == State::Running;
        let sampled = |running: bool| -> f64 {
            let own = open.part.sums.iter().filter(|(path, _)| calls.is_of_frame_thread(**path));
            own.filter(|(path, _)| is_running(**path) == running).map(|(_, ms)| ms).sum()
        };
        let (length, [running, blocked]) = (open.length.as_millis(), [true, false].map(sampled));
        let own_work: f64 = open.part.sums.iter().filter(|(path, _)| calls.is_own_work(**path)).map(|(_, ms)| ms).sum();
        let (running, kept) = (running - open.borrowed, (1.0 - open.borrowed / own_work).max(0.0));
        let ran = length * open.ran[0].as_millis() / open.ran[1].as_millis();
        let ran = if ran.is_finite() { ran } else { length * running / (running + blocked) };
        let queued = open.queued.as_millis().min(length - ran);
        let scales =
            [(length - ran - queued) / blocked, ran / running].map(|scale| if scale.is_finite() { scale } else { 1.0 });
        if open.samples == 0 || open.part.frames == 0 {
            self.blocks.truncate(open.first_block);
        } else {
            for part in self.blocks[open.first_block..].iter_mut().chain([&mut open.part]) {
                let own = part.sums.iter_mut().filter(|(path, _)| calls.is_of_frame_thread(**path));
                for (&path, ms) in own {
                    *ms *= scales[usize::from(is_running(path))] * if calls.is_own_work(path) { kept } else { 1.0 };
                }
            }
            open.part.sums.iter().for_each(|(&path, ms)| *self.all.sums.entry(path).or_default() += ms);
            self.all.frames += open.part.frames;
        }
        self.phase.first_block = self.blocks.len();
        let least = self.phases.get(MAX_PHASES - 1).map_or(MIN_SAMPLES, |shortest| shortest.samples + 1);
        if open.samples >= least && open.part.frames > 0 {
            self.describe(&open, queued);
        }
    }

    fn describe(&mut self, OpenPhase { part, samples, calls, length, synced, .. }: &OpenPhase, queued: f64) {
        let (frames, functions) = (part.frames as f64, self.rows(part, true));
        let sum = |figure: fn(&FunctionRow) -> f64| functions.iter().map(figure).sum();
        let (outside_ms, driver_ms): (f64, _) = (sum(|row| row.self_ms_per_frame), sum(|row| row.driver_ms_per_frame));
        let paths = part
            .sums
            .iter()
            .filter(|(id, _)| self.calls.is_of_frame_thread(**id))
            .map(|(&id, ms)| (self.calls.path(id), ms));
        let unplaced =
            paths.filter(|(path, _)| path.own.is_none() && !path.is_in_driver && path.state == State::Running);
        let unplaced_ms = unplaced.fold(0.0, |sum, (_, ms)| sum + ms / frames);
        let wait_ms = sum(|row| row.wait_ms_per_frame);
        let function = |row: FunctionRow| CpuFunction {
            place: Place { function: row.function, file: row.file, line: row.line, ..Place::default() },
            self_ms: row.self_ms_per_frame,
            driver_ms: row.driver_ms_per_frame,
            wait_ms: row.wait_ms_per_frame,
            total_ms: row.total_ms_per_frame,
        };
        let phase = CpuPhase {
            phase: part.index as u32 + 1,
            frames: part.frames,
            samples: *samples,
            frame_ms: length.as_millis() / frames,
            calls_per_frame: *calls as f64 / frames,
            game_ms: (outside_ms - unplaced_ms).max(0.0),
            unplaced_ms,
            sync_ms: synced.as_millis() / frames,
            driver_ms,
            wait_ms,
            queued_ms: queued / frames,
            functions: functions.into_iter().take(PHASE_FUNCTIONS).map(function).collect(),
        };
        self.phases.insert(self.phases.partition_point(|other| other.samples >= phase.samples), phase);
        self.phases.truncate(MAX_PHASES);
    }

    /// Those of the frame's thread come first, and in each thread the costliest.
    fn rows(&self, part: &Part, is_frame_thread_only: bool) -> Vec<FunctionRow> {
        let calls = &self.calls;
        // Self, driver, wait and total.
        let mut times = BTreeMap::<(FunctionId, FunctionId), [f64; 4]>::new();
        for (&id, ms) in part.sums.iter().filter(|(id, _)| !is_frame_thread_only || calls.is_of_frame_thread(**id)) {
            let (path, ms, mut passed) = (calls.path(id), ms / part.frames as f64, calls.own_functions(id));
            let mut code = calls.ancestry(id).map(|id| calls.path(id).function);
            let innermost = code.find(|&function| !matches!(calls.function(function).kind, Kind::Wait(_)));
            let charged = path.charged().or(innermost).unwrap_or(path.function);
            let column = if path.state == State::Running { usize::from(path.is_in_driver) } else { 2 };
            times.entry((path.thread, charged)).or_default()[column] += ms;
            passed.extend(path.own.is_none().then_some(charged));
            passed.into_iter().for_each(|function| times.entry((path.thread, function)).or_default()[3] += ms);
        }
        let mut hottest = HashMap::new();
        for (&(thread, site), &weight) in
            self.lines.iter().filter(|((thread, site), _)| times.contains_key(&(*thread, site.function)))
        {
            let best = hottest.entry((thread, site.function)).or_insert((weight, site));
            *best = (weight, site).max(*best);
        }
        let mut rows = Vec::from_iter(times);
        rows.sort_by_key(|((thread, _), [own, driver, wait, total])| {
            Reverse((
                calls.function(*thread).kind == Kind::Thread(true),
                (own + driver + wait).to_bits(),
                total.to_bits(),
            ))
        });
        let row = |(key @ (thread, function), [own, driver, wait, total]): ((FunctionId, FunctionId), [f64; 4])| {
            let (function, site) = (calls.function(function), hottest.get(&key).map(|(_, site)| site));
            FunctionRow {
                thread: calls.function(thread).name.to_string(),
                function: function.name.to_string(),
                module: function.module.to_owned(),
                file: site.map_or("", |site| site.file).to_owned(),
                line: site.map(|site| site.line).filter(|&line| line > 0),
                self_ms_per_frame: own,
                total_ms_per_frame: total,
                driver_ms_per_frame: driver,
                wait_ms_per_frame: wait,
            }
        };
        rows.into_iter().map(row).collect()
    }

    pub fn finish(mut self) -> (Vec<FunctionRow>, Vec<CpuPhase>, Flame) {
        self.close_phase();
        self.phases.sort_by_key(|phase| phase.phase);
        let mut rows = self.rows(&self.all, false);
        rows.truncate(MAX_FUNCTIONS);
        let weights = |part: &Part| Vec::from_iter(part.sums.iter().map(|(path, &ms)| (path.0, ms)));
        let span = |part: &Part| part.span.map_or(0..=0, |[first, last]| first..=last);
        let (paths, functions) = self.calls.into_tree();
        let flame = Flame {
            paths,
            functions,
            all: weights(&self.all),
            blocks: self.blocks.iter().map(|part| (span(part), part.frames, weights(part))).collect(),
            hitches: self.hitches.iter().map(|(_, part)| (*span(part).start(), weights(part))).collect(),
        };
        (rows, self.phases, flame)
    }
}
