//! How things look, in the terminal and on a page. Reports, comparisons and the live view all use these.
#![forbid(unsafe_code)]

pub mod error;
pub mod figures;
pub mod markdown;
pub mod page;
pub mod paint;
pub mod png;
pub mod table;
pub mod text;
