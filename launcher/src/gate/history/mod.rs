//! `fips history`: many runs in order.
//!
//! Each run is matched with the one before, and a program that comes back after a gap is known by its id or its key. The
//! machine's drift is taken out, and what is judged is the creep between the two ends. `docs/model.md` has the method.

mod diffs;
mod follow;
mod format;
mod load;
mod memory;
mod options;
mod pace;
mod result;
mod summary;
#[cfg(test)]
mod tests;
mod trends;

use std::collections::BTreeMap;

use self::follow::Follower;
use self::load::Loader;
pub use self::options::HistoryArgs;
use self::result::{Benchmark, History, LeftOut};
use self::trends::Rows;
use crate::gate::budget::suggestion;
use crate::gate::input::Side;
use crate::gate::result::{CANNOT_COMPARE, Outcome, Subject};
use crate::shader::spirv::decompiler_note;
use crate::ui::error::{Error, Result};
use crate::ui::text::{self, notice, printable};

/// Of the runs that were left out, when there is no result to list them in.
const MAX_NAMED: usize = 20;

/// Returns the exit status.
pub fn history(args: &HistoryArgs) -> Result<u8> {
    let run = || {
        let history = build(args)?;
        text::print(&format::render(args.format, &history, args)?);
        for (format, path) in &args.write {
            std::fs::write(path, format::render(*format, &history, args)?)
                .map_err(|error| Error::io("write", path, &error))?;
        }
        Ok(history.outcome.status(args.strict))
    };
    run().map_err(|error: Error| error.with_status(CANNOT_COMPARE))
}

fn build(args: &HistoryArgs) -> Result<History> {
    let folders = load::folders(&args.runs)?;
    let (loader, mut follower) = (Loader::new(args, &folders), Follower::default());
    let (mut runs, mut left_out, mut has_latest) = (Vec::new(), Vec::new(), false);
    let mut memory = memory::MemoryTrends::default();
    for folder in &folders {
        let side = loader.load(folder, follower.last.as_ref()).map_err(|error| error.cause);
        has_latest = side.is_ok();
        match side {
            Ok(side) => {
                memory.add(runs.len(), &side, args.threshold);
                runs.push(load::describe(&side));
                follower.add(side);
            }
            Err(cause) => left_out.push(LeftOut { path: folder.path().display().to_string(), cause }),
        }
    }
    if runs.len() < folders.len().min(2) {
        return Err(too_few(runs.len(), &left_out));
    }
    load::name(&mut runs, args.tag.as_deref())?;
    let mut rows = trends::rows(&follower, args);
    choose(&mut rows, &follower, &args.programs)?;
    let diffs = diffs::attach(&mut rows, &follower.tracks);
    let rows: Vec<_> = rows.into_iter().map(|(_, row)| row).collect();
    let memory = memory.finish(follower.last.as_ref().filter(|_| args.programs.is_empty()), args.threshold);
    let changes = rows.iter().map(|row| &row.creep).chain(memory.iter().map(|row| &row.change));
    let outcome = match crate::gate::summary::outcome(&Vec::from_iter(changes.cloned()), &[]) {
        Outcome::Pass if !has_latest || runs.len() == 1 => Outcome::Unclear,
        outcome => outcome,
    };
    let is_disordered =
        runs.windows(2).any(|pair| pair[1].started.zip(pair[0].started).is_some_and(|(next, last)| next < last));
    let notes =
        is_disordered.then(|| "the runs were not made in the order given; a shell lists run10 before run2".to_owned());
    let mut history = History {
        outcome,
        summary: Vec::new(),
        threshold_pct: args.threshold,
        confidence_pct: args.confidence,
        runs,
        left_out,
        rows,
        memory,
        diffs,
        notes: notes.into_iter().chain(decompiler_note()).collect(),
        latest: follower.last.as_ref().filter(|_| has_latest).map(benchmarks),
    };
    history.summary = summary::sentences(&history, &args.programs);
    Ok(history)
}

fn too_few(usable: usize, left_out: &[LeftOut]) -> Error {
    for LeftOut { path, cause } in left_out.iter().take(MAX_NAMED) {
        notice(printable(&format!("fips: left out {path}: {cause}")));
    }
    let cause = if usable == 0 { "none of the runs can be used" } else { "only one of the runs can be used" };
    Error::new(cause, "give two or more folders that `fips run` wrote, oldest first")
}

/// Keeps the programs that `--program` names, by any name that they have had.
fn choose(rows: &mut Rows, follower: &Follower, names: &[String]) -> Result<()> {
    let tracks = &follower.tracks;
    if let Some(name) = names.iter().find(|name| !tracks.iter().any(|track| track.is_named(name))) {
        let hint = suggestion(name, tracks.iter().flat_map(|track| [track.label.as_str(), &track.id]));
        return Err(Error::new(format!("no program has the id or label \"{name}\""), hint));
    }
    let is_chosen = |track: usize| names.iter().any(|name| tracks[track].is_named(name));
    rows.retain(|(track, row)| names.is_empty() || row.creep.subject == Subject::Drift || track.is_some_and(is_chosen));
    Ok(())
}

/// The frame, then the programs by key. Those that share a key are added up, since no name would keep them apart.
fn benchmarks(side: &Side) -> Vec<Benchmark> {
    let empty = |name: &str, label: &str| Benchmark { name: name.into(), label: label.into(), ms: 0.0, margin_ms: 0.0 };
    let (mut frame, mut programs) = (empty("whole frame", "all programs"), BTreeMap::new());
    for row in side.programs().iter().map(|program| program.row) {
        let Some(ms) = side.median(|run| run.programs.get(&row.program)?.gpu_ms_per_frame) else { continue };
        // A derived label can change with the very edit that should raise an alert, so it is no part of the name.
        let name = [&row.key, row.label.as_str()].into_iter().find(|name| !name.is_empty()).unwrap_or(&row.program);
        for sum in [programs.entry(name).or_insert_with(|| empty(name, row.label.as_str())), &mut frame] {
            sum.ms += ms;
            sum.margin_ms = sum.margin_ms.hypot(ms * row.error_pct.unwrap_or(0.0) / 100.0);
        }
    }
    [frame].into_iter().chain(programs.into_values().filter(|program| program.ms > 0.0)).collect()
}
