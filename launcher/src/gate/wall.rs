//! The frame's wall time, and the CPU's share of it. A game can get much slower with no change in GPU time.

use super::input::Side;
use super::result::WallTime;
use crate::analysis::rows::RunInfo;

fn frame_ms(run: &RunInfo) -> Option<f64> {
    Some(run.frame_ms?.mean)
}

/// What is left of a frame without the GPU's work, or without the wait to present if that is longer.
fn cpu_ms(run: &RunInfo) -> Option<f64> {
    Some((frame_ms(run)? - run.gpu_busy_ms?.max(run.present_ms.unwrap_or(0.0))).max(0.0))
}

/// Whether the GPU now waits for the CPU twice as long as it did, and for longer than it works.
pub fn has_longer_pauses(sides: [&Side; 2]) -> bool {
    let level = |side: &Side, figure: fn(&RunInfo) -> Option<f64>| side.median(|run| figure(run.info.as_ref()?));
    match [level(sides[0], cpu_ms), level(sides[1], cpu_ms), level(sides[1], |run| run.gpu_busy_ms)] {
        [Some(before), Some(now), Some(busy)] => now > busy.max(2.0 * before),
        _ => false,
    }
}

pub fn rows(sides: [&Side; 2], threshold_pct: f64) -> Vec<WallTime> {
    let levels = |figure: fn(&RunInfo) -> Option<f64>| {
        let [base, new] = sides.map(|side| side.median(|run| figure(run.info.as_ref()?)));
        base.zip(new)
    };
    let Some((base_frame, _)) = levels(frame_ms) else { return Vec::new() };
    let row = |figure, label, (base, new): (f64, f64)| WallTime {
        figure,
        label,
        base,
        new,
        measured_pct: Some(100.0 * (new / base - 1.0)).filter(|pct| pct.is_finite()),
        grew: 100.0 * (new - base) > threshold_pct * base_frame,
    };
    let frame = levels(frame_ms).map(|levels| row("frame_ms", "wall time", levels));
    frame.into_iter().chain(levels(cpu_ms).map(|levels| row("cpu_ms", "CPU's share", levels))).collect()
}
