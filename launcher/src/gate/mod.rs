//! `fips compare`, `regress`, `history` and `budget`: did a change make a shader slower, and which one?
#![forbid(unsafe_code)]

mod align;
mod budget;
mod checks;
mod compiled;
mod ending;
pub mod format;
mod history;
mod hitches;
mod input;
mod judge;
mod matching;
mod memory;
pub mod new_budget;
mod options;
mod regress;
pub mod result;
mod source;
mod summary;
#[cfg(test)]
mod tests;
mod time;
mod wall;
mod work;
mod workload;

use std::collections::HashSet;
use std::path::PathBuf;

use self::budget::Budget;
pub use self::history::{HistoryArgs, history};
use self::input::Side;
use self::matching::Pair;
pub use self::new_budget::{BudgetArgs, budget};
use self::options::{Gate, Metric, Output};
pub use self::regress::{RegressArgs, regress};
use self::result::{CANNOT_COMPARE, Change, Comparison, Figure, Subject, Verdict};
use crate::shader::spirv::decompiler_note;
use crate::ui::error::{Error, Result};
use crate::ui::text;

#[derive(Debug, clap::Args)]
#[command(after_help = "Exits 0 for no regression, 1 for a regression, and 2 for input that cannot be compared.")]
pub struct Args {
    /// A report folder, a folder of repeated runs, or a programs.csv
    base: PathBuf,
    /// The same, after the change. Without it, BASE is only checked against --budget
    #[arg(required_unless_present = "budget")]
    new: Option<PathBuf>,
    #[command(flatten)]
    gate: Gate,
    #[command(flatten)]
    output: Output,
}

/// Returns the exit status.
pub fn run(args: Args) -> Result<u8> {
    let run = || {
        let budget = args.gate.budget.as_deref().map(Budget::load).transpose()?;
        let first = Side::load(&args.base)?;
        let comparison = match &args.new {
            Some(new) => compare(Some(&first), &Side::load(new)?, budget.as_ref(), &args.gate, 1),
            None => compare(None, &first, budget.as_ref(), &args.gate, 1),
        };
        deliver(&comparison?, &args.gate, &args.output)
    };
    run().map_err(|error| error.with_status(CANNOT_COMPARE))
}

/// `looks` is how often the caller may ask as runs are added. Each look is another chance of a false alarm.
fn compare(base: Option<&Side>, new: &Side, budget: Option<&Budget>, gate: &Gate, looks: usize) -> Result<Comparison> {
    // Close to Pocock's bound for up to 50 looks.
    let alpha = (1.0 - gate.confidence / 100.0) / (1.0 + 1.8 * (looks as f64).ln());
    let pairs = matching::pairs(base.unwrap_or(new), new);
    let (mut rows, mut wall, mut notes, mut cells) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    ending::is_whole(new, None)?;
    checks::has_frames(new)?;
    if let Some(base) = base {
        notes = checks::comparable(base, new, &pairs, gate)?;
        notes.extend(compiled::notes([base, new], &pairs, &gate.programs));
        let sides = [base, new];
        if gate.metric == Metric::Time {
            cells = align::cells(sides, &pairs);
            notes.extend(align::note(sides, &cells));
            (rows, wall) = (time::rows(sides, &pairs, &cells, gate, alpha), wall::rows(sides, gate.threshold));
        } else {
            rows = work::rows(sides, &pairs, gate.threshold, alpha)?;
            // After the frame's rows.
            let at = rows.iter().take_while(|row| row.subject == Subject::Frame).count();
            rows.splice(at..at, memory::rows(sides, gate.threshold));
        }
    }
    notes.extend(matching::note_on_comments(&pairs));
    notes.extend(checks::oddities(new));
    notes.dedup();
    let mut edits = matching::edits(&pairs);
    notes.extend(decompiler_note());
    if let Some(chosen) = chosen_ids(&pairs, &gate.programs)? {
        rows.retain(|row| {
            row.subject == Subject::Drift && row.verdict != Verdict::Regression || chosen.contains(&row.program)
        });
        edits.retain(|edit| chosen.contains(&edit.program));
    }
    let budgets = budget.map(|budget| budget.check(new, &pairs)).transpose()?.unwrap_or_default();
    let mut comparison = Comparison {
        outcome: summary::outcome(&rows, &budgets),
        summary: Vec::new(),
        metric: gate.metric,
        threshold_pct: gate.threshold,
        confidence_pct: gate.confidence,
        warm_up_pct: base.filter(|_| !cells.is_empty()).map(|base| {
            gate.warm_up
                .unwrap_or((100.0 * time::warm_up([base, new], &cells, gate) as f64 / cells.len() as f64).floor())
        }),
        base: base.map(Side::describe),
        new: new.describe(),
        rows,
        wall,
        edits,
        budgets,
        notes,
    };
    comparison.notes.extend(blind_spots(&comparison, new));
    let max_drift_pct = base.map_or(0.0, |base| time::max_drift_pct([base, new], gate));
    comparison.summary = summary::sentences(&comparison, &gate.programs, max_drift_pct);
    Ok(comparison)
}

/// The programs that `--program` names, or `None` for all.
fn chosen_ids(pairs: &[Pair], names: &[String]) -> Result<Option<HashSet<String>>> {
    if let Some(name) = names.iter().find(|name| !pairs.iter().any(|pair| pair.is_named(name))) {
        let rows = pairs.iter().flat_map(|pair| pair.base.iter().chain(&pair.new)).map(|program| program.row);
        let hint = budget::suggestion(name, rows.flat_map(|row| [row.label.as_str(), &row.program]));
        return Err(Error::new(format!("no program has the id or label \"{name}\""), hint));
    }
    let chosen = pairs.iter().filter(|pair| names.iter().any(|name| pair.is_named(name)));
    Ok((!names.is_empty()).then(|| chosen.flat_map(Pair::ids).filter(|id| !id.is_empty()).map(str::to_owned).collect()))
}

/// What the result does not show, and a reader might think that it does.
fn blind_spots(comparison: &Comparison, new: &Side) -> Vec<String> {
    let Comparison { rows, edits, budgets, metric, .. } = comparison;
    let any = |test: fn(&Change) -> bool| rows.iter().any(test);
    let (is_time, is_work) = (*metric == Metric::Time && !rows.is_empty(), *metric == Metric::Work && !rows.is_empty());
    let has_invocations = any(|row| row.figure == Figure::Invocations);
    let has_first_frames = new
        .runs
        .iter()
        .filter_map(|run| run.info.as_ref())
        .any(|info| info.skipped_frames == 0 && info.loading.is_none());
    [
        (
            is_time && !any(|row| row.subject == Subject::Drift && row.change.is_some()),
            "no unchanged program or fixed workload shows the machine's drift, so it is in the intervals",
        ),
        (
            any(|row| row.verdict == Verdict::Unknown),
            "a program that has too little time on a side could not be judged",
        ),
        (is_work && !has_invocations, "only calls were compared, because a side has no invocations"),
        (
            is_work && has_invocations && new.runs.iter().any(|run| run.is_sampled()),
            "invocations are estimated from some frames; --every 1 counts them in all",
        ),
        (is_work && !edits.is_empty(), "an edited shader can cost more for the same work; --metric time shows that"),
        (
            has_first_frames && budgets.iter().any(|limit| limit.exceeded && limit.figure.contains("ms")),
            "a budget counts the first frames too, with their loading; `fips run --skip N` leaves them out",
        ),
    ]
    .into_iter()
    .filter_map(|(holds, note)| holds.then_some(note))
    .map(str::to_owned)
    .collect()
}

/// Prints and writes the result, and returns the exit status.
fn deliver(comparison: &Comparison, gate: &Gate, output: &Output) -> Result<u8> {
    text::print(&format::render(output.format, comparison, output.all, gate.strict));
    for (format, path) in &output.write {
        let text = format::render(*format, comparison, output.all, gate.strict);
        std::fs::write(path, text).map_err(|error| Error::io("write", path, &error))?;
    }
    Ok(comparison.outcome.status(gate.strict))
}
