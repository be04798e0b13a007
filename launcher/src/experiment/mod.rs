//! `fips explain`: experiments on the running game. Nothing here knows a graphics API.
#![forbid(unsafe_code)]

mod choice;
mod code;
mod course;
mod effect;
mod findings;
mod gain;
mod lab;
mod pairs;
mod stores;
mod subject;

use std::ffi::OsString;

use crate::record::{Job, Options, profile_with};
use crate::ui::error::{Error, Result};
use crate::ui::text::{notice, printable};
use choice::ChoiceOptions;
use course::Course;
use findings::is_explained;

/// The exit status when the question cannot be answered.
pub const NO_ANSWER: u8 = 2;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    choice: ChoiceOptions,
    #[command(flatten)]
    options: Options,
    /// The program and its arguments; fips's options end here
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn run(Args { choice, options, command }: Args) -> Result<u8> {
    let unanswered = |error: Error| error.with_status(NO_ANSWER);
    let mut course = Course::new(choice.load().map_err(unanswered)?, options.quiet);
    notice("fips: the game is slower while the experiments run, and is ended once they are done");
    let outcome = profile_with(&options, Job { command, title: None, stdout: None }, Some(&mut course))?;
    outcome.print(&options);

    course.left_out.iter().for_each(|sentence| notice(format_args!("fips: {sentence}")));
    let (subjects, rejections) = course.lab.as_ref().map_or((&[][..], &[][..]), |lab| (&lab.subjects, &lab.rejections));
    if !rejections.is_empty() {
        rejections.iter().flat_map(|(_, log)| log.lines()).for_each(|line| notice(printable(line)));
        let files = Vec::from_iter(rejections.iter().map(|(file, _)| &**file)).join(" and ");
        let cause = format!("{files} {} not compile", if rejections.len() == 1 { "does" } else { "do" });
        return Err(unanswered(Error::new(cause, "the driver's message is above; fix it and try again")));
    }
    let open = course.unanswered(&outcome.report);
    let has_answer = open.is_empty() && subjects.iter().any(|subject| is_explained(subject, &outcome.report));
    let missing = match course.awaited(&outcome.report) {
        _ if has_answer => None,
        Some(name) => {
            Some(Error::new(format!("no program \"{name}\" was drawn"), "give an id or a label from the table above"))
        }
        None if course.lab.is_some() => {
            let about = if open.is_empty() { "any program".to_owned() } else { open.join(", nor about ") };
            let cause = format!("the experiments gave no answer about {about}");
            Some(Error::new(cause, "each is listed as skipped, with the reason"))
        }
        None => Some(Error::new(
            "the run ended before any experiment could begin",
            "let the game play for longer: fips first watches it for up to 12 seconds",
        )),
    };
    match course.failure.take().or(missing) {
        // The game's own failure comes first.
        Some(error) => Err(error.with_status(if outcome.status == 0 { NO_ANSWER } else { outcome.status })),
        None => Ok(outcome.status),
    }
}
