//! Puts command buffers into frames.
//!
//! Calls and frames are sent as soon as they are certain, so that a crash loses none. Times follow in order, and a
//! buffer's wait for all that may have run beside it.

#[cfg(any(all(target_os = "linux", not(metal_double)), test))]
pub mod aside;
#[cfg(any(target_os = "macos", metal_double, test))]
pub mod drawables;
#[cfg(any(all(target_os = "linux", not(metal_double)), test))]
mod submits;

use std::collections::{BTreeMap, VecDeque};

use crate::core::plan::{FrameEnds, FrameOutcome, Scheduler, first_role};
use crate::core::submit::margin::Margin;
use crate::core::submit::overlap::{Overlap, Ticket};
use crate::core::submit::slowdown::Slowdown;
use crate::core::submit::steering::Steering;
use crate::core::submit::times::BufferTimes;
use crate::sink::Demand;
use crate::wire::{ContextKey, Frame, FrameEnd, FrameKey, InFlight, Loss, Nanos, ProgramKey, Role, ScopeKey};

/// Past these, a buffer is taken for stuck.
const UNFINISHED_FRAMES: usize = 128;
const UNSENT_BUFFERS: usize = 16_384;

const SLOWDOWN_HINT: &str = if cfg!(any(target_os = "macos", metal_double)) {
    "put neighbouring dispatches or copies in one encoder"
} else {
    "this driver may wait at each timestamp, so judge those programs by the frame time with and without them"
};

/// Where frames go.
pub trait Outlet {
    fn next_frame(&mut self) -> FrameKey;
    fn demand(&self) -> Demand;
    fn send_calls(&mut self, frame: FrameKey, work: &BufferCalls, timed: bool);
    fn send_results(&mut self, frame: FrameKey, work: &BufferCalls, timing: &mut BufferTimes, timed: bool);
    fn send_frame(&mut self, frame: Frame);
    fn set_in_flight(&mut self, in_flight: InFlight);
    fn warn(&mut self, text: &str);
}

/// The calls in a command buffer.
pub struct BufferCalls {
    pub context: ContextKey,
    pub calls: Vec<(ProgramKey, ScopeKey, u32)>,
    /// Whether all of it was encoded while samples were being taken.
    pub sampled: bool,
    /// Whether it holds statistics and no times.
    pub counted_apart: bool,
}

impl BufferCalls {
    pub fn total(&self) -> u32 {
        self.calls.iter().fold(0, |sum, entry| sum.saturating_add(entry.2))
    }
}

struct Commit {
    work: BufferCalls,
    frame: Option<FrameKey>,
    is_timed: bool,
    timing: Option<BufferTimes>,
    /// The first commit that came after it had completed.
    horizon: Ticket,
}

pub struct Frames<O> {
    pub(in crate::core::submit) outlet: O,
    scheduler: Scheduler,
    ends: FrameEnds,
    steering: Steering,
    overlap: Overlap,
    margin: Margin,
    slowdown: Slowdown,
    /// Those that are not yet sent.
    commits: BTreeMap<Ticket, Commit>,
    next: Ticket,
    /// Commits before this one have a frame.
    assigned: Ticket,
    /// The first commit that has not completed, or else the next.
    running: Ticket,
    open: Frame,
    ended: VecDeque<Frame>,
    #[cfg(any(target_os = "macos", metal_double, test))]
    drawables: VecDeque<drawables::Drawable>,
    #[cfg(any(all(target_os = "linux", not(metal_double)), test))]
    submits: submits::Submits,
    #[cfg(any(all(target_os = "linux", not(metal_double)), test))]
    aside: Option<Box<aside::Aside>>,
    /// Whether anything has been committed in the open frame.
    has_work: bool,
    wants_samples: bool,
    /// How many frames in a row have wanted none, the open one included.
    unsampled_frames: usize,
}

impl<O: Outlet> Frames<O> {
    pub fn new(mut outlet: O, scheduler: Scheduler, asked: FrameEnd, now: Nanos) -> Self {
        let role = first_role(outlet.demand());
        let open = begin(outlet.next_frame(), role, ContextKey::default(), now);
        let mut steering = Steering::default();
        steering.begin_frame(open.key, scheduler.patience(outlet.demand()));
        Self {
            ends: FrameEnds::new(asked),
            steering,
            overlap: Overlap::default(),
            margin: Margin::default(),
            slowdown: Slowdown::default(),
            wants_samples: role.is_timed(),
            unsampled_frames: 0,
            outlet,
            scheduler,
            commits: BTreeMap::new(),
            next: Ticket(0),
            assigned: Ticket(0),
            running: Ticket(0),
            has_work: false,
            open,
            ended: VecDeque::new(),
            #[cfg(any(target_os = "macos", metal_double, test))]
            drawables: VecDeque::new(),
            #[cfg(any(all(target_os = "linux", not(metal_double)), test))]
            submits: Default::default(),
            #[cfg(any(all(target_os = "linux", not(metal_double)), test))]
            aside: None,
        }
    }

    pub fn current(&self) -> FrameKey {
        self.open.key
    }

    pub fn wants_samples(&self) -> bool {
        self.wants_samples
    }

    pub fn wants_counts(&self) -> bool {
        self.open.role == Role::Counters
    }

    pub fn waited_for_display(&mut self, waited: Nanos, now: Nanos) {
        self.ends.expect_presents();
        self.open.first_call.get_or_insert(now - waited);
        *self.open.present.get_or_insert_default() += waited;
    }

    fn enter(&mut self, work: BufferCalls, now: Nanos) -> Ticket {
        let ticket = self.next;
        self.next.0 += 1;
        self.open.context = work.context;
        self.open.first_call.get_or_insert(now);
        self.commits.insert(ticket, Commit { work, frame: None, is_timed: false, timing: None, horizon: self.next });
        if self.commits.len() > UNSENT_BUFFERS {
            self.give_up_on(self.running);
        }
        self.show_oldest_work();
        ticket
    }

    /// A call that ends the frame of a program that does not present.
    fn pass(&mut self, call: FrameEnd, now: Nanos) {
        if self.has_work && self.ends.ends_frame(call, 0) {
            self.end_frame(call, self.next, self.open.context, now);
        }
    }

    fn show_oldest_work(&mut self) {
        let oldest = self.commits.get(&self.running);
        let program = oldest.and_then(|commit| commit.work.calls.iter().max_by_key(|entry| entry.2));
        self.outlet.set_in_flight(program.map_or(InFlight::Nothing, |entry| InFlight::Program(entry.0)));
    }

    pub fn complete(&mut self, ticket: Ticket, timing: BufferTimes) {
        let Some(commit) = self.commits.get_mut(&ticket).filter(|commit| commit.timing.is_none()) else { return };
        self.overlap.add(commit.work.context, &timing, self.next);
        (commit.timing, commit.horizon) = (Some(timing), self.next);
        let running = self.commits.range(self.running..).find(|(_, commit)| commit.timing.is_none());
        self.running = running.map_or(self.next, |(&ticket, _)| ticket);
        self.show_oldest_work();
        self.send_what_is_ready();
    }

    /// Sends what there is as the process ends. Waiting would let the game's own handlers run after its exit.
    pub fn finish(&mut self) {
        self.assign(self.next);
        while !self.ended.is_empty() {
            self.give_up_on_oldest_frame();
        }
        // A program that ends no frame has all its work here.
        self.commits.retain(|_, commit| commit.timing.is_some());
        self.running = self.next;
        self.send_what_is_ready();
    }

    fn end_frame(&mut self, ended_by: FrameEnd, cut: Ticket, context: ContextKey, now: Nanos) {
        self.assign(cut);
        self.has_work = false;
        let outcome = FrameOutcome {
            length: now - self.open.start,
            repeated_draws: self.open.role == Role::Probe,
            first_uses: self.steering.watch.first_uses(),
        };
        let is_provisional = self.ends.is_provisional(ended_by);
        let mut ended = Frame { context, end: now, ended_by, is_provisional, ..self.open };
        self.scheduler.end_frame(&mut ended, outcome);
        // The frames that are sampled beside a timed one are part of its cost.
        if ended.role == Role::Counted && (self.scheduler.wants_samples() || self.margin.is_trailing()) {
            ended.role = Role::Trailing;
        }
        self.outlet.send_frame(ended);
        self.ended.push_back(ended);
        let (demand, key) = (self.outlet.demand(), self.outlet.next_frame());
        self.open = begin(key, self.next_role(key, demand), context, now);
        let is_owed = self.steering.begin_frame(self.open.key, self.scheduler.patience(demand));
        let is_beside_timed = self.margin.begin_frame(ended.role.is_timed());
        // A frame with extra calls has timestamps of its own.
        let may_sample = demand.wants_timings() && !self.open.role.is_aside() && self.open.role != Role::Probe;
        self.wants_samples = (self.scheduler.wants_samples() || is_owed || is_beside_timed) && may_sample;
        self.unsampled_frames = if self.wants_samples { 0 } else { self.unsampled_frames.saturating_add(1) };
        self.send_what_is_ready();
        if self.ended.len() > UNFINISHED_FRAMES {
            self.give_up_on_oldest_frame();
        }
    }

    #[cfg(not(any(all(target_os = "linux", not(metal_double)), test)))]
    fn next_role(&mut self, _: FrameKey, demand: Demand) -> Role {
        self.scheduler.begin_frame(demand, crate::core::plan::Probing::Impossible)
    }

    /// Puts the commits before `cut` into the open frame.
    fn assign(&mut self, cut: Ticket) {
        while self.assigned < cut {
            let ticket = self.assigned;
            self.assigned.0 += 1;
            let Some(commit) = self.commits.get_mut(&ticket) else { continue };
            commit.frame = Some(self.open.key);
            commit.is_timed = self.steering.add(&commit.work.calls, commit.work.sampled, self.open.role.is_timed());
            self.outlet.send_calls(self.open.key, &commit.work, commit.is_timed);
            if matches!(self.open.role, Role::Timed { .. }) && !commit.work.sampled {
                self.open.role = Role::Counted;
                self.scheduler.look_further();
            }
        }
        self.send_what_is_ready();
    }

    fn send_what_is_ready(&mut self) {
        self.close_finished_frames();
        while let Some(mut oldest) = self.commits.first_entry()
            && let Commit { work, frame: Some(frame), is_timed, timing: Some(timing), horizon } = oldest.get_mut()
            && (!*is_timed || *horizon <= self.running)
        {
            if self.margin.add(*frame, timing) {
                self.scheduler.look_further();
            }
            self.slowdown.add_buffer(timing.own, timing.has_samples());
            if *is_timed {
                self.overlap.settle(work.context, timing);
            }
            self.outlet.send_results(*frame, work, timing, *is_timed);
            oldest.remove();
            self.close_finished_frames();
        }
        self.overlap.forget_before(self.commits.keys().next().copied().unwrap_or(self.next));
    }

    /// Results are sent in order, so the oldest is finished unless it holds the oldest commit.
    fn close_finished_frames(&mut self) {
        let unfinished = self.commits.values().next().and_then(|commit| commit.frame);
        while let Some(frame) = self.ended.pop_front_if(|frame| Some(frame.key) != unfinished) {
            if let Some(percent) = self.slowdown.end_frame(frame.role.is_timed()) {
                self.outlet.warn(&format!(
                    "timed frames take the GPU about {percent:.0}% longer than the others, so programs with many \
                     small passes may read high; {SLOWDOWN_HINT}"
                ));
            }
            // A provisional frame may yet be joined to the next.
            if !frame.is_provisional {
                self.overlap.end_frame();
            }
        }
    }

    fn give_up_on_oldest_frame(&mut self) {
        let oldest = self.ended.front().map(|frame| frame.key);
        let of_frame = self.commits.iter().take_while(|(_, commit)| commit.frame == oldest);
        for ticket in of_frame.map(|(&ticket, _)| ticket).collect::<Vec<_>>() {
            self.give_up_on(ticket);
            // It no longer waits for its neighbours either.
            self.commits.entry(ticket).and_modify(|commit| commit.horizon = ticket);
        }
        self.send_what_is_ready();
    }

    fn give_up_on(&mut self, ticket: Ticket) {
        let Some(commit) = self.commits.get(&ticket) else { return };
        self.complete(ticket, BufferTimes::lost(Loss::NeverArrived, commit.work.total()));
    }
}

fn begin(key: FrameKey, role: Role, context: ContextKey, now: Nanos) -> Frame {
    Frame { key, context, start: now, end: now, role, ..Frame::default() }
}
