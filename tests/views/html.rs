use std::path::Path;

use fips_tests::{Driver, Report, Run, fips, run, stderr};

use crate::browser::Browser;
use crate::{HOSTILE_SHOWN, SAMPLE, hostile};

const PICTURE: &str = "document.querySelector('.lanes canvas').toDataURL()";

#[test]
fn the_report_sorts_zooms_and_opens_a_program_offline() {
    let (report, mut browser) = (Report::open(&SAMPLE), Browser::start());
    browser.open(&SAMPLE.join("report.html"));
    let ranked: Vec<_> = report.rows("programs.csv").iter().map(|row| row.text("label").to_owned()).collect();
    assert_eq!(browser.texts(".label"), ranked);
    assert!(
        browser
            .text("#findings")
            .contains(&format!("{:.1}% of GPU time", report.program(&ranked[0]).number("gpu_pct")))
    );

    browser.click("#sort-label");
    assert_eq!(browser.texts(".label"), ["bloom", "sky", "water"]);
    browser.click("#sort-label");
    assert_eq!(browser.texts(".label"), ["water", "sky", "bloom"]);
    browser.click("#sort-calls");
    assert_eq!(browser.texts(".label"), ["bloom", "water", "sky"]);

    browser.click(&format!("#{}", report.program("water").text("program")));
    assert!(browser.text(".detail .code").contains("for (int i = 0; i < 24; i++)"));
    assert!(browser.text(".detail table").contains("fragment"));
    browser.type_into("#filter", "BLO");
    assert_eq!(browser.texts(".label"), ["bloom"]);

    browser.click("#chosen button");
    assert_eq!(browser.frames(), None);
    let whole = browser.evaluate(PICTURE);
    browser.drag(".lanes .over", 0.85, 0.98);
    let [first, last] = browser.frames().unwrap();
    assert!((1..80).contains(&(last - first)) && browser.evaluate(PICTURE) != whole, "{first} to {last}");
    browser.click("#reset");
    assert_eq!(browser.frames(), None);

    assert_eq!(browser.texts(".flame b"), ["Frame", "scene", "sea", "post"]);
    browser.click(".flame button:nth-child(3)");
    assert_eq!(browser.texts(".flame b"), ["Frame", "scene", "sea"]);
    assert!(browser.text("#hitches").contains("compiling and linking shaders"));

    let background = "getComputedStyle(document.body).backgroundColor";
    let light = browser.evaluate(background);
    browser.set_theme("dark");
    assert_ne!(browser.evaluate(background), light);
    browser.click("#theme");
    assert_eq!(browser.evaluate(background), light);
    browser.click("#hitches tbody a");
    browser.assert_quiet();
}

#[test]
fn a_games_text_stays_text_in_both_pages() {
    let (base, new, mut browser) = (hostile("2"), hostile("100"), Browser::start());
    browser.open(&new.report.folder.join("report.html"));
    browser.click("#programs tr.pick");
    browser.click(".flame [aria-pressed]");
    for selector in ["#findings", "#frames .legend", ".label", ".detail .code", ".flame", "#scopes table"] {
        assert!(browser.text(selector).contains(HOSTILE_SHOWN), "{selector}: {}", browser.text(selector));
    }
    assert!(browser.text("#hitches").contains(HOSTILE_SHOWN));
    assert_eq!(browser.texts("img, main script").len(), 0);
    browser.assert_quiet();

    // The verdict depends on the machine's load, so the page is held to that of the same comparison in JSON.
    let (page, mut compare) = (new.report.folder.join("compare.html"), fips());
    compare.args(["compare", "--format", "html", "--write", "json=compare.json"]).current_dir(&new.report.folder);
    let output = run(compare.args([&base.report.folder, &new.report.folder]));
    let truth = std::fs::read(page.with_extension("json")).unwrap_or_else(|_| panic!("{}", stderr(&output)));
    let truth: serde_json::Value = serde_json::from_slice(&truth).unwrap();
    std::fs::write(&page, output.stdout).unwrap();
    browser.open(&page);
    assert_eq!(browser.text("#verdict").starts_with("Failed"), truth["outcome"] == "regression");
    let program = truth["rows"].as_array().unwrap().iter().find(|row| row["subject"] == "program").unwrap();
    let row = browser.texts("#changes tr").into_iter().find(|row| row.contains(HOSTILE_SHOWN)).unwrap();
    assert!(row.ends_with(program["verdict"].as_str().unwrap()), "{row}");
    assert!(
        row.contains(&format!("{:.1}%", program["change"]["pct"].as_f64().unwrap().abs())) || row.contains(">+9999%"),
        "{row}"
    );
    assert!(browser.text(".diff .bad").contains("i < 2;") && browser.text(".diff .good").contains("i < 100;"));
    assert_eq!(browser.texts("img, main script").len(), 0);
    browser.assert_quiet();
}

#[test]
fn runs_with_little_to_show_still_get_a_page_that_says_why() {
    let mut browser = Browser::start();
    let mut check = |folder: &Path, selector: &str, expected: &[&str]| {
        browser.open(&folder.join("report.html"));
        let texts = browser.texts(selector);
        assert!(expected.iter().all(|start| texts.iter().any(|text| text.starts_with(start))), "{texts:#?}");
        browser.assert_accessible();
        browser.assert_quiet();
    };
    check(
        &Run::on(Driver::Llvmpipe, &["true"]).finish().report.folder,
        "#nothing > *, #nothing li",
        &["No frames were measured", "Cause", "The program drew nothing", "A wrapper replaces LD_PRELOAD. Have it add"],
    );
    check(
        &crate::scenario("heavy", &["--paused"]).finish().report.folder,
        "#nothing > *, .why",
        &[
            "No GPU time was measured",
            "No frame was timed",
            "Next step",
            "Send SIGUSR1",
            "no time: it ran in no timed frame",
        ],
    );
    check(&crate::scenario("heavy", &["--frames", "1"]).finish().report.folder, ".card span", &["Too few frames"]);
}
