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
