//! `fips explain` on scenes whose answers are known. The tests of `tests/truth` repeat some of these, by the wall clock.

use std::process::Command;

use fips_tests::Driver::Llvmpipe;
use fips_tests::{Finished, Row, assert_near, fips, on_cpu_clock, run, stderr, succeed, typical};

use crate::harness::{LIMITS, edited, experiment, explain, game, true_saving, water};

#[test]
fn each_limit_is_named() {
    for (scene, limit) in LIMITS.into_iter().filter(|limit| limit.0 != "math") {
        let runs = [(); 3].map(|()| explain(&["--top=1"], scene).with(on_cpu_clock).finish());
        let run = typical(runs, |run| {
            let found = &run.report.rows("explain.csv")[0];
            ["geometry_pct", "fill_pct", "texture_pct", "math_pct"]
                .map(|part| found.text(part).parse().unwrap_or(0.0))
                .into()
        });
        assert_eq!(run.report.rows("explain.csv")[0].text("limit"), limit, "{}", run.stderr());
        let (base, play) =
            (experiment(&run, "it", "without").number("frame_base_ms"), &run.report.run["frame_ms"]["p50"]);
        // Only the fill has a large block. Listing its members in each frame would slow the unchanged side.
        assert!(
            scene != "fill" || base < 1.5 * play.as_f64().unwrap(),
            "{scene}: the experiment made a frame of {play} ms take {base}"
        );
    }
}

#[test]
fn functions_save_what_editing_them_saves_and_other_frames_keep_their_pixels() {
    let (folder, source) = (tempfile::tempdir().unwrap(), format!("--source={}", water().parent().unwrap().display()));
    let functions = [("ripple()", "i < 36", ["6", "10"]), ("foam()", "i < 12", ["12", "16"])];
    let savings = |run: &Finished| {
        let hotspots = run.report.rows("hotspots.csv");
        let row = |name| hotspots.iter().find(|row| row.text("name") == name);
        functions.iter().map(|function| row(function.0).map_or(0.0, |row| row.number("saved_pct"))).collect()
    };
    let trial = |()| explain(&[&source], "math").with(|fips| on_cpu_clock(fips).env("HASHES", "1")).finish();
    let run = typical([(); 3].map(trial), savings);
    let (found, hotspots) = (&run.report.rows("explain.csv")[0], run.report.rows("hotspots.csv"));
    assert_eq!(found.text("limit"), "math", "{}", run.stderr());
    for (name, steps, lines) in functions {
        let row = hotspots.iter().find(|row| row.text("name") == name).unwrap_or_else(|| panic!("{}", run.stderr()));
        assert_near(row.number("saved_pct"), true_saving(&edited(folder.path(), steps, "i < 0")), 10.0);
        assert!(
            row.text("file").ends_with("water.frag") && [row.text("line"), row.text("end_line")] == lines,
            "{row:?}"
        );
    }
    assert!(run.report.rows("experiments.csv").iter().all(|row| !row.text("experiment").contains("never_called")));
    assert!(found.number("frame_ms_saved") > 0.5 * run.report.program("it").number("gpu_ms_per_frame"));

    let said = succeed(fips().arg("report").arg(&run.report.folder));
    // The function and its loop save the same, so either may come first.
    assert!(
        said.contains("limited by math")
            && said.contains("water.frag:6-10")
            && said.contains(" ripple() the game would run at"),
        "{said}"
    );

    // Half of the frames of an experiment are unchanged, and all that come before them.
    let plain = succeed(
        Llvmpipe
            .select(&mut Command::new(game()))
            .arg("math")
            .env("WATER", water())
            .envs([("FRAMES", "1"), ("HASHES", "1")]),
    );
    let (hashes, frames) = (run.stdout(), run.report.rows("frames.csv"));
    let are_same: Vec<bool> = hashes.lines().map(|hash| plain.starts_with(hash)).collect();
    let (aside, normal): (Vec<_>, Vec<_>) =
        frames.iter().zip(&are_same).partition(|(frame, _)| frame.text("frame_ms").is_empty());
    assert!(normal.iter().all(|frame| *frame.1));
    assert!((aside.len() * 45 / 100..aside.len()).contains(&aside.iter().filter(|frame| *frame.1).count()));
}

#[test]
fn a_capped_game_gains_nothing() {
    let run = explain(&[], "capped").with(on_cpu_clock).finish();
    let change = experiment(&run, "it", "without");
    assert!(change.number("frame_change_pct").abs() < 2.0, "{}", run.stderr());
    assert_eq!(run.report.rows("explain.csv")[0].number("fps_gain_pct"), 0.0);
}

#[test]
fn results_that_the_game_keeps_are_never_changed() {
    let run = explain(&[], "kept").with(|fips| on_cpu_clock(fips).env("HASHES", "1")).finish();
    assert_eq!(
        experiment(&run, "trail", "flat").text("note"),
        "skipped: it adds to a target that the game does not clear"
    );
    assert_eq!(experiment(&run, "show", "without").text("note"), "skipped: the game counts its work with a query");
    assert!(experiment(&run, "trail", "no-pixels").number("change_pct") < -50.0);

    let hashes = run.stdout();
    let frames = hashes.lines().count().to_string();
    let plain =
        succeed(Llvmpipe.select(&mut Command::new(game())).arg("kept").envs([("FRAMES", &*frames), ("HASHES", "1")]));
    assert!(plain.starts_with(&hashes));
}

#[test]
fn a_tried_file_gives_its_change_in_time_and_in_pixels() {
    let folder = tempfile::tempdir().unwrap();
    let tried = |file: &std::path::Path| {
        let trial = |()| explain(&["--try", &format!("it={}", file.display())], "math").with(on_cpu_clock).finish();
        let rows = [(); 3].map(trial).map(|run| experiment(&run, "it", "try"));
        typical(rows, |row: &Row| vec![row.number("change_pct")])
    };
    let same = tried(&water());
    assert_eq!(same.number("pixels_changed_pct"), 0.0);
    assert_near(same.number("change_pct"), 0.0, 3.0);

    let file = edited(folder.path(), "i < 36", "i < 12");
    let faster = tried(&file);
    assert_near(-faster.number("change_pct"), true_saving(&file), 10.0);
    assert!(faster.number("pixels_changed_pct") > 50.0 && faster.number("frame_high_pct") < 0.0, "{faster:?}");
}

#[test]
fn a_file_that_does_not_compile_is_faulted_at_its_own_line() {
    let folder = tempfile::tempdir().unwrap();
    let file = edited(folder.path(), "cos(v", "cosine(v");
    let run = explain(&["--try", &format!("it={}", file.display())], "math").with(on_cpu_clock).finish_anyhow();
    assert_eq!(run.output.status.code(), Some(2));
    assert!(run.stderr().contains("edited.frag:14") && run.stderr().contains("cosine"), "{}", run.stderr());
    assert!(run.report.program("it").number("gpu_ms_per_frame") > 0.0);
}

#[test]
fn a_question_that_cannot_be_answered_says_why() {
    let output = run(&mut explain(&["--try=it=/no/such.frag"], "math").command);
    assert!(output.status.code() == Some(2) && stderr(&output).contains("cannot read /no/such.frag"));
    let run = explain(&[], "math").with(|fips| fips.env("FRAMES", "5")).finish_anyhow();
    assert!(run.output.status.code() == Some(2) && run.stderr().contains("ended before any experiment could begin"));
    let run = explain(&["--program=sea", "--duration=3"], "math").finish_anyhow();
    assert!(
        run.output.status.code() == Some(2) && run.stderr().contains("no program \"sea\" was drawn"),
        "{}",
        run.stderr()
    );
}
