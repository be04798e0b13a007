//! Works out constant scalars, for the sizes of arrays and for branches that never run.

use glsl_lang::ast::BinaryOpData as Op;

use super::tree::{Expr, Operator};
use super::types::Scalar;

pub fn truth(is_true: bool) -> Expr {
    Expr::Literal(Scalar::Bool, is_true.into())
}

pub fn number(text: &str) -> Expr {
    let text = text.to_ascii_lowercase();
    let digits = text.trim_end_matches('u');
    let whole = match digits.strip_prefix("0x") {
        Some(hex) => u32::from_str_radix(hex, 16),
        None => u32::from_str_radix(digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    match whole {
        Ok(whole) if digits == text => Expr::Literal(Scalar::Int, whole.cast_signed().into()),
        Ok(whole) => Expr::Literal(Scalar::Uint, whole.into()),
        Err(_) => {
            let scalar = if text.ends_with("lf") { Scalar::Double } else { Scalar::Float };
            literal(scalar, text.trim_end_matches(['l', 'f']).parse().unwrap_or(f64::NAN))
        }
    }
}

/// The value as that type holds it. One that overflows is no longer taken for a constant.
pub fn literal(scalar: Scalar, value: f64) -> Expr {
    let (value, range) = match scalar {
        Scalar::Bool => (f64::from(value != 0.0), 0.0..=1.0),
        Scalar::Int => (value.trunc(), i32::MIN.into()..=i32::MAX.into()),
        Scalar::Uint => (value.trunc(), 0.0..=u32::MAX.into()),
        Scalar::Float => (f64::from(value as f32), f64::MIN..=f64::MAX),
        Scalar::Double => (value, f64::MIN..=f64::MAX),
    };
    if range.contains(&value) { Expr::Literal(scalar, value) } else { Expr::Unary(Expr::Literal(scalar, 0.0).into()) }
}

pub fn choice(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
    match condition.constant() {
        Some(0.0) => otherwise,
        Some(_) => then,
        None => Expr::Choice(condition.into(), then.into(), otherwise.into()),
    }
}

pub fn binary(operator: &Op, left: Expr, right: Expr) -> Expr {
    if let (&Expr::Literal(one, a), &Expr::Literal(other, b)) = (&left, &right) {
        let scalar = if one < other { other } else { one };
        match operator {
            Op::Add => return literal(scalar, a + b),
            Op::Sub => return literal(scalar, a - b),
            Op::Mult => return literal(scalar, a * b),
            Op::Div => return literal(scalar, a / b),
            Op::Equal => return truth(a == b),
            Op::NonEqual => return truth(a != b),
            Op::Lt => return truth(a < b),
            Op::Gt => return truth(a > b),
            Op::Lte => return truth(a <= b),
            Op::Gte => return truth(a >= b),
            _ => {}
        }
    }
    let operator = match operator {
        Op::And => return choice(left, right, truth(false)),
        Op::Or => return choice(left, truth(true), right),
        Op::Mult => Operator::Multiply,
        Op::Lt | Op::Gt | Op::Lte | Op::Gte => Operator::Order {
            is_less: matches!(operator, Op::Lt | Op::Lte),
            or_equal: matches!(operator, Op::Lte | Op::Gte),
        },
        Op::Equal | Op::NonEqual | Op::Xor => Operator::Logic,
        _ => Operator::Arithmetic,
    };
    Expr::Binary(operator, left.into(), right.into())
}
