//! With no options, the figures describe play. The truth is the scene's own, from a run in which it times itself.

use std::collections::BTreeMap;
use std::process::Command;

use fips_tests::Driver::{self, Llvmpipe, Zink};
use fips_tests::{Finished, Run, assert_near, fips, on_cpu_clock, program, replay_output, run, stderr, succeed};

use crate::assert_contains;

fn start(driver: Driver, options: &[&str], scene: &str, frames: u32) -> Run {
    Run::on(driver, options).with(|fips| fips.arg(program("play")).args([scene, &frames.to_string()]))
}

fn play(driver: Driver, options: &[&str], scene: &str, frames: u32) -> Finished {
    start(driver, options, scene, frames).finish()
}

fn replay(driver: Driver, options: &[&str], scene: &str, frames: u32) -> Finished {
    let run = start(driver, options, scene, frames).with(|fips| on_cpu_clock(fips).env("LARGE", "1"));
    run.replay(&format!("{scene}-{}{}", driver.name(), options.concat().replace('=', "-").replace("--", "-")))
}

/// Milliseconds a frame. The variable turns the CPU's clock on without fips.
fn truth(driver: Driver, scene: &str, frames: u32) -> BTreeMap<String, f64> {
    let mut command = Command::new(program("play"));
    on_cpu_clock(driver.select(&mut command)).envs([("TRUTH", "1"), ("LARGE", "1"), ("FIPS_SESSION", "none")]);
    let measure = || succeed(command.args([scene, &frames.to_string()]));
    let said = replay_output(&format!("{scene}-{}-truth", driver.name()), measure);
    said.lines().filter_map(|line| line.split_once('\t')).map(|(name, ms)| (name.into(), ms.parse().unwrap())).collect()
}

#[track_caller]
fn assert_shares(run: &Finished, truth: &BTreeMap<String, f64>) {
    assert!(truth.len() >= 2);
    for (label, ms) in truth {
        let (share, found) = (100.0 * ms / truth.values().sum::<f64>(), run.report.program(label).number("gpu_pct"));
        assert!((share - found).abs() <= 5.0, "{label} has {share:.1}%:\n{}", run.stderr());
    }
}

#[test]
fn late_rare_and_bursting_work_gets_its_share() {
    for driver in [Llvmpipe, Zink] {
        for scene in ["menu_then_level", "rare", "bursts"] {
            let run = replay(driver, &[], scene, 320);
            assert_shares(&run, &truth(driver, scene, 320));
            assert!((1..200).contains(&run.report.count("measured_frames")), "{}", run.stderr());
        }
    }
}

#[test]
fn a_program_that_no_timed_frame_meets_is_timed_by_itself() {
    let run = replay(Llvmpipe, &["--every=100000"], "rare", 480);
    assert!(run.report.count("measured_frames") <= 1);
    let (bake, level) = (run.report.program("bake"), run.report.program("level"));
    // Two draws with 25 times the loop, in one frame of 80.
    assert!(
        (0.3..1.2).contains(&(bake.number("gpu_ms_per_frame") / level.number("gpu_ms_per_frame"))),
        "{}",
        run.stderr()
    );
    assert!(bake.number("error_pct") > 0.0);
}

#[test]
fn loading_and_first_uses_are_in_no_time_per_frame() {
    let (run, truth) = (replay(Llvmpipe, &[], "loads", 200), truth(Llvmpipe, "loads", 200));
    assert_shares(&run, &truth.into_iter().filter(|(label, _)| label != "bake").collect());
    let (hud, bake) = (run.report.program("hud"), run.report.program("bake"));
    assert_eq!([hud.number("calls"), hud.number("calls_per_frame")], [1_199.0, 1.0]);
    assert!((300.0..3_000.0).contains(&(hud.number("once_ms") / hud.number("gpu_ms_per_frame"))), "{hud:?}");

    let frames = run.report.rows("frames.csv");
    let loading: Vec<_> = frames.iter().filter(|row| row.text("loading") == "1").collect();
    assert_eq!(loading.iter().map(|row| row.text("frame")).collect::<Vec<_>>(), ["0"]);
    let (said, length) = (&run.report.run, loading[0].number("frame_ms"));
    assert_near(said["loading"]["ms"].as_f64().unwrap(), length, length / 100.0);
    // The same scene goes on after the second bake, so that is a hitch.
    assert_near(bake.number("once_ms"), said["frame_ms"]["max"].as_f64().unwrap(), bake.number("once_ms") / 5.0);
    assert_contains(&run.stderr(), "the first use of \"bake\" took");
}

#[test]
fn estimated_invocations_come_with_their_error() {
    let figures = |every| {
        let row = replay(Llvmpipe, &[every, "--stages=counters"], "grows", 1_001).report.stage("menu", "vertex");
        (row.number("invocations_per_frame"), row.number("invocations_error_pct"))
    };
    assert_eq!(figures("--every=1"), (27.3, 0.0));
    let (count, error) = figures("--every=10");
    assert!((0.1..5.0).contains(&error), "{error}");
    assert_near(count, 27.3, count * error / 100.0);
}

#[test]
fn a_limiter_at_an_odd_rate_is_told_from_a_sleep_of_the_same_length() {
    for driver in [Llvmpipe, Zink] {
        let limited = replay(driver, &[], "limited", 60);
        let findings = &limited.report.run["findings"];
        assert_eq!(findings["bound"], "cap", "{}", limited.stderr());
        assert_near(findings["limit_fps"].as_f64().unwrap(), 47.0, 1.0);
        assert_near(
            findings["headroom_pct"].as_f64().unwrap(),
            100.0 - findings["gpu_busy_pct"].as_f64().unwrap(),
            10.0,
        );
        assert_eq!(replay(driver, &[], "sleeps", 60).report.run["findings"]["bound"], "cpu");
    }
}

#[test]
fn a_stall_names_the_program_in_flight() {
    for driver in [Llvmpipe, Zink] {
        let run = start(driver, &["--frames=21", "--duration=5"], "hangs_on_the_gpu", 20).finish();
        let stall = &run.report.run["stalls"][0];
        assert!(stall["label"] == "bake" && stall["frame"] == 20 && stall["ended"] == false, "{}", run.stderr());
        assert!((1_000.0..5_500.0).contains(&stall["ms"].as_f64().unwrap()), "{stall}");
        assert_eq!(run.report.program("bake").text("gpu_ms_per_frame"), "");
        assert_contains(&run.stderr(), "with \"bake\" in flight");
    }
}

#[test]
fn a_stall_in_the_games_own_code_blames_no_program() {
    let run = start(Llvmpipe, &["--duration=5"], "pauses_and_hangs", 20).finish();
    let stalls = run.report.run["stalls"].as_array().unwrap().iter();
    let stalls: Vec<_> =
        stalls.map(|stall| format!("{} {} {}", stall["frame"], stall["ended"], stall["program"])).collect();
    assert_eq!(stalls, ["20 true null", "40 false null"]);
}

#[test]
fn a_round_of_windows_is_one_frame() {
    for scene in ["windows", "contexts"] {
        let run = play(Llvmpipe, &[], scene, 100);
        assert_eq!([run.report.count("frames"), run.report.count("presents")], [100, 298], "{scene}");
        assert_eq!(["level", "hud"].map(|label| run.report.program(label).number("calls_per_frame")), [1.0, 2.0]);
        assert_eq!(replay(Llvmpipe, &[], scene, 100).report.run["findings"]["bound"], "gpu");
        assert_eq!(play(Llvmpipe, &["--frame-end=present"], scene, 100).report.count("frames"), 300);
    }
}

#[test]
fn a_slow_tool_window_adds_no_frames_and_keeps_its_time() {
    let run = start(Llvmpipe, &["--every=1"], "slow_tool_window", 0).replay("slow_tool_window");
    assert_near(run.report.count("frames") as f64, run.stdout().trim().parse().unwrap(), 1.0);
    let tool = run.report.program("tool");
    let play_frames = (run.report.count("frames") - run.report.run["loading"]["frames"].as_u64().unwrap()) as f64;
    let total = tool.number("gpu_ms_per_frame") * play_frames + tool.number("once_ms");
    assert!(tool.number("calls") == 6.0 && total >= 3.0 * tool.number("p50_ms"), "{tool:?}");
    assert_eq!(run.report.count("lost_samples"), 0);
}

#[test]
fn a_program_that_never_swaps_has_a_frame_for_the_call_that_repeats() {
    let run = replay(Llvmpipe, &[], "reads_back", 100);
    assert!(run.report.count("frames") == 100 && run.report.run["frame_end"] == "readback", "{}", run.stderr());
    assert_near(run.report.program("level").number("gpu_pct"), 72.0, 12.0);
    for (call, frames) in [("readback", 100), ("flush", 100), ("submit", 200), ("present", 1)] {
        assert_eq!(play(Llvmpipe, &["--frame-end", call], "reads_back", 100).report.count("frames"), frames, "{call}");
    }
    assert_contains(
        &play(Llvmpipe, &["--frame-end=finish"], "reads_back", 10).report.warnings(),
        "the run is one frame",
    );
    assert_eq!(play(Llvmpipe, &["--frames=30"], "reads_back", 1 << 30).report.count("frames"), 30);
}

#[test]
fn finishes_before_the_first_present_end_no_frames() {
    let run = play(Llvmpipe, &["--every=1"], "finishes_while_loading", 30);
    assert_eq!([run.report.count("frames"), run.report.count("measured_frames")], [30, 30]);
    assert_eq!(run.report.rows("frames.csv")[0].number("calls"), 33.0);
}

#[test]
fn a_stretch_of_frames_has_its_own_programs_and_scopes() {
    let played = replay(Llvmpipe, &["--every=1"], "menu_then_level", 600);
    let report = |frames: &str| run(fips().arg("report").arg(&played.report.folder).args(["--frames", frames]));
    let [menu, level, ragged] = ["0-299", "300-", "310-317"].map(|frames| fips_tests::stdout(&report(frames)));
    assert!(menu.contains("100.0%") && !menu.contains("world"), "{menu}");
    assert!(level.contains("world") && !level.contains("menu"), "{level}");
    assert_contains(&ragged, "frames 310 to 317");

    let shown: f64 = level
        .lines()
        .find(|line| line.contains(" level ") && line.contains("%"))
        .unwrap()
        .split_whitespace()
        .nth(1)
        .unwrap()
        .parse()
        .unwrap();
    let whole = played.report.program("level").number("gpu_ms_per_frame");
    assert_near(shown, 2.0 * whole, 0.05 * whole);
    assert_contains(&stderr(&report("900-999")), "has times for frames 0 to 599");
    assert_contains(&stderr(&report("9-3")), "give the first frame and then the last");
}
