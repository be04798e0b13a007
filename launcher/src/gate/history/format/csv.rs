//! For a spreadsheet: a row for each trend, each step and each run that was left out.

use crate::gate::format::csv::{number, write};
use crate::gate::history::result::{History, MemoryTrend, Trend};
use crate::gate::result::{Change, word};
use crate::ui::text::guard_formula;

const COLUMNS: &str = "subject,program,key,label,run,presence,base,new,measured_pct,change_pct,low_pct,high_pct,\
                       trend_pct_per_run,verdict,remark\n";

/// Cells that are not given are empty.
fn record(subject: &str, row: Option<&Trend>, run: &str, cells: &[(&str, String)]) -> Vec<String> {
    let cell = |column: &str| match (column, row) {
        ("subject", _) => subject.to_owned(),
        ("program", Some(row)) => guard_formula(&row.creep.program).into_owned(),
        ("key", Some(row)) => guard_formula(&row.key).into_owned(),
        ("label", Some(row)) => guard_formula(&row.creep.label).into_owned(),
        ("run", _) => guard_formula(run).into_owned(),
        _ => cells.iter().find(|(name, _)| *name == column).map(|(_, cell)| cell.clone()).unwrap_or_default(),
    };
    COLUMNS.trim_end().split(',').map(cell).collect()
}

/// `all` adds each row's time in each run.
pub fn render(history: &History, all: bool) -> String {
    let History { rows, runs, left_out, .. } = history;
    let figures = |change: &Change| {
        vec![
            ("presence", word(change.presence)),
            ("base", number(change.base)),
            ("new", number(change.new)),
            ("measured_pct", number(change.measured_pct())),
            ("change_pct", number(change.change.map(|change| change.pct))),
            ("low_pct", number(change.change.map(|change| change.low_pct))),
            ("high_pct", number(change.change.map(|change| change.high_pct))),
            ("verdict", word(change.verdict)),
            ("remark", change.remark.clone()),
        ]
    };
    let trends = rows.iter().map(|row| {
        let cells = [figures(&row.creep), vec![("trend_pct_per_run", number(row.trend_pct_per_run))]].concat();
        record(&word(row.creep.subject), Some(row), "", &cells)
    });
    let memory = history.memory.iter().map(|MemoryTrend { change, since }| {
        let cells = [figures(change), vec![("key", word(change.figure)), ("label", change.label.clone())]].concat();
        record("memory", None, since.map_or("", |run| &runs[run].name), &cells)
    });
    let steps = rows.iter().flat_map(|row| row.steps.iter().map(move |step| (row, step))).map(|(row, step)| {
        let cells = [("change_pct", number(Some(step.change_pct))), ("remark", step.cause.to_owned())];
        record("step", Some(row), &runs[step.run].name, &cells)
    });
    let left_out =
        left_out.iter().map(|run| record("left_out", None, &run.path, &[("remark", guard_formula(&run.cause).into())]));
    let times = rows.iter().filter(|_| all).flat_map(|row| {
        row.ms
            .iter()
            .zip(runs)
            .map(move |(ms, run)| record("time", Some(row), &run.name, &[("new", number(ms.map(f64::from)))]))
    });
    write(COLUMNS, trends.chain(memory).chain(steps).chain(left_out).chain(times))
}
