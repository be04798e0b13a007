//! What each kind of GPU gives, and what happens when its samples cannot be had or believed.

use fips_tests::assert_near;

use crate::play::{EXACT, HUD, linux_fips, play, play_with};

const ESTIMATE: &str = "estimate-by-calls";

#[test]
fn apple_silicon_gives_each_stage_its_own_time() {
    let played = play("apple", "standard", 12);
    played.is_standard_on_apple(12);
    for (name, vertex, fragment) in [("shadow", 1.2, 0.2), ("sky", 0.1, 2.0), (HUD, 0.15, 0.45)] {
        played.has_stage(name, "vertex", vertex, "timestamps");
        played.has_stage(name, "fragment", fragment, "timestamps");
    }
    played.has_stage("blur", "compute", 1.0, "timestamps");
    for row in played.rows("stages.csv") {
        assert_eq!(
            ["active_ms_per_frame", "stall_ms_per_frame", "invocations_per_frame"].map(|name| row.text(name)),
            [""; 3]
        );
    }
    let context = &played.run["contexts"][0];
    assert_eq!([&context["api"], &context["renderer"], &context["clock"]], ["metal", "Double GPU", "timestamp"]);
    assert_eq!([played.program("sky").text("kind"), played.program("blur").text("kind")], ["graphics", "compute"]);
}

#[test]
fn amd_gives_stage_shares_from_cycles_and_exact_invocations() {
    let played = play("amd", "standard", 12);
    played.has_standard_programs();
    played.has_frames(12, 7, 5.1, 5.18);
    played.has_stage("shadow", "vertex", 1.2, "counters-busy");
    played.has_stage("shadow", "fragment", 0.2, "counters-busy");
    played.has_stage("sky", "fragment", 2.0, "counters-busy");
    for (name, stage, count) in [("shadow", "vertex", 72.0), ("sky", "fragment", 200_000.0), ("blur", "compute", 640.0)]
    {
        assert_eq!(played.stage(name, stage).number("invocations_per_frame"), count);
    }
    assert_eq!((played.count("lost_samples"), played.warnings()), (0, String::new()));
}

#[test]
fn ticks_of_83_nanoseconds_are_converted_and_no_stage_split_is_invented() {
    let played = play("intel", "standard", 300);
    played.has_standard_programs();
    assert!(played.rows("stages.csv").iter().all(|row| row.text("stage") == "compute"));
}

#[test]
fn a_pass_with_no_calls_is_busy_time_and_no_programs() {
    let played = play("apple", "only_stores", 5);
    played.has_programs("timestamp", &[("sky", 1, 2.1)]);
    played.has_frames(5, 1, 2.13, 2.18);
}

#[test]
fn stages_can_be_turned_off() {
    for traits in ["apple", "amd"] {
        let played = play_with(linux_fips(traits), &["--every=1", "--stages=off"], "standard", 3);
        played.has_standard_programs();
        assert_eq!(played.rows("stages.csv"), []);
    }
}

#[test]
fn with_no_counters_a_pipeline_alone_in_its_buffer_gets_the_buffers_time() {
    let played = play("", "one_pipeline_to_a_buffer", 10);
    played.has_programs("command-buffer", &[("sky", 2, 4.23), ("blur", 1, 1.03)]);
    played.has_frames(10, 3, 5.26, 5.26);
    assert_eq!(played.run["contexts"][0]["clock"], "command-buffer");
    assert_eq!((played.rows("stages.csv").len(), played.warnings()), (0, String::new()));
}

/// The standard frame's two buffers, each split by calls.
fn split(first: f64, second: f64) -> [(&'static str, u64, f64); 4] {
    [("shadow", 2, first * 2.0 / 3.0), ("blur", 1, first / 3.0), ("sky", 1, second / 4.0), (HUD, 3, second * 0.75)]
}

#[test]
fn with_no_counters_a_shared_buffer_is_split_and_marked() {
    let played = play("", "standard", 10);
    played.has_programs(ESTIMATE, &split(2.44, 2.74));
    played.has_frames(10, 7, 5.18, 5.18);
    assert!(played.warnings().contains("timed whole"));
}

#[test]
fn when_the_game_holds_every_sample_buffer_or_all_samples_are_zero_buffer_times_stand_in() {
    for (traits, game) in [("apple", "holds_every_sample_buffer"), ("apple,zeros", "standard")] {
        let played = play(traits, game, 10);
        played.has_programs(ESTIMATE, &split(2.445, 2.75));
        played.has_frames(10, 7, 5.195, 5.195);
        assert_eq!((played.count("lost_samples"), played.rows("stages.csv").len()), (40, 0));
    }
}

#[test]
fn passes_beyond_the_pool_are_counted_and_share_what_is_left() {
    for traits in ["apple", "intel"] {
        let played = play(traits, "many_passes", 2);
        played.has_program("tiny", 4_096, 4.096, "timestamp");
        // What is left holds the lead and all 4,106 gaps, which is why it is only an estimate.
        played.has_program("blur", 10, 10.0 + 0.02 + 41.06, ESTIMATE);
        assert_eq!(played.count("lost_samples"), 20);
    }
}

#[test]
fn zero_error_reversed_stale_and_far_samples_are_each_rejected_and_counted() {
    for (traits, rest_of_buffer) in [("apple", 2.145), ("amd", 2.14)] {
        let played = play(traits, "bad_samples", 1_201);
        assert_eq!([played.count("measured_frames"), played.count("lost_samples")], [1_201, 601]);
        played.has_program("blur", 1, 1.0, "timestamp");
        // The first frame is loading, which leaves 599 sound ones.
        let mean = (599.0 * 2.1 + 601.0 * rest_of_buffer) / 1_200.0;
        played.has_program("sky", 1, mean, "timestamp+estimate-by-calls");
        assert_near(played.program("sky").number("max_ms"), rest_of_buffer, EXACT);
        assert_near(played.stage("sky", "fragment").number("coverage_pct"), 599.0 / 12.0, EXACT);
    }
}

#[test]
fn a_pass_that_the_game_samples_itself_is_left_alone() {
    let played = play("apple", "samples_its_own_pass", 3);
    assert_eq!(played.stdout, "2105000 ns\n".repeat(3) + "3 presents\n");
    played.has_program("blur", 1, 1.0, "timestamp");
    played.has_program("sky", 1, 2.145, ESTIMATE);
    assert_eq!(played.count("lost_samples"), 3);
}

#[test]
fn a_buffer_that_waits_for_an_event_gives_its_own_time_to_no_program() {
    play("apple", "waits_for_an_event", 5).has_programs("timestamp", &[("blur", 1, 1.0)]);
    let played = play("", "waits_for_an_event", 5);
    assert_eq!((played.program("blur").text("gpu_ms_per_frame"), played.count("lost_samples")), ("", 5));
}

#[test]
fn pipelines_that_share_an_encoder_are_estimated_on_apple_silicon_and_measured_on_amd() {
    let played = play("apple", "shares_an_encoder", 5);
    played.has_programs(ESTIMATE, &[(HUD, 3, 2.7 * 0.75), ("sky", 1, 2.7 * 0.25)]);
    assert!(played.warnings().contains("share an encoder"));
    assert_eq!(played.rows("stages.csv"), []);
    assert_near(played.rows("scopes.csv")[0].number("gpu_ms_per_frame"), 2.7, EXACT);
    play("amd", "shares_an_encoder", 5).has_programs("timestamp", &[(HUD, 3, 0.6), ("sky", 1, 2.1)]);
}

#[test]
fn per_draw_lists_each_call_in_order() {
    let played = play_with(linux_fips("amd"), &["--every=1", "--per-draw"], "shares_an_encoder", 1);
    let draws = played.rows("draws.csv");
    assert_eq!(draws.iter().map(|draw| draw.number("gpu_ms")).collect::<Vec<_>>(), [0.2, 0.2, 2.1, 0.2]);
    assert_eq!([draws[2].text("call"), draws[2].text("scope")], ["drawPrimitives:vertexStart:vertexCount:", "main"]);
}

#[test]
fn validation_wrappers_count_nothing_twice() {
    play("apple,wrappers", "standard", 12).is_standard_on_apple(12);
    // Here the wrapped classes, and a subclass of one, are hooked as well.
    play("apple,wrappers", "two_devices", 12).is_standard_on_apple(12);
    play("amd,wrappers", "two_devices", 12).has_standard_programs();
}
