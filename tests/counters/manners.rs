//! What the game sees, and what fips does when the driver is unwilling. On the double.

use crate::double::count;
use crate::extras::counter;
use crate::families::{ice_lake, meteor_lake_extended, polaris, renoir, v3d};
use crate::scene::{PLAIN_FRAME, assert_plain_split, assert_split, game, seen, timed_stages};

#[test]
fn a_refused_set_is_dropped_with_a_warning_and_the_rest_is_read() {
    let double = v3d().with("DOUBLE_REFUSES", "QPU-total-idle-clk-cycles");
    let finished = double.play_plain(&["--counters", "*idle*"], 30);
    assert!(
        finished
            .report
            .warnings()
            .contains("refused a set of counters, which was dropped (V3D counters/QPU-total-idle")
    );
    assert_eq!((finished.report.rows("counters.csv").len(), count(&finished, "monitors_refused")), (0, 2));
    assert_plain_split(&finished.report, "counters");
}

#[test]
fn no_shares_come_from_half_of_the_stages() {
    let refused = polaris().with("DOUBLE_REFUSES", "SQ_VS_056").play_plain(&["--stages=counters"], 30);
    assert_split(&refused.report, "world", &[], "");
    assert_split(&polaris().play_plain(&[], 1).report, "world", &[], "");
}

#[test]
fn the_probe_takes_over_when_the_stage_counters_are_refused() {
    let finished = ice_lake().with("DOUBLE_REFUSES", "VS EU Stall").play_plain(&[], 60);
    assert_eq!(finished.report.stage("world", "vertex").text("source"), "probe");
    assert_eq!(count(&finished, "monitors_refused"), 1);
}

#[test]
fn a_stream_that_fails_in_mid_run_is_hidden_from_a_game_with_errors_of_its_own() {
    for quirk in ["stream-is-taken", "reads-fail"] {
        let finished = ice_lake().with("DOUBLE_QUIRKS", quirk).play(&[], &game("errors", 40, PLAIN_FRAME));
        assert_eq!(seen(&finished.stdout()).last(), Some(&"game: 27 errors, 40 messages"));
        assert!(finished.report.warnings().contains("close other profilers"), "{quirk}");
        assert_plain_split(&finished.report, "counters");
    }
}

#[test]
fn fips_steps_aside_while_the_game_has_a_monitor_and_then_goes_on() {
    for (double, behaviour) in [(v3d(), "amd-monitor"), (ice_lake(), "intel-query")] {
        let finished = double.play(&["--stages=counters"], &game(behaviour, 50, PLAIN_FRAME));
        assert!(finished.report.warnings().contains("monitors of its own"));
        assert_plain_split(&finished.report, "counters");
        // Ten of the 49 frames of play have none.
        fips_tests::assert_near(
            finished.report.stage("world", "vertex").number("coverage_pct"),
            100.0 * 39.0 / 49.0,
            1e-4,
        );
    }
}

#[test]
fn results_that_never_come_give_no_figure_and_are_given_up() {
    let finished = v3d().with("DOUBLE_QUIRKS", "never-ready").play_plain(&["--stages=counters"], 2_500);
    assert!(finished.report.warnings().contains("never gave its counters' values"));
    assert_eq!((timed_stages(&finished.report, "world").len(), finished.report.count("measured_frames")), (0, 2_500));
}

#[test]
fn a_program_that_never_presents_still_gets_every_pass() {
    let finished =
        meteor_lake_extended().play(&["--counters=GPU Busy"], &game("finishes never-presents", 40, PLAIN_FRAME));
    let share = |stage| finished.report.stage("skinned", stage).number("gpu_ms_per_frame") / 0.07;
    fips_tests::assert_near(share("vertex"), 53.0 / 66.0, 1e-4);
    assert_eq!(counter(&finished.report, "skinned", "GPU Busy").text("unit"), "percent");
}

#[test]
fn only_the_counters_that_the_rules_name_are_looked_up() {
    assert!((1..70).contains(&count(&renoir().play_plain(&[], 10), "names_read")));
    for stages in ["--stages=off", "--stages=probe"] {
        let finished = renoir().play_plain(&[stages], 10);
        assert_eq!((count(&finished, "names_read"), count(&finished, "monitors_created")), (0, 0));
    }
}

#[test]
fn rotation_reaches_every_pass_when_few_frames_are_timed() {
    for (double, every) in [(renoir(), "--every=auto"), (renoir(), "--every=2"), (meteor_lake_extended(), "--every=4")]
    {
        assert_plain_split(&double.play_plain(&[every, "--skip=3"], 200).report, "counters");
    }
}
