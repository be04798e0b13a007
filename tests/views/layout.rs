//! The pages fit any screen, in both themes.

use std::path::Path;

use crate::browser::Browser;
use crate::{TREES, id_of, levels_page};

/// The colours are the same at every width, so each theme need not meet each.
pub fn assert_fits_every_screen(browser: &mut Browser, page: &Path, address: &str) {
    browser.open_at(page, address);
    browser.evaluate("document.querySelectorAll('details').forEach(details => { details.open = true })");
    for (width, theme) in [(390, Some("dark")), (830, None), (900, None), (1440, Some("light"))] {
        browser.resize(width);
        browser.assert_nothing_is_cut_off();
        if let Some(theme) = theme {
            browser.set_theme(theme);
            browser.assert_accessible();
        }
    }
    browser.assert_quiet();
}

#[test]
fn the_report_is_whole_and_accessible_on_a_phone_a_tablet_and_a_desktop() {
    let mut browser = Browser::start();
    for view in ["frame=333", "frames=300-499&scope=world&filter=wind"] {
        assert_fits_every_screen(&mut browser, &levels_page(), &format!("#{}&{view}", id_of(TREES)));
    }
    for width in [390, 900] {
        browser.resize(width);
        assert!(browser.area(".name > span:last-child")[2] > 250.0);
    }
}

#[test]
fn a_long_source_keeps_its_place_and_can_be_shown_at_its_full_height() {
    let mut browser = Browser::start();
    browser.open_at(&levels_page(), &format!("#{}", id_of(TREES)));
    let is_all_in_sight = "(box => box.scrollHeight <= box.clientHeight)(document.querySelector('.code'))";
    assert!(!browser.holds(is_all_in_sight));
    browser.evaluate("document.querySelector('.code').scrollTop = 200");
    browser.settle();
    browser.click("#sort-ms");
    assert_eq!(browser.evaluate("document.querySelector('.code').scrollTop"), 200);
    browser.click(".tall");
    assert!(browser.holds(is_all_in_sight));
}
