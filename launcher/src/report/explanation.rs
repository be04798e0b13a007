//! The findings of `fips explain`, for the terminal.

use std::fmt::Write;
use std::path::Path;

use fips_shim::wire::Kind;

use super::words;
use crate::analysis::explained::{
    ESTIMATE, ExperimentRow, FLAT, FREE_TEXTURES, HotspotRow, NO_PIXELS, PARTS, Percent, SKIPPED, TRY, TryRow, WITHOUT,
    shares,
};
use crate::analysis::rows::{ProgramRow, Report};
use crate::analysis::studied::Studied;
use crate::shader::file_name;
use crate::ui::figures::{figure, signed};
use crate::ui::paint::{BOLD, Paint};
use crate::ui::table::aligned;
use crate::ui::text::{fit, printable, shell_word};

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

pub fn heading(report: &Report, program: &ProgramRow, paint: Paint) -> String {
    let studied = Studied::of(report);
    let program = &ProgramRow { gpu_ms_per_frame: studied.ms(program), ..program.clone() };
    let (time, error) = words::time(program);
    let error = error.map(|error| format!(" {error}")).unwrap_or_default();
    let mut out = format!("{}   {time} ms{error}", paint.with(BOLD, &fit(&program.label, 60)));
    out.extend(studied.phase.map(|phase| format!(" in phase {}", phase.phase)));
    let known = program.gpu_ms_per_frame.filter(|_| program.error_pct.is_none_or(|error| error < 100.0));
    if let Some((ms, frame_ms)) = known.zip(studied.frame_ms()).filter(|(_, frame_ms)| *frame_ms > 0.0) {
        let _ = write!(out, ", {:.0}% of the frame", 100.0 * ms / frame_ms);
    }
    out
}

/// Empty if it was not explained.
pub fn of_program(report: &Report, program: &ProgramRow, paint: Paint) -> String {
    let explained = &report.explained;
    let Some(row) = explained.programs.iter().find(|row| row.program == program.program) else { return String::new() };
    let experiments: Vec<_> = explained.experiments.iter().filter(|other| other.program == row.program).collect();

    let mut out = format!("\n{}", heading(report, program, paint));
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

/// While the experiments go on: the first figure that is known of a program, and its first hotspot.
pub fn early_answers(report: &Report) -> [Option<String>; 2] {
    let sentence = |label: &str, saved: &str, what: &str| {
        format!("so far, \"{}\" spends {saved} of its time {what}", fit(label, 60))
    };
    let whole = |row: &ExperimentRow| {
        let what = match &*row.experiment {
            FLAT => "in its fragment shader",
            NO_PIXELS => "on pixels",
            FREE_TEXTURES => "on texture reads",
            _ => None?,
        };
        let saved = Percent::exactly(0.0).minus(row.change()?).as_share();
        Some(sentence(
            &row.label,
            &if saved.value > 0.0 { part(saved) } else { format!("at most {:.0}%", saved.high) },
            what,
        ))
    };
    let site = |row: &HotspotRow| {
        let cells = hotspot(row);
        sentence(&row.label, &cells[2], &format!("in {}, at {}", cells[0], cells[1]))
    };
    [report.explained.experiments.iter().find_map(whole), report.explained.hotspots.first().map(site)]
}

/// What the frame rate would gain, and what the user's own file does, in indented lines.
pub fn gains(experiments: &[&ExperimentRow], hotspots: &[&HotspotRow]) -> String {
    let named = |name: &str| experiments.iter().copied().find(|row| row.experiment == name);
    let of_hotspot = |hotspot: &&HotspotRow| {
        let article = if ["loop", "branch"].contains(&&*hotspot.kind) { "the " } else { "" };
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
    let mark = if row.frame_source == ESTIMATE { ", by estimate" } else { "" };
    Some(format!("  {condition} {}{mark}.\n", frame_rate(base, change)))
}

/// What becomes of the frame rate when a frame of `base` milliseconds changes by that much.
pub fn frame_rate(base: f64, change: Percent) -> String {
    let decimals = usize::from(1e3 / base < 30.0);
    let [now, then, least, most] = [0.0, change.value, change.high, change.low]
        .map(|pct| format!("{:.decimals$}", 1e3 / (base * (1.0 + pct / 100.0).max(1e-3))));
    match () {
        () if least == most && change.is_noise() => format!("the game would stay at {now} fps"),
        () if change.is_noise() => format!("the frame rate shows no gain: {now} fps now, and {least} to {most} then"),
        // It may be the whole frame, so nothing says how fast the rest would run.
        () if change.high <= -100.0 => "nothing of the frame's time would be left".to_owned(),
        () if change.low <= -100.0 => format!("the game would run at {least} fps or more instead of {now}"),
        () => format!("the game would run at {then} fps ({least} to {most}) instead of {now}"),
    }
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

/// What `--watch` says when it is ready.
pub fn watching(files: usize, report: &Report, folder: &Path) -> String {
    let (plural, tries) = (if files == 1 { "" } else { "s" }, folder.join(TryRow::FILE));
    let known = report.programs.iter().filter(|program| !program.files.is_empty()).count();
    let all = report.programs.iter().filter(|program| !program.shaders.is_empty()).count();
    format!(
        "fips: watching {files} file{plural}, from which {known} of the game's {all} programs so far are made. Save one to \
         try it; the answers also go to {}",
        shell_word(&tries.to_string_lossy())
    )
}

/// The answer to a save.
pub fn saved(row: &TryRow) -> String {
    let program = row.label.as_ref().map(|label| format!(" in \"{}\"", fit(label, 60))).unwrap_or_default();
    let head = format!("fips: {}{program}:", fit(&row.file, 80));
    let Some(result) = &row.result else {
        let lines = row.error.iter().flat_map(|error| error.lines()).filter(|line| !line.trim().is_empty());
        return format!("{head} {}", Vec::from_iter(lines.map(printable)).join("\n  "));
    };
    let change = Percent { value: result.change_pct, low: result.low_pct, high: result.high_pct };
    let [base, variant] = [result.base_ms, result.variant_ms].map(|ms| figure(Some(ms)));
    let time = if change.is_noise() { "no change".to_owned() } else { signed(change.value) };
    let ms = if change.is_noise() { format!("at {base} ms") } else { format!("{variant} ms instead of {base}") };
    let pixels = match result.pixels_changed_pct.zip(result.max_difference_pct) {
        Some((0.0, _)) => "the pixels are the same".to_owned(),
        Some((changed, max)) => format!("{changed:.1}% of its pixels change, by up to {max:.0}% of full brightness"),
        None => "the pixels could not be compared".to_owned(),
    };
    format!("{head} {time} ({} to {}), {ms}; {pixels}", signed(change.low), signed(change.high))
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
