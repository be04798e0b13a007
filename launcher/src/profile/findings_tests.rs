//! Findings, from runs whose truth is known because they are made up.

use fips_shim::wire::{Builtin, Nanos, Role};
use proptest::prelude::*;

use super::rows::{Bound, CauseKind, Findings, RunInfo};
use super::{Frame, FrameTimes, Profile};

fn nanos(millis: f64) -> Nanos {
    Nanos((millis * 1e6) as u64)
}

/// A frame with one call for each part of `work`. A `weight` of 0 leaves it untimed.
fn frame(millis: f64, weight: u32, work: &[(Builtin, f64)]) -> Frame {
    let programs = work.iter().map(|&(builtin, time)| (builtin.into(), (nanos(time), 0))).collect();
    let busy = work.iter().map(|&(_, time)| nanos(time)).sum();
    let timing = (weight > 0).then(|| FrameTimes { weight, busy, programs, ..FrameTimes::default() });
    let mut frame = Frame {
        duration: Some(nanos(millis)),
        role: if weight > 0 { Role::Timed { weight } } else { Role::Counted },
        timing,
        ..Frame::default()
    };
    frame.work.program_calls = work.iter().map(|&(builtin, _)| (builtin.into(), 1)).collect();
    frame
}

fn drawing(millis: f64, weight: u32, busy: f64) -> Frame {
    frame(millis, weight, &[(Builtin::FixedFunction, busy)])
}

fn run(frames: u64, make: impl Fn(u64) -> Frame) -> RunInfo {
    let mut profile = Profile::default();
    (0..frames).for_each(|number| profile.add_frame(&mut Frame { number, is_first: number == 0, ..make(number) }));
    profile.report(&Default::default()).run
}

fn findings(frames: u64, make: impl Fn(u64) -> Frame) -> Findings {
    run(frames, make).findings
}

fn causes(findings: &Findings) -> Vec<(u64, Vec<CauseKind>)> {
    findings.worst_frames.iter().map(|row| (row.frame, row.causes.iter().map(|cause| cause.kind).collect())).collect()
}

#[test]
fn times_that_cannot_fit_in_an_untimed_frame_come_with_a_warning() {
    let warnings = |busy| {
        run(1_000, |number| if number % 50 == 9 { drawing(busy + 1.0, 50, busy) } else { drawing(4.0, 0, 0.0) })
            .warnings
    };
    assert_eq!(warnings(4.4), [""; 0]);
    assert!(warnings(9.0)[0].contains("add up to 9.00 ms, but a frame that is not timed takes 4.00 ms"));
}

#[test]
fn the_bound_follows_the_evidence_or_is_absent() {
    let bound = |frames, millis, busy, present| {
        findings(frames, |_| Frame { present: Some(nanos(present)), ..drawing(millis, 1, busy) }).bound
    };
    assert_eq!(bound(100, 23.0, 22.5, 15.0), Some(Bound::Gpu));
    assert_eq!(bound(100, 23.0, 4.0, 0.2), Some(Bound::Cpu));
    assert_eq!(bound(100, 16.68, 4.0, 11.0), Some(Bound::Vsync));
    assert_eq!(bound(100, 16.68, 4.0, 0.2), Some(Bound::Cap));
    assert_eq!(bound(100, 23.0, 18.0, 0.2), None);
    assert_eq!(bound(100, 23.0, 4.0, 18.0), None);
    assert_eq!(bound(5, 23.0, 22.5, 0.2), None);
    assert_eq!(findings(100, |_| drawing(23.0, 0, 0.0)).bound, None);
}

#[test]
fn what_timing_adds_is_neither_a_hitch_nor_cpu_time() {
    let found = findings(500, |number| if number % 25 == 7 { drawing(70.0, 25, 22.0) } else { drawing(23.0, 0, 0.0) });
    assert_eq!((found.bound, found.hitches), (Some(Bound::Gpu), 0));
    // With nothing to throttle them, untimed frames only queue their work, and the next timed one waits for it all.
    let found =
        findings(100, |n| if n % 5 == 0 { drawing(300.0, 5, 60.0 + n as f64 / 4.0) } else { drawing(0.1, 0, 0.0) });
    assert_eq!((found.bound, found.hitches), (Some(Bound::Gpu), 0));
    let probed = |number| nanos(if number % 12 == 5 { 50.0 } else { 0.0 });
    let found = findings(100, |n| Frame { overhead: probed(n), ..drawing(9.0 + probed(n).as_millis(), 1, 8.0) });
    assert_eq!(found.hitches, 0);
}

#[test]
fn loading_and_a_heavier_scene_are_no_hitches() {
    let millis = |number| if number == 0 { 900.0 } else { [3.0, 40.0, 3.0][number as usize / 50] };
    assert_eq!(findings(150, |number| drawing(millis(number), 1, millis(number))).hitches, 0);
}

#[test]
fn each_hitch_gets_its_own_cause_or_none() {
    let with = |millis, builtin| frame(millis, 1, &[(Builtin::FixedFunction, 8.0), (builtin, millis - 9.0)]);
    let found = findings(100, |number| {
        let mut frame = match number {
            10 | 99 => drawing(190.0 - number as f64, 1, 8.0),
            30 => with(80.0, Builtin::TextureUpload),
            50 => with(70.0, Builtin::ReadPixels),
            70 => drawing(60.0, 1, 59.0),
            _ => drawing(9.0, 1, 8.0),
        };
        frame.work.compile = nanos(if number == 10 { 160.0 } else { 1.0 });
        frame
    });
    use CauseKind::*;
    let expected = [(10, vec![Compile]), (99, vec![]), (30, vec![Upload]), (50, vec![Readback]), (70, vec![Spike])];
    assert_eq!(causes(&found), expected);
}

#[test]
fn an_untimed_frame_offers_only_unusual_calls_and_says_that_it_guesses() {
    let found = findings(60, |number| match number {
        30 => frame(80.0, 0, &[(Builtin::BufferUpload, 0.0), (Builtin::ReadPixels, 0.0)]),
        _ => frame(9.0, 0, &[(Builtin::BufferUpload, 0.0)]),
    });
    assert_eq!(causes(&found), [(30, vec![CauseKind::Readback])]);
    let cause = &found.worst_frames[0].causes[0];
    assert!(cause.ms.is_none() && cause.text.starts_with("perhaps"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, ..crate::seeded() })]

    #[test]
    fn every_planted_hitch_is_counted_and_the_worst_are_kept(lengths in proptest::collection::vec(20..500u32, 0..40)) {
        let planted = |number: u64| lengths.get(number as usize / 10).filter(|_| number % 10 == 5);
        let found = findings(410, |number| drawing(planted(number).map_or(9.0, |&millis| millis.into()), 0, 0.0));
        let mut worst: Vec<f64> = lengths.iter().map(|&millis| millis.into()).collect();
        worst.sort_by(|a, b| b.total_cmp(a));
        worst.truncate(20);
        prop_assert_eq!(found.hitches, lengths.len() as u64);
        prop_assert_eq!(found.worst_frames.iter().map(|row| row.frame_ms).collect::<Vec<_>>(), worst);
    }
}
