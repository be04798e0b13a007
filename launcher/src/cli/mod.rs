//! The command line.

mod manual;

use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use clap::{CommandFactory, Parser};

use crate::device::scene::{DEMO_FRAMES, Scene};
use crate::device::{compiled, counters, doctor};
use crate::record::{self, Job, Options};
use crate::report::folder::Folder;
use crate::report::naming::NameOptions;
use crate::report::{detail, load, stretch, summary};
use crate::ui::error::{OWN_FAILURE, Result};
use crate::ui::paint::Paint;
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
    Run {
        #[command(flatten)]
        options: Options,
        /// The program and its arguments; fips's options end here
        #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
        command: Vec<OsString>,
    },
    /// Show a saved run
    Report {
        /// The report folder
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// Show one program's figures and live code, or the variants of one file
        #[arg(long, value_name = "ID|LABEL")]
        program: Option<String>,
        /// Show all of its code, with nothing folded
        #[arg(long, requires = "program")]
        raw: bool,
        /// Show the programs and scopes of these frames alone, such as one level
        #[arg(long, value_name = "A-B", value_parser = stretch::parse, conflicts_with = "program")]
        frames: Option<RangeInclusive<u64>>,
        #[command(flatten)]
        naming: NameOptions,
    },
    /// Find why the slowest shaders are slow, by experiments on the running game
    Explain(Box<experiment::Args>),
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
    Demo(Options),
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
                Some("compare" | "explain" | "regress" | "history" | "budget") => 2,
                _ => OWN_FAILURE,
            }
        })
    }

    /// Returns the exit status.
    pub fn execute(self) -> Result<u8> {
        match self {
            Self::Run { options, command } => record::run(&options, Job { command, title: None, stdout: None }),
            Self::Report { folder, program, raw, frames, naming } => {
                let folder = Folder::new(folder);
                let mut report = load::load(&folder)?;
                naming.apply(&mut report, &folder)?;
                print(&match (program, frames) {
                    (_, Some(frames)) => stretch::stretch(&report, &folder, &frames)?,
                    (Some(name), _) => detail::show(&report, &folder, &name, raw)?,
                    _ => summary::summary(&report, &folder, summary::Length::Full, Paint::on(&std::io::stdout())),
                });
                Ok(0)
            }
            Self::Explain(args) => experiment::run(*args),
            Self::Shaders(args) => compiled::run(&args),
            Self::Compare(args) => gate::run(args),
            Self::Regress(args) => gate::regress(*args),
            Self::History(args) => gate::history(&args),
            Self::Budget(args) => gate::budget(&args),
            Self::Counters(args) => counters::run(&args),
            Self::Doctor(args) => doctor::run(&args),
            Self::Demo(options) => {
                let is_limited = options.frames.is_some() || options.duration.is_some();
                let frames = if is_limited { u64::MAX } else { options.skip.saturating_add(DEMO_FRAMES) };
                record::run(&options, Job::scene(Scene::Demo { frames }, "demo")?)
            }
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
