//! Which frame a context's work belongs to.
//!
//! All contexts work for the *lead*: the open frame of whichever context ended one last. Under `--frame-end present`,
//! a context that presents has frames of its own, and only the others, such as a loader's, follow the lead.

use std::mem::discriminant;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};

use crate::core::plan::{Device, FrameEnds, FrameOutcome, Probing, Schedule, Scheduler, Turn, first_role};
use crate::sink::{Demand, PerProcess, Sink, lock};
use crate::wire::{ContextKey, Frame, FrameEnd, FrameKey, Nanos, Record, Role};

/// A context that lets others present this often has become a helper, as after a splash screen.
const STALE_AFTER_FRAMES: u64 = 64;
/// Until a context is this old it keeps its records, in case they turn out to be its own first frame's.
const FIRST_FRAME_PATIENCE: Nanos = Nanos::from_millis(50);

/// A frame's key above its role and a flag, so that they change as one.
#[derive(Clone, Copy, PartialEq)]
struct Lead(u64);

impl Lead {
    const ROLES: [Role; 7] = [
        Role::Paused,
        Role::Counted,
        Role::Timed { weight: 1 },
        Role::Probe,
        Role::Counters,
        Role::Picture,
        Role::Variant,
    ];
    /// No context will end it, until one presents for the first time.
    const UNCLAIMED: u64 = 8;

    fn new(key: FrameKey, role: Role, flags: u64) -> Self {
        let role = Self::ROLES.iter().position(|known| discriminant(known) == discriminant(&role));
        Self(key.0 << 4 | flags | role.unwrap_or_default() as u64)
    }

    fn unclaimed(sink: &Sink) -> Self {
        Self::new(sink.next_frame(), first_role(sink.demand()), Self::UNCLAIMED)
    }

    fn key(self) -> FrameKey {
        FrameKey(self.0 >> 4)
    }

    fn role(self) -> Role {
        Self::ROLES[(self.0 & 7) as usize]
    }
}

/// What a process's contexts have in common.
struct Shared {
    lead: AtomicU64,
    /// The lead's [`Scheduler::patience`].
    patience: AtomicU64,
    presents: AtomicU32,
    ends: Mutex<FrameEnds>,
    sequence: Mutex<Sequence>,
    wants_picture: AtomicBool,
    /// With what the lead does, if it belongs to an experiment.
    trials: Mutex<(Schedule, Option<Turn>)>,
}

impl Shared {
    /// The role of a frame that is to be set aside.
    fn set_aside(&self, sink: &Sink, frame: FrameKey) -> Option<Role> {
        if self.wants_picture.load(Relaxed) {
            self.wants_picture.store(false, Relaxed);
            return Some(Role::Picture);
        }
        if !sink.settings.experiments {
            return None;
        }
        let (schedule, turn) = &mut *lock(&self.trials);
        *turn = schedule.begin_frame(sink.requests().plan, |parcel| parcel.read(&sink.folder));
        sink.send(&Record::Steps { frame, steps: turn.as_ref()?.steps.as_slice().into() });
        Some(Role::Variant)
    }
}

/// Frames that follow one another.
struct Sequence {
    scheduler: Scheduler,
    /// Who ended the last one, and when.
    last: Option<(ContextKey, Nanos)>,
}

/// The call that ends a frame.
pub struct Ending {
    pub call: FrameEnd,
    pub start: Nanos,
    pub end: Nanos,
}

/// What timing took in a frame, outside its spans.
#[derive(Default)]
pub struct Upkeep {
    /// Repeating draws.
    pub probing: Nanos,
    /// Opening and closing spans under the fence clock.
    pub fencing: Nanos,
    /// Waiting for untimed work before a span could open.
    pub backlog: Nanos,
}

pub struct Frames {
    sink: &'static Sink,
    shared: &'static Shared,
    /// Under `--frame-end present`.
    own: Option<Sequence>,
    context: ContextKey,
    pub key: FrameKey,
    pub role: Role,
    born: Nanos,
    /// Whether it presents, or ends frames in another way, and in which frame it last did.
    pub presents: bool,
    presented_in: FrameKey,
    /// Whether records have gone out under `key`.
    pub has_sent: bool,
    has_drawn: bool,
    pub has_unawaited_work: bool,
    first_call: Option<Nanos>,
    last_wait: Option<Nanos>,
    waited: Nanos,
    /// Time in which a call waited for the window to give it a buffer.
    buffer_wait: Nanos,
    /// Time spent reading results, which the next timed frame is charged with when pacing.
    reading: Nanos,
    unbilled_reading: Nanos,
    panel: Nanos,
}

impl Sequence {
    fn new(sink: &Sink, context: ContextKey) -> Self {
        Self { scheduler: Scheduler::new(sink.settings.every, context.0.into()), last: None }
    }
}

impl Frames {
    pub fn new(sink: &'static Sink, context: ContextKey) -> Self {
        static SHARED: PerProcess<Shared> = PerProcess::new();
        let shared = SHARED.get_or_init(|| {
            let (lead, sequence) = (Lead::unclaimed(sink), Sequence::new(sink, context));
            Shared {
                lead: AtomicU64::new(lead.0),
                patience: AtomicU64::new(sequence.scheduler.patience(sink.demand())),
                presents: AtomicU32::new(0),
                ends: Mutex::new(FrameEnds::new(sink.settings.frame_end)),
                sequence: Mutex::new(sequence),
                wants_picture: AtomicBool::new(false),
                trials: Mutex::new((Schedule::new(Nanos::now().0), None)),
            }
        });
        let lead = Lead(shared.lead.load(Relaxed));
        Self {
            sink,
            shared,
            own: (sink.settings.frame_end == FrameEnd::Present).then(|| Sequence::new(sink, context)),
            context,
            key: lead.key(),
            role: lead.role(),
            born: Nanos::now(),
            presents: false,
            presented_in: lead.key(),
            has_sent: false,
            has_drawn: false,
            has_unawaited_work: false,
            first_call: None,
            last_wait: None,
            waited: Nanos::ZERO,
            buffer_wait: Nanos::ZERO,
            reading: Nanos::ZERO,
            unbilled_reading: Nanos::ZERO,
            panel: Nanos::ZERO,
        }
    }

    /// Whether its work is sure to stay in the frame that it has been working for.
    pub fn is_sure_of_frame(&self) -> bool {
        self.own.is_none() || self.presents || self.lead().0 & Lead::UNCLAIMED != 0
    }

    pub fn may_send(&self) -> bool {
        self.is_sure_of_frame() || Nanos::now() - self.born > FIRST_FRAME_PATIENCE
    }

    fn lead(&self) -> Lead {
        Lead(self.shared.lead.load(Relaxed))
    }

    pub fn patience(&self) -> u64 {
        self.shared.patience.load(Relaxed)
    }

    /// Whether the frame that it has been working for is over.
    #[inline]
    pub fn is_behind_lead(&self) -> bool {
        !(self.presents && self.own.is_some()) && self.lead().key() != self.key
    }

    pub fn join_lead(&mut self) {
        let lead = self.lead();
        (self.key, self.role, self.has_sent) = (lead.key(), lead.role(), false);
        (self.first_call, self.last_wait, self.waited) = (None, None, Nanos::ZERO);
    }

    pub fn has_stopped_presenting(&self) -> bool {
        self.presents && self.lead().key().0 > self.presented_in.0 + STALE_AFTER_FRAMES
    }

    pub fn note_call(&mut self, is_draw: bool) {
        self.first_call.get_or_insert_with(Nanos::now);
        self.has_drawn |= is_draw;
    }

    /// The display sets the pace there, so the frame's cycle starts where that wait ends.
    pub fn note_buffer_wait(&mut self, start: Nanos, end: Nanos) {
        (self.buffer_wait, self.first_call) = (end - start, Some(end));
    }

    /// Notes a call that has returned, and says whether it ends the frame. `surface` is that of a present.
    pub fn is_ended_by(&mut self, ending: &Ending, surface: usize) -> bool {
        if matches!(ending.call, FrameEnd::Present | FrameEnd::Boundary) {
            self.shared.presents.fetch_add(u32::from(ending.call == FrameEnd::Present), Relaxed);
            self.presented_in = self.lead().key();
            self.presents |= self.own.is_none();
            return lock(&self.shared.ends).ends_frame(ending.call, surface);
        }
        if ending.call != FrameEnd::Flush {
            self.waited += ending.end - ending.start;
        }
        if ending.call != FrameEnd::Flush && std::mem::take(&mut self.has_unawaited_work) {
            self.last_wait = Some(ending.end);
        }
        self.has_drawn && lock(&self.shared.ends).ends_frame(ending.call, self.context.0 as usize)
    }

    /// Whether the frame that it has been working for is its to end.
    pub fn claim(&self) -> bool {
        let unclaimed = Lead::new(self.key, self.role, Lead::UNCLAIMED).0;
        self.own.is_none()
            || self.presents
            || self.shared.lead.compare_exchange(unclaimed, unclaimed & !Lead::UNCLAIMED, Relaxed, Relaxed).is_ok()
    }

    /// Ends the frame, and begins the next.
    pub fn turn(
        &mut self,
        Ending { call, start: call_start, end }: Ending,
        upkeep: Upkeep,
        (device, probing): (Device, Probing),
        first_uses: u32,
    ) {
        let (sink, shared) = (self.sink, self.shared);
        let is_provisional = lock(&shared.ends).is_provisional(call);
        let mut common = None;
        let sequence = match &mut self.own {
            Some(own) => own,
            None => {
                let common = common.insert(lock(&shared.sequence));
                // Another thread may have ended a frame since this one last looked.
                let lead = Lead(shared.lead.load(Relaxed));
                (self.key, self.role) = (lead.key(), lead.role());
                common
            }
        };
        sequence.scheduler.set_device(device);
        let start = sequence.last.map_or(self.born, |(_, end)| end);
        let buffer_wait = std::mem::take(&mut self.buffer_wait);
        let overhead = std::mem::take(&mut self.reading) + std::mem::take(&mut self.panel) + upkeep.probing;
        let is_measured = self.role.is_timed() || self.role == Role::Counters;
        let billed = if is_measured { std::mem::take(&mut self.unbilled_reading) } else { Nanos::ZERO };
        let outcome = FrameOutcome {
            length: end - start - overhead + billed,
            repeated_draws: upkeep.probing > Nanos::ZERO,
            first_uses,
        };
        let mut frame = Frame {
            key: self.key,
            context: self.context,
            start,
            end,
            role: self.role,
            ended_by: call,
            is_provisional,
            presents: shared.presents.swap(0, Relaxed),
            present: (call == FrameEnd::Present).then_some(end - call_start + buffer_wait),
            first_call: self.first_call.take(),
            last_wait: self.last_wait.take().or((buffer_wait > Nanos::ZERO).then_some(call_start)),
            overhead: overhead + upkeep.fencing,
            backlog: upkeep.backlog,
            waited: std::mem::take(&mut self.waited),
            cpu: None,
        };
        sequence.scheduler.end_frame(&mut frame, outcome);
        sink.send(&Record::Frame(frame));
        let demand = sink.demand();
        sequence.last = Some((self.context, end));
        self.key = sink.next_frame();
        let aside = if demand == Demand::Paused { None } else { shared.set_aside(sink, self.key) };
        self.role = aside.unwrap_or_else(|| sequence.scheduler.begin_frame(demand, probing));
        (self.presents, self.presented_in, self.has_drawn) = (true, self.key, false);
        shared.patience.store(sequence.scheduler.patience(demand), Relaxed);
        shared.lead.store(Lead::new(self.key, self.role, 0).0, Relaxed);
    }

    pub fn ask_for_picture(&self) {
        self.shared.wants_picture.store(true, Relaxed);
    }

    /// What this frame does, if it belongs to an experiment.
    pub fn trials(&self) -> Option<Turn> {
        if self.role == Role::Variant { lock(&self.shared.trials).1.clone() } else { None }
    }

    pub fn add_reading(&mut self, time: Nanos) {
        self.reading += time;
        self.unbilled_reading += time;
    }

    /// Time that the overlay took.
    pub fn add_panel(&mut self, time: Nanos) {
        self.panel += time;
    }

    pub fn retire(&self) {
        let mut common = lock(&self.shared.sequence);
        let has_led = common.last.take_if(|last| last.0 == self.context).is_some();
        if has_led {
            common.scheduler.interrupt();
        }
        if has_led || self.own.is_some() && self.presents && self.lead().key() == self.key {
            lock(&self.shared.ends).forget_main();
            self.shared.lead.store(Lead::unclaimed(self.sink).0, Relaxed);
        }
    }
}
