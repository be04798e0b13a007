//! Reports: one file per output, and the reader of saved ones.
#![forbid(unsafe_code)]

mod advice;
pub mod code;
pub mod detail;
pub mod explanation;
pub mod export;
pub mod findings;
pub mod fixes;
pub mod folder;
pub mod functions;
pub mod html;
pub mod load;
pub mod make;
pub mod memory;
mod migrate;
pub mod naming;
mod shaders;
pub mod sheet;
pub mod stretch;
pub mod summary;
pub mod timeline;
mod unmatched;
mod user_names;
mod variants;
pub mod words;
mod writer;
