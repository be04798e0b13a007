//! The page's lane and table of GPU memory.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::analysis::rows::{MemoryRow, Resources};
use crate::analysis::{Analysis, MemorySeries};
use crate::report::functions::place;
use crate::report::memory;

/// By each of their peak and their uploads.
const MAX_ROWS: usize = 48;
const MAX_FINDINGS: usize = 6;

/// For each cell in which something changed: its index, the count and bytes at its end, its peak and its uploads.
type Points = Vec<[u64; 5]>;

#[derive(Serialize)]
pub struct Memory {
    line: String,
    findings: Vec<String>,
    /// The first frame of each, and the last.
    cells: Vec<[u64; 2]>,
    total: Points,
    /// Each with what it is, and the function that made it.
    rows: Vec<(String, String, Points)>,
    rows_left_out: usize,
}

pub fn of(Analysis { report, memory: history, .. }: &Analysis) -> Option<Memory> {
    let (figures, rows) = (report.run.memory.as_ref()?, &report.memory);
    let points = |series: &MemorySeries| {
        let cell = |start: usize| history.cells.partition_point(|cell| cell.0 < start) as u64;
        series.points.iter().map(|it| [cell(it.start), it.count, it.bytes, it.peak, it.uploaded]).collect()
    };
    let most = |figure: fn(&MemoryRow) -> Option<f64>| {
        let mut order = Vec::from_iter(0..rows.len());
        order.sort_by(|&a, &b| figure(&rows[b]).unwrap_or(0.0).total_cmp(&figure(&rows[a]).unwrap_or(0.0)));
        order.into_iter().take(MAX_ROWS)
    };
    let shown =
        BTreeSet::from_iter(most(|row| Some(row.peak_bytes as f64)).chain(most(|row| row.upload_bytes_per_frame)));
    let row = |&at: &usize| {
        let what = memory::resources(&Resources::of(&[&rows[at]]), None) + memory::remark(&rows[at]);
        (what, place(&rows[at].place()), points(&history.rows[at]))
    };
    Some(Memory {
        line: memory::line(figures),
        findings: memory::findings(figures, MAX_FINDINGS),
        cells: history.cells.iter().map(|cell| cell.1).collect(),
        total: points(&history.total),
        rows: shown.iter().map(row).collect(),
        rows_left_out: rows.len() - shown.len(),
    })
}
