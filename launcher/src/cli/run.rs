//! `fips run`, and the commands that are a run with something added.

use std::ffi::OsString;

use crate::device::counters;
use crate::device::scene::{DEMO_FRAMES, Scene, measure_machine};
use crate::live::ViewOptions;
use crate::record::{self, Job, Options, Outcome, Study};
use crate::ui::error::Result;

#[derive(clap::Args)]
pub struct RunOptions {
    #[command(flatten)]
    pub record: Options,
    #[command(flatten)]
    views: ViewOptions,
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub options: RunOptions,
    /// The program and its arguments; fips's options end here
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl RunOptions {
    /// Profiles the job and prints its summary.
    fn profile(&self, job: Job, study: Option<&mut (dyn Study + Send)>) -> Result<Outcome> {
        let options = &self.record;
        let counter_rules = counters::check(&options.counters, options.counter_rules.as_deref())?;
        let mut views = self.views.start(options.quiet)?;
        record::profile(options, Job { counter_rules, ..job }, &mut views, study)
            .inspect(|outcome| outcome.print(options))
    }

    pub fn demo(&self) -> Result<Outcome> {
        let is_limited = self.record.frames.is_some() || self.record.duration.is_some();
        let frames = if is_limited { u64::MAX } else { self.record.skip.saturating_add(DEMO_FRAMES) };
        self.profile(Scene::Demo { frames }.job("demo")?, None)
    }
}

impl Args {
    pub fn run(&self, study: Option<&mut (dyn Study + Send)>) -> Result<Outcome> {
        let job = Job { command: self.command.clone(), time_machine: Some(measure_machine), ..Job::default() };
        self.options.profile(job, study)
    }
}
