//! Each program's and each scope's totals over the frames that were asked for, added up scene by scene.

use std::collections::BTreeMap;

use fips_shim::wire::{Method, Nanos, Stage};

use super::blocks::Block;
use super::frame::{Counts, Frame};
use super::ledger::{Account, Ledger};
use super::passes::Sums;
use super::programs::{ProgramIndex, Programs};
use super::rows::{BlockRow, PassRow, ProgramRow, SeriesRow};
use super::scopes::{ScopeIndex, Scopes};
use super::software::SpanCost;
use super::times::{Time, Times};
use crate::stats::Histogram;

/// Late frames are few if they are at most one in this many.
const FEW: u64 = 20;

/// Times are in nanoseconds.
#[derive(Default)]
pub struct Totals {
    programs: Vec<ProgramTotal>,
    pub scopes: BTreeMap<ScopeIndex, ScopeTotal>,
    /// The frames of play in scenes that have times: the usual ones, and the late. Times are divided by their sum.
    frames: [u64; 2],
    /// All the frames of play, by which calls are divided.
    pub play_frames: u64,
    /// The programs' times, less their overlap.
    busy: Option<f64>,
}

#[derive(Default)]
pub struct ProgramTotal {
    /// In all frames, and in those of play.
    all_calls: u64,
    pub calls: u64,
    /// Those in scenes in which it got no time, though others did.
    untimed_calls: u64,
    /// In usual frames, and in late ones.
    time: Option<[f64; 2]>,
    variance: f64,
    timing: f64,
    /// What the time leaves out: loading, and the excess of its first use.
    once: Option<f64>,
    times: Histogram,
    /// As in [`Timed`](super::Timed).
    methods: u8,
    /// For each stage: their number, the square of its margin, and the calls that it covers.
    pub invocations: BTreeMap<Stage, [f64; 3]>,
    series: Series,
    passes: BTreeMap<ScopeIndex, Sums>,
}

/// Without the scopes inside it, but for `series`.
#[derive(Default)]
pub struct ScopeTotal {
    pub calls: u64,
    pub time: Option<f64>,
    pub has_played: bool,
    /// The sum of its start offsets, and their weight.
    pub offsets: (f64, f64),
    pub series: Series,
}

/// A time for each saved block.
#[derive(Default)]
pub struct Series(BTreeMap<u32, f64>);

impl Series {
    /// Returns what was asked for of the time: in usual frames, and in late ones.
    fn add(&mut self, time: &Time, blocks: &[Block]) -> [f64; 2] {
        let mut sums = [0.0; 2];
        for (&[usual, late], block) in time.blocks.iter().zip(blocks).filter(|(_, block)| block.is_asked) {
            sums = [sums[0] + usual, sums[1] + late];
            if usual + late > 0.0 {
                *self.0.entry(block.row as u32).or_default() += usual + late;
            }
        }
        sums
    }

    pub fn rows(&self, name: &str, blocks: &[BlockRow]) -> impl Iterator<Item = SeriesRow> {
        self.0.iter().map(move |(&row, time)| {
            let BlockRow { first_frame, frames, play_frames, measured_frames, .. } = blocks[row as usize];
            let (gpu_ms_per_frame, play_frames) = (Some(time / play_frames as f64 / 1e6), Some(play_frames));
            SeriesRow { program: name.to_owned(), first_frame, frames, gpu_ms_per_frame, measured_frames, play_frames }
        })
    }
}

impl Totals {
    pub fn add_calls(&mut self, work: &Counts) {
        for &(index, calls) in &work.program_calls {
            index.slot(&mut self.programs).all_calls += calls;
        }
        for &(index, calls) in &work.scope_calls {
            self.scopes.entry(index).or_default().calls += calls;
        }
    }

    pub fn add_methods(&mut self, frame: &Frame) {
        for (&index, timed) in frame.times().into_iter().flat_map(|times| &times.programs) {
            index.slot(&mut self.programs).methods |= timed.methods;
        }
    }

    pub fn add_offsets(&mut self, frame: &Frame, scopes: &Scopes) {
        let Some(timing) = &frame.timing else { return };
        let mut starts = BTreeMap::<ScopeIndex, Nanos>::new();
        for (&index, timed) in &timing.scopes {
            for index in scopes.lineage(index) {
                starts.entry(index).and_modify(|start| *start = timed.start.min(*start)).or_insert(timed.start);
            }
        }
        for (index, offset) in starts {
            let (sum, weight) = &mut self.scopes.entry(index).or_default().offsets;
            (*sum, *weight) = (*sum + timing.weighted(offset), *weight + f64::from(timing.weight));
        }
    }

    /// `blocks` begin with the scene's first, and `frames` are its own that were asked for, usual and late.
    pub fn add_scene(&mut self, ledger: &Ledger, times: &Times, blocks: &[Block], frames: [u64; 2], scopes: &Scopes) {
        let has_times = !times.programs.is_empty() || ledger.measured_frames > 0 && ledger.busy == 0.0;
        if has_times && frames != [0; 2] {
            self.frames = [self.frames[0] + frames[0], self.frames[1] + frames[1]];
            self.busy.get_or_insert(0.0);
        }
        for (index, account) in ProgramIndex::all().zip(&ledger.programs) {
            let Some(account) = account.as_deref().filter(|account| account.calls > 0) else { continue };
            let (total, time) = (index.slot(&mut self.programs), times.programs.get(&index));
            let asked = total.add(account, time, blocks, times.span_cost);
            total.untimed_calls += if time.is_none() && has_times && account.frames > 0 { account.calls } else { 0 };
            self.busy = self.busy.map(|busy| busy + asked * ledger.busy_share());
            for (scope, part) in ledger.passes.fractions(index) {
                let pass = total.passes.entry(scope).or_default();
                (pass.time, pass.calls) =
                    (pass.time + asked * part.time, pass.calls + account.calls as f64 * part.calls);
            }
        }
        for &index in ledger.scopes.keys().filter(|_| frames != [0; 2]) {
            self.scopes.entry(index).or_default().has_played = true;
            let Some(time) = times.scopes.get(&index) else { continue };
            for outer in scopes.lineage(index) {
                let total = self.scopes.entry(outer).or_default();
                let asked: f64 = total.series.add(time, blocks).iter().sum();
                if outer == index {
                    *total.time.get_or_insert(0.0) += asked;
                }
            }
        }
    }

    /// Takes the frames of loading that were asked for.
    pub fn add_loading(&mut self, ledger: &Ledger, span_cost: SpanCost) {
        for (index, account) in ProgramIndex::all().zip(&ledger.programs) {
            let total = account.as_ref().filter(|account| account.frames > 0).and_then(|account| account.time.total());
            if let Some(cost) = total.map(|total| total.cost()) {
                *index.slot(&mut self.programs).once.get_or_insert(0.0) += cost.value - span_cost.part_of(cost);
            }
        }
    }

    pub fn ms_per_frame(&self, nanos: f64) -> Option<f64> {
        Some(nanos / (self.frames[0] + self.frames[1]) as f64 / 1e6).filter(|ms| ms.is_finite())
    }

    pub fn busy_ms(&self) -> Option<f64> {
        self.ms_per_frame(self.busy?)
    }

    /// The part of a measured time that is the game's: over all programs, and for each.
    pub fn kept(&self) -> (f64, BTreeMap<ProgramIndex, f64>) {
        let timed = || {
            ProgramIndex::all()
                .zip(&self.programs)
                .filter_map(|(index, total)| Some((index, total.sum()?, total.timing)))
        };
        let kept = |time: f64, timing: f64| if timing > 0.0 { time / (time + timing) } else { 1.0 };
        let all = kept(timed().map(|entry| entry.1).sum(), timed().map(|entry| entry.2).sum());
        (all, timed().map(|(index, time, timing)| (index, kept(time, timing))).collect())
    }

    /// The programs that were called, slowest first.
    pub fn rows(&self, programs: &Programs) -> Vec<(ProgramIndex, &ProgramTotal, ProgramRow)> {
        let all: f64 = self.programs.iter().filter_map(ProgramTotal::sum).sum();
        let called = ProgramIndex::all().zip(&self.programs).filter(|(_, total)| total.all_calls > 0);
        let mut rows =
            Vec::from_iter(called.map(|(index, total)| (index, total, self.row(total, index, programs, all))));
        let rank = |row: &ProgramRow| row.usual_ms_per_frame.or(row.gpu_ms_per_frame).unwrap_or(-1.0);
        let once = |row: &ProgramRow| row.once_ms.unwrap_or(0.0);
        rows.sort_by(|(.., a), (.., b)| {
            let by_time = rank(b).total_cmp(&rank(a)).then(once(b).total_cmp(&once(a)));
            by_time.then(b.calls.cmp(&a.calls)).then(a.program.cmp(&b.program))
        });
        rows
    }

    fn row(&self, total: &ProgramTotal, index: ProgramIndex, programs: &Programs, all: f64) -> ProgramRow {
        let (program, frames) = (programs.get(index), self.frames[0] + self.frames[1]);
        // A program that was never timed did not take zero time, but one that only loaded took none of play's.
        let time = total.sum().or((total.calls == 0 && total.once.is_some()).then_some(0.0)).filter(|_| frames > 0);
        // What it did where it got no time is no part of its figure, and so is part of the margin.
        let missing =
            time.unwrap_or(0.0) * total.untimed_calls as f64 / (total.calls - total.untimed_calls).max(1) as f64;
        let is_mostly_late = |[usual, late]: &[f64; 2]| late > usual && self.frames[1] * FEW <= frames;
        let methods = Method::ALL.iter().enumerate().filter(|(bit, _)| total.methods >> bit & 1 == 1);
        let mut row = ProgramRow {
            program: program.id.clone(),
            label: programs.label(index).to_owned(),
            kind: program.kind,
            api: program.api.clone(),
            calls: index.shown_calls(total.all_calls),
            gpu_ms_per_frame: time.and_then(|time| self.ms_per_frame(time)),
            gpu_pct: time.filter(|_| all > 0.0).map(|time| 100.0 * time / all),
            p50_ms: total.times.percentile(50).map(Nanos::as_millis),
            p95_ms: total.times.percentile(95).map(Nanos::as_millis),
            max_ms: total.times.max().map(Nanos::as_millis),
            compile_ms: program.compile.map(Nanos::as_millis),
            source: methods.map(|(_, method)| method.name()).collect::<Vec<_>>().join("+"),
            calls_per_frame: (self.play_frames > 0)
                .then(|| index.shown_calls(total.calls) as f64 / self.play_frames as f64),
            label_origin: String::new(),
            shaders: program.shader_files.join(" "),
            // Under a nanosecond a frame is shown as 0, of which there is no percentage.
            error_pct: time
                .filter(|&time| time >= frames as f64)
                .map(|time| 100.0 * (total.variance.sqrt() + missing) / time),
            once_ms: total.once.map(|once| once / 1e6),
            timing_ms_per_frame: total.time.and(self.ms_per_frame(total.timing)),
            key: String::new(),
            files: String::new(),
            alias: String::new(),
            pixels_changed_pct: None,
            usual_ms_per_frame: total.time.filter(is_mostly_late).map(|[usual, _]| usual / self.frames[0] as f64 / 1e6),
            family: String::new(),
        };
        program.naming.iter().for_each(|naming| naming.apply(&mut row));
        row
    }

    pub fn passes(&self, total: &ProgramTotal, program: &ProgramRow, scopes: &Scopes) -> Vec<PassRow> {
        let row = |(&scope, sums): (&ScopeIndex, &Sums)| PassRow {
            path: scopes.path(scope),
            program: program.program.clone(),
            label: program.label.clone(),
            calls_per_frame: Some(if program.calls > 0 { sums.calls / self.play_frames as f64 } else { 0.0 }),
            gpu_ms_per_frame: program.gpu_ms_per_frame.and(self.ms_per_frame(sums.time)),
        };
        total.passes.iter().map(row).collect()
    }
}

impl ProgramTotal {
    fn sum(&self) -> Option<f64> {
        self.time.map(|[usual, late]| usual + late)
    }

    pub fn series(&self) -> &Series {
        &self.series
    }

    /// Whether it drew in play, and all that is known of that is its calls.
    pub fn is_untimed(&self) -> bool {
        self.calls > 0 && self.time.is_none() && self.once.is_none()
    }

    /// Returns the time that was asked for.
    fn add(&mut self, account: &Account, time: Option<&Time>, blocks: &[Block], span_cost: SpanCost) -> f64 {
        self.calls += account.calls;
        for (stage, estimate, calls) in &account.invocations {
            let Some(total) = estimate.total().filter(|_| *calls > 0) else { continue };
            let asked: f64 = total.blocks().skip(1).flatten().sum();
            let variance = if total.margin > 0.0 { total.margin.powi(2) * asked / total.cost().value } else { 0.0 };
            let sums = self.invocations.entry(*stage).or_default();
            *sums = [sums[0] + asked, sums[1] + variance, sums[2] + *calls as f64];
        }
        if let Some(first) = account.first_use {
            let usual = account
                .time
                .usual_cost(first.calls)
                .map_or(span_cost.part_of(first.cost), |usual| usual.min(first.cost.value));
            *self.once.get_or_insert(0.0) += first.cost.value - usual;
        }
        let Some(time) = time else { return 0.0 };
        let ([usual, late], sums) = (self.series.add(time, blocks), self.time.get_or_insert_default());
        *sums = [sums[0] + usual, sums[1] + late];
        // A part of a scene has its share of the samples, and so of the variance.
        self.variance +=
            if time.margin > 0.0 { time.margin.powi(2) * (usual + late) / time.total().max(1.0) } else { 0.0 };
        self.timing += (usual + late) * (1.0 / time.kept - 1.0);
        self.times.add_all(&account.times, time.kept);
        usual + late
    }
}
