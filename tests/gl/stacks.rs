//! The causes of hitches, and the functions that take the CPU's time.
#![cfg(target_arch = "x86_64")]

use std::path::{Path, PathBuf};
use std::process::Command;

use fips_tests::Driver::Llvmpipe;
use fips_tests::{Finished, Report, Row, Run, assert_near, compile, fips, fips_path, root, run, stderr, succeed};

use crate::assert_contains;

fn causes(optimisation: &str) -> PathBuf {
    let short_paths = format!("-ffile-prefix-map={}/=", root().display());
    compile("programs/causes.c", &[optimisation, "-g", &short_paths, "-lEGL", "-lGL", "-pthread"])
}

fn play(program: &Path, scenario: &str) -> Run {
    Run::on(Llvmpipe, &[]).with(|fips| fips.arg(program).arg(scenario))
}

/// On a system that refuses `perf`, or `all` ways to a stack.
fn refusing(what: &str, run: Run) -> Run {
    let mut command = Command::new(compile("programs/refuse.c", &[]));
    command.arg(what).arg(fips_path()).args(run.command.get_args());
    command.envs(run.command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    Run { command, ..run }
}

/// Every 40th frame has each of these causes and functions in turn.
#[track_caller]
fn assert_causes(report: &Report, expected: &[(&str, &str)], rounds: usize) -> Vec<Row> {
    let mut rows = report.rows("hitches.csv");
    rows.retain(|row| row.number("frame") % 40.0 == 39.0);
    let found = Vec::from_iter(rows.iter().map(|row| (row.text("cause"), row.text("function"))));
    assert_eq!(found, expected.repeat(rounds), "{rows:#?}");
    rows
}

fn folded(report: &Report) -> String {
    std::fs::read_to_string(report.folder.join("stacks.folded")).unwrap()
}

fn function(run: &Finished, name: &str) -> Row {
    let rows = run.report.rows("functions.csv");
    rows.iter().find(|row| row.text("function") == name).unwrap_or_else(|| panic!("no {name} in {rows:#?}")).clone()
}

const LATE: [(&str, &str); 4] =
    [("cpu", "collect_garbage"), ("lock", "wait_for_assets"), ("io", "read_save"), ("sleep", "nap")];

#[test]
fn each_hitch_has_its_cause_and_function_and_those_alike_are_grouped() {
    let run = play(&causes("-O2"), "late").replay("causes-late");
    let rows = assert_causes(&run.report, &LATE, 4);
    rows.iter().for_each(|row| assert_near(row.number("cause_ms"), 81.0, 8.0));
    assert!(rows[0].text("stack").ends_with(";collect_garbage"), "{:?}", rows[0]);
    assert_eq!([rows[1].text("other_thread"), rows[1].text("other_function")], ["loader", "load_assets"]);
    let groups = run.report.run["findings"]["hitch_groups"].as_array().unwrap();
    assert!(groups[..4].iter().all(|group| group["count"] == 4 && group["period_frames"] == 160.0), "{groups:#?}");
    let frames = run.report.rows("frames.csv");
    assert_near(frames[39].number("cpu_ms"), 81.0, 4.0);
    assert_near(frames[159].number("cpu_ms"), 0.0, 1.0);
    let text = succeed(fips().arg("report").arg(&run.report.folder).args(["--frames", "60-100"]));
    assert_contains(&text, "for a lock in wait_for_assets (causes.c:");
    assert_contains(&text, "while thread \"loader\" held it and slept in load_assets");
}

#[test]
fn a_compile_an_upload_and_a_readback_name_their_caller_and_a_lost_core_names_none() {
    let run = play(&causes("-O2"), "late_in_driver").replay("causes-driver");
    let expected =
        [("compile", "spawn_effect"), ("upload", "stream_terrain"), ("sync", "take_photo"), ("scheduler", "")];
    assert_causes(&run.report, &expected, 3);
    let text = succeed(fips().arg("report").arg(&run.report.folder).args(["--frames", "140-180"]));
    assert_contains(&text, "for a core that another process had");
}

#[test]
fn functions_get_their_own_cpu_times() {
    let run = play(&causes("-O2"), "script").replay("causes-script");
    for (name, ms) in [("run_script", 9.0), ("animate", 3.0)] {
        assert_near(function(&run, name).number("total_ms_per_frame"), ms, 0.48);
    }
    assert_contains(&run.stderr(), "Start with run_script (causes.c:");
}

#[test]
fn time_in_the_driver_goes_to_the_function_that_draws() {
    let run = play(&causes("-O2"), "draws").replay("causes-draws");
    let row = function(&run, "draw_sprites");
    assert!(row.number("driver_ms_per_frame") > 5.0 * row.number("self_ms_per_frame"), "{row:?}");
    assert_contains(&run.stderr(), "calls, and those from draw_sprites (causes.c:");
    assert!(!run.stderr().contains("less GPU work"), "{}", run.stderr());
}

#[test]
fn running_and_blocked_threads_unwind_with_and_without_frame_pointers_and_perf() {
    let late = |optimisation| play(&causes(optimisation), "late_once");
    for run in [late("-O2"), refusing("perf", late("-O2")), late("-O0")].map(Run::finish) {
        let stacks = folded(&run.report);
        for (_, function) in LATE {
            let is_whole = |line: &str| line.starts_with("frame;_start;") && line.contains(&format!(";{function};"));
            assert!(stacks.lines().any(is_whole), "{function}:\n{stacks}");
        }
        run.report.assert_remade_exactly();
    }
}

#[test]
fn with_no_stacks_a_hitch_still_ran_or_waited_and_the_report_says_how_to_get_them() {
    let off =
        Run::on(Llvmpipe, &["--stacks=off"]).with(|fips| fips.arg(causes("-O2")).arg("late_once")).replay("causes-off");
    assert_causes(&off.report, &[("cpu", ""), ("unknown", ""), ("unknown", ""), ("unknown", "")], 1);
    ["  ran for 8", "  waited 8", "without `--stacks off`"]
        .iter()
        .for_each(|part| assert_contains(&off.stderr(), part));
    let refused = refusing("all", play(&causes("-O2"), "late_once")).finish();
    assert_contains(&refused.stderr(), "The system refused to show the game's stacks");
}

#[test]
fn a_stripped_game_is_named_later_from_its_own_build_alone() {
    let (scratch, whole) = (tempfile::tempdir().unwrap(), causes("-O2"));
    let [stripped, named] = ["game", "named"].map(|name| scratch.path().join(name));
    succeed(Command::new("strip").arg("-o").args([&stripped, &whole]));
    let first = play(&stripped, "late_once").finish();
    assert!(folded(&first.report).contains(";game+0x") && !folded(&first.report).contains("nap"));
    let name_from = |file: &Path| {
        run(fips()
            .arg("report")
            .arg(&first.report.folder)
            .arg("--symbols")
            .arg(file.parent().unwrap())
            .arg("-o")
            .arg(&named))
    };
    assert_contains(&stderr(&name_from(&causes("-O0"))), "whose build id is");
    assert!(name_from(&whole).status.success());
    let named = Report::open(&named);
    let rows = named.rows("functions.csv");
    assert!(
        rows.iter().any(|row| row.text("function") == "nap" && row.text("file").ends_with("causes.c")),
        "{rows:#?}"
    );
    named.assert_remade_exactly();
}

#[test]
fn a_library_that_takes_anothers_address_does_not_take_its_names() {
    let level = |name: &str| compile("programs/level.c", &["-shared", "-fPIC", &format!("-DLEVEL={name}")]);
    let run = play(&causes("-O2"), "swaps_libraries")
        .with(|fips| fips.env("DESERT", level("sand")).env("FOREST", level("tree")));
    let stacks = folded(&run.finish().report);
    let pairs = ["desert;sand", "forest;tree", "desert;tree", "forest;sand"];
    assert_eq!(pairs.map(|pair| stacks.contains(pair)), [true, true, false, false], "{stacks}");
}

#[test]
fn a_stop_for_a_sample_neither_interrupts_a_call_nor_cuts_it_short() {
    let run = refusing("perf", play(&fips_tests::program("blocking"), "3")).finish();
    assert_eq!(run.report.run["stacks"], "ptrace");
}
