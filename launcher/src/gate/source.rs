//! How alike two programs' sources are, and how they differ.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use fips_shim::wire::limits::SOURCE_BYTES;
use similar::TextDiff;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::input::SavedProgram;
use crate::report::folder::Folder;
use crate::report::load::read_shaders;
use crate::shader::spirv::Reading;
use crate::shader::{ShaderFile, lines, tokens};

/// A diff takes time in proportion to the lines times the changed lines, so a rewrite gets none.
const MAX_CHANGED_LINES: usize = 2_000;

/// A program's saved text, by the end of the file's name, which gives the stage.
pub struct Source(BTreeMap<String, String>);

/// Hashes of a program's text, and of the part of it that a compiler acts on.
#[derive(Clone, Copy)]
pub struct Fingerprint {
    pub text: u64,
    pub code: u64,
}

fn files_of(program: SavedProgram) -> Vec<ShaderFile> {
    let names = program.row.shaders.split_whitespace().filter(|_| program.run.info.is_some());
    read_shaders(&program.run.folder, names)
}

fn stage_in(name: &str) -> &str {
    name.rsplit('.').nth(1).unwrap_or_default().trim_end_matches(|c: char| !c.is_alphabetic())
}

impl Fingerprint {
    /// `None` unless all of its code is at hand.
    pub fn of(program: SavedProgram) -> Option<Self> {
        let files = Some(files_of(program)).filter(|files| !files.is_empty())?;
        let mut sums = Self { text: 0, code: 0 };
        for file in &files {
            let mut code = Xxh3Default::new();
            code.update(stage_in(&file.name).as_bytes());
            let bytes = if let Some(module) = &file.spirv {
                module.hash_code(&mut code);
                module.bytes()
            } else {
                hash_code(file.text.as_ref()?, file.name.ends_with(".arb"), &mut code);
                file.text.clone()?.into_bytes()
            };
            let is_whole = (1..SOURCE_BYTES).contains(&bytes.len());
            sums.text = sums.text.wrapping_add(is_whole.then(|| xxh3_64(&bytes))?);
            sums.code = sums.code.wrapping_add(code.digest());
        }
        Some(sums)
    }
}

/// Leaves out comments, white space, line numbers, names and the folders of paths.
fn hash_code(text: &str, is_assembly: bool, hash: &mut Xxh3Default) {
    const OPERATOR: &[u8] = b"+-<>=&|^";
    for line in lines(text) {
        let directive = line.directive().filter(|_| !is_assembly);
        let code = match directive {
            Some(("line", _)) => continue,
            Some(("define", rest)) if tokens(rest).next() == Some("SHADER_NAME") => continue,
            Some(("include", rest)) => rest.rsplit(['/', '\\', '"', '<']).find(|part| !part.is_empty()).unwrap_or(rest),
            _ if is_assembly => line.raw.split('#').next().unwrap_or_default(),
            _ => &line.code,
        };
        // A shader has no strings, so quoted text is a path or a name.
        for word in code.split('"').step_by(2).flat_map(str::split_whitespace) {
            let mut last = "";
            for token in tokens(word) {
                // `a - -b` is not `a --b`, and `#define A (x)` is not `#define A(x)`.
                let is_doubled = token == last && OPERATOR.contains(&token.as_bytes()[0]);
                let has_parameters = token == "("
                    && directive.is_some_and(|(name, rest)| name == "define" && tokens(rest).next() == Some(last));
                hash.update(if is_doubled || has_parameters { b"" } else { b" " });
                hash.update(token.as_bytes());
                last = token;
            }
        }
        hash.update(if directive.is_some() { b"\n" } else { b"" });
    }
}

impl Source {
    pub fn of(program: SavedProgram) -> Self {
        Self::of_files(files_of(program))
    }

    /// `names` is a row's `shaders`.
    pub fn in_folder(folder: &Folder, names: &str) -> Self {
        Self::of_files(read_shaders(folder, names.split_whitespace()))
    }

    fn of_files(files: Vec<ShaderFile>) -> Self {
        let mut stages: BTreeMap<String, String> = BTreeMap::new();
        for file in files {
            let stage = stage_in(&file.name);
            if let Some(text) =
                file.text.or_else(|| Some(file.spirv?.read(Reading::Decompiled).0)).filter(|text| !text.is_empty())
            {
                stages.entry(stage.to_owned()).or_default().extend(text.lines().flat_map(|line| [line, "\n"]));
            }
        }
        Self(stages)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Hashes of each three tokens in a row, so that layout does not matter and a one-line shader has many.
    fn shingles(&self) -> Vec<u64> {
        let mut shingles = Vec::new();
        for text in self.0.values() {
            let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
            let tokens = text.as_bytes().chunk_by(|a, b| is_word(a) && is_word(b));
            let tokens: Vec<u64> = tokens.filter(|token| !token[0].is_ascii_whitespace()).map(xxh3_64).collect();
            shingles.extend(tokens.windows(3).map(|run| run[0] ^ run[1].rotate_left(21) ^ run[2].rotate_left(42)));
        }
        shingles.sort_unstable();
        shingles.dedup();
        shingles
    }

    pub fn diff(&self, new: &Self) -> String {
        if self.is_empty() || new.is_empty() {
            return String::new();
        }
        let stages: BTreeSet<&String> = self.0.keys().chain(new.0.keys()).collect();
        let diff = |stage: &String| {
            let [base, new] = [self, new].map(|source| source.0.get(stage).map_or("", String::as_str));
            let (base_name, new_name) = (format!("base/{stage}"), format!("new/{stage}"));
            match changed_lines(base, new) {
                ..=MAX_CHANGED_LINES => {
                    TextDiff::from_lines(base, new).unified_diff().header(&base_name, &new_name).to_string()
                }
                lines => format!("--- {base_name}\n+++ {new_name}\n@@ about {lines} lines differ @@\n"),
            }
        };
        stages.into_iter().map(diff).collect()
    }
}

/// Counts the places where a line has a new successor, which a moved line has too.
fn changed_lines(base: &str, new: &str) -> usize {
    let mut surplus: HashMap<(&str, &str), isize> = HashMap::new();
    for (text, sign) in [(base, 1), (new, -1)] {
        for neighbours in text.lines().zip(text.lines().skip(1)) {
            *surplus.entry(neighbours).or_default() += sign;
        }
    }
    surplus.values().map(|count| count.unsigned_abs()).sum()
}

/// The share of shingles that each base source has in common with each new one, where that is not 0.
pub fn similarities(
    base: impl Iterator<Item = Source>,
    new: impl Iterator<Item = Source>,
) -> HashMap<(usize, usize), f64> {
    let mut holders: HashMap<u64, [Vec<u16>; 2]> = HashMap::new();
    let mut sizes = [Vec::new(), Vec::new()];
    for (side, source) in base.map(|source| (0, source)).chain(new.map(|source| (1, source))) {
        let shingles = source.shingles();
        for &shingle in &shingles {
            holders.entry(shingle).or_default()[side].push(sizes[side].len() as u16);
        }
        sizes[side].push(shingles.len());
    }
    // Variants of one shader share most shingles, so counting each set of holders once saves nearly all the work.
    let mut sets: HashMap<[Vec<u16>; 2], usize> = HashMap::new();
    for set in holders.into_values() {
        *sets.entry(set).or_default() += 1;
    }
    let mut shared = vec![vec![0; sizes[1].len()]; sizes[0].len()];
    for ([base, new], shingles) in sets {
        for (&base, &new) in base.iter().flat_map(|base| new.iter().map(move |new| (base, new))) {
            shared[usize::from(base)][usize::from(new)] += shingles;
        }
    }
    let cells = shared.iter().enumerate().flat_map(|(base, row)| (0..).zip(row).map(move |(new, &n)| (base, new, n)));
    let score = |(base, new, shared): (usize, usize, usize)| {
        ((base, new), 2.0 * shared as f64 / (sizes[0][base] + sizes[1][new]) as f64)
    };
    cells.filter(|&(.., shared)| shared > 0).map(score).collect()
}
