//! The ways to a device, a pipeline and a piece of work, and what a pipeline is called.

use fips_tests::Row;

use crate::play::{Played, play};

#[test]
fn a_device_is_found_however_the_game_gets_it() {
    for game in ["own_display_device", "own_listed_device", "own_observed_device"] {
        play("apple", game, 3).is_standard_on_apple(3);
    }
}

#[test]
fn every_way_to_make_a_pipeline_gives_a_labelled_row() {
    let played = play("apple", "every_factory", 2);
    let names: Vec<_> = (1..=17).map(|way| format!("way{way}")).collect();
    let expected: Vec<_> = names.iter().zip(1..).map(|(name, way)| (&**name, 1, f64::from(way) / 10.0)).collect();
    played.has_programs("timestamp", &expected);
    assert!(played.program("way1").number("compile_ms") > 0.0);
    assert_eq!(played.program("way2").text("compile_ms"), "", "the game did not wait for it");
}

#[test]
fn shaders_with_one_name_are_told_apart_by_ids_that_last() {
    let rows = |played: Played| {
        let row = |row: &Row| (row.text("program").to_owned(), (row.number("gpu_ms_per_frame") * 10.0).round() as u32);
        played.rows("programs.csv").iter().map(row).collect::<Vec<_>>()
    };
    let first = rows(play("apple", "same_names", 2));
    assert_eq!(first.iter().map(|row| row.1).collect::<Vec<_>>(), [8, 7, 6, 5, 4, 3, 2, 2, 1, 1, 1]);
    assert_eq!(first, rows(play("amd,wrappers", "same_names", 1)));
}

#[test]
fn a_label_made_of_function_names_is_not_passed_off_as_the_games() {
    let rows = play("apple", "same_names", 1).rows("programs.csv");
    assert_eq!(rows.iter().map(|row| row.text("label_origin")).collect::<Vec<_>>(), ["derived"; 11]);
    assert_eq!(play("apple", "standard", 1).program("sky").text("label_origin"), "game");
}

#[test]
fn a_programs_source_is_saved() {
    let played = play("apple", "standard", 1);
    let sky = played.program("sky");
    let file = sky.text("shaders").split(' ').next().unwrap();
    assert!(file.ends_with(".metal"));
    assert!(std::fs::read_to_string(played.folder.join(file)).unwrap().contains("sky_fs=2000000"));
}

#[test]
fn a_new_pipeline_at_an_old_address_is_a_new_pipeline() {
    let played = play("apple", "reuses_addresses", 20);
    assert_eq!([played.program("blur").number("calls"), played.program("tiny").number("calls")], [10.0, 10.0]);
}

#[test]
fn every_kind_of_encoder_and_of_work_reaches_its_row() {
    let shaded = [("sky", 4, 8.4), ("blur", 2, 2.0), ("mesh", 1, 0.75), ("patches", 1, 0.45), ("tile", 1, 0.15)];
    let blits =
        ["buffer-copy", "texture-upload", "texture-copy", "texture-readback", "buffer-clear", "mipmap-generation"];
    let blits = blits.map(|class| format!("op-{class}"));
    let mut expected = Vec::from(shaded);
    expected.extend(blits.iter().map(|name| (&**name, 1, 0.05)).chain([("unattributed", 1, 0.05)]));
    let amd = play("amd", "every_call", 2);
    expected.iter().for_each(|&(name, calls, ms)| amd.has_program(name, calls, ms, "timestamp"));
    assert_eq!(amd.stage("patches", "tess_eval").number("invocations_per_frame"), 3.0);
    assert_eq!(amd.program("op-texture-mapping").text("source"), "estimate-by-calls");

    expected.extend([("op-texture-mapping", 2, 0.1), ("op-acceleration-structure", 2, 0.1), ("op-clear", 1, 0.03)]);
    for traits in ["apple", "apple,wrappers"] {
        let apple = play(traits, "every_call", 2);
        apple.has_programs("timestamp", &expected);
        apple.has_stage("mesh", "mesh", 0.6, "timestamps");
        apple.has_stage("patches", "tess_eval", 0.3, "timestamps");
        assert_eq!(apple.count("lost_samples"), 0);
    }
}

#[test]
fn what_opengl_does_through_metal_is_left_to_the_gl_back_end() {
    play("apple", "opengl_beside", 5).has_standard_programs();
}
