//! GPUs. RADV's no-op device runs nothing, and the double's times are lavapipe's, so no time is checked here.

use crate::stage::Gpu::{Double, Radv};
use crate::stage::{FRAMES, PACED, PARTS, assert_calls, assert_paced, play, profiled};

#[test]
fn radv_runs_the_scene_and_work_that_never_ran_gets_no_time() {
    for way in ["", "threads", "mesh", "rays"] {
        let run = play(Radv, &[], way);
        assert_calls(&run.report, FRAMES, way);
        assert!(run.report.run["contexts"][0]["renderer"].as_str().unwrap().contains("RADV NAVI21"));
        assert_eq!(run.report.program("water").text("gpu_ms_per_frame"), "");
    }
}

#[test]
fn a_gpu_counts_invocations_in_frames_of_their_own() {
    let run = play(Double("desktop"), &[], "frames=300");
    assert_calls(&run.report, 300, "");
    assert_eq!(
        (run.report.stage("grass", "vertex").number("invocations_per_frame"), run.report.count("lost_samples")),
        (768.0, 0)
    );
    assert!(run.report.program("grass").number("gpu_ms_per_frame") > 0.0);
}

#[test]
fn reused_command_buffers_have_timestamps_only_in_the_frames_that_are_timed() {
    for (way, runs) in [("reused", 200), ("reused secondary", 200), ("reused suspend", 200), ("simultaneous", 400)] {
        let run = play(Double("counting"), &PACED, &format!("frames=200 {way}"));
        assert_calls(&run.report, runs, way);
        assert_paced(&run, way);
        assert_eq!((run.report.program("water").text("source"), &*run.report.warnings()), ("timestamp", ""), "{way}");
    }
}

#[test]
fn a_tiler_times_passes_whole_and_says_so() {
    let run = play(Double("tiler"), &["--every=1"], "");
    assert_eq!(
        ["water", "particles"].map(|name| run.report.program(name).text("source").to_owned()),
        ["estimate-by-calls", "timestamp"]
    );
    assert!(run.report.warnings().contains("draws in tiles"), "{}", run.stderr());
}

#[test]
fn a_queue_with_no_timestamps_gives_counts_alone() {
    let run = play(Double("untimed"), &["--every=1"], "");
    assert_calls(&run.report, FRAMES, "");
    assert_eq!(PARTS.map(|(name, _)| run.report.program(name).text("gpu_ms_per_frame").is_empty()), [true; 7]);
    assert!(run.report.warnings().contains("counted but not timed"), "{}", run.stderr());
}

#[test]
fn a_lost_device_reaches_the_game_and_loses_no_finished_frame() {
    let run = profiled(Double("lost"), &["--every=1"], "").finish_anyhow();
    assert_eq!((run.output.status.code(), run.report.count("measured_frames")), (Some(3), 10));
    assert!(run.stderr().contains("gave -4") && run.report.warnings().contains("device was lost"), "{}", run.stderr());
}
