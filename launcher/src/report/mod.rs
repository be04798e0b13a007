//! Reports: one file per output, and the reader of saved ones.
#![forbid(unsafe_code)]

pub mod detail;
pub mod folder;
pub mod load;
pub mod sheet;
pub mod summary;
pub mod writer;
