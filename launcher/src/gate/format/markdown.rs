//! For a pull request or a job's summary. The verdict comes first.

use super::{Grid, changes, diffs, input, legend, limits};
use crate::gate::result::{Comparison, Outcome};
use crate::ui::markdown::{escape, fenced};
use crate::ui::text::fit;

pub fn render(comparison: &Comparison, all: bool) -> String {
    let mut blocks = vec![heading("GPU performance", comparison.outcome), list(comparison.summary.clone())];
    if comparison.base.is_some() {
        blocks.extend([table(changes(comparison, all)), legend(comparison) + "\n"]);
    }
    if !comparison.budgets.is_empty() {
        blocks.push(table(limits(comparison, all)));
    }
    blocks.extend(diffs(comparison, all).into_iter().flat_map(|edit| diff(edit, all)));
    let inputs = comparison.base.iter().map(|base| format!("Base: {}", input(base)));
    let notes = comparison.notes.iter().map(|note| format!("Note: {note}."));
    blocks.push(list(inputs.chain([format!("New: {}", input(&comparison.new))]).chain(notes).collect()));
    blocks.join("\n")
}

pub fn heading(title: &str, outcome: Outcome) -> String {
    let outcome = match outcome {
        Outcome::Pass => "passed",
        Outcome::Unclear => "unclear",
        Outcome::Regression => "failed",
    };
    format!("### {title}: {outcome}\n")
}

pub fn list(lines: Vec<String>) -> String {
    lines.iter().map(|line| format!("- {}\n", escape(line))).collect()
}

pub fn diff((heading, lines): (String, Vec<String>), all: bool) -> impl Iterator<Item = String> {
    let code: String = lines.iter().map(|line| fit(line, if all { usize::MAX } else { 200 }) + "\n").collect();
    let block = (!code.is_empty()).then(|| fenced("diff", &code));
    [format!("Edited {}\n", escape(&heading))].into_iter().chain(block)
}

pub fn table(grid: Grid) -> String {
    let line = |cells: &Vec<String>| {
        let cell = |cell: &String| match cell.strip_prefix("  ") {
            Some(stage) => format!("&emsp;{}", escape(stage)),
            None if cell.starts_with("REGRESSION") || cell.starts_with("OVER") => format!("**{}**", escape(cell)),
            None => escape(cell),
        };
        format!("| {} |\n", cells.iter().map(cell).collect::<Vec<_>>().join(" | "))
    };
    let rule = format!("| --- |{} --- |\n", " ---: |".repeat(grid.headings.len() - 2));
    let rest = (grid.hidden > 0).then(|| format!("\nAnd {} more.\n", grid.hidden));
    [line(&grid.headings), rule].into_iter().chain(grid.rows.iter().map(line)).chain(rest).collect()
}
