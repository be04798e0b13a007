//! A program's shaders, and the variants that can be made of them.

use std::path::{Path, PathBuf};

use fips_shim::wire::experiments::{self, Shaders};
use fips_shim::wire::limits::SOURCE_BYTES;
use fips_shim::wire::{Builtin, Language, Stage};

use super::stores::Stores;
use crate::analysis::rows::{ProgramRow, Report};
use crate::report::folder::Folder;
use crate::report::load::load_shaders;
use crate::report::naming::driver;
use crate::shader::spirv::{Module, Reading, rewrite as spirv};
use crate::shader::{Driver, LineRun, Listing, ShaderFile, Site, Variants, lines, rewrite as glsl, tokens};

/// In pipeline order.
pub struct Code {
    pub shaders: Vec<StageCode>,
    pub is_vulkan: bool,
    /// For Vulkan: its files under `--source`, and that option's folders.
    pub files: Vec<OwnFile>,
    pub folders: Vec<PathBuf>,
    /// Why no variant can be made of it.
    obstacle: Option<&'static str>,
    /// Any other program with no shaders has some that fips has not seen.
    is_fixed_function: bool,
}

pub struct OwnFile {
    /// As the report has it.
    name: String,
    pub path: PathBuf,
    pub text: String,
}

pub struct StageCode {
    /// In the report's folder.
    pub file: String,
    pub stage: Stage,
    pub text: String,
    pub module: Option<Module>,
    parsed: Result<Box<dyn Variants>, String>,
    /// What an extra call runs where nothing is replaced.
    unchanged: Result<experiments::Code, String>,
    stores: Stores,
    /// From its `#line` directives, or the files that its module carries.
    pub stretches: Vec<LineRun>,
}

/// A function, loop, branch or texture read, by the indices of its shader and of itself in that.
#[derive(Clone, Copy, PartialEq)]
pub struct SiteIndex {
    pub shader: usize,
    pub site: usize,
}

/// Outside comments, and other than as the name of a macro's parameter.
fn has_word(text: &str, words: &[&str]) -> bool {
    lines(&text.replace("\\\r\n", "").replace("\\\n", "")).iter().any(|line| {
        let definition =
            line.directive().filter(|directive| directive.0 == "define").map_or("", |directive| directive.1);
        let head = definition.split_once('(').filter(|head| !head.0.contains(char::is_whitespace));
        let parameters = head.and_then(|head| head.1.split(')').next()).unwrap_or_default();
        tokens(&line.code).any(|word| words.contains(&word) && tokens(parameters).all(|parameter| parameter != word))
    })
}

/// Parses each stage, from the last one back, as each must know what the next needs of it.
fn parse_all<T>(
    shaders: &[StageCode],
    parse: impl Fn(&StageCode) -> Result<T, String>,
    precede: impl Fn(&mut T, Option<&T>),
) -> Vec<Result<T, String>> {
    let mut all = Vec::from_iter(shaders.iter().map(parse));
    for next in (1..all.len()).rev() {
        let (before, after) = all.split_at_mut(next);
        before[next - 1].iter_mut().for_each(|shader| precede(shader, after[0].as_ref().ok()));
    }
    all
}

fn read_glsl(shaders: &mut [StageCode], driver: Driver) {
    let parse = |shader: &StageCode| glsl::Shader::parse(&shader.text, shader.stage, driver);
    for (parsed, shader) in parse_all(shaders, parse, glsl::Shader::precede).into_iter().zip(shaders) {
        shader.stores = Stores::of(&shader.text, parsed.as_ref().ok());
        shader.unchanged = Ok(experiments::Code::Glsl(shader.text.clone()));
        shader.parsed = parsed.map(|parsed| Box::new(parsed) as _);
    }
}

fn read_spirv(shaders: &mut [StageCode], files: &[OwnFile]) {
    let files = Vec::from_iter(files.iter().map(|file| (file.name.clone(), file.text.clone())));
    let parse = |shader: &StageCode| spirv::Shader::parse(shader.module.as_ref().ok_or("it is missing")?, shader.stage);
    for (mut parsed, shader) in parse_all(shaders, parse, spirv::Shader::precede).into_iter().zip(shaders) {
        let Some(module) = &shader.module else { continue };
        parsed.iter_mut().for_each(|parsed| parsed.find_sites(module, &files));
        shader.stores = if spirv::stores(module) { Stores::Bound } else { Stores::Nothing };
        let unchanged = match &parsed {
            _ if shader.stores == Stores::Nothing => Ok(module.clone()),
            Ok(parsed) => parsed.unchanged(),
            Err(cause) => Err(unparsed(shader.stage, cause)),
        };
        shader.unchanged = unchanged.map(|module| experiments::Code::Spirv(module.0));
        shader.parsed = parsed.map(|parsed| Box::new(parsed) as _);
    }
}

fn unparsed(stage: Stage, cause: &str) -> String {
    format!("fips cannot parse its {} shader: {cause}", stage.name())
}

fn own_files(program: &ProgramRow, folders: &[PathBuf]) -> Vec<OwnFile> {
    let read = |name: &str, folder: &PathBuf| {
        let path = Some(folder.join(name))
            .filter(|path| path.metadata().is_ok_and(|file| file.is_file() && file.len() <= SOURCE_BYTES as u64))?;
        Some(OwnFile {
            name: name.to_owned(),
            text: crate::ui::text::decode(&std::fs::read(&path).ok()?).ok()?.into_owned(),
            path,
        })
    };
    program.files().filter_map(|name| folders.iter().find_map(|folder| read(name, folder))).collect()
}

impl Code {
    /// `folder` is the report's, and `sources` are those of `--source`.
    pub fn load(report: &Report, program: &ProgramRow, folder: &Path, sources: &[PathBuf]) -> Self {
        let (files, driver) = (load_shaders(&Folder::new(folder), program), driver(&report.run, program));
        let are_all = |is_it: fn(&ShaderFile) -> bool| !files.is_empty() && files.iter().all(is_it);
        let (is_vulkan, is_glsl) =
            (program.api == "vulkan", are_all(|file| file.is(Language::Glsl) && file.text.is_some()));
        let is_whole = are_all(|file| file.spirv.as_ref().is_some_and(|module| 4 * module.0.len() < SOURCE_BYTES));
        let stage_code = |file: ShaderFile| {
            let listing = file.text.as_ref().and_then(|_| Listing::of(&file, driver, Reading::Disassembled));
            let (stage, stretches) = (file.stage()?, listing.map(|listing| listing.stretches).unwrap_or_default());
            let (text, unread) = (file.text.unwrap_or_default(), "it is not GLSL".to_owned());
            let (parsed, unchanged, stores) =
                (Err(unread.clone()), Err(unread), Stores::of(if is_vulkan { "" } else { &text }, None));
            Some(StageCode { file: file.name, stage, text, module: file.spirv, parsed, unchanged, stores, stretches })
        };
        let mut shaders: Vec<StageCode> = files.into_iter().filter_map(stage_code).collect();
        let files = if is_vulkan { own_files(program, sources) } else { Vec::new() };
        match () {
            () if is_vulkan && is_whole => read_spirv(&mut shaders, &files),
            () if is_glsl => read_glsl(&mut shaders, driver),
            () => {}
        }
        let has = |words: &[&str]| shaders.iter().any(|shader| has_word(&shader.text, words));
        let obstacle = match () {
            () if is_vulkan => (!is_whole).then_some("its SPIR-V is missing, or is larger than 1 MiB"),
            () if !is_glsl => Some("it has no GLSL source"),
            // Using any other program, even for a moment, would reset the game's choice of them.
            () if has(&["subroutine"]) => Some("it uses subroutines"),
            // A handle cannot be told from the number of a unit, so a variant would read another texture.
            () if has(&["bindless_sampler", "bindless_image", "GL_NV_bindless_texture"]) => {
                Some("its uniforms may hold bindless handles, which fips cannot copy")
            }
            () => None,
        };
        let is_fixed_function = program.program == Builtin::FixedFunction.name();
        Self { shaders, is_vulkan, files, folders: sources.to_vec(), obstacle, is_fixed_function }
    }

    /// What the game's own calls may store to.
    pub fn own_stores(&self) -> Stores {
        let each = self.shaders.iter().map(|shader| shader.stores);
        each.max().unwrap_or(if self.is_fixed_function { Stores::Nothing } else { Stores::Bound })
    }

    /// What a call may store to that has shaders from here. On Vulkan their stores are switched off.
    pub fn stores(&self) -> Stores {
        if self.is_vulkan { Stores::Nothing } else { self.own_stores() }
    }

    /// The index of its fragment or compute shader.
    pub fn last(&self) -> Option<usize> {
        self.shaders.iter().rposition(|shader| shader.stage >= Stage::Fragment)
    }

    pub fn parsed(&self, shader: Option<usize>) -> Result<&dyn Variants, String> {
        self.obstacle.map_or(Ok(()), Err)?;
        let shader = &self.shaders[shader.ok_or("it has no fragment shader")?];
        shader.parsed.as_deref().map_err(|cause| unparsed(shader.stage, cause))
    }

    pub fn site(&self, at: SiteIndex) -> Option<&Site> {
        self.shaders[at.shader].parsed.as_ref().ok()?.sites().get(at.site)
    }

    pub fn is_inside(&self, inner: SiteIndex, outer: SiteIndex) -> bool {
        let sites = self.parsed(Some(outer.shader)).map(|shader| shader.inside(Some(outer.site))).unwrap_or_default();
        inner.shader == outer.shader && sites.contains(&inner.site)
    }

    /// All of its shaders, with those replaced for which `replace` gives other code.
    pub fn replacing(&self, replace: impl Fn(usize, Stage) -> Option<experiments::Code>) -> Result<Shaders, String> {
        self.obstacle.map_or(Ok(()), Err)?;
        let shader = |(index, shader): (usize, &StageCode)| {
            Ok((shader.stage, replace(index, shader.stage).map_or_else(|| shader.unchanged.clone(), Ok)?))
        };
        self.shaders.iter().enumerate().map(shader).collect()
    }

    /// The same, for GLSL.
    pub fn with(&self, replace: impl Fn(usize, Stage) -> Option<String>) -> Result<Shaders, String> {
        self.replacing(|index, stage| replace(index, stage).map(experiments::Code::Glsl))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_keyword_counts_only_where_the_driver_may_see_it() {
        for (text, has) in [
            ("subroutine void light();", true),
            ("#define KIND subroutine", true),
            ("#define KIND (subroutine)", true),
            ("#define KIND(a) \\\n subroutine(a)", true),
            ("// a subroutine\nint subroutines;", false),
            ("#define CALL(a, subroutine) \\\n light_##subroutine(a)", false),
        ] {
            assert_eq!(super::has_word(text, &["subroutine"]), has, "{text}");
        }
    }
}
