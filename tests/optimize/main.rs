//! `fips optimize`, end to end. `tests/truth` counts its answers over many runs, and tries real games.

mod harness;

use fips_tests::{fips, succeed};
use harness::{PLANTED, Scene, fixes, largest_difference};

#[test]
fn planted_fixes_are_found_and_their_patches_keep_their_promises_without_fips() {
    let scene = Scene::new(&["exact.frag", "assumes.frag", "approximate.frag", "nothing.frag"]);
    let run = scene.optimize(&[]);
    let (said, folder) = (run.stderr(), &run.report.folder);
    for (file, kind) in PLANTED {
        assert!(fixes(&run, file, kind).iter().any(|row| row.number("change_pct") < -25.0), "{file}: {said}");
    }
    let assumed = &fixes(&run, "assumes.frag", "assumes")[0];
    let patch = std::fs::read_to_string(folder.join(assumed.text("patch"))).unwrap();
    assert!(patch.starts_with("Assumes that quality is always 0"), "{patch}");
    // Half of that loop is twice as fast, and draws another picture.
    let tried = run.report.rows("fixes_tried.csv");
    let halved = tried.iter().find(|row| row.text("fix").starts_with("35 rounds")).unwrap();
    assert_eq!(halved.text("outcome"), "picture_changed");

    let (time, pixels) = scene.play();
    for row in fixes(&run, "exact.frag", "exact") {
        assert!(largest_difference(&pixels, &scene.patched(&folder.join(row.text("patch"))).play().1) <= 1, "{row:?}");
    }
    let (faster, _) = scene.patched(&folder.join("fixes/all.patch")).play();
    assert!(faster < 0.8 * time, "{faster} ms instead of {time}");
    assert_eq!(
        succeed(
            std::process::Command::new("diff")
                .arg("-r")
                .arg("-x")
                .arg("pixels")
                .args([&scene.folder, &Scene::new(&[]).folder].map(|it| it.path()))
        ),
        ""
    );

    // The capture alone gives all of it again.
    let again = tempfile::tempdir().unwrap();
    let shown = succeed(fips().arg("report").arg(folder.join("capture.fips")).arg("-o").arg(again.path()));
    assert!(
        shown.contains("skip ripples() where weather.rain is 0") && shown.contains("a GPU's gain may differ"),
        "{shown}"
    );
    for file in ["fixes.csv", "fix_sets.csv", "fixes/all.patch"] {
        assert_eq!(std::fs::read(again.path().join(file)).unwrap(), std::fs::read(folder.join(file)).unwrap());
    }
    let json = succeed(fips().arg("report").arg(folder).args(["--format", "json"]));
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!(json["fixes"].as_array().unwrap().len(), run.report.rows("fixes.csv").len());
}

#[test]
fn a_patch_to_a_file_suits_another_program_that_is_built_from_it() {
    let scene = Scene::new(&["assumes.frag+"]);
    let run = scene.optimize(&["--program=VARIANT=0"]);
    let (rows, pixels) = (run.report.rows("fixes.csv"), scene.play().1);
    // In the one program `quality` is a constant, but only the report's copy of the code can say so.
    let (own, saved): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row.text("folder") == ".");
    assert!(
        saved.iter().any(|row| row.text("fix").contains("quality") && row.text("kind") == "assumes"),
        "{}",
        run.stderr()
    );
    assert!(own.iter().any(|row| row.text("kind") == "exact"), "{}", run.stderr());
    for row in own {
        let patched = scene.patched(&run.report.folder.join(row.text("patch")));
        assert!(largest_difference(&pixels, &patched.play().1) <= 1, "{row:?}");
    }
}
