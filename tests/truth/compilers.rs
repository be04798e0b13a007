//! `fips explain` on the same shader from each compiler of SPIR-V, against editing it and timing it without fips.

use std::fs;
use std::path::Path;
use std::process::Command;

use fips_tests::{assert_near, median, succeed};

use crate::effects::{Scene, source};
use crate::stage::Gpu::Lavapipe;
use crate::stage::steady;

/// `command` is followed by the module's path, and has `IN` for the file's. It leaves no debug information.
fn check(name: &str, command: &str) {
    let (scene, folder, sources) = (Scene::water(), tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (text, edited) = (fs::read_to_string(source(name)).unwrap(), folder.path().join(name));
    let build = |file: &Path, text: &str, module: &str| {
        fs::write(file, text).unwrap();
        let mut words = command.split(' ').map(|word| if word == "IN" { file } else { Path::new(word) });
        succeed(Command::new(words.next().unwrap()).args(words).arg(scene.module(module)));
    };
    let true_saving = |old: &str, new: &str| {
        build(&edited, &text.replace(old, new), "edited");
        let parts = succeed(steady(&mut scene.plain(Lavapipe, "saving frames=40")));
        100.0 * median(parts.lines().map(|part| part.parse().unwrap()))
    };
    build(&sources.path().join(name), &text, "fragment");
    let fewer = true_saving("i < 36", "i < 12");
    let options = [
        "--top=1".to_owned(),
        format!("--source={}", sources.path().display()),
        format!("--try=it={}", edited.display()),
    ];
    let run = scene.under("explain", Lavapipe, &options.each_ref().map(String::as_str), "").with(steady).finish();

    let (hotspots, said) = (run.report.rows("hotspots.csv"), run.stderr());
    for (function, steps, lines) in [("ripple()", "i < 36", ["6", "10"]), ("foam()", "i < 12", ["12", "16"])] {
        let row = hotspots.iter().find(|row| row.text("name") == function).unwrap_or_else(|| panic!("{said}"));
        let (found, truth) = (row.number("saved_pct"), true_saving(steps, "i < 0"));
        println!("{name}: {function} saves {found:.1}%, and {truth:.1}% when it is edited");
        assert_near(found, truth, 10.0);
        assert!(row.text("file") == name && [row.text("line"), row.text("end_line")] == lines, "{said}");
    }
    let tried = run.report.rows("experiments.csv").into_iter().find(|row| row.text("experiment") == "try").unwrap();
    println!("{name}: a tried file saves {:.1}%, and {fewer:.1}% without fips", -tried.number("change_pct"));
    assert_near(-tried.number("change_pct"), fewer, 10.0);
}

#[test]
fn glslang() {
    check("water.frag", "glslangValidator -V IN -o");
}

#[test]
fn slang() {
    check("water.slang", "slangc IN -target spirv -O0 -profile spirv_1_3 -o");
}

#[test]
fn naga() {
    check("water.wgsl", "naga IN");
}
