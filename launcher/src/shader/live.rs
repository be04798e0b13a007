//! Finds which lines of a GLSL shader the driver compiled.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use glsl_lang_pp::exts::EMPTY_REGISTRY;
use glsl_lang_pp::processor::event::Event;
use glsl_lang_pp::processor::nodes::{Define, DefineObject};
use glsl_lang_pp::processor::{ProcessorStateBuilder, str::process};

use super::conditions::{Directive, directives};
use super::driver::{Driver, Macros};
use super::text::Line;

/// Each macro that the driver may or may not define doubles the trials.
const MAX_TRIALS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Live,
    /// It rests on one of [`Live::unknown`].
    Unsure,
    /// Switched off, or a conditional whose outcome is known.
    Dead,
}

pub struct Live {
    /// One for each line.
    pub states: Vec<State>,
    /// The macros that decided something.
    pub tested: BTreeSet<String>,
    /// Those of them that the driver may or may not define.
    pub unknown: BTreeSet<String>,
}

/// The error says why the text cannot be preprocessed.
pub fn preprocess(lines: &[Line], driver: Driver) -> Result<Live, String> {
    let (directives, macros) = (directives(lines), Macros::new(lines, driver));
    let (mut tested, mut unknown) = (BTreeSet::new(), BTreeSet::new());
    let (mut guesses, mut outcomes) = (vec![BTreeMap::new()], Vec::new());
    while let Some(guess) = guesses.pop() {
        if outcomes.len() + guesses.len() >= MAX_TRIALS {
            return Err("it tests too many extensions that the driver may or may not have".into());
        }
        let defines = |name: &str| guess.get(name).copied().or_else(|| macros.defines(name));
        let Trial { after, fault } = Trial::run(&directives, &macros.version_line(), &defines);
        let mut reached = Vec::new();
        let ending = follow(&directives, &after, &mut reached);
        let open = reached.iter().find(|name| defines(name).is_none());
        if let Some(&name) = open {
            unknown.insert(name.to_owned());
            guesses.extend([false, true].map(|is_so| guess.clone().into_iter().chain([(name, is_so)]).collect()));
            continue;
        }
        fault.map_or(ending, Err).map_err(|(line, cause)| format!("at line {}, {cause}", line + 1))?;
        tested.extend(reached.into_iter().map(str::to_owned));
        outcomes.push(after);
    }

    let (mut states, mut state) = (Vec::with_capacity(lines.len()), State::Live);
    for (index, directive) in directives.iter().enumerate().filter(|(_, directive)| directive.is_conditional()) {
        states.resize(directive.lines.start, state);
        let next = match outcomes.iter().filter(|after| after[index]).count() {
            0 => State::Dead,
            live if live == outcomes.len() => State::Live,
            _ => State::Unsure,
        };
        states.resize(
            directive.lines.end,
            if [state, next].contains(&State::Unsure) { State::Unsure } else { State::Dead },
        );
        state = next;
    }
    states.resize(lines.len(), state);
    Ok(Live { states, tested, unknown })
}

/// A line's index, and what is wrong there.
type Fault = (usize, String);

/// Lists the macros of the conditions that were worked out, in order.
fn follow<'a>(directives: &'a [Directive], after: &[bool], reached: &mut Vec<&'a str>) -> Result<(), Fault> {
    // For each open `#if`: its line, and whether it is still looking for an arm to take.
    let (mut open, mut is_live) = (Vec::<(usize, bool)>::new(), true);
    for (directive, &after) in directives.iter().zip(after) {
        let line = directive.lines.start;
        let is_reached = match &*directive.name {
            "if" | "ifdef" | "ifndef" => {
                open.push((line, is_live && !after));
                is_live
            }
            "elif" => {
                open.last_mut().is_some_and(|(_, is_looking)| std::mem::replace(is_looking, *is_looking && !after))
            }
            "endif" => open.pop().is_none(),
            _ => is_live,
        };
        if is_reached {
            reached
                .extend(directive.macros.as_ref().map_err(|&cause| (line, cause.into()))?.iter().map(|name| &**name));
        }
        is_live = after;
    }
    open.pop().map_or(Ok(()), |(line, _)| Err((line, "an #if has no #endif".into())))
}

struct Trial {
    /// For each directive, whether the text after it is compiled.
    after: Vec<bool>,
    fault: Option<Fault>,
}

impl Trial {
    fn run(directives: &[Directive], version: &str, defines: &dyn Fn(&str) -> Option<bool>) -> Self {
        // A number after each directive shows whether the preprocessor lets text through there.
        let mut text = version.to_owned();
        for (index, Directive { name, rest, macros, .. }) in directives.iter().enumerate() {
            let _ = match &**name {
                "include" => writeln!(text, "{index}"),
                // Drivers accept words after these, and the preprocessor does not.
                "else" | "endif" => writeln!(text, "#{name}\n{index}"),
                _ => writeln!(text, "#{name} {}\n{index}", if macros.is_ok() { rest } else { "0" }),
            };
        }
        let tested: BTreeSet<_> = directives.iter().flat_map(|directive| directive.macros.iter().flatten()).collect();
        let defined = tested.into_iter().filter(|name| defines(name) == Some(true));
        let state = defined.fold(ProcessorStateBuilder::new(&EMPTY_REGISTRY).core_profile(false), |state, name| {
            state.definition(Define::object(name.into(), DefineObject::one(), true))
        });
        let mut trial = Self { after: Vec::new(), fault: None };
        let events = std::panic::AssertUnwindSafe(|| {
            for event in process(&text, state.finish()).flatten() {
                match event {
                    Event::Token { token, masked } if token.text().parse() == Ok(trial.after.len()) => {
                        trial.after.push(!masked);
                    }
                    Event::Error { error, masked: false } => trial.fail(directives, error.inner()),
                    Event::Directive { directive, masked: false } => {
                        directive.errors().iter().for_each(|error| trial.fail(directives, error.inner()));
                    }
                    _ => {}
                }
            }
        });
        // A fault in the preprocessor must not cost a run its report.
        if std::panic::catch_unwind(events).is_err() || trial.after.len() < directives.len() {
            trial.fail(directives, &"the preprocessor cannot read the directive");
        }
        trial
    }

    fn fail(&mut self, directives: &[Directive], cause: &dyn std::fmt::Display) {
        let line = directives.get(self.after.len()).map_or(0, |directive| directive.lines.start);
        self.fault.get_or_insert_with(|| (line, crate::ui::text::fit(&cause.to_string(), 100)));
    }
}
