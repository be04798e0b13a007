//! For a spreadsheet: one row for each change, then one for each limit and each wall time.

use crate::gate::result::{Comparison, Verdict, word};
use crate::ui::figures::with_decimals;
use crate::ui::text::guard_formula;

const COLUMNS: &str = "subject,program,base_program,label,stage,presence,figure,base,new,measured_pct,change_pct,\
                       low_pct,high_pct,limit,verdict,remark\n";

pub fn number(value: Option<f64>) -> String {
    value.map(|value| with_decimals(value, str::to_owned)).unwrap_or_default()
}

pub fn render(comparison: &Comparison) -> String {
    let text = |text: &str| guard_formula(text).into_owned();
    let base_ids: std::collections::HashMap<&str, &str> =
        comparison.edits.iter().map(|edit| (edit.program.as_str(), edit.base_program.as_str())).collect();
    let changes = comparison.rows.iter().map(|row| {
        [
            word(row.subject),
            text(&row.program),
            text(base_ids.get(row.program.as_str()).unwrap_or(&"")),
            text(&row.label),
            word(row.stage),
            word(row.presence),
            word(row.figure),
            number(row.base),
            number(row.new),
            number(row.measured_pct()),
            number(row.change.map(|change| change.pct)),
            number(row.change.map(|change| change.low_pct)),
            number(row.change.map(|change| change.high_pct)),
            String::new(),
            word(row.verdict),
            text(&row.remark),
        ]
    });
    let limits = comparison.budgets.iter().map(|limit| {
        let cell = |column: &str| match column {
            "subject" => format!("{}_budget", limit.target),
            "program" => text(&limit.program),
            "label" => text(&limit.label),
            "figure" => limit.figure.to_owned(),
            "new" => number(Some(limit.value)),
            "limit" => number(Some(limit.limit)),
            "verdict" => word(if limit.exceeded { Verdict::Regression } else { Verdict::Ok }),
            _ => String::new(),
        };
        COLUMNS.split(',').map(cell).collect()
    });
    let wall = comparison.wall.iter().map(|row| {
        let cell = |column: &str| match column {
            "subject" => "wall".to_owned(),
            "label" => text(&row.label),
            "figure" => row.figure.to_owned(),
            "base" => number(Some(row.base)),
            "new" => number(Some(row.new)),
            "measured_pct" => number(row.measured_pct),
            "remark\n" if row.grew => "grew".to_owned(),
            _ => String::new(),
        };
        COLUMNS.split(',').map(cell).collect()
    });
    write(COLUMNS, changes.map(Vec::from).chain(limits).chain(wall))
}

pub fn write(header: &str, records: impl Iterator<Item = Vec<String>>) -> String {
    let mut writer = csv::Writer::from_writer(Vec::from(header));
    for record in records {
        writer.write_record(record).expect("every record has each column, and memory takes any write");
    }
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
}
