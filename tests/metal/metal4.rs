//! Games that use Metal 4's queues.

use crate::play::{HUD, linux_fips, play, play_with};

#[test]
fn a_metal_4_game_gets_frames_and_their_gpu_time_and_is_told_what_it_does_not_get() {
    for traits in ["apple", "apple,lazy"] {
        let played = play(traits, "metal_4", 10);
        assert_eq!(played.stdout, "5 handlers ran\n9 presents\n");
        // Beside 4.5 ms of work, its three buffers have a lead and a gap each, and two have one between stages.
        played.has_programs("command-buffer", &[("unattributed", 3, 4.6)]);
        played.has_frames(10, 3, 4.6, 4.6);
        assert_eq!(played.run["contexts"][0]["clock"], "command-buffer");
        assert_eq!(played.warnings().lines().count(), 1, "{}", played.warnings());
        assert!(
            played.warnings().contains("only frames and their GPU time, not pipelines, passes, stages or counters")
        );
    }
}

#[test]
fn a_failed_commit_leaves_its_frame_unmeasured() {
    let mut fips = linux_fips("apple");
    fips.env("FAILS", "1");
    let played = play_with(fips, &["--every=1"], "metal_4", 10);
    assert_eq!([played.count("frames"), played.count("measured_frames"), played.count("lost_samples")], [10, 5, 5]);
}

#[test]
fn work_on_an_older_queue_beside_it_keeps_its_programs() {
    let played = play("apple", "metal_3_and_4", 5);
    played.has_program("unattributed", 1, 1.03, "command-buffer");
    played.has_program(HUD, 3, 0.6, "timestamp");
    assert_eq!(played.count("frames"), 5);
    let contexts = played.run["contexts"].as_array().unwrap();
    assert_eq!(contexts.iter().map(|context| &context["clock"]).collect::<Vec<_>>(), ["timestamp"]);
}
