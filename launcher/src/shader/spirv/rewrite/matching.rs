//! Finds a site in the files under `--source`, for a module that gives no lines.
//!
//! A function is found by its name. Its loops, and its reads of one texture, are counted in the module and in the file, where
//! each call of a function that the module no longer has stands for that function's body. Only equal counts are a match.
//! In a module with no names, functions get theirs from the order of the calls.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};

use fips_shim::wire::spirv::string;
use rspirv::spirv::Op;

use super::code::{Code, Id};
use super::flow::is_texture_read;
use super::lines::{Found, Spot};
use super::sites::{name_of, sampler_of};
use super::statements::{Span, Text};
use crate::shader::hints::file_name;

/// Tokens that are looked at for one function, with its calls written out.
const MAX_WORK: usize = 200_000;
const MAX_DEPTH: usize = 32;

/// The index of a file, and something in it.
type Place = (usize, Span);

/// The callees of one function, in the order of their calls, by their numbers of parameters and of loops.
type Calls<T> = BTreeMap<[usize; 2], Vec<T>>;

pub struct Files<'a> {
    code: &'a Code,
    files: Vec<(String, Text)>,
    functions: HashMap<String, Vec<Place>>,
    /// The names of the functions that the module has.
    kept: HashSet<String>,
    /// By a function and a sampler, which is 0 for its loops: the place of each instruction.
    counts: RefCell<HashMap<(Id, Id), HashMap<usize, Place>>>,
}

impl<'a> Files<'a> {
    pub fn new(code: &'a Code, files: &[(String, String)]) -> Self {
        let files = Vec::from_iter(files.iter().map(|(path, text)| (path.clone(), Text::of(text))));
        let mut functions = HashMap::<String, Vec<Place>>::new();
        for (file, (_, text)) in files.iter().enumerate() {
            text.functions
                .iter()
                .for_each(|span| functions.entry(text.word(span.start).into()).or_default().push((file, span.clone())));
        }
        Self {
            code,
            files,
            functions,
            counts: RefCell::default(),
            kept: code.functions.keys().map(|&id| name_of(code, id)).collect(),
        }
    }

    /// The only one that has the file name of this path.
    pub fn named(&self, path: &str) -> Option<&(String, Text)> {
        only(self.files.iter().filter(|file| file_name(&file.0) == file_name(path)))
    }

    pub fn find(&self, spot: Spot) -> Option<(String, Found)> {
        let code = self.code;
        let (file, span) = match spot {
            Spot::Function(id) => only(self.functions.get(&name_of(code, id))?.iter().cloned())?,
            Spot::Construct(construct) if construct.is_loop => {
                let is_loop = |at: usize| code.insts[at].op == Op::LoopMerge;
                let is_one = |text: &Text, at: usize| text.statements_like(true).find(|span| span.start == at).cloned();
                self.counted(construct.at, 0, is_loop, is_one)?
            }
            Spot::Construct(_) => return None,
            Spot::Read(read) => {
                let sampler = sampler_of(code, read);
                let (name, is_read) = (name_of(code, sampler), |at: usize| {
                    is_texture_read(code.insts[at].op) && sampler_of(code, at) == sampler
                });
                let asks_size = |word: &str| word.ends_with("Size") || word.ends_with("Dimensions");
                let is_one = |text: &Text, at: usize| {
                    (text.word(at) == name && ![at - 2, at + 2].iter().any(|&at| asks_size(text.word(at))))
                        .then_some(at..at + 1)
                };
                self.counted(read, sampler, is_read, is_one)?
            }
        };
        Some((self.files[file].0.clone(), Found::of(&self.files[file].1, &span)))
    }

    /// For the functions that have none. Only calls of the same shape are paired, since a compiler may add calls of its own.
    pub fn function_names(&self) -> HashMap<Id, String> {
        let each = self.definitions(self.code.entry).iter().map(|entry| self.names_below(entry));
        only(each.filter(|names| !names.is_empty())).unwrap_or_default()
    }

    fn names_below(&self, entry: &Place) -> HashMap<Id, String> {
        let (mut names, mut open) = (HashMap::<Id, String>::new(), vec![(self.code.entry, entry)]);
        while let Some((function, place)) = open.pop() {
            let written = self.written_calls(place);
            for (shape, made) in self.made_calls(function) {
                let Some(written) = written.get(&shape).filter(|written| written.len() == made.len()) else { continue };
                if first_uses(&made) != first_uses(written) {
                    continue;
                }
                for (id, place) in made.into_iter().zip(written) {
                    if !self.code.names.contains_key(&id) && !names.contains_key(&id) {
                        names.insert(id, self.files[place.0].1.word(place.1.start).to_owned());
                        open.push((id, place));
                    }
                }
            }
        }
        names
    }

    fn made_calls(&self, function: Id) -> Calls<Id> {
        let body = |id: Id| self.code.functions.get(&id).map_or(&[][..], |range| &self.code.insts[range.clone()]);
        let mut calls = Calls::new();
        for callee in body(function).iter().filter(|inst| inst.op == Op::FunctionCall).map(|call| call.arg(0)) {
            let shape = [Op::FunctionParameter, Op::LoopMerge]
                .map(|op| body(callee).iter().filter(|inst| inst.op == op).count());
            calls.entry(shape).or_default().push(callee);
        }
        calls
    }

    /// There are none if it calls a name that has several definitions.
    fn written_calls(&self, (file, span): &Place) -> Calls<&Place> {
        let (text, mut calls) = (&self.files[*file].1, Calls::new());
        let mut starts = Vec::from_iter((text.ends[span.start + 1]..span.end).filter(|&at| text.word(at + 1) == "("));
        starts.sort_by_key(|&at| text.ends[at + 1]);
        for callees in starts.into_iter().filter_map(|at| self.functions.get(text.word(at))) {
            let [callee] = &callees[..] else { return Calls::new() };
            let (text, span) = (&self.files[callee.0].1, &callee.1);
            let loops = text.statements_like(true).filter(|inner| span.contains(&inner.start)).count();
            calls.entry([text.parameters(span), loops]).or_default().push(callee);
        }
        calls
    }

    /// The definitions that a function of the module may be from.
    fn definitions(&self, id: Id) -> &[Place] {
        let entry = self
            .code
            .declared(Op::EntryPoint)
            .map(|entry| string(entry.args_from(2)))
            .filter(|_| id == self.code.entry);
        let mut names = [name_of(self.code, id)].into_iter().chain(entry);
        names.find_map(|name| self.functions.get(&name)).map_or(&[], |places| places)
    }

    /// The place of the instruction with the index `at`, which is one of those that `counts`. `is_one` finds the same in a text.
    fn counted(
        &self,
        at: usize,
        sampler: Id,
        counts: impl Fn(usize) -> bool,
        is_one: impl Fn(&Text, usize) -> Option<Span>,
    ) -> Option<Place> {
        let function = self.code.function_at(at);
        let places = || {
            let all = Vec::from_iter(self.code.functions[&function].clone().filter(|&at| counts(at)));
            let found = self.definitions(function).iter().filter_map(|place| {
                let mut found = Vec::new();
                self.gather(place, &is_one, (&mut found, &mut 0), 0)
                    .filter(|()| found.len() == all.len())
                    .map(|()| found)
            });
            all.iter().copied().zip(only(found).unwrap_or_default()).collect()
        };
        self.counts.borrow_mut().entry((function, sampler)).or_insert_with(places).get(&at).cloned()
    }

    /// `None` if it is not sure which function a call is of.
    fn gather(
        &self,
        (file, span): &Place,
        is_one: &impl Fn(&Text, usize) -> Option<Span>,
        (found, work): (&mut Vec<Place>, &mut usize),
        depth: usize,
    ) -> Option<()> {
        let text = &self.files[*file].1;
        *work += span.len();
        (*work < MAX_WORK && depth < MAX_DEPTH).then_some(())?;
        // A function runs after its arguments, so each call waits for its closing bracket.
        let mut calls = Vec::<(usize, &[Place])>::new();
        for at in text.ends[span.start + 1] + 1..span.end {
            found.extend(is_one(text, at).map(|span| (*file, span)));
            let callees = self
                .functions
                .get(text.word(at))
                .filter(|_| text.word(at + 1) == "(" && !self.kept.contains(text.word(at)));
            calls.extend(callees.map(|places| (text.ends[at + 1], &places[..])));
            let Some((_, callees)) = calls.pop_if(|call| call.0 == at) else { continue };
            let before = found.len();
            for callee in callees {
                self.gather(callee, is_one, (found, work), depth + 1)?;
            }
            (callees.len() == 1 || found.len() == before).then_some(())?;
        }
        Some(())
    }
}

/// For each item, the index of the first that equals it.
fn first_uses<T: Eq + std::hash::Hash>(all: &[T]) -> Vec<usize> {
    let mut firsts = HashMap::new();
    all.iter().enumerate().map(|(at, item)| *firsts.entry(item).or_insert(at)).collect()
}

fn only<T>(mut all: impl Iterator<Item = T>) -> Option<T> {
    all.next().filter(|_| all.next().is_none())
}
