//! Figures against the truth of a queue that runs behind the game, in `double/model.m`.

use std::collections::BTreeMap;
use std::process::Command;

use fips_tests::{assert_near, succeed};

use crate::play::{Played, double, linux_fips, play_with};

const PROGRAMS: [&str; 5] = ["shadows", "world", "lights", "bloom", "hud"];

/// Milliseconds per frame, by name.
type Truth = BTreeMap<String, f64>;

#[derive(Clone, Copy, Debug)]
struct Setup {
    traits: &'static str,
    game: &'static str,
    frames: u32,
    cpu_ms: u32,
    behind: u32,
}

const GPU_BOUND: Setup = Setup { traits: "apple", game: "deferred", frames: 300, cpu_ms: 1, behind: 3 };
const CPU_BOUND: Setup = Setup { cpu_ms: 22, ..GPU_BOUND };

fn truth_in(printed: &str) -> Truth {
    let lines = printed.lines().filter_map(|line| line.split_once('\t'));
    lines.map(|(name, millis)| (name.to_owned(), millis.parse().unwrap())).collect()
}

impl Setup {
    fn prepare(self, mut command: Command) -> Command {
        command.env("METAL_DOUBLE", format!("model,{}", self.traits));
        command.env("CPU_MS", self.cpu_ms.to_string()).env("BEHIND", self.behind.to_string());
        command
    }

    /// What the game does without fips.
    fn alone(self) -> Truth {
        let mut game = self.prepare(Command::new(double().join("game")));
        truth_in(&succeed(game.args([self.game, &self.frames.to_string()])))
    }

    fn play(self, options: &[&str]) -> (Played, Truth) {
        let played = play_with(self.prepare(linux_fips("")), options, self.game, self.frames);
        let truth = truth_in(&played.stdout);
        (played, truth)
    }
}

fn figure(played: &Played, field: &str) -> f64 {
    played.run[field].as_f64().unwrap_or_else(|| panic!("no {field} in {:#}", played.run))
}

/// The largest error in a share, in points.
fn share_error(played: &Played, truth: &Truth) -> f64 {
    let error = |name| (played.program(name).number("gpu_pct") - 100.0 * truth[name] / truth["busy"]).abs();
    PROGRAMS.map(error).into_iter().fold(0.0, f64::max)
}

#[test]
fn stages_that_run_at_once_divide_the_time_and_frames_that_overlap_are_counted_once() {
    for behind in 1..=3 {
        let (played, truth) = Setup { behind, ..GPU_BOUND }.play(&["--every=1"]);
        for name in PROGRAMS {
            assert_near(played.program(name).number("gpu_ms_per_frame"), truth[name], 0.001);
        }
        assert_near(figure(&played, "gpu_busy_ms"), truth["busy"], 0.001);
        let stages = ["vertex", "fragment"].map(|stage| played.stage("world", stage).number("gpu_ms_per_frame"));
        assert_near(stages[0] / stages[1], 0.8 / 2.2, 0.01);
        // The model must really overlap for this to show anything.
        assert!(played.rows("frames.csv")[100].number("gpu_span_ms") > 1.1 * truth["busy"]);
    }
}

#[test]
fn a_timed_frame_is_not_charged_for_the_untimed_ones_that_run_beside_it() {
    let (played, truth) = Setup { frames: 1_000, ..GPU_BOUND }.play(&["--every=10"]);
    assert!(share_error(&played, &truth) < 0.5, "{}", share_error(&played, &truth));
    assert_near(figure(&played, "gpu_busy_ms") / truth["busy"], 1.0, 0.02);
}

#[test]
fn a_wait_for_the_display_inside_a_command_buffer_is_not_busy_time() {
    for traits in ["apple,vsync", "amd,vsync"] {
        let (played, truth) = Setup { traits, frames: 100, ..GPU_BOUND }.play(&["--every=1"]);
        assert_near(figure(&played, "gpu_busy_ms"), truth["busy"], 0.001);
    }
    // The model must really wait for this to show anything.
    let (played, truth) =
        Setup { traits: "apple,vsync", game: "many_small_dispatches", frames: 100, ..GPU_BOUND }.play(&["--every=1"]);
    assert!(played.rows("frames.csv")[50].number("gpu_span_ms") > 1.5 * truth["busy"]);
    assert_near(figure(&played, "gpu_busy_ms"), truth["busy"], 0.001);
}

#[test]
fn with_no_samples_a_buffer_counts_from_the_end_of_the_one_before() {
    for (traits, game) in [("apple,zeros", "deferred"), ("apple", "deferred_on_metal_4")] {
        let (played, truth) = Setup { traits, game, ..GPU_BOUND }.play(&[]);
        assert_near(figure(&played, "gpu_busy_ms") / truth["busy"], 1.0, 0.03);
        assert_near(played.run["frame_ms"]["mean"].as_f64().unwrap() / truth["settled frame"], 1.0, 0.03);
        assert_eq!(played.run["findings"]["bound"], "gpu", "{game}");
    }
}

#[test]
fn samples_that_keep_small_encoders_from_merging_bring_a_warning() {
    let (played, _) = Setup { game: "many_small_dispatches", ..GPU_BOUND }.play(&["--every=10"]);
    assert!(played.warnings().contains("% longer than the others"), "{}", played.warnings());
    assert_eq!(GPU_BOUND.play(&["--every=10"]).0.warnings(), "");
}

#[test]
fn a_counter_that_drifts_or_starts_again_loses_no_sample() {
    for traits in ["amd,drifts", "intel,restarts"] {
        let (played, truth) = Setup { traits, frames: 500, ..CPU_BOUND }.play(&["--every=1"]);
        assert_eq!(played.count("lost_samples"), 0, "{traits}");
        assert_near(figure(&played, "gpu_busy_ms") / truth["busy"], 1.0, 0.005);
    }
}

/// Stamps are free here, because an interval allows for the choice of frames, and not for what samples add.
#[test]
fn intervals_hold_the_truth_and_are_narrow() {
    let setups = [
        Setup { traits: "apple,free", ..GPU_BOUND },
        Setup { traits: "amd,free", behind: 1, ..GPU_BOUND },
        Setup { traits: "apple,free,slows", cpu_ms: 50, ..CPU_BOUND },
        Setup { traits: "apple,free,vsync,slows", ..GPU_BOUND },
    ];
    let mut errors = Vec::new();
    for (setup, every) in setups.into_iter().zip([11, 20, 29, 40]) {
        let (played, truth) = Setup { frames: 1_000, ..setup }.play(&[&format!("--every={every}")]);
        let rows = PROGRAMS.map(|name| (truth[name], played.program(name)));
        assert!(rows.iter().all(|(_, row)| row.number("error_pct") < 10.0), "{rows:?}");
        errors.extend(rows.map(|(truth, row)| {
            100.0 * (truth / row.number("gpu_ms_per_frame") - 1.0).abs() / row.number("error_pct")
        }));
    }
    println!("errors, as parts of their intervals: {errors:.2?}");
    assert!(errors.iter().filter(|&&error| error > 1.0).count() <= 3, "{errors:.2?}");
}

/// With default options: shares, the verdict, and what fips costs and says that it costs.
fn is_true_by_default(setup: Setup, bound: &str) {
    let setup = Setup { frames: 4_000, ..setup };
    // A Mac takes no stacks either.
    let (alone, (played, truth)) = (setup.alone(), setup.play(&["--stacks=off"]));
    let added = |name| 100.0 * (truth[name] / alone[name] - 1.0);
    let (settled, whole, said) = (added("settled frame"), added("frame"), played.run["overhead_pct"].as_f64());
    let shares = share_error(&played, &alone);
    let (timed, verdict) = (played.count("measured_frames"), &played.run["findings"]["bound"]);
    let found = format!(
        "{setup:?}: {timed} timed, shares within {shares:.2}, {verdict}; \
         overhead {settled:.2} settled, {whole:.2} in all, said {said:.2?}"
    );
    println!("{found}");
    assert!(shares <= 2.0 && verdict == bound, "{found}");
    assert!(settled <= 2.0 && said.is_some_and(|said| (said - whole).abs() <= 1.0), "{found}");
}

#[test]
fn a_gpu_bound_game_gets_true_figures_at_little_cost() {
    for (traits, behind) in
        [("apple,slows", 3), ("apple,costly", 1), ("apple,costly", 2), ("apple,costly", 3), ("amd,costly", 2)]
    {
        is_true_by_default(Setup { traits, behind, ..GPU_BOUND }, "gpu");
    }
}

#[test]
fn a_cpu_bound_game_gets_true_figures_at_little_cost() {
    for traits in ["apple,costly", "intel,costly"] {
        is_true_by_default(Setup { traits, ..CPU_BOUND }, "cpu");
    }
    is_true_by_default(Setup { traits: "apple,costly,slows", cpu_ms: 50, ..CPU_BOUND }, "cpu");
}

#[test]
fn a_game_that_vsync_holds_gets_true_figures_at_little_cost() {
    for traits in ["apple,vsync,costly", "apple,vsync,costly,slows", "amd,vsync,costly,slows"] {
        is_true_by_default(Setup { traits, ..GPU_BOUND }, "vsync");
    }
}
