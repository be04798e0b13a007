//! Puts a user's edited file in the place of its original, inside the text that the engine gave the driver.
//!
//! The original reaches from the first line that it shares with that text to the last. Where it is not at hand, the edited
//! file stands in for it. What lies outside that, or where the file has an include or a blank, is the engine's and stays.

use std::collections::HashSet;
use std::ops::Range;

use fips_shim::wire::Stage;
use similar::{Algorithm, DiffOp, capture_diff_slices};

use super::code::{Kind, is_entry_point, kind};
use crate::shader::text::{Line, is_identifier, lines, tokens};

/// A file must share this part of its code with a stage to stand for it.
const MIN_SHARED: f64 = 0.15;
/// Lines that are shorter, such as a lone brace, say nothing of where a file is.
const MIN_TELLING_BYTES: usize = 8;

pub struct Spliced {
    name: String,
    /// One file may hold several stages.
    stages: Vec<(Stage, Vec<Placed>)>,
}

/// A line of code, and its number in the user's file if it is from there.
type Placed = (String, Option<usize>);

struct Item<'a> {
    code: &'a str,
    tokens: Vec<&'a str>,
    number: usize,
    /// Of the braces, before it.
    depth: i32,
    is_gap: bool,
}

impl Item<'_> {
    fn weight(&self) -> usize {
        Some(self.tokens.iter().map(|token| token.len()).sum()).filter(|&bytes| bytes >= MIN_TELLING_BYTES).unwrap_or(0)
    }

    fn is_directive(&self, name: &str) -> bool {
        self.tokens.starts_with(&["#", name])
    }

    /// The macro or variable that it declares.
    fn declared(&self) -> Option<&str> {
        if self.is_directive("define") {
            return self.tokens.get(2).copied();
        }
        let start =
            if self.tokens[0] == "layout" { self.tokens.iter().position(|token| *token == ")")? + 1 } else { 0 };
        let words = self.tokens[start..].iter().take_while(|token| is_identifier(token)).count();
        let ends = self.tokens.get(start + words).is_some_and(|token| ["=", ";", "["].contains(token));
        (words >= 2 && ends && self.tokens[0] != "precision").then(|| self.tokens[start + words - 1])
    }
}

/// Without `#line`, so that the driver's messages count lines as they stand.
fn items<'a>(lines: impl Iterator<Item = (usize, &'a Line<'a>)>) -> Vec<Item<'a>> {
    let (mut items, mut depth) = (Vec::new(), 0);
    for (number, line) in lines {
        let tokens: Vec<&str> = tokens(&line.code).collect();
        let opened: i32 = tokens.iter().map(|token| i32::from(*token == "{") - i32::from(*token == "}")).sum();
        if !tokens.is_empty() && !tokens.starts_with(&["#", "line"]) {
            items.push(Item { code: &line.code, tokens, number, depth, is_gap: kind(line) == Kind::Gap });
        }
        depth = (depth + opened).max(0);
    }
    items
}

/// Pairs of indices of equal lines.
fn shared(old: &[Item], new: &[Item]) -> Vec<(usize, usize)> {
    let [old, new] = [old, new].map(|items| Vec::from_iter(items.iter().map(|item| &item.tokens)));
    let run =
        |op| if let DiffOp::Equal { old_index, new_index, len } = op { (old_index, new_index, len) } else { (0, 0, 0) };
    let runs = capture_diff_slices(Algorithm::Patience, &old, &new).into_iter().map(run);
    runs.flat_map(|(old, new, length)| (old..old + length).zip(new..)).collect()
}

/// The lines that were the original's. They begin and end outside any braces.
fn original(old: &[Item], new: &[Item]) -> Option<Range<usize>> {
    let pairs = Vec::from_iter(shared(old, new).into_iter().filter(|pair| old[pair.0].weight() > 0));
    let mut known = Vec::from_iter(pairs.iter().map(|pair| pair.0));
    // An edited declaration above an include stays above what was pasted there.
    let (old_top, new_top) = pairs.first().map_or((&old[..0], &new[..0]), |first| (&old[..first.0], &new[..first.1]));
    let above_gap = new_top.iter().rev().skip_while(|item| !item.is_gap).filter_map(Item::declared);
    known.extend(above_gap.filter_map(|name| old_top.iter().rposition(|item| item.declared() == Some(name))));
    let entry = new.iter().find(|item| is_entry_point(&item.tokens)).and_then(|item| item.tokens.get(..2));
    // An engine that calls it, as LÖVE does, may declare it above its own `main`.
    let is_definition = |item: &Item| !item.tokens.ends_with(&[")", ";"]);
    known.extend(
        old.iter().position(|item| entry.is_some_and(|entry| item.tokens.starts_with(entry)) && is_definition(item)),
    );
    let is_outside = |at: &usize| old.get(*at).is_none_or(|item| item.depth == 0 && item.tokens[0] != "{");
    Some((0..=*known.iter().min()?).rfind(is_outside).unwrap_or(0)..(known.iter().max()? + 1..).find(is_outside)?)
}

/// `known` says where the file lies in the engine's text.
fn merge(old: &[Item], known: &[Item], new: &[Item]) -> Option<Vec<Placed>> {
    let Range { mut start, mut end } = original(old, known)?;
    // The short lines around it, such as `#endif`, are the original's if the file has them too.
    let first = known.iter().position(|item| item.tokens == old[start].tokens).unwrap_or(0);
    let is_same = |(old, new): &(&Item, &Item)| old.tokens == new.tokens;
    start -= old[..start].iter().rev().zip(known[..first].iter().rev()).take_while(is_same).count();
    let tail = known.iter().rev().take_while(|item| item.tokens[0] == "#").count();
    end += old[end..].iter().zip(&known[known.len() - tail..]).take_while(is_same).count();

    let pairs = Vec::from_iter(shared(&old[start..end], new).into_iter().map(|(old, new)| (start + old, new)));
    let matched: HashSet<usize> = pairs.iter().map(|pair| pair.1).collect();
    let added = new.iter().enumerate().filter(|(at, _)| !matched.contains(at));
    let redeclared: HashSet<_> = added.filter_map(|(_, item)| Some((item.declared()?, item.depth))).collect();
    let used: HashSet<&str> = new.iter().flat_map(|item| &item.tokens).copied().collect();
    let is_current = |item: &&Item| item.declared().is_none_or(|name| !redeclared.contains(&(name, item.depth)));
    // Some engines put their constants among the file's own lines.
    let is_needed = |item: &&Item| {
        ["version", "extension"].iter().any(|name| item.is_directive(name))
            || item.tokens[0] == "const"
                && item.code.trim_end().ends_with(';')
                && item.declared().is_some_and(|name| used.contains(name))
    };
    let engines = |item: &Item| (item.code.to_owned(), None);
    let users = |item: &Item| (item.code.to_owned(), Some(item.number));

    let mut text = Vec::from_iter(old[..start].iter().filter(is_current).map(engines));
    let (mut from, mut early) = ((start, 0), Vec::new());
    for (old_at, new_at) in pairs.into_iter().chain([(end, new.len())]) {
        let (mut gone, come) = (old[from.0..old_at].iter().filter(is_current), &new[from.1..new_at]);
        if !come.iter().any(|item| item.is_gap) {
            text.extend(gone.by_ref().filter(is_needed).map(engines));
        }
        for item in come {
            match () {
                () if item.is_gap => text.extend(gone.by_ref().map(engines)),
                () if item.is_directive("extension") => early.push(users(item)),
                () if item.is_directive("version") => {}
                () => text.push(users(item)),
            }
        }
        text.extend(new.get(new_at).map(users));
        from = (old_at + 1, new_at + 1);
    }
    text.extend(old[end..].iter().filter(is_current).map(engines));
    let after_version = usize::from(old[0].is_directive("version"));
    text.splice(after_version..after_version, early);
    Some(text)
}

fn sections<'a>(file: &'a [Line<'a>]) -> Vec<Vec<Item<'a>>> {
    let numbered = Vec::from_iter((1..).zip(file));
    numbered.split(|(_, line)| kind(line) == Kind::Border).map(|section| items(section.iter().copied())).collect()
}

/// `stages` are a program's texts, and `original` is the file before it was edited. The error is a reason for the user.
pub fn splice(stages: &[(Stage, &str)], name: &str, text: &str, original: Option<&str>) -> Result<Spliced, String> {
    let texts = Vec::from_iter(stages.iter().map(|stage| lines(stage.1)));
    let olds = Vec::from_iter(texts.iter().map(|lines| items((1..).zip(lines))));
    let files = [text, original.unwrap_or(text)].map(lines);
    let [news, originals] = files.each_ref().map(|file| sections(file));
    let mut spliced = Spliced { name: name.to_owned(), stages: Vec::new() };
    for (at, new) in news.iter().enumerate() {
        let weigh = |file: &'_ [Item]| {
            let weight = |old: &Vec<Item>| shared(old, file).iter().map(|pair| file[pair.1].weight()).sum::<usize>();
            let weights = Vec::from_iter(olds.iter().map(weight));
            (weights.iter().copied().max().unwrap_or(0), weights)
        };
        // A game that reloads its shaders has the edited file already.
        let original = originals.get(at).filter(|_| original.is_some() && originals.len() == news.len());
        let each = [new].into_iter().chain(original).map(|known| (weigh(known), known));
        let Some(((most, weights), known)) = each.max_by_key(|((most, _), _)| *most) else { continue };
        let all = known.iter().map(Item::weight).sum::<usize>();
        let fits = |at: &usize| most > 0 && weights[*at] == most && most as f64 >= MIN_SHARED * all as f64;
        let fitting = Vec::from_iter((0..olds.len()).filter(fits));
        // Two stages that share only a few declarations with it are not both made from it.
        if fitting.len() == 1 || 2 * most > all {
            let merged = |at: usize| Some((stages[at].0, merge(&olds[at], known, new)?));
            spliced.stages.extend(fitting.into_iter().filter_map(merged));
        }
    }
    if spliced.stages.is_empty() { Err("it has too few lines in common with any stage".into()) } else { Ok(spliced) }
}

impl Spliced {
    pub fn text(&self, stage: Stage) -> Option<String> {
        let (_, lines) = self.stages.iter().find(|found| found.0 == stage)?;
        Some(lines.iter().flat_map(|line| [&*line.0, "\n"]).collect())
    }

    /// A compiler's log, with each `0:12` or `0(12)` made a place in the user's file.
    pub fn user_lines(&self, log: &str) -> String {
        let place = |line: &str| {
            let (before, rest) = line.split_at(line.find(|c: char| c.is_ascii_digit())?);
            let rest = rest.strip_prefix('0').filter(|_| ["", "ERROR: ", "WARNING: "].contains(&before))?;
            let digits = rest.strip_prefix([':', '('])?;
            let (number, after) = digits.split_at(digits.find(|c: char| !c.is_ascii_digit())?);
            let after = after.strip_prefix(')').filter(|_| rest.starts_with('(')).unwrap_or(after);
            let index = number.parse::<usize>().ok()?.checked_sub(1)?;
            Some(match self.stages.iter().rev().find_map(|stage| stage.1.get(index)?.1) {
                Some(own) => format!("{before}{}:{own}{after}", self.name),
                None => format!("{before}in the engine's text{after}"),
            })
        };
        Vec::from_iter(log.lines().map(|line| place(line).unwrap_or(line.to_owned()))).join("\n")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const FILE: &str = "#define STEPS 36\n#include \"noise.glsl\"\nuniform float speed;\n#define FANCY\n\n\
        void main() {\n  // waves\n  colour = noise(speed * SCALE);\n}\n";
    const VERTEX: &str = "#version 330\nuniform float speed;\nvoid main() {\n  gl_Position = vec4(speed);\n}\n";

    /// What an engine makes of the file.
    fn built(file: &str) -> String {
        let body = file.replace("#include \"noise.glsl\"", "vec4 noise(float at) {\n  return vec4(at);\n}\n#line 3");
        let body = body.replace("void main", "const float SCALE = 2.0;\nvoid main");
        format!("#version 330\nout vec4 colour;\n#line 1\n{body}void extra() {{\n  colour = vec4(0);\n}}\n")
    }

    fn words(text: &str) -> Vec<String> {
        let lines = lines(text);
        items((1..).zip(&lines)).iter().map(|item| item.tokens.join(" ")).collect()
    }

    fn tried(file: &str) -> Result<Spliced, String> {
        splice(&[(Stage::Vertex, VERTEX), (Stage::Fragment, &built(FILE))], "a.frag", file, None)
    }

    #[test]
    fn an_edited_file_gives_the_text_that_the_engine_would_build() {
        for (old, new) in [
            ("", ""),
            ("STEPS 36", "STEPS 12"),
            ("#define FANCY\n", ""),
            ("uniform float speed;", "const float speed = 1.0;"),
            ("noise(speed * SCALE);", "vec4(SCALE);\n  if (speed > 0.0) {\n discard;\n }"),
            ("\n", "\r\n"),
        ] {
            let file = FILE.replace(old, new);
            let spliced = tried(&file).unwrap();
            assert_eq!(words(&spliced.text(Stage::Fragment).unwrap()), words(&built(&file)), "{new}");
            assert_eq!(spliced.text(Stage::Vertex), None);
        }
    }

    #[test]
    fn a_copy_of_the_whole_text_can_be_tried_and_a_stranger_cannot() {
        let whole = built(FILE).replace("vec4(at)", "vec4(1)");
        assert_eq!(words(&tried(&whole).unwrap().text(Stage::Fragment).unwrap()), words(&whole));
        assert!(tried("shader_type spatial;\nvoid fragment() {\n  ALBEDO = vec3(1);\n}\n").is_err());
    }

    #[test]
    fn with_its_original_at_hand_a_file_may_lose_every_line() {
        let (original, whole) = ("#define STEPS 36\n", built(FILE));
        let spliced = splice(&[(Stage::Fragment, &whole)], "steps.h", "#define ROUNDS 9\n", Some(original)).unwrap();
        assert_eq!(words(&spliced.text(Stage::Fragment).unwrap()), words(&whole.replace("STEPS 36", "ROUNDS 9")));
    }

    #[test]
    fn an_engine_keeps_its_main_where_that_comes_before_the_file() {
        let engine = "#version 330\nvec4 effect(vec4 tint);\nvoid main() {\n  gl_FragColor = effect(gl_Color);\n}\n";
        let file = "uniform float time;\nvec4 effect(vec4 colour) {\n  return colour * time;\n}\n";
        let edited = file.replace('*', "+");
        let spliced = splice(&[(Stage::Fragment, &[engine, file].concat())], "a.frag", &edited, None).unwrap();
        assert_eq!(words(&spliced.text(Stage::Fragment).unwrap()), words(&[engine, &edited].concat()));
    }

    #[test]
    fn each_drivers_messages_name_the_users_lines() {
        let log = "0:11(3): error: a\n0(11) : error C1: b\nERROR: 0:11: c\n0:2(1): error: d\n1 error";
        let expected = "a.frag:8(3): error: a\na.frag:8 : error C1: b\nERROR: a.frag:8: c\nin the engine's text(1): error: d\n1 error";
        assert_eq!(tried(FILE).unwrap().user_lines(log), expected);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_choice_of_lines_is_spliced_or_refused(picks in prop::collection::vec(0..20usize, 0..24)) {
            let whole = built(FILE) + FILE;
            let all = Vec::from_iter(whole.lines().rev());
            let file = Vec::from_iter(picks.iter().map(|&pick| all[pick])).join("\n");
            let text = tried(&file).ok().and_then(|spliced| spliced.text(Stage::Fragment));
            prop_assert!(text.is_none_or(|text| text.starts_with("#version 330\n")));
        }
    }
}
