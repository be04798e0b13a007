//! Baselines that commit 9303732 saved, whose figures hold loading and the cost of timing.
//!
//! They are in `tests/fixtures/method-1`. The run in `method-2` was made straight after its namesake, at the same frame rate.

use fips_tests::{Driver, Report, Run, assert_near, program};

use crate::*;

fn saved(path: &str) -> PathBuf {
    root().join("tests/fixtures").join(path)
}

fn row<'a>(result: &'a Value, label: &str) -> &'a Value {
    result["rows"].as_array().unwrap().iter().find(|row| row["label"] == label).unwrap()
}

#[test]
fn taking_out_the_cost_of_timing_is_no_improvement() {
    let [old, new] = ["method-1/spans", "method-2/spans"].map(saved);
    let [old_busy, new_busy] = [&old, &new].map(|folder| Report::open(folder).run["gpu_busy_ms"].as_f64().unwrap());
    assert!(new_busy < 0.6 * old_busy, "the two methods differ here");
    for (base, new) in [(&old, &new), (&new, &old)] {
        let result = json(0, &compare(base, new, &["--format=json"]));
        let frame = row(&result, "frame");
        assert_near(frame["new"].as_f64().unwrap() / frame["base"].as_f64().unwrap(), 1.0, 0.15);
        assert!(result["notes"].to_string().contains("from an earlier fips"), "{result:#}");
    }
}

#[test]
fn loading_and_rounds_of_presents_change_no_count() {
    // The last round's two later presents are in no frame, which is 2 of 120.
    for (scene, tolerance) in [("loads", 1e-3), ("windows", 1.7)] {
        let new = Run::on(Driver::Llvmpipe, &["--every=1"])
            .with(|fips| fips.arg(program("play")).args([scene, "40"]))
            .finish();
        let options = ["--format=json", "--metric=work", "--allow-mismatch"];
        let result = json(0, &compare(&saved("method-1").join(scene), &new.report.folder, &options));
        let calls = result["rows"].as_array().unwrap().iter().filter(|row| row["figure"] == "calls_per_frame");
        assert!(calls.clone().count() >= 3);
        calls.for_each(|row| assert_near(row["change"]["pct"].as_f64().unwrap(), 0.0, tolerance));
    }
}

#[test]
fn an_old_csv_alone_cannot_clear_a_program_that_loads() {
    let new =
        Run::on(Driver::Llvmpipe, &["--every=1"]).with(|fips| fips.arg(program("play")).args(["loads", "40"])).finish();
    let options = ["--format=json", "--threshold=1000"];
    let result = json(0, &compare(&saved("method-1/loads/programs.csv"), &new.report.folder, &options));
    assert_eq!([&result["outcome"], &row(&result, "hud")["verdict"]], ["unclear"; 2], "{result:#}");
    assert!(result["summary"].to_string().contains("holds loading"), "{result:#}");
}
