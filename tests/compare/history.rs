//! `fips history` and `fips budget`, on real runs.

use std::fs;

use crate::*;

/// The water is edited to take a quarter longer at the fourth.
static RUNS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let night = |night: usize| {
        let water = if night < 4 { "water=100" } else { SLOW_WATER };
        profile_with(
            &format!("night-{night}"),
            &[&format!("--tag=commit=c{night}"), "--tag=branch=main"],
            &["frames=30", water],
        )
    };
    (1..=6).map(night).collect()
});

fn history(runs: &[PathBuf], options: &[&str]) -> Output {
    run(fips().arg("history").args(runs).args(options))
}

#[test]
fn an_unlabelled_shader_is_followed_across_its_edit() {
    let result = json(1, &history(&RUNS, &["--format=json"]));
    assert_blames(&result, "water");
    let steps = &regressions(&result)[0]["steps"];
    assert_eq!(
        (steps.as_array().unwrap().len(), &result["runs"][steps[0]["run"].as_u64().unwrap() as usize]["name"]),
        (1, &"c4".into())
    );
    assert!(result["diffs"][0]["diff"].as_str().unwrap().contains("\n+    for (int i = 0; i < 125; i++) {\n"));
    exits(0, &history(&RUNS[..3], &[]));

    for format in ["table", "markdown", "junit", "html"] {
        assert!(exits(1, &history(&RUNS, &["--format", format])).contains("% at c4"), "{format}");
    }
    let junit = stdout(&history(&RUNS, &["--format=junit"]));
    assert!(roxmltree::Document::parse(&junit).unwrap().descendants().any(|node| node.has_tag_name("failure")));
}

#[test]
fn runs_that_went_through_a_spreadsheet_give_the_same_history() {
    let resave = |run: &PathBuf| {
        let copy = run.with_extension("resaved");
        succeed(Command::new("cp").arg("-r").args([run, &copy]));
        fs::write(copy.join("programs.csv"), files::resaved(&fs::read_to_string(run.join("programs.csv")).unwrap()))
            .unwrap();
        copy
    };
    assert_eq!(history(&RUNS, &["--format=csv"]), history(&Vec::from_iter(RUNS.iter().map(resave)), &["--format=csv"]));
}

#[test]
fn a_history_with_nothing_to_judge_is_refused() {
    assert_refused(&history(&[RUNS[0].clone(), FOLDER.join("missing")], &[]), "missing: No such file");
    assert_refused(&history(&RUNS, &["--format=pdf"]), "invalid value");
}

#[test]
fn a_budget_holds_for_its_own_run_and_survives_an_edit() {
    let budget = |options: &[&str]| {
        let file = FOLDER.join("written.csv");
        fs::write(&file, exits(0, &run(fips().arg("budget").arg(&RUNS[0]).args(options)))).unwrap();
        move |report: &Path| run(fips().arg("compare").arg(report).arg("--budget").arg(&file))
    };
    assert!(exits(0, &budget(&["--headroom=0"])(&RUNS[0])).contains("Within budget"));
    assert!(exits(1, &budget(&["--headroom=10"])(&RUNS[5])).contains("Over budget: water"));
    exits(0, &budget(&["--headroom=0", "--figures=calls_per_frame,invocations_per_frame"])(&RUNS[5]));
    assert_refused(&run(fips().arg("budget").arg(FOLDER.join("missing"))), "No such file");
}
