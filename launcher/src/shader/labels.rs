//! Makes labels that all differ, from the words that set each program apart from those most like it.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::describe::{Description, Word};
use super::words::Role;

/// A label takes on words that it does not need only up to these limits.
const WIDTH: usize = 44;
const WORDS: usize = 3;
/// Programs that this many words do not tell apart get a part of their id.
const MAX_ROUNDS: usize = 6;

pub struct Unlabelled<'a> {
    id: &'a str,
    /// A file's name, or any other that goes first. Programs that share one are its variants.
    pub stem: Option<&'a str>,
    words: Vec<&'a Word>,
    fallback: &'a str,
}

impl<'a> Unlabelled<'a> {
    /// `fallback` is the label of a program that has no words.
    pub fn new(id: &'a str, description: &'a Description, fallback: &'a str) -> Self {
        Self { id, stem: description.stem.as_deref(), words: description.words(false), fallback }
    }

    /// With only the files that its key rests on.
    pub fn for_key(id: &'a str, description: &'a Description, fallback: &'a str) -> Self {
        Self { id, stem: description.key_stem.as_deref(), words: description.words(true), fallback }
    }
}

/// `taken` holds the labels that the game gave.
pub fn labels(subjects: &[Unlabelled], taken: &HashSet<&str>) -> Vec<String> {
    let mut families: BTreeMap<Option<&str>, Vec<usize>> = BTreeMap::new();
    subjects.iter().enumerate().for_each(|(index, subject)| families.entry(subject.stem).or_default().push(index));
    let mut labels = vec![String::new(); subjects.len()];
    let mut picks = vec![Vec::new(); subjects.len()];
    for family in families.values() {
        tell_apart(subjects, family, &mut picks, 0);
        let counts = Counts::of(subjects, family);
        for &index in family {
            labels[index] = label(&subjects[index], std::mem::take(&mut picks[index]), &counts);
        }
    }
    for digits in [4, 12] {
        let mut uses: HashMap<String, usize> = taken.iter().map(|&label| (label.to_owned(), 1)).collect();
        labels.iter().for_each(|label| *uses.entry(label.clone()).or_default() += 1);
        for (label, subject) in labels.iter_mut().zip(subjects).filter(|(label, _)| uses[&**label] > 1) {
            let id: String = subject.id.trim_start_matches("p-").chars().take(digits).collect();
            *label = match (subject.stem, label.split('#').next().unwrap_or_default().trim_end_matches([']', ' '])) {
                (Some(stem), _) => format!("{stem} [#{id}]"),
                (None, words) => format!("{words} #{id}"),
            };
        }
    }
    labels
}

/// How many programs of a group have each word.
struct Counts {
    words: HashMap<*const u8, usize>,
    programs: usize,
}

impl Counts {
    fn of(subjects: &[Unlabelled], group: &[usize]) -> Self {
        let mut words = HashMap::new();
        for word in group.iter().flat_map(|&index| &subjects[index].words) {
            *words.entry(word.1.as_ptr()).or_default() += 1;
        }
        Self { words, programs: group.len() }
    }

    fn differs(&self, word: &Word) -> bool {
        self.words[&word.1.as_ptr()] < self.programs
    }

    /// Rarity counts in doublings, so that a telling role beats a slightly rarer word.
    fn rank(&self, word: &Word) -> (u32, Role) {
        (self.words[&word.1.as_ptr()].ilog2() + 2 * u32::from(word.0 == Role::Plain), word.0)
    }
}

/// A word is used only where none of a lower tier differs. Variants are known first by what the engine chose them by.
fn tier(role: Role, is_variant: bool) -> u8 {
    match role {
        Role::File | Role::Switch => 0,
        Role::Value => 2,
        Role::Token => 3,
        Role::Statement => 4,
        Role::Use => 5,
        Role::Pass => 6,
        Role::Trait => 7,
        _ => is_variant.into(),
    }
}

/// Each program picks its best word. Those that picked the same one go on among themselves.
fn tell_apart<'a>(subjects: &[Unlabelled<'a>], group: &[usize], picks: &mut [Vec<&'a Word>], round: usize) {
    if group.len() < 2 || round == MAX_ROUNDS {
        return;
    }
    let (counts, is_variant) = (Counts::of(subjects, group), subjects[group[0]].stem.is_some() || round > 0);
    let differing = |index: usize| subjects[index].words.iter().copied().filter(|word| counts.differs(word));
    let lowest = group.iter().flat_map(|&index| differing(index)).map(|word| tier(word.0, is_variant)).min();
    let mut parts: BTreeMap<Option<&str>, Vec<usize>> = BTreeMap::new();
    for &index in group {
        let words = differing(index).filter(|word| Some(tier(word.0, is_variant)) == lowest);
        let pick = words.min_by_key(|word| counts.rank(word));
        picks[index].extend(pick);
        parts.entry(pick.map(|word| &*word.1)).or_default().push(index);
    }
    for part in parts.values().filter(|part| part.len() < group.len()) {
        tell_apart(subjects, part, picks, round + 1);
    }
}

fn label<'a>(subject: &Unlabelled<'a>, mut words: Vec<&'a Word>, family: &Counts) -> String {
    let spell = |words: &[&Word]| {
        let words = words.iter().map(|word| &*word.1).collect::<Vec<_>>().join(", ");
        match subject.stem {
            Some(stem) if family.programs == 1 => stem.to_owned(),
            Some(stem) => format!("{stem} [{}]", if words.is_empty() { "base" } else { &words }),
            None if words.is_empty() => subject.fallback.to_owned(),
            None => words,
        }
    };
    // A bare constant, such as 0.5, names nothing.
    if subject.stem.is_none() && !words.is_empty() && words.iter().all(|word| word.0 >= Role::Token) {
        let known_by = subject.words.iter().filter(|word| word.0 < Role::Value).min_by_key(|word| family.rank(word));
        words.splice(..0, known_by.copied());
    }
    let mut more = subject.words.clone();
    more.retain(|word| tier(word.0, subject.stem.is_some()) == 0 && !words.contains(word));
    let tells = |word: &&Word| word.0 != Role::Plain && (family.differs(word) || family.programs == 1);
    if subject.stem.is_some() || words.iter().chain(&more).any(tells) {
        more.retain(tells);
    }
    more.sort_by_key(|word| family.rank(word));
    for word in more.into_iter().take(WORDS.saturating_sub(words.len())) {
        words.push(word);
        if words.len() > 1 && spell(&words).len() > WIDTH {
            words.pop();
        }
    }
    spell(&words)
}
