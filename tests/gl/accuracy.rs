//! Times are checked against what the scene measures for itself with the CPU's clock. Each driver's own clock is run live.

use fips_tests::Driver::{self, Llvmpipe, Softpipe, Zink};
use fips_tests::{Finished, Run, assert_near, median, on_cpu_clock, program};

use crate::{assert_contains, scenario};

fn known_cost(driver: Driver, options: &[&str], frames: &str, sleep_ms: &str) -> Finished {
    let run = Run::on(driver, options).with(|fips| {
        fips.args(["--skip=1", "--frame-end=present"]).arg(program("known_cost")).args([frames, sleep_ms])
    });
    let other_clock =
        options.iter().find_map(|option| option.strip_prefix("--clock=")).filter(|&clock| clock != "auto");
    let run = match other_clock {
        None if driver == Zink && options.is_empty() => run.with(on_cpu_clock).replay("known_cost-zink-probed"),
        Some(clock) => run.with(on_cpu_clock).replay(&format!("known_cost-{}-{clock}-{sleep_ms}", driver.name())),
        None => run.with(on_cpu_clock).finish(),
    };
    assert!(run.report.run["contexts"][0]["renderer"].as_str().unwrap().starts_with(driver.name()));
    run
}

/// Each program's label, true time and measured time, in milliseconds a frame.
fn costs(run: &Finished) -> Vec<(String, f64, f64)> {
    let cost = |line: &str| {
        let fields: Vec<&str> = line.split('\t').collect();
        // The programs run in every second frame.
        (
            fields[0].to_owned(),
            fields[1].parse().unwrap(),
            2.0 * run.report.program(fields[0]).number("gpu_ms_per_frame"),
        )
    };
    run.stdout().lines().map(cost).collect()
}

fn shares_are_true(driver: Driver, clock: &str, expected_clock: &str) {
    let trials = [(); 3].map(|()| {
        let run = known_cost(driver, &["--every=1", &format!("--clock={clock}")], "25", "0");
        assert_eq!(run.report.program("cheap").text("source"), expected_clock);
        let costs = costs(&run);
        let (truth, measured) = costs.iter().fold((0.0, 0.0), |sums, cost| (sums.0 + cost.1, sums.1 + cost.2));
        let error = costs.iter().map(|cost| 100.0 * (cost.1 / truth - cost.2 / measured).abs()).fold(0.0, f64::max);
        let frames = run.report.rows("frames.csv");
        let wall = frames.iter().skip(1).step_by(2).map(|row| row.number("frame_ms")).sum::<f64>() / 25.0;
        ([error, 100.0 * measured / wall], costs)
    });
    let [error, covered] = [0, 1].map(|figure| median(trials.iter().map(|trial| trial.0[figure])));
    let figures =
        format!("{driver:?} {expected_clock}: shares within {error:.1} points, sum {covered:.0}% of wall time");
    println!("{figures}");
    assert!(error <= 5.0 && (85.0..=105.0).contains(&covered), "{figures}: {trials:?}");
}

#[test]
fn shares_are_true_on_llvmpipe() {
    shares_are_true(Llvmpipe, "auto", "fence");
}

#[test]
fn shares_are_true_on_softpipe_with_every_clock() {
    for (clock, expected) in [("auto", "fence"), ("timestamp", "timestamp"), ("elapsed", "elapsed")] {
        shares_are_true(Softpipe, clock, expected);
    }
}

#[test]
fn shares_are_true_on_zink_with_every_clock() {
    for (clock, expected) in [("auto", "timestamp"), ("elapsed", "elapsed"), ("fence", "fence")] {
        shares_are_true(Zink, clock, expected);
    }
}

#[test]
fn sleep_between_draws_is_charged_to_no_program() {
    for (driver, clock) in [
        (Llvmpipe, "auto"),
        (Softpipe, "auto"),
        (Softpipe, "timestamp"),
        (Softpipe, "elapsed"),
        (Zink, "auto"),
        (Zink, "elapsed"),
    ] {
        // Each program would gain 30 ms if either of its sleeps were counted.
        let costs = costs(&known_cost(driver, &["--every=1", &format!("--clock={clock}")], "3", "30"));
        let (truth, measured) = costs.iter().fold((0.0, 0.0), |sums, cost| (sums.0 + cost.1, sums.1 + cost.2));
        assert!(
            measured > truth / 2.0 && costs.iter().all(|cost| cost.2 < cost.1 + 10.0),
            "{driver:?} {clock}: {costs:?}"
        );
    }
}

#[test]
fn a_clock_known_to_be_wrong_comes_with_a_warning() {
    let run = scenario(Llvmpipe, &["--clock=elapsed"], "process", "ten_frames").finish();
    assert_contains(&run.report.warnings(), "elapsed clock is known to be wrong on llvmpipe");
}

#[test]
fn the_probe_tells_a_vertex_bound_program_from_a_fragment_bound_one() {
    for driver in [Llvmpipe, Zink] {
        // Enough for a dozen probes, so that one slow frame cannot turn the split.
        let run = known_cost(driver, &[], "160", "0");
        let share = |label, stage| {
            let row = run.report.stage(label, stage);
            assert_eq!(
                (row.text("source"), row.text("active_ms_per_frame"), row.text("stall_ms_per_frame")),
                ("probe", "", "")
            );
            100.0 * row.number("gpu_ms_per_frame") / run.report.program(label).number("gpu_ms_per_frame")
        };
        for line in run.stdout().lines() {
            let fields: Vec<&str> = line.split('\t').collect();
            let invocations = run.report.stage(fields[0], "vertex").number("invocations_per_frame");
            assert_eq!(2.0 * invocations, fields[2].parse::<f64>().unwrap(), "{driver:?} {line}");
        }
        let (vertex, fragment) = (share("vertex-bound", "vertex"), share("fragment-heavy", "fragment"));
        let figures = format!("{driver:?}: {vertex:.0}% vertex, {fragment:.0}% fragment");
        println!("{figures}");
        assert!((65.0..=100.01).contains(&vertex) && (90.0..=100.01).contains(&fragment), "{figures}");
    }
}

#[test]
fn fragment_and_compute_invocations_are_counted() {
    let run = scenario(Llvmpipe, &[], "attribution", "compute_only").finish();
    assert_eq!(run.report.stage("compute", "compute").number("invocations_per_frame"), 64.0);
    // llvmpipe counts whole blocks of pixels.
    let run = scenario(Softpipe, &[], "attribution", "scopes").finish();
    assert_near(run.report.stage("water", "fragment").number("invocations_per_frame"), 2.0 * 64.0 * 64.0, 0.0);
}

#[test]
fn stages_off_gives_no_stage_rows() {
    assert_eq!(scenario(Llvmpipe, &["--stages=off"], "process", "ten_frames").finish().report.rows("stages.csv"), []);
}
