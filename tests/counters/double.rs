//! Sets up the driver double. `double/double.h` says what it does.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;
use std::process::Command;

use fips_tests::{Driver, Finished, Run, compile, fips, root, succeed};

use crate::scene::{Draw, FRAME, NOTHING_SEEN, PLAIN_FRAME, game, seen};

/// A draw's counter values, by name.
pub type Script = Vec<(String, f64)>;

pub struct Double {
    folder: tempfile::TempDir,
    pub settings: Vec<(&'static str, PathBuf)>,
}

/// `gpu` is the file that stands for the GPU.
fn library(gpu: &str) -> PathBuf {
    let path = |name| root().join("tests/counters/double").join(name).display().to_string();
    let others = ["script.c", gpu, "monitors.c", "double.h"].map(path);
    let hash =
        BuildHasherDefault::<DefaultHasher>::new().hash_one(others.each_ref().map(|path| std::fs::read(path).unwrap()));
    // A change in any file changes the flags, and so builds it again.
    let version = format!("-DVERSION={hash}");
    let flags =
        ["-shared", "-fPIC", "-Wl,-Bsymbolic,-soname,libEGL.so.1", &version, &others[0], &others[1], &others[2]];
    compile("counters/double/context.c", &flags)
}

impl Double {
    /// `catalogue` may be empty, for a driver with no counters.
    pub fn new(catalogue: &str, renderer: &str, script: impl Fn(&Draw) -> Script) -> Self {
        let line = |draw: &Draw| {
            let values: String = script(draw).iter().map(|(name, value)| format!("\t{name}={value}")).collect();
            format!("{}{values}\n", draw.nanos)
        };
        Self::with_gpu("clock.c", catalogue, renderer, &FRAME.iter().map(line).collect::<String>())
    }

    pub fn with_gpu(gpu: &str, catalogue: &str, renderer: &str, draws: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("draws"), draws).unwrap();
        std::os::unix::fs::symlink(library(gpu), folder.path().join("libEGL.so.1")).unwrap();
        let settings = vec![
            ("LD_LIBRARY_PATH", folder.path().to_owned()),
            ("DOUBLE_DRAWS", folder.path().join("draws")),
            ("DOUBLE_RENDERER", renderer.into()),
            ("DOUBLE_CATALOGUE", root().join(format!("tests/counters/catalogues/{catalogue}.tsv"))),
        ];
        Self { folder, settings }
    }

    pub fn with(mut self, name: &'static str, value: &str) -> Self {
        self.settings.push((name, value.into()));
        self
    }

    /// Returns its path.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        let path = self.folder.path().join(name);
        std::fs::write(&path, contents).unwrap();
        path.display().to_string()
    }

    pub fn fips(&self) -> Command {
        let mut command = fips();
        command.envs(self.settings.clone());
        command
    }

    /// Times every frame, unless told otherwise. The game must see just what it sees without fips.
    #[track_caller]
    pub fn play(&self, options: &[&str], game: &[PathBuf]) -> Finished {
        let every = (!options.iter().any(|option| option.starts_with("--every"))).then_some("--every=1");
        let run = Run::on(Driver::Llvmpipe, options);
        let finished = run.with(|fips| fips.args(every).args(game).envs(self.settings.clone())).finish();
        if game[1].as_os_str() == "plain" {
            assert_eq!(seen(&finished.stdout()), NOTHING_SEEN);
        } else {
            let alone = succeed(Command::new(&game[0]).args(&game[1..]).envs(self.settings.clone()));
            assert_eq!(seen(&finished.stdout()), seen(&alone));
        }
        finished
    }

    #[track_caller]
    pub fn play_plain(&self, options: &[&str], frames: u32) -> Finished {
        self.play(options, &game("plain", frames, PLAIN_FRAME))
    }
}

/// One of the counts that the double prints at exit.
#[track_caller]
pub fn count(finished: &Finished, name: &str) -> u64 {
    count_in(&finished.stdout(), name)
}

#[track_caller]
pub fn count_in(stdout: &str, name: &str) -> u64 {
    stdout.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok()).unwrap_or_else(|| panic!("{stdout}"))
}
