//! The browser's part of `scripts/bench-report`. It prints times, and judges none.

use std::path::PathBuf;
use std::time::Instant;

use fips_tests::median;

use crate::browser::Browser;

const ROUNDS: usize = 7;

type Step = fn(&mut Browser);

/// The milliseconds until what it did is on the screen, and the CPU time of all of the browser's processes meanwhile.
fn timed(browser: &mut Browser, act: impl FnOnce(&mut Browser)) -> [f64; 2] {
    let (before, started) = (browser.engine.cpu_times(), Instant::now());
    act(browser);
    browser.settle();
    let wall = 1e3 * started.elapsed().as_secs_f64();
    [wall, browser.engine.cpu_times().iter().map(|(id, ms)| ms - before.get(id).unwrap_or(&0.0)).sum()]
}

fn print_medians(name: &str, times: &[[f64; 2]]) -> [f64; 2] {
    let [wall, cpu] = [0, 1].map(|clock| median(times.iter().map(|time| time[clock])));
    println!("  {name:<16}{wall:5.0} ms, {cpu:5.0} ms of CPU time");
    [wall, cpu]
}

#[test]
#[ignore = "scripts/bench-report runs it"]
fn opening_and_selecting() {
    let pages = std::env::var_os("PAGES").expect("PAGES has this build's page, and perhaps another's after a colon");
    let (pages, mut browser): (Vec<PathBuf>, _) = (std::env::split_paths(&pages).collect(), Browser::start());
    // Reporting each request to a debugger is work that no user's browser does.
    browser.engine.call("Network.disable", serde_json::json!({}));
    let mut opening = vec![Vec::new(); pages.len()];
    for _ in 0..ROUNDS {
        for (page, times) in pages.iter().zip(&mut opening) {
            browser.go_to("about:blank");
            times.push(timed(&mut browser, |browser| browser.open(page)));
            assert!(!browser.texts(".label").is_empty());
        }
    }
    let name = |page: &PathBuf| format!("open, {:.1} MB", page.metadata().unwrap().len() as f64 / 1e6);
    let opening: Vec<_> = pages.iter().zip(&opening).map(|(page, times)| print_medians(&name(page), times)).collect();
    if let [new, base] = opening[..] {
        println!("  {:<16}{:5.2} and {:.2} of the other build's", "", new[0] / base[0], new[1] / base[1]);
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
        print_medians(name, &times);
    }
}
