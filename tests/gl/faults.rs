//! Whatever goes wrong, the game goes on and finished frames stay in a readable report.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use fips_tests::Driver::{Llvmpipe, Zink};
use fips_tests::{Background, Report, fips, fips_path, is_live, program, run, stderr, stdout, succeed, wait_until};

use crate::processes::{is_running, start};
use crate::{assert_all_measured, assert_calls, assert_contains, process, scenario};

fn kill(pid: u64) {
    // SAFETY: sending a signal touches no memory.
    unsafe { libc::kill(pid as i32, libc::SIGKILL) };
}

/// Its other child is a shell.
fn game_of(parent: &Background) -> u64 {
    let entries =
        std::fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let is_child = |pid: &u64| {
        let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
        let parent_id = stat.split_once("(process)").and_then(|(_, rest)| rest.split_whitespace().nth(1));
        parent_id == Some(&parent.0.id().to_string())
    };
    entries.into_iter().find(is_child).unwrap()
}

fn sessions_in(cache: &Path) -> Vec<std::path::PathBuf> {
    let entries = std::fs::read_dir(cache.join("fips")).unwrap().map(|entry| entry.unwrap().path());
    entries.filter(|path| path.file_name().unwrap().to_string_lossy().starts_with("run-")).collect()
}

/// Under `scripts/live-tests` it kills fips 200 times, and holds it to losing no more than a second.
#[test]
fn kills_at_random_moments_leave_a_readable_report_and_no_hung_process() {
    let (mut random, mut most_lost) = (fastrand::Rng::with_seed(4), 0.0f64);
    for round in 0..if is_live() { 240 } else { 4 } {
        let mut run = scenario(
            if round / 6 % 2 == 0 { Llvmpipe } else { Zink },
            &[["--every=auto", "--per-draw"][round % 2]],
            "process",
            "endless",
        );
        let mut launcher = Background(run.command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        wait_until("there is a report", || run.folder().join("run.json").exists());
        let (game, is_of_game) = (game_of(&launcher), round % 6 == 0);
        // Half of them fall around the second time that the report is saved.
        std::thread::sleep(Duration::from_millis(if random.bool() {
            random.u64(..1_900)
        } else {
            random.u64(1_950..2_150)
        }));
        let killed = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
        if is_of_game {
            kill(game);
            assert_eq!(launcher.0.wait().unwrap().code(), Some(137));
        } else {
            launcher.signal(libc::SIGKILL);
            launcher.0.wait().unwrap();
            assert!(is_running(game), "the game goes on");
            kill(game);
        }
        wait_until("the game has gone", || !is_running(game));
        succeed(fips().arg("report").arg(run.folder()));
        let again = run.scratch.path().join("again");
        succeed(fips().arg("report").arg(run.folder()).arg("-o").arg(&again));
        let [saved, again] = [run.folder(), again].map(|folder| Report::open(&folder));
        assert!(again.count("frames") >= saved.count("frames"));
        let reached = again.rows("frames.csv").last().map_or(0.0, |frame| frame.number("start_ms") / 1e3);
        most_lost = most_lost.max(killed - again.run["started"].as_f64().unwrap() - reached);
    }
    println!("at most {most_lost:.2} s were lost");
    assert!(most_lost <= 1.0 || !is_live());
}

#[test]
fn a_stopped_fips_never_blocks_the_game_and_counts_what_it_missed() {
    let mut run = scenario(Llvmpipe, &["--per-draw"], "process", "on_request");
    let command =
        run.command.env("GALLIUM_NOOP", "1").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut launcher = Background(command.spawn().unwrap());
    let (mut input, mut output) = (launcher.0.stdin.take().unwrap(), BufReader::new(launcher.0.stdout.take().unwrap()));
    for (frames, signal) in [(10, libc::SIGSTOP), (250_000, libc::SIGCONT)] {
        writeln!(input, "{frames}").unwrap();
        output.read_line(&mut String::new()).unwrap();
        launcher.signal(signal);
    }
    drop(input);
    assert!(launcher.0.wait().unwrap().success());
    let report = Report::open(&run.folder());
    assert!(report.count("frames") > 50_000 && report.count("lost_samples") > 0);
    assert_contains(&report.warnings(), "fips fell behind");
}

#[test]
fn the_launcher_sleeps_while_there_is_nothing_to_read() {
    // The sampler has a beat of its own.
    let mut run = scenario(Llvmpipe, &["--stacks=off"], "process", "hangs");
    let launcher = start(&mut run);
    let sleeps = || {
        let threads = std::fs::read_dir(format!("/proc/{}/task", launcher.0.id())).unwrap();
        let status: String =
            threads.map(|it| std::fs::read_to_string(it.unwrap().path().join("status")).unwrap()).collect();
        let counts = status.lines().filter_map(|line| line.strip_prefix("voluntary_ctxt_switches:"));
        counts.map(|count| count.trim().parse::<u64>().unwrap()).sum::<u64>()
    };
    let wakes = [(); 6].map(|()| {
        let before = sleeps();
        std::thread::sleep(Duration::from_secs(1));
        sleeps() - before
    });
    // Some seconds hold a save, whose waits for the disk count too. Polling would show in all of them.
    assert!((1..=3).contains(wakes.iter().min().unwrap()), "{wakes:?} wakes in each second");
    kill(game_of(&launcher));
}

#[test]
fn a_burst_of_shader_sources_wakes_the_launcher_in_time() {
    let report = process("loads_many_shaders").finish().report;
    assert_eq!(report.count("frames"), 2);
    assert_eq!(report.count("lost_samples"), 0, "{}", report.warnings());
}

#[test]
fn a_killed_fips_leaves_its_frames_and_the_next_run_clears_up_after_it() {
    let cache = tempfile::tempdir().unwrap();
    let mut killed = process("hangs").with(|fips| fips.env("XDG_CACHE_HOME", cache.path()));
    let mut launcher = start(&mut killed);
    let game = game_of(&launcher);
    wait_until("the report is up to date", || {
        killed.folder().join("run.json").exists() && Report::open(&killed.folder()).count("frames") == 100
    });
    let variables = std::fs::read_to_string(format!("/proc/{game}/environ")).unwrap();
    let folders = variables.split('\0').find_map(|variable| variable.strip_prefix("FIPS_SESSION=")).unwrap();
    for folder in folders.split(':').map(Path::new) {
        for private in [folder, folder.parent().unwrap()] {
            assert_eq!(private.metadata().unwrap().permissions().mode() & 0o077, 0, "{private:?}");
        }
    }
    launcher.signal(libc::SIGKILL);
    launcher.0.wait().unwrap();
    kill(game);
    assert_contains(&succeed(fips().arg("report").arg(killed.folder())), "drawn");
    assert_eq!(sessions_in(cache.path()).len(), 1);
    process("ten_frames").with(|fips| fips.env("XDG_CACHE_HOME", cache.path())).finish();
    assert!(sessions_in(cache.path()).is_empty() && folders.split(':').all(|folder| !Path::new(folder).exists()));
}

#[test]
fn a_scribble_on_the_ring_is_reported_and_measuring_goes_on() {
    let run = process("scribbles_on_the_ring").finish();
    assert_contains(&run.report.warnings(), "overwrote");
    assert!((51..=100).contains(&run.report.count("frames")) && run.report.count("lost_samples") > 0);
}

/// Runs a script in a container with an empty disk of `bytes` at each of `mounts`. `$0` is fips and `$1` the game.
fn with_small_disks(mounts: &[&Path], bytes: u32, script: &str) -> std::process::Output {
    let mut bwrap = Command::new("bwrap");
    Llvmpipe
        .select(&mut bwrap)
        .args(["--dev-bind", "/", "/"])
        .env("DISK", mounts[0])
        .env("MESA_SHADER_CACHE_DISABLE", "true");
    for mount in mounts {
        bwrap.args(["--size", &bytes.to_string(), "--tmpfs"]).arg(mount);
    }
    run(bwrap.args(["sh", "-c", script]).arg(fips_path()).arg(program("process")))
}

#[test]
fn a_disk_that_fills_keeps_the_report_and_the_exit_status() {
    let disk = tempfile::tempdir().unwrap();
    let game = "$1 ten_frames; sleep 0.3; cat /dev/zero > $DISK/filler; echo 3000 | $1 on_request; sleep 0.3; exit 5";
    let output = with_small_disks(
        &[disk.path()],
        4 << 20,
        &format!("$0 -o $DISK/report sh -c '{game}' - $1; echo status $?; $0 report $DISK/report"),
    );
    for part in ["status 5", "10 frames", "the capture could not be written any further"] {
        assert_contains(&stdout(&output), part);
    }
}

#[test]
fn with_no_room_for_a_ring_one_process_takes_the_spare_and_fips_says_why_the_next_is_not_measured() {
    let (cache, report) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let game = "for disk in $DISK /dev/shm; do cat /dev/zero > $disk/filler; done; $1 ten_frames; $1 exits_with_7";
    let script = format!("XDG_CACHE_HOME=$DISK $0 -o {} sh -c '{game}' - $1", report.path().display());
    let output = with_small_disks(&[cache.path(), Path::new("/dev/shm")], 8 << 20, &script);
    assert_eq!(output.status.code(), Some(7));
    assert_contains(&stderr(&output), "could not make a file to record into: No space left");
    assert_eq!(Report::open(report.path()).count("frames"), 10);
}

#[test]
fn past_its_limits_fips_warns_and_goes_on() {
    let run = process("passes_limits").finish();
    for warning in ["longer than 1 MiB", "longer than 256 bytes", "more than 64 deep", "more than 4,096 scopes"] {
        assert_contains(&run.report.warnings(), warning);
    }
    assert_calls(&run, &[("drawn", 2), ("huge", 5002)]);
    assert_all_measured(&run, 3);
}

#[test]
fn ten_thousand_draws_a_frame_are_each_timed() {
    let run =
        scenario(fips_tests::Driver::Softpipe, &["--per-draw", "--clock=timestamp"], "process", "many_small_draws")
            .finish();
    assert_all_measured(&run, 4);
    assert_eq!(run.report.rows("draws.csv").len(), 30_001);
}
