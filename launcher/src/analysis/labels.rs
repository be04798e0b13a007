//! Derives a program's alias from the words that few other programs share. Budgets name programs by it, so its rules
//! must stay as they are. The label that people see comes from `shader::labels`.

use std::collections::HashMap;

use fips_shim::wire::Kind;

use super::Traits;

const MAX_WORDS: usize = 1 << 18;
const WORDS_IN_LABEL: usize = 3;

/// Among equally rare words, the earlier roles say more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Sampler,
    Define,
    Uniform,
    Function,
    Construct,
    Attribute,
    /// Nearly every program has a transform, under one name or another.
    Transform,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Word(u32);

#[derive(Default)]
pub struct Vocabulary {
    words: HashMap<String, Word>,
    entries: Vec<Entry>,
    programs: u32,
}

struct Entry {
    text: String,
    role: Role,
    programs: u32,
}

impl Vocabulary {
    pub(super) fn word(&mut self, role: Role, text: &str) -> Option<Word> {
        if let Some(&word) = self.words.get(text) {
            return Some(word);
        }
        (!text.is_empty() && self.entries.len() < MAX_WORDS).then(|| {
            let lower = text.to_lowercase();
            let transforms =
                ["matrix", "mvp", "proj", "modelview", "transform"].iter().any(|part| lower.contains(part));
            let role = if transforms && role == Role::Uniform { Role::Transform } else { role };
            let word = Word(self.entries.len() as u32);
            self.entries.push(Entry { text: text.to_owned(), role, programs: 0 });
            self.words.insert(text.to_owned(), word);
            word
        })
    }

    pub(super) fn count(&mut self, program: &Traits) {
        self.programs += 1;
        program.words.iter().for_each(|word| self.entries[word.0 as usize].programs += 1);
    }

    pub(super) fn label(&self, program: &Traits, kind: Kind) -> String {
        let mut entries: Vec<&Entry> = program.words.iter().map(|word| &self.entries[word.0 as usize]).collect();
        // Rarity counts in doublings, so that a telling role recent a slightly rarer word.
        let is_dull = |entry: &Entry| entry.role >= Role::Attribute;
        entries.sort_by_key(|entry| (entry.programs.max(1).ilog2() + 2 * u32::from(is_dull(entry)), entry.role));
        let tells = |entry: &&Entry| !is_dull(entry) && (entry.programs < self.programs || self.programs == 1);
        if entries.iter().any(tells) {
            entries.retain(|entry| tells(entry) || entry.programs == 1 && self.programs > 1);
        }
        let words: Vec<&str> = entries.iter().take(WORDS_IN_LABEL).map(|entry| entry.text.as_str()).collect();
        if words.is_empty() { format!("{} program with no inputs", kind.name()) } else { words.join(", ") }
    }
}
