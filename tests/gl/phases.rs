//! With no options, no late frame and no slow scene goes missing. The truth is what each scene says of itself.

use fips_tests::Driver::{self, Llvmpipe, Zink};
use fips_tests::{Finished, Report, Row, Run, assert_near, fips, program, succeed};

use crate::{assert_contains, scenario};

fn replay(driver: Driver, scene: &str) -> Finished {
    scenario(driver, &["--every=auto"], "phases", scene).replay(&format!("{scene}-{}", driver.name()))
}

fn on_both(scene: &str) -> [Finished; 2] {
    [Llvmpipe, Zink].map(|driver| replay(driver, scene))
}

fn truth(run: &Finished, name: &str) -> f64 {
    run.stdout().lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('\t')?.parse().ok()).unwrap()
}

#[track_caller]
fn assert_within(found: f64, truth: f64, percent: f64) {
    assert_near(found, truth, truth * percent / 100.0);
}

fn play(report: &Report) -> Vec<Row> {
    report.rows("phases.csv").into_iter().filter(|row| row.text("kind") == "play").collect()
}

/// The machine makes hitches of its own, which are short.
fn long_hitches(report: &Report) -> Vec<Row> {
    report.rows("hitches.csv").into_iter().filter(|row| row.number("ms") >= 20.0).collect()
}

#[test]
fn each_of_twenty_hitches_is_listed_and_counts_in_the_rate() {
    for (scene, cause) in [("compiles", Some("compile")), ("streams", None), ("thinks", Some("unknown"))] {
        for run in on_both(scene) {
            let (said, hitches) = (&run.report.run, long_hitches(&run.report));
            let frames = Vec::from_iter(hitches.iter().map(|row| row.number("frame") as u32));
            assert_eq!(frames, Vec::from_iter((20..600).step_by(30)), "{}", run.stderr());
            assert!(hitches.iter().all(|row| cause.is_none_or(|cause| row.text("cause") == cause)), "{hitches:?}");
            assert_within(said["fps"].as_f64().unwrap(), truth(&run, "fps"), 5.0);
            assert_within(said["frame_ms"]["max"].as_f64().unwrap(), truth(&run, "longest"), 5.0);
            assert_eq!(play(&run.report).len(), 1);
        }
    }
}

#[test]
fn a_budget_on_the_longest_frame_fails_on_shader_stutter() {
    let run = replay(Llvmpipe, "compiles");
    let budget = run.report.folder.join("budget.csv");
    std::fs::write(&budget, "target,name,figure,limit\nframe,,max_ms,16.6\n").unwrap();
    let output = fips_tests::run(fips().arg("compare").arg(&run.report.folder).arg("--budget").arg(budget));
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn work_that_ran_once_is_a_hitch_and_is_not_shown_as_free() {
    for run in on_both("explodes") {
        let [hitch] = &long_hitches(&run.report)[..] else { panic!("{}", run.stderr()) };
        assert_eq!(["frame", "cause", "label"].map(|column| hitch.text(column)), ["150", "gpu", "explosion"]);
        assert_within(hitch.number("ms"), truth(&run, "longest"), 5.0);
        assert_eq!(run.report.program("explosion").text("gpu_ms_per_frame"), "");
        assert_contains(&run.stderr(), "timed only at its first use");
    }
}

#[test]
fn a_short_slow_level_is_timed_even_if_only_a_uniform_changed() {
    for (scene, label, phases) in [("slow_terrain", "terrain", 2), ("slow_uniform", "hud", 3)] {
        for run in on_both(scene) {
            let play = play(&run.report);
            let slow = play.iter().find(|row| row.number("first_frame") >= 5_997.0).unwrap();
            assert!(play.len() == phases && slow.number("first_frame") <= 6_003.0, "{}", run.stderr());
            assert_eq!(
                (slow.text("label"), &run.report.run["findings"]["worst_phase"]),
                (label, &slow.text("phase").parse::<u32>().unwrap().into())
            );
            assert_within(slow.number("frame_ms"), truth(&run, "slow_ms"), 10.0);
            assert_within(slow.number("program_ms"), truth(&run, "slow_ms"), 15.0);
            assert_eq!(run.report.rows("programs.csv")[0].text("label"), label);
        }
    }
}

#[test]
fn each_level_has_its_own_verdict_and_the_run_has_none() {
    for run in on_both("levels") {
        let play = play(&run.report);
        let found = Vec::from_iter(play.iter().map(|row| [row.text("label"), row.text("bound")]));
        assert_eq!(found, [["menu", "cap"], ["terrain", "cap"], ["water", "gpu"]], "{}", run.stderr());
        play.iter().for_each(|row| assert_near(row.number("first_frame"), truth(&run, row.text("label")) + 1.0, 1.0));
        assert!(
            run.report.run["findings"]["bound"].is_null()
                && long_hitches(&run.report).iter().all(|row| row.number("ms") < 300.0)
        );
        assert_contains(&run.stderr(), &format!("Phase {} is the slowest", play[2].text("phase")));
    }
}

#[test]
fn a_pause_is_listed_apart_and_leaves_the_rate_and_the_verdict() {
    for run in on_both("pauses") {
        let idle = run.report.rows("hitches.csv").into_iter().filter(|row| row.text("idle") == "1");
        assert_eq!(Vec::from_iter(idle.map(|row| row.number("frame"))), [300.0]);
        assert_eq!(run.report.run["findings"]["bound"], "gpu", "{}", run.stderr());
        assert_within(run.report.run["fps"].as_f64().unwrap(), truth(&run, "fps"), 5.0);
    }
}

#[test]
fn the_report_is_of_the_game_and_names_its_launcher() {
    for run in on_both("beside_a_launcher") {
        let (report, world) = (&run.report, run.report.program("world"));
        assert_eq!(
            (report.count("frames"), world.number("calls_per_frame"), report.rows("programs.csv").len()),
            (121, 1.0, 1)
        );
        assert_within(world.number("gpu_ms_per_frame"), truth(&run, "world_ms"), 20.0);
        let other = report.run["processes"][1]["pid"].to_string();
        assert_contains(&succeed(fips().arg("report").arg(&report.folder).args(["--process", &other])), "launcher");
    }
}

#[test]
fn a_stretch_has_the_same_figures_in_the_terminal_and_in_frames_csv() {
    let run = replay(Llvmpipe, "levels");
    let frames = run.report.rows("frames.csv");
    for (first, last) in [(7, 93), (101, 163), (255, 261)] {
        let shown =
            succeed(fips().arg("report").arg(&run.report.folder).args(["--frames", &format!("{first}-{last}")]));
        let lengths =
            Vec::from_iter(frames[first..=last].iter().filter_map(|row| row.text("play_ms").parse::<f64>().ok()));
        let fps = shown.split_once(" fps;").unwrap().0.split_whitespace().last().unwrap().parse().unwrap();
        assert_within(fps, 1e3 * lengths.len() as f64 / lengths.iter().sum::<f64>(), 0.5);
    }
}

#[test]
fn the_title_is_the_game_and_not_its_wrapper() {
    let run = Run::on(Llvmpipe, &["env", "A=1", "nice"])
        .with(|fips| fips.arg(program("phases")).arg("marks_frames"))
        .finish();
    assert_contains(&run.stderr(), "fips: phases on llvmpipe");
}

#[test]
fn a_marker_ends_the_frames_of_a_program_that_never_presents() {
    let run = scenario(Llvmpipe, &[], "phases", "marks_frames").finish();
    let report = &run.report;
    assert_eq!((report.count("frames"), &report.run["frame_end"]), (40, &"boundary".into()));
}

#[test]
fn programs_that_take_turns_each_get_a_picture() {
    let run = scenario(Llvmpipe, &["--pictures"], "phases", "take_turns").finish();
    assert_eq!(run.report.folder.join("pictures").read_dir().unwrap().count(), 5);
    run.report.assert_remade_exactly();
}
