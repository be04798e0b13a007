//! Works out conditions that the pipeline's constants settle. An engine's one large shader may switch most of itself off so.

use rspirv::spirv::Op;

use crate::shader::spirv::rewrite::code::Inst;

/// For operands of 32 bits, and booleans as 0 and 1.
pub fn fold(op: Op, operands: &[Option<u32>]) -> Option<u32> {
    let (a, b) = match (op, operands) {
        (Op::Select, &[condition, yes, no]) => return if condition? != 0 { yes } else { no },
        (Op::LogicalAnd, _) if operands.contains(&Some(0)) => return Some(0),
        (Op::LogicalOr, _) if operands.contains(&Some(1)) => return Some(1),
        (Op::BitFieldUExtract, &[base, offset, count]) => {
            return Some(base?.checked_shr(offset?)? & 1u32.checked_shl(count?).unwrap_or(0).wrapping_sub(1));
        }
        (Op::LogicalNot, &[a]) => return Some(u32::from(a? == 0)),
        (Op::Bitcast | Op::CopyObject, &[a]) => return a,
        (_, &[a, b]) => (a?, b?),
        _ => return None,
    };
    let (x, y) = (a as i32, b as i32);
    Some(match op {
        Op::IAdd => a.wrapping_add(b),
        Op::ISub => a.wrapping_sub(b),
        Op::IMul => a.wrapping_mul(b),
        Op::BitwiseAnd | Op::LogicalAnd => a & b,
        Op::BitwiseOr | Op::LogicalOr => a | b,
        Op::ShiftLeftLogical => a.checked_shl(b)?,
        Op::ShiftRightLogical => a.checked_shr(b)?,
        Op::ShiftRightArithmetic => x.checked_shr(b)? as u32,
        Op::IEqual | Op::LogicalEqual => (a == b).into(),
        Op::INotEqual | Op::LogicalNotEqual => (a != b).into(),
        Op::ULessThan => (a < b).into(),
        Op::ULessThanEqual => (a <= b).into(),
        Op::UGreaterThan => (a > b).into(),
        Op::UGreaterThanEqual => (a >= b).into(),
        Op::SLessThan => (x < y).into(),
        Op::SLessThanEqual => (x <= y).into(),
        Op::SGreaterThan => (x > y).into(),
        Op::SGreaterThanEqual => (x >= y).into(),
        _ => return None,
    })
}

/// Which of its `targets` a branch takes for this value.
pub fn target(branch: &Inst, targets: &[u32], value: u32) -> Option<u32> {
    let case = branch.args_from(2).chunks(2).position(|case| case[0] == value).map_or(0, |case| case + 1);
    targets.get(if branch.op == Op::Switch { case } else { usize::from(value == 0) }).copied()
}
