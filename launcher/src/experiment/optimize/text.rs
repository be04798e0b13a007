//! The GLSL in which one stage of a program is fixed, and where each of its lines is in the user's files.
//!
//! For OpenGL it is what the driver got. For Vulkan it is the user's file with its includes, or else the decompiled module.

use fips_shim::wire::Stage;
use fips_shim::wire::experiments;

use super::files::{FileEdit, Files, Place};
use crate::analysis::optimized::FIX_FOLDER;
use crate::analysis::rows::{ProgramRow, Report};
use crate::experiment::code::{Code, StageCode};
use crate::experiment::tried::{Content, Fault, Tried, UserFile};
use crate::shader::fixes::{Edit, Source};
use crate::shader::spirv::rewrite::Unit;
use crate::shader::spirv::{Module, Reading};
use crate::shader::{Driver, file_name, lines};

const MAX_INCLUDE_DEPTH: usize = 8;
const MAX_LINES: usize = 50_000;
const ENDINGS: [(Stage, &str); 3] = [(Stage::Vertex, "vert"), (Stage::Fragment, "frag"), (Stage::Compute, "comp")];

pub struct Text {
    pub stage: Stage,
    pub text: String,
    pub source: Source,
    /// For each line.
    pub own: Vec<Option<Place>>,
    /// The whole of it, as a file in the report.
    pub saved: usize,
    /// Built as a variant is, so that a gain is the fix's and not the compiler's.
    pub unchanged: experiments::Code,
}

pub struct Reader<'a> {
    pub report: &'a Report,
    pub row: &'a ProgramRow,
    pub code: &'a Code,
    pub driver: Driver<'a>,
    pub files: &'a mut Files,
}

impl Reader<'_> {
    /// The error is a reason for the user.
    pub fn read(&mut self, shader: &StageCode) -> Result<Text, String> {
        let stage = shader.stage;
        let Some(module) = shader.module.as_ref().filter(|_| self.code.is_vulkan) else {
            let mut own = vec![None; lines(&shader.text).len()];
            for row in self.report.lines.iter().filter(|row| row.shader == shader.file) {
                let Some(file) = self.files.own(&row.file) else { continue };
                let places = (row.file_line as usize..).map(|line| Some((file, line.checked_sub(1)?)));
                let run = own.iter_mut().skip((row.line as usize).saturating_sub(1)).take(row.lines as usize);
                run.zip(places).for_each(|(own, place)| *own = place);
            }
            return self.text(stage, &shader.file, shader.text.clone(), own);
        };
        let ending = ending(stage)?;
        let name = format!("{FIX_FOLDER}/{}.{ending}", self.row.program);
        let files = Vec::from_iter(self.row.files().filter_map(|name| self.files.own(name)));
        let mut likeliest = files.clone();
        likeliest.retain(|&file| self.files.all[file].text.contains("#version"));
        likeliest.sort_by_key(|&file| !self.files.all[file].name.contains(ending));
        for file in likeliest {
            let mut whole = Vec::new();
            if self.expand(file, &files, 0, &mut whole).is_some() {
                let (text, own): (String, _) = whole.into_iter().unzip();
                if let Ok(text) = self.text(stage, &name, text, own) {
                    return Ok(text);
                }
            }
        }
        let text = Some(module.read(Reading::Decompiled).0).filter(|text| text.starts_with("#version"));
        let text = text.ok_or("it has no GLSL under --source, and spirv-cross is missing or cannot read it")?;
        let own = vec![None; lines(&text).len()];
        self.text(stage, &name, text, own)
    }

    /// `None` if it includes a file that is not among `files`.
    fn expand(
        &self,
        file: usize,
        files: &[usize],
        depth: usize,
        whole: &mut Vec<(String, Option<Place>)>,
    ) -> Option<()> {
        (depth < MAX_INCLUDE_DEPTH && whole.len() < MAX_LINES).then_some(())?;
        for (number, line) in lines(&self.files.all[file].text).iter().enumerate() {
            let Some(("include", path)) = line.directive() else {
                whole.push((format!("{}\n", line.raw), Some((file, number))));
                continue;
            };
            let is_it = |other: &&usize| {
                file_name(&self.files.all[**other].name) == file_name(path.trim_matches(['"', '<', '>']))
            };
            self.expand(*files.iter().find(is_it)?, files, depth + 1, whole)?;
        }
        Some(())
    }

    fn text(&mut self, stage: Stage, name: &str, text: String, mut own: Vec<Option<Place>>) -> Result<Text, String> {
        let source = Source::read(&text, self.driver)
            .map_err(|cause| format!("fips cannot read its {} shader: {cause}", stage.name()))?;
        let unchanged = build(self.code, self.driver, stage, text.clone())?;
        own.iter_mut()
            .zip(lines(&text))
            .for_each(|(own, line)| *own = own.filter(|&place| self.files.has(place, &line.code)));
        Ok(Text { stage, saved: self.files.add_saved(name, &text), text, source, own, unchanged })
    }
}

fn ending(stage: Stage) -> Result<&'static str, String> {
    let known = ENDINGS.iter().find(|known| known.0 == stage);
    known.map(|known| known.1).ok_or_else(|| format!("on Vulkan, fips does not fix {} shaders", stage.name()))
}

pub fn build(code: &Code, driver: Driver, stage: Stage, text: String) -> Result<experiments::Code, String> {
    if !code.is_vulkan {
        return Ok(experiments::Code::Glsl(text));
    }
    let file = UserFile {
        path: format!("fips-variant.{}", ending(stage)?).into(),
        content: Content::Text(text),
        original: None,
    };
    let tried = Tried::of(code, driver, &file).map_err(|fault| match fault {
        Fault::Uncompiled(log) => uncompiled(&log),
        Fault::Missing(program, _) => format!("{program} is not installed"),
        Fault::Unfit(cause) => cause,
    })?;
    Ok(tried.shaders.into_iter().find(|shader| shader.0 == stage).ok_or("it has no entry point")?.1)
}

pub fn uncompiled(log: &str) -> String {
    let first = log.lines().find(|line| line.to_lowercase().contains("error")).or(log.lines().next());
    format!("the variant does not compile: {}", first.unwrap_or_default())
}

impl Text {
    /// Compiled to stand for `old`, and with its names, which a variant loses.
    pub fn named_module(&self, old: &Module) -> Option<Module> {
        let file = tempfile::NamedTempFile::with_suffix(".glsl").ok()?;
        std::fs::write(&file, &self.text).ok()?;
        Unit { path: file.path(), text: &self.text, folders: &[] }.compile(old, self.stage).ok()
    }

    /// Those of the edits that reach it.
    pub fn edits(&self, edits: &[&FileEdit]) -> Vec<Edit> {
        let here = |(file, edit): &FileEdit| {
            let lines = (0..self.own.len())
                .filter(|&line| [self.own[line], Some((self.saved, line))].contains(&Some((*file, edit.line))));
            Vec::from_iter(lines.map(|line| Edit { line, ..edit.clone() }))
        };
        edits.iter().flat_map(|edit| here(edit)).collect()
    }

    /// In the user's files, or else in the saved code.
    pub fn file_edits(&self, edits: &[Edit], is_own: bool) -> Vec<FileEdit> {
        let placed = |edit: &Edit| {
            let (file, line) = self.own[edit.line].filter(|_| is_own).unwrap_or((self.saved, edit.line));
            (file, Edit { line, ..edit.clone() })
        };
        edits.iter().map(placed).collect()
    }

    pub fn has_file(&self, file: usize) -> bool {
        self.own.iter().flatten().any(|place| place.0 == file)
    }
}
