//! GLSL's types. A value is a row of slots, one for each scalar, so that colour can be followed apart from alpha.

use std::rc::Rc;

/// An array with more slots than this gets one element's, which stand for all.
const MAX_ARRAY_SLOTS: usize = 256;

/// In the order of implicit conversion.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Scalar {
    Bool,
    Int,
    Uint,
    Float,
    Double,
}

#[derive(Clone, PartialEq)]
pub enum Type {
    /// A scalar, a vector or a matrix: its rows, and then its columns.
    Number(Scalar, usize, usize),
    Struct(Rc<Struct>),
    Array(Rc<Type>, Option<usize>),
    /// A sampler, an image or an atomic counter, by its type's name.
    Opaque(Rc<str>),
    Unknown,
}

#[derive(PartialEq)]
pub struct Struct {
    fields: Vec<(String, Type)>,
    size: usize,
}

/// A part of a value.
pub struct Part {
    pub ty: Type,
    /// Its slots in the whole. Where it may be any of several parts, they follow each other.
    pub slots: Vec<usize>,
    pub is_exact: bool,
}

/// How to write one scalar of a variable.
pub struct Slot {
    /// What follows the variable's name. `[]` stands for any element.
    pub path: String,
    pub scalar: Scalar,
    /// Alpha, or on a matrix's diagonal.
    pub is_usually_one: bool,
}

impl Scalar {
    pub fn name(self) -> &'static str {
        ["bool", "int", "uint", "float", "double"][self as usize]
    }
}

impl Type {
    pub const BOOL: Self = Self::Number(Scalar::Bool, 1, 1);

    /// The built-in type of that name.
    pub fn named(name: &str) -> Option<Self> {
        let scalars = [Scalar::Bool, Scalar::Int, Scalar::Uint, Scalar::Float, Scalar::Double];
        let size = |digit: &u8| (b'2'..=b'4').contains(digit).then(|| usize::from(digit - b'0'));
        for (scalar, prefix) in scalars.into_iter().zip(["b", "i", "u", "", "d"]) {
            let has_matrices = scalar >= Scalar::Float;
            let shape = match name.strip_prefix(prefix).unwrap_or_default().as_bytes() {
                _ if name == scalar.name() => Some((1, 1)),
                [b'v', b'e', b'c', rows] => size(rows).zip(Some(1)),
                [b'm', b'a', b't', both] if has_matrices => size(both).zip(size(both)),
                [b'm', b'a', b't', columns, b'x', rows] if has_matrices => size(rows).zip(size(columns)),
                _ => None,
            };
            if let Some((rows, columns)) = shape {
                return Some(Self::Number(scalar, rows, columns));
            }
        }
        let shape = ["sampler", "isampler", "usampler", "image", "iimage", "uimage"];
        let shape = shape.iter().find_map(|start| name.strip_prefix(start)).unwrap_or_default();
        let shape = shape.trim_end_matches("Shadow").trim_end_matches("Array");
        let shapes = ["1D", "2D", "3D", "Cube", "2DRect", "2DMS", "Buffer", "ExternalOES"];
        (shapes.contains(&shape) || name == "atomic_uint").then(|| Self::Opaque(name.into()))
    }

    pub fn structure(fields: Vec<(String, Self)>) -> Self {
        let size = fields.iter().map(|(_, ty)| ty.size()).sum();
        if size == 0 { Self::Unknown } else { Self::Struct(Rc::new(Struct { fields, size })) }
    }

    pub fn array(self, length: Option<usize>) -> Self {
        let length = length.filter(|length| (1..=MAX_ARRAY_SLOTS).contains(&length.saturating_mul(self.size())));
        Self::Array(Rc::new(self), length)
    }

    /// With one element standing for all.
    pub fn collapsed(&self) -> Self {
        match self {
            Self::Array(element, _) => element.collapsed().array(None),
            _ => self.clone(),
        }
    }

    pub fn size(&self) -> usize {
        match self {
            Self::Number(_, rows, columns) => rows * columns,
            Self::Struct(found) => found.size,
            Self::Array(element, length) => element.size() * length.unwrap_or(1),
            Self::Opaque(_) | Self::Unknown => 1,
        }
    }

    fn anywhere(&self, ty: Self) -> Part {
        Part { ty, slots: (0..self.size()).collect(), is_exact: false }
    }

    /// A struct's field, or a swizzle.
    pub fn field(&self, name: &str) -> Part {
        let found = match self {
            Self::Struct(found) => found.fields.iter().position(|field| field.0 == name).map(|index| {
                let start: usize = found.fields[..index].iter().map(|(_, ty)| ty.size()).sum();
                let ty = found.fields[index].1.clone();
                Part { slots: (start..start + ty.size()).collect(), ty, is_exact: true }
            }),
            Self::Number(scalar, rows, 1) if name.len() <= 4 => {
                let slot = |letter| "xyzwrgbastpq".find(letter).map(|at| at % 4).filter(|slot| slot < rows);
                let slots: Option<Vec<usize>> = name.chars().map(slot).collect();
                slots.map(|slots| Part { ty: Self::Number(*scalar, slots.len(), 1), slots, is_exact: true })
            }
            _ => None,
        };
        found.unwrap_or_else(|| self.anywhere(Self::Unknown))
    }

    pub fn element(&self, index: Option<usize>) -> Part {
        let (ty, length) = match self {
            Self::Array(element, length) => (Type::clone(element), length.unwrap_or(0)),
            Self::Number(scalar, rows, 1) => (Self::Number(*scalar, 1, 1), *rows),
            Self::Number(scalar, rows, columns) => (Self::Number(*scalar, *rows, 1), *columns),
            _ => (Self::Unknown, 0),
        };
        match index.filter(|index| *index < length) {
            Some(index) => Part { slots: (index * ty.size()..(index + 1) * ty.size()).collect(), ty, is_exact: true },
            None => self.anywhere(ty),
        }
    }

    /// `None` for what is not a number.
    pub fn slot(&self, mut index: usize) -> Option<Slot> {
        let inside = |start: String, slot: Slot| Slot { path: start + &slot.path, ..slot };
        match self {
            &Self::Number(scalar, rows, columns) => {
                let (row, column) = (index % rows, index / rows);
                let (path, is_usually_one) = match (rows, columns) {
                    (1, _) => (String::new(), false),
                    (_, 1) => (format!(".{}", &"xyzw"[row..=row]), row == 3),
                    _ => (format!("[{column}][{row}]"), row == column),
                };
                Some(Slot { path, scalar, is_usually_one })
            }
            Self::Struct(found) => {
                for (name, ty) in &found.fields {
                    match index.checked_sub(ty.size()) {
                        Some(rest) => index = rest,
                        None => return Some(inside(format!(".{name}"), ty.slot(index)?)),
                    }
                }
                None
            }
            Self::Array(element, length) => {
                let start = length.map_or("[]".into(), |_| format!("[{}]", index / element.size()));
                Some(inside(start, element.slot(index % element.size())?))
            }
            Self::Opaque(_) | Self::Unknown => None,
        }
    }

    /// How many implicit conversions it takes to pass this as `parameter`, if that may be possible.
    pub fn conversions(&self, parameter: &Self) -> Option<usize> {
        match (self, parameter) {
            (Self::Unknown, _) | (_, Self::Unknown) => Some(0),
            (Self::Number(from, a, b), Self::Number(to, c, d)) if (a, b) == (c, d) && *from != Scalar::Bool => {
                (from <= to).then_some(usize::from(from != to))
            }
            (Self::Array(from, a), Self::Array(to, b)) if a.zip(*b).is_none_or(|(a, b)| a == b) => from.conversions(to),
            _ => (self == parameter).then_some(0),
        }
    }

    /// The type of an operation that works on each component alone.
    pub fn widest<'a>(types: impl IntoIterator<Item = &'a Self>) -> Self {
        let wider = |a: Self, b: &Self| match (a, b) {
            (Self::Number(one, a, b), &Self::Number(other, c, d)) => {
                Self::Number(if one < other { other } else { one }, a.max(c), b.max(d))
            }
            _ => Self::Unknown,
        };
        types.into_iter().fold(Self::BOOL, wider)
    }
}
