//! Sets frames aside for pictures and experiments.

use std::collections::HashMap;

use super::{Frames, Outlet};
use crate::core::pictures::Wishes;
use crate::core::plan::{Probing, Schedule, Turn};
use crate::core::program::Program;
use crate::sink::{Demand, Sink};
use crate::wire::experiments::TrialKey;
use crate::wire::settings::StageMethod;
use crate::wire::{FrameKey, Nanos, ProgramKey, Record, Role};

pub(super) struct Aside {
    sink: &'static Sink,
    schedule: Schedule,
    turn: Option<Turn>,
    /// For a trial that has had to wait: the pair that now counts as its first.
    first_pairs: HashMap<TrialKey, u32>,
    wishes: Wishes,
}

/// What the open frame is for.
pub struct Orders {
    pub frame: FrameKey,
    pub role: Role,
    pub turn: Option<Turn>,
    pub pictures: Vec<ProgramKey>,
}

impl Aside {
    fn begin_frame(&mut self, ended: Role, frame: FrameKey) -> Option<Role> {
        let (sink, wishes) = (self.sink, &mut self.wishes);
        if sink.settings.pictures
            && if ended == Role::Picture { wishes.end_picture_frame() } else { wishes.choose(sink) }
        {
            return Some(Role::Picture);
        }
        self.turn = self.schedule.begin_frame(sink.requests().plan, |parcel| parcel.read(&sink.folder));
        let turn = self.turn.as_mut()?;
        self.first_pairs.retain(|&trial, _| turn.trial(trial).is_some());
        for step in &mut turn.steps {
            step.pair = step.pair.saturating_sub(self.first_pairs.get(&step.trial).copied().unwrap_or(0));
        }
        sink.send(&Record::Steps { frame, steps: turn.steps.as_slice().into() });
        Some(Role::Variant)
    }
}

impl<O: Outlet> Frames<O> {
    /// The back end can make extra calls.
    pub fn allow_extras(&mut self, sink: &'static Sink) {
        let (turn, first_pairs, wishes) = Default::default();
        self.aside.get_or_insert_with(|| {
            Aside { sink, schedule: Schedule::new(Nanos::now().0), turn, first_pairs, wishes }.into()
        });
    }

    /// For the frame that begins.
    pub(super) fn next_role(&mut self, frame: FrameKey, demand: Demand) -> Role {
        let Some(aside) = self.aside.as_mut().filter(|_| demand != Demand::Paused) else {
            return self.scheduler.begin_frame(demand, Probing::Impossible);
        };
        let probing =
            if aside.sink.settings.stages == StageMethod::Probe { Probing::Possible } else { Probing::Impossible };
        aside.begin_frame(self.open.role, frame).unwrap_or_else(|| self.scheduler.begin_frame(demand, probing))
    }

    pub fn orders(&self) -> Orders {
        let (turn, pictures) =
            self.aside.as_ref().map(|aside| (aside.turn.clone(), aside.wishes.wanted.clone())).unwrap_or_default();
        Orders { frame: self.open.key, role: self.open.role, turn, pictures }
    }

    /// For the frame that the work of this submit will be in.
    pub fn begin_submit(&mut self, now: Nanos) -> Orders {
        self.pass_due_readback(now);
        self.orders()
    }

    pub fn note_drawn(&mut self, programs: &[Program]) {
        let Some(aside) = self.aside.as_mut().filter(|aside| aside.sink.settings.pictures) else { return };
        let drawn = programs.iter().filter(|program| program.stages.vertex_side().is_some());
        drawn.for_each(|program| aside.wishes.note_drawn(program.key));
    }

    /// A variant is still being built. So the frame is not the trial's after all, and its next pair is a first one.
    pub fn postpone(&mut self, frame: FrameKey, trial: TrialKey) {
        let Some(Aside { sink, turn: Some(turn), first_pairs, .. }) = self.aside.as_deref_mut() else { return };
        if frame != self.open.key {
            sink.send(&Record::Refusal { frame, trial, refusal: "its variant was still being built".into() });
            return;
        }
        for step in turn.steps.extract_if(.., |step| step.trial == trial) {
            let first = first_pairs.entry(trial).or_default();
            *first += step.pair + 1;
        }
        sink.send(&Record::Steps { frame, steps: turn.steps.as_slice().into() });
    }
}
