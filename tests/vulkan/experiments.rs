//! Extra calls: `fips explain`, `--try`, `--pictures` and the probe. `tests/truth` checks each limit over many runs.

use fips_tests::{Finished, Row, Run, Xvfb, succeed};

use crate::effects::{Scene, checked, source};
use crate::stage::Gpu::{self, Lavapipe, Lavapipe25};
use crate::stage::{plain, profiled, steady, validated};

/// With validation, and on a clock by which the experiments are soon over.
fn explain(scene: &Scene, gpu: Gpu, options: &[&str], switches: &str) -> Run {
    let run = scene.under("explain", gpu, &[&["--every=1", "--stacks=off"], options].concat(), switches);
    run.with(|fips| steady(checked(fips)).env("SLOWER", "4"))
}

/// The lasting scene prints a hash of all that it keeps after each frame, and the validation layer prints among them.
#[track_caller]
fn assert_unchanged(scene: &Scene, gpu: Gpu, switches: &str, run: &Finished) {
    let hashes = run.stdout();
    let plain =
        succeed(scene.plain(gpu, &format!("{switches} frames={}", hashes.lines().count())).env("LP_NUM_THREADS", "0"));
    let first_fault = hashes.lines().zip(plain.lines()).enumerate().find(|(_, (found, expected))| found != expected);
    assert!(first_fault.is_none() && !hashes.is_empty(), "{switches}: {first_fault:?}");
}

fn of<'a>(rows: &'a [Row], label: &'a str) -> impl Iterator<Item = &'a Row> {
    rows.iter().filter(move |row| row.text("label") == label)
}

#[test]
fn synchronization_is_checked() {
    let said = succeed(checked(&mut Scene::water().plain(Lavapipe, "lasting racing frames=1")));
    assert!(said.contains("SYNC-HAZARD"), "{said}");
}

#[test]
fn programs_whose_results_last_get_hotspots_and_keep_every_bit() {
    let (scene, options) = (Scene::water(), ["--program=it", "--program=wind", "--program=smooth"]);
    let run = explain(&scene, Lavapipe, &options, "lasting").finish();
    assert_unchanged(&scene, Lavapipe, "lasting", &run);
    let (experiments, hotspots) = (run.report.rows("experiments.csv"), run.report.rows("hotspots.csv"));
    assert!(experiments.iter().all(|row| row.number("pairs") > 0.0), "{}", run.stderr());
    for (label, name, file, line) in [
        ("it", "ripple()", "water.frag", "6"),
        ("wind", "gust()", "wind.comp", "5"),
        ("smooth", "around()", "smooth.frag", "8"),
    ] {
        let is_it = |row: &Row| [row.text("name"), row.text("file"), row.text("line")] == [name, file, line];
        assert!(of(&hotspots, label).any(is_it), "{name}: {}", run.stderr());
    }
}

/// A file that is much faster and draws other pixels, and the scene's own.
fn assert_tries(gpu: Gpu, switches: &str) {
    let (scene, switches) = (Scene::water(), format!("lasting {switches}"));
    let files = [source("plain.frag"), scene.module("fragment")].map(|file| file.display().to_string());
    let options = files.each_ref().map(|file| format!("--try=it={file}"));
    let run = explain(&scene, gpu, &[&options[0], &options[1]], &switches).finish();
    assert_unchanged(&scene, gpu, &switches, &run);
    let rows = run.report.rows("experiments.csv");
    let [faster, same] = files.map(|file| rows.iter().find(|row| row.text("file") == file).unwrap());
    assert!(faster.number("change_pct") < -50.0 && faster.number("pixels_changed_pct") > 90.0, "{faster:?}");
    assert!(same.number("max_difference_pct") == 0.0 && same.number("pairs") > 0.0, "{same:?}");
}

#[test]
fn files_are_tried_in_libraries_and_in_secondaries_that_were_recorded_long_before() {
    assert_tries(Lavapipe, "libraries reused secondary");
}

#[test]
fn files_are_tried_in_shader_objects_and_in_suspended_passes() {
    assert_tries(Lavapipe25, "objects suspend");
}

#[test]
fn a_program_in_the_games_own_query_gets_no_extra_call() {
    let scene = Scene::water();
    let run = explain(&scene, Lavapipe, &["--program=smooth"], "lasting queries").finish_anyhow();
    assert_unchanged(&scene, Lavapipe, "lasting queries", &run);
    assert_eq!(run.output.status.code(), Some(2));
    assert!(run.stderr().contains("the game counts its work with a query"), "{}", run.stderr());
}

#[test]
fn a_picture_has_the_pixels_that_its_program_changed() {
    let scene = Scene::water();
    for way in ["lasting", "lasting suspend secondary"] {
        let run = scene.under("run", Lavapipe, &["--pictures"], &format!("{way} frames=20")).with(checked).finish();
        assert_unchanged(&scene, Lavapipe, way, &run);
        // The ground hides a quarter of the water, and in its second pass the water covers a quarter of the ground.
        let changed = ["ground", "it", "smooth"].map(|label| run.report.program(label).number("pixels_changed_pct"));
        assert_eq!(changed, [25.0, 81.25, 100.0], "{way}");
    }
}

#[test]
fn the_probe_tells_vertex_work_from_fragment_work() {
    for (scene, switches, stage) in
        [(Scene::new("grass.vert", "plain.frag"), "vertices=9000", "vertex"), (Scene::water(), "size=128", "fragment")]
    {
        let run = scene.under("run", Lavapipe, &["--stages=probe", "--every=1"], &format!("{switches} frames=60"));
        let run = run.with(steady).finish();
        let report = &run.report;
        let (row, whole) = (report.stage("it", stage), report.program("it").number("gpu_ms_per_frame"));
        assert!(row.text("source") == "probe" && row.number("gpu_ms_per_frame") > 0.7 * whole, "{row:?} of {whole}");
    }
}

#[test]
fn pictures_and_probes_do_not_show_however_the_game_records() {
    let screen = Xvfb::start();
    for way in [
        "labels queries",
        "threads",
        "secondary simultaneous",
        "reused suspend",
        "multiview",
        "libraries abandon",
        "window remake=3",
    ] {
        let expected = succeed(validated(&mut plain(Lavapipe, way)).env("DISPLAY", &screen.display));
        let run = profiled(Lavapipe, &["--pictures", "--stages=probe", "--every=1"], way);
        let run = run.with(|fips| validated(fips).env("DISPLAY", &screen.display)).finish();
        assert_eq!(run.stdout(), expected, "{way}");
        assert!(way.contains("queries") || run.report.program("water").number("pixels_changed_pct") > 0.0, "{way}");
    }
}
