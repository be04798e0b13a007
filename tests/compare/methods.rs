//! Baselines that earlier versions saved.

use std::collections::BTreeSet;

use fips_tests::{Row, assert_near};

use crate::*;

fn saved(path: &str) -> PathBuf {
    root().join("tests/fixtures").join(path)
}

#[test]
fn reports_of_method_1_compare_with_each_other_and_with_no_later_one() {
    for scene in ["loads", "spans", "windows"] {
        let old = saved("method-1").join(scene);
        assert!(exits(0, &compare(&old, &old, &[])).contains("No regression"));
        for (base, new) in [(&old, &saved("method-2/spans")), (&*BASE, &old)] {
            assert_refused(&compare(base, new, &["--allow-mismatch"]), "record the baseline again");
        }
    }
}

/// Commit 8968847 saved it, just before [`BASE`] was recorded with the same command.
#[test]
fn a_report_with_no_capture_opens_whole_and_compares_with_a_new_run() {
    let old = saved("method-2/scene");
    let show = |options: &[&str]| succeed(fips().arg("report").arg(&old).args(options));
    let text = show(&[]);
    assert!(text.contains("80 frames") && text.contains("2521.2 fps") && !text.contains("warning"), "{text}");
    assert!(show(&["--program=water"]).contains("i < 100") && show(&["--frames=20-39"]).contains("water"));

    let result = json(0, &compare(&old, &BASE, &["--format=json"]));
    assert_eq!(result["outcome"], "pass", "{result:#}");
    assert_blames(&json(1, &compare(&old, &SLOW, &["--format=json"])), "water");
    let [before, now] = [&old, &*BASE].map(|folder| Report::open(folder).program("water").number("gpu_ms_per_frame"));
    assert_near(now / before, 1.0, 0.1);
}

/// It is of `programs/memory.c`'s leak, with default options, in the first format of captures.
#[test]
fn a_report_with_a_capture_opens_whole_and_is_made_again() {
    let (old, scratch) = (saved("capture-1"), tempfile::tempdir().unwrap());
    let again = scratch.path().join("again");
    let shown = succeed(fips().arg("report").arg(&old));
    let made = succeed(fips().arg("report").arg(old.join("capture.fips")).arg("-o").arg(&again));
    for text in [shown, made] {
        assert!(
            text.contains("200 textures of 64x64 RGBA8, made in make_label") && !text.contains("warning"),
            "{text}"
        );
    }
    // Estimates may improve, but what was counted or read from a clock stays.
    for (file, columns) in [
        ("frames.csv", &["frame", "frame_ms", "gpu_busy_ms", "calls", "memory_bytes", "upload_bytes"][..]),
        ("programs.csv", &["program", "label", "calls", "shaders"]),
        ("memory.csv", &["kind", "format", "size", "function", "line", "count", "bytes"]),
    ] {
        let [before, now] = [&old, &again].map(|folder| {
            let cells = |row: &Row| Vec::from_iter(columns.iter().map(|column| row.text(column).to_owned()));
            BTreeSet::from_iter(Report::open(folder).rows(file).iter().map(cells))
        });
        assert!(!before.is_empty() && before == now, "{file}: {before:?} against {now:?}");
    }
    exits(0, &compare(&old, &again, &["--metric=work"]));
}
