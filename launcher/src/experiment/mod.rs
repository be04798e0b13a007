//! `fips explain` and `fips optimize`: experiments on the running game. Nothing here knows a graphics API.
#![forbid(unsafe_code)]

mod choice;
mod code;
mod findings;
mod gain;
mod investigation;
mod lab;
mod likeness;
mod optimize;
mod pairs;
mod stores;
mod subject;
mod tried;
mod tries;
pub mod watch;

use std::path::{Path, PathBuf};

use crate::record::{Outcome, Study};
use crate::ui::error::{Error, Result};
use crate::ui::text::{notice, printable};
pub use choice::ChoiceOptions;
use choice::Refused;
use findings::is_explained;
use investigation::Investigation;
use optimize::Optimizer;
use tried::Fault;

/// The exit status when the question cannot be answered.
pub const NO_ANSWER: u8 = 2;
/// How many programs each takes. Small gains add up, and a search has five times as long.
const EXPLAINED: usize = 5;
const OPTIMIZED: usize = 10;

/// `profile` runs the game, and prints its summary.
pub fn run(
    choice: ChoiceOptions,
    sources: &[PathBuf],
    is_quiet: bool,
    profile: impl FnOnce(&mut (dyn Study + Send)) -> Result<Outcome>,
) -> Result<u8> {
    let mut investigation = begin(choice, EXPLAINED, sources, is_quiet)?;
    let outcome = profile(&mut investigation)?;
    conclude(investigation, &outcome)
}

/// As [`run`], for `fips optimize`.
pub fn optimize(
    (choice, is_exact_only): (ChoiceOptions, bool),
    sources: &[PathBuf],
    is_quiet: bool,
    profile: impl FnOnce(&mut (dyn Study + Send)) -> Result<Outcome>,
) -> Result<u8> {
    let mut optimizer = Optimizer::new(begin(choice, OPTIMIZED, sources, is_quiet)?, sources, is_exact_only);
    let outcome = profile(&mut optimizer)?;
    conclude(optimizer.investigation, &outcome)
}

fn begin(choice: ChoiceOptions, top: usize, sources: &[PathBuf], is_quiet: bool) -> Result<Investigation> {
    let choice = choice.load(sources, top).map_err(|error| error.with_status(NO_ANSWER))?;
    notice("fips: the game is slower while the experiments run, and is ended once they are done");
    Ok(Investigation::new(choice, is_quiet))
}

/// Returns the exit status.
fn conclude(mut investigation: Investigation, outcome: &Outcome) -> Result<u8> {
    investigation.left_out.iter().for_each(|sentence| notice(format_args!("fips: {sentence}")));
    let (subjects, rejections) =
        investigation.lab.as_ref().map_or((&[][..], &[][..]), |lab| (&lab.subjects, &lab.rejections));
    let rejected = rejections.iter().map(|(file, log)| uncompiled(file, log, "driver"));
    let mut faults = Vec::from_iter(
        investigation.refused.iter().map(|refused| refusal(refused, outcome.folder.path())).chain(rejected),
    );
    if let Some(last) = faults.pop() {
        faults.iter().for_each(|fault| notice(format_args!("fips: {}", printable(&fault.cause))));
        return Err(last.with_status(NO_ANSWER));
    }
    let open = investigation.unanswered(&outcome.report);
    let is_explained = subjects.iter().any(|subject| is_explained(subject, &outcome.report));
    let has_answer = open.is_empty() && (is_explained || outcome.report.optimized.has_answer(|_| true));
    let missing = match investigation.awaited(&outcome.report) {
        _ if has_answer => None,
        Some(name) => {
            Some(Error::new(format!("no program \"{name}\" was drawn"), "give an id or a label from the table above"))
        }
        None if investigation.lab.is_some() => {
            let about = if open.is_empty() { "any program".to_owned() } else { open.join(", nor about ") };
            let cause = format!("the experiments gave no answer about {about}");
            Some(Error::new(cause, "each is listed as skipped, with the reason"))
        }
        None => Some(Error::new(
            "the run ended before any experiment could begin",
            "let the game play for longer: fips first watches it for up to 5 seconds",
        )),
    };
    match investigation.failure.take().or(missing) {
        // The game's own failure comes first.
        Some(error) => Err(error.with_status(if outcome.status == 0 { NO_ANSWER } else { outcome.status })),
        None => Ok(outcome.status),
    }
}

/// Prints the log.
fn uncompiled(file: &str, log: &str, compiler: &str) -> Error {
    log.lines().filter(|line| !line.trim().is_empty()).for_each(|line| notice(printable(line)));
    Error::new(format!("{file} does not compile"), format!("the {compiler}'s message is above; fix it and try again"))
}

fn refusal(Refused { file, label, is_vulkan, fault }: &Refused, folder: &Path) -> Error {
    let copies = folder.join("shaders");
    let (cause, hint) = match fault {
        Fault::Uncompiled(log) => return uncompiled(file, log, "compiler"),
        Fault::Missing(program, source) => (format!("{program} is not installed"), format!("install {source}")),
        Fault::Unfit(cause) if *is_vulkan => {
            let hint = "keep to the inputs, outputs and bindings of the game's own module, which is in";
            (cause.clone(), format!("{hint} {}", copies.display()))
        }
        Fault::Unfit(cause) => {
            (cause.clone(), format!("a copy of its file in {} can always be edited and tried", copies.display()))
        }
    };
    Error::new(format!("cannot try {file} in \"{label}\": {cause}"), hint)
}
