//! What a program's shaders say: which lines are live, which files they came from, and what to call it.
#![forbid(unsafe_code)]

mod conditions;
mod describe;
mod driver;
mod files;
pub mod fixes;
mod hints;
mod labels;
mod listing;
mod live;
mod outline;
pub mod rewrite;
pub mod spirv;
#[cfg(test)]
mod tests;
mod text;
mod traits;
mod variants;
mod words;

pub use describe::{Describer, Description, ShaderFile, stage_of};
pub use driver::{Driver, extensions_named};
pub use files::{Index, Spliced, imports, splice};
pub use hints::{LineRun, file_name, own_name};
pub use labels::{Unlabelled, labels};
pub use listing::{Listing, Show};
pub use text::{lines, tokens};
pub use variants::{Kind, Site, Variants};
