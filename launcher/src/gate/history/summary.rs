//! The sentences that give a history's outcome.

use super::result::{History, Run, Step, Trend};
use crate::gate::result::{Outcome, Subject, Verdict};
use crate::gate::summary::{interval, nothing_among, some_of};
use crate::ui::figures::signed;

/// The rows have the rest.
const MAX_STEPS: usize = 3;

pub fn step(step: &Step, runs: &[Run]) -> String {
    format!("{} at {}", signed(step.change_pct), runs[step.run].name)
}

/// Its largest steps, in the order of their runs.
pub fn steps(row: &Trend, runs: &[Run], all: bool) -> String {
    let mut shown: Vec<&Step> = row.steps.iter().collect();
    shown.sort_by(|a, b| b.change_pct.abs().total_cmp(&a.change_pct.abs()));
    shown.truncate(if all { usize::MAX } else { MAX_STEPS });
    shown.sort_by_key(|step| step.run);
    let rest = (shown.len() < row.steps.len()).then(|| format!("and {} more", row.steps.len() - shown.len()));
    shown.iter().map(|shown| step(shown, runs)).chain(rest).collect::<Vec<_>>().join(", ")
}

pub fn finding(row: &Trend, runs: &[Run]) -> String {
    let name = match (row.creep.subject, row.creep.change) {
        (Subject::Drift, Some(_)) => "everything".to_owned(),
        (Subject::Drift, None) => "the machine's speed".to_owned(),
        (Subject::Frame, _) => "the frame".to_owned(),
        _ => row.creep.title(),
    };
    let first = &runs[row.ms.iter().position(Option::is_some).unwrap_or(0)].name;
    let Some(change) = row.creep.change else {
        let since = if row.creep.base.is_none() && row.creep.new.is_some() {
            format!(", since {first}")
        } else {
            String::new()
        };
        return format!("{name} {}{since}", row.creep.remark);
    };
    let how = match row.trend_pct_per_run {
        _ if !row.steps.is_empty() => format!("; it stepped {}", steps(row, runs, false)),
        Some(trend) if row.creep.subject != Subject::Drift => {
            format!("; it crept up by {trend:.2}% a run, with no single step")
        }
        _ => String::new(),
    };
    let pct = if change.pct > 0.0 { change.pct } else { row.creep.measured_pct().unwrap_or(change.pct) };
    format!("{name} is {pct:.1}% slower than at {first} ({}){how}", interval(change))
}

pub fn sentences(history: &History, chosen: &[String]) -> Vec<String> {
    let History { rows, runs, left_out, threshold_pct, .. } = history;
    let with = |verdict: Verdict| {
        let mut found: Vec<&Trend> = rows.iter().filter(|row| row.creep.verdict == verdict).collect();
        found.sort_by_key(|row| row.creep.subject == Subject::Frame);
        let memory = history.memory.iter().filter(|row| row.change.verdict == verdict);
        memory.map(|row| super::memory::sentence(row, runs)).chain(found.iter().map(|row| finding(row, runs))).collect()
    };
    let mut sentences: Vec<String> = some_of("Regression", with(Verdict::Regression)).collect();
    if let Some(latest) = left_out.last().filter(|_| history.latest.is_none()) {
        sentences
            .push(format!("Unclear: the latest run, {}, was left out, so the latest state is not known.", latest.path));
    }
    if runs.len() == 1 {
        sentences.push("Unclear: there is one run so far, and nothing to set it beside.".to_owned());
    }
    let unclear: Vec<String> = some_of("Unclear", with(Verdict::Unclear)).collect();
    let advice = "More runs would settle it, or `fips regress` on the two versions.";
    sentences.extend(unclear.iter().cloned().chain((!unclear.is_empty()).then(|| advice.to_owned())));
    if history.outcome == Outcome::Pass {
        let (first, last) = (&runs[0].name, &runs[runs.len() - 1].name);
        sentences.push(format!(
            "No regression: at {last}, {} was found to be more than {threshold_pct}% slower than at {first}.",
            nothing_among(chosen)
        ));
    }
    sentences
}
