//! The scheduler of frames, which every back end uses: it decides what each frame is for, and completes its record.

mod cost;
mod ends;
mod probes;
mod sampler;
mod shift;
mod trials;
mod watch;

use std::collections::VecDeque;

pub use ends::{FrameEnds, is_frame_marker};
pub use probes::Probing;
pub use trials::{Schedule, Turn};
pub use watch::Watch;

use crate::sink::Demand;
use crate::wire::settings::Every;
use crate::wire::{Frame, Nanos, Role};
use probes::ProbeSchedule;
use sampler::Sampler;

/// Games keep at most three frames in flight.
const MAX_LOOKAHEAD: usize = 3;
/// Timed frames are less than three blocks apart, so a program that runs in every frame is never overdue.
const PATIENCE_BLOCKS: u64 = 4;
const MIN_PATIENCE: u64 = 32;
/// This many programs that are new in one frame mean that a scene has loaded.
const NEW_SCENE: u32 = 4;
/// Enough for the two passes that most chips' counters need.
const OPENING_COUNTER_FRAMES: u32 = 3;
/// Reading the process's CPU time is a system call, so it is done no more often than this.
const CPU_READINGS_APART: Nanos = Nanos::from_millis(50);

/// What the frames run on.
#[derive(Clone, Copy, PartialEq)]
pub enum Device {
    Software,
    Gpu,
    /// A GPU whose statistics, counters and probes would disturb its times, and so get frames of their own.
    GpuCountingApart,
}

pub struct Scheduler {
    every: Every,
    seed: u64,
    /// Whether the last frame ended provisionally.
    was_provisional: Option<bool>,
    /// When the process's CPU time was last read, and what it was.
    cpu: (Nanos, Nanos),
    device: Device,
    sampler: Sampler,
    /// Chooses the frames for counters. Each sampler waits while the other's frame is in flight.
    counter_sampler: Sampler,
    is_counting: bool,
    probes: ProbeSchedule,
    /// The weights of this frame and of the `lookahead` frames after it.
    weights: VecDeque<u32>,
    /// By how many frames the game has been seen to record its work ahead.
    lookahead: usize,
}

/// How a frame went.
pub struct FrameOutcome {
    /// Its length, with all that timing cost but probes.
    pub length: Nanos,
    pub repeated_draws: bool,
    pub first_uses: u32,
}

/// A first frame is always timed, as it may be the only one.
pub fn first_role(demand: Demand) -> Role {
    role_for(demand, 1)
}

fn role_for(demand: Demand, weight: u32) -> Role {
    match demand {
        Demand::Paused => Role::Paused,
        _ if demand.wants_timings() && weight > 0 => Role::Timed { weight },
        _ => Role::Counted,
    }
}

impl Scheduler {
    /// Its first frame has begun, in the [`first_role`].
    pub fn new(every: Every, seed: u64) -> Self {
        let mut plan = Self {
            every,
            seed,
            was_provisional: None,
            cpu: (Nanos::ZERO, Nanos::process_time()),
            device: Device::Gpu,
            sampler: Sampler::new(every, seed).after_timed_frame(),
            counter_sampler: Sampler::new(Every::Auto, !seed).with_opening(OPENING_COUNTER_FRAMES),
            is_counting: false,
            probes: ProbeSchedule::new(),
            weights: [1].into(),
            lookahead: 0,
        };
        plan.set_device(Device::Gpu);
        plan
    }

    pub fn set_device(&mut self, device: Device) {
        self.device = device;
        self.sampler.set_queued(device != Device::Software);
        self.counter_sampler.set_queued(device != Device::Software);
    }

    pub fn begin_frame(&mut self, demand: Demand, probing: Probing) -> Role {
        self.sampler.wants_more = demand == Demand::MoreTimings;
        self.weights.pop_front();
        while self.weights.len() <= self.lookahead {
            self.weights.push_back(if self.counter_sampler.is_in_flight() { 0 } else { self.sampler.begin_frame() });
        }
        let role = role_for(demand, self.weights[0]);
        let counts_apart = self.device == Device::GpuCountingApart;
        let is_free = role == Role::Counted && demand.wants_timings() && !self.sampler.is_in_flight();
        self.is_counting = counts_apart && is_free && self.counter_sampler.begin_frame() > 0;
        match self.probes.begin_frame(if counts_apart { self.is_counting } else { role.is_timed() }, probing) {
            true => Role::Probe,
            false if self.is_counting => Role::Counters,
            false => role,
        }
    }

    /// Gives the record of a frame that has ended its final role, and its CPU time.
    pub fn end_frame(&mut self, frame: &mut Frame, outcome: FrameOutcome) {
        if frame.end - self.cpu.0 >= CPU_READINGS_APART {
            let (_, before) = std::mem::replace(&mut self.cpu, (frame.end, Nanos::process_time()));
            frame.cpu = (frame.end - frame.start >= CPU_READINGS_APART).then(|| self.cpu.1 - before);
        }
        let was_provisional = self.was_provisional.replace(frame.is_provisional);
        if frame.role.is_aside() {
            return;
        }
        if was_provisional == Some(frame.is_provisional) {
            return frame.role = self.learn(frame.role, outcome);
        }
        // A first frame holds loading, so it says nothing of what timing costs. Nor do those before a first present.
        frame.role = self.final_role(frame.role, &outcome);
        if was_provisional.is_some() {
            let (device, was_provisional, cpu) = (self.device, self.was_provisional, self.cpu);
            *self = Self { was_provisional, cpu, lookahead: self.lookahead, ..Self::new(self.every, self.seed) };
            self.set_device(device);
        }
    }

    /// The context that has ended frames so far is gone, so the next frame is a first one.
    pub fn interrupt(&mut self) {
        self.was_provisional = None;
    }

    /// Tells the samplers what a frame cost, and returns the role that its record carries.
    fn learn(&mut self, begun_as: Role, outcome: FrameOutcome) -> Role {
        let role = self.final_role(begun_as, &outcome);
        let samples_ahead = self.weights.iter().skip(1).any(|&weight| weight > 0);
        let is_timed = begun_as.is_timed() && !self.is_counting || samples_ahead;
        let has_loaded = outcome.first_uses >= NEW_SCENE;
        let length_unless = |is_disturbed: bool| Some(outcome.length).filter(|_| !is_disturbed && !has_loaded);
        let lengths = [
            length_unless(self.is_counting || self.counter_sampler.is_in_flight()),
            length_unless(is_timed || self.sampler.is_in_flight()),
        ];
        self.sampler.end_frame(lengths[0], is_timed);
        self.counter_sampler.end_frame(lengths[1], self.is_counting);
        if outcome.first_uses > 0 {
            self.sampler.note_new_work(has_loaded);
            self.counter_sampler.note_new_work(has_loaded);
        }
        role
    }

    /// A frame stands for others only if it was like them.
    fn final_role(&self, begun_as: Role, outcome: &FrameOutcome) -> Role {
        match begun_as {
            Role::Counted if self.sampler.is_in_flight() || self.counter_sampler.is_in_flight() => Role::Trailing,
            Role::Paused | Role::Counted | Role::Trailing | Role::Picture | Role::Variant => begun_as,
            _ if outcome.repeated_draws => Role::Probe,
            _ if self.is_counting => Role::Counters,
            _ => Role::Timed { weight: self.weights[0].max(1) },
        }
    }

    /// For how many frames a program may go untimed before it is [watched](Watch); 0 if nothing is to be timed.
    pub fn patience(&self, demand: Demand) -> u64 {
        if demand.wants_timings() { (PATIENCE_BLOCKS * u64::from(self.sampler.block())).max(MIN_PATIENCE) } else { 0 }
    }

    /// Whether work that is recorded now may land in a timed frame.
    pub fn wants_samples(&self) -> bool {
        self.weights.iter().any(|&weight| weight > 0)
    }

    /// A timed frame was given work that had been recorded too early to be sampled.
    pub fn look_further(&mut self) {
        self.lookahead = (self.lookahead + 1).min(MAX_LOOKAHEAD);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn roles(demand: Demand, probing: Probing, repeated_draws: bool) -> Vec<Role> {
        let mut plan = Scheduler::new(Every::Frames(4), 1);
        let frame = |_| {
            let role = plan.begin_frame(demand, probing);
            let repeated_draws = repeated_draws && role == Role::Probe;
            plan.learn(role, FrameOutcome { length: Nanos(1), repeated_draws, first_uses: 0 })
        };
        (0..403).map(frame).filter(|role| !matches!(role, Role::Counted | Role::Trailing)).collect()
    }

    #[test]
    fn a_timed_frame_stands_for_its_block_unless_it_was_disturbed() {
        assert_eq!(roles(Demand::Timings, Probing::Impossible, true), [Role::Timed { weight: 4 }; 100]);
        assert_eq!(roles(Demand::Timings, Probing::Possible, false), [Role::Timed { weight: 4 }; 100]);
    }

    #[test]
    fn probes_are_few_and_an_overdrawn_game_still_gets_one() {
        let probes =
            |probing| roles(Demand::Timings, probing, true).iter().filter(|&&role| role == Role::Probe).count();
        assert!((12..=17).contains(&probes(Probing::Possible)));
        assert_eq!(probes(Probing::OverBudget), 1);
    }

    #[test]
    fn frames_for_times_and_for_counters_are_never_in_flight_together() {
        let mut plan = Scheduler::new(Every::Auto, 1);
        plan.set_device(Device::GpuCountingApart);
        let frame = |_| {
            let role = plan.begin_frame(Demand::Timings, Probing::Impossible);
            plan.learn(role, FrameOutcome { length: Nanos(1), repeated_draws: false, first_uses: 0 })
        };
        let roles: Vec<Role> = (0..4_000).map(frame).collect();
        for run in roles.windows(4) {
            assert!(run[0] == Role::Counted || run[0] == Role::Trailing || !run.contains(&Role::Counted));
            assert!(!(run.contains(&Role::Counters) && run.iter().any(|role| role.is_timed())));
        }
        // Though timing seems to cost nothing.
        assert!((100..130).contains(&roles.iter().filter(|role| role.is_timed()).count()));
        assert!((90..130).contains(&roles.iter().filter(|&&role| role == Role::Counters).count()));
    }

    #[test]
    fn nothing_is_timed_while_the_launcher_has_no_use_for_it() {
        assert_eq!(roles(Demand::Paused, Probing::Possible, true), [Role::Paused; 403]);
        assert_eq!(roles(Demand::CountsOnly, Probing::Possible, true), []);
    }
}
