//! Real programs from Debian.

use std::process::{Command, Stdio};

use fips_tests::Driver::Llvmpipe;
use fips_tests::{Background, Finished, Run, Xvfb, root, succeed, wait_until};

use crate::assert_contains;

const GLMARK2_SCENES: [&str; 8] = [
    "-s",
    "200x150",
    "-b",
    "bump:bump-render=normals:nframes=20",
    "-b",
    "shadow:nframes=20",
    "-b",
    "desktop:nframes=20",
];

fn play(options: &[&str], variable: (&str, &str), command: &[&str]) -> Finished {
    let run = Run::on(Llvmpipe, options);
    let home = run.scratch.path().to_owned();
    let path = format!("{}:/usr/games", std::env::var("PATH").unwrap());
    let variables = [variable, ("SDL_AUDIODRIVER", "dummy"), ("ALSOFT_DRIVERS", "null"), ("PATH", &path)];
    let run = run.with(|fips| fips.env("HOME", home).envs(variables).arg("--every=1").args(command)).finish();
    let frames = run.report.count("frames");
    assert!(frames >= 20 && run.report.count("measured_frames") == frames, "{}", run.stderr());
    run
}

fn play_on_x(options: &[&str], command: &[&str]) -> Finished {
    play(options, ("DISPLAY", &Xvfb::start().display), command)
}

fn calls_of(run: &Finished, kind: &str) -> f64 {
    run.report.rows("programs.csv").iter().filter(|row| row.text("kind") == kind).map(|row| row.number("calls")).sum()
}

#[test]
fn glxgears_calls_three_lists_a_frame() {
    assert_eq!(play_on_x(&["--frames=50"], &["glxgears"]).report.program("fixed-function").text("calls"), "150");
}

/// The summary has only the slowest.
fn labels(run: &Finished) -> String {
    run.report.rows("programs.csv").iter().map(|row| format!("{}\n", row.text("label"))).collect()
}

#[test]
fn glmark2_makes_as_many_draws_as_apitrace_sees() {
    let (x, folder) = (Xvfb::start(), tempfile::tempdir().unwrap());
    for (glmark2, api) in [("glmark2", "gl"), ("glmark2-es2", "egl")] {
        let trace = folder.path().join(glmark2);
        let mut apitrace = Command::new("apitrace");
        succeed(
            Llvmpipe
                .select(&mut apitrace)
                .env("DISPLAY", &x.display)
                .args(["trace", "-a", api, "-o"])
                .arg(&trace)
                .arg(glmark2)
                .args(GLMARK2_SCENES),
        );
        let traced = succeed(Command::new("apitrace").arg("dump").arg(&trace));
        let run = play(&[], ("DISPLAY", &x.display), &[&[glmark2], &GLMARK2_SCENES[..]].concat());
        let draws = traced.matches(" glDrawArrays(").count() + traced.matches(" glDrawElements(").count();
        println!("{glmark2}: {draws} draws");
        assert_eq!(calls_of(&run, "graphics"), draws as f64);
        assert_eq!(run.report.count("frames"), traced.matches("SwapBuffers(").count() as u64);
        assert_contains(&labels(&run), "NormalMap");
    }
}

#[test]
fn glmark2_runs_on_wayland() {
    let folder = tempfile::tempdir().unwrap();
    let mut weston = Command::new("weston");
    weston.args(["--backend=headless-backend.so", "--socket=socket", "--shell=kiosk-shell.so", "--no-config"]);
    let _weston = Background(
        weston.env("XDG_RUNTIME_DIR", folder.path()).stderr(Stdio::null()).spawn().expect("weston is installed"),
    );
    let socket = folder.path().join("socket");
    wait_until("Weston listens", || socket.exists());
    for glmark2 in ["glmark2-wayland", "glmark2-es2-wayland"] {
        let run = play(&[], ("WAYLAND_DISPLAY", socket.to_str().unwrap()), &[&[glmark2], &GLMARK2_SCENES[..]].concat());
        assert_contains(&labels(&run), "NormalMap");
    }
}

#[test]
fn glmark2_validates_as_it_does_without_fips() {
    let x = Xvfb::start();
    let plain = succeed(Llvmpipe.select(&mut Command::new("glmark2")).env("DISPLAY", &x.display).arg("--validate"));
    assert_contains(&plain, "Validation: Success");
    let run = Run::on(Llvmpipe, &["--every=1", "--per-draw", "--overlay", "glmark2", "--validate"])
        .with(|fips| fips.env("DISPLAY", &x.display));
    assert_eq!(run.finish().stdout(), plain);
}

#[test]
fn neverball_is_profiled() {
    assert!(play_on_x(&["--frames=20"], &["neverball"]).report.program("fixed-function").number("gpu_pct") > 20.0);
}

#[test]
fn openarena_plays_its_demo_under_fips() {
    let command = "openarena +set r_mode 0 +set r_fullscreen 0 +set r_picmip 4 +set s_initsound 0 +set net_enabled 0 \
        +set com_hunkMegs 512 +timedemo 1 +demo demo088-test1";
    let run = play_on_x(&["--skip=100", "--frames=20"], &command.split_whitespace().collect::<Vec<_>>());
    // Its menu, where a demo that fails ends up, makes 14 draws a frame.
    assert!(calls_of(&run, "graphics") > 20.0 * 30.0, "{}", run.stderr());
}

#[test]
fn a_love_scene_names_its_expensive_shader() {
    let run = play_on_x(&["--skip=5", "--frames=30"], &["love", root().join("tests/programs/love").to_str().unwrap()]);
    assert_contains(run.report.rows("programs.csv")[0].text("label"), "rippleTime");
}
