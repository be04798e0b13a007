//! Follows each program from run to run, across its edits, and keeps only what a history needs of it.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use crate::analysis::rows::ProgramRow;
use crate::gate::input::{SavedProgram, Side};
use crate::gate::matching;
use crate::gate::result::Presence;
use crate::gate::time::median_stands_for_it;
use crate::gate::work::SAME_WORK;
use crate::gate::workload::{Reading, readings};
use crate::report::folder::Folder;
use crate::report::naming::NAMELESS_KEY;

/// One program, through all runs.
#[derive(Default)]
pub struct Track {
    /// The latest.
    pub id: String,
    pub label: String,
    pub key: String,
    /// Every name that it has had.
    pub names: BTreeSet<String>,
    pub versions: Vec<Version>,
    /// For the runs in which it has a time.
    pub samples: Vec<Sample>,
    /// The runs in which it drew and got no time.
    pub untimed: Vec<usize>,
    pub last_seen: usize,
}

/// A stretch of runs in which a program should take the same time.
pub struct Version {
    pub first_run: usize,
    /// Otherwise only its calls changed, or it is the first.
    pub is_edit: bool,
    /// Where its source is, in its first run.
    pub folder: Folder,
    pub id: String,
    pub shaders: String,
    calls: Option<f64>,
}

#[derive(Clone, Copy)]
pub struct Sample {
    pub run: usize,
    pub version: usize,
    /// By [`Centre`](crate::gate::time::Centre).
    pub ms: [f64; 2],
}

#[derive(Default)]
pub struct Follower {
    pub tracks: Vec<Track>,
    /// For each run.
    pub readings: Vec<Vec<Reading>>,
    pub last: Option<Side>,
    /// The track that last had each id and each key.
    by_name: HashMap<String, usize>,
}

/// Interruptions do not move a median, but it stands for a program's cost only if that runs in most frames.
fn typical_ms(row: &ProgramRow) -> Option<f64> {
    let mean = row.gpu_ms_per_frame?;
    Some(row.p50_ms.filter(|_| median_stands_for_it(row)).map_or(mean, |p50| p50.min(mean)))
}

impl Follower {
    pub fn add(&mut self, side: Side) {
        let (run, last) = (self.readings.len(), self.last.take());
        let nothing = Side { path: PathBuf::new(), runs: Vec::new() };
        let pairs = matching::pairs(last.as_ref().unwrap_or(&nothing), &side);
        let (mut found, mut returning) = (Vec::new(), Vec::new());
        for (pair, program) in pairs.iter().filter_map(|pair| Some((pair, pair.new?))) {
            match pair.base.and_then(|base| self.by_name.get(&base.row.program)) {
                Some(&track) => {
                    self.tracks[track].last_seen = run;
                    found.push((track, program, pair.presence() == Presence::Edited));
                }
                None => returning.push(program),
            }
        }
        for program in returning {
            let track = self.track_of_newcomer(program.row, run);
            let is_edit = !self.tracks[track].id.is_empty() && self.tracks[track].id != program.row.program;
            self.tracks[track].last_seen = run;
            found.push((track, program, is_edit));
        }
        for (track, program, is_edit) in found {
            if self.tracks[track].id != program.row.program {
                self.by_name.extend([&program.row.program, &program.row.key].map(|name| (name.clone(), track)));
            }
            self.tracks[track].add(run, &side, program, is_edit);
        }
        self.readings.push(readings(&side));
        self.last = Some(side);
    }

    /// A program that the last run did not draw may have been in an earlier one.
    fn track_of_newcomer(&mut self, row: &ProgramRow, run: usize) -> usize {
        let key = Some(&row.key).filter(|key| !key.is_empty() && !key.starts_with(NAMELESS_KEY));
        let known = [&row.program].into_iter().chain(key).filter_map(|name| self.by_name.get(name).copied());
        known.into_iter().find(|&track| self.tracks[track].last_seen < run).unwrap_or_else(|| {
            self.tracks.push(Track::default());
            self.tracks.len() - 1
        })
    }
}

impl Track {
    fn add(&mut self, run: usize, side: &Side, SavedProgram { row, run: saved }: SavedProgram, is_edit: bool) {
        if (&self.id, &self.label, &self.key) != (&row.program, &row.label, &row.key) {
            (self.id, self.label, self.key) = (row.program.clone(), row.label.clone(), row.key.clone());
            self.names.extend([&row.program, &row.label, &row.key].map(String::clone));
        }
        let calls = side.median(|run| run.calls_per_frame(&row.program));
        let does_other_work =
            |last: &Version| calls.zip(last.calls).is_some_and(|(now, then)| (now - then).abs() > SAME_WORK * then);
        if is_edit || self.versions.last().is_none_or(does_other_work) {
            let shaders = if saved.info.is_some() { row.shaders.clone() } else { String::new() };
            let (folder, id) = (saved.folder.clone(), row.program.clone());
            self.versions.push(Version { first_run: run, is_edit, folder, id, shaders, calls });
        }
        let time = |of: fn(&ProgramRow) -> Option<f64>| side.median(|run| of(run.programs.get(&row.program)?));
        match time(typical_ms).zip(time(|row| row.gpu_ms_per_frame)) {
            Some((typical, mean)) if typical > 0.0 && mean > 0.0 => {
                self.samples.push(Sample { run, version: self.versions.len() - 1, ms: [typical, mean] });
            }
            // It only loaded.
            Some(_) => {}
            None => self.untimed.push(run),
        }
    }

    pub fn is_named(&self, name: &str) -> bool {
        !name.is_empty()
            && (self.names.contains(name)
                || self.names.contains(&name.to_ascii_lowercase()) && name.starts_with(['p', 'P']))
    }
}
