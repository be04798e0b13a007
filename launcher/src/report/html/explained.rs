//! The findings of `fips explain`, for `explained.js`. The sentences are those of the terminal.

use std::collections::BTreeMap;

use fips_shim::wire::Kind;
use serde::Serialize;

use crate::analysis::explained::{ExplainRow, PARTS, Percent, SKIPPED, shares};
use crate::analysis::rows::Report;
use crate::report::explanation::gains;

/// A percentage, and the ends of its interval.
type Interval = [f64; 3];
/// Name, the program's time without and with the change, that change, pairs of frames, and a note.
type Experiment<'a> = (&'a str, Option<f64>, Option<f64>, Option<Interval>, u64, &'a str);

#[derive(Serialize)]
pub struct Explanation<'a> {
    limit: &'a str,
    shares: Vec<(&'static str, Interval)>,
    hotspots: Vec<Hotspot<'a>>,
    /// What the frame rate would gain, and what the user's own file does.
    gains: Vec<String>,
    experiments: Vec<Experiment<'a>>,
    /// Name and reason.
    skipped: Vec<(&'a str, &'a str)>,
}

#[derive(Serialize)]
struct Hotspot<'a> {
    name: &'a str,
    kind: &'a str,
    file: &'a str,
    lines: [u32; 2],
    shader: &'a str,
    shader_lines: [u32; 2],
    saved: Interval,
}

fn interval(percent: Percent) -> Interval {
    [percent.value, percent.low, percent.high]
}

/// By program.
pub fn all(report: &Report) -> BTreeMap<&str, Explanation<'_>> {
    report.explained.programs.iter().map(|row| (&*row.program, of(report, row))).collect()
}

fn of<'a>(report: &'a Report, row: &'a ExplainRow) -> Explanation<'a> {
    let experiments: Vec<_> =
        report.explained.experiments.iter().filter(|other| other.program == row.program).collect();
    let hotspots = || report.explained.hotspots.iter().filter(|other| other.program == row.program);
    let is_compute = report.programs.iter().any(|other| other.program == row.program && other.kind == Kind::Compute);

    let gains = gains(&experiments, &Vec::from_iter(hotspots()));
    let shares = PARTS.into_iter().zip(shares(&experiments, is_compute));
    let hotspots = hotspots().map(|row| Hotspot {
        name: &row.name,
        kind: &row.kind,
        file: &row.file,
        lines: [row.line, row.end_line],
        shader: &row.shader,
        shader_lines: [row.shader_line, row.shader_end_line],
        saved: [row.saved_pct, row.low_pct, row.high_pct],
    });
    let made = experiments.iter().filter(|row| !row.note.starts_with(SKIPPED));
    Explanation {
        limit: &row.limit,
        shares: shares.filter_map(|(name, share)| Some((name, interval(share?)))).collect(),
        hotspots: hotspots.collect(),
        gains: gains.lines().map(|line| line.trim().to_owned()).collect(),
        experiments: made
            .map(|row| (row.name(), row.base_ms, row.variant_ms, row.change().map(interval), row.pairs, &*row.note))
            .collect(),
        skipped: experiments.iter().filter_map(|row| Some((row.name(), row.note.strip_prefix(SKIPPED)?))).collect(),
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::analysis::explained::Explained;
    use crate::report::folder::Folder;
    use crate::report::load::read_if_present;

    /// `tests/views/detail.rs` shows that same file in a browser.
    #[test]
    fn the_rows_become_what_the_page_reads() {
        let folder = Folder::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/explained"));
        let explained = Explained {
            tries: Vec::new(),
            programs: read_if_present(&folder).unwrap(),
            experiments: read_if_present(&folder).unwrap(),
            hotspots: read_if_present(&folder).unwrap(),
        };
        let truth: serde_json::Value = serde_json::from_slice(&folder.read("page.json", 1).unwrap()).unwrap();
        assert_eq!(serde_json::to_value(all(&Report { explained, ..Report::default() })).unwrap(), truth);
    }
}
