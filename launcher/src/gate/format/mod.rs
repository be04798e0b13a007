//! The output formats, one to a file, and the wording that those for people share.

pub(super) mod csv;
mod html;
mod json;
pub(super) mod junit;
pub(super) mod markdown;
pub(super) mod table;

use super::options::{Format, Metric};
use super::result::{
    Change, Comparison, Edit, Figure, Input, Interval, Limit, Presence, Subject, Verdict, WallTime, word,
};
use super::summary::interval;
use crate::ui::figures::{bytes, figure, signed};

/// Programs with nothing to report, beyond this many of the slowest, are only counted.
const MAX_QUIET_ROWS: usize = 12;
const MAX_ROWS: usize = 100;
const MAX_DIFFS: usize = 5;
const MAX_DIFF_LINES: usize = 40;

/// `all` shortens nothing, and `strict` makes an unclear row a failure.
pub fn render(format: Format, comparison: &Comparison, all: bool, strict: bool) -> String {
    match format {
        Format::Table => table::render(comparison, all),
        Format::Csv => csv::render(comparison),
        Format::Json => json::render(comparison),
        Format::Markdown => markdown::render(comparison, all),
        Format::Junit => junit::render(comparison, strict),
        Format::Html => html::render(comparison),
    }
}

/// Text cells for people, under their headings. The first column is a name and the last is prose; the rest are figures.
pub struct Grid {
    pub headings: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// How many rows were left out.
    pub hidden: usize,
}

fn changes(comparison: &Comparison, all: bool) -> Grid {
    let headings = match comparison.metric {
        Metric::Time => &["Program", "Base ms", "New ms", "Measured", "Change", "Interval", "Verdict"][..],
        Metric::Work => &["Per frame", "Base", "New", "Change", "Interval", "Verdict"],
    };
    let is_news = |row: &Change| matches!(row.verdict, Verdict::Regression | Verdict::Unclear);
    let is_notable = |row: &Change| match row.verdict {
        Verdict::Ok => row.presence != Presence::Both,
        Verdict::Unknown => row.presence == Presence::Edited,
        _ => true,
    };
    let programs = comparison.rows.chunk_by(|_, next| next.subject == Subject::Stage);
    let (mut rows, mut hidden, mut quiet) = (Vec::new(), 0, 0);
    for group in programs {
        let in_full =
            all || group.iter().any(|row| row.verdict != Verdict::Ok) || group[0].presence == Presence::Edited;
        quiet += usize::from(group[0].subject == Subject::Program);
        let is_quiet_phase = group[0].subject == Subject::Phase && rows.len() > MAX_QUIET_ROWS;
        let has_room = rows.len() < if group.iter().any(is_news) { 2 * MAX_ROWS } else { MAX_ROWS };
        if all || (has_room && (quiet <= MAX_QUIET_ROWS && !is_quiet_phase || group.iter().any(is_notable))) {
            rows.extend(group.iter().take(if in_full { group.len() } else { 1 }).map(cells));
        } else {
            hidden += 1;
        }
    }
    rows.extend(comparison.wall.iter().map(wall_cells));
    Grid { headings: headings.iter().map(|&heading| heading.to_owned()).collect(), rows, hidden }
}

fn wall_cells(row: &WallTime) -> Vec<String> {
    let name = format!("{}{}", if row.figure == "frame_ms" { "" } else { "  " }, row.label);
    let [base, new] = [row.base, row.new].map(|ms| figure(Some(ms)));
    let (measured, verdict) = (row.measured_pct.map(signed), if row.grew { "grew, not judged" } else { "not judged" });
    vec![name, base, new, measured.unwrap_or_default(), String::new(), String::new(), verdict.to_owned()]
}

fn cells(row: &Change) -> Vec<String> {
    let whose = if row.label.is_empty() { &row.program } else { &row.label };
    let name = match (row.subject, row.stage, row.figure) {
        (Subject::Stage, Some(stage), Figure::Time) => format!("  {}", stage.name()),
        (Subject::Stage, Some(stage), _) => format!("  {} invocations", stage.name()),
        (_, Some(stage), _) => format!("{whose}: {} invocations", stage.name()),
        (_, _, Figure::Hitches) => format!("hitches: {whose}"),
        (_, _, Figure::HitchLength) => "  ms each".to_owned(),
        (_, _, Figure::Calls) => format!("{whose}: calls"),
        _ => whose.clone(),
    };
    let mut cells = [vec![name], amounts(row).into()].concat();
    if matches!(row.figure, Figure::Time | Figure::Hitches | Figure::HitchLength) {
        cells.push(row.measured_pct().map(signed).unwrap_or_default());
    }
    let is_exact = |change: &Interval| change.high_pct - change.low_pct < 1e-6;
    cells.push(row.change.map(|change| signed(change.pct)).unwrap_or_default());
    cells.push(
        row.change.map(|change| if is_exact(&change) { "exact".into() } else { interval(change) }).unwrap_or_default(),
    );
    cells.push(verdict(row));
    cells
}

/// Its base and its new figure.
pub fn amounts(row: &Change) -> [String; 2] {
    let spell = |value: f64| if row.subject == Subject::Memory { bytes(value) } else { figure(Some(value)) };
    [row.base, row.new].map(|value| value.map(spell).unwrap_or_default())
}

/// With its remarks.
pub fn verdict(row: &Change) -> String {
    let verdict = match (row.verdict, row.subject) {
        (Verdict::Regression, _) => "REGRESSION".to_owned(),
        (Verdict::Ok, Subject::Drift) => "drift".to_owned(),
        (verdict, _) => word(verdict),
    };
    let presence = (row.presence != Presence::Both && row.subject == Subject::Program).then(|| word(row.presence));
    let remarks = [verdict].into_iter().chain(presence).chain(Some(row.remark.clone()).filter(|text| !text.is_empty()));
    remarks.collect::<Vec<_>>().join(", ")
}

fn limits(comparison: &Comparison, all: bool) -> Grid {
    let mut shown: Vec<&Limit> = comparison.budgets.iter().collect();
    shown.sort_by_key(|limit| !limit.exceeded);
    let exceeded = shown.iter().filter(|limit| limit.exceeded).count();
    shown.truncate(if all { usize::MAX } else { exceeded.clamp(MAX_QUIET_ROWS, MAX_ROWS) });
    let cells = |limit: &&Limit| {
        let verdict = if limit.exceeded { "OVER BUDGET" } else { "ok" };
        vec![limit.title(), limit.figure.into(), figure(Some(limit.value)), figure(Some(limit.limit)), verdict.into()]
    };
    Grid {
        headings: ["Budget", "Figure", "Value", "Limit", "Verdict"].map(str::to_owned).into(),
        rows: shown.iter().map(cells).collect(),
        hidden: comparison.budgets.len() - shown.len(),
    }
}

fn input(input: &Input) -> String {
    let runs = format!("{} run{}", input.runs, if input.runs == 1 { "" } else { "s" });
    let facts = [runs].into_iter().chain(input.frames.map(|frames| format!("{frames} frames")));
    let tags = input.tags.iter().map(|(key, value)| format!("{key}={value}"));
    format!(
        "{}: {}",
        input.path,
        tags.chain(facts).chain(input.renderers.iter().cloned()).collect::<Vec<_>>().join(", ")
    )
}

fn legend(comparison: &Comparison) -> String {
    let Comparison { threshold_pct, confidence_pct, .. } = comparison;
    let start = match comparison.metric {
        Metric::Time => {
            "GPU times are of an undisturbed frame, and wall times are means. Change is Measured less the drift. "
        }
        Metric::Work => "",
    };
    format!("{start}Threshold {threshold_pct}%, confidence {confidence_pct}%.")
}

/// The edits worth showing, those of regressions first, each with a heading and its diff's lines.
fn diffs(comparison: &Comparison, all: bool) -> Vec<(String, Vec<String>)> {
    let regressions: Vec<&str> = (comparison.rows.iter())
        .filter_map(|row| (row.verdict == Verdict::Regression).then_some(row.program.as_str()))
        .collect();
    let mut edits: Vec<&Edit> = comparison.edits.iter().collect();
    edits.sort_by_cached_key(|edit| !regressions.contains(&edit.program.as_str()));
    let show = |edit: &&Edit| {
        let Edit { label, base_program, program, matched_by, diff } = edit;
        let ending = if diff.is_empty() { "; no diff is at hand" } else { "" };
        let heading = format!("{label}: {base_program} became {program}, matched by {}{ending}", word(matched_by));
        (heading, diff_lines(diff, all))
    };
    edits.iter().take(if all { usize::MAX } else { MAX_DIFFS }).map(show).collect()
}

pub fn diff_lines(diff: &str, all: bool) -> Vec<String> {
    let shown = diff.lines().take(if all { usize::MAX } else { MAX_DIFF_LINES });
    let mut lines: Vec<String> = shown.map(|line| line.replace('\t', "    ")).collect();
    if let rest @ 1.. = diff.lines().count() - lines.len() {
        lines.push(format!("@@ {rest} more lines; --all shows them @@"));
    }
    lines
}
