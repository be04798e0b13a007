//! Writes the code that takes a site's place.
//!
//! A stand-in adds up all that the site read, multiplies the sum by a uniform that stays at 0, and adds a plausible constant for
//! each result. So the compiler can neither remove what fed the site, nor fold what follows it.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::ops::Range;

use fips_shim::wire::Stage;

use super::facts::{Facts, Region, Shape};
use super::state::Source;
use super::tokens::Token;
use super::tree::{Function, Storage, Tree};
use super::types::{Scalar, Slot, Type};
use crate::ui::figures::short_name;
use crate::ui::text::fit;

/// Text in the place of some tokens.
pub type Edit = (Range<usize>, String);

pub fn prelude(stage: Stage, is_es: bool) -> String {
    let (precision, zero) = (precision(is_es), format!("fips_zero_{}", short_name(stage)));
    let mut text = format!("uniform {precision}vec4 {zero};\n");
    for (scalar, vector) in [("float", "vec"), ("int", "ivec")] {
        let (two, three, four) = ("a.x + a.y", "a.x + a.y + a.z", "a.x + a.y + a.z + a.w");
        for (ty, size, sum) in [(scalar, "", "a"), (vector, "2", two), (vector, "3", three), (vector, "4", four)] {
            let _ = writeln!(text, "{precision}float fips_sum({precision}{ty}{size} a) {{ return float({sum}); }}");
        }
    }
    // Without the clamp, an infinite sum would give NaN.
    text + &format!("{precision}vec4 fips_nothing({precision}float a) {{ return {zero} * clamp(a, 0.0, 1.0); }}\n")
}

/// A fragment shader of ES need not have a default.
fn precision(is_es: bool) -> &'static str {
    if is_es { "mediump " } else { "" }
}

/// The positions of a call's commas, and of its closing bracket.
pub fn separators(tokens: &[Token], name_at: usize) -> Vec<usize> {
    let (mut found, mut depth) = (Vec::new(), 0);
    for (at, token) in tokens.iter().enumerate().skip(name_at + 2) {
        match &*token.text {
            "," if depth == 0 => found.push(at),
            ")" if depth == 0 => {
                found.push(at);
                break;
            }
            "(" | "[" => depth += 1,
            ")" | "]" => depth -= 1,
            _ => {}
        }
    }
    found
}

/// No two are equal, or the compiler would share the work that follows. Near a half would make a normal map's vector 0.
fn plausible(scalar: Scalar, is_usually_one: bool, index: usize) -> String {
    let base = if is_usually_one || scalar < Scalar::Float { 1.0 } else { 0.6 };
    format!("{:.4}", base + (index % 499) as f64 * 2e-4)
}

pub struct Writer<'a> {
    pub tree: &'a Tree,
    pub tokens: &'a [Token],
    pub facts: &'a Facts,
    pub is_es: bool,
}

/// Of a variable.
type Slots = Vec<(usize, usize)>;

impl Writer<'_> {
    pub fn replace(&self, at: Source) -> Result<Vec<Edit>, String> {
        let region = &self.facts.regions[&at];
        match &region.shape {
            Shape::Texture(ty) => self.texture(at, ty),
            Shape::Function(index) => {
                let function = &self.tree.functions[*index];
                let (work, end) = (self.work(region, function.body_tokens.start)?, self.give_back(function, region)?);
                Ok(vec![(function.body_tokens.clone(), format!("{{\n{work}{end}}}"))])
            }
            Shape::Loop(tokens) => {
                let mut work = self.work(region, at)?;
                let function = self.tree.functions.iter().find(|function| function.tokens.contains(&at));
                if let Some(function) = function.filter(|_| region.returns) {
                    let condition = if region.ends { "if (fips_none.x > 1.0) " } else { "" };
                    let _ = writeln!(work, "{condition}{{\n{}}}", self.give_back(function, region)?);
                }
                Ok(vec![(tokens.clone(), format!("{{\n{work}}}"))])
            }
        }
    }

    /// The old `main` still runs if it has more to do than to work out colours. The compiler removes the rest of it.
    pub fn flat(&self, runs_main: bool) -> Result<Vec<Edit>, String> {
        let (main, end) = (self.facts.main, self.tokens.len());
        let (region, storage) =
            (&self.facts.regions[&main], |slot: &(usize, usize)| self.tree.variables[slot.0].storage);
        // Inputs stay in use, or the stage before would get faster too.
        let reads = region.reads.iter().copied().filter(|slot| self.facts.live.contains(&(end + slot.0)));
        let mut work = if runs_main { "fips_main();\n".into() } else { String::new() };
        work += &self.sum(&reads.collect());
        for slot in region.writes.iter().filter(|slot| storage(slot) == Storage::Output) {
            work += &self.assign(*slot, None, main)?;
        }
        Ok(vec![(main..main + 1, "fips_main".into()), (end..end, format!("\nvoid main() {{\n{work}}}"))])
    }

    fn texture(&self, at: usize, ty: &Type) -> Result<Vec<Edit>, String> {
        let (&Type::Number(scalar, size, _), [first, between @ .., last]) = (ty, &separators(self.tokens, at)[..])
        else {
            return Err("it has no coordinates".into());
        };
        let is_assignment = |token: &Token| matches!(&*token.text, "++" | "--") || token.text.ends_with('=');
        if self.tokens[at..*first].iter().any(is_assignment) {
            return Err("it changes a variable to choose its sampler".into());
        }
        let constants: Vec<String> = (0..4).map(|slot| plausible(scalar, slot == 3, 4 * at + slot)).collect();
        let ty = if size == 1 { "float" } else { ["", "ivec4", "uvec4", "vec4"][scalar as usize] };
        let mut edits = vec![(at..first + 1, format!("{ty}(fips_nothing(fips_sum("))];
        let mut end = *last..last + 1;
        for &comma in between {
            // These come as an array, and are constant.
            if Some(&comma) == between.last() && self.tokens[at].text.contains("Offsets") {
                end.start = comma;
            } else {
                edits.push((comma..comma + 1, ") + fips_sum(".into()));
            }
        }
        edits.push((end, format!(")) + vec4({}))", constants.join(", "))));
        Ok(edits)
    }

    fn is_visible(&self, variable: usize, at: usize) -> bool {
        let own = &self.tree.variables[variable];
        let hides = |other: &super::tree::Variable| other.scope.start > own.scope.start && other.scope.contains(&at);
        own.scope.contains(&at) && !self.tree.variables.iter().any(|other| other.name == own.name && hides(other))
    }

    /// Those that code at that position can name.
    fn visible(&self, slots: &BTreeSet<(usize, usize)>, at: usize) -> Slots {
        let slots: Slots = slots.iter().copied().collect();
        slots.chunk_by(|a, b| a.0 == b.0).filter(|same| self.is_visible(same[0].0, at)).flatten().copied().collect()
    }

    /// Reads what the region read, and writes what it wrote.
    fn work(&self, region: &Region, at: usize) -> Result<String, String> {
        let (reads, writes) = (self.visible(&region.reads, at), self.visible(&region.writes, at));
        let is_lost = |slot: &&(usize, usize)| {
            self.tree.variables[slot.0].storage != Storage::Local && writes.binary_search(slot).is_err()
        };
        if let Some(lost) = region.writes.iter().find(is_lost) {
            return Err(format!("it writes `{}`, which cannot be named there", self.name(lost.0)));
        }
        let mut work = self.sum(&reads);
        for slot in writes {
            work += &self.assign(slot, region.reads.contains(&slot).then_some(slot.0), at)?;
        }
        Ok(work)
    }

    fn name(&self, variable: usize) -> String {
        fit(&self.tree.variables[variable].name, 60)
    }

    fn sum(&self, reads: &Slots) -> String {
        let term = |&(variable, slot): &(usize, usize)| {
            let variable = &self.tree.variables[variable];
            // An index that the compiler does not know keeps every element in use.
            let path = variable.ty.slot(slot)?.path.replace("[]", "[int(fips_nothing(1.0).x)]");
            (variable.storage != Storage::Buffer).then(|| format!("float({}{path})", variable.name))
        };
        let terms: Vec<String> = reads.iter().filter_map(term).collect();
        let sum = if terms.is_empty() { "1.0".into() } else { terms.join(" + ") };
        format!("{}vec4 fips_none = fips_nothing({sum});\n", precision(self.is_es))
    }

    /// A number stays near the same slot of `start`, which keeps coordinates and sums plausible.
    fn assign(&self, (variable, slot): (usize, usize), start: Option<usize>, at: usize) -> Result<String, String> {
        let target = &self.tree.variables[variable];
        let Some(Slot { path, scalar, is_usually_one }) = target.ty.slot(slot).filter(|slot| !slot.path.contains("[]"))
        else {
            return Err(format!("it fills `{}`, which is too large for a stand-in to fill", self.name(variable)));
        };
        let (none, index) = (format!("fips_none.{}", ["x", "y", "z", "w"][slot % 4]), at + 7 * variable + slot);
        let is_off_diagonal = matches!(target.ty, Type::Number(_, _, 2..)) && !is_usually_one;
        let small = format!("{:.5}", 1e-3 + (index % 499) as f64 * 1e-5);
        let value = match start.map(|start| &self.tree.variables[start].name) {
            _ if scalar == Scalar::Bool => format!("{none} < 1.0"),
            Some(start) if scalar >= Scalar::Float => format!("{start}{path} + ({none} + {small})"),
            _ if is_off_diagonal => format!("{none} + {small}"),
            _ => format!("{}({none} + {})", scalar.name(), plausible(scalar, is_usually_one, index)),
        };
        Ok(format!("{}{path} = {value};\n", target.name))
    }

    /// A `return` for that function.
    fn give_back(&self, function: &Function, region: &Region) -> Result<String, String> {
        let Some(result) = function.result else { return Ok("return;\n".into()) };
        let ty = &self.tree.variables[result].ty;
        // Two numbers are mostly coordinates. If they were constant, the reads that follow would all hit the cache.
        let is_passed_on = |&variable: &usize| {
            *ty == Type::Number(Scalar::Float, 2, 1)
                && self.tree.variables[variable].ty == *ty
                && matches!(region.shape, Shape::Function(_))
                && (0..2).all(|slot| region.reads.contains(&(variable, slot)))
        };
        let start = function.parameters.iter().map(|parameter| parameter.variable).find(is_passed_on);
        let words = self.tokens[function.tokens.start..function.name_at].iter().map(|token| &*token.text);
        let mut text = words.filter(|word| *word != "const").collect::<Vec<_>>().join(" ") + " fips_result;\n";
        for slot in 0..ty.size() {
            text += &self.assign((result, slot), start, function.name_at)?;
        }
        Ok(text + "return fips_result;\n")
    }
}
