//! Runs `fips explain` on the scenes of `scene.c`.

use std::path::{Path, PathBuf};
use std::process::Command;

use fips_tests::Driver::Llvmpipe;
use fips_tests::{Finished, Row, Run, compile, median, on_cpu_clock, root, succeed};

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
