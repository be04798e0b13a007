//! Any game starts, ends and saves as it does without fips; and when it is not measured, fips says why.

mod crashes;
mod diagnoses;
mod ending;
mod libraries;
mod starting;

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{ChildStdout, Stdio};

use fips_tests::Driver::Llvmpipe;
use fips_tests::{Background, Finished, Report, Run, compile};

fn game() -> PathBuf {
    compile("process/game.c", &["-lEGL", "-lGL", "-pthread"])
}

/// The script finds the game as `$0`.
fn shell(options: &[&str], script: &str) -> Run {
    Run::on(Llvmpipe, options).with(|fips| fips.args(["--every=1", "sh", "-c", script]).arg(game()))
}

fn scenario(options: &[&str], name: &str) -> Run {
    Run::on(Llvmpipe, options).with(|fips| fips.arg("--every=1").arg(game()).arg(name))
}

/// The same run, with `wrapper` outside fips.
fn inside(wrapper: &[&str], run: Run) -> Run {
    let mut command = std::process::Command::new(wrapper[0]);
    command.args(&wrapper[1..]).arg(run.command.get_program()).args(run.command.get_args());
    command.envs(run.command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    Run { command, ..run }
}

/// A run whose game has printed its first line.
struct Playing {
    fips: Background,
    output: BufReader<ChildStdout>,
    run: Run,
}

struct Ended {
    status: Option<i32>,
    /// After the first line.
    stdout: String,
    stderr: String,
    warnings: String,
}

impl Playing {
    /// In a process group of its own, as a shell starts it.
    fn start(run: Run) -> Self {
        Self::start_as_it_is(run.with(|fips| fips.process_group(0)))
    }

    fn start_as_it_is(mut run: Run) -> Self {
        let mut fips = Background(run.command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
        let (mut output, mut line) = (BufReader::new(fips.0.stdout.take().unwrap()), String::new());
        output.read_line(&mut line).unwrap();
        assert_eq!(line, "running\n");
        Self { fips, output, run }
    }

    fn signal_group(&self, signal: i32) {
        // SAFETY: sending a signal touches no memory.
        unsafe { libc::kill(-(self.fips.0.id() as i32), signal) };
    }

    fn wait(mut self) -> Ended {
        let (mut stdout, mut stderr) = (String::new(), String::new());
        self.output.read_to_string(&mut stdout).unwrap();
        self.fips.0.stderr.take().unwrap().read_to_string(&mut stderr).unwrap();
        let status = self.fips.0.wait().unwrap().code();
        Ended { status, stdout, stderr, warnings: Report::open(&self.run.folder()).warnings() }
    }
}

#[track_caller]
fn assert_measured(run: &Finished, frames: u64) {
    let counts = ["frames", "measured_frames"].map(|field| run.report.count(field));
    assert_eq!(counts, [frames; 2], "{}", run.stderr());
    assert_eq!(run.report.program("drawn").number("calls"), frames as f64);
}

#[track_caller]
fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "no \"{part}\" in:\n{text}");
}

/// Runs cases that mostly sleep side by side.
fn at_once<T: Send>(cases: impl IntoIterator<Item = T>, check: impl Fn(T) + Sync) {
    std::thread::scope(|scope| cases.into_iter().for_each(|case| _ = scope.spawn(|| check(case))));
}
