use proptest::prelude::*;

use super::*;
use crate::analysis::rows::{ProgramRow, SeriesRow};

const HEADER: &str = "program,first_frame,frames,gpu_ms_per_frame";

fn rows<R: Row>(bytes: impl AsRef<[u8]>) -> std::result::Result<Vec<R>, Problem> {
    parse(bytes.as_ref(), Comments::None, |_, row| row)
}

fn figures(text: impl AsRef<[u8]>) -> Vec<(u64, f64)> {
    rows::<SeriesRow>(text).unwrap().iter().map(|row| (row.first_frame, row.gpu_ms_per_frame.unwrap())).collect()
}

fn with_semicolons(body: &str) -> String {
    format!("{}\n{body}", HEADER.replace(',', ";"))
}

#[test]
fn what_spreadsheets_save_reads_as_the_original() {
    let original = format!("{HEADER}\np-a,0,1,1.234\np-b,12000,1,2500.5\n");
    let utf16: Vec<u8> = format!("\u{feff}{original}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(figures(utf16), [(0, 1.234), (12000, 2500.5)]);
    for variant in [
        format!("\u{feff}{original}"),
        original.replace('\n', "\r\n"),
        original.replace('\n', "\r"),
        original.replace(',', "\t"),
        original.replace(',', ", "),
        original.replace('\n', ",\n"),
        original.replace('\n', "\n,,,\n  \n"),
        original.trim_end().to_owned(),
        format!("sep=,\nThe \"night build, program\n\n{original}"),
        original.replace(',', ";").replace('.', ","),
        with_semicolons("p-a;0;1;1,234\np-b;12.000;1;2.500,5"),
        with_semicolons("p-a;0;1;1,234 ms\np-b;12\u{a0}000;1;2\u{202f}500,5"),
        format!("{HEADER}\np-a,0.0,1,1.234E+00\np-b, \"12,000\",1,\"2,500.5\"\n"),
        "GPU ms per frame ,Note,FRAMES,First Frame,Program\n1.234,x,1,0,p-a\n2500.5,,1,1.2e4,p-b".to_owned(),
    ] {
        assert_eq!(figures(&variant), [(0, 1.234), (12000, 2500.5)], "{variant:?}");
    }
}

#[test]
fn damage_and_ambiguity_are_refused_with_their_line() {
    for (text, line, cause) in [
        (with_semicolons("p-a;0;1;1,234"), 2, "1,234 is ambiguous"),
        (with_semicolons("p-a;0;1;2\np-b;0;1;1.234"), 3, "1.234 is ambiguous"),
        (with_semicolons("p-a;0;1;1.234.567"), 2, "1.234.567 is ambiguous"),
        (with_semicolons("p-a;0;1;0.512345\np-b;0;1;1.234.567"), 3, "different decimal marks"),
        (with_semicolons("p-a;0;1;1.5\r\n\r\np-b;0;1;2,5"), 4, "different decimal marks"),
        (with_semicolons("p-a;0;1;01. Mai"), 2, "gpu_ms_per_frame is \"01. Mai\""),
        (format!("{HEADER}\np-a,0,1,1,5"), 2, "5 cells, and the header has 4"),
        (format!("{HEADER},x\np-a,0,1,2,\np-a,0,1,1,5,"), 3, "6 cells, and the first row has 5"),
        (format!("{HEADER}\r\"p\ra\",0,1,1\rp-b,0"), 4, "2 cells"),
        (format!("title\r\n{HEADER}\r\np-a,0,1,NaN"), 3, "plain number"),
        (format!("{HEADER}\np-a,0,1,1e999"), 2, "plain number"),
        (format!("{HEADER}\np-a,0,1,5 us"), 2, "plain number"),
        (format!("{HEADER}\np-a,-1,1,1"), 2, "whole number"),
        (format!("{HEADER}\np-a,1.5,1,1"), 2, "whole number"),
        (format!("{HEADER}\np-a,0,1,1\nTotal,,,1"), 3, "first_frame is empty"),
        (format!("{HEADER}\np-a,0,1,\"1\np-b,0,1,2\n"), 2, "never closed"),
        (format!("p-a,0,1,1\n{HEADER}\np-b,0,1,1"), 2, "rows of figures above it"),
        (format!("{HEADER},Frames\n"), 1, "two columns are named frames"),
        ("\nprogram,frames\np-a,1".to_owned(), 2, "no column named first_frame"),
    ] {
        let problem = rows::<SeriesRow>(&text).unwrap_err();
        assert!(problem.line == Some(line) && problem.cause.contains(cause), "{text:?}: {problem:?}");
    }
    for (bytes, cause) in
        [(&b""[..], "empty"), (b"a,b\n", "no header"), (b"PK\x03\x04", "workbook"), (b"\xe9,", "UTF-8")]
    {
        assert!(rows::<SeriesRow>(bytes).unwrap_err().cause.contains(cause));
    }
}

#[test]
fn half_a_row_is_refused() {
    assert!(rows::<SeriesRow>(format!("{}\np-a,0,1,1,1\np-b,0", SeriesRow::COLUMNS.join(","))).is_err());
}

#[test]
fn a_file_past_the_limit_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len((FILE_MIB << 20) + 1).unwrap();
    assert!(read_given_rows::<SeriesRow>(file.path()).unwrap_err().cause.contains("larger than 256 MiB"));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_dialect_gives_the_same_rows_or_names_the_ambiguity(
        cells in prop::collection::vec(("[a#][a,;\t\"\n é.]{0,6}z", 0..9_999_999u64, 0..6i32), 1..5),
        separator in prop::sample::select(&b",;\t"[..]),
        mark in prop::sample::select(&[".", ","][..]),
        turn in 0..4usize,
    ) {
        let value = |digits: u64, decimals: i32| (digits as f64 / 10f64.powi(decimals)).to_string();
        let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
        let body = cells.iter().map(|(name, digits, decimals)| {
            vec![name.clone(), digits.to_string(), "1".into(), value(*digits, *decimals).replace('.', mark)]
        });
        for mut record in [HEADER.split(',').map(str::to_uppercase).collect()].into_iter().chain(body) {
            record.rotate_left(turn);
            writer.write_record(record).unwrap();
        }
        match rows::<SeriesRow>(writer.into_inner().unwrap()) {
            Ok(read) => {
                let read: Vec<_> = read.into_iter().map(|row| (row.program, row.gpu_ms_per_frame.unwrap().to_string())).collect();
                let written: Vec<_> = cells.iter().map(|(name, digits, decimals)| (name.clone(), value(*digits, *decimals))).collect();
                prop_assert_eq!(read, written);
            }
            Err(problem) => prop_assert!(problem.cause.contains("ambiguous") && (separator, mark) != (b',', "."), "{problem:?}"),
        }
    }

    #[test]
    fn no_bytes_make_the_reader_panic(start in prop::collection::vec(any::<u8>(), 0..6), body in "[-0-9a,;.e#\"' \r\né−]{0,60}") {
        let _ = rows::<ProgramRow>([&start[..], body.as_bytes()].concat());
        for comments in [Comments::None, Comments::Hash] {
            let read = parse(format!("{HEADER}\n{body}").as_bytes(), comments, |_, row: SeriesRow| row.gpu_ms_per_frame);
            prop_assert!(read.unwrap_or_default().into_iter().flatten().all(f64::is_finite));
        }
    }
}
