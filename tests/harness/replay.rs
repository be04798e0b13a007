//! Runs whose times matter are replayed from saved captures, so that no load on the machine can change a result.
//!
//! A capture is saved as `tests/fixtures/captures/NAME.fips`, with the program's output beside it. With `FIPS_RECORD` set, one
//! that is missing is recorded. With `FIPS_LIVE` set, the program is run instead, as `scripts/live-tests` does.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Finished, Report, Run, fips, root, succeed};

pub fn is_live() -> bool {
    std::env::var_os("FIPS_LIVE").is_some()
}

fn saved(name: &str, ending: &str) -> PathBuf {
    root().join("tests/fixtures/captures").join(format!("{}.{ending}", name.to_lowercase()))
}

fn is_to_record(path: &Path) -> bool {
    let is_wanted = std::env::var_os("FIPS_RECORD").is_some();
    assert!(path.exists() || is_wanted, "{} is missing; run this test once with FIPS_RECORD=1", path.display());
    !path.exists()
}

/// What a program said of its own times.
pub fn replay_output(name: &str, measure: impl FnOnce() -> String) -> String {
    let path = saved(name, "txt");
    if is_live() {
        return measure();
    } else if is_to_record(&path) {
        std::fs::write(&path, measure()).unwrap();
    }
    std::fs::read_to_string(path).unwrap()
}

impl Run {
    /// As [`Self::finish`]. The summary is in `stderr`, as after a run.
    #[track_caller]
    pub fn replay(self, name: &str) -> Finished {
        let [capture, said] = ["fips", "txt"].map(|ending| saved(name, ending));
        if is_live() {
            return self.finish();
        } else if is_to_record(&capture) {
            let run = self.with_short_paths().finish();
            std::fs::copy(run.report.folder.join("capture.fips"), &capture).unwrap();
            if !run.output.stdout.is_empty() {
                std::fs::write(&said, &run.output.stdout).unwrap();
            }
        }
        let mut again = Self { command: fips(), scratch: tempfile::tempdir().unwrap() };
        again.command.arg("report").arg(capture).arg("-o").arg(again.scratch.path().join("report"));
        let mut run = again.finish();
        run.output.stderr = std::mem::replace(&mut run.output.stdout, std::fs::read(said).unwrap_or_default());
        run
    }

    /// A capture holds its command, which is not to name the folders of the machine that recorded it.
    fn with_short_paths(self) -> Self {
        let mut command = Command::new(self.command.get_program());
        for (name, value) in self.command.get_envs() {
            value.into_iter().for_each(|value| _ = command.env(name, value));
        }
        let folder = self.command.get_current_dir().unwrap_or(self.scratch.path());
        for word in self.command.get_args().map(Path::new) {
            match word.file_name().filter(|_| word.is_absolute() && word.is_file()) {
                Some(name) => {
                    succeed(Command::new("ln").arg("-sf").arg(word).arg(folder));
                    command.arg(Path::new(".").join(name))
                }
                None => command.arg(word),
            };
        }
        command.current_dir(folder);
        Self { command, ..self }
    }
}

impl Report {
    /// Makes the report again from its capture alone, and holds every file to the first.
    #[track_caller]
    pub fn assert_remade_exactly(&self) {
        let scratch = tempfile::tempdir().unwrap();
        let [capture, again] = ["alone.fips", "again"].map(|name| scratch.path().join(name));
        std::fs::copy(self.folder.join("capture.fips"), &capture).unwrap();
        succeed(fips().arg("report").arg(capture).arg("-o").arg(&again));
        assert!(again.join("report.html").exists() && !self.rows("programs.csv").is_empty());
        succeed(Command::new("diff").arg("-r").args([&self.folder, &again]));
    }
}
