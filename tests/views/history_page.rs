//! The page of `fips history`.

use std::path::PathBuf;
use std::sync::LazyLock;

use fips_tests::{fips, run};

use crate::browser::Browser;
use crate::{EDITED, LEVELS, TREES};

/// Five runs, and one that is missing. The trees' shader is edited to cost more at the fourth.
static PAGE: LazyLock<PathBuf> = LazyLock::new(|| {
    let page = fips_tests::target().join("views-history.html");
    let runs = [&*LEVELS, &LEVELS.join("missing"), &*LEVELS, &*LEVELS, &*EDITED, &*EDITED];
    std::fs::write(&page, run(fips().args(["history", "--format", "html"]).args(runs)).stdout).unwrap();
    page
});

#[test]
fn a_step_in_a_chart_leads_to_its_diff() {
    let mut browser = Browser::start();
    browser.open(&PAGE);
    let card = ".trend:has(.step a)";
    browser.assert_says(&format!("{card} h2"), TREES);
    browser.drag(&format!("{card} .u-over"), 0.75, 0.75);
    browser.assert_says("section:target h2", "to slow");
    browser.assert_says("section:target .diff .good", "i < 150;");
    browser.assert_says("#left-out", "missing");
    browser.assert_quiet();
}

#[test]
fn a_card_has_a_link_by_its_id_and_gives_each_runs_value_to_the_keys() {
    let mut browser = Browser::start();
    browser.open(&PAGE);
    let card = ".trend:has(.step a)";
    let [text, link] = [card.to_owned(), format!("{card} a.id")].map(|part| browser.texts(&part).remove(0));
    assert!(
        text.contains("as measured, with a drift of") && !text.contains("a run") && link.starts_with("p-"),
        "{text}"
    );
    browser.drag(&format!("{card} .u-over"), 0.0, 0.0);
    let first = browser.text(&format!("{card} [aria-live]"));
    browser.press("End");
    assert!(first.ends_with("ms as measured") && !first.starts_with("slow"), "{first}");
    browser.assert_says(&format!("{card} [aria-live]"), "slow (2): ");
    browser.assert_quiet();
}

#[test]
fn the_history_is_whole_and_accessible_on_every_screen() {
    crate::layout::assert_fits_every_screen(&mut Browser::start(), &PAGE, "");
}
