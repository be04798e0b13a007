//! The game gets the same results, and the validation layer has nothing more to say.

use std::process::Command;

use fips_tests::{Driver, Run, Xvfb, succeed};

use crate::stage::Gpu::{self, Double, Lavapipe, Lavapipe25, Radv};
use crate::stage::{FRAMES, plain, profiled, validated};

fn assert_unseen(gpu: Gpu, every: &str, ways: &[&str]) {
    let screen = Xvfb::start();
    for way in ways {
        let expected = succeed(validated(&mut plain(gpu, way)).env("DISPLAY", &screen.display));
        let run = profiled(gpu, &[every], way).with(|fips| validated(fips).env("DISPLAY", &screen.display)).finish();
        assert_eq!((run.stdout(), expected.lines().count()), (expected.clone(), 1), "{gpu:?} {way}");
    }
}

#[test]
fn the_validation_layer_is_there_and_the_games_mistake_reaches_it() {
    let stdout = profiled(Lavapipe, &[], "mistake").with(validated).finish().stdout();
    assert!(stdout.contains("VUID-vkCmdSetLineWidth-commandBuffer-recording"), "{stdout}");
}

#[test]
fn nothing_shows_when_every_frame_is_timed() {
    let ways = [
        "labels queries",
        "reused",
        "simultaneous",
        "threads",
        "secondary simultaneous",
        "suspend",
        "suspend simultaneous",
        "multiview",
        "multiview dynamic secondary",
        "libraries abandon",
        "second",
        "masks",
        "window remake=3",
    ];
    assert_unseen(Lavapipe, "--every=1", &ways);
}

#[test]
fn nothing_shows_when_some_are() {
    assert_unseen(
        Lavapipe,
        "--every=7",
        &[
            "ahead queries",
            "unflagged secondary",
            "reused secondary",
            "reused labels queries push",
            "simultaneous secondary",
            "reused suspend masks",
        ],
    );
    assert_unseen(Lavapipe25, "--every=7", &["mesh"]);
}

#[test]
fn nothing_shows_on_a_gpu() {
    assert_unseen(Radv, "--every=auto", &["labels queries", "suspend secondary", "simultaneous multiview"]);
    assert_unseen(Double("desktop"), "--every=auto", &["frames=200 queries"]);
    assert_unseen(Double("tiler"), "--every=1", &["", "suspend secondary"]);
}

#[test]
fn nothing_shows_when_a_stage_has_inputs_but_no_pipeline() {
    for gpu in [Lavapipe, Lavapipe25] {
        assert_unseen(gpu, "--every=1", &["push", "uniforms"]);
    }
    for (gpu, invocations) in [(Lavapipe, None), (Lavapipe25, Some(1_024.0))] {
        let report = &profiled(gpu, &["--every=1"], "push").finish().report;
        assert_eq!(report.stage("grass", "vertex").number("invocations_per_frame"), 768.0);
        let dispatch = report.rows("stages.csv").into_iter().find(|row| row.text("stage") == "compute");
        let count = dispatch.and_then(|row| row.text("invocations_per_frame").parse().ok());
        assert_eq!(count, invocations, "{gpu:?}");
    }
}

#[test]
fn a_device_that_lacks_what_it_lists_is_still_made_and_timed() {
    for gpu in [Double("refusing"), Double("clockless")] {
        let run = profiled(gpu, &["--every=1"], "").with(validated).finish();
        assert_eq!(run.stdout(), succeed(validated(&mut plain(gpu, ""))), "{gpu:?}");
        assert_eq!(run.report.count("measured_frames"), FRAMES, "{gpu:?}");
    }
}

/// The fault comes in the first submit. What it was making is never freed, so the scene leaves its device alive.
#[test]
fn after_a_fault_in_fips_its_queries_are_still_reset() {
    for way in ["reused", "ahead", "reused secondary", "simultaneous", "midway reused", "midway secondary"] {
        let way = &format!("abandon {way}");
        let run = profiled(Double("overflowing"), &["--every=1"], way).with(validated).finish();
        assert_eq!(run.stdout(), succeed(validated(&mut plain(Double("overflowing"), way))), "{way}");
        assert!(run.report.warnings().contains("measuring stopped after a fault"), "{}", run.stderr());
    }
}

#[test]
fn vulkaninfo_says_the_same_but_for_the_layer_and_its_extension() {
    let lines = |text: &str| {
        let is_same =
            |line: &&str| !line.contains("VK_EXT_frame_boundary") && !line.starts_with("Device Extensions: count");
        Vec::from_iter(
            text.lines().skip_while(|line| !line.starts_with("Device Groups")).filter(is_same).map(str::to_owned),
        )
    };
    let mut vulkaninfo = Command::new("vulkaninfo");
    let expected = succeed(Lavapipe.select(&mut vulkaninfo).env_remove("DISPLAY"));
    let run = Run::on(Driver::Llvmpipe, &[])
        .with(|fips| Lavapipe.select(fips).env_remove("DISPLAY").arg("vulkaninfo"))
        .finish();
    assert!(run.stdout().contains("VK_LAYER_FIPS_profiler") && lines(&expected).len() > 500);
    assert_eq!(lines(&run.stdout()), lines(&expected));
}

#[test]
fn with_the_layer_off_the_game_runs_and_fips_says_why_it_saw_nothing() {
    let run = profiled(Lavapipe, &[], "").with(|fips| fips.env("FIPS_NO_VULKAN", "1")).finish();
    assert_eq!(run.stdout(), succeed(&mut plain(Lavapipe, "")));
    assert!(run.stderr().contains("made no device through fips's layer"), "{}", run.stderr());
}
