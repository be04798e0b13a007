//! Peers that are not Tracy, or not a well-behaved one.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};

use fips_tests::wait_until;

use crate::viewer::{PATIENCE, Viewer, greeting};
use crate::{Linked, linked_run};

fn connect(address: SocketAddr, says: &[u8]) -> TcpStream {
    let mut peer = TcpStream::connect(address).unwrap();
    peer.set_read_timeout(Some(PATIENCE)).unwrap();
    peer.write_all(says).unwrap();
    peer
}

/// Returns once fips has closed its end too.
#[track_caller]
fn hang_up(mut peer: TcpStream) {
    let (_, mut heard) = (peer.shutdown(Shutdown::Write), Vec::new());
    let ending = peer.read_to_end(&mut heard).map_err(|error| error.kind());
    assert!(matches!(ending, Ok(_) | Err(std::io::ErrorKind::ConnectionReset)), "{ending:?}");
}

/// Of any kind but a goodbye, with a key that is small, huge or random.
fn query(random: &mut fastrand::Rng) -> Vec<u8> {
    let key = [random.u64(..8), u64::MAX - random.u64(..16), random.u64(..)][random.usize(..3)];
    [&[random.u8(1..16)][..], &key.to_le_bytes(), &random.u32(..).to_le_bytes()].concat()
}

#[test]
fn fuzzed_peers_neither_crash_nor_stall_a_run() {
    let mut run = Linked::start(linked_run(&["--every=1"]), "paced");
    let mut random = fastrand::Rng::with_seed(1);
    let junk = |random: &mut fastrand::Rng, most| Vec::from_iter((0..random.usize(..most)).map(|_| random.u8(..)));
    run.play();
    // These say part of a greeting, and stay to the end.
    let _silent = Vec::from_iter((0..24).map(|length| connect(run.address, &greeting()[..length % 12])));
    for _ in 0..8 {
        let start = greeting()[..random.usize(..12)].to_vec();
        hang_up(connect(run.address, &[start, junk(&mut random, 64)].concat()));
    }
    for _ in 0..8 {
        let mut viewer = Viewer::connect(run.address);
        viewer.read_until("a frame has come", |capture| !capture.zones("Frames").is_empty());
        assert_eq!(viewer.ask_plot_name(random.i64(1 << 32..)), "");
        let queries = Vec::from_iter((0..random.usize(100..3_000)).flat_map(|_| query(&mut random)));
        let (whole, torn) = queries.split_at(random.usize(queries.len() / 2..queries.len()));
        for part in [whole, torn, &junk(&mut random, 200)] {
            viewer.stream.write_all(part).unwrap();
        }
        hang_up(viewer.stream);
    }

    // The last one asks without end, and reads no answer.
    let mut viewer = Viewer::connect(run.address);
    viewer.read_until("a frame has come", |capture| !capture.zones("Frames").is_empty());
    let queries = Vec::from_iter((0..1_000).flat_map(|_| query(&mut random)));
    viewer.stream.set_write_timeout(Some(PATIENCE)).unwrap();
    let asking = std::thread::spawn(move || (0..100_000).try_for_each(|_| viewer.stream.write_all(&queries)));
    let saved = || std::fs::metadata(run.run.folder().join("frames.csv")).unwrap().len();
    let before = saved();
    wait_until("more frames are saved", || saved() > before);
    run.fips.signal(libc::SIGTERM);
    let (report, printed) = run.finish(128 + libc::SIGTERM);
    assert!(asking.join().unwrap().is_err());
    assert!(report.count("frames") > 0 && !printed.contains("panicked"), "{printed}");
}

#[test]
fn another_version_and_a_second_viewer_are_told_why_they_cannot_watch() {
    let run = Linked::start(linked_run(&[]), "beach");
    let answer = |says: &[u8]| std::io::read_to_string(connect(run.address, says)).unwrap();
    assert_eq!(answer(b"TracyPrf\x4c\0\0\0"), "\x02");
    let _first = Viewer::connect(run.address);
    assert_eq!(answer(&greeting()), "\x03");
}
