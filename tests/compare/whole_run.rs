//! What a typical frame does not show.

use crate::*;

#[test]
fn a_slow_stretch_and_a_slow_frame_in_ten_are_found_where_they_are() {
    let base = profile("steady", &["extra=0"]);
    let part = |name: &str, settings: &[&str]| {
        let result = json(1, &compare(&base, &profile(name, settings), &["--format=json"]));
        assert_blames(&result, "water, extra");
        regressions(&result)[0]["part"].clone()
    };
    let late = part("late", &["extra=200", "from=60"]);
    assert_eq!([&late["first_frame"], &late["last_frame"], &late["every"]], [60, 79, 1]);
    let spikes = part("spikes", &["extra=200", "period=10"]);
    assert_eq!([&spikes["first_frame"], &spikes["every"]], [9, 10]);
}

#[test]
fn an_edit_to_every_shader_is_judged_by_a_fixed_workload() {
    // With more pixels, the clear is too small a part of the frame to show the machine's speed.
    let [base, new] = ["all=100", "all=200"].map(|all| profile(all, &["frames=50", "size=32", all]));
    let text = exits(1, &compare(&base, &new, &[]));
    assert!(text.contains("drift, by a fixed workload") && text.contains("Regression: water"), "{text}");
}

#[test]
fn twice_the_work_for_every_program_fails_one_run_a_side_that_had_no_options() {
    let profile = |name: &str, size: &str| {
        let run = Run::on(Driver::Llvmpipe, &[]).with(|fips| fips.arg(&*SCENE).args(["frames=600", size]));
        run.replay(name)
    };
    let (base, new) = (profile("scene-plain", "everywhere=100"), profile("scene-plain-doubled", "everywhere=200"));
    let text = exits(1, &compare(&base.report.folder, &new.report.folder, &[]));
    assert!(text.contains("drift, by a fixed workload") && !text.contains("edited"), "{text}");
    // It never waits for the GPU, and ends with a third of its frames still queued.
    assert!(base.report.run["runs_ahead"] == true && base.report.program("water").number("timing_ms_per_frame") < 0.05);
}

#[test]
fn new_shader_stutter_fails_and_so_does_a_budget_for_it() {
    let [base, new] = ["compiles=0", "compiles=15"].map(|compiles| profile(compiles, &["frames=300", compiles]));
    assert!(exits(1, &compare(&base, &new, &[])).contains("hitches with the cause \"compile\", against 0"));
    let budget = FOLDER.join("stutter.csv");
    std::fs::write(&budget, "target,name,figure,limit\nframe,,compiles_in_play,0\n").unwrap();
    let check = |report: &Path| run(fips().arg("compare").arg(report).arg("--budget").arg(&budget));
    exits(0, &check(&base));
    assert!(exits(1, &check(&new)).contains("compiles_in_play 19"));
}

#[test]
fn a_game_that_crashed_or_gave_up_is_refused() {
    for (setting, cause) in
        [("crash=70", "crashed with SIGABRT after"), ("fail=30", "failed with status 1 after 30 frames")]
    {
        let folder = FOLDER.join(setting);
        run(fips().args(["-q", "--every=1", "--clock=cpu", "-o"]).arg(&folder).arg(&*SCENE).args(SMALL).arg(setting));
        assert_refused(&compare(&BASE, &folder, &[]), cause);
    }
}

#[test]
fn work_on_the_cpu_shows_in_the_wall_time_and_fails_nothing() {
    let [base, new] = ["cpu_ms=0", "cpu_ms=60"].map(|work| profile(work, &["frames=14", work]));
    let result = json(0, &compare(&base, &new, &["--format=json"]));
    let cpu = &result["wall"][1];
    assert!(cpu["new"].as_f64().unwrap() >= 60.0 && cpu["figure"] == "cpu_ms", "{result:#}");
}

#[test]
fn another_path_in_every_shader_is_no_edit() {
    let [base, new] = ["path=1", "path=2"].map(|path| profile(path, &["frames=20", path]));
    let text = stdout(&compare(&base, &new, &[]));
    assert!(!text.to_lowercase().contains("edited") && text.contains("5 programs have new ids"), "{text}");
}
