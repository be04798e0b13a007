//! A run's phases, stalls, loading, hitches, other processes and scope tree, as text.

use std::collections::HashMap;
use std::fmt::Write;
use std::ops::RangeInclusive;

use super::words;
use crate::analysis::rows::{
    Bound, HitchGroup, HitchRow, LoadingStretch, PhaseKind, PhaseRow, Report, RunInfo, ScopeRow, Stall,
};
use crate::ui::figures::{figure, percent};
use crate::ui::paint::{BOLD, Paint, YELLOW};
use crate::ui::table::{branches, table};
use crate::ui::text::{fit, printable};

const MAX_SCOPES: usize = 60;
const LEADING_PROGRAMS: usize = 3;

fn frames(first: u64, count: u64) -> String {
    if count > 1 { format!("{first}-{}", first.saturating_add(count - 1)) } else { first.to_string() }
}

/// What sets the pace: of the slowest phase if there are several, and of the whole run if they agree.
pub fn verdicts(report: &Report, paint: Paint) -> String {
    let (run, findings) = (&report.run, &report.run.findings);
    let say = |bound, reason: &str| match reason {
        "" => String::new(),
        _ => format!("{} {}\n", paint.with(BOLD, &format!("{}.", words::headline(bound))), printable(reason)),
    };
    let Some(worst) = report.phases.iter().find(|phase| Some(phase.phase) == findings.worst_phase) else {
        return say(findings.bound, &findings.reason);
    };
    let title = format!("Phase {} is the slowest, at {} fps.", worst.phase, figure(worst.frame_ms.map(|ms| 1e3 / ms)));
    let mut out = format!("\n{} {}\n", paint.with(BOLD, &title), leading_programs(report, worst));
    out += &say(worst.bound, &words::reason(worst.verdict(), Some(worst.phase), run));
    if findings.bound.is_some() && findings.bound == worst.bound {
        out += "So is the rest of the run.\n";
    }
    out
}

/// Such as `Of its 40.1 ms on the GPU, "water" takes 38.2 and "sky" 1.9.`
fn leading_programs(report: &Report, phase: &PhaseRow) -> String {
    let mut sums: HashMap<&str, f64> = HashMap::new();
    let holds =
        |first: u64, frames: u64| first.saturating_add(frames) > phase.first_frame && first <= phase.last_frame();
    for row in report.series.iter().filter(|row| holds(row.first_frame, row.frames)) {
        *sums.entry(&row.program).or_default() +=
            row.gpu_ms_per_frame.unwrap_or(0.0) * row.play_frames.unwrap_or(0) as f64;
    }
    let all: f64 = sums.values().sum();
    let mut programs =
        Vec::from_iter(report.programs.iter().filter_map(|row| Some((row, sums.get(&*row.program)? / all))));
    programs.sort_by(|a, b| b.1.total_cmp(&a.1));
    let shown = programs.iter().take(LEADING_PROGRAMS).filter(|(_, share)| *share >= 0.05);
    let parts = Vec::from_iter(shown.map(|(row, share)| format!("\"{}\" {:.0}%", fit(&row.label, 36), 100.0 * share)));
    if parts.is_empty() { String::new() } else { format!("Most of its GPU time: {}.", parts.join(", ")) }
}

/// The phases of play, if there are several: the longest `most`, and the slowest.
/// Those that have any of `frames`.
pub fn phases(report: &Report, frames_shown: RangeInclusive<u64>, most: usize) -> String {
    let is_shown =
        |phase: &PhaseRow| phase.first_frame <= *frames_shown.end() && *frames_shown.start() <= phase.last_frame();
    let mut play =
        Vec::from_iter(report.phases.iter().filter(|phase| phase.kind == PhaseKind::Play && is_shown(phase)));
    let all = play.len();
    if all < 2 {
        return String::new();
    }
    let lasts = |phase: &PhaseRow| phase.ms >= 1e3 || Some(phase.phase) == report.run.findings.worst_phase;
    play.sort_by(|a, b| lasts(b).cmp(&lasts(a)).then(b.frame_ms.unwrap_or(0.0).total_cmp(&a.frame_ms.unwrap_or(0.0))));
    play.truncate(most);
    play.sort_by_key(|phase| phase.phase);
    let row = |phase: &&PhaseRow| {
        let limit = match phase.bound {
            Some(Bound::Gpu) => "GPU",
            Some(Bound::Cpu) => "CPU",
            Some(Bound::Vsync) => "vsync",
            Some(Bound::Cap) => "limiter",
            None => "-",
        };
        let figures =
            [Some(phase.ms / 1e3), phase.frame_ms.map(|ms| 1e3 / ms), phase.p99_ms, phase.gpu_busy_ms].map(figure);
        let program = phase.program_ms.map(|ms| format!("{} ({} ms)", fit(&phase.label, 44), figure(Some(ms))));
        let place = vec![phase.phase.to_string(), frames(phase.first_frame, phase.frames)];
        [place, figures.into(), vec![phase.hitches.to_string(), limit.to_owned(), program.unwrap_or_default()]].concat()
    };
    let header = [">phase", ">frames", ">seconds", ">fps", ">p99 ms", ">GPU ms", ">hitches", "limit", "most GPU time"];
    let which = if play.len() < all { ", of which the slowest" } else { "" };
    format!("\n{all} phases of play{which}:\n{}", table(&header, play.iter().map(row).collect()))
}

/// The wait for a frame that never came.
pub fn hang(stalls: &[Stall], paint: Paint) -> String {
    stalls.iter().filter(|stall| !stall.ended).map(|stall| paint.with(BOLD, &words::stall(stall)) + "\n").collect()
}

/// The longest `most` that ended.
pub fn stalls(stalls: &[Stall], most: usize, paint: Paint) -> String {
    let mut shown = Vec::from_iter(stalls.iter().filter(|stall| stall.ended));
    shown.sort_by(|a, b| b.ms.total_cmp(&a.ms));
    shown.iter().take(most).map(|shown| paint.with(YELLOW, &words::stall(shown)) + "\n").collect()
}

pub fn loading(report: &Report, most: usize) -> String {
    let Some(loading) = report.run.loading.as_ref().filter(|loading| loading.frames > 0) else { return String::new() };
    let mut longest: Vec<&LoadingStretch> = loading.stretches.iter().collect();
    longest.sort_by(|a, b| b.ms.total_cmp(&a.ms));
    longest.truncate(most);
    longest.sort_by_key(|stretch| stretch.first_frame);
    let row = |stretch: &&LoadingStretch| {
        vec![frames(stretch.first_frame, stretch.frames), figure(Some(stretch.ms)), fit(&stretch.cause, 130)]
    };
    let frames = format!("{} frame{}", loading.frames, if loading.frames == 1 { "" } else { "s" });
    let which = if longest.len() < loading.stretches.len() { "; the longest" } else { "" };
    let rows = table(&[">frames", ">ms", "cause"], longest.iter().map(row).collect());
    format!(
        "\nLoading took {} ms in {frames}, which the figures above leave out{which}:\n{rows}",
        figure(Some(loading.ms))
    )
}

/// The worst `most`, and the longest idle gaps after them.
pub fn hitches(report: &Report, most: usize) -> String {
    let findings = &report.run.findings;
    let worst = findings.worst_frames.iter().take(most).map(|frame| {
        let causes: Vec<_> = frame.causes.iter().map(|cause| fit(&cause.text, 200)).collect();
        let figures = [Some(frame.frame_ms), Some(frame.usual_ms), frame.gpu_busy_ms].map(figure);
        [vec![frame.frame.to_string()], figures.into(), vec![causes.join("; ")]].concat()
    });
    let mut idle = Vec::from_iter(report.hitches.iter().filter(|row| row.idle == 1));
    idle.sort_by(|a, b| b.ms.total_cmp(&a.ms));
    let gap = |row: &&HitchRow| {
        let figures = [Some(row.ms), Some(row.usual_ms), None].map(figure);
        [vec![row.frame.to_string()], figures.into(), vec![words::hitch_parts(row).joined(None)]].concat()
    };
    let rows = Vec::from_iter(worst.chain(idle.iter().take(most).map(gap)));
    let counts = [(findings.hitches, "hitch", "hitches"), (idle.len() as u64, "idle gap", "idle gaps")];
    let counted = counts.iter().filter(|(count, ..)| *count > 0);
    let title =
        Vec::from_iter(counted.map(|(count, one, many)| format!("{count} {}", if *count == 1 { one } else { many })));
    let which = if findings.hitches + idle.len() as u64 > rows.len() as u64 { ", of which the worst" } else { "" };
    if rows.is_empty() {
        return String::new();
    }
    format!("\n{}{which}:\n{}", title.join(" and "), table(&[">frame", ">ms", ">usual", ">GPU ms", "cause"], rows))
}

/// The `most` causes that lost the most time.
pub fn hitch_groups(report: &Report, most: usize) -> String {
    let groups = &report.run.findings.hitch_groups;
    if !words::are_groups_of_use(groups) {
        return String::new();
    }
    let row = |group: &HitchGroup| {
        vec![group.count.to_string(), figure(Some(group.lost_ms)), words::period(group), words::group(group)]
    };
    let rows = table(&[">hitches", ">ms lost", "every", "cause"], groups.iter().take(most).map(row).collect());
    format!("\nBy cause:\n{rows}")
}

/// The processes that drew, if there are several.
pub fn processes(run: &RunInfo, most: usize) -> String {
    let drew = Vec::from_iter(run.processes.iter().filter(|process| process.calls > 0));
    if drew.len() < 2 {
        return String::new();
    }
    let row = |process: &&crate::analysis::rows::ProcessRow| {
        let [fps, gpu] = [process.fps, process.gpu_ms].map(figure);
        let name = format!("{}{}", fit(&process.name, 44), if process.main { " (main)" } else { "" });
        vec![process.pid.to_string(), process.frames.to_string(), fps, gpu, process.calls.to_string(), name]
    };
    let rows = table(
        &[">pid", ">frames", ">fps", ">GPU ms in all", ">calls", "process"],
        drew.iter().take(most).map(row).collect(),
    );
    format!("\n{} processes drew, and `fips report --process PID` shows any of them:\n{rows}", drew.len())
}

pub fn scope_tree(report: &Report) -> String {
    let time = |scope: &ScopeRow| scope.gpu_ms_per_frame.unwrap_or(0.0);
    // A scope costs no more than its parent, so the slowest ones still make a tree.
    let mut indices: Vec<usize> = (0..report.scopes.len()).collect();
    indices.sort_by(|&a, &b| time(&report.scopes[b]).total_cmp(&time(&report.scopes[a])));
    indices.truncate(MAX_SCOPES);
    indices.sort_unstable();
    let shown: Vec<&ScopeRow> = indices.iter().map(|&index| &report.scopes[index]).collect();
    if shown.is_empty() {
        return String::new();
    }
    let total: f64 = report.programs.iter().filter_map(|program| program.gpu_ms_per_frame).sum();
    let branches = branches(&shown.iter().map(|scope| scope.depth as usize).collect::<Vec<_>>());
    let row = |(scope, branch): (&&ScopeRow, String)| {
        let share = scope.gpu_ms_per_frame.filter(|_| total > 0.0).map(|time| 100.0 * time / total);
        let figures = [scope.gpu_ms_per_frame, scope.self_ms_per_frame, scope.start_offset_ms].map(figure);
        let name = fit(if scope.name.is_empty() { &scope.path } else { &scope.name }, 60);
        let origin = if scope.source == "inferred" { " (inferred)" } else { "" };
        [vec![percent(share)], figures.into(), vec![format!("{branch}{name}{origin}")]].concat()
    };
    let rows = shown.iter().zip(branches).map(row).collect();
    let mut out = format!("\n{}", table(&[">GPU", ">ms/frame", ">self ms", ">starts at", "scope"], rows));
    if let rest @ 1.. = report.scopes.len() - shown.len() {
        let _ = writeln!(out, "  and {rest} cheaper scopes, in scopes.csv");
    }
    out
}
