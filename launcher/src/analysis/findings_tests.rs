//! Findings, from runs whose truth is known because they are made up.

use fips_shim::wire::{Builtin, Method, Nanos, Role};
use proptest::prelude::*;

use super::rows::{Bound, CauseKind, Findings, Report};
use super::{Frame, FrameTimes, Profile, Router, ScopeIndex, Timed, TimedSpan};

fn nanos(millis: f64) -> Nanos {
    Nanos((millis * 1e6) as u64)
}

/// A frame with one call for each part of `work`. A `weight` of 0 leaves it untimed.
fn frame(millis: f64, weight: u32, work: &[(Builtin, f64)]) -> Frame {
    let programs = work
        .iter()
        .map(|&(builtin, time)| (builtin.into(), Timed { time: nanos(time), calls: 1, spans: 1, ..Timed::default() }))
        .collect();
    let busy = work.iter().map(|&(_, time)| nanos(time)).sum();
    let timing = (weight > 0).then(|| FrameTimes { weight, busy, programs, ..FrameTimes::default() });
    let mut frame = Frame {
        duration: Some(nanos(millis)),
        role: if weight > 0 { Role::Timed { weight } } else { Role::Counted },
        timing,
        ..Frame::default()
    };
    frame.work.program_calls = work.iter().map(|&(builtin, _)| (builtin.into(), 1)).collect();
    frame.work.program_calls.sort_unstable();
    frame.work.calls = work.len() as u64;
    frame
}

fn drawing(millis: f64, weight: u32, busy: f64) -> Frame {
    frame(millis, weight, &[(Builtin::FixedFunction, busy)])
}

fn profile(frames: u64, make: impl Fn(u64) -> Frame) -> Profile {
    let (mut profile, mut router, mut start) = (Profile::default(), Router::default(), Nanos::ZERO);
    for number in 0..frames {
        let frame = Frame { number, start, is_first: number == 0, ..make(number) };
        start += frame.duration.unwrap();
        router.push(frame);
    }
    std::iter::from_fn(|| router.pop(true)).for_each(|frame| profile.add_frame(&frame));
    profile
}

fn run(frames: u64, make: impl Fn(u64) -> Frame) -> Report {
    profile(frames, make).report(&Default::default())
}

fn findings(frames: u64, make: impl Fn(u64) -> Frame) -> Findings {
    run(frames, make).run.findings
}

fn causes(findings: &Findings) -> Vec<(u64, Vec<CauseKind>)> {
    findings.worst_frames.iter().map(|row| (row.frame, row.causes.iter().map(|cause| cause.kind).collect())).collect()
}

#[test]
fn the_higher_rate_of_timing_is_given_up_on_a_clock_that_gives_no_times() {
    let timeless = |number: u64| Frame { timing: None, ..drawing(10.0, if number % 4 == 3 { 4 } else { 0 }, 5.0) };
    assert!(profile(100, timeless).needs_more_timing() && !profile(200, timeless).needs_more_timing());
    assert!(
        profile(200, |number| if number == 7 { drawing(10.0, 4, 5.0) } else { timeless(number) }).needs_more_timing()
    );
}

#[test]
fn the_cost_of_each_span_is_measured_against_untimed_frames_and_taken_out() {
    // The game takes 4 ms, the clear 6 in one span, and the draws 10 in 100 spans. Timing adds 0.05 to each span.
    let report = run(1_000, |number| {
        let work = [(Builtin::Clear, 6.05), (Builtin::FixedFunction, 15.0)];
        let mut frame = if number % 20 == 9 { frame(25.05, 20, &work) } else { frame(20.0, 0, &work) };
        for (&program, timed) in frame.timing.iter_mut().flat_map(|timing| &mut timing.programs) {
            let calls = if program == Builtin::Clear.into() { 1 } else { 100 };
            (timed.wait, timed.spans, timed.calls) = (timed.time, calls, calls);
        }
        frame
            .work
            .program_calls
            .iter_mut()
            .filter(|entry| entry.0 != Builtin::Clear.into())
            .for_each(|entry| entry.1 = 100);
        frame.work.calls = 101;
        frame
    });
    for (row, truth) in report.programs.iter().zip([10.0, 6.0]) {
        assert!((row.gpu_ms_per_frame.unwrap() - truth).abs() < 0.02, "{row:?}");
    }
    assert!((report.run.frame_ms.unwrap().mean - 20.0).abs() < 0.01);
}

#[test]
fn work_that_fits_in_no_frame_is_not_taken_for_the_cost_of_timing() {
    let report = run(9, |number| {
        let mut frame = drawing(0.05, 2 * (number as u32 % 2), 0.5);
        frame
            .timing
            .iter_mut()
            .flat_map(|timing| timing.programs.values_mut())
            .for_each(|timed| timed.wait = timed.time);
        frame
    });
    assert_eq!((report.programs[0].gpu_ms_per_frame, report.run.frame_ms.unwrap().mean), (Some(0.5), 0.5));
    assert!(report.run.warnings[0].contains("does not wait for the GPU"));
}

/// A run of 800 frames in which one in 20 is timed. Each of a frame's calls has a program, a scope and a time.
fn scoped_run(calls: impl Fn(u64) -> Vec<(Builtin, &'static str, f64)>) -> Report {
    let mut profile = Profile::default();
    for number in 0..800 {
        let (mut frame, mut times) = (Frame { number, ..frame(50.0, 0, &[]) }, FrameTimes::default());
        for (builtin, name, millis) in calls(number) {
            let (program, scope) = (builtin.into(), profile.scopes.define(ScopeIndex::ROOT, name, false));
            let (context, call, start, wait) = Default::default();
            let (duration, method) = (nanos(millis), Method::Timestamp);
            let span = TimedSpan { context, program, scope, call, start, duration, wait, calls: 1, method };
            times.programs.entry(program).or_default().add(&Timed::of(&span));
            times.scopes.entry(scope).or_default().add(&Timed::of(&span));
            times.spans.push(span);
        }
        frame.work.program_calls = times.programs.iter().map(|(&index, timed)| (index, timed.calls)).collect();
        frame.work.scope_calls = times.scopes.iter().map(|(&index, timed)| (index, timed.calls)).collect();
        if number % 20 == 0 {
            let busy = times.sum();
            (frame.role, frame.timing) = (Role::Timed { weight: 20 }, Some(FrameTimes { weight: 20, busy, ..times }));
        }
        profile.add_frame(&frame);
    }
    profile.report(&Default::default())
}

#[track_caller]
fn assert_scope(report: &Report, path: &str, truth: f64, tolerance: f64) {
    let ms = report.scopes.iter().find(|scope| scope.path == path).and_then(|scope| scope.gpu_ms_per_frame).unwrap();
    let passes: f64 = report.passes.iter().filter(|row| row.path == path).filter_map(|row| row.gpu_ms_per_frame).sum();
    assert!((ms - truth).abs() <= tolerance && (ms - passes).abs() < 1e-9, "{ms}, and {passes} in passes");
}

#[test]
fn a_scope_takes_what_its_programs_take_though_their_mix_differs_in_timed_frames() {
    let report = scoped_run(|number| {
        let slow = if number % 20 == 0 { 3 } else { 2 };
        let call = |call| if call < slow { (Builtin::Clear, "all", 5.0) } else { (Builtin::FixedFunction, "all", 0.1) };
        (0..12).map(call).collect()
    });
    assert_scope(&report, "all", 2.05 * 5.0 + 9.95 * 0.1, 1e-6);
}

#[test]
fn a_rare_scope_that_was_timed_too_often_takes_no_more_of_a_common_program() {
    let report = scoped_run(|number| {
        let shadows = (number % 10 == 0).then_some((Builtin::FixedFunction, "shadows", 1.0));
        shadows.into_iter().chain([(Builtin::FixedFunction, "world", 1.0); 8]).collect()
    });
    assert_scope(&report, "shadows", 0.1, 1e-6);
    assert_scope(&report, "world", 8.0, 1e-6);
}

#[test]
fn a_limiter_is_told_from_steady_work_at_any_rate() {
    let bound = |length: fn(f64) -> f64| {
        let make = |number: u64| {
            let work = 2.0 + (number * 7 % 10) as f64 / 20.0;
            let length = length(work) + (number * 3 % 11) as f64 / 100.0;

            Frame { present: Some(nanos(length - work)), ..drawing(length, 1, work) }
        };
        let found = findings(200, make);
        (found.bound, found.limit_fps.map(f64::round), found.headroom_pct.map(f64::round))
    };
    assert_eq!(bound(|_| 23.2), (Some(Bound::Vsync), Some(43.0), Some(90.0)));
    assert_eq!(bound(|work| work + 14.4), (None, None, None));
}

#[test]
fn a_rate_too_high_for_any_wait_is_not_held() {
    let make = |number: u64| {
        let work = 0.1 + (number * 7 % 10) as f64 / 50.0;
        Frame { present: Some(nanos(0.51 - work)), ..drawing(0.51, 1, work) }
    };
    assert_eq!(findings(50, make).limit_fps, None);
}

#[test]
fn a_level_that_loads_later_is_in_no_figure_of_play() {
    let report = run(200, |number| {
        let mut frame = match number {
            100 => frame(900.0, 1, &[(Builtin::TextureUpload, 800.0)]),
            101 => frame(300.0, 1, &[(Builtin::FixedFunction, 290.0)]),
            _ => drawing(9.0, 1, 8.0),
        };
        frame.work.compile = nanos(if number == 101 { 100.0 } else { 0.0 });
        frame
    });
    let (run, loading) = (&report.run, report.run.loading.as_ref().unwrap());
    assert_eq!((loading.frames, loading.ms, run.frame_ms.unwrap().max, run.findings.hitches), (3, 1_209.0, 9.0, 0));
    let figures: Vec<_> = report.programs.iter().map(|row| (row.gpu_ms_per_frame, row.once_ms)).collect();
    assert_eq!(figures, [(Some(8.0), Some(298.0)), (Some(0.0), Some(800.0))]);
}

#[test]
fn a_first_use_while_loading_adds_to_play_only_if_the_work_is_rare() {
    for (period, frames, expected) in [(1, 4, 6.0), (50, 151, 0.12)] {
        let report = run(frames, |number| {
            let work = [(Builtin::FixedFunction, 2.0), (Builtin::Blit, if number == period { 500.0 } else { 6.0 })];
            let work = &work[..if number > 0 && number % period == 0 { 2 } else { 1 }];
            let mut frame = frame(work.iter().map(|part| part.1).sum(), 1, work);
            frame
                .work
                .first_uses
                .extend((number == period).then_some(crate::analysis::ProgramIndex::from(Builtin::Blit)));
            frame
        });
        let blit = report.programs.iter().find(|row| row.program == "op-blit").unwrap().gpu_ms_per_frame.unwrap();
        assert!((blit / expected - 1.0).abs() < 0.01, "{blit}");
        assert!((report.run.frame_ms.unwrap().mean - 2.0 - blit).abs() < 1e-6);
    }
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
