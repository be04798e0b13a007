//! `fips optimize` on Vulkan.

use std::fs;
use std::process::Command;

use fips_tests::{assert_near, median, succeed};

use crate::effects::{Scene, checked, source};
use crate::stage::Gpu::Lavapipe;
use crate::stage::steady;

#[test]
fn a_push_constant_that_never_changes_gives_a_patch_that_saves_as_much_without_fips() {
    let (scene, folder) = (Scene::new("quad.vert", "mist.frag"), tempfile::tempdir().unwrap());
    let (file, option) = (folder.path().join("mist.frag"), format!("--source={}", folder.path().display()));
    fs::copy(source("mist.frag"), &file).unwrap();
    let run = scene.under("optimize", Lavapipe, &[&option, "--top=1"], "size=96");
    let run = run.with(|fips| steady(checked(fips)).env("SLOWER", "4")).finish();
    assert_eq!(run.stdout(), "");

    let rows = run.report.rows("fixes.csv");
    let fix = rows.iter().find(|row| row.text("kind") == "assumes").unwrap_or_else(|| panic!("{}", run.stderr()));
    assert_eq!((fix.text("note"), fix.number("max_difference_pct")), ("assumes that size is always 1.0", 0.0));
    let patch = run.report.folder.join(fix.text("patch"));
    succeed(Command::new("patch").args(["-p1", "--fuzz=0", "-i"]).arg(patch).current_dir(&folder));
    scene.compile("edited", &file);
    let parts = succeed(steady(&mut scene.plain(Lavapipe, "saving size=96 frames=40")));
    assert_near(-fix.number("change_pct"), 100.0 * median(parts.lines().map(|part| part.parse().unwrap())), 15.0);
}
