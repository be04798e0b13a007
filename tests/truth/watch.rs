//! `fips explain --watch` by the wall clock, on a scene that keeps 60 fps.

use std::time::Instant;

use fips_tests::median;

use crate::explained::{Watch, edited, true_saving};

/// The KiB in use and the open files, of a process and then of its children. The sampler's files come and go with the
/// driver's threads and libraries, so they are left out.
fn holdings(pid: &str) -> Vec<[f64; 2]> {
    let read = |name: &str| std::fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap();
    let kib = read("status").split("RssAnon:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap();
    let files = std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().filter_map(|fd| fd.ok()?.path().read_link().ok());
    let files =
        files.filter(|file| !["/proc", "/usr", "anon_inode:[perf_event]"].iter().any(|it| file.starts_with(it)));
    let children = read(&format!("task/{pid}/children"));
    [[kib, files.count() as f64]].into_iter().chain(children.split_whitespace().flat_map(holdings)).collect()
}

#[test]
fn a_hundred_saves_are_answered_soon_and_right_and_leak_nothing() {
    let mut watch = Watch::start("water", "math", |fips| fips.env("FPS", "60"));
    let edits = ["i < 36", "i < 27", "i < 18", "i < 9"];
    let truths = edits.map(|new| -true_saving(&edited(watch.report.parent().unwrap(), edits[0], new)));
    let (mut waits, mut errors, mut held) = (Vec::new(), Vec::new(), Vec::new());
    for save in 0..100 {
        // No two texts are the same, so the driver's cache does not help.
        let (new, started) = (format!("{} + {save} - {save}", edits[save % 4]), Instant::now());
        let answer = watch.save("water.frag", [edits[0], &new], 1);
        waits.push(started.elapsed().as_secs_f64());
        errors.push((answer[0]["change_pct"].as_f64().unwrap() - truths[save % 4]).abs());
        held.extend([19, 99].contains(&save).then(|| holdings(&watch.fips.0.id().to_string())));
    }
    let (soon, right) = (waits.iter().filter(|&&s| s <= 3.0).count(), errors.iter().filter(|&&e| e <= 5.0).count());
    println!(
        "{soon} answers within 3 s (median {:.1}), {right} within 5 points ({:.1})",
        median(waits),
        median(errors)
    );
    println!("KiB and files of fips and of the game, after 20 saves and after 100: {held:?}");
    assert!(soon >= 95 && right >= 95);
    // A program that the driver still held would take several hundred KiB.
    let is_level =
        |(early, late): (&[f64; 2], &[f64; 2])| late[0] - early[0] < 80.0 * 100.0 && late[1] <= early[1] + 2.0;
    assert!(held[0].iter().zip(&held[1]).all(is_level));
}
