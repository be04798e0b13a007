//! Runs `fips explain` on the scenes of `scene.c`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use fips_tests::Driver::Llvmpipe;
use fips_tests::{Background, Finished, Row, Run, compile, median, on_cpu_clock, root, succeed, wait_until};
use serde_json::Value;

pub fn water() -> PathBuf {
    root().join("tests/explain/water/water.frag")
}

pub fn game() -> PathBuf {
    compile("explain/scene.c", &["-lEGL", "-lGL"])
}

pub fn explain(options: &[&str], scene: &str) -> Run {
    Run::of("explain", Llvmpipe, options).with(|fips| fips.arg(game()).arg(scene).env("WATER", water()))
}

/// The row of `experiments.csv` of this name, for the program with this label.
#[track_caller]
pub fn experiment(run: &Finished, label: &str, name: &str) -> Row {
    let found = run
        .report
        .rows("experiments.csv")
        .into_iter()
        .find(|row| [row.text("label"), row.text("experiment")] == [label, name]);
    found.unwrap_or_else(|| panic!("{label} has no experiment {name}:\n{}", run.stderr()))
}

/// A copy of the water's shader, with one piece of text replaced.
pub fn edited(folder: &Path, old: &str, new: &str) -> PathBuf {
    let (text, path) = (std::fs::read_to_string(water()).unwrap(), folder.join("edited.frag"));
    assert!(text.contains(old));
    std::fs::write(&path, text.replace(old, new)).unwrap();
    path
}

/// The percentage of the water's CPU time that a file saves, with no fips, as the median of five runs. The variable turns
/// the CPU's clock on.
pub fn true_saving(file: &Path) -> f64 {
    let mut command = Command::new(game());
    on_cpu_clock(Llvmpipe.select(&mut command)).envs([("FRAMES", "15"), ("FIPS_SESSION", "none")]);
    command.env("WATER", water()).env("EDITED", file).arg("saving");
    100.0 * median((0..5).map(|_| median(succeed(&mut command).lines().map(|part| part.parse().unwrap()))))
}

/// The whole lines of a report's `tries.jsonl`.
pub fn tries(report: &Path) -> Vec<Value> {
    let text = std::fs::read_to_string(report.join("tries.jsonl")).unwrap_or_default();
    text.split_inclusive('\n').filter(|line| line.ends_with('\n')).map(|line| line.parse().unwrap()).collect()
}

/// `fips explain --watch`, on a copy of a folder of shaders.
pub struct Watch {
    pub fips: Background,
    pub shaders: tempfile::TempDir,
    pub report: PathBuf,
    originals: PathBuf,
    log: PathBuf,
    answered: usize,
    _run: Run,
}

impl Watch {
    /// Returns when it is ready.
    pub fn start(folder: &str, scene: &str, prepare: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        let (originals, shaders) = (root().join("tests/explain").join(folder), tempfile::tempdir().unwrap());
        for file in originals.read_dir().unwrap().map(Result::unwrap) {
            std::fs::copy(file.path(), shaders.path().join(file.file_name())).unwrap();
        }
        let mut run = explain(&["--watch", "--source", shaders.path().to_str().unwrap()], scene).with(prepare);
        let (report, log) = (run.folder(), run.folder().with_file_name("log"));
        run.command.env("SHADERS", shaders.path()).stdout(Stdio::null()).stderr(std::fs::File::create(&log).unwrap());
        let fips = Background(run.command.spawn().unwrap());
        let watch = Self { fips, shaders, report, originals, log, answered: 0, _run: run };
        wait_until("it watches", || watch.log().contains("watching"));
        watch
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    /// Saves the file that the game loaded with one change, by renaming, and waits for that many answers.
    pub fn save(&mut self, name: &str, [old, new]: [&str; 2], answers: usize) -> Vec<Value> {
        let text = std::fs::read_to_string(self.originals.join(name)).unwrap();
        assert!(text.contains(old));
        let draft = self.shaders.path().join(".draft");
        std::fs::write(&draft, text.replace(old, new)).unwrap();
        std::fs::rename(draft, self.shaders.path().join(name)).unwrap();
        self.answered += answers;
        wait_until("the save is answered", || tries(&self.report).len() >= self.answered);
        let lines = tries(&self.report).split_off(self.answered - answers);
        assert!(lines.len() == answers && lines.iter().all(|line| line["file"].as_str().unwrap().ends_with(name)));
        lines
    }
}
