//! Says where a site is: in the listing that the report shows, and in the user's own file.
//!
//! The listing is the source that the module carries, or else its decompiled code. The user's lines come from the module's
//! debug information, or else from [`super::matching`].

use std::collections::HashMap;
use std::ops::{Range, RangeInclusive};

use fips_shim::wire::spirv::instructions;
use rspirv::spirv::Op;

use super::code::{Code, Id};
use super::constructs::Construct;
use super::matching::Files;
use super::sites::{name_of, sampler_of};
use super::statements::{Span, Text};
use crate::shader::hints::file_name;
use crate::shader::spirv::{Module, Reading};
use crate::shader::text::lines;
use crate::shader::variants::{Kind, Site};

#[derive(Clone, Copy)]
pub enum Spot<'a> {
    Function(Id),
    Construct(&'a Construct),
    /// By its index.
    Read(usize),
}

/// Where something is in a text, and what it is called there.
pub struct Found {
    pub lines: RangeInclusive<usize>,
    pub keyword: Option<String>,
    pub function: Option<String>,
}

impl Found {
    fn bare(lines: RangeInclusive<usize>) -> Self {
        Self { lines, keyword: None, function: None }
    }

    pub fn of(text: &Text, span: &Span) -> Self {
        let function = text.functions.iter().find(|function| function.contains(&span.start));
        let function = function.map(|function| text.word(function.start).to_owned());
        Self { lines: text.lines(span), keyword: Some(text.word(span.start).to_owned()), function }
    }
}

pub struct Locator<'a> {
    code: &'a Code,
    files: Files<'a>,
    listing: Text,
    /// The listing's line for each instruction that has one, by the index of its first word.
    listed: HashMap<usize, usize>,
    /// If the listing is source, the file and line that the module gives each of its lines. The first is for line 0.
    stated: Vec<(String, usize)>,
}

impl<'a> Locator<'a> {
    /// `files` are the names and texts of those that `--source` has found.
    pub fn new(module: &Module, code: &'a Code, files: &[(String, String)]) -> Self {
        let (sources, files) = (module.sources(), Files::new(code, files));
        let text = sources.joined().0;
        if text.is_empty() {
            let (text, listed) = module.decompile_with_lines().unwrap_or_else(|| (String::new(), disassembled(module)));
            return Self { code, files, listing: Text::of(&text), listed, stated: Vec::new() };
        }
        let stated = stated(&text, &sources.starts());
        let numbers: HashMap<(&str, usize), usize> =
            stated.iter().enumerate().map(|(at, place)| ((&*place.0, place.1), at)).collect();
        let line = |line: Option<(Id, usize)>| numbers.get(&(&**code.strings.get(&line?.0)?, line?.1)).copied();
        let listed = code.insts.iter().filter_map(|inst| Some((inst.word, line(inst.line)?))).collect();
        Self { code, files, listing: Text::of(&text), listed, stated }
    }

    fn insts(&self, spot: Spot) -> Range<usize> {
        match spot {
            Spot::Function(id) => self.code.functions[&id].clone(),
            Spot::Construct(construct) => construct.insts.clone(),
            Spot::Read(at) => at..at + 1,
        }
    }

    /// Its place in a text, given the line there of each instruction.
    fn find(&self, spot: Spot, text: &Text, line_of: impl Fn(usize) -> Option<usize>) -> Option<Found> {
        let all = || self.insts(spot).filter_map(&line_of);
        let span = match spot {
            Spot::Function(id) => {
                let (name, last) = (name_of(self.code, id), all().next_back());
                let named = Vec::from_iter(text.functions.iter().filter(|span| text.word(span.start) == name));
                if let [only] = named[..] {
                    Some(only)
                } else {
                    last.and_then(|line| text.around(text.functions.iter(), line))
                }
            }
            Spot::Construct(construct) => {
                let line = line_of(construct.at).or_else(|| all().min());
                // A branch may also be a `?:` in the body of an `if`.
                let has_line = |span: &&Span| construct.is_loop || Some(text.end_of_head(span)) >= line;
                line.and_then(|line| text.around(text.statements_like(construct.is_loop).filter(has_line), line))
            }
            Spot::Read(_) => None,
        };
        span.map(|span| Found::of(text, span)).or_else(|| {
            // Code that an optimiser has written out here may have any line.
            let own = if let Spot::Construct(construct) = spot { line_of(construct.at) } else { None };
            let first = own.or(all().min())?;
            Some(Found::bare(
                first..=if own.is_some() && !text.tokens.is_empty() { first } else { all().max()?.max(first) },
            ))
        })
    }

    fn in_listing(&self, spot: Spot) -> Option<Found> {
        let (code, text) = (self.code, &self.listing);
        let line_of = |at: usize| self.listed.get(&code.insts[at].word).copied();
        if matches!(spot, Spot::Function(_)) || !self.stated.is_empty() || text.tokens.is_empty() {
            // A function that the compiler has added has no lines but those of its calls.
            let call = || {
                code.insts.iter().position(|inst| {
                    inst.op == Op::FunctionCall && inst.arg(0) == code.insts[self.insts(spot).start].id
                })
            };
            return self.find(spot, text, line_of).or_else(|| self.find(Spot::Read(call()?), text, line_of));
        }
        // The decompiler declares a branch's results above it, and writes a read where its result is used.
        let later = (self.insts(spot).start..code.insts.len()).take_while(|&at| code.insts[at].op != Op::FunctionEnd);
        let from = later.into_iter().find_map(line_of)?;
        let rest = text.tokens.partition_point(|token| token.1 < from)..text.around(text.functions.iter(), from)?.end;
        let span = match spot {
            Spot::Construct(construct) => {
                let last = self.insts(spot).filter_map(line_of).max().unwrap_or(from);
                let first = text.statements_like(construct.is_loop).find(|span| rest.contains(&span.start));
                first.filter(|span| *text.lines(span).start() <= last).cloned()
            }
            _ => {
                let name = name_of(code, sampler_of(code, self.insts(spot).start));
                rest.into_iter().find(|&at| text.word(at) == name).map(|at| at..at + 1)
            }
        };
        span.map(|span| Found::of(text, &span))
            .or_else(|| self.find(spot, text, line_of))
            .or(Some(Found::bare(from..=from)))
    }

    /// By the lines that the module gives.
    fn in_stated_file(&self, spot: Spot) -> Option<(String, Found)> {
        let code = self.code;
        let line = match spot {
            Spot::Construct(construct) => code.insts[construct.at].line,
            _ => code.insts[self.insts(spot)].iter().rev().find_map(|inst| inst.line),
        };
        let (file, path) = (line?.0, code.strings.get(&line?.0).filter(|path| file_name(path).contains('.'))?);
        let line_of = |at: usize| code.insts[at].line.filter(|line| line.0 == file).map(|line| line.1);
        match (self.in_listing(spot).filter(|_| !self.stated.is_empty()), self.files.named(path)) {
            (Some(found), _) => {
                let (first, last) = (self.stated.get(*found.lines.start())?, self.stated.get(*found.lines.end())?);
                let lines = first.1..=if last.0 == first.0 { last.1.max(first.1) } else { first.1 };
                Some((first.0.clone(), Found { lines, ..found }))
            }
            (None, Some((path, text))) => Some((path.clone(), self.find(spot, text, line_of)?)),
            (None, None) => Some((path.clone(), self.find(spot, &Text::of(""), line_of)?)),
        }
    }

    pub fn site(&self, kind: Kind, spot: Spot) -> Site {
        let code = self.code;
        let (listed, own) = (self.in_listing(spot), self.in_stated_file(spot).or_else(|| self.files.find(spot)));
        let source = own.as_ref().map(|own| &own.1).or(listed.as_ref().filter(|_| !self.stated.is_empty()));
        let function = source.and_then(|found| found.function.clone());
        let name = match spot {
            Spot::Function(id) => {
                format!("{}()", function.filter(|_| !code.names.contains_key(&id)).unwrap_or_else(|| name_of(code, id)))
            }
            Spot::Construct(construct) => {
                let function = function.unwrap_or_else(|| name_of(code, code.function_at(construct.at)));
                match source.and_then(|found| found.keyword.as_deref()) {
                    _ if !construct.is_loop => format!("branch in {function}()"),
                    None | Some("loop") => format!("loop in {function}()"),
                    Some(keyword) => format!("{keyword} loop in {function}()"),
                }
            }
            Spot::Read(at) => {
                let word = match code.insts[at].op {
                    Op::ImageFetch => "texelFetch",
                    Op::ImageRead => "imageLoad",
                    Op::ImageGather | Op::ImageDrefGather => "textureGather",
                    _ => "texture",
                };
                format!("{word}({})", name_of(code, sampler_of(code, at)))
            }
        };
        Site {
            kind,
            name,
            lines: listed.map_or(1..=1, |found| found.lines),
            origin: own.map(|(file, found)| (file, found.lines)),
        }
    }
}

/// The disassembly ends with a line for each instruction of the code.
fn disassembled(module: &Module) -> HashMap<usize, usize> {
    let (count, all) = (module.read(Reading::Disassembled).0.lines().count(), Vec::from_iter(instructions(&module.0)));
    all.iter().rev().map(|each| each.at).zip((1..=count).rev()).collect()
}

/// Numbers a text's lines as a compiler does. `starts` has the line at which each file starts.
fn stated(text: &str, starts: &[(usize, String)]) -> Vec<(String, usize)> {
    let (mut all, mut next) = (vec![Default::default()], (String::new(), 1));
    for (number, line) in (1..).zip(lines(text)) {
        next = starts.iter().find(|start| start.0 == number).map_or(next, |start| (start.1.clone(), 1));
        all.push(next.clone());
        next.1 += 1;
        if let Some(("line", rest)) = line.directive() {
            let number = rest.split_whitespace().next().and_then(|number| number.parse::<u32>().ok());
            next =
                (rest.split('"').nth(1).map_or(next.0, str::to_owned), number.map_or(next.1, |number| number as usize));
        }
    }
    all
}
