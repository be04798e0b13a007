//! The data of `report.html`.

use std::collections::HashMap;
use std::path::Path;

use fips_shim::wire::{Kind, Nanos, Stage};
use serde::Serialize;

use crate::profile::Profile;
use crate::profile::rows::{ProgramRow, Report, RunInfo};
use crate::report::findings;
use crate::report::load::load_shaders;

pub const FILE: &str = "report.html";

/// The slowest programs get these. The page says where the rest are.
const SOURCE_BYTES: usize = 16 << 20;
const MAX_COUNTERS: usize = 100_000;

/// Keeps the sources between saves, so that each is read once.
#[derive(Default)]
pub struct RunPage {
    /// By file. `None` for a file with no text.
    files: HashMap<String, Option<usize>>,
    /// Programs often share a shader.
    sources: HashMap<String, usize>,
    source_bytes: usize,
}

type Figure = Option<f32>;
/// First frame, frames, then in microseconds: start, end, mean length, longest, and mean GPU time; 1 if it has loading.
type Slice = (u64, u64, u64, u64, Option<u64>, Option<u64>, Option<u64>, u8);

#[derive(Serialize)]
struct Data<'a> {
    run: &'a RunInfo,
    name: String,
    headline: &'static str,
    stalls: Vec<String>,
    narrowing_advice: Option<&'static str>,
    slices: Vec<Slice>,
    programs: Vec<PageProgram<'a>>,
    /// Name, depth, time, self time, start offset, and whether it was inferred.
    scopes: Vec<(&'a str, u32, Figure, Figure, Figure, bool)>,
    sources: Vec<&'a str>,
    counters_left_out: usize,
}

#[derive(Serialize)]
struct PageProgram<'a> {
    id: &'a str,
    label: &'a str,
    origin: &'a str,
    kind: Kind,
    clock: &'a str,
    ms: Figure,
    pct: Figure,
    error: Figure,
    once: Figure,
    p50: Figure,
    p95: Figure,
    max: Figure,
    compile: Figure,
    calls: Figure,
    /// Time, active, stall, invocations and their error; and the source.
    stages: Vec<(Stage, [Figure; 5], &'a str)>,
    /// Group, name, value, unit and coverage.
    counters: Vec<(&'a str, &'a str, Option<f64>, &'a str, Figure)>,
    /// First frame, frames and time.
    series: Vec<(u64, u64, Figure)>,
    /// Each with its index in `sources`.
    files: Vec<(&'a str, Option<usize>)>,
}

/// Seven digits are more than the page shows, and half as long.
fn short(figure: Option<f64>) -> Figure {
    figure.map(|figure| figure as f32)
}

impl RunPage {
    pub fn render(&mut self, report: &Report, profile: &Profile, folder: &Path) -> String {
        report.programs.iter().for_each(|program| self.read_sources(program, folder));
        let mut sources = vec![""; self.sources.len()];
        self.sources.iter().for_each(|(text, &index)| sources[index] = text);
        let (kept, _) = profile.kept();
        let micros = |time: Nanos| time.0 / 1_000;
        let slices = profile.overview.slices().iter().map(|slice| {
            let busy =
                slice.busy.mean().filter(|_| !slice.has_loading).map(|busy| Nanos((busy.0 as f64 * kept) as u64));
            let [mean, max, busy] = [slice.lengths.mean(), slice.lengths.max(), busy].map(|time| time.map(micros));
            (
                slice.first_frame,
                slice.frames,
                micros(slice.start),
                micros(slice.end),
                mean,
                max,
                busy,
                slice.has_loading.into(),
            )
        });
        let scopes = report.scopes.iter().map(|row| {
            let [time, own, offset] = [row.gpu_ms_per_frame, row.self_ms_per_frame, row.start_offset_ms].map(short);
            (&*row.name, row.depth, time, own, offset, row.source == "inferred")
        });
        let data = Data {
            run: &report.run,
            name: report.run.program_name(),
            headline: report.run.findings.headline(),
            stalls: report.run.stalls.iter().map(findings::stall).collect(),
            narrowing_advice: findings::narrowing_advice(&report.programs),
            slices: slices.collect(),
            programs: self.programs(report),
            scopes: scopes.collect(),
            sources,
            counters_left_out: report.counters.len().saturating_sub(MAX_COUNTERS),
        };
        let scripts =
            [include_str!("chart.js"), include_str!("programs.js"), include_str!("flame.js"), include_str!("run.js")];
        crate::ui::page::page(&scripts, &data)
    }

    fn read_sources(&mut self, program: &ProgramRow, folder: &Path) {
        if self.source_bytes > SOURCE_BYTES
            || program.shaders.split(' ').all(|name| name.is_empty() || self.files.contains_key(name))
        {
            return;
        }
        for file in load_shaders(folder, program) {
            let next = self.sources.len();
            let index = file.text.map(|text| {
                *self.sources.entry(text).or_insert_with_key(|text| {
                    self.source_bytes += text.len();
                    next
                })
            });
            self.files.insert(file.name, index);
        }
    }

    fn programs<'a>(&self, report: &'a Report) -> Vec<PageProgram<'a>> {
        let program = |row: &'a ProgramRow| PageProgram {
            id: &row.program,
            label: &row.label,
            origin: &row.label_origin,
            kind: row.kind,
            clock: &row.source,
            ms: short(row.gpu_ms_per_frame),
            pct: short(row.gpu_pct),
            error: short(row.error_pct),
            once: short(row.once_ms),
            p50: short(row.p50_ms),
            p95: short(row.p95_ms),
            max: short(row.max_ms),
            compile: short(row.compile_ms),
            calls: short(row.calls_per_frame),
            stages: Vec::new(),
            counters: Vec::new(),
            series: Vec::new(),
            files: row.shaders.split_whitespace().map(|name| (name, self.files.get(name).copied().flatten())).collect(),
        };
        let mut programs: Vec<PageProgram> = report.programs.iter().map(program).collect();
        let indices: HashMap<&str, usize> = programs.iter().map(|program| program.id).zip(0..).collect();
        for row in &report.stages {
            let figures = [
                row.gpu_ms_per_frame,
                row.active_ms_per_frame,
                row.stall_ms_per_frame,
                row.invocations_per_frame,
                row.invocations_error_pct,
            ];
            programs[indices[&*row.program]].stages.push((row.stage, figures.map(short), &row.source));
        }
        for row in report.counters.iter().take(MAX_COUNTERS) {
            let counter = (&*row.group, &*row.counter, row.value, &*row.unit, short(row.coverage_pct));
            programs[indices[&*row.program]].counters.push(counter);
        }
        for row in &report.series {
            programs[indices[&*row.program]].series.push((row.first_frame, row.frames, short(row.gpu_ms_per_frame)));
        }
        programs
    }
}
