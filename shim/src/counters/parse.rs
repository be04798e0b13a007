//! Reads a file of rules. `docs/stages.md` gives the format.

use super::glob::{glob, number};
use crate::wire::{Measure, Stage};

/// With the limit on terms, it bounds what filling in units can make of a file.
const LINE_BYTES: usize = 256;
const MAX_TERMS: usize = 8;
const MEASURES: [Measure; 3] = [Measure::Active, Measure::Stall, Measure::Busy];

/// The rules for one kind of GPU.
#[derive(Debug, Default, PartialEq)]
pub struct Family {
    pub name: String,
    renderers: Vec<String>,
    /// The groups in which to look for a counter that names none.
    pub(super) group: Option<String>,
    /// What percentages are of.
    pub(super) clock: Option<String>,
    /// A sample is void if this counter is above this value.
    limit: Option<(String, f64)>,
    /// Other values, each for the renderers that match its patterns.
    chip_limits: Vec<(f64, Vec<String>)>,
    pub(super) rules: Vec<Rule>,
}

#[derive(Debug, PartialEq)]
pub(super) struct Rule {
    pub stage: Stage,
    /// It applies only to programs that have this stage too.
    pub condition: Option<Stage>,
    /// Each measure is the sum of one formula for each unit of hardware that the stage runs on.
    pub measures: Vec<(Measure, Vec<Formula>)>,
}

/// Signs and counters.
pub(super) type Formula = Vec<(f64, String)>;

#[derive(Debug, PartialEq)]
pub struct ParseError {
    /// From 1.
    pub line: usize,
    pub problem: String,
}

fn has_word(renderer: &str, patterns: &[String]) -> bool {
    let mut words = renderer.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.any(|word| patterns.iter().any(|pattern| glob(pattern, word)))
}

impl Family {
    pub(super) fn is_for(&self, renderer: &str) -> bool {
        self.renderers.is_empty() || has_word(renderer, &self.renderers)
    }

    pub(super) fn limit_on(&self, renderer: &str) -> Option<(&str, f64)> {
        let (counter, most) = self.limit.as_ref()?;
        let own = self.chip_limits.iter().find(|(_, patterns)| has_word(renderer, patterns));
        Some((counter, own.map_or(*most, |own| own.0)))
    }

    fn check(&self) -> Result<(), String> {
        let has = |stage| self.rules.iter().any(|rule| rule.stage == stage && rule.condition.is_none());
        if has(Stage::Fragment) && (has(Stage::Vertex) || has(Stage::PreRaster)) {
            return Ok(());
        }
        Err(format!("family \"{}\" needs a line for fragment, and one for vertex or pre_raster", self.name))
    }
}

pub fn parse(text: &str) -> Result<Vec<Family>, ParseError> {
    let mut families: Vec<(usize, Family)> = Vec::new();
    let mut formulas = Vec::new();
    let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
    for (line, text) in (1..).zip(lines) {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let (word, rest) = text.split_once(' ').unwrap_or((&text, ""));
        let result = match families.last_mut() {
            _ if word.is_empty() || word.starts_with('#') => Ok(()),
            _ if text.len() > LINE_BYTES => Err(format!("the line is longer than {LINE_BYTES} bytes")),
            _ if word == "family" => given(rest, "a name").map(|name| {
                formulas.clear();
                families.push((line, Family { name, ..Family::default() }));
            }),
            None => Err("the first rule must be \"family NAME\"".to_owned()),
            Some((_, family)) => match word {
                "renderer" => given(rest, "a word").map(|_| family.renderers.extend(rest.split(' ').map(Into::into))),
                "group" => given(rest, "a group").map(|group| family.group = Some(group)),
                "clock" => counter(rest).map(|clock| family.clock = Some(clock)),
                "limit" => limit(rest).map(|limit| family.limit = Some(limit)),
                "chip-limit" => chip_limit(rest, family),
                _ => equation(&text, family, &mut formulas),
            },
        };
        result.map_err(|problem| ParseError { line, problem })?;
    }
    let checked = |(line, family): (usize, Family)| match family.check() {
        Ok(()) => Ok(family),
        Err(problem) => Err(ParseError { line, problem }),
    };
    families.into_iter().map(checked).collect()
}

fn given(text: &str, what: &str) -> Result<String, String> {
    if text.is_empty() { Err(format!("{what} is missing")) } else { Ok(text.to_owned()) }
}

fn counter(text: &str) -> Result<String, String> {
    match text.split_once('/').map_or((false, text), |(_, name)| (true, name)) {
        (has_group, name) if name.starts_with('#') && !(has_group && number(name).is_some()) => {
            Err(format!("\"{text}\" is not GROUP/#NUMBER"))
        }
        (_, name) => given(name, "a counter").map(|_| text.to_owned()),
    }
}

fn limit(text: &str) -> Result<(String, f64), String> {
    let (most, name) = text.split_once(' ').unwrap_or((text, ""));
    let most = whole_number(most)?;
    Ok((counter(name)?, most))
}

fn chip_limit(text: &str, family: &mut Family) -> Result<(), String> {
    let (most, words) = text.split_once(' ').unwrap_or((text, ""));
    family.limit.as_ref().ok_or("a \"limit\" line must come first")?;
    family.chip_limits.push((whole_number(most)?, given(words, "a word")?.split(' ').map(Into::into).collect()));
    Ok(())
}

fn whole_number(text: &str) -> Result<f64, String> {
    text.parse::<u64>().map(|number| number as f64).map_err(|_| format!("\"{text}\" is not a whole number"))
}

fn stage(word: &str) -> Result<Stage, String> {
    Stage::ALL.iter().copied().find(|stage| stage.name() == word).ok_or_else(|| {
        let stages: Vec<_> = Stage::ALL.iter().map(|stage| stage.name()).collect();
        format!("\"{word}\" is not a keyword, a measure (active, stall, busy) or a stage ({})", stages.join(", "))
    })
}

/// `A + B - C`. A sign stands alone, since names hold hyphens.
fn sum(text: &str) -> Result<Formula, String> {
    let mut terms = vec![(1.0, String::new())];
    for word in text.split_whitespace() {
        match (word, terms.last_mut()) {
            ("+", _) => terms.push((1.0, String::new())),
            ("-", _) => terms.push((-1.0, String::new())),
            (_, Some((_, name))) => name.extend([word, " "]),
            (_, None) => {}
        }
    }
    if terms.len() > MAX_TERMS {
        return Err(format!("a sum can have at most {MAX_TERMS} terms"));
    }
    terms.into_iter().map(|(sign, name)| Ok((sign, counter(name.trim_end())?))).collect()
}

/// `MEASURE = SUM` sets a formula for the lines below it. `STAGE [if STAGE] = UNITS` puts each unit for its `$`.
fn equation(text: &str, family: &mut Family, formulas: &mut Vec<(Measure, Formula)>) -> Result<(), String> {
    let (left, right) = text.split_once('=').unwrap_or((text, ""));
    let words: Vec<&str> = left.split_whitespace().collect();
    let first = words.first().copied().unwrap_or_default();
    let measure = MEASURES.into_iter().find(|measure| measure.name() == first);
    let (stage, condition) = match (measure, &words[..]) {
        (Some(measure), [_]) if text.contains('=') => return set_formula(formulas, measure, sum(right)?),
        (Some(_), _) => return Err(format!("expected \"{first} = COUNTER + COUNTER - ...\"")),
        (None, [_]) if text.contains('=') => (stage(first)?, None),
        (None, [_, "if", other]) if text.contains('=') => (stage(first)?, Some(stage(other)?)),
        (None, _) => return Err(format!("expected \"{} [if STAGE] = UNIT + ...\"", stage(first)?.name())),
    };
    if !matches!(formulas[..], [(Measure::Busy, _)] | [_, _]) {
        return Err("formulas for active and stall, or one for busy, must come first".to_owned());
    }
    let units = sum(right)?;
    if units.iter().any(|&(sign, _)| sign < 0.0) {
        return Err("units can only be added".to_owned());
    }
    let for_each_unit = |(measure, formula): &(Measure, Formula)| {
        let fill = |unit: &str| formula.iter().map(|(sign, name)| (*sign, name.replace('$', unit))).collect();
        (*measure, units.iter().map(|(_, unit)| fill(unit)).collect())
    };
    family.rules.push(Rule { stage, condition, measures: formulas.iter().map(for_each_unit).collect() });
    Ok(())
}

fn set_formula(formulas: &mut Vec<(Measure, Formula)>, measure: Measure, formula: Formula) -> Result<(), String> {
    formulas.retain(|known| known.0 != measure);
    formulas.push((measure, formula));
    if formulas.len() > 1 && formulas.iter().any(|known| known.0 == Measure::Busy) {
        return Err("a family gives either active and stall, or busy".to_owned());
    }
    Ok(())
}
