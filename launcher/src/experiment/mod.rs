//! `fips explain`: experiments on the running game. Nothing here knows a graphics API.
#![forbid(unsafe_code)]

mod choice;
mod code;
mod findings;
mod gain;
mod investigation;
mod lab;
mod pairs;
mod stores;
mod subject;

use crate::record::{Outcome, Study};
use crate::ui::error::{Error, Result};
use crate::ui::text::{notice, printable};
pub use choice::ChoiceOptions;
use findings::is_explained;
use investigation::Investigation;

/// The exit status when the question cannot be answered.
pub const NO_ANSWER: u8 = 2;

/// `profile` runs the game, and prints its summary.
pub fn run(
    choice: ChoiceOptions,
    is_quiet: bool,
    profile: impl FnOnce(&mut (dyn Study + Send)) -> Result<Outcome>,
) -> Result<u8> {
    let unanswered = |error: Error| error.with_status(NO_ANSWER);
    let mut investigation = Investigation::new(choice.load().map_err(unanswered)?, is_quiet);
    notice("fips: the game is slower while the experiments run, and is ended once they are done");
    let outcome = profile(&mut investigation)?;

    investigation.left_out.iter().for_each(|sentence| notice(format_args!("fips: {sentence}")));
    let (subjects, rejections) =
        investigation.lab.as_ref().map_or((&[][..], &[][..]), |lab| (&lab.subjects, &lab.rejections));
    if !rejections.is_empty() {
        rejections.iter().flat_map(|(_, log)| log.lines()).for_each(|line| notice(printable(line)));
        let files = Vec::from_iter(rejections.iter().map(|(file, _)| &**file)).join(" and ");
        let cause = format!("{files} {} not compile", if rejections.len() == 1 { "does" } else { "do" });
        return Err(unanswered(Error::new(cause, "the driver's message is above; fix it and try again")));
    }
    let open = investigation.unanswered(&outcome.report);
    let has_answer = open.is_empty() && subjects.iter().any(|subject| is_explained(subject, &outcome.report));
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
            "let the game play for longer: fips first watches it for up to 12 seconds",
        )),
    };
    match investigation.failure.take().or(missing) {
        // The game's own failure comes first.
        Some(error) => Err(error.with_status(if outcome.status == 0 { NO_ANSWER } else { outcome.status })),
        None => Ok(outcome.status),
    }
}
