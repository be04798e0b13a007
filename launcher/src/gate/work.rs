//! `--metric work`: calls and invocations.

use fips_shim::wire::Stage;

use super::input::{SavedRun, Side};
use super::judge::{FLOOR_SHARE, Judge, Test};
use super::matching::Pair;
use super::result::{Change, Figure, Subject, Verdict};
use crate::analysis::rows::PhaseKind;
use crate::stats::robust::{Estimate, level, mean};
use crate::ui::error::{Error, Result};

/// A program whose calls or invocations changed by more than this does other work.
pub const SAME_WORK: f64 = 0.05;
/// The error of a count is estimated from many frames.
const SAMPLING_FREEDOM: f64 = 30.0;
/// For a sampled run that does not give the error of its invocations.
const ASSUMED_ERROR_PCT: f64 = 10.0;

/// The variance of a count, which is 0 unless it was estimated from some of the frames.
fn variance(run: &SavedRun, id: &str, stage: Option<Stage>) -> Option<f64> {
    let Some(row) = stage.and_then(|stage| run.stage(id, stage)) else { return Some(0.0) };
    let error_pct = row.invocations_error_pct.unwrap_or(if run.is_sampled() { ASSUMED_ERROR_PCT } else { 0.0 });
    Some((row.invocations_per_frame? * error_pct / 196.0).powi(2))
}

/// Calls, or one stage's invocations. 0 for a program that did not run.
fn count(run: &SavedRun, id: &str, stage: Option<Stage>) -> Option<f64> {
    match stage {
        Some(stage) if run.programs.contains_key(id) => run.stage(id, stage)?.invocations_per_frame,
        Some(_) => Some(0.0),
        None => run.calls_per_frame(id),
    }
}

fn counted() -> impl Iterator<Item = Option<Stage>> {
    [None].into_iter().chain(Stage::ALL.iter().copied().map(Some))
}

fn figure(stage: Option<Stage>) -> Figure {
    if stage.is_some() { Figure::Invocations } else { Figure::Calls }
}

/// The count of a program that changed the most, if one did: what it counts, and new over base. What only
/// follows from a longer or shorter phase without it is no change.
pub fn other_work(pair: &Pair, sides: [&Side; 2]) -> Option<(String, f64)> {
    let active = |run: &SavedRun, id: &str| {
        let series = run.series.as_ref()?;
        let frames =
            series.blocks.iter().zip(series.times.get(id)?).map(|(block, &ms)| (block.frames as f64, ms > 0.0));
        Some(
            frames.clone().filter(|block| block.1).map(|block| block.0).sum::<f64>()
                / frames.map(|block| block.0).sum::<f64>(),
        )
    };
    let has_phases = sides
        .iter()
        .flat_map(|side| &side.runs)
        .any(|run| run.phases.iter().filter(|phase| phase.kind == PhaseKind::Play).count() > 1);
    let [base, new] = pair.values(sides, active);
    let more_often = base.zip(new).filter(|_| has_phases).map_or(1.0, |(base, new)| level(&new) / level(&base));
    let change = |stage: Option<Stage>| {
        let [base, new] = pair.values(sides, |run, id| count(run, id, stage));
        Some((stage, level(&new?) / level(&base?) / more_often))
            .filter(|(_, ratio)| ratio.is_normal() && ratio.ln().abs() > SAME_WORK)
    };
    let (stage, ratio) = counted().filter_map(change).min_by(|a, b| b.1.ln().abs().total_cmp(&a.1.ln().abs()))?;
    Some((stage.map_or("calls".into(), |stage| format!("{} invocations", stage.name())), ratio))
}

/// One count over a whole frame. It takes in only the programs for which both sides know it.
struct Total {
    runs: [Vec<f64>; 2],
    variances: [f64; 2],
    added: f64,
    removed: f64,
}

pub fn rows(sides: [&Side; 2], pairs: &[Pair], threshold_pct: f64, alpha: f64) -> Result<Vec<Change>> {
    if let Some(run) = sides.iter().flat_map(|side| &side.runs).find(|run| run.all_calls_per_frame().is_none()) {
        return Err(Error::new(
            format!("{} has no calls_per_frame, and does not say how many frames it has", run.folder.path().display()),
            "restore that column, or give the report's folder",
        ));
    }
    // A stage that a side never counted is unknown there, not 0.
    let is_counted = |stage: &Option<Stage>| {
        sides
            .iter()
            .flat_map(|side| &side.runs)
            .all(|run| run.programs.keys().any(|id| count(run, id, *stage).is_some()))
    };
    let mut totals: Vec<(Option<Stage>, Total)> = counted()
        .filter(is_counted)
        .map(|stage| {
            (
                stage,
                Total {
                    runs: sides.map(|side| vec![0.0; side.runs.len()]),
                    variances: [0.0; 2],
                    added: 0.0,
                    removed: 0.0,
                },
            )
        })
        .collect();
    let mut found = Vec::new();
    for pair in pairs {
        for (index, (stage, total)) in totals.iter_mut().enumerate() {
            let [Some(base), Some(new)] = pair.values(sides, |run, id| count(run, id, *stage)) else { continue };
            for (sum, count) in total.runs.iter_mut().flatten().zip(base.iter().chain(&new)) {
                *sum += count;
            }
            total.added += if level(&base) == 0.0 { level(&new) } else { 0.0 };
            total.removed += if level(&new) == 0.0 { level(&base) } else { 0.0 };
            let variances = pair
                .values(sides, |run, id| variance(run, id, *stage))
                .map(|runs| runs.map_or(0.0, |runs| mean(&runs)));
            total.variances = [0, 1].map(|side| total.variances[side] + variances[side]);
            found.push((pair.row(*stage, figure(*stage)), index, [base, new], variances));
        }
    }
    let frames = totals.iter().enumerate().map(|(index, (stage, total))| {
        (
            Change { stage: *stage, ..Change::of(Subject::Frame, "frame", figure(*stage)) },
            index,
            total.runs.clone(),
            total.variances,
        )
    });
    let alpha = alpha / (totals.len() + found.len()) as f64;
    let judge = |(row, index, [base, new], variances): (Change, usize, [Vec<f64>; 2], [f64; 2])| {
        let total = &totals[index].1;
        let frame = level(&total.runs[0]);
        let judge = Judge { threshold_pct, floor: FLOOR_SHARE * frame };
        let cost = level(&base).max(level(&new));
        let row = Change { base: Some(level(&base)), new: Some(level(&new)), ..row };
        let of_frame = |count: f64| 100.0 * count / frame.max(total.added / 1e3);
        let variance = |side: usize, runs: &[f64]| variances[side] / level(runs).powi(2) / runs.len() as f64;
        let error = (variance(0, &base) + variance(1, &new)).sqrt();
        // Calls are exact. They differ between runs only if the game does, and then the runs show it.
        match Estimate::of_runs(&base, &new) {
            Some(runs) if runs.error >= error => judge.change(row, runs, Test::at(alpha)),
            Some(runs) => judge.change(row, Estimate { error, freedom: SAMPLING_FREEDOM, ..runs }, Test::at(alpha)),
            None if cost > 0.0 => judge.one_sided(row, of_frame(cost), of_frame(total.added - total.removed)),
            None => Change { verdict: Verdict::Ok, ..row },
        }
    };
    Ok(frames.chain(found).map(judge).collect())
}
