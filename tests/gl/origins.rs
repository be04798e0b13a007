//! A program is known by all of its text, wherever that came from.

use std::fs;

use fips_tests::Driver::Llvmpipe;
use fips_tests::Finished;

use crate::{assert_contains, scenario};

fn text(run: &Finished, program: &str) -> String {
    let row = run.report.program(program);
    row.text("shaders")
        .split_whitespace()
        .map(|file| fs::read_to_string(run.report.folder.join(file)).unwrap())
        .collect()
}

#[test]
fn programs_that_differ_only_in_what_they_include_are_two() {
    let run = scenario(Llvmpipe, &[], "origins", "includes").finish();
    let mut rows = run.report.rows("programs.csv");
    rows.sort_by_key(|row| row.number("calls") as u64);
    assert_eq!(Vec::from_iter(rows.iter().map(|row| row.number("calls"))), [3.0, 5.0]);
    assert_contains(
        &text(&run, rows[0].text("program")),
        "#define RIPPLE 0.25\nvec4 look() { return vec4(RIPPLE); }\nout vec4",
    );
    assert_contains(&text(&run, rows[1].text("program")), "vec4(0.75)");
}

#[test]
fn a_program_from_the_games_cache_is_the_one_that_was_saved_there() {
    let folder = tempfile::tempdir().unwrap();
    let play = |cache: &str| {
        let variables = [("BINARY", "binary"), ("XDG_CACHE_HOME", cache), ("MESA_SHADER_CACHE_DIR", "mesa")];
        let variables = variables.map(|(name, file)| (name, folder.path().join(file)));
        scenario(Llvmpipe, &[], "origins", "caches").with(|fips| fips.envs(variables)).finish()
    };
    let (built, loaded, elsewhere) = (play("cache"), play("cache"), play("another"));
    assert_eq!(built.report.program("water").text("program"), loaded.report.program("water").text("program"));
    assert_eq!(text(&built, "water"), text(&loaded, "water"));
    assert!(loaded.report.stage("water", "fragment").number("gpu_ms_per_frame") > 0.0);
    assert!(!loaded.report.warnings().contains("cache of binaries"));
    assert_contains(&elsewhere.report.warnings(), "delete that cache and run under fips once");
}
