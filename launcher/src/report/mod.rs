//! Reports: one file per output, and the reader of saved ones.
#![forbid(unsafe_code)]

pub mod code;
pub mod detail;
pub mod explanation;
pub mod findings;
pub mod folder;
pub mod html;
pub mod load;
pub mod make;
mod migrate;
pub mod naming;
mod shaders;
pub mod sheet;
pub mod stretch;
pub mod summary;
pub mod timeline;
mod user_names;
mod variants;
pub mod words;
mod writer;
