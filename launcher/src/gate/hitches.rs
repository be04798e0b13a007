//! More hitches of one cause, or longer ones.

use std::collections::BTreeMap;

use statrs::distribution::{Binomial, DiscreteCDF};

use super::align::{Cell, blocks};
use super::input::Side;
use super::judge::{Alphas, Judge, PASSING_DRIFT_PCT, REPEATED, Test};
use super::matching::Pair;
use super::result::{Change, Figure, Subject, Verdict, word};
use crate::analysis::rows::HitchRow;
use crate::stats::median;
use crate::stats::robust::{Estimate, level, log_of_percent};

/// What the game itself did. Other work on the machine can make any other cause, which is a wait.
const OWN_CAUSES: [&str; 4] = ["compile", "upload", "cpu", "sleep"];

/// What each hitch added to its frame, by side and run.
type Losses = [Vec<Vec<f64>>; 2];

/// By cause, and for the GPU's, by the index of the pair that is blamed. Only the frames that are compared count.
fn groups(sides: [&Side; 2], pairs: &[Pair], cells: &[Cell]) -> BTreeMap<(String, Option<usize>), Losses> {
    let mut groups = BTreeMap::new();
    for side in [0, 1] {
        let indices = BTreeMap::from_iter(pairs.iter().map(|pair| pair.ids()[side]).zip(0..));
        for (at, run) in sides[side].runs.iter().enumerate() {
            let is_compared = |hitch: &&HitchRow| {
                let block = blocks(run).partition_point(|block| block.end_frame <= hitch.frame);
                let cell = cells.partition_point(|cell| cell.blocks[side][at].end <= block);
                hitch.idle == 0
                    && cells.get(cell).map_or(cells.is_empty(), |cell| cell.blocks[side][at].contains(&block))
            };
            for hitch in run.hitches.iter().filter(is_compared) {
                // On a crowded machine, most of a compile is a wait for a core.
                let cause = if hitch.compile_ms > Some(0.0) { "compile".to_owned() } else { word(hitch.cause) };
                let pair = indices
                    .get(hitch.program.as_str())
                    .copied()
                    .filter(|_| cause == "gpu" && !hitch.program.is_empty());
                let losses: &mut Losses =
                    groups.entry((cause, pair)).or_insert_with(|| sides.map(|side| vec![Vec::new(); side.runs.len()]));
                losses[side][at].push(hitch.ms - hitch.usual_ms);
            }
        }
    }
    groups
}

/// Empty unless every run looked for hitches.
pub fn rows(
    sides: [&Side; 2],
    pairs: &[Pair],
    cells: &[Cell],
    judge: Judge,
    max_drift_pct: f64,
    alpha: f64,
) -> Vec<Change> {
    if sides.iter().flat_map(|side| &side.runs).any(|run| run.phases.is_empty()) {
        return Vec::new();
    }
    let groups = groups(sides, pairs, cells);
    let count = |losses: &Losses, side: usize| median(losses[side].iter().map(|run| run.len() as f64)).unwrap_or(0.0);
    let is_own = |cause: &str| OWN_CAUSES.contains(&cause);
    let waits: f64 = groups.iter().filter(|((cause, _), _)| !is_own(cause)).map(|(_, losses)| count(losses, 1)).sum();
    let runs = sides[0].runs.len().min(sides[1].runs.len()) as f64;
    let shared_alpha = Alphas::new(alpha, 0, groups.len()).other;
    let mut rows = Vec::new();
    for ((cause, pair), losses) in &groups {
        let (pair, [base, new]) = (pair.map(|pair| &pairs[pair]), [0, 1].map(|side| count(losses, side)));
        let program = pair.and_then(|pair| Some(pair.new?.row));
        // The machine's hitches fall on a program in proportion to its time, so the others show how many it gets.
        let odds = program.and_then(|row| row.gpu_pct).map(|pct| pct / (100.0 - pct).max(1.0));
        let expected = match cause.as_str() {
            // A compile that the base had too may have been quick only because it was cached.
            "compile" => base.max(sides[0].median(|run| run.compiles_in_play()).unwrap_or(0.0)),
            _ if is_own(cause) => base,
            _ => base + (waits - new + 1.0) * odds.unwrap_or(1.0),
        };
        let can_tell = is_own(cause) || odds.is_some() || max_drift_pct == 0.0 && cause != "scheduler";
        let [found, expected] = [new, expected].map(|count| (count * runs).round() as u64);
        let chance = Binomial::new(0.5, found + expected).map_or(1.0, |even| even.cdf(expected));
        let verdict = match 100.0 * (new - base) > judge.threshold_pct * base {
            true if chance < shared_alpha && can_tell => Verdict::Regression,
            true if chance < alpha && cause != "scheduler" => Verdict::Unclear,
            _ => Verdict::Ok,
        };
        let row = Change {
            program: program.map(|row| row.program.clone()).unwrap_or_default(),
            ..Change::of(Subject::Hitches, cause, Figure::Hitches)
        };
        let row = Change { label: program.map_or(cause.clone(), |row| row.label.clone()), ..row };
        let settled = verdict != Verdict::Unclear || !can_tell;
        if is_own(cause) || verdict != Verdict::Ok {
            rows.push(Change { base: Some(base), new: Some(new), verdict, settled, ..row.clone() });
        }
        let [base, new] = losses.each_ref().map(|runs| runs.concat());
        let is_judged = is_own(cause) && base.len().min(new.len()) >= REPEATED;
        if let Some(estimate) = Estimate::of_runs(&base, &new).filter(|_| is_judged) {
            let row = Change { figure: Figure::HitchLength, base: Some(level(&base)), new: Some(level(&new)), ..row };
            // No control shows how fast the CPU was.
            let slack = log_of_percent(max_drift_pct.min(PASSING_DRIFT_PCT));
            rows.push(judge.change(row, Estimate { slack, ..estimate }, Test::at(shared_alpha)));
        }
    }
    rows
}
