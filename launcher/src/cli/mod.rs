//! The command line.

mod manual;
mod report;
mod run;

use std::ffi::OsString;

use clap::{CommandFactory, Parser};

use crate::device::scene::Scene;
use crate::device::{compiled, counters, doctor};
use crate::ui::error::{OWN_FAILURE, Result};
use crate::ui::text::print;
use crate::{experiment, gate};

/// A GPU profiler: time per shader program, for an unmodified game
#[derive(Parser)]
#[command(
    name = "fips",
    version,
    override_usage = "fips [run] [OPTIONS] [--] PROGRAM [ARGS...]\n       fips <COMMAND>",
    after_help = "`fips run --help` lists the options of a run. To see fips at work, try `fips demo`.",
    disable_help_subcommand = true
)]
pub enum Cli {
    /// Profile a program; the default command
    #[command(override_usage = "fips [run] [OPTIONS] [--] PROGRAM [ARGS...]")]
    Run(Box<run::Args>),
    /// Show a saved run, or make its report again
    Report(report::Args),
    /// Find why the slowest shaders are slow, by experiments on the running game
    Explain {
        #[command(flatten)]
        choice: experiment::ChoiceOptions,
        /// Keep the game running, and try each file under --source as it is saved
        #[arg(long, requires = "source", conflicts_with_all = ["top", "program", "tries"])]
        watch: bool,
        #[command(flatten)]
        run: Box<run::Args>,
    },
    /// Find faster versions of the slowest shaders, prove them in the running game, and write patches
    Optimize {
        #[command(flatten)]
        choice: experiment::ChoiceOptions,
        /// Try only fixes that are right for every input
        #[arg(long)]
        exact: bool,
        #[command(flatten)]
        run: Box<run::Args>,
    },
    /// Compile a saved run's shaders for a GPU: registers, spills and occupancy
    Shaders(compiled::Args),
    /// Fail when a shader got slower between two saved runs
    Compare(gate::Args),
    /// Profile two commands in alternation until the verdict is clear
    Regress(Box<gate::RegressArgs>),
    /// Follow each shader through many saved runs, and fail when one has crept up
    History(Box<gate::HistoryArgs>),
    /// Print a budget file that a saved run keeps to
    Budget(gate::BudgetArgs),
    /// List this GPU's hardware counters
    Counters(counters::Args),
    /// Say what can be measured here, and how accurately
    Doctor(doctor::Args),
    /// Profile a built-in scene; needs no display
    Demo(Box<run::RunOptions>),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
    #[command(hide = true, subcommand)]
    InternalScene(Scene),
    #[command(hide = true)]
    InternalCompile,
}

impl Cli {
    /// For help and for a bad option, prints the message and returns the exit status.
    pub fn from_arguments(mut arguments: Vec<OsString>) -> std::result::Result<Self, u8> {
        let first = arguments.get(1).map(|word| word.to_string_lossy().into_owned());
        let is_own = |word: &str| {
            ["-h", "--help", "-V", "--version"].contains(&word) || Self::command().find_subcommand(word).is_some()
        };
        if first.as_deref().is_some_and(|word| !is_own(word)) {
            arguments.insert(1, "run".into());
        }
        Self::try_parse_from(arguments).map_err(|error| {
            let _ = error.print();
            match first.as_deref() {
                _ if !error.use_stderr() => 0,
                Some("compare" | "explain" | "optimize" | "regress" | "history" | "budget") => 2,
                _ => OWN_FAILURE,
            }
        })
    }

    /// Returns the exit status.
    pub fn execute(self) -> Result<u8> {
        match self {
            Self::Run(args) => Ok(args.run(None)?.status),
            Self::Report(args) => args.run(),
            Self::Explain { watch: true, run, .. } => {
                let options = &run.options.record;
                experiment::watch::run(&options.naming.source, options.quiet, |study| run.run(Some(study)))
            }
            Self::Explain { choice, run, .. } => {
                experiment::run(choice, &run.options.record.naming.source, run.options.record.quiet, |study| {
                    run.run(Some(study))
                })
            }
            Self::Optimize { choice, exact, run } => {
                let options = &run.options.record;
                experiment::optimize((choice, exact), &options.naming.source, options.quiet, |study| {
                    run.run(Some(study))
                })
            }
            Self::Shaders(args) => compiled::run(&args),
            Self::Compare(args) => gate::run(args),
            Self::Regress(args) => gate::regress(*args),
            Self::History(args) => gate::history(&args),
            Self::Budget(args) => gate::budget(&args),
            Self::Counters(args) => counters::run(&args),
            Self::Doctor(args) => doctor::run(&args),
            Self::Demo(options) => Ok(options.demo()?.status),
            Self::Completions { shell } => {
                print(&manual::completions(shell, Self::command()));
                Ok(0)
            }
            Self::Man => {
                print(&manual::man_page(Self::command()));
                Ok(0)
            }
            Self::InternalScene(scene) => scene.draw(),
            Self::InternalCompile => compiled::serve(),
        }
    }
}
