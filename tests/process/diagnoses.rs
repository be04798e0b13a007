//! When nothing is measured, fips gives the one cause that applies, or else a list.

use std::process::Command;

use fips_tests::Driver::Llvmpipe;
use fips_tests::{Run, compile, succeed, target};

use crate::{Playing, assert_contains, at_once, game, inside, scenario, shell};

#[track_caller]
fn assert_only_cause(warnings: &str, cause: &str) {
    assert_contains(warnings, cause);
    assert_eq!(warnings.lines().count(), 1, "{warnings}");
}

#[test]
fn the_library_that_a_game_used_is_named_even_once_it_is_closed() {
    let warnings = |name| shell(&[], &format!("$0 {name}; true")).finish().report.warnings();
    assert_only_cause(&warnings("uses_vulkan"), "game loaded Vulkan, and made no device through fips's layer");
    assert_only_cause(&warnings("uses_osmesa"), "game renders with OSMesa, and OSMesa is not measured");
}

#[test]
fn a_game_that_fails_to_start_is_not_blamed_on_fips() {
    let run = scenario(&[], "fails_to_start").with(|fips| fips.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY"));
    let warnings = run.finish_anyhow().report.warnings();
    assert_only_cause(&warnings, "ended with status 4 before it made a context; there is no display");
}

#[test]
fn a_game_that_fips_did_not_reach_is_named_with_what_was_in_the_way() {
    let container = "bwrap --dev-bind / / --tmpfs /dev/shm";
    let cases = [
        ("LD_PRELOAD=".to_owned(), "game was started without fips's library in LD_PRELOAD"),
        ("env -i".to_owned(), "game was started without fips's library in LD_PRELOAD"),
        ("env -u FIPS_SESSION".to_owned(), "game was started without the variable FIPS_SESSION"),
        (format!("{container} --tmpfs $XDG_CACHE_HOME"), "game runs in a container that hides"),
        (format!("{container} --ro-bind $XDG_CACHE_HOME $XDG_CACHE_HOME"), "or makes it read-only"),
        (String::new(), "game loaded OpenGL, and was ended before it made a context"),
    ];
    at_once(cases, |(wrapper, cause)| {
        let cache = tempfile::tempdir_in(target()).unwrap();
        let run = shell(&[], &format!("{wrapper} $0 idles")).with(|fips| fips.env("XDG_CACHE_HOME", cache.path()));
        let playing = Playing::start(run);
        playing.fips.signal(libc::SIGTERM);
        assert_only_cause(&playing.wait().warnings, cause);
    });
}

#[test]
fn file_capabilities_are_named() {
    let folder = tempfile::tempdir_in(target()).unwrap();
    for (name, hint) in [("capable", "profile a copy of it"), ("gamescope", "gamescope OPTIONS -- fips %command%")] {
        let capable = folder.path().join(name);
        succeed(Command::new("cp").arg(game()).arg(&capable));
        succeed(Command::new("unshare").args(["-r", "/sbin/setcap", "cap_sys_nice+p"]).arg(&capable));
        let run = Run::on(Llvmpipe, &[]).with(|fips| fips.env("XDG_CACHE_HOME", folder.path()).arg(&capable));
        // Capabilities give root nothing new, so the loader ignores them for root.
        let user = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", "/dev/shm", "--unshare-user", "--uid", "1000"];
        let warnings = inside(&user, run).finish().report.warnings();
        assert_only_cause(&warnings, &format!("{name} has file capabilities"));
        assert_contains(&warnings, hint);
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_game_linked_with_musl_runs_and_is_named() {
    let hello = compile("programs/hello.c", &["-specs=/usr/lib/x86_64-linux-musl/musl-gcc.specs"]);
    let run = Run::on(Llvmpipe, &[]).with(|fips| fips.arg(hello)).finish_anyhow();
    assert_eq!((run.output.status.code(), run.stdout().as_str()), (Some(3), "hello\n"));
    assert_only_cause(&run.report.warnings(), "hello is linked with musl");
}

#[test]
fn where_fips_cannot_tell_it_says_what_it_saw_and_gives_each_cause_a_line() {
    let hello = compile("programs/hello.c", &[]);
    let stderr = shell(&["-q"], &format!("{}; true", hello.display())).finish().stderr();
    let lines: Vec<_> = stderr.lines().collect();
    assert_contains(lines[0], "It was loaded into sh, hello, which opened no graphics library");
    assert_eq!(lines.len(), 5, "{stderr}");
    assert!(lines[1..].iter().all(|line| line.contains("possible cause: ") && line.contains("; ")), "{stderr}");
    assert!(!stderr.contains("Vulkan"), "{stderr}");
}
