//! The chart draws only what was measured, leaves nothing out in silence, and works by keys.

use fips_tests::{Report, assert_near};

use crate::browser::{Browser, Engine};
use crate::{LEVELS, across, levels_page};

/// How many pixels have a colour, and not a grey, in each lane's column at this fraction of the chart's width.
fn coloured_pixels(browser: &mut Browser, at: f64) -> [u64; 2] {
    let counts = browser.evaluate(&format!(
        "[...document.querySelectorAll('.lanes canvas')].map(canvas => {{
            const over = document.querySelector('.lanes .over'), x = Math.round(over.offsetLeft + {at} * over.clientWidth);
            const {{data}} = canvas.getContext('2d').getImageData(x, 0, 1, canvas.height);
            const spread = at => Math.max(...data.slice(at, at + 3)) - Math.min(...data.slice(at, at + 3));
            return data.filter((_, at) => at % 4 === 0 && data[at + 3] > 128 && spread(at) > 60).length;
        }})"
    ));
    serde_json::from_value(counts).unwrap()
}

fn untimed_frame_after(first: usize) -> usize {
    let frames = Report::open(&LEVELS).rows("frames.csv");
    (first..).find(|&frame| frames[frame].text("gpu_busy_ms").is_empty()).unwrap()
}

#[test]
fn loading_is_drawn_as_loading_and_no_first_use_is_painted_over_play() {
    let mut browser = Browser::start();
    browser.open(&levels_page());
    for frame in [200, 600] {
        assert_eq!(coloured_pixels(&mut browser, across(frame, 0.5)), [0, 0]);
        for lane in [0.3, 0.9] {
            browser.hover(".lanes .over", across(frame, 0.5), lane);
            browser.assert_says("#tip", &format!("Frame {frame}loading"));
        }
    }
    // The cave's frames are all alike, so those just after its loading must be drawn as high as its last ones.
    let [early, late] = [608, 880].map(|frame| coloured_pixels(&mut browser, across(frame, 0.5))[1] as f64);
    assert!(late > 5.0 && early < 2.0 * late, "{early} and {late} pixels");
}

#[test]
fn estimates_are_called_estimates_and_a_frame_with_no_figure_is_a_gap() {
    let (frames, mut browser) = (Report::open(&LEVELS).rows("frames.csv"), Browser::start());
    browser.open_at(&levels_page(), "#frames=700-715");
    let time = |frame: usize| frames[frame].number("start_ms");
    let at = |frame: usize, part: f64| {
        (time(frame) + part * (time(frame + 1) - time(frame)) - time(700)) / (time(716) - time(700))
    };
    for (frame, row) in (700..716).zip(&frames[700..]) {
        let is_timed = !row.text("gpu_busy_ms").is_empty();
        assert_eq!(coloured_pixels(&mut browser, at(frame, 0.25))[0] == 0, is_timed, "the line at frame {frame}");
        browser.hover(".lanes .over", at(frame, 0.5), 0.3);
        browser.assert_says("#tip", &format!("Frame {frame}"));
        browser.assert_says("#tip", if is_timed { "slowed by fips's timing" } else { "GPU not timed" });
    }
    browser.hover(".lanes .over", at(705, 0.5), 0.9);
    browser.assert_says("#tip", "Frames 704 to 707, GPU time a frame, estimated, with");
    browser.assert_says("#tip li", "≈");
    browser.assert_says("#frames .legend", "hatched: estimated");
}

#[test]
fn nothing_is_left_out_in_silence() {
    let (report, mut browser) = (Report::open(&LEVELS), Browser::start());
    browser.open_at(&levels_page(), "#frames=320-599");
    browser.assert_says("#chart-notes", "cut off by the scale, of up to 2");
    browser.click("#full-height");
    assert!(!browser.text("#chart-notes").contains("cut off"));

    browser.open(&levels_page());
    let unscoped = browser.rows("#scopes tbody tr").pop().unwrap();
    assert_eq!(unscoped[0], "in no scope");
    let upload = report.program("buffer upload").number("gpu_ms_per_frame");
    assert_near(unscoped[2].parse().unwrap(), upload, 0.0006 + 0.005 * upload);
    browser.click(".flame [aria-label^='in no scope']");
    assert_eq!(browser.texts(".label"), ["buffer upload"]);
    browser.press("Escape");

    let hitches = report.run["findings"]["hitches"].as_u64().unwrap() as usize;
    browser.click("#hitches .more");
    assert!(hitches > 20);
    assert_eq!(browser.rows("#hitches tbody tr").len(), hitches);

    browser.type_into("#filter", "prop_3");
    browser.assert_says("#programs .why", "only in loading");
    browser.assert_quiet();
}

pub fn steers_by_keys(browser: &mut Browser<impl Engine>) {
    let frame = untimed_frame_after(700);
    browser.open_at(&levels_page(), &format!("#frame={}", frame - 1));
    browser.evaluate("document.getElementById('range').focus()");
    browser.press("Tab");
    assert!(browser.has_focus("#chart"));
    browser.press("ArrowRight");
    let text = browser.text("#moment p:first-child");
    let ms = text.strip_prefix(&format!("Frame {frame} · ")).and_then(|rest| rest.split(' ').next()).expect(&text);
    let truth = Report::open(&LEVELS).rows("frames.csv")[frame].number("frame_ms");
    assert_near(ms.parse().unwrap(), truth, 0.1 * truth);

    browser.press("[");
    assert_eq!(browser.frames(), Some([frame as u64, 899]));
    browser.press("+");
    assert!(browser.frames().unwrap()[1] < 810 && browser.has_focus("#chart"));
    browser.press("0");
    assert_eq!((browser.frames(), browser.text("#moment")), (None, String::new()));
    browser.press("n");
    browser.assert_says("#moment", "a hitch of");
    browser.press("/");
    assert!(browser.has_focus("#filter:placeholder-shown"));
    browser.assert_says("#keys", "0 whole run");
    browser.assert_quiet();
}

#[test]
fn keys_read_a_frame_and_zoom_and_reset() {
    steers_by_keys(&mut Browser::start());
}

#[test]
fn the_focus_goes_where_the_eye_does() {
    let mut browser = Browser::start();
    browser.open_at(&levels_page(), "#frames=1-899");
    for (control, next) in [
        ("#reset", "#chart"),
        ("#slowest", "tr.open button"),
        (".detail .raw", ".detail .raw"),
        ("tr.open button", "#programs tr:first-child [aria-expanded=false]"),
        ("#more-programs", "#programs tr:nth-child(16) button"),
        ("#sort-ms", "#sort-ms"),
        ("#hitches .more", "#hitches tr:nth-child(6) a"),
        ("#worst", "#chart"),
        ("#zoom-in", "#zoom-in"),
        (".flame [aria-label^=post]", ".flame [aria-pressed=true]"),
        ("#chosen button", "#chart"),
    ] {
        browser.evaluate(&format!("document.querySelector({control:?}).focus()"));
        browser.press("Enter");
        assert!(
            browser.has_focus(next),
            "after {control}: {}",
            browser.evaluate("document.activeElement.cloneNode().outerHTML")
        );
    }
    browser.assert_quiet();
}
