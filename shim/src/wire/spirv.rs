//! Walks a SPIR-V module. It needs no grammar, so an instruction that is newer than fips is no obstacle.

use serde::{Deserialize, Serialize};

use super::Stage;

const MAGIC: u32 = 0x0723_0203;
pub const HEADER_WORDS: usize = 5;

pub const OP_STRING: u16 = 7;
pub const OP_ENTRY_POINT: u16 = 15;
pub const OP_FUNCTION: u16 = 54;

/// What a pipeline has chosen of a module.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Choices {
    pub entry_point: String,
    /// Specialisation constants, in the order of their ids.
    pub constants: Vec<(u32, u64)>,
}

#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    /// The index of its first word.
    pub at: usize,
    pub opcode: u16,
    pub operands: &'a [u32],
}

/// Ends early at one that is damaged.
pub fn instructions(words: &[u32]) -> impl Iterator<Item = Instruction<'_>> {
    let mut next = if words.first() == Some(&MAGIC) { HEADER_WORDS } else { words.len() };
    std::iter::from_fn(move || {
        let (at, first) = (next, *words.get(next)?);
        let operands = words.get(at + 1..at + (first >> 16) as usize)?;
        next += 1 + operands.len();
        Some(Instruction { at, opcode: first as u16, operands })
    })
}

/// Those before the code.
pub fn declarations(words: &[u32]) -> impl Iterator<Item = Instruction<'_>> {
    instructions(words).take_while(|instruction| instruction.opcode != OP_FUNCTION)
}

/// The string that `words` begin with.
pub fn string(words: &[u32]) -> String {
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// From an entry point's execution model.
pub fn stage_of(model: u32) -> Option<Stage> {
    Some(match model {
        0 => Stage::Vertex,
        1 => Stage::TessControl,
        2 => Stage::TessEval,
        3 => Stage::Geometry,
        4 => Stage::Fragment,
        5 => Stage::Compute,
        5267 | 5364 => Stage::Task,
        5268 | 5365 => Stage::Mesh,
        5313 => Stage::RayGeneration,
        5314 => Stage::Intersection,
        5315 => Stage::AnyHit,
        5316 => Stage::ClosestHit,
        5317 => Stage::Miss,
        5318 => Stage::Callable,
        _ => return None,
    })
}

/// Whether it is DXVK's name for one of the game's shaders: a stage and a hash, as in `FS_3f1c…` or `fs.3f1c…`.
pub fn is_dxvk_name(text: &str) -> bool {
    text.split_once(['_', '.']).is_some_and(|(stage, hash)| {
        (2..=3).contains(&stage.len())
            && stage.ends_with(['S', 's'])
            && [32, 40].contains(&hash.len())
            && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn instructions_come_back_whole_up_to_any_damage(
            written in prop::collection::vec((any::<u16>(), prop::collection::vec(any::<u32>(), 0..5)), 0..9),
            damage in prop::collection::vec(any::<u32>(), 0..4),
        ) {
            let mut words = vec![MAGIC, 0, 0, 0, 0];
            for (opcode, operands) in &written {
                words.push((operands.len() as u32 + 1) << 16 | u32::from(*opcode));
                words.extend(operands);
            }
            words.extend(damage);
            let read: Vec<_> = instructions(&words).map(|each| (each.opcode, each.operands.to_vec())).collect();
            prop_assert_eq!(&read[..written.len()], &written[..]);
        }
    }

    #[test]
    fn an_instruction_of_no_words_ends_the_walk() {
        assert_eq!(instructions(&[MAGIC, 0, 0, 0, 0, 7, 1 << 16]).count(), 0);
    }
}
