//! The table that a run ends with, and that `fips report` shows again.

use std::collections::BTreeSet;
use std::fmt::Write;

use fips_shim::wire::Kind;

use super::folder::Folder;
use super::{advice, explanation, findings, functions, html, memory, variants, words};
use crate::analysis::rows::{ContextRow, ProgramRow, Report, RunInfo, StageRow};
use crate::ui::figures::{figure, percent, short_name};
use crate::ui::paint::{BOLD, CYAN, Paint, YELLOW};
use crate::ui::table::table;
use crate::ui::text::{fit, fit_apart, printable, shell_word};

const LABEL_WIDTH: usize = 44;

#[derive(Clone, Copy, PartialEq)]
pub enum Length {
    /// For the end of a run.
    Brief,
    Full,
    /// With every row, for a file.
    Whole,
}

/// The most rows of each table. One that has none is left out.
#[derive(Clone, Copy)]
struct Rows {
    programs: usize,
    phases: usize,
    hitches: usize,
    /// Loading and variants.
    others: usize,
    /// The tables that only `fips report` has.
    details: usize,
}

/// The first of these that fits the screen is used at the end of a run.
const BRIEF: [Rows; 3] = [
    Rows { programs: 12, phases: 12, hitches: 3, others: 3, details: 0 },
    Rows { programs: 8, phases: 4, hitches: 3, others: 0, details: 0 },
    Rows { programs: 5, phases: 0, hitches: 2, others: 0, details: 0 },
];
const SCREEN_LINES: usize = 32;

/// Every figure of the run. The findings of experiments, and warnings, are never cut.
fn body(report: &Report, rows: Rows, paint: Paint) -> String {
    let titled = |most: usize, block: String| match block.strip_prefix('\n').and_then(|block| block.split_once('\n')) {
        Some((title, rest)) if most > 0 => format!("\n{}\n{rest}", paint.with(BOLD, title)),
        _ => String::new(),
    };
    let mut out = title(&report.run) + &findings::hang(&report.run.stalls, paint);
    out.extend(advice::next_step(report).map(|step| paint.with(CYAN, &format!("Next: {step}")) + "\n"));
    out += &(figures(&report.run) + &findings::verdicts(report, paint));
    out += &memory::finding_lines(report, rows.hitches, paint);
    out += &findings::stalls(&report.run.stalls, rows.hitches, paint);
    out += &titled(rows.phases, findings::phases(report, 0..=u64::MAX, rows.phases));
    out += &titled(report.programs.len(), format!("\n{}", programs(report, rows.programs)));
    out += &titled(rows.others, variants::totals(&report.programs, rows.others));
    out += &titled(rows.details, findings::scope_tree(report));
    out += &titled(rows.details, memory::section(report, rows.details));
    out += &titled(rows.programs, functions::section(report, rows.programs));
    out += &titled(rows.others, findings::loading(report, rows.others));
    out += &titled(rows.hitches, findings::hitches(report, rows.hitches));
    out += &titled(rows.phases, findings::hitch_groups(report, rows.programs / 2));
    out += &functions::hint(report).map(|hint| format!("\n{hint}\n")).unwrap_or_default();
    out + &titled(rows.programs, findings::processes(&report.run, rows.programs))
}

pub fn summary(report: &Report, folder: &Folder, length: Length, paint: Paint) -> String {
    let fits = |rows: &Rows| body(report, *rows, Paint::OFF).lines().count() <= SCREEN_LINES;
    let all = |most: usize, few: usize| Rows { programs: most, phases: most, hitches: few, others: few, details: few };
    let rows = match length {
        Length::Brief => BRIEF.into_iter().find(fits).unwrap_or(BRIEF[2]),
        Length::Full => all(50, 10),
        Length::Whole => all(usize::MAX, usize::MAX),
    };
    let mut out = body(report, rows, paint);
    out += &explanation::all(report, paint);
    out += &super::fixes::all(report, paint);
    if !report.run.warnings.is_empty() {
        let _ = writeln!(out, "\n{}", paint.with(YELLOW, warnings(&report.run).trim_end()));
    }
    let page = folder.size(html::FILE).is_ok().then(|| folder.path().join(html::FILE));
    let folder = shell_word(&folder.path().to_string_lossy());
    let _ = writeln!(out, "\nreport: {folder}");
    if let Some(page) = page {
        let _ = writeln!(out, "open:   {}", paint.with(CYAN, &shell_word(&page.to_string_lossy())));
    }
    if let Some(phase) = report.run.findings.worst_phase {
        let _ = writeln!(out, "more:   fips report {folder} --phase {phase}");
    } else if let Some(program) = report.programs.iter().find(|program| program.kind != Kind::Operation) {
        let _ = writeln!(out, "more:   fips report {folder} --program {}", shell_word(&program.program));
    }
    out
}

pub fn warnings(run: &RunInfo) -> String {
    run.warnings.iter().map(|warning| format!("warning: {}\n", printable(warning))).collect()
}

fn title(run: &RunInfo) -> String {
    let used = run.contexts.iter().filter(|context| context.calls > 0);
    let driver = |context: &ContextRow| {
        let remark = if words::is_software(context) { " (a software renderer, not a GPU)" } else { "" };
        format!(" on {}, {} clock{remark}", context.renderer, context.clock)
    };
    let drivers: BTreeSet<_> = used.map(driver).collect();
    printable(&format!("{}{}", run.program_name(), Vec::from_iter(drivers).join(" and"))).into_owned() + "\n"
}

fn figures(run: &RunInfo) -> String {
    let mut out = format!("{} frame{}", run.frames, if run.frames == 1 { "" } else { "s" });
    if let Some(call) = run.frame_end.as_deref().filter(|&call| call != "present") {
        let _ = write!(out, ", each ended by a {}", fit(call, 16));
    }
    if run.measured_frames != run.frames {
        let _ = write!(out, " ({} timed)", run.measured_frames);
    }
    if let Some((fps, ms)) = run.fps.zip(run.frame_ms) {
        let play = if run.loading.is_some() { "; in play," } else { "," };
        let [p50, p95, p99, max] = [ms.p50, ms.p95, ms.p99, ms.max].map(|ms| figure(Some(ms)));
        let _ = write!(out, "{play} {fps:.1} fps; frame time p50 {p50}, p95 {p95}, p99 {p99}, max {max} ms");
    }
    if run.gpu_busy_ms.is_some() && run.frames > 0 {
        let _ = write!(out, "\nGPU busy {} ms a frame", figure(run.gpu_busy_ms));
        if let Some(frame) = run.frame_ms.filter(|_| run.method > 1) {
            let _ = write!(out, ", in a mean frame of {} ms", figure(Some(frame.mean)));
        }
    }
    out.extend(run.memory.iter().map(|figures| format!("\n{}", memory::line(figures))));
    out + "\n"
}

pub(super) fn programs(report: &Report, most: usize) -> String {
    let (shown, rest) = report.programs.split_at(most.min(report.programs.len()));
    let row = |(program, label): (&ProgramRow, String)| {
        let (time, error) = words::time(program);
        let stages = stage_split(report.stages.iter().filter(|stage| stage.program == program.program).collect());
        vec![
            percent(program.gpu_pct.filter(|_| !words::has_only_once(program))),
            time,
            error.unwrap_or_default(),
            figure(program.p95_ms),
            figure(program.calls_per_frame),
            fit(&program.program, 26),
            label,
            words::remark(program).map_or(stages, |remark| format!("({remark})")),
        ]
    };
    let labels = fit_apart(shown.iter().map(|program| &*program.label), LABEL_WIDTH);
    let mut header = vec![">GPU", ">ms/frame", ">error", ">p95 ms", ">calls/frame", "program", "label", "stages"];
    let mut rows: Vec<_> = shown.iter().zip(labels).map(row).collect();
    let advice = words::interval_note(shown);
    if rows.iter().all(|row| row[2].is_empty()) {
        header.remove(2);
        rows.iter_mut().for_each(|row| _ = row.remove(2));
    }
    let mut out = table(&header, rows);
    if !rest.is_empty() {
        let share = rest.iter().filter_map(|program| program.gpu_pct).reduce(|a, b| a + b);
        let share = share.map(|share| format!(", with {} between them", percent(Some(share))));
        let _ = writeln!(out, "  and {} more{}", rest.len(), share.unwrap_or_default());
    }
    out + &advice.map(|advice| format!("  {advice}\n")).unwrap_or_default()
}

/// Such as "vs 12%, fs 88% (41% stalled) [counters]".
fn stage_split(mut stages: Vec<&StageRow>) -> String {
    stages.retain(|stage| stage.gpu_ms_per_frame.is_some());
    let total: f64 = stages.iter().filter_map(|stage| stage.gpu_ms_per_frame).sum();
    let part = |stage: &&StageRow| {
        let time = stage.gpu_ms_per_frame.filter(|&time| time > 0.0)?;
        let stalled = stage.stall_ms_per_frame.map(|stall| format!(" ({:.0}% stalled)", 100.0 * stall / time));
        Some(format!("{} {:.0}%{}", short_name(stage.stage), 100.0 * time / total, stalled.unwrap_or_default()))
    };
    let parts: Vec<String> = stages.iter().filter_map(part).collect();
    if parts.is_empty() { String::new() } else { format!("{} [{}]", parts.join(", "), fit(&stages[0].source, 16)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_line_says_when_no_gpu_did_the_work() {
        let first_line = |renderer: &str| {
            let context =
                ContextRow { renderer: renderer.into(), clock: "fence".into(), calls: 1, ..Default::default() };
            let run = RunInfo { command: vec!["game".into()], contexts: vec![context], ..Default::default() };
            title(&run).lines().next().unwrap().to_owned()
        };
        for renderer in [
            "llvmpipe (LLVM 15.0.6, 256 bits)",
            "zink (llvmpipe)",
            "ANGLE (SwiftShader Device)",
            "Apple Software Renderer",
        ] {
            assert_eq!(
                first_line(renderer),
                format!("game on {renderer}, fence clock (a software renderer, not a GPU)")
            );
        }
        assert_eq!(
            first_line("AMD Radeon RX 6800 (navi21, LLVM 15.0.6)"),
            "game on AMD Radeon RX 6800 (navi21, LLVM 15.0.6), fence clock"
        );
    }
}
