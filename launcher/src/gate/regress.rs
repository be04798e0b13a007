//! `fips regress`: profiles two commands in alternation until the verdict is clear.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use fips_shim::wire::Method;

use super::budget::Budget;
use super::checks::{MIN_FRAMES, has_frames, timed_frames};
use super::input::{MAX_RUNS, SavedRun, Side};
use super::options::{Gate, Metric, Output, not_negative};
use super::result::{Comparison, Outcome};
use super::{CANNOT_COMPARE, compare, deliver};
use crate::live::Progress;
use crate::report::folder::Folder;
use crate::report::load::load_run;
use crate::ui::error::{Error, Result};
use crate::ui::text::{notice, printable, shell_word};

const LOG_LINES: usize = 15;
/// Mesa's and NVIDIA's switches. A GPU that waits for vsync lowers its clock, which can hide a regression.
const VSYNC_VARIABLES: [&str; 2] = ["vblank_mode", "__GL_SYNC_TO_VBLANK"];

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  fips regress --frames 300 'old/game --demo' 'new/game --demo'
  fips regress --frames 300 --save baseline './game --demo'
  fips regress --frames 300 baseline './game --demo'

Exits 0 for no regression, 1 for a regression, and 2 if a run fails or the runs cannot be compared.")]
pub struct RegressArgs {
    /// The command before the change, as one argument; or a saved baseline
    base: String,
    /// The command after the change, as one argument
    #[arg(required_unless_present = "save")]
    new: Option<String>,
    /// Compare nothing: keep runs of BASE in DIR, as a baseline
    #[arg(long, value_name = "DIR", conflicts_with_all = ["new", "keep"])]
    save: Option<PathBuf>,
    /// Keep the runs, in DIR/base and DIR/new
    #[arg(short = 'o', long = "output", value_name = "DIR")]
    keep: Option<PathBuf>,
    /// Run BASE in this folder
    #[arg(long, value_name = "DIR")]
    base_dir: Option<PathBuf>,
    /// Run NEW in this folder
    #[arg(long, value_name = "DIR")]
    new_dir: Option<PathBuf>,
    /// The fewest runs of each command [default: 3, or 10 with --save]
    #[arg(long, value_name = "N", value_parser = run_count())]
    min_runs: Option<usize>,
    /// The most runs of each command [default: 20]
    #[arg(long, value_name = "N", value_parser = run_count())]
    max_runs: Option<usize>,
    /// Start no more than the fewest runs after this long
    #[arg(long, value_name = "SECS", default_value = "600", value_parser = not_negative)]
    time_limit: f64,
    /// Print no progress
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    profile: Profiling,
    #[command(flatten)]
    gate: Gate,
    #[command(flatten)]
    output: Output,
}

/// `fips run` checks these.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Passed to `fips run`")]
struct Profiling {
    /// End each run after this many frames
    #[arg(long, value_name = "N")]
    frames: Option<String>,
    /// End each run after this long
    #[arg(long, value_name = "SECS")]
    duration: Option<String>,
    /// Leave out the first N frames
    #[arg(long, value_name = "N")]
    skip: Option<String>,
    /// Time one frame in N
    #[arg(long, value_name = "auto|N", default_value = "1")]
    every: Option<String>,
    /// What ends a frame
    #[arg(long, value_name = "CALL")]
    frame_end: Option<String>,
    /// The clock to time with [default: cpu on llvmpipe and softpipe, unless the baseline has another or a budget
    /// limits a time]
    #[arg(long)]
    clock: Option<String>,
    /// The CPU clock is fips's own choice, and the first run has yet to show that the renderer allows it.
    #[arg(skip)]
    is_trying_cpu: bool,
    /// Save a fact about each run, such as commit=4f2a9c1; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    tag: Vec<String>,
    /// Where stage figures come from
    #[arg(long)]
    stages: Option<String>,
    /// A folder of the shaders' own files, as seen from where each command runs; may be repeated
    #[arg(long, value_name = "DIR")]
    source: Vec<String>,
    /// A CSV file of your own names for programs, likewise
    #[arg(long, value_name = "FILE")]
    names: Option<String>,
}

impl Profiling {
    /// Times by the CPU clock are longer, so they can be set only beside their like.
    fn with_best_clock(&self, baseline: Option<&Side>, budget: Option<&Budget>) -> Self {
        let wants_cpu = baseline.map_or_else(|| !budget.is_some_and(Budget::limits_a_time), Side::has_cpu_clock);
        match self.clock {
            None if wants_cpu => Self { clock: Some(Method::Cpu.name().into()), is_trying_cpu: true, ..self.clone() },
            _ => self.clone(),
        }
    }

    fn options(&self) -> impl Iterator<Item = String> {
        let Self { frames, duration, skip, every, frame_end, clock, stages, source, names, tag, .. } = self;
        [
            ("frames", frames),
            ("duration", duration),
            ("skip", skip),
            ("every", every),
            ("frame-end", frame_end),
            ("clock", clock),
            ("stages", stages),
            ("names", names),
        ]
        .into_iter()
        .filter_map(|(name, value)| Some(format!("--{name}={}", value.as_ref()?)))
        .chain(source.iter().map(|folder| format!("--source={folder}")))
        .chain(tag.iter().map(|tag| format!("--tag={tag}")))
    }
}

fn run_count() -> clap::builder::RangedU64ValueParser<usize> {
    (1..=MAX_RUNS as u64).into()
}

/// Returns the exit status.
pub fn regress(args: RegressArgs) -> Result<u8> {
    let status = match (&args.new, &args.save) {
        (Some(new), _) => gate(&args, new),
        (None, folder) => save(&args, folder.as_deref().unwrap_or(Path::new("baseline"))),
    };
    status.map_err(|error| error.with_status(CANNOT_COMPARE))
}

fn save(args: &RegressArgs, folder: &Path) -> Result<u8> {
    let budget = args.gate.budget.as_deref().map(Budget::load).transpose()?;
    let mut profiling = args.profile.with_best_clock(None, budget.as_ref());
    let mut game = Game::new(&args.base, args.base_dir.as_deref(), &empty_folder(folder)?)?;
    let runs = args.min_runs.or(args.max_runs).unwrap_or(10);
    let mut bar = Progress::default();
    for run in 1..=runs {
        args.show(&mut bar, run, runs);
        game.profile(&mut profiling)?;
        args.progress(format!("run {run} of {runs}"));
    }
    args.progress(format!("saved; to compare: fips regress {} COMMAND", shell_word(&folder.to_string_lossy())));
    Ok(0)
}

fn gate(args: &RegressArgs, new: &str) -> Result<u8> {
    let (fewest, most) = args.runs()?;
    let budget = args.gate.budget.as_deref().map(Budget::load).transpose()?;
    let scratch =
        tempfile::tempdir().map_err(|error| Error::io("create a folder in", &std::env::temp_dir(), &error))?;
    let folder = empty_folder(args.keep.as_deref().unwrap_or(scratch.path()))?;
    let saved = Path::new(&args.base);
    let mut base = match saved.is_dir() || saved.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("csv")) {
        true => Game { command: None, folder: None, side: Side::load(saved)? },
        false => Game::new(&args.base, args.base_dir.as_deref(), &folder.join("base"))?,
    };
    let mut new = Game::new(new, args.new_dir.as_deref(), &folder.join("new"))?;
    let mut profiling = args.profile.with_best_clock(base.command.is_none().then_some(&base.side), budget.as_ref());

    let (start, mut runs) = (Instant::now(), 0);
    let mut bar = Progress::default();
    let mut comparison = loop {
        runs += 1;
        args.show(&mut bar, runs, most);
        // Each goes first in turn, so that neither gains from a trend or from the other's warm caches.
        for game in if runs % 2 == 1 { [&mut base, &mut new] } else { [&mut new, &mut base] } {
            game.profile(&mut profiling)?;
        }
        let is_last = runs >= most || start.elapsed().as_secs_f64() >= args.time_limit;
        let lacks_frames = args.gate.metric == Metric::Time && timed_frames(&new.side) < Some(MIN_FRAMES);
        if runs < fewest || (lacks_frames && !is_last) {
            args.progress(format!("run {runs}"));
            continue;
        }
        let mut comparison = compare(Some(&base.side), &new.side, budget.as_ref(), &args.gate, most - fewest + 1)?;
        let doubt = doubt(&comparison);
        args.progress(format!(
            "run {runs}: {}",
            doubt.as_ref().map_or("the result is now certain".into(), |what| format!("not sure of {what}"))
        ));
        match doubt {
            None => break comparison,
            Some(what) if is_last => {
                comparison.notes.push(format!(
                    "the limit was reached after {runs} runs, before a regression in {what} was ruled out; \
                     raise --max-runs or --time-limit"
                ));
                break comparison;
            }
            Some(_) => {}
        }
    };
    drop(bar);
    if args.keep.is_none() {
        // The runs are about to be deleted, so their commands say more than their paths.
        for (input, game) in comparison.base.iter_mut().chain([&mut comparison.new]).zip([&base, &new]) {
            input.path = game.command.map_or(input.path.clone(), str::to_owned);
        }
    }
    deliver(&comparison, &args.gate, &args.output)
}

/// What more runs could still show to be a regression.
fn doubt(comparison: &Comparison) -> Option<String> {
    let open: Vec<_> = comparison.rows.iter().filter(|row| !row.settled).collect();
    let first = open.first().filter(|_| comparison.outcome != Outcome::Regression)?.title();
    Some(if open.len() > 1 { format!("{first} and {} more", open.len() - 1) } else { first })
}

impl RegressArgs {
    fn runs(&self) -> Result<(usize, usize)> {
        let most = self.max_runs.unwrap_or(20.max(self.min_runs.unwrap_or(0)));
        let fewest = self.min_runs.unwrap_or(super::judge::REPEATED.min(most));
        if fewest > most {
            return Err(Error::new(format!("--min-runs {fewest} is above --max-runs {most}"), "change one of them"));
        }
        Ok((fewest, most))
    }

    fn show(&self, bar: &mut Progress, run: usize, most: usize) {
        if !self.quiet {
            bar.show((run - 1) as f64 / most as f64, &format!("run {run} of at most {most}"));
        }
    }

    fn progress(&self, text: String) {
        if !self.quiet {
            notice(format_args!("fips: {}", printable(&text)));
        }
    }
}

/// Returns it as an absolute path, since the games may run elsewhere.
fn empty_folder(folder: &Path) -> Result<PathBuf> {
    let failed = |error| Error::io("create", folder, &error);
    fs::create_dir_all(folder).map_err(failed)?;
    if folder.read_dir().map_err(failed)?.next().is_some() {
        return Err(Error::new(format!("{} is not empty", folder.display()), "give a new folder, or delete that one"));
    }
    std::path::absolute(folder).map_err(failed)
}

/// One side, and how to add a run to it.
struct Game<'a> {
    /// `None` for a saved baseline.
    command: Option<&'a str>,
    folder: Option<&'a Path>,
    side: Side,
}

impl<'a> Game<'a> {
    fn new(command: &'a str, folder: Option<&'a Path>, runs: &Path) -> Result<Self> {
        if command.trim().is_empty() {
            return Err(Error::new("a command is empty", "give each as one argument, such as './game --demo'"));
        }
        if let Some(folder) = folder.filter(|folder| !folder.is_dir()) {
            return Err(Error::new(format!("{} is not a folder", folder.display()), "check --base-dir and --new-dir"));
        }
        fs::create_dir_all(runs).map_err(|error| Error::io("create", runs, &error))?;
        Ok(Self { command: Some(command), folder, side: Side { path: runs.to_owned(), runs: Vec::new() } })
    }

    fn profile(&mut self, profiling: &mut Profiling) -> Result<()> {
        let Some(command) = self.command else { return Ok(()) };
        let (runs, name) = (Folder::new(&self.side.path), format!("{:03}", self.side.runs.len() + 1));
        let report = runs.child(&name);
        let run = || {
            // The game's output would spoil a result that is piped somewhere.
            let log = runs.create(&format!("{name}.log"))?;
            let mut fips = Command::new(std::env::current_exe()?);
            fips.args(["run", "-q", "-o"]).arg(report.path()).args(profiling.options()).arg("--").args(words(command));
            fips.envs(VSYNC_VARIABLES.iter().filter(|name| std::env::var_os(name).is_none()).map(|name| (name, "0")));
            fips.current_dir(self.folder.unwrap_or(Path::new(".")));
            io::Result::Ok((fips.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?).status()?, log))
        };
        let (status, mut log) = run().map_err(|error| runs.error("start the run", &name, &error))?;
        if std::mem::take(&mut profiling.is_trying_cpu) && !status.success() && has_another_clock(&report) {
            profiling.clock = None;
            fs::remove_dir_all(report.path()).map_err(|error| runs.error("remove", &name, &error))?;
            return self.profile(profiling);
        }
        if !status.success() {
            let mut bytes = Vec::new();
            let _ = log.rewind().and_then(|()| log.read_to_end(&mut bytes));
            let log = String::from_utf8_lossy(&bytes);
            for line in log.lines().skip(log.lines().count().saturating_sub(LOG_LINES)) {
                notice(format_args!("  | {}", printable(line)));
            }
            return Err(Error::new(format!("`{command}` failed ({status})"), "make it succeed under `fips run` first"));
        }
        self.side.runs.push(SavedRun::load(&report)?);
        has_frames(&self.side).map_err(|error| Error { cause: format!("`{command}` drew no frames"), ..error })
    }
}

/// Whether a run was refused the CPU clock.
fn has_another_clock(report: &Folder) -> bool {
    let contexts = load_run(report).map(|run| run.contexts).unwrap_or_default();
    contexts.iter().any(|context| context.calls > 0 && context.clock != Method::Cpu.name())
}

/// A plain command runs with no shell between fips and the game, which on macOS would drop the shim.
fn words(command: &str) -> Vec<OsString> {
    let words: Vec<&str> = command.split(' ').filter(|word| !word.is_empty()).collect();
    let is_plain = command.chars().all(|c| c.is_alphanumeric() || " _-./:=,+@%".contains(c)) && !words[0].contains('=');
    if is_plain { words } else { vec!["sh", "-c", command] }.into_iter().map(OsString::from).collect()
}
