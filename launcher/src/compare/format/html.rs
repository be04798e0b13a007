//! For a browser: both sides together, in one file.

use crate::compare::result::Comparison;
use crate::ui::page::{page, scripts};

pub fn render(comparison: &Comparison) -> String {
    page(scripts!["compare/format/compare.js"], comparison)
}
