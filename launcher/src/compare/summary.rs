//! The outcome, and the sentences that give it.

use super::options::Metric;
use super::result::{Change, Comparison, Figure, Interval, Limit, Outcome, Subject, Verdict, word};
use crate::ui::figures::{figure, signed};

/// The rows have the rest.
const MAX_NAMED: usize = 5;

pub fn interval(change: Interval) -> String {
    format!("{} to {}", signed(change.low_pct), signed(change.high_pct))
}

pub fn outcome(rows: &[Change], budgets: &[Limit]) -> Outcome {
    let any = |verdict: Verdict| rows.iter().any(|row| row.gates() && row.verdict == verdict);
    if any(Verdict::Regression) || budgets.iter().any(|limit| limit.exceeded) {
        Outcome::Regression
    } else if any(Verdict::Unclear) {
        Outcome::Unclear
    } else {
        Outcome::Pass
    }
}

/// What happened to one row.
pub fn finding(row: &Change) -> String {
    let name = match row.subject {
        Subject::Drift => "everything".to_owned(),
        Subject::Frame => format!("the {}", row.title()),
        _ => row.title(),
    };
    let Some(change) = row.change else { return format!("{name} {}", row.remark) };
    match row.figure {
        Figure::Time => format!("{name} is {:.1}% slower ({})", change.pct, interval(change)),
        count => {
            let [base, new] = [row.base, row.new].map(figure);
            format!("{name} has {:.1}% more {}, {new} against {base}", change.pct, word(count).replace('_', " "))
        }
    }
}

pub fn excess(limit: &Limit) -> String {
    format!("{} has {} {}, and its limit is {}", limit.title(), limit.figure, figure(Some(limit.value)), limit.limit)
}

fn some_of(start: &str, findings: Vec<String>) -> impl Iterator<Item = String> {
    let rest = (findings.len() > MAX_NAMED).then(|| format!("{start}: {} more.", findings.len() - MAX_NAMED));
    findings.into_iter().take(MAX_NAMED).map(move |finding| format!("{start}: {finding}.")).chain(rest)
}

/// `max_drift_pct` is the drift that the runs cannot rule out.
pub fn sentences(comparison: &Comparison, max_drift_pct: f64) -> Vec<String> {
    let Comparison { rows, budgets, threshold_pct, .. } = comparison;
    let with = |verdict: Verdict| -> Vec<&Change> {
        let mut found: Vec<&Change> = rows.iter().filter(|row| row.gates() && row.verdict == verdict).collect();
        // The frame follows from its programs, so they say more.
        found.sort_by_key(|row| (row.subject != Subject::Drift, row.subject == Subject::Frame));
        found
    };
    let findings = |rows: &[&Change]| rows.iter().map(|row| finding(row)).collect();
    let mut sentences: Vec<String> = some_of("Regression", findings(&with(Verdict::Regression))).collect();
    sentences.extend(some_of("Over budget", budgets.iter().filter(|limit| limit.exceeded).map(excess).collect()));

    let (drift, unclear): (Vec<&Change>, _) =
        with(Verdict::Unclear).into_iter().partition(|row| row.subject == Subject::Drift);
    sentences.extend(some_of("Unclear", findings(&unclear)));
    if let Some(change) = drift.first().and_then(|row| row.change) {
        sentences.push(format!(
            "Unclear: everything is {:.1}% slower. That may be the machine, or a change that slows every program alike.",
            change.pct
        ));
    }
    if !drift.is_empty() || !unclear.is_empty() {
        sentences.push(match (comparison.metric, max_drift_pct > 0.0) {
            (Metric::Work, _) => "Make the game play the same each time, and count every frame with --every 1.".into(),
            (Metric::Time, false) => "More runs would settle it, or --metric work.".into(),
            (Metric::Time, true) => {
                "Repeated runs of both in alternation would settle it (`fips regress`), or --metric work.".into()
            }
        });
    }
    if comparison.outcome == Outcome::Pass {
        if comparison.base.is_some() {
            let what = if comparison.metric == Metric::Time { "to be slower" } else { "to do more work" };
            sentences.push(format!("No regression: nothing was found {what} by more than {threshold_pct}%."));
        }
        if !budgets.is_empty() {
            sentences.push(format!("Within budget: {0} of {0} limits hold.", budgets.len()));
        }
    }
    sentences
}
