//! How numbers are rounded: one rule for people, which `figures.js` repeats, and one for files.

use fips_shim::wire::Stage;

pub fn short_name(stage: Stage) -> &'static str {
    match stage {
        Stage::Vertex => "vs",
        Stage::TessControl => "tcs",
        Stage::TessEval => "tes",
        Stage::Geometry => "gs",
        Stage::Fragment => "fs",
        Stage::Compute => "cs",
        _ => stage.name(),
    }
}

/// About three significant digits, or a dash for a figure that is not known.
pub fn figure(value: Option<f64>) -> String {
    match value {
        None => "-".to_owned(),
        Some(value) if value.abs() >= 100.0 || value.fract() == 0.0 => format!("{value:.0}"),
        Some(value) if value.abs() >= 10.0 => format!("{value:.1}"),
        Some(value) if value.abs() >= 1.0 => format!("{value:.2}"),
        Some(value) if value.abs() >= 0.001 => format!("{value:.3}"),
        Some(_) => "<0.001".to_owned(),
    }
}

/// Such as `256 KiB`.
pub fn bytes(bytes: f64) -> String {
    const UNITS: [&str; 5] = ["B", "KiB", "MiB", "GiB", "TiB"];
    let unit = ((bytes.abs().log2() / 10.0) as usize).min(UNITS.len() - 1);
    format!("{} {}", figure(Some(bytes / 1024f64.powi(unit as i32))), UNITS[unit])
}

pub fn percent(value: Option<f64>) -> String {
    value.map_or("-".to_owned(), |value| format!("{value:.1}%"))
}

pub fn signed(pct: f64) -> String {
    match pct {
        10_000.0.. => ">+9999%".to_owned(),
        -0.05..0.05 => "0.0%".to_owned(),
        _ => format!("{pct:+.1}%"),
    }
}

/// Below this, a number's millionths fit an `f64` exactly.
const MAX_QUICK: f64 = 1e9;

/// For files. Six decimals hold a nanosecond. There is never an exponent.
pub fn with_decimals<T>(value: f64, take: impl FnOnce(&str) -> T) -> T {
    if !(0.0..MAX_QUICK).contains(&value) {
        let text = format!("{value:.6}");
        return take(if text == "-0.000000" { "0" } else { text.trim_end_matches('0').trim_end_matches('.') });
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
    take(str::from_utf8(&text[start..]).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    fn spell(value: f64) -> String {
        super::with_decimals(value, str::to_owned)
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
