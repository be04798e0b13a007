//! `scripts/regress`.

use std::fs;

use crate::*;

fn scene(settings: &str) -> String {
    format!("'{}' {} {settings}", *SCENE, SMALL.join(" "))
}

fn regress(arguments: &[&str]) -> Output {
    run(script("regress").current_dir(&*FOLDER).args(arguments))
}

#[test]
fn two_commands_take_turns_until_the_slower_shader_is_found() {
    let logged = |name: &str, settings: &str| format!("echo noise; printf {name} >>order; exec {}", scene(settings));
    let output = regress(&["-o", "kept", "--format=json", &logged("b", ""), &logged("n", "water=200")]);
    let result = json(1, &output);
    assert_blames(&result, "water");
    assert!(fs::read_to_string(FOLDER.join("order")).unwrap().starts_with("bnnbbn"));

    let again = compare(&FOLDER.join("kept/base"), &FOLDER.join("kept/new"), &["--format=json"]);
    assert_eq!(json(1, &again)["new"], result["new"]);
    assert_refused(&regress(&["-o", "kept", "true", "true"]), "kept is not empty");
}

#[test]
fn a_command_is_compared_with_a_saved_baseline() {
    exits(0, &regress(&["--save", "baseline", "--min-runs=5", &scene("")]));
    let against = |settings| {
        regress(&["--format=json", "--metric=work", "--min-runs=2", "--max-runs=5", "baseline", &scene(settings)])
    };
    assert_eq!(json(0, &against(""))["base"]["runs"], 5);
    assert_blames(&json(1, &against("water_draws=3")), "water");
}

#[test]
fn a_limit_ends_the_runs_and_the_result_says_so() {
    let options =
        ["--format=json", "--threshold=0", "--floor=0", "--confidence=99.99", "--min-runs=1", "--time-limit=0"];
    let output = regress(&[&options[..], &[&scene(""), &scene("")]].concat());
    let result = json(0, &output);
    assert_eq!(result["new"]["runs"], 1);
    assert!(result["notes"].to_string().contains("the limit was reached"), "{result:#}");
}

#[test]
fn a_game_that_fails_or_draws_nothing_is_no_pass() {
    let failed = regress(&["echo out of memory; exit 3", "true"]);
    assert_refused(&failed, "failed (exit status: 3)");
    assert!(stderr(&failed).contains("| out of memory"));
    assert_refused(&regress(&["true", "true"]), "`true` drew no frames");
}

#[test]
fn vsync_is_off_unless_the_user_has_set_it() {
    let mut command = script("regress");
    command.env_remove("vblank_mode").env("__GL_SYNC_TO_VBLANK", "1").current_dir(&*FOLDER);
    let output = run(command.args(["echo mesa=$vblank_mode nvidia=$__GL_SYNC_TO_VBLANK; exit 3", "true"]));
    assert!(stderr(&output).contains("| mesa=0 nvidia=1"), "{}", stderr(&output));
}
