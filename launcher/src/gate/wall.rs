//! The frame's wall time, and the CPU's share of it. A game can get much slower with no change in GPU time.

use std::collections::BTreeMap;
use std::path::Path;

use super::input::Side;
use super::result::WallTime;
use crate::analysis::rows::{FunctionRow, RunInfo};
use crate::stats::median;

pub const FUNCTION: &str = "self_ms_per_frame";

fn frame_ms(run: &RunInfo) -> Option<f64> {
    Some(run.frame_ms?.mean)
}

/// What is left of a frame without the GPU's work, or without the wait to present if that is longer.
fn cpu_ms(run: &RunInfo) -> Option<f64> {
    Some((frame_ms(run)? - run.gpu_busy_ms?.max(run.present_ms.unwrap_or(0.0))).max(0.0))
}

pub fn rows(sides: [&Side; 2], threshold_pct: f64) -> Vec<WallTime> {
    let levels = |figure: fn(&RunInfo) -> Option<f64>| {
        let [base, new] = sides.map(|side| side.median(|run| figure(run.info.as_ref()?)));
        base.zip(new)
    };
    let Some((base_frame, _)) = levels(frame_ms) else { return Vec::new() };
    let row = |figure, label: &str, (base, new): (f64, f64)| WallTime {
        figure,
        label: label.to_owned(),
        base,
        new,
        measured_pct: Some(100.0 * (new / base - 1.0)).filter(|pct| pct.is_finite()),
        grew: 100.0 * (new - base) > threshold_pct * base_frame,
    };
    let frame = levels(frame_ms).map(|levels| row("frame_ms", "wall time", levels));
    let cpu = levels(cpu_ms).map(|levels| row("cpu_ms", "CPU's share", levels));
    let function = most_grown(sides).map(|(name, levels)| row(FUNCTION, &name, levels)).filter(|row| row.grew);
    frame.into_iter().chain(cpu).chain(function).collect()
}

/// The function whose own time grew most, with its place, and that time on each side.
fn most_grown(sides: [&Side; 2]) -> Option<(String, (f64, f64))> {
    let mut times: BTreeMap<&str, ([Vec<f64>; 2], &FunctionRow)> = BTreeMap::new();
    for (side, runs) in sides.iter().map(|side| &side.runs).enumerate() {
        for (at, run) in runs.iter().enumerate() {
            // A run that was not sampled does not say that a function took no time.
            run.functions.first()?;
            for row in &run.functions {
                let entry =
                    times.entry(&row.function).or_insert_with(|| (sides.map(|side| vec![0.0; side.runs.len()]), row));
                (entry.0[side][at], entry.1) = (entry.0[side][at] + row.self_ms_per_frame, row);
            }
        }
    }
    let levels = times.into_values().map(|(times, row)| (times.map(|runs| median(runs).unwrap_or(0.0)), row));
    let ([base, new], row) = levels.max_by(|(a, _), (b, _)| (a[1] - a[0]).total_cmp(&(b[1] - b[0])))?;
    let file = Path::new(&row.file).file_name().unwrap_or_default().to_string_lossy();
    let place = row.line.map(|line| format!(" ({file}:{line})")).unwrap_or_default();
    Some((format!("{}{place}", row.function), (base, new)))
}
