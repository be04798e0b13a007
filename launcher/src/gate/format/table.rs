//! For the terminal. The verdict comes last, where the eye lands in a log.

use super::{Grid, changes, diffs, input, legend, limits};
use crate::gate::result::Comparison;
use crate::ui::table::aligned;
use crate::ui::text::{fit, printable};

const NAME_WIDTH: usize = 40;
const CODE_WIDTH: usize = 200;

pub fn render(comparison: &Comparison, all: bool) -> String {
    let mut paragraphs: Vec<Vec<String>> = Vec::new();
    match &comparison.base {
        Some(base) => {
            paragraphs.push(vec![format!("base  {}", input(base)), format!("new   {}", input(&comparison.new))]);
            paragraphs.push(lines(changes(comparison, all)).into_iter().chain([legend(comparison)]).collect());
        }
        None => paragraphs.push(vec![input(&comparison.new)]),
    }
    if !comparison.budgets.is_empty() {
        paragraphs.push(lines(limits(comparison, all)));
    }
    paragraphs.extend(diffs(comparison, all).into_iter().map(|edit| diff(edit, all)));
    paragraphs.push(comparison.notes.iter().map(|note| format!("Note: {note}.")).collect());
    paragraphs.push(comparison.summary.clone());
    join(paragraphs)
}

pub fn diff((heading, lines): (String, Vec<String>), all: bool) -> Vec<String> {
    let lines = lines.iter().map(|line| format!("  {}", fit(line, if all { usize::MAX } else { CODE_WIDTH })));
    [format!("Edited {heading}")].into_iter().chain(lines).collect()
}

pub fn join(paragraphs: Vec<Vec<String>>) -> String {
    let text = |lines: &Vec<String>| lines.iter().map(|line| format!("{}\n", printable(line).trim_end())).collect();
    paragraphs.iter().filter(|lines| !lines.is_empty()).map(text).collect::<Vec<String>>().join("\n")
}

pub fn lines(mut grid: Grid) -> Vec<String> {
    grid.rows.iter_mut().for_each(|row| row[0] = fit(&row[0], NAME_WIDTH));
    let figures = 1..grid.headings.len() - 1;
    let title =
        |(column, title): (usize, &String)| format!("{}{title}", if figures.contains(&column) { ">" } else { "" });
    let header: Vec<String> = grid.headings.iter().enumerate().map(title).collect();
    let mut lines = aligned(&Vec::from_iter(header.iter().map(String::as_str)), &grid.rows);
    lines.extend((grid.hidden > 0).then(|| format!("and {} more; --all shows them", grid.hidden)));
    lines
}
