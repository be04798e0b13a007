//! Gives a report that an earlier fips saved the fields that it lacks. Those fips had only as text are read from that.

use super::words::RUNS_AHEAD;
use crate::analysis::rows::Report;

pub fn bring_up_to_date(report: &mut Report) {
    // Every report that was made from a capture names its game.
    if !report.run.game.is_empty() {
        return;
    }
    report.run.runs_ahead = report.run.warnings.iter().any(|warning| warning == RUNS_AHEAD);
    for row in &mut report.programs {
        let stem = row.label.strip_suffix(']').and_then(|label| Some(label.rsplit_once(" [")?.0));
        let family = if row.label_origin == "game" { row.files().next() } else { stem };
        row.family = family.unwrap_or_default().to_owned();
    }
}
