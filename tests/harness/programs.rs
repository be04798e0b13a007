//! The C programs that tests profile, and the drivers and displays that they run on.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::LazyLock;

use crate::{Report, fips, root, run, stderr, stdout, succeed, target};

/// Builds a file under `tests/`, unless it is up to date. `flags` follow the source.
pub fn compile(source: &str, flags: &[&str]) -> PathBuf {
    let (source, header) = (root().join("tests").join(source), root().join("tests/programs/common.h"));
    let beside = source.parent().unwrap().read_dir().unwrap().map(|entry| entry.unwrap().path());
    let headers = beside.filter(|path| path.extension().is_some_and(|extension| extension == "h"));
    let read = |path: PathBuf| std::fs::read(&path).unwrap_or_else(|e| panic!("{}: {e}", path.display()));
    let inputs: BTreeSet<Vec<u8>> = headers.chain([source.clone(), header.clone()]).map(read).collect();
    let hash = std::hash::BuildHasher::hash_one(
        &std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::new(),
        (inputs, flags),
    );
    let folder = target().join(format!("test-programs/{hash:016x}"));
    let built = folder.join(source.file_stem().unwrap());
    if !built.exists() {
        std::fs::create_dir_all(&folder).unwrap();
        // Another test may be building or running the same program.
        let draft = tempfile::tempdir_in(&folder).unwrap();
        let mut cc = Command::new("cc");
        cc.args(["-O1", "-Wall", "-Werror", "-I"])
            .arg(header.parent().unwrap())
            .arg("-o")
            .arg(draft.path().join("out"));
        succeed(cc.arg(&source).args(flags));
        std::fs::rename(draft.path().join("out"), &built).unwrap();
    }
    built
}

/// A program of `tests/programs` that uses `common.h`.
pub fn program(name: &str) -> PathBuf {
    compile(&format!("programs/{name}.c"), &["-lEGL", "-lGL", "-pthread"])
}

/// Where Mesa 25 is unpacked.
pub fn mesa() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        succeed(Command::new(root().join("scripts/unpack-mesa")).env("CARGO_TARGET_DIR", target())).trim_end().into()
    });
    &FOLDER
}

pub fn mesa_libraries() -> PathBuf {
    mesa().join(format!("usr/lib/{}-linux-gnu", std::env::consts::ARCH))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Driver {
    Llvmpipe,
    Softpipe,
    /// Over lavapipe.
    Zink,
}

impl Driver {
    pub fn select(self, command: &mut Command) -> &mut Command {
        command
            .env("LIBGL_ALWAYS_SOFTWARE", "1")
            .env("GALLIUM_DRIVER", self.name())
            .env("XDG_RUNTIME_DIR", std::env::temp_dir())
    }

    /// The start of its renderer's name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Llvmpipe => "llvmpipe",
            Self::Softpipe => "softpipe",
            Self::Zink => "zink",
        }
    }
}

/// A `fips run` into a folder of its own. Add the options and the program to `command`.
pub struct Run {
    pub command: Command,
    pub scratch: tempfile::TempDir,
}

pub struct Finished {
    pub report: Report,
    pub output: Output,
    _scratch: tempfile::TempDir,
}

impl Run {
    pub fn on(driver: Driver, options: &[&str]) -> Self {
        Self::with_words(&[], driver, options)
    }

    /// For a command that takes the options of a run.
    pub fn of(subcommand: &str, driver: Driver, options: &[&str]) -> Self {
        Self::with_words(&[subcommand], driver, options)
    }

    fn with_words(words: &[&str], driver: Driver, options: &[&str]) -> Self {
        let (mut command, scratch) = (fips(), tempfile::tempdir().unwrap());
        command.args(words);
        driver.select(&mut command).arg("-o").arg(scratch.path().join("report")).args(options);
        Self { command, scratch }
    }

    pub fn with(mut self, change: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        change(&mut self.command);
        self
    }

    pub fn folder(&self) -> PathBuf {
        self.scratch.path().join("report")
    }

    /// Whatever its exit status. Under the driver's own clock, the figures of one context must agree with each other.
    #[track_caller]
    pub fn finish_anyhow(mut self) -> Finished {
        let output = run(&mut self.command);
        assert!(self.folder().exists(), "{:?} left no report:\n{}", self.command, stderr(&output));
        let report = Report::open(&self.folder());
        let is_other_clock = |word: &OsStr| word.as_encoded_bytes().starts_with(b"--clock") && word != "--clock=auto";
        if !self.command.get_args().any(is_other_clock) && report.is_of_one_real_context() {
            let is_replay = self.command.get_args().next().is_some_and(|word| word == "report");
            let found = report.contradictions(is_replay || crate::is_live());
            assert_eq!(found, [""; 0], "{:?}:\n{}", self.command, stderr(&output));
        }
        Finished { report, output, _scratch: self.scratch }
    }

    #[track_caller]
    pub fn finish(self) -> Finished {
        let (shown, finished) = (format!("{:?}", self.command), self.finish_anyhow());
        let status = finished.output.status;
        assert!(status.success(), "{shown}: {status}\n{}{}", finished.stdout(), finished.stderr());
        finished
    }
}

impl Finished {
    pub fn stdout(&self) -> String {
        stdout(&self.output)
    }

    pub fn stderr(&self) -> String {
        stderr(&self.output)
    }
}

/// A process that is ended, and waited for, when the test is over.
pub struct Background(pub Child);

impl Background {
    pub fn signal(&self, signal: i32) {
        // SAFETY: sending a signal touches no memory.
        unsafe { libc::kill(self.0.id() as i32, signal) };
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if matches!(self.0.try_wait(), Ok(None)) {
            self.signal(libc::SIGTERM);
            let _ = self.0.wait();
        }
    }
}

/// An X server with no screen.
pub struct Xvfb {
    /// For `DISPLAY`.
    pub display: String,
    _server: Background,
}

impl Xvfb {
    pub fn start() -> Self {
        let mut command = Command::new("Xvfb");
        command.args(["-displayfd", "1", "-screen", "0", "1024x768x24", "-nolisten", "tcp", "-noreset"]);
        let mut server =
            Background(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().expect("Xvfb is installed"));
        let number = BufReader::new(server.0.stdout.take().unwrap()).lines().next().expect("Xvfb starts").unwrap();
        Self { display: format!(":{number}"), _server: server }
    }
}

/// Polls until `is_so`, for up to a minute.
#[track_caller]
pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let start = std::time::Instant::now();
    while !is_so() {
        assert!(start.elapsed().as_secs() < 60, "gave up waiting until {what}");
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}

/// Has the program that `fips` runs keep time by a clock that load cannot move. See `programs/cpu_clock.c`.
pub fn on_cpu_clock(fips: &mut Command) -> &mut Command {
    fips.env("LD_PRELOAD", compile("programs/cpu_clock.c", &["-shared", "-fPIC"]))
}
