//! Reads one CSV file, as fips wrote it or as a spreadsheet saved it again.
//!
//! A file gives the rows that the original would, or an error that names the line. Nothing ambiguous is guessed.

mod cell;
mod layout;
mod number;
#[cfg(test)]
mod tests;

use std::path::Path;

use csv::StringRecord;
use serde::de::value::MapDeserializer;

use self::cell::{Cell, CellError};
use self::layout::Layout;
use self::number::{Mark, Marks};
use super::folder::{Folder, read_given};
use crate::analysis::rows::{ProgramRow, Row};
use crate::ui::error::{Error, Result};
use crate::ui::text::{decode, line_ends};

const FILE_MIB: u64 = 256;
/// A row of a few bytes takes hundreds in memory. A full file of the rows that fips writes has fewer.
const MAX_ROWS: usize = 1 << 23;
const MAX_PROGRAM_ROWS: usize = 2 * fips_shim::wire::limits::PROGRAMS;

/// Reads a report's file of such rows.
pub fn read_rows<R: Row>(folder: &Folder) -> Result<Vec<R>> {
    let bytes = folder.read(R::FILE, FILE_MIB).map_err(|error| folder.error("read", R::FILE, &error))?;
    parse(&bytes, Comments::None, |_, row| row).map_err(|problem| problem.in_file(&folder.path().join(R::FILE)))
}

/// Reads a file that the user named.
pub fn read_given_rows<R: Row>(path: &Path) -> Result<Vec<R>> {
    parse(&read_given(path, FILE_MIB)?, Comments::None, |_, row| row).map_err(|problem| problem.in_file(path))
}

/// For a file that people write: rows that start with `#` are comments, and each row comes with its line number.
pub fn read_numbered_rows<R: Row>(path: &Path) -> Result<Vec<(usize, R)>> {
    parse(&read_given(path, FILE_MIB)?, Comments::Hash, |line, row| (line, row))
        .map_err(|problem| problem.in_file(path))
}

#[derive(Clone, Copy, PartialEq)]
enum Comments {
    None,
    Hash,
}

/// What is wrong with a file, less the file's name.
#[derive(Debug)]
struct Problem {
    line: Option<usize>,
    cause: String,
    hint: String,
}

impl Problem {
    fn new(line: impl Into<Option<usize>>, cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { line: line.into(), cause: cause.into(), hint: hint.into() }
    }

    fn in_file(self, path: &Path) -> Error {
        let location = self.line.map(|line| format!(", line {line}")).unwrap_or_default();
        Error::new(format!("{}{location}: {}", path.display(), self.cause), self.hint)
    }
}

fn parse<R: Row, T>(
    bytes: &[u8],
    comments: Comments,
    keep: impl Fn(usize, R) -> T,
) -> std::result::Result<Vec<T>, Problem> {
    const SAVE_AGAIN: &str = "save it as \"CSV UTF-8\"";
    if matches!(bytes, [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..]) {
        return Err(Problem::new(None, "it is a workbook or an archive, not CSV", SAVE_AGAIN));
    }
    let text = decode(bytes).map_err(|line| Problem::new(line, "the text is not UTF-8", SAVE_AGAIN))?;
    let layout = Layout::find(&text, R::COLUMNS, comments)?;
    // Sorting a sheet can move the header down, and the rows above it are no title.
    let is_row = |line: &str| {
        let rows = read_body(line.as_bytes(), &layout, &Marks::reading(Mark::Point), &|_, _: R| ());
        rows.is_ok_and(|rows| !rows.is_empty())
    };
    if layout.titles(&text, comments).any(is_row) {
        return Err(Problem::new(layout.header_line, "the header has rows of figures above it", "move it to the top"));
    }
    let body = layout.body(&text, comments)?;
    // Whether 1.234 is small or large may be settled only by a later cell. Few files need the second pass.
    let marks = Marks::reading(Mark::Point);
    let rows = read_body(&body, &layout, &marks, &keep)?;
    match marks.settle(layout.separator)? {
        Mark::Point => Ok(rows),
        Mark::Comma => read_body(&body, &layout, &Marks::reading(Mark::Comma), &keep),
    }
}

fn read_body<R: Row, T>(
    body: &[u8],
    layout: &Layout,
    marks: &Marks,
    keep: &impl Fn(usize, R) -> T,
) -> std::result::Result<Vec<T>, Problem> {
    let mut reader = layout::reader(body, layout.separator);
    let (mut record, mut rows, mut width) = (StringRecord::new(), Vec::new(), None);
    let (mut line, mut counted) = (layout.header_line + 1, 0);
    let max_rows = if R::FILE == ProgramRow::FILE { MAX_PROGRAM_ROWS } else { MAX_ROWS };
    while reader.read_record(&mut record).map_err(|error| Problem::new(line, error.to_string(), "save it as CSV"))? {
        // A record's position lies before the line ends that the reader skipped to reach it.
        let position = record.position().map_or(counted, |position| position.byte() as usize);
        let start = position + body[position..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
        line += line_ends(&body[counted..start]);
        counted = start;
        if record.iter().all(|cell| cell.trim().is_empty()) {
            continue;
        }
        if rows.len() == max_rows {
            let cause = format!("there are more than {max_rows} rows, the most that fips reads");
            return Err(Problem::new(line, cause, "check that it is the right file"));
        }
        layout.check_width(&record, *width.get_or_insert(record.len()), line)?;
        let cells = layout.columns.iter().zip(&record).filter_map(|(column, text)| {
            column.map(|column| (column, Cell { column, text: text.trim(), line, marks }))
        });
        let row = R::deserialize(MapDeserializer::new(cells)).map_err(|error| match error {
            CellError::MissingColumn(column) => layout.lacks(column, R::COLUMNS),
            CellError::Value(cause) => Problem::new(
                line,
                cause,
                "correct the cell, or delete the row if it is a total, a note or a row of units",
            ),
        })?;
        rows.push(keep(line, row));
    }
    Ok(rows)
}
