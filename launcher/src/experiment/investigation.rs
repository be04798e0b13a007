//! The investigation of `fips explain`: wait for play, run the experiments, and end the game.

use std::io::IsTerminal;
use std::path::Path;
use std::time::{Duration, Instant};

use fips_shim::wire::experiments::TrialKey;
use fips_shim::wire::observations::Observation;
use fips_shim::wire::{Nanos, Role};

use super::choice::{Choice, Chosen, Refused};
use super::findings::add_findings;
use super::lab::Lab;
use crate::analysis::explained::{TRY, TryRow};
use crate::analysis::rows::Report;
use crate::analysis::{Class, Frame, Recent};
use crate::record::Profile;
use crate::record::{Order, Study};
use crate::report::explanation::early_answers;
use crate::ui::error::{Error, Result};
use crate::ui::text::{fit, notice};

/// Play is watched for at least this long and this many frames, and then until its figures are precise or the second time is up.
const WATCHING: [Nanos; 2] = [Nanos::from_millis(1_500), Nanos::from_millis(5_000)];
const MIN_PLAY_FRAMES: u64 = 16;
/// A loading frame that is this long begins the watch anew, unless the game has been played for that long in all.
const LONG_LOADING: (Nanos, Nanos) = (Nanos::from_millis(250), Nanos::from_millis(30_000));
/// With nobody at a terminal, a named program is awaited for this much play.
const AWAITING: Nanos = Nanos::from_millis(20_000);
/// A game that goes on for this many frames and this long without taking up a plan cannot read it.
const DEAF: (u64, Duration) = (100, Duration::from_secs(10));
const LOOK_EVERY: Duration = Duration::from_secs(1);

/// The frames of play since the last that belonged to an experiment, and when that was.
pub struct Hearing(u64, Instant);

impl Default for Hearing {
    fn default() -> Self {
        Self(0, Instant::now())
    }
}

impl Hearing {
    pub fn add(&mut self, frame: &Frame) {
        if frame.aside.is_some() {
            *self = Self::default();
        } else {
            self.0 += u64::from(frame.standing.is_play() && frame.role != Role::Paused);
        }
    }

    /// For a game that has been given a plan.
    pub fn check(&self) -> Result<()> {
        if self.0 > DEAF.0 && self.1.elapsed() > DEAF.1 {
            let cause = "the game cannot read the files in which fips passes it the experiments";
            return Err(Error::new(cause, "run it outside its sandbox, and as the same user as fips"));
        }
        Ok(())
    }
}

pub fn check_apis(report: &Report) -> Result<()> {
    let mut apis = report.run.contexts.iter().filter(|context| context.calls > 0).map(|context| &*context.api);
    if let Some(api) = apis.clone().next().filter(|_| !apis.any(|api| api.starts_with("gl") || api == "vulkan")) {
        let cause = format!("experiments are not available on {api}, only on OpenGL, OpenGL ES and Vulkan");
        return Err(Error::new(cause, "the report still gives each program's time and stages"));
    }
    Ok(())
}

pub struct Investigation {
    choice: Choice,
    is_quiet: bool,
    recent: Recent,
    /// Since the last long loading, and in all.
    play: (u64, Nanos),
    all_play: Nanos,
    /// With its hitches.
    since_loading: Nanos,
    hearing: Hearing,
    /// Whether the run is over, and its tries have yet to be given.
    owes_tries: bool,
    next_look: Instant,
    awaited: Option<String>,
    phase: Phase,
    /// The report that the programs were chosen from, and which of the early answers have been given.
    early: Option<(Box<Report>, [bool; 2])>,
    /// Those of the slowest that get no experiments, each as a sentence.
    pub left_out: Vec<String>,
    /// The files that never reached the game.
    pub refused: Vec<Refused>,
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
        let (recent, play, all_play, awaited, left_out, refused, lab, failure) = Default::default();
        let (hearing, next_look, phase) = (Hearing::default(), Instant::now(), Phase::Waiting);
        Self {
            choice,
            is_quiet,
            recent,
            play,
            all_play,
            since_loading: Nanos::ZERO,
            hearing,
            owes_tries: false,
            next_look,
            awaited,
            phase,
            early: None,
            left_out,
            refused,
            lab,
            failure,
        }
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

    /// The full findings may be a minute away.
    fn give_early_answers(&mut self) {
        let slowest = self.lab.as_ref().and_then(|lab| lab.subjects.first());
        let (Some((report, given)), Some(slowest)) = (&mut self.early, slowest) else { return };
        report.explained = Default::default();
        add_findings(slowest, report);
        let answers = early_answers(report).into_iter().zip(given);
        let new = answers.filter_map(|(answer, is_given)| answer.filter(|_| !std::mem::replace(is_given, true)));
        Vec::from_iter(new).iter().for_each(|answer| self.say(answer));
    }

    fn experiment(&mut self) -> Order {
        let Some(lab) = &mut self.lab else { return Order::EndGame };
        let plan = lab.advance();
        if lab.has_lost_its_subjects() {
            (self.lab, self.phase, self.play, self.all_play) = (None, Phase::Waiting, Default::default(), Nanos::ZERO);
            self.say("the scene has changed, so the experiments start again");
            return Order::Post(None);
        }
        let failed = lab
            .rejections
            .iter()
            .map(|rejection| &*rejection.0)
            .chain(self.refused.iter().map(|refused| &*refused.file));
        if self.choice.only_tries(&Vec::from_iter(failed)) || lab.round().is_none() {
            self.phase = Phase::Over;
            return Order::EndGame;
        }
        plan.iter().for_each(|_| self.give_early_answers());
        plan.map_or(Order::GoOn, |plan| Order::Post(Some(plan)))
    }
}

impl Study for Investigation {
    fn add_frame(&mut self, frame: &Frame) {
        self.hearing.add(frame);
        if let Some(aside) = frame.aside.as_deref() {
            if let (Phase::Experimenting, Some(lab)) = (&self.phase, &mut self.lab) {
                lab.add_frame(frame, aside);
            }
            return;
        }
        self.recent.add(frame);
        let length = frame.length().unwrap_or_default();
        let is_watched = frame.standing.is_play() && frame.role != Role::Paused;
        self.since_loading = if is_watched { self.since_loading + length } else { Nanos::ZERO };
        if !frame.standing.is_play() || frame.standing.class == Class::Hitch && length >= LONG_LOADING.0 {
            if length >= LONG_LOADING.0 && self.all_play < LONG_LOADING.1 {
                self.play = Default::default();
            }
        } else if frame.role != Role::Paused {
            (self.play, self.all_play) = ((self.play.0 + 1, self.play.1 + length), self.all_play + length);
        }
    }

    fn observe(&mut self, trial: TrialKey, observation: &Observation) {
        self.lab.iter_mut().for_each(|lab| lab.observe(trial, observation));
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
        if let Err(error) = check_apis(report) {
            return self.fail(error);
        }
        match self.choice.choose(&self.recent.costs(), report, profile, folder) {
            Chosen::Subjects(subjects, left_out, refused) if subjects.is_empty() => {
                self.phase = if refused.is_empty() { Phase::Waiting } else { Phase::Over };
                (self.awaited, self.left_out, self.refused) = (None, left_out, refused);
            }
            Chosen::Subjects(subjects, left_out, refused) => {
                self.refused = refused;
                let plural = if subjects.len() == 1 { "" } else { "s" };
                self.say(&format!("experimenting on {} program{plural}; keep the scene as it is", subjects.len()));
                let lab = self.lab.insert(Lab::new(subjects, &report.run));
                if self.choice.has_names() {
                    lab.take_time();
                } else {
                    lab.make_up_for(std::mem::take(&mut self.since_loading));
                }
                (self.early, self.phase) = (Some((report.clone().into(), [false; 2])), Phase::Experimenting);
                (self.awaited, self.hearing, self.left_out) = (None, Hearing::default(), left_out);
            }
            Chosen::Missing(name, drawn) => self.await_program(name, &drawn),
        }
    }

    fn steer(&mut self) -> Order {
        match &self.phase {
            Phase::Waiting => Order::GoOn,
            Phase::Over => Order::EndGame,
            Phase::Experimenting => match self.hearing.check() {
                Ok(()) => self.experiment(),
                Err(error) => {
                    self.fail(error);
                    Order::EndGame
                }
            },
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
        self.owes_tries = true;
    }

    fn add_findings(&self, report: &mut Report) {
        self.lab.iter().flat_map(|lab| &lab.subjects).for_each(|subject| add_findings(subject, report));
    }

    fn take_tries(&mut self, report: &Report) -> Vec<TryRow> {
        if !std::mem::take(&mut self.owes_tries) {
            return Vec::new();
        }
        let mut report = Report { explained: Default::default(), ..report.clone() };
        self.add_findings(&mut report);
        let rejections = self.lab.as_ref().map_or(&[][..], |lab| &lab.rejections);
        let tried = report.explained.experiments.iter().filter(|row| row.experiment == TRY);
        let refused = self.refused.iter().map(|Refused { file, label, fault, .. }| {
            TryRow::failed(
                file,
                report.programs.iter().find(|row| row.label == *label),
                super::tries::fault_text(fault),
            )
        });
        tried.map(|row| super::tries::row(row, rejections)).chain(refused).collect()
    }
}
