//! `fips demo` and `fips doctor` as they are on a Mac, and OpenGL through CGL.

use fips_tests::{assert_near, run, stderr, stdout};

use crate::play::{EXACT, mac_fips, play_with, profile};

#[test]
fn the_demo_scene_is_measured_with_no_estimate() {
    let mut fips = mac_fips("apple");
    fips.arg("demo");
    let demo = profile(fips, &["--every=1"]);
    // In the double, each of a draw's two functions costs its loop count times the vertices, in nanoseconds.
    for (label, steps, vertices) in [("shadow casters", 48, 24 * 384), ("water", 48, 32 * 6), ("hud", 1, 4 * 6)] {
        demo.has_program(label, 1, f64::from(2 * steps * vertices) / 1e6, "timestamp");
    }
    let world = demo.rows("scopes.csv").into_iter().find(|scope| scope.text("path") == "world").unwrap();
    let sum = ["terrain", "water"].map(|label| demo.program(label).number("gpu_ms_per_frame")).iter().sum();
    assert_near(world.number("gpu_ms_per_frame"), sum, EXACT);
    assert_eq!((demo.count("frames"), demo.warnings()), (120, String::new()));
}

#[test]
fn doctor_finds_the_model_accurate_whether_or_not_its_counters_work() {
    for (traits, clock) in
        [("apple", "timestamp"), ("amd", "timestamp"), ("amd,zeros", "timestamp"), ("", "command-buffer")]
    {
        let output = run(mac_fips(&format!("model,{traits}")).arg("doctor"));
        let said = stdout(&output);
        assert!(said.contains("Double GPU") && said.contains(&format!("clock     {clock}")), "{said}");
        assert!(output.status.success() && !said.contains("split by call count"), "{traits}: {said}");
    }
}

#[test]
fn a_scene_that_gets_no_drawable_says_so() {
    let folder = tempfile::tempdir().unwrap();
    let output = run(mac_fips("apple,hidden").args(["demo", "-o"]).arg(folder.path()));
    assert!(!output.status.success() && stderr(&output).contains("gave the scene no drawable"), "{}", stderr(&output));
}

#[test]
fn doctor_finds_out_a_gpu_whose_times_are_not_the_real_ones() {
    let output = run(mac_fips("apple").arg("doctor"));
    assert!(output.status.code() == Some(1) && stdout(&output).contains("NOT accurate"), "{}", stdout(&output));
}

#[test]
fn cgl_contexts_are_counted_and_timed_with_the_elapsed_clock() {
    let mut fips = mac_fips("");
    fips.envs([("LIBGL_ALWAYS_SOFTWARE", "1"), ("GALLIUM_DRIVER", "softpipe")]);
    let played = play_with(fips, &["--every=1", "--clock=elapsed"], "own_opengl", 6);
    assert_eq!([played.count("frames"), played.count("measured_frames")], [18, 18], "{:#}", played.run);
    let drawn = played.program("fixed-function");
    assert_eq!((drawn.number("calls"), drawn.text("source")), (36.0, "elapsed"));
    assert!(drawn.number("gpu_ms_per_frame") > 0.0);
    let contexts = played.run["contexts"].as_array().unwrap();
    assert_eq!(contexts.iter().map(|context| &context["binding"]).collect::<Vec<_>>(), ["cgl"; 3]);
}
