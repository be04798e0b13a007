//! The traits of one function, macro or declaration.

use std::collections::{HashMap, HashSet};

use fips_shim::wire::Stage;

use crate::shader::text::{is_identifier, is_number};
use crate::shader::traits::{OPERATIONS, Trait, is_authors};

/// Words that come before a value as a type comes before a name.
const NOT_TYPES: [&str; 4] = ["return", "else", "case", "do"];
/// The most tokens that are looked at for the end of an attribute, or for the type after it.
const REACH: usize = 32;
/// A macro or a constant may be used any number of times.
const MANY: u32 = 1 << 16;
/// Each stage's file endings and attributes, in lower case.
const STAGES: [(Stage, &str); 14] = [
    (Stage::Vertex, "vert vs vsh vertex"),
    (Stage::TessControl, "tesc hs hull"),
    (Stage::TessEval, "tese ds domain"),
    (Stage::Geometry, "geom gs gsh geometry"),
    (Stage::Task, "task amplification"),
    (Stage::Mesh, "mesh"),
    (Stage::Fragment, "frag fs fsh ps fragment pixel"),
    (Stage::Compute, "comp cs compute"),
    (Stage::RayGeneration, "rgen raygeneration"),
    (Stage::Intersection, "rint intersection"),
    (Stage::AnyHit, "rahit anyhit"),
    (Stage::ClosestHit, "rchit closesthit"),
    (Stage::Miss, "rmiss miss"),
    (Stage::Callable, "rcall callable"),
];

pub fn stage_named(word: &str) -> Option<Stage> {
    STAGES.iter().find(|row| row.1.split(' ').any(|known| known.eq_ignore_ascii_case(word))).map(|row| row.0)
}

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub text: &'a str,
    /// Whether it is outside every `#if`.
    pub is_certain: bool,
    /// Of the braces around it.
    pub depth: u32,
}

/// How often a module may have a trait.
#[derive(Clone, Copy, Default)]
pub struct Count {
    pub most: u32,
    /// Without what an `#if` may remove or a compiler may work out.
    pub least: u32,
    /// Whether an optimiser would keep one of those.
    pub is_needed: bool,
    /// Whether one of those is a number with a point. Sums of integers are often worked out.
    pub is_float: bool,
}

#[derive(Default)]
pub struct Item {
    /// The names that other items know it by.
    pub defines: Vec<Trait>,
    pub is_function: bool,
    pub sets_variable: bool,
    /// From an attribute.
    pub stage: Option<Stage>,
    /// A name counts only where it may stand for another item.
    pub traits: HashMap<Trait, Count>,
    /// The variables and members that it declares outside every `#if`.
    pub declared: Vec<Trait>,
    pub calls: HashSet<Trait>,
    /// Whether it calls a built-in function with numbers alone, so that a module has the result in their place.
    pub has_constant_calls: bool,
    pub has_blanks: bool,
}

/// It keeps the operations that each word spells, as most words are met many times.
#[derive(Default)]
pub struct Reader(HashMap<Trait, Vec<Trait>>);

fn text<'a>(code: &[Token<'a>], at: usize) -> &'a str {
    code.get(at).map_or("", |token| token.text)
}

impl Reader {
    pub fn item(&mut self, code: &[Token]) -> Item {
        let head = &code[..code.iter().position(|token| token.text == "{").unwrap_or(code.len())];
        let (declared, name) = (declared(code), function_name(head).filter(|_| head.len() < code.len()));
        let is_needed = if name.is_some() { needed(code, &declared) } else { vec![true; code.len()] };
        let mut item = self.traits(code, &declared.iter().map(|token| token.text).collect(), &is_needed);
        // A constant is no variable, and so has no name in a module.
        let constants: HashSet<&str> = code
            .windows(3)
            .filter(|three| three[0].text == "const")
            .flat_map(|three| [three[1].text, three[2].text])
            .collect();
        let kept = declared
            .iter()
            .filter(|token| token.is_certain && is_authors(token.text) && !constants.contains(token.text));
        item.declared = kept.map(|token| Trait::name(token.text)).collect();
        if let Some(name) = name {
            let is_attribute =
                |at: &usize| text(head, at.wrapping_sub(1)) == "@" || text(head, at.wrapping_sub(3)) == "shader";
            item.stage = (0..head.len()).filter(is_attribute).find_map(|at| stage_named(head[at].text));
            (item.is_function, item.defines) = (true, vec![Trait::name(name)]);
        } else {
            let sets = |token: &Token| token.text == "=" && token.depth == 0;
            item.sets_variable = code.iter().any(sets)
                && !["layout", "@", "[", "struct"].contains(&code[0].text)
                && code.iter().all(|token| token.text != "const");
            // The members of a block with no name of its own are used as variables are.
            let has_name = code.iter().rposition(|token| token.text == "}").is_some_and(|end| end + 2 < code.len());
            let is_closed = has_name || head.iter().any(|token| token.text == "struct");
            let known = declared.iter().filter(|token| token.depth == 0 || !is_closed);
            item.defines = known.map(|token| Trait::name(token.text)).collect();
        }
        item
    }

    /// `code` begins with its name.
    pub fn of_macro(&mut self, code: &[Token]) -> Item {
        let mut item = self.traits(code, &HashSet::new(), &vec![true; code.len()]);
        item.traits.values_mut().for_each(|count| count.most = MANY);
        Item { defines: vec![Trait::name(code[0].text)], ..item }
    }

    fn traits(&mut self, code: &[Token], own: &HashSet<&str>, is_needed: &[bool]) -> Item {
        let (mut item, mut attribute_end, mut constant_end, mut next) = (Item::default(), 0, 0, 0);
        let (mut is_constant, mut in_statement) = (false, HashSet::new());
        for (at, token) in code.iter().enumerate() {
            let [before, after] = [at.wrapping_sub(1), at + 1].map(|at| text(code, at));
            let name = Trait::name(token.text);
            let spelt = || (0..OPERATIONS.len()).filter(|&index| OPERATIONS[index].is_spelt(token.text));
            let operations = self.0.entry(name).or_insert_with(|| spelt().map(Trait::Operation).collect());
            if let Some(length) =
                (is_identifier(token.text) && !operations.is_empty()).then(|| constant_call(&code[at..])).flatten()
            {
                (constant_end, item.has_constant_calls) = (constant_end.max(at + length), true);
            }
            let sum = sum(&code[at..]);
            constant_end = constant_end.max(at + sum.map_or(0, |sum| sum.1));
            if [";", "{", "}"].contains(&token.text) {
                (is_constant, in_statement) = (false, HashSet::new());
            }
            is_constant |= token.text == "const";
            // A pipeline may give it another value.
            if ["constant_id", "SpecializationConstant", "override"].contains(&token.text)
                && code[0].depth == token.depth
            {
                constant_end = code.len();
            }
            let mut add = |found: Option<Trait>, is_kept: bool| {
                let Some(found) = found else { return };
                let count = item.traits.entry(found).or_default();
                let is_kept = is_kept && token.is_certain && at >= constant_end;
                // A vector uses a number once, however often it holds it.
                let is_new = is_kept && (!matches!(found, Trait::Number(_)) || in_statement.insert(found));
                count.most = count.most.saturating_add(if is_constant { MANY } else { 1 });
                count.least += u32::from(is_new && !(is_constant && count.least > 0));
                count.is_needed |= is_kept && is_needed[at];
                count.is_float |= is_kept && token.text.contains(['.', 'e']);
            };
            let opens_attribute = before == "@" || before == "[" && token.depth == 0;
            if opens_attribute && after == "(" || ["layout", "register", "vk", "numthreads"].contains(&token.text) {
                attribute_end =
                    at + code[at..].iter().take(REACH).position(|token| [")", "]"].contains(&token.text)).unwrap_or(0);
            }
            if at < next {
                // HLSL names a function in a string.
                add((before == "\"" && after == "\"").then_some(name), false);
            } else if token.text == "\"" {
                next = at + 2 + code[at + 1..].iter().take(8 * REACH).position(|token| token.text == "\"").unwrap_or(0);
            } else if let Some((value, length)) = number(&code[at..]) {
                next = at + length;
                add(sum.and_then(|sum| Trait::number(sum.0)), false);
                match text(code, at.wrapping_sub(2)) {
                    // An index, a length or a case leaves no trace that can be told from the compiler's own.
                    _ if at >= attribute_end => add(
                        Trait::number(value),
                        before != "case" && !(["[", ","].contains(&before) && ["]", ">"].contains(&after)),
                    ),
                    "binding" => add(Some(Trait::Binding(value as u32)), true),
                    "location" => {
                        add(Some(Trait::Location(value as u32)), true);
                        add(width(&code[at..]).map(|width| Trait::Width(value as u32, width)), true);
                    }
                    _ => {}
                }
            } else {
                if is_identifier(token.text) {
                    // A variable may be called `distance` or `step`.
                    let is_used = after == "(" && text(code, at + 2) != ")"
                        || token.text.contains('_')
                        || ["discard", "loop", "if"].contains(&token.text);
                    operations.iter().for_each(|&found| add(Some(found), is_used));
                    add(Some(name), before != "." && !own.contains(token.text));
                    add(vector(&code[at..]), true);
                    item.calls.extend((after == "(").then_some(name));
                } else {
                    let is_variable = |word: &str| is_identifier(word) && word.contains(char::is_lowercase);
                    let varies = is_variable(before) || is_variable(after) && text(code, at + 2) != "(";
                    operations.iter().for_each(|&found| {
                        add(Some(found), varies && before != "return" && ![before, after].contains(&token.text))
                    });
                    item.has_blanks |= token.text == "$";
                }
            }
        }
        item
    }
}

/// For each token of a function, whether its statement does more than set a variable that leads to nothing.
fn needed(code: &[Token], declared: &[&Token]) -> Vec<bool> {
    let locals: HashSet<&str> = declared.iter().filter(|token| token.depth > 0).map(|token| token.text).collect();
    let statements = Vec::from_iter(code.split_inclusive(|token| [";", "{", "}"].contains(&token.text)));
    let (mut setters, mut open) = (HashMap::<&str, Vec<usize>>::new(), Vec::new());
    for (index, statement) in statements.iter().enumerate() {
        let target = statement.iter().position(|token| token.text == "=").map(|at| &statement[..at]);
        let target = target.filter(|target| target.iter().all(|token| !["(", "return", "?"].contains(&token.text)));
        let names = target.into_iter().flatten().map(|token| token.text).take_while(|text| ![".", "["].contains(text));
        match names.into_iter().find(|name| locals.contains(name)) {
            Some(name) => setters.entry(name).or_default().push(index),
            None => open.push(index),
        }
    }
    let mut is_needed = vec![false; statements.len()];
    while let Some(index) = open.pop() {
        is_needed[index] = true;
        open.extend(statements[index].iter().filter_map(|token| setters.remove(token.text)).flatten());
    }
    statements.iter().zip(is_needed).flat_map(|(statement, is_needed)| vec![is_needed; statement.len()]).collect()
}

/// `head` is what comes before an item's first brace.
fn function_name<'a>(head: &[Token<'a>]) -> Option<&'a str> {
    if let Some(pair) = head.windows(2).find(|pair| pair[0].text == "fn") {
        return Some(pair[1].text);
    }
    let mut brackets = 0u32;
    for (at, token) in head.iter().enumerate() {
        match token.text {
            "=" | ":" if brackets == 0 => return None,
            "(" if brackets == 0 && at > 1 && head[at - 1].text != "layout" && head[at - 2].text != "@" => {
                // A generic function has its parameters between its name and the bracket.
                let end =
                    if head[at - 1].text == ">" { head[..at].iter().rposition(|token| token.text == "<")? } else { at };
                return Some(head[end.checked_sub(1)?].text);
            }
            "(" | "[" => brackets += 1,
            ")" | "]" => brackets = brackets.saturating_sub(1),
            _ => {}
        }
    }
    None
}

/// The names that follow a type, or in WGSL come before one.
fn declared<'a>(code: &'a [Token<'a>]) -> Vec<&'a Token<'a>> {
    let is_name = |three: &&[Token]| {
        let [before, name, after] = [0, 1, 2].map(|at| three[at].text);
        let follows_type = is_identifier(before)
            && !NOT_TYPES.contains(&before)
            && [";", ",", "=", "[", ":", "{", ")"].contains(&after)
            || ["}", ">"].contains(&before) && three[1].depth == 0 && [";", "[", ":"].contains(&after);
        is_identifier(name)
            && !["in", "out"].contains(&name)
            && code[0].text != "precision"
            && (follows_type || after == ":" && [",", "(", ")", "{"].contains(&before))
    };
    code.windows(3).filter(is_name).map(|three| &three[1]).collect()
}

/// The number that the code begins with, and how many tokens it takes.
fn number(code: &[Token]) -> Option<(f32, usize)> {
    let first = Some(text(code, 0)).filter(|first| is_number(first))?;
    if let Some(digits) = first.strip_prefix("0x").or(first.strip_prefix("0X")) {
        return Some((u64::from_str_radix(digits.trim_end_matches(['u', 'U', 'i', 'l', 'L']), 16).ok()? as f32, 1));
    }
    let length = if first.ends_with(['e', 'E']) { 3 } else { 1 };
    let whole = String::from_iter((0..length).map(|at| text(code, at)));
    Some((whole.trim_end_matches(char::is_alphabetic).parse().ok()?, length))
}

/// The same, of two numbers with an operator between them.
fn sum(code: &[Token]) -> Option<(f32, usize)> {
    let (a, first) = number(code)?;
    let (b, second) = number(code.get(first + 1..)?)?;
    let results = [("+", a + b), ("-", a - b), ("*", a * b), ("/", a / b)];
    Some((results.iter().find(|result| result.0 == text(code, first))?.1, first + 1 + second))
}

/// How many tokens the call that the code begins with has, if it has no variable.
fn constant_call(code: &[Token]) -> Option<usize> {
    let mut brackets = 0;
    for (at, token) in code.iter().enumerate().take(REACH).skip(1) {
        brackets += i32::from(token.text == "(") - i32::from(token.text == ")");
        if brackets <= 0 {
            return (at > 2).then_some(at + 1);
        } else if token.text.contains(char::is_lowercase)
            && is_identifier(token.text)
            && components(token.text).is_none()
            || token.text.len() == 1 && is_identifier(token.text)
        {
            return None;
        }
    }
    None
}

/// How many components a type has, such as `vec3f`, `float3` or `u32`.
fn components(kind: &str) -> Option<u32> {
    let rest =
        ["vec", "ivec", "uvec", "float", "half", "int", "uint"].iter().find_map(|start| kind.strip_prefix(start));
    match rest.map(str::as_bytes) {
        Some([count @ b'2'..=b'4'] | [count @ b'2'..=b'4', b'f' | b'h' | b'i' | b'u']) => Some((count - b'0').into()),
        Some([]) => Some(1),
        _ => ["f32", "i32", "u32"].contains(&kind).then_some(1),
    }
}

/// Of the variable whose attribute the code is in.
fn width(code: &[Token]) -> Option<u32> {
    let declaration = code.iter().take(REACH).take_while(|token| ![";", "{", "}", "location"].contains(&token.text));
    declaration.into_iter().find_map(|token| components(token.text))
}

/// A vector of numbers alone, if the code begins with one.
fn vector(code: &[Token]) -> Option<Trait> {
    let count = components(text(code, 0))?;
    let (mut at, mut parts) = (if text(code, 1) == "<" { 4 } else { 1 }, Vec::new());
    while parts.len() < count as usize && text(code, at) == if parts.is_empty() { "(" } else { "," } {
        let is_negative = text(code, at + 1) == "-";
        at += 1 + usize::from(is_negative);
        let (value, length) = number(code.get(at..)?)?;
        parts.push(if is_negative { -value } else { value });
        at += length;
    }
    Trait::vector(&parts).filter(|_| parts.len() == count as usize && text(code, at) == ")")
}
