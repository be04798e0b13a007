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
    browser.click("#changes a.tag");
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
    assert_eq!(browser.texts("#changes th")[1..5], ["Base ms", "New ms", "Measured", "Change"]);
    let number = |text: &str| text.replace('−', "-").split('%').next()?.parse::<f64>().ok();
    let rows = browser.rows("#changes tbody tr");
    let mut drift = number(&rows[1][4]).unwrap();
    let (whole, mut checked) = (drift, 0);
    for row in &rows {
        let Some(figures) = row[1..5].iter().map(|cell| number(cell)).collect::<Option<Vec<f64>>>() else { continue };
        // A stage has its program's.
        if row[0].contains("p-") || row[0].starts_with("phase") || row[0].starts_with("frame") {
            drift = row[0].split_once("with a drift of ").map_or(whole, |(_, own)| number(own).unwrap());
        }
        let [measured, drift, change] = [figures[2], drift, figures[3]].map(|pct| 1.0 + pct / 100.0);
        assert_near(figures[1] / figures[0], measured, 0.002 * measured.max(1.0));
        assert_near(drift * change, measured, 0.002 * measured.max(1.0));
        checked += 1;
    }
    assert!(checked >= 7, "{rows:?}");
    browser.assert_says("#changes", "The first 10% of each run is left out as warm-up");
}

#[test]
fn the_comparison_is_whole_and_accessible_on_every_screen() {
    crate::layout::assert_fits_every_screen(&mut Browser::start(), &PAGE, "");
}
