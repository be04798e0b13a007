//! Refuses runs that cannot be compared, and notes what is odd about the others.

use std::collections::BTreeSet;

use super::ending;
use super::input::{SavedRun, Side};
use super::matching::Pair;
use super::options::{Gate, Metric};
use super::result::MatchedBy;
use crate::ui::error::{Error, Result};

/// Timed frames, over all the runs of a side.
pub const MIN_FRAMES: u64 = 10;

pub fn has_frames(side: &Side) -> Result<()> {
    match side.runs.iter().find(|run| run.programs.is_empty() || run.frames() == Some(0)) {
        Some(run) => Err(Error::new(
            format!("{} has no frames in which anything was drawn", run.folder.path().display()),
            "check that the game draws under `fips run`, and that --skip leaves some frames",
        )),
        None => Ok(()),
    }
}

/// `None` where a bare CSV does not tell.
pub fn timed_frames(side: &Side) -> Option<u64> {
    side.runs.iter().try_fold(0, |sum: u64, run| Some(sum.saturating_add(run.measured_frames()?)))
}

pub fn has_times(side: &Side) -> Result<()> {
    let is_timed = |run: &SavedRun| run.programs.values().any(|row| row.gpu_ms_per_frame.is_some_and(|ms| ms > 0.0));
    if let Some(run) = side.runs.iter().find(|run| !is_timed(run)) {
        return Err(Error::new(
            format!("{} has no times: gpu_ms_per_frame is missing or empty", run.folder.path().display()),
            "restore that column, profile again with --every 1, or compare with --metric work",
        ));
    }
    match timed_frames(side).filter(|&frames| frames < MIN_FRAMES) {
        Some(frames) => Err(Error::new(
            format!("{} has too few samples: {frames} timed frames, and {MIN_FRAMES} are needed", side.path.display()),
            "profile more frames with --every 1, give a folder of repeated runs, or compare with --metric work",
        )),
        None => Ok(()),
    }
}

/// A bare CSV names its clocks only in the `source` column.
fn clocks(run: &SavedRun, all_are_folders: bool) -> BTreeSet<&str> {
    if all_are_folders { run.contexts(|context| &context.clock) } else { run.clocks() }
}

/// Says how two runs differ in something that all should share. A run that does not tell is left out.
fn mismatch<'a>(runs: &[&'a SavedRun], what: &str, of: impl Fn(&'a SavedRun) -> BTreeSet<&'a str>) -> Option<String> {
    let list = |run: &'a SavedRun| Vec::from_iter(of(run)).join(" and ");
    let mut known =
        runs.iter().map(|run| (run.folder.path().display(), list(run))).filter(|(_, list)| !list.is_empty());
    let (first, expected) = known.next()?;
    let (other, found) = known.find(|(_, list)| !list.eq_ignore_ascii_case(&expected))?;
    Some(format!("the runs used different {what}: {expected} in {first}, and {found} in {other}"))
}

/// Whether they share neither their executable nor any shader. A bare CSV has no code, so there a label will do.
pub fn are_different_games(sides: [&Side; 2], pairs: &[Pair]) -> bool {
    let [base, new] = sides.map(Side::game);
    let is_shared = |pair: &Pair| match pair.matched_by {
        MatchedBy::Elimination => false,
        MatchedBy::Label => base.is_none() || new.is_none(),
        _ => true,
    };
    (base.is_none() || base != new)
        && !pairs.iter().any(|pair| pair.is_shader_of_both() && is_shared(pair))
        && (base.is_some() && new.is_some() || pairs.iter().any(Pair::is_shader))
}

/// Returns the notes.
pub fn comparable(base: &Side, new: &Side, pairs: &[Pair], gate: &Gate) -> Result<Vec<String>> {
    for (side, other) in [(new, base), (base, new)] {
        let whole = other.runs.iter().filter_map(|run| run.info.as_ref()).max_by_key(|info| info.frames);
        ending::is_whole(side, whole)?;
    }
    for side in [base, new] {
        has_frames(side)?;
        if gate.metric == Metric::Time {
            has_times(side)?;
        }
    }
    let runs: Vec<&SavedRun> = base.runs.iter().chain(&new.runs).collect();
    if let [Some(old), Some(later)] = [true, false].map(|is_old| runs.iter().find(|run| (run.method() == 1) == is_old))
    {
        return Err(Error::new(
            format!(
                "{} is from an early fips, whose figures hold loading and the cost of timing, and those of {} do not",
                old.folder.path().display(),
                later.folder.path().display()
            ),
            "record the baseline again with this fips",
        ));
    }
    let all_are_folders = runs.iter().all(|run| run.info.is_some());
    let gpus = mismatch(&runs, "GPUs", |run| run.contexts(|context| &context.renderer));
    let clocks = mismatch(&runs, "clocks", |run| clocks(run, all_are_folders)).filter(|_| gate.metric == Metric::Time);
    let games = are_different_games([base, new], pairs).then(|| {
        let [base, new] = [base, new].map(|side| {
            format!("{}{}", side.game().map(|game| game + " in ").unwrap_or_default(), side.path.display())
        });
        format!("the runs are of different games, which share no shader: {base}, and {new}")
    });
    let mut notes: Vec<String> = games.into_iter().chain(gpus).chain(clocks).collect();
    if let Some(cause) = notes.first().filter(|_| !gate.allow_mismatch) {
        return Err(Error::new(
            cause,
            "profile one game in the same way on one machine, or go on with --allow-mismatch",
        ));
    }
    notes.extend(mismatch(&runs, "driver versions", |run| run.contexts(|context| &context.version)));
    if gate.metric == Metric::Time
        && let Some(run) = runs.iter().find(|run| run.series.is_none())
    {
        let reason =
            if run.info.is_some() { "has no series.csv that agrees with its programs.csv" } else { "is a bare CSV" };
        notes.push(format!(
            "{} {reason}, so the intervals rest on percentiles and are wider",
            run.folder.path().display()
        ));
    }
    let frames = [base, new].map(|side| side.median(|run| Some(run.frames()? as f64)));
    if let [Some(base), Some(new)] = frames
        && (new / base - 1.0).abs() > 0.1
        && (gate.metric == Metric::Work || runs.iter().any(|run| run.phases.is_empty() || run.series.is_none()))
    {
        notes.push(format!("the runs have {base:.0} and {new:.0} frames, so they may not show the same scenes"));
    }
    notes.extend(oddities(base));
    Ok(notes)
}

pub fn oddities(side: &Side) -> Option<String> {
    side.runs.iter().find_map(|run| {
        let path = run.folder.path().display();
        let listed: Option<f64> = run.programs.values().filter_map(|row| row.gpu_pct).reduce(|a, b| a + b);
        if let Some(listed) = listed.filter(|&listed| listed < 95.0) {
            return Some(format!("gpu_pct adds up to {listed:.0} in {path}, so rows may be missing"));
        }
        let info = run.info.as_ref()?;
        match info.exit {
            None => Some(format!("{path} was still being written, or fips was killed")),
            Some(status) if status != 0 && !info.reached_limit => {
                Some(format!("the game of {path} ended with status {status}"))
            }
            Some(status) if ending::fault(status).is_some() => {
                Some(format!("the game of {path} crashed as it was being ended, after its last frame"))
            }
            _ => (info.lost_samples > 0).then(|| format!("{path} lost {} samples", info.lost_samples)),
        }
    })
}
