//! Puts command buffers into frames.
//!
//! A buffer belongs to the frame in which it was committed. A game that presents the drawable itself usually does so
//! later, from another thread, when it may have committed work for the next frame. So a frame is cut after the last
//! buffer that drew into its drawable, and the buffers after that one wait to learn their frame.
//!
//! Calls and frames are sent as soon as they are certain, so that a crash loses none. Times follow in order, and a
//! buffer's wait for all that may have run beside it.

use std::collections::{BTreeMap, VecDeque};

use super::margin::Margin;
use super::overlap::{Overlap, Ticket};
use super::slowdown::Slowdown;
use super::steering::Steering;
use super::times::BufferTimes;
use crate::core::plan::{Device, FrameEnds, FrameOutcome, FramePlan, Probing, first_role};
use crate::sink::Demand;
use crate::wire::{
    Builtin, ContextKey, Frame, FrameEnd, FrameKey, InFlight, Kind, Loss, Nanos, ProgramKey, Role, ScopeKey,
};

/// Past these, a drawable is taken for abandoned, a buffer's frame for the current one, and a buffer for stuck.
const DRAWABLES: usize = 64;
const UNASSIGNED_BUFFERS: u64 = 256;
const UNFINISHED_FRAMES: usize = 128;
const UNSENT_BUFFERS: usize = 16_384;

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
    /// The first commit that came after it had completed.
    horizon: Ticket,
}

pub struct Frames<O> {
    pub(super) outlet: O,
    plan: FramePlan,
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
    drawables: VecDeque<Drawable>,
    /// Whether anything has been committed in the open frame.
    has_work: bool,
    /// The calls that have not come since work was last submitted.
    awaited: &'static [FrameEnd],
    /// Whether the submit under way copies an image to a buffer, and whether the last one did.
    reads_back: bool,
    is_readback_due: bool,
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
            overlap: Overlap::default(),
            margin: Margin::default(),
            slowdown: Slowdown::default(),
            wants_samples: role.is_timed(),
            outlet,
            plan,
            commits: BTreeMap::new(),
            next: Ticket(0),
            assigned: Ticket(0),
            running: Ticket(0),
            has_work: false,
            awaited: &[],
            reads_back: false,
            is_readback_due: false,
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

    pub fn wants_counts(&self) -> bool {
        self.open.role == Role::Counters
    }

    pub fn set_device(&mut self, device: Device) {
        self.plan.set_device(device);
    }

    pub fn expect_presents(&mut self) {
        self.ends.expect_presents();
    }

    pub fn waited_for_display(&mut self, waited: Nanos, now: Nanos) {
        self.ends.expect_presents();
        self.open.first_call.get_or_insert(now - waited);
        *self.open.present.get_or_insert_default() += waited;
    }

    /// The game has taken a drawable from its layer. That is where it waits for the display.
    pub fn acquire(&mut self, id: DrawableId, texture: usize, waited: Nanos, now: Nanos) {
        self.waited_for_display(waited, now);
        self.drawables.retain(|drawable| drawable.id != id);
        self.add_drawable(Drawable { id, texture, drawn_by: None, presented: false });
    }

    /// A display link has handed the game a drawable, for which it did not wait. It may ask for the same one again.
    pub fn receive(&mut self, id: DrawableId, texture: usize, now: Nanos) {
        self.ends.expect_presents();
        if self.drawables.iter().all(|drawable| drawable.id != id) {
            self.open.first_call.get_or_insert(now);
            self.add_drawable(Drawable { id, texture, drawn_by: None, presented: false });
        }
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

    /// For an API whose queues present, so that a buffer's frame is certain. Also says whether its results are of use.
    pub fn submit(&mut self, work: BufferCalls, now: Nanos) -> (Ticket, bool) {
        self.pass_due_readback(now);
        self.reads_back |= work.calls.iter().any(|entry| entry.0 == Builtin::TextureReadback.key());
        // One that is not timed itself may run beside one that is.
        let is_of_use = work.counted_apart || work.sampled && self.wants_samples;
        // An upload or a readback has a submit of its own, and is no frame by itself.
        let is_operation =
            |key: ProgramKey| Builtin::ALL.get(key.0 as usize).is_some_and(|row| row.kind() == Kind::Operation);
        if work.calls.iter().any(|entry| !is_operation(entry.0)) {
            (self.has_work, self.awaited) = (true, &[FrameEnd::Finish, FrameEnd::Readback]);
        }
        let ticket = self.enter(work, now);
        self.assign(self.next);
        (ticket, is_of_use || self.commits.get(&ticket).is_some_and(|commit| commit.is_timed))
    }

    /// The call that handed over the latest buffers has returned.
    pub fn submitted(&mut self, now: Nanos) {
        // A readback ends its frame once the game has waited for it or gone on, so that the frame holds its work's time.
        self.is_readback_due = std::mem::take(&mut self.reads_back);
        if !(self.is_readback_due && self.ends.is_provisional(FrameEnd::Flush)) {
            self.pass(FrameEnd::Flush, now);
        }
    }

    /// The game has waited for some of what it submitted.
    pub fn waited_for_submit(&mut self, now: Nanos) {
        self.pass_due_readback(now);
        self.pass_after_submit(FrameEnd::Finish, now);
    }

    fn pass_due_readback(&mut self, now: Nanos) {
        if std::mem::take(&mut self.is_readback_due) {
            self.pass_after_submit(FrameEnd::Readback, now);
        }
    }

    fn pass_after_submit(&mut self, call: FrameEnd, now: Nanos) {
        let place = self.awaited.iter().position(|&awaited| awaited == call);
        self.awaited = &self.awaited[place.map_or(0, |place| place + 1)..];
        if self.has_work {
            self.pass(call, now);
        } else if place.is_some() {
            // A lesser call has ended this frame already. This one takes over from the next on.
            self.ends.ends_frame(call, 0);
        }
    }

    /// A queue has presented, after all that was submitted so far.
    pub fn presented(&mut self, surface: usize, context: ContextKey, now: Nanos) {
        self.open.presents += 1;
        if self.ends.ends_frame(FrameEnd::Present, surface) {
            self.end_frame(FrameEnd::Present, self.next, context, now);
        }
    }

    /// `targets` are the textures that the buffer draws into, and `presents` the drawables that it presents.
    pub fn commit(&mut self, work: BufferCalls, targets: &[usize], presents: &[DrawableId], now: Nanos) -> Ticket {
        self.has_work |= !work.calls.is_empty();
        let (context, ticket) = (work.context, self.enter(work, now));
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

    /// A queue has been told that all it was given so far completes the drawable.
    pub fn signal(&mut self, id: DrawableId, now: Nanos) {
        self.drawable(id).drawn_by = None;
        self.present(id, now);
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
        let role = match self.plan.end_frame(self.open.role, outcome) {
            // The frames that are sampled beside a timed one are part of its cost.
            Role::Counted if self.plan.wants_samples() || self.margin.is_trailing() => Role::Trailing,
            role => role,
        };
        let is_provisional = self.ends.is_provisional(ended_by);
        let ended = Frame { context, end: now, role, ended_by, is_provisional, ..self.open };
        self.outlet.send_frame(ended);
        self.ended.push_back(ended);
        let demand = self.outlet.demand();
        self.open = begin(&mut self.outlet, self.plan.begin_frame(demand, Probing::Impossible), context, now);
        let is_owed = self.steering.begin_frame(self.open.key, self.plan.patience(demand));
        let is_beside_timed = self.margin.begin_frame(role.is_timed());
        self.wants_samples = (self.plan.wants_samples() || is_owed || is_beside_timed) && demand.wants_timings();
        self.send_what_is_ready();
        if self.ended.len() > UNFINISHED_FRAMES {
            self.give_up_on_oldest_frame();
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
            self.outlet.send_calls(self.open.key, &commit.work, commit.is_timed);
            if self.open.role.is_timed() && !commit.work.sampled {
                self.open.role = Role::Counted;
                self.plan.look_further();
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
                self.plan.look_further();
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
                     small passes may read high; put neighbouring dispatches or copies in one encoder"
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

fn begin(outlet: &mut impl Outlet, role: Role, context: ContextKey, now: Nanos) -> Frame {
    Frame { key: outlet.next_frame(), context, start: now, end: now, role, ..Frame::default() }
}
