//! The game's functions on the page and in the timeline.

use std::path::PathBuf;
use std::sync::LazyLock;

use fips_tests::{Report, assert_near, fips, root, succeed, target};

use crate::browser::Browser;

/// Every 40th frame loses 80 ms, in turn to `collect_garbage`, `wait_for_assets`, `read_save` and `nap`.
static LATE: LazyLock<PathBuf> = LazyLock::new(|| {
    let (capture, folder) = (root().join("tests/fixtures/captures/causes-late.fips"), target().join("views-causes"));
    succeed(fips().arg("report").arg(capture).arg("--force").arg("-o").arg(&folder));
    folder
});

const REASONS: [&str; 4] = ["collect_garbage", "wait_for_assets", "read_save", "nap"];

fn bar(function: &str) -> String {
    format!("#functions .flame [aria-label^='{function} ']")
}

fn reasons_shown(browser: &mut Browser) -> Vec<&'static str> {
    REASONS.into_iter().filter(|name| !browser.texts(&bar(name)).is_empty()).collect()
}

#[test]
fn the_flame_graph_follows_a_stretch_and_a_hitch_and_widens_a_function() {
    let (mut browser, page) = (Browser::start(), LATE.join("report.html"));
    browser.open(&page);
    assert_eq!(reasons_shown(&mut browser), REASONS);
    browser.assert_says("#groups", "160 frames");
    browser.assert_accessible();
    browser.click(&bar("nap"));
    assert_eq!(reasons_shown(&mut browser), ["nap"]);
    browser.open_at(&page, "#frames=60-140");
    assert_eq!(reasons_shown(&mut browser), ["wait_for_assets", "read_save"]);
    browser.navigate("location.hash = 'frame=119'");
    assert_eq!(reasons_shown(&mut browser), ["read_save"]);
    let shown = browser.text(&bar("read_save"));
    let length = Report::open(&LATE).rows("frames.csv")[119].number("frame_ms");
    assert_near(shown.split(' ').nth(1).unwrap().parse().unwrap(), length, 0.15 * length);
    browser.assert_quiet();
}

#[test]
fn the_timeline_gives_each_hitch_its_function() {
    let timeline = std::fs::read_to_string(LATE.join("timeline.json")).unwrap();
    assert!(REASONS.iter().all(|name| timeline.contains(&format!(" in {name} (causes.c:"))));
}
