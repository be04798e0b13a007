//! `--pictures`, on scenes of known coverage.

use std::fs::File;
use std::io::BufReader;
use std::process::Command;

use fips_tests::Driver::{Llvmpipe, Zink};
use fips_tests::{Finished, assert_near, program, succeed};

use crate::scenario;

/// Its width, and its pixels from the top.
fn picture(run: &Finished, label: &str) -> (usize, Vec<[u8; 3]>) {
    let path = run.report.folder.join(format!("pictures/{}.png", run.report.program(label).text("program")));
    let mut png = png::Decoder::new(BufReader::new(File::open(path).unwrap())).read_info().unwrap();
    let mut bytes = vec![0; png.output_buffer_size().unwrap()];
    let width = png.next_frame(&mut bytes).unwrap().width;
    (width as usize, bytes.as_chunks().0.to_vec())
}

#[test]
fn every_kind_of_target_shows_the_pixels_that_were_changed_and_the_game_sees_nothing() {
    let scenes = succeed(&mut Command::new(program("pictures")));
    for (driver, scene) in scenes.lines().map(|scene| (Llvmpipe, scene)).chain([(Zink, "window"), (Zink, "samples")]) {
        let run = scenario(driver, &["--pictures", "--every=auto"], "pictures", scene).finish();
        assert_eq!(run.stdout(), succeed(driver.select(&mut Command::new(program("pictures"))).arg(scene)), "{scene}");
        assert_near(run.report.program("water").number("pixels_changed_pct"), 30.0, 0.5);
        assert_near(run.report.program("rock").number("pixels_changed_pct"), 10.0, 0.5);

        // The water is the bottom two fifths of the left three quarters.
        let (width, pixels) = picture(&run, "water");
        let height = pixels.len() / width;
        assert_eq!((width, height), (200, if scene.starts_with("window") { 200 } else { 100 }), "{scene}");
        for (at, [red, green, blue]) in pixels.into_iter().enumerate() {
            let is_water = at % width < 150 && at / width >= height * 3 / 5;
            assert_eq!(red != green || green != blue, is_water, "{scene}: pixel {at}");
        }
    }
}

#[test]
fn frames_for_pictures_are_counted_and_are_in_no_other_figure() {
    let run = scenario(Llvmpipe, &["--pictures"], "pictures", "window").finish();
    let frames = run.report.rows("frames.csv");
    let aside: Vec<_> = frames.iter().filter(|frame| frame.text("frame_ms").is_empty()).collect();
    assert!(!aside.is_empty() && aside.iter().all(|frame| frame.text("gpu_busy_ms").is_empty()));
    assert_eq!([run.report.count("frames"), run.report.count("measured_frames")], [30, 30 - aside.len() as u64]);
    assert_eq!(run.report.program("water").number("calls"), 60.0);
}

#[test]
fn without_the_option_a_report_holds_none_of_the_games_art() {
    let run = scenario(Llvmpipe, &[], "pictures", "window").finish();
    assert!(!run.report.folder.join("pictures").exists());
    assert_eq!(run.report.program("water").text("pixels_changed_pct"), "");
}
