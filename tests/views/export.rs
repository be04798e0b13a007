//! `fips report --format`.

use std::path::Path;

use fips_tests::{Report, fips, root, run, stderr, succeed};
use serde_json::Value;

use crate::{HOSTILE, LEVELS, hostile};

fn export(folder: &Path, options: &[&str]) -> String {
    succeed(fips().arg("report").arg(folder).args(options))
}

#[test]
fn json_has_every_table_with_numbers_as_numbers() {
    for folder in [LEVELS.clone(), root().join("tests/fixtures/format-1")] {
        let (report, json) = (Report::open(&folder), export(&folder, &["--format=json"]).parse::<Value>().unwrap());
        assert_eq!(json["run"]["frames"], report.run["frames"]);
        for file in folder.read_dir().unwrap().map(|file| file.unwrap().file_name().into_string().unwrap()) {
            let table = file.strip_suffix(".csv").filter(|table| !["frames", "draws"].contains(table));
            let Some(table) = table else { continue };
            assert_eq!(json[table].as_array().map(Vec::len), Some(report.rows(&file).len()), "{file}");
        }
        assert_eq!(json["programs"][0]["gpu_pct"], report.rows("programs.csv")[0].number("gpu_pct"));
    }
    let part: Value = export(&LEVELS, &["--format=json", "--frames=10-19"]).parse().unwrap();
    assert_eq!(part["run"]["frames"], 10);
    let output =
        run(fips().arg("report").arg(root().join("tests/fixtures/format-1")).args(["--format=json", "--frames=1-5"]));
    assert!(!output.status.success() && stderr(&output).contains("has no capture.fips"), "{}", stderr(&output));
}

#[test]
fn markdown_has_the_findings_and_a_games_text_stays_text() {
    let (markdown, text) = (export(&LEVELS, &["--format=markdown"]), export(&LEVELS, &[]));
    let mut tables = text.lines().filter(|line| line.starts_with(' '));
    assert!(markdown.contains("phases of play") && tables.all(|line| markdown.contains(line)), "{markdown}");

    let run = hostile("2");
    let markdown = export(&run.report.folder, &["--format=markdown"]);
    assert!(markdown.contains("</script>") && !markdown.contains('\x1b'), "{markdown}");
    assert!(markdown.split("```").step_by(2).all(|prose| !prose.contains('<')), "{markdown}");
    let json: Value = export(&run.report.folder, &["--format=json"]).parse().unwrap();
    assert!(json["programs"].as_array().unwrap().iter().any(|row| row["label"] == HOSTILE), "{}", json["programs"]);
}
