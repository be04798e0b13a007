//! What an open program shows: its picture, its stages, and the findings of `fips explain`.

use std::fs;
use std::process::Command;

use fips_tests::{Driver, Report, Run, assert_near, fips, program, root, succeed};

use crate::browser::Browser;
use crate::{LEVELS, TREES, id_of, levels_page};

#[test]
fn pictures_are_in_the_rows_and_the_detail_of_a_page_that_is_sent_alone() {
    let run = Run::on(Driver::Llvmpipe, &["--pictures"]).with(|fips| fips.arg(program("pictures")).arg("window"));
    let (run, mut browser) = (run.finish(), Browser::start());
    let page = run.report.folder.with_file_name("alone.html");
    fs::copy(run.report.folder.join("report.html"), &page).unwrap();
    let [water, rock] = ["water", "rock"].map(|label| format!("#{}", run.report.program(label).text("program")));
    crate::layout::assert_fits_every_screen(&mut browser, &page, &water);

    // The program's own pixels are in colour, and the rest are grey.
    let coloured = |image: &str| {
        format!(
            "(async image => {{
                await image.decode();
                const {{naturalWidth: width, naturalHeight: height}} = image, pen = new OffscreenCanvas(width, height).getContext('2d');
                pen.drawImage(image, 0, 0);
                const {{data}} = pen.getImageData(0, 0, width, height);
                return 100 * data.filter((red, at) => at % 4 === 0 && (red !== data[at + 1] || red !== data[at + 2])).length / width / height;
            }})(document.querySelector({image:?}))"
        )
    };
    for (image, pct) in [(&*format!("{water} img"), 30.0), (&format!("{rock} img"), 10.0), (".detail img", 30.0)] {
        assert_near(browser.evaluate(&coloured(image)).as_f64().unwrap(), pct, 0.5);
    }
    browser.assert_says("figcaption", "It changed 30.0% of its target");

    let frames = run.report.rows("frames.csv");
    let aside: Vec<usize> = (0..frames.len()).filter(|&frame| frames[frame].text("frame_ms").is_empty()).collect();
    browser.open_at(&page, &format!("#frame={}", aside[0]));
    browser.assert_says("#moment b", &aside[0].to_string());
    browser.assert_says("#moment", "used for pictures, and in no figure");
    browser.assert_says("#chart-notes", &format!("{} frame", aside.len()));
}

#[test]
fn the_slowest_stage_comes_first_with_its_time_for_each_invocation_and_its_overdraw() {
    let (truth, mut browser) = (Report::open(&LEVELS).stage(TREES, "fragment"), Browser::start());
    browser.open_at(&levels_page(), &format!("#{}", id_of(TREES)));
    assert_eq!(browser.texts(".sources h3"), ["fragment shader", "vertex shader"]);
    let rows = browser.rows(".detail table:first-of-type tr");
    let fragment = rows.iter().find(|row| row[0] == "fragment").unwrap();
    for (title, column) in [("ns each", "ns_per_invocation"), ("Overdraw", "overdraw")] {
        let shown = &fragment[rows[0].iter().position(|other| other == title).unwrap()];
        assert_near(shown.replace(',', "").parse().unwrap(), truth.number(column), 0.006 * truth.number(column));
    }
}

/// The findings are made up, so that they have one of everything. A unit test checks that `page.json` follows from the rows.
#[test]
fn findings_read_as_in_the_terminal_and_shade_the_source() {
    let (scratch, id, mut browser) = (tempfile::tempdir().unwrap(), id_of(TREES), Browser::start());
    let (folder, fixture) = (scratch.path().join("report"), root().join("tests/fixtures/explained"));
    succeed(Command::new("cp").arg("-r").args([&*LEVELS, &folder]));
    let read = |name: &str| fs::read_to_string(fixture.join(name)).unwrap().replace("p-trees", &id);
    for name in ["explain.csv", "experiments.csv", "hotspots.csv"] {
        fs::write(folder.join(name), read(name)).unwrap();
    }
    let (page, part) = (folder.join("report.html"), r#"id="explained" type="application/json">"#);
    let html =
        fs::read_to_string(&page).unwrap().replace(&format!("{part}{{}}"), &format!("{part}{}", read("page.json")));
    fs::write(&page, html).unwrap();
    crate::layout::assert_fits_every_screen(&mut browser, &page, &format!("#{id}"));

    let printed = succeed(fips().arg("report").arg(&folder).arg(format!("--program={id}")));
    let printed = printed.split_whitespace().collect::<Vec<_>>().join(" ");
    let hotspots =
        browser.rows(".explained tr.pick").into_iter().map(|row| format!("{} {} {}", row[0], row[2], row[4]));
    let mut shown = Vec::from_iter(hotspots);
    shown.push(browser.texts(".explained .legend > span").join(", "));
    shown.extend(browser.texts(".gain, #programs tr.open .tag"));
    assert!(shown.len() == 9 && shown.iter().all(|line| printed.contains(line)), "{shown:#?}\n{printed}");
    browser.assert_says("#slowest", "It is limited by math, and ripple() takes 71% of its time.");
    browser.assert_says(".skipped", "<b>wind</b> at vertex:3: it would move the vertices");

    let shaded = "[...document.querySelectorAll('[data-cost]')].map(e => `${e.dataset.line} ${e.dataset.cost}`)";
    assert_eq!(browser.strings(shaded), ["8 ripple()", "60 for loop", "61 u_bark", "62 for loop", "63 for loop"]);
    assert_eq!(browser.texts(".cost"), ["71%", "18%", "9%"]);
    let colours = "[8, 60, 61, 64].map(line => getComputedStyle(document.querySelector(`[data-line='${line}']`)).backgroundColor)";
    assert_eq!(std::collections::BTreeSet::from_iter(browser.strings(colours)).len(), 4);
    browser.click(".explained tr.pick:last-child button");
    assert!(browser.has_focus("[data-line='61']"));

    browser.open(&page);
    browser.assert_says("#explanations", "ripple() trees.frag:4: 71% (68 to 74) of its timeWithout this program");
    browser.click("#explanations a");
    browser.assert_says(".explained", "It is limited by math");
    browser.assert_quiet();
}
