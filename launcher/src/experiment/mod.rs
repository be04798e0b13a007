//! `fips explain`: experiments on the running game. Nothing here knows a graphics API.
#![forbid(unsafe_code)]

mod choice;
mod code;
mod course;
mod effect;
mod findings;
mod keeping;
mod lab;
mod pairs;
mod subject;

use std::ffi::OsString;

use crate::analysis::explained::{ExperimentRow, TRY};
use crate::record::{Job, Options, profile_with};
use crate::ui::error::{Error, Result};
use crate::ui::text::{notice, printable};
use choice::ChoiceOptions;
use course::Course;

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
    notice("fips: the screen may flicker while the experiments run, and the game is ended once they are done");
    let outcome = profile_with(&options, Job { command, title: None, stdout: None }, Some(&mut course))?;
    outcome.print(&options);

    if let Some(log) = course.lab.as_ref().and_then(|lab| lab.rejection.as_ref()) {
        log.lines().for_each(|line| notice(printable(line)));
        return Err(unanswered(Error::new(
            "your file does not compile",
            "the driver's message is above; fix it and try again",
        )));
    }
    let is_answer = |row: &ExperimentRow| row.pairs > 0 && (row.experiment == TRY || !course.has_tries());
    let has_answer = outcome.report.explained.experiments.iter().any(is_answer);
    let missing = match course.awaited(&outcome.report) {
        _ if has_answer => None,
        Some(name) => {
            Some(Error::new(format!("no program \"{name}\" was drawn"), "give an id or a label from the table above"))
        }
        None if course.lab.is_some() => {
            Some(Error::new("no experiment gave a figure", "each is listed as skipped, with the reason"))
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
