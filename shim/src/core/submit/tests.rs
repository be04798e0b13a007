//! Which frame each command buffer reaches, and when.

use std::collections::VecDeque;

use proptest::prelude::*;

use super::frames::{BufferCalls, Frames, Outlet};
use super::times::BufferTimes;
use crate::core::plan::Scheduler;
use crate::sink::Demand;
use crate::wire::settings::Every;
use crate::wire::{ContextKey, Frame, FrameEnd, FrameKey, InFlight, Nanos, ProgramKey, ScopeKey};

#[derive(Default)]
struct Log {
    begun: u64,
    /// The frame and the calls of each command buffer.
    work: Vec<(u64, u32)>,
    timed: Vec<u64>,
    frames: Vec<Frame>,
}

impl Outlet for Log {
    fn next_frame(&mut self) -> FrameKey {
        self.begun += 1;
        FrameKey(self.begun - 1)
    }

    fn demand(&self) -> Demand {
        Demand::Timings
    }

    fn send_calls(&mut self, frame: FrameKey, _: &BufferCalls, _: bool) {
        assert_eq!(frame.0, self.frames.len() as u64, "calls came outside their frame");
    }

    fn send_results(&mut self, frame: FrameKey, work: &BufferCalls, _: &mut BufferTimes, is_timed: bool) {
        self.timed.extend(is_timed.then_some(frame.0));
        self.work.push((frame.0, work.calls[0].2));
    }

    fn warn(&mut self, _: &str) {}

    fn set_in_flight(&mut self, _: InFlight) {}

    fn send_frame(&mut self, frame: Frame) {
        assert_eq!(frame.key.0, self.frames.len() as u64);
        self.frames.push(frame);
    }
}

fn frames(every: u32) -> Frames<Log> {
    Frames::new(Log::default(), Scheduler::new(Every::Frames(every), 1), FrameEnd::Auto, Nanos::ZERO)
}

fn work(calls: u32, sampled: bool) -> BufferCalls {
    BufferCalls {
        context: ContextKey(1),
        calls: vec![(ProgramKey(0), ScopeKey::ROOT, calls)],
        sampled,
        counted_apart: false,
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    /// Frame N commits buffers of N + 1 calls. Its present and its completions come at any later moment.
    #[test]
    fn buffers_reach_their_frame_however_late_presents_and_completions_are(
        sizes in prop::collection::vec(1..4usize, 1..12),
        direct: bool,
        seed: u64,
    ) {
        let (mut frames, mut random) = (frames(1), fastrand::Rng::with_seed(seed));
        let (mut running, mut unpresented, mut expected) = (Vec::new(), VecDeque::new(), Vec::new());
        for (frame, &size) in sizes.iter().enumerate() {
            let (id, texture) = ((1, frame), 100 + frame);
            frames.acquire(id, texture, Nanos::ZERO, Nanos::ZERO);
            for left in (0..size).rev() {
                let targets = if left == 0 || random.bool() { vec![texture] } else { vec![] };
                let presents = if left == 0 && !direct { vec![id] } else { vec![] };
                running.push(frames.commit(work(frame as u32 + 1, true), &targets, &presents, Nanos::ZERO));
                expected.push((frame as u64, frame as u32 + 1));
                while !running.is_empty() && random.bool() {
                    frames.complete(running.swap_remove(random.usize(..running.len())), BufferTimes::default());
                }
            }
            unpresented.push_back(id);
            while let Some(id) = unpresented.pop_front_if(|_| random.bool()) {
                frames.present(id, Nanos::ZERO);
            }
        }
        unpresented.into_iter().for_each(|id| frames.present(id, Nanos::ZERO));
        running.into_iter().for_each(|ticket| frames.complete(ticket, BufferTimes::default()));
        frames.outlet.work.sort_unstable();
        prop_assert_eq!(&frames.outlet.work, &expected);
        prop_assert_eq!(frames.outlet.frames.len(), sizes.len());
    }
}

#[test]
fn a_buffer_that_never_finishes_holds_back_only_so_many_frames() {
    let mut frames = frames(1);
    frames.acquire((1, 0), 100, Nanos::ZERO, Nanos::ZERO);
    frames.commit(work(1, true), &[], &[], Nanos::ZERO);
    for frame in 0..1_000 {
        let ticket = frames.commit(work(1, true), &[], &[(1, frame)], Nanos::ZERO);
        frames.complete(ticket, BufferTimes::default());
    }
    assert_eq!((frames.outlet.frames.len(), frames.outlet.work.len()), (1_000, 1_001));
}

#[test]
fn a_drawable_that_is_never_presented_holds_back_only_so_many_buffers() {
    let mut frames = frames(1);
    frames.acquire((1, 0), 100, Nanos::ZERO, Nanos::ZERO);
    for targets in [&[100][..]].into_iter().chain([&[][..]; 1_000]) {
        let ticket = frames.commit(work(1, true), targets, &[], Nanos::ZERO);
        frames.complete(ticket, BufferTimes::default());
    }
    assert_eq!(frames.outlet.work.len(), 1_001);
}

#[test]
fn a_rare_program_is_timed_though_no_timed_frame_meets_it() {
    let mut frames = frames(100_000);
    for frame in 0..1_000 {
        let mut work = work(1, frames.wants_samples());
        work.calls[0].0 = ProgramKey(u32::from(frame % 50 == 49));
        let ticket = frames.commit(work, &[], &[(1, frame)], Nanos::ZERO);
        frames.complete(ticket, BufferTimes::default());
    }
    assert_eq!(frames.outlet.timed.iter().filter(|&frame| frame % 50 == 49).count(), 4);
}

#[test]
fn a_game_that_encodes_two_frames_ahead_still_gets_timed_frames() {
    let mut frames = frames(10);
    let mut encoded = VecDeque::from([true, true]);
    for frame in 0..1_000 {
        encoded.push_back(frames.wants_samples());
        let ticket = frames.commit(work(1, encoded.pop_front().unwrap()), &[], &[(1, frame)], Nanos::ZERO);
        frames.complete(ticket, BufferTimes::default());
    }
    let timed = frames.outlet.frames.iter().filter(|frame| frame.role.is_timed()).count();
    assert!((95..=100).contains(&timed), "{timed}");
}

#[test]
fn a_buffer_that_never_finishes_holds_back_only_so_many_others_where_no_frame_ends() {
    let mut frames = Frames::new(Log::default(), Scheduler::new(Every::Frames(1), 1), FrameEnd::Present, Nanos::ZERO);
    frames.commit(work(1, true), &[], &[], Nanos::ZERO);
    for _ in 0..20_000 {
        let ticket = frames.commit(work(1, true), &[], &[], Nanos::ZERO);
        frames.complete(ticket, BufferTimes::default());
    }
    assert_eq!(frames.outlet.work.len(), 20_001);
}

#[test]
fn a_wait_after_many_submits_ends_a_piece_from_the_first_frame_on() {
    let mut frames = frames(1);
    for _ in 0..3 {
        for _ in 0..20 {
            let mut work = work(1, true);
            work.calls[0].0 = ProgramKey(1_000);
            let (ticket, _) = frames.submit(work, Nanos::ZERO);
            frames.submitted(Nanos::ZERO);
            frames.complete(ticket, BufferTimes::default());
        }
        frames.waited_for_submit(Nanos::ZERO, Nanos::ZERO);
    }
    assert_eq!(frames.outlet.frames.iter().filter(|frame| frame.ended_by == FrameEnd::Finish).count(), 3);
}
