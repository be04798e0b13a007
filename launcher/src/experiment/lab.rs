//! Runs the subjects' experiments: decides which are in the plan, and ends each when it has its answer.

use fips_shim::wire::Nanos;
use fips_shim::wire::experiments::{Plan, Refusal, Trial, TrialKey};

use super::gain::is_fenced;
use super::pairs::{Goal, Length, NOT_DRAWN, Pairs};
use super::subject::{Experiment, Metric, Question, Round, State, Subject};
use crate::analysis::explained::Percent;
use crate::analysis::rows::RunInfo;
use crate::analysis::{Frame, TrialResults};
use fips_shim::wire::observations::Observation;

/// The time by which each round is over, so that the user has every answer within a minute of play.
const DEADLINES: [Nanos; 4] =
    [Nanos::from_millis(20_000), Nanos::from_millis(38_000), Nanos::from_millis(48_000), Nanos::from_millis(50_000)];
/// They allow for this much play before the first experiment.
const PLAY_BEFORE: Nanos = Nanos::from_millis(7_000);
/// With longer frames, the deadlines leave too few pairs to reach a line of code, so they grow with the frame.
const LONGEST_FRAME_MS: f64 = 250.0;
/// The most times by which they grow.
const MAX_STRETCH: f64 = 3.0;
/// A program's answers lead to more questions, so time is kept for this many.
const UNASKED: usize = 3;
/// For how long a tried file's pixels are compared.
const COMPARING: Length = Length { frames: 240, time: Nanos::from_millis(2_000) };
/// For a user who waits: when a time is known well enough, and for how long pixels are compared.
const HURRIED: (Goal, Length) =
    (Goal { margin: 3.0, time: Nanos::from_millis(800) }, Length { frames: 8, time: Nanos::from_millis(200) });
/// With longer frames than this, a driver that is waited for has no work in flight when a frame ends.
const SLOW_FRAME_MS: f64 = 25.0;
/// Frames in a side, where a frame's work may end several frames later.
const QUEUED_HOLD: u32 = 8;

const OUT_OF_TIME: &str = "time ran out; use --program to give it more";

pub struct Lab {
    pub subjects: Vec<Subject>,
    frame_hold: u32,
    finishes: bool,
    /// Somebody waits for each answer.
    is_hurried: bool,
    clock: Nanos,
    deadlines: Option<[Nanos; 4]>,
    next_key: u32,
    /// Each file of the user's that does not compile, and the compiler's message.
    pub rejections: Vec<(String, String)>,
}

impl Lab {
    pub fn new(subjects: Vec<Subject>, run: &RunInfo) -> Self {
        Self {
            subjects,
            frame_hold: frame_hold(run),
            finishes: run.runs_ahead,
            is_hurried: false,
            clock: Nanos::ZERO,
            deadlines: Some(stretched(run.frame_ms.map_or(1.0, |frame| frame.p50 / LONGEST_FRAME_MS))),
            next_key: 0,
            rejections: Vec::new(),
        }
    }

    /// For a user who waits. Its subjects come and go.
    pub fn hurried(run: &RunInfo) -> Self {
        Self { is_hurried: true, deadlines: None, ..Self::new(Vec::new(), run) }
    }

    /// The time from now by which each round is over. With none, each experiment ends only when it has its answer, so
    /// more may be added to the subjects at any time.
    pub fn set_deadlines(&mut self, deadlines: Option<[Nanos; 4]>) {
        self.deadlines = deadlines.map(|deadlines| deadlines.map(|deadline| self.clock + deadline));
    }

    /// Takes off the deadlines, up to a quarter, what the wait for steady play has used of the minute.
    pub fn make_up_for(&mut self, played: Nanos) {
        if let Some(deadlines) = &mut self.deadlines {
            let part = (1.0 - (played - PLAY_BEFORE).as_millis() / deadlines[3].as_millis()).max(0.75);
            *deadlines = deadlines.map(|deadline| Nanos((deadline.0 as f64 * part) as u64));
        }
    }

    /// Gives the experiments all the time that any game gets.
    pub fn take_time(&mut self) {
        self.set_deadlines(Some(stretched(MAX_STRETCH)));
    }

    fn experiments(&self) -> impl Iterator<Item = &Experiment> {
        self.subjects.iter().flat_map(|subject| &subject.experiments)
    }

    pub fn round(&self) -> Option<Round> {
        self.subjects.iter().filter_map(Subject::round).min()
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

    pub fn observe(&mut self, trial: TrialKey, observation: &Observation) {
        for experiment in self.subjects.iter_mut().flat_map(|subject| &mut subject.experiments) {
            match &mut experiment.state {
                State::Running(pairs) if pairs.trial.key == trial => pairs.observe(observation),
                _ => {}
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
        let shares = Vec::from_iter(self.subjects.iter().map(|subject| self.share_of_time(subject)));
        for (subject, share) in self.subjects.iter_mut().zip(shares) {
            let is_first = subject.is_first;
            let is_late = |experiment: &Experiment| {
                experiment.is_open() && self.deadlines.is_some_and(|by| self.clock > by[experiment.round() as usize])
            };
            let is_over = |experiment: &Experiment| match &experiment.state {
                State::Running(pairs) if experiment.metric == Metric::Pixels => {
                    pairs.has_lasted(if self.is_hurried { HURRIED.1 } else { COMPARING }) || pairs.is_hopeless()
                }
                State::Running(pairs) if self.is_hurried => pairs.is_hopeless() || pairs.has_reached(HURRIED.0),
                State::Running(pairs) => pairs.is_hopeless() || pairs.has_reached(goal(experiment, is_first, share)),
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
                    self.rejections.push((tried.file.clone(), tried.user_lines(log)));
                }
                let state = ending(experiment, if is_over(experiment) { NOT_DRAWN } else { OUT_OF_TIME });
                let is_gone = matches!(&state, State::Skipped(reason) if reason == NOT_DRAWN);
                if is_late(experiment) {
                    // No time is left for what would follow from it.
                    subject.experiments[index].state = state;
                } else {
                    subject.conclude(index, state);
                }
                for other in subject.experiments.iter_mut().filter(|other| is_gone && other.is_open()) {
                    other.state = State::Skipped(NOT_DRAWN.into());
                }
                has_ended = true;
            }
        }
        has_ended
    }

    /// For how long its running experiment may go on, if each that waits for the same frames is to get as much.
    fn share_of_time(&self, subject: &Subject) -> Option<Nanos> {
        let round = subject.round()?.max(Round::Program);
        let waiting = match round {
            Round::Program => subject.waiting(round) + UNASKED,
            // The slowest program gets a double share.
            _ => self.subjects.iter().map(|other| other.waiting(round)).sum::<usize>() >> u8::from(subject.is_first),
        };
        self.deadlines?[round as usize].0.saturating_sub(self.clock.0).checked_div(waiting as u64).map(Nanos)
    }

    /// A subject has one experiment running at a time. Those that need the frame run alone, so that a deadline cannot
    /// leave them all unfinished.
    fn next_to_start(&self) -> Option<(usize, usize)> {
        let earliest = self.round()?;
        if earliest == Round::Frame && self.subjects.iter().any(Subject::is_running) {
            return None;
        }
        let idle = self.subjects.iter().enumerate().filter(|(_, subject)| !subject.is_running());
        let waiting = |subject: &Subject| {
            let round = subject.round().filter(|&round| round == earliest || round.shares_frames())?;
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
                    anisotropy: None,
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
        let side_by_side = rounds.into_iter().all(Round::shares_frames);
        let lanes = if side_by_side { trials.into_iter().map(|trial| vec![trial]).collect() } else { vec![trials] };
        Plan { finishes: self.finishes, lanes, in_step: false }
    }
}

fn stretched(times: f64) -> [Nanos; 4] {
    DEADLINES.map(|deadline| Nanos((deadline.0 as f64 * times.clamp(1.0, MAX_STRETCH)) as u64))
}

/// For how many frames each side lasts, in a trial of the frame's length.
pub fn frame_hold(run: &RunInfo) -> u32 {
    if run.frame_ms.is_some_and(|frame| frame.p50 > SLOW_FRAME_MS) && is_fenced(run) { 1 } else { QUEUED_HOLD }
}

fn goal(experiment: &Experiment, is_first: bool, share: Option<Nanos>) -> Goal {
    let (margin, seconds) = match (experiment.question, is_first) {
        (Question::Try(_), _) => (2.0, 15),
        (Question::Without, true) => (3.0, 15),
        (Question::Without, false) => (4.0, 5),
        (_, true) => (3.0, 4),
        (_, false) => (4.0, 2),
    };
    let time = Nanos::from_millis(1_000 * seconds);
    Goal { margin, time: share.map_or(time, |share| share.min(time)) }
}

/// `otherwise` is why it has no figure, unless the shim has said why.
fn ending(experiment: &Experiment, otherwise: &str) -> State {
    let State::Running(pairs) = &experiment.state else { return State::Skipped(otherwise.into()) };
    let keeps_invocations =
        matches!(experiment.question, Question::Repeat | Question::Flat | Question::FreeTextures | Question::Site(_));
    match (pairs.effect(), pairs.changed_invocations().filter(|_| keeps_invocations), &pairs.refusal) {
        _ if experiment.metric == Metric::Pixels => match pairs.judge.verdict() {
            Some((likeness, _)) => State::Compared(likeness),
            None => State::Skipped("its target holds no colours that can be read".into()),
        },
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_wait_for_steady_play_comes_off_the_experiments() {
        let last_deadline = |seconds: u64| {
            let mut lab = Lab::new(Vec::new(), &RunInfo::default());
            lab.make_up_for(Nanos::from_millis(1_000 * seconds));
            lab.deadlines.unwrap()[3].as_millis().round()
        };
        assert_eq!([5, 15, 600].map(last_deadline), [50_000.0, 42_000.0, 37_500.0]);
    }
}
