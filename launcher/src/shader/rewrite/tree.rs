//! A shader's code with its names resolved and its constant branches gone. Positions are indices of tokens.

use std::ops::Range;

use super::types::{Scalar, Type};

#[derive(Default)]
pub struct Tree {
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
    /// Functions that are declared, and may be defined in another shader of the stage.
    pub prototypes: Vec<String>,
    /// What runs before `main`.
    pub start: Vec<Statement>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    Local,
    Global,
    Input,
    Output,
    /// A uniform or a constant.
    Uniform,
    Shared,
    Buffer,
    /// Any other of GLSL's own, such as `gl_Position`. What is written to it must not change.
    Fixed,
}

pub struct Variable {
    pub name: String,
    /// What the stage before or after knows it by.
    pub link: String,
    pub ty: Type,
    pub storage: Storage,
    pub scope: Range<usize>,
    pub constant: Option<(Scalar, f64)>,
}

pub struct Function {
    pub name_at: usize,
    pub tokens: Range<usize>,
    /// With its braces.
    pub body_tokens: Range<usize>,
    /// The variable that `return` writes, unless it is `void`.
    pub result: Option<usize>,
    pub parameters: Vec<Parameter>,
    pub body: Vec<Statement>,
}

pub struct Parameter {
    pub variable: usize,
    pub is_in: bool,
    pub is_out: bool,
}

pub enum Statement {
    Declare(usize, Option<Expr>),
    Do(Expr),
    If(Expr, Vec<Statement>, Vec<Statement>),
    Switch(Expr, Vec<Statement>),
    Label,
    Loop(Box<Loop>),
    Break,
    Continue,
    Discard,
    Return(Option<Expr>),
}

pub struct Loop {
    pub tokens: Range<usize>,
    pub start: Vec<Statement>,
    /// `None` if it is always true.
    pub condition: Option<Expr>,
    pub tests_first: bool,
    pub step: Option<Expr>,
    pub body: Vec<Statement>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Multiply,
    /// Any other that works on each component alone.
    Arithmetic,
    /// `<`, `<=`, `>` and `>=`, by whether the left is to be less, and whether it may be equal.
    Order {
        is_less: bool,
        or_equal: bool,
    },
    Logic,
}

pub enum Expr {
    Literal(Scalar, f64),
    Variable(usize),
    Unary(Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    /// `?:`, and so also `&&` and `||`.
    Choice(Box<Expr>, Box<Expr>, Box<Expr>),
    /// With the operator of a compound assignment, `++` or `--`.
    Assign(Box<Expr>, Option<Operator>, Box<Expr>),
    Index(Box<Expr>, Box<Expr>),
    Field(Box<Expr>, String),
    Construct(Type, Vec<Expr>),
    /// With the position of the function's name.
    Call(usize, Vec<Expr>),
    Sequence(Box<Expr>, Box<Expr>),
}

impl Expr {
    pub fn constant(&self) -> Option<f64> {
        if let Self::Literal(_, value) = self { Some(*value) } else { None }
    }

    /// Whether it is a variable, or a part of one.
    pub fn is_place(&self) -> bool {
        match self {
            Self::Index(whole, _) | Self::Field(whole, _) => whole.is_place(),
            _ => matches!(self, Self::Variable(_)),
        }
    }
}

impl Loop {
    /// The variable that each round steps, and by how much if that is constant.
    fn counter(&self) -> Option<(usize, Option<f64>)> {
        let mut step = self.step.as_ref()?;
        while let Expr::Sequence(first, _) = step {
            step = first;
        }
        match step {
            Expr::Assign(target, operator, by) => match **target {
                Expr::Variable(counter) => {
                    Some((counter, by.constant().filter(|_| *operator == Some(Operator::Arithmetic))))
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// Whether it ends by itself, whatever its `break`s do.
    pub fn is_counted(&self) -> bool {
        self.condition.is_some() && self.counter().is_some()
    }

    /// How often it runs, where constants say so. It is an estimate, unless it is 0.
    pub fn rounds(&self) -> Option<f64> {
        let (counter, by) = self.counter()?;
        let is_counter = |expr: &Expr| matches!(expr, Expr::Variable(variable) if *variable == counter);
        let from = match &self.start[..] {
            [Statement::Declare(variable, Some(from))] if *variable == counter => from.constant()?,
            [Statement::Do(Expr::Assign(target, None, from))] if is_counter(target) => from.constant()?,
            _ => return None,
        };
        let Some(Expr::Binary(Operator::Order { is_less, or_equal }, left, to)) = &self.condition else { return None };
        let to = to.constant().filter(|_| is_counter(left))?;
        let distance = if *is_less { to - from } else { from - to };
        if distance < 0.0 || distance == 0.0 && !or_equal {
            return Some(0.0);
        }
        Some((distance / by?.abs() + f64::from(*or_equal)).clamp(1.0, 1e4))
    }
}
