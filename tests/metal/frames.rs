//! Which frame a command buffer belongs to, and when a frame is complete.

use fips_tests::assert_near;

use crate::play::{EXACT, linux_fips, play, play_with};

#[test]
fn each_way_to_present_through_a_command_buffer_ends_one_frame() {
    play("apple", "standard", 30).is_standard_on_apple(30);
}

#[test]
fn a_drawable_presented_from_a_handler_ends_the_frame_that_drew_into_it() {
    // With a lazy driver, two more frames are committed before the present call comes.
    for traits in ["apple", "apple,lazy"] {
        play(traits, "presents_from_handler", 30).is_standard_on_apple(30);
    }
}

#[test]
fn buffers_that_complete_out_of_order_reach_their_own_frames() {
    let played = play("apple,lazy", "standard", 30);
    played.is_standard_on_apple(30);
    assert!(played.rows("frames.csv").iter().map(|frame| frame.number("start_ms")).is_sorted());
}

#[test]
fn a_host_clock_weeks_from_zero_loses_no_precision() {
    play("apple,weeks", "standard", 30).is_standard_on_apple(30);
    play("intel,weeks", "standard", 30).has_standard_programs();
}

#[test]
fn a_game_on_a_display_link_has_a_frame_for_each_drawable_that_it_presents() {
    for traits in ["apple", "apple,lazy"] {
        play(traits, "on_a_display_link", 30).is_standard_on_apple(30);
    }
    let played = play("apple", "is_handed_drawables", 30);
    played.has_standard_programs();
    assert_eq!([played.count("frames"), played.count("presents")], [30, 30]);
}

#[test]
fn queues_on_four_threads_share_the_time_in_which_they_overlap_and_a_wait_counts_only_in_the_span() {
    let played = play("apple,lazy,wrappers", "threads", 200);
    played.has_programs("timestamp", &[("blur", 10, 4.0), ("sky", 1, 2.1)]);
    // The longest queue takes 4.06 ms, then the GPU idles for 1, and the sky's buffer takes 2.135.
    played.has_frames(200, 11, 6.1, 7.195);
    // Here buffers complete while others are committed, so only the counts are certain.
    let played = play("apple", "threads", 200);
    assert_eq!([played.count("measured_frames"), played.program("blur").number("calls") as u64], [200, 2_000]);
}

#[test]
fn buffers_that_are_never_committed_count_for_nothing_and_return_their_samples() {
    // They take 6,030 places for passes in all, and there are 4,096.
    play("apple", "abandons_buffers", 30).is_standard_on_apple(30);
}

#[test]
fn a_program_that_never_presents_has_a_frame_for_each_wait_whichever_frames_are_timed() {
    for every in ["--every=1", "--every=auto", "--every=1000"] {
        let played = play_with(linux_fips("apple"), &[every], "never_presents", 50);
        played.has_programs("timestamp", &[("blur", 1, 1.0)]);
        assert_eq!(played.count("frames"), 50);
        let whole = play_with(linux_fips("apple"), &[every, "--frame-end=present"], "never_presents", 50);
        whole.has_programs("timestamp", &[("blur", 50, 50.0)]);
    }
}

#[test]
fn loading_stays_apart_and_a_rare_pipeline_is_timed_though_no_timed_frame_meets_it() {
    let played = play_with(linux_fips("apple"), &["--every=100000"], "loads_and_seldom_blurs", 401);
    assert_near(played.program("sky").number("gpu_ms_per_frame"), 2.1, EXACT);
    assert_near(played.program("blur").number("gpu_ms_per_frame"), 10.0 / 400.0, EXACT);
    let shadow = played.program("shadow");
    assert_eq!([shadow.number("gpu_ms_per_frame"), shadow.number("once_ms")], [0.0, 70.0]);
}

#[test]
fn a_frame_in_flight_at_exit_is_counted_but_gets_no_time() {
    let played = play("apple,lazy", "leaves_a_frame_in_flight", 10);
    played.has_standard_programs();
    assert_eq!([played.count("frames"), played.count("measured_frames"), played.count("lost_samples")], [10, 9, 2]);
    assert_eq!(played.rows("frames.csv")[9].text("gpu_busy_ms"), "");
}

#[test]
fn a_failed_command_buffer_leaves_its_frame_unmeasured() {
    let played = play("apple", "fails_every_other_frame", 10);
    played.has_programs("timestamp", &[("blur", 1, 1.0)]);
    assert_eq!([played.count("measured_frames"), played.count("lost_samples")], [5, 5]);
}

#[test]
fn timing_one_frame_in_five_counts_every_call_and_gives_the_same_times() {
    let played = play_with(linux_fips("amd"), &["--every=5"], "standard", 100);
    played.has_standard_programs();
    assert_eq!(played.count("measured_frames"), 20);
}

#[test]
fn a_game_that_encodes_a_frame_ahead_still_gets_timed_frames() {
    let played = play_with(linux_fips("apple"), &["--every=5"], "encodes_ahead", 100);
    played.has_programs("timestamp", &[("sky", 1, 2.1)]);
    assert!((18..=20).contains(&played.count("measured_frames")), "{:#}", played.run);
}

#[test]
fn the_wait_for_a_drawable_is_the_frames_present_time() {
    for frame in play("apple,vsync", "standard", 6).rows("frames.csv") {
        assert!((5.0..=frame.number("frame_ms")).contains(&frame.number("present_ms")), "{frame:?}");
    }
}

/// `scripts/bench-metal` does the same over 100,000 frames.
#[test]
fn objects_that_come_and_go_leave_nothing_behind() {
    let played = play_with(linux_fips("amd"), &["--every=1"], "churns", 5_000);
    let kilobytes: Vec<i64> = played.stdout.lines().filter_map(|line| line.split('\t').nth(1)?.parse().ok()).collect();
    // By then every sample buffer has been touched. One small allocation a frame would add 94.
    assert!(kilobytes[3] > 0 && kilobytes[9] - kilobytes[3] < 64, "{kilobytes:?}");
}

#[test]
fn the_report_is_made_again_from_its_capture_alone() {
    ["apple", "intel"].into_iter().for_each(|traits| play(traits, "standard", 30).assert_remade_exactly());
}

#[test]
fn each_frame_has_the_total_of_its_device_and_no_uploads() {
    let played = play("apple", "leaks", 100);
    let (frames, memory) = (played.rows("frames.csv"), &played.run["memory"]);
    let totals = Vec::from_iter(frames.iter().map(|frame| frame.number("memory_bytes")));
    assert!(totals.len() == 100 && totals[1..].windows(2).all(|pair| pair[1] - pair[0] == 16_384.0), "{totals:?}");
    assert_eq!(
        [&memory["growth_bytes_per_frame"], &memory["budget_bytes"]].map(|it| it.as_f64()),
        [Some(16_384.0), Some(4_294_967_296.0)]
    );
    assert!(
        memory["upload_bytes_per_frame"].is_null() && frames.iter().all(|frame| frame.text("upload_bytes").is_empty())
    );
}
