//! Each program's figures: those of its row in the page's table, and those that are read only when it is opened.
//!
//! They are tuples, since names would be most of the page of a game with thousands of programs.

use std::collections::HashMap;

use fips_shim::wire::{Kind, Stage};

use super::series::{Packed, Series};
use super::sources::{File, Sources};
use super::{Figure, Ranks, short};
use crate::analysis::rows::{LineRow, ProgramRow, Report, StageRow};
use crate::report::code;
use crate::shader::stage_of;

/// The slowest programs get these.
pub const MAX_COUNTERS: usize = 100_000;

/// Id and label; time, share, error, p95, max, calls and time once; stages, passes and series.
pub type Summary<'a> = (&'a str, &'a str, [Figure; 7], Vec<StageTimes>, Vec<Pass>, Packed);
/// Time, active and stall.
type StageTimes = (Stage, Figure, Figure, Figure);
/// The scope's index, or `None` outside every scope; time and calls.
type Pass = (Option<usize>, Figure, Figure);

/// The label's origin, key, the game's files and clock; kind; p50 and compile time; stages, counters and shaders.
type Detail<'a> = ([&'a str; 4], Kind, [Figure; 2], Vec<StageCounts<'a>>, Vec<Counter<'a>>, Vec<File<'a>>);
/// Invocations, their error, the time of each, and overdraw; and the source.
type StageCounts<'a> = ([Figure; 4], &'a str);
/// Group, name, value, unit and coverage.
type Counter<'a> = (&'a str, &'a str, Option<f64>, &'a str, Figure);

pub fn summaries<'a>(report: &'a Report, ranks: &Ranks, series: &Series) -> Vec<Summary<'a>> {
    let summary = |(rank, row): (usize, &'a ProgramRow)| {
        let figures = [
            row.gpu_ms_per_frame,
            row.gpu_pct,
            row.error_pct,
            row.p95_ms,
            row.max_ms,
            row.calls_per_frame,
            row.once_ms,
        ];
        (&*row.program, &*row.label, figures.map(short), Vec::new(), Vec::new(), series.of_program(rank))
    };
    let mut programs: Vec<Summary> = report.programs.iter().enumerate().map(summary).collect();
    for row in &report.stages {
        let [time, active, stall] = [row.gpu_ms_per_frame, row.active_ms_per_frame, row.stall_ms_per_frame].map(short);
        programs[ranks[&*row.program]].3.push((row.stage, time, active, stall));
    }
    let scopes: HashMap<&str, usize> = report.scopes.iter().map(|scope| &*scope.path).zip(0..).collect();
    for row in &report.passes {
        let pass = (scopes.get(&*row.path).copied(), short(row.gpu_ms_per_frame), short(row.calls_per_frame));
        programs[ranks[&*row.program]].4.push(pass);
    }
    programs
}

pub fn details<'a>(report: &'a Report, ranks: &Ranks, sources: &Sources) -> Vec<Detail<'a>> {
    let mut stages: HashMap<&str, Vec<&StageRow>> = HashMap::new();
    report.stages.iter().for_each(|row| stages.entry(&row.program).or_default().push(row));
    let mut lines: HashMap<&str, Vec<&LineRow>> = HashMap::new();
    report.lines.iter().for_each(|row| lines.entry(&row.shader).or_default().push(row));
    let counts = |row: &&'a StageRow| {
        let figures = [row.invocations_per_frame, row.invocations_error_pct, row.ns_per_invocation, row.overdraw];
        (figures.map(short), &*row.source)
    };
    let detail = |row: &'a ProgramRow| {
        let stages = stages.get(&*row.program).map_or(&[][..], |rows| rows);
        let mut names: Vec<&str> = row.shaders.split_whitespace().collect();
        names.sort_by_key(|name| code::rank(stage_of(name), stages));
        let files = names.into_iter().map(|name| sources.file(name, lines.get(name).map_or(&[], |rows| rows)));
        let words = [&*row.label_origin, &row.key, &row.files, &row.source];
        let times = [row.p50_ms, row.compile_ms].map(short);
        (words, row.kind, times, stages.iter().map(counts).collect(), Vec::new(), files.collect())
    };
    let mut programs: Vec<Detail> = report.programs.iter().map(detail).collect();
    for row in report.counters.iter().take(MAX_COUNTERS) {
        let counter = (&*row.group, &*row.counter, row.value, &*row.unit, short(row.coverage_pct));
        programs[ranks[&*row.program]].4.push(counter);
    }
    programs
}
