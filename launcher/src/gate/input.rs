//! Loads one side of a comparison: a report folder, a folder of them, or a `programs.csv`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use fips_shim::wire::{Method, Stage};
use rustix::fs::FileType;

use super::result::Input;
use crate::analysis::rows::{
    ContextRow, FunctionRow, HitchRow, Memory, MemoryRow, PhaseKind, PhaseRow, ProgramRow, Report, Row, RunInfo,
    ScopeRow, SeriesRow, StageRow,
};
use crate::report::folder::Folder;
use crate::report::load::{RUN_FILE, load, load_programs, load_run};
use crate::report::sheet::read_given_rows;
use crate::stats::median;
use crate::ui::error::{Error, Result};

pub const MAX_RUNS: usize = 500;
/// fips writes at most 256.
const MAX_BLOCKS: usize = 1_024;
/// No true figure is this large, and sums of smaller ones stay finite.
const MAX_FIGURE: f64 = 1e18;

#[derive(Clone)]
pub struct Side {
    pub path: PathBuf,
    pub runs: Vec<SavedRun>,
}

#[derive(Clone)]
pub struct SavedRun {
    /// For a bare `programs.csv`, its path is that of the file.
    pub folder: Folder,
    /// `None` for a bare `programs.csv`.
    pub info: Option<RunInfo>,
    pub programs: BTreeMap<String, ProgramRow>,
    pub stages: BTreeMap<String, Vec<StageRow>>,
    pub scopes: Vec<ScopeRow>,
    /// Empty in a report of a fips that did not look for phases or hitches.
    pub phases: Vec<PhaseRow>,
    pub hitches: Vec<HitchRow>,
    pub functions: Vec<FunctionRow>,
    pub resources: Vec<MemoryRow>,
    /// `None` where it is missing, or does not agree with `programs`.
    pub series: Option<Series>,
}

/// Each program's milliseconds per frame in every timed block, with 0 where it did not run.
#[derive(Clone)]
pub struct Series {
    pub blocks: Vec<Block>,
    pub times: BTreeMap<String, Vec<f64>>,
}

#[derive(Clone, Copy)]
pub struct Block {
    pub first_frame: u64,
    pub end_frame: u64,
    /// Those of play.
    pub frames: u64,
    /// Otherwise its times are estimates, from its neighbours.
    pub is_timed: bool,
}

/// A program, and the first run that has it.
#[derive(Clone, Copy)]
pub struct SavedProgram<'a> {
    pub row: &'a ProgramRow,
    pub run: &'a SavedRun,
}

impl Side {
    pub fn load(path: &Path) -> Result<Self> {
        let runs = runs_in(&Folder::new(path))?.iter().map(SavedRun::load).collect::<Result<_>>()?;
        Ok(Self { path: path.to_owned(), runs })
    }

    /// Reads only `run.json` and `programs.csv`, which are a hundredth of a report.
    pub fn load_summaries(folder: &Folder) -> Result<Self> {
        let load = |folder: &Folder| match folder.as_given_file() {
            None => SavedRun::new(
                folder,
                Report { run: load_run(folder)?, programs: load_programs(folder)?, ..Report::default() },
            ),
            Some(_) => SavedRun::load(folder),
        };
        Ok(Self { path: folder.path().to_owned(), runs: runs_in(folder)?.iter().map(load).collect::<Result<_>>()? })
    }

    /// Whether other processes can add nothing to its times.
    pub fn has_cpu_clock(&self) -> bool {
        self.runs.iter().all(|run| run.clocks() == BTreeSet::from([Method::Cpu.name()]))
    }

    /// The name of its game's process. A bare CSV does not tell.
    pub fn game(&self) -> Option<String> {
        Some(self.runs.first()?.info.as_ref()?.program_name())
    }

    /// Those of all runs, slowest first.
    pub fn programs(&self) -> Vec<SavedProgram<'_>> {
        let mut by_id = BTreeMap::new();
        for run in &self.runs {
            for (id, row) in &run.programs {
                by_id.entry(id).or_insert(SavedProgram { row, run });
            }
        }
        let mut programs: Vec<_> = by_id.into_values().collect();
        let cost = |program: &SavedProgram| program.row.gpu_ms_per_frame.unwrap_or(0.0);
        programs.sort_by(|a, b| cost(b).total_cmp(&cost(a)));
        programs
    }

    /// The median over the runs that have the figure.
    pub fn median(&self, figure: impl Fn(&SavedRun) -> Option<f64>) -> Option<f64> {
        median(self.runs.iter().filter_map(figure))
    }

    /// What the contexts that were drawn in say.
    pub fn contexts(&self, field: fn(&ContextRow) -> &str) -> BTreeSet<&str> {
        self.runs.iter().flat_map(|run| run.contexts(field)).collect()
    }

    pub fn describe(&self) -> Input {
        Input {
            path: self.path.display().to_string(),
            runs: self.runs.len(),
            frames: self.runs.iter().try_fold(0, |sum: u64, run| Some(sum.saturating_add(run.frames()?))),
            renderers: self.contexts(|context| &context.renderer).into_iter().map(str::to_owned).collect(),
            tags: self.runs.first().and_then(|run| Some(run.info.as_ref()?.tags.clone())).unwrap_or_default(),
        }
    }
}

pub fn is_report(folder: &Folder) -> bool {
    [RUN_FILE, ProgramRow::FILE].iter().any(|file| folder.has(file))
}

/// A link counts as a run, so that it is refused and not silently left out.
pub fn runs_in(folder: &Folder) -> Result<Vec<Folder>> {
    if folder.as_given_file().is_some() || is_report(folder) {
        return Ok(vec![folder.clone()]);
    }
    let entries = folder.entries().map_err(|error| folder.error("read", "", &error))?;
    let run = |(name, kind): (_, FileType)| Some(folder.child(name)).filter(|run| kind.is_symlink() || is_report(run));
    let (runs, path) = (Vec::from_iter(entries.into_iter().filter_map(run)), folder.path());
    match runs.len() {
        0 => Err(Error::new(
            format!("{} is not a report, and holds none", path.display()),
            "give a folder that `fips run` wrote, a folder of such folders, or a programs.csv",
        )),
        1..=MAX_RUNS => Ok(runs),
        runs => Err(Error::new(
            format!("{} holds {runs} runs, and fips compares at most {MAX_RUNS}", path.display()),
            "move some of them away",
        )),
    }
}

impl SavedRun {
    pub fn load(folder: &Folder) -> Result<Self> {
        match folder.as_given_file() {
            Some(path) => Self::new(folder, Report { programs: read_given_rows(path)?, ..Report::default() }),
            None => Self::new(folder, load(folder)?),
        }
    }

    pub fn new(folder: &Folder, report: Report) -> Result<Self> {
        let path = folder.path();
        let damaged = |cause: String| {
            Error::new(format!("{}: {cause}", path.display()), "correct or delete that row, or profile again")
        };
        let mut programs = BTreeMap::new();
        for mut row in report.programs {
            row.program.make_ascii_lowercase();
            let figures = [
                row.gpu_ms_per_frame,
                row.p50_ms,
                row.p95_ms,
                row.max_ms,
                row.calls_per_frame,
                row.error_pct,
                row.once_ms,
                row.timing_ms_per_frame,
            ];
            check_row(&row.program, &figures).map_err(damaged)?;
            if let Some(row) = programs.insert(row.program.clone(), row) {
                return Err(damaged(format!("{} has two rows", row.program)));
            }
        }
        let mut stages: BTreeMap<String, Vec<StageRow>> = BTreeMap::new();
        for row in report.stages {
            check_row(&row.program, &[row.gpu_ms_per_frame, row.invocations_per_frame, row.invocations_error_pct])
                .map_err(damaged)?;
            stages.entry(row.program.to_ascii_lowercase()).or_default().push(row);
        }
        for row in &report.hitches {
            check_row("hitches.csv", &[Some(row.ms), Some(row.usual_ms)]).map_err(damaged)?;
        }
        let series = Series::new(&report.series, &programs, &report.run).map_err(damaged)?;
        let info = (report.run.format > 0).then_some(report.run);
        let Report { scopes, phases, hitches, functions, memory: resources, .. } = report;
        Ok(Self {
            folder: folder.clone(),
            info,
            programs,
            stages,
            scopes,
            phases,
            hitches,
            functions,
            resources,
            series,
        })
    }

    /// A bare CSV gives it as calls over calls per frame. Calls outside any frame can only make that larger.
    pub fn frames(&self) -> Option<u64> {
        let frames = |row: &ProgramRow| Some((row.calls as f64 / row.calls_per_frame.filter(|&n| n > 0.0)?).round());
        let by_calls = || self.programs.values().filter_map(frames).map(|frames| frames as u64).min();
        self.info.as_ref().map(|info| info.frames).or_else(by_calls)
    }

    pub fn measured_frames(&self) -> Option<u64> {
        self.info.as_ref().map(|info| info.measured_frames).or_else(|| self.frames())
    }

    /// A bare CSV shows it by its columns.
    pub fn method(&self) -> u32 {
        let by_columns = || 1 + u32::from(self.programs.values().any(|row| row.error_pct.is_some()));
        self.info.as_ref().map_or_else(by_columns, |info| info.method.max(1))
    }

    /// The frames of play that waited for the compiler.
    pub fn compiles_in_play(&self) -> Option<f64> {
        let play = self.phases.iter().filter(|phase| phase.kind == PhaseKind::Play);
        play.map(|phase| Some(phase.compiles? as f64)).reduce(|a, b| Some(a? + b?))?
    }

    pub fn memory(&self) -> Option<&Memory> {
        self.info.as_ref()?.memory.as_ref()
    }

    pub fn is_sampled(&self) -> bool {
        self.measured_frames() != self.frames()
    }

    pub fn contexts(&self, field: fn(&ContextRow) -> &str) -> BTreeSet<&str> {
        let contexts = self.info.iter().flat_map(|info| &info.contexts);
        contexts.filter(|context| context.calls > 0).map(field).filter(|text| !text.is_empty()).collect()
    }

    /// Those that its programs name, which a bare CSV has too.
    pub fn clocks(&self) -> BTreeSet<&str> {
        self.programs.values().flat_map(|row| row.source.split('+')).filter(|clock| !clock.is_empty()).collect()
    }

    /// 0 for a program that did not run.
    pub fn calls_per_frame(&self, id: &str) -> Option<f64> {
        let Some(row) = self.programs.get(id) else { return Some(0.0) };
        row.calls_per_frame.or_else(|| Some(row.calls as f64 / self.frames().filter(|&frames| frames > 0)? as f64))
    }

    pub fn all_calls_per_frame(&self) -> Option<f64> {
        self.programs.keys().map(|id| self.calls_per_frame(id)).sum()
    }

    pub fn stages(&self, id: &str) -> &[StageRow] {
        self.stages.get(id).map_or(&[], Vec::as_slice)
    }

    pub fn stage(&self, id: &str, stage: Stage) -> Option<&StageRow> {
        self.stages(id).iter().find(|row| row.stage == stage)
    }
}

fn check_row(id: &str, figures: &[Option<f64>]) -> std::result::Result<(), String> {
    if id.is_empty() || id.contains(' ') || ["total", "totals", "sum"].contains(&id) {
        return Err(format!("a row has \"{id}\" where a program's id should be"));
    }
    match figures.iter().flatten().find(|figure| !(0.0..MAX_FIGURE).contains(*figure)) {
        Some(figure) => Err(format!("{id} has the impossible figure {figure:e}")),
        None => Ok(()),
    }
}

impl Series {
    fn new(
        rows: &[SeriesRow],
        programs: &BTreeMap<String, ProgramRow>,
        info: &RunInfo,
    ) -> std::result::Result<Option<Self>, String> {
        let rows = rows.iter().filter_map(|row| Some((row, row.gpu_ms_per_frame?)));
        let block = |row: &SeriesRow| Block {
            first_frame: row.first_frame,
            end_frame: row.first_frame.saturating_add(row.frames.max(1)),
            frames: row.play_frames.unwrap_or(row.frames),
            is_timed: row.measured_frames > 0 || info.measured_frames == info.frames,
        };
        let frames: BTreeMap<u64, Block> = rows.clone().map(|(row, _)| (row.first_frame, block(row))).collect();
        if frames.len() > MAX_BLOCKS {
            return Err(format!("{} has more than {MAX_BLOCKS} blocks of frames", SeriesRow::FILE));
        }
        let starts: Vec<u64> = frames.keys().copied().collect();
        let mut times: BTreeMap<String, Vec<f64>> = BTreeMap::new();
        for (row, ms) in rows {
            let id = row.program.to_ascii_lowercase();
            check_row(&id, &[Some(ms)])?;
            if programs.contains_key(&id) {
                let blocks = times.entry(id).or_insert_with(|| vec![0.0; starts.len()]);
                if std::mem::replace(&mut blocks[starts.partition_point(|&start| start < row.first_frame)], ms) > 0.0 {
                    return Err(format!("{} has two rows for frame {}", row.program, row.first_frame));
                }
            }
        }
        // One of the files may have been edited, cut short or rounded. Sampled blocks need not add up to the mean.
        let agrees = |row: &ProgramRow| {
            let Some(mean) = row.gpu_ms_per_frame.filter(|&mean| mean > 0.0) else { return true };
            let Some(blocks) = times.get(&row.program) else { return false };
            let sum: f64 = blocks.iter().zip(frames.values()).map(|(ms, block)| ms * block.frames as f64).sum();
            info.measured_frames != info.frames || (sum / info.play_frames() as f64 - mean).abs() <= 0.03 * mean + 1e-3
        };
        let is_sound = !starts.is_empty() && programs.values().all(agrees);
        Ok(is_sound.then(|| Self { blocks: frames.into_values().collect(), times }))
    }
}
