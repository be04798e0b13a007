//! Walks a copy of an x86 stack, by the `.eh_frame` of its code. Where it cannot be sure of a caller, it ends.
//!
//! gimli reads the tables. The walk is fips's own because `/proc` gives a blocked thread's stack pointer but not its frame
//! pointer, which has to be found again from the function's first instructions.

use std::collections::HashMap;

use gimli::{BaseAddresses, CfaRule, EhFrame, EhFrameHdr, LittleEndian, Register, RegisterRule, UnwindSection};

use super::binary::Binary;
use crate::capture::stacks::MAX_DEPTH;

/// A function has made room on the stack within this many bytes of its start.
const PROLOGUE_BYTES: u64 = 256;
/// It may since have pushed this many arguments.
const MAX_PUSHED_WORDS: u64 = 8;

/// A thread at one moment.
#[derive(Default)]
pub struct Snapshot {
    pub pc: u64,
    pub sp: u64,
    pub fp: Option<u64>,
    /// From `sp` up, as far as it was copied.
    pub stack: Vec<u8>,
}

/// How to get from one address to its caller. Offsets of saved registers count from the caller's stack pointer.
#[derive(Clone, Copy)]
pub enum Rule {
    Outermost,
    /// Code that no table covers.
    Unknown,
    /// Code that its file's tables leave out, or describe in a way that is not followed here.
    /// It may be a stub, which has pushed nothing.
    Stub,
    FromSp {
        offset: i64,
        pc: i64,
        fp: Option<i64>,
    },
    /// `least` is how far the frame pointer is known to lie above the stack pointer.
    FromFp {
        offset: i64,
        pc: i64,
        fp: Option<i64>,
        least: u64,
    },
}

/// What a walk needs to know of a process.
pub trait Code {
    /// `None` if there is no code at `address`.
    fn rule(&mut self, address: u64) -> Option<Rule>;
    /// Whether `address` is in code, and the instruction before it is a call.
    fn follows_call(&mut self, address: u64) -> bool;
}

/// The addresses of a stack, innermost first. That of a caller lies inside its call. `word` is 4 or 8.
pub fn walk(snapshot: &Snapshot, word: u64, code: &mut impl Code) -> Vec<u64> {
    let read = |address: u64| {
        let bytes = snapshot.stack.get(usize::try_from(address.checked_sub(snapshot.sp)?).ok()?..)?;
        Some(bytes.get(..word as usize)?.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte)))
    };
    let (mut addresses, mut address, mut sp, mut fp) = (Vec::new(), snapshot.pc, snapshot.sp, snapshot.fp);
    while let Some(rule) = code.rule(address).filter(|_| addresses.len() < MAX_DEPTH) {
        addresses.push(address);
        let mut returns_from = |slot: u64| read(slot).is_some_and(|pc| code.follows_call(pc));
        let frame = match rule {
            Rule::Outermost => None,
            Rule::FromSp { offset, pc, fp: saved } => Some((sp.wrapping_add_signed(offset), pc, saved)),
            Rule::FromFp { offset, pc, fp: saved, least } => {
                let mut guesses = (0..=MAX_PUSHED_WORDS).map(|pushed| sp.wrapping_add(least + pushed * word));
                let fp = fp.or_else(|| guesses.find(|guess| returns_from(guess.wrapping_add_signed(offset + pc))));
                fp.map(|fp| (fp.wrapping_add_signed(offset), pc, saved))
            }
            Rule::Stub if addresses.len() == 1 && returns_from(sp) => {
                Some((sp.wrapping_add(word), -(word as i64), None))
            }
            Rule::Stub | Rule::Unknown => {
                let chained = fp.filter(|&fp| fp >= sp && returns_from(fp.wrapping_add(word)));
                chained.map(|fp| (fp.wrapping_add(2 * word), -(word as i64), Some(-2 * word as i64)))
            }
        };
        let Some((callers_sp, pc, saved)) = frame.filter(|frame| frame.0 > sp) else { break };
        let Some(pc) = read(callers_sp.wrapping_add_signed(pc)) else { break };
        // In an epilogue, a register that has been restored is still said to be saved.
        if let Some(slot) = saved.map(|saved| callers_sp.wrapping_add_signed(saved)).filter(|&slot| slot >= sp) {
            fp = read(slot);
        }
        (address, sp) = (pc.wrapping_sub(1), callers_sp);
    }
    addresses
}

/// Whether these bytes end in a call.
pub fn is_call(bytes: &[u8; 7]) -> bool {
    let is_indirect = |length: usize| {
        let [opcode, operand] = [bytes[7 - length], bytes[8 - length]];
        let (mode, has_index) = (operand >> 6, operand & 7 == 4);
        let expected = match mode {
            0 if operand & 7 == 5 => 6,
            3 => 2,
            _ => 2 + usize::from(has_index) + [0, 1, 4][usize::from(mode)],
        };
        opcode == 0xff && operand >> 3 & 7 == 2 && length == expected
    };
    bytes[2] == 0xe8 || [2, 3, 4, 6, 7].into_iter().any(is_indirect)
}

/// One binary's.
pub struct Tables {
    header: Vec<u8>,
    frames: Vec<u8>,
    bases: BaseAddresses,
    /// With the start of the function.
    known: HashMap<u64, (Rule, u64)>,
}

impl Tables {
    pub fn of(binary: &Binary) -> Self {
        let [header, frames] = [".eh_frame_hdr", ".eh_frame"].map(|name| binary.section(name).unwrap_or_default());
        let bases = BaseAddresses::default().set_eh_frame_hdr(header.0).set_eh_frame(frames.0);
        Self { header: header.1, frames: frames.1, bases, known: HashMap::new() }
    }

    /// The rule for `address`, which lies at `offset` in the file, and where its function starts, or 0.
    pub fn find(&mut self, binary: &Binary, address: u64, offset: u64) -> (Rule, u64) {
        if let Some(&known) = self.known.get(&address) {
            return known;
        }
        let found = self.look_up(binary, address, offset).unwrap_or((Rule::Stub, 0));
        *self.known.entry(address).or_insert(found)
    }

    fn look_up(&self, binary: &Binary, address: u64, in_file: u64) -> Option<(Rule, u64)> {
        let (word, [sp, fp, pc]) = if binary.is_64 { (8, [7, 6, 16]) } else { (4, [4, 5, 8]) };
        let mut frames = EhFrame::new(&self.frames, LittleEndian);
        frames.set_address_size(word);
        let header = EhFrameHdr::new(&self.header, LittleEndian).parse(&self.bases, word).ok()?;
        let entry = header.table()?.fde_for_address(&frames, &self.bases, address, EhFrame::cie_from_offset).ok()?;
        let (mut context, start) = (gimli::UnwindContext::new(), entry.initial_address());
        let row = entry.unwind_info_for_address(&frames, &self.bases, &mut context, address).ok()?;
        let slot = |rule: &RegisterRule<usize>| match *rule {
            RegisterRule::Offset(offset) => i32::try_from(offset).ok().map(i64::from),
            _ => None,
        };
        let saved = |register| slot(&row.register(Register(register))?);
        let (&CfaRule::RegisterAndOffset { register, offset }, Some(pc)) = (row.cfa(), saved(pc)) else {
            let is_stub = saved(pc).is_some() && row.register(Register(fp)).is_none();
            return Some((if is_stub { Rule::Stub } else { Rule::Outermost }, start));
        };
        let offset = i64::from(i32::try_from(offset).ok()?);
        let rule = if register.0 == sp {
            Rule::FromSp { offset, pc, fp: saved(fp) }
        } else if register.0 == fp {
            let pushed = -(row.registers().filter_map(|(_, rule)| slot(rule)).min().unwrap_or(0) + offset);
            let before = address.checked_sub(start)?;
            let prologue = binary.read(in_file.checked_sub(before)?, before.min(PROLOGUE_BYTES) as usize);
            Rule::FromFp { offset, pc, fp: saved(fp), least: pushed.max(0) as u64 + room_made(&prologue, binary.is_64) }
        } else {
            Rule::Outermost
        };
        Some((rule, start))
    }
}

/// What the first `sub` in `code` takes from the stack pointer.
fn room_made(code: &[u8], is_64: bool) -> u64 {
    let taken = |at: usize| match *code[at..].strip_prefix(if is_64 { &[0x48][..] } else { &[] })? {
        [0x83, 0xec, bytes @ ..0x80, ..] => Some(bytes.into()),
        // 128 fits in a signed byte only if it is added as -128.
        [0x83, 0xc4, 0x80, ..] => Some(128),
        [0x81, 0xec, a, b, c, d, ..] => Some(u32::from_le_bytes([a, b, c, d]).into()),
        _ => None,
    };
    (0..code.len()).find_map(taken).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    /// Code lies at 1 to 99, and a function has ten addresses.
    struct Rules(Vec<Rule>);

    impl Code for Rules {
        fn rule(&mut self, address: u64) -> Option<Rule> {
            self.0.get(usize::try_from(address / 10).ok()?).copied().filter(|_| address > 0)
        }

        fn follows_call(&mut self, address: u64) -> bool {
            (2..100).contains(&address)
        }
    }

    fn snapshot(pc: u64, fp: Option<u64>, words: &[u64]) -> Snapshot {
        Snapshot { pc, sp: 1_000, fp, stack: words.iter().flat_map(|word| word.to_le_bytes()).collect() }
    }

    #[test]
    fn a_frame_pointer_is_found_again_above_the_stale_addresses_in_its_frame() {
        let framed = Rule::FromFp { offset: 16, pc: -8, fp: Some(-16), least: 16 };
        let mut rules = Rules(vec![Rule::FromSp { offset: 8, pc: -8, fp: None }, framed, framed, Rule::Outermost]);
        // A return address, a pushed argument, two locals, a saved frame pointer and its return address, and one more frame.
        let stack = [15, 0, 35, 500, 1_056, 25, 35, 0, 37];
        assert_eq!(walk(&snapshot(5, None, &stack), 8, &mut rules), [5, 14, 24, 36]);
    }

    #[test]
    fn code_with_no_tables_ends_the_walk_unless_its_frame_pointer_leads_to_a_call() {
        let mut rules = Rules(vec![Rule::Unknown, Rule::Outermost]);
        assert_eq!(walk(&snapshot(5, None, &[15, 15, 15]), 8, &mut rules), [5]);
        assert_eq!(walk(&snapshot(5, Some(1_000), &[15, 777, 15]), 8, &mut rules), [5]);
        assert_eq!(walk(&snapshot(5, Some(1_008), &[15, 777, 15]), 8, &mut rules), [5, 14]);
    }

    #[test]
    fn calls_and_prologues_are_known_by_their_bytes() {
        assert!(is_call(&[0, 0, 0xe8, 1, 2, 3, 4]) && is_call(&[0, 0, 0, 0, 0, 0xff, 0xd0]));
        assert!(is_call(&[0, 0, 0, 0, 0xff, 0x50, 0x18]) && is_call(&[0, 0xff, 0x15, 1, 2, 3, 4]));
        assert!(!is_call(&[0, 0, 0, 0, 0, 0xff, 0xe0]) && !is_call(&[0, 0, 0, 0, 0, 0xff, 0x50]));
        assert_eq!(room_made(&[0x55, 0x48, 0x89, 0xe5, 0x48, 0x83, 0xec, 0x20], true), 32);
        assert_eq!(room_made(&[0x55, 0x48, 0x81, 0xec, 0, 1, 0, 0], true), 256);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_stack_gives_a_bounded_walk_through_code_alone(
            rules in vec((0..3, -40..40i64, -24..24i64), 10),
            words in vec(prop_oneof![0..120u64, 990..1_400u64, any::<u64>()], 0..300),
            fp in proptest::option::of(prop_oneof![990..1_400u64, any::<u64>()]),
        ) {
            let rule = |&(kind, offset, pc): &(i32, i64, i64)| match kind {
                0 => Rule::Unknown,
                1 => Rule::FromSp { offset, pc, fp: Some(pc - 8) },
                _ => Rule::FromFp { offset, pc, fp: Some(pc - 8), least: 8 },
            };
            let addresses = walk(&snapshot(5, fp, &words), 8, &mut Rules(rules.iter().map(rule).collect()));
            prop_assert!(addresses.len() <= MAX_DEPTH && addresses.iter().all(|address| (1..100).contains(address)));
        }
    }
}
