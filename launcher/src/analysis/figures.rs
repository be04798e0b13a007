//! The second pass: one process's frames, each with its place in the timeline, become a report's rows.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use fips_shim::wire::Loss;

use super::blocks::Blocks;
use super::bound::Evidence;
use super::catalog::Catalog;
use super::collect::Hang;
use super::counters::CounterAmounts;
use super::excerpts::Excerpt;
use super::excerpts::Excerpts;
use super::frame::{Class, Counts, Frame};
use super::frame_times::FrameTimeTotals;
use super::groups;
use super::hitches::Hitches;
use super::ledger::Ledger;
use super::memory::History;
use super::overview::Overview;
use super::phases::{self, PhaseTotals};
use super::programs::ProgramIndex;
use super::rows::{Findings, Note, PassRow, Report, RunInfo, ScopeSeriesRow, SeriesRow};
use super::software::SpanCost;
use super::stacks::{Flame, OwnCost, Profile};
use super::stages::Stages;
use super::timeline::{Phase, Timeline};
use super::times::{Time, Times};
use super::totals::Totals;

/// Timing goes on at a higher rate until each program above this part of the frame is known to this part of its value.
const MATTERS: f64 = 0.02;
const PRECISE: f64 = 0.1;
/// Fewer timed frames say too little of their own scatter for timing to slow down.
const MIN_FOR_PRECISION: u64 = 10;

pub struct Figures<'a> {
    timeline: &'a Timeline,
    catalog: &'a Catalog,
    phases: Vec<Phase>,
    asked: Range<usize>,
    /// A run that is nothing but loading is described by that.
    has_play: bool,
    position: usize,
    scene: OpenScene,
    /// The rest are of the frames that were asked for, but for `phase_totals`.
    loading: Ledger,
    /// That of the longest scene so far, with its frames.
    span_cost: (usize, SpanCost),
    blocks: Blocks,
    phase_totals: Vec<PhaseTotals>,
    totals: Totals,
    stages: Stages,
    counters: CounterAmounts,
    frame_times: FrameTimeTotals,
    own_cost: OwnCost,
    hitches: Hitches,
    stacks: Profile<'a>,
    overview: Overview,
    excerpts: Excerpts,
    losses: BTreeMap<Loss, u64>,
    measured_frames: u64,
    runs_ahead: bool,
    is_precise: bool,
    notes: Vec<Note>,
}

#[derive(Default)]
struct OpenScene {
    index: usize,
    first_block: usize,
    ledger: Ledger,
    evidence: Evidence,
    /// Its frames of play that were asked for and not paused: the usual ones, and the late.
    frames: [u64; 2],
}

pub struct Analysis {
    pub report: Report,
    /// The worst frames and the latest measured ones, in order.
    pub excerpts: Vec<Excerpt>,
    pub flame: Flame,
    pub memory: History,
    /// The part of a measured time that is the game's: over all programs, and for each.
    pub kept: (f64, BTreeMap<ProgramIndex, f64>),
    /// Whether more samples of the last scene would tell the user nothing that matters.
    pub is_precise: bool,
}

impl<'a> Figures<'a> {
    /// `asked` are positions in the timeline. Times are estimated from whole scenes whatever is asked for, so the
    /// figures of a stretch add up to those of the run.
    pub fn new(timeline: &'a Timeline, catalog: &'a Catalog, asked: Range<usize>) -> Self {
        let phases = timeline.phases();
        let play = phases.iter().filter(|phase| phase.class == Class::Play);
        Self {
            timeline,
            catalog,
            blocks: Blocks::new(timeline.standings.len(), play.map(|phase| phase.frames.clone()), &asked),
            phase_totals: Vec::new(),
            phases,
            asked,
            has_play: timeline.has_play(),
            position: 0,
            scene: OpenScene::default(),
            loading: Ledger::default(),
            span_cost: Default::default(),
            totals: Totals::default(),
            stages: Stages::default(),
            counters: CounterAmounts::new(),
            frame_times: FrameTimeTotals::default(),
            own_cost: OwnCost::new(&catalog.attachments),
            hitches: Hitches::default(),
            stacks: Profile::new(&catalog.code),
            overview: Overview::default(),
            excerpts: Excerpts::default(),
            losses: BTreeMap::new(),
            measured_frames: 0,
            runs_ahead: false,
            is_precise: false,
            notes: Vec::new(),
        }
    }

    /// Gives the next frame its standing. Returns the number of its phase, or `None` past the timeline's end.
    pub fn place(&mut self, frame: &mut Frame) -> Option<u32> {
        frame.standing = *self.timeline.standings.get(self.position)?;
        if self.phase_totals.len().checked_sub(1).is_none_or(|last| self.phases[last].frames.end == self.position) {
            self.phase_totals.push(PhaseTotals::default());
        }
        Some(self.phase_totals.len() as u32)
    }

    /// Takes the frame that was last [placed](Self::place).
    pub fn add(&mut self, frame: &Frame) {
        let (block, phase) = (self.blocks.index_of(self.position), self.phase_totals.len() - 1);
        if self.position == self.timeline.scenes[self.scene.index].frames.end {
            self.close_scene();
            self.scene = OpenScene { index: self.scene.index + 1, first_block: block, ..OpenScene::default() };
            self.stacks.usual = Default::default();
        }
        let (is_asked, class) = (self.asked.contains(&self.position), frame.standing.class);
        let is_described = frame.standing.is_play() || !self.has_play;
        self.position += 1;
        self.phase_totals[phase].add(frame, self.phases[phase].class);
        self.blocks.add(block, frame, is_described.then_some(phase));
        if is_asked && matches!(class, Class::Hitch | Class::Idle) {
            self.hitches.add(frame, phase as u32 + 1, &self.scene.ledger, &self.catalog.programs, &mut self.stacks);
        } else if class == Class::Play && !frame.standing.is_late && frame.duration.is_some() {
            self.hitches.note_usual(frame);
        }
        if is_described {
            let first_uses = if self.has_play { &frame.work.first_uses[..] } else { &[] };
            self.scene.ledger.add(frame, block - self.scene.first_block, first_uses, is_asked);
            self.scene.evidence.add(frame);
            self.stacks.add(frame, [phase, self.blocks.all[block].row], is_asked);
        } else if is_asked && class == Class::Loading {
            self.loading.add(frame, 0, &[], true);
        }
        if is_asked {
            self.add_asked(frame, is_described);
        }
    }

    fn add_asked(&mut self, frame: &Frame, is_described: bool) {
        self.add_calls(&frame.work);
        self.totals.add_methods(frame);
        self.measured_frames += u64::from(frame.timing.is_some());
        self.frame_times.add(frame);
        self.own_cost.add(frame, &self.catalog.code);
        self.overview.add(frame);
        self.excerpts.add(frame);
        if is_described {
            self.scene.frames[usize::from(frame.standing.is_late)] +=
                u64::from(frame.role != fips_shim::wire::Role::Paused);
            self.totals.play_frames += 1;
            self.totals.add_offsets(frame, &self.catalog.scopes);
            self.stages.add(&frame.work.samples);
            frame
                .work
                .samples
                .counters
                .iter()
                .for_each(|(&key, amount)| self.counters.entry(key).or_default().add(amount));
        }
    }

    /// Work that belongs to no frame is counted, but has no time per frame.
    pub fn add_calls(&mut self, work: &Counts) {
        self.totals.add_calls(work);
        work.losses.iter().for_each(|(&reason, &samples)| *self.losses.entry(reason).or_default() += samples);
    }

    /// `frame` is the one that was awaited.
    pub fn add_hang(&mut self, frame: u64, hang: &Hang) {
        self.hitches.add_hang(frame, hang, &self.scene.ledger, &self.catalog.programs);
    }

    fn close_scene(&mut self) {
        let Some(scene) = self.timeline.scenes.get(self.scene.index) else { return };
        let OpenScene { index, ledger, evidence, frames, first_block } = &mut self.scene;
        ledger.settle();
        let mut times = Times::of(ledger, !scene.runs_ahead && self.has_play);
        ledger.passes.reconcile(&mut times);
        let blocks = &self.blocks.all[*first_block..=self.blocks.index_of(scene.frames.end - 1)];
        self.totals.add_scene(ledger, &times, blocks, *frames, &self.catalog.scopes);
        self.runs_ahead |= scene.runs_ahead && *frames != [0; 2];
        if scene.frames.len() > self.span_cost.0 {
            self.span_cost = (scene.frames.len(), times.span_cost);
        }

        // A block at the scene's edge may also hold a phase of the next scene or the last.
        let own = blocks.iter().enumerate().filter(|(_, block)| self.phases[block.phase].scene == *index);
        let own = Vec::from_iter(own.filter(|(_, block)| block.frames != [0; 2]));
        let sum = |time: &Time, blocks: &[(usize, &super::blocks::Block)], cells: usize| -> f64 {
            blocks.iter().filter_map(|(at, _)| time.blocks.get(*at)).flat_map(|block| &block[..cells]).sum()
        };
        let usual_frames: u64 = own.iter().map(|(_, block)| block.frames[0]).sum();
        let usual_ms = |time: &Time| sum(time, &own, 1) / usual_frames as f64 / 1e6;
        let has_times = !times.programs.is_empty();
        let busy = ledger.busy_share() * times.programs.values().map(usual_ms).sum::<f64>();
        let verdict = if busy.is_finite() { evidence.verdict(busy) } else { Default::default() };
        for blocks in own.chunk_by(|a, b| a.1.phase == b.1.phase).filter(|_| self.has_play) {
            let frames: u64 = blocks.iter().flat_map(|(_, block)| block.frames).sum();
            let ms = times.programs.iter().map(|(&index, time)| (index, sum(time, blocks, 2) / frames as f64 / 1e6));
            let phase = &mut self.phase_totals[blocks[0].1.phase];
            phase.busy_ms = has_times.then(|| ledger.busy_share() * ms.clone().map(|(_, ms)| ms).sum::<f64>());
            (phase.verdict, phase.slowest) = (verdict, ms.max_by(|a, b| a.1.total_cmp(&b.1)));
            if !has_times
                && blocks.iter().any(|(_, block)| block.is_asked)
                && ledger.programs.iter().any(Option::is_some)
            {
                self.notes.push(Note::UntimedPhase(blocks[0].1.phase as u32 + 1));
            }
        }

        let is_known =
            |(index, account): (ProgramIndex, &Option<Box<super::ledger::Account>>)| match times.programs.get(&index) {
                Some(time) => {
                    usual_ms(time) <= MATTERS * evidence.frame_ms() || time.sampling_margin <= PRECISE * time.total()
                }
                // One that has drawn once may never draw again.
                None => account.as_ref().is_none_or(|account| account.frames <= 1),
            };
        self.is_precise =
            ledger.measured_frames >= MIN_FOR_PRECISION && ProgramIndex::all().zip(&ledger.programs).all(is_known);
    }

    /// `run` gives the fields that are not figures of the frames.
    pub fn finish(mut self, run: RunInfo) -> Analysis {
        if self.position == self.timeline.standings.len() {
            self.close_scene();
        }
        phases::share_limits(&mut self.phase_totals);
        self.loading.settle();
        self.totals.add_loading(&self.loading, self.span_cost.1);
        let (catalog, totals, blocks) = (self.catalog, &self.totals, self.blocks.rows());
        let rows = totals.rows(&catalog.programs);
        let phases =
            Vec::from_iter((1..).zip(&self.phase_totals).map(|(number, phase)| phase.row(number, &catalog.programs)));
        let is_asked = |phase: &Phase| phase.frames.start < self.asked.end && self.asked.start < phase.frames.end;
        let asked_phases =
            || self.phases.iter().zip(self.phase_totals.iter().zip(&phases)).filter(|(phase, _)| is_asked(phase));
        let asked_rows = Vec::from_iter(asked_phases().map(|(_, (_, row))| row));
        let verdict = phases::common_verdict(&asked_rows);

        let mut notes = Vec::from_iter(
            self.losses.iter().filter(|(_, count)| **count > 0).map(|(&why, &count)| Note::Lost(why, count)),
        );
        if totals.busy_ms().is_some() {
            notes.extend(self.notes.into_iter().take(1));
            let mut untimed = rows.iter().filter(|(_, total, _)| total.is_untimed());
            notes.extend(untimed.next().map(|(.., row)| Note::UntimedPrograms(row.label.clone(), untimed.count())));
        }
        let (frame_ms, (worst_frames, worst_excerpts)) =
            (self.frame_times.spread(), self.hitches.worst.into_iter().unzip());
        let timing_pct = self.frame_times.overhead_pct().filter(|_| !self.runs_ahead);
        let ((functions, cpu_phases, flame), hitch_groups) = (self.stacks.finish(), groups::of(&self.hitches.rows));
        let findings = Findings {
            hitches: self.hitches.count,
            worst_frames,
            hitch_groups,
            cpu_phases,
            ..verdict.unwrap_or_default().into()
        };
        let run = RunInfo {
            frames: self.asked.len() as u64,
            measured_frames: self.measured_frames,
            loading: self
                .has_play
                .then(|| phases::loading(asked_phases().map(|(_, (totals, _))| totals), &catalog.programs)),
            stalls: self.hitches.stalls,
            lost_samples: self.losses.values().fold(catalog.dropped_records, |sum, &count| sum.saturating_add(count)),
            runs_ahead: self.runs_ahead,
            idle_frames: self.hitches.rows.iter().map(|row| u64::from(row.idle)).sum(),
            fps: frame_ms.filter(|spread| spread.mean > 0.0).map(|spread| 1e3 / spread.mean),
            frame_ms,
            gpu_busy_ms: totals.busy_ms(),
            present_ms: self.frame_times.present_ms(),
            overhead_pct: timing_pct.map(|timing| timing + self.own_cost.percent()),
            stacks: catalog.code.way,
            contexts: catalog.contexts.clone(),
            extensions: catalog.programs.extensions.clone(),
            findings: Findings {
                phases_differ: verdict.is_none(),
                worst_phase: phases::worst(&asked_rows),
                ..findings
            },
            ..run
        };

        let scopes = catalog.scopes.rows(totals);
        let mut passes =
            Vec::from_iter(rows.iter().flat_map(|(_, total, row)| totals.passes(total, row, &catalog.scopes)));
        let order: HashMap<&str, usize> = scopes.iter().map(|scope| &*scope.path).zip(0..).collect();
        let time = |pass: &PassRow| pass.gpu_ms_per_frame.unwrap_or(0.0);
        passes.sort_by(|a, b| order.get(&*a.path).cmp(&order.get(&*b.path)).then(time(b).total_cmp(&time(a))));
        let scope_rows = totals
            .scopes
            .iter()
            .flat_map(|(&index, total)| Vec::from_iter(total.series.rows(&catalog.scopes.path(index), &blocks)));
        let of_scope =
            |SeriesRow { program: path, first_frame, frames, gpu_ms_per_frame, measured_frames, play_frames }| {
                ScopeSeriesRow { path, first_frame, frames, gpu_ms_per_frame, measured_frames, play_frames }
            };
        let counters =
            rows.iter().flat_map(|(index, total, row)| catalog.counters.rows(&self.counters, *index, row, total.calls));
        let namings = rows.iter().filter_map(|(index, ..)| catalog.programs.get(*index).naming.as_ref());
        let report = Report {
            run,
            stages: rows.iter().flat_map(|(index, total, row)| self.stages.rows(*index, row, total)).collect(),
            counters: counters.collect(),
            series: rows.iter().flat_map(|(_, total, row)| total.series().rows(&row.program, &blocks)).collect(),
            scope_series: scope_rows.map(of_scope).collect(),
            lines: namings.flat_map(|naming| naming.lines.iter().cloned()).collect(),
            scopes,
            passes,
            blocks: blocks.iter().filter(|block| block.frames > 0).cloned().collect(),
            hitches: self.hitches.rows,
            functions,
            memory: Vec::new(),
            slices: self.overview.into_slices(),
            notes,
            programs: rows.into_iter().map(|(.., row)| row).collect(),
            phases,
            explained: Default::default(),
            optimized: Default::default(),
        };
        let excerpts = self.excerpts.with(worst_excerpts);
        Analysis {
            report,
            excerpts,
            flame,
            memory: History::default(),
            kept: totals.kept(),
            is_precise: self.is_precise,
        }
    }
}
