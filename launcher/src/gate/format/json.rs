//! For scripts: the whole result, under its own field names.

use crate::gate::result::Comparison;

pub fn render(comparison: &Comparison) -> String {
    serde_json::to_string_pretty(comparison).expect("a comparison has no map, so no key can be refused") + "\n"
}
