use super::format;
use super::options::Format;
use super::*;

const HOSTILE: &str = "=a|b\u{1b}[2J\n<b>@all [x](http://y) ```&\"";

fn hostile(format: Format) -> String {
    let labelled = |by| game_with(|water| Pass { label: HOSTILE.into(), ..water.scaled(by) });
    let mut found = single(&labelled(1.0), &labelled(1.5), "");
    let (label, diff) = (HOSTILE.to_owned(), "+```\n+]]>\u{1b}\n".to_owned());
    let (base_program, program) = ("p-old".into(), "p-water".into());
    found.edits.push(Edit { base_program, program, label, matched_by: MatchedBy::Label, diff });
    format::render(format, &found, false, false)
}

#[test]
fn a_games_text_stays_text_in_every_format() {
    for format in [Format::Table, Format::Markdown, Format::Junit] {
        assert!(!hostile(format).contains(|c: char| c.is_control() && c != '\n'));
    }
    let markdown = hostile(Format::Markdown);
    assert!(["<b>", "@all", "a|b", "http://", " [x]"].iter().all(|markup| !markdown.contains(markup)), "{markdown}");
    assert!(markdown.contains("\n````diff\n+```\n"));
    assert!(["<b>", "]]>", "&\""].iter().all(|markup| !hostile(Format::Junit).contains(markup)));

    let json: serde_json::Value = serde_json::from_str(&hostile(Format::Json)).unwrap();
    assert_eq!(json["rows"][2]["label"], HOSTILE);
    let csv = hostile(Format::Csv);
    let records: Vec<_> =
        csv::Reader::from_reader(csv.as_bytes()).into_records().map(|record| record.unwrap()).collect();
    assert_eq!([&records[2][2], &records[2][3]], ["p-old", &format!("'{HOSTILE}")]);
}

#[test]
fn a_long_table_is_shortened_but_never_loses_a_regression() {
    let many = |last: f64| -> Vec<Pass> {
        (0..40).map(|n| if n < 39 { pass(&format!("quiet{n}"), 3.0) } else { pass("last", last) }).collect()
    };
    let found = single(&many(1.0), &many(2.5), "");
    let table = format::render(Format::Table, &found, false, false);
    assert!(table.lines().any(|line| line.starts_with("last") && line.ends_with("REGRESSION")), "{table}");
    assert!(table.contains("and 27 more"), "{table}");
    assert_eq!(format::render(Format::Table, &found, true, false).matches("quiet").count(), 39);
}
