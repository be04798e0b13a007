//! For a CI system's test view: one test for each row and each limit.

use super::cells;
use crate::compare::result::{Comparison, Subject, Verdict, word};
use crate::compare::summary::{excess, finding};
use crate::text::printable;

struct Case {
    class: String,
    name: String,
    /// `failure` or `skipped`, and the message.
    trouble: Option<(&'static str, String)>,
    details: String,
}

pub fn render(comparison: &Comparison, strict: bool) -> String {
    // A name holds no id unless it must, so that a test keeps its history when its shader is edited.
    let mut names = std::collections::HashSet::new();
    let mut cases = Vec::new();
    for row in comparison.rows.iter().filter(|row| row.gates()) {
        let stage = row.stage.map(|stage| format!(" {}", stage.name())).unwrap_or_default();
        let short = format!("{}{stage}", row.label);
        let edit =
            comparison.edits.iter().find(|edit| row.verdict == Verdict::Regression && edit.program == row.program);
        let diff = edit.filter(|_| row.subject == Subject::Program).map_or("", |edit| &edit.diff);
        cases.push(Case {
            class: format!("fips.{}.{}", word(row.subject), word(row.figure)),
            name: if !row.label.is_empty() && names.insert((word(row.subject), short.clone())) {
                short
            } else {
                row.title()
            },
            trouble: match row.verdict {
                Verdict::Regression => Some(("failure", finding(row))),
                Verdict::Unclear => {
                    Some((if strict { "failure" } else { "skipped" }, format!("unclear: {}", finding(row))))
                }
                Verdict::Unknown => Some(("skipped", row.remark.clone())),
                Verdict::Ok | Verdict::Improvement => None,
            },
            details: format!("{}\n{diff}", cells(row).join("  ")),
        });
    }
    cases.extend(comparison.budgets.iter().map(|limit| Case {
        class: format!("fips.budget.{}", limit.figure),
        name: limit.title(),
        trouble: limit.exceeded.then(|| ("failure", excess(limit))),
        details: excess(limit),
    }));

    let count = |tag| cases.iter().filter(|case| case.trouble.as_ref().is_some_and(|trouble| trouble.0 == tag)).count();
    let counts = format!(r#"tests="{}" failures="{}" errors="0""#, cases.len(), count("failure"));
    let mut xml = format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"fips\" {counts}>\n");
    xml += &format!("  <testsuite name=\"fips compare\" {counts} skipped=\"{}\" time=\"0\">\n", count("skipped"));
    for Case { class, name, trouble, details } in &cases {
        xml += &format!("    <testcase classname=\"{class}\" name=\"{}\" time=\"0\">\n", escape(name));
        xml += &match trouble {
            Some((tag, message)) => {
                format!(
                    "      <{tag} message=\"{}\">{}\n{}</{tag}>\n",
                    escape(message),
                    escape(message),
                    lines(details)
                )
            }
            None => format!("      <system-out>{}</system-out>\n", lines(details)),
        };
        xml += "    </testcase>\n";
    }
    let said: Vec<&str> = comparison.summary.iter().chain(&comparison.notes).map(String::as_str).collect();
    xml + &format!("    <system-out>{}</system-out>\n  </testsuite>\n</testsuites>\n", lines(&said.join("\n")))
}

fn lines(text: &str) -> String {
    text.lines().map(|line| escape(&line.replace('\t', "    "))).collect::<Vec<_>>().join("\n")
}

/// XML cannot hold control characters, U+FFFE or U+FFFF at all.
fn escape(text: &str) -> String {
    let text = printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
