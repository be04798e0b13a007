//! `fips budget`: writes a budget file from a run.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::budget::{MAX_LIMITS, is_time, reader};
use super::format::csv::write;
use super::input::{SavedRun, Side};
use super::judge::FLOOR_SHARE;
use super::options::percent;
use super::result::CANNOT_COMPARE;
use super::{checks, ending};
use crate::ui::error::{Error, Result};
use crate::ui::text::{guard_formula, print, printable};

/// A program with less of the frame is left to the frame's limit. Its time is noisy, and a later run may not draw it.
const MIN_SHARE: f64 = 0.005;
const FIGURES: [&str; 11] = [
    "gpu_ms_per_frame",
    "calls_per_frame",
    "invocations_per_frame",
    "gpu_pct",
    "p95_ms",
    "frame_ms",
    "hitches",
    "compiles_in_play",
    "peak_memory_bytes",
    "memory_growth_bytes_per_frame",
    "upload_bytes_per_frame",
];

#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  fips budget before > budget.csv
  fips compare after --budget budget.csv")]
pub struct BudgetArgs {
    /// A report folder, a folder of repeated runs, or a programs.csv
    #[arg(value_name = "DIR")]
    run: PathBuf,
    /// How far above the run's own figures the limits lie, in percent
    #[arg(long, value_name = "PCT", default_value = "20", value_parser = percent)]
    headroom: f64,
    /// What to limit. Times suit only the machine that made the run; counts and gpu_pct suit any
    #[arg(long, value_name = "FIGURE,...", value_delimiter = ',', value_parser = FIGURES, default_value = "gpu_ms_per_frame,calls_per_frame")]
    figures: Vec<String>,
}

/// Returns the exit status.
pub fn budget(args: &BudgetArgs) -> Result<u8> {
    let text = Side::load(&args.run).and_then(|side| render(&side, args.headroom, &args.figures));
    print(&text.map_err(|error| error.with_status(CANNOT_COMPARE))?);
    Ok(0)
}

pub(super) fn render(side: &Side, headroom_pct: f64, figures: &[String]) -> Result<String> {
    ending::is_whole(side, None)?;
    checks::has_frames(side)?;
    let figures: Vec<&str> = FIGURES.into_iter().filter(|figure| figures.iter().any(|asked| asked == figure)).collect();
    if figures.iter().any(|figure| is_time(figure)) {
        checks::has_times(side)?;
    }
    let value = |target: &str, figure: &str, id: &str| {
        let read = reader(target, figure)?;
        side.median(|run: &SavedRun| read(run, id))
    };
    let frame_ms = value("frame", "gpu_ms_per_frame", "").unwrap_or(0.0);
    let limit = |figure: &str, value: f64| {
        let least = if is_time(figure) { value + FLOOR_SHARE * frame_ms * headroom_pct.min(1.0) } else { value };
        round_up(least.max(value * (1.0 + headroom_pct / 100.0)))
    };
    let row = |target: &str, name: &str, figure: &str, value: f64, note: &str| {
        [target, &guard_formula(name), figure, &limit(figure, value), note].map(str::to_owned).into()
    };
    let mut rows: Vec<Vec<String>> =
        figures.iter().filter_map(|figure| Some(row("frame", "", figure, value("frame", figure, "")?, ""))).collect();

    // A limit holds for each program that answers to its name, so the most costly of them sets it.
    let programs = side.programs();
    let mut by_name: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for row in programs.iter().map(|program| program.row) {
        [&row.key, &row.label, &row.program]
            .into_iter()
            .for_each(|name| by_name.entry(name).or_default().push(&row.program));
    }
    for program in programs.iter().map(|program| program.row) {
        let name =
            [&program.key, program.label.as_str(), &program.program].into_iter().find(|name| !["", "*"].contains(name));
        let matters = program.gpu_ms_per_frame.is_none_or(|ms| ms > 0.0 && ms >= MIN_SHARE * frame_ms);
        let Some((name, ids)) = name.filter(|_| matters).and_then(|name| by_name.remove_entry(name)) else { continue };
        let note = if program.label == name { String::new() } else { format!("for {}", printable(&program.label)) };
        for figure in &figures {
            let most = ids.iter().filter_map(|id| value("program", figure, id)).reduce(f64::max);
            rows.extend(most.map(|most| row("program", name, figure, most, &note)));
        }
    }
    if rows.is_empty() {
        let cause = format!("{} does not have {}", side.path.display(), figures.join(" or "));
        return Err(Error::new(cause, "give a whole report folder, or other --figures"));
    }
    rows.truncate(MAX_LIMITS);
    let setup = side.contexts(|context| &context.renderer).into_iter().chain(side.contexts(|context| &context.clock));
    let setup = Some(Vec::from_iter(setup).join(" with the clock ")).filter(|setup| !setup.is_empty());
    let about = format!("{headroom_pct}% above a run{}", setup.map(|setup| format!(" on {setup}")).unwrap_or_default());
    // A spreadsheet would split the comment at these.
    let about = printable(&about).replace([',', ';', '"', '|'], "");
    Ok(write(&format!("target,name,figure,limit,note\n# {about}\n"), rows.into_iter()))
}

/// To three digits.
fn round_up(value: f64) -> String {
    let decimals = (2.0 - value.log10().floor()).clamp(0.0, 9.0);
    let scale = 10f64.powf(decimals);
    // Rounding must not lift a limit that has three digits already.
    ((value * scale * (1.0 - 1e-13)).ceil() / scale).to_string()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_limit_is_never_below_its_figure_nor_a_percent_above(log in -6.0..12.0f64) {
            let (value, limit) = (10f64.powf(log), super::round_up(10f64.powf(log)).parse::<f64>().unwrap());
            prop_assert!(limit * (1.0 + 1e-12) >= value && limit <= value * 1.01, "{limit} for {value}");
        }
    }
}
