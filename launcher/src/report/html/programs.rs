//! Each program's figures: those of its row in the page's table, and those that are read only when it is opened.

use std::collections::HashMap;

use fips_shim::wire::{Kind, Stage};
use serde::Serialize;

use super::series::{Packed, Series};
use super::sources::{File, Sources};
use super::{Figure, Ranks, short};
use crate::analysis::rows::{LineRow, ProgramRow, Report, StageRow};
use crate::report::{code, words};
use crate::shader::stage_of;

/// The slowest programs get these.
pub const MAX_COUNTERS: usize = 100_000;

#[derive(Serialize)]
pub struct Summary<'a> {
    id: &'a str,
    label: &'a str,
    ms: Figure,
    pct: Figure,
    error: Figure,
    p95: Figure,
    max: Figure,
    calls: Figure,
    #[serde(skip_serializing_if = "Option::is_none")]
    once: Figure,
    #[serde(skip_serializing_if = "Option::is_none")]
    usual: Figure,
    #[serde(skip_serializing_if = "Option::is_none")]
    remark: Option<String>,
    stages: Vec<StageTimes>,
    passes: Vec<Pass>,
    series: Packed,
}

#[derive(Serialize)]
struct StageTimes {
    name: Stage,
    ms: Figure,
    #[serde(skip_serializing_if = "Option::is_none")]
    active: Figure,
    #[serde(skip_serializing_if = "Option::is_none")]
    stall: Figure,
}

#[derive(Serialize)]
struct Pass {
    /// Its index, or `None` outside every scope.
    scope: Option<usize>,
    ms: Figure,
    calls: Figure,
}

#[derive(Serialize)]
pub struct Detail<'a> {
    origin: &'a str,
    key: &'a str,
    paths: &'a str,
    clock: &'a str,
    kind: Kind,
    p50: Figure,
    compile: Figure,
    stages: Vec<StageCounts<'a>>,
    counters: Vec<Counter<'a>>,
    files: Vec<File<'a>>,
}

#[derive(Serialize)]
struct StageCounts<'a> {
    invocations: Figure,
    error: Figure,
    each: Figure,
    overdraw: Figure,
    source: &'a str,
}

#[derive(Serialize)]
struct Counter<'a> {
    group: &'a str,
    name: &'a str,
    value: Option<f64>,
    unit: &'a str,
    coverage: Figure,
}

pub fn summaries<'a>(report: &'a Report, ranks: &Ranks, series: &Series) -> Vec<Summary<'a>> {
    let summary = |(rank, row): (usize, &'a ProgramRow)| {
        let in_play = |figure: Option<f64>| short(figure.filter(|_| !words::has_only_once(row)));
        Summary {
            id: &row.program,
            label: &row.label,
            ms: in_play(row.gpu_ms_per_frame),
            pct: in_play(row.gpu_pct),
            error: short(row.error_pct),
            p95: short(row.p95_ms),
            max: short(row.max_ms),
            calls: short(row.calls_per_frame),
            once: short(row.once_ms),
            usual: short(row.usual_ms_per_frame),
            remark: words::remark(row),
            stages: Vec::new(),
            passes: Vec::new(),
            series: series.of_program(rank),
        }
    };
    let mut programs: Vec<Summary> = report.programs.iter().enumerate().map(summary).collect();
    for row in &report.stages {
        let [ms, active, stall] = [row.gpu_ms_per_frame, row.active_ms_per_frame, row.stall_ms_per_frame].map(short);
        programs[ranks[&*row.program]].stages.push(StageTimes { name: row.stage, ms, active, stall });
    }
    let scopes: HashMap<&str, usize> = report.scopes.iter().map(|scope| &*scope.path).zip(0..).collect();
    for row in &report.passes {
        let [ms, calls] = [row.gpu_ms_per_frame, row.calls_per_frame].map(short);
        programs[ranks[&*row.program]].passes.push(Pass { scope: scopes.get(&*row.path).copied(), ms, calls });
    }
    programs
}

pub fn details<'a>(report: &'a Report, ranks: &Ranks, sources: &Sources) -> Vec<Detail<'a>> {
    let mut stages: HashMap<&str, Vec<&StageRow>> = HashMap::new();
    report.stages.iter().for_each(|row| stages.entry(&row.program).or_default().push(row));
    let mut lines: HashMap<&str, Vec<&LineRow>> = HashMap::new();
    report.lines.iter().for_each(|row| lines.entry(&row.shader).or_default().push(row));
    let counts = |row: &&'a StageRow| {
        let [invocations, error, each, overdraw] =
            [row.invocations_per_frame, row.invocations_error_pct, row.ns_per_invocation, row.overdraw].map(short);
        StageCounts { invocations, error, each, overdraw, source: &row.source }
    };
    let detail = |row: &'a ProgramRow| {
        let stages = stages.get(&*row.program).map_or(&[][..], |rows| rows);
        let mut names: Vec<&str> = row.shaders.split_whitespace().collect();
        names.sort_by_key(|name| code::rank(stage_of(name), stages));
        let files = names.into_iter().map(|name| sources.file(name, lines.get(name).map_or(&[], |rows| rows)));
        Detail {
            origin: &row.label_origin,
            key: &row.key,
            paths: &row.files,
            clock: &row.source,
            kind: row.kind,
            p50: short(row.p50_ms),
            compile: short(row.compile_ms),
            stages: stages.iter().map(counts).collect(),
            counters: Vec::new(),
            files: files.collect(),
        }
    };
    let mut programs: Vec<Detail> = report.programs.iter().map(detail).collect();
    for row in report.counters.iter().take(MAX_COUNTERS) {
        let (group, name, unit, coverage) = (&row.group, &row.counter, &row.unit, short(row.coverage_pct));
        programs[ranks[&*row.program]].counters.push(Counter { group, name, value: row.value, unit, coverage });
    }
    programs
}
