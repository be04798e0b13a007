//! `fips explain` on scenes whose answers are known. `tests/truth` checks each limit, and the times of tried files.

use std::process::Command;

use fips_tests::Driver::Llvmpipe;
use fips_tests::{Finished, Row, assert_near, fips, on_cpu_clock, run, stderr, succeed, typical};

use crate::harness::{edited, experiment, explain, game, tries, true_saving, water};

#[test]
fn functions_save_what_editing_them_saves_and_all_frames_keep_their_pixels() {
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

    let frame = |row: &Row| ["frame_base_ms", "frame_change_pct"].map(|column| row.text(column).parse::<f64>().ok());
    let [base, whole] = frame(&experiment(&run, "it", "without"));
    for [own_base, part] in hotspots.iter().map(|row| frame(&experiment(&run, "it", row.text("experiment")))) {
        assert!(own_base == base && part >= whole, "{}", run.stderr());
    }

    let plain = succeed(
        Llvmpipe
            .select(&mut Command::new(game()))
            .arg("math")
            .env("WATER", water())
            .envs([("FRAMES", "1"), ("HASHES", "1")]),
    );
    assert_eq!(run.stdout(), plain.repeat(run.stdout().lines().count().max(1)));
}

#[test]
fn a_capped_game_gains_nothing() {
    let run = explain(&[], "capped").with(on_cpu_clock).finish();
    let change = experiment(&run, "it", "without");
    assert!(change.number("frame_change_pct").abs() < 2.0, "{}", run.stderr());
    assert_eq!(run.report.rows("explain.csv")[0].number("fps_gain_pct"), 0.0);
}

#[test]
fn a_program_with_no_answer_is_listed_and_fails_the_run_that_named_it() {
    let run = explain(&["--program=trail", "--program=show"], "kept");
    let run = run.with(|fips| on_cpu_clock(fips).env("HASHES", "1")).finish_anyhow();
    assert!(experiment(&run, "trail", "flat").number("pairs") > 0.0);
    assert_eq!(experiment(&run, "show", "without").text("note"), "skipped: the game counts its work with a query");
    assert_eq!(run.output.status.code(), Some(2));
    assert!(run.stderr().contains("no answer about \"show\"\n"), "{}", run.stderr());

    let hashes = run.stdout();
    let frames = hashes.lines().count().to_string();
    let plain =
        succeed(Llvmpipe.select(&mut Command::new(game())).arg("kept").envs([("FRAMES", &*frames), ("HASHES", "1")]));
    assert!(plain.starts_with(&hashes));
}

#[test]
fn each_tried_file_gives_its_change_in_time_and_in_pixels() {
    let folder = tempfile::tempdir().unwrap();
    let file = edited(folder.path(), "i < 36", "i < 12");
    let files = [water(), file.clone()].map(|file| file.display().to_string());
    let options = files.each_ref().map(|file| format!("--try=it={file}"));
    let run = explain(&[&options[0], &options[1]], "math").with(on_cpu_clock).finish();
    let rows = run.report.rows("experiments.csv");
    let [same, faster] = files.map(|file| rows.iter().find(|row| row.text("file") == file).unwrap());
    assert!(same.number("pixels_changed_pct") == 0.0 && same.number("pairs") > 0.0, "{same:?}");
    assert!(faster.number("pixels_changed_pct") > 50.0 && faster.number("pairs") > 0.0, "{faster:?}");
    let markdown = succeed(fips().arg("report").arg(&run.report.folder).arg("--format=markdown"));
    assert!(markdown.contains("of its pixels change"), "{markdown}");
    let tries = tries(&run.report.folder);
    let line = tries.iter().find(|line| line["file"] == faster.text("file")).unwrap();
    assert!(tries.len() == 2 && line["program"] == faster.text("program"), "{tries:?}");
    assert!((line["change_pct"].as_f64().unwrap() - faster.number("change_pct")).abs() < 0.01, "{line}");
}

#[test]
fn a_file_that_does_not_compile_is_faulted_at_its_own_line() {
    let folder = tempfile::tempdir().unwrap();
    let file = edited(folder.path(), "cos(v", "cosine(v");
    let run = explain(&["--try", &format!("it={}", file.display())], "math").with(on_cpu_clock).finish_anyhow();
    assert_eq!(run.output.status.code(), Some(2));
    assert!(run.stderr().contains("edited.frag:14") && run.stderr().contains("cosine"), "{}", run.stderr());
    assert!(tries(&run.report.folder)[0]["error"].as_str().unwrap().contains("edited.frag:14"));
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
