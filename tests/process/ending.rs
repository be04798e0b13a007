//! A game gets each signal once, and time to save.

use std::fs::File;
use std::io::Write;
use std::os::fd::FromRawFd;
use std::ptr::{null, null_mut};

use fips_tests::{Report, run};
use libc::{SIGHUP, SIGINT, SIGTERM};

use crate::{Playing, assert_contains, assert_measured, at_once, inside, scenario, shell};

const SAVED: &str = "saved after 1 signals\n";
/// Plain; one that passes signals on; and a container that kills the game when it ends itself.
const WRAPPERS: [&str; 3] =
    ["exec", "timeout 600", "bwrap --dev-bind / / --unshare-pid --proc /proc --die-with-parent"];

#[test]
fn a_limit_lets_the_game_save_behind_any_wrapper() {
    at_once(WRAPPERS, |wrapper| {
        let ended = Playing::start(shell(&["--frames=20"], &format!("{wrapper} $0 saves"))).wait();
        assert_eq!((ended.status, &*ended.stdout), (Some(0), SAVED), "{wrapper}: {}", ended.stderr);
        assert_contains(&ended.stderr, "waiting up to 30 s for game to end");
        assert!(!ended.warnings.contains("killed"), "{}", ended.warnings);
    });
}

#[test]
fn a_signal_to_fips_or_to_its_group_reaches_the_game_once() {
    let ways = [(SIGTERM, false), (SIGINT, false), (SIGTERM, true), (SIGINT, true), (SIGHUP, true)];
    let cases = ways.map(|way| ("saves", way)).into_iter().chain([("saves_as_a_daemon", (SIGINT, true))]);
    at_once(cases, |(name, (signal, to_group))| {
        let playing = Playing::start(inside(&["env", "--default-signal"], scenario(&[], name)));
        if to_group {
            playing.signal_group(signal)
        } else {
            playing.fips.signal(signal)
        }
        let ended = playing.wait();
        assert_eq!((ended.status, &*ended.stdout), (Some(0), SAVED), "{name} {signal} {to_group}: {}", ended.stderr);
    });
}

#[test]
fn a_signal_to_fips_and_then_to_its_group_is_one_request() {
    let playing = Playing::start(inside(&["timeout", "600"], scenario(&[], "saves")));
    // `timeout` passes this on in both ways.
    playing.fips.signal(SIGTERM);
    let ended = playing.wait();
    assert_eq!(ended.stdout, SAVED, "{}", ended.stderr);
}

#[test]
fn a_script_is_ended_with_its_game_and_starts_no_next_command() {
    let playing = Playing::start(shell(&[], "sh -c '$0 saves; echo inner' $0; echo outer"));
    playing.fips.signal(SIGTERM);
    let ended = playing.wait();
    assert_eq!((ended.status, &*ended.stdout), (Some(143), SAVED), "{}", ended.stderr);
}

#[test]
fn ctrl_c_in_a_terminal_reaches_the_game_once() {
    let (mut keyboard, mut terminal) = (0, 0);
    // SAFETY: both results have valid places, and nothing else owns the new descriptors.
    let [mut keyboard, terminal] = unsafe {
        assert_eq!(libc::openpty(&mut keyboard, &mut terminal, null_mut(), null(), null()), 0);
        [keyboard, terminal].map(|descriptor| File::from_raw_fd(descriptor))
    };
    let run = inside(&["setsid", "--ctty", "env", "--default-signal"], scenario(&[], "saves"));
    let playing = Playing::start_as_it_is(run.with(|fips| fips.stdin(terminal)));
    keyboard.write_all(b"\x03").unwrap();
    let ended = playing.wait();
    assert_eq!((ended.status, &*ended.stdout), (Some(0), SAVED), "{}", ended.stderr);
    assert_contains(&ended.stderr, "press Ctrl-C again to kill it");
}

#[test]
fn a_game_that_outlasts_the_grace_is_killed_with_a_warning() {
    let run = scenario(&["--frames=20", "--grace=0.2"], "saves").finish();
    assert_eq!((run.stdout().as_str(), run.report.count("exit")), ("running\n", 137));
    assert_contains(&run.stderr(), "game was killed, as it had not ended 0.2 s after SIGTERM; if it needs longer");
}

#[test]
fn a_daemon_and_a_game_that_starts_after_its_wrapper_are_waited_for() {
    assert_measured(&scenario(&[], "becomes_a_daemon").finish(), 10);
    let late = shell(&[], "(sleep 3; exec $0 ten_frames) & exit 5").finish_anyhow();
    assert_measured(&late, 10);
    assert_eq!(late.output.status.code(), Some(5));
    assert_contains(&late.stderr(), "waiting up to 30 s for it to render");
}

#[test]
fn a_helper_that_never_renders_is_left_running() {
    let mut fips = shell(&[], "sleep 600 >/dev/null 2>&1 & echo $!; $0 ten_frames");
    let helper: i32 = fips_tests::stdout(&run(&mut fips.command)).trim().parse().unwrap();
    let state = std::fs::read_to_string(format!("/proc/{helper}/stat"));
    // SAFETY: sending a signal touches no memory.
    unsafe { libc::kill(helper, SIGTERM) };
    assert_contains(&state.unwrap(), "(sleep) S");
    assert_eq!(Report::open(&fips.folder()).count("frames"), 10);
}

#[test]
fn a_game_that_draws_in_a_helper_is_ended_through_its_first_process() {
    assert_eq!(scenario(&["--frames=20"], "draws_in_a_helper").finish().stdout(), "ended in order\n");
}
