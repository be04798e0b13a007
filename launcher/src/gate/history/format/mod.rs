//! A history's output formats, which are built from a comparison's parts.

mod csv;
mod dashboards;
mod text;

use super::options::{Format, HistoryArgs};
use super::result::History;
use super::summary::{finding, steps};
use crate::gate::format::junit::{self, Case};
use crate::gate::result::Verdict;
use crate::ui::error::Result;
use crate::ui::page::{page, scripts};

pub fn render(format: Format, history: &History, args: &HistoryArgs) -> Result<String> {
    Ok(match format {
        Format::Table => text::table(history, args.all),
        Format::Markdown => text::markdown(history, args.all),
        Format::Csv => csv::render(history, args.all),
        Format::Json => serde_json::to_string_pretty(history).expect("its maps have strings for keys") + "\n",
        Format::Junit => tests(history, args.strict),
        Format::Html => page(scripts!["gate/format/links.js", "gate/history/format/history.js"], history),
        Format::Bencher => dashboards::bencher(history, |measures| measures)?,
        Format::BencherV1 => dashboards::bencher(history, dashboards::as_only_variant)?,
        Format::GithubBenchmark => dashboards::github_benchmark(history)?,
    })
}

/// One test for each row, and a skipped one for each run that was left out.
fn tests(history: &History, strict: bool) -> String {
    let mut names = junit::Names::default();
    let rows = history.rows.iter().map(|row| {
        let diff =
            row.diff.filter(|_| row.creep.verdict == Verdict::Regression).map_or("", |at| &history.diffs[at].diff);
        let details = format!("{}\n{diff}", steps(row, &history.runs, true));
        Case::of_row(&row.creep, &mut names, || finding(row, &history.runs), details, strict)
    });
    let mut memory_names = junit::Names::default();
    let memory = history.memory.iter().map(|row| {
        let finding = || super::memory::sentence(row, &history.runs);
        Case::of_row(&row.change, &mut memory_names, finding, finding(), strict)
    });
    let left_out = history.left_out.iter().map(|run| Case {
        class: "fips.run".to_owned(),
        name: run.path.clone(),
        trouble: Some(("skipped", format!("left out: {}", run.cause))),
        details: String::new(),
    });
    junit::document(
        "fips history",
        &Vec::from_iter(rows.chain(memory).chain(left_out)),
        history.summary.iter().chain(&history.notes),
    )
}
