//! How values are spelled in the report's cells.

use serde::Serializer;

/// Below this, a number's millionths fit an `f64` exactly.
const MAX_QUICK: f64 = 1e9;

/// Six decimals hold a nanosecond. There is never an exponent.
pub fn number<S: Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    if !(0.0..MAX_QUICK).contains(value) {
        return serializer.serialize_str(format!("{value:.6}").trim_end_matches('0').trim_end_matches('.'));
    }
    // The standard formatter would be a quarter of all that the launcher does for a frame.
    let (mut digits, mut decimals) = ((value * 1e6).round() as u64, 6);
    while decimals > 0 && digits % 10 == 0 {
        (digits, decimals) = (digits / 10, decimals - 1);
    }
    let (mut text, mut start) = ([b'.'; 20], 20);
    for digit in 0.. {
        start -= if digit == decimals && digit > 0 { 2 } else { 1 };
        text[start] = b'0' + (digits % 10) as u8;
        digits /= 10;
        if digits == 0 && digit >= decimals {
            break;
        }
    }
    serializer.serialize_str(str::from_utf8(&text[start..]).unwrap_or_default())
}

pub fn figure<S: Serializer>(value: &Option<f64>, serializer: S) -> Result<S::Ok, S::Error> {
    match value {
        Some(value) if value.is_finite() => number(value, serializer),
        _ => serializer.serialize_none(),
    }
}

pub mod text {
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::text::{guard_formula, unguard_formula};

    pub fn serialize<S: Serializer>(text: &str, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&guard_formula(text))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
        String::deserialize(deserializer).map(|text| unguard_formula(&text).to_owned())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    fn spell(value: f64) -> String {
        super::number(&value, serde_json::value::Serializer).unwrap().as_str().unwrap().to_owned()
    }

    #[test]
    fn numbers_have_no_needless_zeros_and_no_exponent() {
        let values = [0.0, 1e-7, 0.25, 100.0, 999_999_999.999_999_9, 1e15, -1.5];
        assert_eq!(values.map(spell), ["0", "0", "0.25", "100", "1000000000", "1000000000000000", "-1.5"]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn nanoseconds_are_spelled_as_the_standard_formatter_would(bits: u64, shift in 0..64u32) {
            let millis = (bits >> shift) as f64 / 1e6;
            prop_assert_eq!(spell(millis), format!("{millis:.6}").trim_end_matches('0').trim_end_matches('.').to_owned());
        }
    }
}
