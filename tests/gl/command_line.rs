//! What the user types, and what they are told.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use fips_tests::Driver::Llvmpipe;
use fips_tests::{Report, Run, compile, fips, program, root, run, stderr, stdout, succeed};

use crate::{assert_contains, process, scenario};

#[track_caller]
fn assert_refused(folder: &Path, arguments: &[&str], status: i32, cause: &str, hint: &str) {
    let output = run(fips().current_dir(folder).args(arguments));
    assert_eq!(
        (output.status.code(), stdout(&output).as_str()),
        (Some(status), ""),
        "{arguments:?}: {}",
        stderr(&output)
    );
    assert_contains(&stderr(&output), cause);
    assert_contains(&stderr(&output), hint);
}

fn names_in(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn write_script(path: &Path, text: &str, mode: u32) {
    // A file that this process had open for writing might be inherited by another test's child, and be too busy to run.
    succeed(Command::new("sh").args(["-c", "printf %s \"$1\" > \"$0\""]).arg(path).arg(text));
    std::fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
}

#[test]
fn a_program_that_cannot_run_is_refused_and_leaves_nothing_behind() {
    let folder = tempfile::tempdir().unwrap();
    write_script(&folder.path().join("plain"), "true", 0o644);
    write_script(&folder.path().join("orphan"), "#!/no/such/shell\n", 0o755);
    let refused = |arguments, status, cause, hint| assert_refused(folder.path(), arguments, status, cause, hint);
    refused(&["./missing"], 127, "./missing was not found", "hint: check the path");
    refused(&["plain"], 127, "not found on PATH", "write ./plain");
    refused(&["./plain"], 126, "not executable", "chmod +x ./plain");
    refused(&["/tmp"], 126, "is a folder", "hint:");
    refused(&["./orphan"], 126, "interpreter", "hint:");
    assert_eq!(names_in(folder.path()), ["orphan", "plain"]);
}

#[test]
fn a_bad_option_is_refused_with_what_to_give() {
    let folder = tempfile::tempdir().unwrap();
    let refused = |arguments, cause, hint| assert_refused(folder.path(), arguments, 125, cause, hint);
    refused(&["--frams", "3", "true"], "--frams", "--frames");
    refused(&["--frames", "0", "true"], "--frames", "1 or more");
    refused(&["--every", "often", "true"], "--every", "give auto");
    refused(&["--duration", "nan", "true"], "--duration", "number of seconds");
    refused(&["--grace", "long", "true"], "--grace", "number of seconds");
    refused(&["--clock", "wall", "true"], "--clock", "timestamp");
    refused(&["-q"], "PROGRAM", "Usage");
    refused(&["-o", "/proc/nowhere", "true"], "cannot write the report to /proc/nowhere", "-o");
    refused(&["report", "."], "is not a report", "hint:");
}

#[test]
fn options_end_at_the_program() {
    for start in [&[][..], &["--"]] {
        assert_eq!(
            Run::on(Llvmpipe, start).with(|fips| fips.args(["echo", "--frames", "-h", "--", "-q"])).finish().stdout(),
            "--frames -h -- -q\n"
        );
    }
}

#[test]
fn a_static_or_setuid_program_runs_and_fips_says_why_it_is_not_measured() {
    let folder = tempfile::tempdir_in(fips_tests::target()).unwrap();
    let setuid = folder.path().join("hello");
    succeed(Command::new("cp").arg(compile("programs/hello.c", &[])).arg(&setuid));
    // Only root can give a file away; anyone else tries a system program, which prints its usage.
    let is_given_away = std::os::unix::fs::chown(&setuid, Some(65_534), None).is_ok();
    std::fs::set_permissions(&setuid, PermissionsExt::from_mode(0o4755)).unwrap();
    let setuid = if is_given_away { setuid } else { "/usr/bin/su".into() };
    let linked = compile("programs/hello.c", &["-static"]);
    for (program, cause, hint) in [(linked, "statically linked", "dynamic linking"), (setuid, "setuid", "a copy")] {
        let plain = run(Command::new(&program).arg("--help"));
        let run = Run::on(Llvmpipe, &[]).with(|fips| fips.arg(program).arg("--help")).finish_anyhow();
        assert_eq!((run.output.status, &run.output.stdout), (plain.status, &plain.stdout));
        assert_contains(&run.stderr(), hint);
        assert_contains(&run.report.warnings(), cause);
    }
}

#[test]
fn a_run_that_drew_nothing_says_why_and_fails_a_comparison() {
    let nothing = Run::on(Llvmpipe, &["-q", "true"]).finish();
    assert_contains(&nothing.stderr(), "no frames");
    assert_eq!(run(fips().arg("compare").args([&nothing.report.folder; 2])).status.code(), Some(2));
    assert_contains(&process("draws_nothing").finish().stderr(), "made a context but drew nothing");
    assert_contains(
        &scenario(Llvmpipe, &["--skip=50"], "process", "ten_frames").finish().stderr(),
        "drew 10, and --skip is 50",
    );
}

#[test]
fn force_is_needed_to_replace_a_report_and_spares_other_files() {
    let first = scenario(Llvmpipe, &["--per-draw"], "process", "ten_frames").finish();
    let folder = &first.report.folder;
    for own in ["notes.txt", "shaders/mine.glsl"] {
        std::fs::write(folder.join(own), "mine").unwrap();
    }
    assert_refused(folder, &["-o", ".", "true"], 125, "is not empty", "--force");
    assert_refused(folder, &["-o", ".", "--force", "./missing"], 127, "not found", "hint:");
    assert_eq!(Report::open(folder).count("frames"), 10);
    succeed(fips().current_dir(folder).args(["-o", ".", "--force", "true"]));
    assert_eq!(Report::open(folder).count("frames"), 0);
    assert!(folder.join("notes.txt").exists() && !folder.join("draws.csv").exists());
    assert_eq!(names_in(&folder.join("shaders")), ["mine.glsl"]);
}

#[test]
fn each_run_gets_its_own_default_folder() {
    let folder = tempfile::tempdir().unwrap();
    (0..3).for_each(|_| drop(succeed(fips().current_dir(&folder).args(["run", "/bin/true"]))));
    let names = names_in(folder.path());
    assert!(names.len() == 3 && names.iter().all(|name| name.starts_with("fips-true-20")), "{names:?}");
}

#[test]
fn the_files_start_with_the_columns_of_format_1() {
    let run = scenario(Llvmpipe, &["--per-draw"], "process", "ten_frames")
        .with(|fips| fips.env("SECRET", "hunter2"))
        .finish();
    for (file, columns) in [
        (
            "programs.csv",
            "program,label,kind,api,calls,gpu_ms_per_frame,gpu_pct,p50_ms,p95_ms,max_ms,compile_ms,source",
        ),
        (
            "stages.csv",
            "program,label,stage,gpu_ms_per_frame,active_ms_per_frame,stall_ms_per_frame,invocations_per_frame,source",
        ),
        ("frames.csv", "frame,pid,context,start_ms,frame_ms,gpu_busy_ms,gpu_span_ms,calls"),
        ("scopes.csv", "path,depth,calls,gpu_ms_per_frame,self_ms_per_frame,start_offset_ms"),
        ("counters.csv", "program,label,group,counter,unit,value,coverage_pct"),
        ("series.csv", "program,first_frame,frames,gpu_ms_per_frame"),
        ("draws.csv", "frame,index,call,program,scope,gpu_ms"),
    ] {
        assert!(std::fs::read_to_string(run.report.folder.join(file)).unwrap().starts_with(columns), "{file}");
    }
    assert_eq!(run.report.count("format"), 1);
    assert!(!run.report.run.to_string().contains("hunter2"));
    assert!(names_in(&run.report.folder).iter().all(|name| !name.starts_with('.')));
}

#[test]
fn quiet_prints_no_table_and_verbose_names_the_context() {
    assert!(!scenario(Llvmpipe, &["-q"], "process", "ten_frames").finish().stderr().contains("ms/frame"));
    assert_contains(&scenario(Llvmpipe, &["-v"], "process", "ten_frames").finish().stderr(), "context 1: llvmpipe");
    assert_contains(
        &process("ten_frames").with(|fips| fips.env("FIPS_VERBOSE", "1")).finish().stderr(),
        "context 1: llvmpipe",
    );
}

#[test]
fn a_shell_script_with_no_first_line_runs() {
    let folder = tempfile::tempdir().unwrap();
    write_script(&folder.path().join("game"), &format!("{} ten_frames", program("process").display()), 0o755);
    assert_eq!(
        Run::on(Llvmpipe, &[]).with(|fips| fips.arg(folder.path().join("game"))).finish().report.count("frames"),
        10
    );
}

#[test]
fn the_demo_needs_no_display_and_its_next_command_works() {
    let folder = tempfile::tempdir().unwrap();
    let output = run(Llvmpipe.select(&mut fips()).env_remove("DISPLAY").current_dir(&folder).args([
        "demo",
        "-o",
        "out",
        "--frames=20",
    ]));
    assert!(output.status.success(), "{}", stderr(&output));
    for part in ["20 frames", "fps", "p95", "water", "shadow casters", "\nNext: "] {
        assert_contains(&stderr(&output), part);
    }
    let next = stderr(&output).lines().find_map(|line| Some(line.strip_prefix("more:")?.to_owned())).unwrap();
    assert_contains(&succeed(fips().current_dir(&folder).args(next.split_whitespace().skip(1))), "void main()");
    assert_refused(folder.path(), &["report", "out", "--program", "lava"], 125, "no program \"lava\"", "water");
    assert_refused(folder.path(), &["report", "out", "--program", "ter"], 125, "fits 3 programs", "terrain");
}

#[test]
fn a_saved_report_of_format_1_opens_whole() {
    let saved = root().join("tests/fixtures/format-1");
    let report = Report::open(&saved);
    let summary = succeed(fips().arg("report").arg(&saved));
    for program in report.rows("programs.csv") {
        assert_contains(&summary, program.text("label"));
    }
    let detail = succeed(fips().arg("report").arg(&saved).args(["--program", "water"]));
    for part in ["probe", "colour = work(seed)"] {
        assert_contains(&detail, part);
    }
    succeed(fips().arg("compare").args([&saved; 2]));
}
