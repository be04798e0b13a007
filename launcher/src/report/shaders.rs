//! Saves each program's shaders in `shaders/`, and reads them for its name.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Write};

use fips_shim::wire::{InputKind, Language};

use super::folder::{Folder, SHADER_FOLDER};
use super::load::read_shaders;
use super::naming::{Namer, Unnamed};
use crate::analysis::rows::ContextRow;
use crate::analysis::{Naming, Program, Programs, Scopes};
use crate::shader::spirv::specialise;
use crate::shader::{Description, Driver, extensions_named, own_name};

const MAX_EXTENSIONS: usize = 1_024;
const INPUTS_IN_LABEL: usize = 3;

/// By program.
#[derive(Default)]
pub struct Shaders {
    files: HashMap<String, Vec<String>>,
    read: HashMap<String, Read>,
}

struct Read {
    /// The API decides some macros, and is known only once the program's first frame has ended.
    is_es: bool,
    /// From `#define SHADER_NAME`.
    own_name: Option<String>,
    extensions: BTreeSet<String>,
    description: Description,
}

impl Shaders {
    pub fn save(&mut self, programs: &mut Programs, folder: &Folder) -> io::Result<()> {
        let mut outcome = Ok(());
        for index in programs.indices().filter(|index| index.builtin().is_none()) {
            let program = programs.get_mut(index);
            let files = self.files.entry(program.id.clone()).or_default();
            if files.len() < program.shaders.len() {
                self.read.remove(&program.id);
                outcome = write_files(program, folder, files).and(outcome);
            }
            program.shader_files.clone_from(files);
        }
        outcome
    }

    /// `offered` are the driver's extensions, and `earlier` gives what a program has been called. Returns warnings.
    pub fn name(
        &mut self,
        programs: &mut Programs,
        (offered, scopes, contexts): (&BTreeSet<String>, &Scopes, &[ContextRow]),
        folder: &Folder,
        namer: &mut Namer,
        earlier: &dyn Fn(&str) -> Option<Naming>,
    ) -> Vec<String> {
        let (own, mut known) =
            (Vec::from_iter(programs.indices().filter(|index| index.builtin().is_none())), Default::default());
        let note = |known: &mut std::collections::BTreeMap<String, bool>, names: &BTreeSet<String>| {
            for name in names.iter().filter(|_| !offered.is_empty()).take(MAX_EXTENSIONS.saturating_sub(known.len())) {
                known.insert(name.clone(), offered.contains(name));
            }
        };
        for program in own.iter().map(|&index| programs.get(index)) {
            let is_es = program.api == "gles";
            if let Some(read) = self.read.get(&program.id).filter(|read| read.is_es == is_es) {
                note(&mut known, &read.extensions);
                continue;
            }
            let files = read_shaders(folder, program.shader_files.iter().map(|name| &**name));
            let texts = files.iter().flat_map(|file| &file.text);
            let extensions =
                texts.flat_map(|text| extensions_named(text)).take(MAX_EXTENSIONS).map(str::to_owned).collect();
            note(&mut known, &extensions);
            let description = namer.describer.describe(&files, Driver { is_es, extensions: &known });
            let mut texts = program.shaders.iter().rev().filter(|shader| shader.language != Language::SpirV);
            let own_name = texts.find_map(|shader| own_name(&String::from_utf8_lossy(&shader.code)));
            self.read.insert(program.id.clone(), Read { is_es, own_name, extensions, description });
        }
        for program in own.iter().map(|&index| programs.get(index)) {
            if let Some(read) = self.read.get_mut(&program.id) {
                namer.describer.set_pass(&mut read.description, program.pass.map(|scope| scopes.name(scope)));
            }
        }
        let unnamed = own.iter().map(|&index| {
            let (program, read) = (programs.get(index), &self.read[programs.id(index)]);
            let own_label = program.label.clone().or(read.own_name.clone().filter(|_| program.derived_label.is_none()));
            let (id, description) = (&*program.id, &read.description);
            Unnamed { id, own_label, fallback: fallback(program), description, earlier: earlier(id) }
        });
        let (namings, warnings) = namer.name(&Vec::from_iter(unnamed), contexts);
        own.iter().zip(namings).for_each(|(&index, naming)| programs.get_mut(index).naming = Some(naming));
        programs.extensions = known;
        warnings
    }
}

/// The label of a program whose code has no words to give.
fn fallback(program: &Program) -> String {
    let mut inputs = Vec::from_iter(&program.inputs);
    inputs.sort_by_key(|input| [InputKind::Sampler, InputKind::Uniform].map(|kind| input.kind != kind));
    // "lights[3].colour" is known by "lights".
    let mut names = Vec::from_iter(inputs.iter().filter_map(|input| input.name.split('[').next()));
    names.dedup();
    names.truncate(INPUTS_IN_LABEL);
    let by_inputs = Some(names.join(", ")).filter(|label| !label.is_empty());
    program
        .derived_label
        .clone()
        .or(by_inputs)
        .unwrap_or_else(|| format!("{} program with no inputs", program.kind.name()))
}

fn write_files(program: &Program, folder: &Folder, names: &mut Vec<String>) -> io::Result<()> {
    let mut shaders = Vec::from_iter(&program.shaders);
    shaders.sort_by_key(|shader| shader.stage);
    for (index, shader) in shaders.iter().enumerate().skip(names.len()) {
        let earlier = shaders[..index].iter().filter(|other| other.stage == shader.stage).count();
        let number = if earlier > 0 { format!("-{}", earlier + 1) } else { String::new() };
        let name = format!("{SHADER_FOLDER}/{}.{}{number}.{}", program.id, shader.stage.name(), shader.language.name());
        let specialised = shader.choices.as_ref().map(|choices| specialise(&shader.code, shader.stage, choices));
        let written =
            folder.create(&name).and_then(|mut file| file.write_all(specialised.as_deref().unwrap_or(&shader.code)));
        written.inspect_err(|_| drop(folder.remove(&name)))?;
        names.push(name);
    }
    Ok(())
}
