//! Each call is charged to what is really bound, in the right frame and scope.

use std::process::Command;

use fips_tests::Driver::{Llvmpipe, Softpipe, Zink};
use fips_tests::{Finished, Row, assert_near, succeed};

use crate::{assert_all_measured, assert_calls, assert_contains, calls, scenario};

fn profile(name: &str) -> Finished {
    scenario(Llvmpipe, &[], "attribution", name).finish()
}

/// Timed and untimed frames follow bindings by different paths.
#[track_caller]
fn assert_counts(name: &str, expected: &[(&str, u64)]) {
    for (driver, every) in [(Llvmpipe, "--every=1"), (Llvmpipe, "--every=1000"), (Zink, "--every=2")] {
        assert_calls(&scenario(driver, &[every], "attribution", name).finish(), expected);
    }
}

#[test]
fn every_entry_point_is_a_row_of_draws_csv_and_the_rows_sum_to_the_total() {
    let run = scenario(Llvmpipe, &["--per-draw", "--skip=1"], "attribution", "entry_points").finish();
    let draws = run.report.rows("draws.csv");
    assert_eq!(draws.iter().map(|row| row.text("call")).collect::<Vec<_>>(), run.stdout().lines().collect::<Vec<_>>());
    assert_calls(&run, &[("compute", 2), ("drawn", 30)]);
    let sum = |rows: Vec<Row>, column| rows.iter().map(|row| row.number(column)).sum::<f64>();
    assert_near(sum(draws, "gpu_ms"), sum(run.report.rows("programs.csv"), "once_ms"), 1e-4);
}

#[test]
fn each_operation_class_has_its_row() {
    let rows = profile("operations").report.rows("programs.csv");
    assert_eq!(rows.len(), 15);
    for row in rows {
        assert!(
            row.text("program").starts_with("op-") && row.text("kind") == "operation" && row.text("calls") == "1",
            "{row:?}"
        );
    }
}

#[test]
fn a_refused_use_program_moves_no_time() {
    assert_counts("refused_binds", &[("buffer upload", 1), ("fixed function", 10), ("kept", 30), ("other", 10)]);
}

#[test]
fn ids_follow_content_and_not_names() {
    assert_counts("relinking", &[("first", 3), ("second", 6)]);
    // Saved reports hold ids, so this one may never change.
    assert_eq!(profile("relinking").report.program("first").text("program"), "p-60ce34650af5");
}

#[test]
fn a_pipeline_is_the_programs_in_its_stages() {
    assert_counts("pipelines", &[("blue", 20), ("red", 10), ("whole", 10)]);
}

#[test]
fn arb_shader_objects_and_assembly_programs_are_told_apart() {
    assert_counts(
        "old_shaders",
        &[("assembly, 0.5", 10), ("assembly, 1.0", 20), ("fixed function", 10), ("object", 10)],
    );
    let run = profile("old_shaders");
    let file = run.report.folder.join(run.report.program("assembly, 0.5").text("shaders"));
    assert_contains(&std::fs::read_to_string(file).unwrap(), "MOV result.color");
}

#[test]
fn spirv_specialisations_are_separate_programs() {
    let folder = tempfile::tempdir().unwrap();
    let fragment =
        "layout(constant_id = 0) const int n = 0; layout(location = 0) out vec4 c; void main() { c = vec4(n); }";
    for (name, body) in [("s.vert", "void main() { gl_Position = vec4(0); }"), ("s.frag", fragment)] {
        std::fs::write(folder.path().join(name), format!("#version 450\n{body}")).unwrap();
        succeed(Command::new("glslangValidator").args(["-G", name]).current_dir(&folder));
    }
    let run = scenario(Llvmpipe, &[], "attribution", "spirv").with(|fips| fips.current_dir(&folder)).finish();
    let mut counts: Vec<_> = calls(&run).iter().map(|row| row.1).collect();
    counts.sort_unstable();
    assert_eq!(counts, [1, 2]);
    let saved = run.report.folder.join(run.report.rows("programs.csv")[0].text("shaders").split(' ').next().unwrap());
    assert_eq!(std::fs::read(saved).unwrap(), std::fs::read(folder.path().join("vert.spv")).unwrap());
}

#[test]
fn an_unknown_program_binary_has_a_stable_id_and_a_label_from_its_uniforms() {
    let folder = tempfile::tempdir().unwrap();
    // With another cache, fips does not know which source the binary came from.
    let run = |cache: &str| {
        let run = scenario(Llvmpipe, &[], "attribution", "binary");
        let caches = [("MESA_SHADER_CACHE_DIR", "mesa"), ("XDG_CACHE_HOME", cache)];
        run.with(|fips| fips.current_dir(&folder).envs(caches.map(|(name, own)| (name, folder.path().join(own)))))
            .finish()
    };
    let (built, loaded, again) = (run("first"), run("second"), run("second"));
    assert_calls(&built, &[("cached", 3)]);
    assert_calls(&loaded, &[("sunDirection", 3)]);
    assert_eq!(
        loaded.report.program("sunDirection").text("program"),
        again.report.program("sunDirection").text("program")
    );
}

#[test]
fn a_display_list_is_charged_when_it_is_called() {
    assert_counts("display_lists", &[("display list", 50), ("fixed function", 50), ("last", 50), ("listed", 100)]);
}

#[test]
fn sources_and_compile_time_are_recorded() {
    let run = profile("relinking");
    let program = run.report.program("second");
    assert!(program.number("compile_ms") > 0.0);
    let files: Vec<&str> = program.text("shaders").split(' ').collect();
    assert_eq!(files, ["vertex", "fragment"].map(|stage| format!("shaders/{}.{stage}.glsl", program.text("program"))));
    assert_contains(&std::fs::read_to_string(run.report.folder.join(files[1])).unwrap(), "colour = work(seed)");
}

#[test]
fn a_label_stays_text_in_csv_and_in_the_terminal() {
    let run = profile("labels");
    assert_calls(&run, &[("'=cmd|'/c calc'!A1,\"b\"\n\u{1b}[31m", 1), ("late", 2), (&"x".repeat(250), 1)]);
    assert!(!run.stderr().contains('\u{1b}'));
    assert_contains(&run.stderr(), " =cmd|'/c calc'");
}

#[test]
fn a_run_with_no_present_is_one_frame() {
    for driver in [Llvmpipe, Zink] {
        let run = scenario(driver, &[], "attribution", "compute_only").finish();
        assert_all_measured(&run, 1);
        let program = run.report.program("compute");
        assert_eq!((program.text("kind"), program.text("calls")), ("compute", "4"));
        assert!(program.number("gpu_ms_per_frame") > 0.0);
    }
}

#[test]
fn contexts_keep_their_own_names_frames_and_totals() {
    for driver in [Llvmpipe, Zink] {
        let run = scenario(driver, &["--frame-end=present"], "attribution", "two_contexts").finish();
        assert_calls(&run, &[("a", 10), ("b", 20)]);
        assert_all_measured(&run, 20);
        assert!(run.report.rows("frames.csv").iter().all(|row| row.text("context") == row.text("calls")));
    }
}

#[test]
fn threads_present_at_once() {
    for (driver, clock) in [(Llvmpipe, "--clock=auto"), (Softpipe, "--clock=timestamp")] {
        let run = scenario(driver, &[clock, "--frame-end=present"], "attribution", "threads").finish();
        assert_calls(&run, &[("t0", 50), ("t1", 50), ("t2", 50), ("t3", 50)]);
        assert_all_measured(&run, 200);
    }
}

#[test]
fn work_of_a_context_that_never_presents_is_in_the_frames_of_one_that_does() {
    let run = profile("helper_context");
    assert_all_measured(&run, 40);
    assert!(run.report.rows("frames.csv").iter().all(|row| row.text("calls") == "2"));
    assert!(run.report.program("offscreen").number("gpu_ms_per_frame") > 0.0);
}

#[test]
fn the_last_frames_of_a_destroyed_context_are_collected() {
    for driver in [Llvmpipe, Zink] {
        let run = scenario(driver, &[], "attribution", "recreated_contexts").finish();
        assert_calls(&run, &[("again", 15), ("clear", 5)]);
        assert_all_measured(&run, 15);
        // It comes only in each context's first frame.
        let clear = run.report.program("clear");
        assert!(clear.number("calls_per_frame") == 0.0 && clear.number("once_ms") > 0.0, "{clear:?}");
    }
}

#[test]
fn a_scope_takes_the_time_of_its_programs_and_passes_are_named_for_their_targets() {
    for driver in [Llvmpipe, Zink] {
        let run = scenario(driver, &["--skip=1"], "attribution", "scopes").finish();
        let scopes = run.report.rows("scopes.csv");
        let shape: Vec<_> =
            scopes.iter().map(|row| [row.text("path"), row.text("depth"), row.text("calls")].join(" ")).collect();
        assert_eq!(shape, ["world 0 57", "world/opaque 1 19", "world/water 1 38", "window 0 19", "depth 128x32 0 19"]);
        let time = |label| run.report.program(label).number("gpu_ms_per_frame");
        assert_near(scopes[0].number("gpu_ms_per_frame"), time("opaque") + time("water"), 1e-5);
        assert_eq!(scopes[0].number("self_ms_per_frame"), 0.0);
        assert!(scopes[2].number("start_offset_ms") >= time("opaque") * 0.99);
    }
}

#[test]
fn unbalanced_groups_and_changing_names_do_no_harm() {
    let run = scenario(Llvmpipe, &["--every=50"], "attribution", "careless_scopes").finish();
    let scopes = run.report.rows("scopes.csv");
    assert!(scopes.len() < 100 && scopes.iter().all(|row| row.text("depth") == "0"));
    assert_eq!(scopes.iter().map(|row| row.number("calls")).sum::<f64>(), 6000.0);
}
