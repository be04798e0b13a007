//! The other commands, on what the layer gives.

use std::process::Command;

use fips_tests::{Driver, Report, Run, Xvfb, fips, mesa_libraries, run, stderr, stdout, succeed};

use crate::stage::Gpu::Lavapipe;
use crate::stage::{play, profiled, shaders, steady, validated};

fn detail(report: &Report, label: &str) -> Command {
    let mut fips = fips();
    fips.arg("report").arg(&report.folder).args(["--program", label]);
    fips
}

#[test]
fn spirv_is_shown_as_its_source_or_else_decompiled_or_else_disassembled() {
    let stripped = play(Lavapipe, &[], "");
    let decompiled = succeed(&mut detail(&stripped.report, "water"));
    assert!(decompiled.contains("what spirv-cross makes of it") && decompiled.contains("WAVES = 120;"), "{decompiled}");
    let disassembled = succeed(detail(&stripped.report, "water").env("PATH", ""));
    assert!(disassembled.contains("OpEntryPoint Fragment"), "{disassembled}");

    let folder = tempfile::tempdir().unwrap();
    let with_source = profiled(Lavapipe, &[], "unnamed")
        .with(|fips| fips.current_dir(shaders(folder.path().to_owned(), &["-g"])))
        .finish();
    let rows = with_source.report.rows("programs.csv");
    let water = rows.iter().find(|row| row.text("label").contains("WAVES=120")).unwrap_or_else(|| panic!("{rows:#?}"));
    assert!(water.text("label").contains("scene.frag"), "{water:?}");
    let source = succeed(&mut detail(&with_source.report, water.text("program")));
    assert!(source.contains(" 12      for (int i = 0; i < WAVES; i++) v = ripple(v);"), "{source}");
}

#[test]
fn the_fixed_workload_leaves_another_tools_log_of_the_game_alone() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("validation.log");
    let settings = format!("khronos_validation.log_filename = {}\n", log.display());
    std::fs::write(folder.path().join("vk_layer_settings.txt"), settings).unwrap();
    let run = profiled(Lavapipe, &["--every=1"], "mistake frames=20");
    let run = run.with(|fips| validated(fips).env("VK_LAYER_SETTINGS_PATH", folder.path())).finish();
    assert!(run.report.run["machine"].is_object());
    assert!(std::fs::read_to_string(log).unwrap().contains("vkCmdSetLineWidth"));
}

#[test]
fn compare_blames_the_pipeline_that_got_slower() {
    let [base, new] = [120, 150].map(|water| {
        let run = profiled(Lavapipe, &["--every=1"], &format!("size=64 frames=80 water={water}"));
        run.with(steady).replay(&format!("lavapipe-water-{water}"))
    });
    assert!(base.report.run["machine"]["wall_ms"].as_f64() > Some(0.0), "{:#}", base.report.run);
    let output = run(fips().arg("compare").args([&base.report.folder, &new.report.folder]));
    let verdict = stdout(&output);
    assert_eq!(output.status.code(), Some(1), "{verdict}{}", stderr(&output));
    assert!(verdict.lines().any(|line| line.contains("slower") && line.contains("water")), "{verdict}");
}

#[test]
fn the_cpu_clock_is_refused_with_the_reason() {
    let mut refused = profiled(Lavapipe, &["--clock=cpu"], "");
    let said = stderr(&run(&mut refused.command));
    assert!(said.contains("--clock cpu cannot time Vulkan"), "{said}");
}

#[test]
fn shaders_gives_radvs_figures_for_the_constants_that_ran() {
    let run = play(Lavapipe, &[], "");
    succeed(
        fips()
            .env("LD_LIBRARY_PATH", mesa_libraries())
            .arg("shaders")
            .arg(&run.report.folder)
            .args(["--gpu", "vangogh"]),
    );
    let rows = run.report.rows("compiled.csv");
    let size = |label, stage| {
        let row = rows.iter().find(|row| (row.text("label"), row.text("stage")) == (label, stage)).unwrap();
        assert!(row.number("registers") > 0.0 && row.number("waves") <= row.number("max_waves"), "{row:?}");
        row.number("instructions")
    };
    // Only grass loops in its vertex stage, and only it has no loop in its fragment stage.
    assert!(size("grass", "vertex") > size("water", "vertex") && size("grass", "fragment") < size("water", "fragment"));
    assert!(size("particles", "compute") > 10.0 && rows.len() == 9, "{rows:#?}");
}

#[test]
fn doctor_checks_the_vulkan_device_with_valid_calls() {
    let mut doctor = fips();
    steady(Lavapipe.select(&mut doctor)).env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation");
    // The layer would otherwise print into the scene's own output.
    let log = tempfile::NamedTempFile::new().unwrap();
    let settings = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&settings, format!("khronos_validation.log_filename = {}\n", log.path().display())).unwrap();
    let output = run(doctor.env("VK_LAYER_SETTINGS_PATH", settings.path()).args(["doctor", "--api=vulkan"]));
    let said = stdout(&output);
    assert!(said.contains("driver    Vulkan 1.3") && said.contains("invocations: yes"), "{said}{}", stderr(&output));
    assert_eq!(output.status.success(), said.contains("verdict   accurate"), "{said}");
    // The validation layer's own time is in the truth, so `accuracy.rs` has the close check. Undrained timestamps are 45 out.
    let error = said.split("\nerror").nth(1).and_then(|rest| rest.split_whitespace().next()?.parse::<f64>().ok());
    assert!(error.is_some_and(|points| points < 20.0), "{said}");
    assert_eq!(std::fs::read_to_string(log).unwrap(), "");
}

#[test]
fn vkcube_needs_no_option() {
    let screen = Xvfb::start();
    let cube = Run::on(Driver::Llvmpipe, &[]).with(|fips| Lavapipe.select(fips).env("DISPLAY", &screen.display));
    let run = cube.with(|fips| fips.args(["vkcube", "--c", "60"])).finish();
    let rows = run.report.rows("programs.csv");
    assert_eq!((run.report.count("presents"), rows.len()), (60, 2));
    assert!(rows.iter().all(|row| row.text("calls") == "60" && row.number("gpu_ms_per_frame") > 0.0), "{rows:#?}");
    assert!(["report.html", "timeline.json"].iter().all(|file| run.report.folder.join(file).exists()));
}
