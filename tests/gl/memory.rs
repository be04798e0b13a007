//! GPU memory, against what the driver and the scene say.

use std::path::PathBuf;

use fips_tests::{Driver, Finished, Run, compile, fips, root, run, stdout, succeed};

use crate::assert_contains;

fn game() -> PathBuf {
    compile("programs/memory.c", &["-g", "-lEGL", "-lGL"])
}

fn play(options: &[&str], scene: &str) -> Finished {
    Run::on(Driver::Llvmpipe, options).with(|fips| fips.arg(game()).arg(scene)).finish()
}

fn by_frame(run: &Finished) -> Vec<String> {
    let frames = run.report.rows("frames.csv");
    frames.iter().map(|row| format!("{} {}", row.text("memory_bytes"), row.text("upload_bytes"))).collect()
}

#[test]
fn every_way_to_make_share_and_free_storage_gives_the_exact_bytes_even_after_skipped_frames() {
    for skip in [0, 20] {
        let run = play(&["--skip", &skip.to_string()], "ways");
        let expected = Vec::from_iter(run.stdout().lines().skip(skip).map(str::to_owned));
        assert_eq!((by_frame(&run), expected.len()), (expected.clone(), 52 - skip));
        let held: f64 = run.report.rows("memory.csv").iter().map(|row| row.number("bytes")).sum();
        assert!(expected[51 - skip].starts_with(&format!("{held} ")) && run.report.warnings().is_empty());
    }
}

#[test]
fn a_leak_is_named_with_its_line_and_fails_the_gate_and_a_mended_one_is_no_finding() {
    let source = std::fs::read_to_string(root().join("tests/programs/memory.c")).unwrap();
    let line = 1 + source.lines().position(|line| line.contains("The label's line")).unwrap();
    let [leak, mended, again] = ["leak", "mended", "mended"].map(|scene| play(&["--stacks=off", "--every=1"], scene));
    let row = &leak.report.rows("memory.csv")[0];
    let columns = ["kind", "format", "size", "function", "line", "count", "bytes", "growth_bytes_per_frame"];
    let expected = ["texture", "RGBA8", "64x64", "make_label", &line.to_string(), "200", "3276800", "16384"];
    assert_eq!(columns.map(|column| row.text(column)), expected);
    let finding = format!("200 textures of 64x64 RGBA8, made in make_label (memory.c:{line})");
    assert_contains(&leak.stderr(), &format!("Memory grows by 16 KiB a frame: {finding}, were never deleted."));
    assert_contains(&leak.stderr(), "3 buffers of 512 B are made and deleted in every frame, by make_particles");
    assert_contains(&mended.stderr(), "GPU memory about 1 MiB at its peak; 1.50 KiB uploaded a frame");
    assert!(!mended.stderr().contains("Memory grows"));
    assert_eq!(mended.report.rows("memory.csv")[0].text("label"), "'=sky");

    let compare = |new: &Finished| {
        run(fips().args(["compare", "--metric=work"]).arg(&mended.report.folder).arg(&new.report.folder))
    };
    let (failed, passed) = (compare(&leak), compare(&again));
    assert_eq!([&failed, &passed].map(|it| it.status.code()), [Some(1), Some(0)], "{}", stdout(&passed));
    assert_contains(
        &stdout(&failed),
        "memory grows by 16 KiB a frame, against 0 B; most of all in textures of 64x64 RGBA8, made in make_label",
    );
    let stretch = succeed(fips().arg("report").arg(&leak.report.folder).arg("--frames=0-99"));
    assert_contains(&stretch, "16 KiB a frame: 100 textures of 64x64 RGBA8");
}

/// The game's call goes through a library that is the system's, as SDL is. Both callers have frames of one size.
#[test]
fn callers_of_one_library_function_are_told_apart() {
    let (folder, library) =
        (tempfile::tempdir().unwrap(), compile("programs/memory_library.c", &["-shared", "-fPIC", "-lGL"]));
    std::fs::copy(library, folder.path().join("libSDL-test.so")).unwrap();
    let run = Run::on(Driver::Llvmpipe, &[])
        .with(|fips| fips.arg(game()).arg("library").arg(folder.path().join("libSDL-test.so")))
        .finish();
    let rows = run.report.rows("memory.csv");
    let found = Vec::from_iter(rows.iter().map(|row| (row.text("function"), row.text("count"))));
    assert_eq!(found, [("load_trees", "20"), ("load_rocks", "10")]);
}
