//! Records that are missing, outside the window, or nonsense.

use std::sync::LazyLock;

use fips_shim::wire::{FrameEnd, FrameKey, Loss, Record};
use proptest::collection::vec;
use proptest::prelude::*;

use super::{Made, Work, analyse, capture_of, drawing, frame, nanos, program, record, run, work};
use crate::analysis::{FirstPass, Survey};
use crate::capture::tests::edited;
use crate::capture::{Capture, Entry, Start};

fn twice(weight: u32, ms: f64) -> Made {
    frame(100.0, weight, &[Work { calls: 2, spans: 2, scope: 1, ..work(program(0), ms) }])
}

#[test]
fn a_frame_with_a_missing_sample_is_counted_but_not_measured() {
    let bytes = record(Start::default(), |recording| {
        [70.0, 4.0, 18.0].into_iter().for_each(|ms| recording.play(&twice(1, ms)));
        recording.send(Record::Lost { frame: FrameKey(2), samples: 1, calls: 1, reason: Loss::Impossible });
    });
    let bytes = edited(&mut Capture::of_bytes(bytes).unwrap(), |mut entry| {
        if let Entry::Record(_, Record::Spans { frame: FrameKey(2), spans, .. }) = &mut entry {
            spans.to_mut().pop();
        }
        Some(entry)
    });
    let report = analyse(bytes, &Default::default());
    assert_eq!((report.run.frames, report.run.measured_frames, report.run.lost_samples), (3, 2, 1));
    assert_eq!((report.programs[0].calls, report.programs[0].gpu_ms_per_frame), (6, Some(4.0)));
}

#[test]
fn untimed_frames_get_the_cost_of_timed_ones_and_loading_stays_apart() {
    let report =
        run(4, |number| [twice(1, 70.0), twice(3, 4.0), twice(0, 0.0), twice(0, 0.0)][number as usize].clone());
    assert_eq!((report.programs[0].gpu_ms_per_frame, report.programs[0].once_ms), (Some(4.0), Some(70.0)));
    assert_eq!(report.scopes[0].gpu_ms_per_frame, Some(4.0));
}

#[test]
fn a_program_that_was_never_timed_has_no_time_rather_than_zero() {
    let report = run(1, |_| twice(0, 0.0));
    assert_eq!((report.programs[0].calls, report.programs[0].gpu_ms_per_frame), (2, None));
}

#[test]
fn frames_outside_the_window_are_in_no_figure() {
    let start = Start { skip: 2, ..Start::default() };
    for start in [Start { frames: Some(3), ..start.clone() }, Start { duration: Some(nanos(250.0)), ..start }] {
        let bytes = record(start, |recording| (0..6).for_each(|number| recording.play(&twice(1, number.into()))));
        let report = analyse(bytes, &Default::default());
        assert_eq!(
            (report.run.frames, report.programs[0].calls, report.programs[0].gpu_ms_per_frame),
            (3, 6, Some(3.0))
        );
    }
}

#[test]
fn a_program_with_no_present_is_cut_at_the_strongest_call_that_repeats() {
    let frames = |calls: &str| {
        let piece = |call| {
            let mut made = drawing(1.0, 1, 0.5);
            made.end.ended_by =
                [FrameEnd::Flush, FrameEnd::Finish, FrameEnd::Readback, FrameEnd::Present]["lnrp".find(call).unwrap()];
            made.end.is_provisional = call != 'p';
            made
        };
        let report = analyse(capture_of(calls.chars().map(piece)), &Default::default());
        (report.run.frames, report.programs[0].calls as usize == calls.len())
    };
    assert_eq!(frames(&("l".repeat(19) + &"n".repeat(20))), (20, true));
    assert_eq!(frames(&("nnn".to_owned() + &"lnr".repeat(30))), (30, true));
    assert_eq!(frames(&("n".repeat(500) + "ppp")), (3, true));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_first_pass_that_follows_a_growing_file_gives_the_same_report(mut parts in vec(0.0..1.0f64, 0..4)) {
        static BYTES: LazyLock<Vec<u8>> = LazyLock::new(|| {
            let chunks = |number: u32| capture_of(vec![twice(1, 3.0 + f64::from(number)); 3])[16..].to_vec();
            [capture_of(vec![twice(1, 3.0); 12]), (0..4).flat_map(chunks).collect()].concat()
        });
        let (mut begun, mut whole) = (FirstPass::default(), Capture::of_bytes(BYTES.clone()).unwrap());
        parts.sort_by(f64::total_cmp);
        for length in parts.iter().map(|part| ((part * BYTES.len() as f64) as usize).max(16)) {
            begun.read_on(&mut Capture::of_bytes(BYTES[..length].to_vec()).unwrap()).unwrap();
        }
        let survey = Survey::after(begun, &mut whole, None).unwrap();
        let found = survey.analyse(&mut whole, &Default::default(), &mut |_, _, _| {}).unwrap().report;
        let expected = analyse(BYTES.clone(), &Default::default());
        prop_assert_eq!(found.run.frames, 24);
        prop_assert_eq!(serde_json::json!([found.run, found.programs]), serde_json::json!([expected.run, expected.programs]));
    }

    #[test]
    fn records_with_any_contents_give_a_consistent_report(
        edits in vec((0..48usize, any::<prop::sample::Index>(), prop_oneof![0..20u8, any::<u8>()]), 0..24),
        strays in vec((0..18u8, vec(prop_oneof![0..4u8, any::<u8>()], 0..40)), 0..40),
    ) {
        let mut messages = Vec::new();
        Capture::of_bytes(capture_of(vec![twice(1, 3.0); 12])).unwrap().replay(&mut |entry| {
            if let Entry::Record(_, record) = entry {
                messages.push(Vec::new());
                record.encode(messages.last_mut().unwrap());
            }
        }).unwrap();
        for (message, index, byte) in edits {
            let count = messages.len();
            *index.get_mut(&mut messages[message % count]) = byte;
        }
        for (index, (variant, body)) in strays.into_iter().enumerate() {
            messages.insert(index, [vec![variant], body].concat());
        }
        let records = messages.iter().filter_map(|message| Record::decode(message));
        let report = analyse(record(Start::default(), |recording| records.for_each(|it| recording.send(it))), &Default::default());
        prop_assert!(report.run.measured_frames <= report.run.frames);
        prop_assert!(report.programs.iter().filter_map(|row| row.gpu_pct).sum::<f64>() <= 100.001);
    }
}
