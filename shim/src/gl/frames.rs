//! Which frame a context's work belongs to.
//!
//! A context that presents has frames of its own. One that does not, such as a loader's, works for the *lead*: the
//! open frame of whichever context presented last.

use std::mem::discriminant;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::core::plan::{FrameOutcome, FramePlan, Probing, first_role};
use crate::sink::{PerProcess, Sink};
use crate::wire::{ContextKey, Frame, FrameKey, Nanos, ProgramKey, Record, Role};

/// A context that lets others present this often has become a helper, as after a splash screen.
const STALE_AFTER_FRAMES: u64 = 64;
/// Until a context is this old it keeps its records, in case they turn out to be its own first frame's.
const FIRST_FRAME_PATIENCE: Nanos = Nanos::from_millis(50);

/// A frame's key above its role and a flag, so that they change as one.
#[derive(Clone, Copy, PartialEq)]
struct Lead(u64);

impl Lead {
    const ROLES: [Role; 4] = [Role::Paused, Role::Counted, Role::Timed { weight: 1 }, Role::Probe];
    /// No context will end it, until one presents for the first time.
    const UNCLAIMED: u64 = 4;

    fn new(key: FrameKey, role: Role, flags: u64) -> Self {
        let role = Self::ROLES.iter().position(|known| discriminant(known) == discriminant(&role));
        Self(key.0 << 3 | flags | role.unwrap_or_default() as u64)
    }

    fn unclaimed(sink: &Sink) -> Self {
        Self::new(sink.next_frame(), first_role(sink.demand()), Self::UNCLAIMED)
    }

    fn key(self) -> FrameKey {
        FrameKey(self.0 >> 3)
    }

    fn role(self) -> Role {
        Self::ROLES[(self.0 & 3) as usize]
    }
}

pub struct Frames {
    sink: &'static Sink,
    context: ContextKey,
    pub key: FrameKey,
    pub role: Role,
    start: Nanos,
    pub presents: bool,
    /// Whether records have gone out under `key`.
    pub has_sent: bool,
    first_new_program: ProgramKey,
    plan: FramePlan,
    /// Time spent reading results, which the next timed frame is charged with when pacing.
    reading: Nanos,
    unbilled_reading: Nanos,
    lead: &'static AtomicU64,
}

impl Frames {
    pub fn new(sink: &'static Sink, context: ContextKey) -> Self {
        static LEAD: PerProcess<AtomicU64> = PerProcess::new();
        let lead = LEAD.get_or_init(|| AtomicU64::new(Lead::unclaimed(sink).0));
        let plan = FramePlan::new(sink.settings.every, context.0.into());
        let (key, role, presents, has_sent, first_new_program, reading, unbilled_reading) = Default::default();
        let start = Nanos::now();
        let mut frames = Self {
            sink,
            context,
            key,
            role,
            start,
            presents,
            has_sent,
            first_new_program,
            plan,
            reading,
            unbilled_reading,
            lead,
        };
        frames.join_lead();
        frames
    }

    pub fn may_send(&self) -> bool {
        self.presents || self.lead().0 & Lead::UNCLAIMED != 0 || Nanos::now() - self.start > FIRST_FRAME_PATIENCE
    }

    fn lead(&self) -> Lead {
        Lead(self.lead.load(Relaxed))
    }

    /// Whether the frame that it has been working for is over.
    #[inline]
    pub fn is_behind_lead(&self) -> bool {
        !self.presents && self.lead().key() != self.key
    }

    pub fn join_lead(&mut self) {
        let lead = self.lead();
        (self.key, self.role, self.has_sent) = (lead.key(), lead.role(), false);
    }

    pub fn has_stopped_presenting(&self) -> bool {
        self.presents && self.lead().key().0 > self.key.0 + STALE_AFTER_FRAMES
    }

    /// Whether a present by this context ends the frame that it has been working for.
    pub fn claim(&self) -> bool {
        let unclaimed = Lead::new(self.key, self.role, Lead::UNCLAIMED);
        self.presents
            || self.lead.compare_exchange(unclaimed.0, unclaimed.0 & !Lead::UNCLAIMED, Relaxed, Relaxed).is_ok()
    }

    /// `probing` is the time that repeating draws took in it.
    pub fn end(&mut self, present_start: Nanos, end: Nanos, probing: Nanos) {
        let overhead = std::mem::take(&mut self.reading) + probing;
        let billed = if self.role.is_timed() { std::mem::take(&mut self.unbilled_reading) } else { Nanos::ZERO };
        let outcome = FrameOutcome {
            length: end - self.start - overhead + billed,
            repeated_draws: probing > Nanos::ZERO,
            has_first_use: self.role.is_timed() && self.first_new_program != self.sink.next_program(),
        };
        // A first frame holds loading, so it says nothing of what timing costs.
        let role = if self.presents {
            self.plan.end_frame(self.role, outcome)
        } else {
            self.plan.final_role(self.role, &outcome)
        };
        let (key, context, start, present) = (self.key, self.context, self.start, Some(end - present_start));
        self.sink.send(&Record::Frame(Frame { key, context, start, end, role, present, overhead }));
    }

    pub fn add_reading(&mut self, time: Nanos) {
        self.reading += time;
        self.unbilled_reading += time;
    }

    pub fn begin(&mut self, start: Nanos, probing: Probing) {
        self.role = self.plan.begin_frame(self.sink.demand(), probing);
        if self.role.is_timed() {
            self.first_new_program = self.sink.next_program();
        }
        (self.key, self.start, self.presents) = (self.sink.next_frame(), start, true);
        self.lead.store(Lead::new(self.key, self.role, 0).0, Relaxed);
    }

    pub fn retire(&self) {
        if self.presents && self.lead().key() == self.key {
            self.lead.store(Lead::unclaimed(self.sink).0, Relaxed);
        }
    }
}
