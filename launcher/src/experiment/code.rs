//! A program's shaders, and the variants that can be made of them.

use std::path::Path;

use fips_shim::wire::experiments::Shaders;
use fips_shim::wire::{Builtin, Language, Stage};

use super::stores::Stores;
use crate::analysis::rows::{ProgramRow, Report};
use crate::report::folder::Folder;
use crate::report::load::load_shaders;
use crate::report::naming::driver;
use crate::shader::rewrite::{Shader, Site};
use crate::shader::spirv::Reading;
use crate::shader::{LineRun, Listing};

/// In pipeline order.
pub struct Code {
    pub shaders: Vec<StageCode>,
    /// Why no variant can be made of it.
    obstacle: Option<&'static str>,
    /// Any other program with no shaders has some that fips has not seen.
    is_fixed_function: bool,
}

pub struct StageCode {
    /// In the report's folder.
    pub file: String,
    pub stage: Stage,
    pub text: String,
    pub parsed: Result<Shader, String>,
    /// From its `#line` directives.
    pub stretches: Vec<LineRun>,
}

/// A function, loop or texture read, by the indices of its shader and of itself in that.
#[derive(Clone, Copy, PartialEq)]
pub struct SiteIndex {
    pub shader: usize,
    pub site: usize,
}

fn has_word(shaders: &[StageCode], words: &[&str]) -> bool {
    let all = shaders.iter().flat_map(|shader| shader.text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
    all.into_iter().any(|word| words.contains(&word))
}

impl Code {
    pub fn load(report: &Report, program: &ProgramRow, folder: &Path) -> Self {
        let (files, driver) = (load_shaders(&Folder::new(folder), program), driver(&report.run, program));
        let is_glsl = !files.is_empty() && files.iter().all(|file| file.is(Language::Glsl) && file.text.is_some());
        let stage_code = |file: crate::shader::ShaderFile| {
            let (stage, stretches) =
                (file.stage()?, Listing::of(&file, driver, Reading::Disassembled).map(|listing| listing.stretches));
            let text = file.text.unwrap_or_default();
            let parsed = if is_glsl { Shader::parse(&text, stage, driver) } else { Err("it is not GLSL".into()) };
            Some(StageCode { file: file.name, stage, text, parsed, stretches: stretches.unwrap_or_default() })
        };
        let mut shaders: Vec<StageCode> = files.into_iter().filter_map(stage_code).collect();
        for next in (1..shaders.len()).rev() {
            let (before, after) = shaders.split_at_mut(next);
            before[next - 1].parsed.iter_mut().for_each(|shader| shader.precede(after[0].parsed.as_ref().ok()));
        }
        let obstacle = match () {
            () if !is_glsl => Some("it has no GLSL source"),
            // Using any other program, even for a moment, would reset the game's choice of them.
            () if has_word(&shaders, &["subroutine"]) => Some("it uses subroutines"),
            // A handle cannot be told from the number of a unit, so a variant would read another texture.
            () if has_word(&shaders, &["bindless_sampler", "bindless_image", "GL_NV_bindless_texture"]) => {
                Some("its uniforms may hold bindless handles, which fips cannot copy")
            }
            () => None,
        };
        Self { shaders, obstacle, is_fixed_function: program.program == Builtin::FixedFunction.name() }
    }

    pub fn stores(&self) -> Stores {
        let each = self.shaders.iter().map(|shader| Stores::of(&shader.text, shader.parsed.as_ref().ok()));
        each.max().unwrap_or(if self.is_fixed_function { Stores::Nothing } else { Stores::Bound })
    }

    /// The index of its fragment or compute shader.
    pub fn last(&self) -> Option<usize> {
        self.shaders.iter().rposition(|shader| shader.stage >= Stage::Fragment)
    }

    pub fn parsed(&self, shader: Option<usize>) -> Result<&Shader, String> {
        self.obstacle.map_or(Ok(()), Err)?;
        let shader = &self.shaders[shader.ok_or("it has no fragment shader")?];
        shader.parsed.as_ref().map_err(|cause| format!("fips cannot parse its {} shader: {cause}", shader.stage.name()))
    }

    pub fn site(&self, at: SiteIndex) -> Option<&Site> {
        self.shaders[at.shader].parsed.as_ref().ok()?.sites().get(at.site)
    }

    pub fn is_inside(&self, inner: SiteIndex, outer: SiteIndex) -> bool {
        let sites = self.parsed(Some(outer.shader)).map(|shader| shader.inside(Some(outer.site))).unwrap_or_default();
        inner.shader == outer.shader && sites.contains(&inner.site)
    }

    /// All of its shaders, with those replaced for which `replace` gives a text.
    pub fn with(&self, replace: impl Fn(usize, Stage) -> Option<String>) -> Result<Shaders, String> {
        self.obstacle.map_or(Ok(()), Err)?;
        let shader = |(index, shader): (usize, &StageCode)| {
            (shader.stage, replace(index, shader.stage).unwrap_or_else(|| shader.text.clone()))
        };
        Ok(self.shaders.iter().enumerate().map(shader).collect())
    }
}
