//! The page of `fips compare`.

use std::path::PathBuf;
use std::sync::LazyLock;

use fips_tests::{assert_near, fips, run};

use crate::browser::{Browser, Engine};
use crate::{EDITED, LEVELS, TREES};

/// The levels, against a run in which the trees' shader was edited to cost more.
static PAGE: LazyLock<PathBuf> = LazyLock::new(|| {
    let page = fips_tests::target().join("views-compare.html");
    let output = run(fips().args(["compare", "--format", "html"]).args([&*LEVELS, &*EDITED]));
    std::fs::write(&page, output.stdout).unwrap();
    page
});

pub fn follows_an_edit(browser: &mut Browser<impl Engine>) {
    browser.open(&PAGE);
    browser.click("#changes a");
    browser.assert_says("section:target h2", TREES);
    browser.assert_says("section:target .diff .good", "i < 150;");
    browser.click("section:target a");
    browser.assert_says("tr:target", TREES);
    browser.assert_quiet();
}

#[test]
fn each_figure_follows_from_those_beside_it_and_edited_leads_to_its_diff() {
    let mut browser = Browser::start();
    follows_an_edit(&mut browser);
    assert_eq!(browser.texts("#changes th")[1..6], ["Base ms", "New ms", "Measured", "Drift", "Change"]);
    let figures = |row: &Vec<String>| -> Option<Vec<f64>> {
        row[1..6].iter().map(|cell| cell.replace('−', "-").trim_end_matches('%').parse().ok()).collect()
    };
    let rows: Vec<_> = browser.rows("#changes tbody tr").iter().filter_map(figures).collect();
    assert!(rows.len() >= 7, "{rows:?}");
    for row in rows {
        let [measured, drift, change] = [row[2], row[3], row[4]].map(|pct| 1.0 + pct / 100.0);
        assert_near(row[1] / row[0], measured, 0.002 * measured.max(1.0));
        assert_near(drift * change, measured, 0.002 * measured.max(1.0));
    }
    browser.assert_says("#changes", "The first 10% of each run is left out as warm-up");
}

#[test]
fn the_comparison_is_whole_and_accessible_on_every_screen() {
    crate::layout::assert_fits_every_screen(&mut Browser::start(), &PAGE, "");
}
