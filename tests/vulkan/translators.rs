//! A game that behaves as DXVK and vkd3d-proton make it. See `translator.c`.

use std::path::Path;
use std::process::Command;

use fips_tests::{Finished, Report, Xvfb, succeed};

use crate::stage::Gpu::{self, Double, Lavapipe, Lavapipe25, Radv};
use crate::stage::{FRAMES, PACED, assert_paced, steady, translated, translator, validated};

fn sources<const N: usize>(report: &Report, names: [&str; N]) -> [String; N] {
    names.map(|name| report.program(name).text("source").to_owned())
}

#[test]
fn timing_is_paced_however_a_translator_records() {
    for way in ["dxvk libraries", "vkd3d", "vkd3d keep", "vkd3d anew"] {
        let run = translated(Double("counting"), &PACED, &format!("frames=200 {way}")).finish();
        assert_paced(&run, way);
        assert_eq!((run.report.program("water").number("calls"), &*run.report.warnings()), (200.0, ""), "{way}");
    }
}

/// A command buffer that may be reused has timestamps, and never the statistics that a GPU takes in frames of their own.
#[test]
fn fresh_command_buffers_are_found_to_run_once_and_so_get_invocations() {
    for way in ["vkd3d", "vkd3d anew"] {
        let run = translated(Double("nvk"), &[], &format!("frames=150 waves=0 {way}")).finish();
        assert_eq!(run.report.stage("water", "vertex").number("invocations_per_frame"), 3.0, "{way}");
        assert_eq!(run.report.stage("particles", "compute").number("invocations_per_frame"), 1_024.0, "{way}");
    }
}

#[test]
fn a_list_that_was_taken_for_one_time_and_runs_again_is_timed_whole() {
    let run = translated(Lavapipe, &["--every=10"], "vkd3d frames=150 again=46").finish();
    let timed = run.report.rows("frames.csv").into_iter().skip(60).filter(|row| !row.text("gpu_busy_ms").is_empty());
    assert!(timed.count() >= 6 && run.report.warnings().is_empty(), "{}", run.stderr());
    assert_eq!(run.report.program("particles").number("calls"), 150.0);
}

#[test]
fn nothing_shows_in_the_pixels_or_to_validation() {
    let cases: [(Gpu, &str); 4] = [
        (Lavapipe, "vkd3d again=40"),
        (Double("desktop"), "vkd3d anew"),
        (Double("tiler"), "vkd3d suspend"),
        (Double("desktop"), "dxvk"),
    ];
    for (gpu, way) in cases {
        let (way, mut plain) = (format!("frames=70 {way}"), Command::new(translator()));
        let expected = succeed(validated(gpu.select(&mut plain)).arg("dynamic").args(way.split(' ')));
        let run = translated(gpu, &["--every=9"], &way).with(validated).finish();
        assert_eq!((run.stdout(), expected.lines().count()), (expected.clone(), 1), "{way}");
    }
}

#[test]
fn a_tiler_times_a_pass_that_spans_three_command_buffers() {
    let run = translated(Double("tiler"), &["--every=1"], "vkd3d suspend=2").finish();
    assert_eq!(sources(&run.report, ["sky", "water"]), ["estimate-by-calls"; 2]);
    assert_eq!(["measured_frames", "lost_samples"].map(|field| run.report.count(field)), [FRAMES, 0]);
}

#[test]
fn a_barrier_has_its_own_time_and_is_no_call() {
    let report = &translated(Double("flushing"), &["--every=1"], "dxvk markers").with(steady).finish().report;
    let [barrier, particles] = ["barrier", "particles"].map(|name| report.program(name));
    // The double's barrier does the dispatch's work 30 times.
    assert!(barrier.number("p50_ms") > 3.0 * particles.number("p50_ms"), "{barrier:?} {particles:?}");
    assert_eq!([barrier.number("calls"), barrier.number("calls_per_frame")], [0.0; 2]);
    assert!(report.rows("frames.csv").iter().all(|row| row.number("calls") == 5.0));
    assert_eq!((report.count("measured_frames"), &report.run["contexts"][0]["calls"]), (FRAMES, &(5 * FRAMES).into()));
}

#[test]
fn a_driver_that_waits_at_timestamps_is_told_of() {
    let warnings = |kind| {
        translated(Double(kind), &["--every=12", "--stages=off"], "dxvk frames=360 waves=100")
            .with(steady)
            .finish()
            .report
            .warnings()
    };
    assert!(warnings("nvk").contains("may wait at each timestamp"));
    assert_eq!(warnings("desktop"), "");
}

#[test]
fn dxvks_passes_lose_their_numbers_and_an_unnamed_event_is_no_scope() {
    let scopes = translated(Lavapipe, &["--every=1"], "dxvk markers").finish().report.rows("scopes.csv");
    let scopes = Vec::from_iter(scopes.iter().map(|row| (row.text("path"), row.number("calls") as u64)));
    assert_eq!(scopes, [("Color pass (0: scene)", 3 * FRAMES)]);
}

#[test]
fn generated_commands_are_their_pipelines_or_else_a_row_that_says_why_not() {
    let run = translated(Lavapipe25, &["--every=1"], "vkd3d generated").finish();
    let calls = |run: &Finished, name| run.report.program(name).number("calls") as u64;
    assert_eq!(
        (["water", "command preprocessing"].map(|name| calls(&run, name)), &*run.report.warnings()),
        ([FRAMES; 2], "")
    );
    let run = translated(Lavapipe25, &["--every=1"], "vkd3d generated set").finish();
    assert_eq!([calls(&run, "generated commands"), run.report.count("frames")], [FRAMES; 2]);
    assert!(run.report.warnings().contains("the GPU picks the pipelines"), "{}", run.stderr());
}

#[test]
fn a_flood_of_modules_loses_no_shader_and_no_record() {
    let run = translated(Lavapipe, &[], "vkd3d flood=600").finish();
    let particles = run.report.program("particles");
    let code = std::fs::read(run.report.folder.join(particles.text("shaders"))).unwrap();
    assert!(code.windows(5).any(|bytes| bytes == b"0599\0"));
    assert_eq!((particles.number("calls") as u64, &*run.report.warnings()), (FRAMES, ""));
}

/// The game's cache and the driver's are in `folder`, and fips's in a folder of that name inside it.
fn cached(folder: &Path, own_cache: &str, way: &str) -> (String, String, String) {
    let run = translated(Radv, &[], &format!("vkd3d frames=3 {way}")).with(|fips| {
        fips.env("CACHE", folder.join("game")).env("XDG_CACHE_HOME", folder.join(own_cache));
        fips.env("MESA_SHADER_CACHE_DIR", folder).env("MESA_SHADER_CACHE_DISABLE", "false")
    });
    let report = &run.finish().report;
    let [id, shaders] = ["program", "shaders"].map(|column| report.program("particles").text(column).to_owned());
    (id, shaders, report.warnings())
}

#[test]
fn a_pipeline_from_an_identifier_keeps_its_id_and_its_shader_in_later_runs() {
    let folder = tempfile::tempdir_in(fips_tests::target()).unwrap();
    let [first, second, unseen] = ["one", "one", "other"].map(|cache| cached(folder.path(), cache, "identifiers"));
    assert!(first.1.ends_with("compute.spv") && !second.2.contains("cache"), "{first:?} {second:?}");
    assert_eq!((&first.0, &first.1), (&second.0, &second.1));
    assert!(unseen.1.is_empty() && unseen.2.contains("VKD3D_SHADER_CACHE_PATH=0"), "{unseen:?}");
}

#[test]
fn pipelines_from_binaries_are_told_apart_by_their_keys() {
    let [one, other] = ["waves=1", "waves=2"].map(|waves| {
        let folder = tempfile::tempdir_in(fips_tests::target()).unwrap();
        [(); 2].map(|()| cached(folder.path(), "fips", &format!("binaries {waves}")))[1].clone()
    });
    assert!(one.0.starts_with("p-") && other.0.starts_with("p-") && one.0 != other.0, "{one:?} {other:?}");
    assert!(one.2.contains("made from the driver's binaries"), "{one:?}");
}

#[test]
fn a_drawing_command_that_fips_does_not_know_is_named_and_keeps_it_from_copying() {
    let run = translated(Double("desktop"), &[], "vkd3d tomorrow").finish();
    assert!(run.report.warnings().contains("loaded vkCmdDrawTomorrowEXT"), "{}", run.stderr());
    let run = translated(Double("desktop"), &["--every=40"], "vkd3d tomorrow frames=100 again=1").finish();
    assert!(run.report.warnings().contains("reuses command buffers that fips could not copy"), "{}", run.stderr());
}

#[test]
fn vsync_is_found_wherever_the_wait_is_and_a_limiter_is_not_taken_for_it() {
    let screen = Xvfb::start();
    let paced = |way: &str| {
        let run = translated(Double("display"), &[], &format!("dxvk window vsync frames=30 {way}"));
        run.with(|fips| fips.env("DISPLAY", &screen.display))
    };
    let bound = |run: Finished| run.report.run["findings"]["bound"].as_str().map(str::to_owned);
    for way in ["", "fence"] {
        // A busy machine can make the rate too uneven for any verdict.
        assert_eq!(bound(paced(way).finish()).filter(|bound| bound != "vsync"), None, "{way}");
    }
    for (name, way, expected) in [("thread", "", "vsync"), ("fence", "fence", "vsync"), ("limited", "limit=20", "cap")]
    {
        assert_eq!(
            bound(paced(&format!("frames=300 {way}")).replay(&format!("translator-{name}"))).as_deref(),
            Some(expected),
            "{name}"
        );
    }
}
