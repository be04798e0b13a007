//! `fips compare` and the regression scripts, on real runs of `scene.c`.
//!
//! The planted changes are large, and most are timed by the CPU clock, so that these hold on a busy machine.
//! `scripts/gate-trials` measures the small ones.

mod bisect;
mod cpu_clock;
mod files;
mod history;
mod hostile;
mod methods;
mod regress;
mod saved_runs;
mod whole_run;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use fips_tests::{Report, compile, fips, fips_path, root, run, stderr, stdout, succeed, typical};
use serde_json::Value;

/// Four times the water's loop.
const SLOW_WATER: &str = "water=400";
/// Draws this short are seldom interrupted, however busy the machine is.
const SMALL: [&str; 2] = ["frames=80", "size=24"];

/// Made anew by each test process, and kept for a look after a failure.
static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = tempfile::Builder::new().prefix("compare-").tempdir_in(env!("CARGO_TARGET_TMPDIR"));
    folder.unwrap().keep()
});

static SCENE: LazyLock<String> =
    LazyLock::new(|| compile("compare/scene.c", &["-lEGL", "-lGLESv2", "-lpthread"]).to_str().unwrap().to_owned());

static BASE: LazyLock<PathBuf> = LazyLock::new(|| profile("base", &[]));
static SLOW: LazyLock<PathBuf> = LazyLock::new(|| profile("slow", &[SLOW_WATER]));

fn profile(name: &str, settings: &[&str]) -> PathBuf {
    profile_with(name, &[], settings)
}

/// The typical one of five runs.
fn profile_with(name: &str, options: &[&str], settings: &[&str]) -> PathBuf {
    let trials = tempfile::tempdir_in(&*FOLDER).unwrap();
    let runs = [1, 2, 3, 4, 5].map(|trial| {
        let (folder, mut command) = (trials.path().join(trial.to_string()), fips());
        command.args(["run", "-q", "--every=1", "--clock=cpu", "-o"]).arg(&folder).args(options);
        succeed(command.arg(&*SCENE).args(SMALL).args(settings));
        Report::open(&folder)
    });
    // Each program is held to its own median, since a small one is lost in the sum.
    let labels = runs[0].rows("programs.csv");
    let times = |run: &Report| labels.iter().map(|row| run.program(row.text("label")).number("p50_ms").ln()).collect();
    let folder = FOLDER.join(name);
    std::fs::rename(typical(runs, times).folder, &folder).unwrap();
    folder
}

/// One run, kept to the last of the cores that the test may use.
fn profile_on_one_core(name: &str, settings: &[&str]) -> PathBuf {
    let (folder, mut command) = (FOLDER.join(name), fips());
    command.args(["-q", "--clock=cpu", "--every=1", "--stages=off", "--force", "-o"]).arg(&folder);
    command.args(["sh", "-c", r#"exec taskset -c "$(taskset -cp $$ | sed 's/.*[ ,-]//')" "$@""#, "-"]);
    succeed(command.arg(&*SCENE).args(SMALL).args(settings));
    folder
}

fn compare(base: &Path, new: &Path, options: &[&str]) -> Output {
    run(fips().arg("compare").args([base, new]).args(options))
}

fn script(name: &str) -> Command {
    let mut script = Command::new(root().join("scripts").join(name));
    script.env("FIPS_BIN", fips_path());
    script
}

/// Returns the stdout.
#[track_caller]
fn exits(status: i32, output: &Output) -> String {
    assert_eq!(output.status.code(), Some(status), "{}{}", stdout(output), stderr(output));
    stdout(output)
}

#[track_caller]
fn assert_refused(output: &Output, cause: &str) {
    assert_eq!(exits(2, output), "");
    assert!(stderr(output).contains(cause), "{}", stderr(output));
}

#[track_caller]
fn json(status: i32, output: &Output) -> Value {
    serde_json::from_str(&exits(status, output)).unwrap()
}

/// The rows of the programs that regressed.
fn regressions(result: &Value) -> Vec<&Value> {
    let rows = result["rows"].as_array().unwrap().iter();
    rows.filter(|row| row["subject"] == "program" && row["verdict"] == "regression").collect()
}

#[track_caller]
fn assert_blames(result: &Value, label: &str) {
    let labels: Vec<_> = regressions(result).iter().map(|row| &row["label"]).collect();
    assert_eq!(labels, [label], "{result:#}");
}
