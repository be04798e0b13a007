//! The findings of `fips explain`, for the terminal.

use std::fmt::Write;

use fips_shim::wire::Kind;

use crate::analysis::explained::{ESTIMATE, ExperimentRow, HotspotRow, PARTS, Percent, SKIPPED, TRY, WITHOUT, shares};
use crate::analysis::rows::{ProgramRow, Report};
use crate::shader::file_name;
use crate::ui::figures::{figure, signed};
use crate::ui::paint::{BOLD, Paint};
use crate::ui::table::aligned;
use crate::ui::text::{fit, printable};

const MAX_HOTSPOTS: usize = 8;
const MAX_SKIPPED_NAMES: usize = 3;
/// Of the frame. A hotspot that gains less gets no sentence about it.
const MIN_GAIN_PCT: f64 = 3.0;
/// Noise that could hide more than this is worth a word.
const SMALL_SHARE_PCT: f64 = 10.0;

pub fn all(report: &Report, paint: Paint) -> String {
    let program = |id: &String| report.programs.iter().find(|program| program.program == *id);
    let explained = report.explained.programs.iter().filter_map(|row| program(&row.program));
    let mut out: String = explained.map(|program| of_program(report, program, paint)).collect();
    if report.explained.hotspots.iter().any(|row| row.file == row.shader) {
        let knows_files = report.programs.iter().any(|program| !program.files.is_empty());
        out += "\nLines in shaders/ are those of the report's copies. ";
        out += if knows_files {
            "No file of yours has them.\n"
        } else {
            "With --source DIR they are those of your own files.\n"
        };
    }
    out
}

/// Empty if it was not explained.
pub fn of_program(report: &Report, program: &ProgramRow, paint: Paint) -> String {
    let explained = &report.explained;
    let Some(row) = explained.programs.iter().find(|row| row.program == program.program) else { return String::new() };
    let experiments: Vec<_> = explained.experiments.iter().filter(|other| other.program == row.program).collect();

    let mut out = format!("\n{}   {} ms", paint.with(BOLD, &fit(&program.label, 60)), figure(program.gpu_ms_per_frame));
    if let Some((ms, frame)) = program.gpu_ms_per_frame.zip(report.run.frame_ms).filter(|(_, frame)| frame.mean > 0.0) {
        let _ = write!(out, ", {:.0}% of the frame", 100.0 * ms / frame.mean);
    }
    if !row.limit.is_empty() {
        let _ = write!(out, "; limited by {}", paint.with(BOLD, &printable(&row.limit.replace('-', " "))));
    }
    out.push('\n');
    let parts = PARTS.iter().zip(shares(&experiments, program.kind == Kind::Compute));
    let parts: Vec<_> = parts.filter_map(|(name, share)| Some(format!("{name} {}", part(share?)))).collect();
    if !parts.is_empty() {
        let _ = writeln!(out, "  {}", parts.join(", "));
    }

    let hotspots: Vec<_> = explained.hotspots.iter().filter(|other| other.program == row.program).collect();
    let rows: Vec<_> = hotspots.iter().take(MAX_HOTSPOTS).map(|row| hotspot(row)).collect();
    aligned(&["", "", ""], &rows).iter().skip(1).for_each(|line| _ = writeln!(out, "    {line}"));
    out + &gains(&experiments, &hotspots) + &skipped(&experiments)
}

/// What the frame rate would gain, and what the user's own file does, in indented lines.
pub fn gains(experiments: &[&ExperimentRow], hotspots: &[&HotspotRow]) -> String {
    let named = |name: &str| experiments.iter().copied().find(|row| row.experiment == name);
    let of_hotspot = |hotspot: &&HotspotRow| {
        let article = if hotspot.kind == "loop" { "the " } else { "" };
        let row = named(&hotspot.experiment).filter(|row| row.frame_change_pct.is_some_and(|pct| -pct >= MIN_GAIN_PCT));
        frame_gain(row?, &format!("Without {article}{}", fit(&hotspot.name, 40)))
    };
    let whole = named(WITHOUT).and_then(|row| frame_gain(row, "Without this program"));
    let tries = Vec::from_iter(experiments.iter().filter(|row| row.experiment == TRY));
    let name = |row: &ExperimentRow| if tries.len() > 1 { fit(&row.file, 60) } else { "your file".to_owned() };
    let top = hotspots.first().and_then(of_hotspot);
    whole.into_iter().chain(top).chain(tries.iter().map(|row| tried(row, &name(row)))).collect()
}

fn part(share: Percent) -> String {
    match share.value {
        0.0 if share.high < SMALL_SHARE_PCT => "none".to_owned(),
        0.0 => format!("none seen (up to {:.0}%)", share.high),
        value => format!("{value:.0}% ({:.0} to {:.0})", share.low, share.high),
    }
}

fn hotspot(row: &HotspotRow) -> Vec<String> {
    let file = if row.file == row.shader { &row.file } else { file_name(&row.file) };
    let end = if row.end_line > row.line { format!("-{}", row.end_line) } else { String::new() };
    let saved = Percent { value: row.saved_pct, low: row.low_pct, high: row.high_pct };
    vec![fit(&row.name, 40), format!("{}:{}{end}", fit(file, 48), row.line), part(saved)]
}

fn frame_gain(row: &ExperimentRow, condition: &str) -> Option<String> {
    let (base, change) = row.frame_base_ms.zip(row.frame_change())?;
    let decimals = usize::from(1e3 / base < 30.0);
    let [now, then, least, most] = [0.0, change.value, change.high, change.low]
        .map(|pct| format!("{:.decimals$}", 1e3 / (base * (1.0 + pct / 100.0).max(1e-3))));
    let mark = if row.frame_source == ESTIMATE { ", by estimate" } else { "" };
    let outcome = match () {
        () if least == most && change.is_noise() => format!("the game would stay at {now} fps"),
        () if change.is_noise() => format!("the frame rate shows no gain: {now} fps now, and {least} to {most} then"),
        // It may be the whole frame, so nothing says how fast the rest would run.
        () if change.high <= -100.0 => "nothing of the frame's time would be left".to_owned(),
        () if change.low <= -100.0 => format!("the game would run at {least} fps or more instead of {now}"),
        () => format!("the game would run at {then} fps ({least} to {most}) instead of {now}"),
    };
    Some(format!("  {condition} {outcome}{mark}.\n"))
}

fn tried(row: &ExperimentRow, file: &str) -> String {
    let Some(change) = row.change() else { return String::new() };
    let interval = format!("{} to {}", signed(change.low), signed(change.high));
    let mut out = if change.is_noise() {
        format!("  With {file} its time shows no change ({interval}).\n")
    } else {
        let [base, variant] = [row.base_ms, row.variant_ms].map(figure);
        format!("  With {file} it takes {variant} ms instead of {base}: {} ({interval}).\n", signed(change.value))
    };
    out.extend(frame_gain(row, "With it"));
    out + &match (row.pixels_changed_pct, row.mean_difference_pct.zip(row.max_difference_pct)) {
        (Some(0.0), _) => "  Its pixels are the same.\n".to_owned(),
        (Some(changed), Some((mean, max))) => format!(
            "  {changed:.1}% of its pixels change. Over all of them, the mean difference is {mean:.1}% of full brightness, and the largest {max:.0}%.\n"
        ),
        _ => "  Its pixels could not be compared.\n".to_owned(),
    }
}

/// One line for each reason.
fn skipped(experiments: &[&ExperimentRow]) -> String {
    let mut reasons: Vec<(&str, Vec<&str>)> = Vec::new();
    for (name, reason) in experiments.iter().filter_map(|row| Some((row.name(), row.note.strip_prefix(SKIPPED)?))) {
        match reasons.iter_mut().find(|known| known.0 == reason) {
            Some(known) => known.1.push(name),
            None => reasons.push((reason, vec![name])),
        }
    }
    let line = |(reason, names): (&str, Vec<&str>)| {
        let (shown, rest) = names.split_at(names.len().min(MAX_SKIPPED_NAMES));
        let shown: Vec<_> = shown.iter().map(|name| fit(name.split(" at ").next().unwrap_or(name), 32)).collect();
        let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
        format!("  skipped {}{more}: {}\n", shown.join(", "), fit(reason, 160))
    };
    reasons.into_iter().map(line).collect()
}
