//! A program that fixes are looked for in, or that is built from the same files as one.

use std::collections::BTreeMap;

use fips_shim::wire::Stage;
use fips_shim::wire::experiments::{Change, Shaders, Trial, TrialKey};
use fips_shim::wire::observations::{Values, Watched};

use super::files::{FileEdit, Files};
use super::text::{Reader, Text, build};
use crate::analysis::rows::{ProgramRow, Report};
use crate::experiment::code::Code;
use crate::experiment::subject::{Metric, Question, Subject};
use crate::report::naming::driver;
use crate::shader::Driver;
use crate::shader::fixes::{Seen, apply};

/// Of a program's time.
const COSTLY_GEOMETRY: f64 = 0.2;

pub struct Program {
    pub subject: Subject,
    pub label: String,
    /// Otherwise it is only checked, as a patch would reach it too.
    pub is_searched: bool,
    /// Its time in a frame before the experiments.
    pub ms: f64,
    /// From the last stage back.
    pub texts: Vec<Text>,
    /// Why no fix can be tried in it, or in its last stage.
    pub obstacle: Option<String>,
    /// Whether the stages before its last may take enough time to be worth fixing.
    pub has_costly_geometry: bool,
    pub watched: Vec<Watched>,
    pub seen: Seen,
    /// Whether it was drawn while it was watched.
    pub is_drawn: bool,
    is_es: bool,
    extensions: BTreeMap<String, bool>,
}

/// Two stages of a Vulkan program may give one name to different things.
fn prefix(code: &Code, text: &Text) -> String {
    if code.is_vulkan { format!("{}:", text.stage.name()) } else { String::new() }
}

impl Program {
    pub fn new(subject: Subject, is_searched: bool, row: &ProgramRow, report: &Report, files: &mut Files) -> Self {
        let (code, driver) = (&subject.code, driver(&report.run, row));
        let mut obstacle = subject.change(Question::Without, Metric::FrameTime).and(code.replacing(|_, _| None)).err();
        let mut reader = Reader { report, row, code, driver, files };
        let mut texts = Vec::new();
        for shader in code.shaders.iter().rev().filter(|_| obstacle.is_none()).collect::<Vec<_>>() {
            // Desktop OpenGL can link several shaders of one stage, and each may call into the others.
            let is_alone = code.shaders.iter().filter(|other| other.stage == shader.stage).count() == 1;
            match reader
                .read(shader)
                .and_then(|text| is_alone.then_some(text).ok_or("it has several shaders for one stage".into()))
            {
                Ok(text) => texts.push(text),
                Err(cause) if texts.is_empty() => obstacle = obstacle.or(Some(cause)),
                Err(_) => {}
            }
        }
        let mut watched = Vec::<Watched>::new();
        for text in &texts {
            let old = code.shaders.iter().find(|shader| shader.stage == text.stage && code.is_vulkan);
            let module = old.and_then(|old| text.named_module(old.module.as_ref()?));
            for uniform in text.source.uniforms() {
                let name = format!("{}{}", prefix(code, text), uniform.name);
                let home = module.as_ref().and_then(|module| module.home_of(&uniform.name));
                if home.is_some() == code.is_vulkan && watched.iter().all(|known| known.name != name) {
                    watched.push(Watched { name, home, ..uniform.watched() });
                }
            }
        }
        let last = report.stages.iter().find(|stage| stage.program == row.program && stage.stage == Stage::Fragment);
        let part = last.and_then(|last| last.gpu_ms_per_frame).zip(row.gpu_ms_per_frame).map(|(last, all)| last / all);
        let has_costly_geometry = part.is_none_or(|part| part < 1.0 - COSTLY_GEOMETRY);
        let (label, ms) = (row.label.clone(), row.gpu_ms_per_frame.unwrap_or_default());
        let (is_es, extensions) = (driver.is_es, driver.extensions.clone());
        Self {
            subject,
            label,
            is_searched,
            ms,
            texts,
            obstacle,
            has_costly_geometry,
            watched,
            seen: Seen::default(),
            is_drawn: false,
            is_es,
            extensions,
        }
    }

    pub fn add_values(&mut self, values: &Values) {
        self.is_drawn |= values.calls > 0;
        let values_by_name =
            self.watched.iter().map(|watched| watched.name.clone()).zip(values.tallies.iter().copied()).collect();
        self.seen.merge(&Seen { values: values_by_name, anisotropy: values.anisotropy });
    }

    /// By the names that the text gives them.
    pub fn seen_in(&self, text: &Text) -> Seen {
        let prefix = prefix(&self.subject.code, text);
        let own = self
            .seen
            .values
            .iter()
            .filter_map(|(name, tallies)| Some((name.strip_prefix(&prefix)?.to_owned(), *tallies)));
        Seen { values: own.collect(), anisotropy: self.seen.anisotropy }
    }

    pub fn is_reached_by(&self, edits: &[&FileEdit]) -> bool {
        self.texts.iter().any(|text| !text.edits(edits).is_empty())
    }

    pub fn can_have_all(&self, edits: &[&FileEdit]) -> bool {
        self.texts
            .iter()
            .map(|text| text.edits(edits))
            .all(|edits| edits.iter().all(|a| edits.iter().all(|b| !a.clashes_with(b))))
    }

    /// The error is a reason for the user.
    pub fn shaders(&self, edits: &[&FileEdit]) -> Result<Shaders, String> {
        let (code, driver) = (&self.subject.code, Driver { is_es: self.is_es, extensions: &self.extensions });
        let built = |text: &Text| match text.edits(edits) {
            edits if edits.is_empty() => Ok((text.stage, text.unchanged.clone())),
            edits => Ok((text.stage, build(code, driver, text.stage, apply(&text.text, &edits))?)),
        };
        let own = self.texts.iter().map(built).collect::<Result<BTreeMap<_, _>, String>>()?;
        code.replacing(|_, stage| own.get(&stage).cloned())
    }

    /// Its key is for the batch to give. With no change, each call is repeated as it is.
    pub fn trial(&self, change: Option<Change>) -> Result<Trial, String> {
        let (repeat, stores) = self.subject.change(Question::Repeat, Metric::ProgramTime)?;
        let (program, change) = (self.subject.request_id, change.unwrap_or(repeat));
        Ok(Trial { key: TrialKey(0), program, change, is_timed: false, hold: 1, stores, anisotropy: None })
    }

    pub fn timing(&self, edits: &[&FileEdit], anisotropy: Option<u8>) -> Result<Trial, String> {
        let change = Change::Shaders { original: self.shaders(&[])?, variant: self.shaders(edits)? };
        Ok(Trial { is_timed: true, anisotropy, ..self.trial(Some(change))? })
    }

    pub fn comparison(&self, edits: &[&FileEdit], anisotropy: Option<u8>) -> Result<Trial, String> {
        Ok(Trial { anisotropy, ..self.trial(Some(Change::Compare(self.shaders(edits)?)))? })
    }
}
