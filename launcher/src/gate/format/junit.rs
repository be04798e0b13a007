//! For a CI system's test view: one test for each row and each limit.

use std::collections::HashSet;
use std::io;

use quick_xml::events::{BytesDecl, BytesText, Event};
use quick_xml::{ElementWriter, Writer};

use super::cells;
use crate::gate::result::{Change, Comparison, Subject, Verdict, word};
use crate::gate::summary::{excess, finding};
use crate::ui::text::printable;

pub struct Case {
    pub class: String,
    pub name: String,
    /// `failure` or `skipped`, and the message.
    pub trouble: Option<(&'static str, String)>,
    pub details: String,
}

/// The names that are taken, by subject.
pub type Names = HashSet<(String, String)>;

pub fn render(comparison: &Comparison, strict: bool) -> String {
    let mut names = Names::new();
    let rows = comparison.rows.iter().filter(|row| row.gates()).map(|row| {
        let edit =
            comparison.edits.iter().find(|edit| row.verdict == Verdict::Regression && edit.program == row.program);
        let diff = edit.filter(|_| row.subject == Subject::Program).map_or("", |edit| &edit.diff);
        Case::of_row(row, &mut names, || finding(row), format!("{}\n{diff}", cells(row).join("  ")), strict)
    });
    let limits = comparison.budgets.iter().map(|limit| Case {
        class: format!("fips.budget.{}", limit.figure),
        name: limit.title(),
        trouble: limit.exceeded.then(|| ("failure", excess(limit))),
        details: excess(limit),
    });
    document("fips compare", &Vec::from_iter(rows.chain(limits)), comparison.summary.iter().chain(&comparison.notes))
}

pub fn document<'a>(title: &str, cases: &[Case], summary: impl Iterator<Item = &'a String>) -> String {
    let said: Vec<&str> = summary.map(String::as_str).collect();
    let mut xml = Writer::new_with_indent(Vec::new(), b' ', 2);
    write(&mut xml, title, cases, &said.join("\n")).expect("memory takes any write");
    String::from_utf8_lossy(&xml.into_inner()).into_owned() + "\n"
}

fn write(xml: &mut Writer<Vec<u8>>, title: &str, cases: &[Case], summary: &str) -> io::Result<()> {
    let count = |tag| cases.iter().filter(|case| case.trouble.as_ref().is_some_and(|trouble| trouble.0 == tag)).count();
    let [tests, failures, skipped] = [cases.len(), count("failure"), count("skipped")].map(|count| count.to_string());
    let counts = [("tests", &*tests), ("failures", &failures), ("errors", "0")];
    let suite = |xml: &mut Writer<Vec<u8>>| {
        let element = xml.create_element("testsuite").with_attribute(("name", title)).with_attributes(counts);
        let element = element.with_attributes([("skipped", &*skipped), ("time", "0")]).write_inner_content(|xml| {
            cases.iter().try_for_each(|case| case.write(xml))?;
            write_text(xml.create_element("system-out"), summary)
        });
        element.map(drop)
    };
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let suites = xml.create_element("testsuites").with_attribute(("name", "fips")).with_attributes(counts);
    suites.write_inner_content(suite).map(drop)
}

impl Case {
    pub fn of_row(
        row: &Change,
        names: &mut Names,
        finding: impl Fn() -> String,
        details: String,
        strict: bool,
    ) -> Self {
        let stage = row.stage.map(|stage| format!(" {}", stage.name())).unwrap_or_default();
        let short = format!("{}{stage}", row.label);
        // A name holds no id unless it must, so that a test keeps its history when its shader is edited.
        let is_free = !row.label.is_empty() && names.insert((word(row.subject), short.clone()));
        Self {
            class: format!("fips.{}.{}", word(row.subject), word(row.figure)),
            name: if is_free { short } else { row.title() },
            trouble: match row.verdict {
                Verdict::Regression => Some(("failure", finding())),
                Verdict::Unclear => {
                    Some((if strict { "failure" } else { "skipped" }, format!("unclear: {}", finding())))
                }
                Verdict::Unknown => Some(("skipped", row.remark.clone())),
                Verdict::Ok | Verdict::Improvement => None,
            },
            details,
        }
    }

    fn write(&self, xml: &mut Writer<Vec<u8>>) -> io::Result<()> {
        let attributes = [("classname", &*self.class), ("name", &allowed(&self.name)), ("time", "0")];
        let body = |xml: &mut Writer<Vec<u8>>| match &self.trouble {
            Some((tag, message)) => {
                let message = allowed(message);
                let element = xml.create_element(*tag).with_attribute(("message", &*message));
                write_text(element, &format!("{message}\n{}", self.details))
            }
            None => write_text(xml.create_element("system-out"), &self.details),
        };
        xml.create_element("testcase").with_attributes(attributes).write_inner_content(body).map(drop)
    }
}

fn write_text(element: ElementWriter<Vec<u8>>, text: &str) -> io::Result<()> {
    let lines: Vec<String> = text.lines().map(|line| allowed(&line.replace('\t', "    "))).collect();
    element.write_text_content(BytesText::new(&lines.join("\n"))).map(drop)
}

/// XML cannot hold control characters, U+FFFE or U+FFFF, even when they are escaped.
fn allowed(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
