//! What programs and scopes cost.

use fips_shim::wire::{Builtin, Role};

use super::{Made, Work, drawing, frame, program, row, run, work};
use crate::analysis::rows::Report;

#[test]
fn the_cost_of_each_span_is_measured_against_untimed_frames_and_taken_out() {
    // The game takes 4 ms, one program 6 in one span, and another 10 in 100 spans. Timing adds 0.05 to each span.
    let report = run(1_000, |number| {
        let work = [work(program(0), 6.05), Work { calls: 100, spans: 100, ..work(program(1), 15.0) }];
        Made { is_software: true, ..if number % 20 == 9 { frame(25.05, 20, &work) } else { frame(20.0, 0, &work) } }
    });
    for (row, truth) in report.programs.iter().zip([10.0, 6.0]) {
        assert!((row.gpu_ms_per_frame.unwrap() - truth).abs() < 0.02, "{row:?}");
    }
    assert!((report.run.frame_ms.unwrap().mean - 20.0).abs() < 0.01);
}

#[test]
fn a_program_that_timing_accounts_for_whole_still_shows_what_was_taken_out() {
    let report = run(1_000, |number| {
        let work = [work(program(0), 60.0), work(program(1), 0.5)];
        Made { is_software: true, ..if number % 20 == 9 { frame(60.5, 20, &work) } else { frame(20.0, 0, &work) } }
    });
    let small = row(&report, "p1");
    assert!(
        small.gpu_ms_per_frame < Some(1e-6) && (small.timing_ms_per_frame.unwrap() - 0.5).abs() < 1e-6,
        "{small:?}"
    );
}

#[test]
fn no_correction_for_software_touches_the_times_of_a_gpu() {
    let report = run(1_000, |number| {
        let work = [Work { calls: 100, spans: 100, ..work(program(0), 15.0) }];
        if number % 20 == 9 { frame(25.0, 20, &work) } else { frame(15.0, 0, &work) }
    });
    assert!((report.programs[0].gpu_ms_per_frame.unwrap() - 15.0).abs() < 1e-9);
    assert_eq!(report.programs[0].timing_ms_per_frame.unwrap_or(0.0), 0.0);
}

#[test]
fn work_that_fits_in_no_frame_is_not_taken_for_the_cost_of_timing() {
    let report = run(9, |number| Made { is_software: true, ..drawing(0.05, 2 * (number as u32 % 2), 0.5) });
    assert_eq!((report.programs[0].gpu_ms_per_frame, report.run.frame_ms.unwrap().mean), (Some(0.5), 0.5));
    assert!(report.run.runs_ahead);
}

#[test]
fn a_stall_that_hides_in_a_probed_frame_is_no_more_in_a_programs_time_than_in_the_frames() {
    for probed in [1, 17] {
        let report = run(20, |number| {
            let mut made = if number == probed { drawing(25.0, 1, 24.0) } else { drawing(16.0, 1, 15.0) };
            made.end.role = if number == probed { Role::Probe } else { made.end.role };
            made
        });
        assert_eq!((report.programs[0].gpu_ms_per_frame, report.run.frame_ms.unwrap().mean), (Some(15.0), 16.0));
    }
}

#[test]
fn a_stall_that_the_cost_of_timing_could_hide_stands_for_no_other_frame() {
    // Timing adds 10 to 30 ms to a frame of 40. Once, the driver compiles inside a program that takes 1 ms.
    for (stall, hitches) in [(55.0, vec![(609, "p1")]), (25.0, vec![])] {
        let report = run(1_000, |number| {
            let added = [20.0, 10.0, 30.0][number as usize / 50 % 3];
            let stall = if number == 609 { stall } else { 0.0 };
            let work = [work(program(0), 30.0), work(program(1), 1.0 + stall)];
            if number % 50 == 9 { frame(40.0 + added + stall, 50, &work) } else { frame(40.0, 0, &work) }
        });
        assert_eq!(Vec::from_iter(report.hitches.iter().map(|hitch| (hitch.frame, &*hitch.label))), hitches);
        let ms = row(&report, "p1").gpu_ms_per_frame.unwrap();
        assert!((ms - 1.0 - stall / 1e3).abs() < 0.001, "{ms} with a stall of {stall}");
    }
}

#[test]
fn a_cost_that_comes_and_goes_in_untimed_frames_too_is_no_stall() {
    let heavy = |number: u64| if number.is_multiple_of(5) { 21.0 } else { 1.0 };
    let report = run(2_101, |number| {
        let work = [work(program(0), 30.0), work(program(1), heavy(number))];
        if number % 21 == 9 { frame(49.0 + heavy(number), 21, &work) } else { frame(39.0 + heavy(number), 0, &work) }
    });
    let ms = row(&report, "p1").gpu_ms_per_frame.unwrap();
    assert!((ms - 5.0).abs() < 0.2, "{ms}");
}

/// A run of 800 frames after its first, in which one in 20 is timed. Each call has a program, a scope and a time.
fn scoped_run(calls: impl Fn(u64) -> Vec<(u32, u32, f64)>) -> Report {
    let call = |(number, scope, ms)| Work { scope, ..work(program(number), ms) };
    run(801, |number| {
        frame(50.0, if number % 20 == 0 { 20 } else { 0 }, &Vec::from_iter(calls(number).into_iter().map(call)))
    })
}

#[track_caller]
fn assert_scope(report: &Report, path: &str, truth: f64) {
    let ms = report.scopes.iter().find(|scope| scope.path == path).and_then(|scope| scope.gpu_ms_per_frame).unwrap();
    let passes: f64 = report.passes.iter().filter(|row| row.path == path).filter_map(|row| row.gpu_ms_per_frame).sum();
    assert!((ms - truth).abs() <= 1e-6 && (ms - passes).abs() < 1e-9, "{ms}, and {passes} in passes");
}

#[test]
fn a_scope_takes_what_its_programs_take_though_their_mix_differs_in_timed_frames() {
    let report = scoped_run(|number| {
        let slow = if number % 20 == 0 { 3 } else { 2 };
        (0..12).map(|call| if call < slow { (0, 1, 5.0) } else { (1, 1, 0.1) }).collect()
    });
    assert_scope(&report, "s1", 2.05 * 5.0 + 9.95 * 0.1);
}

#[test]
fn a_rare_scope_that_was_timed_too_often_takes_no_more_of_a_common_program() {
    let report =
        scoped_run(|number| (number % 10 == 0).then_some((0, 1, 1.0)).into_iter().chain([(0, 2, 1.0); 8]).collect());
    assert_scope(&report, "s1", 0.1);
    assert_scope(&report, "s2", 8.0);
}

#[test]
fn a_first_use_in_play_is_a_hitch_and_stays_out_of_the_time_per_frame() {
    let report = run(151, |number| {
        let work = [work(program(0), 2.0), work(program(1), if number == 50 { 500.0 } else { 1.0 })];
        let work = &work[..if number > 0 && number % 50 == 0 { 2 } else { 1 }];
        frame(work.iter().map(|part| part.ms).sum(), 1, work)
    });
    assert!((row(&report, "p1").gpu_ms_per_frame.unwrap() - 0.02).abs() < 1e-9);
    assert_eq!((row(&report, "p1").once_ms, report.run.frame_ms.unwrap().max), (Some(499.0), 502.0));
    assert_eq!(Vec::from_iter(report.hitches.iter().map(|hitch| (hitch.frame, &*hitch.label))), [(50, "p1")]);
}

#[test]
fn a_program_whose_time_is_mostly_a_few_stalls_is_ranked_by_its_usual_time() {
    let report = run(301, |number| {
        let upload = if number % 100 == 50 { 900.0 } else { 0.1 };
        frame(2.0 + upload, 1, &[work(program(0), 2.0), work(Builtin::BufferUpload.key(), upload)])
    });
    let upload = &report.programs[1];
    assert_eq!(
        (&*upload.program, upload.usual_ms_per_frame.map(|ms| (ms * 100.0).round())),
        ("op-buffer-upload", Some(10.0))
    );
    assert!(upload.gpu_ms_per_frame.unwrap() > 9.0);
}

#[test]
fn a_scene_that_was_never_timed_borrows_no_cost_from_another() {
    let report = run(400, |number| {
        if number < 300 { drawing(2.0, if number % 4 == 0 { 4 } else { 0 }, 1.5) } else { drawing(40.0, 0, 0.0) }
    });
    let last = report.phases.last().unwrap();
    assert_eq!((last.first_frame, last.gpu_busy_ms, last.bound), (300, None, None));
    assert_eq!(report.notes, [crate::analysis::rows::Note::UntimedPhase(last.phase)]);
}
