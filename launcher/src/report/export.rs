//! `fips report --format`: a whole report on standard output.

use serde_json::{Value, json};

use super::folder::Folder;
use super::load::read_if_present;
use crate::analysis::compiled::CompiledRow;
use crate::analysis::explained::Explained;
use crate::analysis::optimized::Optimized;
use crate::analysis::rows::{Report, Row};
use crate::ui::error::Result;
use crate::ui::markdown::{escape, fenced};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Json,
    Markdown,
}

/// It is named for its file.
fn table<'a, R: Row>(rows: &'a [R]) -> (&'static str, Value)
where
    &'a R: Into<Value>,
{
    (R::FILE.trim_end_matches(".csv"), rows.iter().collect())
}

pub fn json(report: &Report, folder: &Folder) -> Result<String> {
    // Every field is named, so that a new one cannot be forgotten.
    let Report {
        run,
        programs,
        stages,
        scopes,
        counters,
        series,
        scope_series,
        blocks,
        phases,
        hitches,
        functions,
        memory,
        passes,
        lines,
        explained: Explained { programs: explained, experiments, hotspots, tries },
        optimized: Optimized { fixes, sets, attempts, files: _ },
        slices: _,
        notes: _,
    } = report;
    let compiled: Vec<CompiledRow> = read_if_present(folder)?;
    let all = Value::from_iter([
        ("run", json!(run)),
        table(programs),
        table(stages),
        table(scopes),
        table(counters),
        table(series),
        table(scope_series),
        table(blocks),
        table(phases),
        table(hitches),
        table(functions),
        table(memory),
        table(passes),
        table(lines),
        table(explained),
        table(experiments),
        table(hotspots),
        table(fixes),
        table(sets),
        table(attempts),
        table(&compiled),
        ("tries", json!(tries)),
    ]);
    Ok(format!("{all:#}\n"))
}

/// From the terminal's text. Its first line is the title, and its indented lines are tables.
pub fn markdown(text: &str) -> String {
    let lines = Vec::from_iter(text.lines());
    let is_table = |line: &str| line.starts_with(' ');
    let block = |lines: &[&str]| match lines {
        [""] => None,
        [line] if !is_table(line) => Some(escape(line) + "\n"),
        _ => Some(fenced("text", &(lines.join("\n") + "\n"))),
    };
    format!("### {}", Vec::from_iter(lines.chunk_by(|a, b| is_table(a) && is_table(b)).filter_map(block)).join("\n"))
}
