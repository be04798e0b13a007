//! For the terminal. The verdict comes last, where the eye lands in a log.

use unicode_width::UnicodeWidthStr;

use super::{Grid, changes, diffs, input, legend, limits};
use crate::compare::result::Comparison;
use crate::text::{fit, printable};

const NAME_WIDTH: usize = 40;
const CODE_WIDTH: usize = 200;

pub fn render(comparison: &Comparison, all: bool) -> String {
    let mut paragraphs: Vec<Vec<String>> = Vec::new();
    match &comparison.base {
        Some(base) => {
            paragraphs.push(vec![format!("base  {}", input(base)), format!("new   {}", input(&comparison.new))]);
            paragraphs.push(aligned(changes(comparison, all)).into_iter().chain([legend(comparison)]).collect());
        }
        None => paragraphs.push(vec![input(&comparison.new)]),
    }
    if !comparison.budgets.is_empty() {
        paragraphs.push(aligned(limits(comparison, all)));
    }
    for (heading, lines) in diffs(comparison, all) {
        let lines = lines.iter().map(|line| format!("  {}", fit(line, if all { usize::MAX } else { CODE_WIDTH })));
        paragraphs.push([format!("Edited {heading}")].into_iter().chain(lines).collect());
    }
    paragraphs.push(comparison.notes.iter().map(|note| format!("Note: {note}.")).collect());
    paragraphs.push(comparison.summary.clone());
    let text = |lines: &Vec<String>| lines.iter().map(|line| format!("{}\n", printable(line).trim_end())).collect();
    paragraphs.iter().filter(|lines| !lines.is_empty()).map(text).collect::<Vec<String>>().join("\n")
}

fn aligned(grid: Grid) -> Vec<String> {
    let mut rows: Vec<Vec<String>> = [grid.headings].into_iter().chain(grid.rows).collect();
    for row in &mut rows {
        row[0] = fit(&row[0], NAME_WIDTH);
    }
    let last = rows[0].len() - 1;
    let widths: Vec<usize> =
        (0..last).map(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0)).collect();
    let line = |row: &Vec<String>| {
        let cell = |(column, width): (usize, &usize)| {
            let (text, padding) = (&row[column], " ".repeat(width - row[column].width()));
            if column == 0 { format!("{text}{padding}  ") } else { format!("{padding}{text}  ") }
        };
        widths.iter().enumerate().map(cell).collect::<String>() + &row[last]
    };
    rows.iter()
        .map(line)
        .chain((grid.hidden > 0).then(|| format!("and {} more; --all shows them", grid.hidden)))
        .collect()
}
