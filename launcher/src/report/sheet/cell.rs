//! One cell, read as whatever type its row asks for.

use std::fmt;

use serde::de::{self, IntoDeserializer, Visitor};

use super::number::Marks;
use crate::ui::text::fit;

#[derive(Debug)]
pub enum CellError {
    MissingColumn(&'static str),
    Value(String),
}

impl de::Error for CellError {
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self::Value(cause.to_string())
    }

    fn missing_field(column: &'static str) -> Self {
        Self::MissingColumn(column)
    }
}

impl fmt::Display for CellError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MissingColumn(column) => write!(f, "no column is named {column}"),
            Self::Value(cause) => f.write_str(cause),
        }
    }
}

impl std::error::Error for CellError {}

pub struct Cell<'a> {
    pub column: &'static str,
    pub text: &'a str,
    pub line: usize,
    pub marks: &'a Marks,
}

impl Cell<'_> {
    fn is_not(&self, what: &str) -> CellError {
        let found = if self.text.is_empty() { "empty".into() } else { format!("\"{}\"", fit(self.text, 40)) };
        CellError::Value(format!("{} is {found}, and should be {what}", self.column))
    }

    /// A unit is taken off only where the column's name gives the same one.
    fn digits(&self) -> &str {
        let has = |word| self.column.split('_').any(|part| part == word);
        let unit = [("ms", "ms"), ("pct", "%")].into_iter().find(|(word, _)| has(*word));
        unit.and_then(|(_, unit)| self.text.strip_suffix(unit)).map_or(self.text, str::trim_end)
    }

    fn whole(&self) -> Result<u64, CellError> {
        // Past 2^53 a float has lost digits.
        let spelled = || self.marks.read(self.text, self.line, true).filter(|value| (0.0..9e15).contains(value));
        let value = self.text.parse().ok().or_else(|| spelled().map(|value| value as u64));
        value.ok_or_else(|| self.is_not("a whole number"))
    }
}

impl<'de> de::Deserializer<'de> for Cell<'_> {
    type Error = CellError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, CellError> {
        visitor.visit_str(self.text)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, CellError> {
        if self.text.is_empty() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, CellError> {
        let value = self.marks.read(self.digits(), self.line, false);
        visitor.visit_f64(value.ok_or_else(|| self.is_not("a plain number"))?)
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, CellError> {
        visitor.visit_u64(self.whole()?)
    }

    fn deserialize_u32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, CellError> {
        visitor.visit_u32(self.whole()?.try_into().map_err(|_| self.is_not("a smaller number"))?)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, CellError> {
        let text = self.text.replace([' ', '-'], "_");
        match variants.iter().find(|variant| variant.eq_ignore_ascii_case(&text)) {
            Some(variant) => visitor.visit_enum(variant.into_deserializer()),
            None => Err(self.is_not(&format!("one of {}", variants.join(", ")))),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 f32 char str string bytes byte_buf unit unit_struct newtype_struct seq tuple
        tuple_struct map struct identifier ignored_any
    }
}

impl IntoDeserializer<'_, CellError> for Cell<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
