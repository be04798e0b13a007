//! `fips shaders`: what a real compiler makes of a report's programs.
//!
//! Each program is compiled in a child of its own. A driver that crashes or hangs so costs only that program, and no
//! driver's cache can stand in for the compiler. Only `gl`, `messages` and `vulkan` know a graphics API.

mod children;
mod chip;
#[cfg(all(target_os = "linux", not(metal_double)))]
mod gl;
mod job;
#[cfg(all(target_os = "linux", not(metal_double)))]
mod messages;
mod table;
#[cfg(all(target_os = "linux", not(metal_double)))]
mod vulkan;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use fips_shim::wire::{Kind, Language};

use self::chip::Chip;
use self::job::{Answer, Job};
use crate::analysis::compiled::CompiledRow;
use crate::analysis::rows::{ProgramRow, Row};
use crate::device::scene::{DeviceChoice, choose_vulkan};
use crate::live::Progress;
use crate::report::folder::{Folder, Replacement};
use crate::report::load::{load_programs, load_run, load_shaders};
use crate::ui::error::{Error, Result};
use crate::ui::paint::Paint;
use crate::ui::text::{print, printable};

const VULKAN: &str = "vulkan";
/// So that what is done is kept, however fips is stopped.
const SAVE_EVERY: Duration = Duration::from_secs(1);

/// By their places, from the slowest.
type Outcomes<'a> = BTreeMap<usize, table::Outcome<'a>>;

#[derive(clap::Args)]
pub struct Args {
    /// The report folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Compile for this chip, which need not be here: vangogh (the Steam Deck), navi31, nv134 and others [default: the
    /// driver at hand]
    #[arg(long, value_name = "CHIP", value_parser = Chip::parse, conflicts_with = "device")]
    gpu: Option<Chip>,
    #[command(flatten)]
    device: DeviceChoice,
}

pub fn run(args: &Args) -> Result<u8> {
    let (folder, chip) = (&Folder::new(&args.folder), args.gpu.as_ref());
    load_run(folder)?;
    let mut programs = load_programs(folder)?;
    programs.retain(|program| program.kind != Kind::Operation);
    let cost = |program: &ProgramRow| program.gpu_ms_per_frame.unwrap_or(-1.0);
    programs.sort_by(|a, b| cost(b).total_cmp(&cost(a)));
    let Some(slowest) = programs.iter().find(|program| plan(folder, program).is_ok()) else {
        return Err(nothing_to_compile(folder, &programs));
    };

    // The figures of one report come from one compiler.
    let is_vulkan = slowest.api == VULKAN;
    if is_vulkan {
        choose_vulkan()?;
    }
    args.device.apply()?;
    let (job, mut smallest) = (Job::smallest(if is_vulkan { VULKAN } else { "" }), Err(String::new()));
    children::compile([Ok(job)], chip, &mut |_, reply| smallest = reply)?;
    let smallest = chip::check(chip, smallest)?;
    let gpu = chip.map_or_else(|| smallest.gpu(), Chip::to_string);
    let max_waves = smallest.stages.iter().filter_map(|stage| stage.waves).max().filter(|_| !is_vulkan);

    let job = |program: &ProgramRow| {
        let job = Some(plan(folder, program)?).filter(|job| (job.api == VULKAN) == is_vulkan);
        job.ok_or_else(|| "it has another API than the slowest program".to_owned())
    };
    let named = |program: &ProgramRow, answer: Answer| {
        let row = |stage: CompiledRow| CompiledRow {
            program: program.program.clone(),
            label: program.label.clone(),
            gpu: gpu.clone(),
            compiler: smallest.compiler.clone(),
            max_waves: stage.max_waves.or(max_waves),
            ..stage
        };
        answer.stages.into_iter().map(row).collect()
    };
    let (mut outcomes, mut progress, mut saved) = (Outcomes::new(), Progress::default(), Instant::now());
    children::compile(programs.iter().map(job), chip, &mut |index, answer| {
        outcomes.insert(index, (&programs[index], answer.map(|it| named(&programs[index], it))));
        let (done, all) = (outcomes.len(), programs.len());
        progress.show(done as f64 / all as f64, &format!("{done} of {all} programs compiled"));
        if saved.elapsed() >= SAVE_EVERY {
            // A failure is met again at the end.
            let _ = save(folder, &outcomes);
            saved = Instant::now();
        }
    })?;
    drop(progress);
    let saved = save(folder, &outcomes);
    print(&table::render(&Vec::from_iter(outcomes.into_values()), Paint::on(&std::io::stdout())));
    saved?;
    print(&format!("Saved in {}\n", printable(&folder.path().join(CompiledRow::FILE).to_string_lossy())));
    Ok(0)
}

/// The error is why the program is left out.
fn plan(folder: &Folder, program: &ProgramRow) -> std::result::Result<Job, String> {
    let files = load_shaders(folder, program);
    if files.is_empty() {
        return Err("the report has no source for it".to_owned());
    }
    if program.api != VULKAN && !files.iter().all(|file| file.is(Language::Glsl)) {
        return Err("it is not written in GLSL".to_owned());
    }
    let mut job = Job::smallest(&program.api);
    for file in files {
        let stage = file.stage().ok_or_else(|| format!("{} names no stage", file.name))?;
        match (file.spirv, file.text) {
            (Some(module), _) => job.modules.push((stage, module.0)),
            (None, Some(text)) if program.api != VULKAN => job.shaders.push((stage, text)),
            (None, _) => return Err(format!("{} is missing from the report", file.name)),
        }
    }
    Ok(job)
}

fn nothing_to_compile(folder: &Folder, programs: &[ProgramRow]) -> Error {
    let reason = |program: &ProgramRow| Some(format!("; {}: {}", program.label, plan(folder, program).err()?));
    Error::new(
        format!(
            "{} has no program to compile{}",
            folder.path().display(),
            programs.first().and_then(reason).unwrap_or_default()
        ),
        "give the report of a game that draws with GLSL shaders or with Vulkan, with its shaders/ folder",
    )
}

fn save(folder: &Folder, outcomes: &Outcomes) -> Result<()> {
    let rows = Vec::from_iter(outcomes.values().flat_map(|(_, rows)| rows).flatten().cloned());
    if rows.is_empty() {
        return Err(Error::new("no program compiled", "the reasons are above; another chip or a newer Mesa may do"));
    }
    let mut files = Replacement::new(folder);
    files
        .add_rows(&rows)
        .and_then(|()| files.commit())
        .map_err(|error| folder.error("write", CompiledRow::FILE, &error))
}

/// The child's side.
pub fn serve() -> Result<u8> {
    #[cfg(all(target_os = "linux", not(metal_double)))]
    return job::serve(|job| if job.api == VULKAN { vulkan::compile(job) } else { gl::compile(job) });
    #[cfg(any(target_os = "macos", metal_double))]
    job::serve(|_| Err("this needs Mesa; copy the report to a Linux machine".to_owned()))
}
