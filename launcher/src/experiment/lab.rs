//! Runs the subjects' experiments: decides which are in the plan, and ends each when it has its answer.

use fips_shim::wire::Nanos;
use fips_shim::wire::experiments::{Plan, Refusal, Trial, TrialKey};

use super::gain::is_fenced;
use super::pairs::{Goal, NOT_DRAWN, Pairs};
use super::subject::{Experiment, Metric, Question, Round, State, Subject};
use crate::analysis::explained::Percent;
use crate::analysis::rows::RunInfo;
use crate::analysis::{Frame, TrialResults};

/// The time by which each round is over, so that a slow game has its answers within three minutes of play.
const DEADLINES: [Nanos; 4] =
    [Nanos::from_millis(40_000), Nanos::from_millis(80_000), Nanos::from_millis(145_000), Nanos::from_millis(155_000)];
/// With longer frames than this, each program has an experiment of its own in the same frame.
const SLOW_FRAME_MS: f64 = 25.0;
/// Frames in a side, where a frame's work may end several frames later.
const QUEUED_HOLD: u32 = 8;

const OUT_OF_TIME: &str = "time ran out; use --program to give it more";

pub struct Lab {
    pub subjects: Vec<Subject>,
    is_slow: bool,
    frame_hold: u32,
    finishes: bool,
    clock: Nanos,
    next_key: u32,
    /// Each file of the user's that does not compile, and the compiler's message.
    pub rejections: Vec<(String, String)>,
}

impl Lab {
    pub fn new(subjects: Vec<Subject>, run: &RunInfo) -> Self {
        let is_slow = run.frame_ms.is_some_and(|frame| frame.p50 > SLOW_FRAME_MS);
        let frame_hold = if is_slow && is_fenced(run) { 1 } else { QUEUED_HOLD };
        Self {
            subjects,
            is_slow,
            frame_hold,
            finishes: run.runs_ahead,
            clock: Nanos::ZERO,
            next_key: 0,
            rejections: Vec::new(),
        }
    }

    fn experiments(&self) -> impl Iterator<Item = &Experiment> {
        self.subjects.iter().flat_map(|subject| &subject.experiments)
    }

    pub fn round(&self) -> Option<Round> {
        self.experiments().filter(|experiment| experiment.is_open()).map(Experiment::round).min()
    }

    /// The experiments that are over, and all that are known of.
    pub fn count(&self) -> (usize, usize) {
        (self.experiments().filter(|experiment| !experiment.is_open()).count(), self.experiments().count())
    }

    /// Whether the game went on to another scene before anything was learnt.
    pub fn has_lost_its_subjects(&self) -> bool {
        let was_lost =
            |experiment: &Experiment| matches!(&experiment.state, State::Skipped(reason) if reason == NOT_DRAWN);
        let has_answers =
            self.experiments().any(|experiment| experiment.question.changes_code() && experiment.effect().is_some());
        !has_answers && self.subjects.first().is_some_and(|top| top.experiments.iter().any(was_lost))
    }

    pub fn add_frame(&mut self, frame: &Frame, aside: &TrialResults) {
        self.clock += aside.length;
        for experiment in self.subjects.iter_mut().flat_map(|subject| &mut subject.experiments) {
            if let State::Running(pairs) = &mut experiment.state {
                pairs.add(frame, aside);
            }
        }
    }

    /// Returns the plan, if it is another now.
    pub fn advance(&mut self) -> Option<Plan> {
        let mut has_changed = self.end_finished();
        while let Some((rank, index)) = self.next_to_start() {
            self.start(rank, index);
            has_changed = true;
        }
        has_changed.then(|| self.plan())
    }

    /// Ends all that are open. One that has enough pairs still gives its figure.
    pub fn abandon(&mut self, reason: &str) {
        for subject in &mut self.subjects {
            for experiment in subject.experiments.iter_mut().filter(|experiment| experiment.is_open()) {
                experiment.state = ending(experiment, reason);
            }
        }
    }

    fn end_finished(&mut self) -> bool {
        let mut has_ended = false;
        for subject in &mut self.subjects {
            let is_first = subject.is_first;
            let is_late =
                |experiment: &Experiment| experiment.is_open() && self.clock > DEADLINES[experiment.round() as usize];
            let is_over = |experiment: &Experiment| match &experiment.state {
                State::Running(pairs) if experiment.metric == Metric::Pixels => {
                    pairs.difference.is_some() || pairs.effect().is_some() || pairs.is_hopeless()
                }
                State::Running(pairs) => pairs.is_hopeless() || pairs.has_reached(goal(experiment, is_first)),
                _ => false,
            };
            while let Some(index) =
                subject.experiments.iter().position(|experiment| is_over(experiment) || is_late(experiment))
            {
                let experiment = &subject.experiments[index];
                if let (State::Running(pairs), Question::Try(index)) = (&experiment.state, experiment.question)
                    && let (Some(Refusal::Unbuilt(log)), tried) = (&pairs.refusal, &subject.tried[index])
                    && self.rejections.iter().all(|known| known.0 != tried.file)
                {
                    self.rejections.push((tried.file.clone(), tried.spliced.user_lines(log)));
                }
                let state = ending(experiment, if is_over(experiment) { NOT_DRAWN } else { OUT_OF_TIME });
                let is_gone = matches!(&state, State::Skipped(reason) if reason == NOT_DRAWN);
                subject.conclude(index, state);
                for other in subject.experiments.iter_mut().filter(|other| is_gone && other.is_open()) {
                    other.state = State::Skipped(NOT_DRAWN.into());
                }
                has_ended = true;
            }
        }
        has_ended
    }

    /// A subject has one experiment running at a time.
    fn next_to_start(&self) -> Option<(usize, usize)> {
        let round = self.round()?;
        let is_running = |subject: &Subject| {
            subject.experiments.iter().any(|experiment| matches!(experiment.state, State::Running(_)))
        };
        let idle = self.subjects.iter().enumerate().filter(|(_, subject)| !is_running(subject));
        let waiting = |subject: &Subject| {
            subject.experiments.iter().position(|experiment| experiment.is_open() && experiment.round() == round)
        };
        idle.filter_map(|(rank, subject)| Some((rank, waiting(subject)?))).next()
    }

    fn start(&mut self, rank: usize, index: usize) {
        let subject = &mut self.subjects[rank];
        let Experiment { question, metric, .. } = subject.experiments[index];
        match subject.change(question, metric) {
            Ok((change, stores)) => {
                self.next_key += 1;
                let trial = Trial {
                    key: TrialKey(self.next_key),
                    program: subject.request_id,
                    change,
                    is_timed: metric == Metric::ProgramTime,
                    hold: if metric == Metric::FrameTime { self.frame_hold } else { 1 },
                    stores,
                };
                let scale = if question.changes_code() { subject.scale() } else { Percent::exactly(100.0) };
                let pairs = Pairs::new(trial, subject.index, scale);
                subject.experiments[index].state = State::Running(pairs.into());
            }
            Err(reason) => subject.conclude(index, State::Skipped(reason)),
        }
    }

    fn plan(&self) -> Plan {
        let running = self.experiments().filter_map(|experiment| match &experiment.state {
            State::Running(pairs) => Some((experiment.round(), pairs.trial.clone())),
            _ => None,
        });
        let (rounds, trials): (Vec<_>, Vec<_>) = running.unzip();
        let side_by_side = self.is_slow && rounds.iter().all(|&round| matches!(round, Round::Repeat | Round::Program));
        let lanes = if side_by_side { trials.into_iter().map(|trial| vec![trial]).collect() } else { vec![trials] };
        Plan { finishes: self.finishes, lanes }
    }
}

fn goal(experiment: &Experiment, is_first: bool) -> Goal {
    let (margin, seconds) = match (experiment.question, is_first) {
        (Question::Try(_), _) => (2.0, 15),
        (Question::Without, true) => (3.0, 15),
        (Question::Without, false) => (4.0, 5),
        (_, true) => (3.0, 4),
        (_, false) => (4.0, 2),
    };
    Goal { margin, time: Nanos::from_millis(1_000 * seconds) }
}

/// `otherwise` is why it has no figure, unless the shim has said why.
fn ending(experiment: &Experiment, otherwise: &str) -> State {
    let State::Running(pairs) = &experiment.state else { return State::Skipped(otherwise.into()) };
    let keeps_invocations =
        matches!(experiment.question, Question::Repeat | Question::Flat | Question::FreeTextures | Question::Site(_));
    match (pairs.effect(), pairs.changed_invocations().filter(|_| keeps_invocations), &pairs.refusal) {
        _ if experiment.metric == Metric::Pixels => pairs
            .difference
            .map_or(State::Skipped("its target holds no colours that can be read".into()), State::Compared),
        (Some(_), Some((stage, change)), _) => {
            State::Skipped(format!("the extra calls changed the {} stage's invocations by {change:+.0}%", stage.name()))
        }
        (Some(effect), ..) => State::Measured(effect),
        (None, _, Some(Refusal::Unsafe(reason))) => State::Skipped(reason.clone()),
        (None, _, Some(Refusal::Unbuilt(log))) => {
            let first = log.lines().find(|line| line.to_lowercase().contains("error")).or(log.lines().next());
            State::Skipped(format!("the variant does not compile: {}", first.unwrap_or_default()))
        }
        (None, _, None) => State::Skipped(otherwise.into()),
    }
}
