//! The source files that a module carries.

use std::collections::HashMap;

use fips_shim::wire::spirv::{Instruction, OP_ENTRY_POINT, OP_STRING, instructions, is_dxvk_name, string};

use super::{Module, OP_EXT_INST, OP_EXT_INST_IMPORT, OP_SOURCE, OP_SOURCE_CONTINUED};
use crate::shader::hints::{LineRun, file_name};
use crate::shader::text::{lines, tokens};

/// Of the NonSemantic.Shader.DebugInfo.100 instructions.
const DEBUG_FUNCTION: u32 = 20;
const DEBUG_SOURCE: u32 = 35;
const DEBUG_FUNCTION_DEFINITION: u32 = 101;
const DEBUG_SOURCE_CONTINUED: u32 = 102;
const DEBUG_ENTRY_POINT: u32 = 107;

const MAX_NAME_BYTES: usize = 128;
/// Enough of DXVK's hash to find the shader among those that it dumps.
const DXVK_DIGITS: usize = 8;

/// A file that the module was compiled from.
#[derive(Clone, Default)]
pub struct Source {
    path: String,
    pub text: String,
}

#[derive(Default)]
pub struct Sources {
    all: Vec<Source>,
    /// The index of the one with the entry point.
    own: usize,
    /// The index of the first that has text. Keys rest on it.
    first: usize,
}

impl Source {
    /// If it will do as a name.
    pub fn path(&self) -> Option<&str> {
        Some(&*self.path).filter(|path| (1..=MAX_NAME_BYTES).contains(&file_name(path).len()) && path.contains('.'))
    }

    fn defines(&self, function: &str) -> bool {
        let has = |code: &str| tokens(code).zip(tokens(code).skip(1)).any(|pair| pair == (function, "("));
        self.text.contains(function) && lines(&self.text).iter().any(|line| has(&line.code))
    }

    /// Takes out the lines that glslang puts before it, so that its numbers are those of the file.
    fn trim(&mut self) {
        let added = self
            .text
            .split_once("#line 1\n")
            .filter(|(added, _)| added.lines().all(|line| line.starts_with("// OpModule")));
        let own = added.map_or(&*self.text, |(_, own)| own);
        self.text = if own.trim().is_empty() { String::new() } else { own.to_owned() };
    }
}

impl Sources {
    pub fn own(&self) -> Source {
        self.all.get(self.own).cloned().unwrap_or_default()
    }

    pub fn first(&self) -> Source {
        self.all.get(self.first).cloned().unwrap_or_default()
    }

    /// Those that have text, each once, with the entry point's first.
    fn with_text(&self) -> Vec<&Source> {
        let mut all = Vec::from_iter(self.all.get(self.own).into_iter().chain(&self.all));
        let mut seen = std::collections::HashSet::new();
        all.retain(|source| !source.text.is_empty() && seen.insert(&source.text));
        all
    }

    /// The line at which each starts in [`Self::joined`], and its path.
    pub fn starts(&self) -> Vec<(usize, String)> {
        let start = |next: &mut usize, source: &Source| {
            Some((std::mem::replace(next, *next + lines(&source.text).len()), source.path.clone()))
        };
        self.with_text().into_iter().scan(1, start).collect()
    }

    /// All their texts as one, and where each is in that if there are several.
    pub fn joined(&self) -> (String, Vec<LineRun>) {
        let all = self.with_text();
        if let [only] = all[..] {
            return (only.text.clone(), Vec::new());
        }
        let (mut text, mut runs, mut line) = (String::new(), Vec::new(), 1);
        for source in all {
            let lines = lines(&source.text);
            text.extend(lines.iter().flat_map(|line| [line.raw, "\n"]));
            let file = source.path().unwrap_or("a file with no name").to_owned();
            runs.push(LineRun { line, lines: lines.len(), file, file_line: 1 });
            line += lines.len();
        }
        (text, runs)
    }
}

impl Module {
    pub fn sources(&self) -> Sources {
        let is_debug_info = |operands: &&[u32]| string(&operands[1..]).starts_with("NonSemantic.Shader.DebugInfo");
        let debug_info = self.all(OP_EXT_INST_IMPORT).filter(|operands| !operands.is_empty()).find(is_debug_info);
        let strings: HashMap<&u32, &[u32]> = self.all(OP_STRING).filter_map(<[u32]>::split_first).collect();
        // A small module could name one long string very many times.
        let mut room = 8 * self.0.len();
        let mut text_of = |id: Option<&u32>| {
            let words = id.and_then(|id| strings.get(id)).copied().unwrap_or_default();
            room = room.saturating_sub(words.len());
            if room > 0 { string(words) } else { String::new() }
        };
        let entry_point = self.all(OP_ENTRY_POINT).next().and_then(|operands| operands.get(1));
        // By their ids, the index of each source and of each function's.
        let (mut all, mut indices, mut own) = (Vec::<Source>::new(), HashMap::new(), None);
        for Instruction { opcode, operands, .. } in instructions(&self.0) {
            match (opcode, operands) {
                (OP_SOURCE, [_, _, file, text @ ..]) => {
                    all.push(Source { path: text_of(Some(file)), text: string(text) })
                }
                (OP_SOURCE_CONTINUED, text) => all.last_mut().into_iter().for_each(|last| last.text += &string(text)),
                (OP_EXT_INST, [_, id, set, rest @ ..]) if debug_info.is_some_and(|import| import[0] == *set) => {
                    match rest {
                        [DEBUG_SOURCE, file, text @ ..] => {
                            indices.insert(id, all.len());
                            all.push(Source { path: text_of(Some(file)), text: text_of(text.first()) });
                        }
                        [DEBUG_SOURCE_CONTINUED, text] => {
                            all.last_mut().into_iter().for_each(|last| last.text += &text_of(Some(text)))
                        }
                        [DEBUG_FUNCTION, _, _, source, ..] => {
                            indices.extend(indices.get(source).map(|&index| (id, index)))
                        }
                        [DEBUG_ENTRY_POINT, function, ..] => own = own.or(indices.get(function).copied()),
                        [DEBUG_FUNCTION_DEFINITION, function, code] if Some(code) == entry_point => {
                            own = indices.get(function).copied()
                        }
                        _ => {}
                    }
                }
                _ => {}
            }
        }
        let first = all.iter().position(|source| !source.text.is_empty());
        let first = first.or_else(|| all.iter().position(|source| !source.path.is_empty())).unwrap_or(0);
        all.iter_mut().for_each(Source::trim);
        // A compiler may list a file twice, and only once with its text.
        let with_text = |own: usize| {
            all.iter().position(|source| source.path == all[own].path && !source.text.is_empty()).unwrap_or(own)
        };
        let defining =
            || self.entry_names().iter().rev().find_map(|name| all.iter().position(|source| source.defines(name)));
        Sources { own: own.map(with_text).or_else(defining).unwrap_or(first), first, all }
    }

    /// DXVK's name for the game's shader that it was translated from.
    pub fn dxvk_name(&self) -> Option<String> {
        let mut strings = self.all(OP_STRING).map(|operands| string(operands.get(1..).unwrap_or_default()));
        let name = strings.find(|text| is_dxvk_name(text))?;
        Some(name[..name.find(['_', '.'])? + 1 + DXVK_DIGITS].to_owned())
    }
}
