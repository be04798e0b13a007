//! What a frame wants of each program's calls.

use xxhash_rust::xxh3::Xxh3Default;

use crate::core::program::Program;
use crate::core::submit::frames::aside::Orders;
use crate::sink::Sink;
use crate::wire::experiments::{Change, Code, Refusal, Shaders, Step, Trial, TrialKey};
use crate::wire::observations::Watched;
use crate::wire::{ProgramKey, Role, Stage};

/// What an extra call runs.
#[derive(Clone, Copy)]
pub enum Version<'a> {
    Own,
    NoPixels,
    /// With their [`hash`].
    Shaders(&'a Shaders, u64),
}

#[derive(Clone, Copy)]
pub enum Aim<'a> {
    /// There is no extra call.
    Nothing,
    /// Nor is there here, but the frame has all the other work that extra draws bring with them.
    Omit,
    Watch(&'a [Watched]),
    Run(Version<'a>),
    Compare(Version<'a>),
    Picture,
}

#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub program: ProgramKey,
    pub trial: Option<TrialKey>,
    pub aim: Aim<'a>,
    pub times_own: bool,
    pub times_extra: bool,
    /// Whether its invocations may be counted on a GPU, where that disturbs its time.
    pub counts: bool,
    /// Whether the launcher has found that its shaders store, or has not looked.
    pub stores: Option<bool>,
}

/// Why a task was not done in full.
#[derive(Clone)]
pub enum Failure {
    Building,
    Refused(Refusal),
}

impl From<&str> for Failure {
    fn from(reason: &str) -> Self {
        Self::Refused(reason.into())
    }
}

pub fn hash(shaders: &Shaders) -> u64 {
    let mut hasher = Xxh3Default::new();
    for (stage, words) in spirv(shaders) {
        hasher.update(&[stage as u8]);
        // SAFETY: words are also bytes.
        hasher.update(unsafe { words.align_to().1 });
    }
    hasher.digest()
}

pub fn spirv(shaders: &Shaders) -> impl Iterator<Item = (Stage, &[u32])> {
    shaders
        .iter()
        .filter_map(|(stage, code)| if let Code::Spirv(words) = code { Some((*stage, &**words)) } else { None })
}

/// All that a trial may run.
pub fn shaders_of(trial: &Trial) -> Vec<&Shaders> {
    match &trial.change {
        Change::Shaders { original, variant } => vec![original, variant],
        Change::Compare(shaders) | Change::RepeatWith(shaders) => vec![shaders],
        Change::Repeat | Change::NoPixels | Change::Watch(_) => Vec::new(),
    }
}

impl<'a> Task<'a> {
    /// For work that has these programs.
    pub fn all(orders: &'a Orders, programs: &[Program], sink: &Sink) -> Vec<Self> {
        let plain = |program, aim, is_timed| Self {
            program,
            trial: None,
            aim,
            times_own: is_timed,
            times_extra: is_timed,
            counts: false,
            stores: None,
        };
        let drawn = programs.iter().filter(|program| program.stages.vertex_side().is_some()).map(|program| program.key);
        match (orders.role, &orders.turn) {
            (Role::Probe, _) => drawn.map(|key| plain(key, Aim::Run(Version::NoPixels), true)).collect(),
            (Role::Picture, _) => {
                drawn.filter(|key| orders.pictures.contains(key)).map(|key| plain(key, Aim::Picture, false)).collect()
            }
            (Role::Variant, Some(turn)) => {
                let task = |step: &Step| {
                    let trial = turn.trial(step.trial)?;
                    let key =
                        sink.key_of(trial.program).filter(|&key| programs.iter().any(|program| program.key == key))?;
                    Some(Self::of_trial(key, trial, step))
                };
                turn.steps.iter().filter_map(task).collect()
            }
            _ => Vec::new(),
        }
    }

    fn of_trial(program: ProgramKey, trial: &'a Trial, step: &Step) -> Self {
        let with = |shaders| Version::Shaders(shaders, hash(shaders));
        let aim = match &trial.change {
            Change::Compare(shaders) => Aim::Compare(with(shaders)),
            Change::Watch(values) => Aim::Watch(values),
            Change::Shaders { original, variant } => Aim::Run(with(if step.is_changed { variant } else { original })),
            _ if !step.is_changed && trial.is_timed => Aim::Nothing,
            _ if !step.is_changed => Aim::Omit,
            Change::Repeat => Aim::Run(Version::Own),
            Change::RepeatWith(shaders) => Aim::Run(with(shaders)),
            Change::NoPixels => Aim::Run(Version::NoPixels),
        };
        let times_own = trial.is_timed && matches!(aim, Aim::Nothing | Aim::Run(Version::NoPixels));
        let times_extra = trial.is_timed && matches!(aim, Aim::Run(_));
        Self {
            program,
            trial: Some(trial.key),
            aim,
            times_own,
            times_extra,
            counts: step.pair == 0,
            stores: Some(trial.stores),
        }
    }
}
