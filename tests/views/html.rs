use std::path::Path;

use fips_tests::{Driver, Report, Run, fips, run, stderr};
use serde_json::json;

use crate::browser::Browser;
use crate::{HOSTILE_SHOWN, SAMPLE, hostile};

const PICTURE: &str = "document.querySelector('canvas').toDataURL()";

fn frames_in_view(browser: &mut Browser) -> [u64; 2] {
    let text = browser.text("#range");
    text.split(' ').filter_map(|word| word.parse().ok()).collect::<Vec<_>>().try_into().expect(&text)
}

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
    browser.click("input");
    browser.call("Input.insertText", json!({ "text": "BLO" }));
    assert_eq!(browser.texts(".label"), ["bloom"]);

    assert_eq!(frames_in_view(&mut browser), [0, 89]);
    let whole = browser.evaluate(PICTURE);
    browser.drag("canvas", 0.45, 0.6);
    let [first, last] = frames_in_view(&mut browser);
    assert!((1..80).contains(&(last - first)) && browser.evaluate(PICTURE) != whole, "{first} to {last}");
    browser.click("#reset");
    assert_eq!(frames_in_view(&mut browser), [0, 89]);

    assert_eq!(browser.texts(".flame b"), ["Frame", "scene", "sea", "post"]);
    browser.click(".flame button:nth-child(3)");
    assert_eq!(browser.texts(".flame b"), ["Frame", "scene", "sea"]);
    assert!(browser.text("#hitches").contains("compiling and linking shaders"));

    let background = "getComputedStyle(document.body).backgroundColor";
    let light = browser.evaluate(background);
    browser.call(
        "Emulation.setEmulatedMedia",
        json!({ "features": [{ "name": "prefers-color-scheme", "value": "dark" }] }),
    );
    assert_ne!(browser.evaluate(background), light);
    browser.click("#theme");
    assert_eq!(browser.evaluate(background), light);
    browser.click("#hitches tbody button");
    browser.assert_quiet();
}

#[test]
fn a_games_text_stays_text_in_both_pages() {
    let (base, new, mut browser) = (hostile("2"), hostile("100"), Browser::start());
    browser.open(&new.report.folder.join("report.html"));
    browser.click("#programs tr.pick");
    browser.click(".flame button:last-child");
    for selector in ["#findings", "#frames .legend", ".label", ".detail .code", ".flame", "#scopes table"] {
        assert!(browser.text(selector).contains(HOSTILE_SHOWN), "{selector}: {}", browser.text(selector));
    }
    assert!(browser.text("#hitches").contains(&HOSTILE_SHOWN[..30]));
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
    let mut check = |folder: &Path, expected: &str| {
        browser.open(&folder.join("report.html"));
        assert!(browser.text("main").contains(expected), "{}", browser.text("main"));
        browser.assert_quiet();
    };
    check(&Run::on(Driver::Llvmpipe, &["true"]).finish().report.folder, "the program drew nothing");
    check(&crate::scenario("heavy", &["--paused"]).finish().report.folder, "no frame was timed");
    check(&crate::scenario("heavy", &["--frames", "1"]).finish().report.folder, "Too few frames");
}
