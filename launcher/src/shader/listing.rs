//! A shader as it is shown: its live lines, with the rest folded away.

use fips_shim::wire::Language;

use super::describe::ShaderFile;
use super::driver::Driver;
use super::hints::{LineRun, stretches};
use super::live::{Live, State, preprocess};
use super::outline::Outline;
use super::spirv::Reading;
use super::text::{Line, lines};

/// A shader with folds and more lines than this is shown without its empty ones, and without long comments.
const LONG: usize = 200;
const LONG_COMMENT: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Show {
    Line,
    Fold,
    /// An empty line that is left out.
    Nothing,
}

pub struct Listing {
    pub lines: Vec<(String, Show)>,
    /// What the reader should know about the folding.
    pub note: Option<String>,
    /// From its `#line` directives, or for SPIR-V the files that it carries.
    pub stretches: Vec<LineRun>,
}

impl Listing {
    pub fn of(file: &ShaderFile, driver: Driver, reading: Reading) -> Option<Self> {
        if let Some(module) = file.spirv.as_ref().filter(|_| file.text.is_none()) {
            let (text, note) = module.read(reading);
            let lines = text.lines().map(|line| (line.to_owned(), Show::Line)).collect();
            return Some(Self { lines, note: Some(note), stretches: Vec::new() });
        }
        let lines = lines(file.text.as_deref()?);
        let live = file.is(Language::Glsl).then(|| preprocess(&lines, driver)).transpose();
        let note = match &live {
            Err(cause) => Some(format!("This is the raw text, as fips cannot preprocess it: {cause}.")),
            Ok(Some(live)) if live.states.contains(&State::Unsure) => {
                let names = Vec::from_iter(live.unknown.iter().map(|name| &**name)).join(", ");
                Some(format!("The report does not say whether the driver defines {names}, so both cases are shown."))
            }
            Ok(_) => None,
        };
        let live = live.ok().flatten();
        let shows = live.as_ref().map_or_else(|| vec![Show::Line; lines.len()], |live| fold(&lines, live));
        let is_live = |index: usize| live.as_ref().is_none_or(|live| live.states[index] != State::Dead);
        let carried = file.spirv.as_ref().map(|module| module.sources().joined().1).filter(|runs| !runs.is_empty());
        Some(Self {
            stretches: carried.unwrap_or_else(|| stretches(&lines, is_live)),
            lines: lines.iter().map(|line| line.raw.to_owned()).zip(shows).collect(),
            note,
        })
    }
}

fn fold(lines: &[Line], live: &Live) -> Vec<Show> {
    let mut shows: Vec<_> =
        live.states.iter().map(|&state| if state == State::Dead { Show::Fold } else { Show::Line }).collect();
    if !live.states.contains(&State::Unsure) {
        for range in Outline::of(lines, live).uncalled() {
            let is_comment = |line: &&Line| line.code.trim().is_empty() && line.raw.trim_start().starts_with("//");
            let first = range.start - lines[..range.start].iter().rev().take_while(is_comment).count();
            // A macro that is defined inside a function outlives it.
            (first..range.end)
                .filter(|&index| lines[index].directive().is_none())
                .for_each(|index| shows[index] = Show::Fold);
        }
    }
    let is_long = lines.len() > LONG && shows.contains(&Show::Fold);
    let (is_comment, mut first) = (|line: &Line| line.code.trim().is_empty(), 0);
    for run in lines.chunk_by(|a, b| is_comment(a) && is_comment(b)).filter(|_| is_long) {
        if run.iter().filter(|line| !line.raw.trim().is_empty()).count() >= LONG_COMMENT {
            shows[first..first + run.len()].fill(Show::Fold);
        }
        first += run.len();
    }
    for (index, _) in lines.iter().enumerate().filter(|(_, line)| line.raw.trim().is_empty()) {
        if is_long || index > 0 && shows[index - 1] != Show::Line {
            shows[index] = Show::Nothing;
        }
    }
    shows
}
