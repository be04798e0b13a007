use std::borrow::Cow;

use fips_shim::wire::{self, Builtin, ContextKey, FrameKey, Loss, Method, Role, ScopeKey, Span};
use proptest::collection::vec;
use proptest::prelude::*;

use super::*;
use crate::analysis::rows::Report;
use crate::report::folder::Folder;

fn collect(messages: &[Vec<u8>], window: Window) -> Report {
    let folder = tempfile::tempdir().unwrap();
    let mut writer = ring::Writer::create(&folder.path().join("1-7.ring"), 1 << 16).unwrap();
    messages.iter().for_each(|message| assert!(writer.push(message, 0.0)));
    let mut collector =
        Collector::new(vec![folder.path().into()], ShaderStore::new(&Folder::new(folder.path())).unwrap(), window);
    collector.finish(&mut |frame, _| _ = frame.row());
    collector.save_shaders();
    collector.profile().report(&Default::default())
}

fn encoded(record: &Record) -> Vec<u8> {
    let mut bytes = Vec::new();
    record.encode(&mut bytes);
    bytes
}

/// A frame of two clears, each with a span of the given length or none. Its results arrive after it has ended.
fn frame(number: u64, weight: u32, millis: [Option<u64>; 2]) -> Vec<Vec<u8>> {
    let (frame, context, program) = (FrameKey(number), ContextKey(1), Builtin::Clear.key());
    let (start, end) = (Nanos::from_millis(100 * number), Nanos::from_millis(100 * number + 100));
    let span = |millis| {
        let (scope, call, duration) = (ScopeKey(1), Default::default(), Nanos::from_millis(millis));
        Span { program, scope, calls: 1, call, start, duration, wait: Nanos::ZERO, method: Method::Timestamp }
    };
    [
        Record::Scope { key: ScopeKey(1), parent: ScopeKey::ROOT, name: "pass", inferred: false },
        Record::Calls {
            frame,
            context,
            programs: vec![(program, 2)].into(),
            scopes: vec![(ScopeKey(1), 2)].into(),
            timed: if weight > 0 { 2 } else { 0 },
        },
        Record::Frame(wire::Frame {
            key: frame,
            context,
            start,
            end,
            role: if weight > 0 { Role::Timed { weight } } else { Role::Counted },
            ..wire::Frame::default()
        }),
        Record::Spans { frame, context, spans: Cow::Owned(millis.into_iter().flatten().map(span).collect()) },
    ]
    .iter()
    .map(encoded)
    .collect()
}

fn loading() -> Vec<Vec<u8>> {
    frame(0, 1, [Some(70), Some(0)])
}

fn whole() -> Window {
    Window::new(0, None, None)
}

#[test]
fn a_frame_with_a_missing_sample_is_counted_but_not_measured() {
    let lost = Record::Lost { frame: FrameKey(2), samples: 1, calls: 1, reason: Loss::Impossible };
    let report = collect(
        &[loading(), frame(1, 1, [Some(3), Some(1)]), frame(2, 1, [Some(9), None]), vec![encoded(&lost)]].concat(),
        whole(),
    );
    assert_eq!((report.run.frames, report.run.measured_frames, report.run.lost_samples), (3, 2, 1));
    assert_eq!((report.programs[0].calls, report.programs[0].gpu_ms_per_frame), (6, Some(4.0)));
    assert_eq!(report.run.gpu_busy_ms, Some(3.0), "the two spans overlap");
}

#[test]
fn untimed_frames_get_the_cost_of_timed_ones_and_loading_stays_apart() {
    let report = collect(
        &[loading(), frame(1, 3, [Some(4), Some(0)]), frame(2, 0, [None; 2]), frame(3, 0, [None; 2])].concat(),
        whole(),
    );
    assert_eq!(report.programs[0].gpu_ms_per_frame, Some(4.0));
    assert_eq!(report.programs[0].once_ms, Some(70.0));
    assert_eq!(report.scopes[0].gpu_ms_per_frame, Some(4.0));
}

#[test]
fn a_program_that_was_never_timed_has_no_time_rather_than_zero() {
    let report = collect(&frame(0, 0, [None, None]), whole());
    assert_eq!((report.programs[0].calls, report.programs[0].gpu_ms_per_frame), (2, None));
}

#[test]
fn frames_outside_the_window_are_in_no_figure() {
    let frames: Vec<_> = (0..6).flat_map(|number| frame(number, 1, [Some(number), Some(0)])).collect();
    for window in [Window::new(2, Some(3), None), Window::new(2, None, Some(Nanos::from_millis(250)))] {
        let report = collect(&frames, window);
        assert_eq!(
            (report.run.frames, report.programs[0].calls, report.programs[0].gpu_ms_per_frame),
            (3, 6, Some(3.0))
        );
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn records_with_any_contents_give_a_consistent_report(
        edits in vec((0..16usize, any::<prop::sample::Index>(), prop_oneof![0..20u8, any::<u8>()]), 0..24),
        strays in vec((0..15u8, vec(prop_oneof![0..4u8, any::<u8>()], 0..40)), 0..40),
    ) {
        let mut messages: Vec<_> = (0..4).flat_map(|number| frame(number, 1, [Some(1), Some(2)])).collect();
        for (message, index, byte) in edits {
            *index.get_mut(&mut messages[message]) = byte;
        }
        for (index, (variant, body)) in strays.into_iter().enumerate() {
            messages.insert(index, [vec![variant], body].concat());
        }
        let report = collect(&messages, whole());
        prop_assert!(report.run.measured_frames <= report.run.frames);
        prop_assert!(report.programs.iter().filter_map(|row| row.gpu_pct).sum::<f64>() <= 100.001);
    }
}
