//! Default runs on the model of a real GPU's queue, against the truth that it keeps.

use std::process::Command;

use fips_tests::{Driver, Finished, Run, assert_near, compile, succeed};

use crate::double::{Double, count, count_in};

/// Each program, and what one of its calls takes. A frame has 10.6 ms of work.
const PROGRAMS: [(&str, u64); 6] = [
    ("terrain", 100_000),
    ("sprites", 16_000),
    ("text", 8_000),
    ("foliage", 4_000),
    ("blur", 1_500_000),
    ("post", 1_200_000),
];
const INTEL: &str = "Mesa Intel(R) Xe Graphics (TGL GT2)";
const AMD: &str = "AMD Radeon Graphics (radeonsi, renoir, LLVM 15.0.6, DRM 3.49)";
const FRAMES: u32 = 8_000;
/// The game's microseconds for each of its 702 calls.
const FAST_CPU: u32 = 2;
const SLOW_CPU: u32 = 30;

fn model(renderer: &str, depth: u32, quirks: &str) -> Double {
    let draws: String = PROGRAMS.iter().map(|(_, nanos)| format!("{nanos}\n")).collect();
    let quirks = format!("{quirks} {}", if renderer == INTEL { "compute-batch" } else { "" });
    Double::with_gpu("queue.c", if renderer == AMD { "renoir" } else { "" }, renderer, &draws)
        .with("DOUBLE_DEPTH", &depth.to_string())
        .with("DOUBLE_QUIRKS", &quirks)
}

/// Returns the run under fips, and what the game printed without it.
fn play(model: &Double, options: &[&str], frames: u32, micros: u32) -> (Finished, String) {
    let (game, arguments) =
        (compile("counters/queued_game.c", &["-lEGL", "-lGL"]), [frames, micros].map(|n| n.to_string()));
    let run =
        Run::on(Driver::Llvmpipe, options).with(|fips| fips.arg(&game).args(&arguments).envs(model.settings.clone()));
    (run.finish(), succeed(Command::new(game).args(arguments).envs(model.settings.clone())))
}

/// The largest error in a share, in points, and how many intervals miss the truth.
fn errors(run: &Finished) -> (f64, usize) {
    let truths: Vec<f64> =
        (0..PROGRAMS.len()).map(|draw| count(run, &format!("draw_{draw}_nanos")) as f64 / 1e6).collect();
    let (mut worst, mut misses) = (0.0f64, 0);
    for ((label, _), truth) in PROGRAMS.iter().zip(&truths) {
        let row = run.report.program(label);
        worst = worst.max((row.number("gpu_pct") - 100.0 * truth / truths.iter().sum::<f64>()).abs());
        let ms = row.number("gpu_ms_per_frame");
        misses += usize::from((ms - truth).abs() > ms * row.number("error_pct") / 100.0);
    }
    (worst, misses)
}

#[track_caller]
fn check(model: &Double, micros: u32, bound: &str) -> Finished {
    // With stacks, the figure also holds the launcher's real time, which the model's clock does not feel.
    let (run, plain) = play(model, &["--stacks=off"], FRAMES, micros);
    let added = |name| 100.0 * (count(&run, name) as f64 / count_in(&plain, name) as f64 - 1.0);
    let (overhead, settled, (share, misses)) = (added("frame_nanos"), added("settled_nanos"), errors(&run));
    let said = run.report.run["overhead_pct"].as_f64();
    let figures = format!(
        "{bound}: shares within {share:.2}, {misses} intervals miss; overhead {overhead:.2}%, settled {settled:.2}%, said {said:.2?}"
    );
    println!("{figures}");
    let is_told = said.is_some_and(|said| (said - overhead).abs() <= 1.0);
    assert!(share <= 2.0 && settled <= 2.0 && is_told, "{figures}\n{}", run.stderr());
    assert_eq!(run.report.run["findings"]["bound"], bound, "{}", run.stderr());
    assert_eq!(run.report.count("lost_samples"), 0, "{}", run.stderr());
    let frame = count_in(&plain, "frame_nanos") as f64 / 1e6;
    assert_near(run.report.run["frame_ms"]["mean"].as_f64().unwrap(), frame, frame / 100.0);
    assert_near(run.report.stage("foliage", "vertex").number("invocations_per_frame"), 1_500.0, 1e-6);
    run
}

#[test]
fn a_gpu_bound_game_is_measured_truly_however_far_behind_the_gpu_is() {
    for (renderer, depth) in [(INTEL, 1), (AMD, 2), ("NVIDIA", 3), (INTEL, 3)] {
        check(&model(renderer, depth, ""), FAST_CPU, "gpu");
    }
}

#[test]
fn in_a_cpu_bound_game_no_span_takes_the_idle_time() {
    for renderer in [INTEL, AMD, "NVIDIA"] {
        check(&model(renderer, 2, ""), SLOW_CPU, "cpu");
    }
}

#[test]
fn vsync_is_found_at_any_rate_wherever_the_wait_falls_and_though_the_clock_drops() {
    for (renderer, rate, quirks) in
        [(AMD, "60", ""), (INTEL, "60", "scales-clock waits-in-draw"), ("NVIDIA", "53", "scales-clock")]
    {
        let run = check(&model(renderer, 2, quirks).with("DOUBLE_REFRESH", rate), FAST_CPU, "vsync");
        let findings = &run.report.run["findings"];
        assert_near(findings["limit_fps"].as_f64().unwrap(), rate.parse().unwrap(), 0.1);
        assert_eq!(findings["gpu_busy_pct"].as_f64().unwrap() > 85.0, !quirks.is_empty(), "{findings}");
    }
}

/// A true interval misses once in 20, and which frames are timed depends on when the launcher wakes. So these are replayed.
#[test]
fn intervals_hold_the_truth_though_the_clock_drops() {
    let models = [
        ("gpu", model(AMD, 2, "")),
        ("vsync", model(INTEL, 2, "scales-clock waits-in-draw").with("DOUBLE_REFRESH", "60")),
    ];
    for (name, model) in models {
        let game = compile("counters/queued_game.c", &["-lEGL", "-lGL"]);
        let run =
            Run::on(Driver::Llvmpipe, &[]).with(|fips| fips.arg(game).args([FRAMES, FAST_CPU].map(|n| n.to_string())));
        let run = run.with(|fips| fips.envs(model.settings.clone())).replay(&format!("queue-{name}"));
        assert!(errors(&run).1 <= 1, "{}", run.stderr());
    }
}

#[test]
fn every_frame_can_be_timed_and_counted_and_fips_says_what_that_costs() {
    let (run, _) = play(&model("NVIDIA", 2, ""), &["--every=1"], 60, FAST_CPU);
    assert_eq!(run.report.count("measured_frames"), 60);
    assert_eq!(run.report.stage("text", "vertex").number("invocations_per_frame"), 240.0);
    assert!(run.report.warnings().contains("short spans read high") && errors(&run).0 > 2.0);
    let (run, _) = play(&model("NVIDIA", 2, ""), &["--every=1", "--stages=off"], 60, FAST_CPU);
    assert!(run.report.warnings().is_empty() && errors(&run).0 < 0.1, "{}", run.stderr());
}

#[test]
fn a_driver_whose_polls_wait_is_asked_only_for_old_results() {
    let (run, _) =
        play(&model("Mali-G52 r1 (Panfrost)", 3, "polls-block"), &["--every=1", "--stages=off"], 100, FAST_CPU);
    assert_eq!([count(&run, "blocked_nanos"), run.report.count("measured_frames")], [0, 100]);
}

#[test]
fn a_link_in_the_background_is_not_waited_for_unless_the_game_waits() {
    let (run, plain) = play(&model(AMD, 2, "links-in-background"), &[], 10, FAST_CPU);
    assert_near(count(&run, "loading_nanos") as f64, count_in(&plain, "loading_nanos") as f64, 1e5);
    assert_near(run.report.program("terrain").number("compile_ms"), 0.0, 0.1);
    assert_near(run.report.program("post").number("compile_ms"), 20.0, 0.1);
}
