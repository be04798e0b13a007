//! A history for people: in the terminal, and in Markdown.

use crate::gate::format::{Grid, amounts, diff_lines, markdown, table, verdict};
use crate::gate::history::result::{History, Trend};
use crate::gate::history::summary::steps;
use crate::gate::result::{Subject, Verdict};
use crate::gate::summary::interval;
use crate::stats::median;
use crate::ui::figures::signed;

const MAX_QUIET_ROWS: usize = 14;
const MAX_ROWS: usize = 100;
const MAX_DIFFS: usize = 3;
const MAX_LEFT_OUT: usize = 20;
const SPARK_WIDTH: usize = 12;
/// A line spans at least this part of its lowest value, so that noise looks flat.
const SPARK_RANGE: f64 = 0.2;

fn sparkline(row: &Trend) -> String {
    let values = if row.even_ms.is_empty() { &row.ms } else { &row.even_ms };
    let width = values.len().min(SPARK_WIDTH);
    let level = |at: usize| {
        median(
            values[at * values.len() / width..(at + 1) * values.len() / width]
                .iter()
                .flatten()
                .map(|&ms| f64::from(ms)),
        )
    };
    let levels: Vec<Option<f64>> = (0..width).map(level).collect();
    let (low, high) = levels.iter().flatten().fold((f64::MAX, 0.0f64), |(low, high), &ms| (low.min(ms), high.max(ms)));
    let bar = |ms: f64| {
        ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█']
            [((7.0 * (ms - low) / (high - low).max(SPARK_RANGE * low)).round() as usize).min(7)]
    };
    levels.iter().map(|level| level.map_or('·', bar)).collect()
}

fn grid(history: &History, all: bool) -> Grid {
    let cells = |row: &Trend| {
        let (creep, [base, new]) = (&row.creep, amounts(&row.creep));
        let steps = Some(steps(row, &history.runs, all)).filter(|steps| !steps.is_empty());
        vec![
            if creep.label.is_empty() { creep.program.clone() } else { creep.label.clone() },
            base,
            new,
            creep.measured_pct().map(signed).unwrap_or_default(),
            sparkline(row),
            row.trend_pct_per_run
                .map(|pct| format!("{:+.2}%", (pct * 100.0).round() / 100.0 + 0.0))
                .unwrap_or_default(),
            creep.change.map(|change| signed(change.pct)).unwrap_or_default(),
            creep.change.map(interval).unwrap_or_default(),
            [verdict(creep)].into_iter().chain(steps).collect::<Vec<_>>().join("; "),
        ]
    };
    let is_news = |row: &Trend| matches!(row.creep.verdict, Verdict::Regression | Verdict::Unclear);
    let mut rows = Vec::new();
    for (index, row) in history.rows.iter().enumerate() {
        let is_notable = index < MAX_QUIET_ROWS || row.creep.subject != Subject::Program || !row.steps.is_empty();
        if all || is_news(row) && rows.len() < 2 * MAX_ROWS || is_notable && rows.len() < MAX_ROWS {
            rows.push(cells(row));
        }
    }
    let hidden = history.rows.len() - rows.len();
    for row in history.memory.iter().map(|row| &row.change) {
        let figures = amounts(row).into_iter().chain([row.measured_pct().map(signed).unwrap_or_default()]);
        rows.push(
            [row.label.clone()]
                .into_iter()
                .chain(figures)
                .chain(vec![String::new(); 4])
                .chain([verdict(row)])
                .collect(),
        );
    }
    let headings =
        ["Program", "Start ms", "Latest ms", "Measured", "Runs", "Per run", "Creep", "Interval", "Verdict and steps"];
    Grid { headings: headings.map(str::to_owned).into(), hidden, rows }
}

fn span(history: &History) -> String {
    match &history.runs[..] {
        [first, .., last] => format!("{} runs, from {} to {}", history.runs.len(), first.name, last.name),
        runs => runs.iter().map(|run| format!("1 run, {}", run.name)).collect(),
    }
}

fn legend(History { threshold_pct, confidence_pct, .. }: &History) -> String {
    format!(
        "Creep is Measured less the drift, and Per run leaves out the steps too. Threshold {threshold_pct}%, confidence {confidence_pct}%."
    )
}

/// Those of the rows that are not ok, with their headings.
fn diffs(history: &History, all: bool) -> Vec<(String, Vec<String>)> {
    let mut chosen: Vec<usize> = history.rows.iter().filter_map(|row| row.diff).collect();
    chosen.sort_unstable();
    chosen.truncate(MAX_DIFFS);
    let diffs = history.diffs.iter().enumerate().filter(|(index, _)| all || chosen.contains(index));
    let name = |run: usize| &history.runs[run].name;
    diffs
        .map(|(_, diff)| {
            (format!("{}, from {} to {}", diff.label, name(diff.base_run), name(diff.run)), diff_lines(&diff.diff, all))
        })
        .collect()
}

fn remarks(history: &History, all: bool) -> Vec<String> {
    let shown = history.left_out.len().min(if all { usize::MAX } else { MAX_LEFT_OUT });
    let (older, latest) = history.left_out.split_at(history.left_out.len() - shown);
    let older = (!older.is_empty()).then(|| format!("Left out: {} earlier runs; --all names them.", older.len()));
    let latest = latest.iter().map(|run| format!("Left out {}: {}.", run.path, run.cause));
    older.into_iter().chain(latest).chain(history.notes.iter().map(|note| format!("Note: {note}."))).collect()
}

pub fn table(history: &History, all: bool) -> String {
    let grid = table::lines(grid(history, all)).into_iter().chain([legend(history)]).collect();
    let diffs = diffs(history, all).into_iter().map(|diff| table::diff(diff, all));
    let paragraphs = [vec![span(history)], grid].into_iter().chain(diffs);
    table::join(paragraphs.chain([remarks(history, all), history.summary.clone()]).collect())
}

pub fn markdown(history: &History, all: bool) -> String {
    let start = [
        markdown::heading("GPU performance history", history.outcome),
        markdown::list(history.summary.clone()),
        markdown::table(grid(history, all)),
        legend(history) + "\n",
    ];
    let diffs = diffs(history, all).into_iter().flat_map(|diff| markdown::diff(diff, all));
    let end = markdown::list([span(history)].into_iter().chain(remarks(history, all)).collect());
    start.into_iter().chain(diffs).chain([end]).collect::<Vec<_>>().join("\n")
}
