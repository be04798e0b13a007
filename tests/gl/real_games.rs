//! Captures of real games on llvmpipe, with default options. They are also the fixtures of the capture's version 1.
//!
//! What was on the screen is model-labelled, from screenshots taken every second or two.

use fips_tests::{Report, assert_near, fips, root, succeed};

fn with_report(game: &str, check: impl FnOnce(&Report)) {
    let (folder, capture) = (tempfile::tempdir().unwrap(), root().join(format!("tests/fixtures/games/{game}.fips")));
    succeed(fips().arg("report").arg(capture).arg("-o").arg(folder.path()));
    let report = Report::open(folder.path());
    assert_eq!((report.contradictions(true), report.warnings()), (Vec::new(), String::new()), "{game}");
    check(&report);
}

#[test]
fn each_scene_of_glmark2_is_a_phase_with_the_frame_time_that_it_prints() {
    let printed = [
        1.117, 0.353, 1.536, 0.496, 0.448, 0.372, 3.050, 0.961, 1.110, 2.628, 43.884, 1.546, 23.0, 0.850, 0.799, 0.713,
    ];
    with_report("glmark2", |report| {
        let play = Vec::from_iter(report.rows("phases.csv").into_iter().filter(|row| row.text("kind") == "play"));
        assert_eq!(play.len(), printed.len());
        // glmark2 counts a scene's first frame too, which loads. Of the terrain's 46 frames, that makes 5%.
        play.iter().zip(printed).for_each(|(row, ms)| assert_near(1e3 / row.number("frame_ms"), 1e3 / ms, 60.0 / ms));
        assert_eq!(report.run["findings"]["worst_phase"].as_f64(), Some(play[10].number("phase")));
    });
}

#[test]
fn the_phases_are_those_on_the_screen() {
    /// A phase's kind, and the seconds into the run at which its screen was up.
    type Screen = (&'static str, &'static [f64]);
    let games: [(&str, &[Screen]); 5] = [
        ("openarena", &[("play", &[1.5, 3.0]), ("loading", &[4.6]), ("play", &[7.6, 10.6, 13.7]), ("play", &[15.2])]),
        ("supertuxkart", &[("loading", &[2.0, 6.1]), ("play", &[8.1, 22.3, 38.5])]),
        ("minetest", &[("play", &[3.0, 11.1, 19.3])]),
        ("0ad", &[("loading", &[2.0, 8.1]), ("play", &[10.1, 59.1])]),
        ("godot", &[("loading", &[1.0]), ("play", &[2.0, 8.0])]),
    ];
    for (game, screens) in games {
        with_report(game, |report| {
            let (phases, mut last) = (report.rows("phases.csv"), None);
            let phase_at =
                |seconds: f64| phases.iter().rposition(|row| row.number("start_ms") <= 1e3 * seconds).unwrap();
            for (kind, moments) in screens {
                let phase = phase_at(moments[0]);
                assert!(
                    phases[phase].text("kind") == *kind && Some(phase) > last,
                    "{game} at {moments:?}: {phases:#?}"
                );
                assert!(moments.iter().all(|&moment| phase_at(moment) == phase), "{game} at {moments:?}: {phases:#?}");
                last = Some(phase);
            }
            assert!(phases.len() <= 7, "{game}");
        });
    }
}

#[test]
fn minetest_is_held_at_its_cap_from_its_progress_bar_on() {
    with_report("minetest", |report| assert_eq!(report.run["findings"]["bound"], "cap"));
}
