//! The link stays out of the way of the network, the game and the run.

use std::net::{Ipv4Addr, TcpListener};

use fips_tests::{Driver, Run, run, stderr, wait_until};

use crate::viewer::Viewer;
use crate::{Linked, linked_run};

/// The game's parent is fips.
fn seen_by_game(run: Run, script: &str) -> String {
    run.with(|fips| fips.args(["sh", "-c", script])).finish().stdout()
}

/// The protocol and local address of each of fips's network sockets.
const SOCKETS: &str = r#"
    for inode in $(readlink /proc/$PPID/fd/* | sed -n 's/^socket:.\([0-9]*\).$/\1/p'); do
        for table in tcp tcp6 udp udp6; do
            awk -v inode=$inode -v table=$table '$10 == inode { sub(":.*", "", $2); print table, $2 }' /proc/net/$table
        done
    done"#;

#[test]
fn without_the_option_there_is_no_socket() {
    assert_eq!(seen_by_game(Run::on(Driver::Llvmpipe, &[]), SOCKETS), "");
}

#[test]
fn the_only_socket_is_on_loopback() {
    assert_eq!(seen_by_game(linked_run(&[]), SOCKETS), "tcp 0100007F\n");
}

#[test]
fn the_game_has_the_variables_descriptors_and_signals_that_it_has_without_the_option() {
    // The shell blocks signals while it starts a command, so the last one takes its place.
    // Of the masks, the signals from 1 to 28 are compared: glibc keeps some higher ones for its threads.
    let script = r"env | grep ^TRACY; ls /proc/self/fd; exec sed -nE 's/^Sig(Blk|Ign).*(.{7})/\2/p' /proc/self/status";
    let seen = |run: Run| seen_by_game(run.with(|fips| fips.env("TRACY_PORT", "1234")), script);
    let plain = seen(Run::on(Driver::Llvmpipe, &[]));
    assert!(plain.starts_with("TRACY_PORT=1234\n0\n"), "{plain}");
    assert_eq!(seen(linked_run(&[])), plain);
}

#[test]
fn another_viewer_can_follow_the_first() {
    let mut run = Linked::start(linked_run(&["--every=1"]), "beach");
    for _ in 0..2 {
        let mut viewer = Viewer::connect(run.address);
        run.play();
        viewer.read_until("every frame has come", |capture| capture.zones("Frames").len() == 80);
    }
}

#[test]
fn a_port_that_is_taken_is_an_error_before_the_game_starts() {
    let taken = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let mut fips = Run::on(Driver::Llvmpipe, &["--tracy", "--tracy-port", &port, "echo", "started"]);
    let output = run(&mut fips.command);
    assert_eq!((output.status.code(), output.stdout.len(), fips.folder().exists()), (Some(125), 0, false));
    assert!(stderr(&output).contains("hint: choose another port with --tracy-port"), "{}", stderr(&output));
}

/// By then fips has had three times as much to send as a socket holds. `draws.csv` has the same names, and so shows that.
fn stalled() -> (Linked, Viewer) {
    let mut run = Linked::start(linked_run(&["--every=1", "--per-draw"]), "flood");
    let viewer = Viewer::connect(run.address);
    run.play();
    let draws = run.run.folder().join("draws.csv");
    wait_until("the socket is full", || draws.metadata().is_ok_and(|file| file.len() > 12_000_000));
    (run, viewer)
}

#[test]
fn a_stalled_viewer_holds_up_neither_the_run_nor_its_end() {
    let (mut run, _viewer) = stalled();
    run.fips.signal(libc::SIGTERM);
    let (_, printed) = run.finish(128 + libc::SIGTERM);
    assert!(printed.contains("Tracy fell behind, and missed"), "{printed}");
}

#[test]
fn a_viewer_that_catches_up_is_told_what_it_missed() {
    let (_run, mut viewer) = stalled();
    viewer.read_until("it is told", |capture| capture.messages.iter().any(|(_, text)| text.contains("fell behind")));
    let frames = viewer.capture.zones("Frames").len();
    viewer.read_until("more frames have come", |capture| capture.zones("Frames").len() > frames);
    // Its frame marks have no gap.
    assert!(viewer.capture.sets.len() == 1 && viewer.capture.sets[&0].frames.len() > frames + 1);
}
