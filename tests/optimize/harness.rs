//! Runs `fips optimize` on `scene.c` with planted shaders, and the same scene without fips.

use std::path::Path;
use std::process::Command;

use fips_tests::Driver::Llvmpipe;
use fips_tests::{Finished, Row, Run, compile, on_cpu_clock, root, succeed};
use tempfile::TempDir;

/// Each file, and the kind of fix that is planted in it.
pub const PLANTED: [(&str, &str); 3] =
    [("exact.frag", "exact"), ("assumes.frag", "assumes"), ("approximate.frag", "approximate")];
/// It rains in the last of them.
const DEMO_FRAMES: &str = "300";

pub struct Scene {
    /// A copy of the shaders.
    pub folder: TempDir,
    files: Vec<String>,
}

impl Scene {
    pub fn new(files: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        succeed(Command::new("cp").arg("-r").arg(root().join("tests/optimize/shaders/.")).arg(folder.path()));
        Self { folder, files: files.iter().map(|file| file.to_string()).collect() }
    }

    fn add_to<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.arg(compile("optimize/scene.c", &["-lEGL", "-lGL"])).args(&self.files).current_dir(&self.folder)
    }

    pub fn optimize(&self, options: &[&str]) -> Finished {
        Run::of("optimize", Llvmpipe, options).with(|fips| self.add_to(on_cpu_clock(fips).arg("--source=."))).finish()
    }

    pub fn patched(&self, patch: &Path) -> Self {
        let new = Self::new(&Vec::from_iter(self.files.iter().map(|file| &**file)));
        succeed(Command::new("patch").args(["-p1", "--fuzz=0", "-i"]).arg(patch).current_dir(&new.folder));
        new
    }

    /// With no fips: a frame's CPU time, and the pixels of all frames. The variable turns the CPU's clock on.
    pub fn play(&self) -> (f64, Vec<u8>) {
        let (mut env, pixels) = (Command::new("env"), self.folder.path().join("pixels"));
        on_cpu_clock(Llvmpipe.select(&mut env)).envs([("FRAMES", DEMO_FRAMES), ("FIPS_SESSION", "none")]);
        let time = succeed(self.add_to(env.env("PIXELS", &pixels))).trim().parse().unwrap();
        (time, std::fs::read(pixels).unwrap())
    }
}

/// The rows of `fixes.csv` of that kind, for the programs of that file.
pub fn fixes(run: &Finished, file: &str, kind: &str) -> Vec<Row> {
    let rows = run.report.rows("fixes.csv").into_iter();
    rows.filter(|row| row.text("label").starts_with(file) && row.text("kind") == kind).collect()
}

/// In steps of 255.
pub fn largest_difference(a: &[u8], b: &[u8]) -> u8 {
    assert_eq!(a.len(), b.len());
    if a == b { 0 } else { a.iter().zip(b).map(|(a, b)| a.abs_diff(*b)).max().unwrap() }
}
