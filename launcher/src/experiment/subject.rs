//! One program's experiments. Each answer decides which are asked next, from the whole down to single lines.

use fips_shim::wire::experiments::{self, Change};
use fips_shim::wire::{ProgramId, Stage};

use super::code::{Code, SiteIndex};
use super::likeness::Likeness;
use super::pairs::Pairs;
use super::stores::Stores;
use super::tried::Tried;
use crate::analysis::ProgramIndex;
use crate::analysis::explained::Percent;
use crate::stats::effect::Effect;

/// In percent of the program's time: what a side of the pipeline must take for its code to be looked into, and what a site
/// must save for those inside it to be.
const WORTH_A_LOOK: f64 = 12.0;
/// Two copies of a program differ by about a point, and the scale multiplies that. Above this, it would pass for a hotspot.
const MAX_SCALE: f64 = 100.0 * WORTH_A_LOOK;
const MAX_SITES_IN_MAIN: usize = 10;
const MAX_SITES_INSIDE: usize = 4;
/// For the slowest program, and for each other one. Every variant has to be compiled.
const MAX_SITES: [usize; 2] = [18, 8];

#[derive(Clone, Copy, PartialEq)]
pub enum Question {
    /// What an extra call costs, against the game's own. See [`Subject::scale`].
    Repeat,
    NoPixels,
    Flat,
    FreeTextures,
    Site(SiteIndex),
    Without,
    /// By its index in [`Subject::tried`].
    Try(usize),
}

/// What an experiment looks at.
#[derive(Clone, Copy, PartialEq)]
pub enum Metric {
    ProgramTime,
    FrameTime,
    Pixels,
}

/// Experiments run in this order. Programs go through the first two side by side, each at its own pace.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Round {
    /// It shows whether the others can be trusted.
    Repeat,
    Program,
    /// These need the frame to themselves.
    Frame,
    /// A frame has room for one comparison.
    Pixels,
}

pub enum State {
    Waiting,
    Running(Box<Pairs>),
    Measured(Effect),
    Compared(Likeness),
    Skipped(String),
}

pub struct Experiment {
    pub question: Question,
    pub metric: Metric,
    pub state: State,
}

pub struct Subject {
    pub index: ProgramIndex,
    pub id: String,
    pub request_id: ProgramId,
    /// Those that the user gave, and that fit it.
    pub names: Vec<String>,
    /// The slowest is the one that the user will act on.
    pub is_first: bool,
    pub is_compute: bool,
    pub code: Code,
    pub tried: Vec<Tried>,
    pub experiments: Vec<Experiment>,
}

impl Question {
    /// Whether both of its sides run a variant.
    pub fn changes_code(self) -> bool {
        !matches!(self, Self::Repeat | Self::NoPixels | Self::Without)
    }
}

impl Round {
    pub fn shares_frames(self) -> bool {
        self <= Self::Program
    }
}

impl Experiment {
    fn new(question: Question, metric: Metric) -> Self {
        Self { question, metric, state: State::Waiting }
    }

    pub fn round(&self) -> Round {
        match self.metric {
            _ if self.question == Question::Repeat => Round::Repeat,
            Metric::FrameTime => Round::Frame,
            Metric::ProgramTime => Round::Program,
            Metric::Pixels => Round::Pixels,
        }
    }

    pub fn is_open(&self) -> bool {
        matches!(self.state, State::Waiting | State::Running(_))
    }

    pub fn effect(&self) -> Option<Effect> {
        if let State::Measured(effect) = self.state { Some(effect) } else { None }
    }
}

impl Subject {
    pub fn ask_why(&mut self) {
        let has_textures =
            !matches!(self.code.parsed(self.code.last()).and_then(|shader| shader.free_textures()), Ok(None));
        self.ask_basics();
        let asked = [
            (Question::Flat, !self.is_compute),
            (Question::NoPixels, !self.is_compute),
            (Question::FreeTextures, has_textures),
        ];
        self.experiments.extend(
            asked.into_iter().filter(|asked| asked.1).map(|asked| Experiment::new(asked.0, Metric::ProgramTime)),
        );
        if self.is_compute {
            self.look_into(Stage::Compute..=Stage::Compute);
        }
    }

    pub fn ask_try(&mut self, tried: Tried) {
        self.ask_basics();
        let question = Question::Try(self.tried.len());
        self.tried.push(tried);
        let metrics = [Metric::ProgramTime].into_iter().chain((!self.is_compute).then_some(Metric::Pixels));
        self.experiments.extend(metrics.map(|metric| Experiment::new(question, metric)));
    }

    /// Every other figure rests on these.
    fn ask_basics(&mut self) {
        if self.experiments.is_empty() {
            self.experiments.push(Experiment::new(Question::Repeat, Metric::ProgramTime));
            self.experiments.push(Experiment::new(Question::Without, Metric::FrameTime));
        }
    }

    /// The time of its extra calls, in percent of that of the game's own. Each extra call is timed alone, which adds the
    /// same to both sides of a pair, and so would make every change of a program with many small calls look too small.
    pub fn scale(&self) -> Percent {
        let change = self.effect(Question::Repeat, Metric::ProgramTime).map(|effect| effect.change);
        let change = change.filter(|change| !change.is_noise());
        change.map_or(Percent::exactly(100.0), |change| change.minus(Percent::exactly(-100.0)))
    }

    /// The round of its next experiment.
    pub fn round(&self) -> Option<Round> {
        self.experiments.iter().filter(|experiment| experiment.is_open()).map(Experiment::round).min()
    }

    pub fn is_running(&self) -> bool {
        self.experiments.iter().any(|experiment| matches!(experiment.state, State::Running(_)))
    }

    pub fn waiting(&self, round: Round) -> usize {
        self.experiments.iter().filter(|known| known.round() == round && matches!(known.state, State::Waiting)).count()
    }

    /// Whether it has more than files to try.
    pub fn asks_why(&self) -> bool {
        self.tried.is_empty()
            || self
                .experiments
                .iter()
                .any(|known| !matches!(known.question, Question::Repeat | Question::Without | Question::Try(_)))
    }

    pub fn effect(&self, question: Question, metric: Metric) -> Option<Effect> {
        self.experiments.iter().find(|found| (found.question, found.metric) == (question, metric))?.effect()
    }

    /// The change, and whether its calls may store. The error says why the experiment is skipped.
    pub fn change(&self, question: Question, metric: Metric) -> Result<(Change, bool), String> {
        let code = &self.code;
        let tried = if let Question::Try(index) = question { self.tried.get(index) } else { None };
        let stores = match code.stores().max(tried.map_or(Stores::Nothing, |tried| tried.stores)) {
            Stores::Anywhere => {
                Err("it may store through bindless handles or pointers, which fips cannot turn to a copy")?
            }
            stores => stores == Stores::Bound,
        };
        let one = |shader: Option<usize>, own: experiments::Code| {
            code.replacing(|index, _| (Some(index) == shader).then(|| own.clone()))
        };
        let repeat = || match code.own_stores() == code.stores() {
            true => Ok((Change::Repeat, stores)),
            false => Ok((Change::RepeatWith(code.replacing(|_, _| None)?), stores)),
        };
        let variant = match question {
            Question::Repeat => return repeat(),
            Question::Without => return self.check_repeat().and_then(|()| repeat()),
            Question::NoPixels => return Ok((Change::NoPixels, code.own_stores() != Stores::Nothing)),
            Question::Flat => one(code.last(), code.parsed(code.last())?.flat()?)?,
            Question::FreeTextures => {
                one(code.last(), code.parsed(code.last())?.free_textures()?.ok_or("it reads no texture")?)?
            }
            Question::Site(at) => one(Some(at.shader), code.parsed(Some(at.shader))?.without(at.site)?)?,
            Question::Try(index) => self.tried[index].shaders.clone(),
        };
        if metric == Metric::Pixels {
            return Ok((Change::Compare(variant), stores));
        }
        self.check_repeat()?;
        Ok((Change::Shaders { original: code.replacing(|_, _| None)?, variant }, stores))
    }

    /// The error says why the time of an extra call does not stand for that of the game's own.
    fn check_repeat(&self) -> Result<(), String> {
        match self.experiments.iter().find(|known| known.question == Question::Repeat).map(|known| &known.state) {
            Some(State::Skipped(reason)) => Err(reason.clone()),
            _ if self.scale().value > MAX_SCALE => Err("its calls are too brief to time one by one".into()),
            _ => Ok(()),
        }
    }

    /// Ends an experiment, and asks what follows from it.
    pub fn conclude(&mut self, index: usize, state: State) {
        self.experiments[index].state = state;
        let Experiment { question, metric, .. } = self.experiments[index];
        // What is not known may be anything.
        let change = self.experiments[index].effect().map(|effect| effect.change);
        let may_save = change.is_none_or(|change| -change.value >= WORTH_A_LOOK && !change.is_noise());
        match (question, metric) {
            _ if self.check_repeat().is_err() => {}
            (Question::NoPixels, _) if change.is_some_and(|change| 100.0 + change.value >= WORTH_A_LOOK) => {
                self.look_into(Stage::Vertex..=Stage::Mesh);
            }
            (Question::Flat, _) if may_save => self.look_into(Stage::Fragment..=Stage::Fragment),
            (Question::Site(at), Metric::ProgramTime) if may_save => {
                // A site with a known cost is the better lead, so what is inside it comes next.
                let position = if change.is_some() { index + 1 } else { self.experiments.len() };
                self.add_sites(at.shader, Some(at.site), position);
            }
            _ => {}
        }
    }

    fn look_into(&mut self, stages: std::ops::RangeInclusive<Stage>) {
        for shader in 0..self.code.shaders.len() {
            if stages.contains(&self.code.shaders[shader].stage) {
                self.add_sites(shader, None, self.experiments.len());
            }
        }
    }

    fn add_sites(&mut self, shader: usize, inside: Option<usize>, position: usize) {
        let sites = self.code.parsed(Some(shader)).map(|parsed| parsed.inside(inside)).unwrap_or_default();
        let questions = sites.into_iter().map(|site| Question::Site(SiteIndex { shader, site }));
        let new = questions.filter(|question| self.experiments.iter().all(|known| known.question != *question));
        let new = new.take(if inside.is_some() { MAX_SITES_INSIDE } else { MAX_SITES_IN_MAIN });
        let new: Vec<_> = new.map(|question| Experiment::new(question, Metric::ProgramTime)).collect();
        self.experiments.splice(position..position, new);
        // The least likely of those that still wait make room.
        let (mut sites, most) = (0, MAX_SITES[usize::from(!self.is_first)]);
        self.experiments.retain(|experiment| {
            let is_site = matches!(experiment.question, Question::Site(_));
            sites += usize::from(is_site && !matches!(experiment.state, State::Skipped(_)));
            !is_site || sites <= most || !matches!(experiment.state, State::Waiting)
        });
    }

    /// Sites that save more than noise, from the most. One that saves as much as the site around it comes after that.
    pub fn hotspots(&self) -> Vec<(SiteIndex, Effect)> {
        let hotspot = |experiment: &Experiment| match (experiment.question, experiment.metric) {
            (Question::Site(at), Metric::ProgramTime) => {
                Some((at, experiment.effect().filter(|effect| effect.saved().is_some())?))
            }
            _ => None,
        };
        let mut hotspots: Vec<_> = self.experiments.iter().filter_map(hotspot).collect();
        // Each is tried after those around it, so their ranks are settled before its own.
        let mut ranks: Vec<(SiteIndex, f64)> = Vec::new();
        for &(at, effect) in &hotspots {
            let around =
                ranks.iter().filter(|outer| self.code.is_inside(at, outer.0)).map(|outer| outer.1).reduce(f64::min);
            let tied = around.filter(|&outer| effect.change.value < outer && outer <= effect.change.high);
            ranks.push((at, tied.unwrap_or(effect.change.value)));
        }
        let rank = |at: SiteIndex| ranks.iter().find(|known| known.0 == at).map_or(0.0, |known| known.1);
        hotspots.sort_by(|a, b| rank(a.0).total_cmp(&rank(b.0)));
        hotspots
    }
}
