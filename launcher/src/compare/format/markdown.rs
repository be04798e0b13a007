//! For a pull request or a job's summary. The verdict comes first.

use super::{Grid, changes, diffs, input, legend, limits};
use crate::compare::result::{Comparison, Outcome};
use crate::ui::text::{fit, printable};

pub fn render(comparison: &Comparison, all: bool) -> String {
    let title = match comparison.outcome {
        Outcome::Pass => "passed",
        Outcome::Unclear => "unclear",
        Outcome::Regression => "failed",
    };
    let list = |lines: Vec<String>| lines.iter().map(|line| format!("- {}\n", escape(line))).collect::<String>();
    let mut blocks = vec![format!("### GPU performance: {title}\n"), list(comparison.summary.clone())];
    if comparison.base.is_some() {
        blocks.extend([table(changes(comparison, all)), legend(comparison) + "\n"]);
    }
    if !comparison.budgets.is_empty() {
        blocks.push(table(limits(comparison, all)));
    }
    for (heading, lines) in diffs(comparison, all) {
        blocks.push(format!("Edited {}\n", escape(&heading)));
        let code: String = lines.iter().map(|line| fit(line, if all { usize::MAX } else { 200 }) + "\n").collect();
        // No run of backticks in the code may be able to end it.
        let fence = "`".repeat(3.max(1 + code.split(|c| c != '`').map(str::len).max().unwrap_or(0)));
        blocks.extend((!code.is_empty()).then(|| format!("{fence}diff\n{code}{fence}\n")));
    }
    let inputs = comparison.base.iter().map(|base| format!("Base: {}", input(base)));
    let notes = comparison.notes.iter().map(|note| format!("Note: {note}."));
    blocks.push(list(inputs.chain([format!("New: {}", input(&comparison.new))]).chain(notes).collect()));
    blocks.join("\n")
}

fn table(grid: Grid) -> String {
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

/// A label must not become markup, a link, or a mention that sends mail.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in printable(text).replace("://", ":\u{2060}//").replace("www.", "www\u{2060}.").chars() {
        match c {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '@' | '#' => escaped.extend([c, '\u{2060}']),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}
