//! Forks, wrappers, signals and the ways that a game ends.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use fips_tests::Driver::{Llvmpipe, Zink};
use fips_tests::{Background, Report, Run, program, succeed, wait_until};

use crate::{assert_all_measured, assert_calls, assert_contains, process, scenario};

/// The script finds the test program as `$0`.
pub fn shell(options: &[&str], script: &str) -> Run {
    Run::on(Llvmpipe, options).with(|fips| fips.args(["--every=1", "sh", "-c", script]).arg(program("process")))
}

/// Starts fips in a process group of its own, as a shell does, and waits for the game's first line.
pub fn start(run: &mut Run) -> Background {
    let mut fips =
        Background(run.command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    BufReader::new(fips.0.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    fips
}

pub fn is_running(pid: u64) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

pub fn game_pid(report: &Report) -> u64 {
    report.run["contexts"][0]["pid"].as_u64().unwrap()
}

#[test]
fn finished_frames_and_the_exit_status_survive_every_way_of_ending() {
    for (name, status) in [("exits_with_7", 7), ("exits_at_once", 7), ("aborts", 134), ("is_killed", 137)] {
        let run = process(name).finish_anyhow();
        assert_eq!((run.output.status.code(), run.report.count("exit")), (Some(status), status as u64), "{name}");
        assert_all_measured(&run, 100);
    }
}

#[test]
fn the_last_frames_are_read_from_the_gpu_at_exit() {
    assert_all_measured(&scenario(Zink, &[], "process", "exits_with_7").finish_anyhow(), 100);
    assert_all_measured(&scenario(Zink, &[], "process", "draws_in_atexit").finish(), 10);
}

#[test]
fn results_that_a_kill_cuts_off_are_counted_as_lost() {
    let report = scenario(Zink, &[], "process", "is_killed").finish_anyhow().report;
    assert_eq!(report.count("frames"), 100);
    assert!(report.count("lost_samples") > 0 && report.count("measured_frames") + report.count("lost_samples") == 100);
}

#[test]
fn fork_exec_and_closed_descriptors_lose_no_frame() {
    for name in ["forks", "execs", "closes_descriptors"] {
        let run = process(name).finish();
        assert_all_measured(&run, 20);
        assert_calls(&run, &[("drawn", 20)]);
    }
}

#[test]
fn child_processes_are_kept_apart_wherever_they_run() {
    let run = shell(&[], "cd /; $0 ten_frames; $0 ten_frames").finish();
    assert_eq!([run.report.of_each_process("frames"), run.report.of_each_process("calls")], [[10, 10]; 2]);
    assert_calls(&run, &[("drawn", 10)]);
}

#[test]
fn nothing_is_added_to_what_children_print() {
    let run = shell(&["-q"], "echo A$(/bin/true 2>&1)B$($0 ten_frames 2>&1)C").finish();
    assert_eq!(run.stdout(), "ABC\n");
}

#[test]
fn a_game_that_outlives_its_wrapper_is_followed_to_its_end() {
    let script =
        "mkfifo out; (echo 5; sleep 0.5; echo 5) | $0 on_request > out & exec 3< out; read line <&3; cat <&3 &";
    let folder = tempfile::tempdir().unwrap();
    assert_all_measured(&shell(&[], script).with(|fips| fips.current_dir(&folder)).finish(), 10);
}

#[test]
fn the_games_signals_are_untouched() {
    let plain = succeed(Llvmpipe.select(&mut Command::new("nohup")).arg(program("process")).arg("handles_signals"));
    assert_contains(&plain, "1: ignored");
    let run = process("handles_signals");
    let mut nohup = Command::new("nohup");
    assert_eq!(succeed(Llvmpipe.select(&mut nohup).arg(run.command.get_program()).args(run.command.get_args())), plain);
    assert_eq!(Report::open(&run.folder()).count("frames"), 10);
}

#[test]
fn numbers_have_points_whatever_the_locale() {
    let locales = tempfile::tempdir().unwrap();
    succeed(Command::new("localedef").args(["-i", "de_DE", "-f", "ISO-8859-1"]).arg(locales.path().join("de_DE")));
    let run =
        process("uses_decimal_commas").with(|fips| fips.env("LOCPATH", locales.path()).env("LC_ALL", "de_DE")).finish();
    assert_eq!(run.stdout(), "1,5\n");
    assert!(run.report.program("drawn").number("gpu_ms_per_frame") > 0.0);
}

#[test]
fn frames_ends_the_game_behind_its_wrapper_and_exits_0() {
    let run = shell(&["--skip=7", "--frames=30"], "$0 endless; sleep 600").finish();
    assert_all_measured(&run, 30);
    assert_calls(&run, &[("drawn", 30)]);
    assert_eq!(run.report.rows("frames.csv")[0].text("frame"), "7");
    assert!(!is_running(game_pid(&run.report)));
}

#[test]
fn duration_ends_even_a_game_that_hangs() {
    let run = scenario(Llvmpipe, &["--skip=1", "--duration=2", "--grace=1"], "process", "hangs").finish();
    assert_eq!(run.report.count("exit"), 137);
    assert!(run.report.count("frames") > 0 && !is_running(game_pid(&run.report)));
}

#[test]
fn ctrl_c_ends_the_game_and_still_gives_a_report() {
    for to_whole_group in [true, false] {
        let mut run = process("endless");
        let mut fips = start(&mut run);
        // SAFETY: sending a signal touches no memory.
        unsafe { libc::kill(fips.0.id() as i32 * if to_whole_group { -1 } else { 1 }, libc::SIGINT) };
        assert_eq!(fips.0.wait().unwrap().code(), Some(130));
        assert!(Report::open(&run.folder()).program("drawn").number("gpu_ms_per_frame") > 0.0);
    }
}

#[test]
fn a_second_ctrl_c_kills_a_game_that_ignores_the_first() {
    let mut run = process("hangs");
    let mut fips = start(&mut run);
    wait_until("fips ends", || {
        fips.signal(libc::SIGINT);
        std::thread::sleep(std::time::Duration::from_millis(200));
        fips.0.try_wait().unwrap().is_some()
    });
    let report = Report::open(&run.folder());
    assert_eq!((report.count("exit"), report.count("frames")), (137, 100));
    assert_contains(&report.warnings(), "process was killed at the second request");
}

#[test]
fn sigusr1_turns_timing_on_and_off_while_calls_are_still_counted() {
    let mut run = scenario(Llvmpipe, &["--paused"], "process", "on_request");
    let mut fips =
        Background(run.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    let (mut input, mut output) = (fips.0.stdin.take().unwrap(), BufReader::new(fips.0.stdout.take().unwrap()));
    for _ in 0..3 {
        writeln!(input, "10").unwrap();
        output.read_line(&mut String::new()).unwrap();
        fips.signal(libc::SIGUSR1);
        std::thread::sleep(std::time::Duration::from_millis(700));
    }
    drop(input);
    assert!(fips.0.wait().unwrap().success());
    let frames = Report::open(&run.folder()).rows("frames.csv");
    let timed: Vec<_> =
        frames.iter().filter(|row| !row.text("gpu_busy_ms").is_empty()).map(|row| row.number("frame") as u32).collect();
    // A frame that has begun stays as it is.
    assert_eq!((frames.len(), timed), (30, (11..21).collect()));
}
