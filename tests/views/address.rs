//! A view of the report has an address.

use fips_tests::Report;

use crate::browser::{Browser, Engine};
use crate::{LEVELS, id_of, levels_page};

fn view(browser: &mut Browser<impl Engine>) -> [String; 4] {
    let fields = browser.strings("[...document.querySelectorAll('input')].map(input => input.value)").join(" ");
    [browser.text("#programs"), browser.text("#figures, #moment"), browser.text("#chosen, [aria-sort]"), fields]
}

pub fn comes_back_to_a_view(browser: &mut Browser<impl Engine>) {
    browser.open(&levels_page());
    let mut views = vec![view(browser)];
    let glow = format!("#{}", id_of("glow_first_pass"));
    for step in ["#sort-label", "#range", ".flame [aria-label^=post]", "#filter", &glow, "#worst"] {
        match step {
            "#range" => browser.type_into(step, "300-499"),
            "#filter" => browser.type_into(step, "glow s"),
            _ => browser.click(step),
        }
        if step == "#range" {
            browser.press("Enter");
        }
        assert_ne!(views.last(), Some(&view(browser)), "{step}");
        views.push(view(browser));
    }
    let address = browser.address();
    assert_eq!(address, format!("{glow}&frames=300-499&frame=333&scope=post&filter=glow+s&sort=label"));

    for earlier in views.iter().rev().skip(1) {
        browser.navigate("history.back()");
        assert_eq!(&view(browser), earlier);
    }
    browser.open_at(&levels_page(), &address);
    assert_eq!(Some(&view(browser)), views.last());
    browser.assert_quiet();
}

#[test]
fn back_undoes_each_step_and_a_pasted_link_shows_the_same_view() {
    comes_back_to_a_view(&mut Browser::start());
}

#[test]
fn an_id_in_the_address_opens_its_program_whatever_its_rank() {
    let (programs, mut browser) = (Report::open(&LEVELS).rows("programs.csv"), Browser::start());
    let id = programs.last().unwrap().text("program");
    let is_in_sight =
        format!("(top => top >= 0 && top < innerHeight)(document.getElementById('{id}').getBoundingClientRect().top)");
    browser.open_at(&levels_page(), &format!("#{id}"));
    browser.assert_says(".detail", id);
    assert!(browser.holds(&is_in_sight) && programs.len() > browser.texts(".label").len());

    let short = browser.text(&format!("#{id} .id"));
    assert!(short.len() < id.len());
    browser.open(&levels_page());
    browser.navigate(&format!("location.hash = '{short}'"));
    browser.assert_says(".detail", id);
    assert!(browser.holds(&is_in_sight));
    browser.assert_quiet();
}

#[test]
fn an_address_or_a_stretch_that_means_nothing_says_why() {
    let mut browser = Browser::start();
    browser.open_at(&levels_page(), "#p-zz&p-&frames=5000-6000&scope=moon&sort=%3Cb%3E&frame=x&filter=%E0%A4%A");
    let faults = browser.texts("#faults li");
    let causes =
        ["no such program", "it fits", "frames 0 to 899", "no such scope", "the columns are", "frames 0 to 899"];
    assert!(faults.len() == 6 && faults.iter().zip(causes).all(|(fault, cause)| fault.contains(cause)), "{faults:#?}");

    browser.open(&levels_page());
    browser.type_into("#range", "9-3");
    browser.press("Enter");
    browser.assert_says("[role=alert]", "Give the first frame and then the last");
    browser.type_into("#range", " 600 – ");
    browser.press("Enter");
    assert_eq!((browser.frames(), browser.text("[role=alert]")), (Some([600, 899]), String::new()));
    browser.assert_quiet();
}
