//! Calls, frames, ids, labels and scopes.

use fips_tests::{Driver, Report, Xvfb, compile};

use crate::stage::Gpu::{Lavapipe, Lavapipe25};
use crate::stage::{FRAMES, PARTS, assert_calls, play, profiled};

const EVERY_FRAME: &[&str] = &["--every=1"];

fn frames(report: &Report) -> [u64; 3] {
    ["frames", "measured_frames", "lost_samples"].map(|field| report.count(field))
}

#[test]
fn every_call_is_counted_and_timed_however_it_is_recorded_and_submitted() {
    let ways = [
        "unflagged",
        "ahead",
        "threads",
        "secondary reused",
        "suspend",
        "suspend secondary",
        "multiview dynamic secondary",
        "second",
        "masks",
        "abandon",
    ];
    for (way, runs) in ways.map(|way| (way, FRAMES)).into_iter().chain([("simultaneous", 2 * FRAMES)]) {
        let report = &play(Lavapipe, EVERY_FRAME, way).report;
        assert_calls(report, runs, way);
        assert_eq!((frames(report), report.warnings()), ([FRAMES, FRAMES, 0], String::new()), "{way}");
        assert_eq!(PARTS.map(|(name, _)| report.program(name).text("source") == "timestamp"), [true; 7], "{way}");
    }
}

#[test]
fn a_game_that_records_ahead_or_without_the_flag_is_sampled_in_whole_frames() {
    for way in ["ahead", "unflagged"] {
        let run = play(Lavapipe, &["--every=10"], &format!("frames=200 {way}"));
        assert_calls(&run.report, 200, way);
        let timed = run.report.rows("frames.csv").into_iter().filter(|row| !row.text("gpu_busy_ms").is_empty());
        let calls: Vec<f64> = timed.map(|row| row.number("calls")).collect();
        assert!((10..=40).contains(&calls.len()) && calls.iter().all(|&calls| calls == 8.0), "{way}: {calls:?}");
        assert_eq!(run.report.warnings(), "", "{way}");
    }
}

#[test]
fn what_cannot_be_timed_is_counted_and_said_to_be_untimed() {
    let run = play(Lavapipe, EVERY_FRAME, "suspend simultaneous");
    assert_calls(&run.report, 2 * FRAMES, "");
    assert_eq!(run.report.program("bloom").text("gpu_ms_per_frame"), "");
    assert!(run.report.warnings().contains("counted but not timed"), "{}", run.stderr());

    let run = play(Lavapipe, EVERY_FRAME, "secondary simultaneous");
    assert_eq!(
        ["water", "particles"].map(|name| run.report.program(name).text("source").to_owned()),
        ["estimate-by-calls", "timestamp"]
    );
    assert!(run.report.warnings().contains("could only be timed whole"), "{}", run.stderr());
}

#[test]
fn mesh_and_ray_pipelines_and_shader_objects_are_programs() {
    for (way, kind, file) in [
        ("mesh", "graphics", "mesh.spv"),
        ("rays", "ray_tracing", "ray_generation.spv"),
        ("objects", "compute", "compute.spv"),
    ] {
        let run = play(Lavapipe25, EVERY_FRAME, way);
        let extra = run.report.program("extra");
        assert_eq!((extra.text("kind"), extra.text("api"), extra.number("calls")), (kind, "vulkan", FRAMES as f64));
        assert!(extra.number("max_ms") > 0.0 && extra.text("shaders").contains(file), "{extra:?}");
    }
}

#[test]
fn an_id_follows_the_code_and_its_constants_and_nothing_else() {
    let ids = |gpu, way| {
        let run = play(gpu, &[], way);
        ["sky", "water", "bloom"].map(|name| run.report.program(name).text("program").to_owned())
    };
    let (first, edited) = (ids(Lavapipe, ""), ids(Lavapipe, "water=121"));
    assert_eq!([&ids(Lavapipe25, "dynamic"), &ids(Lavapipe, "libraries abandon")], [&first; 2]);
    assert_eq!([0, 1, 2].map(|part| first[part] == edited[part]), [true, false, true]);
}

#[test]
fn a_handle_that_comes_back_is_a_new_program() {
    let rows = play(Lavapipe, &[], "frames=2 pipelines=12").report.rows("programs.csv");
    assert_eq!(rows.iter().filter(|row| row.text("kind") == "compute" && row.text("calls") == "1").count(), 12);
}

#[test]
fn labels_are_scopes_across_command_buffers_and_passes_are_inferred_without_them() {
    let scopes = |way| {
        let rows = play(Lavapipe, EVERY_FRAME, way).report.rows("scopes.csv");
        Vec::from_iter(
            rows.iter().map(|row| format!("{} {} {}", row.text("path"), row.text("calls"), row.text("source"))),
        )
    };
    assert_eq!(scopes("labels secondary"), ["world 140 marker", "world/sea 20 marker"]);
    assert_eq!(scopes(""), ["colour 32x32 120 inferred"]);
}

#[test]
fn invocations_are_those_of_the_scene() {
    let run = play(Lavapipe25, EVERY_FRAME, "");
    let stages = [("sky", "vertex"), ("sky", "fragment"), ("grass", "vertex"), ("particles", "compute")];
    let counts = stages.map(|(name, stage)| run.report.stage(name, stage).number("invocations_per_frame"));
    assert_eq!(counts, [6.0, 2_048.0, 768.0, 1_024.0]);
    assert!(run.report.program("water").number("compile_ms") > 0.0);
}

#[test]
fn a_remade_swapchain_or_a_crash_loses_no_finished_frame() {
    let screen = Xvfb::start();
    for (way, count) in [("window remake=3", FRAMES), ("window crash=10", 10), ("crash=10", 10)] {
        let run =
            profiled(Lavapipe, EVERY_FRAME, way).with(|fips| fips.env("DISPLAY", &screen.display)).finish_anyhow();
        assert_calls(&run.report, count, way);
        assert_eq!((frames(&run.report), run.output.status.success()), ([count, count, 0], count == FRAMES), "{way}");
    }
}

#[test]
fn frames_end_at_the_call_that_is_asked_for() {
    for (asked, ending) in [("auto", "readback"), ("flush", "flush"), ("finish", "finish")] {
        let run = play(Lavapipe, &["--frame-end", asked], "");
        assert_eq!((run.report.count("frames"), &run.report.run["frame_end"]), (FRAMES, &ending.into()));
    }
}

#[test]
fn a_frame_ends_where_the_game_says() {
    for way in ["boundary", "marker"] {
        let run = play(Lavapipe, &[], way);
        assert_eq!(
            (run.report.count("frames"), &run.report.run["frame_end"]),
            (FRAMES / 2, &"boundary".into()),
            "{way}"
        );
        assert_calls(&run.report, FRAMES, way);
    }
}

#[test]
fn the_report_is_made_again_from_its_capture_alone() {
    play(Lavapipe, &["--per-draw"], "labels").report.assert_remade_exactly();
}

#[test]
fn two_devices_add_up() {
    let run = play(Lavapipe, EVERY_FRAME, "twin");
    assert_calls(&run.report, 2 * FRAMES, "");
    assert_eq!((run.report.run["contexts"].as_array().unwrap().len(), run.report.count("lost_samples")), (2, 0));
}

#[test]
fn a_process_may_use_both_apis_and_zink_is_counted_once() {
    let (screen, plugin) = (Xvfb::start(), compile("programs/process.c", &["-shared", "-fPIC", "-lEGL", "-lGL"]));
    let run = profiled(Lavapipe, EVERY_FRAME, "window").with(|fips| Driver::Zink.select(fips).env("PLUGIN", plugin));
    let run = run.with(|fips| fips.env("DISPLAY", &screen.display)).finish();
    let apis: Vec<_> = run.report.run["contexts"].as_array().unwrap().iter().map(|context| &context["api"]).collect();
    assert_eq!((apis, frames(&run.report)), (vec![&"vulkan".into(), &"gl".into()], [10 + FRAMES, 10 + FRAMES, 0]));
    assert_calls(&run.report, FRAMES, "");
}
