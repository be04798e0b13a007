//! A stretch, a scope, a hitch and a filter each narrow the rest of the page.

use fips_tests::{Driver, Report, Run, assert_near, fips, on_cpu_clock, program, succeed};

use crate::browser::{Browser, Engine};
use crate::{LEVELS, TREES, across, id_of, levels_page};

/// The page's figures, programs and scopes are those that the terminal prints for its stretch.
fn assert_agrees_with_the_terminal(browser: &mut Browser<impl Engine>) {
    let [first, last] = browser.frames().expect("a stretch is selected");
    let print = |frames: &str| succeed(fips().arg("report").arg(&*LEVELS).args(["--frames", frames]));
    let (exact, notes) = (print(&format!("{first}-{last}")), browser.text("#chart-notes"));
    // The page says where GPU times are those of whole blocks.
    let blocks =
        notes.split_once("those of frames ").map(|(_, rest)| rest.split('.').next().unwrap().replace(" to ", "-"));
    let printed = blocks.map_or(exact.clone(), |blocks| print(&blocks));
    let table =
        |heading: &str| printed.split("\n\n").find(|table| table.lines().next().unwrap().contains(heading)).unwrap();
    let [programs, scopes] = ["calls/frame", "self ms"].map(table);
    let words = |table: &'_ str| -> Vec<Vec<String>> {
        let rows = table.lines().skip(1).filter(|line| !line.contains("95% interval"));
        rows.map(|line| line.split_whitespace().map(str::to_owned).collect()).collect()
    };

    let figures = browser.strings("[...document.querySelectorAll('#figures b')].map(e => e.firstChild.data)");
    let [fps, mean, max, gpu, play, timed] = &figures[..] else { panic!("{figures:?}") };
    let lines = [
        format!(": {play} of play, {timed} timed whole"),
        format!("{} fps; frame time mean {mean}, max {max} ms", fps.replace(',', "")),
    ];
    assert!(lines.iter().all(|line| exact.contains(line)), "{lines:#?}\n{exact}");
    assert!(printed.contains(&format!("GPU time {gpu} ms a frame")), "{gpu}: {printed}");

    let ids = browser.strings("[...document.querySelectorAll('#programs tr.pick')].map(row => row.id)");
    let shown = browser
        .rows("#programs tr.pick")
        .into_iter()
        .zip(ids)
        .map(|(row, id)| [row[1].clone(), row[2].replace(" ±", ""), id]);
    let (shown, printed) = (Vec::from_iter(shown), words(programs));
    assert_eq!(shown.len(), printed.len());
    for ([share, ms, id], row) in shown.iter().zip(&printed) {
        // Only the terminal has an interval for a stretch, and so may give a bound.
        let is_below = |bound: &str| ms.parse::<f64>().unwrap() < bound.parse().unwrap();
        assert!(
            row[0] == *share && row.contains(id) && row[1].strip_prefix('<').map_or(row[1] == *ms, is_below),
            "{ms} {row:?}"
        );
    }

    let shown = browser.rows("#scopes tbody tr").into_iter().filter(|row| row[0] != "in no scope");
    let printed = words(scopes).into_iter().map(|row| [&row[row.len() - 1..], &row[..3]].concat());
    assert_eq!(Vec::from_iter(shown), Vec::from_iter(printed));
}

fn drags_over_a_level(browser: &mut Browser<impl Engine>) {
    browser.open(&levels_page());
    assert_eq!(browser.texts(".label")[0], TREES);
    browser.drag(".lanes .over", across(610, 0.0), across(890, 0.0));
    let [first, last] = browser.frames().unwrap();
    assert!((601..630).contains(&first) && (870..900).contains(&last), "{first} to {last}");
    let mut labels = browser.texts(".label");
    assert_eq!(labels[0], "rock");
    labels.sort();
    assert_eq!(labels, ["buffer upload", "rock", "sky"]);
    assert_eq!(browser.texts(".flame b"), ["Frame", "world", "cave", "post", "in no scope"]);
    browser.assert_says("#slowest", "rock");
    assert_agrees_with_the_terminal(browser);

    // The whole run stays in reach above the stretch.
    browser.drag(".overview .over", across(20, 0.0), across(190, 0.0));
    assert!(browser.texts(".label").contains(&"menu".to_owned()) && browser.frames().unwrap()[1] < 200);
    assert_agrees_with_the_terminal(browser);
    browser.assert_quiet();
}

fn clicks_a_scope(browser: &mut Browser<impl Engine>) {
    browser.open(&levels_page());
    browser.click(".flame [aria-label^=post]");
    let passes = Report::open(&LEVELS).rows("passes.csv");
    let truth: Vec<_> = passes.iter().filter(|row| row.text("path") == "post").collect();
    let labels = Vec::from_iter(truth.iter().map(|row| row.text("label")));
    assert_eq!((browser.texts(".label"), labels.len()), (browser.texts(".flame .program"), 3));
    assert_eq!(browser.texts(".label"), labels);
    for (shown, truth) in browser.rows("#programs tr.pick").iter().zip(truth) {
        assert_near(shown[2].replace(" ±", "").parse().unwrap(), truth.number("gpu_ms_per_frame"), 0.006);
        assert_near(shown[3].parse().unwrap(), truth.number("calls_per_frame"), 0.006);
    }

    // The report does not say how a program was split between scopes in one stretch.
    browser.type_into("#range", "300-499");
    browser.press("Enter");
    for row in browser.rows("#programs tr.pick") {
        assert_eq!(row[2].starts_with('≈'), row[0].starts_with("sky"), "{row:?}");
    }
    browser.click(".flame [data-key=frame]");
    browser.click(".flame [aria-label^=world]");
    assert_eq!(browser.texts(".label"), [TREES, "sky"]);
    browser.click(".flame .program[aria-label^=trees]");
    browser.assert_says(".detail", "USE_WIND");
    browser.assert_quiet();
}

fn clicks_a_hitch(browser: &mut Browser<impl Engine>) {
    browser.open(&levels_page());
    browser.click("#hitches a[href='#frame=333']");
    browser.assert_says("#moment", "Frame 333: a hitch of 2");
    let ([left, _, width, _], [mark, _, mark_width, _]) = (browser.area(".lanes .over"), browser.area(".marker"));
    assert_near(mark, left + width * across(333, 0.0), 2.0);
    assert_near(mark + mark_width, left + width * across(333, 1.0), 3.0);
    let mut linked = browser.strings("[...document.querySelectorAll('#moment .work a')].map(a => a.hash.slice(1))");
    let mut drawn = [TREES, "sky", "glow_gaussian_across", "glow_first_pass", "buffer upload"].map(id_of);
    linked.sort();
    drawn.sort();
    assert_eq!(linked, drawn);

    browser.click("#zoom-in");
    assert_eq!(browser.frames(), Some([318, 348]));
    browser.click(&format!("#moment a[href='#{}']", id_of("sky")));
    assert!(browser.has_focus(&format!("#{} [aria-expanded=true]", id_of("sky"))));
    browser.assert_quiet();
}

fn filters(browser: &mut Browser<impl Engine>) {
    browser.open(&levels_page());
    let all = Report::open(&LEVELS).rows("programs.csv").len();
    let glows = ["glow_first_pass", "glow_gaussian_across"];
    let cases: [(&str, &[&str]); 7] = [
        ("glow ", &glows),
        ("Gaussian  glow", &glows[1..]),
        ("use_wind", &[TREES]),
        ("#define TAPS 5", &glows[1..]),
        ("UNUSED_FOG", &[]),
        ("ripple( glow", &glows),
        (&id_of("rock")[..8], &["rock"]),
    ];
    for (words, expected) in cases {
        browser.type_into("#filter", words);
        let mut labels = browser.texts(".label");
        labels.sort();
        assert_eq!(labels, expected, "{words}");
        browser.assert_says("#tally", &format!("{} of {all}", expected.len()));
    }
    browser.type_into("#filter", "wind");
    browser.assert_says("#programs .why", "#define USE_WIND 1");
    browser.assert_quiet();
}

#[test]
fn a_drag_over_a_level_gives_its_figures_programs_and_scopes() {
    drags_over_a_level(&mut Browser::start());
}

#[test]
fn any_stretch_has_the_figures_of_the_terminal() {
    let (mut browser, mut random) = (Browser::start(), fastrand::Rng::with_seed(18));
    browser.open(&levels_page());
    for _ in 0..12 {
        let first = random.u64(1..880);
        browser.navigate(&format!("location.hash = 'frames={first}-{}'", random.u64(first + 16..900)));
        assert_agrees_with_the_terminal(&mut browser);
    }
    browser.assert_quiet();
}

#[test]
fn a_stretchs_frame_time_is_that_of_its_untimed_frames() {
    let frames = Report::open(&LEVELS).rows("frames.csv");
    let untimed = frames[640..880].iter().filter(|frame| frame.text("gpu_busy_ms").is_empty());
    let lengths: Vec<f64> = untimed.map(|frame| frame.number("frame_ms")).collect();
    let printed = succeed(fips().arg("report").arg(&*LEVELS).arg("--frames=640-879"));
    let mean: f64 = printed.split_once("mean ").unwrap().1.split(',').next().unwrap().parse().unwrap();
    assert_near(mean, lengths.iter().sum::<f64>() / lengths.len() as f64, 0.05 * mean);
}

#[test]
fn scopes_that_come_to_more_than_their_programs_are_accounted_for() {
    let folder = tempfile::tempdir().unwrap();
    for file in ["run.json", "programs.csv", "series.csv", "scopes.csv"] {
        std::fs::copy(LEVELS.join(file), folder.path().join(file)).unwrap();
    }
    let rows = "first_frame,frames,measured_frames,path,gpu_ms_per_frame\n700,4,1,world,500\n700,4,1,post,250\n";
    std::fs::write(folder.path().join("scope_series.csv"), rows).unwrap();
    let printed = succeed(fips().arg("report").arg(folder.path()).arg("--frames=700-703"));
    assert!(printed.contains("The scopes add up to 750 ms and the programs to "), "{printed}");
}

#[test]
fn a_scope_lists_its_programs() {
    clicks_a_scope(&mut Browser::start());
}

#[test]
fn a_hitch_is_picked_out_with_its_programs_as_links() {
    clicks_a_hitch(&mut Browser::start());
}

#[test]
fn a_cause_has_its_programs_whole_name_and_id() {
    let (run, mut browser) = (crate::scenario("levels", &["--every", "1", "--frames", "480"]), Browser::start());
    let run = run.with(on_cpu_clock).replay("three_levels-every-1");
    browser.open_at(&run.report.folder.join("report.html"), "#frame=470");
    for selector in ["#moment .cause", "#hitches .cause"] {
        browser.assert_says(selector, &format!("{TREES} {} took", &id_of(TREES)[..8]));
    }
    assert_eq!(browser.texts("#moment .work li").iter().position(|line| line.contains("30 calls")), Some(0));
}

#[test]
fn the_cause_of_loading_links_to_its_program() {
    let run =
        Run::on(Driver::Llvmpipe, &[]).with(|fips| on_cpu_clock(fips).arg(program("play")).args(["loads", "120"]));
    let (run, mut browser) = (run.replay("loads-120"), Browser::start());
    browser.open(&run.report.folder.join("report.html"));
    let id = run.report.program("hud").text("program").to_owned();
    browser.assert_says("#loading", &format!("the first use of hud {} and 1 more took", &id[..8]));
    browser.click(&format!("#loading a[href='#{id}']"));
    browser.assert_says(".detail", &id);
}

#[test]
fn the_filter_takes_words_in_any_order_and_defines() {
    filters(&mut Browser::start());
}

#[test]
fn the_main_paths_work_in_firefox() {
    let mut browser = Browser::firefox();
    drags_over_a_level(&mut browser);
    clicks_a_scope(&mut browser);
    clicks_a_hitch(&mut browser);
    filters(&mut browser);
    crate::address::comes_back_to_a_view(&mut browser);
    crate::chart::steers_by_keys(&mut browser);
    browser.assert_nothing_is_cut_off();
    crate::compare_page::follows_an_edit(&mut browser);
}
