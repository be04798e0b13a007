//! GPU memory on the page.

use fips_tests::{Driver, Run, compile};

use crate::browser::Browser;

#[test]
fn the_table_of_memory_follows_a_stretch() {
    let game = compile("programs/memory.c", &["-g", "-lEGL", "-lGL"]);
    let run = Run::on(Driver::Llvmpipe, &["--stacks=off"]).with(|fips| fips.arg(game).arg("leak")).finish();
    let (mut browser, page) = (Browser::start(), run.report.folder.join("report.html"));
    let labels = |browser: &mut Browser| {
        let rows = browser.rows("#memory tr");
        rows.into_iter().find(|row| row[1].starts_with("make_label")).unwrap()[2..].join("|")
    };
    browser.open(&page);
    browser.assert_says("main", "Memory grows by 16 KiB a frame: 200 textures of 64x64 RGBA8");
    assert_eq!(labels(&mut browser), "200|3.13 MiB|3.13 MiB|");
    assert_eq!(browser.texts("#chart .lanes canvas").len(), 3);
    browser.assert_accessible();
    browser.open_at(&page, "#frames=10-49");
    assert_eq!(labels(&mut browser), "50|800 KiB|800 KiB|+640 KiB|");
    browser.resize(400);
    browser.assert_nothing_is_cut_off();
    browser.assert_quiet();
}
