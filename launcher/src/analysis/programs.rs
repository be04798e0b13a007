//! Every program of the run, with its totals. Programs with one id are one, whichever process they ran in.

use std::collections::{BTreeMap, HashMap};

use fips_shim::wire::{Builtin, Kind, Method, Nanos, ProgramId, limits};

use super::Traits;
use super::labels::Vocabulary;
use super::ledger::Ledger;
use super::rows::{FILE_SEPARATOR, LineRow, ProgramRow};
use super::times::Times;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProgramIndex(u32);

impl ProgramIndex {
    pub(super) fn all() -> impl Iterator<Item = Self> {
        (0..).map(Self)
    }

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
    /// Whether the driver has each extension that a shader names.
    pub extensions: BTreeMap<String, bool>,
}

/// What a program's live code, its files and the user call it.
pub struct Naming {
    pub label: String,
    pub is_users: bool,
    pub key: String,
    pub files: Vec<String>,
    pub lines: Vec<LineRow>,
}

impl Naming {
    pub fn apply(&self, row: &mut ProgramRow) {
        (row.key, row.files) = (self.key.clone(), self.files.join(FILE_SEPARATOR));
        if row.label_origin != "game" {
            row.alias = Some(row.alias_or_label()).filter(|&alias| alias != self.label).unwrap_or_default().to_owned();
            row.label.clone_from(&self.label);
            row.label_origin = if self.is_users { "user" } else { "derived" }.to_owned();
        }
    }
}

pub struct ProgramEntry {
    id: String,
    /// How a request to the game's processes names it. An operation has no such name.
    request_id: Option<ProgramId>,
    pub pixels_changed_pct: Option<f64>,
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
    /// `None` until its shaders have been read.
    pub naming: Option<Naming>,
    calls: u64,
    /// As in [`Timed`](super::frame::Timed).
    pub(super) methods: u8,
}

impl ProgramEntry {
    fn new(id: String, request_id: Option<ProgramId>, kind: Kind, traits: Traits) -> Self {
        let (label, derived_label, api, compile, shader_files, pixels_changed_pct) = Default::default();
        Self {
            id,
            request_id,
            pixels_changed_pct,
            kind,
            traits,
            label,
            derived_label,
            api,
            compile,
            shader_files,
            naming: None,
            calls: 0,
            methods: 0,
        }
    }
}

impl Default for Programs {
    fn default() -> Self {
        let builtin = |&builtin: &Builtin| {
            let request_id = (builtin == Builtin::FixedFunction).then_some(ProgramId::FIXED_FUNCTION);
            ProgramEntry::new(builtin.name().to_owned(), request_id, builtin.kind(), Traits::default())
        };
        Self {
            programs: Builtin::ALL.iter().map(builtin).collect(),
            by_id: HashMap::new(),
            vocabulary: Vocabulary::default(),
            call_names: vec![String::new()],
            extensions: BTreeMap::new(),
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
            self.programs.push(ProgramEntry::new(id.to_string(), Some(id), kind, traits));
            self.by_id.insert(id, index);
            index
        })
    }

    pub fn get_mut(&mut self, index: ProgramIndex) -> &mut ProgramEntry {
        &mut self.programs[index.as_usize()]
    }

    pub fn indices(&self) -> impl Iterator<Item = ProgramIndex> + use<> {
        ProgramIndex::all().take(self.programs.len())
    }

    pub fn id(&self, index: ProgramIndex) -> &str {
        &self.programs[index.as_usize()].id
    }

    pub fn request_id(&self, index: ProgramIndex) -> Option<ProgramId> {
        self.programs[index.as_usize()].request_id
    }

    pub fn kind(&self, index: ProgramIndex) -> Kind {
        self.programs[index.as_usize()].kind
    }

    /// The label, and where it comes from. A derived one can change as more programs appear.
    pub fn label(&self, index: ProgramIndex) -> (String, &'static str) {
        let program = &self.programs[index.as_usize()];
        match program.naming.as_ref().filter(|_| program.label.is_none() && program.traits.name.is_none()) {
            Some(naming) => (naming.label.clone(), if naming.is_users { "user" } else { "derived" }),
            None => self.first_label(index),
        }
    }

    pub(super) fn lines(&self, index: ProgramIndex) -> &[LineRow] {
        self.programs[index.as_usize()].naming.as_ref().map_or(&[], |naming| &naming.lines)
    }

    /// The label that a program has before it gets its [`Naming`].
    pub fn first_label(&self, index: ProgramIndex) -> (String, &'static str) {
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

    /// The programs that were called, slowest first. `once` gives the nanoseconds that per-frame figures leave out.
    pub(super) fn rows(
        &self,
        play: &Ledger,
        times: &Times,
        once: impl Fn(ProgramIndex) -> Option<f64>,
    ) -> Vec<(ProgramIndex, ProgramRow)> {
        let total = times.ms_per_frame(times.sum());
        let called = self.indices().filter(|index| self.programs[index.as_usize()].calls > 0);
        let mut rows: Vec<_> = called.map(|index| (index, self.row(index, play, times, once(index), total))).collect();
        let time = |row: &ProgramRow| row.gpu_ms_per_frame.unwrap_or(-1.0);
        rows.sort_by(|(_, a), (_, b)| {
            time(b).total_cmp(&time(a)).then(b.calls.cmp(&a.calls)).then(a.program.cmp(&b.program))
        });
        rows
    }

    fn row(&self, index: ProgramIndex, play: &Ledger, times: &Times, once: Option<f64>, total: f64) -> ProgramRow {
        let (program, totals, time) =
            (&self.programs[index.as_usize()], play.program(index), times.programs.get(&index));
        // A program that was never timed did not take zero time, but one that only loaded took none of play's.
        let only_loaded = totals.is_none_or(|totals| totals.frames == 0) && once.is_some() && times.frames > 0.0;
        let ms = time.map(|time| times.ms_per_frame(time.total)).or(only_loaded.then_some(0.0));
        let kept = |nanos: Option<Nanos>| Some(nanos?.as_millis() * time?.kept);
        // Untimed frames with more calls can lift the mean above every timed one.
        let mean_when_used =
            time.zip(totals).map(|(time, totals)| (time.total - time.restored) / totals.frames as f64 / 1e6);
        let max_ms =
            [kept(totals.and_then(|totals| totals.times.max())), mean_when_used, ms.filter(|_| time.is_some())];
        let methods = Method::ALL.iter().enumerate().filter(|(bit, _)| program.methods >> bit & 1 == 1);
        let (label, origin) = self.first_label(index);
        let mut row = ProgramRow {
            program: program.id.clone(),
            label,
            kind: program.kind,
            api: program.api.clone(),
            calls: program.calls,
            gpu_ms_per_frame: ms,
            gpu_pct: ms.filter(|_| total > 0.0).map(|ms| 100.0 * ms / total),
            p50_ms: kept(totals.and_then(|totals| totals.times.percentile(50))),
            p95_ms: kept(totals.and_then(|totals| totals.times.percentile(95))),
            max_ms: max_ms.into_iter().flatten().reduce(f64::max),
            compile_ms: program.compile.map(Nanos::as_millis),
            source: methods.map(|(_, method)| method.name()).collect::<Vec<_>>().join("+"),
            calls_per_frame: (play.frames > 0)
                .then(|| totals.map_or(0, |totals| totals.calls) as f64 / play.frames as f64),
            label_origin: origin.to_owned(),
            shaders: program.shader_files.join(" "),
            // Under a nanosecond a frame is shown as 0, of which there is no percentage.
            error_pct: time
                .filter(|time| time.total >= times.frames.max(1.0))
                .map(|time| 100.0 * time.margin / time.total),
            once_ms: once.map(|once| (once - time.map_or(0.0, |time| time.restored)).max(0.0) / 1e6),
            timing_ms_per_frame: time.map(|time| times.ms_per_frame(time.timing)),
            key: if origin == "builtin" { program.id.clone() } else { String::new() },
            files: String::new(),
            alias: String::new(),
            pixels_changed_pct: program.pixels_changed_pct,
        };
        if let Some(naming) = &program.naming {
            naming.apply(&mut row);
        }
        row
    }
}
