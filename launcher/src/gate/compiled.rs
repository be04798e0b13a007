//! Says what changed in the figures of `fips shaders`, where both sides have them. They explain, and never gate.

use std::collections::BTreeMap;

use super::input::Side;
use super::matching::Pair;
use crate::analysis::compiled::CompiledRow;
use crate::analysis::rows::Row;
use crate::report::load::read_if_present;
use crate::ui::error::Result;

const MAX_NOTES: usize = 20;

/// `names` are those of `--program`.
pub fn notes(sides: [&Side; 2], pairs: &[Pair], names: &[String]) -> Vec<String> {
    let sides = match sides.map(load) {
        [Ok(base), Ok(new)] => [base, new],
        [Err(error), _] | [_, Err(error)] => {
            return vec![format!("{} is left out: {}", CompiledRow::FILE, error.cause)];
        }
    };
    let [Some(base), Some(new)] = sides.each_ref().map(|rows| rows.values().flatten().next()) else {
        return Vec::new();
    };
    if (&base.gpu, &base.compiler) != (&new.gpu, &new.compiler) {
        return vec![format!(
            "the base was compiled for {} by {}, and the new side for {} by {}; run `fips shaders` alike on both",
            base.gpu, base.compiler, new.gpu, new.compiler
        )];
    }
    let mut notes = Vec::new();
    for pair in pairs.iter().filter(|pair| names.is_empty() || names.iter().any(|name| pair.is_named(name))) {
        let [before, after] = pair.ids();
        let (Some(before), Some(after), Some(program)) = (sides[0].get(before), sides[1].get(after), pair.new) else {
            continue;
        };
        notes.extend(after.iter().filter_map(|row| {
            let stage = row.stage.name();
            let changes = changes(before.iter().find(|old| old.stage == row.stage)?, row)?;
            Some(format!("{} ({}), {stage} stage, on {}: {changes}", program.row.label, program.row.program, new.gpu))
        }));
    }
    if notes.len() > MAX_NOTES {
        let more = notes.drain(MAX_NOTES..).count();
        notes.push(format!("the compiler's figures changed in {more} more stages; see {}", CompiledRow::FILE));
    }
    notes
}

/// By program. The figures do not vary between runs, so the first run that has them speaks for the side.
fn load(side: &Side) -> Result<BTreeMap<String, Vec<CompiledRow>>> {
    let mut programs: BTreeMap<_, Vec<_>> = BTreeMap::new();
    if let Some(run) = side.runs.iter().find(|run| run.folder.has(CompiledRow::FILE)) {
        for row in read_if_present::<CompiledRow>(&run.folder)? {
            programs.entry(row.program.to_ascii_lowercase()).or_default().push(row);
        }
    }
    Ok(programs)
}

fn changes(old: &CompiledRow, new: &CompiledRow) -> Option<String> {
    let figures = [
        ("registers", old.registers, new.registers),
        ("spills", old.spills, new.spills),
        ("scratch bytes", old.scratch_bytes, new.scratch_bytes),
        ("code bytes", old.code_bytes, new.code_bytes),
        ("instructions", old.instructions, new.instructions),
        ("waves", old.waves, new.waves),
    ];
    let changed = figures.into_iter().filter(|(_, old, new)| old != new);
    let texts: Vec<String> =
        changed.filter_map(|(name, old, new)| Some(format!("{name} {} to {}", old?, new?))).collect();
    (!texts.is_empty()).then(|| texts.join(", "))
}
