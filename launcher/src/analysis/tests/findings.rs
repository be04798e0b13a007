//! Verdicts, loading and hitches.

use fips_shim::wire::{Builtin, InFlight};
use proptest::prelude::*;

use super::{Made, SOURCE, analyse, drawing, frame, nanos, program, record, run, work};
use crate::analysis::rows::{Bound, CauseKind, Findings};
use crate::capture::{Capture, Entry};

fn findings(frames: u64, make: impl Fn(u64) -> Made) -> Findings {
    run(frames, make).run.findings
}

fn causes(findings: &Findings) -> Vec<(u64, Vec<CauseKind>)> {
    findings.worst_frames.iter().map(|row| (row.frame, row.causes.iter().map(|cause| cause.kind).collect())).collect()
}

fn presented(mut made: Made, ms: f64) -> Made {
    made.end.present = Some(nanos(ms));
    made
}

#[test]
fn a_limiter_is_told_from_steady_work_at_any_rate() {
    let bound = |length: fn(f64) -> f64| {
        let found = findings(200, |number| {
            let work = 2.0 + (number * 7 % 10) as f64 / 20.0;
            let length = length(work) + (number * 3 % 11) as f64 / 100.0;
            presented(drawing(length, 1, work), length - work)
        });
        (found.bound, found.limit_fps.map(f64::round), found.headroom_pct.map(f64::round))
    };
    assert_eq!(bound(|_| 23.2), (Some(Bound::Vsync), Some(43.0), Some(90.0)));
    assert_eq!(bound(|work| work + 14.4), (None, None, None));
}

#[test]
fn a_rate_too_high_for_any_wait_is_not_held() {
    let make = |number: u64| {
        let work = 0.1 + (number * 7 % 10) as f64 / 50.0;
        presented(drawing(0.51, 1, work), 0.51 - work)
    };
    assert_eq!(findings(50, make).limit_fps, None);
}

#[test]
fn the_bound_follows_the_evidence_or_is_absent() {
    let bound = |frames, ms, busy, present| findings(frames, |_| presented(drawing(ms, 1, busy), present)).bound;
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
fn a_run_has_a_verdict_only_where_its_phases_agree() {
    let report = run(400, |number| if number < 200 { drawing(8.0, 1, 1.0) } else { drawing(41.0, 1, 40.5) });
    let (found, bounds) = (&report.run.findings, Vec::from_iter(report.phases.iter().map(|phase| phase.bound)));
    assert_eq!((found.bound, found.phases_differ, found.worst_phase), (None, true, Some(3)));
    assert_eq!(bounds, [None, Some(Bound::Cpu), Some(Bound::Gpu)]);
}

#[test]
fn a_menu_too_even_to_show_its_limiter_gets_that_of_the_level() {
    // One that is slower than the limit is not held by it.
    for (menu_ms, is_held) in [(47.0, true), (45.5, true), (49.0, false)] {
        let found = findings(300, |number| {
            let level = (1, 4.0 + (number * 7 % 10) as f64 / 4.0, 47.0);
            let (index, ms, length) = if number < 100 { (0, 1.0, menu_ms) } else { level };
            let length = length + (number * 3 % 11) as f64 / 100.0;
            presented(frame(length, 1, &[work(program(index), ms)]), length - ms)
        });
        let expected = (is_held.then_some(Bound::Vsync), !is_held, (!is_held).then_some(2));
        assert_eq!((found.bound, found.phases_differ, found.worst_phase), expected, "{menu_ms}");
    }
}

#[test]
fn late_frames_between_two_scenes_are_loading_and_within_one_they_are_hitches() {
    let with_next = |next: u32| {
        run(200, |number| match number {
            100 => frame(900.0, 1, &[work(Builtin::TextureUpload.key(), 800.0)]),
            101 => Made { compile_ms: 100.0, ..frame(300.0, 1, &[work(program(next), 190.0)]) },
            _ => frame(9.0, 1, &[work(program(if number < 100 { 0 } else { next }), 8.0)]),
        })
        .run
    };
    let figures = |next| {
        let run = with_next(next);
        (run.loading.unwrap().ms, run.frame_ms.unwrap().max, run.findings.hitches)
    };
    assert_eq!([figures(1), figures(0)], [(1_209.0, 9.0, 0), (9.0, 900.0, 2)]);
}

#[test]
fn what_timing_adds_is_neither_a_hitch_nor_cpu_time() {
    let found = findings(500, |number| if number % 25 == 7 { drawing(70.0, 25, 22.0) } else { drawing(23.0, 0, 0.0) });
    assert_eq!((found.bound, found.hitches), (Some(Bound::Gpu), 0));
    // With nothing to throttle them, untimed frames only queue their work, and the next timed one waits for it all.
    let found = findings(100, |number| {
        let mut made = if number % 5 == 0 { drawing(300.0, 5, 60.0) } else { drawing(0.1, 0, 0.0) };
        made.end.backlog = nanos(if number % 5 == 0 { 240.0 } else { 0.0 });
        made
    });
    assert_eq!((found.bound, found.hitches), (Some(Bound::Gpu), 0));
    let found = findings(100, |number| {
        let probe = if number % 12 == 5 { 50.0 } else { 0.0 };
        let mut made = drawing(9.0 + probe, 1, 8.0);
        made.end.overhead = nanos(probe);
        made
    });
    assert_eq!(found.hitches, 0);
}

#[test]
fn loading_is_no_yardstick_for_the_timed_frames_of_play() {
    let run = run(46, |number| match number {
        0..=2 => Made { compile_ms: 800.0, ..drawing(2_000.0, 1, 100.0) },
        3 => drawing(4.0, 0, 3.0),
        4 => Made { compile_ms: 8_000.0, ..drawing(9_000.0, 0, 100.0) },
        29 => drawing(1_500.0, 8, 1_490.0),
        _ => drawing(600.0, if number % 8 == 5 { 8 } else { 0 }, 590.0),
    })
    .run;
    assert_eq!((run.findings.hitches, run.frame_ms.unwrap().mean.round()), (1, 622.0));
}

#[test]
fn loading_and_a_heavier_scene_are_no_hitches() {
    let ms = |number| if number == 0 { 900.0 } else { [3.0, 40.0, 3.0][number as usize / 50] };
    assert_eq!(findings(150, |number| drawing(ms(number), 1, ms(number))).hitches, 0);
}

#[test]
fn each_hitch_gets_its_own_cause_or_none() {
    let with = |ms, builtin: Builtin| frame(ms, 1, &[work(program(0), 8.0), work(builtin.key(), ms - 9.0)]);
    let found = findings(100, |number| {
        let made = match number {
            10 | 99 => drawing(190.0 - number as f64, 1, 8.0),
            30 => with(80.0, Builtin::TextureUpload),
            50 => with(70.0, Builtin::ReadPixels),
            70 => drawing(60.0, 1, 59.0),
            _ => drawing(9.0, 1, 8.0),
        };
        Made { compile_ms: if number == 10 { 160.0 } else { 1.0 }, ..made }
    });
    use CauseKind::*;
    let expected = [(10, vec![Compile]), (99, vec![]), (30, vec![Upload]), (50, vec![Readback]), (70, vec![Spike])];
    assert_eq!(causes(&found), expected);
}

#[test]
fn an_untimed_frame_offers_only_unusual_calls_and_gives_them_no_time() {
    let [upload, read] = [Builtin::BufferUpload, Builtin::ReadPixels].map(|builtin| work(builtin.key(), 0.0));
    let found =
        findings(60, |number| if number == 30 { frame(80.0, 0, &[upload, read]) } else { frame(9.0, 0, &[upload]) });
    assert_eq!(causes(&found), [(30, vec![CauseKind::Readback])]);
    assert_eq!(found.worst_frames[0].causes[0].ms, None);
}

#[test]
fn one_frame_of_play_gives_no_rate() {
    let rates = [2, 3].map(|frames| run(frames, |_| drawing(9.0, 1, 8.0)).run.fps.is_some());
    assert_eq!(rates, [false, true]);
}

#[test]
fn a_hang_is_found_with_the_program_in_flight_in_a_capture_that_has_no_end() {
    let whole = record(Default::default(), |recording| {
        (0..50).for_each(|_| recording.play(&frame(9.0, 1, &[work(program(0), 1.0), work(program(1), 7.0)])));
        recording.add(Entry::Tick(nanos(450.0)));
        recording.add(Entry::Tick(nanos(5_450.0)));
        recording.add(Entry::Overdue(SOURCE, InFlight::Program(program(0))));
    });
    let killed = crate::capture::tests::edited(&mut Capture::of_bytes(whole).unwrap(), |entry| {
        Some(entry).filter(|entry| !matches!(entry, Entry::Closed(_) | Entry::End(_)))
    });
    let stalls = analyse(killed, &Default::default()).run.stalls;
    let stall = |stall: &crate::analysis::rows::Stall| (stall.frame, stall.ms, stall.ended, stall.label.clone());
    assert_eq!(Vec::from_iter(stalls.iter().map(stall)), [(50, 5_000.0, false, Some("p0".into()))]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, ..crate::seeded() })]

    #[test]
    fn every_planted_hitch_is_counted_and_the_worst_are_kept(lengths in proptest::collection::vec(20..500u32, 0..40)) {
        let planted = |number: u64| lengths.get(number as usize / 10).filter(|_| number % 10 == 5);
        let found = findings(410, |number| drawing(planted(number).map_or(9.0, |&ms| ms.into()), 0, 0.0));
        let mut worst: Vec<f64> = lengths.iter().map(|&ms| ms.into()).collect();
        worst.sort_by(|a, b| b.total_cmp(a));
        worst.truncate(20);
        prop_assert_eq!(found.hitches, lengths.len() as u64);
        prop_assert_eq!(found.worst_frames.iter().map(|row| row.frame_ms).collect::<Vec<_>>(), worst);
    }
}
