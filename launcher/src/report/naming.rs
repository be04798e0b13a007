//! Gives each program its label and key, during a run or afterwards: `--source` and `--names`.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::folder::Folder;
use super::load::load_shaders;
use super::unmatched::source_warnings;
use super::user_names::UserNames;
use crate::analysis::Naming;
use crate::analysis::rows::{ContextRow, LineRow, ProgramRow, Report, RunInfo};
use crate::shader::{Describer, Description, Driver, Index, Unlabelled, labels};
use crate::ui::error::Result;

/// The start of the key of a program that has neither a label of the game's nor a file.
pub const NAMELESS_KEY: &str = "program@";

#[derive(clap::Args, Clone, Default)]
pub struct NameOptions {
    /// A folder in which to find the shaders' own files, to name programs by; may be repeated
    #[arg(long, value_name = "DIR")]
    pub source: Vec<PathBuf>,
    /// A CSV file of your own names for programs, with the columns program and name
    #[arg(long, value_name = "FILE")]
    pub names: Option<PathBuf>,
}

#[derive(Default)]
pub struct Namer {
    pub describer: Describer,
    user_names: UserNames,
    has_source: bool,
    has_names: bool,
}

pub struct Unnamed<'a> {
    pub id: &'a str,
    /// The game's own label, which stays.
    pub own_label: Option<String>,
    /// Its label if its code has no words to give.
    pub fallback: String,
    pub description: &'a Description,
    /// What the run's own `--source` and `--names` called it. That holds unless they are given again.
    pub earlier: Option<Naming>,
}

pub fn driver<'a>(run: &'a RunInfo, program: &ProgramRow) -> Driver<'a> {
    Driver { is_es: program.api == "gles", extensions: &run.extensions }
}

impl NameOptions {
    /// Reads the folders and the file, so that a fault in them shows before the game starts.
    pub fn load(&self) -> Result<Namer> {
        let user_names = self.names.as_deref().map(UserNames::load).transpose()?.unwrap_or_default();
        let index = (!self.source.is_empty()).then(|| Index::of(&self.source)).transpose()?;
        Ok(Namer {
            has_source: index.is_some(),
            has_names: self.names.is_some(),
            describer: Describer::new(index),
            user_names,
        })
    }

    /// Names the programs of a loaded report anew. Its files are left as they are.
    pub fn apply(&self, report: &mut Report, folder: &Folder) -> Result<()> {
        if self.source.is_empty() && self.names.is_none() {
            return Ok(());
        }
        let mut namer = self.load()?;
        let mut rows: Vec<&mut ProgramRow> =
            report.programs.iter_mut().filter(|row| row.program.starts_with("p-")).collect();
        let named = report.scopes.iter().filter(|scope| scope.source != "inferred");
        let named: HashMap<&str, &str> = named.map(|scope| (&*scope.path, &*scope.name)).collect();
        let passes = report.passes.iter().rev().filter_map(|pass| Some((&*pass.program, *named.get(&*pass.path)?)));
        let passes: HashMap<&str, &str> = passes.collect();
        let mut describe = |row: &ProgramRow| {
            let mut description = namer.describer.describe(&load_shaders(folder, row), driver(&report.run, row));
            namer.describer.set_pass(&mut description, passes.get(&*row.program).copied());
            description
        };
        let descriptions: Vec<Description> = rows.iter().map(|row| describe(row)).collect();
        let programs = rows.iter().zip(&descriptions).map(|(row, description)| Unnamed {
            id: &row.program,
            own_label: (row.label_origin == "game").then(|| row.label.clone()),
            fallback: row.label.clone(),
            description,
            earlier: Some(Naming {
                label: row.label.clone(),
                origin: row.label_origin.clone(),
                key: row.key.clone(),
                aliases: row.aliases().map(str::to_owned).collect(),
                family: row.family.clone(),
                files: row.files().map(str::to_owned).collect(),
                lines: Vec::new(),
            }),
        });
        let (namings, warnings) = namer.name(&Vec::from_iter(programs), &report.run.contexts);
        report.run.warnings.extend(warnings);
        if namer.has_source {
            report.lines = namings.iter().flat_map(|naming| naming.lines.clone()).collect();
        }
        rows.iter_mut().zip(&namings).for_each(|(row, naming)| naming.apply(row));
        let labels: HashMap<&str, &String> = rows.iter().map(|row| (&*row.program, &row.label)).collect();
        for phase in &mut report.phases {
            phase.label = labels.get(&*phase.program).map_or(&phase.label, |label| label).clone();
        }
        for stall in &mut report.run.stalls {
            stall.label =
                stall.program.as_deref().and_then(|id| labels.get(id).copied()).or(stall.label.as_ref()).cloned();
        }
        Ok(())
    }
}

impl Namer {
    /// Also returns warnings, which hold once the run has no more programs.
    pub fn name(&self, programs: &[Unnamed], contexts: &[ContextRow]) -> (Vec<Naming>, Vec<String>) {
        let mut namings = derive(programs);
        for (naming, earlier) in
            namings.iter_mut().zip(programs).filter_map(|(new, old)| Some((new, old.earlier.clone()?)))
        {
            if !self.has_source && earlier.origin == "derived" && naming.origin != "game"
                || !self.has_names && earlier.origin == "user"
            {
                (naming.label, naming.origin, naming.family) = (earlier.label, earlier.origin, earlier.family);
            } else if !self.has_source && naming.origin == "game" {
                naming.family = earlier.family;
            }
            if !self.has_source && !earlier.key.is_empty() {
                (naming.key, naming.aliases) = (earlier.key, earlier.aliases);
                (naming.files, naming.lines) = (earlier.files, earlier.lines);
            }
        }
        let mut warnings = self.finish(programs, &mut namings);
        if self.has_source {
            warnings
                .extend(source_warnings(&Vec::from_iter(programs.iter().map(|program| program.description)), contexts));
        }
        (namings, warnings)
    }

    pub fn has_options(&self) -> bool {
        self.has_source || self.has_names
    }

    pub fn forget_options(&mut self) {
        (self.has_source, self.has_names, self.user_names) = Default::default();
    }

    /// Puts in the user's names, and returns the warnings.
    fn finish(&self, programs: &[Unnamed], namings: &mut [Naming]) -> Vec<String> {
        let answers_to = programs.iter().zip(&*namings).map(|(program, naming)| {
            let files = program.description.stem.iter().chain(naming.files.first());
            let names = [&naming.key, &naming.label].into_iter().chain(&naming.aliases).chain(files);
            let names = names.map(|name| &**name);
            (std::iter::once(program.id).chain(names).collect(), program.own_label.is_some())
        });
        let (chosen, warnings) = self.user_names.choose(answers_to);
        let (mut named, mut subjects, mut taken) = (Vec::new(), Vec::new(), HashSet::new());
        for (index, (program, name)) in programs.iter().zip(chosen).enumerate() {
            if name.is_some() {
                named.push(index);
                let mut subject = program.subject();
                subject.stem = name;
                subjects.push(subject);
            } else {
                taken.insert(&*namings[index].label);
            }
        }
        for ((index, label), subject) in named.into_iter().zip(labels(&subjects, &taken)).zip(&subjects) {
            let naming = &mut namings[index];
            (naming.label, naming.origin, naming.family) =
                (label, "user".to_owned(), subject.stem.unwrap_or_default().to_owned());
        }
        warnings
    }
}

impl Unnamed<'_> {
    fn subject(&self) -> Unlabelled<'_> {
        Unlabelled::new(self.id, self.description, &self.fallback)
    }

    fn key(&self) -> String {
        match (self.own_label.as_ref().or(self.description.key_stem.as_ref()), self.description.variant) {
            (Some(name), Some(variant)) => format!("{name}@{variant:08x}"),
            (None, Some(variant)) => format!("{NAMELESS_KEY}{variant:08x}"),
            (Some(name), None) => name.clone(),
            (None, None) => self.id.to_owned(),
        }
    }
}

/// Each program's key, and its other spelling. Entry points of one module often have the same bindings, and so the same
/// plain key. Only then is the entry point added. A program answers to both, so a budget holds whichever of them run.
fn keys(programs: &[Unnamed]) -> Vec<(String, Option<String>)> {
    let plain = Vec::from_iter(programs.iter().map(Unnamed::key));
    let mut entry_points: HashMap<&str, HashSet<&str>> = HashMap::new();
    for (key, program) in plain.iter().zip(programs) {
        entry_points.entry(key).or_default().insert(&program.description.entry_points);
    }
    let spell =
        |(key, program): (&String, &Unnamed)| match (&*program.description.entry_points, entry_points[&**key].len()) {
            ("", 1) => (key.clone(), None),
            (own, 1) => (key.clone(), Some(format!("{key}:{own}"))),
            (own, _) => (format!("{key}:{}", if own.is_empty() { "main" } else { own }), Some(key.clone())),
        };
    plain.iter().zip(programs).map(spell).collect()
}

fn derive(programs: &[Unnamed]) -> Vec<Naming> {
    let taken: HashSet<&str> = programs.iter().filter_map(|program| program.own_label.as_deref()).collect();
    let unlabelled = || programs.iter().filter(|program| program.own_label.is_none());
    let mut derived = labels(&Vec::from_iter(unlabelled().map(Unnamed::subject)), &taken).into_iter();
    // A budget may hold the label that a program has without the files that fips has learnt to find.
    let has_other_files = unlabelled().any(|program| program.description.has_other_files());
    let plain = unlabelled()
        .filter(|_| has_other_files)
        .map(|program| Unlabelled::for_key(program.id, program.description, &program.fallback));
    let mut plain = labels(&Vec::from_iter(plain), &taken).into_iter();
    let naming = |(program, (key, other_key)): (&Unnamed, (String, Option<String>))| {
        let lines = program.description.stretches.iter().map(|(shader, stretch)| LineRow {
            shader: shader.clone(),
            line: stretch.line as u32,
            lines: stretch.lines as u32,
            file: stretch.file.clone(),
            file_line: stretch.file_line as u32,
        });
        let family = if program.own_label.is_some() {
            program.description.files.first()
        } else {
            program.description.stem.as_ref()
        };
        let label = program.own_label.clone().or_else(|| derived.next()).unwrap_or_default();
        let other_label = program.own_label.is_none().then(|| plain.next()).flatten().filter(|other| *other != label);
        Naming {
            label,
            origin: if program.own_label.is_some() { "game" } else { "derived" }.to_owned(),
            family: family.cloned().unwrap_or_default(),
            key,
            aliases: other_key.into_iter().chain(other_label).collect(),
            files: program.description.files.clone(),
            lines: lines.collect(),
        }
    };
    let mut namings = Vec::from_iter(programs.iter().zip(keys(programs)).map(naming));
    // A label names one program.
    let labels: HashSet<String> = namings.iter().map(|naming| naming.label.clone()).collect();
    namings.iter_mut().for_each(|naming| naming.aliases.retain(|alias| !labels.contains(alias)));
    namings
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::shader::ShaderFile;
    use crate::shader::spirv::tests::kernel;

    /// Of kernels that have these entry points and are otherwise alike.
    fn namings(entry_points: &[&str]) -> Vec<Naming> {
        let (mut namer, extensions) = (Namer::default(), &BTreeMap::new());
        let describe = |name: &&str| {
            namer.describer.describe(
                &[ShaderFile::new("p-0.compute.spv", Some(&kernel(name)))],
                Driver { is_es: false, extensions },
            )
        };
        let descriptions = Vec::from_iter(entry_points.iter().map(describe));
        let programs = entry_points.iter().zip(&descriptions).map(|(id, description)| Unnamed {
            id,
            own_label: None,
            fallback: String::new(),
            description,
            earlier: None,
        });
        namer.name(&Vec::from_iter(programs), &[]).0
    }

    #[test]
    fn entry_points_get_keys_of_their_own_only_where_they_would_share_one() {
        // Budgets hold this key.
        const PLAIN: &str = "program@1aca29f2";
        let [alone, together] = [namings(&["erode"]), namings(&["erode", "level", "main"])];
        assert_eq!([&alone[0].key, &namings(&["main"])[0].key], [PLAIN; 2]);
        let keys = Vec::from_iter(together.iter().map(|naming| naming.key.replace(PLAIN, "")));
        assert_eq!(keys, [":erode", ":level", ":main"]);
        assert!(together.iter().all(|naming| naming.aliases == [PLAIN]));
        assert_eq!(alone[0].aliases, [&*together[0].key]);
    }
}
