//! `--overlay`: the panel comes and goes on a real X server, and the game sees nothing of it.

use std::path::Path;
use std::process::Command;

use fips_tests::Driver::{self, Llvmpipe, Softpipe};
use fips_tests::{Finished, Run, Xvfb, compile, fips, mesa, mesa_libraries, program, run, stderr, succeed};

const SHOWN: [&str; 3] = ["--overlay", "--overlay-corner", "bottom-right"];

type Variables<'a> = &'a [(&'a str, &'a str)];

/// Runs the course of `screen.h` with and without fips. The game must print the same.
#[track_caller]
fn follow_course(driver: Driver, options: &[&str], (game, words): (&Path, &str), variables: Variables) -> Finished {
    let x = Xvfb::start();
    let prepare = |command: &mut Command| {
        driver
            .select(command)
            .args(words.split_whitespace())
            .env("DISPLAY", &x.display)
            .envs(variables.iter().copied());
    };
    let (mut plain, mut profiled) = (Command::new(game), Run::on(driver, &[&SHOWN, options].concat()));
    prepare(&mut plain);
    prepare(profiled.command.arg(game).env("HAS_OVERLAY", "1"));
    let (expected, run) = (succeed(&mut plain), profiled.finish());
    assert_eq!((run.stdout(), expected.matches("screen").count()), (expected.clone(), 2), "{words} {variables:?}");
    assert!(!run.report.warnings().contains("overlay"), "{words}: {}", run.stderr());
    run
}

#[track_caller]
fn play_gl(driver: Driver, options: &[&str], words: &str, variables: Variables) -> Finished {
    let game = compile("overlay/gl.c", &["-lEGL", "-lGL", "-lX11"]);
    let run = follow_course(driver, options, (&game, words), variables);
    let rows = run.report.rows("programs.csv");
    let mut others = rows.iter().map(|row| row.text("label")).filter(|label| !label.ends_with("upload"));
    assert!(others.all(|label| ["pattern", "read pixels", "texture readback"].contains(&label)), "{}", run.stderr());
    assert!(!run.stdout().contains("changed"), "{}", run.stdout());
    run
}

#[test]
fn opengl_games_see_nothing_of_it() {
    for words in ["compat", "core no-error", "core srgb", "core multisampled", "core shared replaced"] {
        play_gl(Llvmpipe, &[], words, &[]);
    }
    play_gl(Softpipe, &["--every=1"], "compat", &[]);
    // Under another name, it is treated as a GPU.
    play_gl(Llvmpipe, &[], "core front", &[("force_gl_renderer", "Generic")]);
}

#[test]
fn opengl_es_games_see_nothing_of_it() {
    for words in ["es", "es srgb", "es multisampled no-error", "es shared replaced"] {
        play_gl(Llvmpipe, &[], words, &[]);
    }
    play_gl(Llvmpipe, &[], "es", &[("MESA_GLES_VERSION_OVERRIDE", "2.0")]);
}

#[test]
fn its_keys_hide_it_and_start_timing_and_the_game_gets_them_too() {
    let run = play_gl(Llvmpipe, &["--paused", "--every=1"], "core", &[("USES_KEYS", "1")]);
    assert!(run.stdout().contains("pressed p\n") && run.stdout().contains("pressed o\n"), "{}", run.stdout());
    assert!((1..run.report.count("frames")).contains(&run.report.count("measured_frames")), "{}", run.stderr());
}

#[test]
fn vulkan_games_get_no_message_from_the_checks_of_synchronization() {
    let game = compile("overlay/vulkan.c", &["-lvulkan", "-lX11"]);
    let checks = [
        ("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation"),
        ("VK_LAYER_ENABLES", "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT"),
    ];
    let run = follow_course(Llvmpipe, &[], (&game, "window"), &checks);
    assert_eq!(run.stdout().lines().count(), 2, "{}", run.stdout());
    let rows = run.report.rows("programs.csv");
    assert_eq!(Vec::from_iter(rows.iter().map(|row| row.text("label"))), ["clear"]);

    let (manifest, libraries) = (mesa().join("usr/share/vulkan/icd.d/lvp_icd.json"), mesa_libraries());
    let newer = [("VK_ICD_FILENAMES", manifest.to_str().unwrap()), ("LD_LIBRARY_PATH", libraries.to_str().unwrap())];
    follow_course(Llvmpipe, &["--every=1"], (&game, "window srgb"), &[checks, newer].concat());

    let x = Xvfb::start();
    let mistaken = Run::on(Llvmpipe, &SHOWN)
        .with(|fips| fips.arg(game).args(["window", "mistake"]).env("DISPLAY", &x.display).envs(checks));
    assert!(mistaken.finish().stdout().contains("SYNC-HAZARD-WRITE-AFTER-WRITE"));
}

#[test]
fn where_it_cannot_be_drawn_the_run_goes_on_and_fips_says_why() {
    let x = Xvfb::start();
    let old = [("MESA_GL_VERSION_OVERRIDE", "2.1"), ("MESA_EXTENSION_OVERRIDE", "-GL_ARB_framebuffer_object")];
    let gears = Run::on(Llvmpipe, &["--overlay", "--frames=40", "glxgears"])
        .with(|fips| fips.env("DISPLAY", &x.display).envs(old));
    let headless =
        |name, scenario| Run::on(Llvmpipe, &["--overlay"]).with(|fips| fips.arg(program(name)).arg(scenario));
    for (run, reason) in [
        (gears, "the game's context is older"),
        (headless("process", "ten_frames"), "a window of 16x16 is too small"),
        (headless("attribution", "compute_only"), "presented to no window"),
    ] {
        let warnings = run.finish().report.warnings();
        assert!(warnings.contains(reason) && warnings.matches("overlay could not be drawn").count() == 1, "{warnings}");
    }
}

#[test]
fn a_size_out_of_range_is_refused() {
    let output = run(fips().args(["--overlay", "--overlay-size=9", "true"]));
    assert!(!output.status.success() && stderr(&output).contains("from 0.5 to 4"), "{}", stderr(&output));
}
