//! Every program of the run, with its totals. Programs with one id are one, whichever process they ran in.

use std::collections::HashMap;

use fips_shim::wire::{Builtin, Kind, Method, Nanos, ProgramId, Role, limits};

use super::estimate::Estimate;
use super::histogram::Histogram;
use super::labels::Vocabulary;
use super::rows::ProgramRow;
use super::{Extent, Frame, Traits};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProgramIndex(u32);

impl ProgramIndex {
    /// Indices are dense, from 0.
    pub fn as_usize(self) -> usize {
        self.0 as usize
    }
}

impl From<Builtin> for ProgramIndex {
    fn from(builtin: Builtin) -> Self {
        Self(builtin.key().0)
    }
}

pub struct Programs {
    programs: Vec<ProgramEntry>,
    by_id: HashMap<ProgramId, ProgramIndex>,
    pub vocabulary: Vocabulary,
    /// The first is empty, for calls with no name.
    pub call_names: Vec<String>,
}

pub struct ProgramEntry {
    id: String,
    kind: Kind,
    traits: Traits,
    /// The one that the game gave.
    pub label: Option<String>,
    /// From its back end, which knows better than the words of its source.
    pub derived_label: Option<String>,
    pub api: String,
    pub compile: Option<Nanos>,
    /// Its files in the report folder.
    pub shader_files: Vec<String>,
    calls: u64,
    calls_in_frames: u64,
    /// Its time in each measured frame that it ran in.
    times: Histogram,
    time: Estimate,
    methods: u8,
}

impl ProgramEntry {
    fn new(id: String, kind: Kind, traits: Traits) -> Self {
        let (label, derived_label, api, compile, shader_files, times, time) = Default::default();
        Self {
            id,
            kind,
            traits,
            label,
            derived_label,
            api,
            compile,
            shader_files,
            calls: 0,
            calls_in_frames: 0,
            times,
            time,
            methods: 0,
        }
    }
}

impl Default for Programs {
    fn default() -> Self {
        let builtin =
            |builtin: &Builtin| ProgramEntry::new(builtin.name().to_owned(), builtin.kind(), Traits::default());
        Self {
            programs: Builtin::ALL.iter().map(builtin).collect(),
            by_id: HashMap::new(),
            vocabulary: Vocabulary::default(),
            call_names: vec![String::new()],
        }
    }
}

impl Programs {
    pub fn find(&self, id: ProgramId) -> Option<ProgramIndex> {
        self.by_id.get(&id).copied()
    }

    /// `None` past the limit on programs.
    pub fn define(&mut self, id: ProgramId, kind: Kind, traits: Traits) -> Option<ProgramIndex> {
        (self.by_id.len() < limits::PROGRAMS).then(|| {
            let index = ProgramIndex(self.programs.len() as u32);
            self.vocabulary.count(&traits);
            self.programs.push(ProgramEntry::new(id.to_string(), kind, traits));
            self.by_id.insert(id, index);
            index
        })
    }

    pub fn get_mut(&mut self, index: ProgramIndex) -> &mut ProgramEntry {
        &mut self.programs[index.as_usize()]
    }

    pub fn indices(&self) -> impl Iterator<Item = ProgramIndex> + use<> {
        (0..self.programs.len() as u32).map(ProgramIndex)
    }

    pub fn id(&self, index: ProgramIndex) -> &str {
        &self.programs[index.as_usize()].id
    }

    /// The label, and where it comes from. A derived one can change as more programs appear.
    pub fn label(&self, index: ProgramIndex) -> (String, &'static str) {
        let program = &self.programs[index.as_usize()];
        if index.as_usize() < Builtin::ALL.len() {
            return (program.id.trim_start_matches("op-").replace('-', " "), "builtin");
        }
        match (&program.label, &program.derived_label, &program.traits.name) {
            (Some(label), ..) | (None, None, Some(label)) => (label.clone(), "game"),
            (None, Some(label), _) => (label.clone(), "derived"),
            (None, None, None) => (self.vocabulary.label(&program.traits, program.kind), "derived"),
        }
    }

    pub(super) fn add_calls(&mut self, calls: &[(ProgramIndex, u64)]) {
        for &(index, calls) in calls {
            self.get_mut(index).calls += calls;
        }
    }

    pub(super) fn add_frame(&mut self, frame: &Frame) {
        for &(index, calls) in &frame.work.program_calls {
            let program = self.get_mut(index);
            program.calls_in_frames += calls;
            if frame.role != Role::Paused {
                program.time.ran_in(frame.number);
            }
        }
        let Some(timing) = &frame.timing else { return };
        for (&index, &(time, methods)) in &timing.programs {
            let program = self.get_mut(index);
            program.times.add(time, timing.weight);
            program.time.add(time, timing.weight);
            program.methods |= methods;
        }
    }

    /// The programs that were called, slowest first.
    pub(super) fn rows(&self, extent: Extent) -> Vec<(ProgramIndex, ProgramRow)> {
        let total = self.programs.iter().filter_map(|program| extent.millis_per_frame(&program.time)).sum();
        let called = self.indices().filter(|index| self.programs[index.as_usize()].calls > 0);
        let mut rows: Vec<_> = called.map(|index| (index, self.row(index, extent, total))).collect();
        let time = |row: &ProgramRow| row.gpu_ms_per_frame.unwrap_or(-1.0);
        rows.sort_by(|(_, a), (_, b)| {
            time(b).total_cmp(&time(a)).then(b.calls.cmp(&a.calls)).then(a.program.cmp(&b.program))
        });
        rows
    }

    /// The sum of all measured times in nanoseconds, each by its frame's weight.
    pub(super) fn weighted_time(&self) -> f64 {
        self.programs.iter().map(|program| program.times.sum()).sum()
    }

    fn row(&self, index: ProgramIndex, extent: Extent, total: f64) -> ProgramRow {
        let program = &self.programs[index.as_usize()];
        // A program that ran only in unmeasured frames did not take zero time.
        let time = extent.millis_per_frame(&program.time);
        let methods = Method::ALL.iter().enumerate().filter(|(bit, _)| program.methods >> bit & 1 == 1);
        let (label, origin) = self.label(index);
        ProgramRow {
            program: program.id.clone(),
            label,
            kind: program.kind,
            api: program.api.clone(),
            calls: program.calls,
            gpu_ms_per_frame: time,
            gpu_pct: time.filter(|_| total > 0.0).map(|time| 100.0 * time / total),
            p50_ms: program.times.percentile(50).map(Nanos::as_millis),
            p95_ms: program.times.percentile(95).map(Nanos::as_millis),
            max_ms: program.times.max().map(Nanos::as_millis),
            compile_ms: program.compile.map(Nanos::as_millis),
            source: methods.map(|(_, method)| method.name()).collect::<Vec<_>>().join("+"),
            calls_per_frame: (extent.frames > 0).then(|| program.calls_in_frames as f64 / extent.frames as f64),
            label_origin: origin.to_owned(),
            shaders: program.shader_files.join(" "),
        }
    }
}
