//! The options that `fips run` and `fips demo` share.

use std::path::PathBuf;
use std::time::Duration;

use clap::ValueEnum;
use fips_shim::wire::settings::{Every, Settings, StageMethod};
use fips_shim::wire::{self, Method, Nanos};

use crate::capture::Start;
use crate::report::naming::NameOptions;

#[derive(clap::Args, Clone)]
pub struct Options {
    /// The report folder [default: fips-<program>-<date>-<time>]
    #[arg(short, long, value_name = "DIR")]
    pub output: Option<PathBuf>,
    /// Replace the report in a folder that is not empty; other files stay
    #[arg(long)]
    pub force: bool,
    /// Save a fact about the run, such as commit=4f2a9c1, by which `fips history` names it; may be repeated
    #[arg(long = "tag", value_name = "KEY=VALUE", value_parser = tag)]
    pub tags: Vec<(String, String)>,
    /// Leave the first N frames out of every figure
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub skip: u64,
    /// End the program after N more frames, and exit 0
    #[arg(long, value_name = "N", value_parser = frame_count)]
    pub frames: Option<u64>,
    /// End the program after this many more seconds, and exit 0
    #[arg(long, value_name = "SECS", value_parser = seconds)]
    pub duration: Option<Nanos>,
    /// How long the program may take to end, once asked to, before it is killed
    #[arg(long, value_name = "SECS", default_value = "30", value_parser = grace)]
    pub grace: Duration,
    /// Time one frame in N, or as many as the figures need, for 2% to 5% overhead; all calls are counted
    #[arg(long, value_name = "auto|N", default_value = "auto", value_parser = every)]
    pub every: Every,
    /// What ends a frame; auto takes a round of presents, or else the call that repeats
    #[arg(long, value_enum, value_name = "CALL", default_value_t = FrameEnd::Auto)]
    pub frame_end: FrameEnd,
    /// Time every call, and write draws.csv
    #[arg(long)]
    pub per_draw: bool,
    /// How GPU time is measured; auto chooses for each driver, and cpu is for software renderers on a busy machine
    #[arg(long, value_enum, default_value_t = Clock::Auto)]
    pub clock: Clock,
    /// How a program's time is split by stage
    #[arg(long, value_enum, default_value_t = Stages::Auto)]
    pub stages: Stages,
    /// Whether the game's threads are sampled, to name the functions behind hitches and CPU time
    #[arg(long, value_enum, default_value_t = Stacks::Auto)]
    pub stacks: Stacks,
    /// Extra hardware counters for counters.csv, by glob; `fips counters` lists them
    #[arg(long, value_name = "PATTERN,...", value_delimiter = ',')]
    pub counters: Vec<String>,
    /// A file of rules that map a chip's counters to stages
    #[arg(long, value_name = "FILE")]
    pub counter_rules: Option<PathBuf>,
    /// Save a picture of what each program that matters draws; the report then holds the game's art
    #[arg(long)]
    pub pictures: bool,
    /// Start with timing off; SIGUSR1 to fips turns it on and off
    #[arg(long)]
    pub paused: bool,
    /// Print only warnings and errors
    #[arg(short, long, conflicts_with = "verbose")]
    pub quiet: bool,
    /// Say what fips and its shim are doing; so does setting FIPS_VERBOSE
    #[arg(short, long)]
    pub verbose: bool,
    #[command(flatten)]
    pub naming: NameOptions,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Clock {
    Auto,
    Timestamp,
    Elapsed,
    Fence,
    Cpu,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Stages {
    Auto,
    Counters,
    Probe,
    Off,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Stacks {
    Auto,
    Off,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum FrameEnd {
    Auto,
    Present,
    Finish,
    Flush,
    Readback,
    Submit,
}

impl Options {
    /// Options as if the user had typed `arguments`, for runs that fips starts itself.
    pub fn from_arguments(arguments: &[&str]) -> Self {
        let command = <Self as clap::Args>::augment_args(clap::Command::new("fips").no_binary_name(true));
        clap::FromArgMatches::from_arg_matches(&command.get_matches_from(arguments))
            .unwrap_or_else(|error| error.exit())
    }

    pub fn is_verbose(&self) -> bool {
        self.verbose || !self.quiet && std::env::var_os("FIPS_VERBOSE").is_some()
    }

    /// What the analysis needs to know of them.
    pub(super) fn start(&self) -> Start {
        Start {
            fips_version: env!("CARGO_PKG_VERSION").to_owned(),
            tags: self.tags.iter().cloned().collect(),
            skip: self.skip,
            frames: self.frames,
            duration: self.duration,
            per_draw: self.per_draw,
            has_frames_by_context: self.frame_end == FrameEnd::Present,
            ..Start::default()
        }
    }

    pub(super) fn settings(&self) -> Settings {
        Settings {
            every: self.every,
            frame_end: match self.frame_end {
                FrameEnd::Auto => wire::FrameEnd::Auto,
                FrameEnd::Present => wire::FrameEnd::Present,
                FrameEnd::Finish => wire::FrameEnd::Finish,
                FrameEnd::Flush => wire::FrameEnd::Flush,
                FrameEnd::Readback => wire::FrameEnd::Readback,
                FrameEnd::Submit => wire::FrameEnd::Submit,
            },
            per_draw: self.per_draw,
            clock: match self.clock {
                Clock::Auto => None,
                Clock::Timestamp => Some(Method::Timestamp),
                Clock::Elapsed => Some(Method::Elapsed),
                Clock::Fence => Some(Method::Fence),
                Clock::Cpu => Some(Method::Cpu),
            },
            stages: match self.stages {
                Stages::Auto => StageMethod::Auto,
                Stages::Counters => StageMethod::Counters,
                Stages::Probe => StageMethod::Probe,
                Stages::Off => StageMethod::Off,
            },
            counters: self.counters.clone(),
            counter_rules: String::new(),
            verbose: self.is_verbose(),
            pictures: self.pictures,
            overlay: false,
            experiments: false,
            binaries: None,
        }
    }
}

fn tag(text: &str) -> std::result::Result<(String, String), &'static str> {
    match text.split_once('=').map(|(key, value)| (key.trim(), value.trim())) {
        None | Some(("", _)) => Err("give a key and a value, as in commit=4f2a9c1"),
        Some((_, "")) => Err("the value is empty; if it comes from a variable, check that the variable is set"),
        Some(_) if text.len() > 1_024 => Err("a tag can have at most 1,024 bytes"),
        Some((key, value)) => Ok((key.to_owned(), value.to_owned())),
    }
}

fn frame_count(text: &str) -> std::result::Result<u64, &'static str> {
    text.parse().ok().filter(|&frames| frames > 0).ok_or("give a whole number of frames, 1 or more")
}

fn seconds(text: &str) -> std::result::Result<Nanos, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=1e9).contains(seconds));
    seconds
        .map(|seconds: f64| Nanos((seconds * 1e9) as u64))
        .ok_or("give a number of seconds above 0, such as 10 or 2.5")
}

fn grace(text: &str) -> std::result::Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.0..=1e9).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("give a number of seconds, such as 60 or 0.5")
}

fn every(text: &str) -> std::result::Result<Every, &'static str> {
    match (text, text.parse()) {
        ("auto", _) => Ok(Every::Auto),
        (_, Ok(frames @ 1..)) => Ok(Every::Frames(frames)),
        _ => Err("give auto, or a whole number of frames, 1 or more"),
    }
}
