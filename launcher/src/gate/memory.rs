//! Peak memory, its growth and uploads. Bytes do not depend on the machine, so they need no interval.

use std::collections::BTreeMap;

use super::input::{SavedRun, Side};
use super::result::{Change, Figure, Interval, Subject, Verdict};
use crate::analysis::rows::{Memory, MemoryRow, Resources};
use crate::report::memory::{maker, resources};
use crate::stats::median;
use crate::ui::figures::bytes;

struct Kind {
    figure: Figure,
    label: &'static str,
    /// The smallest change that counts, however little there was before.
    floor: f64,
    of_run: fn(&Memory) -> Option<f64>,
    of_row: fn(&MemoryRow) -> Option<f64>,
}

/// The floors are a small texture, what leaks 1 MiB in a minute at 60 Hz, and a page.
const KINDS: [Kind; 3] = [
    Kind {
        figure: Figure::PeakMemory,
        label: "peak memory",
        floor: 1_048_576.0,
        of_run: |memory| Some(memory.peak_bytes as f64),
        of_row: |row| Some(row.peak_bytes as f64),
    },
    Kind {
        figure: Figure::MemoryGrowth,
        label: "memory growth",
        floor: 256.0,
        of_run: |memory| memory.growth_bytes_per_frame,
        of_row: |row| row.growth_bytes_per_frame,
    },
    Kind {
        figure: Figure::Uploads,
        label: "uploads",
        floor: 4_096.0,
        of_run: |memory| memory.usual_upload_bytes_per_frame,
        of_row: |row| row.upload_bytes_per_frame,
    },
];

/// Each run's, or `None` unless all have it.
fn values(runs: &[&SavedRun], kind: &Kind) -> Option<Vec<f64>> {
    runs.iter().map(|run| (kind.of_run)(run.memory()?).filter(|value| (0.0..1e18).contains(value))).collect()
}

/// One for each figure that both sides have. Runs that differ among themselves as much leave a change unclear.
pub fn rows(sides: [&Side; 2], threshold_pct: f64) -> Vec<Change> {
    let runs = sides.map(|side| Vec::from_iter(&side.runs));
    let row = |kind: &Kind| {
        let [base, new] = [values(&runs[0], kind)?, values(&runs[1], kind)?];
        let [from, to] = [median(base.iter().copied())?, median(new.iter().copied())?];
        let exceeds = |low: f64, high: f64| high - low > kind.floor.max(low * threshold_pct / 100.0);
        let is_above = |low: &[f64], high: &[f64]| low.iter().all(|low| high.iter().all(|high| high > low));
        let verdict = match (exceeds(from, to), exceeds(to, from)) {
            (true, _) if is_above(&base, &new) => Verdict::Regression,
            (true, _) => Verdict::Unclear,
            (_, true) if is_above(&new, &base) => Verdict::Improvement,
            _ => Verdict::Ok,
        };
        let pcts = new.iter().flat_map(|new| base.iter().map(move |base| 100.0 * (new / base - 1.0)));
        let (low_pct, high_pct) = (pcts.clone().fold(f64::MAX, f64::min), pcts.fold(f64::MIN, f64::max));
        let change = Some(Interval { pct: 100.0 * (to / from - 1.0), low_pct, high_pct });
        Some(Change {
            base: Some(from),
            new: Some(to),
            change: change.filter(|_| base.iter().all(|&base| base > 0.0)),
            verdict,
            remark: exceeds(from, to)
                .then(|| grown(runs.each_ref().map(|runs| runs[0]), kind))
                .flatten()
                .unwrap_or_default(),
            settled: verdict != Verdict::Unclear,
            ..Change::of(Subject::Memory, kind.label, kind.figure)
        })
    };
    KINDS.iter().filter_map(row).collect()
}

/// The function whose resources added the most. Its line may have moved, and with no symbols, so may its name.
fn grown(runs: [&SavedRun; 2], kind: &Kind) -> Option<String> {
    let key = |row: &MemoryRow| (row.kind.clone(), row.function.split("+0x").next().unwrap_or_default().to_owned());
    let shape = |row: &MemoryRow| (key(row), row.label.clone(), row.format.clone(), row.size.clone());
    let (mut by_function, mut by_shape) = (BTreeMap::<_, f64>::new(), BTreeMap::<_, f64>::new());
    for (run, sign) in runs.into_iter().zip([-1.0, 1.0]) {
        for row in &run.resources {
            let amount = sign * (kind.of_row)(row).unwrap_or(0.0);
            *by_function.entry(key(row)).or_default() += amount;
            *by_shape.entry(shape(row)).or_default() += amount;
        }
    }
    let (most, _) = by_function.into_iter().filter(|(_, added)| *added > 0.0).max_by(|a, b| a.1.total_cmp(&b.1))?;
    let has_grown =
        |row: &&MemoryRow| key(row) == most && by_shape[&shape(row)] > 0.0 && (kind.of_row)(row) > Some(0.0);
    let mut rows = Vec::from_iter(runs[1].resources.iter().filter(has_grown));
    rows.sort_by(|a, b| by_shape[&shape(b)].total_cmp(&by_shape[&shape(a)]));
    let common = Resources::of(Some(&rows).filter(|rows| !rows.is_empty())?);
    Some(format!("most of all in {}{}", resources(&common, None), maker(&common)))
}

/// What happened to one of these rows.
pub fn finding(row: &Change) -> String {
    let [base, new] = [row.base, row.new].map(|value| bytes(value.unwrap_or(0.0)));
    let what = match row.figure {
        Figure::PeakMemory => format!("peak memory is {new}"),
        Figure::MemoryGrowth => format!("memory grows by {new} a frame"),
        _ => format!("{new} is uploaded in a frame"),
    };
    format!("{what}, against {base}{}{}", if row.remark.is_empty() { "" } else { "; " }, row.remark)
}
