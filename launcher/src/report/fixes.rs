//! The findings of `fips optimize`, in words.

use std::fmt::Write;

use super::explanation::{frame_rate, heading};
use super::words::is_software;
use crate::analysis::optimized::{AttemptRow, FixRow, Outcome, SetRow, Sight};
use crate::analysis::rows::Report;
use crate::shader::fixes::Promise;
use crate::ui::paint::Paint;
use crate::ui::text::{fit, printable, shell_word};

const MAX_WORDS: usize = 150;

pub fn all(report: &Report, paint: Paint) -> String {
    let (found, mut out) = (&report.optimized, String::new());
    for attempts in found.attempts.chunk_by(|a, b| a.program == b.program) {
        let Some(program) = report.programs.iter().find(|row| row.program == attempts[0].program) else { continue };
        let _ = writeln!(out, "\n{}", heading(report, program, paint));
        for fix in found.fixes.iter().filter(|fix| fix.program == program.program) {
            let words = [fit(&fix.fix, MAX_WORDS)].into_iter().chain(sight(fix));
            let (change, words) = (change(fix), Vec::from_iter(words).join("; "));
            let patch = if fix.patch.is_empty() { "(advice)".into() } else { printable(&fix.patch) };
            let _ = writeln!(out, "  {change:<16} {:<11}  {words}   {patch}", fix.kind.name());
        }
        out.extend(rest(attempts).map(|text| format!("  {text}\n")));
    }
    let conclusions = conclusions(report);
    out + &String::from_iter(conclusions.iter().map(|line| format!("\n{line}")))
        + if conclusions.is_empty() { "" } else { "\n" }
}

pub fn change(fix: &FixRow) -> String {
    format!("{:.0}% ({:.0} to {:.0})", fix.change_pct, -fix.high_pct, -fix.low_pct)
}

/// `None` where its kind says it all.
pub fn sight(fix: &FixRow) -> Option<String> {
    let place = if fix.on_screen == Some(0) { " in the image that it draws" } else { "" };
    match fix.sight {
        None => Some("what it stores was not compared".into()),
        Some(Sight::Same) => {
            let frames = fix.frames_compared.filter(|_| fix.kind != Promise::Exact)?;
            Some(format!("the same pixels in {frames} frames"))
        }
        Some(Sight::HardToSee) => Some(format!("hard to see{place}")),
        Some(Sight::Visible) => Some(format!("visible{place}")),
    }
}

/// What became of one program's other fixes.
pub fn rest(attempts: &[AttemptRow]) -> Option<String> {
    let count = |outcomes: &[Outcome]| attempts.iter().filter(|row| outcomes.contains(&row.outcome)).count();
    let counts = [
        (count(&[Outcome::NoGain, Outcome::NotConfirmed]), "showed no gain"),
        (count(&[Outcome::PictureChanged]), "changed the picture too much"),
        (count(&[Outcome::ValueChanged]), "rested on a value that changed"),
    ];
    let fixes = |count: usize| format!("{count} fix{}", if count == 1 { "" } else { "es" });
    let mut parts =
        Vec::from_iter(counts.iter().filter(|it| it.0 > 0).map(|(count, what)| format!("{} {what}", fixes(*count))));
    if let Some(first) = attempts.iter().find(|row| row.outcome == Outcome::Skipped) {
        let what = if first.fix.is_empty() { String::new() } else { format!(" {}", fixes(count(&[Outcome::Skipped]))) };
        parts.push(format!("skipped{what}: {}", fit(&first.note, MAX_WORDS)));
    }
    parts.extend((count(&[Outcome::NoneFits]) > 0).then(|| "no known fix fits its code".to_owned()));
    let is_fruitless = count(&[Outcome::Confirmed]) == 0 && count(&[Outcome::Skipped]) < attempts.len();
    (!parts.is_empty()).then(|| format!("{}{}", if is_fruitless { "nothing found: " } else { "" }, parts.join("; ")))
}

fn together(set: &SetRow, fixes: &[FixRow]) -> String {
    let numbers = Vec::from_iter(set.fixes.split_whitespace());
    let is_every = |is_it: &dyn Fn(&FixRow) -> bool| fixes.iter().filter(|fix| is_it(fix)).count() == numbers.len();
    let which = match &numbers[..] {
        _ if set.kind == Promise::Exact && numbers.len() > 1 && is_every(&|fix| fix.kind == Promise::Exact) => {
            "the exact fixes".into()
        }
        _ if numbers.len() > 1 && is_every(&|_| true) => "all of these".into(),
        [first @ .., last] if !first.is_empty() => format!("fixes {} and {}", fit(&first.join(", "), 80), fit(last, 8)),
        _ => format!("fix {}", fit(&set.fixes, 8)),
    };
    let visible = if set.sight == Some(Sight::Visible) { " The change is visible." } else { "" };
    let patches = if numbers.len() > 1 && !set.patches.is_empty() {
        format!("   {}", fit(&set.patches, 80))
    } else {
        String::new()
    };
    match set.frame_base_ms.zip(set.frame_change()) {
        Some((base, change)) if change.is_noise() => {
            format!("With {which} {}, by estimate.{visible}{patches}", frame_rate(base, change))
        }
        Some((base, change)) => {
            format!(
                "With {which} {}, by estimate: {:.0}% less time in a frame.{visible}{patches}",
                frame_rate(base, change),
                -change.value
            )
        }
        None => format!("The frame rate with {which} is not known: {}.{visible}{patches}", fit(&set.note, MAX_WORDS)),
    }
}

/// The sentences about all programs.
pub fn conclusions(report: &Report) -> Vec<String> {
    let found = &report.optimized;
    let mut lines = Vec::from_iter(found.sets.iter().map(|set| together(set, &found.fixes)));
    let patched = || found.fixes.iter().filter(|fix| !fix.patch.is_empty());
    if let Some(fix) = patched().find(|fix| !fix.folder.is_empty()) {
        lines.push(format!("Apply a patch with `patch -p1` in {}.", shell_word(&printable(&fix.folder))));
    }
    let mut saved = Vec::from_iter(patched().filter(|fix| fix.folder.is_empty()).map(|fix| fix.number.to_string()));
    if !saved.is_empty() {
        saved.truncate(20);
        let which = if saved.len() == patched().count() {
            "The patches".to_owned()
        } else {
            format!("Patches {}", saved.join(", "))
        };
        let knows_files = report.programs.iter().any(|program| !program.files.is_empty());
        let why = if knows_files {
            "No file of yours has those lines, or other programs need them"
        } else {
            "With --source DIR they are for your own files"
        };
        lines.push(format!("{which} change the report's copies of the code. {why}."));
    }
    if found.fixes.is_empty() && found.has_answer(|_| true) {
        lines.push("Nothing found. `fips explain` shows where the time goes.".into());
    } else if !found.fixes.is_empty()
        && report.run.contexts.iter().any(|context| context.calls > 0 && is_software(context))
    {
        lines.push("This is a software renderer, so a GPU's gain may differ.".into());
    }
    lines
}
