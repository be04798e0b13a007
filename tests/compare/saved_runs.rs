//! `fips compare` on two reports.

use std::fs;

use fips_tests::{assert_near, replay_output};

use crate::*;

#[test]
fn an_unlabelled_shader_edited_to_be_slower_is_named_with_its_diff() {
    let result = json(1, &compare(&BASE, &SLOW, &["--format", "json"]));
    assert_blames(&result, "water");

    let edit = &result["edits"][0];
    assert_eq!(edit["base_program"], Report::open(&BASE).program("water").text("program"));
    assert_eq!(edit["matched_by"], "source");
    assert!(edit["diff"].as_str().unwrap().contains("\n+    for (int i = 0; i < 125; i++) {\n"), "{edit:#}");
}

#[test]
fn the_change_is_the_one_that_the_scene_itself_measures() {
    let measure = || succeed(Command::new(&*SCENE).args(SMALL).arg("truth=150").env("LP_NUM_THREADS", "0"));
    let truth: f64 = replay_output("scene-truth-150", measure).trim().parse().unwrap();
    // The two take turns on one core, so that a change in its speed reaches both.
    let [before, after] = std::thread::scope(|threads| {
        let runs = ["water=100", "water=150"]
            .map(|water| threads.spawn(move || profile_on_one_core(water, &["frames=300", water])));
        runs.map(|run| run.join().unwrap())
    });
    let result = json(1, &compare(&before, &after, &["--format=json"]));
    assert_near(regressions(&result)[0]["change"]["pct"].as_f64().unwrap(), truth, 5.0);
}

#[test]
fn a_harmless_edit_and_an_improvement_pass() {
    exits(0, &compare(&BASE, &profile("comment", &["edit=1"]), &[]));
    assert!(exits(0, &compare(&SLOW, &BASE, &[])).contains("improvement, edited"));
}

#[test]
fn added_and_removed_programs_are_listed_and_an_expensive_new_one_fails() {
    let (foggy, options) = (profile("fog", &["fog=100"]), ["--format=json"]);
    let result = json(1, &compare(&BASE, &foggy, &options));
    assert_blames(&result, "fog");
    assert_eq!(regressions(&result)[0]["presence"], "added");
    assert!(exits(0, &compare(&foggy, &BASE, &[])).contains("ok, removed, saves"));
}

#[test]
fn work_is_exact_and_blind_to_time() {
    let options = ["--metric", "work", "--threshold", "0", "--format", "json"];
    exits(0, &compare(&BASE, &SLOW, &options));
    let result = json(1, &compare(&BASE, &profile("thrice", &["water_draws=3"]), &options));
    assert_blames(&result, "water");
    assert_near(regressions(&result)[0]["change"]["low_pct"].as_f64().unwrap(), 200.0, 1e-6);
}

#[test]
fn every_format_gives_the_same_verdict_every_time() {
    let show = |format: &str| {
        let [first, second] =
            [(); 2].map(|()| exits(1, &compare(&BASE, &SLOW, &["--format", format, "--program=water"])));
        assert_eq!(first, second);
        first
    };
    assert!(show("table").contains("\nRegression: water (p-"));
    assert!(show("markdown").contains("**REGRESSION, edited**"));
    assert!(show("html").contains("Regression: water (p-"));
    let csv = show("csv");
    let rows: Vec<_> = csv::Reader::from_reader(csv.as_bytes()).into_records().map(Result::unwrap).collect();
    assert!(rows.iter().any(|row| [&row[0], &row[3], &row[14]] == ["program", "water", "regression"]), "{csv}");

    let junit = show("junit");
    let document = roxmltree::Document::parse(&junit).unwrap();
    let failed: Vec<_> = document.descendants().filter(|node| node.has_tag_name("failure")).collect();
    assert_eq!(document.root_element().attribute("failures"), Some(failed.len().to_string().as_str()));
    assert!(failed.iter().any(|failure| failure.parent().unwrap().attribute("name") == Some("water")));

    let file = FOLDER.join("result.xml");
    exits(1, &compare(&BASE, &SLOW, &["--program=water", &format!("--write=junit={}", file.display())]));
    assert_eq!(fs::read_to_string(file).unwrap(), junit);
}

#[test]
fn runs_that_cannot_be_compared_are_refused_with_the_cause() {
    assert_refused(&compare(&BASE, &profile("short", &["frames=5"]), &[]), "too few samples: 5 timed frames");
    assert_refused(&compare(&BASE, &profile("blank", &["frames=0"]), &[]), "no frames");
    assert_refused(&compare(&BASE, &FOLDER.join("missing"), &[]), "No such file");
    assert_refused(&compare(&BASE, tempfile::tempdir().unwrap().path(), &[]), "is not a report");
    assert_refused(&compare(&BASE, &BASE, &["--threshold", "NaN"]), "give a number");

    let altered = |from: &str, to: &str| {
        files::copy_of_base(|name, text| if name == "run.json" { text.replace(from, to) } else { text }.into_bytes())
    };
    assert_refused(&compare(&BASE, altered("\"format\": 1", "\"format\": 2").path(), &[]), "has format 2");
    let elsewhere = altered("\"renderer\": \"", "\"renderer\": \"another ");
    assert_refused(&compare(&BASE, elsewhere.path(), &[]), "different GPUs");
    exits(0, &compare(&BASE, elsewhere.path(), &["--allow-mismatch"]));
}
