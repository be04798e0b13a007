//! The data of `report.html`.

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

use fips_shim::wire::{Kind, Nanos, Stage};
use serde::Serialize;

use crate::profile::Profile;
use crate::profile::rows::{LineRow, ProgramRow, Report, RunInfo, StageRow};
use crate::report::load::load_shaders;
use crate::report::naming::driver;
use crate::report::{code, findings, variants};
use crate::shader::{Listing, Show, stage_of};

pub const FILE: &str = "report.html";

/// The slowest programs get these. The page says where the rest are.
const SOURCE_BYTES: usize = 16 << 20;
const MAX_COUNTERS: usize = 100_000;
/// Records wait in the rings meanwhile, so the sources that are left after this long go into the next save.
const READING_TIME: Duration = Duration::from_millis(40);

/// Keeps the sources between saves, so that each is read once.
#[derive(Default)]
pub struct RunPage {
    /// By file. `None` for a file with no text.
    files: HashMap<String, Option<usize>>,
    /// Programs often share a shader, so these are by a hash of its text.
    indices: HashMap<u64, usize>,
    sources: Vec<Listing>,
    source_bytes: usize,
}

type Figure = Option<f32>;
/// First frame, frames, then in microseconds: start, end, mean length, longest, and mean GPU time; 1 if it has loading.
type Slice = (u64, u64, u64, u64, Option<u64>, Option<u64>, Option<u64>, u8);
type Source<'a> = (String, String, &'a Option<String>);
/// First line, lines, the game's file, and the first line in that.
type Origin = (usize, usize, String, usize);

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
    /// The text, a letter for how each line is shown, and a note.
    sources: Vec<Source<'a>>,
    /// Name, share, time and ids.
    families: Vec<(&'a str, Figure, Figure, Vec<&'a str>)>,
    counters_left_out: usize,
}

#[derive(Serialize)]
struct PageProgram<'a> {
    id: &'a str,
    label: &'a str,
    origin: &'a str,
    key: &'a str,
    /// The game's own files.
    paths: &'a str,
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
    /// Time, active, stall, invocations, their error, the time of each, and overdraw; and the source.
    stages: Vec<(Stage, [Figure; 7], &'a str)>,
    /// Scope, time and calls.
    passes: Vec<(&'a str, Figure, Figure)>,
    /// Group, name, value, unit and coverage.
    counters: Vec<(&'a str, &'a str, Option<f64>, &'a str, Figure)>,
    /// First frame, frames and time.
    series: Vec<(u64, u64, Figure)>,
    /// Each with its index in `sources`. The slowest stage is first.
    files: Vec<(&'a str, Option<usize>, Vec<Origin>)>,
}

/// Seven digits are more than the page shows, and half as long.
fn short(figure: Option<f64>) -> Figure {
    figure.map(|figure| figure as f32)
}

fn source(listing: &Listing) -> Source<'_> {
    let letter = |line: &(String, Show)| match line.1 {
        Show::Line => 'l',
        Show::Fold => 'f',
        Show::Nothing => 'n',
    };
    let shows = listing.lines.iter().map(letter).collect();
    (listing.lines.iter().map(|line| &*line.0).collect::<Vec<_>>().join("\n"), shows, &listing.note)
}

impl RunPage {
    pub fn render(&mut self, report: &Report, profile: &Profile, folder: &Path) -> String {
        let started = Instant::now();
        let has_ended = report.run.exit.is_some() || report.run.reached_limit;
        // Which of the driver's extensions a program tests for is known once it has its key.
        let named = report.programs.iter().filter(|program| !program.key.is_empty());
        for program in named.take_while(|_| has_ended || started.elapsed() < READING_TIME) {
            self.read_sources(program, &report.run, folder);
        }
        let families = variants::families(&report.programs).into_iter().map(|family| {
            let [pct, ms] = [family.sum(|row| row.gpu_pct), family.sum(|row| row.gpu_ms_per_frame)].map(short);
            (family.name, pct, ms, family.variants.iter().map(|row| &*row.program).collect())
        });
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
            sources: self.sources.iter().map(source).collect(),
            families: families.collect(),
            counters_left_out: report.counters.len().saturating_sub(MAX_COUNTERS),
        };
        let scripts = [
            include_str!("chart.js"),
            include_str!("code.js"),
            include_str!("programs.js"),
            include_str!("flame.js"),
            include_str!("run.js"),
        ];
        crate::ui::page::page(&scripts, &data)
    }

    fn read_sources(&mut self, program: &ProgramRow, run: &RunInfo, folder: &Path) {
        if self.source_bytes > SOURCE_BYTES
            || program.shaders.split(' ').all(|name| name.is_empty() || self.files.contains_key(name))
        {
            return;
        }
        for file in load_shaders(folder, program) {
            let driver = driver(run, program);
            let index = file.text.as_ref().map(|text| {
                let hash = xxhash_rust::xxh3::xxh3_64_with_seed(text.as_bytes(), driver.is_es.into());
                *self.indices.entry(hash).or_insert_with(|| {
                    self.source_bytes += text.len();
                    self.sources.extend(Listing::of(&file, driver));
                    self.sources.len() - 1
                })
            });
            self.files.insert(file.name, index);
        }
    }

    fn programs<'a>(&self, report: &'a Report) -> Vec<PageProgram<'a>> {
        let mut stages: HashMap<&str, Vec<&StageRow>> = HashMap::new();
        report.stages.iter().for_each(|row| stages.entry(&row.program).or_default().push(row));
        let mut lines: HashMap<&str, Vec<&LineRow>> = HashMap::new();
        report.lines.iter().for_each(|row| lines.entry(&row.shader).or_default().push(row));
        let file = |name: &'a str| {
            let index = self.files.get(name).copied().flatten();
            let found = lines.get(name).into_iter().flatten().copied();
            let stretches =
                index.map(|index| code::stretches(found, &self.sources[index].stretches)).unwrap_or_default();
            (name, index, stretches.into_iter().map(|at| (at.line, at.lines, at.file, at.file_line)).collect())
        };
        let files = |row: &'a ProgramRow| {
            let mut names: Vec<&str> = row.shaders.split_whitespace().collect();
            names.sort_by_key(|name| code::rank(stage_of(name), stages.get(&*row.program).map_or(&[], |rows| rows)));
            names.into_iter().map(file).collect()
        };
        let program = |row: &'a ProgramRow| PageProgram {
            id: &row.program,
            label: &row.label,
            origin: &row.label_origin,
            key: &row.key,
            paths: &row.files,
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
            passes: Vec::new(),
            counters: Vec::new(),
            series: Vec::new(),
            files: files(row),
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
                row.ns_per_invocation,
                row.overdraw,
            ];
            programs[indices[&*row.program]].stages.push((row.stage, figures.map(short), &row.source));
        }
        for row in report.counters.iter().take(MAX_COUNTERS) {
            let counter = (&*row.group, &*row.counter, row.value, &*row.unit, short(row.coverage_pct));
            programs[indices[&*row.program]].counters.push(counter);
        }
        for row in report.passes.iter().filter(|row| !row.path.is_empty()) {
            let pass = (&*row.path, short(row.gpu_ms_per_frame), short(row.calls_per_frame));
            programs[indices[&*row.program]].passes.push(pass);
        }
        for row in &report.series {
            programs[indices[&*row.program]].series.push((row.first_frame, row.frames, short(row.gpu_ms_per_frame)));
        }
        programs
    }
}
