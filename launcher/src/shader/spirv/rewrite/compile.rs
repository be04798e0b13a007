//! Compiles a file of the user's to stand for one of the game's modules, with the usual compiler of its language.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use fips_shim::wire::Stage;
use fips_shim::wire::spirv::{Choices, OP_ENTRY_POINT, OP_STRING, stage_of, string};

use super::code::Code;
use crate::shader::hints::{file_name, has_ending};
use crate::shader::spirv::{Compiler, Module, OP_MODULE_PROCESSED, OP_NAME, OP_SOURCE, specialise, tool};
use crate::shader::text::{lines, tokens};
use crate::shader::traits::Dialect;

const MAX_WAIT: Duration = Duration::from_secs(60);

/// For each stage: what glslang calls it, which is also its files' ending, what Slang does, and DXC's profile.
const STAGES: [(Stage, &str, &str, &str); 8] = [
    (Stage::Vertex, "vert", "vertex", "vs_6_2"),
    (Stage::TessControl, "tesc", "hull", "hs_6_2"),
    (Stage::TessEval, "tese", "domain", "ds_6_2"),
    (Stage::Geometry, "geom", "geometry", "gs_6_2"),
    (Stage::Task, "task", "amplification", "as_6_5"),
    (Stage::Mesh, "mesh", "mesh", "ms_6_5"),
    (Stage::Fragment, "frag", "fragment", "ps_6_2"),
    (Stage::Compute, "comp", "compute", "cs_6_2"),
];

/// Why a file cannot be tried.
#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    /// With the compiler's message.
    Uncompiled(String),
    /// A program that is needed, and where to get it.
    Missing(&'static str, &'static str),
    /// With the reason.
    Unfit(String),
}

impl From<String> for Fault {
    fn from(reason: String) -> Self {
        Self::Unfit(reason)
    }
}

/// Its names, of which the first is the best known, and where to get it.
struct Tool(&'static [&'static str], &'static str);

const GLSLANG: Tool = Tool(&["glslangValidator", "glslang"], "the package glslang-tools or glslang, or the Vulkan SDK");
const DXC: Tool = Tool(&["dxc"], "the DirectX Shader Compiler, or the Vulkan SDK");
const SLANG: Tool = Tool(&["slangc"], "a release of Slang, or the Vulkan SDK");
const NAGA: Tool = Tool(&["naga"], "it with `cargo install naga-cli`");
const VALIDATOR: Tool = Tool(&["spirv-val"], "the package spirv-tools, or the Vulkan SDK");

impl Tool {
    /// The inner error is what it wrote.
    fn run(&self, arguments: &[OsString]) -> Result<Result<(), String>, Fault> {
        for name in self.0 {
            match tool::run(Command::new(name).args(arguments).env("NO_COLOR", "1"), MAX_WAIT, true) {
                Ok((true, _)) => return Ok(Ok(())),
                Ok((false, log)) if log.trim().is_empty() => {
                    return Ok(Err(format!("{name} failed, or took over a minute")));
                }
                Ok((false, log)) => return Ok(Err(log)),
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => Err(format!("{name} cannot be run: {error}"))?,
            }
        }
        Err(Fault::Missing(self.0[0], self.1))
    }
}

/// A file that holds an entry point.
pub struct Unit<'a> {
    pub path: &'a Path,
    pub text: &'a str,
    /// Where its includes and imports are looked for.
    pub folders: &'a [PathBuf],
}

impl Unit<'_> {
    fn dialect(&self, old: &Module) -> Dialect {
        let name = self.path.to_string_lossy();
        match old.dialect() {
            _ if lines(self.text).iter().any(|line| matches!(line.directive(), Some(("version", _)))) => Dialect::Glsl,
            _ if has_ending(&name, &["wgsl"]) => Dialect::Wgsl,
            _ if has_ending(&name, &["slang"]) => Dialect::Slang,
            _ if has_ending(&name, &["hlsl", "fx"]) => Dialect::Hlsl,
            _ if has_ending(&name, &["glsl"]) => Dialect::Glsl,
            own => own.unwrap_or(Dialect::Glsl),
        }
    }

    /// The one that its name gives, as in `water.frag` or `water.frag.hlsl`.
    pub fn stage(&self) -> Option<Stage> {
        let name = self.path.to_string_lossy();
        file_name(&name).rsplit('.').take(2).find_map(|ending| Some(STAGES.iter().find(|stage| stage.1 == ending)?.0))
    }

    pub fn defines(&self, function: &str) -> bool {
        let lines = lines(self.text);
        let words = Vec::from_iter(lines.iter().flat_map(|line| tokens(&line.code)));
        words.windows(2).any(|pair| pair == [function, "("])
    }

    /// For the same stage, version of SPIR-V and macros as `old`. The module may have other entry points too.
    pub fn compile(&self, old: &Module, stage: Stage) -> Result<Module, Fault> {
        let &(_, ending, slang_stage, profile) =
            STAGES.iter().find(|known| known.0 == stage).ok_or("it traces rays".to_owned())?;
        let folder = tempfile::tempdir().map_err(|error| error.to_string())?;
        let (output, minor) = (folder.path().join("out.spv"), old.minor_version());
        let entry = old.entry_names().into_iter().rev().find(|name| self.defines(name));
        let (own_entry, out) = (entry.as_deref().unwrap_or("main"), output.to_string_lossy());
        let words = |text: &str| Vec::from_iter(text.split_whitespace().map(OsString::from));
        let glslang =
            format!("--quiet --target-env {} --target-env spirv1.{minor} -S {ending}", &old.environment()[..9]);
        let (tool, mut arguments, output_flag) = match (self.dialect(old), old.compiler()) {
            (Dialect::Wgsl, _) => (NAGA, words("--input-kind wgsl --keep-coordinate-space"), ""),
            (Dialect::Glsl, _) => (GLSLANG, words(&glslang), "-o"),
            (Dialect::Hlsl, Compiler::Glslang) => (GLSLANG, words(&format!("{glslang} -D -e {own_entry}")), "-o"),
            (Dialect::Slang, _) | (Dialect::Hlsl, Compiler::Slang) => {
                let entry = entry.map(|name| format!("-entry {name} -stage {slang_stage}")).unwrap_or_default();
                (
                    SLANG,
                    words(&format!("-target spirv -O0 -profile spirv_1_{minor} -fvk-use-entrypoint-name {entry}")),
                    "-o",
                )
            }
            (Dialect::Hlsl, _) => {
                let environment = old.environment().replace("spv", "spirv");
                (DXC, words(&format!("-spirv -fspv-target-env={environment} -T {profile} -E {own_entry}")), "-Fo")
            }
        };
        arguments.insert(0, self.path.into());
        if !output_flag.is_empty() {
            arguments.extend(self.folders.iter().map(|folder| format!("-I{}", folder.display()).into()));
            arguments.extend(old.macros().into_iter().map(|definition| format!("-D{definition}").into()));
            arguments.push(output_flag.into());
        }
        arguments.push((*out).into());
        tool.run(&arguments)?.map_err(Fault::Uncompiled)?;
        let mut new = Module::of(&std::fs::read(&output).map_err(|_| "it has no entry point".to_owned())?);
        // Only a recent naga can be told a version. What it writes as 1.0 is valid up to 1.3, which subgroups need.
        if let Some(version) = new.0.get_mut(1).filter(|_| self.dialect(old) == Dialect::Wgsl) {
            *version = 1 << 16 | minor.min(3) << 8;
        }
        Ok(new)
    }
}

impl Module {
    fn minor_version(&self) -> u32 {
        self.0.get(1).map_or(0, |version| version >> 8 & 0xff)
    }

    /// The first Vulkan that takes its version.
    fn environment(&self) -> &'static str {
        match self.minor_version() {
            0 => "vulkan1.0",
            1..=3 => "vulkan1.1",
            4 => "vulkan1.1spv1.4",
            5 => "vulkan1.2",
            _ => "vulkan1.3",
        }
    }

    /// Those of its compiler's command line, which debug information may hold.
    fn macros(&self) -> Vec<String> {
        // Before SPIR-V 1.1, glslang puts its notes above the source.
        let preamble = |operands: &[u32]| {
            let text = string(operands.get(3..).unwrap_or_default());
            Vec::from_iter(text.lines().take_while(|line| line.starts_with("// OpModule"))).join("\n")
        };
        let notes = self.all(OP_MODULE_PROCESSED).map(string).chain(self.all(OP_SOURCE).map(preamble));
        let commands = self.all(OP_STRING).map(|operands| string(operands.get(1..).unwrap_or_default()));
        let commands =
            commands.filter(|text| !text.contains('\n') && (text.contains("-spirv") || text.contains("-target spirv")));
        let mut found = Vec::new();
        for line in Vec::from_iter(notes.chain(commands)).iter().flat_map(|note| note.lines()) {
            match line.split_once("define-macro ") {
                Some((_, definition)) => found.push(definition.to_owned()),
                None => found.extend(
                    line.split(" -D").skip(1).filter_map(|rest| rest.split_whitespace().next()).map(str::to_owned),
                ),
            }
        }
        found
    }

    /// With only its entry point for that stage: the one that `old` names, or else the only one.
    pub fn entry_like(&self, old: &Self, stage: Stage) -> Option<Self> {
        let entries =
            self.all(OP_ENTRY_POINT).filter(|operands| operands.len() > 2 && stage_of(operands[0]) == Some(stage));
        let (entries, wanted) = (Vec::from_iter(entries), old.entry_names());
        let names = |entry: &[u32]| [Some(string(&entry[2..])), self.text_of(OP_NAME, entry[1])];
        let named = wanted
            .iter()
            .rev()
            .find_map(|name| entries.iter().find(|entry| names(entry).contains(&Some(name.clone()))));
        let entry = named.or(entries.first().filter(|_| entries.len() == 1))?;
        let choices = Choices { entry_point: string(&entry[2..]), constants: Vec::new() };
        Some(Self::of(&specialise(&self.bytes(), stage, &choices)))
    }

    /// It may use the looser layouts of blocks only if `old` does.
    pub fn validate(&self, old: &Self) -> Result<(), Fault> {
        let check = |module: &Self, layout: Option<&str>| {
            let file =
                tempfile::NamedTempFile::new().and_then(|file| std::fs::write(&file, module.bytes()).map(|()| file));
            let file = file.map_err(|error| error.to_string())?;
            let options = ["--target-env", old.environment(), "--allow-localsizeid"].into_iter().chain(layout);
            VALIDATOR.run(&Vec::from_iter(options.map(OsString::from).chain([file.path().into()])))
        };
        let Err(log) = check(self, None)? else { return Ok(()) };
        // A validator may not know the language that debug information names.
        let old = &Code::read(old).map(|code| code.write(&code.insts))?;
        let loose = Some("--scalar-block-layout");
        let is_old_valid = check(old, None)?.is_ok();
        if !is_old_valid && check(self, loose)?.is_ok() {
            return Ok(());
        }
        let too = if is_old_valid || check(old, loose)?.is_ok() {
            ""
        } else {
            " (it rejects the game's own too, so it may be too old)"
        };
        Err(format!(
            "spirv-val rejects it{too}: {}",
            log.lines().next().unwrap_or_default().trim_start_matches("error: ")
        )
        .into())
    }
}
