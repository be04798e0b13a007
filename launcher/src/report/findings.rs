//! What limits the run, its stalls, loading and worst frames, and its scope tree, as text.

use std::fmt::Write;

use crate::analysis::rows::{Findings, LoadingStretch, ProgramRow, Report, ScopeRow, Stall, WorstFrame};
use crate::ui::figures::{figure, percent};
use crate::ui::paint::{BOLD, Paint, YELLOW};
use crate::ui::table::{branches, table};
use crate::ui::text::{fit, printable};

const MAX_SCOPES: usize = 60;
/// `programs.js` has the same limit.
const WIDE_ERROR_PCT: f64 = 10.0;

pub fn bound(findings: &Findings, paint: Paint) -> String {
    if findings.reason.is_empty() {
        return String::new();
    }
    format!("{} {}\n", paint.with(BOLD, &format!("{}.", findings.headline())), printable(&findings.reason))
}

pub fn wide_error(program: &ProgramRow) -> Option<String> {
    // That of a time near zero can run to six digits.
    let show = |error: f64| if error < 999.5 { format!("±{error:.0}%") } else { "±999%+".to_owned() };
    program.error_pct.filter(|&error| error > WIDE_ERROR_PCT).map(show)
}

/// What would narrow the wide intervals, if there are any.
pub fn narrowing_advice(programs: &[ProgramRow]) -> Option<&'static str> {
    let slowest = programs.iter().find(|program| wide_error(program).is_some())?;
    let is_mostly_timing = slowest.random_error_pct()? < 0.8 * slowest.error_pct?;
    Some(if is_mostly_timing {
        "± is the 95% interval. Much of it is the cost of timing; on llvmpipe, LP_NUM_THREADS=0 narrows it."
    } else {
        "± is the 95% interval. A longer run narrows it, and so does timing more frames, as with --every 4."
    })
}

pub fn stall(stall: &Stall) -> String {
    let work = stall.label.as_ref().map(|label| format!(", with \"{}\" in flight", fit(label, 44))).unwrap_or_default();
    let when = if stall.ended { "" } else { ", and none had come by the end" };
    format!("No frame for {:.1} s at frame {}{work}{when}.", stall.ms / 1e3, stall.frame)
}

/// The longest `most`, and one that never ended.
pub fn stalls(stalls: &[Stall], most: usize, paint: Paint) -> String {
    let mut shown: Vec<&Stall> = stalls.iter().collect();
    shown.sort_by(|a, b| a.ended.cmp(&b.ended).then(b.ms.total_cmp(&a.ms)));
    shown.iter().take(most).map(|shown| paint.with(YELLOW, &stall(shown)) + "\n").collect()
}

pub fn loading(report: &Report, most: usize) -> String {
    let Some(loading) = report.run.loading.as_ref().filter(|loading| loading.frames > 0) else { return String::new() };
    let mut longest: Vec<&LoadingStretch> = loading.stretches.iter().collect();
    longest.sort_by(|a, b| b.ms.total_cmp(&a.ms));
    longest.truncate(most);
    longest.sort_by_key(|stretch| stretch.first_frame);
    let row = |stretch: &&LoadingStretch| {
        let last = (stretch.frames > 1).then(|| format!("-{}", stretch.first_frame.saturating_add(stretch.frames - 1)));
        vec![
            format!("{}{}", stretch.first_frame, last.unwrap_or_default()),
            figure(Some(stretch.ms)),
            fit(&stretch.cause, 130),
        ]
    };
    let frames = format!("{} frame{}", loading.frames, if loading.frames == 1 { "" } else { "s" });
    let which = if longest.len() < loading.stretches.len() { "; the longest" } else { "" };
    let rows = table(&[">frames", ">ms", "cause"], longest.iter().map(row).collect());
    format!(
        "\nLoading took {} ms in {frames}, which the figures above leave out{which}:\n{rows}",
        figure(Some(loading.ms))
    )
}

pub fn worst_frames(findings: &Findings, most: usize) -> String {
    if findings.worst_frames.is_empty() {
        return String::new();
    }
    let row = |frame: &WorstFrame| {
        let causes: Vec<_> = frame.causes.iter().map(|cause| fit(&cause.text, 100)).collect();
        let figures = [Some(frame.frame_ms), Some(frame.usual_ms), frame.gpu_busy_ms].map(figure);
        [vec![frame.frame.to_string()], figures.into(), vec![causes.join("; ")]].concat()
    };
    let rows: Vec<_> = findings.worst_frames.iter().take(most).map(row).collect();
    let title = match findings.hitches {
        1 => "1 hitch".to_owned(),
        all if all > rows.len() as u64 => format!("{all} hitches, of which the worst"),
        all => format!("{all} hitches"),
    };
    format!("\n{title}:\n{}", table(&[">frame", ">ms", ">usual", ">GPU ms", "cause"], rows))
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
