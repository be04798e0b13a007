//! Mesa 25's own drivers: radeonsi over a no-op device, where every counter reads 0, and zink over lavapipe.
//!
//! The no-op device marks work as done only when it is waited for, so the test program finishes each frame.

use std::path::PathBuf;
use std::process::Command;

use fips_tests::{Driver, Finished, Run, fips, mesa, mesa_libraries, run, stderr, stdout, succeed};

use crate::double::count;
use crate::extras::counter;
use crate::listing::lines;
use crate::scene::{FRAME, NOTHING_SEEN, PLAIN_FRAME, game, seen};

/// `gpu` is zink or the name of an AMD chip.
pub fn on<'a>(gpu: &str, command: &'a mut Command) -> &'a mut Command {
    let libraries = mesa_libraries();
    command.env("LD_LIBRARY_PATH", &libraries).env_remove("GALLIUM_DRIVER").env("MESA_SHADER_CACHE_DISABLE", "true");
    if gpu == "zink" {
        let lavapipe = mesa().join("usr/share/vulkan/icd.d/lvp_icd.json");
        command
            .env("MESA_LOADER_DRIVER_OVERRIDE", "zink")
            .env("LIBGL_ALWAYS_SOFTWARE", "1")
            .env("VK_ICD_FILENAMES", lavapipe)
    } else {
        let device = libraries.join("libamdgpu_noop_drm_shim.so");
        command.env("LD_PRELOAD", device).env("AMDGPU_GPU_ID", gpu).env_remove("LIBGL_ALWAYS_SOFTWARE")
    }
}

#[track_caller]
fn play(gpu: &str, options: &[&str], game: &[PathBuf]) -> Finished {
    let run = Run::on(Driver::Llvmpipe, options).with(|fips| on(gpu, fips).env("mesa_glthread", "true"));
    let finished = run.with(|fips| fips.arg("--every=1").args(game)).finish();
    let context = &finished.report.run["contexts"][0];
    let (renderer, version) = (context["renderer"].as_str().unwrap(), context["version"].as_str().unwrap());
    let name = if gpu == "zink" { gpu.to_owned() } else { format!("radeonsi, {gpu},") };
    assert!(renderer.contains(&name) && !version.contains("Mesa 22"), "{renderer}, {version}");
    assert!(!finished.report.warnings().contains("counter"), "{}", finished.report.warnings());
    finished
}

fn check_radeonsi(gpu: &str, rules: &str, name: &str) {
    let listing = lines(&succeed(on(gpu, &mut fips()).args(["counters", "SQ_PS/#4"])));
    assert!(listing[0].contains(&format!("radeonsi, {gpu},")) && listing[2].starts_with(rules), "{listing:#?}");
    assert!(listing[4].contains("16 at once") && listing[6] == format!("4 {name} uint64 count"), "{listing:#?}");

    // Three of GRBM's cannot be active at once, nor can two stages of SQ. The device's own timestamps are all 0.
    let options = ["-v", "--clock=fence", "--counters", "SQ_?S/#4,SQ/#4,GRBM/*_000?,SPI/#1,GPIN/*"];
    let finished = play(gpu, &options, &game("finishes no-debug", 40, FRAME));
    assert_eq!(seen(&finished.stdout()), NOTHING_SEEN);
    assert!(finished.stderr().contains(&format!("follow the rules for {}", &rules[6..rules.len() - 1])));
    assert!(!finished.stderr().contains("si_perfcounter"), "{}", finished.stderr());
    let report = &finished.report;
    for label in ["world", "hair", "blur"] {
        assert_eq!(report.rows("counters.csv").iter().filter(|row| row.text("label") == label).count(), 8 + 10 + 1 + 5);
        assert!(counter(report, label, name).number("coverage_pct") > 0.0);
    }
    assert_eq!(counter(report, "world", name).number("value"), 0.0);
    // This one is the number of shader engines, which the driver knows without a GPU.
    assert!((1.0..=4.0).contains(&counter(report, "world", "GPIN_004").number("value")));
    assert!(report.rows("stages.csv").iter().all(|row| row.text("active_ms_per_frame").is_empty()));
}

#[test]
fn counters_are_listed_selected_and_read_on_polaris10() {
    check_radeonsi("polaris10", "rules AMD GFX7 and GFX8:", "SQ_PS_0004");
}

#[test]
fn counters_are_listed_selected_and_read_on_renoir() {
    check_radeonsi("renoir", "rules AMD GFX9:", "SQ_PS_0004");
}

#[test]
fn counters_are_listed_selected_and_read_on_navi21() {
    check_radeonsi("navi21", "rules AMD GFX10 and GFX10.3:", "SQ_PS_0004");
}

#[test]
fn navi31_has_no_counters_and_says_so() {
    let listing = lines(&succeed(on("navi31", &mut fips()).arg("counters")));
    assert!(
        listing[0].contains("navi31") && listing[1] == "counters none" && listing[2].contains("GFX10.3"),
        "{listing:#?}"
    );
    assert_eq!(seen(&play("navi31", &[], &game("finishes", 10, PLAIN_FRAME)).stdout()), NOTHING_SEEN);
}

#[test]
fn navi31_accepts_the_probe() {
    let finished = play("navi31", &["-v", "--stages=probe", "--clock=fence"], &game("finishes", 400, PLAIN_FRAME));
    assert_eq!(seen(&finished.stdout()), NOTHING_SEEN);
    // The device runs no shader, which only repeated draws can have shown.
    assert!(finished.stderr().contains("so the probe has stopped"), "{}", finished.stderr());
}

#[test]
fn the_steam_deck_is_known_as_radeonsi() {
    let renderer = "AMD Custom GPU 0405 (vangogh, LLVM 15.0.6, DRM 3.49, 6.1.52)";
    for forced in [None, Some(("force_gl_renderer", renderer))] {
        let run = Run::on(Driver::Llvmpipe, &["-v"]).with(|fips| on("vangogh", fips).envs(forced));
        let said = run.with(|fips| fips.args(game("finishes", 5, PLAIN_FRAME))).finish().stderr();
        assert!(said.contains("taken for radeonsi") && said.contains(forced.map_or("vangogh", |_| renderer)), "{said}");
    }
}

#[test]
fn compile_time_includes_the_wait_for_the_drivers_thread() {
    let finished = play("navi31", &[], &game("finishes times-compiles", 5, &FRAME[..1]));
    let truth = count(&finished, "compile_micros") as f64 / 1e3;
    let found = finished.report.program("world").number("compile_ms");
    println!("{found} ms of {truth}");
    assert!((truth / 2.0..=truth).contains(&found), "{found} ms of {truth}");
}

#[test]
fn radeonsi_shows_the_game_only_its_own_errors_and_monitors() {
    for behaviour in ["finishes errors", "finishes amd-monitor"] {
        let game = game(behaviour, 40, PLAIN_FRAME);
        let alone = succeed(on("renoir", &mut Command::new(&game[0])).args(&game[1..]));
        let run = Run::on(Driver::Llvmpipe, &["--every=1"]).with(|fips| on("renoir", fips).args(&game)).finish();
        assert_eq!(seen(&run.stdout()), seen(&alone));
        assert_ne!(seen(&alone), NOTHING_SEEN);
    }
}

#[test]
fn too_many_counters_are_refused() {
    let output = run(on("renoir", &mut fips()).args(["--counters", "*", "true"]));
    assert!(output.status.code() == Some(125) && stderr(&output).contains("the limit is 4096"), "{}", stderr(&output));
}

#[test]
fn zink_counts_one_render_pass_for_the_program_that_begins_it() {
    assert!(lines(&succeed(on("zink", &mut fips()).arg("counters"))).contains(&"0 render-passes uint64 count".into()));
    let finished = play("zink", &["--stages=off", "--counters=render-passes"], &game("finishes", 20, PLAIN_FRAME));
    assert_eq!(seen(&finished.stdout()), NOTHING_SEEN);
    let passes = ["world", "skinned"].map(|label| counter(&finished.report, label, "render-passes").number("value"));
    assert_eq!(passes, [1.0, 0.0]);
}

#[test]
fn the_doctor_says_what_each_stage_gets() {
    let said = stdout(&run(Driver::Llvmpipe.select(&mut fips()).arg("doctor")));
    assert!(said.contains("time: from probe; active and stall: no; invocations: yes\ncounters  none"), "{said}");
    let said = stdout(&run(on("renoir", &mut fips()).arg("doctor")));
    assert!(said.contains("AMD GFX9: active and stall time for each stage, in 2 passes"), "{said}");
}
