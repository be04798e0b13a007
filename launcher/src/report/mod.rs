//! Reports: one file per output, and the reader of saved ones.
#![forbid(unsafe_code)]

pub mod load;
pub mod sheet;
