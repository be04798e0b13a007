//! Reports that went through a spreadsheet, and budgets.

use std::fs;

use tempfile::TempDir;

use crate::*;

/// The base's report, less its shaders and its capture, with each file's text passed through `change`.
pub fn copy_of_base(change: impl Fn(&str, String) -> Vec<u8>) -> TempDir {
    let copy = tempfile::tempdir().unwrap();
    for entry in BASE.read_dir().unwrap().map(Result::unwrap).filter(|entry| entry.path().is_file()) {
        if entry.file_name() == "capture.fips" {
            continue;
        }
        let changed = change(entry.file_name().to_str().unwrap(), fs::read_to_string(entry.path()).unwrap());
        fs::write(copy.path().join(entry.file_name()), changed).unwrap();
    }
    copy
}

/// As a German spreadsheet would save it, after someone moved the columns and added a title.
pub fn resaved(text: &str) -> String {
    let mut writer =
        csv::WriterBuilder::new().delimiter(b';').terminator(csv::Terminator::CRLF).from_writer(Vec::new());
    let rows = csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes()).into_records();
    for (line, row) in rows.map(Result::unwrap).enumerate() {
        let cell = |cell: &str| match cell.parse::<f64>() {
            _ if line == 0 => cell.to_uppercase(),
            Ok(_) => cell.replace('.', ","),
            Err(_) => cell.to_owned(),
        };
        writer.write_record(row.iter().rev().map(cell)).unwrap();
    }
    format!("\u{feff}Nightly run;;\r\n;;\r\n{};;;\r\n", String::from_utf8(writer.into_inner().unwrap()).unwrap())
}

#[test]
fn a_resaved_report_gives_the_result_of_the_original() {
    let copy = copy_of_base(|name, text| if name.ends_with(".csv") { resaved(&text) } else { text }.into_bytes());
    for file in ["", "programs.csv"] {
        let result = |base: &Path| compare(&base.join(file), &SLOW.join(file), &["--format", "csv"]);
        let (original, resaved) = (result(&BASE), result(copy.path()));
        assert!(stdout(&original).contains(",water,,edited,"), "{original:?}");
        assert_eq!(original, resaved);
    }
}

#[test]
fn a_report_that_was_cut_short_is_refused_by_line() {
    let cut = |text: String| text[..text.trim_end().rfind('\n').unwrap() + 10].to_owned();
    let copy = copy_of_base(|name, text| if name == "programs.csv" { cut(text) } else { text }.into_bytes());
    assert_refused(&compare(copy.path(), &SLOW, &[]), "programs.csv, line 7: the row has");
}

#[test]
fn a_budget_checks_one_run_alone() {
    let check = |rows: &str| {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, format!("target,name,figure,limit\n{rows}\n")).unwrap();
        run(fips().arg("compare").arg(&*BASE).arg("--budget").arg(file.path()))
    };
    // Each frame has a clear and five draws.
    assert!(exits(0, &check("frame,,calls_per_frame,6\nprogram,*,p50_ms,10000")).contains("7 of 7 limits hold"));
    assert!(exits(1, &check("frame,,calls_per_frame,5")).contains("calls_per_frame 6, and its limit is 5"));
    assert!(exits(1, &check("program,water,gpu_ms_per_frame,0.0001")).contains("Over budget: water"));
    assert_refused(&check("program,Water,gpu_ms_per_frame,1"), "did you mean \"water\"");
}
