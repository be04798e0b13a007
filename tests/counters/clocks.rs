//! Clocks that misbehave, on the double.

use fips_tests::{Finished, assert_near};

use crate::double::{Double, count};
use crate::scene::{PLAIN_FRAME, game, milliseconds, seen, timed_stages};

/// With rasterization off, a draw takes a quarter of its time.
fn double(quirks: &str) -> Double {
    Double::new("", "Double", |_| Vec::new()).with("DOUBLE_QUIRKS", quirks)
}

#[track_caller]
fn assert_times(finished: &Finished, rate: f64) {
    for label in ["world", "skinned"] {
        assert_near(finished.report.program(label).number("gpu_ms_per_frame"), rate * milliseconds(label), 1e-5);
        assert_near(finished.report.program(label).number("max_ms"), rate * milliseconds(label), 1e-5);
    }
}

fn lost_and_measured(finished: &Finished) -> [u64; 2] {
    ["lost_samples", "measured_frames"].map(|name| finished.report.count(name))
}

#[test]
fn a_clock_far_above_32_bits_gives_exact_times() {
    let finished = double("").play_plain(&[], 30);
    assert_times(&finished, 1.0);
    assert_eq!(lost_and_measured(&finished), [0, 30]);
}

#[test]
fn a_36_bit_clock_that_wraps_inside_a_span_gives_exact_times() {
    let finished = double("36-bits").play_plain(&[], 30);
    assert_times(&finished, 1.0);
    assert_eq!(lost_and_measured(&finished), [0, 30]);
    assert_eq!(count(&finished, "wraps_in_a_draw"), 1);
}

#[test]
fn an_end_before_its_start_is_dropped_and_counted() {
    let finished = double("runs-backwards").play_plain(&["--stages=off"], 40);
    assert_times(&finished, 1.0);
    assert_eq!(lost_and_measured(&finished), [4, 36]);
    assert!(finished.report.warnings().contains("impossible time"));
}

#[test]
fn the_disjoint_flag_drops_samples_and_the_game_still_sees_it() {
    let finished = double("disjoint").play(&["--per-draw"], &game("disjoint", 30, PLAIN_FRAME));
    assert_eq!(seen(&finished.stdout())[0], "game: disjoint in frame 10");
    // Two frames were in flight.
    assert_eq!(lost_and_measured(&finished), [8, 28]);
    assert_times(&finished, 1.0);
}

#[test]
fn a_timestamp_of_no_bits_falls_back_to_the_elapsed_clock() {
    let finished = double("no-timestamps").play_plain(&[], 30);
    assert_eq!(finished.report.run["contexts"][0]["clock"], "elapsed");
    assert_times(&finished, 1.0);
}

#[test]
fn a_fast_clock_causes_no_blocking_call_in_each_frame() {
    let finished = double("fast-clock").play_plain(&[], 3_000);
    assert_times(&finished, 1.001);
    assert_eq!(lost_and_measured(&finished), [0, 3_000]);
    // The clocks are compared once a second, and the end of the run waits once.
    let most = 4 * count(&finished, "seconds") + 10;
    assert!((1..=most).contains(&count(&finished, "blocking_calls")), "{}", finished.stdout());
}

#[test]
fn a_driver_that_skips_draws_with_rasterization_off_gets_no_probe_figure() {
    let honest = double("").play_plain(&[], 100);
    assert_near(
        honest.report.stage("skinned", "vertex").number("gpu_ms_per_frame"),
        milliseconds("skinned") / 4.0,
        1e-5,
    );
    let skipping = double("skips-discarded-draws").play_plain(&[], 100);
    assert_eq!(timed_stages(&skipping.report, "skinned"), [""; 0]);
    assert_eq!(skipping.report.stage("skinned", "vertex").number("invocations_per_frame"), 3.0);
    assert_times(&skipping, 1.0);
}

#[test]
fn radeonsi_is_probed_with_an_empty_scissor_box_which_keeps_the_varyings() {
    let renderer = "AMD Radeon RX 7900 XTX (radeonsi, navi31, LLVM 19.1.7, DRM 3.61)";
    let finished =
        Double::new("", renderer, |_| Vec::new()).with("DOUBLE_QUIRKS", "drops-varyings").play_plain(&[], 40);
    let vertex = finished.report.stage("skinned", "vertex").number("gpu_ms_per_frame");
    assert_near(vertex, milliseconds("skinned") / 4.0, 1e-5);
}

#[test]
fn asahi_and_multiview_targets_get_fences_and_no_queries() {
    let asahi = Double::new("", "Mesa Apple M1 (G13G B1)", |_| Vec::new()).with("DOUBLE_QUIRKS", "no-statistics");
    for finished in [asahi.play_plain(&[], 10), double("multiview").play(&[], &game("multiview", 10, PLAIN_FRAME))] {
        assert_eq!(finished.report.program("world").text("source"), "fence");
        assert_eq!(lost_and_measured(&finished), [0, 10]);
    }
}

#[test]
fn a_lost_context_gives_no_times_and_a_new_one_is_measured_again() {
    for clock in ["--clock=timestamp", "--clock=elapsed", "--clock=fence"] {
        let finished = double("resets").play(&[clock, "--stages=off"], &game("recreates", 30, PLAIN_FRAME));
        let frames = finished.report.rows("frames.csv");
        let has_time = |frame: usize| !frames[frame].text("gpu_busy_ms").is_empty();
        let timed: Vec<_> = (0..30).filter(|&frame| has_time(frame)).collect();
        assert!((0..8).chain(20..30).all(has_time) && !(10..20).any(has_time), "{clock}: {timed:?}");
        assert!(finished.report.warnings().contains("context was lost"));
        if clock != "--clock=fence" {
            assert_times(&finished, 1.0);
        }
    }
}
