//! The browser's part of `scripts/bench-report`. It prints times, and judges none.

use std::path::PathBuf;
use std::time::Instant;

use fips_tests::median;

use crate::browser::Browser;

const ROUNDS: usize = 7;

type Step = fn(&mut Browser);

/// The milliseconds until what it did is on the screen.
fn timed(browser: &mut Browser, act: impl FnOnce(&mut Browser)) -> f64 {
    let started = Instant::now();
    act(browser);
    browser.settle();
    1e3 * started.elapsed().as_secs_f64()
}

#[test]
#[ignore = "scripts/bench-report runs it"]
fn opening_and_selecting() {
    let pages = std::env::var_os("PAGES").expect("PAGES has this build's page, and perhaps another's after a colon");
    let (pages, mut browser): (Vec<PathBuf>, _) = (std::env::split_paths(&pages).collect(), Browser::start());
    let mut opening = vec![Vec::new(); pages.len()];
    for _ in 0..ROUNDS {
        for (page, times) in pages.iter().zip(&mut opening) {
            browser.go_to("about:blank");
            times.push(timed(&mut browser, |browser| browser.open(page)));
            assert!(!browser.texts(".label").is_empty());
        }
    }
    let opening: Vec<f64> = opening.into_iter().map(median).collect();
    for (page, ms) in pages.iter().zip(&opening) {
        println!("  {:<14}{ms:5.0} ms, {:.1} MB", "open", page.metadata().unwrap().len() as f64 / 1e6);
    }
    if let [new, base] = opening[..] {
        println!("  {:<14}{:5.2} of the other build's time", "", new / base);
    }

    // Each is the first of its kind in a page that has just been opened, and so finds nothing remembered.
    let steps: [(&str, Step); 6] = [
        ("stretch", |browser| browser.drag(".lanes .over", 0.8, 0.98)),
        ("scope", |browser| browser.click(".flame [aria-pressed]")),
        ("filter", |browser| browser.type_into("#filter", "t")),
        ("filter by code", |browser| browser.type_into("#filter", "*")),
        ("sort", |browser| browser.click("#sort-label")),
        ("program", |browser| browser.click("#programs tr.pick")),
    ];
    for (name, step) in steps {
        let times = [(); ROUNDS].map(|()| {
            browser.open(&pages[0]);
            // As long as a person takes to find the mouse.
            std::thread::sleep(std::time::Duration::from_secs(1));
            let ms = timed(&mut browser, step);
            assert_ne!(browser.address(), "");
            ms
        });
        println!("  {name:<14}{:5.0} ms", median(times));
    }
}
