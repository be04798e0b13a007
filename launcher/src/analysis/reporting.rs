//! Turns a profile's totals into a report's rows.

use std::collections::{BTreeMap, HashMap};

use fips_shim::wire::Nanos;

use super::ledger::Ledger;
use super::passes::Passes;
use super::rows::{
    BlockRow, FORMAT, Findings, METHOD, PassRow, ProgramRow, Report, RunInfo, ScopeSeriesRow, SeriesRow, Spread,
};
use super::times::Times;
use super::{Profile, ProgramIndex};
use crate::ui::text::fit;

/// A run's [`Report`] holds the series of this many of its slowest programs. [`Profile::series`] gives them all.
const SERIES_IN_REPORT: usize = 64;
/// Fewer timed frames of play say too little of their own scatter for timing to slow down.
const MIN_FOR_PRECISION: u64 = 10;
/// After this many frames were slowed and none got a time, more are not worth their cost.
const MAX_FRUITLESS: u64 = 40;

const RUNS_AHEAD: &str = "the game does not wait for the GPU, and queues frames faster than they are drawn, so the rate and \
    the frame times are the GPU's; frames.csv has the game's own";

impl RunInfo {
    /// Whether the game queued frames faster than they were drawn.
    pub fn runs_ahead(&self) -> bool {
        self.warnings.iter().any(|warning| warning == RUNS_AHEAD)
    }
}

impl Profile {
    fn has_play(&self) -> bool {
        self.play.frames > 0
    }

    /// A run that is nothing but loading is described by that.
    fn described(&self) -> (&Ledger, Times) {
        if self.has_play() {
            (&self.play, Times::of(&self.play, &self.loading_log.first_uses, !self.pace.runs_ahead()))
        } else {
            (&self.loading, Times::of(&self.loading, &BTreeMap::new(), false))
        }
    }

    /// The same, for figures that take in scopes.
    fn described_with_passes(&self) -> (&Ledger, Times, Passes) {
        let (ledger, mut times) = self.described();
        let passes = if self.has_play() { &self.play_passes } else { &self.loading_passes }.reconcile(&mut times);
        (ledger, times, passes)
    }

    pub fn has_times(&self) -> bool {
        !self.described().1.programs.is_empty()
    }

    /// Whether every time that matters is known well enough.
    pub fn is_precise(&self) -> bool {
        self.play.measured_frames >= MIN_FOR_PRECISION
            && self.pace.spread().is_some_and(|spread| self.described().1.are_precise(spread.mean))
    }

    /// Whether timing more frames would tell the user more. It would not with a clock that gives no times.
    pub fn needs_more_timing(&self) -> bool {
        let is_fruitless = self.play.measured_frames == 0 && self.pace.timed_frames() >= MAX_FRUITLESS;
        !is_fruitless && !self.is_precise()
    }

    /// The part of a measured time that is the game's: over all programs, and for each.
    pub fn kept(&self) -> (f64, BTreeMap<ProgramIndex, f64>) {
        let (_, times) = self.described();
        (times.kept(), times.programs.iter().map(|(&index, time)| (index, time.kept)).collect())
    }

    /// The figure of that name in a report made now.
    pub fn gpu_busy_ms(&self) -> Option<f64> {
        let (ledger, times) = self.described();
        busy_per_frame(ledger, &times)
    }

    /// `run` gives the fields that only the launcher knows, such as the command.
    pub fn report(&self, run: &RunInfo) -> Report {
        let (ledger, times, passes) = self.described_with_passes();
        let rows = self.programs.rows(ledger, &times, |index| self.once(index, &times));
        let (indices, programs): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
        let indexed = || indices.iter().copied().zip(&programs);
        let in_play = || indexed().filter_map(|(index, row)| Some((index, row, ledger.program(index)?)));
        let losses = self.losses.iter().filter(|(_, count)| **count > 0).map(|(reason, &count)| {
            format!("{count} {} dropped: {}", if count == 1 { "sample was" } else { "samples were" }, reason.name())
        });

        let worst = self.hitches.worst();
        let worst_frames: Vec<_> = worst.kept.iter().map(|hitch| hitch.row(&self.programs)).collect();
        let gpu_busy_ms = busy_per_frame(ledger, &times);
        let has_left_work =
            times.mean_frame_ms.is_none() && gpu_busy_ms.is_some_and(|busy| self.pace.has_left_work(busy));
        let runs_ahead = (self.has_play() && (times.outruns_frames || has_left_work)).then(|| RUNS_AHEAD.to_owned());
        let frame_ms = self.pace.spread_if(runs_ahead.is_some()).map(|spread| {
            let mean = times
                .mean_frame_ms
                .or(runs_ahead.as_ref().and(gpu_busy_ms))
                .unwrap_or(spread.mean + times.from_loading_ms);
            Spread {
                mean,
                max: worst_frames.iter().map(|hitch| hitch.frame_ms).fold(spread.max.max(mean), f64::max),
                ..spread
            }
        });

        let verdict = gpu_busy_ms.zip(frame_ms).map(|(busy, frame)| self.evidence.findings(busy, frame.mean));
        let run = RunInfo {
            format: FORMAT,
            method: METHOD,
            fips_version: env!("CARGO_PKG_VERSION").to_owned(),
            frames: self.frames(),
            measured_frames: self.measured_frames(),
            loading: self.has_play().then(|| self.loading_log.row(&self.programs)),
            stalls: self.stalls.rows(&self.programs),
            lost_samples: self.losses.values().fold(self.dropped_records, |sum, &count| sum.saturating_add(count)),
            warnings: self
                .warnings
                .iter()
                .cloned()
                .chain(losses)
                .chain(runs_ahead)
                .chain(untimed_warning(&programs))
                .collect(),
            fps: frame_ms.filter(|spread| spread.mean > 0.0).map(|spread| 1e3 / spread.mean),
            frame_ms,
            gpu_busy_ms,
            present_ms: self.pace.present().map(Nanos::as_millis),
            overhead_pct: self.pace.overhead_pct(),
            contexts: self.contexts.clone(),
            extensions: self.programs.extensions.clone(),
            findings: Findings { hitches: worst.count, worst_frames, ..verdict.unwrap_or_default() },
            ..run.clone()
        };
        let counters =
            in_play().flat_map(|(index, row, totals)| self.counters.rows(&ledger.counters, index, row, totals.calls));
        let scopes = self.scopes.rows(ledger, &times, &self.loading);
        let mut passes: Vec<_> = indexed().flat_map(|(index, row)| passes.rows(index, row, &self.scopes)).collect();
        let order: HashMap<&str, usize> = scopes.iter().map(|scope| &*scope.path).zip(0..).collect();
        let rank = |pass: &PassRow| (order.get(&*pass.path), -pass.gpu_ms_per_frame.unwrap_or(0.0));
        passes.sort_by(|a, b| rank(a).partial_cmp(&rank(b)).unwrap_or(std::cmp::Ordering::Equal));
        Report {
            run,
            stages: in_play().flat_map(|(index, row, totals)| ledger.stages.rows(index, row, totals)).collect(),
            scopes,
            passes,
            lines: indices.iter().flat_map(|&index| self.programs.lines(index)).cloned().collect(),
            counters: counters.collect(),
            series: indexed().take(SERIES_IN_REPORT).flat_map(|(index, _)| self.series_of(index, &times)).collect(),
            programs,
            explained: Default::default(),
        }
    }

    /// A program's nanoseconds in loading and in its first use. `None` if it had neither, or they were not timed.
    fn once(&self, index: ProgramIndex, times: &Times) -> Option<f64> {
        let loading =
            self.loading.program(index).filter(|totals| totals.frames > 0).and_then(|totals| totals.time.total());
        let loading = loading.map(|total| total.cost.value - times.span_cost.part_of(total.cost));
        let first_use = self.loading_log.first_uses.get(&index).map(|first| first.in_play);
        loading.into_iter().chain(first_use).reduce(|a, b| a + b).filter(|_| self.has_play())
    }

    fn series_of(&self, index: ProgramIndex, times: &Times) -> Vec<SeriesRow> {
        let rows =
            |time: &super::times::Time| self.series.rows(self.programs.id(index), time.blocks.clone(), self.has_play());
        times.programs.get(&index).map(rows).unwrap_or_default()
    }

    /// The blocks of the series. As in the whole run's figures, the longest frame takes in every hitch.
    pub fn blocks(&self, run: &RunInfo) -> Vec<BlockRow> {
        let runs_ahead = run.warnings.iter().any(|warning| warning == RUNS_AHEAD);
        let mut rows = self.series.block_rows(self.has_play(), (!runs_ahead).then(|| self.pace.telling()));
        for hitch in self.hitches().iter().filter(|_| !runs_ahead) {
            let block = rows.partition_point(|row| row.first_frame <= hitch.frame).saturating_sub(1);
            rows[block].max_frame_ms = Some(rows[block].max_frame_ms.unwrap_or(0.0).max(hitch.length.as_millis()));
        }
        rows
    }

    /// The rows of every program, and of every scope.
    pub fn series(&self) -> (impl Iterator<Item = SeriesRow>, impl Iterator<Item = ScopeSeriesRow>) {
        let (_, times, _) = self.described_with_passes();
        let scopes = self.scopes.blocks(&times).into_iter();
        let scopes =
            scopes.flat_map(|(index, blocks)| self.series.rows(&self.scopes.path(index), blocks, self.has_play()));
        let of_scope =
            |SeriesRow { program: path, first_frame, frames, gpu_ms_per_frame, measured_frames, play_frames }| {
                ScopeSeriesRow { path, first_frame, frames, gpu_ms_per_frame, measured_frames, play_frames }
            };
        (self.programs.indices().flat_map(move |index| self.series_of(index, &times)), scopes.map(of_scope))
    }
}

/// The programs' sum, less the overlap that the frames timed whole have shown.
fn busy_per_frame(ledger: &Ledger, times: &Times) -> Option<f64> {
    match times.sum() {
        sum if sum > 0.0 => {
            Some(times.ms_per_frame(sum) * if ledger.spans > 0.0 { ledger.busy / ledger.spans } else { 1.0 })
        }
        _ => (ledger.measured_frames > 0 && ledger.busy == 0.0).then_some(0.0),
    }
}

/// Shares are of the programs that have a time, and that must not pass in silence.
fn untimed_warning(programs: &[ProgramRow]) -> Option<String> {
    let drew_in_play = |row: &&ProgramRow| row.calls_per_frame.is_some_and(|calls| calls > 0.0);
    let untimed: Vec<_> = programs.iter().filter(|row| row.gpu_ms_per_frame.is_none()).filter(drew_in_play).collect();
    let name = fit(&untimed.first().filter(|_| programs.iter().any(|row| row.gpu_pct.is_some()))?.label, 36);
    let (others, them) =
        if untimed.len() > 1 { (format!(" and {} more", untimed.len() - 1), "them") } else { (String::new(), "it") };
    Some(format!(
        "\"{name}\"{others} drew in play but got no time, so the shares leave {them} out; run for longer, or with --every 1"
    ))
}
