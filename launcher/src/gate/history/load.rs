//! Reads the runs one at a time, and sets aside those that do not belong.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::options::HistoryArgs;
use super::result::Run;
use crate::analysis::rows::{ContextRow, RunInfo};
use crate::gate::input::{Side, is_report, runs_in};
use crate::gate::{checks, ending, matching};
use crate::report::folder::Folder;
use crate::report::load::load_run;
use crate::ui::error::{Error, Result};

pub const MAX_RUNS: usize = 2_000;

/// What runs must share, by what it is called.
type Setup = [(&'static str, String); 3];

pub struct Loader<'a> {
    args: &'a HistoryArgs,
    /// That of most runs, and one such run of middling length.
    usual: Option<(Setup, RunInfo)>,
    /// The first run of the game that most runs are of.
    first: Option<Side>,
}

/// In order. A folder of reports, given alone, holds the whole history.
pub fn folders(given: &[PathBuf]) -> Result<Vec<Folder>> {
    let too_many = |runs: usize| {
        let cause = format!("there are {runs} runs, and a history takes at most {MAX_RUNS}");
        if runs > MAX_RUNS { Err(Error::new(cause, "leave out the oldest, or every second one")) } else { Ok(()) }
    };
    let given = Vec::from_iter(given.iter().map(Folder::new));
    let folder = match &given[..] {
        [folder] if folder.as_given_file().is_none() && !is_report(folder) => folder,
        _ => return too_many(given.len()).map(|()| given),
    };
    let mut entries = folder.entries().map_err(|error| folder.error("read", "", &error))?;
    // A link stays, to be left out with its reason.
    entries.retain(|(name, kind)| (kind.is_dir() || kind.is_symlink()) && !name.as_encoded_bytes().starts_with(b"."));
    too_many(entries.len())?;
    // A run that does not say when it began stays behind the one before it by name.
    let mut last = 0.0;
    let start = |run: Folder| {
        last = first_info(&run).and_then(|info| info.started).unwrap_or(last);
        (last, run)
    };
    let mut dated = Vec::from_iter(entries.iter().map(|(name, _)| folder.child(name)).map(start));
    dated.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok(if dated.is_empty() { given } else { dated.into_iter().map(|(_, run)| run).collect() })
}

fn first_info(folder: &Folder) -> Option<RunInfo> {
    load_run(runs_in(folder).ok()?.first()?).ok()
}

fn setup(info: &RunInfo) -> Setup {
    let list = |field: fn(&ContextRow) -> &str| {
        let drawn_in = info.contexts.iter().filter(|context| context.calls > 0);
        Vec::from_iter(drawn_in.map(field).collect::<BTreeSet<_>>()).join(" and ")
    };
    [
        ("GPU", list(|context| &context.renderer)),
        ("clock", list(|context| &context.clock)),
        ("method", info.method.max(1).to_string()),
    ]
}

impl<'a> Loader<'a> {
    pub fn new(args: &'a HistoryArgs, folders: &[Folder]) -> Self {
        let mut groups: BTreeMap<Setup, (usize, Vec<RunInfo>)> = BTreeMap::new();
        let mut games: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        let infos = folders.iter().enumerate().filter_map(|(index, folder)| Some((index, first_info(folder)?)));
        for (index, info) in infos.filter(|(_, info)| info.frames > 0) {
            games.entry(info.program_name()).or_default().push(index);
            let group = groups.entry(setup(&info)).or_default();
            let RunInfo { exit, frames, loading, frame_ms, .. } = info;
            group.0 = index;
            group.1.push(RunInfo { exit, frames, loading, frame_ms, ..RunInfo::default() });
        }
        // Of two groups as large, the later one is the present.
        let largest = groups.into_iter().max_by_key(|(_, (last, infos))| (infos.len(), *last));
        let usual = largest.map(|(setup, (_, mut infos))| {
            infos.sort_by_key(|info| info.frames);
            (setup, infos.swap_remove(infos.len() / 2))
        });
        let game = games.into_values().max_by_key(|runs| (runs.len(), runs.last().copied())).unwrap_or_default();
        Self { args, usual, first: game.iter().find_map(|&index| Side::load_summaries(&folders[index]).ok()) }
    }

    /// The error is the reason to leave it out. `last` is the latest run that was kept.
    pub fn load(&self, folder: &Folder, last: Option<&Side>) -> Result<Side> {
        let side = Side::load_summaries(folder)?;
        let is_stranger = |known: &Side| {
            side.game() != known.game() && checks::are_different_games([known, &side], &matching::pairs(known, &side))
        };
        let mut known = self.first.iter().chain(last).filter(|_| !self.args.allow_mismatch).peekable();
        if known.peek().is_some() && known.all(is_stranger) && !side.runs[0].programs.is_empty() {
            return Err(Error::new("it is of another game, with no shader in common; --allow-mismatch keeps it", ""));
        }
        ending::is_whole(&side, self.usual.as_ref().map(|(_, info)| info))?;
        checks::has_frames(&side)?;
        checks::has_times(&side)?;
        let Some((usual, _)) = self.usual.as_ref().filter(|_| !self.args.allow_mismatch) else { return Ok(side) };
        for run in &side.runs {
            let bare = || {
                [
                    ("GPU", String::new()),
                    ("clock", Vec::from_iter(run.clocks()).join(" and ")),
                    ("method", run.method().to_string()),
                ]
            };
            let own = run.info.as_ref().map_or_else(bare, setup);
            // A bare CSV names each clock that a program had, and a context names only its usual one.
            let differs = |((_, own), (_, usual)): &(&(&str, String), &(&str, String))| {
                !own.is_empty() && own != usual && (run.info.is_some() || !own.contains(usual))
            };
            if let Some(((what, own), (_, usual))) = own.iter().zip(usual).find(differs) {
                let cause = format!("its {what} is {own}, where most runs have {usual}; --allow-mismatch keeps it");
                return Err(Error::new(cause, ""));
            }
        }
        Ok(side)
    }
}

/// It is named later, by [`name`].
pub fn describe(side: &Side) -> Run {
    let info = side.runs.first().and_then(|run| run.info.as_ref());
    Run {
        name: String::new(),
        path: side.path.display().to_string(),
        tags: info.map(|info| info.tags.clone()).unwrap_or_default(),
        started: info.and_then(|info| info.started),
    }
}

/// Names each run by a tag, or else by its path.
pub fn name(runs: &mut [Run], asked: Option<&str>) -> Result<()> {
    let keys: BTreeSet<&str> = runs.iter().flat_map(|run| run.tags.keys()).map(String::as_str).collect();
    if let Some(key) = asked.filter(|key| !keys.contains(key)) {
        let hint = match keys.is_empty() {
            true => "give one to each run, as in `fips run --tag commit=4f2a9c1`".to_owned(),
            false => format!("use one of {}", Vec::from_iter(keys).join(", ")),
        };
        return Err(Error::new(format!("no run has the tag \"{key}\""), hint));
    }
    let values = |key: &&str| runs.iter().filter_map(|run| run.tags.get(*key)).collect::<BTreeSet<_>>().len();
    let telling = keys.iter().copied().filter(|key| values(key) > 1 || runs.len() == 1).rev().max_by_key(values);
    let key = asked.or(keys.get("commit").copied()).or(telling).map(str::to_owned);
    let last_part = |run: &Run| Path::new(&run.path).file_name().map(|name| name.to_string_lossy().into_owned());
    let parts_differ = runs.iter().map(last_part).collect::<BTreeSet<_>>().len() == runs.len();
    let mut seen: BTreeMap<String, usize> = BTreeMap::new();
    for run in runs {
        let tag = key.as_ref().and_then(|key| run.tags.get(key)).map(|value| short(value).to_owned());
        let name = tag.or_else(|| last_part(run).filter(|_| parts_differ)).unwrap_or_else(|| run.path.clone());
        let count = seen.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        run.name = if *count == 1 { name } else { format!("{name} ({count})") };
    }
    Ok(())
}

/// A commit's hash is cut as git cuts it.
fn short(value: &str) -> &str {
    if value.len() >= 40 && value.bytes().all(|byte| byte.is_ascii_hexdigit()) { &value[..10] } else { value }
}
