//! The outcome, and the sentences that give it.

use super::options::Metric;
use super::result::{Change, Comparison, Figure, Interval, Limit, Outcome, Subject, Verdict, WallTime, word};
use super::wall::FUNCTION;
use crate::ui::figures::{figure, signed};

/// The rows have the rest.
const MAX_NAMED: usize = 5;
const UNMEASURED: &str = "Unclear: a side has no time of the fixed workload, so nothing tells a change in every program \
    from one in the machine. fips times it after each run on OpenGL or Vulkan; profile that side again.";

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
        Subject::Hitches => return hitches(row),
        Subject::Memory => return super::memory::finding(row),
        _ => row.title(),
    };
    let Some(change) = row.change else { return format!("{name} {}", row.remark) };
    let measured = row.measured_pct().unwrap_or(change.pct);
    let place = row.part.map(|part| format!(" {}", part.place())).unwrap_or_default();
    match row.figure {
        Figure::Time if (measured - change.pct).abs() > 5.0 => {
            let (size, way) = (measured.abs(), if measured < 0.0 { "faster" } else { "slower" });
            format!(
                "{name} is {size:.1}% {way}{place}, or {} without the drift ({})",
                signed(change.pct),
                interval(change)
            )
        }
        Figure::Time => format!("{name} is {:.1}% slower ({}){place}", change.pct, interval(change)),
        count => {
            let [base, new] = [row.base, row.new].map(figure);
            format!("{name} has {:.1}% more {}, {new} against {base}", change.pct, word(count).replace('_', " "))
        }
    }
}

fn hitches(row: &Change) -> String {
    let [base, new] = [row.base, row.new].map(figure);
    let cause = if row.program.is_empty() {
        format!("with the cause \"{}\"", row.label)
    } else {
        format!("in {}", row.title())
    };
    match row.figure {
        Figure::Hitches => format!("a run has {new} hitches {cause}, against {base}"),
        _ => format!("a hitch {cause} adds {new} ms to its frame, against {base}"),
    }
}

/// What a pass has looked at. `chosen` are the names of `--program`.
pub fn nothing_among(chosen: &[String]) -> String {
    match chosen {
        [] => "nothing".to_owned(),
        names => format!("only {} was judged, and nothing there", names.join(", ")),
    }
}

pub fn excess(limit: &Limit) -> String {
    format!("{} has {} {}, and its limit is {}", limit.title(), limit.figure, figure(Some(limit.value)), limit.limit)
}

pub fn some_of(start: &str, findings: Vec<String>) -> impl Iterator<Item = String> {
    let rest = (findings.len() > MAX_NAMED).then(|| format!("{start}: {} more.", findings.len() - MAX_NAMED));
    findings.into_iter().take(MAX_NAMED).map(move |finding| format!("{start}: {finding}.")).chain(rest)
}

/// `max_drift_pct` is the drift that the runs cannot rule out.
pub fn sentences(comparison: &Comparison, chosen: &[String], max_drift_pct: f64) -> Vec<String> {
    let Comparison { rows, budgets, threshold_pct, .. } = comparison;
    let with = |verdict: Verdict| -> Vec<&Change> {
        let mut found: Vec<&Change> = rows.iter().filter(|row| row.gates() && row.verdict == verdict).collect();
        // The frame follows from its programs, so they say more.
        found.sort_by_key(|row| {
            (row.subject != Subject::Drift, row.subject == Subject::Frame, row.subject == Subject::Phase)
        });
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
    let is_unmeasured = drift.first().is_some_and(|row| row.change.is_none());
    if is_unmeasured && comparison.outcome == Outcome::Unclear {
        sentences.push(UNMEASURED.to_owned());
    }
    if drift.len() > usize::from(is_unmeasured) || !unclear.is_empty() || comparison.outcome == Outcome::Unclear {
        sentences.push(match (comparison.metric, max_drift_pct > 0.0) {
            (Metric::Work, _) => "Make the game play the same each time, and count every frame with --every 1.".into(),
            (Metric::Time, false) => "More runs would settle it, or --metric work.".into(),
            (Metric::Time, true) => {
                "Repeated runs of both in alternation would settle it (`fips regress`), or --metric work.".into()
            }
        });
    }
    let growth = growth(&comparison.wall);
    if comparison.outcome == Outcome::Pass {
        if comparison.base.is_some() {
            let what = if comparison.metric == Metric::Time { "to be slower" } else { "to do more work" };
            let start = if growth.is_some() { "No regression in GPU time" } else { "No regression" };
            sentences
                .push(format!("{start}: {} was found {what} by more than {threshold_pct}%.", nothing_among(chosen)));
        }
        if !budgets.is_empty() {
            sentences.push(format!("Within budget: {0} of {0} limits hold.", budgets.len()));
        }
    }
    sentences.extend(growth);
    sentences.extend(comparison.wall.iter().filter(|row| row.figure == FUNCTION).map(|row| {
        let [base, new] = [row.base, row.new].map(|ms| figure(Some(ms)));
        format!("The CPU's time grew most in {}, from {base} to {new} ms a frame.", row.label)
    }));
    sentences
}

fn growth(wall: &[WallTime]) -> Option<String> {
    let span = |row: &WallTime| format!("from {} to {} ms", figure(Some(row.base)), figure(Some(row.new)));
    let (frame, cpu) = (wall.first()?, wall.iter().find(|row| row.figure == "cpu_ms" && row.grew));
    let size = match frame.new / frame.base {
        times @ 2.0.. if times.is_finite() => format!("{times:.1} times as long"),
        _ => frame.measured_pct.map(signed).unwrap_or_default(),
    };
    let start = format!("The frame's wall time grew {} ({size})", span(frame));
    let ending =
        "That fails nothing, since other work on the machine has the same effect; a budget can limit frame_ms.";
    match (frame.grew, cpu) {
        (true, Some(cpu)) => Some(format!("{start}, and the CPU's share of it {}. {ending}", span(cpu))),
        (true, None) => Some(format!("{start}.")),
        (false, cpu) => Some(format!("The CPU's share of the frame grew {}. {ending}", span(cpu?))),
    }
}
