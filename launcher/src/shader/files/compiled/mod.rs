//! Finds the file behind SPIR-V that does not say where it came from.
//!
//! Compiling keeps some of a shader's traits: its constants, operations and bindings, and often its names. Each function
//! that could be an entry point is charged for the module's traits that it cannot explain, and for its own that the
//! module lacks. The cheapest fits, if its cost is small beside what the two share. Any that is nearly as cheap is a rival.

mod entry;
mod item;
mod parse;

use entry::Entry;
pub use entry::Library;
use fips_shim::wire::Stage;

use crate::shader::hints::file_name;
use crate::shader::spirv::{Compiler, Profile};
use crate::shader::traits::{Dialect, OPERATIONS, Trait};

/// The cost of a difference that a compiler seldom makes, and of one that it often does.
const RARE: u32 = 2;
const COMMON: u32 = 1;
/// The traits that a file must share with a module for each unit of its cost.
const SHARED_PER_COST: u32 = 6;
/// A program with fewer traits than this is like too many others.
pub const MIN_SHARED: u32 = 5;
/// The most constants whose pairs are tried for one that a compiler has worked out.
const MAX_FOLDED: usize = 64;

#[derive(Default)]
struct Fit {
    cost: u32,
    /// The part of that which is for constants that a compiler may have worked out.
    folded: u32,
    shared: u32,
    /// Of those, the names and vectors that a compiler could have made up, but seldom does.
    telling: u32,
}

impl Library {
    /// The files that fit the module equally well, each once, and how many traits the best shares with it.
    pub fn fitting(&self, module: &Profile, paths: &[String]) -> (Vec<usize>, u32) {
        // Slang compiles HLSL too, and both glslang and naga take a second language.
        let second = match module.dialect {
            Some(Dialect::Slang) => Some(Dialect::Hlsl),
            Some(Dialect::Wgsl) => Some(Dialect::Glsl),
            Some(Dialect::Glsl) if !module.has_names => Some(Dialect::Hlsl),
            _ => None,
        };
        let has_first = self.entries.iter().any(|entry| Some(self.files[entry.file].dialect) == module.dialect);
        let dialect = second.filter(|_| !has_first).or(module.dialect);
        let entries =
            self.entries.iter().filter(|entry| dialect.is_none_or(|dialect| dialect == self.files[entry.file].dialect));
        let fits =
            Vec::from_iter(entries.filter_map(|entry| Some((entry, self.fit(module, entry, &paths[entry.file])?))));
        let is_close = |(_, fit): &&(&Entry, Fit)| fit.shared >= fit.folded + SHARED_PER_COST * (fit.cost - fit.folded);
        let Some((_, best)) = fits.iter().min_by_key(|(_, fit)| (fit.cost, u32::MAX - fit.shared)).filter(is_close)
        else {
            return (Vec::new(), 0);
        };
        // A small lead says little where the best fits badly, or the other explains more. So does code that an optimised
        // module lacks, as that may have had no effect.
        let is_rival = |(_, fit): &&(&Entry, Fit)| {
            let least = if best.cost == 0 && (module.is_faithful || fit.shared < best.shared) { 0 } else { RARE };
            let lead = least.max(best.cost / 2) + RARE * fit.shared.saturating_sub(best.shared);
            fit.cost <= best.cost + lead && fit.telling + 1 >= best.telling
        };
        let rivals = fits.iter().filter(is_rival);
        let mut files = Vec::from_iter(rivals.map(|(entry, _)| entry.file));
        files.sort_unstable();
        files.dedup();
        (files, best.shared)
    }

    /// `None` if no compiler would make the module from it.
    fn fit(&self, module: &Profile, entry: &Entry, path: &str) -> Option<Fit> {
        let mut fit = self.entry_point(module, entry, path)?;
        let unexplained = self.charge_surplus(module, entry, &mut fit)?;
        let folds = Folds::of(&unexplained, module, entry, &mut fit);
        charge_missing(module, entry, &folds, &mut fit);
        Some(fit)
    }

    /// For what only the module has. Returns its constants among that, which are slow to explain.
    fn charge_surplus(&self, module: &Profile, entry: &Entry, fit: &mut Fit) -> Option<Vec<u32>> {
        let files = || entry.files.iter().map(|&file| &self.files[file]);
        let hopeless = 3 * RARE + (module.traits.len() + module.loose.len()) as u32 * 2 / SHARED_PER_COST;
        let (mut folded, is_counted) = (Vec::new(), module.is_faithful && !entry.has_blanks);
        for (&found, &count) in &module.traits {
            let own = entry.traits.get(&found);
            let is_shared = own.is_some() || files().any(|file| file.words.contains(&found));
            fit.shared += u32::from(is_shared);
            let cost = match (found, own) {
                (Trait::Operation(index), Some(own)) if is_counted && !OPERATIONS[index].is_input() => {
                    COMMON * u32::from(count < own.least || count > own.most && !OPERATIONS[index].is_also_made)
                }
                // naga also spreads what `let` holds, and an integer of the same value would count here as a float.
                (Trait::Number(_), Some(own))
                    if is_counted && module.compiler == Compiler::Glslang && !module.loose.contains(&found) =>
                {
                    COMMON * u32::from(!(own.least..=own.most).contains(&count))
                }
                // A template's engine writes its bindings and varyings.
                (Trait::Binding(_) | Trait::Location(_), _) if files().any(|file| file.is_template) => 0,
                (Trait::Name(_), None) if is_shared && module.used_names.contains(&found) && !entry.has_blanks => RARE,
                _ if is_shared => 0,
                (Trait::Number(value), _) if !entry.has_blanks => {
                    folded.push(value);
                    0
                }
                _ => surplus(module, entry, found)?,
            };
            fit.cost += cost;
            if fit.cost > hopeless {
                return None;
            }
        }
        Some(folded)
    }

    /// Compares their stages and names.
    fn entry_point(&self, module: &Profile, entry: &Entry, path: &str) -> Option<Fit> {
        if entry.stage.is_some_and(|stage| Some(stage) != module.stage) {
            return None;
        }
        let (dialect, name) = (self.files[entry.file].dialect, module.entry_names.last()?);
        // A compiler can be told to give it another name, often its file's. Slang calls it `main` unless it is told not to.
        let (cost, shared) = match (entry.name == Trait::name("main"), &**name) {
            _ if entry.name == Trait::name(name) => (0, u32::from(name != "main")),
            (true, _) if file_name(path).split('.').next() == Some(name) => (0, 1),
            (true, _) if dialect == Dialect::Glsl => (RARE, 0),
            (false, "main") if module.compiler == Compiler::Slang && entry.is_marked => (0, 0),
            (false, "main") if module.compiler != Compiler::Naga && dialect != Dialect::Glsl => (RARE, 0),
            _ => return None,
        };
        Some(Fit { cost, folded: 0, telling: 0, shared })
    }
}

/// The constants of a file that a compiler seems to have worked others out from.
struct Folds {
    parts: Vec<Trait>,
    /// Whether longer sums may have used up others.
    may_hide_more: bool,
}

impl Folds {
    /// Charges for each of the module's `values`.
    fn of(values: &[u32], module: &Profile, entry: &Entry, fit: &mut Fit) -> Self {
        let pairs = Vec::from_iter(values.iter().map(|&value| parts(value, entry)));
        let may_fold = entry.has_constant_calls || !module.is_faithful && pairs.iter().any(Option::is_some);
        for pair in &pairs {
            let cost = match pair {
                Some(pair) if pair.iter().any(|part| !module.has(part) && entry.traits.contains_key(part)) => COMMON,
                Some(_) => RARE,
                None if entry.has_constant_calls => COMMON,
                None => 2 * RARE,
            };
            fit.cost += cost;
            fit.folded += cost * u32::from(pair.is_some() || may_fold);
        }
        Self { parts: pairs.into_iter().flatten().flatten().collect(), may_hide_more: may_fold && !values.is_empty() }
    }
}

/// For what only the file has.
fn charge_missing(module: &Profile, entry: &Entry, folds: &Folds, fit: &mut Fit) {
    for (&found, count) in &entry.traits {
        let is_expected = match found {
            Trait::Name(_) => count.least > 0 && module.has_names && module.is_faithful,
            Trait::Number(_) if folds.parts.contains(&found) => false,
            Trait::Number(_) if module.has_halves || module.integers.contains(&found) => false,
            Trait::Width(location, _) => count.least > 0 && module.widths.contains(&location),
            // glslang leaves out those of a ray's payloads.
            Trait::Location(_) => count.least > 0 && module.is_faithful && module.stage <= Some(Stage::Compute),
            // An optimiser turns one kind of arithmetic into another, and drops inputs that lead to nothing.
            Trait::Operation(index) if OPERATIONS[index].name().len() < 2 || OPERATIONS[index].is_input() => {
                count.least > 0 && module.is_faithful
            }
            _ => count.is_needed || count.least > 0 && module.is_faithful,
        };
        fit.shared += u32::from(module.loose.contains(&found));
        fit.telling += u32::from(module.loose.contains(&found) && matches!(found, Trait::Name(_) | Trait::Vector(_)));
        let is_integer = matches!(found, Trait::Number(_)) && !count.is_float;
        let cost = if is_integer { COMMON } else { RARE } * u32::from(is_expected && !module.has(&found));
        let is_folded = is_integer || folds.may_hide_more && matches!(found, Trait::Number(_));
        fit.folded += cost * u32::from(is_folded);
        fit.cost += cost;
    }
}

/// The cost of a trait that only the module has. `None` if that rules the file out.
fn surplus(module: &Profile, entry: &Entry, found: Trait) -> Option<u32> {
    let numbers_itself = matches!(module.dialect, Some(Dialect::Hlsl | Dialect::Slang));
    match found {
        Trait::Name(_) if module.entry_names.iter().any(|name| Trait::name(name) == found) => Some(0),
        Trait::Operation(index) if OPERATIONS[index].is_also_made => Some(0),
        // Templates count their loops.
        Trait::Number(bits) if entry.has_blanks && f32::from_bits(bits).fract() == 0.0 => Some(0),
        _ if entry.has_blanks => Some(COMMON),
        Trait::Binding(_) | Trait::Location(_) => Some(if numbers_itself { 0 } else { RARE }),
        // Only for GLSL are all the names known that compilers make up.
        Trait::Name(_) if module.dialect != Some(Dialect::Glsl) => Some(3 * RARE),
        _ => None,
    }
}

/// The two constants that give `value`, if a compiler could have worked it out from two of the entry's.
fn parts(value: u32, entry: &Entry) -> Option<[Trait; 2]> {
    let value = f32::from_bits(value);
    let numbers = &entry.numbers[..entry.numbers.len().min(MAX_FOLDED)];
    let gives = |pair: &[u32; 2]| {
        let [a, b] = pair.map(f32::from_bits);
        [a * b, a / b, a + b, a - b].iter().any(|found| (found - value).abs() <= 1e-6 * value)
    };
    numbers.iter().flat_map(|&a| numbers.iter().map(move |&b| [a, b])).find(gives).map(|pair| pair.map(Trait::Number))
}
