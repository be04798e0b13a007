//! For a browser: both sides together, in one file.

use crate::gate::result::Comparison;
use crate::ui::page::{page, scripts};

pub fn render(comparison: &Comparison) -> String {
    page(scripts!["gate/format/links.js", "gate/format/compare.js"], comparison)
}
