//! Finds the table in a file: its header, its separator and its rows.

use csv::StringRecord;

use super::{Comments, Problem};
use crate::ui::text::line_ends;

const SEPARATORS: [u8; 4] = *b",;\t|";
/// The header is looked for among this many lines that could be one.
const TITLE_LINES: usize = 50;
/// A row that fips writes has a few hundred bytes, or some thousands with a deep scope or many files.
const ROW_MIB: usize = 1;
const ROW_BYTES: usize = ROW_MIB << 20;

pub struct Layout {
    pub separator: u8,
    pub header_line: usize,
    /// Up to the last one with a name. `None` is a column that fips does not know.
    pub columns: Vec<Option<&'static str>>,
    body_start: usize,
}

pub fn reader(bytes: &[u8], separator: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(bytes)
}

/// `GPU ms per frame` is `gpu_ms_per_frame`.
fn column_name(cell: &str) -> String {
    let words: Vec<&str> = cell.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.join("_").to_lowercase()
}

/// Spares setting up a parser for each separator on every row of figures.
fn mentions_any(line: &str, known: &[&str]) -> bool {
    let words = column_name(line);
    known.iter().any(|name| words.contains(name))
}

fn is_comment(line: &[u8], comments: Comments) -> bool {
    comments == Comments::Hash && matches!(line.trim_ascii_start(), [b'#', ..] | [b'"', b'#', ..])
}

impl Layout {
    /// The header is the first line that names the most of the `known` columns.
    pub fn find(text: &str, known: &[&'static str], comments: Comments) -> Result<Self, Problem> {
        if text.trim().is_empty() {
            return Err(Problem::new(None, "it is empty", "save or copy the file again"));
        }
        let lines = text.split_inclusive(['\n', '\r']).scan(0, |end, line| {
            *end += line.len();
            Some((line, *end))
        });
        let lines = lines.filter(|(line, _)| !line.trim().is_empty() && !is_comment(line.as_bytes(), comments));
        let candidates = lines
            .take(TITLE_LINES)
            .filter(|(line, _)| line.len() <= ROW_BYTES && mentions_any(line, known))
            .flat_map(|(line, end)| SEPARATORS.map(|separator| Self::of_line(text, line, end, separator, known)));
        let named = |layout: &Self| layout.columns.iter().flatten().count();
        let best = candidates.filter(|layout| named(layout) >= 2).min_by_key(|layout| usize::MAX - named(layout));
        let mut layout =
            best.ok_or_else(|| Problem::new(None, "it has no header row that fips knows", expected(known)))?;
        layout.header_line = 1 + line_ends(text[..layout.body_start].trim_end_matches(['\r', '\n']).as_bytes());
        match known.iter().find(|&&name| layout.columns.iter().filter(|&&column| column == Some(name)).count() > 1) {
            Some(name) => Err(Problem::new(layout.header_line, format!("two columns are named {name}"), "delete one")),
            None => Ok(layout),
        }
    }

    fn of_line(text: &str, line: &str, end: usize, separator: u8, known: &[&'static str]) -> Self {
        let cells = reader(line.as_bytes(), separator).into_records().next().and_then(Result::ok).unwrap_or_default();
        let mut names: Vec<String> = cells.iter().map(column_name).collect();
        while names.pop_if(|name| name.is_empty()).is_some() {}
        let columns = names.iter().map(|name| known.iter().copied().find(|known| known == name)).collect();
        let body_start = end + usize::from(line.ends_with('\r') && text[end..].starts_with('\n'));
        Self { separator, header_line: 0, columns, body_start }
    }

    /// The lines above the header.
    pub fn titles<'a>(&self, text: &'a str, comments: Comments) -> impl Iterator<Item = &'a str> {
        let lines = text[..self.body_start].trim_end_matches(['\r', '\n']).rsplit(['\r', '\n']).skip(1);
        lines.filter(move |line| {
            line.len() <= ROW_BYTES && !line.trim().is_empty() && !is_comment(line.as_bytes(), comments)
        })
    }

    /// What follows the header, less comments, and less the spaces that would hide an opening quote from the parser.
    pub fn body(&self, text: &str, comments: Comments) -> Result<Vec<u8>, Problem> {
        let source = &text.as_bytes()[self.body_start..];
        let until = |from: usize, stops: &[u8]| {
            source[from..].iter().position(|byte| stops.contains(byte)).map_or(source.len(), |length| from + length)
        };
        let (mut body, mut at, mut row_start) = (Vec::new(), 0, 0);
        let line_at = |at: usize| self.header_line + 1 + line_ends(&source[..at]);
        while at < source.len() {
            let starts_row = at == row_start;
            at += source[at..].iter().take_while(|&&byte| byte == b' ').count();
            if starts_row && is_comment(&source[at..until(at, b"\r\n")], comments) {
                at = until(at, b"\r\n");
            }
            let start = at;
            // A doubled quote closes the text and opens it again.
            while source.get(at) == Some(&b'"') {
                at = until(at + 1, b"\"") + 1;
                if at > source.len() {
                    return Err(Problem::new(
                        line_at(start),
                        "a quote is never closed",
                        "close it, or copy the whole file again",
                    ));
                }
            }
            at = (until(at, &[self.separator, b'\r', b'\n']) + 1).min(source.len());
            if at - row_start > ROW_BYTES {
                let cause = format!("the row is longer than {ROW_MIB} MiB, the most that fips reads");
                return Err(Problem::new(
                    line_at(row_start),
                    cause,
                    "check that it is the right file, or delete the row",
                ));
            }
            body.extend_from_slice(&source[start..at]);
            if source[at - 1] != self.separator {
                row_start = at;
            }
        }
        Ok(body)
    }

    /// A row of another width has had its cells shifted, even where those that overflow are empty.
    pub fn check_width(&self, record: &StringRecord, first_width: usize, line: usize) -> Result<(), Problem> {
        let (width, named) = (record.len(), self.columns.len());
        let (other, has) = if width < named || record.iter().skip(named).any(|cell| !cell.trim().is_empty()) {
            ("the header", named)
        } else if width != first_width {
            ("the first row", first_width)
        } else {
            return Ok(());
        };
        let hint = match width < named {
            true => "complete the row, or delete it if it is a note; if the file was cut short, copy it again",
            false => "put quotes around a cell that holds the separator, such as a number with a decimal comma",
        };
        Err(Problem::new(line, format!("the row has {width} cells, and {other} has {has}"), hint))
    }

    pub fn lacks(&self, column: &str, known: &[&str]) -> Problem {
        Problem::new(self.header_line, format!("the header has no column named {column}"), expected(known))
    }
}

fn expected(known: &[&str]) -> String {
    format!("the columns should be {}", known.join(","))
}
