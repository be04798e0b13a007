//! Comparisons of made-up runs, whose true change is known exactly. `tests/compare` has the real ones.

mod budgets;
mod matches;
mod memory;
mod outputs;
mod phases;
mod simulated;
mod verdicts;
mod whole_run;

use std::path::Path;

use clap::Parser;
use fips_shim::wire::{Kind, Stage};

use super::input::SavedRun;
use super::result::{Verdict, *};
use super::*;
use crate::analysis::rows::*;
use crate::report::folder::Folder;
use crate::stats::quantile;
use crate::stats::robust::mean;

const FRAMES: usize = 120;

/// One program of a made-up game.
#[derive(Clone)]
struct Pass {
    id: String,
    label: String,
    label_origin: &'static str,
    calls: u64,
    invocations: f64,
    /// For each frame, and 0 where it does not run.
    ms: Vec<f64>,
    shaders: String,
}

fn pass(label: &str, ms: f64) -> Pass {
    let (id, label) = (format!("p-{label}"), label.to_owned());
    Pass { id, label, label_origin: "game", calls: 1, invocations: 1e3, ms: vec![ms; FRAMES], shaders: String::new() }
}

impl Pass {
    fn scaled(self, by: f64) -> Self {
        self.shaped(|_| by)
    }

    fn shaped(mut self, by_frame: impl Fn(usize) -> f64) -> Self {
        self.ms.iter_mut().enumerate().for_each(|(frame, ms)| *ms *= by_frame(frame));
        self
    }

    fn edited(self) -> Self {
        Self { id: format!("{}2", self.id), ..self }
    }
}

fn game() -> Vec<Pass> {
    vec![pass("water", 4.0), pass("terrain", 3.0), pass("sky", 2.0), pass("hud", 1.0)]
}

/// The game, with its first program changed.
fn game_with(change: impl Fn(Pass) -> Pass) -> Vec<Pass> {
    let mut passes = game();
    passes[0] = change(passes[0].clone());
    passes
}

fn slowed(passes: Vec<Pass>, by: f64) -> Vec<Pass> {
    passes.into_iter().map(|pass| pass.scaled(by)).collect()
}

/// Adds a slow first frame, 4% of noise and interruptions of one draw in twenty.
fn report(passes: &[Pass], seed: u64) -> Report {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut disturbed = |(frame, &ms): (usize, &f64)| {
        let delay = if frame == 0 { 50.0 * random.f64() } else { f64::from(random.f64() < 0.05) };
        if ms > 0.0 { ms * (0.98 + 0.04 * random.f64()) + delay } else { 0.0 }
    };
    let pass = |pass: &Pass| Pass { ms: pass.ms.iter().enumerate().map(&mut disturbed).collect(), ..pass.clone() };
    exact_report(&Vec::from_iter(passes.iter().map(pass)))
}

fn exact_report(passes: &[Pass]) -> Report {
    let frames = passes[0].ms.len() as u64;
    let context = ContextRow { renderer: "llvmpipe".into(), clock: "fence".into(), calls: 1, ..ContextRow::default() };
    let run = RunInfo {
        format: 1,
        exit: Some(0),
        frames,
        measured_frames: frames,
        contexts: vec![context],
        ..RunInfo::default()
    };
    let mut report = Report { run, ..Report::default() };
    for pass in passes {
        let mut active = Vec::new();
        for (frame, &ms) in (0..).zip(&pass.ms).filter(|(_, ms)| **ms > 0.0) {
            active.push(ms);
            let (program, gpu_ms_per_frame) = (pass.id.clone(), active.last().copied());
            report.series.push(SeriesRow {
                program,
                first_frame: frame,
                frames: 1,
                gpu_ms_per_frame,
                measured_frames: 1,
                play_frames: None,
            });
        }
        let (ms, calls) = (mean(&active) * active.len() as f64 / frames as f64, pass.calls * active.len() as u64);
        report.programs.push(ProgramRow {
            pixels_changed_pct: None,
            program: pass.id.clone(),
            label: pass.label.clone(),
            kind: Kind::Graphics,
            api: "gl".into(),
            calls,
            gpu_ms_per_frame: Some(ms),
            gpu_pct: None,
            p50_ms: quantile(active.clone(), 0.5),
            p95_ms: quantile(active.clone(), 0.95),
            max_ms: quantile(active, 1.0),
            compile_ms: None,
            source: "fence".into(),
            calls_per_frame: Some(calls as f64 / frames as f64),
            label_origin: pass.label_origin.into(),
            shaders: pass.shaders.clone(),
            error_pct: None,
            once_ms: None,
            timing_ms_per_frame: None,
            key: String::new(),
            files: String::new(),
            alias: String::new(),
            usual_ms_per_frame: None,
            family: String::new(),
        });
        // Every program's vertex stage takes half a millisecond.
        report.stages.extend([(Stage::Vertex, 0.5, 3.0), (Stage::Fragment, ms - 0.5, pass.invocations)].map(
            |(stage, ms, invocations)| StageRow {
                program: pass.id.clone(),
                label: pass.label.clone(),
                stage,
                gpu_ms_per_frame: Some(ms).filter(|&ms| ms > 0.0),
                active_ms_per_frame: None,
                stall_ms_per_frame: None,
                invocations_per_frame: Some(invocations * calls as f64 / (pass.calls * frames) as f64),
                invocations_error_pct: None,
                ns_per_invocation: None,
                overdraw: None,
                source: "probe".into(),
                coverage_pct: None,
            },
        ));
    }
    report
}

fn side_in(folder: &Path, reports: impl IntoIterator<Item = Report>) -> Side {
    Side {
        path: folder.into(),
        runs: reports.into_iter().map(|report| SavedRun::new(&Folder::new(folder), report).unwrap()).collect(),
    }
}

fn side(reports: impl IntoIterator<Item = Report>) -> Side {
    side_in(Path::new("run"), reports)
}

fn gate(options: &str) -> Gate {
    #[derive(Parser)]
    struct Options {
        #[command(flatten)]
        gate: Gate,
    }
    Options::parse_from(["fips"].into_iter().chain(options.split_whitespace())).gate
}

fn try_reports(base: Report, new: Report, options: &str) -> Result<Comparison> {
    compare(Some(&side([base])), &side([new]), None, &gate(options), 1)
}

fn single(base: &[Pass], new: &[Pass], options: &str) -> Comparison {
    try_reports(report(base, 1), report(new, 2), options).unwrap()
}

impl Comparison {
    fn row(&self, label: &str) -> &Change {
        self.rows.iter().find(|row| row.label == label).unwrap()
    }

    fn regressions(&self) -> Vec<&str> {
        let programs = self.rows.iter().filter(|row| row.subject == Subject::Program);
        programs.filter(|row| row.verdict == Verdict::Regression).map(|row| row.label.as_str()).collect()
    }
}

#[track_caller]
fn assert_change(row: &Change, truth_pct: f64) {
    let change = row.change.unwrap();
    assert!((change.pct - truth_pct).abs() < 2.5 && (change.low_pct..=change.high_pct).contains(&truth_pct), "{row:?}");
}
