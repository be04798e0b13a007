//! Finds which program of the new side is which of the base. An edited shader has a new id.

use std::collections::{BTreeMap, HashMap};

use fips_shim::wire::{Builtin, Stage};

use super::input::{SavedProgram, SavedRun, Side};
use super::result::{Change, Edit, Figure, MatchedBy, Presence, Subject};
use super::source::{Fingerprint, Source, similarities};
use crate::report::naming::NAMELESS_KEY;

/// Only this many of the slowest unmatched programs of a side are matched by source, and get a diff.
const MAX_SOURCES: usize = 512;
const MIN_SIMILARITY: f64 = 0.5;

/// At least one of the sides is there.
#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub base: Option<SavedProgram<'a>>,
    pub new: Option<SavedProgram<'a>>,
    pub matched_by: MatchedBy,
}

impl<'a> Pair<'a> {
    /// An absent side gets an id that no run has.
    pub fn ids(&self) -> [&'a str; 2] {
        [self.base, self.new].map(|program| program.map_or("", |program| &program.row.program))
    }

    pub fn presence(&self) -> Presence {
        match (self.base, self.new, self.matched_by) {
            (None, ..) => Presence::Added,
            (_, None, _) => Presence::Removed,
            (.., MatchedBy::Id | MatchedBy::Code) => Presence::Both,
            _ => Presence::Edited,
        }
    }

    pub fn is_shader(&self) -> bool {
        self.base.or(self.new).is_some_and(can_be_edited)
    }

    pub fn is_shader_of_both(&self) -> bool {
        self.base.and(self.new).is_some_and(can_be_edited)
    }

    pub fn is_named(&self, name: &str) -> bool {
        let mut rows = self.base.iter().chain(&self.new).map(|program| program.row);
        rows.any(|row| row.is_named(name))
    }

    /// A row with nothing filled in but whose it is.
    pub fn row(&self, stage: Option<Stage>, figure: Figure) -> Change {
        let subject = if stage.is_some() { Subject::Stage } else { Subject::Program };
        let (program, label) = self.new.or(self.base).map_or(("", ""), |p| (&p.row.program, &p.row.label));
        Change { program: program.to_owned(), stage, presence: self.presence(), ..Change::of(subject, label, figure) }
    }

    /// Each side's runs give one value each, or none if any lacks it.
    pub fn values(&self, sides: [&Side; 2], figure: impl Fn(&SavedRun, &str) -> Option<f64>) -> [Option<Vec<f64>>; 2] {
        [0, 1].map(|side| sides[side].runs.iter().map(|run| figure(run, self.ids()[side])).collect())
    }
}

/// The programs that have no partner yet, slowest first, and the pairs so far.
struct Matcher<'a> {
    left: [Vec<Option<SavedProgram<'a>>>; 2],
    pairs: Vec<Pair<'a>>,
}

/// Slowest first.
pub fn pairs<'a>(base: &'a Side, new: &'a Side) -> Vec<Pair<'a>> {
    let left = [base, new].map(|side| side.programs().into_iter().map(Some).collect());
    let mut matcher = Matcher { left, pairs: Vec::new() };
    matcher.by_key(MatchedBy::Id, |program| Some(program.row.program.clone()), |_, _| true);
    matcher.by_code();
    let text = |program: SavedProgram, text: &str| {
        (can_be_edited(program) && !text.is_empty()).then(|| (program.row.kind, text.to_owned()))
    };
    let is_one_each = |base: &[SavedProgram], new: &[SavedProgram]| base.len() == 1 && new.len() == 1;
    let own_label = |program: SavedProgram| text(program, &program.row.label).filter(|_| has_own_label(program));
    matcher.by_key(MatchedBy::Label, own_label, is_one_each);
    // A key with no name in it rests on the inputs alone, which unrelated programs can share.
    let key = |program: SavedProgram| text(program, &program.row.key);
    matcher.by_key(
        MatchedBy::Key,
        |program| key(program).filter(|(_, key)| !key.starts_with(NAMELESS_KEY)),
        is_one_each,
    );
    matcher.by_source();
    matcher.by_key(MatchedBy::Key, key, is_one_each);
    // A derived label says less than the source does, so it comes later. Namesakes are paired in order of cost.
    let any_label = |program: SavedProgram| text(program, program.row.label.as_str());
    matcher.by_key(MatchedBy::Label, any_label, |base, new| base.len() == new.len());
    let unknown = |program: SavedProgram| {
        (can_be_edited(program) && !has_own_label(program) && Source::of(program).is_empty())
            .then_some(program.row.kind)
    };
    matcher.by_key(MatchedBy::Elimination, unknown, |base, new| match (base, new) {
        ([base], [new]) => {
            base.row.calls == new.row.calls
                || base.row.calls_per_frame.is_some_and(|calls| Some(calls) == new.row.calls_per_frame)
        }
        _ => false,
    });

    let Matcher { left: [removed, added], mut pairs } = matcher;
    let alone = |base, new| Pair { base, new, matched_by: MatchedBy::Id };
    pairs.extend(removed.into_iter().flatten().map(|program| alone(Some(program), None)));
    pairs.extend(added.into_iter().flatten().map(|program| alone(None, Some(program))));
    let cost = |pair: &Pair| {
        pair.base.iter().chain(&pair.new).filter_map(|program| program.row.gpu_ms_per_frame).fold(0.0, f64::max)
    };
    pairs.sort_by(|a, b| cost(b).total_cmp(&cost(a)));
    pairs
}

fn can_be_edited(program: SavedProgram) -> bool {
    Builtin::ALL.iter().all(|builtin| builtin.name() != program.row.program)
}

fn has_own_label(program: SavedProgram) -> bool {
    ["game", "user"].iter().any(|origin| program.row.label_origin.eq_ignore_ascii_case(origin))
}

impl<'a> Matcher<'a> {
    fn join(&mut self, base: usize, new: usize, matched_by: MatchedBy) {
        if self.left[0][base].is_some() && self.left[1][new].is_some() {
            self.pairs.push(Pair { base: self.left[0][base].take(), new: self.left[1][new].take(), matched_by });
        }
    }

    fn unmatched(&self, side: usize) -> impl Iterator<Item = (usize, SavedProgram<'a>)> {
        self.left[side].iter().enumerate().filter_map(|(index, program)| Some((index, (*program)?)))
    }

    /// Pairs, in order, the programs that share a key, where `accept` agrees with the two groups.
    fn by_key<K: Ord>(
        &mut self,
        matched_by: MatchedBy,
        key: impl Fn(SavedProgram<'a>) -> Option<K>,
        accept: impl Fn(&[SavedProgram], &[SavedProgram]) -> bool,
    ) {
        type Group<'a> = (Vec<usize>, Vec<SavedProgram<'a>>);
        let mut groups: BTreeMap<K, [Group; 2]> = BTreeMap::new();
        for side in [0, 1] {
            for (key, found) in self.unmatched(side).filter_map(|found| Some((key(found.1)?, found))) {
                groups.entry(key).or_default()[side].extend([found]);
            }
        }
        for [base, new] in groups.into_values().filter(|[base, new]| accept(&base.1, &new.1)) {
            for (base, new) in base.0.into_iter().zip(new.0) {
                self.join(base, new, matched_by);
            }
        }
    }

    /// Pairs the programs whose text differs only in what a compiler ignores.
    fn by_code(&mut self) {
        if [0, 1].iter().any(|&side| self.unmatched(side).next().is_none()) {
            return;
        }
        let programs = self.unmatched(0).chain(self.unmatched(1)).map(|(_, program)| program);
        let prints: HashMap<&str, Fingerprint> =
            programs.filter_map(|program| Some((&*program.row.program, Fingerprint::of(program)?))).collect();
        let print = |program: &SavedProgram| prints.get(&*program.row.program);
        // With the same text and another id, something else has changed, such as a specialisation constant.
        let differ_in_text = |base: &[SavedProgram], new: &[SavedProgram]| {
            let text = |program: &SavedProgram| print(program).map(|print| print.text);
            base.len() == new.len() && base.iter().zip(new).all(|(base, new)| text(base) != text(new))
        };
        // Programs with the same code can be told apart by their labels, unless those are paths too.
        let labelled = |program: SavedProgram<'a>| Some((print(&program)?.code, program.row.label.as_str()));
        self.by_key(MatchedBy::Code, labelled, differ_in_text);
        self.by_key(MatchedBy::Code, |program| Some(print(&program)?.code), differ_in_text);
    }

    /// The most alike go first, because the variants of one large shader are all much alike.
    fn by_source(&mut self) {
        let [base, new]: [Vec<_>; 2] = [0, 1].map(|side| {
            self.unmatched(side).filter(|&(_, program)| can_be_edited(program)).take(MAX_SOURCES).collect()
        });
        let [base_sources, new_sources] =
            [&base, &new].map(|side| side.iter().map(|&(_, program)| Source::of(program)));
        let scores: HashMap<(usize, usize), f64> = similarities(base_sources, new_sources);
        let mut scores: Vec<_> = scores.into_iter().filter(|&(_, score)| score >= MIN_SIMILARITY).collect();
        let same_label = |(b, n): (usize, usize)| base[b].1.row.label.as_str() == new[n].1.row.label.as_str();
        scores.sort_by(|a, b| b.1.total_cmp(&a.1).then(same_label(b.0).cmp(&same_label(a.0))).then(a.0.cmp(&b.0)));
        for ((b, n), _) in scores {
            let ((base_index, base), (new_index, new)) = (base[b], new[n]);
            if base.row.kind == new.row.kind {
                self.join(base_index, new_index, MatchedBy::Source);
            }
        }
    }
}

/// Says why ids differ where no edit is listed.
pub fn note_on_comments(pairs: &[Pair]) -> Option<String> {
    let (programs, them) = match pairs.iter().filter(|pair| pair.matched_by == MatchedBy::Code).count() {
        0 => return None,
        1 => ("1 program has a new id".to_owned(), "it"),
        count => (format!("{count} programs have new ids"), "them"),
    };
    Some(format!("{programs}, but only comments, white space or paths changed in {them}"))
}

pub fn edits(pairs: &[Pair]) -> Vec<Edit> {
    let edited = pairs.iter().filter(|pair| pair.presence() == Presence::Edited);
    let edit = |(index, pair): (usize, &Pair)| {
        let (base, new) = (pair.base?, pair.new?);
        Some(Edit {
            base_program: base.row.program.clone(),
            program: new.row.program.clone(),
            label: new.row.label.clone(),
            matched_by: pair.matched_by,
            diff: if index < MAX_SOURCES { Source::of(base).diff(&Source::of(new)) } else { String::new() },
        })
    };
    edited.enumerate().filter_map(edit).collect()
}
