//! A program's shaders as they are shown: the slowest stage first, each line with its place in the game's own files.

use std::fmt::Write;

use fips_shim::wire::Stage;

use super::naming::driver;
use crate::analysis::rows::{LineRow, ProgramRow, Report, StageRow};
use crate::shader::spirv::Reading;
use crate::shader::{LineRun, Listing, ShaderFile, Show};
use crate::ui::text::printable;

/// Where no stage has a time, the last one is the likeliest to be slow.
pub fn rank(stage: Option<Stage>, stages: &[&StageRow]) -> impl Ord + use<> {
    let covers =
        |row: &&&StageRow| Some(row.stage) == stage || row.stage == Stage::PreRaster && stage < Some(Stage::PreRaster);
    let time = stages.iter().find(covers).and_then(|row| row.gpu_ms_per_frame).unwrap_or(0.0);
    std::cmp::Reverse(((time * 1e6) as u64, stage))
}

/// What `--source` found, and beyond that what the text itself says.
pub fn stretches<'a>(found: impl Iterator<Item = &'a LineRow>, stated: &[LineRun]) -> Vec<LineRun> {
    let stretch = |row: &LineRow| LineRun {
        line: row.line as usize,
        lines: row.lines as usize,
        file: row.file.clone(),
        file_line: row.file_line as usize,
    };
    let mut found: Vec<LineRun> = found.map(stretch).collect();
    let end = found.last().map_or(0, |last| last.line + last.lines);
    found.extend(stated.iter().filter(|stated| stated.line >= end).cloned());
    found
}

/// With `is_whole`, nothing is folded.
pub fn code(report: &Report, program: &ProgramRow, mut files: Vec<ShaderFile>, is_whole: bool) -> String {
    let stages: Vec<&StageRow> = report.stages.iter().filter(|row| row.program == program.program).collect();
    files.sort_by_key(|file| rank(file.stage(), &stages));
    let (mut out, mut has_folds) = (String::new(), false);
    for file in files {
        let _ = write!(out, "\n{}", printable(&file.name));
        let Some(mut listing) = Listing::of(&file, driver(&report.run, program), Reading::Decompiled) else {
            out.push('\n');
            continue;
        };
        if is_whole {
            listing.lines.iter_mut().for_each(|line| line.1 = Show::Line);
            listing.note = None;
        }
        let (shown, all) = (listing.lines.iter().filter(|line| line.1 == Show::Line).count(), listing.lines.len());
        has_folds |= shown < all;
        let _ = writeln!(out, "{}", if shown < all { format!(": {shown} live lines of {all}") } else { String::new() });
        if let Some(note) = &listing.note {
            let _ = writeln!(out, "{}", printable(note));
        }
        out +=
            &lines(&listing, &stretches(report.lines.iter().filter(|row| row.shader == file.name), &listing.stretches));
    }
    if has_folds {
        out += "\n⋮ follows code that is switched off or never called, or a long comment. --raw shows it all.\n";
    }
    out
}

fn lines(listing: &Listing, stretches: &[LineRun]) -> String {
    let (mut out, mut last_file, mut is_after_fold) = (String::new(), None, false);
    for (number, (text, show)) in (1..).zip(&listing.lines) {
        if *show != Show::Line {
            is_after_fold |= *show == Show::Fold;
            continue;
        }
        let stretch = stretches[..stretches.partition_point(|stretch| stretch.line <= number)].last();
        let stretch = stretch.filter(|stretch| number - stretch.line < stretch.lines);
        if let Some(file) = stretch.map(|stretch| &stretch.file).filter(|&file| last_file.replace(file) != Some(file)) {
            let _ = writeln!(out, "       {}:", printable(file));
        }
        let own = stretch.map(|stretch| (stretch.file_line + number - stretch.line).to_string()).unwrap_or_default();
        let own = if stretches.is_empty() { own } else { format!(" {own:>5}") };
        let fold = if std::mem::take(&mut is_after_fold) { '⋮' } else { ' ' };
        let _ = writeln!(out, "{number:5}{own}{fold} {}", printable(&text.replace('\t', "    ")));
    }
    out
}
