//! The one thing to do next, with which a summary begins.

use fips_shim::wire::Kind;

use super::{functions, memory, words};
use crate::analysis::optimized::Sight;
use crate::analysis::rows::{Bound, HitchCause, Report};
use crate::shader::file_name;
use crate::ui::figures::figure;
use crate::ui::text::{fit, shell_word};

/// Where the rate could also be raised, hitches come first only if they lost this part of the time.
const HITCH_SHARE: f64 = 0.02;

/// A sentence without its first capital, or nothing where the run shows too little.
pub fn next_step(report: &Report) -> Option<String> {
    let findings = &report.run.findings;
    let worst = report.phases.iter().find(|phase| Some(phase.phase) == findings.worst_phase);
    let bound = worst.map_or(findings.bound, |phase| phase.bound);
    let is_held = matches!(bound, Some(Bound::Cap | Bound::Vsync));
    let rate = || match bound {
        _ if is_held => {
            Some("the game keeps its rate, and `fips budget` can hold later builds to this run.".to_owned())
        }
        Some(Bound::Cpu) => function(report),
        Some(_) => program(report, worst.map(|phase| &*phase.program)),
        None => function(report).or_else(|| program(report, worst.map(|phase| &*phase.program))),
    };
    let found = fix(report).or_else(|| hotspot(report));
    found.or_else(|| leak(report)).or_else(|| hitches(report, is_held)).or_else(rate)
}

fn fix(report: &Report) -> Option<String> {
    let set = report.optimized.sets.iter().rfind(|set| set.sight != Some(Sight::Visible))?;
    Some(match set.patches.split_whitespace().next() {
        Some(patch) => format!("read the report's {}, and apply it.", fit(patch, 40)),
        None => "follow the advice below.".to_owned(),
    })
}

fn hotspot(report: &Report) -> Option<String> {
    let ms = |id: &str| report.programs.iter().find(|row| row.program == id).and_then(|row| row.gpu_ms_per_frame);
    let saved = report.explained.hotspots.iter().filter_map(|row| Some((row, row.saved_pct * ms(&row.program)?)));
    // Of equals, the first is the outermost.
    let (row, _) = saved.rev().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let (name, file) = (fit(&row.name, 40), fit(file_name(&row.file), 40));
    Some(format!("speed up {file}:{}, {name}. `fips explain --watch` measures each edit.", row.line))
}

fn leak(report: &Report) -> Option<String> {
    let leak = report.run.memory.as_ref()?.leaks.first()?;
    Some(format!("mend the leak of {}{}.", memory::resources(&leak.resources, None), memory::maker(&leak.resources)))
}

fn hitches(report: &Report, is_held: bool) -> Option<String> {
    let mut groups = report.run.findings.hitch_groups.iter();
    let group = groups.find(|group| !matches!(group.cause, HitchCause::Unknown | HitchCause::Scheduler))?;
    let play_ms = report.run.frame_ms?.mean * report.run.play_frames() as f64;
    let count = if group.count == 1 { "hitch".to_owned() } else { format!("{} hitches", group.count) };
    let lost = figure(Some(group.lost_ms));
    (is_held || group.lost_ms >= HITCH_SHARE * play_ms)
        .then(|| format!("mend the {count} that lost {lost} ms. The cause is {}.", words::group(group)))
}

fn function(report: &Report) -> Option<String> {
    let row =
        functions::costliest_phase(report)?.functions.first().filter(|row| !row.place.function.starts_with('['))?;
    let reason = if row.wait_ms > row.self_ms + row.driver_ms { "waits longest" } else { "has the most CPU time" };
    Some(format!("look at {}, which {reason}.", functions::place(&row.place)))
}

/// `of_phase` has the most GPU time in the slowest of several phases.
fn program(report: &Report, of_phase: Option<&str>) -> Option<String> {
    let mut timed = report.programs.iter().filter(|row| row.gpu_ms_per_frame.is_some_and(|ms| ms > 0.0));
    let row = timed.find(|row| of_phase.is_none_or(|id| row.program == id))?;
    let label = fit(&row.label, 44);
    if row.kind == Kind::Operation || row.api == "metal" {
        return Some(format!("spend less on \"{label}\", which has the most GPU time."));
    }
    let option = of_phase.map(|id| format!(" --program {}", shell_word(id))).unwrap_or_default();
    Some(format!("run the game under `fips explain{option}`, to find the slow lines of \"{label}\"."))
}
