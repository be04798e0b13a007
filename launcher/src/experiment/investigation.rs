//! The investigation of `fips explain`: wait for play, run the experiments, and end the game.

use std::io::IsTerminal;
use std::path::Path;
use std::time::{Duration, Instant};

use fips_shim::wire::{Nanos, Role};

use super::choice::{Choice, Chosen};
use super::findings::add_findings;
use super::lab::Lab;
use crate::analysis::rows::Report;
use crate::analysis::{Class, Frame, Recent};
use crate::record::Profile;
use crate::record::{Order, Study};
use crate::ui::error::Error;
use crate::ui::text::{fit, notice};

/// Play is watched for at least this long and this many frames, and then until its figures are precise or the second time is up.
const WATCHING: [Nanos; 2] = [Nanos::from_millis(1_500), Nanos::from_millis(12_000)];
const MIN_PLAY_FRAMES: u64 = 16;
/// A loading frame that is this long begins the watch anew, unless the game has been played for that long in all.
const LONG_LOADING: (Nanos, Nanos) = (Nanos::from_millis(250), Nanos::from_millis(30_000));
/// With nobody at a terminal, a named program is awaited for this much play.
const AWAITING: Nanos = Nanos::from_millis(20_000);
/// A game that goes on for this many frames and this long without taking up a plan cannot read it.
const DEAF: (u64, Duration) = (100, Duration::from_secs(10));
const LOOK_EVERY: Duration = Duration::from_secs(1);

pub struct Investigation {
    choice: Choice,
    is_quiet: bool,
    recent: Recent,
    /// Since the last long loading, and in all.
    play: (u64, Nanos),
    all_play: Nanos,
    /// Frames of play since the last that belonged to an experiment, and when that was.
    unheeded: (u64, Instant),
    next_look: Instant,
    awaited: Option<String>,
    phase: Phase,
    /// Those of the slowest that get no experiments, each as a sentence.
    pub left_out: Vec<String>,
    pub lab: Option<Lab>,
    pub failure: Option<Error>,
}

enum Phase {
    Waiting,
    Experimenting,
    Over,
}

impl Investigation {
    pub fn new(choice: Choice, is_quiet: bool) -> Self {
        let (recent, play, all_play, awaited, left_out, lab, failure) = Default::default();
        let (unheeded, next_look, phase) = ((0, Instant::now()), Instant::now(), Phase::Waiting);
        Self { choice, is_quiet, recent, play, all_play, unheeded, next_look, awaited, phase, left_out, lab, failure }
    }

    pub fn say(&self, text: &str) {
        if !self.is_quiet {
            notice(format_args!("fips: {text}"));
        }
    }

    /// The name of a program that has yet to be drawn.
    pub fn awaited(&self, report: &Report) -> Option<&str> {
        self.awaited.as_deref().or(self.choice.missing(&report.programs))
    }

    /// What the user asked for by name and got no answer about.
    pub fn unanswered(&self, report: &Report) -> Vec<String> {
        self.choice.unanswered(report, self.lab.as_ref().map_or(&[], |lab| &lab.subjects))
    }

    fn fail(&mut self, error: Error) {
        (self.failure, self.phase) = (Some(error), Phase::Over);
    }

    fn await_program(&mut self, name: String, drawn: &[String]) {
        let drawn = Vec::from_iter(drawn.iter().take(8).map(|label| format!("\"{}\"", fit(label, 40)))).join(", ");
        if self.play.1 > AWAITING && !std::io::stderr().is_terminal() {
            self.fail(Error::new(
                format!("no program \"{name}\" was drawn"),
                format!("the slowest that were are {drawn}"),
            ));
        } else if self.awaited.replace(name.clone()).is_none() {
            self.say(&format!("waiting for \"{}\" to be drawn; so far there are {drawn}", fit(&name, 60)));
        }
    }

    fn experiment(&mut self) -> Order {
        let Some(lab) = &mut self.lab else { return Order::EndGame };
        let plan = lab.advance();
        if lab.has_lost_its_subjects() {
            (self.lab, self.phase, self.play, self.all_play) = (None, Phase::Waiting, Default::default(), Nanos::ZERO);
            self.say("the scene has changed, so the experiments start again");
            return Order::Post(None);
        }
        if lab.round().is_none() || self.choice.only_tries(&lab.rejections) {
            self.phase = Phase::Over;
            return Order::EndGame;
        }
        plan.map_or(Order::GoOn, |plan| Order::Post(Some(plan)))
    }
}

impl Study for Investigation {
    fn add_frame(&mut self, frame: &Frame) {
        if let Some(aside) = frame.aside.as_deref() {
            self.unheeded = (0, Instant::now());
            if let (Phase::Experimenting, Some(lab)) = (&self.phase, &mut self.lab) {
                lab.add_frame(frame, aside);
            }
            return;
        }
        self.recent.add(frame);
        let length = frame.length().unwrap_or_default();
        if !frame.standing.is_play() || frame.standing.class == Class::Hitch && length >= LONG_LOADING.0 {
            if length >= LONG_LOADING.0 && self.all_play < LONG_LOADING.1 {
                self.play = Default::default();
            }
        } else if frame.role != Role::Paused {
            (self.play, self.all_play) = ((self.play.0 + 1, self.play.1 + length), self.all_play + length);
            self.unheeded.0 += 1;
        }
    }

    fn wants_report(&mut self, profile: &Profile) -> bool {
        let has_played = self.play.0 >= MIN_PLAY_FRAMES && self.play.1 >= WATCHING[0];
        if !matches!(self.phase, Phase::Waiting) || !has_played || Instant::now() < self.next_look {
            return false;
        }
        self.next_look = Instant::now() + LOOK_EVERY;
        self.play.1 >= WATCHING[1] || profile.is_precise()
    }

    fn take_report(&mut self, report: &Report, profile: &Profile, folder: &Path) {
        let mut apis = report.run.contexts.iter().filter(|context| context.calls > 0).map(|context| &*context.api);
        if let Some(api) = apis.clone().next().filter(|_| !apis.any(|api| api.starts_with("gl"))) {
            let cause = format!("experiments are not available on {api}, only on OpenGL and OpenGL ES");
            return self.fail(Error::new(cause, "the report still gives each program's time and stages"));
        }
        match self.choice.choose(&self.recent.costs(), report, profile, folder) {
            Ok(Chosen::Subjects(subjects, left_out)) if subjects.is_empty() => self.left_out = left_out,
            Ok(Chosen::Subjects(subjects, left_out)) => {
                let plural = if subjects.len() == 1 { "" } else { "s" };
                self.say(&format!("experimenting on {} program{plural}; keep the scene as it is", subjects.len()));
                (self.lab, self.phase) = (Some(Lab::new(subjects, &report.run)), Phase::Experimenting);
                (self.awaited, self.unheeded, self.left_out) = (None, (0, Instant::now()), left_out);
            }
            Ok(Chosen::Missing(name, drawn)) => self.await_program(name, &drawn),
            Err(error) => self.fail(error),
        }
    }

    fn steer(&mut self) -> Order {
        match &self.phase {
            Phase::Waiting => Order::GoOn,
            Phase::Over => Order::EndGame,
            _ if self.unheeded.0 > DEAF.0 && self.unheeded.1.elapsed() > DEAF.1 => {
                let cause = "the game cannot read the files in which fips passes it the experiments";
                self.fail(Error::new(cause, "run it outside its sandbox, and as the same user as fips"));
                Order::EndGame
            }
            Phase::Experimenting => self.experiment(),
        }
    }

    fn progress(&self) -> (f64, String) {
        match (&self.lab, &self.awaited) {
            (Some(lab), _) => {
                let (over, known) = lab.count();
                (over as f64 / known.max(1) as f64, format!("{over} experiments done, of {known} so far"))
            }
            (None, Some(name)) => (0.0, format!("waiting for {name}")),
            (None, None) => (0.0, "waiting for steady play".to_owned()),
        }
    }

    fn end(&mut self) {
        self.lab.iter_mut().for_each(|lab| lab.abandon("the run ended first"));
    }

    fn add_findings(&self, report: &mut Report) {
        self.lab.iter().flat_map(|lab| &lab.subjects).for_each(|subject| add_findings(subject, report));
    }
}
