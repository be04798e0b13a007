//! A capture's two passes. The first finds its processes, programs and timeline, and the second makes the figures.

use std::ops::{Range, RangeInclusive};
use std::sync::mpsc::{channel, sync_channel};

use fips_shim::wire::Nanos;

use super::catalog::Catalog;
use super::collect::{Collector, Process, Rule};
use super::figures::{Analysis, Figures};
use super::frame::Frame;
use super::memory::Tally;
use super::rows::{FORMAT, METHOD, Note, ProcessRow, RunInfo};
use super::timeline::{Sketches, Timeline};
use crate::capture::{Bookmark, Capture, Damage, Entry};
use crate::ui::error::{Error, Result};

/// `run.json` lists those with the most GPU time.
const MAX_LISTED_PROCESSES: usize = 256;
/// Frames pass between threads in batches of this many programs and spans, where a frame itself counts for some.
const BATCH_ROWS: usize = 1 << 15;
const FRAME_ROWS: usize = 64;

/// Which figures are wanted.
#[derive(Clone, Default)]
pub struct Selection {
    /// In place of the main one.
    pub process: Option<u32>,
    pub phase: Option<u32>,
    pub frames: Option<RangeInclusive<u64>>,
}

/// What the first pass has found.
pub struct Survey {
    collector: Collector,
    rules: Vec<Rule>,
    damage: Damage,
    process: Option<usize>,
    timeline: Timeline,
    processes: Vec<ProcessRow>,
}

impl Survey {
    /// `pid` is that of the process to describe, if that is not the main one.
    pub fn of(capture: &mut Capture, pid: Option<u32>) -> Result<Self> {
        Self::after(FirstPass::default(), capture, pid)
    }

    /// `begun` has read some of this capture, or none.
    pub fn after(begun: FirstPass, capture: &mut Capture, pid: Option<u32>) -> Result<Self> {
        let (mut collector, mut sketches, mut damage) = begun.finish(capture)?;
        // Only now is it known which processes never present, and what does end their frames.
        let rules = Vec::from_iter(collector.processes.iter().map(Process::best_rule));
        if rules.iter().any(|&rule| rule != Rule::None) {
            drop((collector, sketches));
            (collector, sketches, damage) = FirstPass::new(&rules).finish(capture)?;
        }
        let main = collector.main();
        let process = match pid {
            None => main,
            Some(pid) => Some(collector.processes.iter().position(|process| process.pid == pid).ok_or_else(|| {
                let known =
                    collector.processes.iter().take(8).map(|process| format!("{} ({})", process.pid, process.name));
                Error::new(
                    format!("no process {pid} rendered in this run"),
                    format!("give one of: {}", Vec::from_iter(known).join(", ")),
                )
            })?),
        };
        sketches.resize_with(collector.processes.len(), Sketches::default);
        let row = |(index, (process, sketches)): (usize, (&Process, &Sketches))| {
            let lengths = sketches.frames.iter().filter(|frame| frame.has_length && !frame.is_start);
            let (frames, time) =
                lengths.fold((0.0, Nanos::ZERO), |(frames, time), frame| (frames + 1.0, time + frame.length));
            ProcessRow {
                pid: process.pid,
                name: process.name.clone(),
                main: Some(index) == main,
                frames: process.frames,
                fps: (frames > 1.0 && time > Nanos::ZERO).then(|| 1e3 * frames / time.as_millis()),
                calls: process.calls.saturating_add(process.loose_work().calls),
                gpu_ms: process.has_times.then(|| (process.gpu_time[0] + process.gpu_time[1]).as_millis()),
            }
        };
        let mut processes = Vec::from_iter(collector.processes.iter().zip(&sketches).enumerate().map(row));
        processes.sort_by(|a, b| b.main.cmp(&a.main).then(b.gpu_ms.unwrap_or(0.0).total_cmp(&a.gpu_ms.unwrap_or(0.0))));
        processes.truncate(MAX_LISTED_PROCESSES);
        let own = process.map(|index| std::mem::take(&mut sketches[index])).unwrap_or_default();
        drop(sketches);
        let timeline = Timeline::of(&own, collector.start.has_frames_by_context);
        Ok(Self { collector, rules, damage, process, timeline, processes })
    }

    /// Programs are named here, between the passes.
    pub fn catalog(&mut self) -> &mut Catalog {
        &mut self.collector.catalog
    }

    pub fn has_draws(&self) -> bool {
        self.collector.start.per_draw
    }

    /// `each` is shown every frame of the process, with the number of its phase.
    pub fn analyse(
        &self,
        capture: &mut Capture,
        selection: &Selection,
        each: &mut dyn FnMut(&Frame, u32, &Catalog),
    ) -> Result<Analysis> {
        let (catalog, asked) = (&self.collector.catalog, self.positions(selection)?);
        let is_whole = asked.len() == self.timeline.standings.len();
        let mut memory = Tally::new(&self.timeline, &catalog.resources, asked.clone());
        let mut figures = Figures::new(&self.timeline, catalog, asked);
        self.second_pass(capture, &mut |frame| {
            if let Some(phase) = figures.place(frame) {
                // What a lost chunk changed is not known.
                if self.damage.bytes > 0 {
                    frame.memory = Default::default();
                }
                memory.add(frame);
                each(frame, phase, catalog);
                figures.add(frame);
            }
        })?;

        let (Collector { start, end, cut, .. }, process) =
            (&self.collector, self.process.map(|at| &self.collector.processes[at]));
        if let Some(process) = process.filter(|_| is_whole) {
            figures.add_calls(process.loose_work());
            // A game that ends by itself may take its time to shut down.
            let has_quit =
                end.as_ref().is_some_and(|end| !end.reached_limit && end.exit.is_some_and(|status| status < 128));
            if let Some(hang) =
                process.hang.as_ref().filter(|_| !has_quit && !process.window.is_over() && cut.is_none())
            {
                figures.add_hang(process.window.frames_seen(), hang);
            }
        }
        let (window, end) = (process.map(|process| &process.window), end.clone().unwrap_or_default());
        let mut analysis = figures.finish(RunInfo {
            format: FORMAT,
            method: METHOD,
            fips_version: start.fips_version.clone(),
            command: start.command.clone(),
            game: process.filter(|_| !start.is_built_in).map(|process| process.name.clone()).unwrap_or_default(),
            started: start.started,
            tags: start.tags.clone(),
            machine: end.machine,
            exit: end.exit,
            reached_limit: end.reached_limit,
            skipped_frames: window.map_or(0, |window| window.skipped()),
            presents: window.map_or(0, |window| window.presents),
            frame_end: window.and_then(|window| window.ended_by).map(|call| format!("{call:?}").to_lowercase()),
            warnings: catalog.warnings.clone(),
            processes: self.processes.clone(),
            ..RunInfo::default()
        });
        if let Some((memory, rows, history)) = memory.finish(&analysis.report.phases) {
            (analysis.report.run.memory, analysis.report.memory, analysis.memory) = (Some(memory), rows, history);
        }
        let Damage { bytes, unknown_entries } = self.damage;
        let notes = [
            cut.clone().map(Note::Cut),
            (bytes > 0).then_some(Note::Damaged(bytes)),
            (unknown_entries > 0).then_some(Note::UnknownEntries(unknown_entries)),
        ];
        analysis.report.notes.extend(notes.into_iter().flatten());
        analysis.report.run.game = analysis.report.run.program_name();
        Ok(analysis)
    }

    /// Putting frames together takes about as long as their figures do, so it has a thread of its own.
    fn second_pass(&self, capture: &mut Capture, take: &mut dyn FnMut(&mut Frame)) -> Result<()> {
        let (rules, process, sizes) = (self.rules.clone(), self.process, self.collector.catalog.sizes());
        let (outbox, batches) = sync_channel::<Vec<Frame>>(2);
        // Batches go back to the thread that made them, or the two would fight over the allocator's lock.
        let (give_back, spent) = channel::<Vec<Frame>>();
        let collect = move || {
            let (mut collector, mut batch, mut rows) =
                (Collector::new(rules, Rule::None).without_code(), Vec::new(), 0);
            let mut add = |frame: Frame, so_far: &Catalog| {
                // The file may have been changed since the first pass.
                if Some(frame.process) == process
                    && so_far.sizes().iter().zip(sizes).all(|(&size, known)| size <= known)
                {
                    rows += FRAME_ROWS
                        + frame.work.program_calls.len()
                        + frame.times().map_or(0, |times| times.spans.len());
                    batch.push(frame);
                }
                if rows >= BATCH_ROWS {
                    let empty = spent.try_recv().unwrap_or_default();
                    (_, rows) = (outbox.send(std::mem::replace(&mut batch, empty)), 0);
                    batch.clear();
                }
            };
            capture.replay(&mut |entry| collector.take(entry, &mut add))?;
            collector.finish(&mut add);
            let _ = outbox.send(batch);
            Ok(())
        };
        std::thread::scope(|scope| {
            let unstarted =
                |error| Error::new(format!("cannot start a thread: {error}"), "raise the limit on processes");
            let thread = std::thread::Builder::new().spawn_scoped(scope, collect).map_err(unstarted)?;
            for mut batch in batches {
                batch.iter_mut().for_each(&mut *take);
                let _ = give_back.send(batch);
            }
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn positions(&self, selection: &Selection) -> Result<Range<usize>> {
        let (frames, phases) = (self.timeline.standings.len(), self.timeline.phases());
        if let Some(number) = selection.phase {
            let phase = (number as usize).checked_sub(1).and_then(|index| phases.get(index));
            let hint = format!("it has phases 1 to {}, which phases.csv lists", phases.len());
            return phase
                .map(|phase| phase.frames.clone())
                .ok_or(Error::new(format!("this run has no phase {number}"), hint));
        }
        let Some(asked) = &selection.frames else { return Ok(0..frames) };
        let first = self.process.map_or(0, |index| self.collector.processes[index].window.skipped());
        let [start, end] =
            [*asked.start(), asked.end().saturating_add(1)].map(|frame| frame.saturating_sub(first).min(frames as u64));
        let hint = format!("the report has times for frames {first} to {}", (first + frames as u64).saturating_sub(1));
        (start < end)
            .then_some(start as usize..end as usize)
            .ok_or(Error::new("the run has no frame in that stretch", hint))
    }
}

/// It can follow a capture that is being written, so that little of it is left to do when a long run ends.
pub struct FirstPass {
    collector: Collector,
    sketches: Vec<Sketches>,
    pub bookmark: Bookmark,
}

impl Default for FirstPass {
    fn default() -> Self {
        Self::new(&[])
    }
}

impl FirstPass {
    fn new(rules: &[Rule]) -> Self {
        Self {
            collector: Collector::new(rules.to_vec(), Rule::None),
            sketches: Vec::new(),
            bookmark: Bookmark::default(),
        }
    }

    pub fn read_on(&mut self, capture: &mut Capture) -> Result<()> {
        let Self { collector, sketches, bookmark } = self;
        capture.replay_from(bookmark, &mut |entry| {
            let ended = if let Entry::Closed(source) = entry { collector.process_of(source) } else { None };
            collector.take(entry, &mut |frame, _| sketch(sketches, &frame));
            ended.and_then(|process| sketches.get_mut(process)).into_iter().for_each(Sketches::close);
        })
    }

    fn finish(mut self, capture: &mut Capture) -> Result<(Collector, Vec<Sketches>, Damage)> {
        self.read_on(capture)?;
        self.collector.finish(&mut |frame, _| sketch(&mut self.sketches, &frame));
        Ok((self.collector, self.sketches, self.bookmark.damage))
    }
}

fn sketch(sketches: &mut Vec<Sketches>, frame: &Frame) {
    sketches.resize_with(sketches.len().max(frame.process + 1), Sketches::default);
    sketches[frame.process].add(frame);
}
