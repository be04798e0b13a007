//! Turns a file of the user's into a program's shaders, on either API.
//!
//! For OpenGL the file is put inside the text that the engine gave the driver. For Vulkan it is compiled, checked against the
//! game's own module, and validated, as a Vulkan driver checks nothing.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use fips_shim::wire::Stage;
use fips_shim::wire::experiments::{self, Shaders};
use fips_shim::wire::limits::SOURCE_BYTES;
use fips_shim::wire::spirv::instructions;

use super::code::Code;
use super::stores::Stores;
use crate::shader::spirv::Module;
pub use crate::shader::spirv::rewrite::Fault;
use crate::shader::spirv::rewrite::{self as spirv, Unit};
use crate::shader::{Driver, Spliced, file_name, splice};
use crate::ui::error::{Error, Result};
use crate::ui::text::decode;

#[derive(Clone)]
pub struct UserFile {
    pub path: PathBuf,
    pub content: Content,
    /// Its text when the game loaded it, where that is known.
    pub original: Option<String>,
}

#[derive(Clone)]
pub enum Content {
    /// It need not be what is on disk.
    Text(String),
    Module(Module),
}

/// A file of the user's, in one program.
pub struct Tried {
    pub file: String,
    /// All of the program's.
    pub shaders: Shaders,
    /// Of the stages that the file stands for.
    pub stores: Stores,
    spliced: Option<Spliced>,
}

impl UserFile {
    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        let read = File::open(path).and_then(|file| file.take(SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes));
        read.map_err(|error| Error::io("read", path, &error))?;
        let refuse = |cause: &str| {
            Error::new(
                format!("cannot try {}: {cause}", path.display()),
                "give one shader's source, saved as UTF-8, or its SPIR-V",
            )
        };
        let module = Module::of(&bytes);
        let content = match decode(&bytes) {
            _ if bytes.len() > SOURCE_BYTES => Err(refuse("it is larger than 1 MiB"))?,
            _ if instructions(&module.0).next().is_some() => Content::Module(module),
            _ if path.extension().is_some_and(|ending| ending == "spv") => Err(refuse("it is not SPIR-V"))?,
            Err(line) => Err(refuse(&format!("line {line} is not text")))?,
            Ok(text) if text.trim().is_empty() => Err(refuse("it is empty"))?,
            Ok(text) => Content::Text(text.into_owned()),
        };
        Ok(Self { path: path.to_owned(), content, original: None })
    }

    pub fn name(&self) -> String {
        self.path.display().to_string()
    }
}

impl Tried {
    /// The file may also be one that the program's own include.
    pub fn of(code: &Code, driver: Driver, file: &UserFile) -> std::result::Result<Self, Fault> {
        Self::of_all(code, driver, std::slice::from_ref(file))
    }

    /// With several files at once. It has the name of the last, and a driver's log has that one's lines.
    pub fn of_all(code: &Code, driver: Driver, files: &[UserFile]) -> std::result::Result<Self, Fault> {
        let file = files.last().map(UserFile::name).unwrap_or_default();
        if code.is_vulkan {
            let each = files.iter().rev().map(|file| for_vulkan(code, file));
            let modules = each.collect::<std::result::Result<Vec<_>, _>>()?.concat();
            let own =
                |_, stage| Some(experiments::Code::Spirv(modules.iter().find(|found| found.0 == stage)?.1.0.clone()));
            return Ok(Self { file, shaders: code.replacing(own)?, stores: Stores::Nothing, spliced: None });
        }
        let (mut edited, mut spliced) = (BTreeMap::<Stage, String>::new(), None);
        for file in files {
            let Content::Text(text) = &file.content else { Err("it is SPIR-V, and the game uses OpenGL".to_owned())? };
            let stages = code.shaders.iter().map(|own| (own.stage, &**edited.get(&own.stage).unwrap_or(&own.text)));
            let new = splice(&Vec::from_iter(stages), &file.name(), text, file.original.as_deref())?;
            edited.extend(code.shaders.iter().filter_map(|own| Some((own.stage, new.text(own.stage)?))));
            spliced = Some(new);
        }
        let stores = |(&stage, text): (&Stage, &String)| {
            Stores::of(text, crate::shader::rewrite::Shader::parse(text, stage, driver).ok().as_ref())
        };
        let stores = edited.iter().map(stores).max().unwrap_or(Stores::Nothing);
        Ok(Self { file, shaders: code.with(|_, stage| edited.get(&stage).cloned())?, stores, spliced })
    }

    pub fn named(self, file: &str) -> Self {
        Self { file: file.to_owned(), ..self }
    }

    /// The driver's log, with the lines of the user's file.
    pub fn user_lines(&self, log: &str) -> String {
        self.spliced.as_ref().map_or_else(|| log.to_owned(), |spliced| spliced.user_lines(log))
    }
}

type Modules = Vec<(Stage, Module)>;

/// From the last stage back.
fn own_modules(code: &Code) -> Vec<(Stage, &Module)> {
    code.shaders.iter().rev().filter_map(|shader| Some((shader.stage, shader.module.as_ref()?))).collect()
}

fn for_vulkan(code: &Code, file: &UserFile) -> std::result::Result<Modules, Fault> {
    let text = match &file.content {
        Content::Text(text) => text,
        Content::Module(module) => {
            let each = own_modules(code)
                .into_iter()
                .filter_map(|(stage, old)| Some((stage, old, module.entry_like(old, stage)?)));
            let modules =
                each.map(|(stage, old, new)| checked(&new, old, stage)).collect::<std::result::Result<Modules, _>>()?;
            return if modules.is_empty() { Err(NO_ENTRY_POINT.to_owned().into()) } else { Ok(modules) };
        }
    };
    // The compiler gets copies of the program's files, so that the text stands for its own wherever that is included.
    let copies = tempfile::tempdir().map_err(|error| error.to_string())?;
    let absolute = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_default();
    let copy_of = |path: &Path| copies.path().join(absolute(path).strip_prefix("/").unwrap_or(path));
    let own = code.files.iter().map(|own| (&*own.path, &*own.text)).filter(|own| copy_of(own.0) != copy_of(&file.path));
    let all = Vec::from_iter([(&*file.path, &**text)].into_iter().chain(own));
    for (path, text) in &all {
        let copy = copy_of(path);
        copy.parent()
            .map_or(Ok(()), std::fs::create_dir_all)
            .and_then(|()| std::fs::write(&copy, text))
            .map_err(|error| error.to_string())?;
    }
    let folders = all
        .iter()
        .filter_map(|file| Some(absolute(file.0).parent()?.to_owned()))
        .chain(code.folders.iter().map(|folder| absolute(folder)));
    let folders = Vec::from_iter(folders);
    let folders = Vec::from_iter(folders.iter().map(|folder| copy_of(folder)).chain(folders.iter().cloned()));
    let paths = Vec::from_iter(all.iter().map(|file| copy_of(file.0)));
    let units =
        Vec::from_iter(all.iter().zip(&paths).map(|(file, path)| Unit { path, text: file.1, folders: &folders }));
    let is_main =
        |unit: &&Unit| own_modules(code).iter().any(|(_, old)| old.entry_names().iter().any(|name| unit.defines(name)));
    let is_included = all.len() == code.files.len() && !is_main(&&units[0]) && units.iter().any(|unit| is_main(&unit));
    let mains = if is_included { units.iter().filter(is_main).collect() } else { vec![&units[0]] };
    let in_users_words = |fault| match fault {
        Fault::Uncompiled(log) => {
            let log =
                log.replace(&*paths[0].to_string_lossy(), &file.name()).replace(&*copies.path().to_string_lossy(), "");
            Fault::Uncompiled(log)
        }
        other => other,
    };
    let modules = mains.into_iter().map(|unit| compiled(code, unit).map_err(in_users_words));
    Ok(modules.collect::<std::result::Result<Vec<_>, _>>()?.concat())
}

const NO_ENTRY_POINT: &str = "it has no entry point for any of the program's stages";

/// The stages that a file stands for are the one that its name gives, or those whose entry points it names. Where all are
/// called `main`, they are those that it fits.
fn compiled(code: &Code, unit: &Unit) -> std::result::Result<Modules, Fault> {
    let own = own_modules(code);
    let build = |&(stage, old): &(Stage, &Module)| {
        let new = with_engines_text(unit, old, stage)?.entry_like(old, stage).ok_or(NO_ENTRY_POINT.to_owned())?;
        checked(&new, old, stage)
    };
    let is_named = |found: &&(Stage, &Module)| match unit.stage() {
        Some(stage) => stage == found.0,
        None => found.1.entry_names().iter().any(|name| name != "main" && unit.defines(name)),
    };
    if own.iter().any(|found| is_named(&found)) {
        return own.iter().filter(is_named).map(build).collect();
    }
    unit.stage().map_or(Ok(()), |stage| Err(format!("the program has no {} shader", stage.name())))?;
    let mut each = own.iter().map(build);
    let last = each.next().ok_or(NO_ENTRY_POINT.to_owned())?;
    // With a fault in its last stage, a file of several stages must not pass for one of the others alone.
    let has_several = unit.text.matches("[shader(").count() > 1;
    match last {
        Ok(last) if has_several => Ok([last].into_iter().map(Ok).chain(each).collect::<std::result::Result<_, _>>()?),
        Err(fault) if !has_several => each.flatten().next().map(|module| vec![module]).ok_or(fault),
        last => Ok(vec![last?]),
    }
}

/// An engine that compiles while it runs may put its own lines first. The module then carries the whole, if it carries any.
fn with_engines_text(unit: &Unit, old: &Module, stage: Stage) -> std::result::Result<Module, Fault> {
    let carried = old.sources().own().text;
    let is_part = carried.contains("#version") && !unit.text.contains("#version");
    let name = unit.path.to_string_lossy();
    let Some(spliced) = splice(&[(stage, &carried)], &name, unit.text, None).ok().filter(|_| is_part) else {
        return unit.compile(old, stage);
    };
    let (text, path) =
        (spliced.text(stage).unwrap_or_default(), unit.path.with_file_name(format!("whole-{}", file_name(&name))));
    std::fs::write(&path, &text).map_err(|error| error.to_string())?;
    Unit { path: &path, text: &text, ..*unit }.compile(old, stage).map_err(|fault| match fault {
        Fault::Uncompiled(log) => Fault::Uncompiled(spliced.user_lines(&log.replace(&*path.to_string_lossy(), "0"))),
        other => other,
    })
}

fn checked(new: &Module, old: &Module, stage: Stage) -> std::result::Result<(Stage, Module), Fault> {
    let module = spirv::fit_to(new, old, stage)?;
    module.validate(old)?;
    Ok((stage, spirv::without_stores(module, stage)?))
}
