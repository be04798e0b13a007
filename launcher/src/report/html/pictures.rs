//! What each program draws, embedded so that the page stays one file.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Figure, short};
use crate::analysis::rows::{ProgramRow, Report};
use crate::report::folder::Folder;
use crate::report::load::read_picture;

/// By program: its PNG file in base 64, and the percentage of its target that it changed.
pub fn read<'a>(report: &'a Report, folder: &Folder) -> BTreeMap<&'a str, (String, Figure)> {
    let picture = |row: &'a ProgramRow| {
        let changed = row.pixels_changed_pct?;
        let bytes = read_picture(folder, &row.program)?;
        Some((&*row.program, (BASE64_STANDARD.encode(bytes), short(Some(changed)))))
    };
    report.programs.iter().filter_map(picture).collect()
}
