//! `fips compare` and the regression scripts, on runs of `scene.c`. Those whose times matter are replayed.
//!
//! `scripts/gate-trials` measures how often the gate is right.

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

use fips_tests::{Driver, Report, Run, compile, fips, fips_path, root, run, stderr, stdout, succeed};
use serde_json::Value;

/// A quarter more of the water's loop.
const SLOW_WATER: &str = "water=125";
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

fn profile_with(name: &str, options: &[&str], settings: &[&str]) -> PathBuf {
    let run = Run::on(Driver::Llvmpipe, &["--every=1", "--clock=cpu"]);
    let run = run.with(|fips| fips.args(options).arg(&*SCENE).args(SMALL).args(settings));
    let (run, folder) = (run.replay(&format!("scene-{}", name.replace('=', "-"))), FOLDER.join(name));
    succeed(Command::new("cp").arg("-rT").args([&run.report.folder, &folder]));
    folder
}

/// Kept to the last of the cores that the test may use.
fn profile_on_one_core(name: &str, settings: &[&str]) -> PathBuf {
    let pin = r#"exec taskset -c "$(taskset -cp $$ | sed 's/.*[ ,-]//')" "$@""#;
    profile_with(name, &["--stages=off", "sh", "-c", pin, "-"], settings)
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
