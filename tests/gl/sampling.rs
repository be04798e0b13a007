//! What keeps measuring cheap must not change the figures.

use fips_tests::Driver::Llvmpipe;
use fips_tests::{assert_near, on_cpu_clock, program, succeed};

use crate::{assert_calls, scenario};

#[test]
fn timing_some_frames_counts_all_and_does_not_fall_in_step_with_periodic_work() {
    let [all, fixed, auto] = ["1", "4", "auto"].map(|every| {
        let run = scenario(Llvmpipe, &["--every", every, "--skip=4"], "sampling", "every_fourth");
        run.with(on_cpu_clock).replay(&format!("every_fourth-{every}"))
    });
    assert_calls(&fixed, &[("always", 1996), ("sometimes", 499)]);
    assert_calls(&auto, &[("always", 1996), ("sometimes", 499)]);
    assert_eq!(fixed.report.count("measured_frames"), 499);
    let [all, fixed, auto] = [all, fixed, auto].map(|run| run.report.program("sometimes").number("gpu_pct"));
    // A quarter of the frames, at twice the cost.
    assert_near(all, 33.0, 8.0);
    assert_near(fixed, all, 5.0);
    assert_near(auto, all, 5.0);
}

#[test]
fn calls_in_untimed_frames_are_counted_exactly_up_to_an_abrupt_exit() {
    let run = scenario(Llvmpipe, &["--every=1000"], "sampling", "switching").finish();
    let said = run.stdout();
    let mut truth: Vec<_> = said.lines().filter_map(|line| line.split_once(' ')).collect();
    let (_, group_draws) = truth.pop().unwrap();
    assert_eq!(truth.len(), 12);
    for (name, draws) in truth {
        assert_eq!(run.report.program(name).text("calls"), draws, "{name}");
    }
    let scopes = run.report.rows("scopes.csv");
    assert_eq!(scopes.iter().find(|row| row.text("path") == "group").unwrap().text("calls"), group_draws);
}

#[test]
fn probing_does_not_add_to_the_time_of_small_draws() {
    // The third frame is the only one that is probed.
    let run = scenario(Llvmpipe, &["--skip=1"], "sampling", "small_draws").with(on_cpu_clock).replay("small_draws");
    assert_eq!(run.report.stage("small", "vertex").text("source"), "probe");
    let ratio = run.report.rows("frames.csv")[1].number("gpu_busy_ms") / run.report.program("small").number("p50_ms");
    assert!((0.5..2.0).contains(&ratio), "a probed frame against a usual one: {ratio}");
}

#[test]
fn the_launcher_lowers_no_priority_but_its_own() {
    let plain = succeed(std::process::Command::new(program("sampling")).arg("niceness"));
    assert_eq!(scenario(Llvmpipe, &["--every=auto"], "sampling", "niceness").finish().stdout(), plain);
}
