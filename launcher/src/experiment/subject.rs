//! One program's experiments. Each answer decides which are asked next, from the whole down to single lines.

use fips_shim::wire::experiments::{Change, Difference, Resource};
use fips_shim::wire::{ProgramId, Stage};

use super::code::{Code, SiteIndex};
use super::effect::Effect;
use super::pairs::Pairs;
use crate::analysis::ProgramIndex;
use crate::shader::Spliced;

/// In percent of the program's time: what a side of the pipeline must take for its code to be looked into, and what a site
/// must save for those inside it to be.
const WORTH_A_LOOK: f64 = 12.0;
/// In percent of the frame. A smaller gain would be lost in its noise.
const WORTH_A_PROOF: f64 = 3.0;
const MAX_SITES_IN_MAIN: usize = 10;
const MAX_SITES_INSIDE: usize = 4;
/// For the slowest program, and for each other one. Every variant has to be compiled.
const MAX_SITES: [usize; 2] = [18, 8];

#[derive(Clone, Copy, PartialEq)]
pub enum Question {
    NoPixels,
    Flat,
    FreeTextures,
    Site(SiteIndex),
    Without,
    Try,
}

/// What an experiment looks at.
#[derive(Clone, Copy, PartialEq)]
pub enum Gauge {
    ProgramTime,
    FrameTime,
    Pixels,
}

/// Experiments run in this order, over all programs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Round {
    /// These change what other programs have to draw, or need the frame to themselves.
    Whole,
    Code,
    Proof,
}

pub enum State {
    Waiting,
    Running(Box<Pairs>),
    Measured(Effect),
    Compared(Difference),
    Skipped(String),
}

pub struct Experiment {
    pub question: Question,
    pub gauge: Gauge,
    pub state: State,
}

pub struct Subject {
    pub index: ProgramIndex,
    pub id: String,
    pub request_id: ProgramId,
    /// The slowest is the one that the user will act on.
    pub is_first: bool,
    pub is_compute: bool,
    pub code: Code,
    pub tried: Option<Spliced>,
    /// Where it may be given wrong results, or why nowhere.
    pub targets: Result<Vec<Vec<Resource>>, &'static str>,
    pub experiments: Vec<Experiment>,
}

impl Experiment {
    fn new(question: Question, gauge: Gauge) -> Self {
        Self { question, gauge, state: State::Waiting }
    }

    pub fn round(&self) -> Round {
        match (self.question, self.gauge) {
            (Question::NoPixels | Question::Without, _) => Round::Whole,
            (_, Gauge::ProgramTime) => Round::Code,
            _ => Round::Proof,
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
        let asked = [
            (Question::NoPixels, Gauge::ProgramTime, !self.is_compute),
            (Question::Without, Gauge::FrameTime, true),
            (Question::Flat, Gauge::ProgramTime, !self.is_compute),
            (Question::FreeTextures, Gauge::ProgramTime, has_textures),
        ];
        self.experiments
            .extend(asked.into_iter().filter(|asked| asked.2).map(|asked| Experiment::new(asked.0, asked.1)));
        if self.is_compute {
            self.look_into(Stage::Compute..=Stage::Compute);
        }
    }

    pub fn ask_try(&mut self, spliced: Spliced) {
        self.tried = Some(spliced);
        let gauges =
            [Gauge::ProgramTime, Gauge::FrameTime].into_iter().chain((!self.is_compute).then_some(Gauge::Pixels));
        self.experiments.extend(gauges.map(|gauge| Experiment::new(Question::Try, gauge)));
    }

    pub fn effect(&self, question: Question, gauge: Gauge) -> Option<Effect> {
        self.experiments.iter().find(|found| (found.question, found.gauge) == (question, gauge))?.effect()
    }

    /// The error says why the experiment is skipped.
    pub fn change(&self, question: Question, gauge: Gauge) -> Result<Change, String> {
        let code = &self.code;
        let kept = if code.stores_to_buffers() {
            Err("it stores to buffers, which the game may keep")
        } else {
            self.targets.clone().map(drop)
        };
        let one =
            |shader: Option<usize>, text: String| code.with(|index, _| (Some(index) == shader).then(|| text.clone()));
        let shaders = match question {
            Question::NoPixels if kept.is_err() && !code.stores_twice(false) => {
                return Ok(Change::NoPixels { redraws: true });
            }
            _ if gauge == Gauge::Pixels && code.stores_twice(true) => Err("it stores, and so cannot be drawn twice")?,
            _ if gauge != Gauge::Pixels && kept.is_err() => Err(kept.err().unwrap_or_default())?,
            Question::NoPixels => return Ok(Change::NoPixels { redraws: false }),
            Question::Without => return Ok(Change::Skip),
            Question::Flat => one(code.last(), code.parsed(code.last())?.flat()?),
            Question::FreeTextures => one(code.last(), code.parsed(code.last())?.free_textures()?.unwrap_or_default()),
            Question::Site(at) => one(Some(at.shader), code.parsed(Some(at.shader))?.without(at.site)?),
            Question::Try => code.with(|_, stage| self.tried.as_ref()?.text(stage)),
        }?;
        Ok(if gauge == Gauge::Pixels { Change::Compare(shaders) } else { Change::Shaders(shaders) })
    }

    /// Ends an experiment, and asks what follows from it.
    pub fn conclude(&mut self, index: usize, state: State) {
        self.experiments[index].state = state;
        let Experiment { question, gauge, .. } = self.experiments[index];
        // What is not known may be anything.
        let change = self.experiments[index].effect().map(|effect| effect.change);
        let may_save = change.is_none_or(|change| -change.value >= WORTH_A_LOOK && !change.is_noise());
        match (question, gauge) {
            _ if self.targets.is_err() || self.code.stores_to_buffers() => {}
            (Question::NoPixels, _) if change.is_some_and(|change| 100.0 + change.value >= WORTH_A_LOOK) => {
                self.look_into(Stage::Vertex..=Stage::Mesh);
            }
            (Question::Flat, _) if may_save => self.look_into(Stage::Fragment..=Stage::Fragment),
            (Question::Site(at), Gauge::ProgramTime) if may_save => {
                // A site with a known cost is the better lead, so what is inside it comes next.
                let position = if change.is_some() { index + 1 } else { self.experiments.len() };
                self.add_sites(at.shader, Some(at.site), position);
            }
            _ => {}
        }
        let is_last = self.experiments.iter().all(|other| !other.is_open() || other.round() == Round::Proof);
        if is_last && self.experiments[index].round() != Round::Proof {
            self.ask_for_proof();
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
        let new: Vec<_> = new.map(|question| Experiment::new(question, Gauge::ProgramTime)).collect();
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
        let hotspot = |experiment: &Experiment| match (experiment.question, experiment.gauge) {
            (Question::Site(at), Gauge::ProgramTime) => {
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

    /// Its top hotspot, and the nanoseconds that that saves in a frame.
    pub fn best_saving(&self) -> Option<(SiteIndex, f64)> {
        self.hotspots().first().map(|(at, effect)| (*at, -effect.base * effect.change.value / 100.0))
    }

    /// What the frame would gain from its top hotspot is measured too, as it need not follow from the program's time.
    pub fn ask_for_proof(&mut self) {
        let is_asked =
            self.experiments.iter().any(|known| known.round() == Round::Proof && known.question != Question::Try);
        if let Some((at, nanos)) = self.best_saving().filter(|_| !is_asked)
            && let Some(whole) = self.effect(Question::Without, Gauge::FrameTime)
            && (100.0 * nanos / whole.base).min(-whole.change.low) >= WORTH_A_PROOF
        {
            self.experiments.push(Experiment::new(Question::Site(at), Gauge::FrameTime));
        }
    }
}
