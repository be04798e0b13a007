//! Puts command buffers into frames, and sends a frame once it has ended and its last buffer has finished.
//!
//! A buffer belongs to the frame in which it was committed. A game that presents the drawable itself usually does so
//! later, from another thread, when it may have committed work for the next frame. So a frame is cut after the last
//! buffer that drew into its drawable, and the buffers after that one wait to learn their frame.

use std::collections::{BTreeMap, VecDeque};

use super::attribute::BufferTimes;
use super::steering::Steering;
use crate::core::plan::{FrameEnds, FrameOutcome, FramePlan, Probing, first_role};
use crate::sink::Demand;
use crate::wire::{ContextKey, Frame, FrameEnd, FrameKey, InFlight, Loss, Nanos, ProgramKey, Role, ScopeKey};

/// Past these, a drawable is taken for abandoned, a buffer's frame for the current one, and a buffer for stuck.
const DRAWABLES: usize = 64;
const UNASSIGNED_BUFFERS: u64 = 256;
const UNFINISHED_FRAMES: usize = 128;

/// Where frames go.
pub trait Outlet {
    fn next_frame(&mut self) -> FrameKey;
    fn demand(&self) -> Demand;
    fn send_work(&mut self, frame: FrameKey, work: &BufferCalls, timing: &mut BufferTimes, timed: bool);
    fn send_frame(&mut self, frame: Frame);
    fn set_in_flight(&mut self, in_flight: InFlight);
}

/// The calls in a command buffer.
pub struct BufferCalls {
    pub context: ContextKey,
    pub calls: Vec<(ProgramKey, ScopeKey, u32)>,
    /// Whether all of it was encoded while samples were being taken.
    pub sampled: bool,
}

/// Numbers the commits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(u64);

/// A layer's address and its number for a drawable, which a validation wrapper shares with what it wraps.
pub type DrawableId = (usize, usize);

struct Drawable {
    id: DrawableId,
    texture: usize,
    /// The last commit that drew into it, and that commit's context.
    drawn_by: Option<(Ticket, ContextKey)>,
    presented: bool,
}

struct Commit {
    work: BufferCalls,
    frame: Option<FrameKey>,
    is_timed: bool,
    timing: Option<BufferTimes>,
}

pub struct Frames<O> {
    outlet: O,
    plan: FramePlan,
    ends: FrameEnds,
    steering: Steering,
    /// Those that are not yet sent.
    commits: BTreeMap<Ticket, Commit>,
    next: Ticket,
    /// Commits before this one have a frame.
    assigned: Ticket,
    open: Frame,
    ended: VecDeque<Frame>,
    drawables: VecDeque<Drawable>,
    /// Whether anything has been committed in the open frame.
    has_work: bool,
    wants_samples: bool,
}

impl<O: Outlet> Frames<O> {
    pub fn new(mut outlet: O, plan: FramePlan, asked: FrameEnd, now: Nanos) -> Self {
        let role = first_role(outlet.demand());
        let open = begin(&mut outlet, role, ContextKey::default(), now);
        let mut steering = Steering::default();
        steering.begin_frame(open.key, plan.patience(outlet.demand()));
        Self {
            ends: FrameEnds::new(asked),
            steering,
            wants_samples: role.is_timed(),
            outlet,
            plan,
            commits: BTreeMap::new(),
            next: Ticket(0),
            assigned: Ticket(0),
            has_work: false,
            open,
            ended: VecDeque::new(),
            drawables: VecDeque::new(),
        }
    }

    pub fn current(&self) -> FrameKey {
        self.open.key
    }

    pub fn wants_samples(&self) -> bool {
        self.wants_samples
    }

    /// The game has taken a drawable from its layer. That is where it waits for the display.
    pub fn acquire(&mut self, id: DrawableId, texture: usize, waited: Nanos, now: Nanos) {
        self.ends.expect_presents();
        self.open.first_call.get_or_insert(now - waited);
        *self.open.present.get_or_insert_default() += waited;
        self.drawables.retain(|drawable| drawable.id != id);
        self.add_drawable(Drawable { id, texture, drawn_by: None, presented: false });
    }

    /// `targets` are the textures that the buffer draws into, and `presents` the drawables that it presents.
    pub fn commit(&mut self, work: BufferCalls, targets: &[usize], presents: &[DrawableId], now: Nanos) -> Ticket {
        let (ticket, context) = (self.next, work.context);
        self.next.0 += 1;
        self.open.context = context;
        self.open.first_call.get_or_insert(now);
        self.has_work |= !work.calls.is_empty();
        self.commits.insert(ticket, Commit { work, frame: None, is_timed: false, timing: None });
        self.show_oldest_work();
        for drawable in self.drawables.iter_mut().filter(|drawable| !drawable.presented) {
            if targets.contains(&drawable.texture) {
                drawable.drawn_by = Some((ticket, context));
            }
        }
        let mut is_ended = false;
        for &id in presents {
            self.drawable(id).presented = true;
            is_ended |= self.ends.ends_frame(FrameEnd::Present, id.0);
        }
        self.open.presents += u32::from(!presents.is_empty());
        if is_ended {
            self.end_frame(FrameEnd::Present, self.next, context, now);
        } else {
            self.pass(FrameEnd::Flush, now);
        }
        self.assign_what_is_certain();
        ticket
    }

    /// The drawable's own present method was called, by the game or on behalf of a command buffer.
    pub fn present(&mut self, id: DrawableId, now: Nanos) {
        let drawable = self.drawable(id);
        if !std::mem::replace(&mut drawable.presented, true) {
            let cut = drawable.drawn_by.map(|(ticket, context)| (Ticket(ticket.0 + 1), context));
            let (cut, context) = cut.unwrap_or((self.next, self.open.context));
            self.open.presents += 1;
            if self.ends.ends_frame(FrameEnd::Present, id.0) {
                self.end_frame(FrameEnd::Present, cut, context, now);
            }
            self.assign_what_is_certain();
        }
    }

    /// The game has waited for a command buffer, which is also how it reads results back.
    pub fn waited(&mut self, now: Nanos) {
        self.pass(FrameEnd::Finish, now);
        self.pass(FrameEnd::Readback, now);
    }

    /// A call that ends the frame of a program that does not present.
    fn pass(&mut self, call: FrameEnd, now: Nanos) {
        if self.has_work && self.ends.ends_frame(call, 0) {
            self.end_frame(call, self.next, self.open.context, now);
        }
    }

    fn show_oldest_work(&mut self) {
        let oldest = self.commits.values().find(|commit| commit.timing.is_none());
        let program = oldest.and_then(|commit| commit.work.calls.iter().max_by_key(|entry| entry.2));
        self.outlet.set_in_flight(program.map_or(InFlight::Nothing, |entry| InFlight::Program(entry.0)));
    }

    pub fn complete(&mut self, ticket: Ticket, timing: BufferTimes) {
        if let Some(commit) = self.commits.get_mut(&ticket) {
            commit.timing = Some(timing);
            self.show_oldest_work();
            self.send_if_ready(ticket);
            self.send_finished_frames();
        }
    }

    /// Sends what there is as the process ends. Waiting would let the game's own handlers run after its exit.
    pub fn finish(&mut self) {
        self.assign(self.next);
        while !self.ended.is_empty() {
            self.give_up_on_oldest();
        }
    }

    fn add_drawable(&mut self, drawable: Drawable) {
        self.drawables.truncate(DRAWABLES - 1);
        self.drawables.push_front(drawable);
    }

    fn drawable(&mut self, id: DrawableId) -> &mut Drawable {
        let index = self.drawables.iter().position(|drawable| drawable.id == id).unwrap_or_else(|| {
            self.add_drawable(Drawable { id, texture: 0, drawn_by: None, presented: false });
            0
        });
        &mut self.drawables[index]
    }

    fn end_frame(&mut self, ended_by: FrameEnd, cut: Ticket, context: ContextKey, now: Nanos) {
        self.assign(cut);
        self.has_work = false;
        let outcome = FrameOutcome {
            length: now - self.open.start,
            repeated_draws: false,
            first_uses: self.steering.watch.first_uses(),
        };
        let role = self.plan.end_frame(self.open.role, outcome);
        let is_provisional = self.ends.is_provisional(ended_by);
        self.ended.push_back(Frame { context, end: now, role, ended_by, is_provisional, ..self.open });
        let demand = self.outlet.demand();
        self.open = begin(&mut self.outlet, self.plan.begin_frame(demand, Probing::Impossible), context, now);
        let is_owed = self.steering.begin_frame(self.open.key, self.plan.patience(demand));
        self.wants_samples = (self.plan.wants_samples() || is_owed) && demand.wants_timings();
        self.send_finished_frames();
        if self.ended.len() > UNFINISHED_FRAMES {
            self.give_up_on_oldest();
        }
    }

    fn assign_what_is_certain(&mut self) {
        let waiting = self.drawables.iter().filter(|drawable| !drawable.presented);
        let cuts = waiting.filter_map(|drawable| drawable.drawn_by).map(|(ticket, _)| Ticket(ticket.0 + 1));
        let overdue = Ticket(self.next.0.saturating_sub(UNASSIGNED_BUFFERS));
        let certain = cuts.filter(|&cut| cut >= self.assigned.max(overdue)).min();
        self.assign(certain.unwrap_or(self.next));
    }

    /// Puts the commits before `cut` into the open frame.
    fn assign(&mut self, cut: Ticket) {
        while self.assigned < cut {
            let ticket = self.assigned;
            self.assigned.0 += 1;
            let Some(commit) = self.commits.get_mut(&ticket) else { continue };
            commit.frame = Some(self.open.key);
            commit.is_timed = self.steering.add(&commit.work.calls, commit.work.sampled, self.open.role.is_timed());
            if self.open.role.is_timed() && !commit.work.sampled {
                self.open.role = Role::Counted;
                self.plan.look_further();
            }
            self.send_if_ready(ticket);
        }
    }

    fn send_if_ready(&mut self, ticket: Ticket) {
        if let Some(Commit { work, frame: Some(key), is_timed, timing: Some(timing) }) = self.commits.get_mut(&ticket) {
            self.outlet.send_work(*key, work, timing, *is_timed);
            self.commits.remove(&ticket);
        }
    }

    /// Frames are sent in order, so the oldest is finished unless it holds the oldest commit.
    fn send_finished_frames(&mut self) {
        let unfinished = self.commits.values().next().and_then(|commit| commit.frame);
        while let Some(frame) = self.ended.pop_front_if(|frame| Some(frame.key) != unfinished) {
            self.outlet.send_frame(frame);
        }
    }

    fn give_up_on_oldest(&mut self) {
        let oldest = self.ended.front().map(|frame| frame.key);
        let stuck = self.commits.iter().take_while(|(_, commit)| commit.frame == oldest);
        let calls = |work: &BufferCalls| work.calls.iter().map(|entry| entry.2).sum();
        for (ticket, calls) in stuck.map(|(&ticket, commit)| (ticket, calls(&commit.work))).collect::<Vec<_>>() {
            self.complete(ticket, BufferTimes::lost(Loss::NeverArrived, calls));
        }
        self.send_finished_frames();
    }
}

fn begin(outlet: &mut impl Outlet, role: Role, context: ContextKey, now: Nanos) -> Frame {
    Frame { key: outlet.next_frame(), context, start: now, end: now, role, ..Frame::default() }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::wire::settings::Every;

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

        fn send_work(&mut self, frame: FrameKey, work: &BufferCalls, _: &mut BufferTimes, is_timed: bool) {
            self.timed.extend(is_timed.then_some(frame.0));
            assert!(frame.0 >= self.frames.len() as u64, "work came after its frame");
            self.work.push((frame.0, work.calls[0].2));
        }

        fn set_in_flight(&mut self, _: InFlight) {}

        fn send_frame(&mut self, frame: Frame) {
            assert_eq!(frame.key.0, self.frames.len() as u64);
            self.frames.push(frame);
        }
    }

    fn frames(every: u32) -> Frames<Log> {
        Frames::new(Log::default(), FramePlan::new(Every::Frames(every), 1), FrameEnd::Auto, Nanos::ZERO)
    }

    fn work(calls: u32, sampled: bool) -> BufferCalls {
        BufferCalls { context: ContextKey(1), calls: vec![(ProgramKey(0), ScopeKey::ROOT, calls)], sampled }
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
        frames.ends.expect_presents();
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
}
