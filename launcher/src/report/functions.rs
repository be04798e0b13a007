//! Where the CPU's time goes: as text, and as `stacks.folded`.

use std::io::{self, Write};

use crate::analysis::Flame;
use crate::analysis::rows::{Bound, CpuFunction, CpuPhase, HitchCause, Place, Report};
use crate::capture::stacks::Way;
use crate::ui::figures::figure;
use crate::ui::table::table;
use crate::ui::text::{fit, printable};

pub const FOLDED_FILE: &str = "stacks.folded";
const FUNCTION_WIDTH: usize = 60;
/// A function with less of the frame is not listed.
const SMALLEST_SHARE: f64 = 0.02;
/// With fewer calls in a frame, or longer ones, it is not their number that costs.
const MANY_CALLS: f64 = 100.0;
const MAX_CALL_MS: f64 = 0.02;

/// A line for each stack, with its microseconds.
pub fn write_folded(out: &mut dyn Write, flame: &Flame) -> io::Result<()> {
    for &(path, ms) in flame.all.iter().filter(|(_, ms)| *ms >= 0.001) {
        let steps = flame.ancestry(path).map(|path| flame.paths[path as usize]);
        let mut names =
            Vec::from_iter(steps.map(|step| printable(&flame.functions[step.1 as usize].0).replace(';', ",")));
        names.reverse();
        writeln!(out, "{} {:.0}", names.join(";"), 1e3 * ms)?;
    }
    Ok(())
}

/// Such as `collect_garbage (gc.c:112)`.
pub fn place(Place { function, file, line, .. }: &Place) -> String {
    let (function, file) = (fit(function, FUNCTION_WIDTH), file.rsplit(['/', '\\']).next().unwrap_or_default());
    line.map_or(function.clone(), |line| format!("{function} ({}:{line})", fit(file, 40)))
}

/// The driver's CPU time, less that in which it may only have been spinning until the GPU was done.
fn driver_work(phase: &CpuPhase) -> f64 {
    (phase.driver_ms - (phase.sync_ms - phase.wait_ms - phase.queued_ms).max(0.0)).max(0.0)
}

/// A frame's length if its thread always had a core.
fn own_length(phase: &CpuPhase) -> f64 {
    phase.frame_ms - phase.queued_ms
}

/// Whether most of a frame goes in the driver's handling of many small calls.
pub fn is_held_by_calls(phase: &CpuPhase) -> bool {
    let ms = driver_work(phase);
    ms >= own_length(phase) / 2.0 && phase.calls_per_frame * MAX_CALL_MS >= ms && phase.calls_per_frame >= MANY_CALLS
}

fn bound(phase: &CpuPhase, report: &Report) -> Option<Bound> {
    report.phases.iter().find(|row| row.phase == phase.phase)?.bound
}

/// Whether the frame's own thread takes enough of a phase to be worth a look.
pub fn matters(phase: &CpuPhase, report: &Report) -> bool {
    bound(phase, report) == Some(Bound::Cpu)
        || phase.game_ms + phase.unplaced_ms + driver_work(phase) >= own_length(phase) / 2.0
}

/// Such as `Of a frame's 11.4 ms, the game's own code takes 9.1, the driver 2.0 and being blocked 0.3`.
pub fn split(phase: &CpuPhase, names_phase: bool) -> String {
    let others = [("unknown code", phase.unplaced_ms), ("waiting for a core", phase.queued_ms)];
    let shown = others.into_iter().filter(|(_, ms)| *ms >= SMALLEST_SHARE * phase.frame_ms);
    let others = String::from_iter(shown.map(|(what, ms)| format!(", {what} {}", figure(Some(ms)))));
    let [all, game, driver, wait] =
        [phase.frame_ms, phase.game_ms, phase.driver_ms, phase.wait_ms].map(|ms| figure(Some(ms)));
    let which = if names_phase { format!(" in phase {}", phase.phase) } else { String::new() };
    format!(
        "Of a frame's {all} ms{which}, the game's own code takes {game}, the driver {driver}{others} and being blocked {wait}"
    )
}

/// What to do about the function that takes most of a phase, if one does.
pub fn advice(phase: &CpuPhase, report: &Report) -> Option<String> {
    let row = phase.functions.first().filter(|row| !row.place.function.starts_with('['))?;
    let (own, driver, wait) = (row.self_ms, row.driver_ms, row.wait_ms);
    let (most, place) = (own.max(driver).max(wait), place(&row.place));
    let ms = (most >= own_length(phase) / 4.0).then(|| figure(Some(most)))?;
    Some(if most == own {
        format!("Start with {place}, which runs for {ms} ms of each frame.")
    } else if most == wait {
        // Where something else sets the pace, the wait is for that.
        bound(phase, report).is_none_or(|bound| bound == Bound::Cpu).then_some(())?;
        format!("Start with {place}, which waits for {ms} ms of each frame.")
    } else if is_held_by_calls(phase) {
        let calls = figure(Some(phase.calls_per_frame.round()));
        format!(
            "A frame has {calls} calls, and those from {place} take {ms} ms in the driver: make fewer and larger ones."
        )
    } else {
        format!("Start with {place}, whose calls take {ms} ms of each frame in the driver.")
    })
}

/// The slowest phase that the CPU holds, or else the longest.
pub fn costliest_phase(report: &Report) -> Option<&CpuPhase> {
    let findings = &report.run.findings;
    let held = findings.cpu_phases.iter().filter(|phase| matters(phase, report));
    held.max_by_key(|phase| (Some(phase.phase) == findings.worst_phase, phase.samples))
}

/// At most `most` functions of that phase.
pub fn section(report: &Report, most: usize) -> String {
    let Some(phase) = costliest_phase(report) else { return String::new() };
    let row = |row: &CpuFunction| {
        let times = [row.self_ms, row.driver_ms, row.wait_ms];
        let cells = times.into_iter().chain([row.total_ms]).map(|ms| figure(Some(ms)));
        (times.iter().sum::<f64>() >= SMALLEST_SHARE * phase.frame_ms)
            .then(|| cells.chain([place(&row.place)]).collect())
    };
    let rows = table(
        &[">self ms", ">driver", ">wait", ">total", "function"],
        phase.functions.iter().filter_map(row).take(most).collect(),
    );
    let advice = advice(phase, report).map(|advice| format!("  {advice}\n")).unwrap_or_default();
    format!("\n{}:\n{rows}{advice}", split(phase, report.run.findings.cpu_phases.len() > 1))
}

/// How to get the functions' names, if the report has a use for them and lacks them.
pub fn hint(report: &Report) -> Option<&'static str> {
    let findings = &report.run.findings;
    let is_of_thread = |cause| matches!(cause, HitchCause::Cpu | HitchCause::Unknown);
    let has_use =
        findings.bound == Some(Bound::Cpu) || findings.hitch_groups.iter().any(|group| is_of_thread(group.cause));
    let named = findings.cpu_phases.iter().filter(|phase| matters(phase, report)).flat_map(|phase| &phase.functions);
    let mut names =
        named.map(|row| &row.place.function).chain(findings.hitch_groups.iter().map(|group| &group.function));
    match report.run.stacks? {
        Way::Off if has_use => Some("To see the functions, profile without `--stacks off`."),
        Way::Unsupported if has_use => {
            Some("fips names functions only on x86-64 Linux. On macOS, use Instruments' Time Profiler.")
        }
        Way::Refused if has_use => Some(
            "The system refused to show the game's stacks. To see its functions, set kernel.yama.ptrace_scope to 1 and \
             kernel.perf_event_paranoid to 2, or give its container CAP_SYS_PTRACE.",
        ),
        _ if names.any(|name| name.contains("+0x")) => Some(
            "To name the functions of a stripped game, add `--symbols DIR` to `fips report`, with its debug files in DIR.",
        ),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_worth_a_look_only_if_nothing_else_sets_the_pace() {
        let place = Place { function: "end_frame".into(), ..Place::default() };
        let function = CpuFunction { place, self_ms: 0.0, driver_ms: 1.0, wait_ms: 6.0, total_ms: 7.0 };
        let phase = CpuPhase { phase: 1, frame_ms: 16.0, functions: vec![function], ..CpuPhase::default() };
        let has_advice = |bound| {
            let row = serde_json::json!({"phase": 1, "kind": "play", "first_frame": 0, "frames": 9, "start_ms": 0, "ms": 144,
                "program": "", "label": "", "hitches": 0, "bound": bound});
            let phases = vec![serde_json::from_value(row).unwrap()];
            advice(&phase, &Report { phases, ..Report::default() }).is_some()
        };
        assert_eq!([Bound::Cpu, Bound::Gpu, Bound::Cap].map(has_advice), [true, false, false]);
    }
}
