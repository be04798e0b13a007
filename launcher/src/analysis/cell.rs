//! How values are spelled in the report's cells.

use serde::Serializer;

use crate::ui::figures::with_decimals;

pub fn number<S: Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    with_decimals(*value, |text| serializer.serialize_str(text))
}

pub fn figure<S: Serializer>(value: &Option<f64>, serializer: S) -> Result<S::Ok, S::Error> {
    match value {
        Some(value) if value.is_finite() => number(value, serializer),
        _ => serializer.serialize_none(),
    }
}

pub mod text {
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::ui::text::{guard_formula, unguard_formula};

    pub fn serialize<S: Serializer>(text: &str, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&guard_formula(text))
    }

    pub fn deserialize<'de, D: Deserializer<'de>, T: From<String>>(deserializer: D) -> Result<T, D::Error> {
        String::deserialize(deserializer).map(|text| unguard_formula(&text).to_owned().into())
    }
}
