//! `--tracy`, as a viewer and the game see it.

mod capture;
mod isolation;
mod peers;
mod viewer;

use std::io::{BufRead, BufReader, Write};
use std::net::SocketAddr;
use std::process::{ChildStderr, Stdio};

use fips_tests::{Background, Driver, Report, Run, compile, wait_until};

/// A run that plays its game when told to, and lasts until told to end, so that no test races with it.
struct Linked {
    fips: Background,
    stderr: BufReader<ChildStderr>,
    address: SocketAddr,
    run: Run,
}

fn linked_run(options: &[&str]) -> Run {
    Run::on(Driver::Llvmpipe, &[&["--tracy", "--tracy-port=0", "--quiet"], options].concat())
}

impl Linked {
    fn start(mut run: Run, scenario: &str) -> Self {
        run.command.args(["sh", "-c", r#"while read -r _; do "$0" "$1" || exit; done"#]);
        run.command.arg(compile("tracy/game.c", &["-lEGL", "-lGL"])).arg(scenario);
        let mut fips = Background(run.command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
        let (mut stderr, mut line) = (BufReader::new(fips.0.stderr.take().unwrap()), String::new());
        stderr.read_line(&mut line).unwrap();
        let address = line.split_whitespace().last().and_then(|word| word.parse().ok()).expect(&line);
        Self { fips, stderr, address, run }
    }

    fn play(&mut self) {
        self.fips.0.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
    }

    /// Lets the run end. Returns the report, and what fips printed.
    fn finish(&mut self, status: i32) -> (Report, String) {
        self.fips.0.stdin = None;
        wait_until("fips ends", || self.fips.0.try_wait().unwrap().is_some());
        let printed = std::io::read_to_string(&mut self.stderr).unwrap();
        assert_eq!(self.fips.0.wait().unwrap().code(), Some(status), "{printed}");
        (Report::open(&self.run.folder()), printed)
    }
}
