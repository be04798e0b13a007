//! Reports: one file per output, and the reader of saved ones.
#![forbid(unsafe_code)]

pub mod detail;
pub mod findings;
pub mod folder;
pub mod html;
pub mod load;
pub mod sheet;
pub mod stretch;
pub mod summary;
pub mod timeline;
pub mod writer;
