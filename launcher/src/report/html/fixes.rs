//! The findings of `fips optimize`, for `fixes.js`. The sentences are those of the terminal.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;

use crate::analysis::optimized::{FixRow, picture_names};
use crate::analysis::rows::Report;
use crate::report::fixes::{change, conclusions, rest, sight};
use crate::report::folder::Folder;

const FILE_MIB: u64 = 4;
/// `optimize` confirms fewer, but a report may come from anyone.
const MAX_FIXES: usize = 128;

#[derive(Serialize)]
pub struct Fixes<'a> {
    fixes: Vec<Fix<'a>>,
    /// For each program with more to say: its id, and what became of its other fixes.
    rest: Vec<(&'a str, String)>,
    conclusions: Vec<String>,
}

#[derive(Serialize)]
struct Fix<'a> {
    change: String,
    sight: Option<String>,
    diff: Option<String>,
    /// PNG files in base 64: before, after and the difference.
    pictures: Option<Vec<String>>,
    number: u32,
    program: &'a str,
    words: &'a str,
    kind: &'a str,
    note: &'a str,
    patch: &'a str,
    frame: Option<f64>,
    flip: Option<f64>,
    difference: Option<f64>,
    frames: Option<u64>,
}

pub fn all<'a>(report: &'a Report, folder: &Folder) -> Option<Fixes<'a>> {
    let found = Some(&report.optimized).filter(|found| !found.attempts.is_empty())?;
    let read = |name: &str| folder.read(name, FILE_MIB).ok();
    let fix = |row: &'a FixRow| Fix {
        change: change(row),
        sight: sight(row),
        diff: read(&row.patch).map(|patch| String::from_utf8_lossy(&patch).replace('\r', "")),
        pictures: picture_names(row.number).iter().map(|name| Some(BASE64_STANDARD.encode(read(name)?))).collect(),
        number: row.number,
        program: &row.program,
        words: &row.fix,
        kind: row.kind.name(),
        note: &row.note,
        patch: &row.patch,
        frame: row.frame_change_pct,
        flip: row.flip,
        difference: row.max_difference_pct,
        frames: row.frames_compared,
    };
    let programs = found.attempts.chunk_by(|a, b| a.program == b.program);
    Some(Fixes {
        fixes: found.fixes.iter().take(MAX_FIXES).map(fix).collect(),
        rest: programs.filter_map(|attempts| Some((&*attempts[0].program, rest(attempts)?))).collect(),
        conclusions: conclusions(report),
    })
}
