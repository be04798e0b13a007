//! Runs the games in `games/` under fips.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use fips_tests::{Report, assert_near, fips, root, stdout, succeed, target};
use tempfile::TempDir;

/// The double's clock is exact, so this allows only for rounding to nanoseconds.
pub const EXACT: f64 = 1e-5;
pub const HUD: &str = "hud_vs + hud_fs";

/// Runs a build script, which does nothing if its outputs are up to date.
pub fn build_with(script: &str, options: &[&str], folder: &str) -> PathBuf {
    let (mut command, folder) = (Command::new(root().join("scripts").join(script)), target().join(folder));
    // These describe the test's own package, and would make cargo rebuild others.
    let own = std::env::vars().filter(|(name, _)| name.starts_with("CARGO_PKG") || name.starts_with("CARGO_MANIFEST"));
    own.for_each(|(name, _)| _ = command.env_remove(name));
    succeed(command.args(options).arg(&folder));
    folder
}

pub fn double() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| build_with("build-metal-double", &[], "metal-double"));
    &FOLDER
}

/// The launcher as it is on macOS, with the double for Metal.
pub fn mac_fips(traits: &str) -> Command {
    let mut command = Command::new(double().join("fips"));
    command.env("METAL_DOUBLE", traits);
    command
}

pub struct Played {
    report: Report,
    pub stdout: String,
    _folder: TempDir,
}

impl Deref for Played {
    type Target = Report;
    fn deref(&self) -> &Report {
        &self.report
    }
}

/// Times every frame, and checks that the game prints what it does without fips.
#[track_caller]
pub fn play(traits: &str, game: &str, frames: u32) -> Played {
    let played = play_with(linux_fips(traits), &["--every=1"], game, frames);
    let mut alone = Command::new(double().join("game"));
    assert_eq!(
        played.stdout,
        succeed(with_gl_driver(&mut alone).args([game, &frames.to_string()]).env("METAL_DOUBLE", traits))
    );
    played
}

/// The launcher that Linux users get, injecting the Metal back end.
pub fn linux_fips(traits: &str) -> Command {
    let mut command = fips();
    command.env("FIPS_SHIM", double().join("shim.so")).env("METAL_DOUBLE", traits);
    command
}

#[track_caller]
pub fn play_with(mut launcher: Command, options: &[&str], game: &str, frames: u32) -> Played {
    with_gl_driver(&mut launcher).args(options);
    profile(launcher, &[double().join("game").to_str().unwrap(), game, &frames.to_string()])
}

#[track_caller]
pub fn profile(mut launcher: Command, rest: &[&str]) -> Played {
    let folder = TempDir::new().unwrap();
    let output = fips_tests::run(launcher.arg("-o").arg(folder.path()).args(rest));
    assert!(output.status.success(), "{}\n{}", output.status, fips_tests::stderr(&output));
    let report = Report::open(folder.path());
    assert!(!report.warnings().contains("fault in fips"), "{}", report.warnings());
    Played { report, stdout: stdout(&output), _folder: folder }
}

fn with_gl_driver(command: &mut Command) -> &mut Command {
    command.env("GL_DRIVER", double().join("AppleMetalOpenGLRenderer.so"))
}

impl Played {
    /// These are all the programs, with their calls and milliseconds per frame.
    #[track_caller]
    pub fn has_programs(&self, source: &str, expected: &[(&str, u64, f64)]) {
        expected.iter().for_each(|&(name, calls, ms)| self.has_program(name, calls, ms, source));
        assert_eq!(self.rows("programs.csv").len(), expected.len(), "{:#?}", self.rows("programs.csv"));
    }

    #[track_caller]
    pub fn has_program(&self, name: &str, calls: u64, ms: f64, source: &str) {
        let row = self.program(name);
        assert_eq!((row.number("calls") as u64, row.text("source")), (calls * self.count("frames"), source), "{name}");
        assert_near(row.number("gpu_ms_per_frame"), ms, EXACT);
    }

    #[track_caller]
    pub fn has_stage(&self, name: &str, stage: &str, ms: f64, source: &str) {
        assert_near(self.stage(name, stage).number("gpu_ms_per_frame"), ms, EXACT);
        assert_eq!(self.stage(name, stage).text("source"), source);
    }

    /// There are this many frames, and each of them has these figures.
    #[track_caller]
    pub fn has_frames(&self, count: usize, calls: u32, busy_ms: f64, span_ms: f64) {
        let frames = self.rows("frames.csv");
        assert_eq!(frames.len(), count);
        for frame in frames {
            assert_eq!(frame.number("calls"), f64::from(calls), "{frame:?}");
            assert_near(frame.number("gpu_busy_ms"), busy_ms, EXACT);
            assert_near(frame.number("gpu_span_ms"), span_ms, EXACT);
        }
    }

    #[track_caller]
    pub fn has_standard_programs(&self) {
        self.has_programs("timestamp", &[("sky", 1, 2.1), ("shadow", 2, 1.4), ("blur", 1, 1.0), (HUD, 3, 0.6)]);
    }

    /// Beside its programs' 5.1 ms, the standard frame's span has two leads, four gaps after passes and three inside them.
    #[track_caller]
    pub fn is_standard_on_apple(&self, frames: usize) {
        self.has_standard_programs();
        self.has_frames(frames, 7, 5.1, 5.195);
        assert_eq!((self.count("lost_samples"), self.warnings()), (0, String::new()));
    }
}
